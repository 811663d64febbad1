"""What every request passes before it is routed: who sent it, and whether this server should still answer."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from urllib.parse import quote

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from ..client.connection import BUILD_HEADER, RETIRING
from ..core.errors import AnchorlineError, Unauthorized, Unavailable
from ..memory.access.caller import NOBODY, OWNER, Caller
from .replies import error_response, run_in_thread
from .trust import Trust

_STOP_SECONDS = 5
_HEALTH_PATHS = ("/healthz", "/readyz")


class Retiring(Unavailable):
    code = RETIRING


@dataclass
class Lifetime:
    build: str
    automatic: bool
    """Whether a client started it. Only such a server exits when idle, or makes way for another version."""
    url: str = ""
    """Where a browser on this machine reaches it. Empty when it has only its socket."""
    requests: int = 0
    last_busy: float = field(default_factory=time.monotonic)
    ending: bool = False
    restarts: bool = False
    patience: int | None = None
    """How many seconds unfinished requests get once it is ending; None for as long as they need."""

    def stop(self) -> None:
        self.ending, self.patience = True, _STOP_SECONDS


class Gate:
    def __init__(self, app: ASGIApp, lifetime: Lifetime, trust: Trust) -> None:
        self._app = app
        self._lifetime = lifetime
        self._trust = trust

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        lifetime = self._lifetime
        if refusal := self._refusal(scope):
            return await error_response(refusal)(scope, receive, send)
        request = Request(scope)
        try:
            request.state.caller = await self._caller(request)
        except AnchorlineError as error:
            if isinstance(error, Unauthorized) and _wants_page(request):
                wanted = quote(scope["raw_path"] + b"?" * bool(scope["query_string"]) + scope["query_string"])
                return await RedirectResponse(f"/sign-in?next={wanted}", 303)(scope, receive, send)
            return await error_response(error)(scope, receive, send)
        lifetime.requests += 1
        try:
            return await self._app(scope, receive, send)
        finally:
            lifetime.requests -= 1
            lifetime.last_busy = time.monotonic()

    async def _caller(self, request: Request) -> Caller:
        if came_by_socket(request.scope):
            return OWNER
        # A health check must get through even when every thread is taken.
        if request.scope["path"] in _HEALTH_PATHS and self._trust.is_own_site(request):
            return NOBODY
        return await run_in_thread(self._trust.admit, request)

    def _refusal(self, scope: Scope) -> AnchorlineError | None:
        headers, lifetime = Headers(scope=scope), self._lifetime
        if came_by_socket(scope) and lifetime.automatic and headers.get(BUILD_HEADER, lifetime.build) != lifetime.build:
            lifetime.ending = True
        return Retiring("The server is shutting down.", "Try again.") if lifetime.ending else None


def _wants_page(request: Request) -> bool:
    return request.method == "GET" and "text/html" in request.headers.get("accept", "")


def came_by_socket(scope: Scope) -> bool:
    """True for the Unix socket, which only the home's owner can open."""
    return (scope.get("server") or ("", 0))[1] is None
