"""Array types, and components as flat dictionaries of arrays."""

from collections.abc import Mapping
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from fewtrials.errors import FewtrialsError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Array = NDArray[Any]
State = dict[str, Array]

Component = TypeVar("Component")


def cell(value: float) -> Array:
    """A mutable number for a component, whose own fields cannot change."""
    return np.array([value])


def enlarged(array: Array, rows: int) -> Array:
    """A copy of the array, filled up with zeros to that many rows."""
    larger = np.zeros((rows, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def columns(table: Any) -> tuple[Array, ...]:
    """The fields of a NamedTuple of arrays."""
    return tuple(table)


def flatten(component: Any, path: str = "") -> State:
    """Every array and number in nested NamedTuples, by its dotted path."""
    if not isinstance(component, tuple):
        return {path: np.asarray(component)}
    state: State = {}
    for name, part in zip(cast(Any, component)._fields, component, strict=True):
        state |= flatten(part, f"{path}.{name}" if path else name)
    return state


def unflatten(template: Component, state: Mapping[str, Array], path: str = "") -> Component:
    """The component that `flatten` took apart. Its arrays may have grown more rows."""
    if isinstance(template, tuple):
        parts = (
            unflatten(part, state, f"{path}.{name}" if path else name)
            for name, part in zip(cast(Any, template)._fields, template, strict=True)
        )
        return cast(Component, cast(Any, template)._make(parts))
    expected, stored = np.asarray(template), state.get(path)
    # Compiled code checks no index, so an array of the wrong form must not get that far.
    if stored is None or _form(stored) != _form(expected):
        raise FewtrialsError(f"The stored agent does not fit its settings (at {path!r}).")
    return cast(Component, stored.copy() if isinstance(template, np.ndarray) else stored.item())


def _form(array: Array) -> tuple[object, ...]:
    return array.dtype, array.ndim, array.shape[1:]
