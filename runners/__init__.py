"""The commands, over one rollout collector and one training loop, which are also the Python API."""

from runners.evaluation import Evaluation, score
from runners.loop import Report, train
from runners.presets import preset

__all__ = ["Evaluation", "Report", "preset", "score", "train"]
