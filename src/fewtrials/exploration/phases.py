"""Phase-wise exploration (Frommberger, 2001, Algorithm 4 and section 3.4.2).

A branch is greedy up to a fork, takes there the action whose turn it is, and then prefers edges
that its tree has not seen. When every action has had its turn, the fork moves one step on.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewtrials.arrays import Flags, Floats, Integers, cell
from fewtrials.exploration.digests import Digests
from fewtrials.exploration.epsilon import EpsilonGreedy, EpsilonSettings, epsilon_greedy
from fewtrials.exploration.greedy import any_at_least, best_value
from fewtrials.exploration.path import UNFINISHED, Path, path
from fewtrials.exploration.visits import Visits, VisitSettings, visits
from fewtrials.jit import compiled
from fewtrials.memory.steps import Step
from fewtrials.settings import setting

# Where the next branch begins. The first two are also the slots that hold those states.
START, FORK, ELSEWHERE = range(3)
EPSILON_GREEDY, UNDISTRIBUTED, DISTRIBUTED = range(3)


@dataclass(frozen=True)
class PhaseSettings(VisitSettings, EpsilonSettings):
    exploration: str = setting(
        "phases",
        "Algorithm 4, or the ε-greedy that it is compared with.",
        choices=("phases", "epsilon"),
    )
    distribution: bool = setting(
        True, "Try every action at the fork; without restores, in one episode each."
    )
    horizon: int = setting(
        1000, "The longest branch, unless the time limit is shorter.", least=1, most=10**6
    )


@compiled
class Phases(NamedTuple):
    """A `Chooser`. Each tree keeps its own place in the phases, so starts may come in any order."""

    path: Path
    visits: Visits
    epsilon: EpsilonGreedy
    kind: int
    forks: NDArray[np.int32]  # for each root, the depth of the fork: the thesis's p − 1
    turns: NDArray[np.int32]  # for each root, the lowest action that has not had its turn
    root: Integers
    has_more: Flags  # whether another action waits at this branch's fork
    candidates: Flags

    def begin(self, observation: Floats, mask: Flags) -> None:
        """Start a branch at a new episode's first state."""
        root, is_new = self.visits.forest.root(self.visits.digests.of(observation))
        if is_new:
            self.forks[root], self.turns[root] = 0, 0
        self.root[0] = root
        self.return_to(START)
        self.path.stand(observation, mask)

    def return_to(self, place: int) -> None:
        self.path.rewind(self.fork() if place == FORK else 0)
        self.visits.enter(self.root[0], self.path)
        self.has_more[0] = False

    def fork(self) -> int:
        return int(self.forks[self.root[0]])

    def is_at_fork(self) -> bool:
        at_fork = self.path.depth[0] == self.fork() and not self.path.scripted[0]
        return bool(self.kind == DISTRIBUTED and at_fork)

    def choose(self, observation: Floats, values: Floats, mask: Flags) -> int:
        path, depth, random = self.path, self.path.depth[0], self.epsilon.random
        path.stand(observation, mask)
        self.epsilon.was_random[0] = False
        if path.scripted[0] and mask[path.actions[depth]]:
            return int(path.actions[depth])
        if self.kind == EPSILON_GREEDY:
            return self.epsilon.choose(observation, values, mask)
        if self.is_at_fork():
            return self.next_in_turn(mask)
        among = self.candidates
        if depth < self.fork():
            return any_at_least(best_value(values, mask), values, mask, random)
        if self.visits.find_unvisited(path, among):
            return any_at_least(best_value(values, among), values, among, random)
        self.epsilon.was_random[0] = True
        is_open = self.visits.find_open(path, depth, among)
        return any_at_least(-math.inf, values, among if is_open else mask, random)

    def next_in_turn(self, mask: Flags) -> int:
        turn, chosen, waiting = self.turns[self.root[0]], -1, 0
        for action in range(len(mask) - 1, -1, -1):
            # If noise has led to a state where no action waits, the last allowed one is taken.
            if mask[action] and (action >= turn or chosen < 0):
                chosen, waiting = action, waiting + 1
        self.turns[self.root[0]], self.has_more[0] = chosen + 1, waiting > 1
        return chosen

    def note(self, step: Step) -> None:
        self.path.extend(step)
        self.visits.note(self.path, self.path.depth[0] - 1)

    def finish(self) -> int:
        """End the branch, and say where the next one should begin."""
        path, root = self.path, self.root[0]
        self.visits.leave(path, self.candidates)
        if self.kind == EPSILON_GREEDY:
            return ELSEWHERE
        has_forked = path.depth[0] > self.forks[root]
        if path.scripted[0] or not (has_forked or path.ending[0] != UNFINISHED):
            return START if self.forks[root] or self.turns[root] else ELSEWHERE
        if has_forked and self.has_more[0]:
            return FORK
        self.forks[root], self.turns[root] = (self.forks[root] + 1) % self.visits.longest[0], 0
        return START if self.forks[root] else ELSEWHERE

    def explored(self) -> bool:
        return self.epsilon.explored()

    def end_episode(self) -> None:
        self.epsilon.end_episode()


def phases(settings: PhaseSettings, size: int, digests: Digests, actions: int, seed: int) -> Phases:
    """`size` is the bytes that it may take."""
    seen = visits(settings, size, digests, settings.horizon)
    phased = DISTRIBUTED if settings.distribution else UNDISTRIBUTED
    return Phases(
        path=path(settings.horizon, len(digests.whole), actions),
        visits=seen,
        epsilon=epsilon_greedy(settings, seed),
        kind=phased if settings.exploration == "phases" else EPSILON_GREEDY,
        forks=np.zeros(len(seen.forest.child), np.int32),
        turns=np.zeros(len(seen.forest.child), np.int32),
        root=cell(1),
        has_more=cell(False),
        candidates=np.zeros(actions, np.bool_),
    )
