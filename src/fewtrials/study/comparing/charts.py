"""The figures of a comparison."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from fewtrials.study.comparing.scores import Scores
from fewtrials.study.comparing.verdicts import Duel, Field
from fewtrials.study.reporting import figures
from fewtrials.study.reporting.report import Report

MOST_AGENTS, MOST_TASKS = 10, 12  # in a figure; the tables hold all
SHORT_NAME = 14  # characters that leave room for three panels beside them


class Charts:
    def __init__(self, report: Report, field: Field, order: Sequence[str]) -> None:
        """`order` has the best agents first, in case not all can be drawn."""
        self.report = report
        self.agents = [name for name in field if name in order[:MOST_AGENTS]]
        every_task = list(zip(*(field[name] for name in self.agents), strict=True))
        self.tasks = every_task[:MOST_TASKS]
        if len(self.agents) < len(field) or len(self.tasks) < len(every_task):
            report.say(
                f"The figures show the best {len(self.agents)} of {len(field):,} agents on the "
                f"first {len(self.tasks)} of {len(every_task)} tasks."
            )

    def learning_curves(self) -> None:
        caption = (
            "The return of the best known policy against real steps: the mean over seeds in its "
            "95% interval. A grey line is the mark."
        )
        for axes, task in self._panels("learning-curves", caption, self.tasks):
            for index, scores in enumerate(task):
                figures.curve(axes, *scores.curves(), scores.agent, index)
            if (mark := task[0].task.mark) is not None:
                axes.axhline(mark, color="0.55", linewidth=0.8, zorder=1)
            _end_at_the_returns(axes, task)
            axes.set_ylabel("return")
            figures.steps_axis(axes)

    def steps_to_mark(self) -> None:
        caption = "The share of seeds that have reached the mark. The others had not by then."
        marked = [task for task in self.tasks if task[0].task.mark is not None]
        for axes, task in self._panels("steps-to-mark", caption, marked):
            end = max(scores.steps.max(initial=1) for scores in task)
            for index, scores in enumerate(task):
                steps = np.sort(scores.of_all("steps_to_mark"))
                x = np.unique([0, *steps[steps < math.inf], end])
                reached = steps.searchsorted(x, "right") / len(steps)
                label = figures.text(scores.agent)
                axes.step(x, reached, where="post", label=label, **figures.look(index))
            axes.set(ylabel="seeds at the mark", ylim=(-0.04, 1.04))
            figures.steps_axis(axes)
            axes.yaxis.set_major_formatter(PercentFormatter(1))

    def final_returns(self, summary: Sequence[dict[str, Any]]) -> None:
        caption = "Final return: the interquartile mean in its 95% interval, and each seed's."
        estimates = {(row["task"], row["agent"]): row["final_return"] for row in summary}
        roomy = max(map(len, self.agents)) <= SHORT_NAME
        height, indices = figures.intervals_height(self.agents), range(len(self.agents))
        for axes, task in self._panels("final-returns", caption, self.tasks, height, roomy):
            for row, scores in enumerate(task):
                quantiles = np.linspace(0, 1, min(100, len(scores.returns)))
                dots = np.quantile(scores.final_return, quantiles) if len(quantiles) else quantiles
                axes.plot(dots, np.full(len(dots), row + 0.28), "|", color="0.45", markersize=3.5)
            found = [estimates[scores.task.name, scores.agent] for scores in task]
            figures.intervals(axes, self.agents, found, indices)
            axes.set_xlabel("final return")
            axes.locator_params(axis="x", nbins=3 if len(self.tasks) > 1 else 8)
            if (place := axes.get_subplotspec()) and not place.is_first_col():
                axes.tick_params(labelleft=False)

    def improvement(self, scope: str, duels: Sequence[Duel]) -> None:
        final = [duel for duel in duels if duel.measure == "final_return"][:MOST_AGENTS]
        caption = f"Probability of improvement in final return on {scope}, in its 95% interval."
        labels = [f"{duel.agent} > {duel.against}" for duel in final]
        height = figures.intervals_height(labels)
        with self.report.figure("improvement", caption, height=height) as (axes,):
            figures.intervals(axes, labels, [duel.improvement for duel in final])
            axes.axvline(0.5, color="0.55", linewidth=0.8, zorder=1)
            axes.set(xlim=(-0.02, 1.02), xlabel="chance that the first's run beats the second's")

    def _panels(
        self,
        name: str,
        caption: str,
        tasks: Sequence[Sequence[Scores]],
        height: float = 2.6,
        roomy: bool = True,
    ) -> Iterator[tuple[Axes, Sequence[Scores]]]:
        if not tasks:
            return
        columns = 3 if roomy and (len(tasks) in (3, 5, 6) or len(tasks) > 8) else 2
        with self.report.figure(name, caption, len(tasks), columns, height) as panels:
            for axes, task in zip(panels, tasks, strict=True):
                room = (78 if roomy else 52) // min(columns, len(tasks))
                axes.set_title(figures.text(task[0].task.name, room))
                yield axes, task


def _end_at_the_returns(axes: Axes, task: Sequence[Scores]) -> None:
    """With few seeds, intervals reach far beyond any return that the task can give."""
    marks = [] if task[0].task.mark is None else [task[0].task.mark]
    seen = np.concatenate([marks, *(scores.returns.ravel() for scores in task)])
    if len(seen) and (margin := 0.05 * np.ptp(seen)):
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, seen.min() - margin), min(high, seen.max() + margin))
