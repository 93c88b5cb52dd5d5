import dataclasses
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fewtrials.agents import AGENTS
from fewtrials.cli import options
from fewtrials.cli.output import Result
from fewtrials.errors import FewtrialsError

TAKES_SETTINGS = True

Columns = Annotated[
    str | None, Option(metavar="NAME,...", help="Its column or columns, if not the usual.")
]
Flag = Annotated[str | None, Option(metavar="NAME", help="Its column, if not the usual.")]


def fit(
    words: Annotated[
        list[str],
        Argument(
            metavar="LOG... [--SETTING VALUE]...",
            help="CSV, TSV, Parquet, JSON Lines, a Minari data set or a run file.",
        ),
    ],
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    agent: Annotated[str | None, Option(help=f"One of: {', '.join(AGENTS)}.")] = None,
    state: Columns = None,
    next_state: Columns = None,
    action: Columns = None,
    reward: Flag = None,
    cost: Flag = None,
    terminated: Flag = None,
    truncated: Flag = None,
    episode: Flag = None,
    verbatim: Annotated[bool, Option("--verbatim", help="Take words just as written.")] = False,
    partial: Annotated[bool, Option("--partial", help="Accept part of a run's steps.")] = False,
    as_json: options.Json = False,
) -> Result:
    """Learn from logs, with no environment.

    A row is a transition (state, action, reward, next_state) or a time step of an episode.
    Further options: --step, --ignore, --ends, --numeric, --state-names, --action-names, --decimal
    and --encoding, and every setting, such as --discount 0.99.
    """
    from fewtrials.run.fit import fit as fitted

    logs, settings = options.split_settings(words)
    if not logs:
        raise FewtrialsError("Name a log, before any option that takes no value.")
    settings |= options.given(agent=agent, state=state, next_state=next_state, action=action)
    settings |= options.given(reward=reward, cost=cost, episode=episode)
    settings |= options.given(terminated=terminated, truncated=truncated)
    file = out or options.new_file(Path(logs[0]).name.partition(".")[0])
    run = fitted(
        *logs, out=file, overwrite=overwrite, verbatim=verbatim, partial=partial, **settings
    )
    summary, reading = run.summary(), run.parts.origin.reading if run.parts.origin else []
    data = dataclasses.asdict(summary) | {"reading": reading, "out": file}
    lines = [*reading, f"Agent: {summary.agent}", str(summary), f"Saved in {file}"]
    return Result("\n".join(lines), data)
