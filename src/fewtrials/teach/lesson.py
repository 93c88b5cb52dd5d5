"""A live lesson: a person, an agent and an environment."""

from pathlib import Path
from time import perf_counter

from fewtrials.memory.steps import TAUGHT
from fewtrials.run.driving.recorder import COMMIT_EVERY, SLOW_STEP
from fewtrials.run.environments import Env
from fewtrials.run.run import Run
from fewtrials.teach import messages
from fewtrials.teach.camera import Camera
from fewtrials.teach.ledger import Ledger
from fewtrials.teach.messages import Data, Message
from fewtrials.teach.opinions import PolicyMap, opinions
from fewtrials.teach.plan import Plan
from fewtrials.teach.show import ENDING_SECONDS, Moment, curve, described
from fewtrials.teach.stage import Stage


class Lesson:
    def __init__(self, run: Run, env: Env, plan: Plan, file: Path) -> None:
        self.run, self.parts, self.plan = run, run.parts, plan
        self.camera, self.stage = Camera(env, self.parts.sensor), Stage(env, self.parts)
        self.ledger = Ledger(run, plan.participant)
        self.teaching, self.reward = True, plan.reward or run.practising
        self._description: Data = described(run, env, plan, file) | {"replay": False}
        self._practice_left = 0
        self._episodes_taught = 0
        self._last_write = perf_counter()
        self._tapped: int | None = None  # an action for the next step
        self._held: int | None = None  # and for those after it
        self._curve = curve(run.episode_log)
        self._map: PolicyMap | None = None
        if not plan.locked and PolicyMap.suits(self.parts, env):
            self._map = PolicyMap(self.parts, env, self._description["numbers"])
        self._switch()
        self.restart()

    @property
    def hurries(self) -> bool:
        return self._practice_left > 0

    @property
    def is_over(self) -> bool:
        return self._episodes_taught == self.plan.episodes

    def description(self) -> Data:
        return self._description

    def status(self) -> Data:
        done = 1 - self._practice_left / self.plan.practice_steps
        return self.ledger.tally | {
            "teaching": self._is_taught,
            "reward": self.run.practising,
            "practice": round(done, 2) if self.hurries else None,
        }

    def scene(self) -> Data:
        scene: Data = {"picture": self.camera.picture(self.stage.vector), "row": None}
        if self.moment.action is not None and not self.hurries:
            row = self.parts.memory.stored - 1
            scene |= {"row": row, "stamp": self.ledger.stamp(row)}
        if self._map:
            scene["place"] = self._map.place(self.stage.vector)
        return scene | {"opinions": self._opinions()}

    def charts(self) -> list[Data]:
        if self.plan.locked:
            return []
        return [self._curve, *([self._map.message] if self._map and self._map.message else [])]

    def advance(self, seconds: float) -> float:
        if self.moment.ended:
            self.restart()
            return seconds
        self._take_step(seconds)
        if self._map and (self.run.practising or self.moment.steered):
            self._map.stale = True
        if self.moment.ended:
            self._curve = curve(self.run.episode_log)
            self._episodes_taught += not self.hurries
        if self.hurries:
            self._practise(self._practice_left - 1)
        return max(seconds, ENDING_SECONDS) if self.moment.ended else seconds

    def restart(self) -> None:
        self.run.abandon()
        self.stage.reset(self.run.episodes)
        self.moment, self._tapped = Moment(self.run.episodes + 1), None

    def objection(self, message: Message) -> str | None:
        match message:
            case messages.Press() | messages.Undo():
                return self.ledger.objection(message)
            case messages.Steer() if not self._is_taught:
                return "Teaching is off."
            case messages.Steer(action) if action >= len(self.stage.mask):
                return "The task has no such move."
            case messages.Steer(action) if not self.stage.mask[action]:
                return "That move is not allowed here."
        return None

    def obey(self, message: Message) -> list[Data]:
        answers = []
        match message:
            case messages.Steer(action):
                self._tapped = self._held = action
                return []
            case messages.Release():
                self._held = None
                return []
            case messages.Press() | messages.Undo():
                answers.append(self.ledger.enter(message))
            case messages.Teaching(on):
                self.teaching = on
                self._switch()
            case messages.Reward(on):
                self.reward = on
                self._switch()
            case messages.Practise(on):
                self._practise(self.plan.practice_steps if on else 0)
        if self._map:
            self._map.stale = True
        return [*answers, {"type": "opinions", "opinions": self._opinions()}]

    def chore(self) -> bool:
        return bool(self._map and self._map.fill())

    @property
    def _is_taught(self) -> bool:
        return self.teaching and not self.hurries

    def _take_step(self, seconds: float) -> None:
        run, stage, actions = self.run, self.stage, self.parts.actions
        # Steps follow one another on the run's clock, also when they are hurried along by hand.
        started = max([run.clock(), *run.step_log.ended[-1:].tolist()])
        chosen = actions.index(run.act(stage.observation, stage.mask, time=started))
        wanted = self._held if self._tapped is None else self._tapped
        shown = wanted if wanted is not None and self._is_taught and stage.mask[wanted] else None
        action, self._tapped = chosen if shown is None else shown, None
        before = perf_counter()
        reward, terminated, truncated = stage.step(action)
        write = self._must_write(before)
        run.observe(
            reward,
            stage.observation,
            terminated,
            truncated,
            executed=actions.decode(action),
            mask=stage.mask,
            time=started + seconds,
            source=TAUGHT if self._is_taught and action == chosen else None,
            write=write,
        )
        if write:
            self._last_write = perf_counter()
        if shown is not None:
            self.ledger.demonstrate()
        self.moment = self.moment.after(action, reward, shown is not None, terminated or truncated)

    def _must_write(self, step_began: float) -> bool:
        """As in training, quick steps of practice share a write, which takes longer than they."""
        now = perf_counter()
        is_slow, is_due = now - step_began >= SLOW_STEP, now - self._last_write >= COMMIT_EVERY
        return not self.hurries or is_slow or is_due

    def _practise(self, steps: int) -> None:
        hurried, self._practice_left = self.hurries, steps
        if self.hurries != hurried:
            self.reward = True  # or it would come back and act as if it had never practised
            self._held = None
            self._switch()
            if hurried:
                self.restart()

    def _switch(self) -> None:
        self.run.teaching, self.run.practising = self._is_taught, self.reward or self.hurries

    def _opinions(self) -> list[tuple[int, float]]:
        return [] if self.plan.locked else opinions(self.parts, self.stage.vector, self.stage.mask)
