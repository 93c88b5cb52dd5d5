"""What a study may say, and reading it from a file."""

import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from fewtrials.errors import FewtrialsError
from fewtrials.run.evaluation import EvaluationSettings
from fewtrials.run.options import Budget
from fewtrials.settings import changed_default, declared, parse, setting
from fewtrials.study.reporting.tables import FORMATS
from fewtrials.study.running.runner import MOST_RUNS, RunnerSettings

Settings = TypeVar("Settings")

LARGEST_FILE = 2**20  # bytes
CRITERIA = ("final_return", "mean_return", "steps_to_mark")


@dataclass(frozen=True)
class StudySettings(RunnerSettings):
    title: str | None = setting(None, "The report's title.")
    tuning_seeds: int = setting(
        5, "Seeds on which a sweep picks; 0 reports every setting.", least=0, most=MOST_RUNS
    )
    pick_by: str = setting(CRITERIA[0], "What a sweep picks by.", choices=CRITERIA)
    format: str = setting(FORMATS[0], "Of the tables' files.", choices=FORMATS)


@dataclass(frozen=True)
class Schedule(Budget):
    """How long a run is, and how it is scored."""

    checkpoints: int | None = setting(
        None, "How often the policy is scored; by default 20 times.", least=1, most=1000
    )
    evaluation_episodes: int | None = setting(
        None, "Episodes at a checkpoint; by default 10, or more if short.", least=1, most=10**6
    )
    final_episodes: int = setting(100, "Episodes at the last one.", least=1, most=10**6)
    cap: int | None = changed_default(EvaluationSettings, "cap", None)


@dataclass(frozen=True)
class Naming:
    name: str | None = setting(None, "What the report calls it.")


@dataclass(frozen=True)
class Marking:
    mark: float | None = setting(None, "The return that counts as solved.")


TASK_KEYS = ("env", "env_kwargs", "files", *declared(Schedule), *declared(Marking))
STUDY_KEYS = ("tasks", "agents", "seeds", "seed", "out", *declared(StudySettings))


def read_study(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as stream:
            content = stream.read(LARGEST_FILE + 1)
        if len(content) > LARGEST_FILE:
            raise FewtrialsError(f"{file} is over 1 MB, the most for a study file.")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise FewtrialsError(f"Cannot read the study {file}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise FewtrialsError(f"{file} is not TOML in UTF-8: {error}.") from error


def part(cls: type[Settings], given: Mapping[str, Any]) -> Settings:
    """Those of the given settings that `cls` declares."""
    return parse(cls, {key: given[key] for key in declared(cls) if key in given})


def require_known(given: Mapping[str, Any], known: Collection[str]) -> None:
    for key in given:
        if key not in known:
            nearest = " or ".join(map(repr, get_close_matches(str(key).lower(), known, n=2)))
            hint = f"Did you mean {nearest}?" if nearest else f"The keys are: {', '.join(known)}."
            raise FewtrialsError(f"Unknown key {key!r}. {hint}")


def entries(given: Any, what: str, main_key: str) -> list[dict[str, Any]]:
    """Tables, from a list of them, a table of them by name, or just their main keys' values."""
    if isinstance(given, Mapping) and all(isinstance(item, Mapping) for item in given.values()):
        given = [{"name": name, main_key: name, **entry} for name, entry in given.items()]
    items = given if isinstance(given, list | tuple) else [given]
    if given is None or not items:
        raise FewtrialsError(f'A study needs {what}, such as {what} = ["{_EXAMPLES[main_key]}"].')
    return [dict(item) if isinstance(item, Mapping) else {main_key: item} for item in items]


_EXAMPLES = {"env": "CartPole-v1", "agent": "sarsa"}


@contextmanager
def within(place: str) -> Iterator[None]:
    """Says where in the study a mistake is."""
    try:
        yield
    except FewtrialsError as error:
        raise FewtrialsError(f"In {place}: {error}") from error
