"""A table's rows as steps. A row is a transition, or a time step of an episode."""

import numpy as np

from fewtrials.arrays import Array, Flags, Floats, Integers
from fewtrials.run.logs import endings
from fewtrials.run.logs.cells import Reader
from fewtrials.run.logs.endings import after, before
from fewtrials.run.logs.log import Column, Log
from fewtrials.run.logs.names import key, listed
from fewtrials.run.logs.options import LogSettings
from fewtrials.run.logs.ordering import arranged, names_rows
from fewtrials.run.logs.roles import Roles
from fewtrials.run.logs.table import Table

FEW_LINKS = 10  # with fewer, a log in which most rows do not follow on is taken to be broken


class Rows:
    """Arrays of rows are in the order of the episodes; `order` holds their places in the table."""

    def __init__(self, table: Table, roles: Roles, settings: LogSettings) -> None:
        self.table, self.roles, self.single, self.settings = table, roles, roles.single, settings
        self.reader = Reader(table, settings.verbatim)
        self.notes: list[str] = []
        self.order = np.arange(table.rows)
        self.last = np.zeros(table.rows, np.bool_)  # of its episode, by the episode column
        if "episode" in self.single:
            self.order, self.last = arranged(self.reader, roles, bool(settings.step))

    def transitions(self) -> Log:
        rows, every = self.order, np.ones(len(self.order), np.bool_)
        terminated, truncated = self._flags(every)
        unknown = terminated & self._blank(self.roles.next_state, where=terminated)
        state, next_state = [], []
        for pair in zip(self.roles.state, self.roles.next_state, strict=True):
            now, then = self.reader.values(pair, [every, self._marked(rows[~unknown])])
            then.numbers[rows[unknown]] = now.numbers[rows[unknown]]
            state.append(now.take(rows))
            next_state.append(then.take(rows))
        linked, flagged = endings.continues(state, next_state), terminated | truncated
        action = self._values(self.roles.action, rows)
        if "episode" in self.single and self._are_episodes(linked, flagged, state, next_state):
            ends, scattered = self.last, False
            self._judge(ends, terminated, truncated, [*state, *action, *next_state])
        else:
            ends = flagged | ~linked
            self._judge_unnamed(ends, terminated, truncated, state, next_state)
            scattered = endings.are_scattered(ends, terminated, truncated)
        log = self._log(state, action, next_state, self._reward(rows), ends, terminated, truncated)
        log.about["scattered"] = scattered
        self._add_masks(log, rows, np.where(ends, -1, after(rows, -1)))
        return log

    def time_steps(self) -> Log:
        """A row holds a state, the action taken there and its reward. The next row follows it."""
        first, last, order = before(self.last), self.last, self.order
        idle = self._blank(self.roles.action)
        # Some logs write a state with the action and the reward that led to it.
        on_arrival = bool(idle[first].all() and not idle[~first].any())
        final = last & (idle | on_arrival)  # the row only shows where the episode ended
        terminated, truncated = self._flags(~(idle & (first | last)))
        flagged = terminated | truncated
        if last.sum() > 1 and before(flagged, False)[last].all() and not first[last].any():
            final = last
        paid_later = on_arrival or self._paid_on_arrival(first, final)
        for flags in (terminated, truncated):
            flags |= after(flags & final & ~first, False)
        here = np.flatnonzero(~final)
        ends = (last | after(final, False))[here]
        terminated, truncated = terminated[here], truncated[here]
        self._refuse_going_on(
            (terminated | truncated) & ~ends, order[np.minimum(here + 1, len(order) - 1)]
        )
        if not len(here):
            raise self.table.error(0, "no row has an action. Fill that column, or name another.")
        states = self._values(self._state_columns(), order)
        action = self._values(self.roles.action, order[here + on_arrival])
        reward, there = self._reward(order[here + paid_later]), here + ~last[here]
        state, next_state = ([column.take(rows) for column in states] for rows in (here, there))
        outcome = [*state, *action, *next_state] if (final == last).all() else None
        self._judge(ends, terminated, truncated, outcome)
        log = self._log(state, action, next_state, reward, ends, terminated, truncated)
        self._add_masks(log, order[here], np.where(ends, -1, order[there]))
        endings.drop_unfinished(log, last[here] & ~terminated)
        return log

    def _state_columns(self) -> list[int]:
        roles, episodes = self.roles, int(self.last.sum())
        if roles.guessed:
            kept = [n for n in roles.state if not names_rows(self.table, n, episodes)]
            roles.state = kept or roles.state
        return roles.state

    def _are_episodes(
        self, linked: Flags, flagged: Flags, state: list[Column], next_state: list[Column]
    ) -> bool:
        """False if the rows are shuffled, so that each has to stand alone."""
        broken, links = ~linked & ~self.last, int((~self.last).sum())
        if links >= FEW_LINKS and 2 * broken.sum() > links:
            return False
        self._refuse_going_on(flagged & ~self.last, after(self.order, 0))
        if broken.any():
            row = int(broken.argmax())
            led, starts = [c.at(row) for c in next_state], [c.at(row + 1) for c in state]
            raise self.table.error(
                self.order[row + 1],
                f"the episode is broken: the row starts in {starts}, but the step before it (row "
                f"{self.table.line(int(self.order[row]))}) led to {led}. Correct it, or take each "
                f"row alone with --ignore {self.table.names[self.single['episode']]}.",
            )
        return True

    def _refuse_going_on(self, wrong: Flags, following: Integers) -> None:
        if wrong.any():
            raise self.table.error(
                following[wrong.argmax()],
                "the episode is broken: it goes on although the step before ended it. Correct "
                "that step's flag, or give the rows that follow an episode of their own.",
            )

    def _flags(self, needed: Flags) -> tuple[Flags, Flags]:
        terminated, truncated = (
            self.reader.flags(self.single[role], self._marked(self.order[needed]))[self.order]
            if role in self.single
            else np.zeros(len(needed), np.bool_)
            for role in ("terminated", "truncated")
        )
        return terminated & ~(truncated & self._says_done()), truncated

    def _says_done(self) -> bool:
        """A column called done marks time limits too."""
        column = self.single.get("terminated")
        return column is not None and "done" in key(self.table.names[column])

    def _judge(
        self, ends: Flags, terminated: Flags, truncated: Flags, outcome: list[Column] | None
    ) -> None:
        """Flag the ends that the log leaves unflagged, where that can be told."""
        plain, choice = ends & ~terminated & ~truncated, self.settings.ends
        if "terminated" in self.single and choice is None:
            self._find_time_limit(ends, terminated, truncated)
            return
        limited = plain & (choice == "truncated")
        if choice is None:
            if "truncated" not in self.single:
                limited = plain & endings.at_time_limit(ends)
            if outcome and endings.mostly_go_on(outcome, ends, plain & ~limited):
                limited = plain
        truncated |= limited
        terminated |= plain & ~limited
        if plain.any():
            self.notes.append(
                f"No flag marks the end of {plain.sum():,} episodes: {(plain & ~limited).sum():,} "
                f"are read as terminated and {limited.sum():,} as truncated (--ends decides)."
            )

    def _judge_unnamed(
        self, ends: Flags, terminated: Flags, truncated: Flags, *states: list[Column]
    ) -> None:
        if self.settings.ends:
            self._judge(ends, terminated, truncated, None)
        elif "terminated" in self.single:
            self._find_time_limit(ends, terminated, truncated)
        else:
            terminated |= endings.final_states(states[0], states[1], ends) & ~truncated
            self.notes.append(
                f"There is no terminated column; {terminated.sum():,} steps into states that are "
                "never left are read as terminated."
            )
        if stops := int((ends & ~terminated & ~truncated)[:-1].sum()):
            self.notes.append(f"{stops:,} rows do not follow from the one before, and start anew.")

    def _find_time_limit(self, ends: Flags, terminated: Flags, truncated: Flags) -> None:
        if self._says_done() and "truncated" not in self.single:
            limited = endings.at_time_limit(ends) & terminated
            terminated &= ~limited
            truncated |= limited
            if limited.any():
                self.notes.append(f"{limited.sum():,} episodes are done at a time limit.")

    def _paid_on_arrival(self, first: Flags, final: Flags) -> bool:
        column = self.single.get("reward", self.single.get("cost", 0))
        reward = self.reader.lenient(column)[self.order]
        paid = np.nan_to_num(reward) != 0
        if (final == self.last).all() and not paid[first].any():
            return bool(paid[final].any() or np.isnan(reward[first]).all())
        if (paid & final).any():
            raise self.table.error(
                self.order[(paid & final).argmax()],
                f"{self.table.names[self.roles.action[0]]} is blank or follows the episode's end, "
                "but the row has a reward. Give the action, or leave the reward blank too.",
            )
        return False

    def _reward(self, rows: Integers) -> Floats:
        reward = np.zeros(len(rows))
        for role, sign in (("reward", 1), ("cost", -1)):
            if role in self.single:
                reward += sign * self.reader.numbers(self.single[role], self._marked(rows))[rows]
        return reward

    def _values(self, columns: list[int], rows: Integers) -> list[Column]:
        needed = [self._marked(rows)]
        return [self.reader.values([column], needed)[0].take(rows) for column in columns]

    def _blank(self, columns: list[int], where: Flags | bool = True) -> Flags:
        blank = np.ones(len(self.order), np.bool_) & where
        for column in columns:
            if blank.any():
                blank &= self.reader.blank(column)[self.order]
        return blank

    def _marked(self, rows: Integers) -> Flags:
        marked = np.zeros(len(self.order), np.bool_)
        marked[rows] = True
        return marked

    def _add_masks(self, log: Log, rows: Integers, following: Integers) -> None:
        def read(columns: list[int], rows: Integers) -> Array:
            return np.column_stack([self.reader.flags(n, self._marked(rows)) for n in columns])

        if self.roles.mask:
            masks = read(self.roles.mask, rows)
            log.columns["mask"] = masks[rows]
            log.columns["next_mask"] = masks[following] | (following < 0)[:, None]
            if self.roles.next_mask:
                log.columns["next_mask"] = read(self.roles.next_mask, rows)[rows]

    def _log(
        self,
        state: list[Column],
        action: list[Column],
        next_state: list[Column],
        reward: Floats,
        ends: Flags,
        terminated: Flags,
        truncated: Flags,
    ) -> Log:
        cut = ends & ~terminated & ~truncated
        columns = {"reward": reward, "terminated": terminated, "truncated": truncated | cut}
        columns |= {"cut": cut, "parent": endings.parents(ends)}
        names = [self.table.names[column] for column in self.roles.state]
        for name, column in zip([*names, "the action"], [*state, action[0]], strict=True):
            words = [repr(label) for label in column.labels or () if isinstance(label, str)]
            if 0 < len(words) < len(column.labels or ()):
                self.notes.append(f"Beside numbers, {name} has the words {listed(words)}.")
        return Log(self.table.where, names, state, action, next_state, columns, reading=self.notes)
