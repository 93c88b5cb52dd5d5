"""What the agent is shown: the observation, or the last few with the actions that led to them."""

from typing import Any

import gymnasium as gym

from fewtrials.arrays import Floats
from fewtrials.errors import FewtrialsError
from fewtrials.spaces.layout import joined, layout_of
from fewtrials.spaces.observations import MOST_NUMBERS, Grids, codec

NO_ACTION = -1


class Sensor:
    """With a history, a vector is frames of (observation, action before it), the newest first."""

    def __init__(
        self, space: gym.Space[Any], actions: int, history: int, grids: Grids | None = None
    ) -> None:
        self.space, self.history = space, history
        self.codec = codec(space, grids)
        self.layout = self.codec.layout
        self._width = self.layout.width
        if history > 1:
            if history * (self._width + 1) > MOST_NUMBERS:
                raise FewtrialsError(
                    f"history={history} would show the agent more than {MOST_NUMBERS} numbers. "
                    f"Use at most {max(1, MOST_NUMBERS // (self._width + 1))}."
                )
            action = layout_of([NO_ACTION], [actions - 1], whole=True, category=True)
            self.layout = joined([self.layout, action] * history)

    def start(self, observation: Any, vector: Floats) -> None:
        """Show the first observation of an episode, as if it had always been so."""
        self.reread(observation, vector)
        if self.history > 1:
            vector[self._width] = NO_ACTION
            vector.reshape(self.history, -1)[1:] = vector[: self._width + 1]

    def advance(self, observation: Any, action: int, vector: Floats) -> None:
        """Change the vector to show what followed the action."""
        if self.history == 1:
            self.codec.write(observation, vector)
            return
        frames = vector.reshape(self.history, -1)
        frames[1:] = frames[:-1]
        vector[self._width] = action
        self.reread(observation, vector)

    def reread(self, observation: Any, vector: Floats) -> None:
        """Replace the newest observation."""
        self.codec.write(observation, vector[: self._width])

    def decode(self, vector: Floats) -> Any:
        """The newest observation, in the form of its space."""
        return self.codec.decode(vector[: self._width])
