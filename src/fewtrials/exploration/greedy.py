"""Choosing among the allowed actions. Values that have become NaN still give an allowed one."""

import math

from fewtrials.arrays import Flags, Floats
from fewtrials.jit import kernel
from fewtrials.randomness import Random


@kernel
def best_value(values: Floats, mask: Flags) -> float:
    best = -math.inf
    for action in range(len(values)):
        value = values[action] + (0.0 if mask[action] else -math.inf)
        best = value if value > best else best
    return best


@kernel
def first_best(values: Floats, mask: Flags) -> int:
    best = best_value(values, mask)
    for action in range(len(values)):
        if mask[action] and not values[action] < best:
            return action
    return 0


@kernel
def any_at_least(least: float, values: Floats, mask: Flags, random: Random) -> int:
    """One of the allowed actions that are worth that much, each as likely as the others."""
    count, last = 0, 0
    for action in range(len(values)):
        eligible = mask[action] & (not values[action] < least)
        count += int(eligible)
        last = action if eligible else last
    if count > 1:
        count = random.below(count)
        for action in range(len(values)):
            count -= int(mask[action] & (not values[action] < least))
            if count < 0:
                return action
    return last
