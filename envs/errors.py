"""The one exception that means "the input is wrong", as opposed to "the program is wrong"."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """A cause that the user can fix. Commands print its message as one line, with no traceback."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Returns " Did you mean X?" for the known word nearest to `word`, or "" if none is near."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.5)
    return f" Did you mean {by_lower_case[nearest[0]]}?" if nearest else ""


def missing_extra(what: str, extra: str) -> UserError:
    """The error for a feature whose optional dependencies are not installed."""
    return UserError(f'{what} needs the "{extra}" extra. In the Rallypoint folder, run: pip install ".[{extra}]"')
