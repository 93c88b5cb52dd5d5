"""Returns to the most promising of the saved states (after Ecoffet et al., 2021)."""

from collections.abc import Mapping

import numpy as np

from fewtrials.arrays import Array, Flags, Floats, State
from fewtrials.engine.contracts import RESET, restore, save
from fewtrials.exploration.curiosity import Curiosity
from fewtrials.memory.episodes import TRUNCATED
from fewtrials.memory.record import DEPTH
from fewtrials.memory.store import Memory
from fewtrials.values.index import find_all

MOST_SLOTS = 10_000  # beyond them, the least promising is given up
LONGEST_STAY = 50  # steps without a fresh start, while starts are still new
OVERRUNS = 3
DEAR_RESTORES = 2  # that cost real steps; the first may have been a check of the environment


class Returner:
    """Keeps a slot for each state, which holds its earliest visit within an episode."""

    def __init__(self, memory: Memory) -> None:
        self.memory, self.size = memory, 0
        self._observations = np.zeros((MOST_SLOTS, len(memory.record.observation)))
        self._depths = np.zeros(MOST_SLOTS, np.int64)
        self._nodes = np.zeros(MOST_SLOTS, np.int64)
        self._slots: dict[int, int] = {}  # by node
        self._left_at: int | None = None  # the real steps when a restore was asked for
        self._dear = 0
        self._started_at = memory.taken

    def renumber(self, curiosity: Curiosity, kept: Flags) -> None:
        """The belief was replaced."""
        keys = self._observations[: self.size] * kept
        self._nodes[: self.size] = nodes = find_all(curiosity.values.belief.states, keys) + 1
        self._slots = {node: slot for slot, node in enumerate(nodes.tolist())}

    def start(self) -> None:
        """An episode starts afresh."""
        self._left_at, self._started_at = None, self.memory.taken

    def request(self, curiosity: Curiosity, node: int, observation: Floats) -> int | None:
        """A save, a restore or a reset, or None if it is best to act here."""
        if self._left_at is not None:
            self._dear += self.memory.taken > self._left_at
            self._left_at = None
            return None
        if self._dear >= DEAR_RESTORES:  # walking there is never longer than a replay
            return None
        depth, slot = int(self.memory.record.counts[DEPTH]), self._slots.get(node)
        if slot is None or depth < self._depths[slot]:
            slot = self._free_slot(curiosity) if slot is None else slot
            self._observations[slot], self._depths[slot] = observation, depth
            self._nodes[slot], self._slots[node] = node, slot
            return save(slot)
        if self._runs_out_of_time():  # walking from the start finds shorter ways, and saves them
            return None
        # Branches seldom run out of time, and without that other starts would stay unknown.
        if curiosity.temper.new_start and self.memory.taken >= self._started_at + LONGEST_STAY:
            return RESET
        promises = curiosity.promise[self._nodes[: self.size]]
        best = int(promises.argmax())
        if promises[best] <= curiosity.worth[node]:
            # What is found here should be found with as much of the episode left as can be.
            if (
                depth == self._depths[slot]
                or not 0 < curiosity.promise[node] >= curiosity.worth[node]
            ):
                return None
            best = slot
        self._left_at = self.memory.taken
        return restore(best)

    def state(self) -> State:
        left_at = -1 if self._left_at is None else self._left_at
        return {
            "slots.observations": self._observations[: self.size],
            "slots.depths": self._depths[: self.size],
            "slots.nodes": self._nodes[: self.size],
            "slots.by_node": np.array(list(self._slots.items()), np.int64).reshape(-1, 2),
            "slots.counters": np.array([left_at, self._dear, self._started_at]),
        }

    def load(self, state: Mapping[str, Array]) -> None:
        self.size = size = len(state["slots.nodes"])
        self._observations[:size] = state["slots.observations"]
        self._depths[:size], self._nodes[:size] = state["slots.depths"], state["slots.nodes"]
        self._slots = dict(state["slots.by_node"].tolist())
        left_at, self._dear, self._started_at = state["slots.counters"].tolist()
        self._left_at = None if left_at < 0 else left_at

    def _runs_out_of_time(self) -> bool:
        """Whether the last few episodes were all branches that met the time limit."""
        episodes, last = self.memory.record.episodes, self.memory.finished
        return last > OVERRUNS and all(
            episodes.ending[row] == TRUNCATED
            and episodes.steps[row] - episodes.steps[row - 1] < episodes.length[row]
            for row in range(last - OVERRUNS, last)
        )

    def _free_slot(self, curiosity: Curiosity) -> int:
        if self.size < MOST_SLOTS:
            self.size += 1
            return self.size - 1
        slot = int(curiosity.promise[self._nodes].argmin())
        self._slots.pop(int(self._nodes[slot]), None)
        return slot
