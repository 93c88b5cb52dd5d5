"""What every study's report ends with: the runs that failed, and where the others came from."""

from fewtrials.errors import FewtrialsError
from fewtrials.study.reporting.report import Report
from fewtrials.study.running.identity import software
from fewtrials.study.running.runner import Runner


def require_results(runner: Runner) -> None:
    if runner.failures and not runner.new + runner.kept:
        raise FewtrialsError(f"Every run failed. The first: {runner.failures[0]['error']}")


def add_account(report: Report, runner: Runner) -> None:
    failed = len(runner.failures)
    report.facts |= {"new": runner.new, "kept": runner.kept, "failed": failed}
    report.facts |= {"failures": runner.failures, "software": software()}
    report.heading("Runs")
    report.table("failures", "Runs that failed. They are tried again next time.", runner.failures)
    report.say(f"{runner.new:,} new runs, {runner.kept:,} kept from before, {failed:,} failed.")
    report.say(f"Made with {software()}.")
