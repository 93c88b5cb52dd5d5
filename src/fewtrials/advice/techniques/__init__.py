"""The eight ways in which Ĥ can help a learner of reward (Knox and Stone, 2010)."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fewtrials.advice.advice import Advice
from fewtrials.advice.counsel import AS_GIVEN, Advised, Counsel, Influence
from fewtrials.advice.opinion import SIZE, SPREAD
from fewtrials.advice.techniques.action_biasing import action_biasing
from fewtrials.advice.techniques.control_sharing import control_sharing
from fewtrials.advice.techniques.extra_action import extra_action
from fewtrials.advice.techniques.extra_feature import extra_feature
from fewtrials.advice.techniques.kit import Kit
from fewtrials.advice.techniques.potential_shaping import potential_shaping
from fewtrials.advice.techniques.q_augmentation import q_augmentation
from fewtrials.advice.techniques.q_initialisation import q_initialisation, q_pretraining
from fewtrials.advice.techniques.reward_shaping import reward_shaping
from fewtrials.arrays import cell
from fewtrials.errors import unknown
from fewtrials.settings import setting

ANNEALED, CONSTANT = 0.98, 1.0


class Technique(NamedTuple):
    number: str
    build: Callable[[Kit], Any]
    annealing: float
    weight: float  # by default; relative to the scale of Ĥ that `unit` names
    unit: int
    in_rewards: bool = True


TECHNIQUES = {
    "reward-shaping": Technique("1", reward_shaping, ANNEALED, 0.5, SIZE),
    "extra-feature": Technique("2", extra_feature, CONSTANT, 0.1, SIZE, in_rewards=False),
    "q-initialisation": Technique("3", q_initialisation, CONSTANT, 2.0, SPREAD),
    "q-pretraining": Technique("3b", q_pretraining, CONSTANT, 2.0, SPREAD),
    "q-augmentation": Technique("4", q_augmentation, CONSTANT, 2.0, SPREAD),
    "extra-action": Technique("5", extra_action, CONSTANT, 1.0, AS_GIVEN, in_rewards=False),
    "action-biasing": Technique("6", action_biasing, ANNEALED, 50.0, SPREAD),
    "control-sharing": Technique("7", control_sharing, ANNEALED, 2.0, AS_GIVEN, in_rewards=False),
    "potential-shaping": Technique("8", potential_shaping, CONSTANT, 0.5, SIZE),
}
USUAL_TECHNIQUE = "action-biasing"
NAMES = {technique.number: name for name, technique in TECHNIQUES.items()}


@dataclass(frozen=True)
class TechniqueSettings:
    technique: str | None = setting(
        None,
        f"How advice is used; {USUAL_TECHNIQUE} by default. A number or a name: "
        + ", ".join(f"{number} {name}" for number, name in NAMES.items())
        + ".",
    )
    weight: float | None = setting(
        None, "The factor on Ĥ; by default one that suits its scale and the rewards.", least=0
    )
    annealing: float | None = setting(
        None, "Factor on the weight after each episode; 0.98 for 1, 6 and 7.", least=0, most=1
    )

    def __post_init__(self) -> None:
        self.named()

    def named(self) -> Technique:
        """Words may be joined by spaces, hyphens or underscores, and spelled either way."""
        given = USUAL_TECHNIQUE if self.technique is None else self.technique
        name = re.sub(r"[\s_]+", "-", given.strip().lower()).replace("ization", "isation")
        if (name := NAMES.get(name, name)) not in TECHNIQUES:
            raise unknown("technique", given, (*TECHNIQUES, *NAMES))
        return TECHNIQUES[name]


def advised(
    learner_for: Callable[[int], Any], advice: Advice, chosen: TechniqueSettings
) -> Advised:
    """`learner_for(actions)` makes a SARSA(λ) or Q-learner with that many actions."""
    technique, usual = chosen.named(), chosen.weight is None
    influence = Influence(
        weight=technique.weight if chosen.weight is None else chosen.weight,
        unit=technique.unit if usual else AS_GIVEN,
        in_rewards=technique.in_rewards and usual,
        annealing=technique.annealing if chosen.annealing is None else chosen.annealing,
        level=cell(float(advice.given is not None)),
        rewards=np.zeros(2),
    )
    counsel = counsel_of(advice, influence)
    return Advised(technique.build(Kit(learner_for, counsel, advice)), counsel)


def counsel_of(advice: Advice, influence: Influence) -> Counsel:
    taught = len(advice.labels()[0]) > 0
    return Counsel(advice.opinion, advice.attention, taught, influence, np.zeros(advice.actions))
