"""Ways to put an environment back into an earlier state without stepping it.

Both work in place, so the user's environment stays the one that is stepped, and so do wrappers
and callbacks that refer to it.
"""

import copy
import inspect
import random
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Protocol

import cloudpickle
import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import TimeLimit

from fewtrials.errors import FewtrialsError
from fewtrials.run.environments import Env, bare
from fewtrials.run.restores.plain import NotPlainError, from_json, to_json
from fewtrials.tasks.compiled_env import CompiledEnv

GENERATORS = np.random.Generator, np.random.RandomState, random.Random
GENERATOR_DEPTH = 3  # how far into an environment's attributes random generators are looked for


class Way(Protocol):
    def take(self) -> Any: ...

    def put_back(self, snapshot: Any) -> None: ...

    def changes(self, snapshot: Any, baseline: Any) -> Any:
        """What tells the snapshot from another, as JSON. Raises NotPlainError."""

    def changed(self, baseline: Any, changes: Any) -> Any:
        """The snapshot that `changes` described."""


def plain_compiled(env: Env) -> CompiledEnv | None:
    """The compiled task that the environment is, if nothing but a time limit was added to it."""
    inner = bare(env)
    if not isinstance(inner, CompiledEnv):
        return None
    # A subclass with its own step or reset is no longer just its dynamics.
    plain = type(inner).step is CompiledEnv.step and type(inner).reset is CompiledEnv.reset
    return inner if plain else None


def layers_of(env: Env) -> list[Env]:
    """The wrappers from the outside in, and the environment itself."""
    return [env, *layers_of(env.env)] if isinstance(env, gym.Wrapper) else [env]


def hidden_layers(env: Env) -> list[Env]:
    """Environments that are stepped from a closure, where no copy reaches them."""
    layers = layers_of(env)
    held = [
        value
        for layer in layers
        for function in (type(layer).step, *vars(layer).values())
        if inspect.isfunction(function) and function.__closure__
        for value in inspect.getclosurevars(function).nonlocals.values()
    ]
    return [value for value in held if isinstance(value, gym.Env) and value not in layers]


class Copies:
    """Deep copies of the attributes of some layers.

    This passes by `EzPickle`, which would build a new environment and lose the state in silence.
    """

    def __init__(self, env: Env, copied: list[Env]) -> None:
        self.layers, self.copied = layers_of(env), copied
        self._originals = [dict(vars(layer)) for layer in copied]

    def take(self) -> list[dict[str, Any]]:
        return self._copy([vars(layer) for layer in self.copied])

    def put_back(self, snapshot: list[dict[str, Any]]) -> None:
        self._install(self._copy(snapshot))

    def changes(self, snapshot: list[dict[str, Any]], baseline: list[dict[str, Any]]) -> Any:
        # What never changes is left to the environment, which may be set up otherwise next time.
        return [
            {
                name: to_json(part)
                for name, part in now.items()
                if _differs(part, before.get(name, ...))
            }
            for now, before in zip(snapshot, baseline, strict=True)
        ]

    def changed(self, baseline: list[dict[str, Any]], changes: Any) -> list[dict[str, Any]]:
        return [
            before | {name: from_json(part) for name, part in own.items()}
            for before, own in zip(baseline, changes, strict=True)
        ]

    def give_up(self) -> None:
        """Return its own objects to the environment, which must be reset next."""
        self._install(self._originals)

    def _install(self, states: list[dict[str, Any]]) -> None:
        for layer, attributes in zip(self.copied, states, strict=True):
            # An open window is no part of the state, and may have been opened since.
            windows = {name: part for name, part in vars(layer).items() if _is_window(part)}
            vars(layer).clear()
            vars(layer).update(attributes | windows)

    def _copy(self, states: list[dict[str, Any]]) -> list[dict[str, Any]]:
        shared: list[object] = [*self.layers]
        for layer, attributes in zip(self.copied, states, strict=True):
            shared += filter(_is_constant, attributes.values())
            if type(layer).__module__.startswith("gymnasium.envs.toy_text"):
                shared.append(attributes.get("P"))  # the rules, which are most of Taxi's size
        try:
            return copy.deepcopy(states, {id(part): part for part in shared})
        except Exception as error:  # whatever a lock, a socket or a native object raises
            raise FewtrialsError(
                f"The environment can no longer be copied: {error}. Give it snapshot() and "
                "restore(snapshot), or leave restore out."
            ) from error


def _differs(part: object, before: object) -> bool:
    # A generator gets a new seed after each restore, so its state does not matter.
    if part is before or _is_constant(part) or isinstance(part, GENERATORS):
        return False
    if before is ...:
        return True
    try:
        return bool(to_json(part) != to_json(before))
    except NotPlainError:  # such as parameters or a wrapper's arguments, which need no storing
        with suppress(Exception):  # whatever cannot be pickled may have changed
            return bool(cloudpickle.dumps(part) != cloudpickle.dumps(before))
        raise


def _is_window(part: object) -> bool:
    return type(part).__module__.startswith("pygame")


def _is_constant(part: object) -> bool:
    return isinstance(part, gym.Space | EnvSpec) or _is_window(part)


class OwnSnapshots:
    """The `snapshot` and `restore` of one layer, and copies of the wrappers that it cannot see."""

    def __init__(self, env: Env, owner: Env) -> None:
        layers = layers_of(env)
        outer, inner = layers[: layers.index(owner)], layers[layers.index(owner) + 1 :]
        self.owner: Any = owner
        self.wrappers = Copies(env, outer + [one for one in inner if isinstance(one, TimeLimit)])

    def take(self) -> tuple[Any, Any]:
        return self.owner.snapshot(), self.wrappers.take()

    def put_back(self, snapshot: tuple[Any, Any]) -> None:
        self.owner.restore(snapshot[0])
        self.wrappers.put_back(snapshot[1])

    def changes(self, snapshot: tuple[Any, Any], baseline: tuple[Any, Any]) -> Any:
        return to_json(snapshot[0]), self.wrappers.changes(snapshot[1], baseline[1])

    def changed(self, baseline: tuple[Any, Any], changes: Any) -> tuple[Any, Any]:
        return from_json(changes[0]), self.wrappers.changed(baseline[1], changes[1])


def quickest_way(env: Env) -> Way | None:
    """The environment's own methods, else a copy, else None. It must have been reset."""
    way: Way = Copies(env, layers_of(env))
    copies = way
    for layer in layers_of(env):
        if all(callable(getattr(layer, name, None)) for name in ("snapshot", "restore")):
            way = OwnSnapshots(env, layer)
            copies = way.wrappers
            break
    if way is copies and hidden_layers(env):
        return None
    try:
        copies.take()
    except FewtrialsError:
        return None
    return way


def reseed(env: Env, seed: int) -> None:
    """Give every random generator of the environment a new stream, in place."""
    layers = [layer for outer in (env, *hidden_layers(env)) for layer in layers_of(outer)]
    seen = set(map(id, layers))
    found = (
        pair
        for layer in layers
        for pair in _generators(layer, type(layer).__name__, GENERATOR_DEPTH, seen)
    )
    for path, generator in found:
        # By name and not by position, because some generators are made only when first used.
        entropy = zlib.crc32(f"{seed}{path}".encode())
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(entropy).state
        else:
            generator.seed(entropy)


def _generators(holder: object, path: str, depth: int, seen: set[int]) -> Iterator[tuple[str, Any]]:
    for name, part in vars(holder).items():
        if id(part) in seen or inspect.ismodule(part) or isinstance(part, type | EnvSpec):
            continue
        if isinstance(part, GENERATORS):
            seen.add(id(part))
            yield f"{path}.{name}", part
        elif depth > 1 and hasattr(part, "__dict__"):
            seen.add(id(part))
            yield from _generators(part, f"{path}.{name}", depth - 1, seen)
