"""The model that a user gives to an agent that looks ahead."""

from typing import Any, cast

import gymnasium as gym

from fewtrials.agents import agent_class
from fewtrials.arrays import State
from fewtrials.errors import FewtrialsError
from fewtrials.run.environments import Env, bare, make
from fewtrials.run.options import RunSettings
from fewtrials.spaces.description import describe
from fewtrials.tasks.compiled_env import CompiledEnv
from fewtrials.tasks.dynamics import Dynamics
from fewtrials.tasks.tables import tabulate


def has_rules(env: Env) -> bool:
    """Whether the environment can serve as its own model."""
    return isinstance(bare(env), CompiledEnv) or hasattr(bare(env), "P")


def checked_model(
    model: Any, settings: RunSettings, observations: gym.Space[Any], actions: gym.Space[Any]
) -> Dynamics | None:
    if model is not None and not agent_class(settings.agent).needs_model:
        raise FewtrialsError(f"The agent {settings.agent!r} takes no model; 'td' does.")
    if model is None or isinstance(model, tuple):
        return cast(Dynamics | None, model)
    env = make(model)[0]
    if not has_rules(env):
        raise FewtrialsError(f"A model is a compiled or toy-text task with no wrapper, not {env}.")
    rules = env.unwrapped if isinstance(env.unwrapped, CompiledEnv) else tabulate(env)
    same = rules.observation_space.shape == observations.shape
    if not isinstance(observations, gym.spaces.Box):
        same = describe(rules.observation_space) == describe(observations)
    if not same or rules.action_space != actions:
        raise FewtrialsError(
            f"The model's spaces are {rules.observation_space} and {rules.action_space}, "
            f"not {observations} and {actions}."
        )
    if len(rules.state) > rules.width or settings.history > 1:
        raise FewtrialsError("To look ahead, the observation must be the model's whole state.")
    return rules.dynamics


def stored_model(kind: str, state: State) -> Any:
    """One of our own tasks' rules from its arrays, or None for a user's class."""
    from fewtrials.tasks import cart_pole, deep_sea, maze, mountain_car, tables

    ours: tuple[type, ...] = (
        cart_pole.CartPole,
        deep_sea.DeepSea,
        maze.Maze,
        mountain_car.MountainCar,
        tables.Tables,
    )
    for rules in ours:
        if kind == model_kind(rules):
            return rules(**{key: part if part.ndim else part.item() for key, part in state.items()})
    return None


def model_kind(rules: type) -> str:
    return rules.__name__ if rules.__module__.startswith("fewtrials.") else "own"
