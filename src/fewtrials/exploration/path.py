"""The trajectory from the start state to where the agent stands."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers, cell
from fewtrials.jit import compiled
from fewtrials.memory.episodes import worst_success
from fewtrials.memory.record import copy_into
from fewtrials.memory.steps import Step

# How a path ended. The thesis calls the goal X⁺ and the boundary X⁻.
UNFINISHED, HORIZON, GOAL, BOUNDARY = range(4)


@compiled
class Path(NamedTuple):
    observations: Floats  # one more than there are actions
    masks: Flags
    actions: Integers
    rewards: Floats
    depth: Integers
    ending: Integers
    scripted: Integers  # so many of `actions` were written in advance, to be followed
    ordinary: Floats  # the sum and the number of all rewards that ended no episode

    def stand(self, observation: Floats, mask: Flags) -> None:
        copy_into(self.observations[self.depth[0]], observation)
        copy_into(self.masks[self.depth[0]], mask)

    def extend(self, step: Step) -> None:
        depth = self.depth[0]
        self.actions[depth], self.rewards[depth] = step.action, step.reward
        self.depth[0] = depth + 1
        self.stand(step.next_observation, step.next_mask)
        if step.terminated:
            usual = self.ordinary[0] / max(1.0, self.ordinary[1])
            self.ending[0] = BOUNDARY if step.reward <= worst_success(usual) else GOAL
        else:
            self.ordinary[0] += step.reward
            self.ordinary[1] += 1
            self.ending[0] = HORIZON if step.truncated or self.is_full() else UNFINISHED

    def is_full(self) -> bool:
        return bool(self.depth[0] >= (self.scripted[0] or len(self.actions)))

    def is_terminal(self) -> bool:
        return bool(self.ending[0] >= GOAL)

    def rewind(self, depth: int) -> None:
        self.depth[0], self.ending[0], self.scripted[0] = depth, UNFINISHED, 0


def path(horizon: int, width: int, actions: int) -> Path:
    return Path(
        observations=np.zeros((horizon + 1, width)),
        masks=np.zeros((horizon + 1, actions), np.bool_),
        actions=np.zeros(horizon, np.int64),
        rewards=np.zeros(horizon),
        depth=cell(0),
        ending=cell(UNFINISHED),
        scripted=cell(0),
        ordinary=np.zeros(2),
    )
