"""One game, driven from Python a command at a time, for whatever speaks the game's own protocol."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from envs.sc2.engine import data
from envs.sc2.engine.actions import MOVE_CAMERA, act_raw
from envs.sc2.engine.observation import refresh
from envs.sc2.engine.state import Unit
from envs.sc2.interface import ALL_PARTS, FUNCTION_INDEX, FUNCTIONS, Interface, Observation
from envs.sc2.simulator import Simulator
from envs.sc2.spaces import CAMERA_WIDTH, WORLD_SIZE

# For each function that gives a command, the game's general ability id and then the specific ones that the maps use.
ABILITIES = {
    "Attack_screen": (3674, 23, 19),
    "Build_Barracks_screen": (321,),
    "Build_CommandCenter_screen": (318,),
    "Build_EngineeringBay_screen": (322,),
    "Build_Refinery_screen": (320,),
    "Build_SupplyDepot_screen": (319,),
    "Cancel_quick": (3659, 314),
    "Cancel_Last_quick": (3671, 306, 308),
    "Effect_Repair_screen": (3685, 316),
    "Effect_Spray_screen": (3684, 26),
    "Harvest_Gather_screen": (3666, 295),
    "Harvest_Return_quick": (3667, 296),
    "HoldPosition_quick": (3793, 18),
    "Lift_quick": (3679, 417, 452),
    "LoadAll_quick": (3663, 416),
    "Move_screen": (3794, 16),
    "Patrol_screen": (3795, 17),
    "Rally_Units_screen": (3673, 195),
    "Rally_Workers_screen": (3690, 203),
    "Smart_screen": (1,),
    "Stop_quick": (3665, 4),
    "Train_Marine_quick": (560,),
    "Train_SCV_quick": (524,),
}
_FUNCTION_OF_ABILITY = {ability: FUNCTION_INDEX[name] for name, ids in ABILITIES.items() for ability in ids}
_EVERYTHING = Interface(parts=ALL_PARTS)

Point = tuple[float, float]


class UnitOrder(NamedTuple):
    ability_id: int
    target_point: Point | None = None
    target_tag: int | None = None
    progress: float = 0.0


class RawUnit(NamedTuple):
    """The fields of the protocol's `raw.Unit` that the maps fill. Only own units have the last five."""

    tag: int
    unit_type: int
    alliance: int
    owner: int
    x: float
    y: float
    facing: float
    radius: float
    health: float
    health_max: float
    build_progress: float
    is_selected: bool
    is_on_screen: bool
    mineral_contents: int
    vespene_contents: int
    weapon_cooldown: float = 0.0
    assigned_harvesters: int = 0
    ideal_harvesters: int = 0
    buff_ids: tuple[int, ...] = ()
    orders: tuple[UnitOrder, ...] = ()


def _orders(unit: Unit) -> tuple[UnitOrder, ...]:
    if unit["queue_length"]:
        product = data.TRAINS[unit["kind"]]
        waiting = UnitOrder(int(data.MAKE_ABILITY[product]))
        first = waiting._replace(progress=float(unit["work"] / data.BUILD_TIME[product]))
        return (first, *[waiting] * (int(unit["queue_length"]) - 1))
    if not unit["order_count"] and unit["target_tag"]:
        return (UnitOrder(int(data.ORDER_ABILITY[data.ATTACK]), target_tag=int(unit["target_tag"])),)
    orders = []
    for kind, product, _, tag, x, y in unit["orders"][: unit["order_count"]].tolist():
        ability = int(data.MAKE_ABILITY[product] if kind == data.BUILD else data.ORDER_ABILITY[kind])
        orders.append(UnitOrder(ability, None if tag or kind in (data.HOLD, data.RETURN) else (x, y), tag or None))
    return tuple(orders)


class SingleGame:
    """A game that never restarts by itself. `act` then `advance(step_mul)` is the same game as `Simulator.step`.

    Commands return the protocol's ActionResult, in which 1 is success. `state` is the live record of `state.GAME`:
    read `loop`, `score`, `over`, `camera_x`, `collected_minerals`, `spent_minerals` and the like from it.
    """

    def __init__(
        self,
        map_name: str,
        interface: Interface = _EVERYTHING,
        seed: int | None = None,
        constants: Mapping[str, float] | None = None,
    ) -> None:
        self.simulator = Simulator(map_name, 1, interface, constants, strict=False)
        self.state, self.slots = self.simulator.games[0], self.simulator.units[0]
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        """Begins an episode. With no seed the random stream runs on, as it does between a simulator's episodes."""
        self.simulator.reset(seed=seed)

    def advance(self, loops: int) -> bool:
        """Runs for `loops`, or to the episode's end. Returns whether the episode is over."""
        rewards, over = np.empty(1, np.float32), np.empty(1, np.bool_)
        return self.simulator.rules.advance(self.simulator.games, self.simulator.units, int(loops), rewards, over) > 0

    def act(self, action: Sequence[int] | np.ndarray) -> int:
        """Applies one row of `Action` columns. A value outside its column's range raises UserError."""
        return int(self.simulator.apply(np.asarray(action)[None])[0])

    def command(
        self,
        ability_id: int,
        unit_tags: Iterable[int],
        target_point: Point | None = None,
        target_tag: int | None = None,
        queued: bool = False,
    ) -> int:
        """Gives a raw command to own units. It leaves the selection alone."""
        function = _FUNCTION_OF_ABILITY.get(ability_id)
        if function is None:
            return data.NOT_SUPPORTED
        if ("screen" in FUNCTIONS[function].arguments) == (target_point is None and target_tag is None):
            return data.ERROR
        slot = -1
        if target_tag is not None:
            shown = (self.slots["kind"] != data.NOTHING) & ~self.slots["hidden"]
            found = np.flatnonzero(shown & (self.slots["tag"] == np.uint64(target_tag)))
            if not len(found):
                return data.ERROR
            target = self.slots[found[0]]
            target_point, slot = (target["x"], target["y"]), -1 if target["kind"] == data.BEACON else int(found[0])
        wanted = set(unit_tags)
        self.slots["chosen"] = [tag in wanted for tag in self.slots["tag"].tolist()]
        return self._act_raw(function, queued, target_point or (0.0, 0.0), slot)

    def move_camera(self, point: Point) -> int:
        """Centres the camera on a world point, on a map where it moves."""
        return self._act_raw(MOVE_CAMERA, False, point, -1)

    def _act_raw(self, function: int, queued: bool, point: Point, slot: int) -> int:
        if not np.isfinite(point).all():
            return data.ERROR
        x, y = np.clip(point, 0.0, WORLD_SIZE).tolist()
        return act_raw(self.simulator.games, self.simulator.units, function, bool(queued), x, y, slot)

    def observe(self) -> Observation:
        """The observation, without the batch axis."""
        return {key: array[0] for key, array in self.simulator.observe().items()}

    def units(self) -> list[RawUnit]:
        """Every unit that the game would report, in the order of the unit list. Tags are never used again."""
        refresh(self.simulator.games, self.simulator.units)
        return [
            self._describe(unit) for unit in self.slots[: self.state["slots"]] if unit["kind"] and not unit["hidden"]
        ]

    def _describe(self, unit: Unit) -> RawUnit:
        kind, alliance, contents = int(unit["kind"]), int(unit["alliance"]), int(unit["contents"])
        x, y, radius = float(unit["x"]), float(unit["y"]), float(unit["radius"])
        off_centre = max(abs(x - self.state["camera_x"]), abs(y - self.state["camera_y"]))
        described = RawUnit(
            tag=int(unit["tag"]),
            unit_type=int(data.TYPE_ID[kind]),
            alliance=alliance,
            owner=int(data.OWNER[alliance]),
            x=x,
            y=y,
            facing=float(unit["facing"]),
            radius=radius,
            health=float(unit["health"]),
            health_max=float(data.HEALTH[kind]),
            build_progress=float(unit["built"]),
            is_selected=bool(unit["selected"]),
            is_on_screen=bool(off_centre < CAMERA_WIDTH / 2 + radius),
            mineral_contents=contents if kind == data.MINERAL_FIELD else 0,
            vespene_contents=0 if kind == data.MINERAL_FIELD else contents,
        )
        if alliance != data.OWN:
            return described
        return described._replace(
            weapon_cooldown=max(float(unit["cooldown"]), 0.0),
            assigned_harvesters=int(unit["assigned"]),
            ideal_harvesters=int(unit["ideal"]),
            buff_ids=(int(unit["cargo_buff"]),) if unit["cargo_buff"] else (),
            orders=_orders(unit),
        )

    def visibility(self) -> np.ndarray:
        """[64, 64] uint8, indexed (y, x) with y upward: 0 unseen, 1 fogged, 2 visible."""
        return self._grid("explored") + self._grid("visible")

    def blocked(self) -> np.ndarray:
        """[64, 64] uint8, indexed likewise: 1 under a building or resource."""
        return self._grid("blocked")

    def _grid(self, name: str) -> np.ndarray:
        return ((self.state[name][:, None] >> np.arange(WORLD_SIZE)) & 1).astype(np.uint8)
