"""One page's WebSocket. Whatever the page does, it costs the lesson little time and memory."""

import asyncio
import json
from contextlib import suppress
from time import monotonic

from starlette import status
from starlette.websockets import WebSocket, WebSocketDisconnect

from fewtrials.errors import FewtrialsError
from fewtrials.teach import messages
from fewtrials.teach.player import Player

BEAT_SECONDS = 2.0
MOST_WAITING = 400  # messages to a page that does not read them
# A page has an allowance that refills. It covers 33 frames and 20 presses a second for ever, and
# the 100 presses that a page may hold after a dropped connection.
ALLOWANCE, REFILL, COST = 700.0, 150.0, 5.0


class Connection:
    def __init__(self, socket: WebSocket, player: Player) -> None:
        self.socket, self.player = socket, player
        self.tab = socket.query_params.get("tab") or str(id(self))
        self._loop = asyncio.get_running_loop()
        self._waiting: asyncio.Queue[str] = asyncio.Queue(MOST_WAITING)
        self._swamped = asyncio.Event()
        self._allowance, self._last_message = ALLOWANCE, monotonic()

    def send(self, text: str) -> None:
        self._loop.call_soon_threadsafe(self._enqueue, text)

    async def serve(self) -> None:
        await self.socket.accept()
        self.player.join(self)
        work = self._read(), self._write(), self._beat(), self._swamped.wait()
        jobs = [*map(asyncio.create_task, work)]
        try:
            done, _ = await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
            with suppress(WebSocketDisconnect, RuntimeError):  # the page has gone already
                await asyncio.gather(*done)
        finally:
            self.player.leave(self)
            for job in jobs:
                job.cancel()

    def _enqueue(self, text: str) -> None:
        self._swamped.set() if self._waiting.full() else self._waiting.put_nowait(text)

    async def _write(self) -> None:
        while True:
            await self.socket.send_text(await self._waiting.get())

    async def _beat(self) -> None:
        """A page cannot see pings, and must be able to tell a pause from a dead connection."""
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            self._enqueue(json.dumps({"type": "beat"}))

    async def _read(self) -> None:
        while (event := await self.socket.receive())["type"] == "websocket.receive":
            try:
                message = messages.read(event.get("text"))
            except FewtrialsError as error:
                message = None
                self._enqueue(json.dumps({"type": "refused", "why": str(error)[:200]}))
            if not self._affords(1.0 if isinstance(message, messages.Shown) else COST):
                await self.socket.close(status.WS_1008_POLICY_VIOLATION, "Too many messages.")
                return
            if message:
                self.player.post(self, message)

    def _affords(self, cost: float) -> bool:
        earlier, self._last_message = self._last_message, monotonic()
        refilled = self._allowance + REFILL * (self._last_message - earlier)
        self._allowance = min(ALLOWANCE, refilled) - cost
        return self._allowance >= 0
