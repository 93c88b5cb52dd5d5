"""Mountain Car (Moore, 1990): swing a weak car out of a valley."""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from fewtrials.arrays import Array, Flags, Floats
from fewtrials.jit import compiled
from fewtrials.tasks.compiled_env import CompiledEnv
from fewtrials.tasks.dynamics import Draws

LEFT_WALL, RIGHT_WALL, GOAL = -1.2, 0.6, 0.5
TOP_SPEED, FORCE, GRAVITY = 0.07, 0.001, 0.0025


@compiled
class MountainCar(NamedTuple):
    leftmost_start: float
    rightmost_start: float
    goal_reward: float

    def start(self, state: Floats, random: Draws) -> None:
        span = self.rightmost_start - self.leftmost_start
        state[0], state[1] = self.leftmost_start + span * random.uniform(), 0.0

    def move(self, state: Floats, action: int, random: Draws) -> tuple[float, bool]:
        velocity = state[1] + ((action - 1) * FORCE - GRAVITY * math.cos(3 * state[0]))
        velocity = max(-TOP_SPEED, min(velocity, TOP_SPEED))
        position = max(LEFT_WALL, min(state[0] + velocity, RIGHT_WALL))
        if position == LEFT_WALL and velocity < 0:
            velocity = 0.0
        state[0], state[1] = position, velocity
        arrived = position >= GOAL and velocity >= 0
        return self.goal_reward if arrived else -1.0, arrived

    def allow(self, state: Floats, mask: Flags) -> None:
        pass


class MountainCarEnv(CompiledEnv):
    """Gymnasium's MountainCar-v0."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 30}  # noqa: RUF012
    action_names = ("left", "coast", "right")
    rules = MountainCar(-0.6, -0.4, goal_reward=-1.0)

    def __init__(self, render_mode: str | None = None) -> None:
        low, high = np.array([[LEFT_WALL, -TOP_SPEED], [RIGHT_WALL, TOP_SPEED]], np.float32)
        super().__init__(self.rules, spaces.Box(low, high), 3, render_mode=render_mode)

    def draw(self) -> Array:
        from fewtrials.tasks import drawing

        def ground(x: float, above: float = 0.0) -> tuple[float, float]:
            return x, 0.45 * math.sin(3 * x) + 0.55 + above

        canvas = drawing.Canvas((LEFT_WALL - 0.05, 0), (RIGHT_WALL + 0.05, 1.27), (600, 400))
        hill = [ground(x) for x in np.linspace(LEFT_WALL - 0.05, RIGHT_WALL + 0.05, 100)]
        canvas.polygon([*hill, (1, 0), (-2, 0)], drawing.FAINT)
        canvas.line(hill, drawing.INK, 2)
        canvas.line([ground(GOAL), ground(GOAL, 0.18)], drawing.INK, 2)
        tip = GOAL + 0.1, ground(GOAL, 0.145)[1]
        canvas.polygon([ground(GOAL, 0.18), tip, ground(GOAL, 0.11)], drawing.GOAL)
        canvas.dot(ground(self.state[0], 0.045), 13, drawing.AGENT)
        return canvas.frame()


class KnoxMountainCarEnv(MountainCarEnv):
    """The variant of Knox and Stone (2010): wider starts, and the last step is free."""

    rules = MountainCar(-0.7, -0.3, goal_reward=0.0)
