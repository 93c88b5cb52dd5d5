"""Technique 4: Q′ = Q + weight × Ĥ, in the choice of action and on both sides of the error."""

from typing import Any

from fewtrials.advice.techniques.augmented import augmented
from fewtrials.advice.techniques.kit import Kit


def q_augmentation(kit: Kit) -> Any:
    return augmented(kit, kit.learner(), factor=1.0, step_size=0.0)
