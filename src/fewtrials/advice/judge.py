"""Advice that comes as a Python function of observation and action."""

import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from fewtrials.advice.advice import MEASURED, Advice, Given
from fewtrials.advice.distil import distilled, every_state, match, some_states
from fewtrials.advice.opinion import LARGEST
from fewtrials.arrays import Floats
from fewtrials.engine.bound import VECTOR
from fewtrials.errors import FewtrialsError
from fewtrials.jit import bind
from fewtrials.spaces.actions import Actions
from fewtrials.spaces.sensor import Sensor
from fewtrials.values.catalogue import kind_of_values
from fewtrials.values.linear import Linear


class Judge:
    """A user's function of observation and action, or policy, asked about our vectors."""

    def __init__(self, judge: Callable[..., Any], sensor: Sensor, actions: Actions) -> None:
        self.judge, self.sensor, self.actions = judge, sensor, actions
        self.is_policy = _is_policy(judge)

    def __call__(self, vector: Floats) -> Floats:
        observation = self.sensor.decode(vector)
        indices = range(self.actions.count)
        if self.is_policy:
            return np.equal(indices, self.actions.index(self.judge(observation))).astype(float)
        return np.array([self._one(observation, index) for index in indices])

    def _one(self, observation: Any, index: int) -> float:
        answer = self.judge(observation, action := self.actions.decode(index))
        try:
            number = float(np.asarray(answer).item())
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not abs(number) <= LARGEST:
            raise FewtrialsError(
                f"Advice must be a number within ±{LARGEST:g}, but for the action {action!r} at "
                f"{observation!r:.200} it is {answer!r:.200}."
            )
        return number


def _is_policy(function: Callable[..., Any]) -> bool:
    """Whether it asks for the observation alone."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # a built-in with no signature, such as a dictionary's __getitem__
        return True
    open_ended = any(each.kind is each.VAR_POSITIONAL for each in signature.parameters.values())
    for count in (2,) if open_ended else (1, 2):
        with suppress(TypeError):
            signature.bind(*[None] * count)
            return count == 1
    raise FewtrialsError(
        f"Advice is a function of (observation, action) or of (observation), not of {signature}."
    )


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
        if len(advice.given.examples) < MEASURED and np.ptp(targets):
            examples = np.vstack([advice.given.examples, vector])
            advice.given = advice.given._replace(examples=examples)
            advice.measure(MEASURED)
        advice.revision += 1


def copy_function(judge: Judge, advice: Advice) -> Refiner | None:
    """Give the advice a copy of the function. If that is not exact, refine it on the way."""
    layout = advice.layout
    listed = every_state(layout, advice.actions)
    states = some_states(layout, advice.actions) if listed is None else listed
    targets, known = np.zeros((len(states), advice.actions)), np.ones(len(states), np.bool_)
    for row, state in enumerate(states):
        try:
            targets[row] = judge(state)
        except Exception:  # a made-up state may be one that never occurs; a real one raises
            known[row] = False
    blank = advice.blank_values()
    values = distilled(blank, states[known], targets[known], exact=_is_table(advice))
    advice.give(Given(advice.value_settings, values, states[known]))
    return refiner_for(judge, advice)


def refiner_for(judge: Judge, advice: Advice) -> Refiner | None:
    """None if the advice holds an exact copy of the function, which then need not be asked."""
    assert advice.given is not None
    listed = every_state(advice.layout, advice.actions)
    whole = listed is not None and len(listed) == len(np.unique(advice.given.examples, axis=0))
    return None if whole and _is_table(advice) else Refiner(judge, advice)


def _is_table(advice: Advice) -> bool:
    layout = advice.layout
    return layout.discrete and kind_of_values(layout, advice.value_settings) == "table"
