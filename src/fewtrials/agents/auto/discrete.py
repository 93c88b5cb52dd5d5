"""The default agent for observations that repeat exactly. docs/auto-discrete.md explains it."""

from collections.abc import Mapping

import numpy as np

from fewtrials.agents.auto.settings import AutoSettings
from fewtrials.agents.base import Agent, Context
from fewtrials.arrays import Array, Flags, Floats, State, flatten, unflatten
from fewtrials.engine.bound import MASK, STEP, VECTOR
from fewtrials.exploration.approval import unrest
from fewtrials.exploration.curiosity import Curiosity, first_curiosity, with_room
from fewtrials.exploration.heeding import (
    best_among,
    cast_doubt,
    favour,
    is_heeded,
    shortcuts,
    trust_in,
)
from fewtrials.exploration.returning import Returner
from fewtrials.exploration.temper import Temper, is_refining, redraw, temper_for
from fewtrials.jit import bind
from fewtrials.learners.answer import Answer, best_table, discount_for, no_answer
from fewtrials.learners.sweeping import Values, action_table, first_values, solved_values
from fewtrials.memory.steps import Step
from fewtrials.models.graph.belief import Belief, empty_belief, room_in
from fewtrials.models.graph.model import Model, fit_model
from fewtrials.models.graph.scales import Scales
from fewtrials.models.graph.tally import Tally
from fewtrials.randomness import stream

# The model is fitted anew when the steps have grown by a share, so time grows with the steps.
GROWTH = 0.05
FEWEST_STEPS = 4
STALE = 1.25  # the growth after which the expected return is worked out again
RECENT_CREDITS = 100  # that the size of a press is read from
TIE = 1e-3  # actions whose values differ by this share of the rewards' range are equally good

# Work is counted in edges that are looked at.
STEP_WORK = 30_000  # earned by a step
MOST_WORK = 150_000  # spent before one action: about a millisecond
FIT_WORK = 2_000_000  # after a fit, besides a number of sweeps
FIT_SWEEPS = 100
ANSWER_FACTOR = 10
SPARE_ROOM = 4  # nodes and edges that a step may add


class DiscreteAuto(Agent):
    """It is its own actor. Between fits, each step is added to the belief and swept at once."""

    Settings = AutoSettings
    needs_steps = True
    can_restore = True
    takes_advice = True

    def __init__(self, context: Context, settings: AutoSettings) -> None:
        self.context, self.settings, self.actor = context, settings, self
        width, actions = context.layout.width, context.actions
        self.tally = Tally(context.memory)
        self.returner = Returner(context.memory) if context.restore else None
        self.kept = np.ones(width, np.bool_)
        self.due, self.credit, self.answered, self.advised = 1, 0, 0, 0
        self.trust, self.expected = 1.0, np.nan
        self._origin, self._origin_mask = np.zeros(width), np.ones(actions, np.bool_)
        self._starting = True
        self._use_answer(no_answer(width, actions))
        scales, random = Scales(), stream(context.seed, "auto")
        discount = discount_for(scales, context.discount)
        values = first_values(empty_belief(width, actions), scales, discount)
        self._use(first_curiosity(values, scales, Temper(), random))

    def act(self, observation: Floats, mask: Flags) -> int:
        self._make_room()
        self._origin[:], self._origin_mask[:] = observation, mask
        node = self._arrive(observation * self.kept, mask, self._starting)
        if self._starting and self.returner:
            self.returner.start()
        self._starting = False
        if node >= self.advised and (rates := self._rates(observation[None])) is not None:
            self.curiosity.favour[node] = favour(rates[0], mask, self.trust)
        self.credit = self._sweep(self.credit)
        action = self._choose(node)
        request = self.returner and self.returner.request(self.curiosity, node, observation)
        return request or action

    def observe(self, step: Step) -> None:
        self._starting = bool(step.terminated or step.truncated)
        self.credit = min(MOST_WORK, self.credit + int(STEP_WORK * self.settings.effort))
        if self._is_due() and (self._starting or not self.settings.waits_for_gaps(self.on_rig)):
            self._refit()
        else:
            step = step._replace(next_observation=step.next_observation * self.kept)
            self._learn(self._origin * self.kept, self._origin_mask, step)
            self._make_room()

    def cut(self, observation: Floats, mask: Flags) -> None:
        self._starting = True
        if self.on_rig:  # elsewhere the next step fits anyway, and `act` must not wait
            self.think()

    def think(self) -> None:
        if self._is_due():
            self._refit()

    def absorb(self, first: int) -> None:
        self._starting = not self.context.memory.record.is_open()
        if first < self.context.memory.stored:
            self._refit()

    def forget_slots(self) -> None:
        if self.returner:
            self.returner, self._starting = Returner(self.context.memory), True

    def settle(self) -> None:
        if self.answered != self.context.memory.stored:
            model = self._fit()
            if (rates := self._rates_of_nodes(model)) is not None:
                cast_doubt(model.belief.nodes, rates, self.trust)
            work = ANSWER_FACTOR * self._work(model.belief)
            table, self.expected = best_table(model, self.context.discount, work)
            key = np.zeros(len(model.kept))
            self._use_answer(Answer(model.belief.states, table, model.kept, key))
            self.answered = self.context.memory.stored

    def policy(self, observation: Floats, mask: Flags) -> int:
        return self._policy(observation, mask)

    def greedy(self) -> Answer:
        return self.answer

    def action_values(self, observation: Floats) -> Floats:
        return np.array(self.answer.table[self.answer.row(observation)])

    def expected_return(self) -> float | None:
        may_think = self._starting or not self.settings.waits_for_gaps(self.on_rig)
        if may_think and self.context.memory.stored > STALE * self.answered:
            self.settle()
        return self.expected if self.answered else None

    def state(self) -> State:
        counters = self.due, self.credit, self.answered, self.advised, self._starting
        return (
            flatten(self.curiosity, "curiosity")
            | flatten(self.answer, "answer")
            | {"kept": self.kept, "counters": np.array(counters)}
            | {"estimates": np.array([self.trust, self.expected])}
            | (self.returner.state() if self.returner else {})
        )

    def load(self, state: Mapping[str, Array]) -> None:
        self.kept = unflatten(self.kept, state, "kept")
        self.due, self.credit, self.answered, self.advised, starting = state["counters"].tolist()
        self._starting = bool(starting)
        self.trust, self.expected = state["estimates"].tolist()
        self._use(unflatten(self.curiosity, state, "curiosity"))
        self._use_answer(unflatten(self.answer, state, "answer"))
        if self.returner:
            self.returner.load(state)

    def _is_due(self) -> bool:
        return self.context.memory.stored >= self.due

    def _fit(self) -> Model:
        return fit_model(self.tally, self.context.layout, self.settings.sharing)

    def _work(self, belief: Belief) -> int:
        return int(self.settings.effort * (FIT_WORK + FIT_SWEEPS * belief.size[0]))

    def _refit(self) -> None:
        model, stored, random = self._fit(), self.context.memory.stored, self.curiosity.random
        work, discount = self._work(model.belief), discount_for(model.scales, self.context.discount)
        if refining := is_refining(model, random):
            redraw(model.belief, random)
        values = solved_values(model.belief, model.scales, discount, work)
        self.kept, temper = model.kept, temper_for(model, stored, refining)
        self._use(first_curiosity(values, model.scales, temper, random))
        self._weigh_advice(model, values)
        self._sweep(work)
        self.due = stored + max(FEWEST_STEPS, int(stored * GROWTH / self.settings.effort))

    def _weigh_advice(self, model: Model, values: Values) -> None:
        nodes, advice, memory = model.belief.nodes, self.context.advice, self.context.memory
        self.advised = len(nodes.seen)
        if advice is None or (rates := self._rates_of_nodes(model)) is None:
            return
        table = action_table(values)
        tolerance = TIE * (model.scales.highest - model.scales.lowest) + values.tolerance
        self.trust = trust_in(rates, table, nodes.tries, tolerance)
        if is_heeded(nodes.tries, self.curiosity.random):
            best = best_among(nodes.allowed, table, tolerance)
            left = unrest(values, best, model.kept, advice.lesson.credits, memory)[:, None]
            factors = favour(rates, nodes.allowed, self.trust)
            factors[shortcuts(factors, values, self._work(model.belief), tolerance)] = 1.0
            self.curiosity.favour[: self.advised] = left * factors

    def _rates_of_nodes(self, model: Model) -> Floats | None:
        # END, and the entries that were left out, get values that did occur.
        states, some = model.belief.states, self.context.memory.record.steps.observation[0]
        keys = np.where(model.kept, states.keys[: states.size[0]], some)
        return self._rates(np.vstack([some, keys]))

    def _rates(self, observations: Floats) -> Floats | None:
        """What advice thinks of each action, in units of its usual spread, if there is any."""
        advice = self.context.advice
        if advice is None or not advice.present:
            return None
        # An Ĥ that lies well short of praise and blame rests on few presses, or on mixed ones.
        presses = advice.lesson.credits.value[-RECENT_CREDITS:]
        unit = max(advice.spread, 2 * abs(presses).mean() if len(presses) else 0.0)
        return advice.rates(observations) / (unit or 1.0)

    def _make_room(self) -> None:
        if room_in(self.curiosity.values.belief) < SPARE_ROOM:
            self._use(with_room(self.curiosity))

    def _use(self, curiosity: Curiosity) -> None:
        self.curiosity = curiosity
        self._arrive = bind(Curiosity.arrive, curiosity, later=(VECTOR, MASK, True))
        self._learn = bind(Curiosity.learn, curiosity, later=(VECTOR, MASK, STEP))
        self._sweep = bind(Curiosity.think, curiosity, later=(0,))
        self._choose = bind(Curiosity.choose, curiosity, later=(0,))
        if self.returner:
            self.returner.renumber(curiosity, self.kept)

    def _use_answer(self, answer: Answer) -> None:
        self.answer = answer
        self._policy = bind(Answer.act, answer, later=(VECTOR, MASK))
