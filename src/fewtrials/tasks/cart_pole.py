"""Cart-pole (Barto, Sutton and Anderson, 1983): keep a pole upright."""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from fewtrials.arrays import Array, Flags, Floats
from fewtrials.jit import compiled
from fewtrials.tasks.compiled_env import CompiledEnv
from fewtrials.tasks.dynamics import Draws

TRACK_END, FALLEN, SECONDS = 2.4, math.radians(12), 0.02


@compiled
class CartPole(NamedTuple):
    gravity: float = 9.8
    pole_mass: float = 0.1
    total_mass: float = 1.1
    half_length: float = 0.5
    force: float = 10.0

    def start(self, state: Floats, random: Draws) -> None:
        for entry in range(4):
            state[entry] = -0.05 + 0.1 * random.uniform()

    def move(self, state: Floats, action: int, random: Draws) -> tuple[float, bool]:
        speed, angle, spin = state[1], state[2], state[3]
        cosine, sine = math.cos(angle), math.sin(angle)
        lever = self.pole_mass * self.half_length
        push = ((2 * action - 1) * self.force + lever * spin**2 * sine) / self.total_mass
        inertia = self.half_length * (4 / 3 - self.pole_mass * cosine**2 / self.total_mass)
        turning = (self.gravity * sine - cosine * push) / inertia
        state[0] += SECONDS * speed
        state[1] += SECONDS * (push - lever * turning * cosine / self.total_mass)
        state[2] += SECONDS * spin
        state[3] += SECONDS * turning
        return 1.0, abs(state[0]) > TRACK_END or abs(state[2]) > FALLEN

    def allow(self, state: Floats, mask: Flags) -> None:
        pass


class CartPoleEnv(CompiledEnv):
    """Gymnasium's CartPole-v1."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 50}  # noqa: RUF012
    action_names = ("left", "right")

    def __init__(self, render_mode: str | None = None) -> None:
        high = np.array([2 * TRACK_END, np.inf, 2 * FALLEN, np.inf], np.float32)
        super().__init__(CartPole(), spaces.Box(-high, high), 2, render_mode=render_mode)

    def draw(self) -> Array:
        from fewtrials.tasks import drawing

        position, _, angle, _ = self.state
        canvas = drawing.Canvas((-2.7, -0.9), (2.7, 1.8), (600, 300))
        canvas.line([(-TRACK_END, 0), (TRACK_END, 0)], drawing.FAINT, 4)
        canvas.box((position, 0), 0.5, 0.28, drawing.INK)
        tip = position + math.sin(angle), 0.1 + math.cos(angle)
        canvas.line([(position, 0.1), tip], drawing.AGENT, 8)
        return canvas.frame()
