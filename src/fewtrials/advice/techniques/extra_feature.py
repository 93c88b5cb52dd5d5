"""Technique 2: Ĥ(s, a) is one more feature of Q, and the learner finds out what it is worth."""

from typing import Any

from fewtrials.advice.techniques.augmented import augmented
from fewtrials.advice.techniques.kit import Kit
from fewtrials.values.linear import Linear

BESIDE_A_NETWORK = 0.01  # a network's own step size is on another scale


def extra_feature(kit: Kit) -> Any:
    learner = kit.learner()
    step_size = learner.values.step_size if isinstance(learner.values, Linear) else BESIDE_A_NETWORK
    return augmented(kit, learner, factor=0.0, step_size=step_size)
