"""Logs as the memory of a new run, and a run's memory as a log."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from fewtrials.arrays import Array, Flags, Floats, Integers
from fewtrials.errors import FewtrialsError
from fewtrials.jit import routine
from fewtrials.memory.episodes import CUT, TERMINATED, TRUNCATED, Episodes
from fewtrials.memory.record import RESETS, RESTORES
from fewtrials.memory.steps import IMPORTED, Steps
from fewtrials.run.logs import encoding
from fewtrials.run.logs.endings import after, before
from fewtrials.run.logs.log import Log, joined
from fewtrials.run.parts import Parts
from fewtrials.spaces.actions import Actions
from fewtrials.spaces.description import describe, rebuild
from fewtrials.spaces.leaves import entry_names

MOST_FLAGS = 2**28  # steps × actions: each step keeps two masks
_DERIVED = {"episode", "depth", "observation", "action", "next_observation"}


def log_of(parts: Parts, where: str, partial: bool) -> Log:
    memory, space, origin = parts.memory, parts.sensor.space, parts.origin
    steps = memory.steps
    if memory.stored < memory.taken and not partial:
        raise FewtrialsError(
            f"{where} took {memory.taken:,} steps but stored only {memory.stored:,}, as a long run "
            "on a compiled task does. Train with keep_steps to store them all, or accept the "
            "stored part with --partial (partial=True)."
        )
    columns = {name: column for name, column in steps._asdict().items() if name not in _DERIVED}
    endings = np.append(memory.episodes.ending, CUT)[np.minimum(steps.episode, memory.finished)]
    columns["cut"] = steps.truncated & ~steps.terminated & (endings == CUT)
    inferred = origin.inferred if origin else []
    about = {
        "actions": describe(parts.actions.space),
        "inferred": inferred,
        "numeric": not parts.sensor.layout.discrete,
        "environment": list(parts.recipe),
        "settings": {"history": parts.settings.history, "discount": parts.settings.discount},
        "restores": memory.restores,
        "scattered": bool(origin and origin.scattered),
        "switches": list(parts.advice.lesson.switches),
    }
    if "observations" not in inferred:
        about["observations"] = describe(space)
    return Log(
        where=where,
        names=origin.names if origin else entry_names(space, "state"),
        state=encoding.state_columns(space, steps.observation, parts.grids),
        action=encoding.action_columns(parts.actions, steps.action),
        next_state=encoding.state_columns(space, steps.next_observation, parts.grids),
        columns=columns,
        about=about,
        presses=list(memory.presses),
        reading=[f"{where}: {memory.stored:,} of the run's {memory.taken:,} steps."],
    )


def stated_space(logs: Sequence[Log], what: str) -> gym.Space[Any] | None:
    """The space of "observations" or "actions" that the first log to know it states."""
    for log in logs:
        if what in log.about and what not in log.about.get("inferred", ()):
            return rebuild(log.about[what])
    return None


def vectors_of(logs: Sequence[Log], what: str) -> list[Any]:
    """The columns of all logs' "state", "action" or "next_state", one log after the other."""
    if len(logs) == 1:
        return list(getattr(logs[0], what))
    vectors = [getattr(log, what) for log in logs]
    for log, vector in zip(logs, vectors, strict=True):
        if len(vector) != len(vectors[0]):
            raise FewtrialsError(
                f"The {what} has {len(vectors[0])} entries in {logs[0].where} and {len(vector)} "
                f"in {log.where}. Fit only logs of one task together."
            )
    return [joined(columns) for columns in zip(*vectors, strict=True)]


def add(parts: Parts, log: Log) -> None:
    """Put the log's steps after those in the memory. Its last episode ends there."""
    memory, given = parts.memory, log.columns
    if (memory.stored + len(log)) * parts.actions.count > MOST_FLAGS:
        raise FewtrialsError(
            f"{len(log):,} steps with {parts.actions.count:,} actions are too many: their product "
            f"may be {MOST_FLAGS:,} at most. Use fewer rows, or merge similar actions."
        )
    parent, terminated = np.ascontiguousarray(given["parent"]), given["terminated"]
    flagged = terminated | given["truncated"]
    ends = flagged | (after(parent, -1) != np.arange(len(log)))
    cut = ends & ~terminated & (given["cut"] | ~flagged)
    depth, total = _along_branches(parent, np.ascontiguousarray(given["reward"]))
    action = encoding.action_indices(parts.actions, log.action)
    now, then = (
        encoding.state_vectors(parts.sensor.space, vector, parts.grids)
        for vector in (log.state, log.next_state)
    )
    now, then = encoding.with_history(now, action, then, parent, parts.settings.history)
    steps = Steps(
        parent=np.where(parent < 0, -1, parent + memory.stored),
        episode=np.cumsum(before(ends, False)) + memory.finished,
        depth=depth,
        source=given.get("source", np.full(len(log), IMPORTED, np.uint8)),
        started=given.get("started", np.zeros(len(log))),
        ended=given.get("ended", np.zeros(len(log))),
        observation=now,
        mask=_masks(log, "mask", parts.actions),
        action=action,
        reward=given["reward"],
        next_observation=then,
        next_mask=_masks(log, "next_mask", parts.actions),
        terminated=terminated,
        truncated=given["truncated"] | cut,
    )
    rows = np.flatnonzero(ends)
    ending: Array = np.where(terminated[rows], TERMINATED, np.where(cut[rows], CUT, TRUNCATED))
    counts = rows + 1 + memory.taken, depth[rows] + 1
    _add_teaching(parts, log)
    memory.extend(steps, Episodes(*counts, total[rows], given["reward"][rows], ending))
    memory.record.counts[[RESETS, RESTORES]] += (parent < 0).sum(), log.about.get("restores", 0)


def _add_teaching(parts: Parts, log: Log) -> None:
    """Presses name rows and actions, and this run may number both differently."""
    first, lesson = parts.memory.stored, parts.advice.lesson
    for press in log.presses:
        step, seen, action = press.step, press.seen, press.action
        if action is not None:
            action = int(
                encoding.places_of(_own_actions(parts.actions, log), parts.actions)[action]
            )
        parts.memory.presses.append(
            press._replace(
                step=None if step is None else step + first,
                seen=None if seen is None else seen + first,
                action=action,
                shown=tuple((row + first, came, left) for row, came, left in press.shown),
            )
        )
    lesson.switch(True)
    lesson.switches += [row + first for row in log.about.get("switches", ())]


def _own_actions(actions: Actions, log: Log) -> Actions:
    """Those that the log's masks and presses count by."""
    return Actions(rebuild(log.about["actions"])) if "actions" in log.about else actions


def _masks(log: Log, name: str, actions: Actions) -> Flags:
    masks, given = np.ones((len(log), actions.count), np.bool_), log.columns.get(name)
    if given is None:
        return masks
    own = _own_actions(actions, log)
    if given.shape[1] != own.count:
        raise FewtrialsError(
            f"{log.where}: a mask has {given.shape[1]} flags, but there are {own.count} actions. "
            "Give a flag for each action, or --ignore the masks."
        )
    masks[:, encoding.places_of(own, actions)] = given
    masks[~masks.any(axis=1)] = True  # some tasks allow nothing once they are over
    return masks


@routine
def _along_branches(parent: Integers, reward: Floats) -> tuple[Array, Floats]:
    """Each step's depth, and the return of its episode so far."""
    depth, total = np.zeros(len(parent), np.int32), reward.copy()
    for row in range(len(parent)):
        if parent[row] >= 0:
            depth[row] = depth[parent[row]] + 1
            total[row] += total[parent[row]]
    return depth, total


def assembled(
    logs: Sequence[Log], observations: Any, actions: Any, settings: Mapping[str, Any]
) -> Parts:
    """A run that holds the logs' steps. Its agent has not seen them yet."""
    parts = Parts(observations, actions, settings)
    for log in logs:
        add(parts, log)
    return parts
