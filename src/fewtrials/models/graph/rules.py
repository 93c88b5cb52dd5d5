"""Rules for one action: a decision tree that sorts states by the kinds of outcome that they have.

Trees of relative outcomes are from Hester and Stone (2009). Here a split must raise the marginal
likelihood by more than it takes to name it, so states without structure stay in one leaf.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from fewtrials.arrays import Floats, Integers, columns
from fewtrials.models.graph.tally import totals

MOST_LEAVES = 32
MOST_EXAMPLES = 4096  # that splits are chosen on
UNSEEN_SPLITS = 0.3  # that are expected before any is found


class Examples(NamedTuple):
    state: Integers
    kind: Integers  # of outcome
    weight: Floats


class Rules(NamedTuple):
    leaf: Integers  # of each state
    table: Floats  # the weight of each kind of outcome in each leaf
    exception: Floats  # the chance that a state falls under a split that is still to be found


def fit_rules(views: Integers, examples: Examples, kinds: int) -> Rules:
    leaf, splits = _grow(views, examples, kinds)
    cells = leaf[examples.state] * kinds + examples.kind
    table = totals(cells, examples.weight, (leaf.max() + 1) * kinds).reshape(-1, kinds)
    exception = np.zeros(len(leaf))
    for view, found in zip(views, splits, strict=True):
        # A split on a value can hide only while the action is hardly tried with that value.
        tried = totals(view[examples.state], examples.weight, view.max() + 1)
        rate = (found + UNSEEN_SPLITS / len(views)) / (np.count_nonzero(tried) + 2)
        exception += rate * (tried == 0)[view]
    return Rules(leaf, table, exception)


def _grow(views: Integers, examples: Examples, kinds: int) -> tuple[Integers, Floats]:
    """The leaf of each state, and how often each view was split on."""
    leaf, splits = np.zeros(views.shape[1], np.int64), np.zeros(len(views))
    if not len(views) or not len(examples.state):
        return leaf, splits
    every = -(-len(examples.state) // MOST_EXAMPLES)
    state, kind, weight = (column[::every] for column in columns(examples))
    base = totals(kind, weight, kinds) + 0.5
    base /= base.sum()
    sizes = views.max(axis=1) + 1
    firsts = np.cumsum(sizes) - sizes
    cells = (views[:, state].T + firsts) * kinds + kind[:, None]
    price = np.repeat(np.log(sizes) + 0.5 * math.log(len(views)), sizes)
    present, leaves = 0, 1
    while present < leaves < MOST_LEAVES:
        inside = leaf[state] == present
        best = _best_split(cells[inside], weight[inside], base, price)
        if best is None:
            present += 1
            continue
        view = int(np.searchsorted(firsts, best, "right")) - 1
        leaf[(leaf == present) & (views[view] == best - firsts[view])] = leaves
        splits[view] += 1
        leaves += 1
    return leaf, splits


def _best_split(cells: Integers, weight: Floats, base: Floats, price: Floats) -> int | None:
    kinds = len(base)
    whole = totals(cells[:, 0] % kinds, weight, kinds)
    occur = whole > 0
    if occur.sum() < 2:
        return None
    table = totals(cells.ravel(), np.repeat(weight, cells.shape[1]), len(price) * kinds)
    table, whole, base = table.reshape(-1, kinds)[:, occur], whole[occur], base[occur]
    values = np.flatnonzero(table.any(axis=1))
    inside = table[values]
    gain = _evidence(inside, base) + _evidence((whole - inside).clip(0), base) - price[values]
    return int(values[gain.argmax()]) if gain.max() > _evidence(whole, base) else None


def _evidence(table: Floats, base: Floats) -> Floats:
    """The log likelihood of each row of counts, under a Dirichlet prior that sums to 1."""
    terms = gammaln(table + base) - gammaln(base)
    return np.asarray(terms.sum(axis=-1) - gammaln(table.sum(axis=-1) + 1))
