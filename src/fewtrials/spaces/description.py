"""Spaces as JSON, so that a run file needs no environment and no pickle."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from fewtrials.spaces.choices import Choices


def is_text(space: gym.Space[Any]) -> bool:
    """Text, or a space of strings such as MiniGrid's mission."""
    return space.dtype is not None and space.dtype.kind == "U"


def describe(space: gym.Space[Any]) -> list[Any]:
    match space:
        case spaces.Discrete():
            return ["Discrete", int(space.n), int(space.start)]
        case spaces.MultiDiscrete():
            return ["MultiDiscrete", space.nvec.tolist(), space.start.tolist(), str(space.dtype)]
        case spaces.MultiBinary():
            return ["MultiBinary", list(space.shape)]
        case spaces.Box():
            return ["Box", space.low.tolist(), space.high.tolist(), str(space.dtype)]
        case spaces.Tuple():
            return ["Tuple", [describe(part) for part in space.spaces]]
        case spaces.Dict():
            return ["Dict", [[key, describe(part)] for key, part in space.spaces.items()]]
        case Choices():
            return ["Choices", space.labels]
    return ["Text"] if is_text(space) else [repr(space)]


def rebuild(description: list[Any]) -> gym.Space[Any]:
    match description:
        case ["Discrete", count, start]:
            return spaces.Discrete(count, start=start)
        case ["MultiDiscrete", counts, start, dtype]:
            return spaces.MultiDiscrete(counts, dtype, start=start)
        case ["MultiBinary", shape]:
            return spaces.MultiBinary(shape)
        case ["Box", low, high, dtype]:
            return spaces.Box(np.array(low, dtype), np.array(high, dtype), dtype=dtype)
        case ["Tuple", parts]:
            return spaces.Tuple(map(rebuild, parts))
        case ["Dict", parts]:
            return spaces.Dict([(key, rebuild(part)) for key, part in parts])
        case ["Choices", labels]:
            return Choices(labels)
        case ["Text"]:
            return spaces.Text(1)
    raise ValueError(f"no such space: {description!r}")
