"""The server process that holds a home, until it is stopped, idle or outdated."""

from __future__ import annotations

import asyncio
import atexit
import gc
import logging
import os
import resource
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from types import FrameType
from typing import NoReturn

import uvicorn

from ..client.installation import build_id
from ..client.local import lock_path, socket_path
from ..core.process import keep_private, share_arenas, start_logging
from ..memory.db.database import STAGED_RESTORE
from ..memory.repositories import watches
from ..service.home import Home
from ..worker.maintenance import start_background
from .app import create_app
from .dependencies import Lifetime
from .responses import as_reported, error_response

_CLIENT_TIMEOUT_SECONDS = 1
_OPEN_FILES = 8_192
_TICKS_PER_SECOND = 10


def run_server(
    home: Home, listeners: Sequence[socket.socket], *, automatic: bool, exposed: bool = False, url: str = ""
) -> NoReturn:
    """Serve `home` on `listeners`, then end the process. The caller holds the home's lock, which lasts until then."""
    start_logging(home.settings.log_format)
    keep_private(home.settings.home)
    share_arenas()
    # Each request that waits keeps a socket open, and the usual soft limit is 1,024 files.
    with suppress(ValueError, OSError):
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
    scheduler = start_background(home)
    logging.getLogger("uvicorn.error").addFilter(_is_not_cancellation)
    # Indexing makes millions of objects and few cycles.
    gc.set_threshold(50_000, 20, 20)
    lifetime = Lifetime(build_id(home.settings), automatic, url)
    config = uvicorn.Config(
        create_app(home, lifetime, scheduler.remote_tasks, exposed=exposed),
        # httptools saves 0.3 ms a request but puts no limit on headers, so it is only for the owner's socket.
        http="httptools" if automatic else "h11",
        timeout_keep_alive=3_600 if automatic else 5,  # The MCP relay keeps its connection between tool calls.
        loop="asyncio",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=bool(home.settings.proxies),
        forwarded_allow_ips=list(home.settings.proxies),
        server_header=False,
    )
    try:
        _Server(config, home, lifetime).run(list(listeners))
    finally:
        home.close()
        home.pool.close()
    sys.stdout.flush()
    # Jobs that still run are safe to cut short, and Python would wait for them.
    atexit._run_exitfuncs()
    if lifetime.restarts:
        os.execv(sys.executable, [sys.executable, "-P", "-m", "anchorline.cli", *sys.argv[sys.argv.index("serve") :]])
    os._exit(0)


def refuse_waiting_clients(listener: socket.socket, error: Exception) -> None:
    """Tell the clients that wait for a new server why it cannot start."""
    reported = as_reported(error)
    logging.getLogger(__name__).error("The server cannot go on: %s", reported)
    body = bytes(error_response(reported).body)
    head = f"HTTP/1.1 {reported.status} \r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    with suppress(OSError):  # Nobody waits any more.
        listener.setblocking(False)
        while True:
            with listener.accept()[0] as client, suppress(OSError):
                client.settimeout(_CLIENT_TIMEOUT_SECONDS)
                client.sendall(head.encode() + body)
                # Closing with a request unread would reset the connection.
                while client.recv(1 << 16):
                    pass


class _Server(uvicorn.Server):
    """A uvicorn server that exits when its `Lifetime` says so."""

    def __init__(self, config: uvicorn.Config, home: Home, lifetime: Lifetime) -> None:
        super().__init__(config)
        self._home = home
        self._lifetime = lifetime
        self._socket = socket_path(home.settings.home)
        self._lock_inode = _inode(lock_path(home.settings.home))

    async def on_tick(self, counter: int) -> bool:
        home, lifetime, now = self._home, self._lifetime, time.monotonic()
        if lifetime.requests or home.background.unfinished():
            lifetime.last_busy = now
        idle = lifetime.automatic and now - lifetime.last_busy > max(home.settings.idle_seconds, 1)
        if idle and watches.exist(home.database):
            idle, lifetime.last_busy = False, now
        if idle or (counter % _TICKS_PER_SECOND == 0 and not self._is_reachable()):
            lifetime.stop()
        # The command that staged a restore may have been killed, and notes saved from here on would be lost.
        if counter % _TICKS_PER_SECOND == 0 and not lifetime.ending and (home.path / STAGED_RESTORE).exists():
            lifetime.stop(restart=True)
        self.config.timeout_graceful_shutdown = lifetime.grace_seconds
        return await super().on_tick(counter) or lifetime.ending

    def _is_reachable(self) -> bool:
        """Return whether clients can still reach and stop the server, which they cannot once its home was deleted."""
        return os.path.exists(self._socket) and _inode(lock_path(self._home.settings.home)) == self._lock_inode

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.force_exit = self._lifetime.ending
        self._lifetime.stop()


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


def _is_not_cancellation(record: logging.LogRecord) -> bool:
    """Filter out the traceback of a request that a shutdown cut short, which is no failure."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))
