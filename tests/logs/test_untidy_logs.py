import numpy as np
import pandas as pd
import pytest

import fewtrials as ft

GOAL, LIMIT = 5, 30


@pytest.fixture(scope="module")
def walks():
    """Random walks to a goal, of which some run out of time."""
    draws, rows = np.random.default_rng(0), []
    for episode in range(60):
        state = int(draws.integers(3))
        for step, action in enumerate(draws.integers(2, size=LIMIT).tolist()):
            then = max(0, state + 2 * action - 1)
            ending = then == GOAL, then != GOAL and step == LIMIT - 1
            rows.append((episode, state, action, -1.0, then, *ending))
            if (state := then) == GOAL:
                break
    names = "episode place action reward next_place terminated truncated"
    return pd.DataFrame(rows, columns=names.split())


def stamps(rows):
    return pd.date_range("2024-01-01", periods=rows, freq="s")


def same_steps(one, other):
    def rows(run):
        steps = run.step_log
        return sorted(zip(steps.observation[:, 0], steps.next_observation[:, 0], strict=True))

    return rows(one) == rows(other)


@pytest.mark.parametrize("without", [[], ["episode"], ["episode", "truncated"]])
def test_shuffled_transitions_give_the_policy_and_no_made_up_return(walks, tmp_path, without):
    run = ft.fit(walks.drop(columns=without).sample(frac=1, random_state=0), out=tmp_path / "r.ft")
    for own in (run, ft.load(tmp_path / "r.ft"), ft.fit(run.export(tmp_path / "steps.csv"))):
        summary = own.summary()
        assert [own.policy(place) for place in range(GOAL)] == [1] * GOAL
        assert summary.coverage.log_return is summary.coverage.estimated_return is None
        assert summary.recent_return is summary.expected_return is None
        assert summary.episodes <= 60
        assert "earns -1 on average" in str(summary)


def test_the_logs_own_return_counts_episodes_whose_time_limit_is_not_flagged(walks):
    assert walks.truncated.sum() > 5
    summary = ft.fit(walks.drop(columns="truncated")).summary()
    assert summary.coverage.log_return == pytest.approx(-len(walks) / 60)


EXTRAS = {
    "created": stamps,
    "key": lambda rows: [f"k{7 * n % 10007}" for n in range(rows)],
    "line": lambda rows: np.arange(rows) * 0.5,
    "frame": lambda rows: np.arange(rows) % 7,
    "user_id": lambda rows: np.arange(rows) // 50,
}


@pytest.mark.parametrize("name", EXTRAS)
def test_a_column_that_only_names_rows_is_no_part_of_the_state(walks, name):
    table = walks.drop(columns="next_place")
    table.insert(1, name, EXTRAS[name](len(table)))
    assert ft.fit(table).parts.origin.names == ["place"]
    assert ft.fit(table, state=[name, "place"], numeric=False).parts.origin.names == [name, "place"]


def test_timestamps_put_time_steps_in_order_but_a_countdown_does_not(walks):
    table = walks[["episode", "place", "action", "reward"]]
    stamped, plain = table.assign(timestamp=stamps(len(table))), ft.fit(table)
    assert same_steps(ft.fit(stamped[::-1]), plain)
    assert same_steps(ft.fit(stamped.sample(frac=1, random_state=0)), plain)
    assert same_steps(ft.fit(table.assign(time=-np.arange(len(table)))), plain)
    assert not same_steps(ft.fit(table[::-1]), plain)


@pytest.mark.parametrize(("now", "then"), [("state", "state_"), ("s_t", "s_t1")])
def test_the_next_state_is_known_by_its_names_in_code(walks, now, then):
    run = ft.fit(walks.rename(columns={"place": now, "next_place": then}))
    assert (run.parts.origin.names, run.steps) == ([now], len(walks))


def test_a_point_between_semicolons_that_may_group_thousands_is_not_guessed(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("state;action;cost;next_state\n0;0;950;1\n1;0;1.234;0\n")
    with pytest.raises(ft.FewtrialsError, match=r"row 3: cost is '1\.234'.*two ways"):
        ft.fit(path)
    assert ft.fit(path, decimal=",").step_log.reward.tolist() == [-950, -1234]
    assert ft.fit(path, decimal=".").step_log.reward.tolist() == [-950, -1.234]
    path.write_text("state;action;cost;next_state\n0;0;950;1\n1;0;1.25;0\n")
    assert ft.fit(path).step_log.reward.tolist() == [-950, -1.25]


def test_names_order_a_state_whatever_their_letter_case():
    steps = {"action": ["a", "b"], "reward": [0, 0], "terminated": [1, 1]}
    run = ft.fit({"x": [1, 2], "v": [2, 1], "next_x": [0, 0], "next_v": [0, 0]} | steps)
    assert run.policy({"V": 2, "X": 1}) == "a"
    other = {"V": [4, 3], "X": [3, 4], "next_V": [0, 0], "next_X": [0, 0]} | steps
    assert ft.fit(run, other).policy((3, 4)) == "a"


@pytest.mark.parametrize("pit", [False, True])
def test_a_value_reaches_the_far_end_of_a_long_chain(pit):
    """It costs 1 a step to the goal at the right, or it pays 1 there and nothing at the left."""
    length = 12_000
    state, action = np.divmod(np.arange(2 * length), 2)
    then = np.maximum(state + 2 * action - 1, -pit)
    reward = 1.0 * (then == length) if pit else -np.ones(len(state))
    table = {"state": state, "action": action, "reward": reward, "next_state": then}
    run = ft.fit(pd.DataFrame(table | {"terminated": (then < 0) | (then == length)}))
    assert {run.policy(place) for place in range(0, length, 97)} == {1}
    value = run.parts.agent.action_values(np.zeros(1)).max()
    assert value == pytest.approx(1 if pit else -length, rel=1e-4)
