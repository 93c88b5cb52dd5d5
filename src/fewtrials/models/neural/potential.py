"""A sum of distances whose change from step to step is part of the reward."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Array, Floats
from fewtrials.jit import compiled
from fewtrials.values.network.layers import Network, Singles, network, predict

SIGNS = np.array([-1.0, -1, -1, -1, -1, -1, 1, 1])  # most distances are to be made smaller
AXES = 3  # of the space in which each is measured
OUTPUTS = 1 + len(SIGNS) * AXES
SMOOTH = 0.002  # of the unit; beyond this error the loss is linear


class Potential(NamedTuple):
    """The network is linear. Its first output counts as it is, and the others make up vectors."""

    network: Network
    unit: float  # 0 if the rewards hold no potential

    def at(self, states: Singles) -> Floats:
        outputs = predict(self.network, states)
        vectors = outputs[:, 1:].reshape(len(states), len(SIGNS), AXES)
        lengths = np.sqrt(np.einsum("rda,rda->rd", vectors, vectors))
        return np.asarray(self.unit * (outputs[:, 0] + lengths @ SIGNS))

    def rent(self, states: Singles, going_on: Array, discount: float) -> Floats | float:
        """What a step earns in place of the potential's change, for the same best policy.

        It adds potential / discount to the value of every state.
        """
        return self.at(states) * (1 / discount - going_on) if self.unit else 0.0


def potential(width: int, unit: float, generator: np.random.Generator) -> Potential:
    return Potential(network((width, OUTPUTS), generator), unit)


@compiled
class Rises(NamedTuple):
    """A row is two states, and its target is how much higher the second one's potential is."""

    inputs: Singles
    targets: Floats
    signs: Floats

    def blame(self, row: int, outputs: Singles, errors: Singles) -> None:
        half, rise = len(outputs) // 2, 0.0
        for side in range(2):
            direction = 2 * side - 1
            errors[side * half] = direction
            rise += direction * outputs[side * half]
            for distance in range(len(self.signs)):
                first, square = side * half + 1 + distance * AXES, 1e-12
                for axis in range(first, first + AXES):
                    square += outputs[axis] ** 2
                slope = direction * self.signs[distance] / np.sqrt(square)
                rise += slope * square
                for axis in range(first, first + AXES):
                    errors[axis] = slope * outputs[axis]
        error = min(max(self.targets[row] - rise, -SMOOTH), SMOOTH)
        for output in range(len(errors)):
            errors[output] *= error
