"""The table rule of Frommberger (2001, section 2.3.1.1): keep the best return ever seen."""

import math
from typing import NamedTuple

from fewtrials.arrays import Floats
from fewtrials.exploration.path import BOUNDARY, Path
from fewtrials.jit import compiled
from fewtrials.values.linear import Linear

SLOT = 0
HAIR = 1e-9  # by which an unknown entry beats a known crash


@compiled
class Records(NamedTuple):
    """A table whose unknown entries rate like the worst reward so far, which is a crash.

    The table's step size is 1, and its initial value 0 stands for "unknown".
    """

    table: Linear
    worst: Floats

    def encode(self, observation: Floats, slot: int) -> None:
        self.table.encode(observation, slot)

    def evaluate(self, slot: int, out: Floats) -> None:
        for action in range(len(out)):
            out[action] = self.table.value(slot, action) or self.worst[0] + HAIR

    def best_known(self, slot: int, actions: int) -> float:
        best = -math.inf
        for action in range(actions):
            best = max(best, self.table.value(slot, action) or -math.inf)
        return best

    def keep(self, slot: int, action: int, total: float) -> None:
        entry = self.table.value(slot, action)
        if not entry or total > entry:
            self.table.nudge(slot, action, (total or -HAIR) - entry)

    def with_room(self, steps: int) -> "Records":
        table = self.table.with_room(steps)
        return self if table is self.table else self._replace(table=table)


@compiled
class BackwardPass(NamedTuple):
    """A `Review`. On a random task it keeps the luckiest return, so it suits only certain ones."""

    discount: float

    def learn(self, values: Records, path: Path, ends_run: bool) -> bool:
        total, last = 0.0, path.depth[0]
        if not path.is_terminal():
            # Only real returns are entered, so a path that was cut needs a known way on.
            values.encode(path.observations[last], SLOT)
            total = values.best_known(SLOT, path.masks.shape[1])
        for depth in range(last - 1, -1, -1):
            values.worst[0] = min(values.worst[0], path.rewards[depth])
            values.encode(path.observations[depth], SLOT)
            if total > -math.inf:
                total = path.rewards[depth] + self.discount * total
                # If a late crash rated below an early one, the agent would seek the nearest wall.
                if path.ending[0] != BOUNDARY or total >= values.worst[0]:
                    values.keep(SLOT, path.actions[depth], total)
        return False

    def write_script(self, path: Path) -> None:
        pass
