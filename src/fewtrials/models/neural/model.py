"""What a step usually does, and the chances that it ends the episode or does something else."""

import math
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers, columns
from fewtrials.models.neural.lines import Lines, lines
from fewtrials.values.network.layers import Network, Singles, network, predict

HIDDEN, EVENT_HIDDEN = (64, 64), (48, 48)
MOST_ACTION_INPUTS = 32
ENDING, LAST_REWARD, SURPRISE = range(3)  # the outputs of the network of events
# Events are judged by where a step was heading. An action that happened to precede a few crashes
# must not get the blame, so its inputs are faint, and cost more weight to use.
FAINT = 0.15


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

    following: Singles  # if there is no surprise
    reward: Floats  # expected, whether the episode ends or not
    going_on: Floats  # the probability
    surprise: Floats  # the probability, if it goes on, of a far different state or reward


class NeuralModel(NamedTuple):
    """The change of each column, and the reward, are a line plus a network."""

    lines: Lines
    network: Network
    events: Network
    codes: Singles  # [action, input]
    change_unit: Singles
    rewards: Floats  # the centre and the unit of ordinary rewards, and of an episode's last
    reward_range: Floats  # [lowest or highest, action]; of ordinary rewards
    can_end: bool

    def outcomes(self, states: Singles) -> Outcomes:
        (rows, width), actions = states.shape, len(self.codes)
        inputs = np.empty((actions, rows, self.network.sizes[0]), np.float32)
        inputs[..., :width], inputs[..., width:] = np.arcsinh(states), self.codes[:, None]
        table = inputs.reshape(actions * rows, -1)
        outputs = predict(self.network, table).reshape(actions, rows, -1)
        outputs += self.lines.for_all(states)
        following = states + outputs[..., :width] * self.change_unit
        inputs[..., :width] = np.arcsinh(following)
        inputs[..., width:] = FAINT * self.codes[:, None]
        events = predict(self.events, table).reshape(actions, rows, -1)
        chances = 1 / (1 + np.exp(-events.clip(-30, 30), dtype=np.float64))
        ending = self.can_end * chances[..., ENDING]
        ordinary = self.ordinary_reward(outputs[..., width], np.arange(actions)[:, None])
        last = self.rewards[2] + self.rewards[3] * events[..., LAST_REWARD]
        reward = ordinary + ending * (last - ordinary)
        return Outcomes(following, reward, 1 - ending, chances[..., SURPRISE])

    def ordinary_reward(self, outputs: Singles, actions: Integers) -> Floats:
        rewards = self.rewards[0] + self.rewards[1] * outputs
        return np.asarray(rewards.clip(*self.reward_range[:, actions]))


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
        lines=lines(moves.states, actions, width + 1),
        network=network((width + codes.shape[1], *HIDDEN, width + 1), generator),
        events=network((width + codes.shape[1], *EVENT_HIDDEN, 3), generator),
        codes=codes.astype(np.float32),
        change_unit=np.maximum(change_unit, 1e-3).astype(np.float32),
        rewards=np.array([rewards.mean(), reward_unit, last, value_unit]),
        reward_range=np.full((2, actions), rewards.mean()),
        can_end=bool(ended.any()),
    )


def _random_codes(actions: int, generator: np.random.Generator) -> Floats:
    return generator.normal(size=(actions, MOST_ACTION_INPUTS)) / math.sqrt(MOST_ACTION_INPUTS)
