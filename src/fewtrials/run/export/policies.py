"""A run's policy for deployment: as a table, or as one Python file that needs only NumPy."""

import base64
import inspect
import io
import math
import pprint
from typing import Any

import numpy as np
from gymnasium import spaces

from fewtrials.arrays import Floats
from fewtrials.errors import FewtrialsError
from fewtrials.learners.support import numbered
from fewtrials.run.coverage import evidence
from fewtrials.run.export import standalone
from fewtrials.run.export.bundle import Bundle
from fewtrials.run.logs import encoding
from fewtrials.run.logs.exported import Columns, state_names
from fewtrials.run.parts import Parts
from fewtrials.run.policy import Policy
from fewtrials.spaces.leaves import Leaf, entry_names, leaves
from fewtrials.values.index import state_index

MOST_LISTED = 100_000  # states; of a larger space, a table lists those that were visited

_FILE = '''"""A policy exported by fewtrials: the agent {agent} after {steps:,} steps.

It needs only NumPy. Import `policy` from this file and call it: action = policy(observation)
"""

import base64
import io
import math
from collections import namedtuple
{reader}

ARRAYS = dict(np.load(io.BytesIO(base64.b85decode("""
{arrays}
""".replace("\\n", "")))))

{code}


ACTOR = {actor}
SEEN = {seen}
ABOUT = {about}

policy = Policy(ACTOR, SEEN, ABOUT)
'''
_TAKEN = ("ARRAYS", "ACTOR", "SEEN", "ABOUT", "policy", "base64", "io", "math", "namedtuple")


def policy_table(parts: Parts) -> Columns:
    if not parts.sensor.layout.discrete or parts.settings.history > 1:
        raise FewtrialsError(
            "A table needs discrete states and no history. Export this policy to a .py file."
        )
    parts.settle()
    policy, space, states = Policy(parts), parts.sensor.space, _listed_states(parts)
    choices = [policy.choose(state, parts.sensor.decode(state), None) for state in states]
    index = numbered(state_index(states.shape[1]), states)[0]
    visits = np.bincount(numbered(index, parts.memory.steps.observation)[1], minlength=len(states))
    names = state_names(parts.origin.names if parts.origin else entry_names(space, "state"))
    actions = encoding.action_columns(parts.actions, np.array(choices, np.int64))
    columns: Columns = {}
    columns |= zip(names, encoding.state_columns(space, states, parts.grids), strict=True)
    columns |= zip(entry_names(parts.actions.space, "action"), actions, strict=True)
    return columns | {"visits_" if "visits" in columns else "visits": visits[: len(states)]}


def _listed_states(parts: Parts) -> Floats:
    layout, steps = parts.sensor.layout, parts.memory.steps
    index = numbered(state_index(layout.width), steps.observation)[0]
    states, sizes = index.keys[: index.size[0]], layout.high - layout.low + 1
    if not parts.is_offline() and math.prod(sizes.tolist()) <= MOST_LISTED:
        every = np.indices(sizes.astype(np.int64).tolist()).reshape(layout.width, -1).T + layout.low
        states = np.vstack([states, every])
    elif parts.memory.stored < parts.memory.taken:
        raise FewtrialsError(
            "This run did not store all its steps, so its states cannot be listed. Export the "
            "policy to a .py file, or train with keep_steps."
        )
    return np.ascontiguousarray(np.unique(states, axis=0))


def policy_source(parts: Parts) -> str:
    parts.settle()
    actor = parts.agent.portable()
    if actor is None:
        raise FewtrialsError(f"The agent {parts.settings.agent!r} has no policy to export yet.")
    seen = evidence(parts).seen if parts.is_offline() else None
    bundle = Bundle([(actor, "act"), (seen, "narrow")], [*_TAKEN, *vars(standalone)])
    expressions = {"actor": bundle.expression(actor), "seen": bundle.expression(seen)}
    packed = io.BytesIO()
    np.savez_compressed(packed, allow_pickle=False, **bundle.arrays)
    text = base64.b85encode(packed.getvalue()).decode()
    return _FILE.format(
        agent=parts.settings.agent,
        steps=parts.memory.taken,
        reader=inspect.getsource(standalone).partition("\n\n")[2],
        arrays="\n".join(text[start : start + 100] for start in range(0, len(text), 100)),
        code=bundle.source(),
        about=pprint.pformat(_about(parts), width=100, compact=True, sort_dicts=False),
        **expressions,
    )


def _about(parts: Parts) -> dict[str, Any]:
    actions = [np.asarray(parts.actions.decode(n)).tolist() for n in range(parts.actions.count)]
    masks = Policy(parts).known_masks() if parts.sensor.layout.discrete else {}
    return {
        "leaves": [_described(leaf) for leaf in leaves(parts.sensor.space)],
        "names": parts.origin.names
        if parts.origin and "observations" in parts.origin.inferred
        else [],
        "history": parts.settings.history,
        "actions": actions,
        "dtype": str(parts.actions.space.dtype),
        "guarded": bool(parts.guard.given()),
        "masks": {
            tuple(np.frombuffer(state).tolist()): mask.astype(int).tolist()
            for state, mask in masks.items()
            if not mask.all()
        },
    }


def _described(leaf: Leaf) -> tuple[Any, ...]:
    space = leaf.space
    places = leaf.labels and space.numbers
    numbered_by = isinstance(space, spaces.Discrete) and (
        int(space.start),
        int(space.start + space.n),
    )
    return leaf.path, leaf.size, places, leaf.is_grid() and str(space.dtype), numbered_by
