"""How far a study is: a bar in a terminal, and a line now and then elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from rich import progress as bars
from rich.console import Console

LINE_EVERY = 5.0  # seconds


@contextmanager
def progress(total: int, kept: int, shown: bool) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with how many more runs finished, and how many more failed."""
    console, last_line, done, failed = Console(stderr=True), monotonic(), kept, 0
    live = shown and console.is_terminal
    columns = bars.BarColumn(30), bars.TimeRemainingColumn(), "{task.description}"
    bar = bars.Progress(*columns, console=console, transient=True, disable=not live)
    task = bar.add_task(f"{kept:,} of {total:,} runs", total=total, completed=kept)

    def advance(finished: int, errors: int) -> None:
        nonlocal last_line, done, failed
        done, failed = done + finished + errors, failed + errors
        text = f"{done:,} of {total:,} runs" + f", {failed:,} failed" * bool(failed)
        if live:
            bar.update(task, completed=done, description=text)
        elif shown and monotonic() - last_line >= LINE_EVERY:
            print(text, file=sys.stderr, flush=True)
            last_line = monotonic()

    if live:
        bar.start()
    try:
        yield advance
    finally:
        if live:
            bar.stop()
