"""A teacher who approves of the plan's steps says that there is nothing better to look for.

A late press is shared among several steps, so it says little about any one state. Taken together,
the presses soon tell whether the steps that follow the plan are the ones that earn praise.
"""

import math

import numpy as np

from fewtrials.advice.lesson import EXECUTED, Credits
from fewtrials.arrays import Flags, Floats, Integers, columns
from fewtrials.exploration.heeding import SHARPNESS
from fewtrials.learners.sweeping import Values
from fewtrials.memory.store import Memory
from fewtrials.values.index import find_all

LEAST_HOPE = 0.05  # of the best state's gain over getting nowhere, for a state to have a plan
CONTENT = 0.7  # the mean press from which a plan counts as approved: one in seven may be blame
DISPLEASED = 0.5  # and up to which it does not count at all
SURENESS = 0.8  # the mean press for a right step
FLAW_ODDS = (2.0, 6.0)  # for a flaw in the plan, between which approval is withdrawn
FIRST_PRESSES = 2.0  # that are taken to have approved of it
CERTAIN = 50.0  # log odds
ABSENCE = 100  # steps without a press, over which approval falls to 1/e

# Kinds of step.
FOLLOWS, STRAYS, AIMLESS = range(3)


def unrest(values: Values, best: Flags, kept: Flags, credits: Credits, memory: Memory) -> Floats:
    """For each node, a factor on its finds. `best` marks the actions that the plan may take."""
    credits = Credits(*(column[credits.action == EXECUTED] for column in columns(credits)))
    has_plan, steps = planned(values), memory.record.steps
    if not (credits.value < 0).any():  # praise from one who never blames rules nothing out
        return np.ones(len(has_plan))
    node = find_all(values.belief.states, steps.observation[credits.row] * kept) + 1
    action = steps.action[credits.row]
    kind = np.where(has_plan[node], np.where(best[node, action], FOLLOWS, STRAYS), AIMLESS)
    content = approval(credits, kind, node * best.shape[1] + action)
    presence = math.exp((credits.row.max() - memory.stored) / ABSENCE)
    return np.where(has_plan, math.exp(-SHARPNESS * content * presence), 1.0)


def planned(values: Values) -> Flags:
    """The nodes from which a way is known that is better than getting nowhere."""
    gain = (values.value - values.stuck) * values.belief.nodes.allowed.any(axis=1)
    return np.asarray(gain > LEAST_HOPE * gain.max() + values.tolerance / (1 - values.discount))


def approval(credits: Credits, kind: Integers, pair: Integers) -> float:
    """From 0 to 1: whether the teacher may be content with the steps that follow the plan.

    Each kind of step gets its mean press by least squares. The plan has the benefit of the doubt,
    as following it is what puts it to the test. One wrong step in a long plan hardly moves that
    mean, so each pair is tested too.
    """
    _, first, press = np.unique(credits.press, return_index=True, return_inverse=True)
    share = credits.share / np.bincount(press, credits.share)[press]
    blend, sign = np.zeros((len(first), 3)), np.sign(credits.value[first])
    np.add.at(blend, (press, kind), share)
    doubt = np.linalg.inv(blend.T @ blend + FIRST_PRESSES * np.eye(3))
    means = doubt @ (blend.T @ sign + FIRST_PRESSES * CONTENT * np.eye(3)[FOLLOWS])
    hoped = means[FOLLOWS] + math.sqrt(doubt[FOLLOWS, FOLLOWS])
    means[FOLLOWS] = max(means[FOLLOWS], SURENESS)
    rows = kind == FOLLOWS
    expected = (blend @ means.clip(-SURENESS, SURENESS))[press[rows]]
    odds = _odds_of_a_flaw(pair[rows], share[rows], sign[press[rows]], expected)
    content = np.interp(hoped, (DISPLEASED, CONTENT), (0, 1))
    return float(content * np.interp(odds, FLAW_ODDS, (1, 0)))


def _odds_of_a_flaw(pair: Integers, share: Floats, sign: Floats, expected: Floats) -> float:
    """How much likelier the presses are if one pair of the plan is wrong than if none is."""
    if not len(pair):
        return 1.0
    flawed = (expected - 2 * SURENESS * share).clip(-SURENESS)
    evidence = np.bincount(pair, np.log1p(sign * flawed) - np.log1p(sign * expected))
    return float(np.average(np.exp(evidence.clip(max=CERTAIN)), weights=np.bincount(pair, share)))
