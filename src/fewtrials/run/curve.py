"""The returns of a run's training episodes against real steps."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Floats
from fewtrials.memory.episodes import CUT, Episodes


class Curve(NamedTuple):
    steps: Floats
    returns: Floats
    episodes_a_point: int


def training_curve(episodes: Episodes, points: int) -> Curve:
    """At most that many means of whole episodes. One that was cut has no return to speak of."""
    whole = episodes.ending != CUT
    steps, totals = episodes.steps[whole], episodes.total[whole]
    size = max(1, -(-len(totals) // points))
    starts = np.arange(0, len(totals), size)
    ends = np.minimum(starts + size, len(totals))
    means = np.add.reduceat(totals, starts) / (ends - starts)
    return Curve(steps[ends - 1].astype(np.float64), means, size)
