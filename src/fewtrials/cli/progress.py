"""Training with a progress display: a bar in a terminal, and a line now and then elsewhere."""

import dataclasses
import shlex
from pathlib import Path
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from fewtrials.cli.output import Result, say
from fewtrials.run.run import Run
from fewtrials.run.summary import Summary

LINE_EVERY = 5.0  # seconds


def train_visibly(run: Run, steps: int | None, episodes: int | None, file: Path) -> Result:
    console, before, last_line = Console(stderr=True), run.summary(), -LINE_EVERY
    columns = BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("", total=1)

    def show(summary: Summary) -> None:
        nonlocal last_line
        done = max(
            (summary.steps - before.steps) / steps if steps else 0,
            (summary.episodes - before.episodes) / episodes if episodes else 0,
        )
        bar.update(task, completed=done, description=str(summary))
        if not console.is_terminal and done < 1 and monotonic() - last_line >= LINE_EVERY:
            say(f"{done:4.0%}  " + str(summary).replace("\n", "; "))
            last_line = monotonic()

    try:
        with bar:
            run.train(steps, episodes, progress=show)
    except BaseException as error:
        if run.steps > before.steps and run.journal and not run.journal.is_draft():
            lost = run.parts.memory.stored - run.journal.stored_steps()
            unwritten = f"; the last {lost:,} could not be written" if lost else ""
            error.add_note(
                f"The run stopped after step {run.steps:,}{unwritten}. "
                f"To go on: fewtrials resume {shlex.quote(str(file))}{_again(run)}"
            )
        raise
    summary = run.summary()
    return Result(f"{summary}\nSaved in {file}", dataclasses.asdict(summary) | {"out": file})


def _again(run: Run) -> str:
    """The options for what a run file cannot hold."""
    recipe = run.parts.recipe
    words = [] if recipe.is_registered() else ["--env", shlex.quote(recipe.name or "ENV")]
    words += [f"--{name} FILE.py:FUNCTION" for name in run.parts.guard.given()]
    return "".join(f" {word}" for word in words)
