"""Chapter 4 of Frommberger (2001), as written."""

import copy
import itertools

import numpy as np
import pytest

import fewtrials as ft
from fewtrials.exploration.forest import USED
from fewtrials.learners.archive import LEADS_TO_GOAL, LIVES, TYPICAL, relevant_edges
from fewtrials.learners.offline import REPLAYS, UPDATES
from fewtrials.run.start import prepare
from fewtrials.study.experiments import offline_suspects
from fewtrials.tasks.maze import MOVES, MazeEnv

NEVER = 10**9
RANDOM_WALKS = {"exploration": "epsilon", "epsilon": 1}


def maze_with(starts=((2, 1), (-1, -2)), size=9, **settings):
    # A short list of starts would be compiled in, and each test would have its own loop.
    return MazeEnv(starts=starts and 11 * starts, size=size, penalty=1.0, **settings)


def offline(maze=None, **settings):
    return prepare(maze_with(**maze or {}), agent="offline-q", discount=1, restore=True, **settings)


def review_of(run):
    return run.parts.agent.actor.review


def weights_of(run):
    return run.parts.agent.actor.learner.values.network.weights


def stored(run):
    """Each relevant edge as (start, actions), in the order of the replay, and its node."""
    archive, names = review_of(run).archive, {}
    for parent, child in relevant_edges(archive, 1, len(archive.forest.starts)):
        start, actions = names.get(parent) or (tuple(archive.outcomes[parent, 0, :2]), ())
        names[child] = start, (*actions, archive.forest.action[child])
    return {name: node for node, name in names.items()}


def trajectories(run, ends):
    """(start, actions) of each stored way to those rows."""
    steps, found = run.step_log, set()
    for row in np.flatnonzero(ends):
        actions = [steps.action[row]]
        while steps.parent[row] >= 0:
            row = steps.parent[row]
            actions.insert(0, steps.action[row])
        found.add((tuple(steps.observation[row]), tuple(actions)))
    return found


def edges_of(ways):
    return {(start, way[:depth]) for start, way in ways for depth in range(1, len(way) + 1)}


def crashes(run):
    return run.step_log.reward < -1


def goals(run):
    return run.step_log.terminated & ~crashes(run)


def test_runs_that_end_at_the_goal_or_the_boundary_are_relevant_and_no_others():
    run = offline({"horizon": 6}, **RANDOM_WALKS).train(episodes=200)
    assert run.step_log.truncated.any()
    assert set(stored(run)) == edges_of(trajectories(run, run.step_log.terminated))


@pytest.mark.parametrize("bootstrap", [True, False])
def test_a_replay_is_algorithm_7_in_depth_first_order(bootstrap):
    run = offline(replay_every=30, bootstrap_boundary=bootstrap, **RANDOM_WALKS)
    values, scores = copy.deepcopy(run.parts.agent.actor.learner.values), np.zeros(4)
    order = list(stored(run.train(episodes=30)))
    for before, (start, actions) in itertools.pairwise(order):
        assert len(actions) == 1 or (before[0], before[1][: len(actions) - 1]) == (
            start,
            actions[:-1],
        )
    for start, actions in order:
        state = np.array(start) + np.array(MOVES)[list(actions)].sum(axis=0)
        values.encode(state, 1)
        values.evaluate(1, scores)
        if not state.any():
            target = -0.1
        elif abs(state).max() == 5:
            target = -1.1 + bootstrap * scores.max()
        else:
            target = -0.1 + scores.max()
        values.encode(state - MOVES[actions[-1]], 0)
        values.nudge(0, actions[-1], target - values.value(0, actions[-1]))
    assert review_of(run).counts[UPDATES] == len(order) > 50
    np.testing.assert_allclose(weights_of(run), values.network.weights, atol=1e-4)


def test_one_obstacle_drives_every_output_to_one_unless_boundary_runs_are_left_out():
    maze, cell = {"size": 19, "obstacles": 1, "starts": None}, np.array([3.0, -2.0])
    for seed in range(3):
        written, spared = (
            offline(maze, seed=seed, boundary=boundary)
            .train(10_000)
            .parts.agent.action_values(cell)
            for boundary in ("runs", "ignored")
        )
        assert written.max() < -0.99 < spared.max()


def test_the_list_of_pairs_holds_only_the_step_into_the_boundary():
    run = offline(boundary="pairs", **RANDOM_WALKS).train(episodes=200)
    steps = run.step_log
    last = {(tuple(steps.observation[r]), (steps.action[r],)) for r in np.flatnonzero(crashes(run))}
    assert set(stored(run)) == edges_of(trajectories(run, goals(run))) | last


def test_a_boundary_run_expires_after_five_replays():
    run = offline({"starts": [(4, 4)]}, boundary="expiring", passes=4, **RANDOM_WALKS)
    while not crashes(run.train(episodes=1))[-1]:
        pass
    last = trajectories(run, np.arange(run.steps) == run.steps - 1).pop()
    assert review_of(run).archive.tallies[stored(run)[last], LIVES] == 5 - 4
    run = offline(boundary="expiring", passes=5, **RANDOM_WALKS).train(episodes=100)
    assert set(stored(run)) == edges_of(trajectories(run, goals(run)))


def test_replay_can_be_rarer_and_the_network_can_start_anew():
    assert (
        review_of(offline(replay_every=7, **RANDOM_WALKS).train(episodes=30)).counts[REPLAYS] == 4
    )
    run = offline(reinitialise_every=3, step_size=1e-9, **RANDOM_WALKS)
    first = weights_of(run).copy()
    np.testing.assert_allclose(weights_of(run.train(episodes=3)), first, atol=1e-6)
    assert 0.3 < np.mean(weights_of(run.train(episodes=1)) * first < 0) < 0.7


def test_rprop_moves_each_weight_by_its_stride():
    run = offline(optimiser="rprop", step_size=0.01, pooled_updates=100, **RANDOM_WALKS)
    first = weights_of(run).copy()
    while review_of(run).counts[UPDATES] < 100:
        run.train(episodes=1)
    assert review_of(run).counts[UPDATES] < 200
    np.testing.assert_allclose(abs(weights_of(run) - first), 0.01, atol=1e-6)


def test_alongside_every_update_costs_a_real_step():
    run = offline({"starts": [(2, 1)]}, alongside=True, replay_every=20, **RANDOM_WALKS)
    explored = run.train(episodes=20).steps
    ways = trajectories(run, run.step_log.terminated)
    assert review_of(run).counts[UPDATES] == 0
    run.train(episodes=len(ways))
    again = run.step_log.terminated & (np.arange(run.steps) >= explored)
    assert trajectories(run, again) == ways
    assert review_of(run).counts[UPDATES] == run.steps - explored


def test_repetitions_vote_out_a_state_that_noise_brought():
    def share_of_false_first_steps(repeats):
        maze = {"size": 19, "slip": 0.25, "starts": None}
        run = offline(maze, repeats=repeats, replay_every=NEVER, **RANDOM_WALKS).train(20_000)
        archive = review_of(run).archive
        states = archive.outcomes[np.arange(len(archive.tallies)), archive.tallies[:, TYPICAL], :2]
        firsts = [(name, node) for name, node in stored(run).items() if len(name[1]) == 1]
        return np.mean([(states[n] - MOVES[a[0]] != start).any() for (start, a), n in firsts])

    assert share_of_false_first_steps(0) > 0.14  # 3/4 of the slips go elsewhere: 0.19
    assert share_of_false_first_steps(10) < 0.05


def test_selection_keeps_one_shortest_way_to_the_goal_and_each_crash_once():
    run = offline({"starts": [(2, 1)]}, select=True, replay_every=NEVER, **RANDOM_WALKS)
    edges, tallies = stored(run.train(episodes=20_000)), review_of(run).archive.tallies
    assert sum(tallies[node, LEADS_TO_GOAL] for node in edges.values()) == 3
    ends = [np.array(MOVES)[list(way)].sum(axis=0) + start for start, way in edges]
    walls = [tuple(end) for end in ends if abs(end).max() == 5]
    assert len(walls) == len(set(walls)) == 4 * 9


def test_watching_the_outputs_keeps_them_from_saturating():
    maze, cell = {"size": 19, "obstacles": 1, "starts": None}, np.array([1.0, 0.0])
    run = offline(maze, saturation=0.6).train(10_000)
    assert run.parts.agent.action_values(cell).max() > -0.9


def test_distinct_replays_each_pair_once():
    run = offline(distinct=True, replay_every=300, **RANDOM_WALKS).train(episodes=300)
    pairs = {
        (*(np.array(MOVES)[list(way[:-1])].sum(axis=0) + start), way[-1])
        for start, way in stored(run)
    }
    assert review_of(run).counts[UPDATES] == len(pairs) < len(stored(run)) / 3


def test_a_supplement_replays_only_after_success_has_dropped():
    run = offline({"starts": [(1, 0)]}, supplement=True, **RANDOM_WALKS)
    first = weights_of(run).copy()
    assert review_of(run.train(episodes=100)).counts[REPLAYS] == 0
    assert (weights_of(run) != first).any()
    run.attach(maze_with([(4, 4)]))
    assert review_of(run.train(episodes=100)).counts[REPLAYS] > 0


def test_the_stored_trajectories_keep_to_the_memory_limit():
    run = offline(memory_limit=0.05, replay_every=NEVER, **RANDOM_WALKS).train(50_000)
    archive = review_of(run).archive
    assert archive.forest.counts[USED] > 0
    assert archive.outcomes.nbytes + archive.tallies.nbytes + run.parts.agent.tree_bytes() < 50_000


def test_other_values_are_refused():
    with pytest.raises(ft.FewtrialsError, match="fitted-q"):
        offline(values="table")


def test_a_sigmoid_output_alone_breaks_a_working_learner():
    assert offline_suspects.measure(0, 1, ())["share"] > 0.95
    assert offline_suspects.measure(0, 1, (offline_suspects.SIGMOID,))["share"] < 0.8
