"""Nested spaces as flat rows of entries, the way that a table holds them."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from fewtrials.spaces.choices import Choices
from fewtrials.spaces.description import is_text
from fewtrials.spaces.observations import codec


class Leaf(NamedTuple):
    """A space that has no parts."""

    path: tuple[Any, ...]
    space: Any
    entries: slice

    @property
    def size(self) -> int:
        return int(self.entries.stop - self.entries.start)

    @property
    def labels(self) -> list[Any] | None:
        return self.space.labels if isinstance(self.space, Choices) else None

    def is_grid(self) -> bool:
        """Whether agents see only a digest of its entries."""
        return codec(self.space).layout.width < self.size

    def within(self, value: Any) -> Any:
        for key in self.path:
            value = value[key]
        return value


def leaves(space: gym.Space[Any]) -> list[Leaf]:
    """Text has no entries, and is left out."""
    found: list[Leaf] = []

    def note(path: tuple[Any, ...], part: gym.Space[Any]) -> None:
        if not is_text(part):
            first = found[-1].entries.stop if found else 0
            found.append(Leaf(path, part, slice(first, first + math.prod(part.shape or ()))))

    mapped(space, note)
    return found


def mapped(
    space: gym.Space[Any], make: Callable[[tuple[Any, ...], Any], Any], path: tuple[Any, ...] = ()
) -> Any:
    """What `make(path, part)` gives for each innermost part, nested like the space."""
    if isinstance(space, spaces.Tuple):
        return tuple(mapped(part, make, (*path, n)) for n, part in enumerate(space.spaces))
    if isinstance(space, spaces.Dict):
        return {key: mapped(part, make, (*path, key)) for key, part in space.spaces.items()}
    return make(path, space)


def width(space: gym.Space[Any]) -> int:
    return sum(leaf.size for leaf in leaves(space))


def entry_names(space: gym.Space[Any], stem: str) -> list[str]:
    names = []
    for leaf in leaves(space):
        name = "_".join(map(str, (stem, *leaf.path)))
        names += [f"{name}_{n}" for n in range(leaf.size)] if leaf.space.shape else [name]
    unique = len({name.casefold() for name in names}) == len(names)
    return names if unique else [f"{stem}_{n}" for n in range(len(names))]


def shaped(space: gym.Space[Any], entries: Sequence[Any]) -> Any:
    """The value of the space that has these entries."""
    rest: Iterator[Any] = iter(entries)

    def make(path: tuple[Any, ...], part: gym.Space[Any]) -> Any:
        if not part.shape:
            return "" if is_text(part) else next(rest)
        return np.reshape([next(rest) for _ in range(math.prod(part.shape))], part.shape)

    return mapped(space, make)
