"""The development set of `auto` for numeric observations. Each task has a mark and a budget."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit, TransformAction, TransformReward


class Task(NamedTuple):
    make: Callable[[], gym.Env]
    budget: int  # real steps
    mark: float  # the mean return that counts as solved


def changed(name: str, **physics: float) -> gym.Env:
    env = gym.make(name)
    vars(env.unwrapped).update(physics)
    return env


def levels(name: str, *forces: float, limit: int | None = None) -> gym.Env:
    env = gym.make(name, max_episode_steps=limit)
    return TransformAction(env, lambda n: np.float32([forces[n]]), spaces.Discrete(len(forces)))


class Sensed(gym.ObservationWrapper):
    """Other readings of the same system, with no bounds declared."""

    def __init__(self, env: gym.Env, read: Callable[[Any, np.random.Generator], Any]) -> None:
        super().__init__(env)
        self.read = read
        width = len(read(env.reset(seed=0)[0], self.np_random))
        self.observation_space = spaces.Box(-np.inf, np.inf, (width,), np.float64)

    def observation(self, observation: Any) -> Any:
        return np.asarray(self.read(observation.astype(float), self.np_random))


def blurred(name: str, *deviations: float) -> gym.Env:
    return Sensed(gym.make(name), lambda seen, random: random.normal(seen, deviations))


def cluttered(name: str) -> gym.Env:
    return Sensed(gym.make(name), lambda seen, random: [*random.normal(size=5), *seen, 3.0])


def rescaled(env: gym.Env, shift: float = 0.0) -> gym.Env:
    env = Sensed(env, lambda seen, _: 1000 * seen[::-1] + 1000)
    return TransformReward(env, lambda reward: 1000 * reward + shift)


class Slipping(gym.ActionWrapper):
    """One action in five is replaced by a random one."""

    def action(self, action: Any) -> Any:
        slips = self.np_random.random() < 0.2
        return int(self.np_random.integers(self.action_space.n)) if slips else action


class PuddleWorld(gym.Env):
    """Reach a corner past two puddles (Sutton, 1996)."""

    observation_space, action_space = spaces.Box(0, 1, (2,), np.float64), spaces.Discrete(4)
    puddles = np.array([[[0.1, 0.75], [0.45, 0.75]], [[0.45, 0.4], [0.45, 0.8]]])

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self.place = self.np_random.uniform((0.1, 0.4), (0.3, 0.6))
        return self.place, {}

    def step(self, action: Any) -> Any:
        move = 0.05 * np.array([(1, 0), (-1, 0), (0, 1), (0, -1)][action])
        self.place = place = np.clip(self.np_random.normal(self.place + move, 0.01), 0, 1)
        gaps = np.linalg.norm(place - np.clip(place, *self.puddles.swapaxes(0, 1)), axis=1)
        return place, -1 - 400 * np.maximum(0.1 - gaps, 0).sum(), place.sum() > 1.9, False, {}


class Thermostat(gym.Env):
    """Hold a room at the level that a three-way switch asks for. It never terminates."""

    observation_space = spaces.Dict(switch=spaces.Discrete(3), degrees=spaces.Box(-50, 80, (1,)))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self.switch, self.degrees = self.np_random.integers(3), self.np_random.uniform(12, 26)
        return self.reading(), {}

    def step(self, action: Any) -> Any:
        self.degrees += 0.05 * (10 - self.degrees) + action + self.np_random.normal(0, 0.1)
        reward = -abs(self.degrees - (20, 16, 23)[self.switch]) - 0.1 * action
        if self.np_random.random() < 0.03:
            self.switch = self.np_random.integers(3)
        return self.reading(), reward, False, False, {}

    def reading(self) -> Any:
        return {"switch": int(self.switch), "degrees": np.float32([self.degrees])}


class Bsuite(gym.Env):
    """A task of bsuite (Osband and others, 2020): `pip install bsuite`."""

    def __init__(self, name: str, limit: int = 1000) -> None:
        import bsuite

        self.inner, self.limit = (
            bsuite.load(name, {} if name != "cartpole_swingup" else SWING),
            limit,
        )
        shape = (int(np.prod(self.inner.observation_spec().shape)),)
        self.observation_space = spaces.Box(-np.inf, np.inf, shape)
        self.action_space = spaces.Discrete(self.inner.action_spec().num_values)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self.inner._rng.seed(seed)  # bsuite takes a seed only when a task is made
        self.steps = 0
        return self.inner.reset().observation.ravel(), {}

    def step(self, action: Any) -> Any:
        outcome, self.steps = self.inner.step(action), self.steps + 1
        late = self.steps >= self.limit
        return outcome.observation.ravel(), outcome.reward, outcome.last() and not late, late, {}


SWING = {"height_threshold": 0.5, "x_reward_threshold": 1.0}
CAR, POLE, ARM = "MountainCar-v0", "CartPole-v1", "Acrobot-v1"
pendulum = partial(levels, "Pendulum-v1", -2, 0, 2)

TASKS = {
    "MountainCar": Task(partial(gym.make, CAR), 600, -110),
    "CartPole": Task(partial(gym.make, POLE), 250, 475),
    "Acrobot": Task(partial(gym.make, ARM), 1000, -100),
    "Pendulum": Task(pendulum, 1000, -200),
    "Pendulum-raw-angle": Task(
        lambda: Sensed(pendulum(), lambda s, _: [np.arctan2(s[1], s[0]), s[2]]), 1000, -200
    ),
    "Pendulum-rescaled": Task(lambda: rescaled(pendulum(), shift=1000), 1000, 0),
    "PuddleWorld": Task(lambda: TimeLimit(PuddleWorld(), 200), 2000, -50),
    "Thermostat": Task(lambda: TimeLimit(Thermostat(), 200), 1000, -160),
    "Car-costly-fuel": Task(partial(levels, "MountainCarContinuous-v0", -1, 0, 1), 2000, 90),
    "Car-heavy": Task(partial(changed, CAR, gravity=0.003), 1000, -130),
    "Car-slipping": Task(lambda: Slipping(gym.make(CAR)), 1000, -150),
    "Car-blurred": Task(partial(blurred, CAR, 0.02, 0.002), 1000, -120),
    "Car-cluttered": Task(partial(cluttered, CAR), 1000, -110),
    "Car-rescaled": Task(lambda: rescaled(gym.make(CAR)), 1000, -110_000),
    "Pole-long": Task(
        partial(changed, POLE, length=1.0, polemass_length=0.1, gravity=15), 500, 475
    ),
    "Pole-slipping": Task(lambda: Slipping(gym.make(POLE)), 500, 450),
    "Pole-blurred": Task(partial(blurred, POLE, 0.02, 0.05, 0.01, 0.05), 500, 475),
    "Pole-cluttered": Task(partial(cluttered, POLE), 500, 475),
    "Acrobot-rescaled": Task(lambda: rescaled(gym.make(ARM)), 1000, -100_000),
    "Acrobot-blurred": Task(partial(blurred, ARM, *[0.03] * 4, 0.1, 0.2), 1000, -100),
    "bsuite-catch": Task(partial(Bsuite, "catch"), 3000, 0.9),
    "bsuite-mountain-car": Task(partial(Bsuite, "mountain_car"), 1000, -120),
    "bsuite-cartpole": Task(partial(Bsuite, "cartpole"), 1000, 950),
    "bsuite-swing-up": Task(partial(Bsuite, "cartpole_swingup"), 5000, 100),
}
