"""Shares each press out among the steps that it may be about."""

import bisect
from typing import NamedTuple

import numpy as np

from fewtrials.advice.credit import Delay, shares
from fewtrials.arrays import Floats, Integers, columns, enlarged
from fewtrials.memory.presses import Press
from fewtrials.memory.store import Memory

NEGLIGIBLE_SHARE = 1e-9
EXECUTED = -1  # as an action: the one that the step took


class Credits(NamedTuple):
    """A row for each share of a press, in the order in which they became known."""

    press: Integers
    row: Integers  # of the step
    action: Integers  # EXECUTED, or one that a demonstration speaks for or against
    share: Floats
    value: Floats  # of the press


class Lesson:
    """A step lasts until the next one starts, since that is how long a teacher sees it."""

    def __init__(self, memory: Memory, actions: int, delay: Delay | None) -> None:
        self.memory, self.actions, self.delay = memory, actions, delay
        self.switches: list[int] = []  # the rows at which teaching went off, on, off, ...
        self.undone: list[int] = []  # the presses that were taken back in this process
        self.reached: dict[int, int] = {}  # by press whose credit is all known: how many steps
        whole, real = np.zeros(0, np.int64), np.zeros(0)
        self._table = Credits(whole, whole, whole, real, real)
        self._size = self._presses_read = self._rows_read = 0
        self._waiting: dict[int, dict[int, float]] = {}  # by press, the shares that it has given
        self._restarts = [0]  # the rows at which the clock went back
        self.quiet = -1, 0.0  # with that many rows stored, no step started before that time

    @property
    def credits(self) -> Credits:
        size = self._size
        return Credits(*(column[:size] for column in columns(self._table)))

    @property
    def teaching(self) -> bool:
        return len(self.switches) % 2 == 0

    def switch(self, teaching: bool) -> None:
        if teaching != self.teaching:
            self.switches.append(self.memory.stored)

    def quiet_until(self, time: float) -> None:
        """No step has started between the last stored one and this time."""
        self.quiet = self.memory.stored, time

    def is_behind(self) -> bool:
        return bool(self._waiting) or self._presses_read < len(self.memory.presses)

    def catch_up(self) -> None:
        """Add the shares that have become known."""
        presses, arrived = self.memory.presses, len(self.memory.presses)
        self._waiting |= {number: {} for number in range(self._presses_read, arrived)}
        self._presses_read = arrived
        self._find_restarts()
        for number, given in list(self._waiting.items()):
            if presses[number].undone or self._share_out(number, presses[number], given):
                del self._waiting[number]
                self.reached[number] = len(given)

    def undo(self, number: int) -> None:
        presses = self.memory.presses
        presses[number] = presses[number]._replace(undone=True)
        self.undone.append(number)

    def drop_undone(self) -> None:
        credits = self.credits
        kept = ~np.isin(credits.press, self.undone)
        self._table = Credits(*(column[kept] for column in columns(credits)))
        self._size = len(self._table.row)

    def _share_out(self, number: int, press: Press, given: dict[int, float]) -> bool:
        """Whether that was the last of this press."""
        if press.step is not None:
            if press.step >= self.memory.stored:
                return False
            given[press.step] = 1.0
            self._credit_step(number, press, press.step)
            return True
        rows, amounts, complete = self._by_screen(press) if press.shown else self._by_clock(press)
        for row, share in zip(rows.tolist(), amounts.tolist(), strict=True):
            more = share - given.get(row, 0.0)
            if more > NEGLIGIBLE_SHARE and bisect.bisect_right(self.switches, row) % 2 == 0:
                given[row] = share
                self._add(number, row, EXECUTED, more, press.value)
        return complete

    def _credit_step(self, number: int, press: Press, row: int) -> None:
        if press.action is None:
            self._add(number, row, EXECUTED, 1.0, press.value)
            return
        for action in np.flatnonzero(self.memory.record.steps.mask[row]).tolist():
            if action != press.action:
                self._add(number, row, action, 1.0, -press.value)
        self._add(number, row, press.action, 1.0, press.value)

    def _by_screen(self, press: Press) -> tuple[Integers, Floats, bool]:
        listed, appeared, left = np.transpose(press.shown)
        if self.delay is None:
            return listed[-1:].astype(np.int64), np.ones(1), True
        rows, place = np.unique(listed.astype(np.int64), return_inverse=True)
        amounts = np.bincount(place, shares(self.delay, appeared, left)).astype(np.float64)
        known = (rows >= 0) & (rows < self.memory.stored)
        return rows[known], amounts[known], True

    def _by_clock(self, press: Press) -> tuple[Integers, Floats, bool]:
        steps, stored = self.memory.record.steps, self.memory.stored
        seen = stored if press.seen is None else min(press.seen, stored)
        stretch = max(1, bisect.bisect_right(self._restarts, seen - 1))
        first, stop = [*self._restarts, stored][stretch - 1 : stretch + 1]
        if self.delay is None:
            last = first + int(steps.ended[first:seen].searchsorted(press.time, "right"))
            rows = np.arange(max(first, last - 1), last)
            return rows, np.ones(len(rows)), True
        if first == stop:
            return np.arange(0), np.zeros(0), False
        shortest, longest = self.delay.bounds()
        window = press.time - longest, press.time - shortest
        low, high = first + steps.started[first:stop].searchsorted(window, "right")
        rows = np.arange(max(first, low - 1), high)
        end = steps.ended[stop - 1]
        if self.quiet[0] == stop:
            end = max(end, self.quiet[1])
        ends = np.where(rows + 1 < stop, steps.started[np.minimum(rows + 1, stop - 1)], end)
        amounts = shares(self.delay, press.time - steps.started[rows], press.time - ends)
        return rows, amounts, bool(stop < stored or end >= window[1])

    def _find_restarts(self) -> None:
        first, stored = max(0, self._rows_read - 1), self.memory.stored
        started = self.memory.record.steps.started[first:stored]
        self._restarts += (first + 1 + (started[1:] < started[:-1]).nonzero()[0]).tolist()
        self._rows_read = stored

    def _add(self, *fields: float) -> None:
        if self._size == len(self._table.row):
            rows = 2 * self._size + 64
            self._table = Credits(*(enlarged(column, rows) for column in columns(self._table)))
        for column, field in zip(columns(self._table), fields, strict=True):
            column[self._size] = field
        self._size += 1
