"""The development set of `auto` for numeric observations. Each task has a mark and a budget."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numeric_systems as systems
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit, TransformAction, TransformReward
from numeric_systems import system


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


def rounded(name: str, *units: float) -> gym.Env:
    return Sensed(gym.make(name), lambda seen, _: np.rint(seen / units) * units)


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


class Late(gym.Wrapper):
    """Each action takes effect a step late, and nothing shows the one that is waiting."""

    waiting = 0

    def step(self, action: Any) -> Any:
        action, self.waiting = self.waiting, action
        return self.env.step(action)


class Geared(gym.Wrapper):
    """A category, drawn for each episode, says whether the actions are reversed."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.observation_space = spaces.Tuple([spaces.Discrete(2), env.observation_space])

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        seen, self.gear = self.env.reset(seed=seed)[0], int(self.np_random.integers(2))
        return (self.gear, seen), {}

    def step(self, action: Any) -> Any:
        seen, *rest = self.env.step(self.action_space.n - 1 - action if self.gear else action)
        return (self.gear, seen), *rest


class Paid(gym.Wrapper):
    """Other rewards, from the next observation, whether it ends there, and chance."""

    def __init__(self, name: str, pay: Callable[[Any, bool, np.random.Generator], float]) -> None:
        super().__init__(gym.make(name))
        self.pay = pay

    def step(self, action: Any) -> Any:
        seen, _, ended, *rest = self.env.step(action)
        return seen, float(self.pay(seen, ended, self.np_random)), ended, *rest


def relabelled(name: str, *actions: int) -> gym.Env:
    return TransformAction(gym.make(name), lambda n: actions[n], spaces.Discrete(len(actions)))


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
hanging = system(systems.swing_up, 3, [-0.1, 0, 3.04, 0], [0.1, 0, 3.24, 0], 250)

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
    "Car-five-forces": Task(
        partial(levels, "MountainCarContinuous-v0", -1, -0.5, 0, 0.5, 1), 2000, 90
    ),
    "Car-relabelled": Task(partial(relabelled, CAR, 1, 2, 1, 0, 2, 1), 1000, -110),
    "Car-geared": Task(lambda: Geared(gym.make(CAR)), 2000, -120),
    "Car-noisy-pay": Task(
        partial(Paid, CAR, lambda _, __, random: random.normal(-1, 1)), 1000, -115
    ),
    "Car-prize": Task(partial(Paid, CAR, lambda _, ended, __: ended), 1000, 0.95),
    "Car-rounded": Task(partial(rounded, CAR, 0.04, 0.002), 1000, -115),
    "Pole-rounded": Task(partial(rounded, POLE, 0.01, 0.05, 0.01, 0.05), 1000, 475),
    "Pole-penalty": Task(partial(gym.make, POLE, sutton_barto_reward=True), 500, -0.1),
    "Pole-noisy-pay": Task(
        partial(Paid, POLE, lambda _, __, random: random.normal(1, 2)), 500, 460
    ),
    "Pole-costs": Task(
        partial(Paid, POLE, lambda seen, ended, _: -100 * ended - (seen[0] - 1) ** 2), 1000, -100
    ),
    "Pole-late": Task(lambda: Late(gym.make(POLE)), 1000, 450),
    "Pole-geared": Task(lambda: Geared(gym.make(POLE)), 1000, 475),
    "Acrobot-shaken": Task(partial(changed, ARM, torque_noise_max=0.7), 1000, -100),
    "Swing-up": Task(
        lambda: Sensed(hanging(), lambda s, _: [*s[[0, 1, 3]], np.cos(s[2]), np.sin(s[2])]),
        3000,
        190,
    ),
    "Reach": Task(
        system(systems.reach, 5, [-1, -1, 0, 0, -1, -1], [1, 1, 0, 0, 1, 1], 50), 2000, -15
    ),
    "Park": Task(system(systems.park, 3, [-1, 0, -1], [1, 0, 1], 100), 2000, -25),
    "Two-rooms": Task(system(systems.two_rooms, 4, [0.1, 0.1], [0.2, 0.2], 200), 2000, -40),
    "Cliff": Task(system(systems.cliff, 4, [0.05, 0.05], [0.15, 0.15], 200), 2000, -30),
    "Ball-and-beam": Task(
        system(systems.ball_and_beam, 3, [-0.5, 0, -0.05], [0.5, 0, 0.05], 200), 1000, 175
    ),
    "Tanks": Task(system(systems.tanks, 3, [1, 1], [3, 3], 100), 1000, -35),
    "Inventory": Task(system(systems.inventory, 4, [0, 0], [10, 0], 100), 2000, 140),
    "Cash-in": Task(system(systems.cash_in, 2, [0], [1], 50), 500, 0.75),
    "Quiz": Task(system(systems.quiz, 2, [-1, -1], [1, 1], 20), 500, 15),
    "Bandit": Task(system(systems.bandit, 4, [-1] * 3, [1] * 3, 1), 500, 0.5),
}
