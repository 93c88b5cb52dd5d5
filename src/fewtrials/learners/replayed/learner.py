"""Rounds of fitting: first the model to the real steps, then the values to real and imagined."""

import copy
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.learners.replayed.lookahead import ARRIVED, SURPRISED, LookAhead
from fewtrials.learners.replayed.shaping import shaping, study_rises, without
from fewtrials.learners.replayed.student import Student, student, with_weights
from fewtrials.learners.replayed.targets import carried_back, imagined_targets, real_targets
from fewtrials.memory.steps import Steps
from fewtrials.models.neural.coding import Coding, coding
from fewtrials.models.neural.lessons import Review, review
from fewtrials.models.neural.model import Moves, neural_model
from fewtrials.spaces.layout import Layout
from fewtrials.values.network.fitting import Examples
from fewtrials.values.network.layers import Singles, network

HIDDEN = (64, 64)
MODEL_UPDATES, MODEL_STEP_SIZE = 300, 2e-3  # three times a round
VALUE_UPDATES, VALUE_STEP_SIZE = 200, 1.5e-3  # in each sweep
MODEL_SPARSITY, EVENT_SPARSITY, VALUE_SPARSITY = 0.3, 0.2, 0.1
WARM_UP = 8  # rounds for a new model before any values rest on it
SWEEPS = 6  # in a round
LOOKS = 1000  # rollouts of a sweep, times the actions
REPLAYED, SURPRISES = 2500, 1000  # real steps in a sweep, and real surprises
ANSWER_SHARE = 0.05  # of each sweep's weights in the average that answers
# How much more often real steps are replayed just before an ending, and where surprises are likely.
ENDINGS, DOUBTED = 150, 50
TIE = 0.02  # how firmly a surprise is expected to change nothing, where none was seen
MISFIT = 0.02  # the share of rewards, at either end, that a potential's errors may explain
OUTGROWN = 6  # scales are taken anew when they have grown by this factor


class Learner(NamedTuple):
    policy: LookAhead
    shaping: Student
    changes: Student
    events: Student
    values: Student
    averaged: Singles  # the value network's weights over the last few rounds

    def answer(self) -> LookAhead:
        """A policy that further learning leaves alone."""
        policy = copy.deepcopy(self.policy)
        return policy._replace(network=with_weights(policy.network, self.averaged))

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
        raw, potential = moves_of(self.policy.coding, steps), self.policy.potential
        warm_up = 0 if self.events.optimiser.steps[0] else WARM_UP
        for number in range(-warm_up, rounds):
            study_rises(potential, self.shaping, raw, generator)
            moves = without(potential, raw)
            found = review(self.policy.model, moves, MISFIT * bool(potential.unit), generator)
            self._fit_model(found, generator)
            if number >= 0:
                self._fit_values(moves, found, generator)

    def _fit_model(self, found: Review, generator: np.random.Generator) -> None:
        model = self.policy.model
        for _ in range(3):
            self.changes.study(found.changes, MODEL_UPDATES, MODEL_SPARSITY, generator)
            self.changes.blend_into(model.network.weights, 0.3)
            self.events.study(found.events, MODEL_UPDATES, EVENT_SPARSITY, generator)
            self.events.blend_into(model.events.weights, 0.3)

    def _fit_values(self, moves: Moves, found: Review, generator: np.random.Generator) -> None:
        policy, surprises = self.policy, np.flatnonzero(found.surprised)
        tried = np.bincount(moves.actions, minlength=len(policy.model.codes)) > 0
        # Real steps matter most where the model can tell least, and endings are few.
        near_ending = carried_back(
            moves.terminated.astype(np.float64), np.where(moves.chained, 0.9, 0.0)
        )
        for sweep in range(SWEEPS):
            if sweep % 3 == 0:
                real = real_targets(policy, moves, tried)
                need = 1 + ENDINGS * near_ending + DOUBTED * real.doubt
            starts = generator.choice(moves.states, max(8, LOOKS // max(4, len(tried))))
            states, imagined = imagined_targets(policy, starts, tried, found.noise, generator)
            # A model's errors can promise anything.
            imagined = imagined.clip(real.here.min() - policy.unit, real.here.max() + policy.unit)
            rows = generator.choice(len(need), REPLAYED, p=need / need.sum())
            odd = generator.choice(surprises, SURPRISES if len(surprises) else 0)
            states = np.vstack([states, moves.states[rows], real.heading[odd]])
            after_surprise = found.windfall[odd] + policy.discount * real.after[odd]
            self._sweep(states, np.append(imagined, real.here[rows]), after_surprise, generator)

    def _sweep(
        self, states: Singles, arrived: Floats, surprised: Floats, generator: np.random.Generator
    ) -> None:
        """The first states have targets for the one output, and the rest for the other.

        The loss is the square. A robust one would learn the median, which is blind to rare crashes.
        """
        policy, split = self.policy, len(arrived)
        wanted = np.append(arrived, surprised)[:, None].repeat(2, axis=1)
        wanted[:split, SURPRISED] *= policy.discount
        importance = np.zeros(wanted.shape, np.float32)
        importance[:split, ARRIVED], importance[:split, SURPRISED] = 1, TIE
        importance[split:, SURPRISED] = 1
        scaled = ((wanted - policy.centres()) / policy.unit).astype(np.float32)
        lesson = Examples(np.arcsinh(states), scaled, importance)
        self.values.study(lesson, VALUE_UPDATES, VALUE_SPARSITY, generator)
        self.values.blend_into(policy.network.weights, 0.5)
        sweeps = int(self.values.optimiser.steps[0]) / VALUE_UPDATES
        self.values.blend_into(self.averaged, max(ANSWER_SHARE, min(1, 3 / sweeps)))


def learner(
    layout: Layout, steps: Steps, discount: float, generator: np.random.Generator
) -> Learner:
    """An untrained learner whose scales suit the steps."""
    code, (centre, unit) = coding(layout, steps), _value_scale(steps, discount)
    moves = moves_of(code, steps)
    potential, shaper = shaping(moves, unit, discount, generator)
    model = neural_model(without(potential, moves), steps.mask.shape[1], unit, generator)
    values = network((len(code.entries), *HIDDEN, 2), generator)
    return Learner(
        policy=LookAhead(code, model, potential, values, centre, unit, discount),
        shaping=shaper,
        changes=student(model.network, MODEL_STEP_SIZE),
        events=student(model.events, MODEL_STEP_SIZE),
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
