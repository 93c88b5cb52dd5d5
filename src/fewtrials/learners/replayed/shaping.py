"""Takes out of the rewards what only measures progress.

Designers often reward the change of a potential, such as a distance. That part is large and noisy,
and cancels along any closed path, but a model's errors in it do not: hovering on the spot can then
seem to pay. Removing any potential leaves the best policy as it is (Ng, Harada and Russell, 1999).
"""

import numpy as np

from fewtrials.arrays import Floats
from fewtrials.learners.replayed.student import Student, student
from fewtrials.models.neural.model import Moves
from fewtrials.models.neural.potential import SIGNS, Potential, Rises, potential

UPDATES, STEP_SIZE, SPARSITY = 100, 5e-3, 0.4
FIRST_STUDIES = 40
MOST_LEFT = 0.6  # of the rewards' spread on unseen steps, or the potential is not used
SHORT_SIGHTED = 0.5  # with a lower discount, errors have no time to add up
FEW_ROWS = 600


def without(found: Potential, moves: Moves) -> Moves:
    """The moves with what is left of their rewards. An episode's last reward stays whole."""
    if not found.unit:
        return moves
    rise = found.at(moves.following) - found.at(moves.states)
    return moves._replace(rewards=moves.rewards - ~moves.terminated * rise)


def study_rises(
    found: Potential, pupil: Student, moves: Moves, generator: np.random.Generator
) -> None:
    """reward ≈ potential after - potential before + a constant for each action"""
    if not found.unit:
        return
    moves = moves.only(~moves.terminated)
    constants = _usual(without(found, moves))
    # A steady fall and a steady cost look alike. While steps are few the potential gets the
    # credit, unless the rewards are plainly shifted.
    if abs(np.median(moves.rewards)) < 3 * moves.rewards.std():
        constants *= max(0.5, 1 - FEW_ROWS / len(constants))
    targets = (moves.rewards - constants) / found.unit
    lesson = Rises(np.hstack([moves.states, moves.following]), targets, SIGNS)
    for _ in range(2):
        pupil.study(lesson, UPDATES, SPARSITY, generator)
        pupil.blend_into(found.network.weights, 0.2)


def shaping(
    moves: Moves, unit: float, discount: float, generator: np.random.Generator
) -> tuple[Potential, Student]:
    found = potential(moves.states.shape[1], unit, generator)
    pupil = student(found.network, STEP_SIZE)
    moves = moves.only(~moves.terminated)
    unseen = np.arange(len(moves.rewards)) // 20 % 5 == 4
    early, late = moves.only(~unseen), moves.only(unseen)
    if discount >= SHORT_SIGHTED and unseen.any() and (plain := _spread(late)):
        for _ in range(FIRST_STUDIES):
            study_rises(found, pupil, early, generator)
        if _spread(without(found, late)) < MOST_LEFT * plain:
            return found, pupil
    return found._replace(unit=0.0), pupil


def _usual(moves: Moves) -> Floats:
    """For each move, the median reward of its action."""
    usual = np.empty(len(moves.rewards))
    for action in np.unique(moves.actions):
        rows = moves.actions == action
        usual[rows] = np.median(moves.rewards[rows])
    return usual


def _spread(moves: Moves) -> float:
    return float(np.median(abs(moves.rewards - _usual(moves))))
