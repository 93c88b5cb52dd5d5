import math

import pytest

from fewtrials.study.reporting.tables import shown
from fewtrials.study.statistics import Estimate


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (Estimate(1 / 3, 0.25, 2 / 3), "0.333 [0.25, 0.667]"),
        (Estimate(5000.31, 5000.21, 5000.42), "5,000.3 [5,000.2, 5,000.4]"),
        (Estimate(0.99971, 0.99962, 0.99983), "0.9997 [0.9996, 0.9998]"),
        (Estimate(500.0, 500.0, 500.0), "500 [500, 500]"),
        (Estimate(math.inf, 300.0, math.inf), "never [300, never]"),
        (Estimate(2 / 3), "0.667"),
        (0.9995, "0.9995"),
    ],
)
def test_rounding_hides_no_interval_and_no_setting(cell, text):
    assert shown(cell) == text
