from typing import Annotated

from typer import Argument

from fewtrials.agents import AGENTS, agent_class
from fewtrials.cli import options
from fewtrials.cli.output import Result
from fewtrials.settings import declared


def settings(
    agent: Annotated[str, Argument(help=f"One of: {', '.join(AGENTS)}.")] = "auto",
    as_json: options.Json = False,
) -> Result:
    """List an agent's settings, with their defaults."""
    from fewtrials.run.options import RunSettings

    fields = declared(RunSettings) | declared(agent_class(agent).Settings)
    lines, data = [], {}
    for name, field in fields.items():
        choices = field.metadata["choices"]
        text = field.metadata["help"] + (f" One of: {', '.join(choices)}." if choices else "")
        default = "" if field.default is None else f" [{field.default}]"
        lines.append(f"--{name.replace('_', '-'):24}{text}{default}")
        data[name] = {"default": field.default, "help": text}
    return Result("\n".join(lines), data)
