"""The part of a run that a person teaches through."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from fewtrials.memory.presses import Press, Showing
from fewtrials.run.lessons.teaching import ADVISED_AGENTS
from fewtrials.run.lessons.timing import RECENT
from fewtrials.run.parts import Parts
from fewtrials.run.storage.journal import Journal
from fewtrials.settings import finite


class Teachable(ABC):
    """Each of these calls may come from any thread, and is in the run file when it returns."""

    parts: Parts
    journal: Journal | None
    clock: Callable[[], float]
    _training = False  # `train` is running, so its loop does the learning

    @property
    def presses(self) -> tuple[Press, ...]:
        """All feedback so far, raw and in the order of arrival."""
        return tuple(self.parts.memory.presses)

    def feedback(
        self,
        value: float,
        *,
        time: float | None = None,
        teacher: str = "",
        key: str = "",
        step: int | None = None,
        shown: Sequence[Showing] = (),
    ) -> None:
        """A press: positive for praise, negative for blame. Two with the same `key` count once.

        The steps shortly before `time` (now, by default) share it. `step` names the one stored
        step that it is about instead; -1 is the last. `shown` says when steps were on a screen.
        """
        teaching, pressed = self.parts.teaching, self._now(time)  # before any wait for the lock
        with teaching.lock:
            press = teaching.press(value, pressed, teacher, key, step, shown)
            if not self._training:
                in_step = self._is_in_step()
                if time is None:
                    press = teaching.timing.placed(press, in_step)
                if not in_step and (time is None or 0 <= self.clock() - pressed < RECENT):
                    teaching.lesson.quiet_until(self.clock())  # the steps share the run's clock
            self._take(press)
            teaching.timing.answered = self.clock()

    def demonstrate(
        self, action: Any = None, *, step: int = -1, teacher: str = "", key: str = ""
    ) -> None:
        """Show the right action for a stored step: by default, the one that the last step took."""
        parts = self.parts
        with parts.teaching.lock:
            press = parts.teaching.press(1.0, self.clock(), teacher, key, step)
            taken = int(parts.memory.record.steps.action[press.step])
            self._take(
                press._replace(action=taken if action is None else parts.actions.index(action))
            )

    def undo(self, key: str | None = None) -> None:
        """Take back the press with that key, or the last one. Ĥ is as if it had never been made."""
        teaching = self.parts.teaching
        with teaching.lock:
            number = teaching.latest(key)
            if not self.parts.memory.presses[number].undone:
                with self._kept(number):
                    teaching.lesson.undo(number)

    @property
    def teaching(self) -> bool:
        """Whether somebody is watching. A step taken while it is off gets no share of a press."""
        return self.parts.advice.lesson.teaching

    @teaching.setter
    def teaching(self, on: bool) -> None:
        with self.parts.teaching.lock, self._kept():
            self.parts.advice.lesson.switch(bool(on))

    @property
    def practising(self) -> bool:
        """Whether the agent learns from reward. Only `tamer` can do without."""
        return self.parts.agent.practising

    @practising.setter
    def practising(self, on: bool) -> None:
        with self.parts.teaching.lock, self._kept():
            self.parts.agent.practising = bool(on)

    def _take(self, press: Press) -> None:
        teaching, presses = self.parts.teaching, self.parts.memory.presses
        if teaching.number_of(press.key) is None:
            with self._kept(number := len(presses)):
                presses.append(press)
            teaching.timing.unchecked.append(number)
            self._warn_of_useless_presses()
        elif self.journal and not self._training:  # the first try may have failed to be written
            self.journal.keep()

    def _warn_of_useless_presses(self) -> None:
        causes = self.parts.teaching.timing.faults()
        if not self.parts.agent.takes_advice:
            causes = {
                f"nothing: the agent {self.parts.settings.agent!r} takes no advice. This run can "
                f"be given as advice= to one of {ADVISED_AGENTS}"
            }
        for cause in causes:
            warnings.warn(f"A press is kept but teaches {cause}.", stacklevel=4)

    @contextmanager
    def _kept(self, press: int | None = None) -> Iterator[None]:
        """Write what the block changes, and learn from it."""
        try:
            if self.journal is None:
                yield
                return
            with self.journal.lock:
                yield
                if not self._training:
                    self.journal.keep()
                elif press is not None:
                    self.journal.keep_press(press)
        finally:
            if not self._training:
                self.parts.teaching.catch_up()

    @contextmanager
    def _teaching_in_loop(self) -> Iterator[None]:
        teaching = self.parts.teaching
        with teaching.lock:
            teaching.catch_up()
            self._training = True
        try:
            yield
        finally:
            with teaching.lock:
                self._training = False
        with teaching.lock:
            teaching.catch_up()
            if self.parts.agent.takes_advice:
                self._warn_of_useless_presses()

    def _now(self, time: float | None) -> float:
        return self.clock() if time is None else finite("time", time)

    @abstractmethod
    def _is_in_step(self) -> bool:
        """Whether an action was given out and its outcome is still to come."""
