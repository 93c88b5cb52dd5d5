import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some
from scipy import stats

from fewtrials.study import statistics

samples = some.lists(some.integers(-5, 5).map(float), min_size=2, max_size=12)

# Each draws scores for that many seeds. The last is a task that most seeds solve and some fail.
SHAPES = {
    "normal": lambda random, n: random.normal(size=n),
    "skewed": lambda random, n: random.lognormal(size=n),
    "split": lambda random, n: np.where(random.random(n) < 0.7, 500, 100) + random.normal(size=n),
}


def coverage(estimate, truth, trials=400):
    random = np.random.default_rng(1)
    found = [estimate(random) for _ in range(trials)]
    return np.mean([each.low <= truth <= each.high for each in found])


def test_the_interquartile_mean_drops_a_quarter_at_each_end():
    assert statistics.interquartile_mean([-900, 1, 2, 3], [4, 5, 6, 900]).value == 3.5


@given(samples, samples)
def test_estimates_equal_scipys(first, second):
    pair = [(first, second)]
    assert statistics.interquartile_mean(first).value == pytest.approx(stats.trim_mean(first, 0.25))
    wins = np.mean([(a > b) + (a == b) / 2 for a in first for b in second])
    assert statistics.improvement(pair).value == pytest.approx(wins)
    flags = np.array(first) > 0
    wilson = stats.binomtest(int(flags.sum()), len(flags)).proportion_ci(method="wilson")
    assert statistics.share(flags)[1:] == pytest.approx(wilson, abs=1e-9)


def test_tests_and_differences_equal_scipys():
    first, second = np.random.default_rng(0).normal([[0.0], [1.0]], [[1.0], [3.0]], (2, 12))
    reference = stats.mannwhitneyu(first, second, method="asymptotic").pvalue
    assert statistics.p_value([(first, second)]) == pytest.approx(reference)
    tied = [500] * 10, [500] * 5 + [90, 90, 120, 200, 310]
    assert statistics.p_value([tied]) == pytest.approx(stats.mannwhitneyu(*tied).pvalue)
    assert statistics.p_value([([1, 1], [1, 1])]) == 1
    welch = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert statistics.difference(first, second)[1:] == pytest.approx(welch)
    assert statistics.mean(first)[1:] == pytest.approx(
        stats.ttest_1samp(first, 0).confidence_interval()
    )


def test_holms_correction():
    assert statistics.holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    assert statistics.holm([0.01, 0.02], tests=10) == pytest.approx([0.1, 0.18])


def test_runs_that_never_got_there_count_as_such():
    steps = [10, 20, 30, 40, 50, 60] + [math.inf] * 4
    assert statistics.median(steps) == (55, 20, math.inf)  # the 2nd and 9th of ten
    assert statistics.median(steps + [math.inf] * 3).value == math.inf


def test_three_seeds_prove_nothing_even_if_they_do_not_overlap():
    pair = [([4, 5, 6], [1, 2, 3])]
    assert statistics.improvement(pair).low < 0.51
    assert statistics.p_value(pair) > 0.05


@pytest.mark.parametrize("shape", SHAPES)
def test_intervals_cover_the_truth_with_ten_seeds(shape):
    draw = SHAPES[shape]
    many, more = draw(np.random.default_rng(0), 400_000).reshape(2, -1)
    middle, chance = stats.trim_mean(many, 0.25), np.mean(many + 1 > more)
    covered = [
        coverage(lambda r: statistics.interquartile_mean(draw(r, 10)), middle),
        coverage(lambda r: statistics.median(draw(r, 10)), np.median(many)),
        coverage(lambda r: statistics.improvement([(draw(r, 10) + 1, draw(r, 10))]), chance),
    ]
    assert all(0.92 <= share < 1 for share in covered), covered


def test_plain_percentiles_cover_too_little_with_five_seeds():
    def estimate(expand):
        return lambda random: statistics.interquartile_mean(random.normal(size=5), expand=expand)

    assert coverage(estimate(False), 0, 1500) < 0.92 < coverage(estimate(True), 0, 1500)


def test_the_estimates_equal_rliables():
    library, metrics = (pytest.importorskip(f"rliable.{name}") for name in ("library", "metrics"))
    first, second = np.random.default_rng(0).lognormal([[[0.3]], [[0.0]]], 1, (2, 20, 4))
    values, bounds = library.get_interval_estimates(
        {"first": first}, lambda scores: np.array([metrics.aggregate_iqm(scores)]), reps=5000
    )
    ours = statistics.interquartile_mean(*first.T, expand=False)
    assert ours.value == pytest.approx(values["first"][0])
    assert ours[1:] == pytest.approx(bounds["first"].ravel(), rel=0.03)
    values, bounds = library.get_interval_estimates(
        {"pair": (first, second)}, metrics.probability_of_improvement, reps=500
    )
    ours = statistics.improvement(list(zip(first.T, second.T, strict=True)))
    assert ours.value == pytest.approx(float(np.ravel(values["pair"])[0]))
    assert ours[1:] == pytest.approx(bounds["pair"].ravel(), abs=0.02)
