"""Runs the server that holds a home, until it is stopped, idle or outdated."""

from __future__ import annotations

import asyncio
import atexit
import gc
import logging
import os
import resource
import socket
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from types import FrameType
from typing import NoReturn

import uvicorn

from ..client.installation import build_id
from ..client.local import socket_path
from ..core.allocator import share_arenas
from ..core.disk import keep_private
from ..core.logs import start_logging
from ..memory.access import audit
from ..memory.db.database import STAGED_RESTORE
from ..memory.notes import proposals
from ..memory.repositories import repositories, watches
from ..service.code.checkouts import Checkouts
from ..service.code.upkeep import Upkeep
from ..service.home import Home
from ..service.uploads import expire_uploads
from ..worker.queue.scheduler import Scheduler
from .app import create_app
from .auth.trust import Trust
from .lifetime import Lifetime

_COLLECT_SECONDS = 600
_OPEN_FILES = 8_192


def run_server(
    home: Home, listeners: Sequence[socket.socket], *, automatic: bool, exposed: bool = False, url: str = ""
) -> NoReturn:
    """The caller holds the home's lock, which is let go only when the process has ended."""
    start_logging(home.settings.log_format)
    keep_private(home.settings.home)
    share_arenas()
    # Each request that waits keeps a socket open, and the usual soft limit is 1,024 files.
    with suppress(ValueError, OSError):
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
    if watches.exist(home.database):
        home.shared(Scheduler)
    logging.getLogger("uvicorn.error").addFilter(_is_not_cancellation)
    # Indexing makes millions of objects and few cycles.
    gc.set_threshold(50_000, 20, 20)
    lifetime = Lifetime(build_id(home.settings), automatic, url)
    config = uvicorn.Config(
        create_app(home, lifetime, Trust(home, exposed=exposed)),
        http="h11",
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


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, home: Home, lifetime: Lifetime) -> None:
        super().__init__(config)
        self._home = home
        self._lifetime = lifetime
        self._collected = time.monotonic()
        self._socket = socket_path(home.settings.home)

    async def on_tick(self, counter: int) -> bool:
        home, lifetime, now = self._home, self._lifetime, time.monotonic()
        if lifetime.requests or home.jobs.unfinished():
            lifetime.last_busy = now
        idle = lifetime.automatic and now - lifetime.last_busy > max(home.settings.idle_seconds, 1)
        if idle and watches.exist(home.database):
            idle, lifetime.last_busy = False, now
        # Without its socket, as when the home was deleted, nobody can reach or stop it.
        if idle or (counter % 10 == 0 and not os.path.exists(self._socket)):
            lifetime.stop()
        # The command that staged it may have been killed. Notes that were saved meanwhile would be replaced.
        if counter % 10 == 0 and not lifetime.ending and (home.path / STAGED_RESTORE).exists():
            lifetime.restarts = not lifetime.automatic
            lifetime.stop()
        home.shared(Checkouts).look_when_settled()
        if now - self._collected > _COLLECT_SECONDS:
            self._collected = now
            threading.Thread(target=_collect, args=(home,), daemon=True).start()
        self.config.timeout_graceful_shutdown = lifetime.patience
        return await super().on_tick(counter) or lifetime.ending

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.force_exit = self._lifetime.ending
        self._lifetime.stop()


def _is_not_cancellation(record: logging.LogRecord) -> bool:
    """A request that a shutdown cuts short is no failure, and needs no traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def _collect(home: Home) -> None:
    expire_uploads(home.path)
    audit.expire(home.database, home.settings.audit_days)
    if proposals.due(home.database):
        from ..service.dreaming.dream import dream_when_due

        home.jobs.submit("dream", dream_when_due, home)
    for repository in repositories.every(home.database):
        home.shared(Upkeep).collect(repository)
