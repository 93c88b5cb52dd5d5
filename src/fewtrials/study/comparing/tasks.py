"""A study's tasks."""

import copy
import dataclasses
import hashlib
import math
import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import gymnasium as gym

from fewtrials.errors import FewtrialsError
from fewtrials.run.environments import Env, make
from fewtrials.run.importing import imported, member
from fewtrials.run.options import parse_budget
from fewtrials.study.comparing.keys import TASK_KEYS, Marking, Naming, Schedule, part
from fewtrials.study.comparing.mistakes import require_known
from fewtrials.study.comparing.sources import Source, existing, module_file, source
from fewtrials.study.running.work import explained


class Maker(NamedTuple):
    """All that decides an environment."""

    env: Any
    keywords: dict[str, Any]
    files: tuple[Path, ...] = ()
    registration: Any = None  # of its id, which a new process may not know
    version: str = ""  # of the package or file that the environment comes from

    def make(self, count: int) -> list[Env]:
        """That many of them. A user's file is run anew, so that no run leaves a trace in it."""
        env = self.env
        if isinstance(env, gym.Env):
            return [copy.deepcopy(env) for _ in range(count)]
        if self.registration is not None:
            gym.registry[self.registration.id] = self.registration
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Overriding environment")
            env = _loaded(env) if isinstance(env, Source) else env
            return [make(env, self.keywords)[0] for _ in range(count)]


class Task(NamedTuple):
    name: str
    maker: Maker
    schedule: Schedule
    mark: float | None
    sample: Env | None  # None if the user's code raised: each run will say so


def task_of(entry: Mapping[str, Any], shared: Mapping[str, Any], folder: Path) -> Task:
    require_known(entry, ("name", *TASK_KEYS))
    given = {"env": entry.get("name"), **shared, **entry}
    if given["env"] is None:
        raise FewtrialsError('A task needs its environment, such as env = "CartPole-v1".')
    if {"steps", "episodes"} & entry.keys():
        given |= {"steps": entry.get("steps"), "episodes": entry.get("episodes")}
    schedule = part(Schedule, given)
    parse_budget(schedule.steps, schedule.episodes)
    if 0 in (schedule.steps, schedule.episodes):
        raise FewtrialsError("steps and episodes must be at least 1 in a study, not 0.")
    keywords = {**_keywords(shared), **_keywords(entry)}
    files = given.get("files", [])
    files = [existing(name, folder) for name in (files if isinstance(files, list) else [files])]
    maker = Maker(source(given["env"], folder, is_file=False), keywords, tuple(files))
    mark, sample = part(Marking, given).mark, _sample(maker)
    if sample is not None:
        maker = _completed(maker, sample)
        mark = _usual_mark(sample) if mark is None else mark
    name = part(Naming, entry).name or _name(given["env"], _keywords(entry))
    return Task(name, maker, schedule, mark, sample)


def _keywords(given: Mapping[str, Any]) -> Mapping[str, Any]:
    if not isinstance(keywords := given.get("env_kwargs", {}), Mapping):
        raise FewtrialsError(f"env_kwargs is a table such as {{ size = 9 }}, not {keywords!r}.")
    return keywords


def _loaded(env: Source) -> Any:
    if env.module:
        return str(env)
    module, name = imported(str(env.file)), str(env.name)
    return name if name in gym.registry or not name.isidentifier() else member(module, name)


def _sample(maker: Maker) -> Env | None:
    """Closed at once, in case it holds something that the runs need."""
    if isinstance(maker.env, gym.Env):
        return make(maker.env, maker.keywords)[0]
    try:
        (sample,) = maker.make(1)
        sample.close()
        return sample
    except FewtrialsError:
        raise
    except (TypeError, NameError, SyntaxError, ImportError) as error:
        raise FewtrialsError(f"Cannot make {maker.env}: {explained(error)}") from error
    except Exception:  # it may be a passing trouble
        return None


def _completed(maker: Maker, sample: Env) -> Maker:
    module = type(sample.unwrapped).__module__
    package = sys.modules.get(module.partition(".")[0])
    version = str(getattr(package, "__version__", ""))
    if isinstance(maker.env, Source):
        version += hashlib.sha256(maker.env.file.read_bytes()).hexdigest()
    maker = maker._replace(version=version)
    if not isinstance(maker.env, str) or sample.spec is None or sample.spec.id not in gym.registry:
        return maker
    registration = gym.registry[sample.spec.id]
    if isinstance(entry := registration.entry_point, str):
        if entry.startswith("__main__:"):  # a worker has another __main__
            registration = dataclasses.replace(registration, entry_point=resolve_name(entry))
        elif file := module_file(entry.partition(":")[0]):
            maker = maker._replace(files=(*maker.files, file))
    return maker._replace(registration=registration)


def _usual_mark(sample: Env) -> float | None:
    threshold = sample.spec.reward_threshold if sample.spec else None
    return float(threshold) if threshold is not None and math.isfinite(threshold) else None


def _name(env: Any, keywords: Mapping[str, Any]) -> str:
    if isinstance(env, gym.Env):
        return env.spec.id if env.spec else type(env.unwrapped).__name__
    name = env if isinstance(env, str) else getattr(env, "__name__", "task")
    return labelled(name, keywords)


def labelled(name: str, settings: Mapping[str, Any]) -> str:
    return f"{name} ({listing(settings)})" if settings else name


def listing(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={spelled(value)}" for key, value in settings.items())


def spelled(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(spelled, value))
    return str(getattr(value, "__name__", value))
