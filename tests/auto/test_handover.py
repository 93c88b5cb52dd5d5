"""When the numeric method is judged to fall short."""

from types import SimpleNamespace

import numpy as np
import pytest

from fewtrials.agents.auto.handover import _falls_short
from fewtrials.memory.episodes import CUT, TERMINATED, TRUNCATED, Episodes


@pytest.mark.parametrize(
    ("failing_steps", "ending", "unexplained", "short"),
    [
        (10, TRUNCATED, 0.0, False),
        (100, TRUNCATED, 0.0, True),  # the good episode is long past
        (10, CUT, 0.0, True),  # it was not whole
        (10, TRUNCATED, 0.5, True),  # the model fits poorly
    ],
)
def test_quick_failures_are_excused_just_after_a_good_episode(
    failing_steps, ending, unexplained, short
):
    lengths = np.array([1000] * 2 + [failing_steps] * 5)
    endings = np.array([ending] * 2 + [TERMINATED] * 5, np.uint8)
    episodes = Episodes(lengths.cumsum(), lengths, 1.0 * lengths, np.ones(7), endings)
    numeric = SimpleNamespace(
        memory=SimpleNamespace(episodes=episodes, stored=lengths.sum()),
        trials=np.array([(row, 1000.0, 500.0) for row in range(2, 7)]),
        unexplained=unexplained,
    )
    assert _falls_short(numeric) == short
