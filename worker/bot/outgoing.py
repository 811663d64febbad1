"""The outgoing webhook, which gets each flag of the default branch, signed as Standard Webhooks describes."""

from __future__ import annotations

import time
from base64 import b64decode
from datetime import UTC, datetime

import httpx
import msgspec

from ...anchors.model import Concern
from ...core.errors import Unavailable
from ...memory.access.vault import unseal
from ...memory.repositories import bots, repositories
from ...memory.repositories.bots import SECRET_PREFIX, Bot
from ...memory.repositories.queued_jobs import QueuedJob
from ...service.code.resolving import ResolvedCommit
from ...service.home import Home
from ...service.http_clients import cause_of
from ...service.staleness.ancestry import Tree
from ...service.staleness.evidence import Diff, diffs
from ...service.staleness.flags import Flag, flags_of, holding_notes, only_unrelated
from ...service.staleness.review import branch_of, states_at
from ..watching.webhooks import standard_signature
from .report import remarks, review_url


def flags_job(home: Home, job: QueuedJob) -> None:
    """Send the raised flags of the default branch that have not been sent yet."""
    database, repository, name = home.database, job.repository, job.repository.default_branch
    with home.lock(repository):
        bot, commit = bots.of(database, repository), repositories.branch_commit(database, repository, name)
        if not (bot.sealed_webhook and commit):
            return
        branch = branch_of(home, ResolvedCommit(home, repository, name, commit))
        states = states_at(home, branch, Tree(branch.objects, commit))
        stale = states.stale()
    # A flag that was sent stays on record while its namespace is closed or its note is retired. An unrelated change
    # is not on record, so it is sent once it is raised.
    raised = {a: (flag.against, flag.concern is Concern.CONTRADICTED) for a, flag in stale.items() if flag.is_raised}
    if not (unsent := bots.unsent_flags(database, repository, raised)):
        return
    readable = database.seen_by(bot.caller)
    flags = flags_of(readable, states, {anchor: stale[anchor] for anchor in unsent})
    unrelated = len(only_unrelated(holding_notes(readable, stale), stale))
    diff_of, refusal = diffs(states, {anchor: flag.position for anchor, flag in flags.items()}), 0
    for anchor, flag in flags.items():
        if bots.of(database, repository) != bot:
            return  # Whoever changed the settings has asked for this job again.
        status = _deliver(home, bot, unsent[anchor], _message(home, bot, commit, flag, diff_of.get(anchor), unrelated))
        if httpx.codes.is_success(status):
            bots.mark_flag_sent(database, anchor)
            continue
        refusal = status
        # These statuses are about one message, which must not hold up the rest.
        if status not in (400, 413, 422):
            break
    if refusal:
        raise Unavailable(f"The outgoing webhook answered with HTTP status {refusal}.")


def _message(home: Home, bot: Bot, commit: str, flag: Flag, diff: Diff | None, unrelated: int) -> bytes:
    note, position, branch = flag.note, flag.position, bot.repository.default_branch
    data = {
        "repo": bot.repository.name,
        "branch": branch,
        "commit": commit,
        "id": note.public_id,
        "text": note.text,
        "namespace": note.namespace,
        "author": note.author,
        "owners": flag.owners,
        "owner_source": flag.owner_source,
        "state": position.state,
        "grade": position.verdict.grade,
        "concern": position.concern,
        "on": str(position.last_place),
        "path": position.last_place.path,
        "line": position.last_place.line,
        "remarks": remarks(position),
        "diff": diff.whole if diff else "",
        "excerpt": diff.excerpt if diff else "",
        "unrelated_notes": unrelated,
        "review_url": review_url(home, bot, note, branch, commit),
    }
    return msgspec.json.encode({"type": "note.flagged", "timestamp": datetime.now(UTC), "data": data})


def _deliver(home: Home, bot: Bot, message_id: str, body: bytes) -> int:
    """Post `body` and return the status, following no redirect. Errors leave out the URL, which may be a secret."""
    url, secret = (unseal(home.database, sealed) for sealed in (bot.sealed_webhook, bot.sealed_webhook_secret))
    now = str(int(time.time()))
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": now,
        "webhook-signature": standard_signature(b64decode(secret.removeprefix(SECRET_PREFIX)), message_id, now, body),
    }
    try:
        with home.http.to(url).stream("POST", url, content=body, headers=headers) as reply:
            return reply.status_code
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise Unavailable(f"The outgoing webhook cannot be reached: {cause_of(error)}.") from None
