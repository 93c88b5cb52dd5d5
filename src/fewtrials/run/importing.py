"""Finds the code that a user names as `file.py:name` or `module:name`."""

import importlib
import importlib.util
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from fewtrials.errors import FewtrialsError, unknown


def imported(place: str) -> ModuleType:
    if not place.endswith(".py"):
        if "" not in sys.path:  # as with `python -m`, the working folder is searched too
            sys.path.append("")
        try:
            return importlib.import_module(place)
        except (ModuleNotFoundError, ValueError, TypeError) as error:
            raise FewtrialsError(f"Cannot import {place!r}: {error}.") from error
    file = Path(place).resolve()
    spec = importlib.util.spec_from_file_location(f"_fewtrials_user_{file.stem}", file)
    if not file.is_file() or spec is None or spec.loader is None:
        raise FewtrialsError(f"There is no file {place}.")
    if str(file.parent) not in sys.path:  # so that it can import its neighbours
        sys.path.append(str(file.parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def member(module: ModuleType, name: str) -> Any:
    if not callable(getattr(module, name, None)):
        own = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
        raise unknown("function", name, own)
    return getattr(module, name)


def check_call(called: Any, what: str, way_out: str, /, *arguments: Any, **keywords: Any) -> None:
    """Refuse, without calling it, a function that does not take these arguments."""
    try:
        signature = inspect.signature(called, follow_wrapped=False)
    except (TypeError, ValueError):  # some built-in functions do not tell
        return
    try:
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        raise FewtrialsError(f"{what} cannot be called ({error}). {way_out}") from None


def function(given: Any, what: str) -> Any:
    """A function, from itself or from its name. None stays None."""
    if given is None or callable(given):
        return given
    if not isinstance(given, str) or ":" not in given:
        raise FewtrialsError(f"{what} must be a function or 'file.py:function', not {given!r}.")
    place, _, name = given.rpartition(":")
    return member(imported(place), name)
