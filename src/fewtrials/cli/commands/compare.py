import gc
import hashlib
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fewtrials.agents import AGENTS
from fewtrials.cli import options, studies
from fewtrials.cli.output import Result
from fewtrials.errors import FewtrialsError

TAKES_SETTINGS = True


def compare(
    words: Annotated[
        list[str],
        Argument(
            metavar="STUDY.toml | ENV... [--SETTING VALUE]...",
            help="A study file, or one or more environments.",
        ),
    ],
    agent: Annotated[
        list[str] | None, Option(help=f"Repeat it for each of: {', '.join(AGENTS)}.")
    ] = None,
    seeds: studies.Seeds = None,
    seed: studies.FirstSeed = None,
    steps: options.Steps = None,
    episodes: options.Episodes = None,
    mark: Annotated[
        float | None, Option(help="The return that counts as solved; by default the task's own.")
    ] = None,
    env_kwarg: options.EnvKwargs = None,
    workers: studies.Workers = None,
    cluster: studies.Cluster = None,
    out: studies.Folder = None,
    format: studies.Format = None,
    as_json: options.Json = False,
) -> Result:
    """Compare agents over many seeds, and say how sure the result is.

    Every key of a study file is an option too, such as --checkpoints 40 or --discount 0.99. A
    setting that is given several times is swept. Run it again with more seeds, or after an
    interruption, and only the missing runs are done.
    """
    from fewtrials.study import compare as comparing

    gc.freeze()  # or collecting the libraries' objects holds up the exit for 0.3 s
    plain, keys = studies.split_repeated(words)
    keys |= options.given(agents=agent or None, steps=steps, episodes=episodes)
    keys |= options.given(env_kwargs=options.keywords(env_kwarg) or None)
    study: Any = plain
    if any(map(comparing.is_study_file, plain)):
        study = options.only(plain, "study file")
    elif not plain:
        raise FewtrialsError("Name a study file or an environment.")
    else:
        out = out or _folder_for(plain, keys)
    keys |= options.given(seeds=seeds, seed=seed, mark=mark, out=out, format=format)
    report = comparing.compare(study, workers=workers, cluster=cluster, **keys)
    return studies.result(report)


def _folder_for(tasks: list[str], keys: dict[str, Any]) -> Path:
    """The same comparison finds its runs again, and another does not replace its report."""
    digest = hashlib.sha256(repr((tasks, sorted(keys.items()))).encode()).hexdigest()
    return Path(f"comparison-{digest[:6]}")
