"""Which method suits a task, as far as its spaces and its steps show."""

import numpy as np

from fewtrials.agents.auto.numeric import FIRST_THOUGHT, NumericAuto
from fewtrials.memory.episodes import CUT, failures
from fewtrials.memory.store import Memory
from fewtrials.models.numeric.experience import MOST_ROWS

WIDEST = 48  # numbers in an observation, and actions, that a model is fitted to
PLENTY = 10_000  # steps from which a network can do better than a simple rule
TRIAL = 1200  # steps that the model gets to prove itself
SPREAD_OUT = 400  # steps
RECENT = 5  # episodes


def successor(numeric: NumericAuto, at_gap: bool) -> str | None:
    """The method that should take over from the numeric one now, if any."""
    memory = numeric.memory
    if memory.stored < FIRST_THOUGHT:
        return None
    if not numeric.thought:
        if np.isin(memory.steps.next_observation[:MOST_ROWS], (-1, 0, 1)).all():
            return "discrete"  # a board, or a one-hot code
        size = max(numeric.context.layout.width, numeric.context.actions)
        return "network" if size > WIDEST else None
    if not (at_gap or memory.stored == numeric.thought + 1):
        return None
    short = memory.stored >= (TRIAL if at_gap else 2 * TRIAL) and _falls_short(numeric)
    if (short or _is_jagged(numeric)) and _repeats(memory):
        return "discrete"
    if not numeric.has_aim:  # with nothing to learn from yet, the search for novelty does better
        return None
    return "network" if short or (numeric.plan.crude and memory.stored >= PLENTY) else None


def recent_return(memory: Memory, since: int) -> float | None:
    """The mean of the last whole episodes, once enough of them ended after that many steps."""
    episodes = memory.episodes
    totals = episodes.total[(episodes.steps > since) & (episodes.ending != CUT)]
    return float(totals[-RECENT:].mean()) if len(totals) >= RECENT else None


def _is_jagged(numeric: NumericAuto) -> bool:
    """Rounded readings also seem so, until the steps have spread out."""
    seen = numeric.memory.steps.observation
    if numeric.unexplained <= 0.1 or len(seen) > MOST_ROWS:
        return False
    return len(seen) >= SPREAD_OUT or bool((seen == np.rint(seen)).all())


def _repeats(memory: Memory) -> bool:
    counts = np.unique(memory.steps.observation[-MOST_ROWS:], axis=0, return_counts=True)[1]
    return bool(counts.sum() >= 50 and (counts > 1).mean() > 0.5)


def _falls_short(numeric: NumericAuto) -> bool:
    """Whether the real episodes keep disappointing. A poor fit shortens the patience."""
    rows, promised, scales = numeric.trials.T
    poor = numeric.unexplained > 0.25
    if len(rows) < (3 if poor else RECENT):
        return poor and numeric.memory.stored >= 2 * TRIAL
    episodes, tried = numeric.memory.episodes, rows.astype(np.int64)
    failed = failures(episodes)
    bad = (promised - episodes.total[tried] > 0.5 * scales) | failed[tried]
    # Five quick failures in a row mean little just after a good episode.
    good = (promised[-1] - episodes.total <= 0.5 * scales[-1]) & ~failed & (episodes.ending != CUT)
    lately = good[episodes.steps > 0.9 * numeric.memory.stored].any()
    return bool(bad.mean() > 0.5 if poor else bad.all() and not lately)
