"""Pictures, names and the map, for many kinds of environment."""

import base64
import io
import math

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from PIL import Image
from toys import Corridor, Guess, Script

from fewtrials import FewtrialsError
from fewtrials.spaces.actions import Actions
from fewtrials.teach import opinions
from fewtrials.teach.names import action_names


def names(env):
    return action_names(env, Actions(env.action_space))


def drawn_map(tab, monkeypatch):
    monkeypatch.setattr(opinions, "monotonic", lambda: math.inf)
    while tab.player.show.chore():
        pass
    tab.player.turn()
    return tab.last("map")


@pytest.mark.parametrize("name", ["FrozenLake-v1", "MountainCar-v0", "fewtrials/MountainCar-v0"])
def test_the_picture_is_what_the_environment_draws(open_tab, name):
    tab = open_tab(name)
    tab.say("step")
    sent = Image.open(io.BytesIO(base64.b64decode(tab.last("frame")["picture"]["image"])))
    assert np.abs(np.asarray(sent, float) - tab.run.env.render()).mean() < 1
    assert "render_mode" not in tab.run.parts.recipe.keywords


def test_text_keeps_its_highlight_and_loses_its_escape_codes(open_tab):
    tab = open_tab("FrozenLake-v1", {"env_kwargs": {"render_mode": "ansi"}})
    pieces = tab.last("frame")["picture"]["text"]
    assert "".join(piece[0] for piece in pieces).split() == ["SFFF", "FHFH", "FFFH", "HFFG"]
    assert [piece[0] for piece in pieces if any(piece[1:])] == ["S"]


def test_a_task_that_fails_to_draw_shows_its_numbers_and_says_why(open_tab):
    class Blind(Corridor):
        metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

        def render(self):
            raise OSError("no display")

    tab = open_tab(Blind())
    tab.say("steer", action=1)
    assert tab.last("frame")["picture"]["numbers"] == [1]
    assert "no display" in tab.last("frame")["picture"]["note"]


def test_a_grid_with_no_picture_is_shown_as_its_cells(open_tab):
    grids = [np.full((6, 6), 7), np.full((6, 6), 7)]
    tab = open_tab(Guess(spaces.Box(0, 9, (6, 6), np.int64), spaces.Discrete(2), grids))
    assert tab.last("frame")["picture"]["text"][0][0].count("7") == 36


@pytest.mark.parametrize(
    ("task", "start", "moves"),
    [
        ("FrozenLake-v1", 9, {"left": 8, "right": 10, "up": 5, "down": 13}),
        ("CliffWalking-v1", 14, {"left": 13, "right": 15, "up": 2, "down": 26}),
        ("Taxi-v4", 241, {"left": 221, "right": 261, "up": 141, "down": 341}),
    ],
)
def test_gymnasiums_moves_go_where_their_names_say(task, start, moves):
    env = gym.make(task, **{"is_slippery": False} if "Lake" in task else {})
    reached = {name: env.unwrapped.P[start][n][0][1] for n, name in enumerate(names(env))}
    assert moves.items() <= reached.items()


def test_names_are_dropped_where_a_wrapper_changes_the_actions():
    env = gym.make("CartPole-v1")
    assert names(env) == ["left", "right"]
    swapped = gym.wrappers.TransformAction(env, lambda action: 1 - action, env.action_space)
    assert names(swapped) == ["action 0", "action 1"]
    with pytest.raises(FewtrialsError, match="gives 3 names, and the task has 2"):
        action_names(env, Actions(env.action_space), ["a", "b", "c"])


def test_the_map_of_a_grid_world_has_its_shape_and_shows_what_was_taught(open_tab, monkeypatch):
    tab = open_tab("CliffWalking-v1")
    tab.say("steer", action=0)
    shown = drawn_map(tab, monkeypatch)
    assert [axis["cells"] for axis in shown["axes"]] == [12, 4]
    assert shown["actions"][36] == 0
    assert tab.last("frame")["place"] == [0, -2]


def test_the_map_shows_no_move_where_the_task_forbids_it(open_tab, monkeypatch):
    def to(state, *allowed):
        return state, 0.0, False, False, {"action_mask": np.array(allowed, np.int8)}

    tab = open_tab(Script([to(1, 0, 0, 1), to(0, 0, 1, 0), to(2, 1, 1, 1)], actions=3))
    tab.say("steer", action=0)
    tab.say("release")
    assert drawn_map(tab, monkeypatch)["actions"][0] == 0
    tab.say("step")
    tab.say("step")
    tab.press("any")
    assert drawn_map(tab, monkeypatch)["actions"][:2] == [1, 2]


def test_the_map_of_an_unbounded_task_spans_what_was_seen(open_tab, monkeypatch):
    space, seen = spaces.Box(-np.inf, np.inf, (2,)), np.array([[-3, 10], [5, 20]], np.float32)
    tab = open_tab(Guess(space, spaces.Discrete(2), list(seen)))
    assert set(drawn_map(tab, monkeypatch)["actions"]) == {opinions.UNDECIDED}
    for _ in range(20):
        tab.say("steer", action=1)
    shown = drawn_map(tab, monkeypatch)
    assert [[axis["first"], axis["last"]] for axis in shown["axes"]] == seen.T.tolist()
    assert shown["actions"][0] == shown["actions"][-1] == 1
