"""The command `fewtrials`."""

import importlib
import pkgutil

import typer

from fewtrials.cli import commands
from fewtrials.cli.output import reported


def application() -> typer.Typer:
    app = typer.Typer(
        help="Learn a controller from as few real trials as possible.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        # A command that takes agents' settings reads the options that it does not know itself.
        lenient = {"ignore_unknown_options": getattr(module, "TAKES_SETTINGS", False)}
        app.command(found.name, context_settings=lenient)(reported(getattr(module, found.name)))
    return app


def main() -> None:
    application()(prog_name="fewtrials")
