"""Keeps a routine from being copied into each of its callers."""

from typing import Any

from numba.core import types
from numba.extending import lower_builtin, type_callable


def out_of_line() -> None:
    """Call this in a routine that has many callers: each copy of its loops is compiled anew."""


def _typed(context: Any) -> Any:
    return lambda: types.void


def _generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.function.attributes.discard("alwaysinline")  # inherited from an inlined caller
    builder.function.attributes.add("noinline")
    return context.get_dummy_value()


type_callable(out_of_line)(_typed)
lower_builtin(out_of_line)(_generate)
