import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from logged import HEADER, as_table, counted_values, random_steps, write_csv
from toys import Corridor
from typer.testing import CliRunner

import fewtrials as ft
from fewtrials.cli import application

BUSES = Path(__file__).parents[3] / "shared/data/bus-engines/transitions.csv"
MAZE = "fewtrials/Maze-v0"


def random_task(seed, ending, states=12):
    draws = np.random.default_rng(seed)
    moves = draws.dirichlet(np.full(states, 0.2), (states, 3))
    rewards, rows, state = draws.normal(size=(states, 3)), [], 0
    for action in draws.integers(3, size=2000).tolist():
        following, ends = int(draws.choice(states, p=moves[state, action])), draws.random() < ending
        rows.append((state, action, rewards[state, action], following, ends, False))
        state = 0 if ends else following
    return rows


@pytest.mark.parametrize(
    ("ending", "given", "discount"), [(0.1, None, 1), (0, None, 0.99), (0.05, 0.5, 0.5)]
)
def test_a_finite_log_gives_the_values_of_dynamic_programming(ending, given, discount):
    for seed in range(2):
        rows = random_task(seed, ending)
        run, (values, best) = ft.fit(as_table(rows), discount=given), counted_values(rows, discount)
        for state, value in best.items():
            assert values[state, run.policy(state)] == pytest.approx(value)
            found = run.parts.agent.action_values(np.array([float(state)]))
            assert found.max() == pytest.approx(value, abs=1e-4)


def test_undiscounted_the_policy_goes_on_where_standing_still_is_worth_as_much():
    lake = gym.make("FrozenLake-v1", is_slippery=False)
    run = ft.fit(as_table(random_steps(lake, 6000)))
    coverage = run.summary().coverage
    assert run.evaluate(1, env=lake).mean_return == coverage.estimated_return == 1
    assert coverage.log_return < 0.1
    assert (coverage.states, coverage.pairs) == (11, 44)


@pytest.mark.parametrize("agent", [None, "q-learning", "auto"])
def test_an_untried_action_is_never_advised_and_an_unknown_state_is_named(tmp_path, agent):
    rows = [("new", "wait", -5, "worn", 0, 0), ("worn", "mend", -9, "scrap", 1, 0)]
    ft.fit(as_table(rows), out=tmp_path / "run.ft", **({"agent": agent} if agent else {}))
    run = ft.load(tmp_path / "run.ft")
    assert [run.policy("new"), run.policy("worn")] == ["wait", "mend"]
    assert run.support("new").actions == {"wait": 1}
    for state in ("scrap", "lost"):
        assert not run.support(state)
        with pytest.raises(ft.FewtrialsError, match=f"'{state}' is unknown"):
            run.policy(state)


def test_a_step_into_the_unknown_is_no_escape_from_costs():
    rows = [(0, 0, -1, 9, 0, 1), (0, 1, -1, 1, 0, 0), (1, 0, -3, 2, 1, 0)]
    assert ft.fit(as_table(rows)).policy(0) == 1


def test_a_numeric_state_gets_an_action_that_was_tried_nearby():
    # "boost" pays, and was tried only below 0.
    draws = np.random.default_rng(0)
    rows = [
        (x, action, 5.0 if action == "boost" else float(action == "b"), x, 1, 0)
        for x in draws.uniform(-1, 1, 600)
        for action in [str(draws.choice(["a", "b", "boost"] if x < 0 else ["a", "b"]))]
    ]
    run = ft.fit(as_table(rows))
    assert [run.policy(x) for x in (-0.5, [0.5], 40.0)] == ["boost", "b", "b"]
    assert run.support(0.5)
    assert run.support(40.0).level == 0


def test_a_worn_part_is_replaced_although_that_is_a_jump_in_its_state():
    # Replacing costs 10 and wear x / 2, so the best cycle lasts about √40 steps of mean 1.
    draws, rows, wear = np.random.default_rng(0), [], 0.0
    for step in range(1, 3001):
        replace = draws.random() < 0.12
        then = 0.0 if replace else wear + draws.exponential()
        rows.append((wear, int(replace), -10 if replace else -wear / 2, then, 0, step % 60 == 0))
        wear = then
    run = ft.fit(as_table(rows))
    assert [run.policy(wear) for wear in (0.5, 2, 9, 14)] == [0, 0, 1, 1]


def test_whole_numbers_that_never_repeat_are_measurements():
    readings = np.random.default_rng(0).choice(10**6, 300, replace=False).tolist()
    rows = [(x, n % 2, float(n % 2), x, 1, 0) for n, x in enumerate(readings)]
    assert ft.fit(as_table(rows), agent="fitted-q", updates=2000).policy(123) == 1


def test_a_random_cart_pole_log_gives_a_policy_that_balances():
    for seed in range(2):
        rows = random_steps("CartPole-v1", 5000, seed)
        run = ft.fit(pd.DataFrame(rows, columns=HEADER), seed=seed)
        assert run.evaluate(3, env="CartPole-v1").mean_return >= 475
        assert run.summary().coverage.log_return < 30


@pytest.mark.skipif(not BUSES.exists(), reason="needs the shared data")
def test_bus_engines_are_replaced_when_old_and_only_where_that_was_seen():
    log = pd.read_csv(BUSES)
    log["cost"] = np.where(log.action == "replace", 10, 0.02 * log.state)
    run, tried = ft.fit(log), log.groupby("state").action.agg(set)
    advice = {state: run.policy(state) for state in tried.index}
    assert all(advice[state] in tried[state] for state in advice)
    assert (advice[0], advice[50]) == ("keep", "replace")
    assert run.summary().coverage.estimated_return > run.summary().coverage.log_return


def test_logs_and_runs_are_fitted_together(tmp_path):
    first = write_csv(tmp_path / "a.csv", [("a", "left", 1, "end", 1, 0)])
    ft.fit(as_table([("a", "right", 2, "end", 1, 0)]), out=tmp_path / "b.ft")
    run = ft.fit([first, tmp_path / "b.ft", as_table([("b", "left", 0, "a", 0, 1)])])
    assert (run.steps, run.policy("a"), run.policy("b")) == (3, "right", "left")


def test_going_online_tries_the_actions_and_states_that_the_log_lacks(tmp_path):
    ft.fit(as_table([(1, 0, -1, 0, 0, 0), (0, 0, -1, 0, 0, 1)]), out=tmp_path / "run.ft")
    run = ft.load(tmp_path / "run.ft", env=Corridor(6))
    assert run.evaluate(1, cap=20).mean_return == -20
    run.train(steps=60)
    again = ft.load(tmp_path / "run.ft", env=Corridor(6))
    assert (again.steps, again.summary().agent) == (62, "auto")
    assert again.evaluate(1).mean_return == -6


def test_a_rig_goes_on_in_states_beyond_the_log():
    run = ft.fit(as_table([(0, "on", 1, 1, 0, 0), (1, "off", 0, 0, 0, 1)]))
    assert run.act(7) in ("on", "off")
    run.observe(1.0, 500)
    assert run.steps == 3


def test_words_stay_the_answer_after_going_online(tmp_path):
    rows = [([1, 0], "LEFT", -0.1, [0, 0], 1, 0)]
    ft.fit(as_table(rows), out=tmp_path / "run.ft")
    ft.load(tmp_path / "run.ft", env=MAZE).train(steps=50)
    run = ft.load(tmp_path / "run.ft").train(steps=5)
    assert run.parts.actions.space.labels == ["LEFT", "right", "down", "up"]
    assert run.policy([1, 0]) == "LEFT"


def test_words_that_an_environment_cannot_place_need_their_order():
    rows = as_table([("near", "on", -1, "goal", 1, 0)])
    with pytest.raises(ft.FewtrialsError, match="--state-names"):
        ft.fit(rows).attach(Corridor(2))
    run = ft.fit(rows, state_names="far,near,goal", action_names=["back", "on"])
    run.attach(Corridor(2))
    assert run.train(steps=20).policy("far") == "on"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((9, 0, 0, 0, 1, 0), "state 9"),
        ((0, 2, 0, 0, 1, 0), "action 2"),
        (([0, 0], 0, 0, [0, 0], 1, 0), "2 entries"),
    ],
)
def test_an_environment_that_cannot_have_made_the_log_is_refused(row, message):
    with pytest.raises(ft.FewtrialsError, match=message):
        ft.fit(as_table([row])).attach(Corridor())


def test_given_spaces_are_kept():
    run = ft.fit(as_table([(0, 1, 0, 1, 1, 0)]), action_space=spaces.Discrete(5))
    assert (run.parts.actions.count, run.policy(0)) == (5, 1)


def test_the_commands_fit_resume_and_export(tmp_path, monkeypatch):
    def command(line):
        return CliRunner().invoke(application(), line.split())

    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "log.csv", random_steps("FrozenLake-v1", 200))
    assert "next state  next_state" in command("fit log.csv --out run.ft --discount 0.9").output
    assert command("fit log.csv --out run.ft").exit_code == 2
    assert "230 steps" in command("resume run.ft --env FrozenLake-v1 --steps 30").output
    assert command("export run.ft --to steps.parquet").exit_code == 0
    assert json.loads(command("fit steps.parquet --json").stdout)["steps"] == 230
