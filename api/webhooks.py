"""Takes in a webhook: checks who sent it, asks for a fetch, and answers without waiting for any of the work."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from ..core import limits
from ..core.errors import RateLimited, Unauthorized
from ..memory import watches
from ..memory.access import audit
from ..memory.access.caller import Caller
from ..memory.access.vault import unseal
from ..memory.repositories import Repository
from ..worker.jobs import Jobs
from ..worker.queue.measures import Measures
from ..worker.queue.scheduler import enqueue
from ..worker.watching.deliveries import Hint, is_authentic, read_hint
from ..worker.workspace import Workspace
from .rates import Rates

# Another writer may hold the database for longer than a forge waits. The job is then written after the answer.
_RECORDING_SECONDS = 0.5


def accept_delivery(workspace: Workspace, caller: Caller, name: str, headers: Mapping[str, str], body: bytes) -> bool:
    """Says whether it asked for any work. An unknown name is refused just as a wrong signature is."""
    database, counted = workspace.database, workspace.shared(Measures).deliveries
    watch = watches.named(database, name)
    if watch is None or not is_authentic(watch.forge, unseal(database, watch.sealed_secret), headers, body):
        counted.labels("refused").inc()
        with suppress(RateLimited):
            workspace.shared(Rates).refusals.take(caller.address)
            audit.record(database, caller, "http", "webhook", Unauthorized.code, {"repo": name[: limits.NAME_CHARS]})
        raise Unauthorized(
            "The webhook's signature is wrong, or no repository of that name is watched.",
            "Check the name, and the --secret and --forge that `anchorline repo add` was given.",
        )
    hint = read_hint(watch.forge, headers, body)
    counted.labels("accepted" if hint.refs_changed else "ignored").inc()
    if hint.refs_changed:
        key = ("delivery", watch.repository.id, hint)
        with suppress(TimeoutError):
            workspace.shared(_recorder).submit(key, _record, workspace, watch.repository, hint).result(
                _RECORDING_SECONDS
            )
    return hint.refs_changed


def _recorder(workspace: Workspace) -> Jobs:
    """Apart from the workspace's own jobs, whose threads may all be busy for minutes."""
    return Jobs()


def _record(workspace: Workspace, repository: Repository, hint: Hint) -> None:
    with workspace.database.write():
        watches.record_delivery(workspace.database, repository)
        enqueue(workspace, "fetch", repository)
        if hint.pull_request:
            enqueue(workspace, "pull_request", repository, str(hint.pull_request))
