import numpy as np
import pytest

from envs.sc2.engine import data
from envs.sc2.engine.single import ABILITIES, SingleGame
from envs.sc2.interface import FUNCTION_INDEX, Action


class Scene(SingleGame):
    """A game whose units a test can put where it likes."""

    def all(self, kind):
        return [unit for unit in self.slots[: self.state["slots"]] if unit["kind"] == kind]

    def arrange(self, kind, *points):
        """Keeps one unit of the kind for each point, and returns them. The score is left as it was."""
        units = self.all(kind)
        for unit in units[len(points) :]:
            unit["kind"] = unit["alliance"] = unit["tag"] = unit["selected"] = 0
        for unit, (x, y) in zip(units, points, strict=False):
            unit["x"], unit["y"] = x, y
        return units[: len(points)]

    def settle(self):
        """Lets the engine notice what `arrange` took away."""
        self.command(ABILITIES["Stop_quick"][0], [])

    def order(self, name, units, target=None, queued=False):
        ability = next(ids[0] for function, ids in ABILITIES.items() if function.startswith(name))
        aim = {"target_tag": int(target["tag"])} if isinstance(target, np.void) else {"target_point": target}
        return self.command(ability, [int(unit["tag"]) for unit in units], queued=queued, **aim)

    def click(self, function, **columns):
        action = np.zeros(len(Action), int)
        action[Action.FUNCTION] = FUNCTION_INDEX[function]
        for name, value in columns.items():
            action[Action[name.upper()]] = value
        return self.act(action)

    def available(self):
        return {name for name, index in FUNCTION_INDEX.items() if self.observe()["available"][index]}

    def loops_until(self, condition, most=3000):
        for loops in range(1, most + 1):
            self.advance(1)
            if condition():
                return loops
        raise AssertionError(f"not within {most} loops")


@pytest.fixture
def scene():
    """`scene(map, marine=[(x, y)], ...)` gives the game, and then the units of each kind that it arranged."""

    def build(map_name, constants=None, **points):
        game = Scene(map_name, seed=0, constants=constants)
        units = [game.arrange(getattr(data, kind.upper()), *where) for kind, where in points.items()]
        game.settle()
        return (game, *units) if units else game

    return build
