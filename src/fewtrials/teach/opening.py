"""Gets a run ready for the page. No file is made until all has been checked."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from fewtrials.errors import FewtrialsError
from fewtrials.run.environments import EnvLike
from fewtrials.run.run import Run
from fewtrials.run.start import load, prepare
from fewtrials.teach.lesson import Lesson
from fewtrials.teach.plan import Plan
from fewtrials.teach.replay import Replay
from fewtrials.teach.show import Show

AGENT = "tamer"


def new_lesson(
    env: EnvLike, plan: Plan, out: Path, overwrite: bool, keywords: dict[str, Any]
) -> tuple[Run, Show]:
    if keywords.setdefault("agent", AGENT) != AGENT:
        raise FewtrialsError(
            f"The page teaches the agent {AGENT!r}. Others use its lesson through train --advice."
        )
    run = prepare(env, **keywords)
    lesson = _lesson(run, plan, out)
    run.write_to(out, overwrite)
    return run, lesson


def old_lesson(
    file: Path, env: str | None, plan: Plan, out: Path, overwrite: bool, keywords: dict[str, Any]
) -> tuple[Run, Show]:
    in_place = out.resolve() == file.resolve()
    run = _loaded(file, env, in_place, keywords)
    if (agent := run.parts.settings.agent) != AGENT:
        raise FewtrialsError(
            f"{file} holds no lesson: its agent is {agent!r}. "
            f"Start one with: fewtrials teach {run.parts.recipe.name or 'ENV'}"
        )
    if run.journal:
        run.journal.open()  # a second writer is refused now, and not at the first press
    lesson = _lesson(run, plan, out)
    run.write_to(None if in_place else out, overwrite)
    return run, lesson


def replay(file: Path, env: str | None, plan: Plan, keywords: dict[str, Any]) -> tuple[Run, Show]:
    run = _loaded(file, env, False, keywords)
    run.parts.guard.missing.clear()  # the recorded actions are taken, and none is chosen
    return run, Replay(run, run.env, plan, file)


def _loaded(file: Path, env: str | None, in_place: bool, keywords: dict[str, Any]) -> Run:
    run = load(file, env, out=in_place, **keywords)
    if run.env is None and run.parts.recipe.is_registered():
        run.attach(str(run.parts.recipe.name))
    return run


def _lesson(run: Run, plan: Plan, file: Path) -> Lesson:
    run.parts.guard.require_functions()
    if run.env is None:
        raise FewtrialsError(f"This run has no environment. {run.parts.recipe.how_to_name()}")
    lesson = Lesson(run, run.env, plan, file)
    _warm_up(run, lesson.stage.observation)
    return lesson


def _warm_up(run: Run, observation: Any) -> None:
    """Teach a throwaway twin, so that compiling is over before the picture moves."""
    parts = run.parts
    settings = asdict(parts.settings) | asdict(parts.agent_settings)
    settings["advice"] = None
    twin = Run(parts.sensor.space, parts.actions.space, **settings)
    for twin.practising in (False, True):
        twin.act(observation)
        twin.observe(0.0, observation)
        twin.demonstrate()
        twin.undo()
    twin.parts.agent.action_values(twin.step_log.observation[0])
    twin.abandon()
