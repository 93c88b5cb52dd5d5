"""Imagined episodes, many at a time."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Integers
from fewtrials.jit import kernel, routine
from fewtrials.learners.rehearsed.rules import Rule, score
from fewtrials.models.numeric.kernels import MOST_INPUTS
from fewtrials.models.numeric.world import (
    ENDING,
    FORBIDDEN,
    LANES,
    LAST_REWARD,
    ONE,
    REWARD,
    ZERO,
    Singles,
    World,
    add_scaled,
    clipped,
    ending_chance,
    evaluate,
    shift,
    turn,
)

# Rows of a rehearsal's results.
VALUE = 0  # the discounted sum of what the aim counts
RETURN = 1  # the sum of the world's rewards
LIFE = 2  # steps
ALIVE = 3  # the chance that the episode is still going

FARTHEST = np.float32(4)  # squared standard deviations; beyond that, all is equally new
BARRED = np.float32(1e30)


class Aim(NamedTuple):
    """What a step is worth: its reward, less a charge for leaving known ground, plus novelty."""

    discount: float
    greed: float
    caution: float
    known: Singles  # [plain coordinate, 2]
    compared: Integers  # the features in which novelty is measured
    landmarks: Singles  # [landmark, compared feature]; none if novelty does not count


@routine
def rehearse(
    world: World, aim: Aim, rule: Rule, states: Singles, draws: Integers, noise: Singles, steps: int
) -> Singles:
    """Results [row, block, lane] of following the rule. `states` [block, input, lane] move along.

    Each block has its own draw of the model. Lanes with equal columns of `noise` have equal luck.
    """
    lanes, size, features = states.shape[2], len(world.noise), len(world.blur)
    results = np.zeros((4, len(states), lanes), np.float32)
    outputs = np.zeros((size + FORBIDDEN + 1, lanes), np.float32)
    seen, units = (
        np.zeros((features, lanes), np.float32),
        np.zeros((len(rule.units), lanes), np.float32),
    )
    room, row = np.zeros(MOST_INPUTS * LANES, np.float32), 0
    reward, chance, last = (
        outputs[size + REWARD],
        outputs[size + ENDING],
        outputs[size + LAST_REWARD],
    )
    spare = outputs[size + FORBIDDEN]
    for block in range(len(states)):
        inputs, draw, alive, weight = states[block], draws[block], results[ALIVE, block], ONE
        value, total, life = results[VALUE, block], results[RETURN, block], results[LIFE, block]
        alive[:] = ONE
        for step in range(steps):
            row = (block * 389 + step * (size + features)) % len(noise)
            for feature in range(features):
                blur, luck = world.blur[feature], noise[(row + size + feature) % len(noise)]
                for lane in range(lanes):
                    seen[feature, lane] = inputs[feature, lane] + blur * luck[lane]
            score(rule, seen, units)
            for place in range(len(world.restricted)):
                evaluate(world.functions, size + FORBIDDEN + place, draw, inputs, spare, room)
                scores = units[world.restricted[place]]
                for lane in range(lanes):
                    scores[lane] -= BARRED if spare[lane] > 0 else ZERO
            _choose(world, units, inputs, spare, chance)
            evaluate(world.functions, size + REWARD, draw, inputs, reward, room)
            for coordinate in world.moving:
                evaluate(world.functions, coordinate, draw, inputs, outputs[coordinate], room)
            _move(world, inputs, outputs, noise, row)
            evaluate(world.functions, size + ENDING, draw, inputs, chance, room)
            evaluate(world.functions, size + LAST_REWARD, draw, inputs, last, room)
            ending_chance(world, draw, inputs, chance)
            _mix_rewards(world, reward, last, chance)
            _bonus(aim, inputs, spare, last)
            greed, going = np.float32(aim.greed), ZERO
            for lane in range(lanes):
                worth = greed * reward[lane] + (ONE - chance[lane]) * spare[lane]
                value[lane] += weight * alive[lane] * worth
            for lane in range(lanes):
                total[lane] += alive[lane] * reward[lane]
                life[lane] += alive[lane]
            for lane in range(lanes):
                left = alive[lane] * (ONE - chance[lane])
                alive[lane] = left if left > np.float32(1e-4) else ZERO
                going += left
            weight *= np.float32(aim.discount)
            if going == 0:
                break
    return results


@kernel
def _choose(world: World, scores: Singles, inputs: Singles, best: Singles, chosen: Singles) -> None:
    """Write the code of each lane's best action."""
    for lane in range(len(best)):
        best[lane], chosen[lane] = scores[0, lane], ZERO
    for action in range(1, len(world.codes)):
        for lane in range(len(best)):
            chosen[lane] = np.float32(action) if scores[action, lane] > best[lane] else chosen[lane]
            best[lane] = max(best[lane], scores[action, lane])
    for entry in range(world.codes.shape[1]):
        target = inputs[len(world.blur) + entry]
        for action in range(len(world.codes)):
            code = world.codes[action, entry]
            for lane in range(len(best)):
                target[lane] = code if chosen[lane] == np.float32(action) else target[lane]


@kernel
def _move(world: World, inputs: Singles, changes: Singles, noise: Singles, row: int) -> None:
    angles = len(world.noise) - world.plain
    for coordinate in world.moving:
        change = changes[coordinate]
        add_scaled(change, noise[(row + coordinate) % len(noise)], world.noise[coordinate])
        if coordinate < world.plain:
            shift(world, coordinate, inputs[coordinate], change)
        else:
            turn(inputs[coordinate], inputs[coordinate + angles], change)


@kernel
def _mix_rewards(world: World, reward: Singles, last: Singles, chance: Singles) -> None:
    """No reward is expected to be better or worse than all that were seen."""
    low, high = world.rewards[0, 0], world.rewards[0, 1]
    last_low, last_high = world.rewards[1, 0], world.rewards[1, 1]
    for lane in range(len(reward)):
        usual = clipped(reward[lane], low, high)
        reward[lane] = usual + chance[lane] * (clipped(last[lane], last_low, last_high) - usual)


@kernel
def _bonus(aim: Aim, inputs: Singles, out: Singles, distance: Singles) -> None:
    """Write the distance to the nearest landmark, or without landmarks the charge for straying."""
    out[:] = FARTHEST if len(aim.landmarks) else ZERO
    for landmark in range(len(aim.landmarks)):
        distance[:] = ZERO
        for place in range(len(aim.compared)):
            values, centre = inputs[aim.compared[place]], aim.landmarks[landmark, place]
            for lane in range(len(out)):
                distance[lane] += (values[lane] - centre) * (values[lane] - centre)
        for lane in range(len(out)):
            out[lane] = min(out[lane], distance[lane])
    if len(aim.landmarks):
        return
    for coordinate in range(len(aim.known)):
        values, low, high = inputs[coordinate], aim.known[coordinate, 0], aim.known[coordinate, 1]
        for lane in range(len(out)):
            out[lane] += max(ZERO, max(values[lane] - high, low - values[lane]))
    for lane in range(len(out)):
        out[lane] *= -np.float32(aim.caution) / (ONE + out[lane])
