"""The teaching page in headless Chromium: pace, frame rate, a press's latency, and lag.

    python benchmarks/teach.py [--picture docs/images/teach.png]

It needs chromium and two quiet cores, and takes about three minutes. All times are wall time.
"""

import argparse
import random
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from classroom import Network, Server, launch, step_of, teach_the_car, visit, watch_until

# The count on the button changes when the press has been saved and learned.
WATCH_COUNT = """() => {
  seen.counted = [];
  new MutationObserver(() => seen.counted.push(performance.now()))
    .observe(document.getElementById("good-count"), { childList: true });
}"""
# Presses at set times after set steps, timed inside the page so that two runs can be compared.
PRESS_ON_CUE = """(delays) => {
  const step = document.getElementById("step");
  new MutationObserver(() => {
    const press = () => document.body.dispatchEvent(
      new KeyboardEvent("keydown", { key: "g", bubbles: true }));
    if (step.textContent in delays) setTimeout(press, delays[step.textContent]);
  }).observe(step, { childList: true });
}"""
CUES = {str(8 + 5 * number): 220 + 37 * number for number in range(15)}


@contextmanager
def lesson(browser, *arguments, lag=None):
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder, "MountainCar-v0", "--out", "lesson.ft", *arguments)
        way = server if lag is None else Network(server, lag)
        try:
            with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
                yield visit(context, way.address), server
        finally:
            server.kill()


def gaps(page):
    """Milliseconds between frames, but for the rest at the end of an episode."""
    steps = page.evaluate("seen.steps")[2:]
    return np.diff([time for _, _, time, _ in steps])[[step > 0 for _, step, *_ in steps[1:]]]


def pace(browser, name, *arguments):
    with lesson(browser, *arguments) as (page, _):
        page.evaluate(WATCH_COUNT)
        page.click("#start")
        watch_until(page, lambda: step_of(page) > 2)
        for _ in range(60):
            page.keyboard.press("g")
            page.wait_for_timeout(230)
        between, seen = gaps(page), page.evaluate("seen")
    pressed, counted = np.array([time for _, time in seen["keys"]]), np.array(seen["counted"])
    latency = counted - pressed[pressed.searchsorted(counted) - 1]
    print(
        f"{name}: {between.mean():.1f} ms a step ({1000 / between.mean():.1f} frames/s, longest "
        f"gap {between.max():.0f} ms); key to learned and acknowledged: median "
        f"{np.median(latency):.0f} ms, longest {latency.max():.0f} ms"
    )


def practice(browser):
    with lesson(browser) as (page, server):
        page.click("#practise")
        watch_until(page, lambda: "back from practice" in page.text_content("#remark"))
        times = [time for _, _, time, _ in page.evaluate("seen.steps")[1:]]
        seconds, steps = (times[-1] - times[0]) / 1000, server.run().steps
    print(f"practising alone: {len(times) / seconds:.1f} frames/s, {steps / seconds:,.0f} steps/s")


def credits(browser, lag):
    with lesson(browser, lag=lag) as (page, server):
        page.evaluate(PRESS_ON_CUE, CUES)
        page.click("#start")
        watch_until(page, lambda: page.text_content("#good-count") == str(len(CUES)))
        given = server.run().parts.advice.lesson.credits
    table = np.zeros((len(CUES), 200))
    table[given.press, given.row] = given.share
    return table


def scripted_lesson(browser, picture):
    with lesson(browser) as (page, _):
        print(f"steps with the scripted teacher: {teach_the_car(page, random.Random(1), 4)}")
        if picture:
            watch_until(page, lambda: 100 < step_of(page) < 115)
            page.keyboard.press("g")
            page.screenshot(path=picture)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", help="Save a screenshot there.")
    picture = parser.parse_args().picture
    with sync_playwright() as playwright, launch(playwright) as browser:
        pace(browser, "normal speed")
        pace(browser, "top speed, with reward too", "--step-ms", "30", "--reward")
        practice(browser)
        difference = np.abs(credits(browser, 0.3) - credits(browser, 0.0)).max()
        print(f"largest change of a credit with 300 ms of lag each way: {difference:.3f}")
        scripted_lesson(browser, picture)


if __name__ == "__main__":
    main()
