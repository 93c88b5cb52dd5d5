import json
import os
import shutil
from contextlib import ExitStack

import pytest
from classroom import Network, Server, launch

from fewtrials.teach import messages, opening
from fewtrials.teach.plan import Plan
from fewtrials.teach.player import Player


@pytest.fixture
def serve(tmp_path):
    """Starts `fewtrials teach` with those arguments."""
    with ExitStack() as cleanup:

        def start(*arguments):
            server = Server(tmp_path, *arguments)
            cleanup.callback(server.kill)
            return server

        yield start


@pytest.fixture
def network():
    with ExitStack() as cleanup:

        def start(server, lag=0.0):
            way = Network(server, lag)
            cleanup.callback(way.close)
            return way

        yield start


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, launch(playwright) as launched:
        yield launched


@pytest.fixture
def context(browser):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as made:
        yield made
        assert not [error for page in made.pages for error in page.errors]


class Tab:
    """Stands in for a page, with no network and a clock that the test moves."""

    def __init__(self, player, tab):
        self.player, self.tab, self.heard = player, tab, []
        player.join(self)
        player.turn()

    def send(self, text):
        self.heard.append(json.loads(text, parse_constant=pytest.fail))

    def say(self, kind, **fields):
        self.player.post(self, messages.read(json.dumps({"type": kind, **fields})))
        self.player.turn()

    def all(self, kind):
        return [message for message in self.heard if message["type"] == kind]

    def last(self, kind):
        return self.all(kind)[-1]

    def wait(self, seconds, showing=True):
        for _ in range(round(100 * seconds)):
            self.player.clock.now += 0.01
            self.say("shown", frame=self.last("frame")["number"] if showing else 0)

    def press(self, key, good=True, **fields):
        """Judges the step on screen, a second after it appeared."""
        frame = self.last("frame")
        seen = {"rows": [frame["row"]], "appeared": [1], "left": [0], "stamp": frame["stamp"]}
        self.say("press", key=key, good=good, **seen | fields)

    def another(self, tab):
        return Tab(self.player, tab)


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def open_tab(tmp_path):
    """A teacher's tab on a new lesson, or with `replay=True` on the recording of the last."""
    with ExitStack() as cleanup:

        def start(env, settings=(), replay=False, **plan_settings):
            plan, file = Plan(**plan_settings), tmp_path / "lesson.ft"
            cleanup.close()
            if replay:
                run, show = opening.replay(file, env, plan, {})
            else:
                run, show = opening.new_lesson(env, plan, file, True, dict(settings))
            tab = Tab(Player(show, plan.step_ms, plan.locked, Clock()), "first")
            tab.run, tab.file = cleanup.enter_context(run), file
            return tab

        yield start
