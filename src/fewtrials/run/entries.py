"""A run as entries of its file, and back."""

import dataclasses
import io
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from fewtrials.arrays import State, columns, flatten
from fewtrials.errors import FewtrialsError
from fewtrials.memory.episodes import Episodes
from fewtrials.memory.presses import Press
from fewtrials.memory.record import FINISHED, STORED
from fewtrials.memory.steps import Steps
from fewtrials.run.advising import StoredAdvice, state_of
from fewtrials.run.environments import Recipe
from fewtrials.run.file import Entry, damaged, read
from fewtrials.run.model import model_kind, stored_model
from fewtrials.run.origin import Origin
from fewtrials.run.parts import Parts
from fewtrials.spaces.description import describe, rebuild

BLOCK_BYTES = 2**24


class Written(NamedTuple):
    """How much of a run its file holds."""

    steps: int = 0
    episodes: int = 0
    grids: int = 0
    presses: int = 0
    undone: int = 0


def written(parts: Parts) -> Written:
    memory = parts.memory
    presses = len(memory.presses), len(parts.advice.lesson.undone)
    return Written(memory.stored, memory.finished, len(parts.grids), *presses)


def header(parts: Parts) -> Iterator[Entry]:
    model = parts.context.model
    content = {
        "observations": describe(parts.sensor.space),
        "actions": describe(parts.actions.space),
        "settings": dataclasses.asdict(parts.settings) | dataclasses.asdict(parts.agent_settings),
        "environment": parts.recipe,
        "origin": parts.origin,
        "guard": parts.guard.given(),
        "model": model and model_kind(type(model)),
    }
    yield Entry("header", 0, _json(content))
    if model:
        yield Entry("model", 0, _packed(flatten(model)))


def news(parts: Parts, since: Written, revision: str) -> Iterator[Entry]:
    """What the file lacks, except for the agent's state."""
    memory, record = parts.memory, parts.memory.record
    # The last step written may have changed since: its episode was cut, or its mask came late.
    yield from _blocks("steps", record.steps, max(0, since.steps - 1), memory.stored)
    yield from _blocks("episodes", record.episodes, since.episodes, memory.finished)
    for digest in itertools.islice(reversed(parts.grids), len(parts.grids) - since.grids):
        yield Entry("grid", digest, parts.grids[digest])
    lesson = parts.advice.lesson
    for number in (*range(since.presses, len(memory.presses)), *lesson.undone[since.undone :]):
        yield press_entry(parts, number)
    progress = {
        "revision": revision,
        "counts": record.counts.tolist(),
        "rewards": record.rewards.tolist(),
        "observation": record.observation.tolist(),
        "origin": record.origin.tolist(),
        "mask": record.mask.tolist(),
        "origin_mask": record.origin_mask.tolist(),
        "evaluation_steps": parts.evaluation_steps,
        "aim": parts.aim,
        "presses": len(memory.presses),
        "grids": len(parts.grids),
        "teaching_switches": lesson.switches,
        "quiet": lesson.quiet,
        "practising": parts.agent.practising,
    }
    yield Entry("progress", 0, _json(progress))


def press_entry(parts: Parts, number: int) -> Entry:
    return Entry("press", number, _json(parts.memory.presses[number]._asdict()))


def agent_state(parts: Parts) -> Iterator[Entry]:
    seen = {"seen": np.array([parts.memory.stored, parts.settled])}
    state = {f"agent.{name}": array for name, array in parts.agent.state().items()}
    yield Entry("agent", 0, _packed(seen | state))
    if parts.advice.given:
        yield Entry("advice", 0, _packed(state_of(parts.advice.given)))


def revision_of(path: Path) -> str | None:
    """Changes with every write."""
    return next((json.loads(entry.data)["revision"] for entry in read(path, "progress")), None)


def recall(path: Path, given: Mapping[str, Any], spare_model: Any = None) -> tuple[Parts, str]:
    """The run in a file, with its open episode still open, and the file's revision."""
    kinds = _by_kind(read(path))
    try:
        parts = _built(kinds, dict(given), spare_model)
        progress = json.loads(kinds["progress"][0].data)
        _fill_memory(parts, kinds, progress)
        parts.teaching.catch_up()
        state = _unpacked(kinds["agent"][0].data)
        seen, parts.settled = state.pop("seen").tolist()
        parts.agent.load({name.removeprefix("agent."): array for name, array in state.items()})
        parts.agent.practising = progress["practising"]
    except (LookupError, ValueError, TypeError, BadZipFile) as error:
        raise damaged(path, f"{type(error).__name__} {error}") from error
    if seen < parts.memory.stored:
        parts.agent.absorb(seen)
    return parts, progress["revision"]


def retaught(parts: Parts, settings: Mapping[str, Any]) -> Parts:
    """A copy of the steps and presses, for an agent that has yet to learn from them."""
    if not parts.memory.presses:
        raise FewtrialsError("This run has no presses to learn from.")
    if settings.get("history", parts.settings.history) != parts.settings.history:
        raise FewtrialsError(f"The steps were stored with history={parts.settings.history}.")
    kept = {"agent": "tamer", "seed": parts.settings.seed, "history": parts.settings.history}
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
    if content["model"] and given.get("model") is None:
        stored = stored_model(content["model"], _unpacked(kinds["model"][0].data))
        given["model"] = stored or spare_model
    if "advice" in kinds:
        given["advice"] = StoredAdvice(_unpacked(kinds["advice"][0].data), given.get("advice"))
    elif given.get("advice") is not None:
        raise FewtrialsError("This run began without advice. Start a new one with advice=.")
    spaces = rebuild(content["observations"]), rebuild(content["actions"])
    parts = Parts(*spaces, content["settings"] | given)
    parts.recipe = Recipe(*content["environment"])
    parts.origin = Origin(*content["origin"]) if content.get("origin") else None
    parts.guard.missing = [name for name in content["guard"] if given.get(name) is None]
    return parts


def _fill_memory(parts: Parts, kinds: dict[str, list[Entry]], progress: Mapping[str, Any]) -> None:
    memory, counts = parts.memory, progress["counts"]
    for kind, rows in (("steps", counts[STORED]), ("episodes", counts[FINISHED])):
        table = getattr(memory.record, kind)
        if not 0 <= rows * _row_bytes(table) <= sum(len(e.data) for e in kinds.get(kind, ())):
            raise ValueError(f"some {kind} are missing")
    memory.reserve(counts[STORED], counts[FINISHED])
    record = memory.record
    _fill("steps", record.steps, kinds.pop("steps", []), counts[STORED])
    _fill("episodes", record.episodes, kinds.pop("episodes", []), counts[FINISHED])
    for name in ("counts", "rewards", "observation", "origin", "mask", "origin_mask"):
        getattr(record, name)[:] = progress[name]
    steps = memory.steps
    if not ((steps.action >= 0) & (steps.action < parts.actions.count)).all():
        raise ValueError("an action is out of range")
    parts.grids.update((entry.position, entry.data) for entry in kinds.get("grid", ()))
    memory.presses += [_press(entry, parts) for entry in kinds.get("press", ())]
    lesson = parts.advice.lesson
    lesson.switches, lesson.quiet = progress["teaching_switches"], tuple(progress["quiet"])
    # A press from another thread is written on its own, ahead of the count.
    if len(memory.presses) < progress["presses"] or len(parts.grids) != progress["grids"]:
        raise ValueError("some presses or grids are missing")
    parts.evaluation_steps, parts.aim = progress["evaluation_steps"], progress["aim"]


def _press(entry: Entry, parts: Parts) -> Press:
    press = Press(**json.loads(entry.data))
    if (press.step or 0) < 0 or not 0 <= (press.action or 0) < parts.actions.count:
        raise ValueError("a press is out of range")
    return press._replace(shown=tuple((row, first, last) for row, first, last in press.shown))


def _blocks(kind: str, table: Steps | Episodes, first: int, last: int) -> Iterator[Entry]:
    """Each holds some rows, one column after the other."""
    size = max(1, BLOCK_BYTES // _row_bytes(table))
    for start in range(first, last, size):
        rows = slice(start, min(last, start + size))
        yield Entry(kind, start, b"".join([column[rows].tobytes() for column in columns(table)]))


def _fill(kind: str, table: Steps | Episodes, blocks: list[Entry], expected: int) -> None:
    row_bytes, filled = _row_bytes(table), 0
    views = [(column.data.cast("B"), column.strides[0]) for column in table if column.size]
    for block in blocks:
        rows, offset = len(block.data) // row_bytes, 0
        if not 0 <= block.position <= filled:
            break
        for column, width in views:
            start, size = block.position * width, rows * width
            column[start : start + size] = block.data[offset : offset + size]
            offset += size
        filled = block.position + rows
    if filled != expected:
        raise ValueError(f"some {kind} are missing")


def _row_bytes(table: Steps | Episodes) -> int:
    return sum(c.itemsize * (c.shape[1] if c.ndim > 1 else 1) for c in columns(table))


def _json(content: object) -> bytes:
    return json.dumps(content).encode()


def _packed(state: State) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **state)
    return buffer.getvalue()


def _unpacked(data: bytes) -> State:
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        return dict(arrays)
