"""A worker's side of an errand: claims it, does it on its own copy of the code, and sends back the result."""

from __future__ import annotations

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import msgpack

from ...client.connection import Connection
from ...core import limits
from ...core.errors import AnchorlineError, GitError, NotFound
from ...indexer.pipeline import build_graph, merge_precise
from ...indexer.pool import Pool
from ...indexer.precise.children import BackgroundPool
from ...indexer.precise.job import Job
from ...indexer.precise.passes import run_passes
from ...indexer.version import indexer_version
from ...service.code.graphs import FILES_BEFORE_RENEWAL
from .copies import Copies
from .tasks import Lane, Message, Result, Task

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _ServersGraph:
    """Stands for a graph that stays on the server."""

    commit: str
    digests: dict[str, str]
    ask: Callable[[set[int]], list[str]]

    def readers(self, keys: set[int]) -> set[str]:
        return set(self.ask(keys))

    def precise_digests(self) -> dict[str, str]:
        return self.digests


class Runner:
    def __init__(self, server: Connection) -> None:
        self.name = f"{socket.gethostname()}-{os.getpid()}"
        self._server = server
        self._version = indexer_version()
        self._copies = Copies(Path(server.settings.home))
        self._pool = Pool(server.settings.processes)
        self._pool.start()
        self._held: set[str] = set()
        self._background: BackgroundPool | None = None
        self._closed = threading.Event()

    def beat(self) -> None:
        """Tells the server that this worker lives, and learns which of its errands are no longer wanted."""
        self._say("greet")
        for ticket in list(self._held):
            try:
                self._say("beat", ticket)
            except NotFound:
                self._held.discard(ticket)

    def carry_out(self, ticket: str) -> None:
        """Raises nothing: whatever goes wrong, the server hears of it or notices the silence."""
        try:
            errand = msgpack.decode(self._say("claim", ticket), type=Task)
        except AnchorlineError:
            return
        self._held.add(ticket)
        started, about = time.monotonic(), {"repo": errand.name, "commit": errand.commit, "lane": errand.lane.value}
        try:
            result = self._result(ticket, errand)
            self._say("end", ticket, result=result)
        except Exception as error:
            if not isinstance(error, NotFound) and not self._closed.is_set():
                foreseen = isinstance(error, AnchorlineError)
                _log.warning("An errand failed: %s", error, extra=about, exc_info=not foreseen)
                if isinstance(error, GitError):
                    self._copies.discard_mirror(errand)
                with suppress(AnchorlineError):
                    self._say("end", ticket, problem=str(error) if foreseen else f"{type(error).__name__}: {error}")
            return
        finally:
            self._held.discard(ticket)
        _log.info("Did an errand", extra=about | {"seconds": round(time.monotonic() - started, 3)})
        if errand.lane is Lane.FAST and len(result.update.files) > FILES_BEFORE_RENEWAL:
            self._pool.restart()

    def close(self) -> None:
        """Hands its errands back, so that another worker takes them at once."""
        self._closed.set()
        for ticket in list(self._held):
            with suppress(AnchorlineError):
                self._say("end", ticket)
        for pool in filter(None, (self._pool, self._background)):
            pool.close()

    def _result(self, ticket: str, errand: Task) -> Result:
        def progress(stage: str, done: int, total: int) -> None:
            if ticket not in self._held:
                raise NotFound("The errand is no longer wanted.")

        def readers(keys: set[int]) -> list[str]:
            return msgpack.decode(self._say("readers", ticket, keys=keys), type=list[str])

        source = self._copies.source(errand, lambda known: self._say("trees", ticket, known=known))
        if errand.lane is Lane.FAST:
            base = _ServersGraph(errand.base, {}, readers) if errand.base else None
            return Result(build_graph(self._pool, source, errand.commit, base, progress))
        folder = self._copies.folder(errand) / "precise"
        job = Job(source.objects, errand.commit, frozenset(errand.indexed), folder, url=errand.url)
        self._background = BackgroundPool(self._pool.size, awaited=False)
        with self._background as pool:
            files, summary, problems = run_passes(pool, job, progress)
            current = _ServersGraph(errand.commit, errand.precise_digests, readers)
            return Result(merge_precise(pool, source, current, files, progress), summary, len(files), problems)

    def _say(self, step: str, ticket: str = "", **fields: Any) -> bytes:
        message = msgpack.encode(Message(self.name, self._version, ticket, **fields))
        return self._server.send(f"v1/work/{step}", message, limits.GIT_SECONDS)
