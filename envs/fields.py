"""Settings as dataclass fields, each with a default, a meaning and a range. Flags and files are checked by these."""

import dataclasses
import math
import numbers
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any, Self

from envs.errors import UserError, suggest


def setting(
    default: Any,
    meaning: str,
    *,
    least: float | None = None,
    above: float | None = None,
    most: float | None = None,
    choices: Sequence[str] | None = None,
) -> Any:
    """A dataclass field whose value is at `least` or `above` one bound and at `most` another, or one of `choices`."""
    limits = {"least": least, "above": above, "most": most, "choices": choices}
    return dataclasses.field(default=default, metadata={"meaning": meaning, **limits})


def value_type(owner: type, name: str) -> Any:
    """The type of a field's values: `int` for `int | None`, and `tuple` for `tuple[str, ...]`."""
    hint = typing.get_type_hints(owner)[name]
    if isinstance(hint, types.UnionType):
        hint = typing.get_args(hint)[0]
    return typing.get_origin(hint) or hint


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """A frozen group of settings that refuses a wrong value when it is made."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                value = _convert(field.name, value, value_type(type(self), field.name))
                _check_range(field.name, value, field.metadata)
                object.__setattr__(self, field.name, value)

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Builds the group from `values`, all of which must belong to it."""
        for name in values.keys() - set(cls.names()):
            raise UserError(f"Unknown setting {name!r}.{suggest(name, cls.names())}")
        return cls(**values)

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        """Builds the group from those of `values` that belong to it."""
        return cls(**{name: values[name] for name in cls.names() if name in values})


def _convert(name: str, value: Any, kind: Any) -> Any:
    if kind in (int, float):
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
            raise UserError(f"--{name} must be a finite number, not {value!r}.")
        if kind is int and value != math.floor(value):
            raise UserError(f"--{name} must be a whole number, not {value!r}.")
        return kind(value)
    if kind is tuple and isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return tuple(value)
    if kind is tuple or not isinstance(value, kind):
        expected = {bool: "true or false", str: "text", tuple: "a list of text"}[kind]
        raise UserError(f"--{name} must be {expected}, not {value!r}.")
    return value


def _check_range(name: str, value: Any, limits: Mapping[str, Any]) -> None:
    if limits.get("choices") and value not in limits["choices"]:
        raise UserError(f"--{name} must be one of {', '.join(limits['choices'])}, not {value!r}.")
    if limits.get("least") is not None and value < limits["least"]:
        raise UserError(f"--{name} must be at least {limits['least']:,}, not {value:,}.")
    if limits.get("above") is not None and value <= limits["above"]:
        raise UserError(f"--{name} must be above {limits['above']:,}, not {value:,}.")
    if limits.get("most") is not None and value > limits["most"]:
        raise UserError(f"--{name} must be at most {limits['most']:,}, not {value:,}.")
