"""Going on from a fitted log with real steps."""

import copy
import dataclasses
from typing import Any

from gymnasium import spaces

from fewtrials.errors import FewtrialsError
from fewtrials.run.environments import Env
from fewtrials.run.lessons.advising import StoredAdvice, state_of
from fewtrials.run.logs.assembly import assembled, log_of
from fewtrials.run.logs.encoding import places_of
from fewtrials.run.parts import Parts
from fewtrials.spaces.actions import Actions

ANY_NUMBER = spaces.Discrete(2**54 - 1, start=1 - 2**53)


def for_real_steps(parts: Parts, env: Env | None) -> Parts:
    """The run with the environment's spaces and its online agent, or itself if it has both.

    An environment has states and actions that the log never showed.
    """
    origin = parts.origin
    if origin is None or not (origin.online or (env is not None and origin.inferred)):
        return parts
    settings: dict[str, Any] = origin.online or (
        dataclasses.asdict(parts.settings) | dataclasses.asdict(parts.agent_settings)
    )
    observations, actions = parts.sensor.space, parts.actions.space
    if env is not None:
        observations, actions = env.observation_space, env.action_space
    elif "observations" in origin.inferred and isinstance(observations, spaces.Discrete):
        observations = ANY_NUMBER
    if parts.advice.given:
        if places_of(parts.actions, Actions(actions)).tolist() != [*range(Actions(actions).count)]:
            raise FewtrialsError(
                "The advice covers only the log's actions. Fit with action_space=."
            )
        refiner = parts.teaching.refiner
        stored = StoredAdvice(state_of(parts.advice))
        settings = settings | {"advice": refiner.judge.judge if refiner else stored}
    parts.cut_episode()
    fresh = assembled([log_of(parts, "The run", False)], observations, actions, settings)
    fresh.guard = copy.copy(parts.guard)
    fresh.guard.actions = fresh.actions
    fresh.recipe, fresh.evaluation_steps = parts.recipe, parts.evaluation_steps
    fresh.origin = origin._replace(online=None, inferred=origin.inferred if env is None else [])
    fresh.agent.practising = parts.agent.practising
    fresh.teaching.catch_up()
    fresh.agent.absorb(0)
    return fresh
