"""A real `fewtrials teach` process, a real browser, and a bad network between them."""

import json
import os
import queue
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import fewtrials as ft

PATIENCE = 120  # seconds; only a failing test waits that long
QUIET_BROWSER = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def launch(playwright):
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_BROWSER)


def wait_until(condition, pause=time.sleep):
    deadline = time.monotonic() + PATIENCE
    while not (answer := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        pause(0.05)
    return answer


class Server:
    """The command, in a folder. It takes any free port unless it is given one."""

    def __init__(self, folder, *arguments):
        self.folder = Path(folder)
        port = [] if "--port" in arguments else ["--port", "0"]
        paths = os.pathsep.join(map(str, (Path(ft.__file__).parents[1], Path(__file__).parent)))
        self.process = subprocess.Popen(
            [sys.executable, "-m", "fewtrials", "teach", "--no-open", *port, *arguments],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": paths},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        said = ""
        while "http://" not in (line := self.process.stdout.readline()):
            said += line
            assert line, said
        self.address = line.strip()
        self.port = urlsplit(self.address).port

    def interrupt(self):
        """Ctrl-C. Returns what the command printed after its address."""
        self.process.send_signal(signal.SIGINT)
        return self.wait()

    def wait(self):
        self.process.wait(PATIENCE)
        with self.process.stdout as output:
            return output.read()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def run(self, name="lesson.ft"):
        """What the file holds now."""
        return ft.load(self.folder / name, out=False)


class Network:
    """A way to the server that delays each direction by `lag` seconds, and can fail."""

    def __init__(self, server, lag=0.0):
        self.lag, self.target = lag, ("127.0.0.1", server.port)
        self.up, self.down = threading.Event(), threading.Event()  # cleared: held up
        self.sockets = []
        self.listener = socket.create_server(("127.0.0.1", 0))
        own_port = self.listener.getsockname()[1]
        self.address = server.address.replace(f":{server.port}/", f":{own_port}/")
        self.cut()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Drop every connection, with all that is on its way."""
        while self.sockets:
            with suppress(OSError), self.sockets.pop() as end:
                end.shutdown(socket.SHUT_RDWR)
        self.up.set()
        self.down.set()

    def close(self):
        with suppress(OSError), self.listener:
            self.listener.shutdown(socket.SHUT_RDWR)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                try:
                    self._join(near, socket.create_connection(self.target))
                except ConnectionError:
                    near.close()

    def _join(self, near, far):
        self.sockets += [near, far]
        for source, sink, gate in ((near, far, self.up), (far, near, self.down)):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            way = queue.SimpleQueue()
            threading.Thread(target=self._take, args=(source, way), daemon=True).start()
            threading.Thread(target=self._give, args=(way, sink, gate), daemon=True).start()

    def _take(self, source, way):
        with suppress(OSError):
            while data := source.recv(2**16):
                way.put((time.monotonic() + self.lag, data))
        way.put(None)

    def _give(self, way, sink, gate):
        with suppress(OSError):
            for due, data in iter(way.get, None):
                time.sleep(max(0, due - time.monotonic()))
                gate.wait()
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


# Watches the document as a person would, and knows nothing of the page's scripts.
ONLOOKER = """
window.seen = { steps: [], keys: [] };
addEventListener("keydown", (event) => seen.keys.push([event.key, event.timeStamp]), true);
addEventListener("DOMContentLoaded", () => {
  const text = (id) => document.getElementById(id).textContent;
  if (!document.getElementById("step")) return;
  new MutationObserver(() => {
    const now = performance.now();
    seen.steps.push([Number(text("episode")), Number(text("step")), now, text("move")]);
  }).observe(document.getElementById("step"), { childList: true });
});
"""


def visit(context, address):
    """A page that has shown its first frame. `page.errors` collects what goes wrong in it."""
    page = context.new_page()
    page.set_default_timeout(1000 * PATIENCE)
    page.errors = []
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda line: "Policy" in line.text and page.errors.append(line.text))
    page.add_init_script(ONLOOKER)
    page.goto(address)
    page.locator("#step:not(:empty)").wait_for()
    watch_until(page, lambda: "Connecting" not in page.text_content("#banner"))
    return page


def watch_until(page, condition):
    return wait_until(condition, lambda seconds: page.wait_for_timeout(1000 * seconds))


def reads(page, selector, text):
    watch_until(page, lambda: text in page.text_content(selector))


def step_of(page):
    return int(page.text_content("#step"))


def teach_the_car(page, random, episodes, is_done=lambda length: False):
    """A scripted teacher who praises pushing the way the car rolls. Returns episodes' lengths.

    It judges every other step, 0.2 to 0.8 s after it saw it, and is wrong one time in ten. It
    reads the car's state from the frames that the page gets.
    """
    frames, lengths, due, judged = {}, {}, [], 0

    def note(text):
        if (frame := json.loads(text))["type"] == "frame":
            frames[frame["episode"], frame["step"]] = frame
            if frame["ended"]:
                lengths[frame["episode"]] = frame["step"]

    page.on("websocket", lambda connection: connection.on("framereceived", note))
    page.reload()
    page.get_by_role("button", name="Start").click()
    while len(lengths) < episodes and not any(map(is_done, lengths.values())):
        now, fresh = page.evaluate("(n) => [performance.now(), seen.steps.slice(n)]", judged)
        judged += len(fresh)
        for episode, step, time_seen, move in fresh:
            if step and random.random() < 0.5:
                _, velocity = frames[episode, step - 1]["place"]
                right = move.endswith("right" if velocity >= 0 else "left")
                key = "g" if right != (random.random() < 0.1) else "b"
                due.append((time_seen + random.uniform(200, 800), key))
        due.sort()
        while due and due[0][0] <= now:
            page.keyboard.press(due.pop(0)[1])
        time.sleep(max(0, min([100, *(moment - now for moment, _ in due)])) / 1000)
    return [*lengths.values()]
