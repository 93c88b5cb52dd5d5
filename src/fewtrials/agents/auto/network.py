"""`auto` where the small models fall short: networks for a model and for values, much replayed."""

import copy
from collections.abc import Mapping

import numpy as np

from fewtrials.agents.auto.settings import AutoSettings
from fewtrials.agents.base import Agent, Context
from fewtrials.arrays import Array, Flags, Floats, State
from fewtrials.engine.contracts import RESET
from fewtrials.exploration.straying import PUSHES, Straying, has_stalled, whole_returns
from fewtrials.learners.replayed.learner import Learner, learner
from fewtrials.learners.replayed.lookahead import Committee, LookAhead
from fewtrials.learners.replayed.storage import storable, stored, working_set
from fewtrials.memory.episodes import time_limit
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
LEARNERS = 4
STRAYING = 0.005  # how often a random action starts
TRIAL_EVERY = 5  # episodes; a trial has no random actions
# While every ending was dear, the first learner is let off this share of their cost, and drives
# in these episodes of each five. Otherwise all would keep away, and never find a gentle ending.
FORGIVEN, BOLD_TURNS, BOLD_EPISODES = 0.7, (1, 3, 4), 60
COUNTS = "thought", "built", "first_episode", "bold"
HOLDS = "action", "left", "pushes"


class NetworkAuto(Agent):
    Settings = AutoSettings
    needs_steps = True

    def __init__(self, context: Context, settings: AutoSettings) -> None:
        self.context, self.settings, self.memory = context, settings, context.memory
        self.actor = self
        self.random = stream(context.seed, "network")
        self.straying = Straying(self.random)
        self.learners: list[Learner] = []
        self.answer: Committee | None = None
        self.thought = self.built = 0  # the stored steps when that was last done
        self.first_episode = self.memory.finished + self.memory.record.is_open()
        self.bold = 0  # how many of the learners are, and so have no say in the answer

    def act(self, observation: Floats, mask: Flags) -> int:
        exploring = self.memory.finished % TRIAL_EVERY > 0 or self._depth() >= PATIENCE
        straying = self.straying
        if not self.on_rig and has_stalled(self.memory):
            if exploring and straying.pushes < PUSHES:
                return straying.push(mask)
            if exploring or time_limit(self.memory.episodes):
                return RESET
        if straying.goes_on(mask):
            return straying.action
        if self.learners and not (exploring and self.random.uniform() < STRAYING):
            return self._driver(exploring).act(observation, mask)
        return straying.stray(mask)

    def observe(self, step: Step) -> None:
        at_gap = step.terminated or step.truncated
        if at_gap:
            self.straying.stop()
        if at_gap or self.settings.may_think(self.on_rig, self._depth()):
            self.absorb(self.thought)

    def cut(self, observation: Floats, mask: Flags) -> None:
        self.straying.stop()
        if self.on_rig:  # a rig's own way to end an episode
            self.absorb(self.thought)

    def absorb(self, first: int) -> None:
        if self._rounds_owed(self.thought) >= 1:
            self.think()

    def think(self) -> None:
        if self._is_behind():
            self.learners, self.built, self.bold = self._taught(self.learners)
            self.answer, self.thought = _answer(self.learners[self.bold :]), self.memory.stored

    def settle(self) -> None:
        if self._is_behind():
            learners, _, bold = self._taught(copy.deepcopy(self.learners))
            self.answer = _answer(learners[bold:])

    def policy(self, observation: Floats, mask: Flags) -> int:
        return self.answer.act(observation, mask) if self.answer else int(mask.argmax())

    def portable(self) -> Committee | None:
        return self.answer

    def action_values(self, observation: Floats) -> Floats | None:
        if not self.answer:
            return None
        everything = np.ones(self.context.actions, np.bool_)
        lifts = [each.lift(observation, everything) for each in self.answer.members]
        return self.answer.rate(observation, everything) - float(np.mean(lifts))

    def expected_return(self) -> float | None:
        """The mean of the last trials. The values are discounted, so they do not tell."""
        first = -(-self.first_episode // TRIAL_EVERY) * TRIAL_EVERY
        totals = whole_returns(self.memory, range(first, self.memory.finished, TRIAL_EVERY)[-5:])
        return float(totals.mean()) if len(totals) else None

    def state(self) -> State:
        return {
            "counts": np.array([getattr(self, name) for name in COUNTS], np.int64),
            "holds": np.array([getattr(self.straying, name) for name in HOLDS], np.int64),
            "random": self.random.state.copy(),
            **storable(self.learners, "learner"),
            **storable(self.answer.members if self.answer else (), "member"),
        }

    def load(self, state: Mapping[str, Array]) -> None:
        if "holds" not in state:  # networks of an earlier form, which the steps can replace
            self.first_episode = int(state["counts"][COUNTS.index("first_episode")])
            self.think()
            return
        vars(self).update(zip(COUNTS, state["counts"].tolist(), strict=True))
        vars(self.straying).update(zip(HOLDS, state["holds"].tolist(), strict=True))
        self.random.state[:] = state["random"]
        self.learners = stored(Learner, state, "learner")
        members = tuple(stored(LookAhead, state, "member"))
        if len(self.learners) not in (0, LEARNERS) or self.bold not in (0, 1):
            raise ValueError("the stored learners are not all there")
        self.answer = Committee(members) if members else None
        self.action_values(np.zeros(self.context.layout.width))  # so that `act` need not compile

    def _driver(self, exploring: bool) -> Committee:
        """One member explores for a while, which puts its own blind spots to the test."""
        members, episode = tuple(each.policy for each in self.learners), self.memory.finished
        if not exploring:
            return Committee(members[self.bold :])
        if self.bold and episode % TRIAL_EVERY in BOLD_TURNS:
            return Committee(members[:1])
        turn = episode + self._depth() // PATIENCE
        return Committee((members[turn % LEARNERS],))

    def _depth(self) -> int:
        return int(self.memory.record.counts[DEPTH])

    def _is_behind(self) -> bool:
        return self.memory.stored >= FIRST_THOUGHT and self.memory.stored > self.thought

    def _rounds_owed(self, since: int) -> float:
        """The intervals grow with the steps, so ten times the steps cost less than tenfold."""
        count = self.memory.stored
        interval = max(FIRST_THOUGHT, min(count / 5, INTERVAL), count / MOST_ROUNDS)
        return self.settings.effort * (count - since) / interval

    def _taught(self, pupils: list[Learner]) -> tuple[list[Learner], int, int]:
        """The learners after the rounds that are owed, and the new `built` and `bold`."""
        context, count, built = self.context, self.memory.stored, self.built
        generator = np.random.default_rng([context.seed, count])
        steps, rounds = working_set(self.memory.steps, generator), self._rounds_owed(self.thought)
        if not pupils or self._is_outgrown(pupils[0], steps):
            most = self.settings.effort * (FRESH_ROUNDS if pupils else MOST_ROUNDS)
            built, rounds = count, min(self._rounds_owed(0), most)
            discount = USUAL_DISCOUNT if context.discount is None else context.discount
            discount = min(discount, HIGHEST_DISCOUNT)
            pupils = [learner(context.layout, steps, discount, generator) for _ in range(LEARNERS)]
        cost = (np.median(steps.reward) - steps.reward) * steps.terminated
        dear = steps.terminated.any() and cost[steps.terminated].min() > pupils[0].policy.unit / 2
        bold = int(dear and self.memory.finished < self.first_episode + BOLD_EPISODES)
        forgiving = steps._replace(reward=steps.reward + FORGIVEN * cost)
        for number, pupil in enumerate(pupils):
            pupil.learn(forgiving if number < bold else steps, max(1, round(rounds)), generator)
        return pupils, built, bold

    def _is_outgrown(self, pupil: Learner, steps: Steps) -> bool:
        growth = self.memory.stored / self.built
        if (self.built < SETTLED and growth >= 3) or not pupil.suits_rewards(steps):
            return True
        # New values of a category may trickle in for ever, so they wait for some growth.
        return growth >= 1.2 and not pupil.suits_states(self.context.layout, steps)


def _answer(learners: list[Learner]) -> Committee:
    return Committee(tuple(each.answer() for each in learners))
