"""Presses whose time does not suit the steps: they are placed if that is clear, or reported."""

import math

from fewtrials.advice.advice import Advice
from fewtrials.advice.credit import Uniform
from fewtrials.memory.presses import Press

# Seconds.
HASTY = 0.1  # between presses; hardly a hand is that quick
AT_ONCE = 0.01  # from a press to the end of the next step
RECENT = 60  # a press that is at most that old has its time from the run's own clock
ANOTHER_CLOCK = 3600  # from the last step

MOST_SHARING = 100  # steps among which a press still tells something
WAYS_OUT = "or use step=-1 or credit='previous' for the step just taken"


class Timing:
    def __init__(self, advice: Advice) -> None:
        self.memory, self.lesson = advice.memory, advice.lesson
        self.answered = -math.inf  # when the last call of `feedback` returned
        self.unchecked: list[int] = []  # presses that `faults` has yet to judge
        self._racing = False

    def placed(self, press: Press, in_step: bool) -> Press:
        """A press made "now" that cannot be a person's late answer is about the present step."""
        stored = self.memory.stored
        if press.step is not None or press.shown or self.lesson.delay is None or not stored:
            return press
        if self._is_on_another_clock(press) or self._is_from_a_program(press):
            return press._replace(step=stored if in_step else stored - 1)
        return press

    def faults(self) -> set[str]:
        """How little the new presses teach, and why, where that is far less than was meant."""
        causes, waiting = set(), []
        for number in self.unchecked:
            press, reached = self.memory.presses[number], self.lesson.reached.get(number)
            if press.undone or press.shown or press.step is not None:
                continue
            if reached is None and not self._is_on_another_clock(press):
                waiting.append(number)
            elif not reached:
                causes.add(
                    "nothing: no watched step lies within its delay. Give the press and the steps "
                    f"times on one clock, {WAYS_OUT}"
                )
            elif reached > MOST_SHARING:
                causes.add(
                    f"little: over {MOST_SHARING} steps lie within its delay, and they share it. "
                    f"Take the steps more slowly, {WAYS_OUT}"
                )
        self.unchecked = waiting
        return causes

    def _is_on_another_clock(self, press: Press) -> bool:
        ended = self.memory.steps.ended
        return len(ended) > 0 and abs(press.time - ended[-1]) > ANOTHER_CLOCK

    def _is_from_a_program(self, press: Press) -> bool:
        """One that judges each step at once, in a loop that no person could follow."""
        if self.lesson.delay != Uniform() or not self.lesson.teaching:
            return False  # the user has said how late presses come
        steps = self.memory.steps
        racing = self._racing or 0 < steps.ended[-1] - self.answered < AT_ONCE
        self._racing = bool(racing and press.time - self.answered < HASTY)
        return self._racing or bool(0 <= press.time - steps.started[0] < Uniform().shortest)
