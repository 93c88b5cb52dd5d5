"""The one record of a step, whether it was taken live, imported or taught."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewtrials.arrays import Flags, Floats, Integers

# Where a step came from.
LIVE = 0  # the agent chose it
IMPORTED = 1  # from a log
TAUGHT = 2  # taken while a person was teaching
OVERRIDDEN = 3  # a rig, a controller or a person replaced the agent's choice
RETRACED = 4  # taken only to return to a state, or to check a way of returning


class Step(NamedTuple):
    """What followed an action. The arrays are the loop's buffers: copy what you keep."""

    action: int  # the one that was executed, which need not be the one that was chosen
    reward: float
    next_observation: Floats
    next_mask: Flags
    terminated: bool
    truncated: bool


class Steps(NamedTuple):
    """Stored steps, a row each."""

    parent: Integers  # the row of the step before, or -1 at the start of an episode
    episode: Integers
    depth: NDArray[np.int32]  # steps of the episode before this one
    source: NDArray[np.uint8]
    started: Floats  # seconds on the run's clock; 0 where there is no clock
    ended: Floats
    observation: Floats
    mask: Flags
    action: Integers
    reward: Floats
    next_observation: Floats
    next_mask: Flags
    terminated: Flags
    truncated: Flags


def blank_steps(rows: int, width: int, actions: int) -> Steps:
    return Steps(
        parent=np.zeros(rows, np.int64),
        episode=np.zeros(rows, np.int64),
        depth=np.zeros(rows, np.int32),
        source=np.zeros(rows, np.uint8),
        started=np.zeros(rows),
        ended=np.zeros(rows),
        observation=np.zeros((rows, width)),
        mask=np.zeros((rows, actions), np.bool_),
        action=np.zeros(rows, np.int64),
        reward=np.zeros(rows),
        next_observation=np.zeros((rows, width)),
        next_mask=np.zeros((rows, actions), np.bool_),
        terminated=np.zeros(rows, np.bool_),
        truncated=np.zeros(rows, np.bool_),
    )
