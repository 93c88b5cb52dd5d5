"""Views of a state: the few of its parts that an action's outcome may depend on.

A state's number often packs several parts, as in row × width + column. The changes that actions
make to it give the strides away.
"""

import itertools
import math

import numpy as np

from fewtrials.arrays import Floats, Integers
from fewtrials.models.graph.tally import Counts
from fewtrials.spaces.layout import Layout

MOST_STRIDES = 3
CHANGES_TRIED = 8  # the most common ones
MOST_VIEWS = 32  # parts are combined as long as there are no more than this
MOST_VALUES = 2048  # of a view; with more, too few states share one


def strides(changes: Floats) -> list[int]:
    """Sizes that divide one another and most of the common changes, from 1 upwards."""
    sizes, support = np.unique(abs(changes[changes != 0]), return_counts=True)
    chain = {1}
    for place in np.argsort(-support, kind="stable")[:CHANGES_TRIED]:
        size = int(sizes[place])
        above = [stride for stride in chain if stride >= size]
        stride = math.gcd(size, min(above)) if above else size
        fits = all(max(stride, other) % min(stride, other) == 0 for other in chain)
        if fits and (above or support[place] > 1) and len(chain) <= MOST_STRIDES:
            chain.add(stride)
    return sorted(chain)


def parts_of(keys: Floats, counts: Counts, layout: Layout) -> Integers:
    """A row for each part that varies, with the rank of the value that each state has in it."""
    parts = [part for part in map(_dense, _parts(keys, counts, layout)) if part.any()]
    return np.array(parts, np.int64).reshape(len(parts), len(keys))


def views(parts: Integers) -> Integers:
    """A row for each view, with the number of the value that each state has in it."""
    found: list[Integers] = []
    for size in range(1, len(parts)):
        if size > 1 and len(found) + math.comb(len(parts), size) > MOST_VIEWS:
            break
        for first, *others in itertools.combinations(parts, size):
            for other in others:
                first = _dense(first * (other.max() + 1) + other)
            found.append(first)
    usable = [view for view in found if view.max() < MOST_VALUES]
    return np.array(usable, np.int64).reshape(len(usable), parts.shape[1])


def _parts(keys: Floats, counts: Counts, layout: Layout) -> list[Floats]:
    parts = []
    for entry, column in enumerate(keys.T):
        if layout.category[entry] and math.isfinite(layout.low[entry]):
            chain = strides(column[counts.target] - column[counts.source])
            number = column - layout.low[entry]
            parts += [number % above // stride for stride, above in itertools.pairwise(chain)]
            parts.append(number // chain[-1])
        else:
            parts.append(column)
    return parts


def _dense(values: Floats | Integers) -> Integers:
    return np.unique(values, return_inverse=True)[1]
