"""Models of Mountain Car trainers in the format of Knox's TAMER code."""

import json
import math
from pathlib import Path
from typing import cast

import numpy as np

from fewtrials.advice.advice import Given
from fewtrials.advice.distil import some_states
from fewtrials.advice.opinion import LARGEST
from fewtrials.errors import FewtrialsError
from fewtrials.spaces.layout import Layout, layout_of
from fewtrials.values.catalogue import ValueSettings, build_values
from fewtrials.values.linear import Linear

CENTRES, ACTIONS = 40, 3
LOW, HIGH = (-1.2, -0.07), (0.6, 0.07)
WEIGHTS = ACTIONS * (CENTRES**2 + 1)
LARGEST_FILE = 2**20

_SPACING = 2 / (CENTRES - 1)  # on the state scaled to [-1, 1]
FEATURES = ValueSettings(
    values="rbf",
    centres=CENTRES,
    width=math.sqrt(0.08 * _SPACING) / _SPACING,
    constant=0.1,
    low=LOW,
    high=HIGH,
)


def read_model(path: Path, layout: Layout, actions: int) -> Given:
    """A JSON array of weights: by action, then position, then velocity, the constant last."""
    try:
        with path.open("rb") as file:
            weights = np.array(json.loads(file.read(LARGEST_FILE)), np.float64)
    except (OSError, ValueError, TypeError, OverflowError, RecursionError) as error:
        raise _no_model(path, error) from error
    if weights.shape != (WEIGHTS,) or not (np.abs(weights) <= LARGEST).all():
        raise _no_model(path, f"it is not a list of {WEIGHTS:,} numbers within ±{LARGEST:g}")
    if layout.width != len(LOW) or layout.whole.any() or actions != ACTIONS:
        raise FewtrialsError(
            f"{path} is a model for Mountain Car, with 2 real numbers and 3 actions. This run "
            f"observes {layout.width} numbers and has {actions} actions."
        )
    values = cast(Linear, build_values(layout, ACTIONS, FEATURES, 0))
    values.base[:] = weights.reshape(ACTIONS, -1).T
    valley = layout_of(LOW, HIGH, whole=False, category=False)
    return Given(FEATURES, values, some_states(valley, ACTIONS))


def write_model(path: Path, values: Linear) -> None:
    path.write_text(json.dumps(values.weights().T.ravel().tolist()))


def _no_model(path: Path, cause: object) -> FewtrialsError:
    return FewtrialsError(f"{path} is neither a run file nor a model in Knox's format: {cause}.")
