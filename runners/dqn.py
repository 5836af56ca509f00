"""Trains a deep Q-network.

python -m runners.dqn --map BuildMarines
python -m runners.dqn --env CartPole-v1
"""

from agents import DQN
from runners import training
from runners.command import run_command

if __name__ == "__main__":
    run_command(lambda arguments: training.main(DQN, arguments, __doc__))
