"""A run's advice: Ĥ, whether it was given in advance, is being taught, or both."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from fewtrials.advice.credit import CREDITS, delay_for
from fewtrials.advice.facets import Facets, facets
from fewtrials.advice.labels import learn, no_labels
from fewtrials.advice.lesson import Lesson
from fewtrials.advice.opinion import SPREAD, Attention, Opinion, attention, rates_of, scale_of
from fewtrials.arrays import Floats, Integers, flatten, unflatten
from fewtrials.engine.bound import VECTOR
from fewtrials.jit import bind
from fewtrials.memory.store import Memory
from fewtrials.settings import parse, setting
from fewtrials.spaces.layout import Layout
from fewtrials.values.catalogue import USUAL_SHARE, VALUES, ValueSettings, build_values
from fewtrials.values.contract import Values
from fewtrials.values.linear import Linear, linear

SHARE = 0.03  # of an error that one update corrects: little, as presses are noisy and are replayed
MEASURED = 128  # states at which the scale of a changing Ĥ is measured


@dataclass(frozen=True)
class AdviceSettings:
    credit: str = setting("uniform", "How a press is shared among steps.", choices=CREDITS)
    delay: tuple[float, ...] | None = setting(
        None, "Uniform: shortest and longest, 0.2,0.8 s. Gamma: shape and scale, 2,0.28 s."
    )
    advice_fit: str = setting(
        "presses", "What Ĥ is fitted to; Knox's code uses labels.", choices=("presses", "labels")
    )
    advice_passes: int = setting(20, "Updates of Ĥ for each press or label.", least=1, most=10**4)
    advice_values: str | None = setting(
        None, "The value function of Ĥ; by default one that suits.", choices=tuple(VALUES)
    )


class Given(NamedTuple):
    """Ĥ before the run's first press."""

    settings: ValueSettings
    values: Values
    examples: Floats  # observations at which it is known


class Advice:
    def __init__(
        self,
        layout: Layout,
        actions: int,
        memory: Memory,
        settings: AdviceSettings,
        value_settings: ValueSettings,
        seed: int,
    ) -> None:
        self.layout, self.actions, self.memory, self.seed = layout, actions, memory, seed
        self.settings, self.value_settings = settings, value_settings
        self.lesson = Lesson(memory, actions, delay_for(settings.credit, settings.delay))
        self.given: Given | None = None
        self.revision = 0  # grows whenever Ĥ changes
        self._opinion: Opinion | None = None
        self._attention: Attention | None = None
        self._bound: tuple[Opinion, Callable[[Floats, Floats], None]] | None = None
        self._labels, self._learned, self._undone = no_labels(seed), 0, 0

    @property
    def present(self) -> bool:
        """Whether there is any advice yet."""
        return self.given is not None or self._learned > 0

    @property
    def opinion(self) -> Opinion:
        """Ĥ for compiled code. Ask again when `revision` has changed: it may have been replaced."""
        if self._opinion is None:
            self._opinion = Opinion(self.blank_values(), np.zeros(2))
        return self._opinion

    @property
    def attention(self) -> Attention:
        if self._attention is None:
            values = self.blank_values(1)
            if not isinstance(values, Linear) or isinstance(values.features, Facets):
                kind = "table" if self.layout.discrete else "tiles"
                tiles = {} if self.layout.discrete else {"tiles": _tiles_for(self.layout)}
                values = self._build(parse(ValueSettings, {"values": kind, **tiles}), 1)
            features, counts = cast(Linear, values).features, self.memory.record.counts
            self._attention = attention(features, self.layout.discrete, counts)
        return self._attention

    @property
    def spread(self) -> float:
        """The unit of Ĥ: how much better the best action usually is than the worst. It may be 0."""
        return float(self.opinion.scale[SPREAD])

    def rate(self, observation: Floats) -> Floats:
        """Ĥ for each action, at one vector of the layout."""
        if self._bound is None or self._bound[0] is not self.opinion:
            self._bound = self.opinion, bind(Opinion.rate, self.opinion, later=(VECTOR, VECTOR))
        rates = np.zeros(self.actions)
        self._bound[1](np.array(observation, np.float64).reshape(self.layout.width), rates)
        return rates

    def rates(self, observations: Floats) -> Floats:
        """Ĥ as [observation, action]."""
        vectors = np.reshape(observations, (-1, self.layout.width))
        return rates_of(self.opinion.values, vectors, self.actions)

    def labels(self) -> tuple[Integers, Integers, Floats]:
        """What was taught: rows of steps, actions, and sums of press × credit."""
        labels, size = self._labels, int(self._labels.size[0])
        return labels.row[:size], labels.action[:size], labels.value[:size]

    def examples(self, most: int) -> Floats:
        """Observations at which Ĥ is known: up to that many given, and as many taught."""
        taught = self.memory.record.steps.observation[_thinned(self.labels()[0], most)]
        return np.vstack([_thinned(self.given.examples, most), taught]) if self.given else taught

    def blank_values(self, actions: int | None = None) -> Values:
        return self._build(self.value_settings, actions or self.actions)

    def give(self, given: Given) -> None:
        """Start from this Ĥ. The run's presses are learned on top of it."""
        self.given, self.value_settings = given, given.settings
        self._start_over()
        self.measure(len(given.examples))

    def is_behind(self) -> bool:
        return self.lesson.is_behind() or self._undone < len(self.lesson.undone)

    def catch_up(self) -> None:
        """Learn from all presses whose credit is known."""
        lesson = self.lesson
        lesson.catch_up()
        if undoing := self._undone < len(lesson.undone):
            self._undone = len(lesson.undone)
            lesson.drop_undone()
            self._start_over()
        if news := len(lesson.credits.row) - self._learned:
            self._learn(news)
        if news or undoing:
            self.measure(MEASURED)

    def make_room(self, states: int) -> None:
        values = self.opinion.values.with_room(states)
        if values is not self.opinion.values:
            self._opinion = self.opinion._replace(values=values)
            if self.given and not self._learned:
                self.given = self.given._replace(values=values)

    def measure(self, states: int) -> None:
        """Ĥ has changed, and perhaps its scale."""
        self.opinion.scale[:] = scale_of(self.rates(self.examples(states)))
        self.revision += 1

    def _learn(self, count: int) -> None:
        if self.given and not self._learned:  # undoing a press needs the given Ĥ as it was
            self._opinion = unflatten(self.opinion, flatten(self.opinion))
        first, self._learned = self._learned, self._learned + count
        self.make_room(count)
        self._attention = self.attention.with_room(count)
        self._labels = self._labels.with_room(count, self.memory.stored)
        material = self._labels, self.lesson.credits, self.memory.record
        rule = self.settings.advice_passes, self.settings.advice_fit == "presses"
        learn(self.opinion.values, self._attention, *material, first, *rule)

    def _start_over(self) -> None:
        self._opinion = Opinion(self.given.values, np.zeros(2)) if self.given else None
        self._attention, self._labels, self._learned = None, no_labels(self.seed), 0

    def _build(self, settings: ValueSettings, actions: int) -> Values:
        return advice_values(self.layout, actions, settings, self.seed)


def advice_values(layout: Layout, actions: int, settings: ValueSettings, seed: int) -> Values:
    """A blank Ĥ. By default a table for discrete observations, and facets for numbers."""
    plain = ValueSettings(step_size=settings.step_size, low=settings.low, high=settings.high)
    if settings == plain and not layout.discrete:
        features = facets(layout, settings)
        step_size = settings.step_size or SHARE / features.most_active()
        return linear(features, actions, 0.0, step_size)
    values = build_values(layout, actions, settings, seed)
    if isinstance(values, Linear) and settings.step_size is None:
        return values._replace(step_size=values.step_size * SHARE / USUAL_SHARE)
    return values


def _tiles_for(layout: Layout) -> int:
    """As many tiles in all as two numbers usually get."""
    return max(1, round(math.pow(ValueSettings.tiles, 2 / max(2, layout.width))))


def _thinned(rows: Any, most: int) -> Any:
    return rows[:: max(1, -(-len(rows) // max(1, most)))]
