"""Leads a learner of discrete states to the actions that it has not tried."""

import functools
from collections import Counter

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.learners import counted
from fewtrials.learners.support import Tried
from fewtrials.memory.store import Memory, select

REACH = 0.9  # the discount of the way to an untried action
FAINT = 1e-8


class Scout:
    """It plans once, on the first `planned` steps, and only counts the later ones."""

    def __init__(self, memory: Memory, planned: int) -> None:
        self.memory, self.planned, self._noted = memory, planned, planned
        self._since: Counter[tuple[bytes, int]] = Counter()

    def appeal(self, observation: Floats, mask: Flags) -> Floats | None:
        """A score for each action, or None where the learner should follow its own values.

        An untried action is taken wherever there is one. Every other episode also goes looking.
        """
        recent = self._recent(observation, len(mask))
        state = self._plan[0].states.find(observation) if self.planned else -1
        tries = recent + (self._plan[0].counts[state] if state >= 0 else 0)
        if state < 0 or not tries[mask].all():
            return np.asarray(-1.0 * tries)
        lure = self._plan[1][state]
        if self.memory.finished % 2 or lure[mask].max() < FAINT:
            return None
        # The plan does not know which actions were tried since, so a way fades as it is used.
        return np.asarray(lure * REACH**recent)

    def _recent(self, observation: Floats, actions: int) -> Floats:
        steps, key = self.memory.record.steps, observation.tobytes()
        for row in range(self._noted, self.memory.stored):
            self._since[steps.observation[row].tobytes(), int(steps.action[row])] += 1
        self._noted = self.memory.stored
        return np.array([self._since[key, action] for action in range(actions)], np.float64)

    @functools.cached_property
    def _plan(self) -> tuple[Tried, Floats]:
        """The counts, and each pair's value if only reaching an untried action paid."""
        steps = select(self.memory.steps, slice(self.planned))
        model = counted.count(steps)
        allowed = np.zeros(model.tried.counts.shape, np.bool_)
        allowed[model.tried.numbers(steps.observation)] = steps.mask
        unfinished = (allowed & (model.tried.counts == 0)).any(axis=1)
        seeking = model._replace(reward=model.moves @ unfinished + model.unknown)
        lure = np.zeros(allowed.shape)
        lure[model.state, model.action] = counted.solve(seeking, REACH).values
        return model.tried, lure
