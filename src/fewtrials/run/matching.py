"""Whether an environment is one that a run can act in."""

from typing import Any

from fewtrials.errors import FewtrialsError
from fewtrials.run.environments import Env
from fewtrials.run.parts import Parts
from fewtrials.spaces.description import describe


def check_spaces(parts: Parts, env: Env) -> None:
    for what, ours, theirs in (
        ("observations", parts.sensor.space, getattr(env, "observation_space", None)),
        ("actions", parts.actions.space, getattr(env, "action_space", None)),
    ):
        if ours is not theirs and (
            theirs is None or _form(describe(ours)) != _form(describe(theirs))
        ):
            raise FewtrialsError(
                f"The run's {what} are {ours!r:.200}, but the environment's are {theirs!r:.200}."
            )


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
