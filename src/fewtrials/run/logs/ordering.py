"""Puts a table's rows in the order of their episodes, and knows the columns that only count."""

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.run.logs.cells import Reader
from fewtrials.run.logs.log import Column
from fewtrials.run.logs.roles import Roles
from fewtrials.run.logs.table import Table

MANY_ROWS = 30  # in fewer, a state too may never recur
INTERLEAVED = 4  # stretches an episode; with fewer, its number may have been used again
_MOMENT = r"\s*(\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}|\d\d?:\d\d:\d\d).*"


def arranged(reader: Reader, roles: Roles, step_is_named: bool) -> tuple[Integers, Flags]:
    """The rows by episode and step, and which of them is the last of its episode."""
    table, column = reader.table, roles.single.get("step")
    names = reader.keys(roles.single["episode"])
    starts = np.flatnonzero(np.diff(names, prepend=np.nan))
    _, firsts, group = np.unique(names[starts], return_index=True, return_inverse=True)
    episode = np.repeat(firsts[group], np.diff(starts, append=len(names)))
    order, returns, steps = np.arange(len(names)), np.diff(episode) < 0, None
    distinct = not returns.any() or len(starts) > INTERLEAVED * len(firsts)
    is_number = column is not None and table.is_numeric(column)
    if column is not None and (is_number or step_is_named):
        steps = reader.numbers(column) if is_number else reader.keys(column)  # dates sort as text
        if returns.any() or (np.diff(steps)[np.diff(episode) == 0] < 0).any():
            order = np.lexsort((steps, episode))
    elif distinct and (moments := _moments(table, roles)) is not None:
        order = _by_time(moments, episode)
    elif returns.any():
        if not roles.next_state:  # nothing would show whether the rows belong together
            raise table.error(
                int(returns.argmax()) + 1,
                "this episode began earlier, and another came between. Number the episodes "
                "apart, or name a column that orders each episode's rows (--step).",
            )
        order = np.argsort(episode, kind="stable")
    last = np.append(np.diff(episode[order]) != 0, True)
    if steps is not None:
        _check_steps(table, order, steps[order], ~last[:-1], is_number)
    return order, last


def names_rows(table: Table, column: int, episodes: int) -> bool:
    """Whether a column only tells rows apart, as a date, a key or a running number does."""
    if table.mostly(column, _MOMENT):
        return True
    if table.rows < MANY_ROWS:
        return False
    numbers, words, _ = table.cells(column)
    is_key = len(words) == table.rows and not table.is_numeric(column)
    return is_key or (episodes > 2 and bool((np.diff(numbers) > 0).all()))


def _moments(table: Table, roles: Roles) -> Floats | None:
    """The rows' timestamps, where nothing else shows their order.

    A plain number called time could as well be a duration or a countdown.
    """
    if roles.clock is None:
        return None
    moments = table.moments(roles.clock, "stamp" in table.names[roles.clock].casefold())
    return moments if np.isfinite(moments).all() else None


def _by_time(moments: Floats, episode: Integers) -> Integers:
    """Rows that mostly follow the clock keep their order: a clock may be set back."""
    order = np.argsort(episode, kind="stable")
    gaps = np.diff(moments[order])[np.diff(episode[order]) == 0]
    forward, backward = (gaps > 0).sum(), (gaps < 0).sum()
    if 4 * backward <= forward:
        return order
    ties = np.arange(len(order)) * (-1 if backward > forward else 1)
    return np.lexsort((ties, moments, episode))


def _check_steps(table: Table, order: Integers, steps: Floats, within: Flags, counts: bool) -> None:
    """No step is there twice, and where steps are counted one by one, none is missing."""
    gaps = np.diff(steps)
    counts = counts and 2 * (gaps[within] == 1).sum() >= within.sum() and Column(steps).is_whole()
    if (wrong := within & (gaps != 1 if counts else gaps == 0)).any():
        row = int(wrong.argmax())
        problem = "is there twice" if gaps[row] == 0 else f"follows step {steps[row]:g}"
        raise table.error(
            order[row + 1],
            f"the episode is broken: step {steps[row + 1]:g} {problem}. Correct the rows, or "
            "give each unbroken stretch an episode of its own.",
        )
