"""Trains proximal policy optimisation.

python -m runners.ppo --map MoveToBeacon
python -m runners.ppo --env CartPole-v1
"""

from agents import PPO
from runners import training
from runners.command import run_command

if __name__ == "__main__":
    run_command(lambda arguments: training.main(PPO, arguments, __doc__))
