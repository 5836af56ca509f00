"""TensorFlow, imported on first use. It takes seconds, which `--help` and a refused flag should not wait for."""

import importlib
from typing import Any


class _LazyModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        value = getattr(importlib.import_module(self._name), attribute)
        setattr(self, attribute, value)
        return value


tf: Any = _LazyModule("tensorflow")
Tensor = Any  # a tf.Tensor; TensorFlow ships no types
