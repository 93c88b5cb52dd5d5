"""Advice in the numeric method: it drives first, seeds the search, and is tested by the model."""

import numpy as np

from fewtrials.advice.advice import Advice
from fewtrials.agents.auto.planning import Plan
from fewtrials.learners.rehearsed.rules import Rule, linear_rule
from fewtrials.models.numeric.fitting import Model

PATIENCE = 25  # steps in which advice must reach new ground


def leads_on(model: Model, driven: int) -> bool:
    """Whether advice that drove that many steps has lately gone well beyond all earlier ones."""
    visited = model.visited[:, model.controlled]
    if driven <= PATIENCE:
        return True
    return bool((np.ptp(visited, axis=0) > 1.3 * np.ptp(visited[:-PATIENCE], axis=0)).any())


def imitation(advice: Advice, model: Model) -> Rule:
    """The linear rule that comes closest to the advised actions in the visited states."""
    ratings = advice.rates(model.samples)
    advised = ratings == ratings.max(axis=1, keepdims=True)
    features = np.pad(model.encoding.encode(model.samples), ((0, 0), (0, 1)), constant_values=1.0)
    return linear_rule(np.linalg.lstsq(features, advised, rcond=1e-2)[0].T)


def agrees(advice: Advice, plan: Plan, model: Model) -> bool:
    """Whether the advice favours the plan's actions far more often than chance would."""
    ratings = advice.rates(model.samples)
    allowed = np.ones(ratings.shape[1], np.bool_)
    chosen = [plan.policy.act(observation, allowed) for observation in model.samples]
    advised = ratings == ratings.max(axis=1, keepdims=True)
    chance = advised.mean()
    return bool(advised[np.arange(len(chosen)), chosen].mean() > chance + 0.3 * (1 - chance))
