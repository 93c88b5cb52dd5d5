"""Says what is wrong in a study, where it is, and what was probably meant."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from fewtrials.agents import AGENTS, agent_class
from fewtrials.errors import FewtrialsError
from fewtrials.settings import declared
from fewtrials.study.comparing.keys import STUDY_KEYS, TASK_KEYS

# What papers and other tools call our keys.
OTHER_NAMES = {
    "agent": ("algorithm", "algo", "kind", "type"),
    "agents": ("algorithms", "algos", "methods"),
    "discount": ("gamma",),
    "env": ("id", "environment"),
    "mark": ("threshold", "target", "reward_threshold"),
    "out": ("output",),
    "seeds": ("runs", "repeats"),
    "step_size": ("alpha", "learning_rate", "lr"),
    "steps": ("budget", "timesteps", "total_timesteps"),
    "tasks": ("envs", "environments"),
    "title": ("name",),
    "trace_decay": ("lambda",),
    "workers": ("jobs", "n_jobs", "processes"),
}


def require_known(given: Mapping[str, Any], known: Collection[str]) -> None:
    for key, value in given.items():
        if key not in known:
            raise FewtrialsError(f"Unknown key {key!r}. {_hint(str(key).lower(), value, known)}")


@contextmanager
def within(place: str) -> Iterator[None]:
    try:
        yield
    except FewtrialsError as error:
        raise FewtrialsError(f"In {place}: {error}") from error


def _hint(key: str, value: Any, known: Collection[str]) -> str:
    if key not in known:  # or only its capitals were wrong
        if key in (*STUDY_KEYS, *TASK_KEYS):
            return "It belongs at the top of the study, before the first line in [brackets]."
        if owners := [name for name in AGENTS if key in declared(agent_class(name).Settings)]:
            return f"It is a setting of other agents: {', '.join(owners)}."
    if isinstance(value, Mapping) and (inner := [name for name in value if name in known]):
        return f"Write keys such as {inner[0]!r} without this table around them."
    nearest = [name for name in known if key in OTHER_NAMES.get(name, ())]
    if nearest := nearest or get_close_matches(key, known, n=2):
        return f"Did you mean {' or '.join(map(repr, nearest))}?"
    return f"The keys are: {', '.join(known)}."
