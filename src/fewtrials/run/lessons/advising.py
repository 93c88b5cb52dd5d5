"""The forms that `advice=` takes, and how a run file holds what was given."""

import dataclasses
import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fewtrials.advice.advice import Advice, AdviceSettings, Given, advice_values
from fewtrials.advice.judge import Judge, Refiner, copy_function, refiner_for
from fewtrials.advice.knox import read_model
from fewtrials.arrays import Array, State, flatten, unflatten
from fewtrials.errors import FewtrialsError
from fewtrials.run.importing import function
from fewtrials.settings import declared, parse
from fewtrials.values.catalogue import ValueSettings

if TYPE_CHECKING:
    from fewtrials.run.parts import Parts

SQLITE = b"SQLite format 3"
KEPT_EXAMPLES = 2**13


def take_advice(source: Any, parts: "Parts") -> Refiner | None:
    """Give the run its advice. What is returned must be told of each state."""
    advice = parts.advice
    if isinstance(source, StoredAdvice):
        advice.give(source.given(advice))
        # A function's copy has been refined since its scale was measured.
        advice.opinion.scale[:] = source.state.get("scale", advice.opinion.scale)
        if _is_file(source.again):
            raise FewtrialsError(
                "This run holds a copy of its advice, so leave advice out. For other advice, "
                "start a new run."
            )
        if source.again is not None:
            return refiner_for(_judge(source.again, parts), advice)
    elif _is_file(source):
        advice.give(_read(Path(source).expanduser(), parts))
    elif isinstance(getattr(source, "parts", None), type(parts)):
        advice.give(_taught(source.parts, parts, "The run"))
    elif isinstance(source, str) or callable(source):
        return copy_function(_judge(source, parts), advice)
    else:
        raise FewtrialsError(
            "advice is a taught run or its file, a model in Knox's format, or a function of "
            f"observation and action, not {source!r:.200}."
        )
    return None


def _judge(source: Any, parts: "Parts") -> Judge:
    return Judge(function(source, "advice"), parts.sensor, parts.actions)


def _is_file(source: Any) -> bool:
    if not isinstance(source, str):
        return isinstance(source, PathLike)
    names_code = ":" in source and source.rpartition(":")[2].isidentifier()
    return not names_code or Path(source).exists()


def _read(path: Path, parts: "Parts") -> Given:
    from fewtrials.run.storage.recalling import recall

    try:
        with path.open("rb") as file:
            is_run = file.read(len(SQLITE)) == SQLITE
    except OSError as error:
        raise FewtrialsError(f"Cannot read the advice {path}: {error.strerror}.") from error
    if is_run:
        return _taught(recall(path, {})[0], parts, str(path))
    return read_model(path, parts.advice.layout, parts.actions.count)


def _taught(theirs: "Parts", ours: "Parts", name: str) -> Given:
    theirs.advice.catch_up()
    advice = theirs.advice
    if not advice.present:
        raise FewtrialsError(f"{name} holds no advice: no press has reached any of its steps.")
    if _form(advice) != _form(ours.advice):
        raise FewtrialsError(
            f"{name} was taught with {theirs.sensor.space!r:.200}, {theirs.actions.space!r:.200} "
            f"and history={theirs.settings.history}; this run has {ours.sensor.space!r:.200}, "
            f"{ours.actions.space!r:.200} and history={ours.settings.history}."
        )
    values = advice.opinion.values
    copy = unflatten(values, flatten(values))
    return Given(advice.value_settings, copy, advice.examples(KEPT_EXAMPLES))


def _form(advice: Advice) -> object:
    """Without the bounds of numbers, which do not change what they mean."""
    low, high, whole, category = advice.layout
    return advice.actions, whole.tolist(), low[category].tolist(), high[category].tolist()


@dataclasses.dataclass(frozen=True)
class StoredAdvice:
    """Given advice as plain arrays. What was taught on top of it follows from the presses."""

    state: Mapping[str, Array]
    again: Any = None  # the function that it was copied from, if the user gave that again

    def given(self, advice: Advice) -> Given:
        settings = parse(ValueSettings, json.loads(self.state["settings"].item()))
        blank = advice_values(advice.layout, advice.actions, settings, advice.seed)
        examples = self.state["examples"].reshape(-1, advice.layout.width).astype(np.float64)
        return Given(settings, unflatten(blank, self.state, "values"), examples)


def kept_by_refit(own: AdviceSettings, changes: Mapping[str, Any]) -> dict[str, Any]:
    """How presses are credited and learned stays as it was. A delay belongs to its credit."""
    kept = {name: getattr(own, name) for name in declared(AdviceSettings)}
    if changes.get("credit", own.credit) != own.credit:
        del kept["delay"]
    if "values" in changes:
        del kept["advice_values"]
    return kept


def state_of(advice: Advice) -> State:
    given = advice.given
    assert given is not None
    settings = np.array(json.dumps(dataclasses.asdict(given.settings)))
    state = {"settings": settings, "examples": given.examples, "scale": advice.opinion.scale}
    return state | flatten(given.values, "values")
