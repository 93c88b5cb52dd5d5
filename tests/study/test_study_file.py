from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

import fewtrials as ft
from fewtrials.study.comparing.agents import keys_of
from fewtrials.study.comparing.keys import STUDY_KEYS, TASK_KEYS, overridden
from fewtrials.study.comparing.plan import plan_of
from fewtrials.study.reproduce import reproduce

GOOD = {"tasks": ["CartPole-v1"], "agents": ["sarsa"], "steps": 100}
TASK = 'tasks = ["CartPole-v1"]\nsteps = 100\n'
SARSA = TASK + '[[agents]]\nagent = "sarsa"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TASK + "seedz = 3", "'seedz'. Did you mean 'seed' or 'seeds'"),
        ('taks = ["CartPole-v1"]', "'taks'. Did you mean 'tasks'"),
        (SARSA + "epsilom = 0.1", "agent 1 .*'epsilom'. Did you mean 'epsilon'"),
        (SARSA + "epsilon = [0.1, 2]", "epsilon must be at most 1"),
        (SARSA + "gamma = 0.9", "Did you mean 'discount'"),
        (SARSA + "seeds = 3", "agent 1 .*'seeds'. It belongs at the top"),
        (SARSA + "[sweep]\nepsilon = [0.1, 0.2]", "'sweep'. Write keys such as 'epsilon'"),
        (TASK + "trace_decay = 0.5", "setting of other agents: .*sarsa"),
        (SARSA + "epsilon = []", "list for epsilon is empty"),
        (SARSA + 'values = "tile"', "Did you mean 'tiles'"),
        (SARSA + "restore = true", "no use for restores"),
        (SARSA + 'advice = "nobody.ft"', "no file 'nobody.ft'"),
        (TASK + '[[agents]]\nagnet = "sarsa"\nepsilon = 0.1', "Did you mean 'agent'"),
        (TASK + 'agents = ["sarza"]', "Did you mean 'sarsa'"),
        (TASK + 'agents = ["sarsa", "sarsa"]', "2 agents are called 'sarsa'"),
        (TASK + 'agents = ["td"]', "'td' on 'CartPole-v1'"),
        (TASK + "seeds = [1, 1]", "each of them once"),
        (TASK + "seeds = 1_000_000_000", "at most 200,000"),
        (TASK + "seeds = 150_000\ncheckpoints = 100", "Lower checkpoints"),
        ('steps = 9\n[[tasks]]\nenv = "Cartpole-v1"', "task 1.*Did you mean 'CartPole-v1'"),
        ('[[tasks]]\nenv = "CartPole-v1"\nstep = 5', "task 1.*Did you mean 'steps'"),
        ('tasks = ["CartPole-v1"]', "steps or episodes"),
        ("steps = 9", "needs tasks"),
        ("steps = 9\nseeds = = 3", "line 2"),
        ("x = " + "[" * 5000, "not TOML"),
        ("#" * 2**21, "over 1 MB"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named_before_anything_is_run_or_written(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(ft.FewtrialsError, match=message):
        ft.compare(tmp_path / "study.toml")
    assert [file.name for file in tmp_path.iterdir()] == ["study.toml"]


def test_a_huge_sweep_is_refused_without_being_built():
    values = [n / 1000 for n in range(1, 1000)]
    with pytest.raises(ft.FewtrialsError, match="at most 2,000"):
        plan_of(GOOD | dict.fromkeys(("epsilon", "step_size", "discount"), values), Path())


def test_a_shared_setting_goes_to_the_agents_that_have_it():
    agents = {"auto": {}, "sarsa": {}, "mine": {"agent": "sarsa", "trace_decay": 0.1}}
    plan = plan_of(GOOD | {"agents": agents, "trace_decay": 0.5}, Path())
    decays = {each.name: each.variants[0].settings.get("trace_decay") for each in plan.contenders}
    assert decays == {"auto": None, "sarsa": 0.5, "mine": 0.1}


def test_a_keyword_overrides_what_a_task_or_an_agent_says_too():
    lake = {"env": "FrozenLake-v1", "episodes": 9, "env_kwargs": {"map_name": "8x8"}}
    study = {"tasks": [lake], "agents": [{"agent": "sarsa", "epsilon": [0.1, 0.2]}]}
    keys = {"steps": 5, "epsilon": 0.3, "env_kwargs": {"is_slippery": False}}
    plan = plan_of(overridden(study, keys), Path())
    (task,), ((_, (variant,)),) = plan.tasks, plan.contenders
    assert (task.schedule.steps, task.schedule.episodes) == (5, None)
    assert task.maker.keywords == {"map_name": "8x8", "is_slippery": False}
    assert variant.settings["epsilon"] == 0.3


def test_tables_by_name_share_the_studys_environment_and_agent():
    shared = {"env": "CartPole-v1", "agent": "sarsa", "steps": 5}
    plan = plan_of(shared | {"tasks": {"pole": {}}, "agents": {"mine": {}}}, Path())
    assert (plan.tasks[0].name, plan.tasks[0].maker.env) == ("pole", "CartPole-v1")
    assert plan.contenders[0].variants[0].settings == {"agent": "sarsa"}


def test_reproduce_names_the_nearest_experiment():
    with pytest.raises(ft.FewtrialsError, match="Did you mean 'tamer-rl'"):
        reproduce("tamer_rl", {}, None)


keys = some.sampled_from([*STUDY_KEYS, *TASK_KEYS, *keys_of("sarsa"), "name", "agent", "x"])
words = some.sampled_from(["sarsa", "q-learning", "CartPole-v1", "a.py:b", "", ":", "a:b", "\0"])
plain = some.one_of(words, some.integers(), some.floats(), some.booleans(), some.dates())
values = some.recursive(
    plain | some.text("ab/.:-\n é", max_size=5),
    lambda inner: some.lists(inner, max_size=3) | some.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)
tables = some.dictionaries(keys, values, max_size=2)


@settings(max_examples=400)
@given(some.sampled_from(["study", "task", "agent"]), tables)
def test_whatever_a_file_says_gives_a_plan_or_a_clear_error(place, table):
    study = {
        "study": GOOD | table,
        "task": GOOD | {"tasks": [{"env": "CartPole-v1"} | table]},
        "agent": GOOD | {"agents": [{"agent": "sarsa"} | table]},
    }[place]
    with suppress(ft.FewtrialsError):
        plan = plan_of(study, Path())
        assert plan.tasks and plan.contenders and plan.seeds
