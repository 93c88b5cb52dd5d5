"""The steps that a round works on, and learners as arrays for a run file."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, get_type_hints

import numpy as np

from fewtrials.arrays import Array, State, flatten
from fewtrials.errors import FewtrialsError
from fewtrials.learners.replayed.learner import Learner
from fewtrials.learners.replayed.lookahead import LookAhead
from fewtrials.memory.steps import Steps
from fewtrials.memory.store import select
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
    if kind is Network and not is_sound(whole):
        raise FewtrialsError(f"The stored agent is damaged (at {path!r}).")
    return whole
