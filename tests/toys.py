"""Small environments for tests."""

import time

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Corridor(gym.Env):
    """Action 1 moves right, towards the goal; each step costs 1. `fault` runs before a step."""

    def __init__(self, length=4, delay=0.0, fault=None, diary=None):
        self.observation_space, self.action_space = spaces.Discrete(length + 1), spaces.Discrete(2)
        self.length, self.delay, self.fault, self.diary = length, delay, fault, diary
        self.taken = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = 0
        return 0, {}

    def step(self, action):
        if self.fault and (answer := self.fault(self.taken + 1)):
            return answer
        if self.delay:
            time.sleep(self.delay)
        self.taken += 1
        if self.diary:
            with open(self.diary, "a") as file:  # noqa: PTH123
                file.write(".")
        self.position = max(0, self.position + (1 if action == 1 else -1))
        return self.position, -1.0, self.position == self.length, False, {}


class Guess(gym.Env):
    """Shows one of two observations; the matching one of two actions pays 1 and ends it."""

    def __init__(self, observation_space, action_space, observations=None, actions=None):
        self.observation_space, self.action_space = observation_space, action_space
        self.observations = observations or two_of(observation_space)
        self.answers = actions or two_of(action_space)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = int(self.np_random.integers(2))
        return self.observations[self.shown], {}

    def step(self, action):
        assert self.action_space.contains(action)
        reward = float(np.array_equal(action, self.answers[self.shown]))
        return self.observations[self.shown], reward, True, False, {}


def two_of(space):
    space.seed(0)
    first = space.sample()
    return [first, next(x for _ in range(99) if str(x := space.sample()) != str(first))]


class Script(gym.Env):
    """Plays back (observation, reward, terminated, truncated, info), whatever the action."""

    def __init__(self, answers, states=3, actions=2, first_info=None):
        self.observation_space = spaces.Discrete(states)
        self.action_space = spaces.Discrete(actions)
        self.answers, self.first_info = iter(answers), first_info or {}

    def reset(self, *, seed=None, options=None):
        return 0, self.first_info

    def step(self, action):
        return next(self.answers)


def same_arrays(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[k], second[k]) for k in first)


def action_values(run, observation):
    vector = np.zeros(run.parts.context.layout.width)
    run.parts.spare_sensor().start(observation, vector)
    return run.parts.agent.action_values(vector)
