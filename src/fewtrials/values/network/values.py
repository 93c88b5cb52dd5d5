"""The value function `network`."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Floats, Integers, cell
from fewtrials.jit import compiled, routine
from fewtrials.jit.outline import out_of_line
from fewtrials.randomness import Random, stream
from fewtrials.settings import setting
from fewtrials.spaces.layout import Layout
from fewtrials.values.contract import SLOTS
from fewtrials.values.network import vectors
from fewtrials.values.network.fitting import Examples, fit
from fewtrials.values.network.inputs import Inputs, inputs
from fewtrials.values.network.layers import (
    ACTIVATIONS,
    LINEAR,
    SIGMOID,
    ZERO,
    Batch,
    Network,
    Singles,
    backward,
    batch_for,
    copy,
    forward,
    network,
    predict,
)
from fewtrials.values.network.optimisers import OPTIMISERS, Optimiser, improve, optimiser
from fewtrials.values.scale import ScaleSettings

USUAL_STEP_SIZE = {"backpropagation": 1e-3, "rprop": 1e-2, "adam": 1e-3}
RPROP_BATCH = 100  # it sees only signs, and those of a single step are mostly noise


@dataclass(frozen=True)
class NetworkSettings(ScaleSettings):
    hidden: tuple[int, ...] = setting(
        (64, 64), "Network: units of each hidden layer.", least=1, most=4096
    )
    activation: str = setting("relu", "Network: the hidden units.", choices=ACTIVATIONS)
    optimiser: str = setting("adam", "Network: how the weights move.", choices=OPTIMISERS)
    pooled_updates: int | None = setting(
        None, "Network: updates averaged into one move; 1, or 100 for RPROP.", least=1, most=10**6
    )
    input_reach: float = setting(1.0, "Network: a number's bounds become ± this.", above=0)
    action_input: bool = setting(False, "Network: the action is an input, not an output each.")
    sigmoid_output: float | None = setting(
        None, "Network: a sigmoid keeps values between initial_value and that plus this."
    )


@compiled
class NetworkValues(NamedTuple):
    """value = initial + span × output. The optimiser takes the place of `step size ×`."""

    inputs: Inputs
    network: Network
    optimiser: Optimiser
    actions: int
    action_input: bool
    initial: float
    span: float
    pooled_updates: int
    encoded: Singles  # [slot, input], without the action
    batch: Batch
    gradient: Singles
    trace: Singles
    pool: Singles  # the mean of error × gradient, as far as it is gathered
    pooled: Integers

    def encode(self, observation: Floats, slot: int) -> None:
        self.inputs.write(observation, self.encoded[slot])

    def ask(self, slot: int, action: int) -> int:
        return _ask(self.network, self.batch.units, self.encoded[slot], action)

    def value(self, slot: int, action: int) -> float:
        return self.initial + self.span * float(self.batch.units[self.ask(slot, action)])

    def evaluate(self, slot: int, out: Floats) -> None:
        unit = 0
        for action in range(len(out)):
            unit = self.ask(slot, action) if self.action_input or action == 0 else unit + 1
            out[action] = self.initial + self.span * float(self.batch.units[unit])

    def differentiate(self, slot: int, action: int) -> None:
        _differentiate(self.network, self.batch, self.ask(slot, action), self.span, self.gradient)

    def nudge(self, slot: int, action: int, error: float) -> None:
        self.differentiate(slot, action)
        self.move(self.gradient, error)

    def mark(self, slot: int, action: int, amount: float) -> None:
        self.differentiate(slot, action)
        vectors.add(self.trace, self.gradient, np.float32(amount))

    def refresh(self, slot: int, action: int) -> None:
        self.differentiate(slot, action)
        vectors.keep_larger(self.trace, self.gradient)

    def overlap(self, slot: int, action: int) -> float:
        self.differentiate(slot, action)
        return self.optimiser.step_size * vectors.dot(self.trace, self.gradient)

    def follow(self, error: float) -> None:
        self.move(self.trace, error)

    def fade(self, factor: float) -> None:
        vectors.shrink(self.trace, np.float32(factor))

    def move(self, direction: Singles, error: float) -> None:
        vectors.add(self.pool, direction, np.float32(error / self.pooled_updates))
        self.pooled[0] += 1
        if self.pooled[0] == self.pooled_updates:
            improve(self.optimiser, self.network.weights, self.pool)
            vectors.shrink(self.pool, ZERO)
            self.pooled[0] = 0

    def with_room(self, steps: int) -> "NetworkValues":
        return self


@routine
def _ask(network: Network, units: Singles, encoded: Singles, action: int) -> int:
    """Run the network, and return which of the units answers for that action."""
    out_of_line()
    copy(encoded, units, len(encoded))
    for place in range(len(encoded), network.sizes[0]):
        units[place] = place - len(encoded) == action
    return forward(network, units, 1) + (action if network.sizes[-1] > 1 else 0)


@routine
def _differentiate(network: Network, batch: Batch, answer: int, span: float, out: Singles) -> None:
    out_of_line()
    for unit in range(network.before[-2], network.before[-1]):
        batch.errors[unit] = span if unit == answer else 0.0
    backward(network, batch, 1, out)


def network_values(
    layout: Layout,
    actions: int,
    settings: NetworkSettings,
    seed: int,
    initial: float = 0.0,
    step_size: float | None = None,
) -> NetworkValues:
    reader = inputs(layout, settings, settings.input_reach)
    width, sigmoid = int(reader.starts[-1]), settings.sigmoid_output
    first, last = (width + actions, 1) if settings.action_input else (width, actions)
    layers = network(
        (first, *settings.hidden, last),
        np.random.default_rng(stream(seed, "network").state),
        hidden=ACTIVATIONS.index(settings.activation),
        output=SIGMOID if sigmoid else LINEAR,
    )
    rule, size = settings.optimiser, len(layers.weights)
    return NetworkValues(
        inputs=reader,
        network=layers,
        optimiser=optimiser(OPTIMISERS.index(rule), size, step_size or USUAL_STEP_SIZE[rule]),
        actions=actions,
        action_input=settings.action_input,
        initial=float(initial),
        span=float(sigmoid or 1.0),
        pooled_updates=settings.pooled_updates or (RPROP_BATCH if rule == "rprop" else 1),
        encoded=np.zeros((SLOTS, width), np.float32),
        batch=batch_for(layers, 1),
        gradient=np.zeros(size, np.float32),
        trace=np.zeros(size, np.float32),
        pool=np.zeros(size, np.float32),
        pooled=cell(0),
    )


@routine
def encode_all(values: NetworkValues, observations: Floats) -> Singles:
    """[row, input], for `values_of` and `fit_values`."""
    encoded = np.empty((len(observations), values.encoded.shape[1]), np.float32)
    for row in range(len(observations)):
        values.inputs.write(observations[row], encoded[row])
    return encoded


def values_of(values: NetworkValues, encoded: Singles) -> Floats:
    """[row, action]"""
    asked = range(values.actions if values.action_input else 1)
    outputs = [predict(values.network, _asking(values, encoded, action)) for action in asked]
    return values.initial + values.span * np.hstack(outputs, dtype=np.float64)


def fit_values(
    values: NetworkValues,
    encoded: Singles,
    actions: Integers,
    targets: Floats,
    updates: int,
    batch: int,
    random: Random,
) -> None:
    """Move the value of each row's action towards its target, by `fitting.fit`."""
    wanted = np.zeros((len(encoded), values.network.sizes[-1]), np.float32)
    importance = np.zeros_like(wanted)
    places = np.arange(len(encoded)), 0 if values.action_input else actions
    wanted[places], importance[places] = (targets - values.initial) / values.span, values.span**2
    examples = Examples(_asking(values, encoded, actions), wanted, importance)
    fit(values.network, values.optimiser, examples, updates, batch, random)


def _asking(values: NetworkValues, encoded: Singles, actions: Integers | int) -> Singles:
    """The network's inputs: the observation's, and then one for each action if it takes them."""
    if not values.action_input:
        return encoded
    flags = np.zeros((len(encoded), values.actions), np.float32)
    flags[np.arange(len(encoded)), actions] = 1
    return np.hstack([encoded, flags])
