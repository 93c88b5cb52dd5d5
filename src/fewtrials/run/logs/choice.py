"""Which agent answers for a log of real numbers, if the user names none."""

import dataclasses

import numpy as np

from fewtrials.agents.fitted_q import FittedQAgent, FittedQSettings
from fewtrials.learners.support import sample
from fewtrials.run.coverage import evidence
from fewtrials.run.parts import Parts

CHECKED_STATES = 1000
TOLERATED = 0.15  # of what a random supported action loses


def cross_check(parts: Parts) -> bool:
    """Replace `auto` by `fitted-q` if the steps contradict its policy, and say whether they do.

    A policy rehearsed in a good model holds up far beyond the log, but a model can miss a jump or
    a reward. Fitted values assume less, so they judge the model's choices in the logged states.
    """
    critic = FittedQAgent(parts.context, FittedQSettings())
    critic.absorb(0)
    if relative_regret(parts, critic) <= TOLERATED:
        return False
    parts.settings = dataclasses.replace(parts.settings, agent="fitted-q", restore=False)
    parts.agent, parts.agent_settings = critic, FittedQSettings()
    return True


def relative_regret(parts: Parts, critic: FittedQAgent) -> float:
    """What the run's choices lose by the critic's values: 0 for its own, and 1 for random ones."""
    steps, seen, lost, at_random = parts.memory.steps, evidence(parts).seen, 0.0, 0.0
    for row in sample(parts.memory.stored, CHECKED_STATES):
        state, mask = steps.observation[row], steps.mask[row].copy()
        seen.narrow(state, mask)
        values = critic.action_values(state)
        losses = values[mask].max() - values
        lost += losses[parts.agent.policy(state, mask)]
        at_random += np.mean(losses[mask])
    return lost / (at_random or 1)
