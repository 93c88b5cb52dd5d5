"""How keenly the curious agent explores, given how much it has seen."""

import math
from typing import NamedTuple

import numpy as np

from fewtrials.models.graph.belief import END, Belief
from fewtrials.models.graph.model import Model
from fewtrials.randomness import Random

FIRST_USES = 10.0
USES_PER_STEP = 0.1  # a run that has lasted long is expected to last long
SATURATION = 1.0  # keeps long shots from crowding out all else where outcomes are random
ENDLESS = 30.0  # more uses where nothing ends, as a better reward could be had at every step
CONFIDENCE = 2.0
NEW_STATES = 3.0  # of those that were seen, as many are taken to have held a surprise
REACH = 10.0  # steps over which the worth of a find falls to 1/e
RANDOM_REACH = 20.0  # more where outcomes are random, as the safe way there is slow
REFINING = 0.5  # the share of the time, where all outcomes are random
REFINING_USES = 3.0
REFINING_REACH = 50.0
TRACE = 1e-6  # of an edge's weight that a draw keeps, so that no pair is left without any
RESTART = 0.7  # what is left of a find if an episode must end first, where outcomes are random


class Temper(NamedTuple):
    uses: float = FIRST_USES  # how often a discovery is expected to pay
    most_uses: float = math.inf  # what uses × its chance levels off at
    confidence: float = CONFIDENCE  # standard errors of optimism
    novelty: float = 0.0  # the chance of a find that a state adds by being unseen
    new_start: float = 0.0  # the chance that another episode brings by where it may start
    discount: float = 1 - 1 / REACH  # for each step on the way to a find
    restart: float = 1.0  # a further factor if the way leads through the end of an episode


def is_refining(model: Model, random: Random) -> bool:
    """Where outcomes are random, the search for finds alternates with refining the best policy.

    Some places are then so hard to reach that the search alone would never let go of them.
    """
    return random.uniform() < REFINING * model.randomness


def redraw(belief: Belief, random: Random) -> None:
    """Replace the chances of outcomes by a draw from their posterior (Strens, 2000)."""
    weight = belief.edges.weight
    drawn = np.random.default_rng(random.below(2**31)).gamma(weight)
    weight[:] = drawn + TRACE * weight


def temper_for(model: Model, steps: int, refining: bool) -> Temper:
    """A refining agent needs no optimism, as its belief is a draw."""
    uses = FIRST_USES + USES_PER_STEP * steps
    reach = max(REACH + RANDOM_REACH * model.randomness, model.scales.depth / 4)
    factor = 1.0 if END in model.links.target else 1 + ENDLESS * model.randomness
    if refining:
        uses, factor, reach = REFINING_USES, 1.0, max(REFINING_REACH, model.scales.depth)
    novelty = NEW_STATES / (int(model.belief.nodes.seen.sum()) + NEW_STATES)
    return Temper(
        uses=factor * uses,
        most_uses=factor * SATURATION * math.sqrt(uses) / model.randomness,
        confidence=0.0 if refining else CONFIDENCE,
        novelty=novelty,
        new_start=novelty * model.new_start,
        discount=1 - 1 / reach,
        restart=1 - (1 - RESTART) * model.randomness,
    )
