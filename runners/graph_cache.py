"""Keeps XLA's compiled graphs on disk, which saves a command about ten seconds after its first use."""

import contextlib
import importlib.metadata
import os
import shutil
import zlib

import platformdirs

MOST_FILES = 1000  # of under a megabyte on average; a run adds two or more, and the tests add over a hundred
_ROOM = 500e6


def use_graph_cache() -> None:
    """Call before TensorFlow starts. XLA fails outright if it cannot write its cache, so then there is none."""
    if "persistent_cache" in os.environ.get("TF_XLA_FLAGS", ""):
        return
    import llvmlite.binding

    # The files hold machine code, and a home folder may be shared by machines of different kinds.
    processor = zlib.crc32(llvmlite.binding.get_host_cpu_features().flatten().encode())
    folder = (
        platformdirs.user_cache_path("rallypoint") / f"xla-{importlib.metadata.version('tensorflow')}-{processor:x}"
    )
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        for path in sorted(folder.iterdir(), key=lambda path: path.stat().st_atime, reverse=True)[MOST_FILES:]:
            path.unlink()
        if os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > _ROOM:
            flags = f'--tf_xla_persistent_cache_directory="{folder}" --tf_xla_persistent_cache_device_types=CPU'
            os.environ["TF_XLA_FLAGS"] = f"{os.environ.get('TF_XLA_FLAGS', '')} {flags}".strip()
