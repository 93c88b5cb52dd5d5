import dataclasses
from typing import Annotated

from typer import Option

from fewtrials.cli import options
from fewtrials.cli.output import Result


def evaluate(
    file: options.RunFile,
    episodes: Annotated[int, Option(help="Episodes to play.")] = 100,
    seed: Annotated[int, Option(help="Decides the episodes.")] = 0,
    cap: Annotated[int | None, Option(help="Cut an episode after this many steps.")] = None,
    env: options.EnvAgain = None,
    env_kwarg: options.EnvKwargs = None,
    forbid: options.Forbid = None,
    fallback: options.Fallback = None,
    as_json: options.Json = False,
) -> Result:
    """Score a run's policy on fresh episodes.

    Nothing is learned, and the run file stays as it is.
    """
    from fewtrials.run.start import load

    functions = options.given(forbid=forbid, fallback=fallback)
    run = load(file, env, env_kwargs=options.keywords(env_kwarg), out=False, **functions)
    result = run.evaluate(episodes, seed=seed, cap=cap)
    return Result(str(result), dataclasses.asdict(result) | {"training_steps": run.steps})
