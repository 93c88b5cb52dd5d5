"""A recorded lesson, played again with its presses. It changes nothing."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from fewtrials.errors import FewtrialsError
from fewtrials.memory.steps import TAUGHT
from fewtrials.run.environments import Env
from fewtrials.run.run import Run
from fewtrials.teach import messages
from fewtrials.teach.camera import Camera
from fewtrials.teach.ledger import kind_of
from fewtrials.teach.messages import Data, Message
from fewtrials.teach.plan import Plan
from fewtrials.teach.show import ENDING_SECONDS, Moment, curve, described
from fewtrials.teach.stage import Stage

ASTRAY = "The task does not repeat the recorded steps, so these are the recorded numbers."


class Replay:
    """A run file holds no pictures, so the environment takes the recorded actions once more.

    Its picture is shown only while its observations equal the recorded ones.
    """

    hurries = False
    moment: Moment
    _faithful: bool

    def __init__(self, run: Run, env: Env | None, plan: Plan, file: Path) -> None:
        self.steps, self.plan = run.step_log, plan
        self.camera = Camera(env, run.parts.sensor)
        self.stage = Stage(env, run.parts) if env else None
        self._description = described(run, env, plan, file) | {"replay": True}
        self._curve = curve(run.episode_log)
        self._presses = _presses_by_row(run)
        taught = self.steps.source == TAUGHT
        taught[list(self._presses)] = True
        self._rows = np.flatnonzero(np.isin(self.steps.episode, self.steps.episode[taught]))
        if not len(self._rows):
            raise FewtrialsError("Nobody has taught in this run, so there is nothing to replay.")
        self._next = 0  # an index into the rows
        self._tally = {"good": 0, "bad": 0, "shown": 0}
        self._begin()

    @property
    def is_over(self) -> bool:
        return self._next == len(self._rows)

    def description(self) -> Data:
        return self._description

    def status(self) -> Data:
        return self._tally | {"teaching": False, "reward": False, "practice": None, "undoable": []}

    def scene(self) -> Data:
        if self._faithful:
            picture = self.camera.picture(self._vector)
        else:
            picture = self.camera.numbers(self._vector, ASTRAY if self.stage else "")
        return {"picture": picture, "row": None, "presses": self._pressed}

    def charts(self) -> list[Data]:
        return [] if self.plan.locked else [self._curve]

    def advance(self, seconds: float) -> float:
        if self.moment.ended:
            self._begin()
            return seconds
        steps, row = self.steps, self._rows[self._next]
        action, self._vector = int(steps.action[row]), steps.next_observation[row]
        if self.stage and self._faithful:
            self.stage.step(action)
            self._compare()
        self._pass_row()
        steered = any(kind == "shown" for _, kind in self._pressed)
        self.moment = self.moment.after(action, steps.reward[row], steered, self._is_between())
        # The recorded pace, faster or slower by as much as the viewer's speed is.
        recorded = (steps.ended[row] - steps.started[row]) * seconds / (Plan.step_ms / 1000)
        shortest = ENDING_SECONDS if self.moment.ended else messages.QUICKEST / 1000
        return float(np.clip(recorded, shortest, messages.SLOWEST / 1000))

    def restart(self) -> None:
        """After the last episode comes the first again."""
        if not self.moment.ended:
            self._pass_row()
        while not self._is_between():
            self._pass_row()
        if self.is_over:
            self._next, self._tally = 0, dict.fromkeys(self._tally, 0)
        self._begin()

    def objection(self, message: Message) -> str | None:
        return None if isinstance(message, messages.Pacing) else "A recording cannot be changed."

    def obey(self, message: Message) -> list[Data]:
        return []

    def chore(self) -> bool:
        return False

    def _begin(self) -> None:
        row = self._rows[self._next]
        episode, self._vector = int(self.steps.episode[row]), self.steps.observation[row]
        self.moment, self._faithful = Moment(episode + 1), False
        self._pressed: list[tuple[float, str]] = []
        if self.stage:
            self.stage.reset(episode)
            self._compare()

    def _compare(self) -> None:
        assert self.stage is not None
        self._faithful = np.allclose(self.stage.vector, self._vector, rtol=0, atol=1e-5)

    def _pass_row(self) -> None:
        self._pressed = self._presses.get(self._rows[self._next], [])
        for _, kind in self._pressed:
            self._tally[kind] += 1
        self._next += 1

    def _is_between(self) -> bool:
        episodes = self.steps.episode[self._rows[self._next - 1 : self._next + 1]]
        return self.is_over or bool(episodes[0] != episodes[1])


def _presses_by_row(run: Run) -> dict[int, list[tuple[float, str]]]:
    """Each press with the step that was on screen, and the share of that step that had passed."""
    steps, result = run.step_log, defaultdict(list)
    for press in run.parts.memory.presses:
        row = press.shown[-1][0] if press.shown else press.step
        if row is None:
            row = int(steps.started[: press.seen].searchsorted(press.time)) - 1
        if row >= 0 and not press.undone:
            passed, length = press.time - steps.started[row], steps.ended[row] - steps.started[row]
            share = float(passed / length) if 0 <= passed < length else 1.0
            result[row].append((share, kind_of(press)))
    return dict(result)
