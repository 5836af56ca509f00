"""What the two fighting maps share: a line of Marines on one side, and a wave of Zerg on the other."""

from envs.sc2.engine.compiler import compiled
from envs.sc2.engine.data import MARINE
from envs.sc2.engine.state import Game, Units, create, remove, uniform

FIRST_MARINES = 9
COLUMN_SPACING = 0.75


@compiled
def draw_anchors(game: Game) -> tuple[float, float, float, float]:
    """A point for the Marines and one for the Zerg, in boxes on opposite sides."""
    left_x, left_y = uniform(game, 23.97, 27.98), uniform(game, 25.06, 31.05)
    right_x, right_y = uniform(game, 38.02, 42.04), uniform(game, 25.04, 31.08)
    if uniform(game, 0.0, 1.0) < 0.5:
        return left_x, left_y, right_x, right_y
    return right_x, right_y, left_x, left_y


@compiled
def _alternate(index: int) -> int:
    """0, 1, -1, 2, -2 and so on."""
    return (index + 1) // 2 if index & 1 else -(index // 2)


@compiled
def line_up(game: Game, units: Units, x: float, y: float, recruits: int) -> None:
    """Makes the survivors anew with the health that they had, adds recruits, and selects all.

    A line that is longer than the playable area goes on in columns beside it.
    """
    survivors, place, column = game.own_count if game.loop > 0 else 0, 0, 0
    game.missile_count = 0
    for index in range(survivors + recruits):
        health = 0.0
        if index < survivors:
            health = units[game.actors[index]].health
            remove(game, units[game.actors[index]])
        while not game.bottom <= y + _alternate(place) <= game.top:
            place += 1
            if place > 2 * (game.top - game.bottom):
                place, column = 0, column + 1
        marine = units[create(game, units, MARINE, x + _alternate(column) * COLUMN_SPACING, y + _alternate(place))]
        marine.selected = True
        if index < survivors:
            marine.health = health
        place += 1


@compiled
def score_fight(game: Game, bounty: int) -> bool:
    """Scores this loop's deaths and ends the episode if no Marine is left. True when it is time for a new wave."""
    game.score += bounty * game.enemies_killed - game.marines_lost
    game.over = game.marines == 0
    return game.actor_count == game.own_count and not game.over
