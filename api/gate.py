"""What every request passes before it is routed: where it came from, and whether this server should still answer."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from ..client.connection import BUILD_HEADER, RETIRING
from ..core.errors import AnchorlineError, Forbidden, Unavailable
from .replies import error_response

_LOOPBACK_HOST = re.compile(r"(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?", re.IGNORECASE)
_STOP_SECONDS = 5


class Retiring(Unavailable):
    code = RETIRING


@dataclass
class Lifetime:
    build: str
    automatic: bool
    """Whether a client started it. Only such a server exits when idle, or makes way for another version."""
    requests: int = 0
    last_busy: float = field(default_factory=time.monotonic)
    ending: bool = False
    patience: int | None = None
    """How many seconds unfinished requests get once it is ending; None for as long as they need."""

    def stop(self) -> None:
        self.ending, self.patience = True, _STOP_SECONDS


class Gate:
    def __init__(self, app: ASGIApp, lifetime: Lifetime) -> None:
        self._app = app
        self._lifetime = lifetime

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        lifetime = self._lifetime
        if refusal := self._refusal(scope):
            return await error_response(refusal)(scope, receive, send)
        lifetime.requests += 1
        try:
            return await self._app(scope, receive, send)
        finally:
            lifetime.requests -= 1
            lifetime.last_busy = time.monotonic()

    def _refusal(self, scope: Scope) -> AnchorlineError | None:
        headers, lifetime = Headers(scope=scope), self._lifetime
        if not came_by_socket(scope):
            # A web page can reach loopback: by a name that it made resolve there, or straight from its own origin.
            host = headers.get("host", "")
            if not _LOOPBACK_HOST.fullmatch(host):
                return Forbidden("The Host header must name this machine: localhost or 127.0.0.1.")
            if headers.get("origin", f"http://{host}") != f"http://{host}":
                return Forbidden("Pages from another origin may not use this server.")
        elif lifetime.automatic and headers.get(BUILD_HEADER, lifetime.build) != lifetime.build:
            lifetime.ending = True
        return Retiring("The server is shutting down.", "Try again.") if lifetime.ending else None


def came_by_socket(scope: Scope) -> bool:
    """True for the Unix socket, which only the home's owner can open."""
    return (scope.get("server") or ("", 0))[1] is None
