"""Actions as indices from 0, and masks as one flag for each index."""

import functools
import math
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from fewtrials.arrays import Flags
from fewtrials.errors import FewtrialsError
from fewtrials.spaces.choices import Choices

MOST_ACTIONS = 4096


class Actions:
    def __init__(self, space: gym.Space[Any]) -> None:
        self.space = space
        self.sizes, self.starts = _factors(space)
        self.count = math.prod(self.sizes)
        if self.count > MOST_ACTIONS:
            raise FewtrialsError(
                f"The action space {space} has more than {MOST_ACTIONS:,} actions. "
                "Offer fewer with gymnasium.wrappers.TransformAction."
            )
        self._actions: list[Any]
        if isinstance(space, Choices):
            self._actions = space.labels
        elif isinstance(space, spaces.Discrete):
            self._actions = list(range(self.starts[0], self.starts[0] + self.count))
        else:
            table = np.array(list(np.ndindex(*self.sizes))) + self.starts
            self._actions = list(table.astype(space.dtype).reshape(-1, *space.shape or ()))
        self._shared = isinstance(self._actions[0], np.ndarray)

    def decode(self, index: int) -> Any:
        """The action as the environment takes it."""
        return self._actions[index].copy() if self._shared else self._actions[index]

    def index(self, action: Any) -> int:
        try:
            return self._indices[tuple(np.ravel(action).tolist())]
        except (KeyError, TypeError, ValueError):
            raise FewtrialsError(f"The action {action!r} is not in {self.space}.") from None

    def write_mask(self, mask: Any, out: Flags) -> None:
        """Write a flag for each action, from those or from a tuple of flags for each factor."""
        if mask is None:
            out.fill(True)
            return
        if isinstance(mask, tuple) and [np.size(part) for part in mask] == self.sizes:
            mask = functools.reduce(np.multiply.outer, mask).ravel()
        try:
            flags = np.asarray(mask)
            fits = flags.shape == out.shape and flags.dtype.kind in "biuf"
        except ValueError:
            fits = False
        if not fits:
            raise FewtrialsError(f"A mask needs {self.count} flags, one an action, not {mask!r}.")
        if not any(flags.tolist()):
            raise FewtrialsError("The mask allows no action. Allow one, or end the episode.")
        out[:] = flags

    @functools.cached_property
    def _indices(self) -> dict[tuple[Any, ...], int]:
        return {tuple(np.ravel(action).tolist()): n for n, action in enumerate(self._actions)}


def _factors(space: gym.Space[Any]) -> tuple[list[int], list[int]]:
    """How many choices each part of an action has, and the first of them."""
    match space:
        case spaces.Discrete():
            return [int(space.n)], [int(space.start)]
        case spaces.MultiDiscrete():
            return space.nvec.ravel().tolist(), space.start.ravel().tolist()
        case spaces.MultiBinary():
            flags = min(math.prod(space.shape), MOST_ACTIONS)  # more are refused all the same
            return [2] * flags, [0] * flags
        case Choices():
            return [len(space.labels)], [0]
        case spaces.Box():
            raise FewtrialsError(
                f"The actions {space} are continuous, and fewtrials needs finitely many. "
                "Discretise them: gymnasium.wrappers.DiscretizeAction(env, bins=5). On the "
                "command line, return that from a function and name it as file.py:function."
            )
    raise FewtrialsError(
        f"The action space {space!r} is not supported. Use Discrete, MultiDiscrete or MultiBinary."
    )
