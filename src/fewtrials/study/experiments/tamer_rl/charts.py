"""The experiment's figures."""

import itertools

import numpy as np
from matplotlib.axes import Axes

from fewtrials.advice.techniques import NAMES
from fewtrials.study import statistics
from fewtrials.study.experiments.tamer_rl.grid import Grid
from fewtrials.study.experiments.tamer_rl.setup import SARSA_ALONE, STARTS, TAMER_ALONE
from fewtrials.study.reporting import figures
from fewtrials.study.reporting.report import Report

POINTS = 50  # of a curve, each the mean of some episodes
DRAWN = SARSA_ALONE, TAMER_ALONE, "1", "4", "6", "7", "8"


def add_charts(report: Report, grid: Grid) -> None:
    models = list(dict.fromkeys(model for _, model, _ in grid))
    panels = list(itertools.product(STARTS, models))
    for measure in ("final", "cumulative"):
        caption = f"{measure.capitalize()} return. The lines mark SARSA(λ) and TAMER alone."
        with report.figure(measure, caption, len(panels)) as axes:
            for panel, (start, model) in zip(axes, panels, strict=True):
                _draw_returns(panel, grid, start, model, measure)
    caption = "Return by episode, for the baselines and five of the techniques."
    with report.figure("curves", caption, len(panels)) as axes:
        for panel, (start, model) in zip(axes, panels, strict=True):
            _draw_curves(panel, grid, start, model)


def _draw_returns(panel: Axes, grid: Grid, start: str, model: str, measure: str) -> None:
    agents = [agent for *place, agent in grid if place == [start, model]]
    estimates = [statistics.mean(grid[start, model, agent][measure]) for agent in agents]
    indices = [min(row, 2) for row in range(len(agents))]
    figures.intervals(panel, [_label(agent) for agent in agents], estimates, indices)
    for index, baseline in enumerate(estimates[:2]):
        panel.axvline(baseline.value, linewidth=0.8, **figures.look(index))
    panel.set(title=figures.text(f"{model}, {start}"), xlabel=f"{measure} return")


def _draw_curves(panel: Axes, grid: Grid, start: str, model: str) -> None:
    for index, agent in enumerate(DRAWN):
        returns = grid[start, model, agent]["returns"]
        if returns.size:
            blocks = np.array_split(np.arange(returns.shape[1]), min(POINTS, returns.shape[1]))
            means = np.transpose([returns[:, block].mean(axis=1) for block in blocks])
            figures.curve(
                panel, [block.mean() + 1 for block in blocks], means, _label(agent), index
            )
    # The first episodes are so much worse that they would flatten all the rest.
    lines = [np.asarray(line.get_ydata()) for line in panel.lines]
    if lines and len(lines[0]) == POINTS:
        low, high = min(line[2:].min() for line in lines), max(line.max() for line in lines)
        panel.set_ylim(low - 3, high + 3)
    panel.set(title=figures.text(f"{model}, {start}"), xlabel="episode", ylabel="return")


def _label(agent: str) -> str:
    return f"{agent} {NAMES[agent]}" if agent in NAMES else agent
