"""Puts a table's rows in the order of their episodes."""

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.run.logs.cells import Reader
from fewtrials.run.logs.log import Column
from fewtrials.run.logs.names import Roles
from fewtrials.run.logs.table import Table


def arranged(reader: Reader, roles: Roles, step_is_named: bool) -> tuple[Integers, Flags]:
    """The rows by episode and step, and which of them is the last of its episode."""
    table, column = reader.table, roles.single.get("step")
    names = reader.keys(roles.single["episode"])
    starts = np.flatnonzero(np.diff(names, prepend=np.nan))
    _, firsts, group = np.unique(names[starts], return_index=True, return_inverse=True)
    episode = np.repeat(firsts[group], np.diff(starts, append=len(names)))
    order, returns, steps = np.arange(len(names)), np.diff(episode) < 0, None
    is_number = column is not None and table.is_numeric(column)
    if column is not None and (is_number or step_is_named):
        steps = reader.numbers(column) if is_number else reader.keys(column)  # dates sort as text
        if returns.any() or (np.diff(steps)[np.diff(episode) == 0] < 0).any():
            order = np.lexsort((steps, episode))
    elif returns.any():
        if not roles.next_state:  # nothing would show whether the rows belong together
            raise table.error(
                int(returns.argmax()) + 1,
                "this episode began earlier, and another came between. Number the episodes "
                "apart, or add a step column that orders each episode's rows.",
            )
        order = np.argsort(episode, kind="stable")
    last = np.append(np.diff(episode[order]) != 0, True)
    if steps is not None:
        _check_steps(table, order, steps[order], ~last[:-1], is_number)
    return order, last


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
