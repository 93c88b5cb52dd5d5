"""One call of `train`: chunks of steps, with the chores between them."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import perf_counter

from fewtrials.errors import FewtrialsError
from fewtrials.run.drivers import Driver
from fewtrials.run.journal import Journal
from fewtrials.run.options import Budget
from fewtrials.run.parts import Parts
from fewtrials.run.summary import Summary, summarise
from fewtrials.tasks.simulation import NO_LIMIT

Progress = Callable[[Summary], object]

PROGRESS_EVERY = 0.2  # seconds


def spend(
    budget: Budget, driver: Driver, parts: Parts, journal: Journal | None, progress: Progress | None
) -> None:
    """Train until the budget is spent. However this ends, the steps taken are in the file."""
    if journal:
        journal.open()
    parts.aim_for(budget)
    try:
        with _deferred_interrupt(driver.pause) as interrupted:
            _take_steps(driver, parts, journal, progress, interrupted)
            if journal:
                journal.commit()
        if not interrupted():
            parts.settle()
    except BaseException:
        # The agent may be half way through an update, so its saved state stays as it was.
        if journal:
            with suppress(FewtrialsError):
                journal.close(checkpoint=False)
        parts.cut_episode()
        raise
    if journal:
        journal.close()
    if interrupted():
        raise KeyboardInterrupt
    if progress:
        progress(summarise(parts))


def _take_steps(
    driver: Driver,
    parts: Parts,
    journal: Journal | None,
    progress: Progress | None,
    interrupted: Callable[[], bool],
) -> None:
    memory, last_shown = parts.memory, 0.0
    steps, episodes = (NO_LIMIT if aim is None else aim for aim in parts.aim)
    while memory.record.is_short_of(steps, episodes) and not interrupted():
        driver.advance(steps, episodes)
        parts.agent.check()
        if journal:
            journal.checkpoint_if_due()
        if progress and perf_counter() - last_shown >= PROGRESS_EVERY:
            progress(summarise(parts))
            last_shown = perf_counter()


@contextmanager
def _deferred_interrupt(pause: Callable[[], None]) -> Iterator[Callable[[], bool]]:
    """The first Ctrl-C lets the present step finish and be stored. A second one does not wait."""
    interrupts: list[int] = []

    def note(number: int, frame: object) -> None:
        interrupts.append(number)
        if len(interrupts) > 1:
            raise KeyboardInterrupt
        pause()

    ours = threading.current_thread() is threading.main_thread()
    ours = ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if ours:
        signal.signal(signal.SIGINT, note)
    try:
        yield lambda: bool(interrupts)
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
