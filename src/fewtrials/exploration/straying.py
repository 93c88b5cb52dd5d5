"""Random actions that are held for a while, and when an episode has stalled."""

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.exploration.greedy import any_at_least
from fewtrials.memory.episodes import CUT, TERMINATED, time_limit
from fewtrials.memory.record import DEPTH
from fewtrials.memory.store import Memory
from fewtrials.randomness import Random

LONGEST_STRAY = 30  # steps
IDLE = 100  # steps without gain
PUSH, PUSHES = 50, 2  # how long an action is held to get a stalled episode going, and how often


class Straying:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.action = self.left = self.pushes = 0

    def goes_on(self, mask: Flags) -> bool:
        """Whether the action is held for another step."""
        held = bool(self.left and mask[self.action])
        self.left = self.left - 1 if held else 0
        return held

    def stray(self, mask: Flags) -> int:
        """Most are brief, and a few last long enough to get somewhere (Dabney and others, 2021)."""
        return self._hold(min(int(1 / (1 - self.random.uniform())), LONGEST_STRAY), mask)

    def push(self, mask: Flags) -> int:
        self.pushes += 1
        return self._hold(PUSH, mask)

    def stop(self) -> None:
        self.left = self.pushes = 0

    def _hold(self, steps: int, mask: Flags) -> int:
        self.action = any_at_least(0.0, np.zeros(len(mask)), mask, self.random)
        self.left = steps - 1
        return self.action


def has_stalled(memory: Memory) -> bool:
    """Whether an episode that earns nothing has lasted far longer than brisk ones that ended."""
    depth = int(memory.record.counts[DEPTH])
    if depth < 2 * IDLE or depth % PUSH:
        return False
    episodes, rewards = memory.episodes, memory.steps.reward[-IDLE:]
    ended = episodes.ending == TERMINATED
    if not rewards.any() and (episodes.last_reward[ended] < 0).all():
        return False  # where only endings cost, to last is to succeed
    idle, lengths = rewards.sum() <= 0, episodes.length[ended][-20:]
    return bool(idle and len(lengths) >= 5 and depth >= 2 * np.quantile(lengths, 0.25))


def whole_returns(memory: Memory, rows: range) -> Floats:
    """Of those episodes. One that stalled counts as if it had gone on so until the time limit.

    Others that were cut short are left out.
    """
    episodes, limit, totals = memory.episodes, time_limit(memory.episodes), []
    for row in rows:
        total, length, stop = episodes.total[row], episodes.length[row], episodes.steps[row]
        if episodes.ending[row] != CUT:
            totals.append(total)
        elif limit > length >= 2 * IDLE:
            rate = memory.steps.reward[stop - IDLE : stop].mean()
            if rate <= 0:
                totals.append(total + (limit - length) * rate)
    return np.array(totals)
