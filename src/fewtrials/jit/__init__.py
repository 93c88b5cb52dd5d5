"""The compile layer. Only this package knows Numba.

- `@compiled` makes the methods of a NamedTuple of arrays callable in compiled code.
- `@kernel` does the same for a function. Both are inlined, may not allocate or return an array,
  and run as plain Python when Python calls them.
- `@routine` marks a larger function, which may allocate and call `np.dot`. It runs compiled
  whether Python or compiled code calls it. Arguments are positional.
- `bind` fixes a function's first arguments, so that calling it costs a fraction of a microsecond.

Compiled code checks no index. Set NUMBA_BOUNDSCHECK=1 to check them, or NUMBA_DISABLE_JIT=1 to run
everything as Python.
"""

import ctypes
import functools
import inspect
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import config, types
from numba.core.registry import cpu_target
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import overload, overload_method

from fewtrials.errors import FewtrialsError
from fewtrials.jit.address import Address, Known, borrow, give_back, known_about, put
from fewtrials.jit.cache import machine_code
from fewtrials.jit.inlining import InlinedOnly

Class = TypeVar("Class", bound=type)
Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

# Not the whole of fastmath: "nnan" and "ninf" would hide values that diverge.
_ROUTINE = {
    "_nrt": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz", "arcp", "afn"},
}
_KERNEL = _ROUTINE | {"_nrt": False}
_INNER = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_INLINE = _KERNEL | _INNER | {"forceinline": True, "pipeline_class": InlinedOnly}

_private_names: dict[tuple[type, str], str] = {}
_callable: set[Callable[..., Any]] = set()
_routines: dict[Hashable, Callable[..., Any]] = {}
_bindings: dict[Hashable, tuple[Callable[..., Any], Callable[..., Any], int]] = {}


def compiled(cls: Class) -> Class:
    """Make the public methods of a NamedTuple callable in compiled code."""
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            # A public name would be found on other libraries' named tuples too.
            private = _private_names[cls, name] = f"_fewtrials{len(_private_names)}_{name}"
            register = overload_method(
                types.BaseNamedTuple, private, strict=False, jit_options=_INLINE
            )
            register(_always(method))
    return cls


def kernel(function: Function) -> Function:
    """Make a small function callable in compiled code."""
    if function not in _callable:
        _implement(function, function, _INLINE)
    return function


def wrapping(function: Function) -> Function:
    """A kernel whose unsigned arithmetic is meant to overflow, silently in Python too."""
    silent = np.errstate(over="ignore")(function)
    _implement(silent, function, _INLINE)
    return silent


def routine(function: Function) -> Function:
    """Compile a function on first use for the types that it is called with."""
    if config.DISABLE_JIT:
        return function

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        key = function, _kind(arguments)
        if (code := _routines.get(key)) is None:
            signature = tuple(map(numba.typeof, arguments))
            code = _routines[key] = machine_code(function, function, signature, _ROUTINE)
        return code(*arguments)

    _implement(call, function, _ROUTINE | _INNER)
    return cast(Function, call)


def bind(
    function: Callable[..., Result],
    *fixed: Any,
    later: tuple[Any, ...] = (),
    specialise: bool = False,
) -> Callable[..., Result]:
    """`partial(function, *fixed)`, compiled for further arguments of the types in `later`.

    The result checks no types. The fixed arguments are laid out in memory once, so a call costs
    the same however many arrays they hold. `specialise` compiles their flags and short lengths in.
    That is for long loops, which then run about twice as fast.
    """
    if config.DISABLE_JIT:
        return functools.partial(function, *fixed)
    known = known_about(fixed) if specialise else Known()
    key = function, _kind(fixed), _kind(later), known
    if key not in _bindings:
        _bindings[key] = _compile_binding(function, numba.typeof(fixed), numba.typeof(later), known)
    store, entry, size = _bindings[key]
    memory = (ctypes.c_int64 * (size // 8 + 1))()
    address = ctypes.addressof(memory)
    store(address, fixed)

    def bound(*rest: Any, _alive: object = (memory, fixed)) -> Result:
        result: Result = entry(address, rest)
        return result

    return bound


def _compile_binding(
    function: Callable[..., Any], fixed: Any, later: Any, known: Known
) -> tuple[Callable[..., Any], Callable[..., Any], int]:
    callee = kernel(function)

    def store(address: Any, value: Any) -> None:
        put(address, value)

    def entry(address: Any, rest: Any) -> Any:
        borrowed = borrow(address)
        result = callee(*(borrowed + rest))
        give_back(address, borrowed)
        return result

    context = cpu_target.target_context
    return (
        machine_code(store, _compile_binding, (Address(fixed, Known()), fixed), _KERNEL),
        machine_code(entry, function, (Address(fixed, known), later), _KERNEL),
        context.get_abi_sizeof(context.get_data_type(fixed)),
    )


def _kind(value: Any) -> object:
    """What decides a value's compiled type; a hundred times quicker than `numba.typeof`."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        return value.dtype, value.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable
    if isinstance(value, tuple):
        return type(value), *map(_kind, value)
    if not isinstance(value, int | float | np.generic | None):
        raise FewtrialsError(
            f"Compiled code takes numbers, arrays and NamedTuples of them, not {value!r}."
        )
    return type(value)


def _always(function: Callable[..., Any]) -> Callable[..., Any]:
    def choose(*arguments: Any, **keywords: Any) -> Any:
        return function

    cast(Any, choose).__signature__ = inspect.signature(function)
    return choose


def _implement(name: Callable[..., Any], body: Callable[..., Any], options: dict[str, Any]) -> None:
    _callable.add(name)
    overload(name, strict=False, jit_options=options)(_always(body))


@infer_getattr
class _Methods(AttributeTemplate):  # type: ignore[misc]
    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        private = _private_names.get((owner.instance_class, name))
        return self.context.resolve_getattr(owner, private) if private else None
