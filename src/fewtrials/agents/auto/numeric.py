"""`auto` for numeric observations: fit a model, rehearse in it, and go where nothing is known."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from threadpoolctl import ThreadpoolController

from fewtrials.agents.auto.guidance import agrees, imitation, leads_on
from fewtrials.agents.auto.planning import LONGEST, Plan, Planner
from fewtrials.agents.auto.settings import AutoSettings
from fewtrials.agents.base import Agent, Context
from fewtrials.arrays import Array, Flags, Floats, State, flatten
from fewtrials.exploration.greedy import any_at_least, best_value
from fewtrials.learners.rehearsed.rules import Policy, blank_policy, stored_policy
from fewtrials.memory.episodes import time_limit
from fewtrials.memory.record import DEPTH
from fewtrials.memory.steps import LIVE, TAUGHT, Step
from fewtrials.models.numeric.fitting import fit_model
from fewtrials.randomness import stream

FIRST_THOUGHT = 10  # steps
DITHER = 0.1  # the share of random actions at first, which tell the actions' effects apart
RETUNE = 1.3  # kernels are chosen again when the steps or the endings have grown by this factor
EXCURSION = 100  # steps

# Who drives. Advice drives only where there is some; until then, the scout does.
ADVICE, SCOUT, PLAN = range(3)
COUNTS = "mode", "trusting", "thought", "tuned", "switched", "answered", "explored"


class NumericAuto(Agent):
    Settings = AutoSettings
    needs_steps = True

    def __init__(self, context: Context, settings: AutoSettings) -> None:
        self.context, self.settings, self.memory = context, settings, context.memory
        self.actor = self
        self.random = stream(context.seed, "numeric")
        self.scout = blank = blank_policy(context.layout.width, context.actions)
        self.plan = self.answer = Plan(blank, blank, blank)
        self.kernels, self.unexplained, self.obstructed = np.zeros((0, 0)), 0.0, False
        # The plan's last whole episodes: each one's row, its rehearsed return, and their scale.
        self.trials = np.zeros((0, 3))
        self.mode, self.trusting = ADVICE, False
        # Counts of stored steps: when each thing was last done, and how many were spent exploring.
        self.thought = self.tuned = self.switched = self.answered = self.explored = 0
        self._threads = ThreadpoolController()
        # Compiled now, so that `act` need not wait.
        blank.act(np.zeros(context.layout.width), np.ones(context.actions, np.bool_))

    def act(self, observation: Floats, mask: Flags) -> int:
        advice = self.context.advice
        advised = self.mode == ADVICE and self._has_advice()
        # Where episodes last a step or two, there is nowhere to go, only other actions to try.
        dither = max(DITHER, 0.5 * self.memory.finished / (1 + self.memory.stored))
        dither /= (1 + self.thought / 200) * (5 if advised or self.trusting else 1)
        lost = not (self.thought or advised) or self._is_stuck(observation)
        if self.random.uniform() < dither or lost:
            return any_at_least(0.0, np.zeros(len(mask)), mask, self.random)
        if advice and advised:
            ratings = advice.rate(observation)
            return any_at_least(best_value(ratings, mask), ratings, mask, self.random)
        return (self.plan.policy if self.mode == PLAN else self.scout).act(observation, mask)

    def observe(self, step: Step) -> None:
        self.explored += self.mode != PLAN
        at_gap = step.terminated or step.truncated
        if at_gap and self.mode == PLAN:
            self._note_trial()
        if self._is_due(at_gap):
            self.think()

    def cut(self, observation: Floats, mask: Flags) -> None:
        if self.on_rig and self._is_due(at_gap=True):  # a rig's own way to end an episode
            self.think()

    def absorb(self, first: int) -> None:
        if self._is_due(at_gap=True):
            self.think()

    def think(self) -> None:
        stored = self.memory.stored
        if stored < FIRST_THOUGHT or stored == self.thought:
            return
        ended = self.memory.steps.terminated
        tune = stored >= RETUNE * self.tuned or ended.sum() > RETUNE * ended[: self.tuned].sum()
        with self._threads.limit(limits=1):
            planner = self._planner(0, tune)
            mode = self._replan(planner)
        self.kernels, self.unexplained = planner.model.kernels, planner.model.unexplained
        self.obstructed = len(planner.model.world.held) > 0
        self.thought, self.tuned = stored, stored if tune else self.tuned
        self.mode, self.switched = mode, self.switched if mode == self.mode else stored

    def settle(self) -> None:
        stored = self.memory.stored
        if stored < FIRST_THOUGHT or stored == self.answered:
            return
        with self._threads.limit(limits=1):
            planner = self._planner(1, tune=stored > self.tuned)
            self.answer, self.answered = self._exploit(planner, thorough=True), stored

    def policy(self, observation: Floats, mask: Flags) -> int:
        advice = self.context.advice
        if advice and not self.answered and advice.present:
            return int(np.where(mask, advice.rate(observation), -np.inf).argmax())
        return self.answer.policy.act(observation, mask)

    def portable(self) -> Policy:
        return self.answer.policy

    def expected_return(self) -> float | None:
        expected = (self.answer if self.answered >= self.thought else self.plan).expected
        return None if np.isnan(expected) else expected

    @property
    def has_aim(self) -> bool:
        """Whether an ending or a better reward has been seen, and so a plan was made."""
        return not np.isnan(self.plan.expected)

    def proven_return(self) -> float | None:
        """The mean real return of the plan's last episodes."""
        totals = self.memory.episodes.total[self.trials[:, 0].astype(np.int64)]
        return float(totals.mean()) if len(totals) else None

    def may_think(self, at_gap: bool) -> bool:
        return at_gap or self.settings.may_think(self.on_rig, self._depth())

    def state(self) -> State:
        return {
            "counts": np.array([getattr(self, name) for name in COUNTS], np.int64),
            "kernels": self.kernels,
            "unexplained": np.array(self.unexplained),
            "obstructed": np.array(self.obstructed),
            "trials": self.trials,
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
            figures = (state[f"{path}.{name}"].item() for name in Plan._fields[3:])
            return Plan(best, linear, network, *figures)

        self.plan, self.answer, self.scout = plan("plan"), plan("answer"), policy("scout")
        vars(self).update(zip(COUNTS, state["counts"].tolist(), strict=True))
        self.kernels, self.trials = state["kernels"].copy(), state["trials"].copy()
        self.unexplained = float(state["unexplained"])
        self.obstructed = bool(state.get("obstructed", False))
        self.random.state[:] = state["random"]

    def _depth(self) -> int:
        return int(self.memory.record.counts[DEPTH])

    def _is_stuck(self, observation: Floats) -> bool:
        """Whether an obstacle stopped the last step. It would stop the same action again."""
        steps, last = self.memory.record.steps, self.memory.stored - 1
        return self.obstructed and bool((steps.observation[last] == observation).all())

    def _has_advice(self) -> bool:
        return bool(self.context.advice and self.context.advice.present)

    def _note_trial(self) -> None:
        """An episode tests the plan if the plan chose nearly all of its actions."""
        memory = self.memory
        length = int(memory.episodes.length[-1])
        own = np.isin(memory.steps.source[-length:], (LIVE, TAUGHT)).mean()
        if memory.stored - self.switched >= length and own > 0.9:
            trial = memory.finished - 1, self.plan.expected, self.plan.scale
            self.trials = np.vstack([self.trials[-4:], trial])

    def _is_due(self, at_gap: bool) -> bool:
        """The intervals grow with the steps, so ten times the steps cost less than tenfold."""
        stored, since = self.memory.stored, self.memory.stored - self.thought
        if at_gap:
            return since >= max(5, stored / (10 if self.mode == PLAN else 50))
        if self.mode == PLAN or self.settings.waits_for_gaps(self.on_rig):
            return self.may_think(at_gap) and since >= max(FIRST_THOUGHT, stored / 4)
        return since >= max(FIRST_THOUGHT, min(stored / 8, 20 + stored / 40))

    def _planner(self, purpose: int, tune: bool) -> Planner:
        context, episodes = self.context, self.memory.episodes
        random = np.random.default_rng([context.seed, self.memory.stored, purpose])
        model = fit_model(context.layout, self.memory.steps, self.kernels, random, tune=tune)
        horizon = time_limit(episodes) or (LONGEST if model.can_end else 200)
        return Planner(model, horizon, context.discount, random)

    def _exploit(self, planner: Planner, thorough: bool) -> Plan:
        advice = self.context.advice
        hints = [imitation(advice, planner.model)] if advice and advice.present else []
        return planner.exploit(self.plan, hints, self.settings.effort, thorough)

    def _replan(self, planner: Planner) -> int:
        """Renew the policy that is to drive next, and say which that is."""
        model, advice = planner.model, self.context.advice
        here = self.memory.steps.next_observation[-1] if self._depth() > 0 else None
        if model.has_aim and self._is_time_to_explore(planner):
            heeding = planner.random.random() < 0.5 if here is None else self.mode == ADVICE
            if heeding and self._has_advice():  # it may know of something that the model does not
                return ADVICE
            if self.plan.ends and model.ends_dearly:  # a gentler ending, or none, might cost less
                lasting = model.graded and self.memory.finished % 2
                seek = planner.last_out if lasting else partial(planner.end_elsewhere, here=here)
                self.scout = seek(self.scout, effort=self.settings.effort)
                return SCOUT
            self.scout, promising = planner.explore(self.scout, here, self.settings.effort)
            if promising:
                return SCOUT
        if model.has_aim:
            self.plan = self._exploit(planner, thorough=False)
            self.trusting = bool(advice and advice.present and agrees(advice, self.plan, model))
            if not self.plan.idle:
                return PLAN
        self.scout = planner.explore(self.scout, here, self.settings.effort)[0]
        if self.mode != ADVICE:  # a teacher's lesson gets a new chance with each episode
            return ADVICE if here is None and self.memory.presses else SCOUT
        driven = self.memory.stored - self.switched
        return ADVICE if not self._has_advice() or leads_on(model, driven) else SCOUT

    def _is_time_to_explore(self, planner: Planner) -> bool:
        """It is for a dwindling share of the steps, unless nothing better can be hoped for."""
        model, stored = planner.model, self.memory.stored
        flawless = planner.horizon * model.reward_unit * model.world.rewards[0, 1]
        content = model.can_end and self.plan.expected >= 0.97 * flawless > 0
        crashing = self.plan.ends and model.ends_dearly
        if self.plan.idle or content or (self.trusting and not crashing):
            return False
        # Until an ending has been seen, the task's point may not have been found.
        if not model.can_end:
            stint, share = max(50, stored // 8), min(stored / 2, 20 * stored**0.5)
        elif crashing:
            stint, share = planner.steps, min(stored * 0.8, 40 * stored**0.5)
        else:
            stint = planner.steps if self.mode == PLAN else EXCURSION
            share = min(stored / 3, 10 * stored**0.5) - EXCURSION
        if self._depth() > 0 and stored - self.switched < stint:
            return self.mode != PLAN
        return bool(self.explored < share)
