"""Lays out a folder that looks like a StarCraft II install. With SC2PATH set to it, PySC2 plays the simulator."""

import argparse
import shlex
import sys

from envs.errors import UserError
from envs.sc2.interface import MAP_NAMES
from envs.sc2.standin.layout import lay_out


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m envs.sc2.standin", description=__doc__)
    parser.add_argument("folder", metavar="DIR", help="a new or empty folder, or an earlier stand-in")
    try:
        root = lay_out(parser.parse_args().folder)
    except UserError as error:
        sys.exit(str(error))
    from envs.sc2.standin.session import warm_up  # needs the extra, which `lay_out` has checked

    for name in MAP_NAMES:
        print(f"Compiling {name}", flush=True)
        warm_up(name)
    print(f"The stand-in is ready. To use it, run:\nexport SC2PATH={shlex.quote(str(root))}")


if __name__ == "__main__":
    main()
