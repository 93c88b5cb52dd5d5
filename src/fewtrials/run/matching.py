"""Whether an environment is one that a run can act in, and its numbers as a log's words."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from fewtrials.errors import FewtrialsError
from fewtrials.run.environments import Env
from fewtrials.run.logs import encoding
from fewtrials.run.parts import Parts
from fewtrials.spaces.actions import Actions
from fewtrials.spaces.choices import Choices
from fewtrials.spaces.description import describe


class Worded(gym.Wrapper[Any, Any, Any, Any]):
    """An environment whose numbered states or actions go by words."""

    def __init__(self, env: Env, observations: gym.Space[Any], actions: gym.Space[Any]) -> None:
        super().__init__(env)
        self.observation_space, self.action_space = observations, actions

    def reset(self, **keywords: Any) -> Any:
        observation, info = self.env.reset(**keywords)
        return self._word(observation), info

    def step(self, action: Any) -> Any:
        ours, theirs = self.action_space, self.env.action_space
        if isinstance(ours, Choices) and isinstance(theirs, spaces.Discrete):
            action = ours.numbers[action] + int(theirs.start)
        observation, *rest = self.env.step(action)
        return self._word(observation), *rest

    def _word(self, observation: Any) -> Any:
        ours, theirs = self.observation_space, self.env.observation_space
        if isinstance(ours, Choices) and isinstance(theirs, spaces.Discrete):
            return ours.labels[int(observation - theirs.start)]
        return observation


def matched(parts: Parts, env: Env) -> Env:
    """The environment in the run's terms. Spaces inferred from a log need only fit into its own."""
    inferred = parts.origin.inferred if parts.origin else []
    observations, actions = (getattr(env, f"{w}_space", None) for w in ("observation", "action"))
    if "observations" in inferred and observations is not None:
        steps, grids = parts.memory.steps, parts.grids
        for vectors in (steps.observation, steps.next_observation):
            columns = encoding.state_columns(parts.sensor.space, vectors, grids)
            encoding.state_vectors(observations, columns, {})
    else:
        observations = _same("observations", parts.sensor.space, observations)
    if "actions" in inferred and actions is not None:
        actions = _in_words(parts.actions.space, env) or actions
        encoding.places_of(parts.actions, Actions(actions))
    else:
        actions = _same("actions", parts.actions.space, actions)
    plain = observations is env.observation_space and actions is env.action_space
    return env if plain else Worded(env, observations, actions)


def _same(what: str, ours: gym.Space[Any], theirs: Any) -> Any:
    """Their space, or ours if it has a word for each of their numbers."""
    if isinstance(ours, Choices) and isinstance(theirs, spaces.Discrete):
        if len(ours.labels) == theirs.n:
            return ours
    elif ours is theirs or (
        theirs is not None and _form(describe(ours)) == _form(describe(theirs))
    ):
        return theirs
    raise FewtrialsError(
        f"The run's {what} are {ours!r:.200}, but the environment's are {theirs!r:.200}."
    )


def _in_words(ours: gym.Space[Any], env: Env) -> Choices | None:
    """The environment's names for its actions, spelled as in the log."""
    if not isinstance(ours, Choices) or not isinstance(env.action_space, spaces.Discrete):
        return None
    spelling = {label.casefold(): label for label in ours.labels if isinstance(label, str)}
    names = getattr(env.unwrapped, "action_names", None) or ()
    if not spelling or np.size(names) != env.action_space.n:
        return None
    return Choices(spelling.get(str(name).casefold(), name) for name in names)


def _form(description: Any) -> Any:
    """Without a Box's bounds and precision, which do not change what its numbers mean."""
    match description:
        case ["Box", low, _, str(dtype)]:
            return "Box", _shape(low), dtype.startswith("float")
        case list():
            return [_form(part) for part in description]
    return description


def _shape(nested: Any) -> list[int]:
    return [len(nested), *_shape(nested[0])] if isinstance(nested, list) and nested else []
