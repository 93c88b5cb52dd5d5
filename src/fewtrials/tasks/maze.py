"""The maze of Frommberger (2001): walk to the centre without touching the boundary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from scipy import sparse
from scipy.sparse import csgraph

from fewtrials.arrays import Array, Flags, Floats, Integers
from fewtrials.errors import FewtrialsError
from fewtrials.jit import compiled
from fewtrials.settings import parse, setting
from fewtrials.tasks.compiled_env import CompiledEnv
from fewtrials.tasks.dynamics import Draws

# Rectangles (x from, x to, y from, y to). The thesis gives only the first.
OBSTACLES = ((-2, 2, 2, 2), (-4, -4, -3, 1), (-1, 3, -3, -3), (5, 5, -1, 4), (-6, -1, 6, 6))
MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))


@dataclass(frozen=True)
class MazeSettings:
    size: int = setting(19, "Cells along a side; an odd number.", least=3, most=1001)
    step_cost: float = setting(0.1, "The cost of a move.", least=0)
    penalty: float | None = setting(
        None, "The further cost of a crash; by default 1.25 × horizon × step cost.", least=0
    )
    horizon: int | None = setting(None, "The time limit: size + 1, and at least 20.", least=1)
    slip: float = setting(0.0, "How often a random move replaces the chosen one.", least=0, most=1)


@compiled
class Maze(NamedTuple):
    blocked: Flags  # [x + edge, y + edge], with the boundary as its outer ring
    starts: Integers
    step_cost: float
    penalty: float
    slip: float

    def start(self, state: Floats, random: Draws) -> None:
        chosen = random.below(len(self.starts))
        state[0], state[1] = self.starts[chosen, 0], self.starts[chosen, 1]

    def move(self, state: Floats, action: int, random: Draws) -> tuple[float, bool]:
        if self.slip and random.uniform() < self.slip:
            action = random.below(4)
        edge = len(self.blocked) // 2
        x = max(-edge, min(int(state[0]) + MOVES[action][0], edge))
        y = max(-edge, min(int(state[1]) + MOVES[action][1], edge))
        state[0], state[1] = x, y
        if self.blocked[x + edge, y + edge]:
            return -self.step_cost - self.penalty, True
        return -self.step_cost, x == 0 and y == 0

    def allow(self, state: Floats, mask: Flags) -> None:
        pass


class MazeEnv(CompiledEnv):
    """`obstacles` is how many of the five, or a list of rectangles. `starts` is a list of (x, y);
    by default every cell from which the goal can be reached in time."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012
    action_names = ("left", "right", "down", "up")

    def __init__(
        self,
        obstacles: int | Sequence[Sequence[int]] = 0,
        starts: Sequence[Sequence[int]] | None = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        chosen = parse(MazeSettings, settings, "setting of the maze")
        if chosen.size % 2 == 0:
            raise FewtrialsError(f"size must be odd, so that there is a centre, not {chosen.size}.")
        self.edge = edge = chosen.size // 2 + 1
        horizon = chosen.horizon or max(20, chosen.size + 1)
        self.blocked = _blocked(edge, obstacles)
        self.distances = _distances(self.blocked)  # moves to the goal; infinite where blocked
        near = np.argwhere((self.distances > 0) & (self.distances <= horizon)) - edge
        self.starts = near if starts is None else np.array(starts, np.int64).reshape(-1, 2)
        inside = len(self.starts) and (abs(self.starts) < edge).all()
        if not inside or self.blocked[*(self.starts + edge).T].any():
            raise FewtrialsError("The maze needs starts, and each must be a free cell (x, y).")
        # A smaller penalty makes crashing cheaper than walking in from afar.
        penalty = 1.25 * horizon * chosen.step_cost if chosen.penalty is None else chosen.penalty
        starts_array = np.ascontiguousarray(self.starts)
        rules = Maze(self.blocked, starts_array, chosen.step_cost, penalty, chosen.slip)
        space = spaces.Box(-edge, edge, (2,), np.int64)
        super().__init__(rules, space, 4, horizon=horizon, render_mode=render_mode)

    def draw(self) -> Array:
        from fewtrials.tasks import drawing

        reach = self.edge + 0.5
        canvas = drawing.Canvas((-reach, -reach), (reach, reach), (420, 420))
        for x, y in np.argwhere(self.blocked) - self.edge:
            canvas.box((x, y), 1, 1, drawing.INK)
        canvas.box((0, 0), 1, 1, drawing.GOAL)
        canvas.dot((self.state[0], self.state[1]), max(2, 80 / reach), drawing.AGENT)
        return canvas.frame()


def _blocked(edge: int, obstacles: int | Sequence[Sequence[int]]) -> Flags:
    if isinstance(obstacles, int | np.integer):
        if not 0 <= obstacles <= len(OBSTACLES):
            raise FewtrialsError(f"obstacles must be 0 to 5 or a list, not {obstacles}.")
        obstacles = OBSTACLES[:obstacles]
    x, y = np.mgrid[-edge : edge + 1, -edge : edge + 1]
    blocked: Flags = (abs(x) == edge) | (abs(y) == edge)
    for left, right, bottom, top in obstacles:
        blocked |= (left <= x) & (x <= right) & (bottom <= y) & (y <= top)
    if blocked[edge, edge]:
        raise FewtrialsError("An obstacle covers the goal at (0, 0).")
    return blocked


def _distances(blocked: Flags) -> Floats:
    side, free = len(blocked), np.flatnonzero(~blocked)
    pairs = np.hstack([[free, free + 1], [free, free + side]])
    pairs = pairs[:, ~blocked.ravel()[pairs[1]]]
    links = sparse.csr_array((np.ones(pairs.shape[1]), tuple(pairs)), (blocked.size,) * 2)
    moves: Floats = csgraph.dijkstra(links, directed=False, indices=[blocked.size // 2])
    return moves.reshape(blocked.shape)
