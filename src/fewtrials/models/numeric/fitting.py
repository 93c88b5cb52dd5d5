"""From stored steps to a model: changes, rewards, endings and forbidden actions."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.memory.steps import Steps
from fewtrials.memory.store import select
from fewtrials.models.numeric import experience
from fewtrials.models.numeric.encoding import Encoding, find_encoding
from fewtrials.models.numeric.kernels import Kernel, straight
from fewtrials.models.numeric.regions import Region, classify, find_region
from fewtrials.models.numeric.regression import Fit, Function, constant, regress
from fewtrials.models.numeric.world import (
    ENDING,
    FORBIDDEN,
    LAST_REWARD,
    REWARD,
    World,
    pack,
    singles,
)
from fewtrials.spaces.layout import Layout

MOST_SMOOTHING = 10.0


class Model(NamedTuple):
    encoding: Encoding
    world: World
    kernels: Floats  # a row for each function, to start the next fit from
    samples: Floats  # observations
    visited: Floats  # coordinates
    starts: Floats
    controlled: Flags  # the coordinates that the actions affect
    reward_base: float  # a real reward is base + unit × the world's
    reward_unit: float
    can_end: bool
    has_aim: bool  # whether some states are known to be better than others
    unexplained: float  # the largest share of a controlled change's variance that the fit misses


def fit_model(
    layout: Layout, steps: Steps, kernels: Floats, random: np.random.Generator, *, tune: bool
) -> Model:
    """Choosing kernels is the slow part, so without `tune` the given ones are kept if they fit."""
    return _Fitting(layout, steps, kernels, random, tune).model()


class _Fitting:
    def __init__(
        self, layout: Layout, steps: Steps, kernels: Floats, random: np.random.Generator, tune: bool
    ) -> None:
        rows = experience.telling_rows(steps, random)
        self.layout, self.random = layout, random
        self.first_observations = steps.observation[steps.depth == 0][-experience.MOST_ROWS :]
        self.steps = steps = select(steps, rows)
        self.follows = np.concatenate([[False], steps.parent[1:] == rows[:-1]])
        self.encoding = encoding = find_encoding(layout, steps.observation, steps.next_observation)
        self.before = encoding.coordinates(steps.observation)
        self.after = encoding.coordinates(steps.next_observation)
        self.walls = experience.find_walls(layout, encoding, steps.next_observation)
        self.codes = experience.action_codes(steps.mask.shape[1])
        self.size, self.features = self.before.shape[1], len(encoding.owners)
        self.width = self.features + self.codes.shape[1]
        blank = np.hstack(straight(self.width))
        shape = self.size + FORBIDDEN + len(self.codes), len(blank)
        self.tune = tune or kernels.shape != shape
        self.kernels = kernels.copy() if kernels.shape == shape else np.tile(blank, (shape[0], 1))
        self.whole = np.pad(layout.whole[encoding.plain], (0, encoding.angles))

    def model(self) -> Model:
        changes, noise, blur = self.fit_changes()
        uses = np.array([fit.function.uses for fit in changes])
        links = np.array([self.coordinates_of(used) for used in uses])
        controlled = _closure(links, uses[:, self.features :].any(axis=1))
        controlled |= not controlled.any()
        likely = np.pad(
            _closure(links.T, controlled)[self.encoding.owners], (0, self.codes.shape[1])
        )
        base, unit = _reward_scale(self.steps)
        rewards, ended = (self.steps.reward - base) / unit, self.steps.terminated
        arrived = self.inputs(self.after, acting=False)
        reward = self.fit_reward(REWARD, self.inputs(self.before), rewards, ~ended)
        last_reward = self.fit_reward(LAST_REWARD, arrived, rewards, ended)
        ending = self.fit_ending(arrived, likely)
        restricted = np.flatnonzero(~self.steps.mask.all(axis=0))
        forbidden = [self.fit_forbidden(action, likely) for action in restricted]
        needed = np.any(
            [likely, *(f.uses for f in (reward, last_reward, ending, *forbidden))], axis=0
        )
        outcomes = [reward, ending.odds, last_reward, *forbidden]
        plain, encoding = self.encoding.plain, self.encoding
        spacing = self.layout.whole / encoding.scale
        world = World(
            functions=pack([*(fit.function for fit in changes), *outcomes]),
            codes=singles(self.codes),
            restricted=restricted,
            plain=len(plain),
            moving=np.flatnonzero(_closure(links.T, self.coordinates_of(needed))),
            noise=singles(noise),
            blur=singles(blur[encoding.owners]),
            unit=singles(np.column_stack([spacing, -encoding.centre * spacing])[plain]),
            walls=singles(self.walls),
            limits=singles(np.stack([ending.low, ending.high], axis=2)[:, : self.features]),
            rewards=singles([_extent(rewards[~ended]), _extent(rewards[ended])]),
        )
        variance = encoding.difference(self.after, self.before).var(axis=0) + 1e-12
        missed = np.array([fit.residuals.var() for fit in changes]) / variance
        return Model(
            encoding=encoding,
            world=world,
            kernels=self.kernels,
            samples=self.steps.next_observation[:: 1 + len(ended) // 200],
            visited=np.concatenate([self.before[~self.follows], self.after]),
            starts=encoding.coordinates(self.first_observations),
            controlled=controlled,
            reward_base=base,
            reward_unit=unit,
            can_end=bool(ended.any()),
            has_aim=bool(ended.any() or reward.uses[: self.features].any()),
            unexplained=float(missed[controlled].max()),
        )

    def inputs(self, coordinates: Floats, acting: bool = True) -> Floats:
        codes = self.codes[self.steps.action] * acting
        return np.column_stack([self.encoding.features(coordinates), codes])

    def coordinates_of(self, inputs: Flags) -> Flags:
        return np.isin(np.arange(self.size), self.encoding.owners[inputs[: self.features]])

    def kernel(self, function: int) -> Kernel:
        row = self.kernels[function].copy()
        return Kernel(row[:-2], row[-2], row[-1])

    def regress(
        self, function: int, inputs: Floats, target: Floats, ordinary: Flags | None = None
    ) -> Fit:
        kernel = self.kernel(function)
        fit = regress(inputs, target, kernel, self.random, tune=self.tune, ordinary=ordinary)
        self.kernels[function] = np.hstack(fit.kernel)
        return fit

    def fit_changes(self) -> tuple[list[Fit], Floats, Floats]:
        """The fits, and the noise of changes and sensors. Noisy readings are smoothed in place."""
        raw = self.encoding.difference(self.after, self.before)
        fits = self.regress_changes(raw)
        noise, blur = np.transpose(
            [experience.split_noise(fit.residuals, fit.ordinary, self.follows) for fit in fits]
        )
        blur[self.whole] = 0.0
        read_before, read_after = self.before.copy(), self.after.copy()
        for _ in range(2 if blur.any() else 0):
            inputs = self.inputs(self.before)
            for entry in np.flatnonzero(blur):
                ratio = min(MOST_SMOOTHING, (blur[entry] / noise[entry]) ** 2)
                residuals = raw[:, entry] - fits[entry].function.mean(inputs)
                errors = experience.sensor_errors(
                    residuals, fits[entry].ordinary, self.follows, ratio
                )
                self.before[:, entry] = read_before[:, entry] - errors[0]
                self.after[:, entry] = read_after[:, entry] - errors[1]
            self.tune, tune = False, self.tune
            fits = self.regress_changes(raw)
            self.tune = tune
        return fits, noise, blur

    def regress_changes(self, changes: Floats) -> list[Fit]:
        plain, inputs = len(self.walls), self.inputs(self.before)
        stopped = np.zeros(self.after.shape, np.bool_)
        stopped[:, :plain] = (np.abs(self.after[:, :plain, None] - self.walls) < 1e-4).any(axis=2)
        stopped &= ~self.whole
        # A collision upsets the other coordinates too. If it is common, they must allow for it.
        rare = stopped[:, stopped.mean(axis=0) < 0.05].any(axis=1)
        return [
            self.regress(entry, inputs, change, None if whole else ~(stopped[:, entry] | rare))
            for entry, (change, whole) in enumerate(zip(changes.T, self.whole, strict=True))
        ]

    def fit_reward(self, kind: int, inputs: Floats, rewards: Floats, rows: Flags) -> Function:
        if not rows.any():
            return constant(0.0, self.width)
        return self.regress(self.size + kind, inputs[rows], rewards[rows]).function

    def fit_ending(self, arrived: Floats, likely: Flags) -> Region:
        function = self.size + ENDING
        kernel = self.kernel(function)
        region = find_region(arrived, self.steps.terminated, likely, kernel, tune=self.tune)
        self.kernels[function] = np.hstack(region.kernel)
        return region

    def fit_forbidden(self, action: int, likely: Flags) -> Function:
        function, points = self.size + FORBIDDEN + action, self.inputs(self.before, acting=False)
        forbidden = ~self.steps.mask[:, action]
        odds, kernel = classify(points, forbidden, likely, self.kernel(function), tune=self.tune)
        self.kernels[function] = np.hstack(kernel)
        return odds


def _closure(links: Flags, members: Flags) -> Flags:
    """The members, and each row that links to one, directly or not."""
    for _ in members:
        members = members | links[:, members].any(axis=1)
    return members


def _reward_scale(steps: Steps) -> tuple[float, float]:
    """A base and a unit in which a step's reward is about 1. Only endings give the base meaning."""
    ended = steps.terminated
    if ended.all() or not ended.any():
        base = 0.0 if ended.any() else float(steps.reward.mean())
        return base, float(np.sqrt(np.mean((steps.reward - base) ** 2))) or 1.0
    ordinary = float(np.sqrt(np.mean(steps.reward[~ended] ** 2)))
    return 0.0, max(ordinary, float(np.abs(steps.reward[ended]).mean()) / 200) or 1.0


def _extent(values: Floats) -> tuple[float, float]:
    return (values.min(), values.max()) if len(values) else (0.0, 0.0)
