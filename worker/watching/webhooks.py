"""Incoming webhooks: each is checked, and turned into jobs that the answer does not wait for."""

from __future__ import annotations

import hmac
import time
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes

import msgspec
from msgspec import Struct

from ...core import limits
from ...core.errors import RateLimited, Unauthorized
from ...memory.access import audit
from ...memory.access.caller import Caller
from ...memory.access.vault import unseal
from ...memory.repositories import watches
from ...memory.repositories.repositories import Repository
from ...memory.repositories.watches import Forge
from ...service.home import Home
from ...service.jobs import enqueue
from ..forges.merge_queue import queued_pull_request

# Another writer may hold the database for longer than a forge waits. The job is then written after the answer.
_RECORDING_SECONDS = 0.5
_REF_EVENTS = frozenset({"create", "delete", "ping", "Push Hook", "Tag Push Hook"})
# On GitHub, a push may be the merge queue's.
_PULL_EVENTS = frozenset({"pull_request", "merge_group", "push", "Merge Request Hook"})
_EVENT_HEADERS = {
    Forge.GITHUB: ("x-github-event",),
    Forge.GITLAB: ("x-gitlab-event",),
    Forge.GITEA: ("x-gitea-event",),
    Forge.FORGEJO: ("x-forgejo-event", "x-gitea-event"),
    Forge.PLAIN: (),
}


@dataclass(frozen=True)
class Hint:
    """What a delivery suggests has changed. It is only a reason to ask git and the forge."""

    refs_changed: bool = False
    pull_request: int = 0
    pipelines_changed: bool = False


class _Attributes(Struct):
    iid: int = 0


class _MergeGroup(Struct):
    head_ref: str = ""


class _PullEvent(Struct):
    number: int = 0
    ref: str = ""
    merge_group: _MergeGroup | None = None
    object_attributes: _Attributes | None = None


def accept_delivery(home: Home, caller: Caller, name: str, headers: Mapping[str, str], body: bytes) -> bool:
    """Enqueue the jobs that a delivery calls for, and return whether there were any.

    An unknown name is refused just as a wrong signature is.
    """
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
    is_accepted = hint != Hint()
    counted.labels("accepted" if is_accepted else "ignored").inc()
    if is_accepted:
        key = ("delivery", watch.repository.id, hint)
        with suppress(TimeoutError):
            home.background.submit(key, _record, home, watch.repository, hint, urgent=True).result(_RECORDING_SECONDS)
    return is_accepted


def _record(home: Home, repository: Repository, hint: Hint) -> None:
    with home.database.write():
        if hint.refs_changed:
            watches.record_delivery(home.database, repository)
            enqueue(home, "fetch", repository)
        if hint.pipelines_changed:
            enqueue(home, "pull_requests", repository)
        if hint.pull_request:
            enqueue(home, "pull_request", repository, str(hint.pull_request))


def is_authentic(forge: Forge, secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    """Check the signature by the scheme of `forge`, never by one that the sender picks. Header names are lower case."""
    if forge is Forge.GITLAB:
        token = headers.get("x-gitlab-token", "")
        return _equal_securely(token, secret) or _has_gitlab_signature(secret, headers, body)
    if forge in (Forge.GITEA, Forge.FORGEJO):
        # These forges sign the JSON itself, even when they send it in a form.
        digest = _digest(secret, _payload(body))
        return any(_equal_securely(headers.get(f"x-{name}-signature", ""), digest) for name in ("gitea", "forgejo"))
    return _equal_securely(headers.get("x-hub-signature-256", ""), f"sha256={_digest(secret, body)}")


def read_hint(forge: Forge, headers: Mapping[str, str], body: bytes) -> Hint:
    """Return what the delivery is about. One that names no event, or cannot be read, counts as a push."""
    event = next(filter(None, map(headers.get, _EVENT_HEADERS[forge])), "push")
    if event not in _PULL_EVENTS:
        return Hint(refs_changed=event in _REF_EVENTS, pipelines_changed=event == "Pipeline Hook")
    try:
        pull = msgspec.json.decode(_payload(body), type=_PullEvent)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return Hint(refs_changed=True)
    if event in ("push", "merge_group"):
        return Hint(True, queued_pull_request(pull.merge_group.head_ref if pull.merge_group else pull.ref))
    return Hint(True, max(pull.object_attributes.iid if pull.object_attributes else pull.number, 0))


def standard_signature(key: bytes, message_id: str, sent_at: str, body: bytes) -> str:
    """Sign a message as the Standard Webhooks specification says."""
    return "v1," + b64encode(hmac.digest(key, f"{message_id}.{sent_at}.".encode() + body, "sha256")).decode()


def _payload(body: bytes) -> bytes:
    """Return the JSON in a plain or form-encoded body. The content type is ignored, since curl's default is wrong."""
    if not body.startswith(b"payload="):
        return body
    return unquote_to_bytes(body.removeprefix(b"payload=").partition(b"&")[0].replace(b"+", b" "))


def _has_gitlab_signature(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    sent_at = headers.get("webhook-timestamp", "")
    try:
        key, age = b64decode(secret.removeprefix("whsec_"), validate=True), abs(time.time() - int(sent_at))
    except (ValueError, OverflowError):
        return False
    if not key or age > limits.WEBHOOK_AGE_SECONDS:
        return False
    expected = standard_signature(key, headers.get("webhook-id", ""), sent_at, body)
    return any(_equal_securely(signature, expected) for signature in headers.get("webhook-signature", "").split())


def _digest(secret: str, message: bytes) -> str:
    return hmac.digest(secret.encode(), message, "sha256").hex()


def _equal_securely(header: str, expected: str) -> bool:
    # A header's bytes arrive as Latin-1.
    return hmac.compare_digest(header.encode("latin-1", "replace"), expected.encode())
