"""The steps that a round works on, and learners as arrays for a run file."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, get_type_hints

import numpy as np

from fewtrials.arrays import Array, State, flatten
from fewtrials.errors import FewtrialsError
from fewtrials.learners.replayed.learner import Learner
from fewtrials.learners.replayed.lookahead import LookAhead
from fewtrials.learners.replayed.student import Student, student
from fewtrials.memory.steps import Steps
from fewtrials.memory.store import select
from fewtrials.models.neural.potential import OUTPUTS
from fewtrials.values.network.layers import Network, is_sound

MOST_ROWS = 32_000
MOST_PAIRS = 256_000  # of state and action
MOST_NUMBERS = 2_000_000
STRETCH = 100  # rows that are drawn together, so that returns can run along them

Part = TypeVar("Part", Learner, LookAhead)


def working_set(steps: Steps, generator: np.random.Generator) -> Steps:
    """All steps, or the latest and random stretches of the others. Parents count within it."""
    (count, width), actions = steps.observation.shape, steps.mask.shape[1]
    stretches = max(4, min(MOST_ROWS, MOST_PAIRS // actions, MOST_NUMBERS // width) // STRETCH)
    if count <= stretches * STRETCH:
        return steps
    latest = stretches // 4
    earlier = generator.choice(count // STRETCH - latest, stretches - latest, replace=False)
    ends = count - STRETCH * np.append(np.sort(earlier)[::-1] + latest, np.arange(latest)[::-1])
    rows = (ends[:, None] + np.arange(-STRETCH, 0)).ravel()
    chosen = select(steps, rows)
    follows = chosen.parent == np.append(-2, rows[:-1])
    return chosen._replace(parent=np.where(follows, np.arange(len(rows)) - 1, -1))


def storable(parts: Sequence[Learner | LookAhead], name: str) -> State:
    state: State = {}
    for number, part in enumerate(parts):
        state |= flatten(part, f"{name}.{number}")
    return state


def stored(kind: type[Part], state: Mapping[str, Array], name: str) -> list[Part]:
    numbers = {key.split(".")[1] for key in state if key.startswith(f"{name}.")}
    return [_read(kind, state, f"{name}.{number}") for number in range(len(numbers))]


def _read(kind: Any, state: Mapping[str, Array], path: str) -> Any:
    """What `flatten` took apart. The shapes came from the steps, so there is no template."""
    if not hasattr(kind, "_fields"):
        return state[path].item() if kind in (bool, int, float) else state[path].copy()
    fields = get_type_hints(kind).items()
    whole = kind(*(_read(part, state, f"{path}.{name}") for name, part in fields))
    if kind in _CHECKS and not _CHECKS[kind](whole):
        raise FewtrialsError(f"The stored agent is damaged (at {path!r}).")
    return whole


def _networks(policy: LookAhead) -> list[Network]:
    return [policy.potential.network, policy.model.network, policy.model.events, policy.network]


def _policy_fits(policy: LookAhead) -> bool:
    width = len(policy.coding.entries)
    inputs = width + policy.model.codes.shape[1]
    ends = [(each.sizes[0], each.sizes[-1]) for each in _networks(policy)]
    return ends == [(width, OUTPUTS), (inputs, width + 1), (inputs, 3), (width, 2)]


def _learner_fits(found: Learner) -> bool:
    pupils = found.shaping, found.changes, found.events, found.values
    return found.averaged.shape == found.values.network.weights.shape and all(
        np.array_equal(pupil.network.sizes, mean.sizes)
        and _shapes(pupil) == _shapes(student(mean, 1.0))
        for pupil, mean in zip(pupils, _networks(found.policy), strict=True)
    )


def _shapes(pupil: Student) -> list[tuple[int, ...]]:
    return [np.shape(part) for part in flatten(pupil, "").values()]


# Compiled code checks no index, so whatever it reads has to fit together.
_CHECKS: dict[type, Callable[[Any], bool]] = {
    Network: is_sound,
    LookAhead: _policy_fits,
    Learner: _learner_fits,
}
