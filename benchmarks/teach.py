"""The teaching page in headless Chromium: pace, frame rate, a press's latency, and lag.

    python benchmarks/teach.py                                    # about a minute
    python benchmarks/teach.py --lesson docs/images/teach.png     # the scripted teacher; 2 minutes

It needs chromium and two quiet cores. All times are wall time.
"""

import argparse
import random
import sys
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from classroom import Network, Server, launch, reads, step_of, teach_the_car, visit, watch_until

PRESSES = 20
# The count on the button changes when a press has been saved and learned.
WATCH_COUNT = """() => {
  const count = document.getElementById("good-count");
  seen.counts = [];
  new MutationObserver(() => seen.counts.push([Number(count.textContent), performance.now()]))
    .observe(count, { childList: true });
}"""
# Presses at set times after set steps, timed inside the page so that two runs can be compared.
PRESS_ON_CUE = """(cues) => {
  const step = document.getElementById("step");
  const press = () => document.body.dispatchEvent(
    new KeyboardEvent("keydown", { key: "g", bubbles: true }));
  new MutationObserver(() => {
    while (cues.length && cues[0][0] <= Number(step.textContent)) {
      setTimeout(press, cues.shift()[1]);
    }
  }).observe(step, { childList: true });
}"""
CUES = [(8 + 2 * number, 220 + 47 * number) for number in range(12)]  # step, milliseconds


@contextmanager
def lesson(browser, lag=None):
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        server = Server(folder, "MountainCar-v0", "--out", "lesson.ft")
        stack.callback(server.kill)
        way = server if lag is None else stack.enter_context(closing(Network(server, lag)))
        context = stack.enter_context(browser.new_context(viewport={"width": 1280, "height": 800}))
        yield visit(context, way.address), server


def pace(page, name):
    """Press four times a second while the lesson plays."""
    page.wait_for_timeout(500)
    page.evaluate("seen.steps = []; seen.keys = []")
    before = int(page.text_content("#good-count"))
    for _ in range(PRESSES):
        page.keyboard.press("g")
        page.wait_for_timeout(230)
    reads(page, "#good-count", str(before + PRESSES))
    seen = page.evaluate("seen")
    steps, shown = np.transpose([(step, time) for _, step, time, _ in seen["steps"]])
    gaps = np.diff(shown)[np.diff(steps) > 0]  # without the rest at the end of an episode
    counts, counted = np.transpose(seen["counts"])
    answered = counted[counts.searchsorted(before + 1 + np.arange(PRESSES))]
    latency = answered - [time for _, time in seen["keys"]]
    print(
        f"{name}: {gaps.mean():.1f} ms a frame ({1000 / gaps.mean():.1f} frames/s, longest "
        f"gap {gaps.max():.0f} ms); key to learned and acknowledged: median "
        f"{np.median(latency):.0f} ms, longest {latency.max():.0f} ms"
    )


def practice(page):
    page.click("#practise")
    reads(page, "#pace", "Practising alone")
    page.evaluate("seen.steps = []")
    reads(page, "#remark", "back from practice")
    times = [time for _, _, time, _ in page.evaluate("seen.steps")]
    seconds = (times[-1] - times[0]) / 1000
    print(f"practising alone: {(len(times) - 1) / seconds:.1f} frames/s for {seconds:.1f} s")


def speeds(browser):
    with lesson(browser) as (page, _):
        page.evaluate(WATCH_COUNT)
        page.click("#start")
        watch_until(page, lambda: step_of(page) > 2)
        pace(page, "normal speed")
        page.select_option("#speed", "30")
        page.click("#reward")
        pace(page, "top speed, with reward too")
        practice(page)


def credits(browser, lag):
    with lesson(browser, lag) as (page, server):
        page.evaluate(PRESS_ON_CUE, CUES)
        page.click("#start")
        reads(page, "#good-count", str(len(CUES)))
        server.interrupt()
        given = server.run().parts.advice.lesson.credits
    table = np.zeros((len(CUES), 200))
    table[given.press, given.row] = given.share
    return table


def scripted_lesson(browser, picture):
    with lesson(browser) as (page, _):
        print(f"steps with the scripted teacher: {teach_the_car(page, random.Random(1), 4)}")
        watch_until(page, lambda: 95 < step_of(page) < 105)
        page.keyboard.press("g")
        page.screenshot(path=picture)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lesson", metavar="PNG", help="Teach four episodes; save a screenshot.")
    picture = parser.parse_args().lesson
    with sync_playwright() as playwright, launch(playwright) as browser:
        if picture:
            scripted_lesson(browser, picture)
        else:
            speeds(browser)
            difference = np.abs(credits(browser, 0.3) - credits(browser, 0.0)).max()
            print(f"largest change of a credit with 300 ms of lag each way: {difference:.3f}")


if __name__ == "__main__":
    main()
