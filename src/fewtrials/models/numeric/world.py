"""A fitted model as compiled code that moves many states at once.

Each state has a lane, the last axis of every array, and all numbers are float32, so that the
processor's vector units do the work. The inputs of a lane are its features and then the code of
its action.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewtrials.arrays import Integers
from fewtrials.jit import kernel, routine
from fewtrials.models.numeric.kernels import MOST_INPUTS
from fewtrials.models.numeric.regression import Function

Singles = NDArray[np.float32]

LANES = 128
ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)
EDGE = np.float32(12)  # an ending fades in over a twelfth of a standard deviation
CERTAIN = np.float32(6)  # the span of log odds between never and always

# The functions of a world that follow those of its coordinates.
REWARD, ENDING, LAST_REWARD, BLOCKED, FORBIDDEN = range(5)


def singles(values: object) -> Singles:
    return np.array(values, np.float32, order="C")


class Functions(NamedTuple):
    linear: Singles  # [function, draw, input]
    inputs: Integers  # [function, slot]: those of its curved part
    scales: Singles  # [function, slot]
    first: Integers  # where each function's centres begin
    centres: Singles  # [centre, slot]
    weights: Singles  # [draw, centre]


def pack(functions: Sequence[Function]) -> Functions:
    slots = np.arange(MOST_INPUTS)
    inputs = [np.resize(np.argsort(-f.relevance, kind="stable"), MOST_INPUTS) for f in functions]
    pairs = list(zip(functions, inputs, strict=True))
    scales = [np.sqrt(f.relevance[used]) * (slots < len(f.relevance)) for f, used in pairs]
    centres = [f.centres[:, used] * scale for (f, used), scale in zip(pairs, scales, strict=True)]
    return Functions(
        linear=singles([f.linear for f in functions]),
        inputs=np.array(inputs),
        scales=singles(scales),
        first=np.cumsum([0, *map(len, centres)]),
        centres=singles(np.concatenate(centres)),
        weights=singles(np.concatenate([f.weights for f in functions], axis=1)),
    )


class World(NamedTuple):
    functions: Functions
    codes: Singles  # [action, input]
    restricted: Integers  # the actions that are forbidden somewhere
    plain: int  # the number of coordinates that are no angles
    size: int  # and that of all
    features: int
    ends_on_arrival: bool  # or else the state that a step leaves decides, with the action
    blurred: bool  # whether any sensor is noisy
    moving: Integers  # the coordinates that matter
    held: Integers  # those that an obstacle can keep from changing
    lattice: Singles  # [plain, 2]: the spacing and one value of a whole-numbered entry, or zeros
    walls: Singles  # [plain, 2]
    limits: Singles  # [draw, input, 2]: episodes end beyond them
    rewards: Singles  # [2, 2]: the range of ordinary rewards, and that of last ones


@routine
def evaluate(
    functions: Functions, which: int, draw: int, inputs: Singles, out: Singles, scaled: Singles
) -> None:
    """Write one draw of one function. `scaled` is room for MOST_INPUTS × LANES numbers."""
    linear, lanes = functions.linear[which, draw], len(out)
    out[:] = linear[-1]
    for entry in range(len(inputs)):
        if linear[entry] != 0:
            add_scaled(out, inputs[entry], linear[entry])
    first, stop = functions.first[which], functions.first[which + 1]
    if first == stop or functions.weights[draw, first] == 0:
        return
    for slot in range(MOST_INPUTS):
        source, scale = inputs[functions.inputs[which, slot]], functions.scales[which, slot]
        for lane in range(lanes):
            scaled[slot * LANES + lane] = source[lane] * scale
    for row in range(first, stop):
        at, weight = functions.centres[row], functions.weights[draw, row]
        centre = at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]  # kept in registers
        for lane in range(lanes):
            distance = ONE
            for slot in range(MOST_INPUTS):
                gap = scaled[np.uint64(slot * LANES + lane)] - centre[slot]
                distance += gap * gap
            distance *= distance
            out[lane] += weight / (distance * distance)


@kernel
def add_scaled(target: Singles, source: Singles, factor: np.float32) -> None:
    for lane in range(len(target)):
        target[lane] += factor * source[lane]


@kernel
def clipped(value: np.float32, low: np.float32, high: np.float32) -> np.float32:
    """NaN becomes `low`."""
    value = value if value > low else low
    return value if value < high else high


@routine
def obstruct(world: World, draw: int, inputs: Singles, outputs: Singles, room: Singles) -> None:
    """Cancel the changes in `outputs` where an obstacle is in the way."""
    odds = outputs[world.size + BLOCKED]
    evaluate(world.functions, world.size + BLOCKED, draw, inputs, odds, room)
    for entry in world.held:
        for lane in range(len(odds)):
            outputs[entry, lane] = ZERO if odds[lane] > 0 else outputs[entry, lane]


@kernel
def move(world: World, inputs: Singles, changes: Singles) -> None:
    for entry in world.moving:
        if entry < world.plain:
            _shift(world, entry, inputs[entry], changes[entry])
        else:
            _turn(inputs[entry], inputs[entry + world.size - world.plain], changes[entry])


@kernel
def _shift(world: World, coordinate: int, values: Singles, change: Singles) -> None:
    low, high = world.walls[coordinate, 0], world.walls[coordinate, 1]
    for lane in range(len(values)):
        values[lane] = clipped(values[lane] + change[lane], low, high)
    spacing, origin = world.lattice[coordinate, 0], world.lattice[coordinate, 1]
    if spacing > 0:
        for lane in range(len(values)):
            values[lane] = origin + spacing * np.floor((values[lane] - origin) / spacing + HALF)


@kernel
def _turn(cosines: Singles, sines: Singles, change: Singles) -> None:
    """Rotate by Cayley's transform, twice, which stays on the circle and needs no sine."""
    for lane in range(len(change)):
        quarter = clipped(change[lane] * HALF * HALF, -ONE, ONE)
        square = quarter * quarter
        tangent = quarter * (np.float32(15) - square) / (np.float32(15) - np.float32(6) * square)
        norm = ONE / (ONE + tangent * tangent)
        along, across = (ONE - tangent * tangent) * norm, (tangent + tangent) * norm
        along, across = along * along - across * across, (along + along) * across
        cosine, sine = cosines[lane], sines[lane]
        cosines[lane], sines[lane] = cosine * along - sine * across, sine * along + cosine * across


@kernel
def mix_rewards(world: World, reward: Singles, last: Singles, chance: Singles) -> None:
    """No reward is expected to be better or worse than all that were seen."""
    low, high = world.rewards[0, 0], world.rewards[0, 1]
    last_low, last_high = world.rewards[1, 0], world.rewards[1, 1]
    for lane in range(len(reward)):
        usual = clipped(reward[lane], low, high)
        reward[lane] = usual + chance[lane] * (clipped(last[lane], last_low, last_high) - usual)


@routine
def ending_chance(world: World, draw: int, inputs: Singles, odds: Singles, room: Singles) -> None:
    """Write the chance of an ending to `odds`, from its log odds and the limits."""
    evaluate(world.functions, world.size + ENDING, draw, inputs, odds, room)
    for lane in range(len(odds)):
        odds[lane] /= CERTAIN
    for feature in range(world.limits.shape[1]):
        low, high = world.limits[draw, feature, 0], world.limits[draw, feature, 1]
        values = inputs[feature]
        for lane in range(len(odds)):
            odds[lane] = max(odds[lane], EDGE * max(values[lane] - high, low - values[lane]))
    for lane in range(len(odds)):
        odds[lane] = clipped(odds[lane] + HALF, ZERO, ONE)
