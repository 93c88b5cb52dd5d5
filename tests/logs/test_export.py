import csv
import runpy
import subprocess
import sys

import gymnasium as gym
import minari
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from logged import as_table, differences, random_steps
from toys import Corridor

import fewtrials as ft

CAR, MAZE = "fewtrials/MountainCar-v0", "fewtrials/Maze-v0"
NESTED = spaces.Dict(
    {
        "image": spaces.Box(0, 9, (6, 6), np.uint8),
        "mission": spaces.Text(5),
        "new": spaces.Tuple([spaces.Discrete(3, start=-1), spaces.Box(-1e30, 1e30, (2,))]),
    }
)


def rig_run(**settings):
    """With nested observations, masks, times, overrides, presses and a cut episode."""
    actions = spaces.MultiDiscrete([2, 2], start=[1, 0])
    run = ft.Run(NESTED, actions, **{"agent": "q-learning", "values": "table"} | settings)
    NESTED.seed(0)
    for step in range(12):
        run.act(NESTED.sample(), mask=[1, step % 2, 1, 1], time=1e9 + step / 3)
        executed = [2, 1] if step == 4 else None
        run.observe(
            step / 7,
            NESTED.sample(),
            step == 3,
            step == 8,
            executed=executed,
            time=1e9 + step / 3 + 0.1,
        )
        if step in (5, 6):
            run.feedback(1, step=-1, teacher="=Ann")
    run.abandon()
    return run


def worded_run():
    words = ["=1+1", "@home", "'quoted", 'a,"b"\nc', "007", "-x", "true"]
    return ft.fit(as_table([(a, b, 0.1, b, 0, 0) for a, b in zip(words, words[::-1], strict=True)]))


def branching_run():
    run = ft.train(MAZE, steps=150, agent="phasewise", restore=True)
    run.abandon()
    assert run.summary().restores
    return run


RUNS = {
    "rig": rig_run,
    "history": lambda: rig_run(history=3),
    "words": worded_run,
    "branches": branching_run,
    "numbers": lambda: ft.train("CartPole-v1", episodes=3, agent="q-learning"),
}


@pytest.mark.parametrize("kind", RUNS)
def test_fitting_an_export_loses_nothing(tmp_path, kind):
    run = RUNS[kind]()
    for name in ("steps.csv", "steps.tsv.gz", "steps.parquet", "steps.jsonl", "dataset"):
        again = ft.fit(run.export(tmp_path / name), agent="q-learning", values="table")
        assert differences(run, again) == [], name
        assert again.parts.actions.space == run.parts.actions.space
        assert (again.parts.grids, again.presses) == (run.parts.grids, run.presses)
        assert again.parts.recipe == run.parts.recipe


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    files = (
        worded_run().export(tmp_path / "a.csv"),
        worded_run().export(tmp_path / "b.csv", "policy"),
    )
    for path in (*files, rig_run().export(tmp_path / "c.csv", "presses")):
        with path.open(newline="") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert any(cell.startswith("'=") for cell in cells)
        assert not any(cell.startswith(("=", "@", "-x")) for cell in cells)


def test_an_export_survives_sorting_and_filtering(tmp_path):
    run = ft.train(Corridor(), episodes=4, agent="q-learning")
    frame = pd.read_csv(run.export(tmp_path / "steps.csv"))
    assert differences(run, ft.fit(frame.iloc[::-1])) == []
    assert ft.fit(frame[frame.episode > 1]).episode_log.total.tolist() == [
        *run.episode_log.total[2:]
    ]


def test_minari_loads_our_data_sets_and_we_fit_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    run = ft.train("Blackjack-v1", episodes=5, agent="q-learning")
    run.export("minari:ours/cards-v0")
    ours = minari.load_dataset("ours/cards-v0")
    assert [episode.rewards.sum() for episode in ours] == run.episode_log.total.tolist()
    assert ours.recover_environment().spec.id == "Blackjack-v1"
    collector = minari.DataCollector(gym.make("Blackjack-v1"))
    rows = random_steps(collector, 30)
    with pytest.warns(UserWarning):
        theirs = collector.create_dataset("theirs-v0")
    for source in (theirs, "theirs-v0", tmp_path / "theirs-v0"):
        assert ft.fit(source).step_log.observation.tolist() == [list(row[0]) for row in rows]


def test_a_run_that_left_steps_out_says_so(tmp_path):
    run = ft.train(MAZE, steps=120_000, agent="q-learning")
    for attempt in (lambda: run.export(tmp_path / "a.parquet"), lambda: ft.fit(run)):
        with pytest.raises(ft.FewtrialsError, match="120,000 steps but stored only 100,000"):
            attempt()
    assert len(pd.read_parquet(run.export(tmp_path / "a.parquet", partial=True))) == 100_000


def test_an_export_replaces_nothing_unasked_and_never_a_run(tmp_path):
    run = ft.train(Corridor(), steps=5, agent="q-learning", out=tmp_path / "run.ft")
    (kept := tmp_path / "kept.csv").write_text("mine")
    for target, overwrite in ((kept, False), (tmp_path / "run.ft", True), (tmp_path, True)):
        with pytest.raises(ft.FewtrialsError):
            run.export(target, format=None if target.is_dir() else "csv", overwrite=overwrite)
    assert (kept.read_text(), ft.load(tmp_path / "run.ft").steps) == ("mine", 5)


def test_a_policy_table_lists_what_the_policy_answers(tmp_path):
    run = ft.fit(as_table(random_steps("Taxi-v4", 600)))
    table = pd.read_csv(run.export(tmp_path / "policy.csv", "policy"))
    assert table.action.tolist() == [run.policy(state) for state in table.state]
    assert (len(table), table.visits.sum()) == (run.summary().coverage.states, 600)


def exported(run, folder):
    return runpy.run_path(run.export(folder / "policy.py"))["policy"]


AGENTS = [
    (CAR, {"agent": "q-learning", "values": "rbf"}),
    (CAR, {"agent": "fitted-q", "updates": 400}),
    ("CartPole-v1", {"agent": "sarsa", "values": "tiles", "history": 2}),
    ("CartPole-v1", {"agent": "auto"}),
    ("Taxi-v4", {"agent": "auto"}),
    ("Blackjack-v1", {"agent": "q-learning"}),
    (MAZE, {"agent": "phasewise"}),
    ("FrozenLake-v1", {"agent": "sarsa", "technique": 4, "advice": lambda s, a: s % 4 == a}),
]


@pytest.mark.parametrize(("env", "settings"), AGENTS, ids=[f"{e} {s['agent']}" for e, s in AGENTS])
def test_the_python_file_picks_the_same_actions(tmp_path, env, settings):
    run = ft.train(env, steps=300, **settings)
    policy, states = exported(run, tmp_path), [row[0] for row in random_steps(env, 150, seed=1)]
    actions = [run.policy(state) for state in states]
    assert [policy(state) for state in states] == actions
    assert len(set(actions)) > 1


def test_the_python_file_reads_grids_and_nested_observations(tmp_path):
    run = rig_run()
    policy = exported(run, tmp_path)
    for vector in run.step_log.observation:
        observation = run.parts.sensor.decode(vector)
        assert np.array_equal(policy(observation), run.policy(observation))


def test_the_python_file_of_a_log_needs_only_numpy_and_is_as_cautious(tmp_path):
    worded_run().export(tmp_path / "words.py")
    rows = [(n / 9, "ab"[n < 50], float(n < 50), n / 9, 1, 0) for n in range(100)]
    ft.fit(as_table(rows), updates=400).export(tmp_path / "reals.py")
    script = """
import sys, words, reals
assert not {"fewtrials", "numba", "scipy", "gymnasium"} & set(sys.modules)
print(words.policy("=1+1"), reals.policy(1.0), reals.policy([10.0]))
words.policy("elsewhere")
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "true b a\n"
    assert "ValueError: The observation 'elsewhere' is unknown" in done.stderr
