"""Admission of a request: the server must not be ending, and grants it a caller, a context, a body and a thread.

Dependencies are `async`, because FastAPI would run a plain function in a thread of its own.
"""

from __future__ import annotations

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from ..client.connection import BUILD_HEADER, RETIRING
from ..core import limits
from ..core.errors import Busy, LimitExceeded, Unavailable
from ..memory.access.caller import NOBODY, OWNER, Caller
from ..service.context import RequestContext
from .auth.authentication import HEALTH_PATHS, Authenticator
from .responses import error_response

T = TypeVar("T")

_GRACE_SECONDS = 5
# A thread starts only when none is idle, so nothing ever queues behind requests that wait.
_threads = ThreadPoolExecutor(limits.REQUESTS_AT_ONCE, "request")
_free_threads = threading.Semaphore(limits.REQUESTS_AT_ONCE)


class ShuttingDown(Unavailable):
    code = RETIRING


@dataclass
class Lifetime:
    """The state that decides when a server exits, shared by its routes and its main loop."""

    build: str
    automatic: bool
    """Whether a client started the server. Only such a server exits when idle, or makes way for another version."""
    url: str = ""
    """Where a browser on this machine reaches the server. Empty when it has only its socket."""
    requests: int = 0
    last_busy: float = field(default_factory=time.monotonic)
    ending: bool = False
    restarts: bool = False
    grace_seconds: int | None = None
    """How long unfinished requests may take once the server is ending; None for as long as they need."""

    def stop(self, *, restart: bool = False) -> None:
        """Begin to shut down. An automatic server does not restart, since the next client starts one."""
        self.ending, self.grace_seconds = True, _GRACE_SECONDS
        self.restarts |= restart and not self.automatic


@dataclass
class LifetimeMiddleware:
    """ASGI middleware that counts the requests under way, and refuses new ones once the server is ending."""

    app: ASGIApp
    lifetime: Lifetime

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        lifetime = self.lifetime
        client_build = Headers(scope=scope).get(BUILD_HEADER, lifetime.build)
        if client_build != lifetime.build and lifetime.automatic and came_by_socket(scope):
            lifetime.ending = True
        if lifetime.ending:
            refusal = error_response(ShuttingDown("The server is shutting down.", "Try again."))
            return await refusal(scope, receive, send)
        lifetime.requests += 1
        try:
            await self.app(scope, receive, send)
        finally:
            lifetime.requests -= 1
            lifetime.last_busy = time.monotonic()


async def authenticate(request: Request) -> Caller:
    """Return who sent the request, or refuse it. The application runs this before every route."""
    if came_by_socket(request.scope):
        return OWNER
    authenticator: Authenticator = request.app.state.authenticator
    # A health check must get through even when every thread is taken.
    if request.scope["path"] in HEALTH_PATHS and not authenticator.site_refusal(request):
        return NOBODY
    return await run_in_thread(authenticator.admit, request)


async def _context(request: Request, caller: Annotated[Caller, Depends(authenticate)]) -> RequestContext:
    return RequestContext(request.app.state.home, caller=caller)


Context = Annotated[RequestContext, Depends(_context)]


def came_by_socket(scope: Scope) -> bool:
    """Return whether the request came by the Unix socket, which only the home's owner can open."""
    return (scope.get("server") or ("", 0))[1] is None


async def read_body(request: Request, caller: Caller, limit: int = 0) -> bytes:
    """Return the whole body. Unless `limit` is given, a stranger may send less than a known caller."""
    limit = limit or (limits.ANONYMOUS_REQUEST_BYTES if caller == NOBODY else limits.REQUEST_BYTES)
    return b"".join([block async for block in stream_body(request, limit)])


async def stream_body(request: Request, limit: int) -> AsyncIterator[bytes]:
    """Yield the body in blocks, and refuse it as soon as it is known to be larger than `limit` bytes."""
    if int(request.headers.get("content-length", 0)) > limit:
        raise _too_large(limit)
    received = 0
    async for block in request.stream():
        if (received := received + len(block)) > limit:
            raise _too_large(limit)
        yield block


def run_in_thread(function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
    """Start `function` in a request thread, or raise `Busy` if all are taken."""
    if not _free_threads.acquire(blocking=False):
        raise Busy(f"The server is working on {limits.REQUESTS_AT_ONCE} requests already.", "Try again in a moment.")
    work = _threads.submit(function, *arguments)
    work.add_done_callback(lambda _: _free_threads.release())
    return asyncio.wrap_future(work)


def _too_large(limit: int) -> LimitExceeded:
    size = f"{limit // limits.MIB} MiB" if limit >= limits.MIB else f"{limit // limits.KIB} KiB"
    return LimitExceeded(f"The request is larger than {size}.")
