"""A study's agents. A list of values for a setting makes a sweep."""

import dataclasses
import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple, get_args, get_origin

from fewtrials.agents import agent_class
from fewtrials.errors import FewtrialsError
from fewtrials.run.options import RunSettings
from fewtrials.run.parts import FUNCTIONS
from fewtrials.settings import declared, parse
from fewtrials.study.comparing.keys import Naming, part
from fewtrials.study.comparing.mistakes import require_known
from fewtrials.study.comparing.sources import source
from fewtrials.study.comparing.tasks import labelled

MOST_VARIANTS = 2000


class Variant(NamedTuple):
    swept: dict[str, Any]  # as the user wrote them
    settings: dict[str, Any]  # all that `train` is given


class Contender(NamedTuple):
    name: str
    variants: list[Variant]

    def apart(self) -> list["Contender"]:
        """Each of its variants as a contender of its own."""
        return [Contender(labelled(self.name, each.swept), [each]) for each in self.variants]


def kind_of(entry: Mapping[str, Any]) -> str:
    """The agent of an entry. Its name will do, if that is an agent's."""
    return parse(RunSettings, {"agent": entry.get("agent", entry.get("name", "auto"))}).agent


def keys_of(kind: str) -> list[str]:
    """What an agent of that kind takes, besides its kind."""
    agent = agent_class(kind)
    keys = [*declared(RunSettings), *declared(agent.Settings), *FUNCTIONS]
    takes = {"agent": False, "seed": False, "model": agent.needs_model}
    takes |= dict.fromkeys(("advice", "teacher"), agent.takes_advice)
    return [key for key in keys if takes.get(key, True)]


def contender_of(entry: Mapping[str, Any], shared: Mapping[str, Any], folder: Path) -> Contender:
    kind = kind_of(entry)
    keys = keys_of(kind)
    require_known(entry, ["name", "agent", *keys])
    given = {key: value for key, value in {**shared, **entry}.items() if key in keys}
    choices = {key: _choices(kind, key, value, folder) for key, value in sorted(given.items())}
    require_few(math.prod(map(len, choices.values())))
    swept = [key for key in choices if len(choices[key]) > 1]
    variants = []
    for combination in itertools.product(*choices.values()):
        chosen = dict(zip(choices, combination, strict=True))
        settings = {"agent": kind} | {key: value for key, (_, value) in chosen.items()}
        variants.append(Variant({key: chosen[key][0] for key in swept}, settings))
    own = {key: choices[key][0][0] for key in entry if key in choices and key not in swept}
    return Contender(part(Naming, entry).name or labelled(kind, own), variants)


def require_few(variants: int) -> None:
    if variants > MOST_VARIANTS:
        raise FewtrialsError(
            f"A study has at most {MOST_VARIANTS:,} agents and settings, not {variants:,}."
        )


def _choices(kind: str, key: str, given: Any, folder: Path) -> list[tuple[Any, Any]]:
    """Each value of the setting, as reports show it and as runs get it."""
    cls = RunSettings if key in declared(RunSettings) else agent_class(kind).Settings
    values = list(given) if _is_sweep(declared(cls).get(key), given) else [given]
    if not values:
        raise FewtrialsError(f"The list for {key} is empty. Give it values, or leave it out.")
    require_few(len(values))
    if key in FUNCTIONS:
        return [(value, source(value, folder, is_file=key == "advice")) for value in values]
    parsed = dict.fromkeys(getattr(parse(cls, {key: value}), key) for value in values)
    return [(value, value) for value in parsed]


def _is_sweep(field: dataclasses.Field[Any] | None, given: Any) -> bool:
    """For a setting that is itself a list of numbers, only a list of such lists is."""
    if not isinstance(given, list | range):
        return False
    kind = field and field.type
    kinds = get_args(kind) if isinstance(kind, UnionType) else [kind]
    if tuple not in map(get_origin, kinds):
        return True
    return not given or any(isinstance(item, list | tuple | str) for item in given)
