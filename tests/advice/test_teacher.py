import numpy as np
import pytest
from gymnasium.spaces import Discrete
from toys import Corridor

import fewtrials as ft


def watched(action, steps=4000, **habits):
    """The presses of a teacher who likes action 1, for an agent that is made to take `action`."""
    teacher = ft.SimulatedTeacher(lambda observation: 1, **habits)
    run = ft.Run(Discrete(12), Discrete(2), agent="tamer", teacher=teacher)
    for _ in range(steps):
        run.act(0)
        run.observe(0.0, 0, executed=action)
    return np.array([press[:2] for press in run.presses]).reshape(-1, 2).T


def test_rate_and_error_are_shares_of_steps_and_of_presses():
    _, values = watched(1, rate=0.3, error=0.1)
    assert len(values) == pytest.approx(1200, abs=100)
    assert np.mean(values < 0) == pytest.approx(0.1, abs=0.03)


def test_bias_withholds_blame_and_never_praise():
    habits = {"rate": 1, "error": 0, "bias": 0.75, "delay": 0}
    assert len(watched(1, 400, **habits)[0]) == 400
    assert len(watched(0, 400, **habits)[0]) == pytest.approx(100, abs=30)


def test_fatigue_lowers_the_rate_by_the_minute():
    times, _ = watched(1, 1200, rate=1, fatigue=0.5, step_seconds=0.1)
    first_minute = 600 * 0.5 / np.log(2)
    assert np.histogram(times, [0, 60, 120])[0] == pytest.approx(
        [1, 0.5] * np.array(first_minute), abs=40
    )


def test_a_press_follows_its_step_by_the_delay():
    times, _ = watched(1, 300, rate=1, delay=(2, 5), step_seconds=100)
    lateness = times - 100 * np.arange(len(times))
    assert lateness.min() >= 2 and lateness.max() <= 105
    assert watched(1, 300, rate=1, delay=3, step_seconds=0.125)[0][:50] // 0.125 == pytest.approx(
        24 + np.arange(50)
    )


def best_of_five(seed, error):
    teacher = ft.SimulatedTeacher(lambda state: 2 if state[1] > 0 else 0, error=error)
    run = ft.train("MountainCar-v0", episodes=5, seed=seed, agent="tamer", teacher=teacher)
    return run.episode_log.length.min()


def test_a_late_and_fallible_teacher_gets_the_car_up_and_a_random_one_does_not():
    assert np.mean([best_of_five(seed, 0.1) < 130 for seed in range(20)]) >= 0.9
    assert np.mean([best_of_five(seed, 0.5) < 130 for seed in range(10)]) <= 0.2


@pytest.mark.parametrize("seed", range(3))
def test_practice_alone_does_not_undo_the_lesson(seed):
    teacher = ft.SimulatedTeacher(lambda state: 2 if state[1] > 0 else 0)
    run = ft.train("MountainCar-v0", episodes=5, seed=seed, agent="tamer", teacher=teacher)
    run.teaching, run.practising = False, True
    assert run.train(episodes=60).episode_log.length[-30:].mean() < 130


@pytest.mark.parametrize(("step_seconds", "share"), [(1, 0.6), (0.15, 0.9)])
def test_teaching_while_it_learns_from_reward_saves_steps(step_seconds, share):
    def steps(teacher):
        settings = {"episodes": 5, "agent": "sarsa", "teacher": teacher}
        return np.median([ft.train(Corridor(11), seed=n, **settings).steps for n in range(21)])

    teacher = ft.SimulatedTeacher(lambda state: 1, rate=0.6, step_seconds=step_seconds)
    assert steps(teacher) < share * steps(None)


def test_a_seed_fixes_the_lesson_and_the_clock_goes_on_after_loading(tmp_path):
    teacher = ft.SimulatedTeacher(lambda state: 1)
    first = ft.train(Corridor(11), 100, agent="tamer", teacher=teacher, out=tmp_path / "run.ft")
    assert first.presses == ft.train(Corridor(11), 100, agent="tamer", teacher=teacher).presses
    resumed = ft.load(tmp_path / "run.ft", Corridor(11), teacher=teacher).train(100)
    assert resumed.step_log.started == pytest.approx(0.15 * np.arange(200))
    assert len(resumed.presses) > len(first.presses)


@pytest.mark.parametrize("habits", [{"rate": 2}, {"delay": (3, 1)}, {"speed": 1}])
def test_impossible_habits_are_refused(habits):
    with pytest.raises(ft.FewtrialsError):
        ft.SimulatedTeacher(lambda state: 1, **habits)
