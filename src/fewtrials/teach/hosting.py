"""Holds a lesson or a replay, until Ctrl-C."""

import os
import signal
import socket
import sys
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Thread

from fewtrials.teach.plan import Plan
from fewtrials.teach.player import Player
from fewtrials.teach.server import serving
from fewtrials.teach.show import Show

ENDED = "The lesson has ended. You can close this tab."


def host(
    show: Show, plan: Plan, listener: socket.socket, name: str, announce: Callable[[str], None]
) -> None:
    """Serve until Ctrl-C. `announce` is given the address."""
    player = Player(show, plan.step_ms, plan.locked)
    with serving(player, listener, name) as address, _stopped_by_signals(player):
        announce(address)
        try:
            player.run()
        except Exception as error:
            text = f"The lesson has stopped, and what was saved is safe. The cause: {error}"
            player.audience.tell({"type": "farewell", "text": text})
            raise
        player.audience.tell({"type": "farewell", "text": ENDED})


def open_browser(address: str) -> None:
    """Only on a desktop. Elsewhere a text browser would take over the terminal."""
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if has_screen and "SSH_CONNECTION" not in os.environ:
        Thread(target=webbrowser.open, args=(address,), daemon=True).start()


@contextmanager
def _stopped_by_signals(player: Player) -> Iterator[None]:
    """The first Ctrl-C ends the lesson between two steps. A second one does not wait."""

    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        player.stop()

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
