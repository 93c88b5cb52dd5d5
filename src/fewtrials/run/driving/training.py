"""One call of `train`: chunks of steps, with the chores between them."""

import warnings
from collections.abc import Callable
from time import perf_counter

from fewtrials.errors import FewtrialsError
from fewtrials.memory.record import DEPTH
from fewtrials.run.driving.drivers import Driver
from fewtrials.run.driving.interrupts import Interrupts
from fewtrials.run.parts import Parts
from fewtrials.run.storage.journal import Journal
from fewtrials.run.summary import Summary, summarise
from fewtrials.tasks.simulation import NO_LIMIT

Progress = Callable[[Summary], object]

PROGRESS_EVERY = 0.2  # seconds
# Steps of one episode, where only its end can end the training and there is no time limit.
LONG_EPISODE, ENDLESS_EPISODE = 10_000, 1_000_000
_GIVE_LIMIT = "If the task never ends, train by steps, or give it max_episode_steps."


class Training:
    """Trains towards the run's aim. However that ends, the steps taken are in the file."""

    def __init__(
        self, driver: Driver, parts: Parts, journal: Journal | None, has_time_limit: bool
    ) -> None:
        self.driver, self.parts, self.journal = driver, parts, journal
        self.steps, self.episodes = (NO_LIMIT if aim is None else aim for aim in parts.aim)
        self._may_not_end = self.steps == NO_LIMIT and not has_time_limit
        self._warned = False

    def spend(self, progress: Progress | None) -> None:
        parts, journal = self.parts, self.journal
        if journal:
            journal.begin()
        interrupts = Interrupts(journal is not None, self.driver.pause)
        try:
            with interrupts:
                self._take_steps(progress, interrupts)
                if journal:
                    journal.close() if interrupts.noted else journal.commit()
            parts.settle()
        except BaseException as error:
            if error is not interrupts.noted:  # the environment may be anywhere now
                parts.cut_episode()
            raise
        if journal:
            journal.close()
        if progress:
            progress(summarise(parts))

    def _take_steps(self, progress: Progress | None, interrupts: Interrupts) -> None:
        parts, last_shown = self.parts, 0.0
        while parts.memory.record.is_short_of(self.steps, self.episodes) and not interrupts.noted:
            with parts.learning():
                self.driver.advance(self._next_stop(), self.episodes)
            parts.agent.check()
            if self.journal:
                self.journal.catch_up()
            if progress and perf_counter() - last_shown >= PROGRESS_EVERY:
                progress(summarise(parts))
                last_shown = perf_counter()

    def _next_stop(self) -> int:
        if not self._may_not_end:
            return self.steps
        memory = self.parts.memory
        depth = max(0, int(memory.record.counts[DEPTH]))
        if depth >= ENDLESS_EPISODE:
            raise FewtrialsError(f"An episode has not ended in {depth:,} steps. {_GIVE_LIMIT}")
        if depth >= LONG_EPISODE and not self._warned:
            self._warned = True
            warnings.warn(f"An episode is past {LONG_EPISODE:,} steps. {_GIVE_LIMIT}", stacklevel=5)
        return memory.taken + ENDLESS_EPISODE - depth
