"""`auto` for numeric observations: fit a model, rehearse in it, and go where nothing is known."""

from collections.abc import Mapping

import numpy as np
from threadpoolctl import ThreadpoolController

from fewtrials.agents.auto.planning import Plan, Planner
from fewtrials.agents.auto.settings import AutoSettings
from fewtrials.agents.base import Agent, Context
from fewtrials.arrays import Array, Flags, Floats, State, flatten
from fewtrials.learners.rehearsed.rules import Policy, blank_policy, stored_policy
from fewtrials.memory.episodes import TRUNCATED
from fewtrials.memory.record import DEPTH
from fewtrials.memory.steps import Step
from fewtrials.models.numeric.fitting import Model, fit_model
from fewtrials.randomness import stream

FIRST_THOUGHT = 10  # steps
DITHER = 0.1  # the share of random actions at first, which tell the actions' effects apart
RETUNE = 1.3  # kernels are chosen again when the steps have grown by this factor
PATIENCE = 1000  # steps of one episode after which a rig is taken to have no gaps


class NumericAuto(Agent):
    Settings = AutoSettings
    needs_steps = True

    def __init__(self, context: Context, settings: AutoSettings) -> None:
        self.context, self.settings, self.memory = context, settings, context.memory
        self.actor = self
        self.random = stream(context.seed, "numeric")
        blank = blank_policy(context.layout.width, context.actions)
        self.plan = self.answer = Plan(blank, blank, blank, np.nan, np.nan)
        self.scout = blank
        self.kernels = np.zeros((0, 0))
        self.exploring = True
        # Counts of stored steps: when each thing was last done, and how many were spent exploring.
        self.thought = self.tuned = self.switched = self.answered = self.explored = 0
        self._threads = ThreadpoolController()
        # Compiled now, so that `act` need not wait.
        blank.act(np.zeros(context.layout.width), np.ones(context.actions, np.bool_))

    def act(self, observation: Floats, mask: Flags) -> int:
        dither = DITHER / (1 + self.thought / 200) if self.thought else 1.0
        if self.random.uniform() < dither:
            allowed = np.flatnonzero(mask)
            return int(allowed[self.random.below(len(allowed))])
        return (self.scout if self.exploring else self.plan.policy).act(observation, mask)

    def observe(self, step: Step) -> None:
        self.explored += self.exploring
        if self._is_due(step.terminated or step.truncated):
            self.think()

    def cut(self, observation: Floats, mask: Flags) -> None:
        pass

    def absorb(self, first: int) -> None:
        if self._is_due(at_gap=True):
            self.think()

    def think(self) -> None:
        stored = self.memory.stored
        if stored < FIRST_THOUGHT or stored == self.thought:
            return
        with self._threads.limit(limits=1):
            ended = self.memory.steps.terminated
            tune = stored >= RETUNE * self.tuned or ended.sum() > RETUNE * ended[: self.tuned].sum()
            planner = self._planner(0, tune)
            self.kernels, self.thought = planner.model.kernels, stored
            self.tuned = stored if tune else self.tuned
            self._choose_mode(planner.model, planner.steps)
            if self.exploring:
                here = self.memory.steps.next_observation[-1] if self._depth() > 0 else None
                self.scout = planner.explore(self.scout, here, self.settings.effort)
            else:
                self.plan = planner.exploit(self.plan, self.settings.effort, thorough=False)

    def settle(self) -> None:
        stored = self.memory.stored
        if stored < FIRST_THOUGHT or stored == self.answered:
            return
        with self._threads.limit(limits=1):
            planner = self._planner(1, tune=stored > self.tuned)
            self.answer = planner.exploit(self.plan, self.settings.effort, thorough=True)
            self.answered = stored

    def policy(self, observation: Floats, mask: Flags) -> int:
        return self.answer.policy.act(observation, mask)

    def portable(self) -> Policy:
        return self.answer.policy

    def expected_return(self) -> float | None:
        expected = (self.answer if self.answered >= self.thought else self.plan).expected
        return None if np.isnan(expected) else expected

    def state(self) -> State:
        counts = self.thought, self.tuned, self.switched, self.answered, self.explored
        return {
            "counts": np.array([*counts, self.exploring]),
            "kernels": self.kernels,
            "random": self.random.state.copy(),
            **flatten(self.plan, "plan"),
            **flatten(self.answer, "answer"),
            **flatten(self.scout, "scout"),
        }

    def load(self, state: Mapping[str, Array]) -> None:
        def policy(path: str) -> Policy:
            return stored_policy(state, path, self.context.layout.width, self.context.actions)

        def plan(path: str) -> Plan:
            best, linear, network = (policy(f"{path}.{name}") for name in Plan._fields[:3])
            figures = float(state[f"{path}.expected"]), float(state[f"{path}.life"])
            return Plan(best, linear, network, *figures)

        self.plan, self.answer, self.scout = plan("plan"), plan("answer"), policy("scout")
        *counts, exploring = state["counts"].tolist()
        self.thought, self.tuned, self.switched, self.answered, self.explored = counts
        self.exploring, self.kernels = bool(exploring), state["kernels"].copy()
        self.random.state[:] = state["random"]

    def _depth(self) -> int:
        return int(self.memory.record.counts[DEPTH])

    def _is_due(self, at_gap: bool) -> bool:
        """The intervals grow with the steps, so ten times the steps cost far less than tenfold."""
        stored, since = self.memory.stored, self.memory.stored - self.thought
        if at_gap:
            return since >= max(5, stored / 10) or (self.exploring and since >= stored / 50)
        if self.settings.waits_for_gaps(self.on_rig):
            overdue = min(self._depth(), since) >= max(PATIENCE, stored / 4)
            return overdue and self.settings.think is None
        if self.exploring:
            return since >= max(FIRST_THOUGHT, min(stored / 8, 100 + stored / 30))
        return since >= max(FIRST_THOUGHT, stored / 4)

    def _planner(self, purpose: int, tune: bool) -> Planner:
        context, steps = self.context, self.memory.steps
        random = np.random.default_rng([context.seed, self.memory.stored, purpose])
        model = fit_model(context.layout, steps, self.kernels, random, tune=tune)
        episodes = self.memory.episodes
        limited = episodes.length[episodes.ending == TRUNCATED]
        horizon = int(limited.max()) if len(limited) else 500 if model.can_end else 200
        return Planner(model, horizon, context.discount, random)

    def _choose_mode(self, model: Model, stint: int) -> None:
        """Explore until there is something to aim for, and then for a dwindling share of steps."""
        stored, was_exploring = self.memory.stored, self.exploring
        if not model.has_aim:
            self.exploring = True
        elif np.isnan(self.plan.expected):
            self.exploring = False
        elif self._depth() < 0 or stored - self.switched >= stint:
            self.exploring = self.explored < min(stored / 3, 10 * stored**0.5) - stint / 2
        if self.exploring != was_exploring:
            self.switched = stored
