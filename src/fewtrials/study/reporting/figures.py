"""One look for all figures: sized for a printed page, and readable without seeing colour."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from numpy.typing import ArrayLike

from fewtrials.study.reporting.tables import printable
from fewtrials.study.statistics import Estimate, mean_band

# Okabe and Ito's colours, without their yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222")
DASHES: tuple[Any, ...] = ("-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)))
WIDTH, DPI = 6.75, 200  # inches: both columns of a paper
LONGEST_LABEL, LABEL_LINE = 60, 44  # characters
STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.5,
    "legend.frameon": False,
    "figure.constrained_layout.w_pad": 0.08,
    "svg.fonttype": "none",  # a browser has letters that Matplotlib's font lacks
    "svg.hashsalt": "fewtrials",  # the same figure gives the same file
    "text.usetex": False,
}


class Picture(NamedTuple):
    name: str
    caption: str
    files: dict[str, bytes]  # by format; the page shows the first


@contextmanager
def drawing(
    keep: Callable[[dict[str, bytes]], None], panels: int, columns: int, height: float
) -> Iterator[list[Axes]]:
    """Gives panels to draw on. Afterwards it adds one legend, and hands the files to `keep`."""
    rows = math.ceil(panels / columns)
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(WIDTH, rows * height), layout="constrained")
        axes = [figure.add_subplot(rows, columns, panel + 1) for panel in range(panels)]
        yield axes
        _add_legend(figure, [panel for panel in axes if panel.get_legend() is None])
        keep({format: _rendered(figure, format) for format in ("svg", "png")})


def text(name: str, room: int = LONGEST_LABEL) -> str:
    """A user's name as Matplotlib must be given it to show it as it is."""
    name = _shortened(printable(name), room)
    # A legend leaves out labels that start with an underscore.
    return " " * name.startswith("_") + name.replace("$", r"\$")


def _shortened(name: str, room: int) -> str:
    """Names that are made of settings differ at either end, so the middle goes."""
    return name if len(name) <= room else f"{name[: room // 2]}…{name[1 - room // 2 :]}"


def look(index: int) -> dict[str, Any]:
    """Of the line with that number."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}


def curve(axes: Axes, x: ArrayLike, curves: ArrayLike, label: str, index: int = 0) -> None:
    """The mean of curves that have a row for each seed, in its interval."""
    if np.size(curves):
        band(axes, x, mean_band(curves), label, index)


def band(axes: Axes, x: ArrayLike, lines: Sequence[ArrayLike], label: str, index: int = 0) -> None:
    """`lines` are the middle, the lower bound and the upper one."""
    middle, low, high = lines
    axes.fill_between(x, low, high, color=look(index)["color"], alpha=0.16, linewidth=0)
    axes.plot(x, middle, label=text(label), marker="o" * (np.size(x) == 1), **look(index))


def intervals(
    axes: Axes,
    labels: Sequence[str],
    estimates: Sequence[Estimate],
    indices: Sequence[int] | None = None,
) -> None:
    """A point and a bar for each label, from the top down, in the colours of those lines."""
    for row, estimate in enumerate(estimates):
        colour = look(indices[row] if indices else 0)["color"]
        axes.plot(
            estimate[1:], [row, row], color=colour, linewidth=4, alpha=0.45, solid_capstyle="butt"
        )
        axes.plot(estimate.value, row, "o", color=colour, markersize=4.5)
    axes.set_yticks(range(len(labels)), ["\n".join(map(text, _lines(each))) for each in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")


def intervals_height(labels: Sequence[str]) -> float:
    """The inches that a panel of `intervals` needs."""
    lines = max(len(_lines(label)) for label in labels)
    return 0.9 + len(labels) * (0.08 + 0.14 * lines)


def _lines(label: str) -> list[str]:
    return textwrap.wrap(_shortened(label, 2 * LONGEST_LABEL), LABEL_LINE, break_on_hyphens=False)


def steps_axis(axes: Axes) -> None:
    axes.set(xlabel="real steps", xlim=(0, None))
    count_ticks(axes.xaxis)


def count_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    large = axis.get_view_interval()[1] > 1e4
    axis.set_major_formatter(EngFormatter(sep="") if large else "{x:,.0f}")


def _add_legend(figure: Figure, axes: list[Axes]) -> None:
    entries: dict[str, Any] = {}
    for panel in axes:
        handles, labels = panel.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if entries:
        rows = math.ceil(len(entries) / max(1, 100 // (max(map(len, entries)) + 8)))
        across = math.ceil(len(entries) / rows)
        figure.set_figheight(figure.get_figheight() + 0.2 * rows)
        figure.legend([*entries.values()], [*entries], loc="outside lower center", ncols=across)


def _rendered(figure: Figure, format: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=format, dpi=DPI, metadata={"Date": None})
    figure.set_layout_engine("none")  # the next format has the same layout
    return buffer.getvalue()
