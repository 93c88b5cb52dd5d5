"""The Gymnasium face of a compiled task."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from fewtrials.arrays import Array, Floats, cell
from fewtrials.errors import FewtrialsError, unknown
from fewtrials.randomness import stream
from fewtrials.tasks.dynamics import Dynamics
from fewtrials.tasks.simulation import NO_LIMIT, Simulation


class CompiledEnv(gym.Env[Any, Any]):
    """An ordinary environment that runs `dynamics` as Python. Training runs them compiled.

    `hidden` is the number of entries that the state has beyond the observation. After `horizon`
    steps an episode is truncated. `reset(options={"state": ...})` starts from a given state.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        observation_space: gym.Space[Any],
        actions: int,
        *,
        hidden: int = 0,
        horizon: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        if not isinstance(observation_space, spaces.Discrete | spaces.MultiDiscrete | spaces.Box):
            raise FewtrialsError(
                "A compiled task's observation is Discrete, MultiDiscrete or Box, "
                f"not {observation_space}."
            )
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise unknown("render_mode", render_mode, self.metadata["render_modes"])
        self.dynamics, self.horizon, self.render_mode = dynamics, horizon, render_mode
        self.observation_space, self.action_space = observation_space, spaces.Discrete(actions)
        self.width, self.actions = math.prod(observation_space.shape or ()), actions
        self.state: Floats = np.zeros(self.width + hidden)
        self.elapsed = 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.elapsed = 0
        self.dynamics.start(self.state, _Draws(self.np_random))
        if options and "state" in options:
            self.state[:] = options["state"]
        return self._observation(), self._info()

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < self.actions:
            raise FewtrialsError(f"The action {action!r} is not in {self.action_space}.")
        reward, terminated = self.dynamics.move(self.state, int(action), _Draws(self.np_random))
        self.elapsed += 1
        truncated = self.elapsed >= (self.horizon or NO_LIMIT)
        return self._observation(), float(reward), bool(terminated), truncated, self._info()

    def snapshot(self) -> tuple[Floats, int]:
        return self.state.copy(), self.elapsed

    def restore(self, snapshot: tuple[Floats, int]) -> None:
        self.state[:], self.elapsed = snapshot

    def render(self) -> Any:
        return self.draw() if self.render_mode == "rgb_array" else None

    def draw(self) -> Array | None:
        """A picture of the state, for tasks whose metadata offer "rgb_array"."""
        return None

    def simulation(self, limit: int | None) -> Simulation:
        """The same task for the compiled loop, with a state of its own."""
        shortest = min(limit or NO_LIMIT, self.horizon or NO_LIMIT)
        return Simulation(self.dynamics, self.state.copy(), cell(0), shortest, stream(0, "task"))

    def _observation(self) -> Any:
        space = self.observation_space
        if isinstance(space, spaces.Discrete):
            return int(self.state[0])
        return self.state[: self.width].astype(space.dtype).reshape(space.shape or ())

    def _info(self) -> dict[str, Any]:
        mask = np.ones(self.actions, np.bool_)
        self.dynamics.allow(self.state, mask)
        return {} if all(mask.tolist()) else {"action_mask": mask.astype(np.int8)}


class _Draws:
    """Gymnasium's generator, so that a seed starts a task where it starts its Gymnasium twin."""

    def __init__(self, generator: np.random.Generator) -> None:
        self.generator = generator

    def uniform(self) -> float:
        return self.generator.random()

    def below(self, limit: int) -> int:
        return int(self.generator.integers(limit))

    def normal(self) -> float:
        return self.generator.standard_normal()
