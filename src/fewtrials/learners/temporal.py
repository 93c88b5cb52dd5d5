"""The temporal-difference update, which SARSA(λ), Q(λ) and TD(λ) share."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Floats, Integers, cell
from fewtrials.jit import compiled
from fewtrials.settings import setting
from fewtrials.values.contract import Values

TRACES = ("accumulating", "replacing", "true-online")
ACCUMULATING, REPLACING, TRUE_ONLINE = range(3)
NOTHING = -1


@dataclass(frozen=True)
class UpdateSettings:
    trace_decay: float = setting(0.0, "λ: how far back an error reaches.", least=0, most=1)
    traces: str = setting("replacing", "The kind of eligibility trace.", choices=TRACES)
    learn_when_exploring: bool = setting(True, "If false, a random action teaches nothing.")


@compiled
class Update(NamedTuple):
    """Holds the last state and action until the value of what followed is known."""

    discount: float
    trace_decay: float
    traced: bool  # whether λ is above 0
    traces: int
    learn_when_exploring: bool
    slot: Integers  # of the held state
    action: Integers  # or NOTHING
    reward: Floats
    promised: Floats  # the value that the last update took for the held state
    largest: Floats  # the largest reward and the largest error, in size

    def free_slot(self) -> int:
        return int(1 - self.slot[0])

    def is_waiting(self) -> bool:
        return bool(self.action[0] != NOTHING)

    def hold(self, values: Values, action: int, reward: float, explored: bool) -> None:
        """Remember the action that was taken in the state in the free slot."""
        self.slot[0] = self.free_slot()
        self.action[0], self.reward[0] = action, reward
        self.largest[0] = max(self.largest[0], abs(reward))
        if explored and not self.learn_when_exploring:
            self.end(values)

    def complete(self, values: Values, next_value: float) -> None:
        """Move the held value towards reward + discount × next value (Sutton, 1988)."""
        if not self.is_waiting():
            return
        slot, action = self.slot[0], self.action[0]
        value = values.value(slot, action)
        error = self.reward[0] + self.discount * next_value - value
        if not self.traced:
            values.nudge(slot, action, error)
        elif self.traces == TRUE_ONLINE:  # van Seijen and Sutton, 2014
            drift = value - self.promised[0]
            values.mark(slot, action, 1 - values.overlap(slot, action))
            values.follow(error + drift)
            values.nudge(slot, action, -drift)
            self.promised[0] = next_value
        else:
            if self.traces == REPLACING:  # Singh and Sutton, 1996
                values.refresh(slot, action)
            else:
                values.mark(slot, action, 1.0)
            values.follow(error)
        if self.traced:
            values.fade(self.discount * self.trace_decay)
        self.action[0] = NOTHING
        if not abs(error) <= self.largest[1]:  # written so that NaN is kept
            self.largest[1] = abs(error)

    def forget_trace(self, values: Values) -> None:
        if self.traced:
            values.fade(0.0)

    def end(self, values: Values) -> None:
        self.action[0] = NOTHING
        self.forget_trace(values)


def update(settings: UpdateSettings, discount: float) -> Update:
    return Update(
        discount=discount,
        trace_decay=settings.trace_decay,
        traced=settings.trace_decay > 0,
        traces=TRACES.index(settings.traces),
        learn_when_exploring=settings.learn_when_exploring,
        slot=cell(0),
        action=cell(NOTHING),
        reward=cell(0.0),
        promised=cell(0.0),
        largest=np.zeros(2),
    )
