"""A run as entries of its file."""

import dataclasses
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fewtrials.arrays import columns, flatten
from fewtrials.memory.episodes import Episodes
from fewtrials.memory.steps import Steps
from fewtrials.run.lessons.advising import state_of
from fewtrials.run.model import model_kind
from fewtrials.run.parts import Parts
from fewtrials.run.restores.slot_keeping import stored_slots
from fewtrials.run.storage.file import Entry, read
from fewtrials.run.storage.packing import packed
from fewtrials.spaces.description import describe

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
        "advised": bool(parts.advice.given),
        "model": model and model_kind(type(model)),
    }
    yield Entry("header", 0, _json(content))
    if model:
        yield Entry("model", 0, packed(flatten(model)))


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
        "owes_cut": parts.owes_cut,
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
    yield Entry("agent", 0, parts.snapshot())
    if parts.settings.restore:
        yield Entry("slots", 0, stored_slots(parts))
    if parts.advice.given:
        yield Entry("advice", 0, packed(state_of(parts.advice)))


def revision_of(path: Path) -> str | None:
    """Changes with every write."""
    return next((json.loads(entry.data)["revision"] for entry in read(path, "progress")), None)


def _blocks(kind: str, table: Steps | Episodes, first: int, last: int) -> Iterator[Entry]:
    """Each holds some rows, one column after the other."""
    size = max(1, BLOCK_BYTES // row_bytes(table))
    for start in range(first, last, size):
        rows = slice(start, min(last, start + size))
        yield Entry(kind, start, b"".join([column[rows].tobytes() for column in columns(table)]))


def row_bytes(table: Steps | Episodes) -> int:
    return sum(c.itemsize * (c.shape[1] if c.ndim > 1 else 1) for c in columns(table))


def _json(content: object) -> bytes:
    return json.dumps(content).encode()
