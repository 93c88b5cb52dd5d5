"""Words for a task's aim, actions and numbers. They are shown to the person, never to the agent."""

from collections.abc import Sequence
from enum import EnumType
from typing import TypeVar

import gymnasium as gym

from fewtrials.errors import FewtrialsError
from fewtrials.run.environments import Env
from fewtrials.spaces.actions import Actions

Entry = TypeVar("Entry")

# By the name of the environment's class, as Gymnasium's documentation gives them.
_ACTIONS = {
    "AcrobotEnv": ("swing one way", "rest", "swing the other way"),
    "BlackjackEnv": ("stick", "hit"),
    "CartPoleEnv": ("left", "right"),
    "CliffWalkingEnv": ("up", "right", "down", "left"),
    "FrozenLakeEnv": ("left", "down", "right", "up"),
    "LunarLander": ("do nothing", "left engine", "main engine", "right engine"),
    "MountainCarEnv": ("left", "coast", "right"),
    "TaxiEnv": ("down", "up", "right", "left", "pick up", "drop off"),
}
_NUMBERS = {
    "BlackjackEnv": ("your sum", "dealer's card", "usable ace"),
    "CartPoleEnv": ("position", "velocity", "angle", "angular velocity"),
    "MazeEnv": ("x", "y"),
    "MountainCarEnv": ("position", "velocity"),
}
_AIMS = {
    "AcrobotEnv": "It should swing its tip above the line.",
    "CartPoleEnv": "It should keep the pole upright.",
    "CliffWalkingEnv": "It should cross to the far corner and not fall.",
    "FrozenLakeEnv": "It should reach the far corner and avoid the holes.",
    "LunarLander": "It should land softly between the flags.",
    "MazeEnv": "It should reach the green square.",
    "MountainCarEnv": "It should rock its way up to the flag.",
    "TaxiEnv": "It should take the passenger to the hotel.",
}


def aim_of(env: Env | None) -> str:
    return _known(env.unwrapped, _AIMS, "") if env else ""


def action_names(env: Env | None, actions: Actions, given: Sequence[str] = ()) -> list[str]:
    if given and len(given) != actions.count:
        raise FewtrialsError(
            f"--action-names gives {len(given)} names, and the task has {actions.count} actions."
        )
    names = given or (_own_actions(env) if env else ())
    if len(names) != actions.count:
        names = [f"action {actions.decode(index)}" for index in range(actions.count)]
    return [str(name).strip() for name in names]


def number_names(env: Env | None, width: int) -> list[str]:
    names = _own(env, "observation_names", _NUMBERS, gym.ObservationWrapper) if env else ()
    if len(names) != width:
        names = ["state"] if width == 1 else [f"number {n + 1}" for n in range(width)]
    return [str(name) for name in names]


def _own_actions(env: Env) -> Sequence[str]:
    members = getattr(env.unwrapped, "actions", None)
    if isinstance(members, EnumType) and not _is_wrapped_in(env, gym.ActionWrapper):  # MiniGrid
        return [name.replace("_", " ") for name in members.__members__]
    return _own(env, "action_names", _ACTIONS, gym.ActionWrapper)


def _own(
    env: Env, attribute: str, known: dict[str, tuple[str, ...]], changer: type
) -> Sequence[str]:
    """The outermost layer's names, unless a wrapper above it changes what they mean."""
    while isinstance(env, gym.Wrapper) and not hasattr(env, attribute):
        if isinstance(env, changer):
            return ()
        env = env.env
    return getattr(env, attribute, _known(env, known, ()))


def _known(env: Env, table: dict[str, Entry], otherwise: Entry) -> Entry:
    ours = (k for k in type(env).__mro__ if k.__module__.startswith(("gymnasium.", "fewtrials.")))
    return next((table[kind.__name__] for kind in ours if kind.__name__ in table), otherwise)


def _is_wrapped_in(env: Env, wrapper: type) -> bool:
    return isinstance(env, gym.Wrapper) and (
        isinstance(env, wrapper) or _is_wrapped_in(env.env, wrapper)
    )
