"""Puts the report of one run together."""

import dataclasses
from typing import Any

from fewtrials.errors import FewtrialsError
from fewtrials.run.run import Run
from fewtrials.settings import declared
from fewtrials.study.portrait.animation import animation, renders
from fewtrials.study.portrait.charts import add_curves, add_maps
from fewtrials.study.portrait.maps import maps_of
from fewtrials.study.reporting.report import Report
from fewtrials.study.reporting.tables import Table
from fewtrials.study.running.work import explained


def portrait(run: Run, name: str) -> Report:
    """The run must be a loaded copy: its environment is made to render, and plays an episode."""
    parts, memory = run.parts, run.parts.memory
    report = Report(
        " on ".join(filter(None, (f"{name}: {parts.settings.agent}", parts.recipe.name)))
    )
    parts.settle()
    counts = dataclasses.asdict(run.summary())
    report.facts |= counts
    report.table("summary", "", [_figures(counts)])
    if counts["coverage"]:
        report.table("log", "What the log covers.", [_figures(counts["coverage"])])
    for note in counts["notes"]:
        report.say(note)
    _find_environment(run, report)
    if memory.finished:
        add_curves(report, memory)
    if memory.stored:
        partial = f"Visits are those of {memory.stored:,} stored steps." * (
            memory.stored < run.steps
        )
        inner = run.env and run.env.unwrapped
        add_maps(report, maps_of(parts, inner), lambda action: _action_name(run, action), partial)
    _add_animation(run, report)
    report.heading("Settings")
    report.table("settings", "Settings that differ from their defaults.", _changed_settings(run))
    columns: dict[str, Any] = {"steps": memory.episodes.steps, "length": memory.episodes.length}
    columns["return"] = memory.episodes.total
    report.tables["episodes"] = Table("episodes", "A row for each finished episode.", columns)
    return report


def _figures(facts: dict[str, Any]) -> dict[str, Any]:
    return {name: fact for name, fact in facts.items() if isinstance(fact, str | int | float)}


def _find_environment(run: Run, report: Report) -> None:
    recipe = run.parts.recipe
    if run.env is None and recipe.is_registered():
        try:
            run.attach(str(recipe.name))
        except FewtrialsError as error:
            report.say(str(error))


def _add_animation(run: Run, report: Report) -> None:
    if run.env is None:
        report.say(f"There is no animation. {run.parts.recipe.how_to_name()}")
    elif not renders(run.env):
        report.say("There is no animation, because the environment does not render to rgb_array.")
    else:
        try:
            report.blocks.append(animation(run, run.env))
        except Exception as error:  # the rest of the report is still worth having
            report.say(f"There is no animation: {explained(error)}")


def _action_name(run: Run, action: int) -> str:
    names = getattr(run.env and run.env.unwrapped, "action_names", ())
    if len(names) == run.parts.actions.count:
        return str(names[action])
    decoded = run.parts.actions.decode(action)
    return decoded if isinstance(decoded, str) else f"action {decoded}"


def _changed_settings(run: Run) -> list[dict[str, Any]]:
    return [
        {"setting": name, "value": str(getattr(settings, name))}
        for settings in (run.parts.settings, run.parts.agent_settings)
        for name, field in declared(settings).items()
        if name == "seed" or getattr(settings, name) != field.default
    ]
