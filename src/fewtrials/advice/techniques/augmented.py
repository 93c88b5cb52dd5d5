"""Values with one more feature, weight × Ĥ(s, a). Techniques 2 and 4 differ in its own weight."""

from typing import Any, NamedTuple

import numpy as np

from fewtrials.advice.counsel import Counsel
from fewtrials.advice.techniques.kit import Kit
from fewtrials.arrays import Floats, cell
from fewtrials.jit import compiled
from fewtrials.values.contract import SLOTS, Values


@compiled
class Augmented(NamedTuple):
    values: Values
    counsel: Counsel
    features: Floats  # [slot, action]
    step_size: float
    factor: Floats  # the feature's own weight
    trace: Floats

    def encode(self, observation: Floats, slot: int) -> None:
        self.values.encode(observation, slot)
        weight = self.counsel.consult(observation)
        for action in range(self.features.shape[1]):
            self.features[slot, action] = weight * self.counsel.advice[action]

    def value(self, slot: int, action: int) -> float:
        return float(self.values.value(slot, action) + self.factor[0] * self.features[slot, action])

    def evaluate(self, slot: int, out: Floats) -> None:
        self.values.evaluate(slot, out)
        for action in range(len(out)):
            out[action] += self.factor[0] * self.features[slot, action]

    def nudge(self, slot: int, action: int, error: float) -> None:
        self.values.nudge(slot, action, error)
        self.factor[0] += self.step_size * error * self.features[slot, action]

    def mark(self, slot: int, action: int, amount: float) -> None:
        self.values.mark(slot, action, amount)
        self.trace[0] += amount * self.features[slot, action]

    def refresh(self, slot: int, action: int) -> None:
        self.values.refresh(slot, action)
        if abs(self.features[slot, action]) > abs(self.trace[0]):
            self.trace[0] = self.features[slot, action]

    def overlap(self, slot: int, action: int) -> float:
        own = self.step_size * self.trace[0] * self.features[slot, action]
        return float(self.values.overlap(slot, action) + own)

    def follow(self, error: float) -> None:
        self.values.follow(error)
        self.factor[0] += self.step_size * error * self.trace[0]

    def fade(self, factor: float) -> None:
        self.values.fade(factor)
        self.trace[0] *= factor

    def with_room(self, steps: int) -> "Augmented":
        values = self.values.with_room(steps)
        return self if values is self.values else self._replace(values=values)


def augmented(kit: Kit, learner: Any, factor: float, step_size: float) -> Any:
    features = np.zeros((SLOTS, kit.advice.actions))
    values = Augmented(learner.values, kit.counsel, features, step_size, cell(factor), cell(0.0))
    return learner._replace(values=values)
