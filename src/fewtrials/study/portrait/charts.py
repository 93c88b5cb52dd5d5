"""The figures of one run."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.ticker import MaxNLocator, NullFormatter

from fewtrials.arrays import Floats
from fewtrials.memory.episodes import failures
from fewtrials.memory.store import Memory
from fewtrials.run.curve import training_curve
from fewtrials.study.portrait.maps import Maps
from fewtrials.study.reporting import figures
from fewtrials.study.reporting.report import Report

MOST_DOTS, MEANS = 1500, 40
MOST_NAMED_ACTIONS = 20
ARROWS = {"left": "<", "right": ">", "down": "v", "up": "^"}
MOST_ARROWS = 25  # along a side


def add_curves(report: Report, memory: Memory) -> None:
    episodes = memory.episodes
    dots, means = training_curve(episodes, MOST_DOTS), training_curve(episodes, MEANS)
    caption = "Returns in training, exploration included, and the episodes and failures so far."
    with report.figure("curve", caption, panels=2) as (returns, counts):
        colour = figures.COLOURS[0]
        if means.episodes_a_point > 2:
            returns.plot(*dots[:2], ".", color=colour, alpha=0.35, markersize=4, markeredgewidth=0)
            returns.plot(*means[:2], color=colour)
            returns.set_title(f"the line is the mean of {means.episodes_a_point:,} episodes")
        else:
            returns.plot(*dots[:2], "o-", color=colour, markersize=3)
        if not len(dots.steps):
            returns.set(title="every episode so far was cut short", yticks=[])
        ends = np.unique(np.linspace(0, memory.finished - 1, MOST_DOTS).astype(int))
        tallies = {"episodes": ends + 1, "failures": np.cumsum(failures(episodes))[ends]}
        for index, (label, tally) in enumerate(tallies.items()):
            x, y = [0, *episodes.steps[ends], memory.taken], [0, *tally, tally[-1]]
            counts.step(x, y, where="post", label=label, **figures.look(index))
        counts.legend()
        figures.count_ticks(counts.yaxis)
        for axes, label in ((returns, "return"), (counts, "count")):
            axes.set(ylabel=label, xlim=(0, 1.02 * memory.taken))
            figures.steps_axis(axes)


def add_maps(report: Report, maps: Maps, action_name: Callable[[int], str], remark: str) -> None:
    rated = not np.isnan(maps.value).all()
    caption = f"{'Value, policy' if rated else 'Policy'} and visits. {maps.remark} {remark}"
    shape = maps.y.bins / maps.x.bins
    height = (1.7 if rated else 2.4) * min(1.2, max(0.25, shape)) + 1.1 + 0.6 * bool(maps.x.names)
    with report.figure("maps", caption.strip(), 2 + rated, 3, height) as panels:
        *first, policy, visits = panels
        for axes in first:
            _add_scale(
                axes, _draw(axes, maps, evened(maps.value), maps.value_title, cmap="viridis")
            )
        _draw_policy(policy, maps, action_name)
        fewest = np.nanmin(maps.visits)
        scale = LogNorm(
            10 ** math.floor(math.log10(fewest)), max(10 * fewest, np.nanmax(maps.visits))
        )
        shades = ListedColormap(colormaps["magma_r"](np.linspace(0.08, 1, 200)))
        _add_scale(visits, _draw(visits, maps, maps.visits, "visits", cmap=shades, norm=scale))
        panels[0].set_ylabel(figures.text(maps.y.label, 30))
        for axes in panels[1:]:
            axes.tick_params(labelleft=False)


def evened(values: Floats) -> Floats:
    """Values that differ only by rounding errors would get the whole range of colours."""
    low, high = np.nanmin(values), np.nanmax(values)
    return np.minimum(values, low) if math.isclose(low, high, rel_tol=1e-5) else values


def _draw(axes: Axes, maps: Maps, layer: Floats, title: str, **colours: Any) -> Any:
    extent = maps.x.low, maps.x.high, maps.y.low, maps.y.high
    image = axes.imshow(
        layer, origin="lower", extent=extent, aspect="auto", interpolation="nearest", **colours
    )
    axes.set(title=title, xlabel=figures.text(maps.x.label, 30), facecolor="#f0f0f0")
    axes.grid(False)
    for axis, own in ((axes.xaxis, maps.x), (axes.yaxis, maps.y)):
        axis.set_major_locator(
            MaxNLocator(4, steps=[1, 2, 5, 10], integer=own.is_whole(), min_n_ticks=1)
        )
    if maps.x.names:
        names = [figures.text(name, 14) for name in maps.x.names]
        axes.set_xticks(maps.x.centres(), names, rotation=90)
    if maps.y.bins == 1:
        axes.set_yticks([])
    if maps.downward:
        axes.invert_yaxis()
    return image


def _add_scale(axes: Axes, image: Any) -> None:
    scale = axes.figure.colorbar(image, ax=axes, location="bottom", aspect=22, fraction=0.3)
    scale.outline.set_visible(False)
    if not isinstance(image.norm, LogNorm):
        scale.ax.locator_params(nbins=3)
    scale.ax.xaxis.set_minor_formatter(NullFormatter())


def _draw_policy(axes: Axes, maps: Maps, action_name: Callable[[int], str]) -> None:
    chosen = np.unique(maps.action[~np.isnan(maps.action)])
    if len(chosen) > MOST_NAMED_ACTIONS:
        _add_scale(axes, _draw(axes, maps, maps.action, "policy: the action", cmap="turbo"))
        return
    few = len(chosen) <= len(figures.COLOURS)
    colours: Any = figures.COLOURS if few else colormaps["tab20"](range(len(chosen)))
    ranks = np.where(np.isnan(maps.action), np.nan, chosen.searchsorted(maps.action))
    palette = ListedColormap(colours[: len(chosen)])
    _draw(axes, maps, ranks, "policy", cmap=palette, vmin=-0.5, vmax=len(chosen) - 0.5)
    side = max(maps.action.shape)
    is_grid = side <= MOST_ARROWS and maps.x.is_whole() and maps.y.is_whole()
    for action, colour in zip(chosen, colours, strict=False):
        name = action_name(int(action))
        axes.plot([], [], "s", color=colour, label=figures.text(name, 24))
        if name in ARROWS and is_grid:
            y, x = np.nonzero(maps.action == action)
            style: Any = {"color": "white", "markersize": 50 / max(side, 8), "markeredgewidth": 0}
            axes.plot(maps.x.centres()[x], maps.y.centres()[y], ARROWS[name], **style)
