"""The columns that a run's steps are exported as, and the way back."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from fewtrials.arrays import Array, Integers
from fewtrials.errors import FewtrialsError
from fewtrials.memory.presses import Press
from fewtrials.run.environments import Recipe
from fewtrials.run.logs.cells import Reader
from fewtrials.run.logs.endings import before
from fewtrials.run.logs.log import Column, Log
from fewtrials.run.logs.names import ABOUT, EXPORTED, NAMES, key
from fewtrials.run.logs.roles import Roles
from fewtrials.run.logs.table import Table
from fewtrials.spaces.description import rebuild
from fewtrials.spaces.leaves import entry_names, leaves

SOURCES = ["live", "imported", "taught", "overridden", "retraced"]  # as in memory.steps
Columns = dict[str, Column | Array]


def step_columns(log: Log) -> Columns:
    given, rows = log.columns, np.arange(len(log))
    ends = given["terminated"] | given["truncated"]
    names = state_names(log.names)
    columns: Columns = {"episode": np.cumsum(before(ends, False)), "step": rows}
    columns |= zip(names, log.state, strict=True)
    columns |= zip(entry_names(rebuild(log.about["actions"]), "action"), log.action, strict=True)
    columns["reward"] = given["reward"]
    columns |= {f"next_{name}": c for name, c in zip(names, log.next_state, strict=True)}
    columns |= {name: given[name] for name in ("terminated", "truncated", "cut", "parent")}
    columns["source"] = Column(given["source"].astype(np.float64), SOURCES)
    columns |= {name: given[name] for name in ("started", "ended")}
    if not (given["mask"].all() and given["next_mask"].all()):
        for name in ("mask", "next_mask"):
            columns |= {f"{name}_{n}": flags for n, flags in enumerate(given[name].T)}
    if log.presses:
        pressed: dict[int, list[Any]] = {}
        for number, (row, press) in enumerate(zip(steps_of(log), log.presses, strict=True)):
            pressed.setdefault(int(row), []).append({"number": number} | press._asdict())
        columns["presses"] = _notes(len(log), pressed)
    columns[ABOUT] = _notes(len(log), {0: log.about | {"names": names}})
    return columns


def press_columns(log: Log) -> Columns:
    """`during` is the step that a press fell in; its own `step` is one that the teacher named."""
    columns: Columns = {}
    for name, kind in Press.__annotations__.items():
        values = [getattr(press, name) for press in log.presses]
        if kind in (float, bool):
            columns[name] = np.array(values, kind)
        else:
            texts = [v if kind is str else "" if v in (None, ()) else json.dumps(v) for v in values]
            columns[name] = Column(np.arange(len(texts), dtype=np.float64), texts)
    return columns | {"during": steps_of(log)}


def steps_of(log: Log) -> Integers:
    """The last step that had started when each press came."""
    started = np.maximum.accumulate(log.columns["started"])
    return np.maximum(np.searchsorted(started, [p.time for p in log.presses], "right") - 1, 0)


def state_names(names: Sequence[str]) -> list[str]:
    """The log's own names, unless one of them means something else in an export."""
    taken = {name for role, names in NAMES.items() if role != "state" for name in names[:1]}
    taken |= {ABOUT, *EXPORTED, ""}
    keys = [key(name) for name in names]
    clash = any(own in taken or own.startswith(("next_", "mask_", "action_")) for own in keys)
    padded = any(name != " ".join(name.split()) for name in names)
    return [f"state_{n}" for n in range(len(names))] if clash or padded else list(names)


def _notes(rows: int, contents: dict[int, Any]) -> Column:
    places = np.zeros(rows)
    places[[row for row in contents if row < rows]] = np.arange(1, len(contents) + 1)[:rows]
    return Column(places, ["", *map(json.dumps, contents.values())])


def about_of(table: Table) -> dict[str, Any] | None:
    """What an export says of its run, or None if the table is no export."""
    if not {ABOUT, "parent", "step"} <= {*table.names}:
        return None
    try:
        about = dict(json.loads(table.first_text(table.names.index(ABOUT)) or "{}"))
        for what in about.keys() & {"observations", "actions"}:
            rebuild(about[what])
        Recipe(*about.get("environment", ())), dict(about.get("settings", {}))
    except (ValueError, TypeError, AssertionError) as error:
        raise FewtrialsError(
            f"{table.where}: the column {ABOUT} is damaged ({error}). Export the run again, or "
            "remove that column."
        ) from None
    return about


def read_export(table: Table, roles: Roles, about: dict[str, Any]) -> Log:
    """Rows may have been sorted or removed since: a step names its parent."""
    reader, single, every = Reader(table, True), roles.single, np.ones(table.rows, np.bool_)
    numbers = reader.numbers(single["step"])
    order = np.argsort(numbers, kind="stable")
    if (twice := np.diff(numbers[order]) == 0).any():
        problem = "this step is there twice. Give each export as a file of its own."
        raise table.error(order[twice.argmax() + 1], problem)

    def vector(places: list[int], what: str) -> list[Column]:
        parts = leaves(rebuild(about[what])) if what in about else []
        labels = {leaf.entries.start: leaf.labels for leaf in parts}
        found = []
        for entry, place in enumerate(places):
            words = labels.get(entry) or []
            if not table.fields[place].is_number and any(isinstance(w, str) for w in words):
                found.append(reader.exact(place, words))
            else:
                found += Reader(table, what not in about).values([place], [every])
        return [column.take(order) for column in found]

    columns: dict[str, Array] = dict.fromkeys(("terminated", "truncated", "cut"), ~every)
    columns |= {name: reader.flags(single[name]) for name in columns.keys() & single.keys()}
    for name in single.keys() & {"reward", "started", "ended", "parent"}:
        columns[name] = reader.numbers(single[name])
    if "cost" in single:
        columns["reward"] = columns.get("reward", 0) - reader.numbers(single["cost"])
    if "source" in single:
        columns["source"] = reader.exact(single["source"], SOURCES).numbers.astype(np.uint8)
    for name, places in (("mask", roles.mask), ("next_mask", roles.next_mask)):
        if places:
            columns[name] = np.column_stack([reader.flags(place) for place in places])
    columns = {name: column[order] for name, column in columns.items()}
    columns["parent"] = rows_named(columns["parent"], numbers[order])
    presses = _presses(table, single["presses"]) if "presses" in single else []
    if not np.array_equal(numbers[order], np.arange(table.rows)):
        presses, about = by_time_alone(presses), about | {"switches": []}
    return Log(
        where=table.where,
        names=[table.names[place] for place in roles.state],
        state=vector(roles.state, "observations"),
        action=vector(roles.action, "actions"),
        next_state=vector(roles.next_state, "observations"),
        columns=columns,
        about=about,
        presses=presses,
    )


def by_time_alone(presses: list[Press]) -> list[Press]:
    """The presses that still mean something once rows have been removed."""
    return [press._replace(seen=None, shown=()) for press in presses if press.step is None]


def rows_named(parents: Array, steps: Array) -> Integers:
    """The earlier row that has each parent's step number, or -1."""
    rows = np.minimum(np.searchsorted(steps, parents), len(steps) - 1)
    return np.where((steps[rows] == parents) & (rows < np.arange(len(rows))), rows, -1)


def _presses(table: Table, column: int) -> list[Press]:
    try:
        found = [press for text in table.cells(column).words if text for press in json.loads(text)]
        return [Press(**press) for _, press in sorted((p.pop("number"), p) for p in found)]
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise FewtrialsError(
            f"{table.where}: the column presses is damaged ({error}). Export the run again."
        ) from None
