"""Values that are linear in a few active features, with traces that cost nothing to decay."""

from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from fewtrials.arrays import Flags, Floats, Integers, cell, enlarged
from fewtrials.errors import FewtrialsError
from fewtrials.jit import compiled
from fewtrials.values.contract import GLANCE, SLOTS

Indices = NDArray[np.uint32]  # unsigned, so that compiled code need not look for negative ones

MOST_WEIGHTS = 2**26
FOLD_BELOW = 1e-6  # keeps the cancellation in base + coefficient × total near 1e-10
NEGLIGIBLE_TRACE = 1e-9


class Features(Protocol):
    def encode(self, observation: Floats, indices: Indices, strengths: Floats, learn: bool) -> int:
        """Write the active features and return their number."""

    def size(self) -> int:
        """How many features there are."""

    def most_active(self) -> int: ...

    def with_room(self, steps: int) -> Self: ...


@compiled
class Linear(NamedTuple):
    """value = initial + Σ weight × strength

    A trace is coefficient × scale, and a weight is base + coefficient × total. So decaying all
    traces changes only `scale`, and moving all weights along them changes only `total`.
    """

    features: Features
    initial: float
    step_size: float
    base: Floats  # [feature, action]
    coefficients: Floats
    scale: Floats
    total: Floats
    traced: Indices  # the features that have a trace
    is_traced: Flags
    traced_count: Integers
    indices: Indices  # [slot, active feature]
    strengths: Floats
    active: Integers  # [slot]

    def encode(self, observation: Floats, slot: int) -> None:
        indices, strengths = self.indices[slot], self.strengths[slot]
        self.active[slot] = self.features.encode(observation, indices, strengths, slot != GLANCE)

    def count_active(self, slot: int) -> int:
        """Bounded so, a table's loops over its one feature compile to no loop at all."""
        return int(min(self.active[slot], self.indices.shape[1]))

    def value(self, slot: int, action: int) -> float:
        value, total = self.initial, self.total[0]
        for entry in range(self.count_active(slot)):
            feature = self.indices[slot, entry]
            weight = self.base[feature, action]
            if total:
                weight += self.coefficients[feature, action] * total
            value += weight * self.strengths[slot, entry]
        return value

    def evaluate(self, slot: int, out: Floats) -> None:
        for action in range(len(out)):
            out[action] = self.value(slot, action)

    def nudge(self, slot: int, action: int, error: float) -> None:
        change = self.step_size * error
        for entry in range(self.count_active(slot)):
            self.base[self.indices[slot, entry], action] += change * self.strengths[slot, entry]

    def mark(self, slot: int, action: int, amount: float) -> None:
        amount /= self.scale[0]
        for entry in range(self.count_active(slot)):
            self.raise_trace(
                self.indices[slot, entry], action, amount * self.strengths[slot, entry]
            )

    def refresh(self, slot: int, action: int) -> None:
        amount = 1.0 / self.scale[0]
        for entry in range(self.count_active(slot)):
            feature, wanted = self.indices[slot, entry], amount * self.strengths[slot, entry]
            present = self.coefficients[feature, action]
            self.raise_trace(feature, action, wanted - present if abs(wanted) > abs(present) else 0)

    def raise_trace(self, feature: int, action: int, change: float) -> None:
        self.coefficients[feature, action] += change
        self.base[feature, action] -= change * self.total[0]
        if not self.is_traced[feature]:
            self.is_traced[feature] = True
            self.traced[self.traced_count[0]] = feature
            self.traced_count[0] += 1

    def overlap(self, slot: int, action: int) -> float:
        product = 0.0
        for entry in range(self.count_active(slot)):
            feature = self.indices[slot, entry]
            product += self.coefficients[feature, action] * self.strengths[slot, entry]
        return float(self.step_size * self.scale[0] * product)

    def follow(self, error: float) -> None:
        self.total[0] += self.step_size * error * self.scale[0]

    def fade(self, factor: float) -> None:
        self.scale[0] *= factor
        if self.scale[0] < FOLD_BELOW:
            self.fold()

    def fold(self) -> None:
        """Move `total` into the bases and `scale` into the coefficients."""
        kept, scale, total = 0, self.scale[0], self.total[0]
        for entry in range(self.traced_count[0]):
            feature, alive = self.traced[entry], False
            for action in range(self.base.shape[1]):
                coefficient = self.coefficients[feature, action]
                self.base[feature, action] += coefficient * total
                matters = abs(coefficient * scale) > NEGLIGIBLE_TRACE
                self.coefficients[feature, action] = coefficient * scale if matters else 0.0
                alive |= matters
            self.is_traced[feature] = alive
            self.traced[kept] = feature
            kept += alive
        self.traced_count[0], self.scale[0], self.total[0] = kept, 1.0, 0.0

    def weights(self) -> Floats:
        """[feature, action]. Called from Python."""
        return np.asarray(self.base + self.coefficients * self.total[0])

    def with_room(self, steps: int) -> "Linear":
        features = self.features.with_room(steps)
        if features is self.features:
            return self
        growing = ("base", "coefficients", "traced", "is_traced")
        grown = {name: enlarged(getattr(self, name), features.size()) for name in growing}
        return self._replace(features=features, **grown)  # type: ignore[arg-type]


def linear(features: Features, actions: int, initial: float, step_size: float) -> Linear:
    size, most_active = features.size(), features.most_active()
    if size * actions > MOST_WEIGHTS:
        raise FewtrialsError(
            f"These features need {size * actions:,} weights, and the limit is {MOST_WEIGHTS:,}. "
            "Use fewer, or values='network'."
        )
    return Linear(
        features=features,
        initial=float(initial),
        step_size=float(step_size),
        base=np.zeros((size, actions)),
        coefficients=np.zeros((size, actions)),
        scale=cell(1.0),
        total=cell(0.0),
        traced=np.zeros(size, np.uint32),
        is_traced=np.zeros(size, np.bool_),
        traced_count=cell(0),
        indices=np.zeros((SLOTS, most_active), np.uint32),
        strengths=np.ones((SLOTS, most_active)),
        active=np.zeros(SLOTS, np.int64),
    )
