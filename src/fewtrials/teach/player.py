"""Sets the pace. One thread does all that touches the run, so nothing there needs a lock."""

import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from queue import Empty, SimpleQueue
from time import monotonic

from fewtrials.teach import messages
from fewtrials.teach.audience import Audience, Viewer
from fewtrials.teach.messages import Data, Message
from fewtrials.teach.show import Show

FRAME_SECONDS = messages.QUICKEST / 1000  # while the show hurries
AHEAD_SECONDS = 2.0  # the most that is played beyond what the teacher's page has shown
IDLE_SECONDS = 0.1
WHEN_LOCKED = (messages.Press, messages.Shown, messages.Play, messages.Claim)


class Player:
    """`join`, `leave`, `post` and `stop` may be called from any thread."""

    def __init__(
        self, show: Show, step_ms: int, locked: bool, clock: Callable[[], float] = monotonic
    ) -> None:
        self.show, self.step_ms, self.locked, self.clock = show, step_ms, locked, clock
        self.audience = Audience()
        self.playing = self.stopped = False
        self._inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._due = 0.0
        self._frame: Data = {"number": -1}
        self._unshown: deque[tuple[int, float]] = deque()  # frames, and how long each lasts
        self._told: dict[str, Data] = {}
        self._send_frame(0.0)

    def join(self, viewer: Viewer) -> None:
        self._inbox.put(partial(self._join, viewer))

    def leave(self, viewer: Viewer) -> None:
        self._inbox.put(partial(self._leave, viewer))

    def post(self, viewer: Viewer, message: Message) -> None:
        self._inbox.put(partial(self._receive, viewer, message))

    def stop(self) -> None:
        self._inbox.put(partial(setattr, self, "stopped", True))

    def run(self) -> None:
        while not self.stopped:
            self.turn()
            if not self.show.chore():
                with suppress(Empty):
                    self._inbox.get(timeout=min(IDLE_SECONDS, self._time_to_spare()))()

    def turn(self) -> None:
        """Answer the messages that wait, and take the step that is due."""
        for _ in range(self._inbox.qsize()):
            self._inbox.get()()
        if not self._time_to_spare():
            self._hurry() if self.show.hurries else self._step()
        self.playing &= not self.show.is_over
        if not (self.playing and self.show.hurries):  # then news goes with the frames
            self._tell_news()

    def _time_to_spare(self) -> float:
        ahead = sum(seconds for _, seconds in self._unshown)
        if not self.playing or ahead >= AHEAD_SECONDS:
            return math.inf
        return 0.0 if self.show.hurries else max(0.0, self._due - self.clock())

    def _step(self) -> None:
        seconds = self.show.advance(self.step_ms / 1000)
        self._send_frame(seconds)
        self._schedule(seconds)

    def _hurry(self) -> None:
        self.show.advance(0.0)
        self.playing = self.show.hurries
        if (started := self.clock()) >= self._due or not self.playing:
            self._send_frame(FRAME_SECONDS)
            self._schedule(FRAME_SECONDS)
            # A task that is slow to draw still spends half of its time on practice.
            self._due = max(self._due, 2 * self.clock() - started)
            self._tell_news()

    def _schedule(self, seconds: float) -> None:
        """Small delays are made up for, so that they do not add up. A long one is not."""
        now = self.clock()
        self._due = seconds + (self._due if now - self._due < seconds / 2 else now)

    def _step_once(self) -> None:
        self.playing = False
        if not self.show.is_over:
            self.show.advance(self.step_ms / 1000)
            self._send_frame(0.0, single=True)

    def _send_frame(self, seconds: float, single: bool = False) -> None:
        number = self._frame["number"] + 1
        self._frame = {"type": "frame", "number": number, "seconds": seconds, "single": single}
        self._frame |= asdict(self.show.moment) | self.show.scene()
        if seconds:
            self._unshown.append((number, seconds))
        self.audience.tell(self._frame)

    def _tell_news(self) -> None:
        pace = {"playing": self.playing, "step_ms": self.step_ms, "over": self.show.is_over}
        for news in ({"type": "status"} | pace | self.show.status(), *self.show.charts()):
            told = self._told.get(news["type"])
            if news is not told and news != told:
                self.audience.tell(news)
            self._told[news["type"]] = news

    def _join(self, viewer: Viewer) -> None:
        self._tell_news()
        hello = {"type": "hello", "locked": self.locked} | self.show.description()
        for message in (hello, *self._told.values(), self._frame):
            self.audience.tell(message, viewer)
        self.audience.join(viewer)
        if viewer is self.audience.teacher:
            self._halt()

    def _leave(self, viewer: Viewer) -> None:
        if viewer is self.audience.teacher:
            self._halt()
        self.audience.leave(viewer)

    def _halt(self) -> None:
        """The teacher's page has changed: nothing goes on until someone is looking."""
        self.playing = False
        self._unshown.clear()
        self.show.obey(messages.Release())

    def _receive(self, viewer: Viewer, message: Message) -> None:
        if isinstance(message, messages.Claim):
            self.audience.claim(viewer)
        elif viewer is not self.audience.teacher:
            # With no key: a press that a page holds is sent again when that page teaches.
            self.audience.tell({"type": "refused", "why": "This tab only watches."}, viewer)
        elif why := self._objection(message):
            key = getattr(message, "key", None)
            self.audience.tell({"type": "refused", "why": why, "key": key}, viewer)
        else:
            self._obey(message)

    def _objection(self, message: Message) -> str | None:
        if self.locked and not isinstance(message, WHEN_LOCKED):
            return "The controls are locked."
        return self.show.objection(message)

    def _obey(self, message: Message) -> None:
        match message:
            case messages.Shown(frame):
                while self._unshown and self._unshown[0][0] <= frame:
                    self._unshown.popleft()
            case messages.Play(on):
                self._play(on)
            case messages.Speed(step_ms):
                self.step_ms = step_ms
                self._due = min(self._due, self.clock() + step_ms / 1000)
            case messages.Step():
                self._step_once()
            case messages.Restart():
                self.show.restart()
                self._send_frame(0.0)
                self._due = self.clock() + self.step_ms / 1000
            case _:
                self._pass_on(message)

    def _play(self, on: bool) -> None:
        if on and not self.playing:
            self._due = self.clock()
        self.playing = on and not self.show.is_over

    def _pass_on(self, message: Message) -> None:
        hurried = self.show.hurries
        answers = self.show.obey(message)
        if self.show.hurries != hurried:
            self._play(self.show.hurries)
            self._send_frame(0.0)
        elif isinstance(message, messages.Steer) and not self.playing:
            self._step_once()
        # The counts go first, so that a page never holds a press as neither waiting nor saved.
        self._tell_news()
        for answer in answers:
            self.audience.tell(answer)
