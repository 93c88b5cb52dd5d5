"""One network that predicts the next state, the reward, an ending, and its own error."""

import math
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers, columns
from fewtrials.jit import compiled
from fewtrials.values.network.layers import Network, Singles, network, predict

HIDDEN = (64, 64)
MOST_ACTION_INPUTS = 32
# The outputs after the change of each column.
REWARD, LAST_REWARD, DOUBT, ENDING = range(-4, 0)
# Beyond this error the loss is linear. Bumps and jumps then do not blur the smooth part.
SMOOTH = 0.1
LEAST_ERROR = 0.01


class Moves(NamedTuple):
    """Stored steps, coded."""

    states: Singles
    actions: Integers
    rewards: Floats
    following: Singles
    terminated: Flags
    chained: Flags  # the next row goes on from this one

    def only(self, rows: Flags) -> "Moves":
        return Moves(*(column[rows] for column in columns(self)))


class Outcomes(NamedTuple):
    """Each as [action, row]."""

    following: Singles
    reward: Floats  # expected, whether the episode ends or not
    going_on: Floats  # the probability
    doubt: Singles  # the logarithm of the expected error, as a share of a usual change


class NeuralModel(NamedTuple):
    network: Network
    codes: Singles  # [action, input]
    change_unit: Singles
    rewards: Floats  # the centre and the unit of ordinary rewards, and of an episode's last
    can_end: bool

    def outcomes(self, states: Singles) -> Outcomes:
        (rows, width), actions = states.shape, len(self.codes)
        inputs = np.empty((actions, rows, self.network.sizes[0]), np.float32)
        inputs[..., :width], inputs[..., width:] = np.arcsinh(states), self.codes[:, None]
        outputs = predict(self.network, inputs.reshape(actions * rows, -1))
        outputs = outputs.reshape(actions, rows, -1)
        ending = self.can_end / (1 + np.exp(-outputs[..., ENDING].clip(-30, 30), dtype=np.float64))
        ordinary = self.rewards[0] + self.rewards[1] * outputs[..., REWARD]
        last = self.rewards[2] + self.rewards[3] * outputs[..., LAST_REWARD]
        following = states + outputs[..., :width] * self.change_unit
        reward = ordinary + ending * (last - ordinary)
        return Outcomes(following, reward, 1 - ending, outputs[..., DOUBT])


def neural_model(
    moves: Moves, actions: int, value_unit: float, generator: np.random.Generator
) -> NeuralModel:
    """An untrained model, with units that suit the moves."""
    width, ended = moves.states.shape[1], moves.terminated
    ordinary = ~ended | ended.all()
    changes, rewards = (moves.following - moves.states)[ordinary], moves.rewards[ordinary]
    # Flags seldom change, but then by a whole unit.
    change_unit = np.where(abs(moves.states) == 1, 2, 0).min(axis=0) + 2 * abs(changes).mean(axis=0)
    reward_unit = max(abs(rewards - rewards.mean()).mean(), rewards.std() / 3, 1e-3 * value_unit)
    last = moves.rewards[ended].mean() if ended.any() else rewards.mean()
    codes = np.eye(actions) if actions <= MOST_ACTION_INPUTS else _random_codes(actions, generator)
    return NeuralModel(
        network=network((width + codes.shape[1], *HIDDEN, width - REWARD), generator),
        codes=codes.astype(np.float32),
        change_unit=np.maximum(change_unit, 1e-3).astype(np.float32),
        rewards=np.array([rewards.mean(), reward_unit, last, value_unit]),
        can_end=bool(ended.any()),
    )


def _random_codes(actions: int, generator: np.random.Generator) -> Floats:
    return generator.normal(size=(actions, MOST_ACTION_INPUTS)) / math.sqrt(MOST_ACTION_INPUTS)


@compiled
class ModelLesson(NamedTuple):
    """Huber's loss for the numbers, and the logistic loss for the ending."""

    inputs: Singles
    targets: Singles

    def blame(self, row: int, outputs: Singles, errors: Singles) -> None:
        targets = self.targets[row]
        ended = targets[ENDING]
        for output in range(len(errors) + LAST_REWARD):
            error = min(max(targets[output] - outputs[output], -SMOOTH), SMOOTH)
            errors[output] = 3 * (1 - ended) * error
        error = min(max(targets[LAST_REWARD] - outputs[LAST_REWARD], -1), 1)
        errors[LAST_REWARD] = 3 * ended * error
        errors[DOUBT] = 0.1 * min(max(targets[DOUBT] - outputs[DOUBT], -1), 1)
        errors[ENDING] = ended - 1 / (1 + math.exp(-max(outputs[ENDING], -20)))


def lesson_for(model: NeuralModel, moves: Moves) -> ModelLesson:
    """What happened, and how far off the model is at present."""
    inputs = np.hstack([np.arcsinh(moves.states), model.codes[moves.actions]])
    targets = np.empty((len(inputs), model.network.sizes[-1]), np.float32)
    targets[:, :REWARD] = (moves.following - moves.states) / model.change_unit
    targets[:, REWARD] = (moves.rewards - model.rewards[0]) / model.rewards[1]
    targets[:, LAST_REWARD] = (moves.rewards - model.rewards[2]) / model.rewards[3]
    errors = predict(model.network, inputs)[:, :LAST_REWARD] - targets[:, :LAST_REWARD]
    targets[:, DOUBT] = np.log(abs(errors).mean(axis=1) + LEAST_ERROR)
    targets[:, ENDING] = moves.terminated
    return ModelLesson(inputs, targets)
