"""The agent `fitted-q`: it learns from all stored steps at once, with or without a task."""

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fewtrials.agents.base import Agent, Context
from fewtrials.arrays import Array, Flags, Floats, State, flatten, unflatten
from fewtrials.engine.bound import MASK, VECTOR
from fewtrials.exploration.epsilon import EpsilonSettings, epsilon_greedy
from fewtrials.exploration.greedy import first_best
from fewtrials.jit import bind, compiled
from fewtrials.learners import counted
from fewtrials.learners.fitted import Regression, fit_exact, iterate, stand_ins
from fewtrials.learners.scout import Scout
from fewtrials.learners.support import MOST_POINTS, Tried, nearby, sample, surroundings
from fewtrials.memory.episodes import CUT, TERMINATED, TRUNCATED
from fewtrials.memory.record import copy_into
from fewtrials.memory.steps import Step
from fewtrials.memory.store import select
from fewtrials.randomness import Random, stream
from fewtrials.settings import setting
from fewtrials.values.catalogue import ValueSettings, build_values
from fewtrials.values.contract import GLANCE, Values
from fewtrials.values.index import state_index

FIRST_FIT = 50  # steps
MOST_STARTS = 1000


@dataclass(frozen=True)
class FittedQSettings(ValueSettings, EpsilonSettings):
    rounds: int = setting(200, "Real numbers: backups in a whole fit.", least=1, most=10**5)
    updates: int = setting(40_000, "Batches in a whole fit.", least=1, most=10**8)
    refit: float = setting(
        1.25, "Online: fit again when the steps have grown by this factor.", least=1, most=100
    )


@compiled
class Fit(NamedTuple):
    """The values that some steps gave, and the actor that follows them."""

    values: Values
    tried: Tried  # empty for real numbers
    scores: Floats
    allowed: Flags
    steps: int = 0
    expected: float = math.nan
    discount: float = math.nan
    exact: bool = True

    def act(self, observation: Floats, mask: Flags) -> int:
        copy_into(self.allowed, mask)
        self.tried.narrow(observation, self.allowed)
        self.values.encode(observation, GLANCE)
        self.values.evaluate(GLANCE, self.scores)
        return first_best(self.scores, self.allowed)

    def observe(self, step: Step) -> None:
        pass

    def cut(self, observation: Floats, mask: Flags) -> None:
        pass


class FittedQAgent(Agent):
    """Online it is ε-greedy, but among discrete states it also seeks out untried actions.

    There it acts on the counted values themselves, and fits its value function only to answer.
    """

    Settings = FittedQSettings
    needs_steps = True

    def __init__(self, context: Context, settings: FittedQSettings) -> None:
        self.context, self.settings, self.actor = context, settings, self
        self._chooser = epsilon_greedy(settings, context.seed)
        if not context.layout.discrete:
            kind = settings.values or "network"
            self._table = self._blank = _blank(context, replace(settings, values=kind))
        elif settings.values in (None, "table"):
            self._table = self._blank = _blank(context, replace(settings, step_size=1.0))
        else:
            self._table = _blank(context, ValueSettings(step_size=1.0))
            self._blank = _blank(context, settings)
        self._acting, self._answer = self._table, self._blank
        self._bound: dict[str, tuple[Fit, Callable[[Floats, Flags], int]]] = {}
        self._scout = Scout(context.memory, 0)

    def act(self, observation: Floats, mask: Flags) -> int:
        if not self.on_rig:
            self.think()
        fit = self._acting
        self._ask("acting", fit, observation, mask)
        appeal = self._scout.appeal(observation, mask) if self.context.layout.discrete else None
        return self._chooser.choose(observation, fit.scores if appeal is None else appeal, mask)

    def observe(self, step: Step) -> None:
        if step.terminated or step.truncated:
            self.cut(step.next_observation, step.next_mask)

    def cut(self, observation: Floats, mask: Flags) -> None:
        self._chooser.end_episode()
        if self.on_rig:
            self.think()

    def think(self) -> None:
        if self.context.memory.stored >= max(FIRST_FIT, self.settings.refit * self._acting.steps):
            self.absorb(self._acting.steps)

    def absorb(self, first: int) -> None:
        if self._table is self._blank:
            self.settle()
            self._acting = self._answer
        elif self.context.memory.stored:
            self._acting = self._fit_states(self._table)
        self._scout = Scout(self.context.memory, self._acting.steps)

    def settle(self) -> None:
        if self._answer.steps < self.context.memory.stored:
            discrete = self.context.layout.discrete
            self._answer = self._fit_states(self._blank) if discrete else self._fit_numbers()

    def policy(self, observation: Floats, mask: Flags) -> int:
        return self._ask("answer", self._answer, observation, mask)

    def greedy(self) -> Fit:
        return self._answer

    def action_values(self, observation: Floats) -> Floats:
        self.policy(observation, np.ones(self.context.actions, np.bool_))
        scores, allowed = self._answer.scores, self._answer.allowed
        return np.where(allowed, scores, scores[allowed].min() - np.ptp(scores[allowed]) - 1)

    def expected_return(self) -> float | None:
        return None if math.isnan(self._answer.expected) else self._answer.expected

    def notes(self) -> list[str]:
        """What the summary should say about the fit."""
        fit, notes = self._answer, []
        if fit.steps and self.context.discount is None and fit.discount < 1:
            notes.append(
                f"Rewards are discounted by {fit.discount:g} a step; discount changes that."
            )
        if not fit.exact:
            notes.append(
                "The values had not converged when the sweeps ran out. Lower the discount."
            )
        return notes

    def state(self) -> State:
        acting = {} if self._acting is self._answer else flatten(self._acting, "acting")
        return flatten(self._answer, "answer") | flatten(self._chooser, "chooser") | acting

    def load(self, state: Mapping[str, Array]) -> None:
        self._chooser = unflatten(self._chooser, state, "chooser")
        self._acting = self._answer = unflatten(self._blank, state, "answer")
        if "acting.steps" in state:
            self._acting = unflatten(self._table, state, "acting")
        self._scout = Scout(self.context.memory, self._acting.steps)

    def _ask(self, role: str, fit: Fit, observation: Floats, mask: Flags) -> int:
        if role not in self._bound or self._bound[role][0] is not fit:
            self._bound[role] = fit, bind(Fit.act, fit, later=(VECTOR, MASK))
        return self._bound[role][1](observation, mask)

    def _random(self) -> Random:
        return stream(self.context.seed, f"fit {self.context.memory.stored}")

    def _fit_states(self, blank: Fit) -> Fit:
        """From scratch: a network that has held early, wrong values is slow to unlearn them."""
        fit = copy.deepcopy(blank)._replace(steps=self.context.memory.stored)
        model = counted.count(self.context.memory.steps)
        solution = counted.solve(model, self.context.discount)
        states, values = model.tried.states.keys, solution.values
        regression = Regression(fit.values, states[model.state], model.action, len(fit.scores))
        if blank is self._table:
            regression.nudge(values, np.arange(len(values)), 1.0)
        else:
            values = fit_exact(regression, model, values, self.settings.updates, self._random())
        chosen, limits = counted.best_pairs(model, values), self._limits()
        if solution.discount == 1 and solution.exact and limits.min() > counted.LONGEST_EPISODE:
            expected = float(model.starts @ solution.values[chosen])  # too long to follow
        else:
            chain = model.moves[chosen], model.reward[chosen], model.starts
            expected = counted.expected_return(*chain, limits)
        return fit._replace(
            values=regression.values,
            tried=model.tried,
            expected=expected,
            discount=float(solution.discount),
            exact=solution.exact,
        )

    def _limits(self) -> Array:
        """How long episodes may last: as long as the stored ones, unless those ended unaided."""
        memory = self.context.memory
        lengths, endings = memory.episodes.length, memory.episodes.ending
        if not (endings == TERMINATED).any():
            return lengths if len(lengths) else np.array([memory.stored])
        cut = lengths[endings == CUT]  # a log need not flag its time limit
        unflagged = len(cut) > 1 and 1 < np.median(cut) == lengths.max()
        limited = unflagged or (endings == TRUNCATED).any()
        return np.array([max(lengths.max(), 0 if limited else counted.LONGEST_EPISODE)])

    def _fit_numbers(self) -> Fit:
        fit = copy.deepcopy(self._acting)
        memory, settings, given = self.context.memory, self.settings, self.context.discount
        steps = select(memory.steps, sample(memory.stored, MOST_POINTS))
        discount = counted.ENDLESS_DISCOUNT if given is None else given
        regression = Regression(fit.values, steps.observation, steps.action, len(fit.scores))
        # Values that have seen most of the steps need fewer rounds.
        rounds = math.ceil(settings.rounds * max(0.1, 1 - fit.steps / memory.stored))
        updates = max(1, settings.updates // settings.rounds)
        near = nearby(steps)
        ahead = surroundings(near, steps.next_observation, steps.next_mask)
        iterate(regression, steps, ahead, discount, rounds, updates, self._random())
        first = np.flatnonzero(memory.steps.parent < 0)
        starts = select(memory.steps, first[sample(len(first), MOST_STARTS)])
        at_start = surroundings(near, starts.observation, starts.mask)
        shares = stand_ins(regression, starts.observation, at_start).mean(axis=0)
        moves = stand_ins(regression, steps.next_observation, ahead) * ~steps.terminated[:, None]
        expected = counted.expected_return(moves, steps.reward, shares, self._limits())
        return fit._replace(
            values=regression.values,
            steps=memory.stored,
            expected=expected,
            discount=float(discount),
        )


def _blank(context: Context, settings: ValueSettings) -> Fit:
    layout, actions = context.layout, context.actions
    return Fit(
        values=build_values(layout, actions, settings, context.seed),
        tried=Tried(state_index(layout.width), np.zeros((0, actions), np.int64)),
        scores=np.zeros(actions),
        allowed=np.ones(actions, np.bool_),
    )
