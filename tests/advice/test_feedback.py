import math
import shutil
import threading

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from toys import Corridor

import fewtrials as ft
from fewtrials.advice.opinion import DOUBT, FADE

STATES = 12


def tamer(**settings):
    return ft.Run(Discrete(STATES), Discrete(2), **{"agent": "tamer"} | settings)


def walk(run, steps, seconds=0.15, start=0.0, action=1, reward=0.0):
    """Step n is in state n, from start + n × seconds on."""
    for number in range(steps):
        run.act(number % STATES, time=start + number * seconds)
        ended = start + (number + 1) * seconds
        run.observe(reward, (number + 1) % STATES, executed=action, time=ended)
    return run


def labels(run):
    rows, _, values = run.parts.advice.labels()
    return dict(zip(rows.tolist(), values.tolist(), strict=True))


def opinions(run):
    return run.parts.advice.rates(np.arange(STATES))


def test_a_step_gets_the_delays_mass_between_its_start_and_end():
    run = walk(tamer(), 8)
    run.feedback(2, time=0.9)  # about the time from 0.1 to 0.7
    shares = {0: 0.05, 1: 0.15, 2: 0.15, 3: 0.15, 4: 0.1}
    assert labels(run) == pytest.approx({row: 2 * share / 0.6 for row, share in shares.items()})


def test_a_gamma_delay_follows_its_distribution():
    def within(seconds):
        return 1 - math.exp(-seconds / 0.25) * (1 + seconds / 0.25)

    run = walk(tamer(credit="gamma", delay=(2, 0.25)), 2, seconds=0.5)
    run.feedback(1, time=1.0)
    assert labels(run) == pytest.approx({0: within(1) - within(0.5), 1: within(0.5)})


def test_the_previous_step_or_a_named_one_takes_all_the_credit():
    run = walk(tamer(credit="previous"), 4)
    run.feedback(-1, time=0.31)
    run.feedback(1, time=9.0)
    run.feedback(3, step=0)
    assert labels(run) == {1: -1, 3: 1, 0: 3}


def test_a_late_press_revises_a_label_and_the_policy():
    run = walk(tamer(), 3, seconds=1.0)
    run.feedback(1, time=0.9)
    assert run.policy(0) == 1
    run.feedback(-3, time=0.85)
    assert labels(run) == pytest.approx({0: -2})
    assert run.policy(0) == 0


def test_a_press_during_a_step_reaches_that_step_once_it_is_over():
    run = walk(tamer(), 1, seconds=1.0)
    run.act(1, time=1.0)
    run.feedback(1, time=1.5)
    assert labels(run) == pytest.approx({0: 0.5})
    run.observe(0.0, 2, time=2.0)
    assert labels(run) == pytest.approx({0: 0.5, 1: 0.5})


def test_a_step_lasts_until_the_next_begins_on_a_rig_that_waits():
    run = tamer()
    run.clock = lambda: now
    now = 100.0
    run.act(0)
    run.observe(0.0, 1, executed=1)
    now = 103.0
    run.feedback(1)
    assert labels(run) == {0: 1}


def on_a_clock(**settings):
    """A run whose own clock moves only by the function that comes with it."""
    run, now = tamer(**settings), [1e9]
    run.clock = lambda: now[0]
    return run, lambda seconds: now.__setitem__(0, now[0] + seconds)


def step_for(seconds, run, wait):
    run.act(0)
    wait(seconds)
    run.observe(0.0, 0)


def test_a_dated_press_counts_though_no_further_step_follows():
    run, wait = on_a_clock()
    step_for(0.01, run, wait)
    wait(3)
    run.feedback(1, time=run.clock() - 1)
    assert labels(run) == {0: 1}


def test_a_program_that_judges_each_step_at_once_teaches_that_step():
    run, wait = on_a_clock()
    for number in range(500):
        step_for(0.001, run, wait)
        wait(0.02)  # as writing the step may take
        run.feedback(number)
    assert labels(run) == {number: number for number in range(500)}


def test_a_persons_presses_on_a_quick_rig_go_by_the_delay_with_a_warning():
    run, wait = on_a_clock()
    for _ in range(1000):
        step_for(0.001, run, wait)
    for _ in range(2):
        with pytest.warns(UserWarning, match="teaches little"):
            run.feedback(1)
        for _ in range(120):
            step_for(0.001, run, wait)
    assert (min(labels(run)), max(labels(run))) == pytest.approx((200, 920), abs=1)


def test_a_press_made_now_stays_with_its_step_when_the_steps_have_another_clock():
    run = walk(tamer(), 3)
    run.feedback(1)
    walk(run, 3, start=1.0)
    assert labels(run) == labels(run.refit()) == {2: 1}


@pytest.mark.parametrize(("fit", "blamed"), [("presses", 0), ("labels", -1)])
def test_only_a_fit_to_presses_spares_a_step_whose_neighbour_deserves_the_blame(fit, blamed):
    run = walk(tamer(advice_fit=fit, advice_passes=5000), 2, seconds=1.0)
    run.feedback(-2, time=0.9)
    run.feedback(-1, time=1.5)  # half each: -1 = (-2 + 0) / 2
    assert np.sign(opinions(run)[1, 1].round(1)) == blamed


def test_a_press_that_discrete_states_share_gives_little_influence():
    run = walk(tamer(), 2, seconds=1.0)
    run.feedback(1, time=1.5)
    assert run.parts.advice.attention.at(np.ones(1)) == pytest.approx(0.5**DOUBT * FADE)


def test_a_clock_that_starts_again_does_not_credit_the_earlier_lesson():
    run = walk(walk(tamer(), 3, seconds=1.0), 3, seconds=1.0)
    run.feedback(1, time=0.9)
    assert labels(run) == pytest.approx({3: 1})


def test_times_on_a_screen_stand_in_for_the_clock():
    run = walk(tamer(), 3)
    run.feedback(1, time=50.0, shown=[(0, 9.0, 0.5), (1, 0.5, 0.35), (2, 0.35, 0.0)])
    assert labels(run) == pytest.approx({0: 0.5, 1: 0.25, 2: 0.25})


def test_steps_that_nobody_watched_get_no_label():
    run = tamer()
    run.teaching = False
    walk(run, 2)
    run.teaching = True
    walk(run, 4, start=0.3).feedback(1, time=0.9)
    assert labels(run).keys() == {2, 3, 4}


def test_a_demonstration_speaks_for_one_action_and_against_the_others():
    run = walk(tamer(), 2, action=1)
    run.demonstrate()
    run.demonstrate(0, step=0)
    assert np.sign(opinions(run)[:2]).tolist() == [[1, -1], [-1, 1]]


presses = st.lists(st.tuples(st.floats(0.9, 3.0), st.sampled_from([-1, 1])), min_size=1, max_size=8)


@examples(max_examples=30)
@given(presses, st.integers(0, 7))
def test_an_undone_press_leaves_no_trace_and_a_repeated_one_counts_once(sent, number):
    number %= len(sent)
    run, without = walk(tamer(), 20), walk(tamer(), 20)
    for key, (time, value) in [*enumerate(sent)] * 2:
        run.feedback(value, time=time, key=key)
        if key != number:
            without.feedback(value, time=time, key=key)
    assert sum(labels(run).values()) == pytest.approx(sum(value for _, value in sent))
    run.undo(str(number))
    assert np.array_equal(opinions(run), opinions(without))
    assert [press.undone for press in run.presses] == [n == number for n in range(len(sent))]


def test_the_file_holds_each_change_when_the_call_returns(tmp_path):
    run = walk(tamer(out=tmp_path / "run.ft"), 8)

    def stop_teaching():
        run.teaching, run.practising = False, True

    for number, change in enumerate(
        [
            lambda: run.feedback(1, time=0.9, teacher="Ada", key="a"),
            lambda: run.feedback(-1, shown=[(7, 0.5, 0.0)]),
            run.demonstrate,
            lambda: run.undo("a"),
            stop_teaching,
        ]
    ):
        change()
        copy = ft.load(shutil.copy(tmp_path / "run.ft", tmp_path / f"{number}.ft"))
        assert copy.presses == run.presses
        assert np.array_equal(opinions(copy), opinions(run))
        assert (copy.teaching, copy.practising) == (run.teaching, run.practising)
    assert copy.presses[0].teacher == "Ada"
    copy.feedback(1, time=0.9, key="a")
    assert len(ft.load(copy.journal.path).presses) == 3


def test_a_button_on_another_thread_teaches_while_train_runs(tmp_path):
    def press_meanwhile(step):
        if step == 30:
            button = threading.Thread(target=run.feedback, args=[-1], kwargs={"step": 0})
            button.start()
            button.join()
            kept.extend(ft.load(tmp_path / "run.ft", out=False).presses)

    kept = []
    env = Corridor(STATES - 1, fault=press_meanwhile)
    run = ft.train(env, steps=5, agent="tamer", out=tmp_path / "run.ft")
    run.train(steps=60)
    assert kept == list(run.presses) != []
    assert run.policy(0) != run.step_log.action[0]


def test_refitting_uses_the_raw_presses_with_other_settings():
    run = walk(tamer(), 8)
    run.feedback(1, time=0.9)
    assert np.array_equal(opinions(run.refit()), opinions(run))
    assert labels(run.refit(delay=(0.0, 0.1))) == pytest.approx({5: 1})
    assert run.refit().steps == 8


def test_refitting_keeps_the_settings_that_it_is_not_given():
    run = walk(tamer(delay=(0.0, 0.1)), 8)
    run.feedback(1, time=0.9)
    assert labels(run.refit(advice_passes=3)) == labels(run)
    assert labels(run.refit(credit="previous")).keys() == {5}


def test_influence_fades_by_the_step_where_nobody_teaches(tmp_path):
    run = walk(tamer(agent="sarsa", weight=10, out=tmp_path / "run.ft"), 2)
    run.feedback(1, step=1)  # the plain learner becomes an advised one here
    walk(run, 100, start=1.0).close()
    expected = 10 * FADE ** (102 - 1) * opinions(run)[1]
    assert expected[1] > 0
    for same in (run, ft.load(tmp_path / "run.ft")):
        assert same.parts.agent.action_values(np.ones(1)) == pytest.approx(expected)
        assert same.parts.advice.attention.at(np.zeros(1)) == 0


def test_tamer_ignores_reward_until_it_practises():
    run = walk(tamer(weight=0.1), 24, action=0, reward=10.0)
    walk(run, 24, start=4.0, action=1, reward=-10.0)
    run.feedback(1, step=24)
    assert run.policy(0) == 1
    run.practising = True
    assert run.policy(0) == 0
    run.practising = False
    assert run.policy(0) == 1


def test_a_press_that_teaches_nothing_is_kept_with_a_warning():
    run = walk(tamer(), 3, start=100.0)
    with pytest.warns(UserWarning, match="no watched step"):
        run.feedback(1, time=5.0)
    with pytest.warns(UserWarning, match="on one clock"):
        run.feedback(1, time=1e9)
    deaf = ft.train("fewtrials/MountainCar-v0", steps=0, agent="td")
    with pytest.warns(UserWarning, match="takes no advice"):
        deaf.feedback(1)
    assert (len(run.presses), len(deaf.presses)) == (2, 1)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda run: run.feedback(math.nan),
        lambda run: run.feedback("good"),
        lambda run: run.feedback(1e300),
        lambda run: run.feedback(1, time=math.inf),
        lambda run: run.feedback(1, step=3),
        lambda run: run.feedback(1, teacher=None),
        lambda run: run.feedback(1, shown=[(3, 1.0, 0.0)]),
        lambda run: run.feedback(1, shown=[(0, 0.0, 1.0)]),
        lambda run: run.feedback(1, shown="yes"),
        lambda run: run.demonstrate(2),
        lambda run: run.undo(),
        lambda run: run.undo("unknown"),
        lambda run: run.refit(),
        lambda run: tamer(delay=(0.8, 0.2)),
        lambda run: setattr(tamer(agent="sarsa"), "practising", False),
    ],
)
def test_a_mistake_is_refused_and_leaves_no_press(mistake):
    run = walk(tamer(), 3)
    with pytest.raises(ft.FewtrialsError):
        mistake(run)
    assert run.presses == ()
