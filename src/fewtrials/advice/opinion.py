"""Ĥ as compiled code asks it."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Floats, Integers, enlarged
from fewtrials.jit import compiled, routine
from fewtrials.memory.record import TAKEN
from fewtrials.values.contract import GLANCE, Values
from fewtrials.values.linear import Features, Indices

LARGEST = 1e100  # of given advice, so that sums of it stay finite
FADE = 0.9998  # a step
# Steps that share a press are alike where they are numbers. Discrete states are not, so there the
# press is probably about another one, and a trace grows only by this power of the credit.
DOUBT = 4

# Entries of Opinion.scale.
SPREAD = 0  # how much better the best action usually is than the worst
SIZE = 1  # how far from 0 the strongest opinion about a state usually is


@compiled
class Attention(NamedTuple):
    """Where a person has taught lately: a trace for each feature (Knox and Stone, 2012)."""

    features: Features
    discrete: bool
    traces: Floats
    dates: Integers  # the step at which each trace had that value
    counts: Integers  # the record's, which tell the present step
    indices: Indices
    strengths: Floats

    def attend(self, observation: Floats, step: int, credit: float) -> None:
        amount = credit**DOUBT if self.discrete else 1.0
        for entry in range(self.features.encode(observation, self.indices, self.strengths, True)):
            feature = self.indices[entry]
            date = max(step, self.dates[feature])
            gain = amount * self.strengths[entry] * FADE ** float(date - step)
            trace = self.trace(feature, date) + gain
            self.traces[feature], self.dates[feature] = min(1.0, trace), date

    def trace(self, feature: int, step: int) -> float:
        return float(self.traces[feature] * FADE ** float(step - self.dates[feature]))

    def at(self, observation: Floats) -> float:
        """trace · features / Σ features, which is between 0 and 1."""
        traced, total = 0.0, 0.0
        for entry in range(self.features.encode(observation, self.indices, self.strengths, False)):
            traced += self.strengths[entry] * self.trace(self.indices[entry], self.counts[TAKEN])
            total += self.strengths[entry]
        return traced / total if total else 0.0

    def with_room(self, steps: int) -> "Attention":
        features = self.features.with_room(steps)
        if features is self.features:
            return self
        traces, dates = (enlarged(part, features.size()) for part in (self.traces, self.dates))
        return self._replace(features=features, traces=traces, dates=dates)


def attention(features: Features, discrete: bool, counts: Integers) -> Attention:
    size, active = features.size(), features.most_active()
    traces, dates = np.zeros(size), np.zeros(size, np.int64)
    indices, strengths = np.zeros(active, np.uint32), np.ones(active)
    return Attention(features, discrete, traces, dates, counts, indices, strengths)


@compiled
class Opinion(NamedTuple):
    values: Values
    scale: Floats  # both entries are 0 while Ĥ says nothing

    def rate(self, observation: Floats, out: Floats) -> None:
        """Write Ĥ for each action."""
        self.values.encode(observation, GLANCE)
        self.values.evaluate(GLANCE, out)


@routine
def rate_all(values: Values, observations: Floats, out: Floats) -> None:
    for row in range(len(observations)):
        values.encode(observations[row], GLANCE)
        values.evaluate(GLANCE, out[row])


def rates_of(values: Values, observations: Floats, actions: int) -> Floats:
    """[observation, action]"""
    rates = np.zeros((len(observations), actions))
    rate_all(values, np.array(observations, np.float64, order="C"), rates)
    return rates


def scale_of(rates: Floats) -> tuple[float, float]:
    """Each state counts by its own size, so that those which nobody taught dilute nothing."""
    spread, size = (
        float(sizes @ (sizes / total)) if (total := sizes.sum()) > 0 else 0.0
        for sizes in (np.ptp(rates, axis=1), np.abs(rates).max(axis=1))
    )
    return spread, size
