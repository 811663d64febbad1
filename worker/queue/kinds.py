"""The kinds of job. Each is a plain function of the home and the job, and is safe to run twice."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...core.errors import Unavailable

if TYPE_CHECKING:
    from ...memory.repositories.queued_jobs import QueuedJob
    from ...service.home import Home


class Later(Unavailable):
    """The job cannot be done yet. It runs again after that many seconds, and no attempt is counted."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


@dataclass(frozen=True)
class Kind:
    function: str
    """As `module:name` under `worker`, which is loaded when the first such job runs."""
    at_once: int = 4
    heavy: bool = False
    """Its work goes to workers when there are any. Without them, a repository runs one such job at a time."""
    background: bool = False
    """It starts only while no other kind of job is kept waiting."""

    def load(self) -> Callable[[Home, QueuedJob], None]:
        module, _, name = self.function.partition(":")
        return getattr(importlib.import_module(f"..{module}", __package__), name)


KINDS = {
    "fetch": Kind("watching.fetching:fetch_job", at_once=16),
    "sync": Kind("watching.syncing:sync_job", heavy=True),
    "precise": Kind("watching.syncing:precise_job", at_once=1, heavy=True, background=True),
    "pull_request": Kind("bot.pulls:pull_request_job"),
    "pull_requests": Kind("bot.pulls:poll_job"),
    "branch_moved": Kind("bot.pulls:branch_moved_job"),
    "flags": Kind("bot.outgoing:flags_job"),
}
