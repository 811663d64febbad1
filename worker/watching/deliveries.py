"""Checks that a webhook comes from the forge, and tells what it hints at. The scheme is never chosen by the sender."""

from __future__ import annotations

import hmac
import time
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes

import msgspec
from msgspec import Struct

from ...core import limits
from ...memory.repositories.watches import Forge

_REF_EVENTS = frozenset({"push", "create", "delete", "ping", "Push Hook", "Tag Push Hook"})
_PULL_EVENTS = frozenset({"pull_request", "Merge Request Hook"})
_EVENT_HEADERS = {
    Forge.GITHUB: ("x-github-event",),
    Forge.GITLAB: ("x-gitlab-event",),
    Forge.GITEA: ("x-gitea-event",),
    Forge.FORGEJO: ("x-forgejo-event", "x-gitea-event"),
    Forge.PLAIN: (),
}


@dataclass(frozen=True)
class Hint:
    refs_changed: bool = False
    pull_request: int = 0


class _Attributes(Struct):
    iid: int = 0


class _PullEvent(Struct):
    number: int = 0
    object_attributes: _Attributes | None = None


def is_authentic(forge: Forge, secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    """The names in `headers` are in lower case."""
    if forge is Forge.GITLAB:
        return _same(headers.get("x-gitlab-token", ""), secret) or _has_gitlab_signature(secret, headers, body)
    if forge in (Forge.GITEA, Forge.FORGEJO):
        # These sign the JSON itself, even when they send it in a form.
        digest = _digest(secret, _payload(body))
        return any(_same(headers.get(f"x-{name}-signature", ""), digest) for name in ("gitea", "forgejo"))
    return _same(headers.get("x-hub-signature-256", ""), f"sha256={_digest(secret, body)}")


def read_hint(forge: Forge, headers: Mapping[str, str], body: bytes) -> Hint:
    """A delivery that names no event, or that cannot be read, is taken to say that something was pushed."""
    event = next(filter(None, map(headers.get, _EVENT_HEADERS[forge])), "push")
    if event not in _PULL_EVENTS:
        return Hint(refs_changed=event in _REF_EVENTS)
    try:
        pull = msgspec.json.decode(_payload(body), type=_PullEvent)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return Hint(refs_changed=True)
    return Hint(True, max(pull.object_attributes.iid if pull.object_attributes else pull.number, 0))


def _payload(body: bytes) -> bytes:
    """Goes by the body and not its content type, which curl gets wrong unless it is told."""
    if not body.startswith(b"payload="):
        return body
    return unquote_to_bytes(body.removeprefix(b"payload=").partition(b"&")[0].replace(b"+", b" "))


def _has_gitlab_signature(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    sent_at = headers.get("webhook-timestamp", "")
    try:
        key, age = b64decode(secret.removeprefix("whsec_"), validate=True), abs(time.time() - int(sent_at))
    except (ValueError, OverflowError):
        return False
    message = f"{headers.get('webhook-id', '')}.{sent_at}.".encode() + body
    expected = f"v1,{b64encode(hmac.digest(key, message, 'sha256')).decode()}"
    signatures = headers.get("webhook-signature", "").split()
    return bool(key) and age <= limits.WEBHOOK_AGE_SECONDS and any(_same(one, expected) for one in signatures)


def _digest(secret: str, message: bytes) -> str:
    return hmac.digest(secret.encode(), message, "sha256").hex()


def _same(header: str, expected: str) -> bool:
    # A header's bytes arrive as Latin-1.
    return hmac.compare_digest(header.encode("latin-1", "replace"), expected.encode())
