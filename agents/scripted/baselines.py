"""Mean scores to set a training curve against. Imports nothing heavy.

`random` and `scripted` were measured on the simulator with `python -m benchmarks.scripted_scores`. The others come
from the real game: Table 1 of Vinyals et al. 2017, "StarCraft II: A New Challenge for Reinforcement Learning"
(arXiv 1708.04782).
"""

from typing import NamedTuple


class Baselines(NamedTuple):
    random: float  # simulator: PySC2's random agent
    scripted: float  # simulator: `make_player("scripted", ...)`
    published_agent: float  # real game: the best of the paper's three networks
    published_human: float  # real game: the paper's "DeepMind human player"


BASELINES = {
    "MoveToBeacon": Baselines(1.0, 26.1, 26, 26),
    "CollectMineralShards": Baselines(16.7, 152.0, 104, 133),
    "FindAndDefeatZerglings": Baselines(3.8, 53.0, 49, 46),
    "DefeatRoaches": Baselines(-0.8, 261.3, 101, 41),
    "DefeatZerglingsAndBanelings": Baselines(23.2, 592.7, 96, 729),
    "CollectMineralsAndGas": Baselines(44.2, 5964.9, 3978, 6880),
    "BuildMarines": Baselines(1.1, 144.4, 6, 138),
}
