"""A study, checked as far as it can be before anything runs."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fewtrials.errors import FewtrialsError
from fewtrials.run.start import prepare
from fewtrials.study.comparing.agents import (
    Contender,
    Variant,
    contender_of,
    keys_of,
    kind_of,
    require_few,
)
from fewtrials.study.comparing.keys import STUDY_KEYS, TASK_KEYS, StudySettings, entries, part
from fewtrials.study.comparing.mistakes import require_known, within
from fewtrials.study.comparing.sources import named
from fewtrials.study.comparing.tasks import Task, listing, task_of
from fewtrials.study.comparing.trial import checkpoints, trial
from fewtrials.study.running.cases import Case
from fewtrials.study.running.runner import require_size
from fewtrials.study.seeds import seeds_of, tuning_seeds

MOST_TASKS = 200
MOST_CELLS = 5000  # tasks × agents × settings
MOST_POINTS = 2_000_000  # on all the learning curves


class Plan(NamedTuple):
    settings: StudySettings
    tasks: list[Task]
    contenders: list[Contender]
    seeds: Sequence[int]
    tuning_seeds: Sequence[int]
    out: Path | None


def plan_of(given: Mapping[str, Any], folder: Path) -> Plan:
    """Files that the study names are looked for in `folder`."""
    agents = entries(given.get("agents", given.get("agent", "auto")), "agents")
    if "agents" in given and "agent" in given:
        agents = [{"agent": given["agent"], **entry} for entry in agents]
    require_few(len(agents))
    agent_keys = dict.fromkeys(key for entry in agents for key in keys_of(kind_of(entry)))
    require_known(given, [*STUDY_KEYS, *TASK_KEYS, "agent", *agent_keys])
    settings, seeds = part(StudySettings, given), seeds_of(given.get("seeds"), given.get("seed"))
    contenders = _contenders(agents, given, folder)
    if not settings.tuning_seeds:
        contenders = [each for contender in contenders for each in contender.apart()]
    tasks = _tasks(given, folder)
    _require_distinct("tasks", [task.name for task in tasks])
    _require_distinct("agents", [contender.name for contender in contenders])
    out = given.get("out")
    if not isinstance(out, str | os.PathLike | None):
        raise FewtrialsError(f"out must name a folder, not {out!r}.")
    tuning = tuning_seeds(settings.tuning_seeds, seeds)
    plan = Plan(settings, tasks, contenders, seeds, tuning, None if out is None else folder / out)
    _require_small(plan)
    for task in tasks:
        _require_fit(task, plan)
    return plan


def case_of(task: Task, contender: Contender, variant: Variant) -> Case:
    labels = {"task": task.name, "agent": contender.name}
    if len(contender.variants) > 1:
        labels["settings"] = listing(variant.swept)
    arguments = {"maker": task.maker, "schedule": task.schedule, "settings": variant.settings}
    return Case(labels, trial, arguments)


def _contenders(
    agents: list[dict[str, Any]], shared: Mapping[str, Any], folder: Path
) -> list[Contender]:
    contenders, variants = [], 0
    for number, entry in enumerate(agents, 1):
        with within(f"agent {number} ({kind_of(entry)})"):
            contenders.append(contender_of(entry, shared, folder))
        require_few(variants := variants + len(contenders[-1].variants))
    return contenders


def _tasks(given: Mapping[str, Any], folder: Path) -> list[Task]:
    listed = entries(given.get("tasks", given.get("env")), "tasks")
    if len(listed) > MOST_TASKS:
        raise FewtrialsError(f"A study has at most {MOST_TASKS} tasks, not {len(listed):,}.")
    tasks = []
    for number, entry in enumerate(listed, 1):
        with within(f"task {number}"):
            tasks.append(task_of(entry, given, folder))
    return tasks


def _require_distinct(what: str, names: list[str]) -> None:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise FewtrialsError(f"{count} {what} are called {name!r}. Give each its own name.")


def _require_small(plan: Plan) -> None:
    sizes = [len(contender.variants) for contender in plan.contenders]
    if (cells := len(plan.tasks) * sum(sizes)) > MOST_CELLS:
        raise FewtrialsError(
            f"A study has at most {MOST_CELLS:,} tasks × agents × settings, not {cells:,}."
        )
    tuned = sum(size for size in sizes if size > 1) * len(plan.tuning_seeds)
    runs_a_task = tuned + len(sizes) * len(plan.seeds)
    require_size(len(plan.tasks) * runs_a_task)
    points = runs_a_task * sum(checkpoints(task.schedule) for task in plan.tasks)
    if points > MOST_POINTS:
        raise FewtrialsError(
            f"A study has at most {MOST_POINTS:,} checkpoints over all its runs, not {points:,}. "
            "Lower checkpoints or seeds."
        )


def _require_fit(task: Task, plan: Plan) -> None:
    """Build every agent for the task, which finds what no single key shows."""
    if task.sample is None:
        return
    for contender in plan.contenders:
        with within(f"{contender.name!r} on {task.name!r}"):
            by_mark = plan.settings.pick_by == "steps_to_mark" and len(contender.variants) > 1
            if by_mark and task.mark is None:
                raise FewtrialsError("To pick by steps_to_mark, give the task a mark.")
            for variant in contender.variants:
                prepare(task.sample, **{k: named(v) for k, v in variant.settings.items()})
