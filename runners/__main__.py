"""Lists the commands."""

import ast
from collections.abc import Sequence
from pathlib import Path

from runners.command import run_command

COMMANDS = ("a2c", "ppo", "vpg", "dqn", "distill", "evaluate", "record", "plot", "export", "sweep")


def main(arguments: Sequence[str]) -> None:
    print("Rallypoint's commands. Each takes --help.\n")
    for command in COMMANDS:
        # Read, not imported: some commands load libraries that take seconds.
        usage = ast.get_docstring(ast.parse(Path(__file__).with_name(f"{command}.py").read_bytes())) or ""
        print(f"  python -m runners.{command:<10} {usage.splitlines()[0]}")


if __name__ == "__main__":
    run_command(main)
