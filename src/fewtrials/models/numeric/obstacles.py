"""Steps that an obstacle held back. A smooth fit would blur it, and plans would seep through."""

from collections.abc import Callable

import numpy as np

from fewtrials.arrays import Flags
from fewtrials.models.numeric.experience import Experience
from fewtrials.models.numeric.regression import Fit

FEWEST = 3  # steps
MOVING = 0.2  # an action moves a coordinate if it does so in that share of its steps
SURPRISE = 4.0  # times the usual miss


def held_back(data: Experience, free: Flags, fit: Callable[[int, Flags], Fit]) -> Flags:
    """Which coordinates of each step stood still, where a fit to the other steps has them move."""
    still = (data.changes() == 0) & free & ~data.whole
    held = np.zeros_like(still)
    for action in np.unique(data.steps.action):
        own = data.steps.action == action
        held[own] = still[own] & ((free & ~still)[own].mean(axis=0) > MOVING)
    held &= held.sum(axis=0) >= FEWEST
    for entry in np.flatnonzero(held.any(axis=0)).tolist():
        others = fit(entry, free[:, entry] & ~held[:, entry])
        # A rounded reading also stands still, while the move is less than its last digit.
        digit = np.diff(np.unique(data.after[:, entry])).min(initial=1.0)
        usual = max(0.01, digit, others.residuals[others.ordinary].std())
        held[:, entry] &= np.median(np.abs(others.residuals[held[:, entry]])) > SURPRISE * usual
    return np.asarray(held)
