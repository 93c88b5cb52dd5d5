"""Plain data as JSON and back, exactly and without running any code."""

from typing import Any

import numpy as np

_COLLECTIONS = {"tuple": tuple, "list": list, "set": set}


class NotPlainError(Exception):
    """Only a pickle could hold the value."""


def to_json(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind in _COLLECTIONS.values():
        return [kind.__name__, [to_json(item) for item in value]]
    if kind is dict:
        return ["dict", [[to_json(key), to_json(item)] for key, item in value.items()]]
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "biufSU":
        shape = list(value.shape) if kind is np.ndarray else None
        return ["numpy", value.dtype.str, shape, value.tobytes().hex()]
    raise NotPlainError(kind.__name__)


def from_json(data: Any) -> Any:
    match data:
        case ["numpy", dtype, shape, digits]:
            array = np.frombuffer(bytes.fromhex(digits), dtype)
            return array[0] if shape is None else array.reshape(shape).copy()
        case ["dict", pairs]:
            return {from_json(key): from_json(item) for key, item in pairs}
        case [kind, items]:
            return _COLLECTIONS[kind](map(from_json, items))
    return data
