"""The alert for NaN and Inf."""

import numpy as np

from envs.errors import UserError


class NotFiniteError(UserError):
    """A tensor holds NaN or Inf. Raised before the tensor can reach any weights."""


def count_not_finite(array: np.ndarray) -> dict[str, int]:
    found = {"NaN": np.isnan(array), "+Inf": np.isposinf(array), "-Inf": np.isneginf(array)}
    return {name: int(np.sum(places)) for name, places in found.items()}


def require_finite(name: str, array: np.ndarray) -> None:
    if np.count_nonzero(np.isfinite(array)) < array.size:  # a third of the price of `all` on a small array
        counts = ", ".join(f"{count} {kind}" for kind, count in count_not_finite(array).items())
        raise NotFiniteError(f"{name} is not finite ({counts}, of {array.size} values)")
