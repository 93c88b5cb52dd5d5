"""Learning from logs, with no environment."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym

from fewtrials.agents import agent_class
from fewtrials.errors import FewtrialsError
from fewtrials.run.environments import Recipe
from fewtrials.run.logs import inference
from fewtrials.run.logs.assembly import assembled, stated_space, vectors_of
from fewtrials.run.logs.choice import cross_check
from fewtrials.run.logs.log import Log
from fewtrials.run.logs.names import key
from fewtrials.run.logs.options import LogSettings
from fewtrials.run.logs.reading import read
from fewtrials.run.options import RunSettings, parse_settings
from fewtrials.run.origin import Origin
from fewtrials.run.parts import FUNCTIONS, Parts
from fewtrials.run.run import Run
from fewtrials.run.storage.journal import StrPath, full_path
from fewtrials.settings import declared, parse
from fewtrials.spaces.choices import Choices
from fewtrials.spaces.observations import codec


def fit(
    log: Any,
    *more: Any,
    out: StrPath | None = None,
    overwrite: bool = False,
    observation_space: gym.Space[Any] | None = None,
    action_space: gym.Space[Any] | None = None,
    **settings: Any,
) -> Run:
    """Learn from logs: CSV, TSV, Parquet or JSON Lines, data frames, Minari data sets or runs.

    The spaces are inferred unless they are given. Keywords such as `state=` and `cost=` name
    columns (docs/logs.md lists them); all others are those of `train`.
    """
    options = parse(
        LogSettings, {n: settings.pop(n) for n in declared(LogSettings) if n in settings}
    )
    functions = {name: settings.pop(name) for name in FUNCTIONS if name in settings}
    if "agent" not in settings and _own_settings("fitted-q", settings):
        settings["agent"] = "fitted-q"
    agent = parse_settings(settings)[0].agent
    if agent != "auto" or functions.get("advice") is not None:
        settings["agent"] = agent
    _refuse_existing(out, overwrite)
    sources = [*log, *more] if _is_several(log) else [log, *more]
    parts = _stored(sources, options, (observation_space, action_space), settings, functions)
    parts.teaching.catch_up()
    parts.agent.absorb(0)
    parts.settle()
    origin = parts.origin
    if origin and origin.online and parts.settings.agent == "auto" and not cross_check(parts):
        parts.origin = origin._replace(online=None)
    run = Run.of(parts)
    run.write_to(out, overwrite)
    run.close()
    return run


def _stored(
    sources: Sequence[Any],
    options: LogSettings,
    given: tuple[Any, Any],
    settings: dict[str, Any],
    functions: Mapping[str, Any],
) -> Parts:
    logs = [read(source, options) for source in sources]
    if not sum(map(len, logs)):
        raise FewtrialsError(
            "There is no whole step to learn from: a state, an action and what followed."
        )
    logs = _in_one_order([log for log in logs if len(log)])
    observations, actions, inferred = _spaces(logs, options, *given)
    remembered = logs[0].about.get("settings", {})
    settings = {
        name: remembered[name] for name in ("history", "discount") if name in remembered
    } | settings
    # Whichever agent answers for the log, `auto` needs the fewest further steps.
    online = None if "agent" in settings else settings | {"agent": "auto"}
    if online and codec(observations).layout.discrete:  # where counting is exact
        shared = declared(RunSettings).keys() - {"restore"}
        settings = {name: settings[name] for name in shared & settings.keys()} | {
            "agent": "fitted-q"
        }
    parts = assembled(logs, observations, actions, {**settings, **functions})
    parts.recipe = Recipe(*logs[0].about.get("environment", ()))
    kind = "discrete" if parts.sensor.layout.discrete else "real numbers"
    reading = [line for log in logs for line in log.reading]
    reading.append(f"States are {kind}. Actions: {parts.actions.space}.")
    scattered = any(log.about.get("scattered") for log in logs)
    parts.origin = Origin(parts.memory.taken, logs[0].names, inferred, online, reading, scattered)
    return parts


def _spaces(
    logs: Sequence[Log], options: LogSettings, observations: Any, actions: Any
) -> tuple[Any, Any, list[str]]:
    """The spaces, and which of them are only inferred."""
    inferred = []
    if observations is None:
        observations = _named(options.state_names) or stated_space(logs, "observations")
    if observations is None:
        numeric = logs[0].about.get("numeric") if options.numeric is None else options.numeric
        states = vectors_of(logs, "state"), vectors_of(logs, "next_state")
        observations = inference.observation_space(*states, numeric)
        inferred.append("observations")
    if actions is None:
        actions = _named(options.action_names) or stated_space(logs, "actions")
    if actions is None:
        masks = [log.columns["mask"] for log in logs if "mask" in log.columns]
        masked = max((mask.shape[1] for mask in masks if not mask.all()), default=0)
        actions = inference.action_space(vectors_of(logs, "action"), masked)
        inferred.append("actions")
    return observations, actions, inferred


def _in_one_order(logs: list[Log]) -> list[Log]:
    """Logs may have the same columns in another order."""
    names = [key(name) for name in logs[0].names]
    for log in logs[1:]:
        own = [key(name) for name in log.names]
        if own != names and sorted(own) == sorted(names):
            order = [own.index(name) for name in names]
            log.state, log.next_state = ([v[n] for n in order] for v in (log.state, log.next_state))
    return logs


def _named(words: Sequence[str]) -> Choices | None:
    words = [word.strip() for word in words]
    if len(set(words)) < len(words):
        raise FewtrialsError(f"A name may be given only once, not as in {', '.join(words)}.")
    return Choices(words) if words else None


def _own_settings(agent: str, settings: Mapping[str, Any]) -> set[str]:
    """Those that this agent has and the default one has not."""
    own, usual = (declared(agent_class(name).Settings).keys() for name in (agent, "auto"))
    return (own - usual) & settings.keys()


def _is_several(log: Any) -> bool:
    """A list of logs, and no list of rows."""
    return isinstance(log, list | tuple) and not any(isinstance(row, Mapping) for row in log)


def _refuse_existing(out: StrPath | None, overwrite: bool) -> None:
    """Before the work, so that the refusal comes at once."""
    if out is not None and not overwrite and full_path(out).exists():
        raise FewtrialsError(
            f"{out} exists. Choose another name, or replace it (--overwrite, overwrite=True)."
        )
