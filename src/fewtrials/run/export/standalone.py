"""The part of an exported policy that reads observations. It may import only what is here."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np


def entries_of(value: Any, names: Any = ()) -> list[Any]:
    """The numbers and words in a nested value. `names` orders a dictionary that has them all."""
    if hasattr(value, "keys"):
        spelled = {str(key).casefold(): key for key in value.keys()}  # noqa: SIM118
        keys = [name if name in value else spelled.get(name.casefold()) for name in names]
        value = [
            value[key] for key in (keys if keys and None not in keys else sorted(value.keys()))
        ]
    if isinstance(value, list | tuple):
        return [entry for part in value for entry in entries_of(part)]
    entries = np.ravel(value).tolist()
    nested = any(isinstance(entry, Mapping | list | tuple | np.ndarray) for entry in entries)
    return entries_of(entries) if nested else entries


class Policy:
    """policy(observation, mask=None, first=False) is the action to take.

    `mask` has a flag for each of `policy.actions`. With a history, pass `first=True` when an
    episode starts. An observation that cannot be answered raises ValueError.
    """

    def __init__(self, actor: Any, seen: Any, about: dict[str, Any]) -> None:
        self.actor, self.seen, self.about = actor, seen, about
        self.actions = about["actions"]
        self.frames: list[list[float]] = []
        self.last = -1

    def __call__(self, observation: Any, mask: Any = None, first: bool = False) -> Any:
        vector = self._remembered(self._numbers(observation), first)
        allowed = self._allowed(vector, mask)
        with np.errstate(over="ignore"):  # hashes are meant to wrap around
            if self.seen is not None and not self.seen.narrow(vector, allowed):
                raise ValueError(f"The log tried no allowed action in the state {observation!r}.")
            self.last = int(self.actor.act(vector, allowed))
        action = self.actions[self.last]
        return np.array(action, self.about["dtype"]) if isinstance(action, list) else action

    def _numbers(self, observation: Any) -> list[float]:
        numbers: list[float] = []
        try:
            entries = self._entries(observation)
            for _, size, labels, grid, bounds in self.about["leaves"]:
                own, entries = entries[:size], entries[size:]
                if len(own) < size or (bounds and own[0] not in range(*bounds)):
                    raise ValueError
                if grid:
                    digest = hashlib.sha256(np.array(own).astype(grid).tobytes()).digest()
                    own = [int.from_bytes(digest[:7], "big") >> 4]
                numbers += [labels[own[0]]] if labels else map(float, own)
            if entries or not np.isfinite(numbers).all():
                raise ValueError
        except (LookupError, TypeError, ValueError):
            raise ValueError(
                f"The observation {observation!r:.200} is unknown or malformed."
            ) from None
        return numbers

    def _entries(self, observation: Any) -> list[Any]:
        if self.about["names"]:
            return entries_of(observation, self.about["names"])
        entries = []
        for path, *_ in self.about["leaves"]:
            part = observation
            for key in path:
                part = part[key]
            entries += entries_of(part)
        return entries

    def _remembered(self, numbers: list[float], first: bool) -> Any:
        history = self.about["history"]
        if history == 1:
            return np.array(numbers, np.float64)
        if first or self.last < 0:
            self.frames = [[*numbers, -1]] * history
        else:
            self.frames = [[*numbers, self.last], *self.frames[:-1]]
        return np.array(self.frames, np.float64).ravel()

    def _allowed(self, vector: Any, mask: Any) -> Any:
        if mask is None and self.about["guarded"]:
            raise ValueError("This policy was trained with forbidden actions. Give it a mask.")
        if mask is None:
            mask = self.about["masks"].get(tuple(vector.tolist()), [True] * len(self.actions))
        allowed = np.array(mask, np.bool_)
        if allowed.shape != (len(self.actions),) or not allowed.any():
            raise ValueError(f"A mask needs {len(self.actions)} flags, and one must be set.")
        return allowed
