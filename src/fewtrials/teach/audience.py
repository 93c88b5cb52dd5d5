"""The pages that are open. One teaches, and the others watch."""

import json
from typing import Protocol

from fewtrials.teach.messages import Data


class Viewer(Protocol):
    tab: str  # stays the same when a page connects again

    def send(self, text: str) -> None:
        """Never waits."""


class Audience:
    def __init__(self) -> None:
        self.viewers: list[Viewer] = []
        self.teacher: Viewer | None = None

    def join(self, viewer: Viewer) -> None:
        self.viewers.append(viewer)
        # A dropped connection may linger here after its page has noticed and come back.
        if self.teacher is None or self.teacher.tab == viewer.tab:
            self.teacher = viewer
        self._tell_seats()

    def leave(self, viewer: Viewer) -> None:
        """No watcher moves up unasked, or a teacher who reloads the page would lose the seat."""
        self.viewers.remove(viewer)
        if viewer is self.teacher:
            self.teacher = None
            self._tell_seats()

    def claim(self, viewer: Viewer) -> None:
        if self.teacher is None:
            self.teacher = viewer
            self._tell_seats()

    def tell(self, message: Data, only: Viewer | None = None) -> None:
        text = json.dumps(message)
        for viewer in [only] if only else self.viewers:
            viewer.send(text)

    def _tell_seats(self) -> None:
        for viewer in self.viewers:
            seat = {"yours": viewer is self.teacher, "free": self.teacher is None}
            self.tell({"type": "seat", **seat}, viewer)
