"""Runs a learner along the branches of phase-wise exploration, and asks for the restores."""

from typing import Any, NamedTuple, Protocol

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.engine.contracts import RESET, restore, save
from fewtrials.exploration.path import Path
from fewtrials.exploration.phases import ELSEWHERE, FORK, START, Phases
from fewtrials.jit import compiled
from fewtrials.memory.steps import Step
from fewtrials.values.contract import GLANCE, Values


class Review(Protocol):
    """Learning that happens between branches."""

    def learn(self, values: Any, path: Path, ends_run: bool) -> bool:
        """Learn from a finished path. True if it has a script to be followed from its start.

        A run is all phases from one start, or one episode where there are no restores.
        """

    def write_script(self, path: Path) -> None:
        """It may fix the actions of the path, which stands at its start."""


@compiled
class NoReview(NamedTuple):
    unused: int = 0  # compiled code cannot tell empty tuples apart

    def learn(self, values: Any, path: Path, ends_run: bool) -> bool:
        return False

    def write_script(self, path: Path) -> None:
        pass


@compiled
class Follower(NamedTuple):
    """Acts on values that it leaves to a review to change."""

    values: Values
    chooser: Phases
    scores: Floats

    def act(self, observation: Floats, mask: Flags) -> int:
        self.rate(observation, self.scores)
        return self.chooser.choose(observation, self.scores, mask)

    def observe(self, step: Step) -> None:
        if step.terminated or step.truncated:
            self.chooser.end_episode()

    def cut(self, observation: Floats, mask: Flags) -> None:
        self.chooser.end_episode()

    def rate(self, observation: Floats, out: Floats) -> None:
        self.values.encode(observation, GLANCE)
        self.values.evaluate(GLANCE, out)


@compiled
class Branching(NamedTuple):
    learner: Any  # an actor and rater with `values`, whose `chooser` is `Phases`
    review: Review
    restores: bool
    in_charge: Flags  # false on a rig and in replay, where only actions are answers
    in_branch: Flags
    next_place: Integers
    fork_is_saved: Flags

    def act(self, observation: Floats, mask: Flags) -> int:
        phases = self.learner.chooser
        if self.in_branch[0] and phases.path.is_full():
            if self.in_charge[0]:
                return RESET
            self.cut(observation, mask)
        may_restore = self.restores and self.in_charge[0]
        if not self.in_branch[0]:
            place = self.next_place[0] if may_restore else ELSEWHERE
            self.enter(place, observation, mask)
            if may_restore:
                return save(START) if place == ELSEWHERE else restore(place)
        if may_restore and phases.is_at_fork() and not self.fork_is_saved[0]:
            self.fork_is_saved[0] = True
            return save(FORK)
        return int(self.learner.act(observation, mask))

    def enter(self, place: int, observation: Floats, mask: Flags) -> None:
        phases = self.learner.chooser
        if place == ELSEWHERE:
            phases.begin(observation, mask)
        else:
            phases.return_to(place)
        if place != FORK:
            self.review.write_script(phases.path)
        self.in_branch[0], self.fork_is_saved[0] = True, place == FORK

    def observe(self, step: Step) -> None:
        self.learner.chooser.note(step)
        self.learner.observe(step)
        if step.terminated or step.truncated:
            self.finish()

    def cut(self, observation: Floats, mask: Flags) -> None:
        if self.in_branch[0]:
            self.learner.cut(observation, mask)
            self.finish()

    def finish(self) -> None:
        phases = self.learner.chooser
        place = phases.finish()
        ends_run = (place == ELSEWHERE or not self.restores) and not phases.path.scripted[0]
        has_script = self.review.learn(self.learner.values, phases.path, ends_run)
        self.next_place[0] = START if has_script and place == ELSEWHERE else place
        self.in_branch[0] = False

    def rate(self, observation: Floats, out: Floats) -> None:
        self.learner.rate(observation, out)
