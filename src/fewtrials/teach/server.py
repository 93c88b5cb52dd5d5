"""The web server. It has a thread of its own, as some environments draw only on the main one."""

import errno
import mimetypes
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path
from threading import Thread

import uvicorn
from starlette import status
from starlette.applications import Starlette
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp
from starlette.websockets import WebSocket

from fewtrials.errors import FewtrialsError
from fewtrials.teach import messages
from fewtrials.teach.connection import Connection
from fewtrials.teach.door import Door
from fewtrials.teach.player import Player

PORT = 8765
MOST_PAGES = 16
PING_SECONDS = 5.0
STATIC = Path(__file__).with_name("static")


def listen(host: str, port: int | None) -> socket.socket:
    """Without a port: the usual one, or any other if that is busy."""
    if not host:  # to a socket, this means every network
        raise FewtrialsError("--host is empty. Leave it out to listen on this machine only.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, PORT if port is None else port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        if getattr(error, "errno", None) != errno.EADDRINUSE:
            raise FewtrialsError(
                f"Cannot listen on {host}: {error}. Check --host and --port."
            ) from error
        if port is not None:
            raise FewtrialsError(
                f"Port {port} is in use. Choose another, or leave out --port to get a free one."
            ) from error
    return listen(host, 0)


def advice_on(host: str, listener: socket.socket) -> str:
    """How to reach the page from another machine."""
    address, port = listener.getsockname()[:2]
    if ip_address(address).is_loopback:
        tunnel = f"ssh -N -L {port}:{_named(host)}:{port} THIS-MACHINE"
        return f"If your browser is on another machine, first run there: {tunnel}"
    return (
        "Other machines can reach it too, under this machine's IP address. "
        "Nothing is encrypted, so trust the network."
    )


def _named(host: str) -> str:
    return {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)


def application(player: Player, token: str, host: str) -> ASGIApp:
    pages: set[Connection] = set()

    async def connect(websocket: WebSocket) -> None:
        if len(pages) >= MOST_PAGES:
            await websocket.close(status.WS_1013_TRY_AGAIN_LATER)
            return
        pages.add(page := Connection(websocket, player))
        try:
            await page.serve()
        finally:
            pages.remove(page)

    # Windows may know scripts as plain text, and browsers do not run such modules.
    mimetypes.add_type("text/javascript", ".js")
    files = Mount(f"/{token}", StaticFiles(directory=STATIC, html=True))
    return Door(Starlette(routes=[WebSocketRoute(f"/{token}/socket", connect), files]), token, host)


@contextmanager
def serving(player: Player, listener: socket.socket, host: str) -> Iterator[str]:
    """Serve the page while the block lasts. Gives its address."""
    token = secrets.token_hex(16)
    config = uvicorn.Config(
        application(player, token, host),
        lifespan="off",
        log_level="critical",  # refused requests are no news for the terminal
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
        ws_max_size=messages.LARGEST,
        ws_per_message_deflate=False,
        ws_ping_interval=PING_SECONDS,
        ws_ping_timeout=2 * PING_SECONDS,
    )
    server = uvicorn.Server(config)
    thread = Thread(target=server.run, args=([listener],), daemon=True)
    address = f"http://{_named(host)}:{listener.getsockname()[1]}/{token}/"
    thread.start()
    try:
        yield address
    finally:
        server.should_exit = True
        thread.join()
