"""Ways to get a run: train a new one, or load one from its file."""

from collections.abc import Mapping
from typing import Any

from fewtrials.agents import agent_class
from fewtrials.errors import FewtrialsError, unknown
from fewtrials.run.driving.rig import warm_up
from fewtrials.run.driving.training import Progress
from fewtrials.run.environments import EnvLike, make
from fewtrials.run.model import has_rules
from fewtrials.run.options import Budget, parse_budget
from fewtrials.run.parts import FUNCTIONS, Parts
from fewtrials.run.run import Run
from fewtrials.run.storage.journal import Journal, StrPath, full_path
from fewtrials.run.storage.recalling import recall


def prepare(
    env: EnvLike,
    budget: Budget | None = None,
    /,
    *,
    env_kwargs: Mapping[str, Any] | None = None,
    out: StrPath | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Run:
    """A new run on an environment, before its first step. Its file appears with that step."""
    made, recipe = make(env, env_kwargs)
    if agent_class(str(settings.get("agent", "auto"))).needs_model and has_rules(made):
        settings.setdefault("model", made)
    run = Run.of(Parts(made.observation_space, made.action_space, settings))
    run.use(made, recipe, by_name=isinstance(env, str))
    if budget:
        run.parts.aim_for(budget)
    run.write_to(out, overwrite, draft=True)
    return run


def train(
    env: EnvLike,
    steps: int | None = None,
    episodes: int | None = None,
    *,
    progress: Progress | None = None,
    **settings: Any,
) -> Run:
    """Learn in an environment for that many real steps or episodes, whichever comes first.

    `env` is a Gymnasium environment, its id, "module:Id", "file.py:factory" or a factory;
    `env_kwargs` go to the id or factory. `out` names a file that is written as the run goes.
    `fewtrials settings` lists the other keywords. If training stops with an exception, the run so
    far is that exception's attribute `run`.
    """
    run = prepare(env, parse_budget(steps, episodes), **settings)
    try:
        return run.train(steps, episodes, progress=progress)
    except BaseException as error:
        error.run = run  # type: ignore[attr-defined]
        raise


def load(
    path: StrPath,
    env: EnvLike | None = None,
    *,
    env_kwargs: Mapping[str, Any] | None = None,
    out: StrPath | bool = True,
    overwrite: bool = False,
    **functions: Any,
) -> Run:
    """The run in a file. `env` is needed only to take more steps.

    Further steps are added to the same file, or to a new one that `out` names, or with
    `out=False` to none. `forbid`, `fallback` and `controller` must be given again.
    """
    for name in functions.keys() - {*FUNCTIONS}:
        raise unknown("keyword of load", name, ("env", "env_kwargs", "out", *FUNCTIONS))
    file = full_path(path)
    parts, revision = recall(file, functions, spare_model=env)
    in_place = out is True or (bool(out) and full_path(out) == file)  # type: ignore[arg-type]
    run = Run.of(parts, Journal(parts, file, revision) if in_place else None)
    parts.leave_episode()
    if env is None and env_kwargs:
        if not parts.recipe.is_registered():
            raise FewtrialsError(f"env_kwargs need an environment. {parts.recipe.how_to_name()}")
        env = parts.recipe.name
    if env is not None:
        run.attach(env, env_kwargs)
    elif (out or parts.recipe.name is None) and not parts.is_offline():  # a rig may well go on
        warm_up(parts)
        parts.settle_if_sound()
    if not in_place and not isinstance(out, bool):
        run.write_to(out, overwrite)
    return run
