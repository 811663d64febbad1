"""Sends each flag of the default branch to the repository's webhook, signed as Standard Webhooks describes."""

from __future__ import annotations

import hmac
import time
from base64 import b64decode, b64encode
from datetime import UTC, datetime

import httpx
import msgspec

from ...anchors.model import State
from ...core.errors import Unavailable
from ...memory import bots, repositories, sent_flags
from ...memory.access.vault import unseal
from ...memory.bots import SECRET_PREFIX, Bot
from ...memory.queued_jobs import QueuedJob
from ..ancestry import Tree
from ..forges.connection import Http
from ..place import Place
from ..review import scope_of, standing_at
from ..verdicts import diffs
from ..workspace import Workspace
from .flags import Flag, flags_of
from .report import remarks, review_url


def flags_job(workspace: Workspace, job: QueuedJob) -> None:
    database, repository, branch = workspace.database, job.repository, job.repository.default_branch
    with workspace.lock(repository):
        bot, commit = bots.of(database, repository), repositories.branch_commit(database, repository, branch)
        if not (bot.sealed_webhook and commit):
            return
        scope = scope_of(workspace, Place(workspace, repository, branch, commit))
        standing = standing_at(workspace, scope, Tree(scope.objects, commit))
        stale = standing.stale()
    # A flag that was sent stays on record while its namespace is closed or its note is retired.
    unsent = sent_flags.unsent(database, repository, {anchor: one.against for anchor, one in stale.items()})
    flags = flags_of(database.seen_by(bot.caller), standing, {anchor: stale[anchor] for anchor in unsent})
    changed = {anchor: flag.position for anchor, flag in flags.items() if flag.position.state is State.CHANGED}
    diff_of, refusal = diffs(database, scope.pool, changed), 0
    for anchor, flag in flags.items():
        if bots.of(database, repository) != bot:
            return  # Whoever changed the settings has asked for this job again.
        status = _deliver(workspace, bot, unsent[anchor], _message(workspace, bot, commit, flag, diff_of.get(anchor)))
        if httpx.codes.is_success(status):
            sent_flags.mark_sent(database, anchor)
            continue
        refusal = status
        # These are about one message, which must not hold up the rest.
        if status not in (400, 413, 422):
            break
    if refusal:
        raise Unavailable(f"The outgoing webhook answered with HTTP status {refusal}.")


def _message(workspace: Workspace, bot: Bot, commit: str, flag: Flag, diff: str | None) -> bytes:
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
        "on": str(position.last_place),
        "path": position.last_place.path,
        "line": position.last_place.line,
        "remarks": remarks(position),
        "diff": diff or "",
        "review_url": review_url(workspace, bot, note, branch, commit),
    }
    return msgspec.json.encode({"type": "note.flagged", "timestamp": datetime.now(UTC), "data": data})


def _deliver(workspace: Workspace, bot: Bot, message_id: str, body: bytes) -> int:
    """Follows no redirect, and reads no reply. The URL is in no message, since it may be a secret itself."""
    url, secret = (unseal(workspace.database, one) for one in (bot.sealed_webhook, bot.sealed_webhook_secret))
    now = str(int(time.time()))
    digest = hmac.digest(
        b64decode(secret.removeprefix(SECRET_PREFIX)), f"{message_id}.{now}.".encode() + body, "sha256"
    )
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{b64encode(digest).decode()}",
    }
    try:
        with workspace.shared(Http).client.stream("POST", url, content=body, headers=headers) as reply:
            return reply.status_code
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise Unavailable(f"The outgoing webhook cannot be reached ({type(error).__name__}).") from None
