"""`auto` where the small models fall short: networks for a model and for values, much replayed."""

import copy
from collections.abc import Mapping

import numpy as np

from fewtrials.agents.auto.settings import AutoSettings
from fewtrials.agents.base import Agent, Context
from fewtrials.arrays import Array, Flags, Floats, State
from fewtrials.engine.contracts import RESET
from fewtrials.exploration.greedy import any_at_least, first_best
from fewtrials.learners.replayed.learner import Learner, learner
from fewtrials.learners.replayed.lookahead import Committee
from fewtrials.learners.replayed.storage import (
    storable,
    stored_answer,
    stored_learners,
    working_set,
)
from fewtrials.memory.episodes import CUT, TERMINATED
from fewtrials.memory.record import DEPTH
from fewtrials.memory.steps import Step, Steps
from fewtrials.randomness import stream

USUAL_DISCOUNT, HIGHEST_DISCOUNT = 0.99, 0.999
FIRST_THOUGHT = 10  # steps
INTERVAL = 330  # steps for each round of fitting
MOST_ROUNDS = 75  # at once; later, as many while the steps grow e-fold
FRESH_ROUNDS = 24  # at once, for learners that replace others
SETTLED = 5000  # steps; learners built on fewer start afresh when the steps have tripled
PATIENCE = 1000  # steps after which an episode may never end
STRAYING, LONGEST_STRAY = 0.04, 30  # how often a random action starts, and how long it is held
TRIAL_EVERY = 5  # episodes; a trial has no random actions
IDLE = 100  # steps without gain, after which a long episode may be given up
COUNTS = "thought", "built", "first_episode", "held", "holding"


class NetworkAuto(Agent):
    Settings = AutoSettings
    needs_steps = True

    def __init__(self, context: Context, settings: AutoSettings) -> None:
        self.context, self.settings, self.memory = context, settings, context.memory
        self.actor = self
        self.random = stream(context.seed, "network")
        self.learners: list[Learner] = []
        self.answer: Committee | None = None
        self.thought = self.built = 0  # the stored steps when that was last done
        self.first_episode = self.memory.finished + self.memory.record.is_open()
        self.held = self.holding = 0  # a random action, and for how many more steps

    def act(self, observation: Floats, mask: Flags) -> int:
        exploring = self.memory.finished % TRIAL_EVERY > 0 or self._depth() >= PATIENCE
        if exploring and not self.on_rig and self._is_overdue():
            return RESET
        if self.holding and mask[self.held]:
            self.holding -= 1
            return self.held
        self.holding = 0
        if self.learners and not (exploring and self.random.uniform() < STRAYING):
            return first_best(self._ratings(observation, mask, exploring), mask)
        # Most are brief, and a few last long enough to get somewhere (Dabney and others, 2021).
        self.held = any_at_least(0.0, np.zeros(len(mask)), mask, self.random)
        self.holding = min(int(1 / (1 - self.random.uniform())), LONGEST_STRAY) - 1
        return self.held

    def observe(self, step: Step) -> None:
        if step.terminated or step.truncated:
            self.cut(step.next_observation, step.next_mask)
        elif self.settings.may_think(self.on_rig, self._depth()):
            self.absorb(self.thought)

    def cut(self, observation: Floats, mask: Flags) -> None:
        self.holding = 0
        self.absorb(self.thought)

    def absorb(self, first: int) -> None:
        if self._rounds_owed(self.thought) >= 1:
            self.think()

    def think(self) -> None:
        if self._is_behind():
            self.learners, self.built = self._taught(self.learners)
            self.answer, self.thought = _answer(self.learners), self.memory.stored

    def settle(self) -> None:
        if self._is_behind():
            self.answer = _answer(self._taught(copy.deepcopy(self.learners))[0])

    def policy(self, observation: Floats, mask: Flags) -> int:
        return self.answer.act(observation, mask) if self.answer else int(mask.argmax())

    def portable(self) -> Committee | None:
        return self.answer

    def action_values(self, observation: Floats) -> Floats | None:
        everything = np.ones(self.context.actions, np.bool_)
        return self.answer.rate(observation, everything) if self.answer else None

    def expected_return(self) -> float | None:
        """The mean of the last trials. The values are discounted, so they do not tell."""
        first = -(-self.first_episode // TRIAL_EVERY) * TRIAL_EVERY
        episodes, trials = self.memory.episodes, slice(first, None, TRIAL_EVERY)
        totals = episodes.total[trials][-5:][episodes.ending[trials][-5:] != CUT]
        return float(totals.mean()) if len(totals) else None

    def state(self) -> State:
        counts = np.array([getattr(self, name) for name in COUNTS], np.int64)
        state: State = {"counts": counts, "random": self.random.state.copy()}
        return state | storable(self.learners, self.answer)

    def load(self, state: Mapping[str, Array]) -> None:
        vars(self).update(zip(COUNTS, state["counts"].tolist(), strict=True))
        self.random.state[:] = state["random"]
        self.learners, self.answer = stored_learners(state), stored_answer(state)
        self.action_values(np.zeros(self.context.layout.width))  # so that `act` need not compile

    def _ratings(self, observation: Floats, mask: Flags, exploring: bool) -> Floats:
        """One member explores for a while, which puts its own blind spots to the test."""
        members = [each.policy for each in self.learners]
        episode = self.memory.finished
        turn = episode + episode // TRIAL_EVERY + self._depth() // PATIENCE
        rater = members[turn % len(members)] if exploring else Committee(*members)
        return rater.rate(observation, mask)

    def _depth(self) -> int:
        return int(self.memory.record.counts[DEPTH])

    def _is_overdue(self) -> bool:
        """Whether an episode that earns nothing has lasted far longer than those that ended."""
        depth = self._depth()
        if depth < 2 * IDLE or depth % (IDLE // 2):
            return False
        episodes = self.memory.episodes
        lengths = episodes.length[episodes.ending == TERMINATED][-20:]
        idle = self.memory.steps.reward[-IDLE:].sum() <= 0
        return bool(idle and len(lengths) >= 5 and depth >= 3 * np.median(lengths))

    def _is_behind(self) -> bool:
        return self.memory.stored >= FIRST_THOUGHT and self.memory.stored > self.thought

    def _rounds_owed(self, since: int) -> float:
        """The intervals grow with the steps, so ten times the steps cost less than tenfold."""
        stored = self.memory.stored
        interval = max(FIRST_THOUGHT, min(stored / 5, INTERVAL), stored / MOST_ROUNDS)
        return self.settings.effort * (stored - since) / interval

    def _taught(self, pupils: list[Learner]) -> tuple[list[Learner], int]:
        """The learners after the rounds that are owed, and the step at which they were built."""
        context, stored, built = self.context, self.memory.stored, self.built
        generator = np.random.default_rng([context.seed, stored])
        steps, rounds = working_set(self.memory.steps, generator), self._rounds_owed(self.thought)
        if not pupils or self._is_outgrown(pupils[0], steps):
            most = self.settings.effort * (FRESH_ROUNDS if pupils else MOST_ROUNDS)
            built, rounds = stored, min(self._rounds_owed(0), most)
            discount = USUAL_DISCOUNT if context.discount is None else context.discount
            discount = min(discount, HIGHEST_DISCOUNT)
            pupils = [
                learner(context.layout, steps, discount, generator) for _ in Committee._fields
            ]
        for pupil in pupils:
            pupil.learn(steps, max(1, round(rounds)), generator)
        return pupils, built

    def _is_outgrown(self, pupil: Learner, steps: Steps) -> bool:
        growth = self.memory.stored / self.built
        if (self.built < SETTLED and growth >= 3) or not pupil.suits_rewards(steps):
            return True
        # New values of a category may trickle in for ever, so they wait for some growth.
        return growth >= 1.2 and not pupil.suits_states(self.context.layout, steps)


def _answer(learners: list[Learner]) -> Committee:
    return Committee(*(each.answer() for each in learners))
