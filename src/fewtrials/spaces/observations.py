"""Observations as vectors of numbers, checked on the way in."""

import hashlib
import math
from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from fewtrials.arrays import Floats
from fewtrials.errors import FewtrialsError
from fewtrials.spaces.choices import Choices
from fewtrials.spaces.description import is_text
from fewtrials.spaces.layout import Layout, joined, layout_of

MOST_NUMBERS = 256
SMALLEST_GRID = 33  # a smaller integer array keeps its entries, so that they can be compared
LARGEST_GRID = 4096

Grids = dict[int, bytes]  # the cells of each grid that was seen, by its digest


class Codec(Protocol):
    layout: Layout

    def write(self, observation: Any, out: Floats) -> None:
        """Copy the observation into `out`, or raise FewtrialsError."""

    def decode(self, vector: Floats) -> Any:
        """The observation that `write` was given. Text comes back empty."""


def codec(space: gym.Space[Any], grids: Grids | None = None) -> Codec:
    """The codec of an observation space. It adds the grids that it sees to `grids`."""
    result = _part(space, grids)
    if not 0 < result.layout.width <= MOST_NUMBERS:
        raise _unsupported(space)
    return result


def _part(space: gym.Space[Any], grids: Grids | None) -> Codec:
    match space:
        case spaces.Discrete():
            return _Number(space)
        case Choices():
            return _Label(space)
        case spaces.Tuple():
            return _Parts({n: _part(part, grids) for n, part in enumerate(space.spaces)}, True)
        case spaces.Dict():
            return _Parts({key: _part(part, grids) for key, part in space.spaces.items()}, False)
        case spaces.Box() | spaces.MultiDiscrete() | spaces.MultiBinary():
            size, whole = math.prod(space.shape), np.dtype(space.dtype).kind in "biu"
            smallest = SMALLEST_GRID if len(space.shape) > 1 else MOST_NUMBERS + 1
            if whole and smallest <= size <= LARGEST_GRID:
                return _Grid(space, grids)
            if size <= MOST_NUMBERS:
                return _Numbers(space) if whole else _Reals(space)
            if len(space.shape) == 2 and size <= LARGEST_GRID:  # a board, written as floats
                return _Grid(space, grids)
    if isinstance(space, gym.Space) and is_text(space):
        return _Text()
    raise _unsupported(space)


def _unsupported(space: object) -> FewtrialsError:
    return FewtrialsError(
        f"The observation space {space!r:.200} is not supported. fewtrials takes Discrete, "
        f"MultiDiscrete, MultiBinary, Box, Tuple and Dict with 1 to {MOST_NUMBERS} numbers, or an "
        f"integer grid of up to {LARGEST_GRID:,} cells. Reduce a camera image to a few "
        "measurements with gymnasium.wrappers.TransformObservation."
    )


def _checked(observation: Any, shape: tuple[int, ...] | None) -> Any:
    try:
        array = np.asarray(observation)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "fiub":
        raise FewtrialsError(f"The observation {observation!r:.200} is not made of numbers.")
    if array.shape != shape:
        raise FewtrialsError(f"The observation has shape {array.shape}; its space has {shape}.")
    return array


class _Number:
    def __init__(self, space: spaces.Discrete[Any]) -> None:
        self.space = space
        self.values = range(int(space.start), int(space.start + space.n))
        if max(abs(self.values[0]), abs(self.values[-1])) > 2**53:
            raise FewtrialsError(
                f"{space} has states beyond 2**53, which floats cannot tell apart. "
                "Split it into a Tuple or MultiDiscrete."
            )
        self.layout = layout_of([self.values[0]], [self.values[-1]], whole=True, category=True)

    def write(self, observation: Any, out: Floats) -> None:
        if type(observation) is not int:
            number = _checked(observation, ()).item()
            observation = int(number) if float(number).is_integer() else number
        if type(observation) is not int or observation not in self.values:
            raise FewtrialsError(f"The observation {observation!r} is not in {self.space}.")
        out[0] = observation

    def decode(self, vector: Floats) -> int:
        return int(vector[0])


class _Label:
    def __init__(self, space: Choices) -> None:
        self.space = space
        self.layout = layout_of([0], [len(space.labels) - 1], whole=True, category=True)

    def write(self, observation: Any, out: Floats) -> None:
        if not self.space.contains(observation):
            raise FewtrialsError(f"The state {observation!r} is unknown: not in {self.space}.")
        out[0] = self.space.numbers[observation]

    def decode(self, vector: Floats) -> Any:
        return self.space.labels[int(vector[0])]


class _Reals:
    """Real sensors stray past their stated bounds, so those are not enforced."""

    def __init__(self, space: Any) -> None:
        self.shape, self.dtype = space.shape, space.dtype
        self.layout = layout_of(space.low, space.high, whole=False, category=False)

    def write(self, observation: Any, out: Floats) -> None:
        out[:] = _checked(observation, self.shape).ravel()
        if not math.isfinite(sum(out.tolist())):
            raise FewtrialsError(f"The observation {observation!r} holds NaN or infinity.")

    def decode(self, vector: Floats) -> Any:
        return vector.astype(self.dtype).reshape(self.shape)


class _Numbers(_Reals):
    def __init__(self, space: Any) -> None:
        self.space, self.shape, self.dtype = space, space.shape, space.dtype
        self.named = not isinstance(space, spaces.Box)
        if isinstance(space, spaces.MultiDiscrete):
            low, high = space.start, space.start + space.nvec - 1
        elif self.named:
            low, high = np.zeros(space.shape), np.ones(space.shape)
        else:
            low, high = space.low, space.high
        self.layout = layout_of(low, high, whole=True, category=self.named)
        widest = np.full(self.layout.width, 2.0**53)  # beyond it, floats skip integers
        bounds = (self.layout.low, self.layout.high) if self.named else (-widest, widest)
        self.bounds = np.transpose(bounds).tolist()

    def write(self, observation: Any, out: Floats) -> None:
        super().write(observation, out)
        for number, (low, high) in zip(out.tolist(), self.bounds, strict=True):
            if not (low <= number <= high and number.is_integer()):
                raise FewtrialsError(f"The observation {observation!r} is not in {self.space}.")


class _Grid:
    """An integer grid is one state, named by a 52-bit digest of its cells."""

    def __init__(self, space: Any, grids: Grids | None) -> None:
        self.shape, self.dtype, self.grids = space.shape, space.dtype, grids
        self.layout = layout_of([-math.inf], [math.inf], whole=True, category=True)

    def write(self, observation: Any, out: Floats) -> None:
        grid = _checked(observation, self.shape)
        if grid.dtype != self.dtype or grid.dtype.kind == "f":
            with np.errstate(invalid="ignore"):
                given, grid = grid, grid.astype(np.int64).astype(self.dtype)
            if not np.array_equal(given, grid):
                raise FewtrialsError(
                    f"A grid of this size must hold whole numbers that fit {self.dtype}. Reduce "
                    "an image to a few measurements with gymnasium.wrappers.TransformObservation."
                )
        cells = grid.tobytes()
        out[0] = digest = int.from_bytes(hashlib.sha256(cells).digest()[:7]) >> 4
        if self.grids is not None:
            self.grids.setdefault(digest, cells)

    def decode(self, vector: Floats) -> Any:
        cells = (self.grids or {})[int(vector[0])]
        return np.frombuffer(cells, self.dtype).reshape(self.shape).copy()


class _Text:
    layout = layout_of([], [], whole=True, category=True)

    def write(self, observation: Any, out: Floats) -> None:
        pass

    def decode(self, vector: Floats) -> str:
        return ""


class _Parts:
    def __init__(self, parts: dict[Any, Codec], is_tuple: bool) -> None:
        self.is_tuple = is_tuple
        self.layout = joined([_Text.layout, *(part.layout for part in parts.values())])
        ends = np.cumsum([part.layout.width for part in parts.values()]).tolist()
        self.parts = [
            (key, part, slice(end - part.layout.width, end))
            for (key, part), end in zip(parts.items(), ends, strict=True)
        ]

    def write(self, observation: Any, out: Floats) -> None:
        for key, part, place in self.parts:
            try:
                entry = observation[key]
            except (LookupError, TypeError):
                if isinstance(part, _Text):
                    continue
                raise FewtrialsError(
                    f"The observation {observation!r:.200} has no part {key!r}."
                ) from None
            part.write(entry, out[place])
        if self.is_tuple and len(observation) > len(self.parts):
            raise FewtrialsError(
                f"The observation has {len(observation)} parts; its space has {len(self.parts)}."
            )

    def decode(self, vector: Floats) -> Any:
        entries = {key: part.decode(vector[place]) for key, part, place in self.parts}
        return tuple(entries.values()) if self.is_tuple else entries
