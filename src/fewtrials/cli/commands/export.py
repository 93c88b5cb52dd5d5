from typing import Annotated

from typer import Option

from fewtrials.cli import options
from fewtrials.cli.output import Result
from fewtrials.errors import FewtrialsError


def export(
    file: options.RunFile,
    to: Annotated[
        str,
        Option(
            metavar="FILE",
            help="A .csv, .tsv, .parquet, .jsonl or .py file; a folder or minari:ID for Minari.",
        ),
    ],
    policy: Annotated[bool, Option("--policy", help="Write the policy as a table.")] = False,
    presses: Annotated[bool, Option("--presses", help="Write a teacher's presses.")] = False,
    form: Annotated[str | None, Option("--format", help="If the suffix does not tell.")] = None,
    partial: Annotated[bool, Option("--partial", help="Accept part of the steps.")] = False,
    overwrite: options.Overwrite = False,
    forbid: options.Forbid = None,
    fallback: options.Fallback = None,
    as_json: options.Json = False,
) -> Result:
    """Write a run's steps, or its policy.

    A .py file gets the policy, and needs only NumPy to run.
    """
    from fewtrials.run.export.files import export as write
    from fewtrials.run.start import load

    if policy and presses:
        raise FewtrialsError("A file holds the policy or the presses. Export one at a time.")
    run = load(file, out=False, **options.given(forbid=forbid, fallback=fallback))
    asked = "policy" if policy else "presses" if presses else None
    path, what = write(run.parts, to, asked, form, overwrite, partial)
    stored = run.parts.memory.stored
    content = f"{stored:,} of the run's {run.steps:,} steps" if what == "steps" else f"the {what}"
    return Result(f"Wrote {content} to {path}", {"out": path, "content": what, "steps": stored})
