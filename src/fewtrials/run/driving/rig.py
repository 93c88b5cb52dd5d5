"""A run whose loop belongs to the user's rig."""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from fewtrials.arrays import Flags
from fewtrials.errors import FewtrialsError
from fewtrials.jit import bind
from fewtrials.memory.record import LEAVE_OUT, Record
from fewtrials.memory.steps import OVERRIDDEN, Step
from fewtrials.run.driving.drivers import steered
from fewtrials.run.driving.gym_task import checked_reward
from fewtrials.run.driving.interrupts import Interrupts
from fewtrials.run.driving.recorder import LiveRecord
from fewtrials.run.parts import Parts
from fewtrials.run.storage.journal import Journal

AHEAD = 256  # steps that room is made for at a time


class Rig:
    """Input is checked in spare buffers first, so a refused call changes nothing."""

    def __init__(self, parts: Parts, journal: Journal | None, clock: Callable[[], float]) -> None:
        if parts.settings.restore:
            raise FewtrialsError(
                "restore=True needs an environment to save and restore, and act and observe have "
                "none. Leave it out, or wrap the rig as a gymnasium.Env and use train."
            )
        self.parts, self.journal = parts, journal
        self.record = LiveRecord(parts.memory, clock, None)
        self.pending: tuple[int, float] | None = None  # the action that was given out, and when
        self._offered: Flags | None = None  # the mask that came with the last observation
        self._stopped = False  # the last `observe` raised after it had stored its step
        self._begun: Journal | None = None
        parts.memory.record.counts[LEAVE_OUT] = 0
        self._make_room()

    def act(self, observation: Any, mask: Any, time: float) -> Any:
        if self.pending:
            raise FewtrialsError(
                "act was called twice. Report the outcome with observe, or call abandon."
            )
        parts, record = self.parts, self.record
        vector, allowed = parts.memory.record.origin.copy(), record.mask.copy()
        if record.is_open():
            parts.sensor.reread(observation, vector)
        else:
            parts.sensor.start(observation, vector)
        if mask is None and record.is_open() and self._offered is not None:
            mask = self._offered
        parts.actions.write_mask(mask, allowed)
        parts.guard.narrow(observation, allowed)
        self._get_ready()
        record.observation[:], record.mask[:] = vector, allowed
        self._stand() if record.is_open() else record.begin()
        parts.advice.lesson.quiet_until(time)
        with parts.learning():
            self.pending = steered(parts, record).act(record.observation, record.mask), time
        return parts.actions.decode(self.pending[0])

    def observe(
        self,
        outcome: tuple[Any, Any, bool, bool],
        executed: Any,
        mask: Any,
        time: float,
        source: int | None,
        write: bool,
    ) -> None:
        if not (self.pending or self._stopped):
            raise FewtrialsError("observe reports what followed an action. Call act first.")
        with Interrupts(has_file=self.journal is not None):
            if self.pending:
                step = self._checked(self.pending[0], outcome, executed, mask)
                if source is None:
                    source = OVERRIDDEN if step.action != self.pending[0] else self.record.source
                self.record.write(step, source, self.pending[1], time)
                self.pending, self._stopped = None, True
                self._learn(step, write)
            if self.journal:
                self._finish_writing(self.journal)
            if self._room <= 0:
                self._make_room()
        self._stopped = False

    def _checked(
        self, chosen: int, outcome: tuple[Any, Any, bool, bool], executed: Any, mask: Any
    ) -> Step:
        """The step, with what followed it in the record's buffers."""
        parts, record = self.parts, self.record
        reward, observation, terminated, truncated = outcome
        vector, allowed = record.observation.copy(), record.mask.copy()
        try:
            reward = checked_reward(reward)
            action = chosen if executed is None else parts.actions.index(executed)
            parts.sensor.advance(observation, action, vector)
            parts.actions.write_mask(None if terminated else mask, allowed)
        except FewtrialsError as error:
            raise FewtrialsError(f"At step {parts.memory.taken + 1:,}: {error}") from None
        self._offered = None if mask is None else allowed.copy()
        if not terminated:
            with suppress(Exception):  # the step is sound, and the next `act` meets the same fault
                parts.guard.narrow(observation, allowed)
        record.observation[:], record.mask[:] = vector, allowed
        return Step(action, reward, record.observation, record.mask, terminated, truncated)

    def _learn(self, step: Step, write: bool) -> None:
        self._room -= 1
        if self.journal and write:
            self.journal.try_commit()
        if not self.parts.torn:  # or else it learns the step when it is mended
            with self.parts.learning():
                self.parts.actor().observe(step)
            self.parts.agent.check()
            if step.terminated or step.truncated or self.parts.agent.may_pause():
                self.parts.use_pause()

    def _finish_writing(self, journal: Journal) -> None:
        try:
            journal.catch_up()
        except FewtrialsError as error:
            raise FewtrialsError(
                f"{error} The step is kept in memory. Repeat this call or go on once there is "
                "room, or move the run with write_to(path)."
            ) from error

    def _get_ready(self) -> None:
        """No action is given out unless its step can be kept."""
        journal, self._stopped = self.journal, False
        if self._room <= 0 or self._agent is not self.parts.agent:
            self._make_room()
        if journal and (journal is not self._begun or journal.is_behind() or not journal.is_open()):
            journal.begin(in_haste=True)
            self._begun = journal

    def _make_room(self) -> None:
        self._room, self._agent = AHEAD, self.parts.agent
        self.record.reserve(AHEAD)
        self._agent.reserve(AHEAD)
        self._stand = bind(Record.stand, self.parts.memory.record)
        self.parts.actor()  # compiled now, so that act need not wait for it


def warm_up(parts: Parts) -> None:
    """Load or compile what a rig calls, so that the first `act` is as quick as any other."""
    if not parts.settings.restore and parts.memory.stored == parts.memory.taken:
        Rig(parts, None, float)
        import_module("filelock")  # the first `act` after `load` takes the lock of the file
