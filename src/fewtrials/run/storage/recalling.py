"""A run from the entries of its file. Nothing in them is taken on trust."""

import json
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from fewtrials.errors import FewtrialsError
from fewtrials.memory.episodes import Episodes
from fewtrials.memory.presses import Press
from fewtrials.memory.record import DEPTH, FINISHED, PARENT, STORED, TAKEN
from fewtrials.memory.steps import Steps
from fewtrials.run.environments import Recipe
from fewtrials.run.importing import function
from fewtrials.run.lessons.advising import StoredAdvice, kept_by_refit
from fewtrials.run.model import stored_model
from fewtrials.run.origin import Origin
from fewtrials.run.parts import FUNCTIONS, GUARDS, Parts
from fewtrials.run.storage.entries import Written, news, row_bytes
from fewtrials.run.storage.file import Entry, damaged, read
from fewtrials.run.storage.packing import unpacked
from fewtrials.spaces.description import rebuild

# What reading content of the wrong form raises, here or in a library.
_MALFORMED = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    BadZipFile,
    EOFError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
    zlib.error,
)


def recall(path: Path, given: Mapping[str, Any], spare_model: Any = None) -> tuple[Parts, str]:
    """The run in a file, with its open episode still open, and the file's revision."""
    kinds = _by_kind(read(path))
    # Imported here, so that a fault in the user's code is not blamed on the file.
    guards = {name: function(given.get(name), name) for name in GUARDS}
    try:
        parts = _built(kinds, {**given, **guards}, spare_model)
        progress = json.loads(kinds["progress"][0].data)
        _fill_memory(parts, kinds, progress)
        parts.teaching.catch_up()
        parts.owes_cut = bool(progress.get("owes_cut"))
        seen = parts.revive(kinds["agent"][0].data, progress["practising"])
    except _MALFORMED as error:
        raise damaged(path, f"{type(error).__name__} {error}") from error
    except MemoryError as error:
        raise FewtrialsError(f"There is not enough memory for the run in {path}.") from error
    if seen < parts.memory.stored:
        parts.agent.absorb(seen)
    elif "slots" in kinds:
        parts.slots = None, kinds["slots"][0].data
    return parts, progress["revision"]


def retaught(parts: Parts, settings: Mapping[str, Any]) -> Parts:
    """A copy of the steps and presses, for an agent that has yet to learn from them."""
    if not parts.memory.presses:
        raise FewtrialsError("This run has no presses to learn from.")
    if settings.get("history", parts.settings.history) != parts.settings.history:
        raise FewtrialsError(f"The steps were stored with history={parts.settings.history}.")
    kept = {"agent": "tamer", "seed": parts.settings.seed, "history": parts.settings.history}
    kept |= kept_by_refit(parts.settings, settings)
    copy = Parts(parts.sensor.space, parts.actions.space, kept | dict(settings))
    copy.recipe = parts.recipe
    copy.guard.missing = [name for name in parts.guard.given() if settings.get(name) is None]
    kinds = _by_kind(news(parts, Written(), ""))
    _fill_memory(copy, kinds, json.loads(kinds["progress"][0].data))
    copy.teaching.catch_up()
    copy.agent.absorb(0)
    copy.cut_episode()
    return copy


def _by_kind(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    kinds: dict[str, list[Entry]] = {}
    for entry in entries:
        kinds.setdefault(entry.kind, []).append(entry)
    return kinds


def _built(kinds: Mapping[str, list[Entry]], given: dict[str, Any], spare_model: Any) -> Parts:
    content = json.loads(kinds["header"][0].data)
    if named := content["settings"].keys() & FUNCTIONS:
        raise ValueError(f"its settings name code to run ({', '.join(sorted(named))})")
    if content["model"] and given.get("model") is None:
        stored = stored_model(content["model"], unpacked(kinds["model"][0].data))
        given["model"] = stored or spare_model
    if "advice" in kinds or content.get("advised"):
        given["advice"] = StoredAdvice(unpacked(kinds["advice"][0].data), given.get("advice"))
    elif given.get("advice") is not None:
        raise FewtrialsError("This run began without advice. Start a new one with advice=.")
    spaces = rebuild(content["observations"]), rebuild(content["actions"])
    parts = Parts(*spaces, content["settings"] | given)
    name, keywords = content["environment"]
    parts.recipe = Recipe(name and str(name), dict(keywords))
    parts.origin = Origin(*content["origin"]) if content.get("origin") else None
    parts.guard.missing = [name for name in content["guard"] if given.get(name) is None]
    return parts


def _fill_memory(parts: Parts, kinds: dict[str, list[Entry]], progress: Mapping[str, Any]) -> None:
    memory, counts = parts.memory, progress["counts"]
    for kind, rows in (("steps", counts[STORED]), ("episodes", counts[FINISHED])):
        table = getattr(memory.record, kind)
        if not 0 <= rows * row_bytes(table) <= sum(len(e.data) for e in kinds.get(kind, ())):
            raise ValueError(f"some {kind} are missing")
    memory.reserve(counts[STORED], counts[FINISHED])
    record = memory.record
    _fill("steps", record.steps, kinds.pop("steps", []), counts[STORED])
    _fill("episodes", record.episodes, kinds.pop("episodes", []), counts[FINISHED])
    for name in ("counts", "rewards", "observation", "origin", "mask", "origin_mask"):
        getattr(record, name)[:] = progress[name]
    _check_steps(parts)
    parts.grids.update((entry.position, entry.data) for entry in kinds.get("grid", ()))
    memory.presses += [_press(entry, parts) for entry in kinds.get("press", ())]
    lesson = parts.advice.lesson
    lesson.switches, lesson.quiet = progress["teaching_switches"], tuple(progress["quiet"])
    # A press from another thread is written on its own, ahead of the count.
    if len(memory.presses) < progress["presses"] or len(parts.grids) != progress["grids"]:
        raise ValueError("some presses or grids are missing")
    parts.evaluation_steps, parts.aim = progress["evaluation_steps"], progress["aim"]


def _check_steps(parts: Parts) -> None:
    """Compiled code uses these as indices, and checks none."""
    steps, counts, layout = parts.memory.steps, parts.memory.record.counts, parts.sensor.layout
    bounded = layout.category & np.isfinite(layout.high)
    seen = np.concatenate([steps.observation[:, bounded], steps.next_observation[:, bounded]])
    holds = {
        "a count": counts[STORED] <= counts[TAKEN],
        "the open episode": counts[DEPTH] < 0 or -1 <= counts[PARENT] < counts[STORED],
        "an action": (steps.action >= 0) & (steps.action < parts.actions.count),
        "a parent": (steps.parent >= -1) & (steps.parent < np.arange(len(steps.parent))),
        "a state": (seen >= layout.low[bounded]) & (seen <= layout.high[bounded]),
    }
    for what, in_range in holds.items():
        if not np.all(in_range):
            raise ValueError(f"{what} is out of range")


def _press(entry: Entry, parts: Parts) -> Press:
    press = Press(**json.loads(entry.data))
    if (press.step or 0) < 0 or not 0 <= (press.action or 0) < parts.actions.count:
        raise ValueError("a press is out of range")
    return press._replace(shown=tuple((row, first, last) for row, first, last in press.shown))


def _fill(kind: str, table: Steps | Episodes, blocks: list[Entry], expected: int) -> None:
    row_size, filled = row_bytes(table), 0
    views = [(column.data.cast("B"), column.strides[0]) for column in table if column.size]
    for block in blocks:
        rows, offset = len(block.data) // row_size, 0
        if not 0 <= block.position <= filled:
            break
        for column, width in views:
            start, size = block.position * width, rows * width
            column[start : start + size] = block.data[offset : offset + size]
            offset += size
        filled = block.position + rows
    if filled != expected:
        raise ValueError(f"some {kind} are missing")
