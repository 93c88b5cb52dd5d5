from pathlib import Path
from typing import Annotated

from typer import Option

from fewtrials.cli import options, studies
from fewtrials.cli.output import Result
from fewtrials.errors import FewtrialsError


def report(
    file: options.RunFile,
    out: Annotated[
        Path | None,
        Option(help="A folder for the page, figures and tables, or FILE.html for the page alone."),
    ] = None,
    overwrite: options.Overwrite = False,
    env: options.EnvAgain = None,
    env_kwarg: options.EnvKwargs = None,
    forbid: options.Forbid = None,
    fallback: options.Fallback = None,
    format: studies.Format = None,
    as_json: options.Json = False,
) -> Result:
    """Make a page about one run: curve, counts, maps and an animation.

    The run file stays as it is.
    """
    from fewtrials.run.start import load
    from fewtrials.study.folder import RUNS
    from fewtrials.study.portrait.portrait import portrait

    out = out or file.with_name(f"{file.stem}-report")
    page_alone = out.suffix.lower() in (".html", ".htm")
    if not overwrite and (taken := out if page_alone else out / RUNS).exists():
        raise FewtrialsError(f"{taken} exists. Choose another --out, or add --overwrite.")
    functions = options.given(forbid=forbid, fallback=fallback)
    run = load(file, env, env_kwargs=options.keywords(env_kwarg), out=False, **functions)
    made = portrait(run, file.name)
    if page_alone:
        made.write_page(out)
    else:
        made.write(out, format or "csv", overwrite)
    return studies.result(made)
