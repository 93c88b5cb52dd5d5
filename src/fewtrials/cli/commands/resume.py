from pathlib import Path
from typing import Annotated

from typer import Option

from fewtrials.cli import options
from fewtrials.cli.output import Result


def resume(
    file: options.RunFile,
    steps: options.Steps = None,
    episodes: options.Episodes = None,
    env: options.EnvAgain = None,
    env_kwarg: options.EnvKwargs = None,
    out: Annotated[Path | None, Option(help="Go on in a new file, and leave RUN as it is.")] = None,
    overwrite: options.Overwrite = False,
    forbid: options.Forbid = None,
    fallback: options.Fallback = None,
    controller: options.Controller = None,
    advice: Annotated[
        str | None,
        Option(metavar="FILE.py:F", help="The run's advice function, to go on asking it."),
    ] = None,
    as_json: options.Json = False,
) -> Result:
    """Go on with a run.

    It takes that many more steps or episodes, or else what a stopped run had left to do.
    """
    from fewtrials.cli.progress import train_visibly
    from fewtrials.run.options import parse_budget
    from fewtrials.run.start import load
    from fewtrials.run.storage.journal import full_path

    in_place = out is None or full_path(out) == full_path(file)
    run = load(
        file,
        env,
        env_kwargs=options.keywords(env_kwarg),
        out=in_place,
        **options.given(forbid=forbid, fallback=fallback, controller=controller, advice=advice),
    )
    if steps is None and episodes is None:
        steps, episodes = run.parts.unspent()
    if not in_place:
        run.parts.aim_for(parse_budget(steps, episodes))
        run.write_to(out, overwrite, draft=True)
    return train_visibly(run, steps, episodes, out or file)
