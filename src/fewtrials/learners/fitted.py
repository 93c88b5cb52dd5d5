"""Fitted Q iteration (Ernst and others, 2005; Riedmiller, 2005) for every value function."""

from typing import Any

import numpy as np
from scipy import sparse

from fewtrials.arrays import Floats, Integers
from fewtrials.jit import routine
from fewtrials.learners.counted import Counted, best_pairs
from fewtrials.learners.support import Surroundings
from fewtrials.memory.steps import Steps
from fewtrials.randomness import Random
from fewtrials.values.contract import GLANCE, Values
from fewtrials.values.network.layers import LINEAR
from fewtrials.values.network.optimisers import ADAM, RPROP
from fewtrials.values.network.values import NetworkValues, encode_all, fit_values, values_of

BATCH = 64
STAGES = 80  # after each, a fit to exact values looks whether it is good enough
MOST_EMPHASIS = 3  # further copies of a state's pairs after each stage that gets it wrong


class Regression:
    """Fits a value function to targets for fixed pairs of an observation and an action."""

    def __init__(self, values: Any, observations: Floats, actions: Integers, count: int) -> None:
        self.values = values.with_room(len(actions))
        self.inputs, self.actions, self.count = self.encoded(observations), actions, count

    def encoded(self, observations: Floats) -> Any:
        is_network = isinstance(self.values, NetworkValues)
        return encode_all(self.values, observations) if is_network else observations

    def predict(self, encoded: Any) -> Floats:
        """[row, action]"""
        if isinstance(self.values, NetworkValues):
            return values_of(self.values, encoded)
        return _evaluate_all(self.values, encoded, self.count)

    def expect(self, size: float) -> None:
        """A network's outputs start near 1 in size, whatever the size of the rewards."""
        if isinstance(self.values, NetworkValues) and self.values.network.activations[-1] == LINEAR:
            size = size or 1.0
            output_layer = self.values.network.weights[self.values.network.starts[-2] :]
            if self.values.optimiser.steps[0]:
                output_layer *= self.values.span / size
            self.values = self.values._replace(span=float(size))

    def fit(
        self, targets: Floats, rows: Integers, updates: int, pace: float, random: Random
    ) -> None:
        """That many batches of these rows, with the step size multiplied by `pace`."""
        if isinstance(self.values, NetworkValues):
            optimiser = self.values.optimiser
            slowed = optimiser._replace(step_size=optimiser.step_size * pace)
            # RPROP sees only the signs of a gradient, and needs a large batch for them.
            batch = min(len(rows), 32 * BATCH) if optimiser.kind == RPROP else BATCH
            paced, moves = self.values._replace(optimiser=slowed), max(1, updates * BATCH // batch)
            examples = self.inputs[rows], self.actions[rows], targets[rows]
            fit_values(paced, *examples, moves, batch, random)
        else:
            draws = np.random.default_rng(random.below(2**31))
            self.nudge(targets, draws.choice(rows, min(updates * BATCH // 2, 50 * len(rows))), pace)

    def boldness(self) -> float:
        """Targets that stand still allow Adam longer steps than it takes by default."""
        is_network = isinstance(self.values, NetworkValues)
        return 6.0 if is_network and self.values.optimiser.kind == ADAM else 1.0

    def nudge(self, targets: Floats, rows: Integers, pace: float) -> None:
        _nudge_all(self.values, self.inputs, self.actions, targets, rows, float(pace))


def fit_exact(
    regression: Regression, model: Counted, exact: Floats, updates: int, random: Random
) -> Floats:
    """Fit each distinct pair's value in the counted model, and return the fitted values.

    Between stored states the backups need no value function, so its errors do not feed on
    themselves. It is fitted until it prefers a best action in every state, with growing weight on
    the states where it does not: one of them is enough to trap the policy in a loop.
    """
    regression.expect(float(abs(exact).max()) / 3)
    best, pairs = exact[best_pairs(model, exact)], np.arange(len(exact))
    emphasis = np.ones(len(best))
    for stage in range(STAGES):
        rows = np.repeat(pairs, emphasis.astype(np.int64)[model.state])
        pace = regression.boldness() * _pace(stage, STAGES)
        regression.fit(exact, rows, max(1, 2 * updates // STAGES), pace, random)
        fitted: Floats = regression.predict(regression.inputs)[pairs, model.action]
        wrong = ~np.isclose(exact[best_pairs(model, fitted)], best, rtol=1e-6, atol=0)
        if not wrong.any():
            break
        emphasis += wrong * min(MOST_EMPHASIS, 0.2 / wrong.mean())
    return fitted


def iterate(
    regression: Regression,
    steps: Steps,
    ahead: Surroundings,
    discount: float,
    rounds: int,
    updates: int,
    random: Random,
) -> None:
    """Each round fits reward + discount × the best supported value of the next state.

    That value may not leave the range of the targets around it. Otherwise a value function's
    guesses beyond the data would be backed up, and grow with every round.
    """
    supported, around = ahead
    following, rows = regression.encoded(steps.next_observation), np.arange(len(steps.action))
    usual = abs(steps.reward.mean()) / max(1 - discount, 1 / rounds)
    regression.expect(max(abs(steps.reward).max(), usual) / 3)
    targets = regression.predict(regression.inputs)[rows, steps.action]
    for done in range(rounds):
        future = np.where(supported, regression.predict(following), -np.inf).max(axis=1)
        known = targets[around.T]
        future = np.where(
            steps.terminated, 0, np.clip(future, known.min(axis=0), known.max(axis=0))
        )
        targets = steps.reward + discount * future
        regression.fit(targets, rows, updates, _pace(done, rounds), random)


def stand_ins(regression: Regression, observations: Floats, around: Surroundings) -> Any:
    """Sparse [observation, step]: even shares for the neighbours that took the best action.

    Chained, they make episodes of the policy out of stored steps (Fonteneau and others, 2010).
    """
    values = regression.predict(regression.encoded(observations))
    best = np.where(around.supported, values, -np.inf).argmax(axis=1)
    alike = regression.actions[around.neighbours] == best[:, None]
    alike |= ~alike.any(axis=1, keepdims=True)
    rows, places = np.nonzero(alike)
    entries = 1 / alike.sum(axis=1)[rows], (rows, around.neighbours[rows, places])
    return sparse.csr_array(entries, (len(observations), len(regression.actions)))


def _pace(done: int, stages: int) -> float:
    """Slower towards the end, so that the last batches' noise does not stay in the weights."""
    return min(1.0, 2 * (1 - done / stages))


@routine
def _evaluate_all(values: Values, observations: Floats, actions: int) -> Floats:
    found = np.empty((len(observations), actions))
    for row in range(len(observations)):
        values.encode(observations[row], GLANCE)
        values.evaluate(GLANCE, found[row])
    return found


@routine
def _nudge_all(
    values: Values,
    observations: Floats,
    actions: Integers,
    targets: Floats,
    rows: Integers,
    pace: float,
) -> None:
    for row in rows:
        values.encode(observations[row], 0)
        values.nudge(0, actions[row], pace * (targets[row] - values.value(0, actions[row])))
