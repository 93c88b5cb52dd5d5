"""Runs the loop a chunk at a time: compiled where task and agent allow, else as Python."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.engine.bound import is_compiled
from fewtrials.engine.contracts import RESET, Actor
from fewtrials.engine.loop import SEEDS, take_steps
from fewtrials.engine.slots import SimulationSlots, simulation_slots
from fewtrials.errors import FewtrialsError
from fewtrials.jit import bind
from fewtrials.memory.record import LEAVE_OUT
from fewtrials.memory.steps import LIVE, OVERRIDDEN, Step
from fewtrials.randomness import stream
from fewtrials.run.driving.gym_task import GymTask
from fewtrials.run.driving.recorder import LiveRecord
from fewtrials.run.environments import Env, time_limit
from fewtrials.run.parts import Parts
from fewtrials.run.restores.restorer import Restorer
from fewtrials.run.restores.slot_keeping import slots_in
from fewtrials.run.restores.snapshots import plain_compiled
from fewtrials.tasks.simulation import Simulation

PYTHON_CHUNK = 1024
COMPILED_CHUNK = 50_000  # short enough to answer Ctrl-C at once
KEPT_COMPILED_STEPS = 100_000
LEAST_ROOM = 16  # the lengths of shorter arrays are compiled into the loop


class Driver(Protocol):
    def advance(self, steps: int, episodes: int) -> None:
        """Take at least one step towards those counts, and return within a moment."""

    def pause(self) -> None:
        """Return from `advance` as soon as the present step is done."""


def simulation_of(env: Env, parts: Parts, limit: int | None) -> Simulation | None:
    """The environment's compiled twin, if nothing in the run needs Python at each step."""
    inner = plain_compiled(env)
    if inner is None or inner.render_mode == "human":
        return None
    simple = parts.settings.history == 1 and not parts.guard.is_active()
    fits = inner.width == parts.sensor.layout.width  # a grid is shown as its digest
    return inner.simulation(limit) if simple and fits else None


def driver_for(
    env: Env, parts: Parts, clock: Callable[[], float], commit: Callable[[], None] | None
) -> Driver:
    first_seed = stream(parts.settings.seed, "episodes").below(SEEDS)
    simulation = simulation_of(env, parts, time_limit(env))
    if simulation is not None and is_compiled(parts.agent.actor) and not parts.is_attended():
        slots = slots_in(env, parts, simulation_slots(simulation))
        return CompiledDriver(simulation, parts, first_seed, commit, slots)
    restorer = slots_in(env, parts, Restorer(parts.settings.seed, first_seed))
    return PythonDriver(env, parts, first_seed, LiveRecord(parts.memory, clock, commit), restorer)


class CompiledDriver:
    def __init__(
        self,
        task: Simulation,
        parts: Parts,
        first_seed: int,
        commit: Callable[[], None] | None,
        slots: SimulationSlots | None,
    ) -> None:
        self.task, self.parts, self.first_seed, self.commit = task, parts, first_seed, commit
        self.slots = () if slots is None else (slots,)
        self._bound: tuple[object, object, Callable[..., None]] | None = None

    def advance(self, steps: int, episodes: int) -> None:
        memory, agent = self.parts.memory, self.parts.agent
        # Chunks start small, so that a short run reserves little.
        chunk = min(steps - memory.taken, max(PYTHON_CHUNK, min(memory.taken, COMPILED_CHUNK)))
        keep = self.parts.settings.keep_steps or agent.needs_steps
        room = chunk if keep else max(0, min(chunk, KEPT_COMPILED_STEPS - memory.taken))
        memory.record.counts[LEAVE_OUT] = not room
        chunk = room or chunk
        memory.reserve(max(room, LEAST_ROOM), max(chunk, LEAST_ROOM))
        agent.reserve(max(chunk, LEAST_ROOM))
        record, stored, finished = memory.record, memory.stored, memory.finished
        if self._bound is None or self._bound[0] is not agent.actor or self._bound[1] is not record:
            fixed = self.task, agent.actor, record, self.first_seed
            loop = bind(take_steps, *fixed, later=(0, 0, *self.slots), specialise=True)
            self._bound = agent.actor, record, loop
        self._bound[2](memory.taken + chunk, episodes, *self.slots)
        self._check_numbers(stored, finished)
        if self.commit:
            self.commit()

    def pause(self) -> None:
        pass

    def _check_numbers(self, stored: int, finished: int) -> None:
        memory, record = self.parts.memory, self.parts.memory.record
        rows = slice(stored, memory.stored)
        sums = record.steps.reward[rows] + record.steps.next_observation[rows].sum(axis=1)
        totals = record.episodes.total[finished : memory.finished]
        if not np.isfinite(
            sums.sum() + totals.sum() + record.rewards.sum() + self.task.state.sum()
        ):
            wrong = np.flatnonzero(~np.isfinite(sums))
            when = (
                f"At step {memory.taken - len(sums) + wrong[0] + 1:,}"
                if len(wrong)
                else f"By step {memory.taken:,}"
            )
            raise FewtrialsError(f"{when}: the task's state or reward holds NaN or infinity.")


class PythonDriver:
    def __init__(
        self, env: Env, parts: Parts, first_seed: int, record: LiveRecord, slots: Restorer | None
    ) -> None:
        self.parts, self.first_seed, self.record, self.slots = parts, first_seed, record, slots
        self.task = GymTask(env, parts.sensor, parts.guard, parts.memory)
        if slots:
            slots.serve(self.task, record)

    def advance(self, steps: int, episodes: int) -> None:
        parts, record = self.parts, self.record
        chunk = min(steps - parts.memory.taken, PYTHON_CHUNK)
        parts.memory.record.counts[LEAVE_OUT] = 0
        record.reserve(chunk)
        parts.agent.reserve(chunk)
        record.paused = False
        actor, last = steered(parts, record, self.slots), parts.memory.taken + chunk
        take_steps(self.task, actor, record, self.first_seed, last, episodes, self.slots)
        self.task.raise_refusal()

    def pause(self) -> None:
        self.record.paused = True


def steered(parts: Parts, record: LiveRecord, slots: Restorer | None = None) -> Actor:
    """The agent's actor, overruled in the first episodes if the user gave a controller."""
    return _Steered(parts, record, slots) if parts.guard.controller else parts.actor()


class _Steered:
    def __init__(self, parts: Parts, record: LiveRecord, slots: Restorer | None) -> None:
        self.parts, self.record, self.slots, self.actor = parts, record, slots, parts.actor()

    def act(self, observation: Floats, mask: Flags) -> int:
        action = self.actor.act(observation, mask)
        episodes = self.parts.memory.finished - (self.slots.checks if self.slots else 0)
        driven = episodes < self.parts.settings.controller_episodes and action >= RESET
        self.record.source = OVERRIDDEN if driven else LIVE
        return self.parts.guard.steer(mask, action) if driven else action

    def observe(self, step: Step) -> None:
        self.actor.observe(step)

    def cut(self, observation: Floats, mask: Flags) -> None:
        self.actor.cut(observation, mask)
