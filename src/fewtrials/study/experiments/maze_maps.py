"""Pictures of what an agent knows about the maze, and of where it has been."""

from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from fewtrials.arrays import Array
from fewtrials.study.experiments.maze_trial import STEP_COST, MazeTrial
from fewtrials.study.reporting.report import Report
from fewtrials.tasks.maze import MOVES

HIGHEST_COST = 2.6  # of a crash


def survey(trial: MazeTrial) -> dict[str, Any]:
    """Arrays [x, y] of the expected cost, the policy's action and the visits."""
    blocked, edge = trial.maze.blocked, trial.maze.edge
    costs, actions = np.full(blocked.shape, np.nan), np.zeros(blocked.shape, np.int64)
    for x, y in np.argwhere(~blocked):
        actions[x, y] = trial.action((x - edge, y - edge))
        values = trial.run.parts.agent.action_values(np.array([x - edge, y - edge], np.float64))
        costs[x, y] = np.nan if values is None else -values[actions[x, y]]
    costs[edge, edge] = 0
    visits = np.zeros(blocked.shape)
    np.add.at(visits, tuple(trial.run.step_log.observation.astype(np.int64).T + edge), 1)
    return {"blocked": blocked, "costs": costs, "actions": actions, "visits": visits}


def draw(report: Report, surveys: Mapping[str, Mapping[str, Any]]) -> None:
    if not surveys:
        return
    caption = (
        "One seed of each method when it has solved the maze or run out of steps: "
        "the expected cost with the policy "
        "(above) and the steps taken from each cell (below). The star is the goal."
    )
    most = max(one["visits"].max() for one in surveys.values())
    with report.figure("maze", caption, 2 * len(surveys), len(surveys), height=2.15) as panels:
        above, below = panels[: len(surveys)], panels[len(surveys) :]
        for upper, lower, (method, one) in zip(above, below, surveys.items(), strict=True):
            costs = _map(upper, one["costs"], one["blocked"], "YlOrBr", Normalize(0, HIGHEST_COST))
            visits = _map(lower, one["visits"], one["blocked"], "Blues", LogNorm(1, most))
            _arrows(upper, one["actions"], one["blocked"])
            upper.set_title(f"{method}: cost {STEP_COST * one['visits'].sum():,.0f}")
        upper.figure.colorbar(costs, ax=above, label="expected cost", shrink=0.9)
        lower.figure.colorbar(visits, ax=below, label="visits", shrink=0.9)


def _map(axes: Axes, numbers: Array, blocked: Array, colours: str, norm: Normalize) -> Any:
    image = axes.imshow(numbers.T, origin="lower", cmap=mpl.colormaps[colours], norm=norm)
    walls = np.where(blocked.T[..., None], (0.2, 0.2, 0.2, 1.0), 0.0)
    axes.imshow(walls, origin="lower")
    axes.plot(len(blocked) // 2, len(blocked) // 2, "*", color="#009E73", markersize=7)
    axes.set_axis_off()
    return image


def _arrows(axes: Axes, actions: Array, blocked: Array) -> None:
    free = ~blocked
    free[len(free) // 2, len(free) // 2] = False
    right, up = np.array(MOVES)[actions[free]].T
    axes.quiver(*np.nonzero(free), right, up, pivot="middle", scale=34, width=0.005, headwidth=4)
