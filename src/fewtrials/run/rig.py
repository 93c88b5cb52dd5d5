"""A run whose loop belongs to the user's rig."""

from collections.abc import Callable
from typing import Any

from fewtrials.errors import FewtrialsError
from fewtrials.jit import bind
from fewtrials.memory.record import LEAVE_OUT, Record
from fewtrials.memory.steps import OVERRIDDEN, Step
from fewtrials.run.drivers import steered
from fewtrials.run.gym_task import checked_reward
from fewtrials.run.journal import Journal
from fewtrials.run.parts import Parts
from fewtrials.run.recorder import LiveRecord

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
        self._room, self._mask_given = 0, False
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
        if mask is not None or not (record.is_open() and self._mask_given):
            parts.actions.write_mask(mask, allowed)
        parts.guard.narrow(observation, allowed)
        if self.journal:
            self.journal.open()
        record.observation[:], record.mask[:] = vector, allowed
        self._stand() if record.is_open() else record.begin()
        parts.advice.lesson.quiet_until(time)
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
        if not self.pending:
            raise FewtrialsError("observe reports what followed an action. Call act first.")
        parts, record, (chosen, started) = self.parts, self.record, self.pending
        reward, observation, terminated, truncated = outcome
        vector, allowed = record.observation.copy(), record.mask.copy()
        try:
            reward = checked_reward(reward)
            action = chosen if executed is None else parts.actions.index(executed)
            parts.sensor.advance(observation, action, vector)
            parts.actions.write_mask(None if terminated else mask, allowed)
            if truncated and not terminated:
                parts.guard.narrow(observation, allowed)
        except FewtrialsError as error:
            raise FewtrialsError(f"At step {parts.memory.taken + 1:,}: {error}") from None
        record.observation[:], record.mask[:] = vector, allowed
        self.pending, self._mask_given = None, mask is not None
        step = Step(action, reward, record.observation, record.mask, terminated, truncated)
        if source is None:
            source = OVERRIDDEN if action != chosen else record.source
        record.write(step, source, started, time)
        try:
            if self.journal and write:
                self.journal.commit()
        finally:  # the step stays in memory, and is written with the next commit that succeeds
            parts.actor().observe(step)
            self._room -= 1
            if not self._room:
                self._make_room()
        parts.agent.check()
        if self.journal:
            self.journal.checkpoint_if_due()

    def _make_room(self) -> None:
        self._room = AHEAD
        self.record.reserve(AHEAD)
        self.parts.agent.reserve(AHEAD)
        self._stand = bind(Record.stand, self.parts.memory.record)
        self.parts.actor()  # compiled now, so that act need not wait for it
