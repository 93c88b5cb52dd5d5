"""Options that several commands share, and reading those that only an agent knows."""

import ast
import itertools
import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fewtrials.errors import FewtrialsError

Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
RunFile = Annotated[Path, Argument(help="A run file.", metavar="RUN", show_default=False)]
Steps = Annotated[int | None, Option(help="Real steps to take.")]
Episodes = Annotated[int | None, Option(help="Episodes to finish.")]
Out = Annotated[Path | None, Option(help="The run file to write; by default a new name.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the file if it exists.")]
EnvAgain = Annotated[
    str | None, Option("--env", help="The environment, if the run's own is not a registered id.")
]
EnvKwargs = Annotated[
    list[str] | None,
    Option("--env-kwarg", metavar="NAME=VALUE", help="A keyword for the environment; repeatable."),
]
Forbid = Annotated[
    str | None,
    Option(metavar="FILE.py:F", help="F(observation, action) is true for a forbidden action."),
]
Fallback = Annotated[
    str | None,
    Option(metavar="FILE.py:F", help="F(observation) acts where something is forbidden."),
]
Controller = Annotated[
    str | None, Option(metavar="FILE.py:F", help="F(observation) drives the first episodes.")
]

_CONSTANTS = {"true": True, "false": False, "none": None, "null": None}


def keywords(pairs: list[str] | None) -> dict[str, Any]:
    """NAME=VALUE pairs. A value is a Python literal, or else text."""
    result = {}
    for pair in pairs or ():
        name, equals, text = pair.partition("=")
        if not equals:
            raise FewtrialsError(f"--env-kwarg takes NAME=VALUE, not {pair!r}.")
        try:
            result[name] = ast.literal_eval(text)
        except (ValueError, SyntaxError):
            result[name] = _CONSTANTS.get(text.lower(), text)
    return result


def split_settings(words: list[str] | None) -> tuple[list[str], dict[str, Any]]:
    """The plain arguments, and settings given as --name value, --name=value or --name."""
    plain: list[str] = []
    settings: dict[str, Any] = {}
    waiting = None
    for word in words or ():
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            name = name.replace("-", "_")
            settings[name], waiting = (value, None) if equals else (True, name)
        elif waiting:
            settings[waiting], waiting = word, None
        else:
            plain.append(word)
    return plain, settings


def only(plain: list[str], what: str) -> str:
    if len(plain) != 1:
        raise FewtrialsError(f"Name one {what}; got {' '.join(plain) or 'none'}.")
    return plain[0]


def given(**options: Any) -> dict[str, Any]:
    """Those that the user set."""
    return {name: value for name, value in options.items() if value is not None}


def new_file(subject: str) -> Path:
    """A name in the working folder that no file has."""
    from fewtrials.run.storage.file import is_taken

    stem = re.sub(r"\W+", "-", re.split(r"[:/\\]", subject)[-1]).strip("-").lower() or "run"
    names = (Path(f"{stem}{f'-{n}' if n > 1 else ''}.ft") for n in itertools.count(1))
    return next(name for name in names if not is_taken(name))
