import csv
import json
import math
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import duckdb
import gymnasium as gym
import numpy as np
import pytest
from study_toys import write_bandit

import fewtrials as ft
from fewtrials.study.comparing import verdicts
from fewtrials.study.comparing.scores import Scores
from fewtrials.study.running.cases import Results

# Without exploration, the first arm that is tried is kept. Optimism tries both.
STUDY = """
seeds = 12
steps = 12
checkpoints = 3
evaluation_episodes = 2
final_episodes = 4
agent = "q-learning"
epsilon = 0
tasks = [{ env = "bandit.py:Bandit", mark = 1.5 }]
"""
STUCK = "[[agents]]\nname = 'stuck'\nforbid = 'bandit.py:second_arm'\n"
HOPEFUL = "[[agents]]\nname = 'hopeful'\ninitial_value = 3\nstep_size = 1\n"


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.delitem(sys.modules, "prizes", raising=False)
    write_bandit(tmp_path)

    def compare(text, **keys):
        (tmp_path / "study.toml").write_text(text, encoding="utf-8")
        return ft.compare(tmp_path / "study.toml", **{"workers": 0} | keys)

    return compare


def test_the_better_agent_is_named_and_the_other_never_gets_there(study):
    report = study(STUDY + STUCK + HOPEFUL)
    stuck, hopeful = report["summary"]
    assert report.facts["best"] == "hopeful"
    assert "hopeful is better than stuck" in str(report)
    assert (stuck["solved"], stuck["never"], stuck["steps_to_mark"]) == (0, 12, math.inf)
    assert (hopeful["solved"], hopeful["never"], hopeful["steps_to_mark"]) == (1, 0, 4)
    assert hopeful["final_return_low"] < 2 < hopeful["final_return_high"]
    assert [row["steps"] for row in report["curves"][:3]] == [4, 8, 12]


@pytest.mark.parametrize("names", ["ab", "abcdefg"])
@pytest.mark.parametrize("rounded", [np.positive, np.sign])
def test_equal_agents_are_rarely_told_apart_however_many_there_are(names, rounded):
    random, claims = np.random.default_rng(0), 0
    for _ in range(200):
        field = {
            name: [Scores(None, name, Results(None), None, rounded(random.normal(size=(10, 2))))]
            for name in names
        }
        claims += any(duel.is_sure for duel in verdicts.duels(field))
    assert claims <= 0.05 * 200


def test_a_sweep_picks_on_some_seeds_and_reports_on_others(study):
    report = study(STUDY + "step_size = 1\ninitial_value = [-3, 3]\ntuning_seeds = 8")
    assert [(row["initial_value"], row["picked"]) for row in report["sweep"]] == [
        (3, True),
        (-3, False),
    ]
    assert not {row["seed"] for row in report["runs"]} & {*report.facts["tuning_seeds"]}
    assert (report.facts["new"], report["summary"][0]["solved"]) == (2 * 8 + 12, 1)


def test_without_tuning_seeds_every_setting_is_reported(study):
    report = study(STUDY + "initial_value = [-3, 3]", tuning_seeds=0, seeds=2)
    assert [row["agent"] for row in report["summary"]] == [
        "q-learning (initial_value=-3.0)",
        "q-learning (initial_value=3.0)",
    ]


def test_runs_are_kept_until_a_file_that_the_environment_imports_changes(study, tmp_path):
    study(STUDY + HOPEFUL, seeds=3)
    more = study(STUDY.replace("1.5", "1.6") + HOPEFUL.replace("hopeful", "new name"), seeds=5)
    assert (more.facts["new"], more.facts["kept"]) == (2, 3)
    write_bandit(tmp_path, prize=10)
    changed = study(STUDY + HOPEFUL, seeds=5, workers=1)
    assert changed.facts["kept"] == 0
    assert changed["summary"][0]["final_return"] == pytest.approx(11, abs=0.1)


def test_a_keyword_that_the_users_factory_lacks_is_a_mistake_in_the_study(study):
    with pytest.raises(ft.FewtrialsError, match=r"task 1: .*factory cannot be called.*'fragil'"):
        study(STUDY + "env_kwargs = { fragil = true }")


def test_advice_reaches_the_runs(study):
    advised = "[[agents]]\nname = 'advised'\nadvice = 'bandit.py:second_arm'\n"
    report = study(STUDY + advised + "[[agents]]\nname = 'alone'", steps=3)
    assert report["summary"][0]["solved"] == 1 > report["summary"][1]["solved"]


def test_failed_runs_are_reported_and_count_as_unsolved(study):
    tasks = [{"env": "bandit.py:Bandit", "env_kwargs": {"fragile": x}} for x in (True, False)]
    report = study(STUDY + STUCK + HOPEFUL, tasks=tasks, seeds=2, mark=1.5)
    counts = [(row["seeds"], row["failed"], row["solved"]) for row in report["summary"]]
    assert counts == [(0, 2, 0), (0, 2, 0), (2, 0, 0), (2, 0, 1)]
    assert "the rig is on fire" in str(report)
    with pytest.raises(ft.FewtrialsError, match=r"Every run failed.*on fire"):
        study(STUDY, tasks=tasks[:1], seeds=2)


@pytest.mark.parametrize("env", ["CartPole-v1", "fewtrials/CartPole-v0"])
@pytest.mark.parametrize("budget", [{"steps": 400}, {"episodes": 12}])
def test_checkpoints_do_not_disturb_training(env, budget):
    scoring = {"checkpoints": 7, "evaluation_episodes": 1, "final_episodes": 3}
    report = ft.compare(env, agent="sarsa", seeds=[4, 9], workers=0, **budget, **scoring)
    for row in report["runs"]:
        alone = ft.train(env, agent="sarsa", seed=row["seed"], **budget)
        assert (row["steps"], row["episodes"]) == (alone.steps, alone.episodes)
        assert row["final_return"] == alone.evaluate(3, seed=row["seed"]).mean_return


def test_workers_get_environments_that_only_this_process_knows(monkeypatch):
    class Coin(gym.Env):
        observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, 7.0, True, False, {}

    monkeypatch.setitem(gym.registry, "Coin-v0", gym.envs.registration.EnvSpec("Coin-v0", Coin))
    tasks = ["Coin-v0", Coin(), lambda: Coin()]
    report = ft.compare(tasks, agent="q-learning", steps=3, seeds=1, workers=1)
    assert [row["final_return"] for row in report["runs"]] == [7, 7, 7]


def test_a_factory_that_always_gives_one_environment_is_refused():
    env = gym.make("FrozenLake-v1")
    with pytest.raises(ft.FewtrialsError, match="same environment twice"):
        ft.compare(lambda: env, agent="q-learning", steps=3, seeds=1, workers=0)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.words = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.words.append(data)


def test_names_stay_text_in_the_page_the_figures_and_the_tables(study, tmp_path):
    names = ['"><script>alert(1)</script>', "=1+1", "_$\\frac$ [red]\x1b[2J 迷路"]
    agents = [{"name": name} for name in names]
    report = study(STUDY, agents=agents, seeds=2, title="</title><script>")
    out = tmp_path / "study-results"
    page = Page((out / "report.html").read_text(encoding="utf-8"))
    assert "script" not in page.tags
    assert {*names[:2]} <= {*page.words}
    assert page.sources and all(source.startswith("data:image/") for source in page.sources)
    figure = "".join(ElementTree.parse(out / "figures/learning-curves.svg").getroot().itertext())
    assert names[0] in figure and "_$\\frac$" in figure
    with (out / "tables/summary.csv").open(encoding="utf-8") as stream:
        assert [row["agent"] for row in csv.DictReader(stream)] == [names[0], "'=1+1", names[2]]
    assert "\x1b" not in str(report)


def test_the_command_prints_json_and_writes_parquet_in_place_of_its_earlier_tables(tmp_path):
    def command(more):
        words = f"compare fewtrials/CartPole-v0 --agent sarsa --steps 60 --workers 0 --json {more}"
        arguments = [sys.executable, "-m", "fewtrials", *words.split()]
        return json.loads(subprocess.check_output(arguments, cwd=tmp_path))

    tables = (tmp_path / command("--seeds 2")["report"]).with_name("tables")
    (tables / "mine.csv").write_text("mine")
    result = command("--seeds 3 --format parquet")
    assert (result["new"], result["kept"], result["summary"][0]["seeds"]) == (1, 2, 3)
    rows = duckdb.read_parquet(str(tables / "runs.parquet")).select("agent, seed, steps").fetchall()
    assert rows == [("sarsa", seed, 60) for seed in range(3)]
    assert [file.name for file in tables.glob("*.csv")] == ["mine.csv"]
