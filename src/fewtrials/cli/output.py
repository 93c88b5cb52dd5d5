"""What a command prints: its result, or a few lines about what went wrong."""

import functools
import json
import math
import os
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import typer

from fewtrials.errors import FewtrialsError

MISTAKE, INTERRUPTED, TERMINATED = 2, 130, 143


class Result(NamedTuple):
    text: str
    data: Mapping[str, Any]


def say(text: str) -> None:
    """Tell the user something that is not the result."""
    print(text, file=sys.stderr, flush=True)


def reported(command: Callable[..., Result]) -> Callable[..., None]:
    """The command, printing its result as text or, with its option `as_json`, as JSON."""

    @functools.wraps(command)
    def run(**options: Any) -> None:
        as_json = options.get("as_json", False)
        try:
            with _output_to_errors(as_json):
                result = command(**options)
        except BaseException as error:
            if isinstance(error, typer.Exit) or os.environ.get("FEWTRIALS_DEBUG"):
                raise
            message = "\n".join([_explained(error), *getattr(error, "__notes__", ())])
            say(message)
            if as_json:
                print(json.dumps({"error": message}))
            raise typer.Exit(_status(error)) from None
        print(json.dumps(_plain(result.data)) if as_json else result.text)

    return run


def _status(error: BaseException) -> int:
    if isinstance(error, SystemExit) and error.code == TERMINATED:
        return TERMINATED
    return INTERRUPTED if isinstance(error, KeyboardInterrupt) else MISTAKE


def _explained(error: BaseException) -> str:
    if _status(error) != MISTAKE:
        return "Interrupted."
    if isinstance(error, FewtrialsError):
        return f"Error: {error}"
    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"Error: {type(error).__name__}: {error}\n"
        f"It was raised at {place.filename}, line {place.lineno}. FEWTRIALS_DEBUG=1 shows how."
    )


@contextmanager
def _output_to_errors(active: bool) -> Iterator[None]:
    """Environments print too, some of them from C."""
    if not active:
        yield
        return
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(original, 1)
        os.close(original)


def _plain(value: Any) -> Any:
    """In JSON's own types, which have no NaN or infinity."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
