"""The random player and the simple strategies, on screens drawn by hand."""

import numpy as np
import pytest

from agents.scripted import make_player
from envs.errors import UserError
from envs.sc2.interface import FUNCTION_INDEX, FUNCTIONS, SCREEN_LAYERS, Action, Interface

INTERFACE = Interface(screen_size=8, minimap_size=4)
PICTURE_KEY = {"player_relative": {"m": 1, "o": 3, "z": 4, "b": 4}, "unit_type": {"m": 48, "z": 105, "b": 9}}


def observe(pictures, functions):
    screen = np.zeros((len(pictures), len(SCREEN_LAYERS), 8, 8), np.int16)
    for game, picture in enumerate(pictures):
        for layer, key in PICTURE_KEY.items():
            for y, row in enumerate(picture.split()):
                screen[game, SCREEN_LAYERS.index(layer), y, : len(row)] = [key.get(letter, 0) for letter in row]
    available = np.zeros((len(pictures), len(FUNCTIONS)), np.int8)
    available[:, [FUNCTION_INDEX[name] for name in ("no_op", *functions)]] = 1
    return {"screen": screen, "available": available}


def spoken(action):
    return FUNCTIONS[action[Action.FUNCTION]].name, action[Action.SCREEN_X], action[Action.SCREEN_Y]


@pytest.mark.parametrize(
    ("map_name", "picture", "expected"),
    [
        ("MoveToBeacon", "m....... ....ooo. ....ooo. ....ooo.", ("Move_screen", 5, 2)),
        # The Marines' mean is (2, 1). The two pixels at distance 2 tie, and the upper one wins.
        ("CollectMineralShards", ".......o .m.mo... ........ ..o.....", ("Move_screen", 4, 1)),
        ("DefeatRoaches", "z....... m....zz. .....zz.", ("Attack_screen", 5, 2)),
        ("DefeatZerglingsAndBanelings", "m.b..... ....bb.. z.......", ("Attack_screen", 4, 1)),
    ],
)
def test_simple_strategy(map_name, picture, expected):
    player = make_player("simple", map_name, INTERFACE)
    selected = observe(["m", picture], ["select_army", "Move_screen", "Attack_screen"])
    assert [spoken(action) for action in player.act(selected)] == [("no_op", 0, 0), expected]
    assert spoken(player.act(observe([picture], ["select_army"]))[0]) == ("select_army", 0, 0)
    assert spoken(player.act(observe(["."], []))[0]) == ("no_op", 0, 0)

    (layer,) = player.needs(INTERFACE).screen_layers
    selected["screen"] = selected["screen"][:, [SCREEN_LAYERS.index(layer)]]
    assert spoken(player.act(selected)[1]) == expected


def test_random_player_is_uniform_and_seeded():
    observation = {"available": observe(["."], ["select_army", "Stop_quick"])["available"].repeat(9000, axis=0)}
    actions = make_player("random", "BuildMarines", INTERFACE, seed=3).act(observation)
    functions, counts = np.unique(actions[:, Action.FUNCTION], return_counts=True)
    assert [FUNCTIONS[index].name for index in functions] == ["no_op", "select_army", "Stop_quick"]
    assert counts == pytest.approx(3000, abs=150)
    assert (actions.min(axis=0) == 0).all()
    assert (actions.max(axis=0)[1:] == INTERFACE.action_sizes[1:] - 1).all()
    assert (actions == make_player("random", "BuildMarines", INTERFACE, seed=3).act(observation)).all()
    assert (actions != make_player("random", "BuildMarines", INTERFACE, seed=4).act(observation)).any()


@pytest.mark.parametrize(
    ("kind", "cause"), [("simple", "BuildMarines has no simple"), ("randm", "Did you mean random")]
)
def test_missing_player_is_refused(kind, cause):
    with pytest.raises(UserError, match=cause):
        make_player(kind, "BuildMarines", INTERFACE)
