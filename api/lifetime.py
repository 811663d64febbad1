"""How long a server lives: until it is stopped, idle or outdated."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass, field
from types import FrameType

import uvicorn
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from ..client.connection import BUILD_HEADER, RETIRING
from ..client.local import socket_path
from ..core.errors import Unavailable
from ..memory.db.database import STAGED_RESTORE
from ..memory.repositories import watches
from ..service.home import Home
from .auth.dependencies import came_by_socket
from .responses import error_response

_GRACE_SECONDS = 5
_TICKS_PER_SECOND = 10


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


class Server(uvicorn.Server):
    """A uvicorn server that exits when its `Lifetime` says so."""

    def __init__(self, config: uvicorn.Config, home: Home, lifetime: Lifetime) -> None:
        super().__init__(config)
        self._home = home
        self._lifetime = lifetime
        self._socket = socket_path(home.settings.home)

    async def on_tick(self, counter: int) -> bool:
        home, lifetime, now = self._home, self._lifetime, time.monotonic()
        if lifetime.requests or home.background.unfinished():
            lifetime.last_busy = now
        idle = lifetime.automatic and now - lifetime.last_busy > max(home.settings.idle_seconds, 1)
        if idle and watches.exist(home.database):
            idle, lifetime.last_busy = False, now
        # Without its socket, as when the home was deleted, nobody can reach or stop the server.
        if idle or (counter % _TICKS_PER_SECOND == 0 and not os.path.exists(self._socket)):
            lifetime.stop()
        # The command that staged a restore may have been killed, and notes saved from here on would be lost.
        if counter % _TICKS_PER_SECOND == 0 and not lifetime.ending and (home.path / STAGED_RESTORE).exists():
            lifetime.stop(restart=True)
        self.config.timeout_graceful_shutdown = lifetime.grace_seconds
        return await super().on_tick(counter) or lifetime.ending

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.force_exit = self._lifetime.ending
        self._lifetime.stop()
