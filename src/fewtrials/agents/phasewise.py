"""The agent `phasewise` (Frommberger, 2001, chapter 3)."""

import dataclasses
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from fewtrials.agents.base import Context
from fewtrials.agents.temporal import TemporalAgent, TemporalSettings, update_for
from fewtrials.arrays import cell
from fewtrials.errors import FewtrialsError
from fewtrials.exploration.digests import digests
from fewtrials.exploration.phases import ELSEWHERE, Phases, PhaseSettings, phases
from fewtrials.learners.backward import BackwardPass, Records
from fewtrials.learners.branching import Branching, Follower, NoReview, Review
from fewtrials.learners.q_learning import QLearning
from fewtrials.learners.temporal import Update
from fewtrials.settings import setting
from fewtrials.values.catalogue import build_values, kind_of_values
from fewtrials.values.linear import Linear

MEGABYTE = 10**6


@dataclass(frozen=True)
class BranchingSettings(TemporalSettings, PhaseSettings):
    pass


class BranchingAgent(TemporalAgent):
    """What chapters 3 and 4 share: the phases, a learner that follows them, and a review."""

    can_restore = True
    actor: Branching

    def __init__(self, context: Context, settings: BranchingSettings, learner: Any, review: Review):
        self.settings = settings
        actor = Branching(
            learner=learner,
            review=review,
            restores=context.restore,
            in_charge=cell(True),
            in_branch=cell(False),
            next_place=cell(ELSEWHERE),
            fork_is_saved=cell(False),
        )
        super().__init__(context, actor)

    @property
    def on_rig(self) -> bool:
        return not self.actor.in_charge[0]

    @on_rig.setter
    def on_rig(self, on_rig: bool) -> None:
        self.actor.in_charge[0] = not on_rig

    def forget_slots(self) -> None:
        # Each tree knows its phase, and goes on with it when its start comes up again.
        self.actor.in_branch[0], self.actor.next_place[0] = False, ELSEWHERE

    def absorb(self, first: int) -> None:
        was_on_rig, self.on_rig = self.on_rig, True
        super().absorb(first)
        self.on_rig = was_on_rig

    def rule(self) -> Update:
        return cast(Update, self.actor.learner.update)

    def check(self) -> None:
        if isinstance(self.actor.learner, QLearning):
            super().check()

    def tree_bytes(self) -> int:
        """The memory that is set aside for what `memory_limit` covers."""
        chooser: Phases = self.actor.learner.chooser
        return chooser.visits.size() + chooser.forks.nbytes + chooser.turns.nbytes


def phases_for(context: Context, settings: BranchingSettings, share: float = 1.0) -> Phases:
    """It takes that share of the memory limit."""
    size, keys = int(share * settings.memory_limit * MEGABYTE), digests(context.layout, settings)
    return phases(settings, size, keys, context.actions, context.seed)


def one_step(context: Context, settings: BranchingSettings, chooser: Phases) -> QLearning:
    return QLearning(
        values=build_values(context.layout, context.actions, settings, context.seed),
        chooser=chooser,
        update=update_for(context, settings),
        scores=np.zeros(context.actions),
        best=cell(0.0),
    )


@dataclass(frozen=True)
class PhasewiseSettings(BranchingSettings):
    rule: str = setting(
        "one-step",
        "Q-learning after each step, or a table's backward pass after each branch.",
        choices=("one-step", "backward"),
    )


class PhasewiseAgent(BranchingAgent):
    Settings = PhasewiseSettings

    def __init__(self, context: Context, settings: PhasewiseSettings) -> None:
        chooser = phases_for(context, settings)
        if settings.rule == "one-step":
            super().__init__(context, settings, one_step(context, settings, chooser), NoReview())
            return
        learner = Follower(_records(context, settings), chooser, np.zeros(context.actions))
        review = BackwardPass(update_for(context, settings).discount)
        super().__init__(context, settings, learner, review)


def _records(context: Context, settings: PhasewiseSettings) -> Any:
    if kind_of_values(context.layout, settings) != "table":
        raise FewtrialsError(
            "rule='backward' keeps the best return of each entry of a table. Use values='table', "
            "or rule='one-step', which works with any value function."
        )
    for name in ("step_size", "initial_value", "trace_decay"):
        if getattr(settings, name):
            raise FewtrialsError(f"rule='backward' enters returns as they are, and has no {name}.")
    exact = dataclasses.replace(settings, step_size=1.0)
    table = build_values(context.layout, context.actions, exact, context.seed)
    return Records(cast(Linear, table), cell(0.0))
