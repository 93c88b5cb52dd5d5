"""Turns what a user names into a Gymnasium environment, and that into words for the run file."""

import json
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

import gymnasium as gym
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from fewtrials.errors import FewtrialsError, unknown
from fewtrials.run.importing import check_call, imported, member
from fewtrials.tasks.compiled_env import CompiledEnv

Env = gym.Env[Any, Any]
EnvLike = Env | str | Callable[..., Env]


class Recipe(NamedTuple):
    """How an environment was made."""

    name: str | None = None
    keywords: Mapping[str, Any] = {}

    def is_registered(self) -> bool:
        """Whether it can be made again without running code that the recipe names."""
        # Gymnasium's compatibility environments import the module that `env_id` names.
        return self.name in gym.registry and "env_id" not in self.keywords

    def how_to_name(self) -> str:
        return f"Give the environment again: env= in Python, --env {self.name or 'ENV'} otherwise."


def make(env: EnvLike, keywords: Mapping[str, Any] | None = None) -> tuple[Env, Recipe]:
    if not isinstance(keywords, Mapping | None):
        raise FewtrialsError(f"env_kwargs is a dictionary, not {keywords!r:.200}.")
    made, recipe = _made(env, dict(keywords or {}))
    for name in ("observation_space", "action_space"):
        if not hasattr(made, name):
            raise FewtrialsError(f"The environment has no {name}. Set it in its __init__.")
    form = "Write it as reset(self, *, seed=None, options=None), returning (observation, info)."
    check_call(made.reset, "The environment's reset", form, seed=0)
    return made, recipe


def _made(env: EnvLike, keywords: dict[str, Any]) -> tuple[Env, Recipe]:
    if isinstance(env, gym.Env):
        if keywords:
            raise FewtrialsError("env_kwargs go with an id or a factory, not a made environment.")
        return env, _recipe_of(env)
    if isinstance(env, str):
        return _named(env, keywords), _storable(env, keywords)
    if callable(env):
        return _from_factory(env, keywords), Recipe()
    raise FewtrialsError(
        f"An environment is a gymnasium.Env, its id or a function that makes one, not "
        f"{env!r:.200}.{_way_out(env)}"
    )


def _way_out(thing: object) -> str:
    if isinstance(thing, gym.vector.VectorEnv):
        return " Give one environment, not a vector of them."
    if hasattr(thing, "step"):
        return " Derive its class from gymnasium.Env, or drive it with Run.act and Run.observe."
    return ""


def bare(env: Env) -> Env | None:
    """The innermost environment, if no wrapper changes anything but the time limit."""
    while type(env) in (TimeLimit, OrderEnforcing, PassiveEnvChecker):
        env = env.env  # type: ignore[attr-defined]
    return None if isinstance(env, gym.Wrapper) else env


def time_limit(env: Env) -> int | None:
    limits = [env.unwrapped.horizon] if isinstance(env.unwrapped, CompiledEnv) else []
    while isinstance(env, gym.Wrapper):
        if isinstance(env, TimeLimit):
            limits.append(env._max_episode_steps)
        env = env.env
    return min(filter(None, limits), default=None)


def _named(name: str, keywords: dict[str, Any]) -> Env:
    place, _, key = name.rpartition(":")
    if place:
        module = imported(place)
        if key.isidentifier() and key not in gym.registry:
            return _from_factory(member(module, key), keywords)
    if key not in gym.registry:
        versions = sorted(known for known in gym.registry if known.startswith(f"{key}-v"))
        if not versions:
            stem = key.rpartition("-v")[0]
            newer = [known for known in gym.registry if known.startswith(f"{stem}-v")]
            error = unknown("environment", key, newer[-1:] or gym.registry)
            raise FewtrialsError(
                f"{str(error).partition(' Choose')[0]} For an environment of another package or "
                "your own, write module:Id or file.py:factory."
            )
    try:
        return gym.make(key, **{"disable_env_checker": True} | keywords)
    except (gym.error.Error, ImportError, TypeError, ValueError, KeyError, AssertionError) as error:
        raise FewtrialsError(f"Cannot make {name} with {keywords}: {error}") from error


def _from_factory(factory: Callable[..., Any], keywords: dict[str, Any]) -> Env:
    own = {key: keywords[key] for key in keywords if key != "max_episode_steps"}
    check_call(factory, "The environment's factory", "Check env_kwargs or --env-kwarg.", **own)
    env = factory(**own)
    if not isinstance(env, gym.Env):
        raise FewtrialsError(
            f"The factory returned {env!r:.200}, which is no gymnasium.Env.{_way_out(env)}"
        )
    limit = keywords.get("max_episode_steps")
    if limit in (None, -1):  # Gymnasium's two words for no limit
        return env
    if not isinstance(limit, Integral) or int(limit) < 1:
        raise FewtrialsError(f"max_episode_steps must be a whole number above 0, not {limit!r}.")
    return TimeLimit(env, int(limit))


def _recipe_of(env: Env) -> Recipe:
    inner = bare(env)
    if inner is None or inner.spec is None:
        return Recipe()
    keywords = {key: value for key, value in inner.spec.kwargs.items() if key != "render_mode"}
    return _storable(inner.spec.id, keywords | {"max_episode_steps": time_limit(env) or -1})


def _storable(name: str, keywords: dict[str, Any]) -> Recipe:
    try:
        return Recipe(name, json.loads(json.dumps(keywords)))
    except (TypeError, ValueError):
        return Recipe()
