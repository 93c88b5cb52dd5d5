"""The record as the Python loop uses it: with a clock, and with commits to the run file."""

from collections.abc import Callable
from time import perf_counter

from fewtrials.engine.bound import STEP
from fewtrials.jit import bind
from fewtrials.memory.record import DEPTH, FINISHED, RESETS, TAKEN, Record
from fewtrials.memory.steps import LIVE, Step
from fewtrials.memory.store import Memory

SLOW_STEP = 0.005  # seconds; such a step is committed before the next begins
COMMIT_EVERY = 0.05


class LiveRecord:
    """It asks the loop to pause after each commit, which is when the driver does its chores."""

    def __init__(
        self, memory: Memory, clock: Callable[[], float], commit: Callable[[], None] | None
    ) -> None:
        self.memory, self.clock, self.commit = memory, clock, commit
        self.observation, self.mask = memory.record.observation, memory.record.mask
        self.source = LIVE
        self.paused = False
        self._counts = memory.record.counts.data
        self._record: Record | None = None
        self._stamp, self._last_step = clock(), perf_counter()
        self._last_commit = self._last_step

    def reserve(self, steps: int) -> None:
        self.memory.reserve(steps, steps)
        if self._record is not self.memory.record:
            self._record = self.memory.record
            self._begin = bind(Record.begin, self._record)
            self.write = bind(Record.add, self._record, later=(STEP, 0, 0.0, 0.0))

    def is_short_of(self, steps: int, episodes: int) -> bool:
        counts = self._counts
        return counts[TAKEN] < steps and counts[FINISHED] < episodes and not self.paused

    def is_open(self) -> bool:
        return self._counts[DEPTH] >= 0

    def resets(self) -> int:
        return self._counts[RESETS]

    def begin(self) -> None:
        self._begin()
        self._stamp = self.clock()

    def add(self, step: Step, source: int, started: float, ended: float) -> None:
        started, self._stamp = self._stamp, self.clock()
        self.write(step, source or self.source, started, self._stamp)
        now = perf_counter()
        if now - self._last_step >= SLOW_STEP or now - self._last_commit >= COMMIT_EVERY:
            if self.commit:
                self.commit()
            self.paused = True
            now = self._last_commit = perf_counter()
        self._last_step = now

    def cut(self) -> None:
        self.memory.record.cut()
