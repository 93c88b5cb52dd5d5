"""Settings, each declared once: the declaration checks Python, the command line and study files."""

import dataclasses
import math
import numbers
from collections.abc import Mapping, Sequence
from contextlib import suppress
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

from fewtrials.errors import FewtrialsError, unknown

Settings = TypeVar("Settings")

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a finite number", str: "a word"}


def setting(
    default: Any,
    help: str,
    *,
    least: float = -math.inf,
    most: float = math.inf,
    above: float = -math.inf,
    choices: Sequence[str] = (),
) -> Any:
    """A field of a settings dataclass.

    Its type is bool, int, float, str, a `tuple[x, ...]` of one of those, or any of them `| None`.
    """
    limits = {"help": help, "least": least, "most": most, "above": above, "choices": choices}
    return dataclasses.field(default=default, metadata=limits)


def changed_default(cls: type, name: str, default: Any) -> Any:
    """A setting that `cls` declares, with another default."""
    return dataclasses.field(default=default, metadata=declared(cls)[name].metadata)


def declared(cls: Any) -> dict[str, dataclasses.Field[Any]]:
    fields: dict[str, dataclasses.Field[Any]] = cls.__dataclass_fields__
    return fields


def parse(cls: type[Settings], given: Mapping[str, Any], what: str = "setting") -> Settings:
    """Settings from Python values or from their text, checked against the declaration."""
    fields = declared(cls)
    for name in given:
        if name not in fields:
            raise unknown(what, name, fields)
    return cls(**{name: _read(fields[name], fields[name].type, given[name]) for name in given})


def finite(name: str, value: Any) -> float:
    """The value as a finite number."""
    if (number := _convert(float, value)) is None:
        raise FewtrialsError(f"{name} must be {_KINDS[float]}, not {value!r}.")
    return float(number)


def _read(field: dataclasses.Field[Any], kind: Any, value: Any) -> Any:
    if isinstance(kind, UnionType):
        if value is None:
            return None
        (kind,) = set(get_args(kind)) - {NoneType}
    if get_origin(kind) is tuple:
        items = value.split(",") if isinstance(value, str) else value
        items = items if hasattr(items, "__iter__") else [items]
        return tuple(_read(field, get_args(kind)[0], item) for item in items)
    result = _convert(kind, value)
    if result is None:
        raise FewtrialsError(f"{field.name} must be {_KINDS[kind]}, not {value!r}.")
    limits = field.metadata
    if kind is str:
        if limits["choices"] and result not in limits["choices"]:
            raise unknown(field.name, value, limits["choices"])
        return result
    for words, limit, holds in (
        ("at least", limits["least"], result >= limits["least"]),
        ("at most", limits["most"], result <= limits["most"]),
        ("above", limits["above"], result > limits["above"]),
    ):
        if not holds:
            raise FewtrialsError(f"{field.name} must be {words} {limit:,}, not {value!r}.")
    return result


def _convert(kind: type, value: Any) -> Any:
    """The value as that kind, or None if it is no such thing."""
    if kind is bool:
        return _TRUTH.get(str(value).lower())
    if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
        return None
    if kind is str:
        return str(value)
    with suppress(ValueError, OverflowError):
        number = float(value)
        if kind is float and math.isfinite(number):
            return number
        if kind is int and number.is_integer():
            exact = isinstance(value, numbers.Integral) or str(value).isdigit()
            return int(str(value)) if exact else int(number)
    return None
