"""Plays episodes with the policy, whose steps are not learned from."""

import math
import operator
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fewtrials.arrays import Flags, Floats
from fewtrials.engine.contracts import Task
from fewtrials.engine.loop import SEEDS, take_steps
from fewtrials.jit import bind
from fewtrials.memory.record import LEAVE_OUT
from fewtrials.memory.steps import Step
from fewtrials.memory.store import Memory
from fewtrials.randomness import stream
from fewtrials.run.driving.drivers import COMPILED_CHUNK, simulation_of
from fewtrials.run.driving.gym_task import GymTask
from fewtrials.run.driving.recorder import LiveRecord
from fewtrials.run.driving.trial import Trial
from fewtrials.run.environments import Env, time_limit
from fewtrials.run.parts import Parts

Player = Callable[[int, int], None]  # goes on until so many steps or episodes are counted


@dataclass
class _Following:
    act: Callable[[Floats, Flags], int]

    def observe(self, step: Step) -> None:
        pass

    def cut(self, observation: Floats, mask: Flags) -> None:
        pass


class Arena:
    """Set up once, it can score a run at many points of its training for little more than the
    steps. Every `play` starts from the same episodes, and `memory` then holds them."""

    def __init__(
        self, parts: Parts, env: Env, seed: int, cap: int | None, usual_cap: int, most_episodes: int
    ) -> None:
        """`usual_cap` holds where there is neither a `cap` nor a time limit."""
        parts.guard.require_functions()
        self._parts, self._env, self._own_limit = parts, env, time_limit(env)
        self._limit = int(min(cap or self._own_limit or usual_cap, self._own_limit or math.inf))
        self._first_seed = stream(seed, "test").below(SEEDS)
        self._simulation = simulation_of(env, parts, self._limit)
        self._bound: tuple[Any, Player] | None = None
        self.memory = Memory(parts.context.layout.width, parts.actions.count)
        self.memory.reserve(0, most_episodes)
        self.memory.record.counts[LEAVE_OUT] = 1
        self._blank_counts = self.memory.record.counts.copy()
        self.trial: Trial | None = None

    def play(self, episodes: int) -> Floats:
        """Their returns."""
        self._parts.settle()
        memory, player = self.memory, self._player()
        memory.record.counts[:] = self._blank_counts
        try:
            while memory.finished < episodes:
                player(memory.taken + COMPILED_CHUNK, episodes)
        finally:
            self._parts.evaluation_steps += memory.taken
        return memory.record.episodes.total[:episodes].copy()

    def capped(self) -> int:
        """How many of those episodes the cap cut short."""
        if self._limit == self._own_limit:
            return 0
        return int((self.memory.episodes.length == self._limit).sum())

    def _player(self) -> Player:
        parts = self._parts
        if parts.is_offline() or (parts.origin and parts.origin.inferred):
            self.trial = Trial(parts, self._env, self.memory, self._limit)
            return self._python_player(self.trial, self.trial.act, self.trial.task)
        greedy: Any = parts.agent.greedy()
        if self._simulation is None or greedy is None:
            task = GymTask(self._env, parts.spare_sensor(), parts.guard, self.memory, self._limit)
            return self._python_player(task, parts.agent.policy, task)
        if self._bound is None or not _has_same_parts(greedy, self._bound[0]):
            fixed = self._simulation, greedy, self.memory.record, self._first_seed
            self._bound = greedy, bind(take_steps, *fixed, later=(0, 0))
        return self._bound[1]

    def _python_player(
        self, task: Task, act: Callable[[Floats, Flags], int], inner: GymTask
    ) -> Player:
        following, record = _Following(act), LiveRecord(self.memory, time.time, None)
        record.reserve(0)

        def play(steps: int, episodes: int) -> None:
            record.paused = False
            take_steps(task, following, record, self._first_seed, steps, episodes)
            inner.raise_refusal()

        return play


def _has_same_parts(first: Any, second: Any) -> bool:
    return type(first) is type(second) and all(map(operator.is_, first, second))
