"""The checkpoint file: arrays in safetensors, with a JSON header. It holds no pickle, and is written atomically."""

import json
import os
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from envs.errors import UserError

FORMAT_VERSION = 1


class DamagedFileError(UserError):
    """The file is there, but is not whole."""


class Checkpoint(NamedTuple):
    header: dict[str, Any]
    arrays: dict[str, np.ndarray]


def under(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The entries in the group `prefix`, by their names within it."""
    return {name.removeprefix(f"{prefix}/"): array for name, array in arrays.items() if name.startswith(f"{prefix}/")}


def grouped(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `under`."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def write_atomically(path: Path, write: Callable[[Path], object]) -> None:
    """After a crash at any moment, `path` holds either its old contents or all of the new."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.touch()
        mode = partial.stat().st_mode
        write(partial)
        partial.chmod(mode)  # safetensors makes its files private, whatever the umask
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except (OSError, safetensors.SafetensorError) as error:
        if partial.exists():
            partial.unlink()
        raise UserError(f"Cannot write {path}: {getattr(error, 'strerror', None) or error}.") from None


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    arrays = {name: np.asarray(array, order="C") for name, array in checkpoint.arrays.items()}
    sums = {name: zlib.crc32(array.data) for name, array in arrays.items()}
    header = json.dumps({**checkpoint.header, "checksums": sums})
    metadata = {"format_version": str(FORMAT_VERSION), "header": header, "checksum": str(zlib.crc32(header.encode()))}
    write_atomically(path, lambda partial: safetensors.numpy.save_file(arrays, partial, metadata))


def read_checkpoint(path: Path, groups: tuple[str, ...] = ("",)) -> Checkpoint:
    """Reads the header, and the arrays whose names start with one of `groups`."""
    if not path.is_file():
        raise UserError(f"There are no weights at {path}.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            version = int(metadata["format_version"])
            if version > FORMAT_VERSION:
                raise UserError(
                    f"{path} has format version {version}, newer than this Rallypoint's {FORMAT_VERSION}. Upgrade it."
                )
            header = json.loads(metadata["header"])
            sums = header.pop("checksums")
            arrays = {name: file.get_tensor(name) for name in sums if name.startswith(groups)}
            whole = int(metadata["checksum"]) == zlib.crc32(metadata["header"].encode())
    except UserError:
        raise
    except (safetensors.SafetensorError, KeyError, ValueError):
        raise DamagedFileError(f"{path} is cut off or damaged, or is not a Rallypoint checkpoint.") from None
    if not whole or any(zlib.crc32(array.data) != sums[name] for name, array in arrays.items()):
        raise DamagedFileError(f"{path} is damaged: its checksums do not match.")
    return Checkpoint(header, arrays)
