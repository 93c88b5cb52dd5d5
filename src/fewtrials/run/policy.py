"""The best known action, in the user's own terms."""

from typing import Any

import numpy as np

from fewtrials.arrays import Flags
from fewtrials.run.parts import Parts

STALE = 1.25  # within an episode, the policy is renewed when the steps have grown by this factor


class Policy:
    def __init__(self, parts: Parts) -> None:
        self.parts, self.sensor = parts, parts.spare_sensor()
        self._vector = np.zeros(self.sensor.layout.width)
        self._mask = np.ones(parts.actions.count, np.bool_)
        self._last_action: int | None = None
        self._masks: dict[bytes, Flags] = {}  # of the discrete states that had one
        self._rows_read = 0

    def __call__(self, observation: Any, mask: Any = None, first: bool = False) -> Any:
        parts, vector = self.parts, self._vector
        if parts.settled != parts.memory.taken and self._is_stale():
            parts.settle()
        if first or self._last_action is None:
            self.sensor.start(observation, vector)
        else:
            self.sensor.advance(observation, self._last_action, vector)
        if mask is None and self.sensor.layout.discrete:
            mask = self.known_masks().get(vector.tobytes())
        parts.actions.write_mask(mask, self._mask)
        parts.guard.narrow(observation, self._mask)
        self._last_action = parts.agent.policy(vector, self._mask)
        return parts.actions.decode(self._last_action)

    def known_masks(self) -> dict[bytes, Flags]:
        """Nothing is known about an action that a state never allowed, so it is no answer there."""
        memory = self.parts.memory
        if self._rows_read < memory.stored:
            steps, rows = memory.record.steps, np.arange(self._rows_read, memory.stored)
            restricted = ~steps.mask[rows].all(axis=1)
            if self._masks or restricted.any():
                states, state = np.unique(steps.observation[rows], axis=0, return_inverse=True)
                ever = np.zeros((len(states), len(self._mask)), np.bool_)
                np.logical_or.at(ever, state, steps.mask[rows])
                for key, allowed in zip(map(np.ndarray.tobytes, states), ever, strict=True):
                    self._masks[key] = allowed | self._masks.get(key, False)
            self._rows_read = memory.stored
        return self._masks

    def _is_stale(self) -> bool:
        memory, settled = self.parts.memory, self.parts.settled
        last_ending = memory.record.episodes.steps[memory.finished - 1] if memory.finished else 0
        return bool(last_ending > settled or memory.taken >= STALE * settled)
