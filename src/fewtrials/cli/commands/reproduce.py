from pathlib import Path
from typing import Annotated

from typer import Argument

from fewtrials.cli import options, studies
from fewtrials.cli.output import Result
from fewtrials.study.experiments import EXPERIMENTS

TAKES_SETTINGS = True


def reproduce(
    words: Annotated[
        list[str],
        Argument(metavar="NAME [--OPTION VALUE]...", help=f"One of: {', '.join(EXPERIMENTS)}."),
    ],
    seeds: studies.Seeds = None,
    seed: studies.FirstSeed = None,
    workers: studies.Workers = None,
    cluster: studies.Cluster = None,
    out: studies.Folder = None,
    format: studies.Format = None,
    as_json: options.Json = False,
) -> Result:
    """Run an experiment of the two papers.

    tamer-rl uses simulated teachers, unless --advice FILE is given twice.
    """
    from fewtrials.study import reproduce as experiments

    plain, own = studies.split_repeated(words)
    name = options.only(plain, "experiment")
    folder = out or Path(f"{name}-results")
    own |= options.given(seeds=seeds, seed=seed)
    report = experiments.reproduce(
        name, own, folder, workers=workers, cluster=cluster, progress=True
    )
    report.write(folder, format or "csv")
    return studies.result(report)
