"""An environment, stepped by hand, and how its episode stands."""

from typing import Any

import numpy as np

from fewtrials.engine.loop import SEEDS
from fewtrials.randomness import stream
from fewtrials.run.driving.gym_task import GymTask
from fewtrials.run.environments import Env
from fewtrials.run.parts import Parts


class Stage:
    def __init__(self, env: Env, parts: Parts) -> None:
        self.sensor = parts.sensor
        self.task = GymTask(env, self.sensor, parts.guard, parts.memory)
        self.vector = np.zeros(self.sensor.layout.width)
        self.mask = np.ones(parts.actions.count, np.bool_)
        self._first_seed = stream(parts.settings.seed, "episodes").below(SEEDS)

    @property
    def observation(self) -> Any:
        return self.sensor.decode(self.vector)

    def reset(self, episode: int) -> None:
        """The episode's number fixes its seed, which is what lets a replay draw it again."""
        self.task.reset((self._first_seed + episode) % SEEDS, self.vector, self.mask)

    def step(self, action: int) -> tuple[float, bool, bool]:
        return self.task.step(action, self.vector, self.mask)
