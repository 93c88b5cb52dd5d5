"""What a study may say, and reading it from a file."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from fewtrials.errors import FewtrialsError
from fewtrials.run.driving.evaluation import EvaluationSettings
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

_MAIN_KEYS = {"tasks": ("env", "CartPole-v1"), "agents": ("agent", "sarsa")}  # with an example
# A keyword also replaces the study's key that says the same in another way.
_SAME_MATTER = {
    "agent": "agents",
    "env": "tasks",
    "workers": "cluster",
    "cluster": "workers",
    "steps": "episodes",
    "episodes": "steps",
}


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


def entries(given: Any, what: str) -> list[dict[str, Any]]:
    """Tables, from a list of them, a table of them by name, or just their main keys' values."""
    main_key, example = _MAIN_KEYS[what]
    if isinstance(given, Mapping) and all(isinstance(item, Mapping) for item in given.values()):
        given = [{"name": name, **entry} for name, entry in given.items()]
    items = given if isinstance(given, list | tuple) else [given]
    if given is None or not items:
        raise FewtrialsError(f'A study needs {what}, such as {what} = ["{example}"].')
    return [dict(item) if isinstance(item, Mapping) else {main_key: item} for item in items]


def overridden(study: Mapping[str, Any], keys: Mapping[str, Any]) -> dict[str, Any]:
    """The study with those keys in place of its own, also where a task or an agent gives them."""
    replaced = {*keys, *(_SAME_MATTER.get(key) for key in keys)}

    def rest(table: Mapping[str, Any]) -> dict[str, Any]:
        kept = {key: table[key] for key in table if key not in replaced}
        own, more = table.get("env_kwargs"), keys.get("env_kwargs")
        if isinstance(own, Mapping) and isinstance(more, Mapping):
            kept["env_kwargs"] = {**own, **more}
        return kept

    result = {**keys, **rest(study)}
    for what in _MAIN_KEYS.keys() & study.keys() - replaced:
        result[what] = list(map(rest, entries(study[what], what)))
    return result
