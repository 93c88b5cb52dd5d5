"""The forms that `advice=` takes, and how a run file holds what was given."""

import dataclasses
import json
import math
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fewtrials.advice.advice import MEASURED, Advice, Given, advice_values
from fewtrials.advice.distil import distilled, every_state, match, some_states
from fewtrials.advice.knox import read_model
from fewtrials.arrays import Array, Floats, State, flatten, unflatten
from fewtrials.engine.bound import VECTOR
from fewtrials.errors import FewtrialsError
from fewtrials.jit import bind
from fewtrials.run.importing import function
from fewtrials.settings import parse
from fewtrials.spaces.actions import Actions
from fewtrials.spaces.sensor import Sensor
from fewtrials.values.catalogue import ValueSettings, kind_of_values
from fewtrials.values.linear import Linear

if TYPE_CHECKING:
    from fewtrials.run.parts import Parts

SQLITE = b"SQLite format 3"
KEPT_EXAMPLES = 2**13


class Judge:
    """A user's function of observation and action, asked about our vectors."""

    def __init__(self, judge: Callable[[Any, Any], Any], sensor: Sensor, actions: Actions) -> None:
        self.judge, self.sensor, self.actions = judge, sensor, actions

    def __call__(self, vector: Floats) -> Floats:
        observation = self.sensor.decode(vector)
        return np.array([self._one(observation, index) for index in range(self.actions.count)])

    def _one(self, observation: Any, index: int) -> float:
        answer = self.judge(observation, action := self.actions.decode(index))
        try:
            number = float(np.asarray(answer).item())
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not math.isfinite(number):
            raise FewtrialsError(
                f"Advice must be a finite number, but for the action {action!r} at "
                f"{observation!r:.200} it is {answer!r:.200}."
            )
        return number


class Refiner:
    """Asks a function about each state that is reached, since its copy is only close."""

    def __init__(self, judge: Judge, advice: Advice) -> None:
        self.judge, self.advice = judge, advice
        self._last = b""
        self._bound: tuple[object, Callable[[Floats, Floats], None]] | None = None

    def visit(self, vector: Floats) -> None:
        advice = self.advice
        if vector.tobytes() == self._last or len(advice.labels()[0]):  # presses take over
            return
        self._last, targets = vector.tobytes(), self.judge(vector)
        advice.make_room(1)
        values = advice.opinion.values
        if not isinstance(values, Linear):
            distilled(values, vector[None], targets[None], exact=False)
        else:
            if self._bound is None or self._bound[0] is not values:
                self._bound = values, bind(match, values, later=(VECTOR, VECTOR))
            self._bound[1](vector, targets)
        assert advice.given is not None
        if len(advice.given.examples) < MEASURED:
            examples = np.vstack([advice.given.examples, vector])
            advice.given = advice.given._replace(examples=examples)
            advice.measure(MEASURED)
        advice.revision += 1


def take_advice(source: Any, parts: "Parts") -> Refiner | None:
    """Give the run its advice. What is returned must be told of each state."""
    advice = parts.advice
    if isinstance(source, StoredAdvice):
        advice.give(source.given(advice))
        if source.again is not None:
            return Refiner(_judge(source.again, parts), advice)
    elif hasattr(source, "parts"):
        advice.give(_taught(source.parts, parts, "The run"))
    elif isinstance(source, PathLike) or (isinstance(source, str) and not _names_code(source)):
        advice.give(_read(Path(source).expanduser(), parts))
    elif isinstance(source, str) or callable(source):
        return _distil(_judge(source, parts), advice)
    else:
        raise FewtrialsError(
            "advice is a taught run or its file, a model in Knox's format, or a function of "
            f"observation and action, not {source!r:.200}."
        )
    return None


def _judge(source: Any, parts: "Parts") -> Judge:
    return Judge(function(source, "advice"), parts.sensor, parts.actions)


def _names_code(source: str) -> bool:
    return ":" in source and source.rpartition(":")[2].isidentifier() and not Path(source).exists()


def _read(path: Path, parts: "Parts") -> Given:
    from fewtrials.run.entries import recall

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


def _distil(judge: Judge, advice: Advice) -> Refiner | None:
    layout = advice.layout
    listed = every_state(layout, advice.actions)
    states = some_states(layout, advice.actions) if listed is None else listed
    targets, known = np.zeros((len(states), advice.actions)), np.ones(len(states), np.bool_)
    for row, state in enumerate(states):
        try:
            targets[row] = judge(state)
        except Exception:  # a made-up state may be one that never occurs; a real one raises
            known[row] = False
    table = layout.discrete and kind_of_values(layout, advice.value_settings) == "table"
    values = distilled(advice.blank_values(), states[known], targets[known], exact=table)
    advice.give(Given(advice.value_settings, values, states[known]))
    return None if table and listed is not None and known.all() else Refiner(judge, advice)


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


def state_of(given: Given) -> State:
    settings = np.array(json.dumps(dataclasses.asdict(given.settings)))
    return {"settings": settings, "examples": given.examples} | flatten(given.values, "values")
