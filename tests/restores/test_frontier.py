import pytest

from fewtrials.study.experiments.maze_trial import MazeTrial


@pytest.mark.parametrize("seed", [12, 13, 14])
def test_a_frontier_at_the_time_limit_does_not_hold_the_agent(seed):
    trial = MazeTrial(seed, 0, {"restore": True})
    assert not all(trial.arrivals())
    trial.train_until(2000)
    assert all(trial.arrivals())
