"""Rounds of fitting: first the model to the real steps, then the values to real and imagined."""

import math
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.learners.replayed.lookahead import LookAhead
from fewtrials.learners.replayed.shaping import Shaping, shaping
from fewtrials.learners.replayed.student import Student, student, with_weights
from fewtrials.learners.replayed.targets import carried_back, imagined_targets, real_targets
from fewtrials.memory.steps import Steps
from fewtrials.models.neural.coding import Coding, coding
from fewtrials.models.neural.model import DOUBT, Moves, lesson_for, neural_model
from fewtrials.spaces.layout import Layout
from fewtrials.values.network.fitting import Examples
from fewtrials.values.network.layers import Singles, network, predict

HIDDEN = (64, 64)
MODEL_UPDATES, MODEL_STEP_SIZE = 300, 2e-3  # four times a round
VALUE_UPDATES, VALUE_STEP_SIZE = 200, 1e-3  # in each sweep
WARM_UP = 8  # rounds for a new model before any values rest on it
SWEEPS = 6  # in a round
LOOKS = 2800  # rollouts of a sweep, times the actions
REPLAYED = 2500  # real steps in a sweep
ANSWER_SHARE = 0.05  # of each sweep's weights in the average that answers
TRUSTED_ERROR = 0.2  # as a share of a usual change
TRUSTED_SHARE = 0.7  # of the steps are trusted in any case, since a noisy task errs everywhere
# How much more often real steps are replayed just before an ending, and where the model doubts.
ENDINGS, DOUBTED = 15, 5
OUTGROWN = 6  # scales are taken anew when they have grown by this factor


class Learner(NamedTuple):
    policy: LookAhead
    shaping: Shaping
    model: Student
    values: Student
    averaged: Singles  # the value network's weights over the last few rounds

    def answer(self) -> LookAhead:
        """A policy that further learning leaves alone."""
        policy, model = self.policy, self.policy.model
        model = model._replace(network=with_weights(model.network, model.network.weights))
        return policy._replace(model=model, network=with_weights(policy.network, self.averaged))

    def suits_states(self, layout: Layout, steps: Steps) -> bool:
        return self.policy.coding.suits(coding(layout, steps), OUTGROWN)

    def suits_rewards(self, steps: Steps) -> bool:
        """Not if the steps hold the first ending, or far larger returns than it was built for."""
        policy = self.policy
        unit = _value_scale(steps, policy.discount)[1]
        return unit <= OUTGROWN * policy.unit and policy.model.can_end >= bool(
            steps.terminated.any()
        )

    def learn(self, steps: Steps, rounds: int, generator: np.random.Generator) -> None:
        raw = moves_of(self.policy.coding, steps)
        warm_up = 0 if self.model.optimiser.steps[0] else WARM_UP
        for number in range(-warm_up, rounds):
            self.shaping.study(raw, generator)
            moves = raw._replace(rewards=self.shaping.rest(raw, self.policy.discount))
            doubt = self._fit_model(moves, generator)
            if number >= 0:
                self._fit_values(moves, doubt, generator)

    def _fit_model(self, moves: Moves, generator: np.random.Generator) -> Singles:
        """Return its doubt about each move."""
        model = self.policy.model
        lesson = lesson_for(model, moves)
        for _ in range(4):
            self.model.study(lesson, MODEL_UPDATES, generator)
            self.model.blend_into(model.network.weights, 0.3)
        return predict(model.network, lesson.inputs)[:, DOUBT]

    def _fit_values(self, moves: Moves, doubt: Singles, generator: np.random.Generator) -> None:
        policy = self.policy
        tried = np.bincount(moves.actions, minlength=len(policy.model.codes)) > 0
        most_doubt = max(math.log(TRUSTED_ERROR), float(np.quantile(doubt, TRUSTED_SHARE)))
        # Real steps matter most where nothing is imagined, and endings are few.
        near_ending = carried_back(
            moves.terminated.astype(np.float64), np.where(moves.chained, 0.9, 0.0)
        )
        need = 1 + ENDINGS * near_ending + DOUBTED * (doubt > most_doubt)
        for sweep in range(SWEEPS):
            if sweep % 3 == 0:
                real = real_targets(policy, moves, tried, most_doubt)
            starts = generator.choice(moves.states, max(8, LOOKS // max(4, len(tried))))
            states, imagined = imagined_targets(policy, starts, tried, most_doubt, generator)
            # A model's errors can promise anything.
            imagined = imagined.clip(real.min() - policy.unit, real.max() + policy.unit)
            rows = generator.choice(len(real), REPLAYED, p=need / need.sum())
            states = np.vstack([states, moves.states[rows]])
            self._sweep(states, np.concatenate([imagined, real[rows]]), generator)

    def _sweep(self, states: Singles, targets: Floats, generator: np.random.Generator) -> None:
        policy = self.policy
        wanted = ((targets - policy.centre) / policy.unit).astype(np.float32)[:, None]
        lesson = Examples(np.arcsinh(states), wanted, np.ones_like(wanted))
        self.values.study(lesson, VALUE_UPDATES, generator)
        self.values.blend_into(policy.network.weights, 0.5)
        sweeps = int(self.values.optimiser.steps[0]) / VALUE_UPDATES
        self.values.blend_into(self.averaged, max(ANSWER_SHARE, min(1, 3 / sweeps)))


def learner(
    layout: Layout, steps: Steps, discount: float, generator: np.random.Generator
) -> Learner:
    """An untrained learner whose scales suit the steps."""
    code, (centre, unit) = coding(layout, steps), _value_scale(steps, discount)
    moves = moves_of(code, steps)
    shaped = shaping(moves, unit, generator)
    moves = moves._replace(rewards=shaped.rest(moves, discount))
    model = neural_model(moves, steps.mask.shape[1], unit, generator)
    values = network((len(code.entries), *HIDDEN, 1), generator)
    return Learner(
        policy=LookAhead(code, model, values, centre, unit, discount),
        shaping=shaped,
        model=student(model.network, MODEL_STEP_SIZE),
        values=student(values, VALUE_STEP_SIZE),
        averaged=values.weights.copy(),
    )


def moves_of(code: Coding, steps: Steps) -> Moves:
    """`steps.parent` must count in rows of `steps`."""
    return Moves(
        states=code.states(steps.observation, steps.mask),
        actions=steps.action,
        rewards=steps.reward,
        following=code.states(steps.next_observation, steps.next_mask),
        terminated=steps.terminated,
        chained=_chained(steps),
    )


def _chained(steps: Steps) -> Flags:
    return np.append(steps.parent[1:] == np.arange(len(steps.parent) - 1), False)


def _value_scale(steps: Steps, discount: float) -> tuple[float, float]:
    """The mean of the discounted returns, and half their spread."""
    chained, ended = _chained(steps), steps.terminated
    usual = steps.reward.mean() / (1 - discount * (1 - ended.mean()))
    unseen = discount * usual * ~(chained | ended)
    returns = carried_back(steps.reward + unseen, np.where(chained, discount, 0.0))
    return float(returns.mean()), float(max(returns.std() / 2, 1e-9 * abs(usual), 1e-30))
