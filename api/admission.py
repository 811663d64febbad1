"""Bounds how many requests are under way, so that those which wait on one repository leave threads for the rest."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from ..core import limits
from ..core.errors import Busy
from ..worker.workspace import Workspace


class InFlight:
    def __init__(self, workspace: Workspace) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()

    @contextmanager
    def counted(self, request: object) -> Iterator[None]:
        """Count the request against the repository, URL or checkout that it names, if it names one."""
        sent = getattr(request, "sent", None)
        names = (getattr(request, "repo", ""), getattr(request, "url", ""), sent and sent.remote)
        if not (key := next(filter(None, names), getattr(request, "checkout", ""))):
            yield
            return
        with self._lock:
            if self._counts[key] >= limits.REPOSITORY_REQUESTS:
                message = f"{limits.REPOSITORY_REQUESTS} requests about this repository are under way already."
                raise Busy(message, "Try again in a moment.")
            self._counts[key] += 1
        try:
            yield
        finally:
            with self._lock:
                self._counts -= Counter([key])
