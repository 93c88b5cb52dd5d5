"""The whole of it in headless Chromium, with real keys. Nothing here depends on being quick."""

import random

import numpy as np
import pytest
from classroom import reads, step_of, teach_the_car, visit, watch_until

CORRIDOR = "toys:Corridor", "--env-kwarg", "length=900", "--out", "lesson.ft"
HIDE = """Object.defineProperty(document, "hidden", { value: true });
document.dispatchEvent(new Event("visibilitychange"))"""


def go_on(page, steps):
    first = step_of(page)
    watch_until(page, lambda: step_of(page) >= first + steps)


def saved(page, server):
    watch_until(page, lambda: not page.text_content("#waiting"))
    return server.run().presses


def test_a_late_and_sometimes_wrong_teacher_gets_the_car_up_in_five_episodes(serve, context):
    server = serve("MountainCar-v0", "--out", "lesson.ft")
    page = visit(context, server.address)
    lengths = teach_the_car(page, random.Random(0), 5, lambda length: length < 130)
    assert min(lengths) < 130, lengths
    assert server.run().episode_log.length.tolist()[: len(lengths)] == lengths
    assert len(saved(page, server)) == len(page.evaluate("seen.keys"))
    assert page.locator("#image").is_visible()
    watch_until(page, lambda: page.locator("#curve circle").count() >= len(lengths))
    assert "right" in page.get_by_role("img", name="Map of its choices").get_attribute("aria-label")


@pytest.mark.parametrize("lag", [0.0, 0.3])
def test_credit_goes_to_what_was_on_screen_through_lag_stalls_pauses_and_speeds(
    serve, network, context, lag
):
    server = serve(*CORRIDOR)
    way = network(server, lag)
    page = visit(context, way.address)
    page.click("#start")
    for disturb, steps in (
        (lambda: None, 7),
        (lambda: page.select_option("#speed", "400"), 4),
        (lambda: page.select_option("#speed", "75"), 9),
        (lambda: (way.down.clear(), page.wait_for_timeout(400)), 0),  # the picture sticks
        (way.down.set, 2),  # and its frames come in a bunch
        (lambda: (page.click("#play"), reads(page, "#pace", "Paused")), 0),
        (lambda: (page.wait_for_timeout(1000), page.click("#play")), 3),
    ):
        disturb()
        go_on(page, steps)
        page.keyboard.press("g")
    presses, seen = saved(page, server), page.evaluate("seen")

    rows, appeared = np.transpose([(step - 1, time) for _, step, time, _ in seen["steps"]])
    credits = server.run().parts.advice.lesson.credits
    assert len(presses) == len(seen["keys"]) == 7
    for number, (_, pressed) in enumerate(seen["keys"]):
        # With no network at all, a step gets the share of the window from 0.8 to 0.2 s before.
        edges = np.clip([*appeared, np.inf], pressed - 800, pressed - 200)
        expected = dict(zip(rows[1:], np.diff(edges)[1:] / 600, strict=True))
        own = credits.press == number
        given = dict(zip(credits.row[own], credits.share[own], strict=True))
        assert given.keys() <= expected.keys()
        assert {row: given.get(row, 0) for row in expected} == pytest.approx(expected, abs=0.05)


def test_no_press_is_lost_or_doubled_by_a_drop_a_reload_or_a_kill(serve, network, context):
    server = serve(*CORRIDOR)
    way = network(server)
    page = visit(context, way.address)
    page.keyboard.press("s")
    watch_until(page, lambda: step_of(page) == 1)

    way.down.clear()  # the press arrives, and its acknowledgement does not
    page.keyboard.press("g")
    watch_until(page, lambda: server.run().presses)
    reads(page, "#waiting", "1 press waiting")
    way.cut()
    assert [press.value for press in saved(page, server)] == [1]

    way.up.clear()  # the press does not arrive, and the page is loaded afresh
    page.keyboard.press("b")
    page.goto("about:blank")
    way.cut()
    page.goto(way.address)
    reads(page, "#bad-count", "1")
    assert [press.value for press in saved(page, server)] == [1, -1]

    watch_until(page, lambda: step_of(page) == 1)
    server.kill()  # two presses are made with nobody to hear them
    reads(page, "#banner", "No connection")
    page.keyboard.press("g")
    page.keyboard.press("b")
    reads(page, "#waiting", "2 presses waiting")
    old_token = server.address.split("/")[-2]
    server = serve("lesson.ft", "--env", "toys:Corridor", "--port", str(server.port))
    reads(page, "#banner", "Open the new address")
    page.goto(way.address.replace(old_token, server.address.split("/")[-2]))
    reads(page, "#bad-count", "2")
    assert [press.value for press in saved(page, server)] == [1, -1, 1, -1]
    server.interrupt()
    reads(page, "#banner", "The lesson has ended")


def test_the_keyboard_alone_is_enough_and_a_held_key_is_one_press(serve, context):
    server = serve(*CORRIDOR, "--practice-steps", "1000000")
    page = visit(context, server.address)
    keys = page.keyboard
    keys.press("g")
    reads(page, "#remark", "no move to judge yet")
    keys.press("Tab")
    keys.press("Enter")  # Start is the first stop
    go_on(page, 2)
    keys.press("Space")
    reads(page, "#pace", "Paused")
    for held in ("g", "Tab", "Tab", "Enter"):  # the last is on the button Bad
        for _ in range(1 if held == "Tab" else 5):
            keys.down(held)
        keys.up(held)
    assert page.text_content("#sign") == "✕ Bad"
    keys.press("u")
    keys.press("2")
    reads(page, "#move-label", "Shown by hand")
    pressed = [(press.value, press.undone, press.action) for press in saved(page, server)]
    assert pressed == [(1, False, None), (-1, True, None), (1, False, 1)]

    keys.press("n")
    reads(page, "#episode", "2")
    keys.press("t")
    watch_until(page, page.get_by_role("button", name="Good").is_disabled)
    page.get_by_role("button", name="Practise alone").press("Enter")
    reads(page, "#pace", "Practising alone")
    page.get_by_role("button", name="Come back").press("Enter")
    reads(page, "#remark", "back from practice")

    outline = page.locator("body").aria_snapshot()
    for role in ("button", "switch", "combobox", "img", "group", "region"):
        assert f"- {role}\n" not in f"{outline}\n" and f"- {role}:" not in outline  # all are named


def test_a_second_tab_watches_and_a_hidden_or_closed_one_pauses(serve, context):
    server = serve(*CORRIDOR)
    first = visit(context, server.address)
    first.click("#start")
    second = visit(context, server.address)
    reads(second, "#banner", "only watches")
    go_on(second, 2)
    go_on(first, 1)
    second.keyboard.press("b")
    first.keyboard.press("g")
    reads(second, "#sign", "Good")
    first.evaluate(HIDE)
    for page in (first, second):
        reads(page, "#pace", "Paused")
    first.keyboard.press("p")
    watch_until(second, lambda: not second.text_content("#pace"))
    first.close()
    reads(second, "#pace", "Paused")
    second.get_by_role("button", name="Teach from this tab").click()
    second.click("#undo")
    assert [(press.value, press.undone) for press in saved(second, server)] == [(1, True)]


def test_wide_text_fits_a_phone(serve, context):
    wide = "--env-kwarg", f"desc={['S' + 'F' * 58 + 'G']}", "--env-kwarg", "render_mode=ansi"
    page = visit(context, serve("FrozenLake-v1", *wide).address)
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.text_content("#text").endswith("FG")
    assert page.eval_on_selector("#text", "text => text.scrollWidth <= text.clientWidth")


def test_a_locked_study_works_by_touch_on_a_phone_and_can_be_replayed(serve, browser):
    name, moves = "<img src=x onerror=alert(1)>", "<b>back</b>,<b>on</b>"
    server = serve(*CORRIDOR, "--locked", "--participant", name, "--action-names", moves)
    phone = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
    with browser.new_context(**phone) as context:
        asked = []
        context.on("request", lambda request: asked.append(request.url))
        page = visit(context, server.address)
        page.tap("#start")
        go_on(page, 3)
        page.tap("#good")
        page.tap("#bad")
        assert [(p.value, p.teacher) for p in saved(page, server)] == [(1, name), (-1, name)]
        assert page.get_by_role("button").all_inner_texts() == ["✓ Good\n1", "✕ Bad\n1"]
        assert not page.locator("#panels").is_visible()
        assert name in page.text_content("#participant")
        assert page.text_content("#move").startswith("<b>")
        assert all(address.startswith(server.address) for address in asked)
        assert not page.errors
        server.interrupt()

        replay = visit(context, serve("lesson.ft", "--replay").address)
        replay.tap("#start")
        reads(replay, "#banner", "the whole recording")
        reads(replay, "#bad-count", "1")
        watch_until(replay, lambda: replay.text_content("#sign") in ("✓ Good", "✕ Bad"))
        replay.get_by_role("button", name="From the start").tap()
        watch_until(replay, lambda: step_of(replay) == 0)
        assert replay.evaluate("document.documentElement.scrollWidth") == 360
        assert not replay.errors
