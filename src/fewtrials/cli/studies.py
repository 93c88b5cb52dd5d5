"""What the commands that run studies share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from fewtrials.cli.options import split_settings
from fewtrials.cli.output import Result

if TYPE_CHECKING:
    from fewtrials.study.reporting.report import Report

Seeds = Annotated[int | None, Option(help="How many seeds.")]
FirstSeed = Annotated[int | None, Option("--seed", help="The first seed; 0 unless given.")]
Workers = Annotated[int | None, Option(help="Processes; by default one for each core.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Folder = Annotated[
    Path | None, Option("--out", help="The folder for the report and the finished runs.")
]
Format = Annotated[
    Literal["csv", "parquet"] | None, Option(help="Of the tables' files; csv by default.")
]


def result(report: "Report") -> Result:
    return Result(f"{report}\nThe report is {report.page}", report.data() | {"report": report.page})


def split_repeated(words: list[str]) -> tuple[list[str], dict[str, Any]]:
    """The plain arguments and the settings. One that is given several times is a list."""
    starts = [0, *(place for place, word in enumerate(words) if word.startswith("--"))]
    plain: list[str] = []
    found: dict[str, list[Any]] = {}
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        more, settings = split_settings(words[start:end])
        plain += more
        for name, value in settings.items():
            found.setdefault(name, []).append(value)
    return plain, {name: values if len(values) > 1 else values[0] for name, values in found.items()}
