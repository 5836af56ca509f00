"""Trains REINFORCE with a learned baseline.

python -m runners.vpg --map MoveToBeacon
python -m runners.vpg --env CartPole-v1
"""

from agents import VPG
from runners import training
from runners.command import run_command

if __name__ == "__main__":
    run_command(lambda arguments: training.main(VPG, arguments, __doc__))
