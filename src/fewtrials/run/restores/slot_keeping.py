"""Keeps saved states for as long as their environment, and in the run file if they are plain."""

import json
from typing import Any, TypeVar

from fewtrials.engine.slots import SimulationSlots
from fewtrials.run.environments import Env
from fewtrials.run.parts import Parts
from fewtrials.run.restores.plain import NotPlainError, from_json, to_json
from fewtrials.run.restores.restorer import Restorer
from fewtrials.run.restores.snapshots import layers_of

Kept = TypeVar("Kept", SimulationSlots, Restorer)


def slots_in(env: Env, parts: Parts, empty: Kept) -> Kept | None:
    """The run's saved states. If there are none for this environment, the agent is told."""
    if not parts.settings.restore:
        return None
    owner, held = parts.slots or (None, None)
    if owner is env and type(held) is type(empty):
        return held
    stored: Any = isinstance(held, bytes) and json.loads(held)
    fits = stored and stored["world"] == _world(env, parts, empty)
    if not (fits and _filled(empty, stored["slots"], env)):
        parts.agent.forget_slots()
    parts.slots = env, empty
    return empty


def stored_slots(parts: Parts) -> bytes:
    """For the run file. A loaded run holds this as `parts.slots`, with None for the environment."""
    env, held = parts.slots or (None, b"null")
    if isinstance(held, bytes):
        return held
    try:
        slots = held.state() if isinstance(held, Restorer) else to_json(tuple(held))
    except NotPlainError:
        return b"null"
    return json.dumps({"world": _world(env, parts, held), "slots": slots}).encode()


def _world(env: Any, parts: Parts, slots: object) -> str:
    """States belong to the kind of environment that they were saved in."""
    kinds = [type(part).__name__ for part in (slots, *layers_of(env))]
    return json.dumps([kinds, parts.recipe], sort_keys=True)


def _filled(empty: SimulationSlots | Restorer, stored: Any, env: Env) -> bool:
    if isinstance(empty, Restorer):
        return empty.load(stored, env)
    columns = from_json(stored)
    if columns[0].shape != empty.states.shape:
        return False
    for column, saved in zip(empty, columns, strict=True):
        column[:] = saved
    return True
