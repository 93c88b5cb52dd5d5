"""Pace, presses and modes, with no network and a clock that the tests move."""

import numpy as np
import pytest
from toys import Corridor, Script

import fewtrials as ft
from fewtrials.memory.episodes import CUT
from fewtrials.memory.steps import LIVE, TAUGHT

CAR = "fewtrials/MountainCar-v0"


def credits(run):
    table = run.parts.advice.lesson.credits
    return dict(zip(table.row.tolist(), table.share.tolist(), strict=True))


def opinions(tab):
    return dict(tab.last("opinions")["opinions"])


def test_a_lesson_starts_paused_and_then_a_step_lasts_150_ms(open_tab):
    tab = open_tab(Corridor(500))
    tab.wait(1)
    assert tab.run.steps == 0
    tab.say("play", on=True)
    tab.wait(3.05)
    assert tab.run.steps == 1 + 20
    tab.say("speed", step_ms=50)
    tab.wait(1)
    assert tab.run.steps == pytest.approx(21 + 20, abs=1)


def test_the_task_waits_for_a_page_that_stops_showing_frames(open_tab):
    tab = open_tab(Corridor(500))
    tab.say("play", on=True)
    tab.wait(10, showing=False)
    assert tab.run.steps == 14  # two seconds' worth
    tab.wait(0.2)
    assert 14 < tab.run.steps <= 16  # and it does not rush to make up for the wait


def test_an_episodes_last_step_stays_long_enough_to_be_judged(open_tab):
    tab = open_tab(Script([(1, 5.0, True, False, {})] * 2))
    tab.say("play", on=True)
    tab.wait(0.95)
    assert tab.last("frame")["ended"]
    assert tab.last("curve") == {"type": "curve", "episodes": [1], "returns": [5.0]}
    tab.wait(0.1)
    assert (tab.last("frame")["episode"], tab.last("frame")["row"]) == (2, None)


def test_credit_follows_what_the_page_showed_however_late_the_press_arrives(open_tab):
    tab = open_tab(Corridor(500))
    tab.say("play", on=True)
    tab.wait(5)
    stamp = tab.all("frame")[1 + 4]["stamp"]
    # Step 3 stuck on screen for 0.4 s. The delay is uniform from 0.2 to 0.8 s.
    seen = {"rows": [2, 3, 4], "appeared": [0.85, 0.7, 0.3], "left": [0.7, 0.3, 0], "stamp": stamp}
    tab.press("late", **seen)
    assert credits(tab.run) == pytest.approx({2: 0.1 / 0.6, 3: 0.4 / 0.6, 4: 0.1 / 0.6})


def test_a_step_taken_on_its_own_gets_all_of_even_a_quick_press(open_tab):
    tab = open_tab(Corridor(500))
    tab.say("step")
    tab.say("step")
    tab.press("quick", rows=[0, 1], appeared=[3, 0.3], left=[0.3, 0], single=True)
    assert credits(tab.run) == {1: 1.0}


def test_an_acknowledged_press_is_in_the_file_once_and_undo_takes_back_only_it(open_tab):
    tab = open_tab(CAR, participant="P7")
    tab.say("step")
    tab.press("one")
    after_one, action = opinions(tab), tab.last("frame")["action"]
    assert max(after_one, key=after_one.get) == action
    for _ in range(2):
        tab.press("two", good=False)
    assert opinions(tab)[action] < after_one[action]
    for _ in range(2):
        tab.say("undo", key="two")
    tab.press("two", good=False)  # a copy that was still on its way
    assert opinions(tab) == after_one
    assert [message["key"] for message in tab.all("saved")] == ["one"] + ["two"] * 5
    stored = [(p.key, p.value, p.teacher, p.undone) for p in ft.load(tab.file, out=False).presses]
    assert stored == [("one", 1, "P7", False), ("two", -1, "P7", True)]
    assert tab.last("status")["undoable"] == ["one"]


def test_a_press_left_over_from_another_lesson_is_refused(open_tab):
    tab = open_tab(Corridor())
    tab.say("step")
    tab.press("stray", stamp=12.5)
    tab.press("early", rows=[1])
    assert [message["key"] for message in tab.all("refused")] == ["stray", "early"]
    assert not tab.run.presses


def test_steering_teaches_the_way_and_lasts_while_it_is_held(open_tab):
    tab = open_tab(Corridor(6))
    tab.say("steer", action=1)  # paused, so it takes one step
    assert tab.run.steps == 1
    tab.say("play", on=True)
    tab.wait(0.7)
    tab.say("release")
    tab.wait(2)
    assert tab.run.episode_log.length.tolist() == [6, 6]
    assert [press.action for press in tab.run.presses] == [1] * 6


def test_a_move_that_the_task_forbids_cannot_be_shown(open_tab):
    tab = open_tab(Script([], first_info={"action_mask": np.array([1, 0], np.int8)}))
    tab.say("steer", action=1)
    assert tab.last("refused")["why"] == "That move is not allowed here."
    assert tab.last("frame")["opinions"] == [[0, 0.0]]
    assert tab.run.steps == 0


def test_practice_learns_from_reward_and_comes_back_paused(open_tab):
    tab = open_tab(Corridor(5), practice_steps=400)
    tab.say("step")
    tab.say("practise", on=True)
    assert (tab.run.teaching, tab.run.practising) == (False, True)
    tab.wait(6)
    assert ft.load(tab.file, out=False).step_log.source.tolist() == [TAUGHT] + [LIVE] * 400
    assert np.median(tab.last("curve")["returns"][-10:]) == -5
    assert (tab.run.teaching, tab.run.practising) == (True, True)  # it keeps what it practised
    assert (tab.last("status")["playing"], tab.last("status")["practice"]) == (False, None)
    assert len(tab.all("frame")) < 200  # it hurries, and shows a frame only every 30 ms


def test_a_slow_step_of_practice_is_in_the_file_before_the_next_begins(open_tab):
    on_file = []
    slow = Corridor(50, 0.01, lambda _: on_file.append(ft.load(tab.file, out=False).steps))
    tab = open_tab(slow, practice_steps=6)
    tab.say("practise", on=True)
    tab.wait(0.1)
    assert on_file == list(range(6))


def test_teaching_and_reward_are_switched_apart(open_tab):
    tab = open_tab(Corridor(), reward=True)
    assert (tab.run.teaching, tab.run.practising) == (True, True)
    tab.say("teaching", on=False)
    tab.say("reward", on=False)
    assert (tab.run.teaching, tab.run.practising) == (False, False)


def test_a_restarted_episode_is_kept_but_left_out_of_the_curve(open_tab):
    tab = open_tab(Corridor())
    tab.say("step")
    tab.say("restart")
    assert tab.run.episode_log.ending.tolist() == [CUT]
    assert (tab.last("frame")["episode"], tab.last("curve")["returns"]) == (2, [])


def test_a_second_tab_only_watches_until_it_takes_the_free_seat(open_tab):
    first = open_tab(Corridor(500))
    first.say("play", on=True)
    second = first.another("second")
    second.say("claim")
    second.say("play", on=False)
    second.press("watcher")
    assert second.last("status")["playing"]
    assert not first.run.presses
    first.player.leave(first)
    second.wait(1)
    assert first.run.steps == 1
    assert second.last("seat") == {"type": "seat", "yours": False, "free": True}
    second.say("claim")
    assert second.last("seat")["yours"]


def test_a_tab_that_connects_again_takes_over_from_its_dead_connection(open_tab):
    old = open_tab(Corridor())
    new = old.another(old.tab)
    old.player.leave(old)
    new.say("step")
    assert old.run.steps == 1


def test_a_locked_lesson_sends_no_opinions_obeys_no_controls_and_ends(open_tab):
    tab = open_tab(CAR, locked=True, episodes=1, step_ms=30)
    for kind, fields in (("step", {}), ("steer", {"action": 0}), ("practise", {"on": True})):
        tab.say(kind, **fields)
    assert (len(tab.all("refused")), tab.run.steps) == (3, 0)
    tab.player.show.camera.trouble = "drawing is not under test"
    tab.say("play", on=True)
    tab.wait(16)
    tab.press("last")
    assert (tab.run.episodes, tab.last("status")["over"], len(tab.run.presses)) == (1, True, 1)
    assert not any(message.get("opinions") for message in tab.heard)
    assert not tab.all("map") + tab.all("curve")


def test_a_replay_draws_the_same_pictures_with_the_presses_where_they_fell(open_tab):
    live = open_tab(CAR)
    for action in (0, 2, 2):
        live.say("steer", action=action)
        live.say("release")
    live.say("restart")
    live.say("step")
    live.press("blame", good=False)
    live.run.close()
    before = live.file.read_bytes()
    tab = open_tab(None, replay=True)
    tab.say("play", on=True)
    tab.wait(3)
    tab.say("undo", key="blame")
    for part in ("picture", "action", "episode", "total"):
        assert [f[part] for f in tab.all("frame")] == [f[part] for f in live.all("frame")]
    kinds = [[kind for _, kind in frame["presses"]] for frame in tab.all("frame")]
    assert kinds == [[], ["shown"], ["shown"], ["shown"], [], ["bad"]]
    assert tab.last("status")["over"]
    assert tab.file.read_bytes() == before
    tab.say("restart")
    assert (tab.last("frame")["episode"], tab.last("status")["over"]) == (1, False)


def test_a_replay_shows_the_recorded_numbers_if_the_task_goes_another_way(open_tab):
    open_tab(Script([(1, 0.0, False, False, {})])).say("step")
    tab = open_tab(Script([(2, 0.0, False, False, {})]), replay=True)
    tab.say("step")
    assert tab.last("frame")["picture"]["numbers"] == [1]
    assert "does not repeat" in tab.last("frame")["picture"]["note"]
