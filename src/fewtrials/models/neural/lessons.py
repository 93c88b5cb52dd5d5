"""Holds a model against the steps: what its networks have to learn, and where it is wrong."""

import math
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.jit import compiled
from fewtrials.models.neural.lines import straighten
from fewtrials.models.neural.model import ENDING, FAINT, LAST_REWARD, SURPRISE, Moves, NeuralModel
from fewtrials.values.network.layers import Singles, predict

FIRST_STRAIGHTENINGS, STRAIGHTENINGS = 15, 2
# Beyond this error the loss is linear. Bumps and jumps then do not blur the smooth part.
SMOOTH = 0.02
# An error is a surprise beyond that many of its action's median error, plus a share of a usual
# change, or of the values' unit for a reward.
MEDIANS, LARGE_CHANGE, LARGE_REWARD = 4, 0.3, 0.05
NOISE_DRAWS = 2**12  # for all actions together


@compiled
class Changes(NamedTuple):
    """Huber's loss."""

    inputs: Singles
    targets: Singles

    def blame(self, row: int, outputs: Singles, errors: Singles) -> None:
        for output in range(len(errors)):
            errors[output] = min(max(self.targets[row, output] - outputs[output], -SMOOTH), SMOOTH)


@compiled
class Events(NamedTuple):
    """The logistic loss for the two chances, and Huber's for the last reward."""

    inputs: Singles
    targets: Singles

    def blame(self, row: int, outputs: Singles, errors: Singles) -> None:
        targets = self.targets[row]
        for event in (ENDING, SURPRISE):
            errors[event] = targets[event] - 1 / (1 + math.exp(-max(outputs[event], -20)))
        errors[SURPRISE] *= 1 - targets[ENDING]
        error = targets[LAST_REWARD] - outputs[LAST_REWARD]
        errors[LAST_REWARD] = targets[ENDING] * min(max(error, -1), 1)


class Review(NamedTuple):
    changes: Changes
    events: Events
    surprised: Flags  # for each move
    windfall: Floats  # for each move, the reward beyond the model's
    noise: Singles  # [action, draw, column]; errors that were no surprise


def review(model: NeuralModel, moves: Moves, tails: float, random: np.random.Generator) -> Review:
    """Refit the lines, and the range of rewards without those tails, and see what is left."""
    inputs, going = (
        np.hstack([np.arcsinh(moves.states), model.codes[moves.actions]]),
        ~moves.terminated,
    )
    changes = (moves.following - moves.states) / model.change_unit
    rewards = (moves.rewards - model.rewards[0]) / model.rewards[1]
    targets = np.column_stack([changes, rewards]).astype(np.float32)
    fresh = not model.lines.weights.any()
    curved = predict(model.network, inputs)
    left = (targets if fresh else targets - curved)[going]
    for _ in range(FIRST_STRAIGHTENINGS if fresh else STRAIGHTENINGS):
        straighten(model.lines, moves.states[going], moves.actions[going], left)
    straight = model.lines.for_taken(moves.states, moves.actions)
    outputs = straight + curved
    errors = (changes - outputs[:, :-1]) * model.change_unit
    large = np.append(LARGE_CHANGE * model.change_unit, LARGE_REWARD * model.rewards[3])
    surprised, windfall = np.zeros(len(inputs), np.bool_), np.zeros(len(inputs))
    draws = max(8, NOISE_DRAWS // len(model.codes))
    noise = np.zeros((len(model.codes), draws, errors.shape[1]), np.float32)
    for action in np.unique(moves.actions[going]):
        rows = going & (moves.actions == action)
        model.reward_range[:, action] = np.quantile(moves.rewards[rows], [tails, 1 - tails])
        windfall[rows] = moves.rewards[rows] - model.ordinary_reward(outputs[rows, -1], action)
        misses = abs(np.column_stack([errors[rows], windfall[rows]]))
        surprised[rows] = (misses > large + MEDIANS * np.median(misses, axis=0)).any(axis=1)
        if (calm := rows & ~surprised).any():
            noise[action] = random.choice(errors[calm], draws)
    lesson = Changes(inputs[going], (targets - straight)[going])
    events = _events(model, moves, moves.following - errors, surprised)
    return Review(lesson, events, surprised, windfall, noise)


def _events(model: NeuralModel, moves: Moves, heading: Singles, surprised: Flags) -> Events:
    if moves.terminated.any():
        model.rewards[2] = moves.rewards[moves.terminated].mean()
    targets = np.empty((len(heading), 3), np.float32)
    targets[:, ENDING], targets[:, SURPRISE] = moves.terminated, surprised
    targets[:, LAST_REWARD] = (moves.rewards - model.rewards[2]) / model.rewards[3]
    return Events(np.hstack([np.arcsinh(heading), FAINT * model.codes[moves.actions]]), targets)
