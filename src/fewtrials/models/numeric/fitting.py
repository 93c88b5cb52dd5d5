"""From stored steps to a model: changes, rewards, endings and forbidden actions."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.memory.steps import Steps
from fewtrials.models.numeric.changes import fit_changes
from fewtrials.models.numeric.encoding import Encoding
from fewtrials.models.numeric.experience import Experience
from fewtrials.models.numeric.kernels import MOST_INPUTS, PRICE, Kernel, straight
from fewtrials.models.numeric.regions import AMPLITUDE, NEVER, Region, classify, find_region
from fewtrials.models.numeric.regression import Function, Sample, constant, regress
from fewtrials.models.numeric.world import (
    EDGE,
    ENDING,
    FORBIDDEN,
    LAST_REWARD,
    REWARD,
    World,
    pack,
    singles,
)
from fewtrials.spaces.layout import Layout

FEW_ENDINGS = 50


class Model(NamedTuple):
    encoding: Encoding
    world: World
    kernels: Floats  # a row for each function, for the next fit
    residuals: list[Floats]  # for each action [step, coordinate]: the noise of the changes
    blur: Floats  # the standard deviation of each feature's sensor
    samples: Floats  # observations
    visited: Floats  # coordinates
    starts: Floats
    controlled: Flags  # the coordinates that the actions affect
    reward_base: float  # a real reward is base + unit × the world's
    reward_unit: float
    finishes: Floats  # where episodes ended
    graded: bool  # whether the ordinary reward depends on the state
    unexplained: float  # the largest share of a controlled change that the fit misses

    @property
    def can_end(self) -> bool:
        return len(self.finishes) > 0

    @property
    def only_survival(self) -> bool:
        """Whether all states are alike but for endings, and those are failures."""
        best_step, best_ending = self.world.rewards[:, 1].tolist()
        lasting_pays = best_step > 0 or (best_step == 0 and best_ending < 0)
        return self.can_end and lasting_pays and not self.graded

    @property
    def ends_dearly(self) -> bool:
        """Whether even the best ending so far cost as much as many steps."""
        return self.can_end and bool(self.world.rewards[1, 1] < -5)

    @property
    def has_aim(self) -> bool:
        """Whether some states are known to be better than others."""
        return self.can_end or self.graded


def fit_model(
    layout: Layout, steps: Steps, kernels: Floats, random: np.random.Generator, *, tune: bool
) -> Model:
    """Choosing kernels is the slow part, so without `tune` the given ones are kept if they fit."""
    data = Experience(layout, steps, random)
    count = data.size + FORBIDDEN + len(data.codes) + 1  # the last is for endings on departure
    known = [Kernel(row[:-2], row[-2], row[-1]) for row in kernels]
    if kernels.shape != (count, data.width + 2):
        known, tune = [straight(data.width)] * count, True
    changes = fit_changes(data, known[: data.size], random, tune=tune)
    moves = [fit.function for fit in changes.fits]
    links = np.array([data.coordinates_of(move.uses) for move in moves])
    controlled = _closure(links, np.array([move.uses[data.features :].any() for move in moves]))
    controlled |= not controlled.any()
    likely = data.inputs_of(_closure(links.T, controlled))
    outcomes = _Outcomes(data, changes.held, known[data.size :], likely, random, tune)
    needed = data.coordinates_of(likely | outcomes.uses())
    world = World(
        functions=pack([*moves, *outcomes.functions]),
        codes=singles(data.codes),
        restricted=outcomes.restricted,
        plain=len(data.walls),
        moving=np.flatnonzero(_closure(links.T, needed)),
        size=data.size,
        features=data.features,
        ends_on_arrival=outcomes.on_arrival,
        blurred=bool(changes.blur.any()),
        held=np.flatnonzero(changes.held.any(axis=0)),
        lattice=singles(data.lattice),
        walls=singles(data.walls),
        limits=singles(outcomes.limits(data)),
        rewards=singles(outcomes.extents),
    )
    chosen = [fit.kernel for fit in changes.fits] + outcomes.kernels
    return Model(
        encoding=data.encoding,
        world=world,
        kernels=np.array([np.hstack(kernel) for kernel in chosen]),
        residuals=changes.residuals,
        blur=changes.blur[data.encoding.owners],
        samples=data.steps.next_observation[:: 1 + len(data.after) // 200].copy(),
        visited=np.concatenate([data.before[~data.follows], data.after]),
        starts=data.starts,
        controlled=controlled,
        reward_base=outcomes.base,
        reward_unit=outcomes.unit,
        finishes=data.after[data.steps.terminated],
        graded=bool(outcomes.functions[REWARD].uses[: data.features].any()),
        unexplained=float(changes.unexplained[controlled].max()),
    )


class _Outcomes:
    """All functions but the changes, in the order that a world holds them."""

    def __init__(
        self,
        data: Experience,
        held: Flags,
        kernels: list[Kernel],
        likely: Flags,
        random: np.random.Generator,
        tune: bool,
    ) -> None:
        self.kernels, self.likely, self.random, self.tune = kernels, likely, random, tune
        self.acting = likely | (np.arange(data.width) >= data.features)
        self.base, self.unit = _reward_scale(data.steps)
        self.extents = list[tuple[float, float]]()
        rewards, ended = (data.steps.reward - self.base) / self.unit, data.steps.terminated
        self.ending, self.on_arrival = self._ending(data)
        self.functions = [
            self._reward(REWARD, data.departures()[~ended], rewards[~ended]),
            self.ending.odds,
            self._reward(LAST_REWARD, data.departures()[ended], rewards[ended]),
            self._obstacles(data, held),
        ]
        self.restricted = np.flatnonzero(~data.steps.mask.all(axis=0))
        for action in self.restricted:
            place, barred = FORBIDDEN + action, ~data.steps.mask[:, action]
            states = data.departures(acting=False)
            odds, kernels[place], _ = classify(states, barred, likely, kernels[place], tune=tune)
            self.functions.append(odds)

    def limits(self, data: Experience) -> Floats:
        """An ending fades in. Where it is a relief, a plan must not hover in the fringe."""
        low, high = self.ending.low, self.ending.high
        if data.steps.terminated.any() and self.extents[REWARD][1] < 0:
            reached = data.arrivals() if self.on_arrival else data.departures()
            fringe = 0.5 / float(EDGE)
            low = low - np.clip(low - reached.min(axis=0), 0, fringe)
            high = high + np.clip(reached.max(axis=0) - high, 0, fringe)
        return np.stack([low, high], axis=2)

    def uses(self) -> Flags:
        return np.asarray(np.any([f.uses for f in self.functions], axis=0) | self.ending.uses)

    def _ending(self, data: Experience) -> tuple[Region, bool]:
        """Most episodes end for where a step leads. Some end for what was done, and where."""

        def region(place: int, points: Floats, likely: Flags) -> Region:
            ended, kernel = data.steps.terminated, self.kernels[place]
            found = find_region(points, ended, likely, kernel, tune=self.tune)
            self.kernels[place] = found.kernel
            return found

        arriving = region(ENDING, data.arrivals(), self.likely)
        to_beat = 0.8 * arriving.evidence + PRICE
        if to_beat >= 0:
            return arriving, True
        leaving = region(-1, data.departures(), self.acting)
        return (leaving, False) if leaving.evidence > to_beat else (arriving, True)

    def _obstacles(self, data: Experience, held: Flags) -> Function:
        """The log odds that a step is held back."""
        if not held.any():
            return constant(NEVER, data.width)
        points, rows = np.unique(data.departures(), axis=0, return_index=True)
        # Few steps may show a door, so the evidence is not asked whether the place matters.
        place = data.inputs_of(np.asarray(held.any(axis=0)))
        first = np.lexsort([~place, ~self.acting])[:MOST_INPUTS]
        relevance = np.zeros(data.width)
        relevance[first] = 0.3 * self.acting[first]
        kernel, blocked = Kernel(relevance, AMPLITUDE, 1.0), np.asarray(held[rows].any(axis=1))
        return classify(points, blocked, self.acting, kernel, tune=False)[0]

    def _reward(self, kind: int, inputs: Floats, rewards: Floats) -> Function:
        self.extents.append((rewards.min(), rewards.max()) if len(rewards) else (0.0, 0.0))
        if len(rewards) < 3:
            return constant(float(np.mean(self.extents[-1])), inputs.shape[1])
        sample = Sample(inputs, rewards, np.ones(len(rewards), np.bool_))
        fit = regress(sample, self.kernels[kind], self.random, tune=self.tune)
        self.kernels[kind] = fit.kernel
        unclear = not fit.kernel.relevance.any() and fit.residuals.var() > 0.05 * rewards.var()
        if kind == LAST_REWARD and unclear and len(rewards) < FEW_ENDINGS:
            # Too few to choose a kernel by, but one good ending is worth coming back to.
            nearby = Kernel(0.5 * self.likely * (self.likely.cumsum() <= MOST_INPUTS), 1.0, 0.01)
            fit = regress(sample, nearby, self.random, tune=False)
        return fit.function


def _closure(links: Flags, members: Flags) -> Flags:
    """The members, and each row that links to one, directly or not."""
    for _ in members:
        members = members | links[:, members].any(axis=1)
    return members


def _reward_scale(steps: Steps) -> tuple[float, float]:
    """A base and a unit in which a step's reward is about 1. Only endings give the base meaning."""
    rewards, ended = steps.reward, steps.terminated
    if not ended.any():
        return float(rewards.mean()), float(rewards.std()) if np.ptp(rewards) else 1.0
    ordinary = float(np.abs(rewards[~ended]).sum()) / len(rewards)
    return 0.0, max(ordinary, float(np.abs(rewards[ended]).mean()) / 200) or 1.0
