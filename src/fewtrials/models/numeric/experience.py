"""The stored steps that a model is fitted to, and what can be read from them directly."""

import numpy as np
from scipy.linalg import solveh_banded

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.memory.steps import Steps
from fewtrials.models.numeric.encoding import Encoding
from fewtrials.spaces.layout import Layout

MOST_ROWS = 2000
STRETCH = 20  # steps are kept in stretches, since sensor noise shows only in successive ones
OPEN = 30.0  # standard deviations; a wall there keeps an unstable model finite


def telling_rows(steps: Steps, random: np.random.Generator) -> Integers:
    """All rows, or a sample in which endings and rare rewards have up to a third of the room."""
    count = len(steps.reward)
    if count <= MOST_ROWS:
        return np.arange(count)
    oddness = np.abs(steps.reward - np.median(steps.reward))
    rare = steps.terminated | (oddness > 5 * oddness.mean())
    stretches, room = np.arange(count) // STRETCH, MOST_ROWS // STRETCH
    special = random.permutation(np.unique(stretches[rare]))[: room // 3]
    others = random.permutation(np.setdiff1d(np.arange(stretches[-1] + 1), special))
    return np.flatnonzero(np.isin(stretches, [*special, *others[: room - len(special)]]))


def action_codes(actions: int) -> Floats:
    """Inputs that stand for each action: its rank, since many are levels of a force, and flags."""
    rank = np.linspace(-1, 1, actions)[:, None]
    return rank if actions <= 2 else np.column_stack([rank, np.eye(actions)])


def find_walls(layout: Layout, encoding: Encoding, seen: Floats) -> Floats:
    """The plain coordinates' bounds: declared ones that hold, or extremes reached again and again."""
    walls = []
    for sign, declared in ((-1, layout.low), (1, layout.high)):
        extreme = (sign * seen).max(axis=0)
        holds = extreme <= sign * declared + 1e-4 * encoding.scale
        repeats = ((sign * seen == extreme).sum(axis=0) >= 3) & (np.ptp(seen, axis=0) > 0)
        wall = np.where(repeats, extreme, np.where(holds, sign * declared, np.inf))
        wall = np.minimum(wall, extreme + OPEN * encoding.scale)
        walls.append((sign * wall - encoding.centre) / encoding.scale)
    return np.transpose(walls)[encoding.plain]


def split_noise(residuals: Floats, ordinary: Flags, follows: Flags) -> tuple[float, float]:
    """The standard deviations of a coordinate's own noise and of its sensor's.

    A sensor's error enters two successive changes with opposite signs.
    """
    variance = float(np.mean(residuals[ordinary] ** 2))
    pairs = follows[1:] & ordinary[1:] & ordinary[:-1]
    shared = -float((residuals[1:] * residuals[:-1])[pairs].sum()) / max(1, pairs.sum())
    if shared <= variance * max(0.15, 2.5 / np.sqrt(1 + pairs.sum())):
        return variance**0.5, 0.0
    # What is left after the sensor's share is a small difference of two rough figures.
    return max(variance - 2.3 * shared, 0.01 * variance) ** 0.5, min(shared, variance / 2) ** 0.5


def sensor_errors(
    residuals: Floats, ordinary: Flags, follows: Flags, ratio: float
) -> tuple[Floats, Floats]:
    """The likeliest errors of the readings before and after each step (a Whittaker smoother).

    `ratio` is the sensor's variance over that of the coordinate's own noise.
    """
    before = np.arange(len(residuals)) + np.cumsum(~follows) - 1
    tie, after = ratio * ordinary, before + 1
    bands, pull = np.zeros((2, after[-1] + 1)), np.zeros(after[-1] + 1)
    bands[0, after], bands[1] = -tie, 1.0
    for readings, sign in ((before, -1), (after, 1)):
        bands[1, readings] += tie
        pull[readings] += sign * tie * residuals
    errors = solveh_banded(bands, pull)
    return errors[before], errors[after]
