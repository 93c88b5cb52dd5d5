import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from fewtrials.cli import options
from fewtrials.cli.output import Result, say
from fewtrials.errors import FewtrialsError

if TYPE_CHECKING:
    from fewtrials.run.run import Run

TAKES_SETTINGS = True


def teach(
    words: Annotated[
        list[str],
        Argument(
            metavar="ENV|RUN [--SETTING VALUE]...",
            help="An id, module:Id or file.py:factory; or a run file, to go on with its lesson.",
        ),
    ],
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    step_ms: Annotated[int | None, Option(help="How long a step lasts; by default 150.")] = None,
    reward: Annotated[bool, Option("--reward", help="Learn from reward too.")] = False,
    action_names: Annotated[
        str | None, Option(metavar="A,B,...", help="What the page calls the actions.")
    ] = None,
    aim: Annotated[str | None, Option(help="A sentence on what the agent should do.")] = None,
    practice_steps: Annotated[
        int | None, Option(help="How long it practises alone; by default 10,000.")
    ] = None,
    participant: Annotated[str | None, Option(help="An id to store with each press.")] = None,
    locked: Annotated[
        bool, Option("--locked", help="Hide the controls and the agent's opinions.")
    ] = False,
    episodes: Annotated[int | None, Option(help="End the lesson after that many.")] = None,
    replay: Annotated[bool, Option("--replay", help="Play a run file's lesson again.")] = False,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int | None, Option(help="By default 8765, or any free one.")] = None,
    no_open: Annotated[bool, Option("--no-open", help="Only print the address.")] = False,
    env: options.EnvAgain = None,
    env_kwarg: options.EnvKwargs = None,
    forbid: options.Forbid = None,
    fallback: options.Fallback = None,
    as_json: options.Json = False,
) -> Result:
    """Teach an agent in the browser, with two buttons.

    Ctrl-C ends the lesson. For a new one, every setting of `fewtrials settings tamer` is an option
    too, such as --seed 3.
    """
    from fewtrials.settings import parse
    from fewtrials.teach import hosting, opening, server
    from fewtrials.teach.plan import Plan

    plain, settings = options.split_settings(words)
    subject = options.only(plain, "environment or run file")
    given = options.given(
        step_ms=step_ms,
        reward=reward,
        action_names=action_names,
        aim=aim,
        practice_steps=practice_steps,
        participant=participant,
        locked=locked,
        episodes=episodes,
    )
    plan = parse(Plan, given)
    keywords = options.given(forbid=forbid, fallback=fallback)
    keywords["env_kwargs"] = options.keywords(env_kwarg)
    goes_on = replay or subject.endswith(".ft") or Path(subject).is_file()
    if goes_on and settings:
        raise FewtrialsError(f"A run keeps its settings. Leave out {', '.join(settings)}.")
    if replay and out:
        raise FewtrialsError("A replay writes nothing. Leave out --out.")
    if env and not goes_on:
        raise FewtrialsError(f"--env goes with a run file, and there is none named {subject}.")
    file = out or (Path(subject) if goes_on else options.new_file(subject))

    def announce(address: str) -> None:
        print(f"Open this address in a browser:\n\n    {address}\n", flush=True)
        say(server.advice_on(host, listener))
        say(f"{'Replaying' if replay else 'Saving as you go in'} {file}. Ctrl-C ends it.")
        if not no_open:
            hosting.open_browser(address)

    with server.listen(host, port) as listener:
        say("Getting ready...")
        if replay:
            run, show = opening.replay(file, env, plan, keywords)
        elif goes_on:
            run, show = opening.old_lesson(Path(subject), env, plan, file, overwrite, keywords)
        else:
            run, show = opening.new_lesson(subject, plan, file, overwrite, keywords | settings)
        with run:
            hosting.host(show, plan, listener, host, announce)
    if not run.steps and not goes_on and out is None:
        file.unlink()
        return Result("No step was taken, so nothing was saved.", _counts(run) | {"out": None})
    safety = _flags(forbid=forbid, fallback=fallback)
    wording = _flags(action_names=action_names, aim=aim, participant=participant)
    lines = [", ".join(f"{name}: {count:,}" for name, count in _counts(run).items()).capitalize()]
    if not replay:
        lines += _next_steps(run, file, safety, wording)
    return Result("\n".join(lines), _counts(run) | {"out": file})


def _counts(run: "Run") -> dict[str, Any]:
    presses = sum(not press.undone for press in run.parts.memory.presses)
    return {"steps": run.steps, "episodes": run.episodes, "presses": presses}


def _flags(**values: str | None) -> list[str]:
    given = {name.replace("_", "-"): value for name, value in values.items() if value is not None}
    return [word for name, value in given.items() for word in (f"--{name}", value)]


def _next_steps(run: "Run", file: Path, safety: list[str], wording: list[str]) -> list[str]:
    """Commands that repeat what the file does not hold, or what `train` does not read from it."""
    recipe = run.parts.recipe
    env = recipe.name or "ENV"
    teach = [str(file), *_flags(env=None if recipe.is_registered() else env), *safety, *wording]
    made = [f"--env-kwarg={name}={value!r}" for name, value in recipe.keywords.items()]
    train = [env, *made, *safety, "--advice", str(file), "--episodes", "20"]
    return [
        f"Saved in {file}",
        f"To teach more:  fewtrials teach {shlex.join(teach)}",
        f"To train on it: fewtrials train {shlex.join(train)}",
    ]
