"""Finished episodes, and which of them were failures."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.jit import kernel

# How an episode ended.
TERMINATED = 0
TRUNCATED = 1  # by a time limit
CUT = 2  # given up, or cut by the end of the process; it counts as truncated


class Episodes(NamedTuple):
    """Episodes, a row each. Each branch after a restore is one, counted from its root."""

    steps: Integers  # real steps of the run when it ended
    length: Integers
    total: Floats  # its undiscounted return
    last_reward: Floats
    ending: NDArray[np.uint8]


def blank_episodes(rows: int) -> Episodes:
    return Episodes(
        steps=np.zeros(rows, np.int64),
        length=np.zeros(rows, np.int64),
        total=np.zeros(rows),
        last_reward=np.zeros(rows),
        ending=np.zeros(rows, np.uint8),
    )


@kernel
def worst_success(usual: float) -> float:
    """A last reward up to this is a failure, where an ordinary step brings `usual`."""
    return 2 * usual if usual < 0 else usual * (1 + 1e-9)


def time_limit(episodes: Episodes) -> int:
    """In steps, or 0 until one has been met."""
    return int(episodes.length[episodes.ending == TRUNCATED].max(initial=0))


def failures(episodes: Episodes) -> Flags:
    """Which episodes terminated badly, as far as their rewards tell.

    Where steps cost something, ending is a relief unless it brings a penalty. Where they cost
    nothing, ending is a failure unless it brings a prize.
    """
    ordinary_steps = max(1, int((episodes.length - 1).sum()))
    usual = float((episodes.total - episodes.last_reward).sum()) / ordinary_steps
    return np.asarray(
        (episodes.ending == TERMINATED) & (episodes.last_reward <= worst_success(usual))
    )
