"""Takes out of the rewards what only measures progress.

Designers often reward the change of a potential, such as a distance. That part is large and noisy,
and cancels along any closed path, but a model's errors in it do not: hovering on the spot can then
seem to pay. Removing any potential leaves the best policy as it is (Ng, Harada and Russell, 1999).
"""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Floats
from fewtrials.jit import compiled
from fewtrials.learners.replayed.student import Student, student
from fewtrials.models.neural.model import Moves
from fewtrials.values.network.layers import Network, Singles, network, predict

HIDDEN = (64, 64)
UPDATES, STEP_SIZE = 100, 1e-3
SMOOTH = 0.002  # of the values' unit; beyond this error the loss is linear
FIRST_STUDIES = 25
MOST_LEFT = 0.6  # of the rewards' spread on unseen steps, or the potential is not used


@compiled
class Rises(NamedTuple):
    """A row is two states, and its target is how much higher the second one's output is."""

    inputs: Singles
    targets: Floats

    def blame(self, row: int, outputs: Singles, errors: Singles) -> None:
        error = min(max(self.targets[row] - (outputs[1] - outputs[0]), -SMOOTH), SMOOTH)
        errors[0], errors[1] = -error, error


class Shaping(NamedTuple):
    """reward ≈ potential after - potential before + a constant for each action"""

    network: Network
    student: Student
    unit: float  # 0 if the rewards hold no potential

    def study(self, moves: Moves, generator: np.random.Generator) -> None:
        if self.unit:
            moves = moves.only(~moves.terminated)
            targets = (moves.rewards - _usual(moves, self.rest(moves))) / self.unit
            pairs = np.arcsinh(np.hstack([moves.states, moves.following]))
            for _ in range(2):
                self.student.study(Rises(pairs, targets), UPDATES, generator)
                self.student.blend_into(self.network.weights, 0.3)

    def potential(self, states: Singles) -> Floats:
        return self.unit * predict(self.network, np.arcsinh(states))[:, 0].astype(np.float64)

    def rest(self, moves: Moves, discount: float = 1.0) -> Floats:
        """The rewards without the potential."""
        if not self.unit:
            return moves.rewards
        after = discount * ~moves.terminated * self.potential(moves.following)
        return moves.rewards - after + self.potential(moves.states)


def shaping(moves: Moves, unit: float, generator: np.random.Generator) -> Shaping:
    potential = network((moves.states.shape[1], *HIDDEN, 1), generator)
    found = Shaping(potential, student(potential, STEP_SIZE), unit)
    moves = moves.only(~moves.terminated)
    unseen = np.arange(len(moves.rewards)) // 20 % 5 == 4
    early, late = moves.only(~unseen), moves.only(unseen)
    if not unseen.any() or not (plain := _spread(late, late.rewards)):
        return found._replace(unit=0.0)
    for _ in range(FIRST_STUDIES):
        found.study(early, generator)
    explains = _spread(late, found.rest(late)) < MOST_LEFT * plain
    return found if explains else found._replace(unit=0.0)


def _usual(moves: Moves, rewards: Floats) -> Floats:
    """For each move, the median reward of its action."""
    usual = np.empty(len(rewards))
    for action in np.unique(moves.actions):
        rows = moves.actions == action
        usual[rows] = np.median(rewards[rows])
    return usual


def _spread(moves: Moves, rewards: Floats) -> float:
    return float(np.median(abs(rewards - _usual(moves, rewards))))
