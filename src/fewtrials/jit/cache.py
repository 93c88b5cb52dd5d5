"""Machine code on disk: one file for each function, signature and state of the sources.

Numba's own cache runs stale code after a callee changes and crashes on a cut file.
"""

import functools
import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import config, serialize, types
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from platformdirs import user_cache_path

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (fewtrials[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_alive: list[Any] = []  # machine code is freed with its compile result


def machine_code(
    function: Any, origin: Callable[..., Any], signature: tuple[Any, ...], options: dict[str, Any]
) -> Callable[..., Any]:
    """The unchecked entry point of `function`, whose behaviour `origin` and the types decide."""
    owners: list[Any] = [origin, *_classes(signature)]
    names = [(owner.__module__, owner.__qualname__) for owner in owners]
    ours = all(module.startswith("fewtrials.") and "<" not in name for module, name in names)
    sources = sorted(set().union(*(_sources(module) for module, _ in names))) if ours else []
    identity = function.__name__, names, str(signature), list(map(_digest, sources)), _platform()
    key = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]

    def build() -> Any:
        # Symbols are global in a process, and closures of one name may come from other processes.
        unique = type(function)(
            function.__code__, function.__globals__, closure=function.__closure__
        )
        unique.__qualname__ = f"{origin.__name__}_{key}"
        dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **options)(unique)
        dispatcher.compile(signature)
        _alive.append(dispatcher)
        return dispatcher.overloads[signature]

    # Users' classes may depend on anything, so they are compiled in each process.
    result = _stored(key, build) if ours else build()
    _alive.append(result)
    entry_point: Callable[..., Any] = result.entry_point
    return entry_point


def _stored(key: str, build: Callable[[], Any]) -> Any:
    folder = Path(os.environ.get("FEWTRIALS_CACHE") or user_cache_path("fewtrials"))
    file = folder / key
    if result := _read(file):
        return result
    from filelock import FileLock

    with suppress(OSError):  # a cache that cannot be written only costs time
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(f"{file}.lock"):  # so that workers wait for one compilation
            if not (result := _read(file)):
                result = build()
                payload = serialize.dumps(result._reduce())
                file.write_bytes(hashlib.sha256(payload).digest() + payload)
    return result or build()


def _read(file: Path) -> Any:
    try:
        content = file.read_bytes()
    except OSError:
        return None
    if hashlib.sha256(content[32:]).digest() != content[:32]:
        return None
    cpu_target.target_context.refresh()
    return CompileResult._rebuild(cpu_target.target_context, *pickle.loads(content[32:]))


def _classes(kind: Any) -> Iterator[type]:
    if isinstance(kind, types.BaseNamedTuple):
        yield kind.instance_class
    if isinstance(kind, types.CPointer):
        yield from _classes(kind.dtype)
    elif isinstance(kind, tuple | types.BaseTuple):
        for part in kind:
            yield from _classes(part)


@functools.cache
def _sources(module: str) -> frozenset[Path]:
    """The module's file and those of all our modules that it imports, directly or not."""
    found: set[Path] = set()
    waiting = [module]
    while waiting:
        stem = _SOURCE_ROOT.joinpath(*waiting.pop().split("."))
        for file in {stem.with_suffix(".py"), stem / "__init__.py"} - found:
            if file.is_file():
                found.add(file)
                waiting += _imports(file)
    return frozenset(found)


@functools.cache
def _imports(file: Path) -> list[str]:
    modules = []
    for module, names in _IMPORT.findall(file.read_text(encoding="utf-8")):
        modules += [f"{module}.{name}" for name in re.findall(r"\w+", names)]
        if module != "fewtrials":
            modules.append(module)
    return modules


@functools.cache
def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@functools.cache
def _platform() -> tuple[object, ...]:
    processor = cpu_target.target_context.codegen().magic_tuple()
    return sys.version, numba.__version__, np.__version__, processor, config.BOUNDSCHECK
