"""Who gets in: a request needs the token, our Host, and no other site's Origin."""

import secrets
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Referrer-Policy": "no-referrer",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
REFUSAL = (
    "This is not the address of a lesson that is running.\n\n"
    "Use the whole address that `fewtrials teach` printed. It changes each time the command starts."
)


class Door:
    def __init__(self, app: ASGIApp, token: str, host: str) -> None:
        self.app, self.token, self.host = app, token, host.lower()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = PlainTextResponse(REFUSAL, 403) if scope["type"] == "http" else WebSocketClose()
        await (self.app if self._admits(scope) else refusal)(scope, receive, send_with_headers)

    def _admits(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        token = scope["path"].removeprefix("/").partition("/")[0]
        return (
            secrets.compare_digest(token.encode(errors="replace"), self.token.encode())
            and self._is_ours(host)
            and (origin == f"http://{host}" or (origin is None and scope["type"] == "http"))
        )

    def _is_ours(self, host: str) -> bool:
        """Any port will do, for SSH tunnels. Another name may be another site's, pointed at us."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name in ("localhost", self.host):
                return True
            return ip_address(name).is_loopback or self.host in ("0.0.0.0", "::")
        except ValueError:
            return False
