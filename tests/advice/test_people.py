"""Real trainers' data, from W. Bradley Knox's TAMER project."""

import json
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Discrete

import fewtrials as ft
from fewtrials.study.experiments.tamer_rl.setup import TASK

DATA = Path(__file__).parents[3] / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the people's data is not here")


def following(model):
    return ft.train(TASK, steps=0, agent="tamer", advice=DATA / "human-models" / f"{model}.model")


def test_our_features_are_knoxs():
    theirs = np.reshape(json.loads((DATA / "human-models/features.json").read_text()), (3, -1))
    values, ours = following("H1-100").parts.advice.opinion.values, np.zeros(theirs.shape)
    values.encode(np.array([0.1, 0.01]), 0)
    ours[1, values.indices[0]] = values.strengths[0]
    kept = ours > 0
    assert ours[kept] == pytest.approx(theirs[kept], rel=1e-9)
    assert theirs[~kept].max() < np.exp(-(4**2) / 2)  # Gaussians are cut at 4 σ


@pytest.mark.parametrize(
    ("model", "steps"), [("H1-100", 101.72), ("H2-100", 100.18), ("H1-1", 114.07)]
)
def test_the_models_take_the_steps_that_they_are_known_to(model, steps):
    run, taken = following(model), 0
    rules, advice = run.env.unwrapped.rules, run.parts.advice
    for position in np.linspace(-0.7, -0.3, 201):
        state, arrived = np.array([position, 0.0]), False
        while not arrived and taken < 10**5:
            arrived = rules.move(state, int(advice.rate(state).argmax()), None)[1]
            taken += 1
    assert taken / 201 == pytest.approx(steps, abs=0.005)


def maze_episodes():
    """Rows of (position, action, presses during the step before, start time)."""
    text = (DATA / "loop-maze/expTamerLoopMaze.log").read_text()
    episode = []
    for line in re.findall(r"^\[.*", text, re.MULTILINE):
        position, _, action, _, _, presses, _, time = line.split(":")
        pairs = re.findall(r"\{(\S+) @ (\S+)\}", presses)
        episode.append((json.loads(position), json.loads(action), pairs, float(time)))
        if position == "[]":
            yield episode
            episode = []


def cell(position):
    return 6 * position[0] + position[1]


def taught_maze(sign, **settings):
    def press_all(presses):
        for value, time in presses:  # the key drops those that the log repeats
            run.feedback(sign * float(value), time=float(time), key=time)

    run = ft.Run(Discrete(36), Discrete(4), agent="tamer", **settings)
    moves = {}
    for episode in maze_episodes():
        press_all(episode[0][2])
        for (position, action, _, start), (following, _, presses, end) in pairwise(episode):
            reached = following or [5, 0]
            run.act(cell(position), time=start)
            run.observe(0.0, cell(reached), not following, executed=action[0], time=end)
            moves[*position, action[0]] = tuple(reached)
            press_all(presses)
    return run, moves


def moves_to_goal(run, moves):
    position = 4, 0
    for count in range(1, 50):
        if (position := moves.get((*position, run.policy(cell(position))))) in ((5, 0), None):
            return position and count
    return None


@pytest.mark.parametrize(
    "settings", [{}, {"delay": (0.15, 0.4)}, {"credit": "gamma"}, {"advice_fit": "labels"}]
)
def test_the_maze_lesson_leads_to_the_goal_in_19_moves(settings):
    run, moves = taught_maze(1, **settings)
    assert len(run.presses) == 104
    assert moves_to_goal(run, moves) == 19
    assert moves_to_goal(*taught_maze(-1, **settings)) is None
