"""Chapter 3 of Frommberger (2001)."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit
from hypothesis import given, settings
from hypothesis import strategies as st

import fewtrials as ft
from fewtrials.exploration.forest import FORGOTTEN, PEAK, USED, forest
from fewtrials.memory.steps import LIVE
from fewtrials.run.start import prepare
from fewtrials.tasks.maze import MazeEnv

FAR = 11 * [(25, 25)]  # a short list would be compiled into a loop of its own
BACKWARD = {"agent": "phasewise", "rule": "backward", "discount": 1}


class Void(gym.Env):
    """Nothing ever happens, so only the phases decide what is tried."""

    observation_space = gym.spaces.Discrete(1)

    def __init__(self, actions):
        self.action_space = gym.spaces.Discrete(actions)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, -100.0, False, False, {}


def in_void(actions, horizon, **given):
    """A run that likes lower actions better, and goes on so because no return beats that."""
    run = prepare(TimeLimit(Void(actions), horizon), **BACKWARD | given)
    run.parts.agent.actor.learner.values.table.base[0] = -1.0 - np.arange(actions)
    return run


def branches(run):
    """The actions from the root to the end of each of the agent's episodes."""
    steps, found = run.step_log, []
    for row in np.flatnonzero((steps.truncated | steps.terminated) & (steps.source == LIVE)):
        found.append("")
        while row >= 0:
            found[-1], row = f"{steps.action[row]}{found[-1]}", steps.parent[row]
    return found


def visits_of(run):
    return run.parts.agent.actor.learner.chooser.visits


def share_reaching_goal(run, env):
    reached = 0
    for start in env.starts:
        observation, over = env.reset(options={"state": start})[0], False
        while not over:
            observation, _, terminated, truncated, _ = env.step(run.policy(observation))
            over = terminated or truncated
        reached += not observation.any()
    return reached / len(env.starts)


def test_four_actions_and_horizon_twenty_take_1030_steps():
    far_from_everything = MazeEnv(size=101, starts=FAR, horizon=20)
    run = ft.train(far_from_everything, episodes=4 * 20, restore=True, **BACKWARD)
    assert run.steps == 1030
    assert run.summary().restores == 4 * 20 - 1
    assert run.train(episodes=4 * 20).steps == 2 * 1030


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.integers(1, 7))
def test_equation_3_1_holds_for_any_horizon(horizon):
    run = in_void(2, horizon, restore=True).train(episodes=2 + 2 * horizon)
    run.train(episodes=2 * horizon - len(branches(run)))
    assert (run.step_log.source == LIVE).sum() == horizon * (3 * horizon + 1) // 2


@pytest.mark.parametrize("restore", [True, False])
def test_two_actions_and_horizon_four_grow_the_tree_of_algorithm_4(restore):
    # Greedy is 0. Each phase forks one step later, and then takes the best unvisited edge.
    by_phase = [["0000", "1000"], ["0010", "0100"], ["0001", "0011"], ["0000", "0001"]]
    run = in_void(2, 4, restore=restore, purge_complete=False).train(episodes=8)
    run.train(episodes=8 - len(branches(run)))
    assert branches(run) == [branch for phase in by_phase for branch in phase]
    edges = {branch[:depth] for branch in branches(run) for depth in range(1, 5)}
    assert visits_of(run).forest.counts[USED] == len(edges)
    assert (run.step_log.source == LIVE).sum() == (26 if restore else 8 * 4)


def test_without_distribution_exploration_follows_the_greedy_phase_at_once():
    run = in_void(2, 4, distribution=False, purge_complete=False).train(episodes=5)
    assert branches(run) == ["0000", "0100", "0010", "0001", "1000"]
    assert run.summary().restores == 0


def test_each_start_has_its_own_tree():
    starts = [(3, 3), (-5, 2), (7, -1)]
    run = ft.train(MazeEnv(starts=11 * starts), episodes=60, **BACKWARD)
    assert np.count_nonzero(visits_of(run).forest.starts) == len(starts)


def test_the_backward_pass_keeps_the_lowest_cost_seen():
    env = MazeEnv(size=9)
    run = ft.train(env, steps=3000, **BACKWARD)
    steps, lowest = run.step_log, {}
    for row in np.flatnonzero(steps.terminated):
        total = 0.0
        while row >= 0:
            total += steps.reward[row]
            key = *steps.observation[row], steps.action[row]
            lowest[key], row = max(total, lowest.get(key, -np.inf)), steps.parent[row]
    for (*state, action), total in lowest.items():
        entry = run.parts.agent.action_values(np.array(state))[action]
        to_goal = -0.1 * env.distances[*(np.array(state, int) + env.edge)]
        assert total - 1e-9 <= entry <= to_goal + 1e-9


@pytest.mark.parametrize(
    "variant",
    [
        {"restore": True},
        {},
        {"distribution": False},
        {"restore": True, "rule": "one-step", "step_size": 1},
    ],
)
def test_every_variant_solves_a_maze_that_a_few_steps_do_not(variant):
    env = MazeEnv(size=9, obstacles=1)
    for seed in range(3):
        run = ft.train(env, steps=100, seed=seed, **BACKWARD | variant)
        assert share_reaching_goal(run, env) < 0.5
        assert share_reaching_goal(run.train(100_000), env) == 1


def test_tiles_learn_to_climb_from_phases():
    run = ft.train("fewtrials/MountainCar-v0", steps=200_000, agent="phasewise", trace_decay=0.9)
    assert run.evaluate(20).mean_return > -190  # an unlearned policy gets -200


def test_the_table_rule_refuses_other_values():
    with pytest.raises(ft.FewtrialsError, match="values='table'"):
        ft.train("fewtrials/MountainCar-v0", steps=1, **BACKWARD)


def test_a_complete_tree_is_purged_down_to_the_root():
    kept, purged = (
        visits_of(in_void(2, 3, distribution=False, purge_complete=purge).train(episodes=300))
        for purge in (False, True)
    )
    assert kept.forest.counts[USED] == 2 + 4 + 8
    assert purged.forest.counts[USED] == 2


def test_the_last_levels_get_no_nodes():
    run = in_void(2, 4, purge_complete=False, skip_levels=2).train(episodes=100)
    assert visits_of(run).forest.counts[USED] == 2 + 4


def test_subtrees_that_never_reach_a_goal_are_purged():
    hopeless = in_void(3, 8, purge_complete=False, purge_hopeless=4).train(episodes=200)
    assert visits_of(hopeless).forest.counts[USED] == 3
    near_goal = MazeEnv(starts=11 * [(1, 1)])
    run = ft.train(near_goal, episodes=800, purge_hopeless=4, **BACKWARD)
    assert run.evaluate(1).mean_return == pytest.approx(-0.2)


def test_the_experiment_of_the_thesis_takes_under_two_megabytes():
    run = ft.train(MazeEnv(obstacles=5), steps=194_590, restore=True, **BACKWARD)  # Table 3.1
    assert visits_of(run).forest.counts[FORGOTTEN] == 0
    assert run.parts.agent.tree_bytes() < 2e6


@pytest.mark.parametrize("visits", ["trees", "trees-then-table", "table"])
def test_the_memory_limit_holds_ten_times_as_long(visits):
    env, limited = MazeEnv(obstacles=5), {"memory_limit": 0.25, "visits": visits}
    run = ft.train(env, steps=2_000_000, restore=True, **BACKWARD | limited)
    assert run.parts.agent.tree_bytes() <= 250_000
    assert (visits_of(run).forest.counts[PEAK] > 1000) == (visits != "table")
    assert visits_of(run).in_table[0] == (visits != "trees")
    assert share_reaching_goal(run, env) > 0.9


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.lists(st.integers(0, 2), max_size=5), st.booleans()), max_size=30))
def test_a_forest_holds_what_a_set_of_prefixes_holds(walks):
    trees, prefixes = forest(10**4, 0, 0).with_room(200), set()
    root = trees.root(7)[0]
    for actions, prune in walks:
        node = root
        for depth, action in enumerate(actions, 1):
            assert bool(trees.find(node, action)) == (tuple(actions[:depth]) in prefixes)
            node = trees.find(node, action) or trees.add(node, action)
            prefixes.add(tuple(actions[:depth]))
        if prune:
            trees.release(node)
            cut = len(actions)
            prefixes = {one for one in prefixes if len(one) <= cut or list(one[:cut]) != actions}
        assert trees.counts[USED] == len(prefixes)


def test_without_restores_a_loaded_run_equals_an_unbroken_one(tmp_path):
    ft.train(MazeEnv(size=9), episodes=100, out=tmp_path / "run.ft", **BACKWARD)
    resumed = ft.load(tmp_path / "run.ft", env=MazeEnv(size=9)).train(episodes=100)
    unbroken = ft.train(MazeEnv(size=9), episodes=200, **BACKWARD)
    assert (resumed.step_log.action == unbroken.step_log.action).all()


def test_with_restores_a_loaded_run_goes_on_from_its_fork(tmp_path):
    env = MazeEnv(size=101, starts=FAR, horizon=20)
    ft.train(env, episodes=4 * 6 + 2, restore=True, out=tmp_path / "run.ft", **BACKWARD)
    resumed = ft.load(tmp_path / "run.ft", env=env).train(episodes=4 * 14 - 2)
    assert resumed.steps == 1030


def test_a_rig_gets_actions_even_beyond_the_horizon():
    run = ft.Run(Void.observation_space, gym.spaces.Discrete(2), horizon=3, **BACKWARD)
    for _ in range(20):
        assert run.act(0) in (0, 1)
        run.observe(0.0, 0)
    assert run.episodes == 0
    assert ft.train(Void(2), steps=21, horizon=3, **BACKWARD).episodes == 6


def test_branches_keep_to_the_mask():
    steps = ft.train("Taxi-v4", steps=3000, restore=True, **BACKWARD).step_log
    assert steps.mask[np.arange(3000), steps.action].all()
