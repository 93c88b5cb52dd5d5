"""Saved states of a Gymnasium environment, for the Python loop."""

import random
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.engine.contracts import DROP, SAVE
from fewtrials.engine.loop import SEEDS, start_episode
from fewtrials.errors import FewtrialsError
from fewtrials.memory.record import LEAVE_OUT, RESTORES
from fewtrials.memory.steps import RETRACED, Step
from fewtrials.randomness import stream
from fewtrials.run.driving.gym_task import GymTask
from fewtrials.run.driving.recorder import LiveRecord
from fewtrials.run.environments import Env
from fewtrials.run.restores.plain import from_json, to_json
from fewtrials.run.restores.snapshots import (
    Copies,
    OwnSnapshots,
    Way,
    plain_compiled,
    quickest_way,
    reseed,
)

CHANGES = 3  # a trial goes on until the observation has changed so often
LONGEST_TRIAL = 30
TOLERANCE = 1e-7  # physics engines restart their solvers from slightly different guesses

# Work that costs real steps yields after each, so that the loop can stop it at the budget.
Work = Generator[None, None, Any]


class Saved(NamedTuple):
    snapshot: Any
    place: tuple[int, int, float]
    observation: Floats
    mask: Flags
    seeds: tuple[tuple[int, int], ...]


class UnfaithfulError(FewtrialsError):
    pass


class Restorer:
    """Before the agent's first step it chooses a way to restore, and tries it out."""

    task: GymTask
    record: LiveRecord

    def __init__(self, seed: int, first_seed: int) -> None:
        self.seed, self.first_seed = seed, first_seed
        self.way: Way | None = None  # None: reset with the same seed and replay the actions
        self.checks = 0  # the episodes that trying it out took
        self._is_checked = False
        self._baseline: tuple[int, Any] = 0, None  # a seed, and the snapshot after a reset with it
        self._slots: dict[int, Saved] = {}
        self._wanted: int | None = None  # waits a turn, so that a run can stop between episodes
        self._work: Iterator[None] | None = None
        self._was_open = False

    def serve(self, task: GymTask, record: LiveRecord) -> None:
        """Unfinished work is given up, because the environment may have been used since."""
        self.task, self.record, self._work = task, record, None

    def obey(self, task: GymTask, record: LiveRecord, slot: int, request: int) -> None:
        if request == SAVE:
            self._slots[slot] = self._saved()
        elif request == DROP:
            self._slots.pop(slot, None)
        elif slot not in self._slots:
            raise LookupError(f"The actor asked to restore slot {slot}, which is empty.")
        else:
            record.cut()
            self._wanted = slot

    def go_on(self) -> bool:
        if self._wanted is not None:
            saved, self._wanted = self._slots[self._wanted], None
            self._work, self._was_open = self._return(saved, self._noise()), False
        work, self._work = self._work, None
        if work is None or (self._was_open and not self.record.is_open()):  # it was cut meanwhile
            if self._is_checked:
                return False
            work = self._check()
        if next(work, True) is None:
            self._work, self._was_open = work, self.record.is_open()
        return True

    def state(self) -> Any:
        """The slots as JSON. Raises NotPlainError."""
        (seed, baseline), way = self._baseline, self.way
        slots = [
            (slot, way and way.changes(saved.snapshot, baseline), to_json(saved[1:]))
            for slot, saved in self._slots.items()
        ]
        return self._is_checked and [type(way).__name__, seed, self.checks, self._wanted, slots]

    def load(self, state: Any, env: Env) -> bool:
        """Take over the slots of a `state`, if the environment can be restored in the same way."""
        if not state:
            return False
        kind, seed, checks, wanted, slots = state
        env.reset(seed=seed)
        way = None if kind == "NoneType" else quickest_way(env)
        if type(way).__name__ != kind:
            return False
        baseline = way and way.take()
        self.way, self._baseline = way, (seed, baseline)
        self.checks, self._wanted, self._is_checked = checks, wanted, True
        self._slots = {
            slot: Saved(way and way.changed(baseline, changes), *from_json(rest))
            for slot, changes, rest in slots
        }
        return True

    def _saved(self) -> Saved:
        record = self.task.memory.record
        snapshot = self.way.take() if self.way else None
        sensed = record.observation.copy(), record.mask.copy()
        return Saved(snapshot, record.place(), *sensed, self.task.seeds)

    def _noise(self) -> int:
        memory = self.task.memory
        return stream(self.seed, f"branch {memory.taken} {memory.restores}").below(SEEDS)

    def _renew_noise(self, seed: int) -> None:
        reseed(self.task.env, seed)
        self.task.seeds += ((self.task.elapsed, seed),)

    def _return(self, saved: Saved, noise: int) -> Work:
        self.record.cut()
        if self.way:
            self.way.put_back(saved.snapshot)
            self.record.observation[:], self.record.mask[:] = saved.observation, saved.mask
            self.task.resume(saved.place[1], saved.observation)
            self.task.memory.record.branch(*saved.place)
            self.task.seeds = ()
        else:
            yield from self._retrace(saved)
        self._renew_noise(noise)

    def _retrace(self, saved: Saved) -> Work:
        memory, record = self.task.memory, self.record
        rows, row = [], saved.place[0]
        while row >= 0:
            rows.append(row)
            row = int(memory.record.steps.parent[row])
        (_, seed), *later = saved.seeds
        noises = dict(later)
        self.task.reset(seed, record.observation, record.mask)
        record.begin()
        memory.record.counts[RESTORES] += 1
        yield
        for depth, row in enumerate(reversed(rows)):
            self._expect(memory.record.steps.observation[row], depth)
            if depth in noises:
                self._renew_noise(noises[depth])
            self._write(self._step(int(memory.record.steps.action[row])))
            if not record.is_open():
                raise _not_repeatable(f"the episode ended early, at step {depth + 1}")
            yield
        self._expect(saved.observation, len(rows))

    def _expect(self, observation: Floats, depth: int) -> None:
        if not self._is_same(self.record.observation, observation):
            seen, before = map(self.task.sensor.decode, (self.record.observation, observation))
            raise _not_repeatable(f"after {depth} steps it showed {seen}, and before {before}")

    def _is_same(self, observation: Floats, other: Floats) -> bool:
        reach = TOLERANCE * (1 + abs(other)) * ~self.task.sensor.layout.whole
        return bool((abs(observation - other) <= reach).all())

    def _step(self, action: int) -> Step:
        observation, mask = self.record.observation, self.record.mask
        reward, terminated, truncated = self.task.step(action, observation, mask)
        return Step(action, reward, observation.copy(), mask.copy(), terminated, truncated)

    def _write(self, step: Step) -> None:
        self.record.add(step, RETRACED, 0.0, 0.0)

    def _check(self) -> Work:
        finished = self.task.memory.finished
        start_episode(self.task, self.record, self.first_seed)
        self.way = quickest_way(self.task.env)
        self._baseline = self.task.seeds[0][1], self.way and self.way.take()
        if plain_compiled(self.task.env) is None:  # else its state is all in one array
            yield
            try:
                yield from self._trial()
            except UnfaithfulError:
                if not isinstance(self.way, Copies):
                    raise
                self.way.give_up()
                self.way = None
                yield
                start_episode(self.task, self.record, self.first_seed)
                yield from self._trial()
            self.record.cut()
        self.checks += self.task.memory.finished - finished
        self._is_checked = True

    def _trial(self) -> Work:
        """Save, walk, return, and walk again with the same noise. The walks must be alike."""
        yield from self._walk(changes=1)  # so that a restore that only resets is found out
        if not self.record.is_open():
            start_episode(self.task, self.record, self.first_seed)
        saved, noise = self._saved(), self._noise()
        shared_noise = np.random.get_state(), random.getstate()
        self._renew_noise(noise)
        walk: list[Step] = yield from self._walk(CHANGES)
        # A snapshot that shares arrays with the environment is spoilt by its first use.
        for steps in (walk, walk[:1]) if isinstance(self.way, OwnSnapshots) else (walk,):
            yield from self._return(saved, noise)
            if self.way:
                np.random.set_state(shared_noise[0])
                random.setstate(shared_noise[1])
            for number, step in enumerate(steps):
                self._repeat(step, number)
                yield

    def _walk(self, changes: int) -> Work:
        record, guard, steps = self.record, self.task.guard, list[Step]()
        chance = stream(self.seed, f"trial {self.task.memory.taken}")
        first = record.observation.copy()
        while record.is_open() and len(steps) < LONGEST_TRIAL:
            allowed, before = np.flatnonzero(record.mask), record.observation.copy()
            action = int(allowed[chance.below(len(allowed))])
            steps.append(
                self._step(guard.steer(record.mask, action) if guard.controller else action)
            )
            self._write(steps[-1])
            changes -= (record.observation != before).any()
            yield
            if changes <= 0 and (record.observation != first).any():
                break
        return steps

    def _repeat(self, before: Step, number: int) -> None:
        step = self._step(before.action)
        alike = self._is_same(step.next_observation, before.next_observation)
        alike &= abs(step.reward - before.reward) <= TOLERANCE * (1 + abs(before.reward))
        if alike and (step.terminated, step.truncated) == (before.terminated, before.truncated):
            self._write(step)
            return
        # After a false restore nobody knows where the step began: it counts, but gets no row.
        counts = self.task.memory.record.counts
        counts[LEAVE_OUT] = self.way is not None
        self._write(step)
        counts[LEAVE_OUT] = 0
        self.record.cut()
        difference = f"step {number + 1} gave {self._told(step)}, and before {self._told(before)}"
        if self.way is None:
            raise _not_repeatable(difference)
        raise UnfaithfulError(
            "restore=True is refused: the environment's snapshot() and restore() are not faithful. "
            f"After a restore, {difference}. A snapshot must hold a copy of the whole state, and "
            "restore must leave it unchanged."
        )

    def _told(self, step: Step) -> str:
        ending = " (terminated)" * step.terminated + " (truncated)" * step.truncated
        seen = self.task.sensor.decode(step.next_observation)
        return f"{seen!s:.200} with reward {step.reward:g}{ending}"


def _not_repeatable(difference: str) -> UnfaithfulError:
    return UnfaithfulError(
        "restore=True is refused: the environment cannot be copied faithfully, and the same seed "
        f"and actions do not repeat an episode: {difference:.500}. Give it snapshot() and "
        "restore(snapshot), draw its noise from np_random, or leave restore out."
    )
