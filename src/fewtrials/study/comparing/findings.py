"""The report of a comparison."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fewtrials.study import statistics
from fewtrials.study.comparing import verdicts
from fewtrials.study.comparing.charts import Charts
from fewtrials.study.comparing.plan import Plan
from fewtrials.study.comparing.scores import Scores
from fewtrials.study.comparing.tasks import Task
from fewtrials.study.comparing.verdicts import ALL_TASKS, MEASURES, Field
from fewtrials.study.reporting.report import Report
from fewtrials.study.reporting.tables import Table

FEW_SEEDS = 6
COUNTS = ("episodes", "failures", "restores", "evaluation_steps")


def findings(plan: Plan, cells: Sequence[Scores], sweeps: list[dict[str, Any]]) -> Report:
    report = Report(plan.settings.title or _title(plan))
    field: Field = {}
    for scores in cells:
        field.setdefault(scores.agent, []).append(scores)
    scopes = _duels_by_scope(plan, field) if len(field) > 1 else []
    for scope, duels in scopes:
        report.say(verdicts.sentences(scope, duels))
    report.facts["best"] = verdicts.winner(scopes[0][1]) if scopes else None
    heads = dict.fromkeys(("task", "agent", "settings") if sweeps else ())
    summary = [heads | {**scores.results.labels} | scores.summary() for scores in cells]
    report.table("summary", _summary_caption(plan), summary)
    _add_cautions(report, plan, cells)
    charts = Charts(report, field, verdicts.ranked(field, "final_return"))
    charts.learning_curves()
    charts.steps_to_mark()
    charts.final_returns(summary)
    if len(plan.tasks) > 1:
        _add_overall(report, field)
    if scopes:
        _add_duels(report, scopes)
        charts.improvement(*scopes[0])
    if sweeps:
        _add_sweeps(report, plan, sweeps)
    report.tables |= {table.name: table for table in (_runs(cells), _curves(cells))}
    return report


def _title(plan: Plan) -> str:
    def listed(names: list[str], what: str) -> str:
        return (
            ", ".join(names)
            if len(names) == 1 or len(", ".join(names)) < 60
            else f"{len(names):,} {what}s"
        )

    agents = listed([contender.name for contender in plan.contenders], "agent")
    return f"{agents} on {listed([task.name for task in plan.tasks], 'task')}"


def _duels_by_scope(plan: Plan, field: Field) -> list[tuple[str, list[verdicts.Duel]]]:
    scopes = [(ALL_TASKS, field)] if len(plan.tasks) > 1 else []
    for number, task in enumerate(plan.tasks):
        scopes.append((task.name, {agent: [field[agent][number]] for agent in field}))
    return [(scope, verdicts.duels(part)) for scope, part in scopes]


def _summary_caption(plan: Plan) -> str:
    caption = (
        "Interquartile means of the last checkpoint's return and of the mean over checkpoints, "
        "with 95% intervals."
    )
    if any(task.mark is not None for task in plan.tasks):
        caption += (
            '\n"Solved" is the share of seeds that end at the mark, "steps to mark" is a median, '
            'and "never" is how many seeds did not get there.'
        )
    return "\n".join([caption, *map(_terms, plan.tasks)])


def _terms(task: Task) -> str:
    budget = {"steps": task.schedule.steps, "episodes": task.schedule.episodes}
    length = " or ".join(f"{count:,} {unit}" for unit, count in budget.items() if count)
    mark = "" if task.mark is None else f", and the mark is {task.mark:g}"
    return f"A run on {task.name} takes {length}{mark}."


def _add_cautions(report: Report, plan: Plan, cells: Sequence[Scores]) -> None:
    if len(plan.seeds) < FEW_SEEDS:
        report.say(
            f"With fewer than {FEW_SEEDS} seeds a median has no interval, and the other intervals "
            "are too narrow. Add seeds: only the new ones are run."
        )
    if any(scores.results.errors for scores in cells):
        report.say("Failed runs are left out of the returns, and count as the worst elsewhere.")
    cut = dict.fromkeys(scores.task.name for scores in cells if scores.results["capped"].any())
    if cut:
        report.say(
            f"On {', '.join(cut)} some final episodes did not end and were cut. "
            "The key cap sets after how many steps."
        )


def _add_overall(report: Report, field: Field) -> None:
    spans = []
    for task in zip(*field.values(), strict=True):
        returns = np.concatenate([scores.returns.ravel() for scores in task])
        spans.append((returns.min(), np.ptp(returns) or 1.0) if len(returns) else (0.0, 1.0))
    rows = []
    for agent, cells in field.items():
        row: dict[str, Any] = {"agent": agent}
        for measure in MEASURES:
            scaled = [
                np.maximum(0, (scores.of_all(measure) - low) / span)
                for scores, (low, span) in zip(cells, spans, strict=True)
            ]
            row[measure] = statistics.interquartile_mean(*scaled)
        rows.append(row)
    report.heading("Over all tasks")
    caption = "Interquartile means, from 0 for a task's lowest score at any checkpoint to 1."
    report.table("overall", caption, rows)


def _add_duels(report: Report, scopes: list[tuple[str, list[verdicts.Duel]]]) -> None:
    report.heading("Agent against agent")
    caption = (
        "Improvement is the chance that a run of the agent beats one of the other.\n"
        "p is Mann and Whitney's, with Holm's correction for all pairs and measures on a task."
    )
    rows = [row for scope, duels in scopes for row in verdicts.rows(scope, duels)]
    report.table("comparisons", caption, rows)


def _add_sweeps(report: Report, plan: Plan, sweeps: list[dict[str, Any]]) -> None:
    report.heading("Sweeps")
    report.facts["tuning_seeds"] = list(plan.tuning_seeds)
    caption = (
        f"Settings were picked by {plan.settings.pick_by.replace('_', ' ')} on "
        f"{len(plan.tuning_seeds):,} seeds from {plan.tuning_seeds[0]:,}, which nothing above uses."
    )
    first = dict.fromkeys(key for row in sweeps for key in [*row][: [*row].index("picked")])
    report.table("sweep", caption, [first | row for row in sweeps])


def _runs(cells: Sequence[Scores]) -> Table:
    rows = []
    for scores in cells:
        columns = {
            "seed": list(scores.results.runs),
            "final_return": scores.final_return,
            "mean_return": scores.mean_return,
            "steps": scores.steps[:, -1],
            **{name: scores.results[name] for name in COUNTS},
        }
        if scores.task.mark is not None:
            columns["solved"] = scores.final_return >= scores.task.mark
            columns["steps_to_mark"] = scores.steps_to_mark
        for values in zip(*(np.asarray(cells).tolist() for cells in columns.values()), strict=True):
            rows.append(scores.labels | dict(zip(columns, values, strict=True)))
    return Table.of("runs", "A row for each finished run.", rows)


def _curves(cells: Sequence[Scores]) -> Table:
    columns: dict[str, list[Any]] = {"task": [], "agent": [], "seed": [], "steps": [], "return": []}
    for scores in cells:
        for key, label in scores.labels.items():
            columns[key] += [label] * scores.steps.size
        columns["seed"] += [seed for seed in scores.results.runs for _ in scores.steps[0]]
        columns["steps"] += scores.steps.ravel().tolist()
        columns["return"] += scores.returns.ravel().tolist()
    return Table("curves", "A row for each checkpoint of each run.", columns)
