"""The default agent for observations that repeat exactly. docs/auto-discrete.md explains it."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fewtrials.agents.auto.settings import AutoSettings
from fewtrials.agents.base import Agent, Context
from fewtrials.arrays import Array, Flags, Floats, State, flatten, unflatten
from fewtrials.engine.bound import MASK, STEP, VECTOR
from fewtrials.exploration.curiosity import Curiosity, Temper, with_room
from fewtrials.exploration.returning import Returner
from fewtrials.jit import bind
from fewtrials.learners.answer import Answer, best_table, discount_for, no_answer
from fewtrials.learners.sweeping import first_values, full_agenda, solved_values
from fewtrials.memory.record import DEPTH
from fewtrials.memory.steps import Step
from fewtrials.memory.tally import Counts, Tally, merged
from fewtrials.models.graph.belief import Belief, Links, blank_belief
from fewtrials.models.graph.fitting import fit_belief
from fewtrials.models.graph.pooling import randomness
from fewtrials.models.graph.relevance import relevant_entries
from fewtrials.models.graph.scales import Scales, distances, scales_of
from fewtrials.randomness import stream
from fewtrials.values.index import state_index

GROWTH = 0.05
STEP_WORK = 30_000
BURST = 200_000
USES = 0.1
CONFIDENCE = 2.0
NOVELTY = 3.0
REACH = 10
MOST = 1e9
DEEP = 0.0
REFINE = 0.0
FINE_USES = 3
FINE_REACH = 50


class Fit(NamedTuple):
    counts: Counts
    kept: Flags
    belief: Belief
    links: Links
    scales: Scales
    distance: Floats


class DiscreteAuto(Agent):
    Settings = AutoSettings
    needs_steps = True
    can_restore = True

    def __init__(self, context: Context, settings: AutoSettings) -> None:
        self.context, self.settings, self.actor = context, settings, self
        width, actions = context.layout.width, context.actions
        self.tally, self.random = Tally(context.memory), stream(context.seed, "auto")
        self.kept = np.ones(width, np.bool_)
        self.key = np.zeros(width)
        self.due, self.credit, self.room, self.starting = 1, 0, 0, True
        self.expected: float | None = None
        self.returner = Returner(width) if context.restore else None
        self._use_answer(no_answer(width, actions))
        belief = blank_belief(state_index(width), actions, 0, 0.1)
        scales = Scales(math.inf, 100, 0, 0.0, 0.0, 0.0, 0.0)
        self._explore(
            first_values(belief, scales, discount_for(scales, context.discount)), scales, 1, 0.0
        )

    def act(self, observation: Floats, mask: Flags) -> int:
        if self.room < 4:
            self._use(with_room(self.curiosity, room := max(64, len(self.curiosity.worth) // 2)))
            self.room = room
        np.multiply(observation, self.kept, out=self.key)
        node = self._arrive(self.key, mask, self.starting)
        self.room -= 1 + self.starting
        self.starting = False
        self.credit = self._think(self.credit)
        action = self._choose(node)
        if self.returner:
            depth = int(self.context.memory.record.counts[DEPTH])
            request = self.returner.request(self.curiosity, node, observation, depth)
            if request is not None:
                return request
        return action

    def observe(self, step: Step) -> None:
        self.starting = step.terminated or step.truncated
        self.credit = min(BURST, self.credit + int(STEP_WORK * self.settings.effort))
        if self._is_due() and (self.starting or not self.settings.waits_for_gaps(self.on_rig)):
            self._refit()
        else:
            self._learn(self.key, step._replace(next_observation=step.next_observation * self.kept))

    def cut(self, observation: Floats, mask: Flags) -> None:
        self.starting = True

    def _is_due(self) -> bool:
        return self.context.memory.stored >= self.due

    def _fit(self) -> Fit:
        memory, layout = self.context.memory, self.context.layout
        counts = self.tally.counts()
        kept = relevant_entries(counts)
        counts = merged(counts, kept)
        layout = layout._replace(low=np.where(kept, layout.low, 0), high=np.where(kept, layout.high, 0))
        belief, links = fit_belief(counts, layout)
        distance = distances(links, len(belief.nodes.seen))
        scales = scales_of(counts, memory.episodes, distance)
        belief.nodes.remote[:] = distance >= scales.limit
        return Fit(counts, kept, belief, links, scales, distance)

    def _work(self, belief: Belief) -> int:
        return int(self.settings.effort * (2_000_000 + 100 * belief.size[0]))

    def _refit(self) -> None:
        counts, self.kept, belief, _, scales, distance = self._fit()
        discount = discount_for(scales, self.context.discount)
        values = solved_values(belief, scales, discount, self._work(belief))
        new_start = (counts.starts == 1).sum() / max(1.0, counts.starts.sum())
        fine = self.random.uniform() < REFINE * randomness(counts)
        self._explore(values, scales, len(counts.keys), float(new_start), distance, fine)
        stored = self.context.memory.stored
        self.due = stored + max(4, int(stored * GROWTH / self.settings.effort))

    def _explore(self, values, scales: Scales, seen: int, new_start: float, distance=np.zeros(1), fine=False) -> None:
        nodes, steps = values.belief.nodes, self.context.memory.stored
        novelty = NOVELTY / (seen + NOVELTY)
        temper = Temper(
            uses=10 + USES * steps,
            most_uses=MOST * math.sqrt(10 + USES * steps),
            confidence=CONFIDENCE,
            novelty=novelty,
            new_start=new_start * novelty,
            discount=1 - 1 / max(REACH, scales.depth / 4),
        )
        if fine:
            temper = temper._replace(uses=float(FINE_USES), discount=1 - 1 / max(FINE_REACH, scales.depth))
        top = values.value[nodes.seen].max(initial=values.stuck)
        size = len(nodes.seen)
        curiosity = Curiosity(
            values,
            np.zeros(size),
            np.zeros(size),
            np.ones(nodes.tries.shape) * np.exp(DEEP * (np.minimum(distance / (scales.depth + 1), 1) - 0.5))[:, None],
            np.zeros(self.context.actions),
            np.array([scales.lowest, scales.highest, top]),
            temper,
            full_agenda(size),
            self.random,
        )
        self.room = max(64, size // 4)
        self._use(with_room(curiosity, self.room))
        self._think(self._work(values.belief))

    def _use(self, curiosity: Curiosity) -> None:
        self.curiosity = curiosity
        self._arrive = bind(Curiosity.arrive, curiosity, later=(VECTOR, MASK, True))
        self._learn = bind(Curiosity.learn, curiosity, later=(VECTOR, STEP))
        self._think = bind(Curiosity.think, curiosity, later=(0,))
        self._choose = bind(Curiosity.choose, curiosity, later=(0,))
        if self.returner:
            self.returner.renumber(curiosity, self.kept)

    def _use_answer(self, answer: Answer) -> None:
        self.answer = answer
        self._policy = bind(Answer.act, answer, later=(VECTOR, MASK))

    def settle(self) -> None:
        if self.context.memory.stored:
            _, kept, belief, links, scales, _ = self._fit()
            table, self.expected = best_table(
                belief, links, scales, self.context.discount, 10 * self._work(belief)
            )
            self._use_answer(Answer(belief.states, table, kept, np.zeros(len(kept))))

    def policy(self, observation: Floats, mask: Flags) -> int:
        return self._policy(observation, mask)

    def greedy(self) -> Answer:
        return self.answer

    def action_values(self, observation: Floats) -> Floats:
        return np.array(self.answer.table[self.answer.row(observation)])

    def expected_return(self) -> float | None:
        return self.expected

    def absorb(self, first: int) -> None:
        if self.context.memory.stored:
            self._refit()

    def forget_slots(self) -> None:
        if self.returner:
            self.returner = Returner(self.context.layout.width)

    def state(self) -> State:
        counters = np.array([self.due, self.credit, self.room])
        return flatten(self.curiosity) | {"kept": self.kept, "counters": counters}

    def load(self, state: Mapping[str, Array]) -> None:
        self.kept = unflatten(self.kept, state, "kept")
        self.due, self.credit, self.room = state["counters"].tolist()
        self._use(unflatten(self.curiosity, state))
        self.random = self.curiosity.random
