"""The shipped weights keep their scores, so a change to the rules or the network cannot spoil them unseen."""

import pytest

from envs.sc2.interface import MAP_NAMES
from runners.saved import shipped

# Episodes, and about a tenth under the mean; further where a map's scores are spread wide.
GUARDS = {
    "MoveToBeacon": (16, 24.5),
    "CollectMineralShards": (8, 135),
    "FindAndDefeatZerglings": (16, 47),
    "DefeatRoaches": (32, 210),
    "DefeatZerglingsAndBanelings": (32, 600),
    "CollectMineralsAndGas": (2, 5500),
    "BuildMarines": (2, 125),
}

pytestmark = pytest.mark.usefixtures("plain_graphs")


@pytest.mark.parametrize("name", MAP_NAMES)
def test_each_map_plays_its_own_weights_straight_after_the_install(call, name):
    episodes, least = GUARDS[name]
    result = call(f"evaluate --map {name.lower()} --episodes {episodes} --json")
    assert result["player"] == f"pretrained:{name}" and result["mean"] >= least
    assert "warning" not in call.err


def test_the_student_plays_several_maps(call):
    line = "evaluate --weights pretrained:student --map MoveToBeacon --map DefeatRoaches --episodes 24 --json"
    beacon, roaches = call(line)["results"]
    assert beacon["mean"] >= 24.5 and roaches["mean"] >= 180


def test_all_of_them_are_small():
    assert sum(shipped(name).stat().st_size for name in (*MAP_NAMES, "student")) < 10e6
