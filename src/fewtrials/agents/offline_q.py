"""The agent `offline-q`: Frommberger's chapter 4 as written, to be studied. `fitted-q` mends it."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from fewtrials.agents.base import Context
from fewtrials.agents.phasewise import (
    MEGABYTE,
    BranchingAgent,
    BranchingSettings,
    one_step,
    phases_for,
)
from fewtrials.errors import FewtrialsError
from fewtrials.exploration.digests import pairs
from fewtrials.learners.archive import archive
from fewtrials.learners.branching import Follower
from fewtrials.learners.offline import Offline, ReplaySettings, variant
from fewtrials.randomness import stream
from fewtrials.settings import changed_default
from fewtrials.values.network.values import NetworkValues

PAIR_BYTES = 2**16
VISITS_SHARE = 0.125  # of the memory limit; the archive's nodes are far larger


@dataclass(frozen=True)
class OfflineQSettings(BranchingSettings, ReplaySettings):
    """The network of section 4.3.1: its one output is a cost between 0 and 1."""

    memory_limit: float = changed_default(BranchingSettings, "memory_limit", 64.0)
    values: str | None = changed_default(BranchingSettings, "values", "network")
    hidden: tuple[int, ...] = changed_default(BranchingSettings, "hidden", (30,))
    activation: str = changed_default(BranchingSettings, "activation", "sigmoid")
    optimiser: str = changed_default(BranchingSettings, "optimiser", "backpropagation")
    # The maze's coordinates as they are. Scaled to ±1, they are too faint for so plain a network.
    input_reach: float = changed_default(BranchingSettings, "input_reach", 10.0)
    action_input: bool = changed_default(BranchingSettings, "action_input", True)
    sigmoid_output: float | None = changed_default(BranchingSettings, "sigmoid_output", -1.0)
    step_size: float | None = changed_default(BranchingSettings, "step_size", 0.2)


class OfflineQAgent(BranchingAgent):
    Settings = OfflineQSettings

    def __init__(self, context: Context, settings: OfflineQSettings) -> None:
        if settings.values != "network":
            raise FewtrialsError(
                "'offline-q' replays into a network. 'fitted-q' takes any value function."
            )
        chooser = phases_for(context, settings, VISITS_SHARE)
        online = one_step(context, settings, chooser)
        size = int((1 - VISITS_SHARE) * settings.memory_limit * MEGABYTE)
        pair_bytes, keys = min(PAIR_BYTES, size // 8), chooser.visits.digests
        review = Offline(
            archive=archive(size - 2 * pair_bytes, keys, context.actions, 1 + settings.repeats),
            variant=variant(settings, online.update.discount),
            archived=pairs(pair_bytes),
            replayed=pairs(pair_bytes),
            first_weights=cast(NetworkValues, online.values).network.weights.copy(),
            random=stream(context.seed, "new network"),
            counts=np.zeros(3, np.int64),
            means=np.zeros(3),
            scores=np.zeros(context.actions),
        )
        follower = Follower(online.values, chooser, online.scores)
        super().__init__(context, settings, online if settings.supplement else follower, review)

    def check(self) -> None:
        super().check()
        if not np.isfinite(self.actor.learner.values.network.weights).all():
            raise FewtrialsError(
                f"The network diverged by step {self.context.memory.taken:,}. Lower step_size."
            )
