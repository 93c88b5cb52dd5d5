"""Returns to the most promising of the saved states (after Ecoffet et al., 2021)."""

import numpy as np

from fewtrials.arrays import Floats, Integers, enlarged
from fewtrials.engine.contracts import restore, save
from fewtrials.exploration.curiosity import Curiosity
from fewtrials.models.graph.fitting import find_all

MOST_SLOTS = 20_000
LOYALTY = 1.0


class Returner:
    """Keeps one slot for each state, holding its earliest visit within an episode."""

    def __init__(self, width: int) -> None:
        self.size = 0
        self._observations = np.zeros((MOST_SLOTS, width))
        self._depths = np.zeros(MOST_SLOTS, np.int64)
        self._nodes = np.zeros(MOST_SLOTS, np.int64)
        self._slots: dict[int, int] = {}  # by node
        self._has_returned = False

    def renumber(self, curiosity: Curiosity, kept: Floats) -> None:
        """The belief was fitted anew."""
        keys = self._observations[: self.size] * kept
        self._nodes[: self.size] = nodes = find_all(curiosity.values.belief.states, keys) + 1
        self._slots = {node: slot for slot, node in enumerate(nodes.tolist())}

    def request(
        self, curiosity: Curiosity, node: int, observation: Floats, depth: int
    ) -> int | None:
        """A save or a restore, or None if it is best to act here."""
        if self._has_returned:
            self._has_returned = False
            return None
        promises = curiosity.promise[self._nodes[: self.size]]
        slot = self._slots.get(node)
        if slot is None or depth < self._depths[slot]:
            if slot is None:
                slot = self.size if self.size < MOST_SLOTS else int(promises.argmin())
                self._slots.pop(int(self._nodes[slot]), None)
                self.size = max(self.size, slot + 1)
            self._observations[slot], self._depths[slot], self._nodes[slot] = (
                observation,
                depth,
                node,
            )
            self._slots[node] = slot
            return save(slot)
        best = int(promises.argmax())
        if promises[best] <= LOYALTY * curiosity.worth[node]:
            best = slot
            if depth <= self._depths[slot] or curiosity.promise[node] < curiosity.worth[node]:
                return None
        self._has_returned = True
        return restore(best)
