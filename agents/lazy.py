"""TensorFlow, imported on first use. It takes seconds, which `--help` and a refused flag should not wait for."""

import importlib
import os
import platform
import sys
from typing import Any


def prefer_onednn() -> None:
    if "tensorflow" not in sys.modules and platform.machine().lower() in ("x86_64", "amd64"):
        # TensorFlow uses oneDNN only on some processors, yet it at least halves a convolution's time on others too.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def import_tensorflow() -> Any:
    prefer_onednn()
    return importlib.import_module("tensorflow")


class _LazyTensorFlow:
    def __getattr__(self, attribute: str) -> Any:
        value = getattr(import_tensorflow(), attribute)
        setattr(self, attribute, value)
        return value


tf: Any = _LazyTensorFlow()
Tensor = Any  # a tf.Tensor; TensorFlow ships no types
