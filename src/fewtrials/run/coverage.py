"""How well a run's stored steps cover the task, and one state of it."""

import functools
import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewtrials.arrays import Floats
from fewtrials.learners.support import BLOCK, Nearby, Tried, nearby, sample, tried
from fewtrials.memory.episodes import CUT
from fewtrials.memory.store import Memory
from fewtrials.run.parts import Parts

UNUSUAL = 0.01  # a state is supported unless it is more remote than all but this share of the log


@dataclass(frozen=True)
class Support:
    """What the stored steps say about one state. It is true if they support an answer there."""

    # Discrete: 1 for a known state. Real numbers: the share of stored states that lie in thinner
    # data than this one, so about 0.5 for a typical state and 0 for one far from all.
    level: float
    actions: dict[Any, int]  # how often each action was taken there, or among the neighbours

    def __bool__(self) -> bool:
        return self.level >= UNUSUAL

    def __float__(self) -> float:
        return self.level


@dataclass(frozen=True)
class Coverage:
    states: int | None  # that have an action; None for real numbers
    pairs: int | None  # of a state and an action that was tried there
    share: float  # of the actions that are supported, on average over the states
    unknown_states: int | None  # reached, not terminal, and never acted in
    actions: dict[str, int]  # how often each was taken
    step_reward: float  # the mean of the log's own steps
    # Both are None if the steps do not join up into episodes.
    log_return: float | None  # the mean of the log's own episodes
    estimated_return: float | None

    def __str__(self) -> str:
        text = f"Coverage: near a logged state the log tries {self.share:.0%} of the actions."
        if self.states is not None:
            text = (
                f"Coverage: {self.states:,} states, {self.pairs:,} state-action pairs "
                f"({self.share:.0%} of the possible)"
            )
            text += f"; {self.unknown_states:,} more reached only." if self.unknown_states else "."
        if self.log_return is None:
            return (
                f"{text}\nThe rows do not join up into episodes, so no return can be told; a "
                f"logged step earns {self.step_reward:.5g} on average.\nFor the returns, keep the "
                "rows in order, or add episode and step columns."
            )
        estimate = "unknown" if self.estimated_return is None else f"{self.estimated_return:.5g}"
        return f"{text}\nEstimated return {estimate}; the log's own is {self.log_return:.5g}."


class Evidence:
    """The stored steps of one moment, arranged for asking."""

    def __init__(self, parts: Parts) -> None:
        self.steps, self.actions = parts.memory.steps, parts.actions
        discrete = parts.sensor.layout.discrete
        self.seen: Tried | Nearby = tried(self.steps)[0] if discrete else nearby(self.steps)
        self.taken = np.bincount(self.steps.action, minlength=self.actions.count)

    def support(self, vector: Floats) -> Support:
        if isinstance(self.seen, Tried):
            state = self.seen.states.find(vector)
            level, counts = float(state >= 0), self.seen.counts[state] * (state >= 0)
        else:
            points, reach = self.seen.nearest(vector[None])
            level = float((self.typical[1] >= reach[0] * (1 - 1e-9)).mean())
            counts = np.bincount(self.seen.actions[points[0]])
        return Support(level, {self.name(n): int(counts[n]) for n in np.flatnonzero(counts)})

    def name(self, index: Any) -> Any:
        action = self.actions.decode(int(index))
        return tuple(action.ravel().tolist()) if isinstance(action, np.ndarray) else action

    @functools.cached_property
    def typical(self) -> tuple[float, Floats]:
        """At some stored states: how many actions are tried nearby, and how far that reaches."""
        assert isinstance(self.seen, Nearby)
        states = self.steps.observation[sample(len(self.steps.action), 4 * BLOCK)]
        points, reach = self.seen.nearest(states)
        return float(np.mean([len(set(row)) for row in self.seen.actions[points].tolist()])), reach


_known: weakref.WeakKeyDictionary[Parts, Evidence] = weakref.WeakKeyDictionary()


def evidence(parts: Parts) -> Evidence:
    if parts not in _known or len(_known[parts].steps.action) != parts.memory.stored:
        _known[parts] = Evidence(parts)
    return _known[parts]


def coverage(parts: Parts) -> Coverage:
    own, scattered = evidence(parts), bool(parts.origin and parts.origin.scattered)
    states = pairs = unknown = None
    if isinstance(own.seen, Tried):
        states, pairs = len(own.seen.counts), int(np.count_nonzero(own.seen.counts))
        left = own.steps.next_observation[own.steps.truncated & ~own.steps.terminated]
        unknown = int(own.seen.numbers(left).max(initial=states - 1)) + 1 - states
        usual = pairs / states
    else:
        usual = own.typical[0]
    return Coverage(
        states=states,
        pairs=pairs,
        share=usual / parts.actions.count,
        unknown_states=unknown,
        actions={str(own.name(n)): int(times) for n, times in enumerate(own.taken)},
        step_reward=float(own.steps.reward.mean()),
        log_return=None if scattered else _mean_return(parts.memory),
        estimated_return=None if scattered else parts.agent.expected_return(),
    )


def _mean_return(memory: Memory) -> float:
    """Without branches, or the one episode in which a log stops.

    Where many episodes are cut, leaving them out would count only those that end soon.
    """
    episodes = memory.episodes
    cut = episodes.ending == CUT
    spared = not cut.all() and (memory.restores or cut.sum() == 1)
    return float((episodes.total[~cut] if spared else episodes.total).mean())
