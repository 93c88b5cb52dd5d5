from typing import Annotated

from typer import Argument, Option

from fewtrials.agents import AGENTS
from fewtrials.cli import options
from fewtrials.cli.output import Result, say

TAKES_SETTINGS = True


def train(
    words: Annotated[
        list[str],
        Argument(metavar="ENV [--SETTING VALUE]...", help="An id, module:Id or file.py:factory."),
    ],
    steps: options.Steps = None,
    episodes: options.Episodes = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    agent: Annotated[
        str | None, Option(help=f"One of: {', '.join(AGENTS)}. By default auto.")
    ] = None,
    advice: Annotated[
        str | None,
        Option(help="A taught run file, a Knox model, or file.py:F(observation, action)."),
    ] = None,
    technique: Annotated[
        str | None, Option(help="How sarsa or q-learning uses the advice: 1 to 8, or a name.")
    ] = None,
    seed: Annotated[int, Option(help="The same seed gives the same run.")] = 0,
    restore: Annotated[bool, Option("--restore", help="Let the agent return to states.")] = False,
    env_kwarg: options.EnvKwargs = None,
    forbid: options.Forbid = None,
    fallback: options.Fallback = None,
    controller: options.Controller = None,
    as_json: options.Json = False,
) -> Result:
    """Learn in a Gymnasium environment.

    Every setting is an option too, such as --values tiles or --discount 0.99.
    `fewtrials settings AGENT` lists them.
    """
    from fewtrials.cli.progress import train_visibly
    from fewtrials.run.options import parse_budget
    from fewtrials.run.start import prepare

    plain, settings = options.split_settings(words)
    env = options.only(plain, "environment")
    budget = parse_budget(steps, episodes)
    file = out or options.new_file(env)
    settings |= options.given(forbid=forbid, fallback=fallback, controller=controller)
    settings |= options.given(agent=agent, advice=advice, technique=technique)
    settings |= {"seed": seed, "restore": restore}
    keywords = options.keywords(env_kwarg)
    run = prepare(env, budget, env_kwargs=keywords, out=file, overwrite=overwrite, **settings)
    if out is None:
        say(f"Writing to {file}")
    return train_visibly(run, steps, episodes, file)
