"""Brings a person's presses to the run's advice, and the advice to the agent."""

import numbers
import threading
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np

from fewtrials.advice.judge import Refiner
from fewtrials.advice.teacher import SimulatedTeacher, Watcher
from fewtrials.arrays import Flags, Floats
from fewtrials.errors import FewtrialsError
from fewtrials.memory.presses import Press, Showing
from fewtrials.memory.steps import Step
from fewtrials.run.lessons.timing import Timing
from fewtrials.settings import finite

if TYPE_CHECKING:
    from fewtrials.run.parts import Parts

ADVISED_AGENTS = "'auto', 'tamer', 'sarsa' and 'q-learning'"
LARGEST_VALUE = 1e12
LONGEST_NAME = 1000
MOST_SHOWN = 10_000


class Teaching:
    """It is also the actor that Python calls while somebody attends to each step."""

    def __init__(self, parts: "Parts", refiner: Refiner | None, teacher: Any) -> None:
        # Weak, so that a finished run's steps are freed at once and not by the cycle collector.
        self.parts: Parts = weakref.proxy(parts)
        self.advice, self.lesson = parts.advice, parts.advice.lesson
        self.refiner, self.timing = refiner, Timing(parts.advice)
        self.watcher: Watcher | None = None
        if isinstance(teacher, SimulatedTeacher):
            self.watcher = Watcher(teacher, self.advice, parts.sensor, parts.actions)
        elif teacher is not None:
            raise FewtrialsError(f"teacher must be a SimulatedTeacher, not {teacher!r:.200}.")
        self.lock = threading.RLock()  # a button's press may come from another thread
        self._heeded = self.advice.revision
        self._numbers: dict[str, int] = {}  # of the presses, by key
        self._keys_read = 0

    def is_attended(self) -> bool:
        """Whether steps need Python, and a time on the clock."""
        parts = self.parts
        untaught = not (parts.agent.practising or self.advice.given)
        expected = self.lesson.teaching and (untaught or bool(parts.memory.presses))
        return bool(expected or self.watcher or self.refiner)

    def number_of(self, key: str) -> int | None:
        presses = self.parts.memory.presses
        for number in range(self._keys_read, len(presses)):
            self._numbers.setdefault(presses[number].key, number)
        self._keys_read = len(presses)
        return self._numbers.get(key) if key else None

    def press(
        self, value: Any, time: float, teacher: Any, key: Any, step: Any = None, shown: Any = ()
    ) -> Press:
        """A checked press, not yet on record."""
        stored = self.parts.memory.stored
        if abs(number := finite("A press", value)) > LARGEST_VALUE:
            raise FewtrialsError(f"A press is at most {LARGEST_VALUE:g} in size, not {value!r}.")
        if step is not None:
            if not isinstance(step, numbers.Integral) or not -stored <= int(step) < stored:
                raise FewtrialsError(f"step is one of the {stored:,} stored steps, not {step!r}.")
            step = int(step) % stored
        names = _name("teacher", teacher), _name("key", key)
        return Press(time, number, *names, step=step, seen=stored, shown=_showings(shown, stored))

    def latest(self, key: str | None) -> int:
        """The number of the press with that key, or of the last one that still counts."""
        presses = self.parts.memory.presses
        if key is None:
            standing = (n for n in reversed(range(len(presses))) if not presses[n].undone)
            number = next(standing, None)
        else:
            number = self.number_of(_name("key", key))
        if number is None:
            raise FewtrialsError(f"There is no press {f'{key!r} ' if key else ''}to undo.")
        return number

    def catch_up(self) -> None:
        """Learn from the presses so far, and let the agent know."""
        if not self.parts.agent.takes_advice:
            return
        if self.advice.is_behind():
            self.advice.catch_up()
        if self._heeded != self.advice.revision:
            self._heeded = self.advice.revision
            self.parts.agent.heed()

    def act(self, observation: Floats, mask: Flags) -> int:
        if self.watcher:
            self.watcher.before_step()
        self._arrive(observation)
        return self.parts.own_actor().act(observation, mask)

    def observe(self, step: Step) -> None:
        if self.watcher:
            self.watcher.after_step()
        if step.terminated:
            self.catch_up()
        else:
            self._arrive(step.next_observation)
        self.parts.own_actor().observe(step)

    def cut(self, observation: Floats, mask: Flags) -> None:
        self.parts.own_actor().cut(observation, mask)

    def _arrive(self, observation: Floats) -> None:
        if self.refiner:
            self.refiner.visit(observation)
        self.catch_up()


def _name(what: str, name: Any) -> str:
    if not isinstance(name, str | numbers.Integral) or len(str(name)) > LONGEST_NAME:
        raise FewtrialsError(f"{what} is text of up to {LONGEST_NAME} letters, not {name!r:.200}.")
    return str(name)


def _showings(shown: Any, stored: int) -> tuple[Showing, ...]:
    try:
        rows, appeared, left = np.array(shown, np.float64).reshape(len(shown), 3).T
        ordered = np.isfinite(appeared - left) & (appeared >= left)
        fits = len(rows) <= MOST_SHOWN and (ordered & (rows >= 0) & (rows < stored)).all()
    except (TypeError, ValueError):
        fits = False
    if not fits:
        raise FewtrialsError(
            "shown lists stored steps as (row, seconds since it appeared, seconds since it left), "
            f"not {shown!r:.200}."
        )
    return tuple(zip(rows.astype(int).tolist(), appeared.tolist(), left.tolist(), strict=True))
