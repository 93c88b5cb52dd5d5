"""One run, as users hold it."""

import time as clocks
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import gymnasium as gym

from fewtrials.errors import FewtrialsError
from fewtrials.memory.episodes import Episodes
from fewtrials.memory.steps import Steps
from fewtrials.run.coverage import Support
from fewtrials.run.driving.drivers import CompiledDriver, Driver, driver_for
from fewtrials.run.driving.evaluation import Evaluation, EvaluationSettings, evaluate
from fewtrials.run.driving.rig import Rig, warm_up
from fewtrials.run.driving.training import Progress, Training
from fewtrials.run.environments import Env, EnvLike, Recipe, make, time_limit
from fewtrials.run.lessons.feedback import Teachable
from fewtrials.run.logs.online import for_real_steps
from fewtrials.run.matching import matched
from fewtrials.run.notebook import notebook_view
from fewtrials.run.options import parse_budget
from fewtrials.run.parts import Parts
from fewtrials.run.policy import Policy
from fewtrials.run.storage.journal import Journal, StrPath
from fewtrials.run.storage.keeping import Keepable
from fewtrials.run.storage.recalling import retaught
from fewtrials.run.summary import Summary, summarise
from fewtrials.settings import parse


class Run(Teachable, Keepable):
    """An agent, all its steps, and perhaps a file that keeps them.

    Make one yourself for a rig that owns its loop. `train`, `load` and `fit` return one too.
    """

    def __init__(
        self,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        *,
        out: StrPath | None = None,
        overwrite: bool = False,
        **settings: Any,
    ) -> None:
        self._hold(Parts(observation_space, action_space, settings))
        self.write_to(out, overwrite)
        warm_up(self.parts)

    @classmethod
    def of(cls, parts: Parts, journal: Journal | None = None) -> Self:
        run = cls.__new__(cls)
        run._hold(parts)
        if journal:
            run._keep(journal)
        return run

    def _hold(self, parts: Parts) -> None:
        self.parts = parts
        self.journal: Journal | None = None
        self.env: Env | None = None
        self.clock = parts.teaching.watcher.clock if parts.teaching.watcher else clocks.time
        self._remakes = False  # whether the recipe may be used for a second environment
        self._policy = Policy(parts)
        self._mode: Driver | Rig | None = None  # what holds the open episode
        self._saved = {}

    @property
    def steps(self) -> int:
        """Real steps taken so far."""
        return self.parts.memory.taken

    @property
    def episodes(self) -> int:
        """Episodes finished so far."""
        return self.parts.memory.finished

    @property
    def step_log(self) -> Steps:
        """The stored steps, an array a column."""
        return self.parts.memory.steps

    @property
    def episode_log(self) -> Episodes:
        """The finished episodes, an array a column; `total` is the return."""
        return self.parts.memory.episodes

    def summary(self) -> Summary:
        return summarise(self.parts)

    def policy(self, observation: Any, mask: Any = None, *, first: bool = False) -> Any:
        """The best known action. It neither learns nor draws random numbers.

        With a history it remembers its own last calls: pass `first=True` when an episode starts.
        """
        return self._policy(observation, mask, first)

    def support(self, observation: Any) -> Support:
        """How well the stored steps back an answer in this state."""
        return Policy(self.parts).support(observation)

    def export(
        self,
        to: StrPath,
        what: str | None = None,
        *,
        format: str | None = None,
        overwrite: bool = False,
        partial: bool = False,
    ) -> Path:
        """Write the "steps", the "policy" or the "presses". A .py file gets the policy."""
        from fewtrials.run.export.files import export

        return export(self.parts, to, what, format, overwrite, partial)[0]

    def attach(self, env: EnvLike, env_kwargs: Mapping[str, Any] | None = None) -> None:
        """Take further steps in this environment."""
        if isinstance(env, str) and env == self.parts.recipe.name:
            env_kwargs = {**self.parts.recipe.keywords, **(env_kwargs or {})}
        made, recipe = make(env, env_kwargs)
        self.use(matched(self.parts, made), recipe, by_name=isinstance(env, str))

    def use(self, env: Env, recipe: Recipe, by_name: bool) -> None:
        """`attach`, for an environment that is made and checked."""
        self._leave_episode()
        self.env, self.parts.recipe = env, recipe
        self._remakes = by_name and recipe.is_registered()

    def train(
        self,
        steps: int | None = None,
        episodes: int | None = None,
        *,
        progress: Progress | None = None,
    ) -> Self:
        """Take that many more steps or episodes, whichever comes first."""
        budget = parse_budget(steps, episodes)
        try:
            self.parts.guard.require_functions()
            env = self._environment()
            self._go_online()
            with self._teaching_in_loop():
                self.parts.mend()
                driver = self._driver(env)
                self.parts.agent.on_rig = False
                self.parts.aim_for(budget)
                Training(driver, self.parts, self.journal, bool(time_limit(env))).spend(progress)
        except BaseException:
            if self.journal:
                self.journal.close_after_error()
            raise
        return self

    def _driver(self, env: Env) -> Driver:
        attended = self.parts.is_attended()
        unheard = attended and isinstance(self._mode, CompiledDriver)
        lost_slots = self.parts.settings.restore and self.parts.slots is None
        if self._mode is None or isinstance(self._mode, Rig) or unheard or lost_slots:
            self._cut_episode()
            commit = self.journal.try_commit if self.journal else None
            self._mode = driver_for(env, self.parts, self.clock, commit)
        return self._mode

    def evaluate(
        self,
        episodes: int = 100,
        *,
        env: EnvLike | None = None,
        seed: int = 0,
        cap: int | None = None,
    ) -> Evaluation:
        """Score the policy. If that needs the training environment, its open episode is cut."""
        settings = parse(EvaluationSettings, {"episodes": episodes, "seed": seed, "cap": cap})
        if env is not None:
            arena = matched(self.parts, make(env)[0])
        else:
            arena = self._environment()
            if self._remakes and self.parts.memory.record.is_open():
                arena = make(str(self.parts.recipe.name), self.parts.recipe.keywords)[0]
                arena = matched(self.parts, arena)
        if self.env is not None and arena.unwrapped is self.env.unwrapped:
            self._leave_episode()
        return evaluate(self.parts, arena, settings)

    def act(self, observation: Any, mask: Any = None, *, time: float | None = None) -> Any:
        """The action to take now, exploration included. Report what followed with `observe`."""
        self._go_online()
        with self.parts.teaching.lock:
            self.parts.mend()
            if not isinstance(self._mode, Rig):
                self._cut_episode()
                self._mode = Rig(self.parts, self.journal, self.clock)
            self.parts.agent.on_rig = True
            return self._mode.act(observation, mask, self._now(time))

    def observe(
        self,
        reward: float,
        next_observation: Any,
        terminated: bool = False,
        truncated: bool = False,
        *,
        executed: Any = None,
        mask: Any = None,
        time: float | None = None,
        source: int | None = None,
        write: bool = True,
    ) -> None:
        """Learn what followed `act`. The step is in the run file when this returns.

        `executed` is the action really taken, if the rig overrode it. `mask` is the next state's.
        `write=False` leaves the step to the next write, for a simulator that outruns the disk.
        """
        if not isinstance(self._mode, Rig):
            raise FewtrialsError("observe reports what followed an action. Call act first.")
        outcome = reward, next_observation, bool(terminated), bool(truncated)
        with self.parts.teaching.lock:
            self._mode.observe(outcome, executed, mask, self._now(time), source, write)

    def abandon(self) -> None:
        """End the open episode as truncated. The next `act` starts a new one."""
        self._cut_episode()
        if self.journal and self.journal.is_open():
            self.journal.checkpoint()
        self.parts.use_pause()

    def think(self) -> None:
        """Let the agent think now, on a rig whose episodes are long or never end."""
        self.parts.mend()
        with self.parts.learning():
            self.parts.agent.think()
        self.parts.settle()

    def refit(
        self, *, out: StrPath | None = None, overwrite: bool = False, **settings: Any
    ) -> Self:
        """A new run of `tamer`, whose Ĥ is learned from this run's presses with other settings."""
        with self.parts.teaching.lock:
            run = self.of(retaught(self.parts, settings))
        run.write_to(out, overwrite)
        return run

    def _keep(self, journal: Journal) -> None:
        super()._keep(journal)
        if isinstance(self._mode, Rig):
            self._mode.journal = journal
        elif self._mode:  # a driver holds on to the file that it commits to
            self._leave_episode()

    def __repr__(self) -> str:
        return f"<Run of {self.parts.settings.agent!r}: {self.steps:,} steps>"

    def _repr_html_(self) -> str:
        return notebook_view(self.parts)

    def _is_in_step(self) -> bool:
        return isinstance(self._mode, Rig) and self._mode.pending is not None

    def _go_online(self) -> None:
        """A run that was fitted to logs is rebuilt for real steps, and so is its file."""
        parts = for_real_steps(self.parts, self.env)
        if parts is self.parts:
            return
        if self.journal:
            self.journal.open()  # refuses a file that another run has written since
            self.journal.release()
            journal = Journal(parts, self.journal.path)
            journal.create(overwrite=True)
            journal.release()
            self._keep(journal)
        self.parts, self._policy, self._mode = parts, Policy(parts), None

    def _leave_episode(self) -> None:
        self.parts.leave_episode()
        self._mode = None

    def _cut_episode(self) -> None:
        self._leave_episode()
        self.parts.cut_episode()

    def _environment(self) -> Env:
        recipe = self.parts.recipe
        if self.env is None and recipe.is_registered():
            self.attach(str(recipe.name))
        if self.env is None:
            raise FewtrialsError(
                "This run has no environment, and a run file never starts code that it names. "
                + recipe.how_to_name()
            )
        return self.env
