"""What is played, and how to make a batch of it."""

import dataclasses
import functools

from envs.batch import Batch, spec_of
from envs.errors import UserError
from envs.fields import Settings, setting
from envs.sc2.interface import LAYER_PARTS, UNIT_PARTS, Interface, find_map, require_macros
from envs.sc2.spaces import fitted_constants, observation_space
from envs.spec import Spec

MOST_ENVS = 65_536

# The layers that vary in the minigames. The others are constant there, so they would only cost time.
NETWORK_SCREEN_LAYERS = (
    "visibility_map", "player_relative", "unit_type", "selected", "unit_hit_points", "unit_hit_points_ratio",
    "unit_density", "build_progress",
)  # fmt: skip
NETWORK_MINIMAP_LAYERS = ("visibility_map", "camera", "player_relative", "selected")
NETWORK_PARTS = {"units": UNIT_PARTS, "fullyconv": LAYER_PARTS}
UNEQUAL_SIZES = "fullyconv stacks the screen on the minimap, so their sizes must be equal."


@dataclasses.dataclass(frozen=True, kw_only=True)
class Task(Settings):
    """One minigame or one Gymnasium env."""

    map: str | None = setting(None, "A minigame, such as MoveToBeacon.")
    env: str | None = setting(None, "A Gymnasium id, or module:Id for an env of your own.")
    backend: str = setting("sim", "What plays a map: the simulator, or the game through PySC2.", choices=("sim", "sc2"))
    screen_size: int = setting(64, "Side of a map's screen, in pixels.", least=8, most=256)
    minimap_size: int = setting(64, "Side of a map's minimap, in pixels; follows --screen_size.", least=8, most=256)
    step_mul: int = setting(8, "Game loops per action on a map.", least=1, most=14_400)
    actions: str = setting("full", "PySC2's own actions, or an economy map's macros.", choices=("full", "macro"))
    constant: tuple[str, ...] = setting((), "NAME=VALUE: overrides a fitted constant of the simulator.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.map is None) == (self.env is None):
            raise UserError("Name the task with either --map or --env, such as --map MoveToBeacon.")
        if self.map is None:
            for field in dataclasses.fields(self):
                if field.name != "env" and getattr(self, field.name) != field.default:
                    raise UserError(f"--{field.name} applies to a --map, not to --env {self.env}.")
            return
        object.__setattr__(self, "map", find_map(self.map))
        if self.actions == "macro":
            require_macros(self.map)
        if self.constants and self.backend != "sim":
            raise UserError("--constant applies to the simulator only.")
        fitted_constants(self.constants)

    @property
    def name(self) -> str:
        return self.map or self.env or ""

    @property
    def constants(self) -> dict[str, float]:
        try:
            return {name.strip(): float(value) for name, value in (pair.split("=") for pair in self.constant)}
        except ValueError:
            raise UserError(f"--constant takes NAME=NUMBER, not {' '.join(self.constant)!r}.") from None

    def interface(self, parts: tuple[str, ...] = UNIT_PARTS) -> Interface:
        if self.actions == "macro":
            parts = tuple(dict.fromkeys((*UNIT_PARTS, *parts)))
        return Interface(
            self.screen_size, self.minimap_size, self.step_mul, parts, NETWORK_SCREEN_LAYERS, NETWORK_MINIMAP_LAYERS
        )

    def spec(self, parts: tuple[str, ...] = UNIT_PARTS) -> Spec:
        """The task's spaces, found without starting a batch of games."""
        if self.map and self.actions == "full":
            interface = self.interface(parts)
            return Spec.of_minigame(observation_space(self.map, interface), interface.action_sizes)
        return self._probed_spec

    @functools.cached_property
    def _probed_spec(self) -> Spec:
        """Only an env can tell these spaces, and one may take seconds to start."""
        with dataclasses.replace(self, backend="sim").make(1) as batch:
            return spec_of(batch.envs)

    def make(self, count: int, interface: Interface | None = None, *, training: bool = True) -> Batch:
        """Starts `count` games. Only the backend in use is imported, as each takes a while."""
        if not 1 <= count <= MOST_ENVS:
            raise UserError(f"--envs must be from 1 to {MOST_ENVS:,}, not {count:,}.")
        if self.map is None:
            from envs.gym import make_gym_envs

            envs = make_gym_envs(self.name, count, training)
        elif self.backend == "sim":
            from envs.sc2.simulator import Simulator

            envs = Simulator(self.map, count, interface or self.interface(), self.constants)
        else:
            from envs.sc2.backend import RealGame

            envs = RealGame(self.map, count, interface or self.interface())
        if self.actions == "macro":
            from envs.sc2.macros import Macros

            envs = Macros(envs)
        try:
            return Batch(envs, self.name)
        except UserError:
            envs.close()
            raise
