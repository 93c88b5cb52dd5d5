"""What one agent's runs on one task come to. A run that failed counts as the worst."""

import math
from typing import Any, NamedTuple

import numpy as np

from fewtrials.arrays import Floats
from fewtrials.study import statistics
from fewtrials.study.comparing.tasks import Task
from fewtrials.study.running.cases import Results


class Scores(NamedTuple):
    task: Task
    agent: str
    results: Results
    steps: Floats  # a row for each finished run, and a column for each checkpoint
    returns: Floats

    @property
    def labels(self) -> dict[str, str]:
        return {"task": self.task.name, "agent": self.agent}

    @property
    def final_return(self) -> Floats:
        return self.returns[:, -1]

    @property
    def mean_return(self) -> Floats:
        """Over the checkpoints, so it is higher for the agent that learns sooner."""
        return np.asarray(self.returns.mean(axis=1))

    @property
    def steps_to_mark(self) -> Floats:
        """At the first checkpoint that reached it; infinite if none did."""
        mark = math.inf if self.task.mark is None else self.task.mark
        return np.asarray(np.where(self.returns >= mark, self.steps, math.inf).min(axis=1))

    def of_all(self, measure: str) -> Floats:
        """The measure for every run, the failed ones too."""
        worst = math.inf if measure == "steps_to_mark" else -math.inf
        return np.append(getattr(self, measure), [worst] * len(self.results.errors))

    def curves(self) -> tuple[Floats, Floats]:
        """Real steps, and each run's latest score by then. Runs of episodes end apart."""
        if not len(self.steps) or (self.steps == self.steps[0]).all():
            return self.steps[:1].ravel(), self.returns
        grid = np.linspace(self.steps[:, 0].max(), self.steps.max(), self.steps.shape[1])
        latest = [steps.searchsorted(grid, "right") - 1 for steps in self.steps]
        return grid, np.take_along_axis(self.returns, np.array(latest), axis=1)

    def summary(self) -> dict[str, Any]:
        row: dict[str, Any] = {
            **self.labels,
            "seeds": len(self.returns),
            "final_return": statistics.interquartile_mean(self.final_return),
            "mean_return": statistics.interquartile_mean(self.mean_return),
        }
        if self.task.mark is not None:
            steps = self.of_all("steps_to_mark")
            row["solved"] = statistics.share(self.of_all("final_return") >= self.task.mark)
            row["steps_to_mark"] = statistics.median(steps)
            row["never"] = int(np.isinf(steps).sum())
        return row | {"failed": len(self.results.errors)}


def scores_of(task: Task, agent: str, results: Results) -> Scores:
    if not results.runs:
        return Scores(task, agent, results, np.zeros((0, 1)), np.zeros((0, 1)))
    return Scores(task, agent, results, results["steps"], results["returns"])
