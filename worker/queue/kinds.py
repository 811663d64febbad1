"""The kinds of job. Each is a plain function of the home and the job, and is safe to run twice."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    function: str
    """As `module:name` under `worker`, which is loaded when the first such job runs."""
    at_once: int = 4
    heavy: bool = False
    """Its function also takes the `RemoteTasks`, if there are workers. If not, a repository runs one at a time."""
    background: bool = False
    """It starts only while no other kind of job is kept waiting."""

    def load(self) -> Callable[..., None]:
        module, _, name = self.function.partition(":")
        return getattr(importlib.import_module(f"..{module}", __package__), name)


KINDS = {
    "fetch": Kind("watching.syncing:fetch_job", at_once=16),
    "sync": Kind("watching.syncing:sync_job", heavy=True),
    "precise": Kind("watching.syncing:precise_job", at_once=1, heavy=True, background=True),
    "pull_request": Kind("bot.pulls:pull_request_job"),
    "pull_requests": Kind("bot.pulls:poll_job"),
    "branch_moved": Kind("bot.pulls:branch_moved_job"),
    "flags": Kind("bot.outgoing:flags_job"),
}
