"""Which column of a table is what."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from fewtrials.errors import FewtrialsError, unknown
from fewtrials.run.logs.names import (
    ABOUT,
    BOOKKEEPING,
    CLOCK,
    EXPORTED,
    NAMES,
    key,
    listed,
    timed_stem,
)
from fewtrials.run.logs.options import LogSettings


@dataclass
class Roles:
    """Places of columns."""

    state: list[int] = field(default_factory=list)
    next_state: list[int] = field(default_factory=list)
    action: list[int] = field(default_factory=list)
    mask: list[int] = field(default_factory=list)
    next_mask: list[int] = field(default_factory=list)
    single: dict[str, int] = field(default_factory=dict)  # reward, terminated, episode and so on
    clock: int | None = None  # of time steps that have no step column
    guessed: bool = False  # the state's columns are merely those that have no other use

    def used(self) -> list[int]:
        vectors = self.state, self.next_state, self.action, self.mask, self.next_mask
        return sorted({*self.single.values()}.union(*vectors))


class Finder:
    def __init__(
        self,
        where: str,
        names: Sequence[str],
        is_numeric: Callable[[int], bool],
        given: LogSettings,
    ) -> None:
        self.where, self.names, self.is_numeric, self.given = where, names, is_numeric, given
        self.keys = [key(name) for name in names]
        self.free = dict(enumerate(self.keys))
        self.places = {name: place for place, name in enumerate(names)}
        self.times = Counter(name.casefold() for name in names)
        self.roles = Roles()

    def find(self) -> Roles:
        given, roles = self.given, self.roles
        self._named(given.ignore)
        roles.state, roles.next_state = self._named(given.state), self._named(given.next_state)
        roles.action = self._named(given.action)
        singles = ("reward", "cost", "terminated", "truncated", "episode", "step")
        for role in singles:
            if (name := getattr(given, role)) is not None:
                roles.single[role] = self._named([name])[0]
        for role in (ABOUT, *EXPORTED) if ABOUT in self.keys else ():
            self._single(role, [role])
        roles.action = roles.action or self._vector(NAMES["action"])
        if not roles.action:
            raise self._missing("action")
        self._find_reward()
        for role in singles[2:]:
            self._single(role, NAMES[role])
        roles.mask = self._vector(NAMES["mask"], alone=False)
        roles.next_mask = self._vector([f"next_{name}" for name in NAMES["mask"]], alone=False)
        self._find_states()
        if not roles.next_state and "step" not in roles.single:
            clocks = (n for n, name in self.free.items() if CLOCK.fullmatch(name))
            roles.clock = next((n for n in clocks if n not in roles.state), None)
        return roles

    def _find_reward(self) -> None:
        single = self.roles.single
        if "reward" in single or "cost" in single:
            return
        self._single("cost", NAMES["cost"])
        self._single("reward", NAMES["reward"][: -1 if "cost" in single else None])
        if "reward" in single and "cost" in single:
            raise FewtrialsError(
                f"{self.where} has both a reward and a cost column. Name the one to use with "
                "--reward or --cost, or name both for the reward less the cost."
            )
        if "reward" not in single and "cost" not in single:
            raise self._missing("reward", "A cost column will do too (--cost).")

    def _find_states(self) -> None:
        roles = self.roles
        timed = {place: timed_stem(name) for place, name in self.free.items()}
        later = {stem: place for place, (stem, moment) in timed.items() if moment > 0}
        if roles.state and not roles.next_state:
            roles.next_state = self._partners(roles.state, later)
        elif roles.next_state and not roles.state:
            roles.state = self._plain_state(timed)
        elif not roles.state:
            self._find_pairs(timed, later)
        if not roles.state and "episode" in roles.single:
            roles.state = self._plain_state(timed)
        if not roles.next_state and "episode" not in roles.single:
            raise self._missing(
                "next_state",
                "A row needs its next state (next_x for a column x), or else its episode "
                "(--episode).",
            )
        if not roles.state:
            raise self._missing("state")
        if roles.next_state and len(roles.state) != len(roles.next_state):
            raise FewtrialsError(
                f"{self.where}: the state is {self._listed(roles.state)}, but the next state is "
                f"{self._listed(roles.next_state)}. Name as many columns for each."
            )
        self._refuse_twins(roles.state + roles.next_state)

    def _partners(self, state: list[int], later: dict[str, int]) -> list[int]:
        stems = [timed_stem(self.keys[place])[0] for place in state]
        lacking = [place for place, stem in zip(state, stems, strict=True) if stem not in later]
        if lacking and len(lacking) < len(state):
            raise self._missing(f"next_{self.names[lacking[0]]}", option="next-state")
        return [] if lacking else [later[stem] for stem in stems]

    def _find_pairs(self, timed: dict[int, tuple[str, int]], later: dict[str, int]) -> None:
        """Columns x with a column next_x. Those called state count alone, if there are any."""
        roles = self.roles
        earlier = {stem: place for place, (stem, moment) in timed.items() if moment < 0}
        plain = {stem: place for place, (stem, moment) in timed.items() if moment == 0}
        if not later and ("state" in earlier or "episode" not in roles.single):
            later, plain = {stem: plain[stem] for stem in earlier if stem in plain}, {}
        now = earlier | plain
        stems = [stem for stem in later if not BOOKKEEPING.fullmatch(stem)]
        family = [stem for stem in stems if re.match("state($|_)", stem)]
        stems = ["state"] if "state" in stems else family or stems
        for stem in stems:
            if stem not in now and "next" in self.keys[later[stem]]:
                raise self._missing(stem, f"It has {self.names[later[stem]]}.", "state")
        roles.state = sorted(now[stem] for stem in stems if stem in now)
        if family and stems != ["state"]:
            roles.state = sorted(place for stem, place in now.items() if stem.startswith("state_"))
        roles.next_state = self._partners(roles.state, later)
        if roles.state and not family and roles.state[-1] < roles.action[0] < min(roles.next_state):
            for stem, place in plain.items():
                amid = roles.state[0] < place < roles.action[0] and place not in roles.state
                if amid and not BOOKKEEPING.fullmatch(stem) and self.is_numeric(place):
                    hint = f"If {self.names[place]} is no part of the state, --ignore it."
                    raise self._missing(f"next_{self.names[place]}", hint, "next-state")

    def _plain_state(self, timed: dict[int, tuple[str, int]]) -> list[int]:
        """The columns called state, or else those that have no other use."""
        for pattern in ("state", "state_.*"):
            if found := [
                n for n, (s, when) in timed.items() if re.fullmatch(pattern, s) and when < 1
            ]:
                return found
        self.roles.guessed = True
        spare = [n for n, name in self.free.items() if not BOOKKEEPING.fullmatch(name)]
        single, action = self.roles.single, self.roles.action[0]
        usual = [n for n in spare if single.get("episode", action) < n < action]
        if usual and all(n in usual or n > max(action, *single.values()) for n in spare):
            return usual  # in the usual order, what follows the reward is an addition
        return [n for n in spare if self.is_numeric(n)] or spare

    def _named(self, names: Sequence[str]) -> list[int]:
        places = []
        for name in names:
            found = [self.places[name]] if name in self.places else []
            found = found or [n for n, own in enumerate(self.keys) if own == key(name)]
            self._refuse_twins(found)
            found = found or self._entries(key(name), dict(enumerate(self.keys)))
            if not found:
                raise FewtrialsError(f"{self.where}: {unknown('column', name, self.names)}")
            places += found
        return self._take(places)

    def _single(self, role: str, names: Sequence[str]) -> None:
        for name in names:
            if role not in self.roles.single and (found := self._called(name)):
                self.roles.single[role] = self._take(found)[0]

    def _vector(self, names: Sequence[str], alone: bool = True) -> list[int]:
        for name in names:
            if found := (alone and self._called(name)) or self._entries(name, self.free):
                return self._take(found)
        return []

    def _called(self, name: str) -> list[int]:
        if len(name) == 1 and f"next_{name}" in self.keys and "next_state" not in self.keys:
            return []  # a radius r or a temperature t
        found = [place for place, own in self.free.items() if own in (name, f"{name}_t")]
        self._refuse_twins(found)
        return found

    def _entries(self, name: str, keys: dict[int, str]) -> list[int]:
        pattern = re.escape(name) + r"(_\d+)+" + ("" if len(name) > 1 else "(?!)")
        return [place for place, own in keys.items() if re.fullmatch(pattern, own)]

    def _take(self, places: list[int]) -> list[int]:
        for place in places:
            self.free.pop(place, None)
        return places

    def _refuse_twins(self, places: Sequence[int]) -> None:
        for place in places:
            if self.times[self.names[place].casefold()] > 1:
                raise FewtrialsError(
                    f"{self.where} has two columns called {self.names[place]!r}. Rename one."
                )

    def _listed(self, places: Sequence[int]) -> str:
        return listed([self.names[place] for place in places])

    def _missing(self, what: str, hint: str = "", option: str | None = None) -> FewtrialsError:
        return FewtrialsError(
            f"{self.where} has no {what} column. Its columns are: {listed(self.names, 30)}. "
            f"Add it, or name it with --{option or what.replace('_', '-')}. {hint}".strip()
        )
