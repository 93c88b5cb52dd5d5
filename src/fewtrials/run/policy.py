"""The best known action, in the user's own terms."""

from typing import Any

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.errors import FewtrialsError
from fewtrials.run.coverage import Support, evidence
from fewtrials.run.export.standalone import entries_of
from fewtrials.run.parts import Parts
from fewtrials.spaces.leaves import shaped


class UnknownState(FewtrialsError):
    """A fitted log has no answer in this state."""

    def __init__(self, observation: Any, known: bool = False) -> None:
        super().__init__(observation, known)

    def __str__(self) -> str:
        observation, known = self.args
        state = f"{observation.tolist() if hasattr(observation, 'tolist') else observation!r:.200}"
        if known:
            return f"The log tried none of the actions that are allowed in the state {state}."
        return (
            f"The state {state} is unknown: the log never took an action there. Ask "
            "run.support(state) first, or go on with real steps."
        )


class Policy:
    def __init__(self, parts: Parts) -> None:
        self.parts, self.sensor = parts, parts.spare_sensor()
        self._vector = np.zeros(self.sensor.layout.width)
        self._mask = np.ones(parts.actions.count, np.bool_)
        self._last_action: int | None = None
        self._masks: dict[bytes, Flags] = {}  # of the discrete states that had one
        self._rows_read = 0

    def __call__(self, observation: Any, mask: Any = None, first: bool = False) -> Any:
        return self.parts.actions.decode(self.index(observation, mask, first))

    def index(self, observation: Any, mask: Any, first: bool) -> int:
        parts = self.parts
        if parts.settled != parts.memory.taken and parts.is_stale():
            parts.settle()
        observation = self._in_form(observation)
        self._sense(observation, first)
        self._last_action = self.choose(self._vector, observation, mask)
        return self._last_action

    def choose(self, vector: Floats, observation: Any, mask: Any) -> int:
        """Until a fitted run takes real steps, it keeps to the actions that its logs support."""
        parts = self.parts
        if mask is None and self.sensor.layout.discrete:
            mask = self.known_masks().get(vector.tobytes())
        parts.actions.write_mask(mask, self._mask)
        parts.guard.narrow(observation, self._mask)
        if parts.is_offline() and not evidence(parts).seen.narrow(vector, self._mask):
            raise UnknownState(observation, known=bool(evidence(parts).support(vector)))
        return parts.agent.policy(vector, self._mask)

    def guess(self, observation: Any, mask: Any) -> int:
        """The log's commonest allowed action, for a state that it does not know."""
        self.parts.actions.write_mask(mask, self._mask)
        self.parts.guard.narrow(observation, self._mask)
        self._last_action = int(np.where(self._mask, evidence(self.parts).taken, -1).argmax())
        return self._last_action

    def support(self, observation: Any) -> Support:
        try:
            self._sense(self._in_form(observation), True)
        except UnknownState:
            return Support(0.0, {})
        stored = self.parts.memory.stored
        return evidence(self.parts).support(self._vector) if stored else Support(0.0, {})

    def _in_form(self, observation: Any) -> Any:
        """A log names its columns, but does not say how they nest."""
        origin, space = self.parts.origin, self.sensor.space
        if origin is None or "observations" not in origin.inferred:
            return observation
        entries = entries_of(observation, origin.names)
        if len(entries) != len(origin.names):
            raise FewtrialsError(
                f"A state has {len(origin.names)} entries ({', '.join(origin.names):.200}), "
                f"and {observation!r:.200} has {len(entries)}."
            )
        return shaped(space, entries)

    def _sense(self, observation: Any, first: bool) -> None:
        try:
            if first or self._last_action is None:
                self.sensor.start(observation, self._vector)
            else:
                self.sensor.advance(observation, self._last_action, self._vector)
        except FewtrialsError as error:
            origin = self.parts.origin
            if origin and "observations" in origin.inferred and self.sensor.layout.discrete:
                raise UnknownState(observation, known=False) from error
            raise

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
