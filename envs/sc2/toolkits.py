"""What `gymnasium.make` and `gymnasium.make_vec` build for a minigame's id."""

import dataclasses
from typing import Any, ClassVar

import gymnasium
import numpy as np

from envs.errors import UserError, suggest
from envs.sc2.adapter import Adapter, one_game
from envs.sc2.interface import Interface, Observation
from envs.sc2.macros import Macros
from envs.sc2.picture import FRAMES_PER_SECOND, draw, watchable
from envs.sc2.plain import Plain
from envs.sc2.simulator import Simulator
from envs.sc2.spaces import observation_space

_RENDERING = {"render_modes": ["rgb_array"], "render_fps": FRAMES_PER_SECOND}
_SPACES = {"full": lambda games: games, "plain": Plain, "macro": Macros}


def make_minigames(
    map_name: str,
    num_envs: int = 1,
    spaces: str = "full",
    render_mode: str | None = None,
    constants: dict[str, float] | None = None,
    **fields: Any,
) -> Any:
    """A batch of simulated games, in which an unavailable action waits. `fields` are those of `Interface`."""
    known = [field.name for field in dataclasses.fields(Interface)]
    for name in sorted(fields.keys() - set(known)):
        raise UserError(f"A minigame has no setting {name!r}.{suggest(name, [*known, 'spaces', 'constants'])}")
    if spaces not in _SPACES:
        raise UserError(f"spaces must be one of {', '.join(_SPACES)}, not {spaces!r}.")
    if render_mode not in (None, "rgb_array"):
        raise UserError(f'render_mode must be None or "rgb_array", not {render_mode!r}.')
    interface = Interface(**fields)
    played = watchable(interface) if render_mode else interface
    games = Simulator(map_name, num_envs, played, constants, final_observations=True, strict=False)
    return _SPACES[spaces](Rendered(games, interface) if render_mode else games)


class Rendered(Adapter):
    """Adds `render` to games with a `watchable` interface, and shows the player only what `interface` asks for."""

    render_mode = "rgb_array"

    def __init__(self, envs: Any, interface: Interface) -> None:
        self._shown: Any = observation_space(envs.map_name, interface)
        super().__init__(envs, self._shown, envs.single_action_space)
        self.interface, self.metadata = interface, envs.metadata | _RENDERING
        self._latest: list[Observation] = []
        self._actions: Any = [None] * self.num_envs
        self._scores, self._ended = np.zeros(self.num_envs), np.zeros(self.num_envs, bool)

    def convert(self, observation: Observation) -> Observation:
        return {name: observation[name][:, : space.shape[0]] for name, space in self._shown.items()}

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Observation, dict]:
        observation, info = self.games.reset(seed=seed, options=options)
        self._latest = [one_game(observation, index) for index in range(self.num_envs)]
        self._actions, self._scores[:] = [None] * self.num_envs, 0
        return self.convert(observation), info

    def step(self, actions: np.ndarray) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, dict]:
        observation, rewards, terminated, truncated, info = self.games.step(actions)
        self._actions, self._scores = np.array(actions), self._scores * ~self._ended + rewards
        self._ended = terminated | truncated
        self._latest = [
            info["final_obs"][index] if ended else one_game(observation, index)
            for index, ended in enumerate(self._ended)
        ]
        return self.convert(observation), rewards, terminated, truncated, self.convert_finals(info)

    def render(self) -> Any:
        """Each game after its latest step, with that step's action. A game that just ended shows its ending."""
        return tuple(
            np.array(draw(observation, self.games.interface, action, score))
            for observation, action, score in zip(self._latest, self._actions, self._scores, strict=True)
        )


class Minigame(gymnasium.Env):
    """One simulated game. Takes the arguments of `make_minigames`."""

    metadata: ClassVar[dict[str, Any]] = _RENDERING  # type: ignore[misc]

    def __init__(self, map_name: str, render_mode: str | None = None, **settings: Any) -> None:
        self._games = make_minigames(map_name, 1, render_mode=render_mode, **settings)
        self.observation_space = self._games.single_observation_space
        self.action_space = self._games.single_action_space
        self.render_mode, self.backend = render_mode, self._games.backend

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        observation, _ = self._games.reset(seed=int(self.np_random.integers(2**62)) if seed is None else seed)
        return one_game(observation, 0), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        observation, rewards, terminated, truncated, info = self._games.step(np.asarray(action)[None])
        observation = info["final_obs"][0] if terminated[0] or truncated[0] else one_game(observation, 0)
        return observation, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), {}

    def render(self) -> Any:
        return self._games.render()[0] if self.render_mode else None

    def close(self) -> None:
        self._games.close()
