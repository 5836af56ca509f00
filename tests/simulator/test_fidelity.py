"""The figures published for the real game, which docs/fidelity.md lists."""

import pytest

from benchmarks.fidelity import REAL_COLLECTION_RATE, ROWS, collection_rate, play


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row.map_name}-{row.player}")
def test_published_score(row):
    episodes = {"MoveToBeacon": 1000, "CollectMineralShards": 60, "BuildMarines": 100}.get(row.map_name, 200)
    scores, loops = play(row, episodes)
    assert row.low <= scores.mean() <= row.high
    if (row.map_name, row.player) == ("DefeatRoaches", "random"):
        assert loops.mean() == pytest.approx(634, rel=0.25)
    if (row.map_name, row.player) == ("MoveToBeacon", "simple"):
        assert scores.std() == pytest.approx(1.91, abs=0.2)


def test_collection_rate():
    assert collection_rate() == pytest.approx(REAL_COLLECTION_RATE, rel=0.15)
