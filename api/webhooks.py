"""Takes in a webhook: checks who sent it, asks for a fetch, and answers without waiting for any of the work."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from ..core import limits
from ..core.errors import RateLimited, Unauthorized
from ..memory.access import audit
from ..memory.access.caller import Caller
from ..memory.access.vault import unseal
from ..memory.repositories import watches
from ..memory.repositories.repositories import Repository
from ..service.home import Home
from ..service.jobs import enqueue
from ..worker.watching.deliveries import Hint, is_authentic, read_hint

# Another writer may hold the database for longer than a forge waits. The job is then written after the answer.
_RECORDING_SECONDS = 0.5


def accept_delivery(home: Home, caller: Caller, name: str, headers: Mapping[str, str], body: bytes) -> bool:
    """Says whether it asked for any work. An unknown name is refused just as a wrong signature is."""
    database, counted = home.database, home.metrics.deliveries
    watch = watches.named(database, name)
    if watch is None or not is_authentic(watch.forge, unseal(database, watch.sealed_secret), headers, body):
        counted.labels("refused").inc()
        with suppress(RateLimited):
            home.rates.refusals.take(caller.address)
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
            home.background.submit(key, _record, home, watch.repository, hint, urgent=True).result(_RECORDING_SECONDS)
    return hint.refs_changed


def _record(home: Home, repository: Repository, hint: Hint) -> None:
    with home.database.write():
        watches.record_delivery(home.database, repository)
        enqueue(home, "fetch", repository)
        if hint.pull_request:
            enqueue(home, "pull_request", repository, str(hint.pull_request))
