"""Small control tasks, each a function from state and action to next state, reward and ending."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit

Random = np.random.Generator
Move = Callable[[Any, int, Random], tuple[Any, float, bool]]
WAYS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (0, 0)])


class System(gym.Env):
    def __init__(self, move: Move, actions: int, low: Any, high: Any) -> None:
        self.move, self.starts = move, (low, high)
        self.observation_space = spaces.Box(-np.inf, np.inf, (len(low),), np.float64)
        self.action_space = spaces.Discrete(actions)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self.state = self.np_random.uniform(*self.starts)
        return self.state, {}

    def step(self, action: Any) -> Any:
        state, reward, ended = self.move(self.state, int(action), self.np_random)
        self.state = np.array(state, np.float64)
        return self.state, float(reward), bool(ended), False, {}


def system(move: Move, actions: int, low: Any, high: Any, limit: int) -> Callable[[], gym.Env]:
    """Episodes start anywhere between `low` and `high`."""
    return lambda: TimeLimit(System(move, actions, low, high), limit)


def swing_up(state: Any, action: int, random: Random) -> Any:
    """A cart and pole that starts hanging. The height of the pole pays, and the track ends."""
    place, speed, angle, spin = state
    push = (10.0 * (action - 1) + 0.05 * spin**2 * np.sin(angle)) / 1.1
    turn = (9.8 * np.sin(angle) - np.cos(angle) * push) / (2 / 3 - np.cos(angle) ** 2 / 22)
    speed, spin = speed + 0.04 * (push - turn * np.cos(angle) / 22), spin + 0.04 * turn
    place, angle = place + 0.04 * speed, angle + 0.04 * spin
    return (place, speed, angle, spin), (1 + np.cos(angle)) / 2, abs(place) > 3


def reach(state: Any, action: int, random: Random) -> Any:
    """A puck in the plane pays for its distance from a goal that is part of the state."""
    place, speed, goal = state.reshape(3, 2)
    speed = 0.9 * speed + 0.02 * WAYS[action]
    return (*(place + speed), *speed, *goal), -np.linalg.norm(place + speed - goal), False


def park(state: Any, action: int, random: Random) -> Any:
    """A double integrator must come nearly to rest at a goal that is part of the state."""
    place, speed, goal = state
    speed += 0.01 * (action - 1)
    place = np.clip(place + speed, -2, 2)
    speed *= abs(place) < 2
    return (place, speed, goal), -1, abs(place - goal) < 0.1 and abs(speed) < 0.025


def two_rooms(state: Any, action: int, random: Random) -> Any:
    """The goal is behind an inner wall, whose door is at the top."""
    place = np.clip(random.normal(state + 0.07 * WAYS[action], 0.01), 0, 1)
    blocked = (place[0] < 0.5) != (state[0] < 0.5) and place[1] < 0.7
    place = state if blocked else place
    return place, -1, place[0] > 0.8 and place[1] < 0.2


def cliff(state: Any, action: int, random: Random) -> Any:
    """Each step costs 1, and the fall between start and goal costs 100."""
    place = np.clip(random.normal(state + 0.07 * WAYS[action], 0.01), 0, 1)
    fell = place[1] < 0.2 and 0.25 < place[0] < 0.75
    return place, -100 if fell else -1, fell or (place[0] > 0.8 and place[1] < 0.2)


def ball_and_beam(state: Any, action: int, random: Random) -> Any:
    place, speed, tilt = state
    tilt = np.clip(tilt + 0.03 * (action - 1), -0.3, 0.3)
    speed -= 0.05 * 7 * np.sin(tilt)
    place += 0.05 * speed
    return (place, speed, tilt), 1 - abs(place - 0.3), abs(place) > 1


def tanks(state: Any, action: int, random: Random) -> Any:
    """A pump fills one tank, which drains into a second, whose level is to be held."""
    first, second = 0.3 * np.sqrt(state)
    change = 0.6 * action - first, first - second + random.normal(0, 0.02)
    levels = np.maximum(state + change, 0)
    return levels, -abs(levels[1] - 5), False


def inventory(state: Any, action: int, random: Random) -> Any:
    """An order has a fixed cost and comes a step later. Stock costs, and demand is random."""
    stock, coming = state
    sold, ordered = min(stock + coming, random.gamma(4, 0.75)), (0, 4, 8, 12)[action]
    left = min(stock + coming - sold, 30)
    return (left, ordered), 2 * sold - ordered - 2 * (ordered > 0) - 0.1 * left, False


def cash_in(state: Any, action: int, random: Random) -> Any:
    """Take the offer and stop, or pay for a new one. The last observation is a dummy."""
    return ([0.0], state[0], True) if action else ([random.uniform()], -0.02, False)


def quiz(state: Any, action: int, random: Random) -> Any:
    """Each right answer pays, and a wrong one ends it. The next question is shown either way."""
    right = action == (state[0] > state[1])
    return random.uniform(-1, 1, 2), right, not right


def bandit(state: Any, action: int, random: Random) -> Any:
    """One noisy pull of four arms, each best in its own part of the plane."""
    return state, random.normal(WAYS[action] @ state[:2], 0.2), True
