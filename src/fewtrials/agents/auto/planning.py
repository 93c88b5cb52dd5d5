"""Policies for a fitted numeric model: the best one, and one that goes somewhere new."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Floats
from fewtrials.learners.rehearsed.grid import fits_grid, iterate_values
from fewtrials.learners.rehearsed.improvement import improve
from fewtrials.learners.rehearsed.rehearsal import LIFE, RETURN, VALUE, Aim
from fewtrials.learners.rehearsed.rules import Policy, Rule
from fewtrials.learners.rehearsed.search import search
from fewtrials.learners.rehearsed.stage import Stage
from fewtrials.models.numeric.fitting import Model
from fewtrials.models.numeric.regression import DRAWS
from fewtrials.models.numeric.world import singles

LONGEST = 500  # steps of a rehearsed episode
LOOK_AHEAD = 80  # steps of a rehearsed excursion
LANDMARKS = 512  # numbers in all
WORTH_A_TRIP = 1.5  # a fifth of a standard deviation from all landmarks, all the time
CAUTION = 0.5
STARTS = 512


class Plan(NamedTuple):
    policy: Policy
    linear: Policy  # the best of each family that is searched, to start from next time
    network: Policy
    expected: float = math.nan  # the rehearsed return of an episode
    scale: float = math.nan  # what a large miss of that would be
    idle: bool = True  # it finds nothing better than to let the time run out
    ends: bool = False  # its episodes terminate
    crude: bool = False  # a richer form of policy might do much better


class Planner:
    def __init__(
        self, model: Model, horizon: int, discount: float | None, random: np.random.Generator
    ) -> None:
        self.model, self.horizon, self.random = model, horizon, random
        self.steps = min(horizon, LONGEST)
        # Of two ways to the same prize, the quicker leaves less room for the model's errors.
        self.discount = 1 - 0.5 / self.steps if discount is None else float(discount)

    def exploit(self, last: Plan, hints: Sequence[Rule], effort: float, thorough: bool) -> Plan:
        """Let the families of policies compete on the rehearsed return."""
        model, encoding, random = self.model, self.model.encoding, self.random
        stage = Stage(model, self._cautious_aim(), self._starts(), self.steps, random)
        generations = max(2, round(effort * (10 if thorough else 5)))
        blocks = 2 * DRAWS if thorough else DRAWS // 2
        known = [self._carried(last.linear), *hints]
        if model.graded and model.ends_dearly:
            known.append(self.last_out(last.linear, effort).rule)
        linear = search(stage, known, generations, blocks, random)
        network, rules = self._carried(last.network), [linear]
        axes = len(model.world.moving)
        if fits_grid(model) and (thorough or axes < 4):
            nodes = int(effort * (4000 if thorough or axes < 3 else 1500) * axes)
            rules.insert(0 if axes < 4 else 1, iterate_values(stage, nodes, margin=0.5))
        # Where only a goal counts, policy iteration is slow and has not beaten a grid.
        worthwhile = model.graded or (thorough and (model.only_survival or not fits_grid(model)))
        if axes > 2 and worthwhile:
            rounds = max(1, round(effort * (8 if not thorough else 32 if model.graded else 12)))
            reach = min(self.steps, 50 if model.graded or model.only_survival else 100)
            network = improve(stage, network, rounds, reach, random)
            rules.append(network)
        best = self._best(stage, rules, DRAWS if thorough else 2)
        plan = Plan(Policy(encoding, best), Policy(encoding, linear), Policy(encoding, network))
        return self._assessed(plan, stage.aim)

    def explore(self, last: Policy, here: Floats | None, effort: float) -> tuple[Policy, bool]:
        """A policy that gets far from all visited states, from here or from a fresh start.

        The flag says whether it finds much that is new.
        """
        aim, steps = self._curious_aim(self.model.visited), min(self.steps, LOOK_AHEAD)
        rule, novelty = self._scout(aim, steps, last, here, effort)
        return Policy(self.model.encoding, rule), novelty > WORTH_A_TRIP

    def end_elsewhere(self, last: Policy, here: Floats | None, effort: float) -> Policy:
        """A policy that ends the episode in a state unlike those in which any has ended."""
        model = self.model
        aim = self._curious_aim(model.finishes)._replace(discount=self.discount, at_end=True)
        return Policy(model.encoding, self._scout(aim, self.steps, last, here, effort)[0])

    def last_out(self, last: Policy, effort: float) -> Policy:
        """A policy that shuns dear endings, and hopes for better rewards than were seen.

        A search for the best return would miss it: to fail late costs more than to fail at once.
        """
        model, rewards = self.model, self.model.world.rewards.copy()
        rewards[0, 1] += np.ptp(rewards[0])
        rewards[1] *= 10
        wary = model._replace(world=model.world._replace(rewards=rewards))
        aim = self._cautious_aim()._replace(caution=0.0)
        stage = Stage(wary, aim, model.starts, self.steps, self.random)
        rule = search(stage, [self._carried(last)], max(2, round(8 * effort)), 2, self.random)
        return Policy(model.encoding, rule)

    def _scout(
        self, aim: Aim, steps: int, last: Policy, here: Floats | None, effort: float
    ) -> tuple[Rule, float]:
        model, random = self.model, self.random
        starts = model.starts if here is None else model.encoding.coordinates(here[None])
        stage = Stage(model, aim, starts, steps, random)
        rules = [search(stage, [self._carried(last)], max(2, round(4 * effort)), 2, random)]
        if len(model.world.moving) <= 2:
            rules.append(iterate_values(stage, int(effort * 2000), margin=2.0))
        best = self._best(stage, rules, 2)
        return best, float(stage.play(best, random, 1)[VALUE].mean())

    def _assessed(self, plan: Plan, aim: Aim) -> Plan:
        """The plan with what it promises from the real starts."""
        model = self.model
        stage = Stage(model, aim, model.starts, self.steps, self.random)
        results = stage.play(plan.policy.rule, self.random, 2)
        total, life = float(results[RETURN].mean()), float(results[LIFE].mean())
        endless = life > 0.9 * self.steps
        stretch = self.horizon / self.steps if endless else 1.0
        idle = endless and not (model.graded or model.only_survival)
        return plan._replace(
            expected=stretch * (model.reward_unit * total + model.reward_base * life),
            scale=stretch * model.reward_unit * max(abs(total), life / 2),
            idle=idle,
            ends=not endless,
            crude=len(model.world.moving) > 3 and (model.graded or idle),
        )

    def _best(self, stage: Stage, rules: Sequence[Rule], blocks: int) -> Rule:
        """A later rule must be clearly better, since it has more freedom to exploit errors.

        Where only endings count, the largest errors are about them, while few are known.
        """
        endings = len(self.model.finishes) if stage.aim.greed and not self.model.graded else 0
        margin = 0.02 + (0.6 / math.sqrt(endings) if endings else 0.0)
        luck = self.random.integers(2**32)
        values = [stage.play(r, np.random.default_rng(luck), blocks)[VALUE, 0] for r in rules]
        best = 0
        for place, value in enumerate(values):
            gains = value - values[best]
            size = min(abs(value.mean()), abs(values[best].mean()))
            if gains.mean() > 2 * gains.std() / np.sqrt(len(gains)) + margin * size:
                best = place
        return rules[best]

    def _starts(self) -> Floats:
        """Real starts, scattered since few are known, and some other states that were visited."""
        model, random = self.model, self.random
        starts = model.starts[random.integers(len(model.starts), size=STARTS)]
        scatter = 0.25 / len(model.starts) ** 0.25 * np.minimum(model.visited.std(axis=0), 1.0)
        scatter[: model.world.plain] *= model.world.lattice[:, 0] == 0
        starts += scatter * random.normal(size=starts.shape)
        others = STARTS // (8 if model.can_end else 2)
        starts[:others] = model.visited[random.integers(len(model.visited), size=others)]
        return starts

    def _cautious_aim(self) -> Aim:
        model = self.model
        plain = model.visited[:, : model.world.plain]
        known = np.column_stack([plain.min(axis=0), plain.max(axis=0)])
        if model.only_survival:  # the further from the edge, the more of a surprise it can bear
            known = (known + 2 * np.median(plain, axis=0)[:, None]) / 3
        known[~model.controlled[: len(known)]] = -1e9, 1e9
        nothing = np.zeros(0, np.int64), singles(np.zeros((0, 0)))
        return Aim(self.discount, 1.0, CAUTION, singles(known), *nothing)

    def _curious_aim(self, familiar: Floats) -> Aim:
        model = self.model
        compared = np.flatnonzero(model.controlled[model.encoding.owners])
        points = model.encoding.features(familiar)[:, compared]
        landmarks = _spread_out(points, max(64, LANDMARKS // len(compared)))
        return Aim(0.98, 0.0, 0.0, singles(np.zeros((0, 2))), compared, singles(landmarks))

    def _carried(self, policy: Policy) -> Rule:
        """The same rule, as nearly as may be, in terms of the present features."""
        new, old = (
            np.pad(encoding.encode(self.model.samples), ((0, 0), (0, 1)), constant_values=1.0)
            for encoding in (self.model.encoding, policy.encoding)
        )
        units = policy.rule.units[..., 0] @ np.linalg.lstsq(new, old, rcond=1e-3)[0].T
        return policy.rule._replace(units=singles(units[..., None]))


def _spread_out(points: Floats, most: int) -> Floats:
    """Some of the points, each as far as can be from those before it."""
    columns, distances, rows = points.T.copy(), np.full(len(points), np.inf), list[int]()
    while len(rows) < most and distances.max() > 0.01:
        rows.append(int(distances.argmax()))
        distances = np.minimum(distances, np.square(columns - columns[:, rows[-1:]]).sum(axis=0))
    return points[rows]
