"""A simulated teacher, who is late, biased, tired and sometimes wrong, as people are."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewtrials.advice.advice import Advice
from fewtrials.advice.judge import Judge
from fewtrials.arrays import Flags, Floats
from fewtrials.errors import FewtrialsError
from fewtrials.memory.presses import Press
from fewtrials.settings import parse, setting
from fewtrials.spaces.actions import Actions
from fewtrials.spaces.sensor import Sensor


@dataclass(frozen=True)
class TeacherSettings:
    rate: float = setting(0.3, "Share of steps that are judged at first.", least=0, most=1)
    error: float = setting(0.1, "Share of judgements with the wrong sign.", least=0, most=1)
    delay: tuple[float, ...] = setting((0.2, 0.8), "Shortest and longest, in seconds.", least=0)
    bias: float = setting(0.0, "Share of blame that is left unsaid.", least=0, most=1)
    fatigue: float = setting(0.0, "Share of the rate that is lost a minute.", least=0, most=1)
    step_seconds: float = setting(0.15, "A step's length on the simulated clock.", above=0)
    seed: int | None = setting(None, "By default the run's.", least=0)
    name: str = setting("simulated", "Kept with each press.")


class SimulatedTeacher:
    """Give it to a run as `teacher=`. It holds no state, so it can teach many runs.

    `knows` is a policy, as a function of the observation, or a function of observation and action
    whose highest values mark the right actions. The settings are those of `TeacherSettings`.
    """

    def __init__(self, knows: Callable[..., Any], **settings: Any) -> None:
        if not callable(knows):
            raise FewtrialsError(
                "A simulated teacher needs a function of the observation, such as run.policy, or "
                f"of observation and action, not {knows!r:.200}."
            )
        self.knows, self.settings = knows, parse(TeacherSettings, settings)
        delay = self.settings.delay
        if len(delay) not in (1, 2) or delay[0] > delay[-1]:
            raise FewtrialsError(f"delay is one number, or the shortest and longest, not {delay}.")

    def __repr__(self) -> str:
        return f"<SimulatedTeacher with {self.settings}>"


class Watcher:
    """A simulated teacher at one run. Its clock moves by the steps, so nothing waits."""

    def __init__(
        self, teacher: SimulatedTeacher, advice: Advice, sensor: Sensor, actions: Actions
    ) -> None:
        self.settings, self.advice = teacher.settings, advice
        self._judge = Judge(teacher.knows, sensor, actions)
        self._random: np.random.Generator | None = None
        self._origin, self._steps, self._watched = 0.0, 0, 0
        self._coming: list[tuple[float, float]] = []  # a heap of times and values

    def clock(self) -> float:
        if not self._steps and (stored := self.advice.memory.stored):  # a loaded run goes on
            self._origin = float(self.advice.memory.record.steps.ended[stored - 1])
        return self._origin + self._steps * self.settings.step_seconds

    def before_step(self) -> None:
        self._steps += 1

    def after_step(self) -> None:
        memory = self.advice.memory
        row = memory.stored - 1
        if self.advice.lesson.teaching:
            self._consider(row)
        while self._coming and self._coming[0][0] <= memory.record.steps.ended[row]:
            time, value = heapq.heappop(self._coming)
            memory.presses.append(Press(time, value, self.settings.name, seen=row + 1))

    def _consider(self, row: int) -> None:
        settings, steps = self.settings, self.advice.memory.record.steps
        if self._random is None:
            seed = self.advice.seed if settings.seed is None else settings.seed
            self._random = np.random.default_rng([seed, row])
        judged, wrong, unsaid, moment, lateness = self._random.random(5).tolist()
        minutes = self._watched * settings.step_seconds / 60
        self._watched += 1
        if judged >= settings.rate * (1 - settings.fatigue) ** minutes:
            return
        value = self._verdict(steps.observation[row], int(steps.action[row]), steps.mask[row])
        value = -value if wrong < settings.error else value
        if value > 0 or (value < 0 and unsaid >= settings.bias):
            noticed = np.interp(moment, (0, 1), (steps.started[row], steps.ended[row]))
            delay = np.interp(lateness, (0, 1), (settings.delay[0], settings.delay[-1]))
            heapq.heappush(self._coming, (float(noticed + delay), value))

    def _verdict(self, vector: Floats, action: int, mask: Flags) -> float:
        """1 for a right action, -1 for a wrong one, and 0 where all are alike."""
        worth = self._judge(vector)
        if not np.ptp(worth[mask]):
            return 0.0
        return 1.0 if worth[action] >= worth[mask].max() else -1.0
