"""Trains advantage actor-critic.

python -m runners.a2c --map MoveToBeacon
python -m runners.a2c --env CartPole-v1
"""

from agents import A2C
from runners import training
from runners.command import run_command

if __name__ == "__main__":
    run_command(lambda arguments: training.main(A2C, arguments, __doc__))
