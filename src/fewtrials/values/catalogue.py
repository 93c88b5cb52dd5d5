"""The value functions that users name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewtrials.errors import FewtrialsError
from fewtrials.settings import declared, setting
from fewtrials.spaces.layout import Layout
from fewtrials.values.contract import Values
from fewtrials.values.linear import Features, linear
from fewtrials.values.network.values import NetworkSettings, network_values
from fewtrials.values.rbf import RbfSettings, rbf
from fewtrials.values.table import TableSettings, table
from fewtrials.values.tiles import TileSettings, tiles

# Called as build(layout, actions, settings, seed).
Build = Callable[[Layout, int, Any, int], Values]

USUAL_SHARE = 0.2  # of an error that one update corrects, at the default step size
MOST_TILED = 6  # numbers; beyond that, tiles see too few steps each


def _linear_in(make: Callable[[Layout, Any], Features]) -> Build:
    def build(layout: Layout, actions: int, settings: Any, seed: int) -> Values:
        features = make(layout, settings)
        step_size = settings.step_size or USUAL_SHARE / _squared_length(features, layout)
        return linear(features, actions, settings.initial_value, step_size)

    return build


def _squared_length(features: Features, layout: Layout) -> float:
    """Of the feature vector in the middle of the bounds."""
    middle = np.nan_to_num(layout.low) / 2 + np.nan_to_num(layout.high) / 2
    strengths = np.ones(features.most_active())
    active = features.encode(middle, np.zeros(len(strengths), np.uint32), strengths, False)
    return float(np.square(strengths[: max(1, active)]).sum())


def _network(layout: Layout, actions: int, settings: Any, seed: int) -> Values:
    initial, step_size = settings.initial_value, settings.step_size
    return network_values(layout, actions, settings, seed, initial, step_size)


VALUES: dict[str, tuple[type, Build]] = {
    "table": (TableSettings, _linear_in(table)),
    "tiles": (TileSettings, _linear_in(tiles)),
    "rbf": (RbfSettings, _linear_in(rbf)),
    "network": (NetworkSettings, _network),
}


@dataclass(frozen=True)
class ValueSettings(TableSettings, TileSettings, RbfSettings, NetworkSettings):
    values: str | None = setting(
        None, "The value function; by default one that suits the space.", choices=tuple(VALUES)
    )
    step_size: float | None = setting(
        None, "α for each weight; by default one that suits the value function.", above=0, most=1
    )
    initial_value: float = setting(0.0, "The value of what has not been learned yet.")


def kind_of_values(layout: Layout, settings: ValueSettings) -> str:
    if settings.values:
        return settings.values
    return "table" if layout.discrete else "tiles" if layout.width <= MOST_TILED else "network"


def build_values(layout: Layout, actions: int, settings: ValueSettings, seed: int) -> Values:
    kind = kind_of_values(layout, settings)
    own, build = VALUES[kind]
    for other, (theirs, _) in VALUES.items():
        for name in declared(theirs).keys() - declared(own).keys():
            if getattr(settings, name) != getattr(type(settings), name):
                raise FewtrialsError(f"{name} is a setting of values={other!r}, not of {kind!r}.")
    return build(layout, actions, settings, seed)
