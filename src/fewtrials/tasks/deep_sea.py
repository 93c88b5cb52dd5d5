"""Deep Sea (Osband et al., 2020): a treasure that only deliberate exploration finds."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from fewtrials.arrays import Array, Flags, Floats, Integers
from fewtrials.jit import compiled
from fewtrials.settings import parse, setting
from fewtrials.tasks.compiled_env import CompiledEnv
from fewtrials.tasks.dynamics import Draws


@dataclass(frozen=True)
class DeepSeaSettings:
    size: int = setting(10, "Rows and columns.", least=1, most=2000)
    mapping_seed: int = setting(0, "Decides which action moves right in each cell.", least=0)


@compiled
class DeepSea(NamedTuple):
    """The diver sinks a row a step. The state is row × size + column, and size² at the end."""

    rightward: Integers  # the action that moves right, for each cell

    def start(self, state: Floats, random: Draws) -> None:
        state[0] = 0

    def move(self, state: Floats, action: int, random: Draws) -> tuple[float, bool]:
        size = len(self.rightward)
        row, column = divmod(min(int(state[0]), size * size - 1), size)
        if action == self.rightward[row, column]:
            reward = (1.0 if column == size - 1 else 0.0) - 0.01 / size
            column = min(column + 1, size - 1)
        else:
            reward, column = 0.0, max(column - 1, 0)
        state[0] = min((row + 1) * size + column, size * size)
        return reward, row + 1 == size

    def allow(self, state: Floats, mask: Flags) -> None:
        pass


class DeepSeaEnv(CompiledEnv):
    """The best return is 0.99, for moving right at every step."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        chosen = parse(DeepSeaSettings, settings, "setting of DeepSea")
        self.size = size = chosen.size
        rules = DeepSea(np.random.default_rng(chosen.mapping_seed).integers(2, size=(size, size)))
        super().__init__(rules, spaces.Discrete(size * size + 1), 2, render_mode=render_mode)

    def draw(self) -> Array:
        from fewtrials.tasks import drawing

        size = self.size
        canvas = drawing.Canvas((-0.5, 0.5 - size), (size - 0.5, 0.5), (400, 400))
        for row in range(size):
            canvas.box((row / 2, -row), row + 0.9, 0.9, drawing.FAINT)
        canvas.box((size - 1, 1 - size), 0.9, 0.9, drawing.GOAL)
        row, column = divmod(int(self.state[0]), size)
        canvas.dot((column, -row), max(3, 150 / size), drawing.AGENT)
        return canvas.frame()
