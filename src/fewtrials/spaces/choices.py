"""A space of labels, for logs whose states or actions are words."""

from collections.abc import Iterable
from typing import Any

import gymnasium as gym


class Choices(gym.Space[Any]):
    """Finitely many labels: words or numbers."""

    def __init__(self, labels: Iterable[str | float]) -> None:
        super().__init__()
        self.labels = list(labels)
        self.numbers = {label: number for number, label in enumerate(self.labels)}

    def contains(self, x: Any) -> bool:
        try:
            return x in self.numbers
        except TypeError:
            return False

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return self.labels[self.np_random.integers(len(self.labels))]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Choices) and self.labels == other.labels

    def __repr__(self) -> str:
        shown = ", ".join(map(repr, self.labels[:8]))
        return f"Choices({shown}{', ...' if len(self.labels) > 8 else ''})"
