"""Trains one student to play like its teachers.

python -m runners.distill --teacher weights/A --teacher weights/B
python -m runners.distill --teacher scripted:MoveToBeacon
"""

from agents import Student
from runners import training
from runners.command import run_command

if __name__ == "__main__":
    run_command(lambda arguments: training.main(Student, arguments, __doc__))
