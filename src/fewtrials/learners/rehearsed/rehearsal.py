"""Imagined episodes, many at a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
    ending_chance,
    evaluate,
    mix_rewards,
    move,
    obstruct,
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
    at_end: bool = False  # whether only the state in which an episode ends can be new


class Luck(NamedTuple):
    """All that is random in a rehearsal. Lanes with equal places have equal luck."""

    draws: Integers  # of the model, one for each block
    shocks: Singles  # [each coordinate's change and then each feature's reading, action, 2ⁿ steps]
    places: NDArray[np.uint32]  # [block, lane]: where its shocks begin


@routine
def rehearse(
    world: World, aim: Aim, rule: Rule, states: Singles, luck: Luck, steps: int
) -> Singles:
    """Results [row, block, lane] of following the rule. `states` [block, input, lane] move on."""
    lanes, size, functions = states.shape[2], world.size, world.functions
    results = np.zeros((4, len(states), lanes), np.float32)
    outputs = np.zeros((size + FORBIDDEN + 1, lanes), np.float32)
    seen = np.zeros((world.features, lanes), np.float32)
    scores = np.zeros((len(rule.units), lanes), np.float32)
    chosen = np.zeros(lanes, np.float32)
    room = np.zeros(MOST_INPUTS * LANES, np.float32)
    reward, last = outputs[size + REWARD], outputs[size + LAST_REWARD]
    chance, spare = outputs[size + ENDING], outputs[size + FORBIDDEN]
    for block in range(len(states)):
        inputs, draw, places, weight = states[block], luck.draws[block], luck.places[block], ONE
        results[ALIVE, block] = ONE
        for step in range(steps):
            for feature in range(world.features):
                seen[feature] = ZERO
                add_scaled(seen[feature], inputs[feature], ONE)
                if world.blurred:
                    _shake(seen[feature], luck.shocks[size + feature], chosen, places, step)
            score(rule, seen, scores)
            for place in range(len(world.restricted)):
                evaluate(functions, size + FORBIDDEN + place, draw, inputs, spare, room)
                _bar(scores[world.restricted[place]], spare)
            _choose(world, scores, inputs, spare, chosen)
            evaluate(functions, size + REWARD, draw, inputs, reward, room)
            evaluate(functions, size + LAST_REWARD, draw, inputs, last, room)
            for entry in world.moving:
                evaluate(functions, entry, draw, inputs, outputs[entry], room)
                _shake(outputs[entry], luck.shocks[entry], chosen, places, step)
            if len(world.held):
                obstruct(world, draw, inputs, outputs, room)
            if not world.ends_on_arrival:
                ending_chance(world, draw, inputs, chance, room)
            move(world, inputs, outputs)
            if world.ends_on_arrival:
                ending_chance(world, draw, inputs, chance, room)
            mix_rewards(world, reward, last, chance)
            _bonus(aim, inputs, spare, last)
            if not _tally(results, block, weight, aim, reward, spare, chance):
                break
            weight *= np.float32(aim.discount)
    return results


@kernel
def _shake(
    values: Singles, shocks: Singles, actions: Singles, places: NDArray[np.uint32], step: int
) -> None:
    last = np.uint32(shocks.shape[1] - 1)
    for lane in range(len(values)):
        place = np.uint32(places[lane] + np.uint32(step)) & last
        values[lane] += shocks[np.uint32(actions[lane]), place]


@kernel
def _bar(scores: Singles, odds: Singles) -> None:
    for lane in range(len(scores)):
        scores[lane] -= BARRED if odds[lane] > 0 else ZERO


@kernel
def _tally(
    results: Singles,
    block: int,
    weight: np.float32,
    aim: Aim,
    reward: Singles,
    bonus: Singles,
    chance: Singles,
) -> bool:
    """Count a step, and say whether any episode goes on. Endings are averaged, not drawn."""
    value, total, life = results[VALUE, block], results[RETURN, block], results[LIFE, block]
    alive, going = results[ALIVE, block], ZERO
    greed, counted = np.float32(aim.greed), ZERO if aim.at_end else ONE
    for lane in range(len(alive)):
        worth = greed * reward[lane] + abs(counted - chance[lane]) * bonus[lane]
        value[lane] += weight * alive[lane] * worth
    for lane in range(len(alive)):
        total[lane] += alive[lane] * reward[lane]
        life[lane] += alive[lane]
    for lane in range(len(alive)):
        left = alive[lane] * (ONE - chance[lane])
        alive[lane] = left if left > np.float32(1e-4) else ZERO
        going += left
    return bool(going > 0)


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
        target = inputs[world.features + entry]
        for action in range(len(world.codes)):
            code = world.codes[action, entry]
            for lane in range(len(best)):
                target[lane] = code if chosen[lane] == np.float32(action) else target[lane]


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
