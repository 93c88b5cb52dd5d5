import pytest

from fewtrials.study.experiments.tamer_rl.claims import verdict
from fewtrials.study.reproduce import reproduce
from fewtrials.study.statistics import Estimate


@pytest.fixture(scope="module")
def report():
    return reproduce("tamer-rl", {"seeds": 3, "episodes": 10}, None, workers=0)


def early_returns(report, agent):
    return [row["cumulative"] for row in report["runs"] if row["agent"] == agent]


def test_every_agent_is_run_from_both_starts_with_both_simulated_teachers(report):
    assert len(report["runs"]) == (9 + 2) * 2 * 2 * 3
    assert all(row["advice"].startswith("simulated") for row in report["runs"])


def test_with_shared_features_techniques_3_and_4_make_the_same_runs(report):
    assert early_returns(report, "3") == early_returns(report, "4") != early_returns(report, "3b")


@pytest.mark.parametrize("technique", ["6", "7"])
def test_advice_that_steers_the_choice_saves_the_first_episodes(report, technique):
    assert min(early_returns(report, technique)) > max(early_returns(report, "SARSA(λ) alone"))


def test_a_claim_holds_only_if_every_interval_is_on_its_side():
    ahead, open_, behind = Estimate(2, 1, 3), Estimate(1, -1, 3), Estimate(-2, -3, -1)
    cases = [ahead, ahead], [ahead, open_], [open_, behind], [Estimate(5)]
    assert [verdict(leads) for leads in cases] == ["held", "undecided", "failed", "undecided"]
