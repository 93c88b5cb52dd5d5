"""A run's summary and curve, as a notebook shows them."""

from html import escape

import numpy as np

from fewtrials.run.curve import Curve, training_curve
from fewtrials.run.parts import Parts
from fewtrials.run.summary import summarise

POINTS = 150
LEFT, RIGHT, TOP, BOTTOM = 64, 470, 24, 160  # of the plot, in pixels


def notebook_view(parts: Parts) -> str:
    """Drawn without Matplotlib, whose import would hold up the first cell that shows a run."""
    title = " on ".join(filter(None, (parts.settings.agent, parts.recipe.name)))
    summary = "<br>".join(map(escape, str(summarise(parts)).splitlines()))
    curve = training_curve(parts.memory.episodes, POINTS)
    picture = _drawn(curve, parts.memory.taken) if len(curve.steps) else ""
    return f"<div><b>{escape(title)}</b><p>{summary}</p>{picture}</div>"


def _drawn(curve: Curve, steps: int) -> str:
    low, high = float(curve.returns.min()), float(curve.returns.max())
    if low == high:
        low, high = low - 1, high + 1
    x = np.interp(curve.steps, (0, steps), (LEFT, RIGHT))
    y = np.interp(curve.returns, (low, high), (BOTTOM - 6, TOP + 6))
    points = [f"{across:.1f},{down:.1f}" for across, down in zip(x, y, strict=True)]
    labels = (
        (LEFT, TOP - 8, "start", "return in training"),
        (LEFT - 6, TOP + 10, "end", f"{high:.4g}"),
        (LEFT - 6, BOTTOM - 2, "end", f"{low:.4g}"),
        (LEFT, BOTTOM + 16, "middle", "0"),
        (RIGHT, BOTTOM + 16, "end", f"{steps:,} real steps"),
    )
    texts = [f'<text x="{x}" y="{y}" text-anchor="{a}">{text}</text>' for x, y, a, text in labels]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{RIGHT + 10}" height="{BOTTOM + 24}" '
        'role="img" font-size="12" font-family="sans-serif" fill="currentColor">'
        f'<path d="M{LEFT},{TOP}V{BOTTOM}H{RIGHT}" fill="none" stroke="#888"/>'
        # The first point comes twice, so that a lone one is seen.
        f'<polyline points="{" ".join([points[0], *points])}" fill="none" stroke="#0072B2" '
        f'stroke-width="2" stroke-linecap="round" stroke-linejoin="round"/>{"".join(texts)}</svg>'
    )
