"""How a server comes to see a checkout on another machine. The client calls these by itself.

That machine's own server describes the checkout as commits, and packs those that the other server lacks.
"""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from ...core import limits
from ...core.errors import GitError, InvalidInput
from ...core.limits import PATH_CHARS
from ..context import RequestContext
from ..requests import SENT_ADDRESSES, CommitId, Request, SentCheckout, Where, text_field
from ..uploads import new_upload
from .resolving import NoCode, checkout_around, known_checkout


class CheckoutDescription(Struct):
    sent: Annotated[SentCheckout | None, Meta(description="Null outside a repository, and in an empty one.")]


class PackRequest(Request):
    checkout: Annotated[str, text_field("An absolute path inside the checkout.", PATH_CHARS)]
    sent: Annotated[SentCheckout, Meta(description="Its description.")]
    known: Annotated[
        list[CommitId], Meta(description="Commits that the other server has.", max_length=limits.KNOWN_COMMITS)
    ]


class Pack(Struct):
    path: Annotated[str, Meta(description="A file for the caller to upload, and then to delete.")]


class ReceiveRequest(Request):
    sent: Annotated[SentCheckout, Meta(description="The checkout's description.")]
    pack: Annotated[str, text_field("An upload: a git pack of its commits.")]


class Received(Struct):
    repo: str


def describe_checkout(context: RequestContext, request: Where) -> CheckoutDescription:
    """Describe a checkout on this machine for a server on another."""
    try:
        # Which repository it is, is for the other server to say.
        resolved = context.resolve(request, may_refuse=False)
    except NoCode:
        return CheckoutDescription(None)
    if resolved.checkout is None:
        return CheckoutDescription(None)
    known = known_checkout(context.home, resolved.checkout, may_refuse=False)
    seen, remotes, evidence = known.identity.seen, known.identity.remotes, known.evidence()
    working = known.working(resolved.head, to_send=True) if resolved.edits and not request.committed else resolved.head
    sent = SentCheckout(
        remotes[0].url.shown if remotes else seen.folder,
        resolved.head,
        resolved.branch,
        resolved.folder,
        working_commit=None if request.committed else working,
        staged_commit=None if request.committed else resolved.staged(),
        aliases=seen.aliases,
        related=seen.upstreams[:SENT_ADDRESSES],
        history=tuple(evidence.head.commits),
        trunk=tuple(evidence.trunk.commits),
        shallow=evidence.head.is_shallow,
    )
    return CheckoutDescription(sent)


def pack_checkout(context: RequestContext, request: PackRequest) -> Pack:
    """Pack what another server lacks of a checkout on this machine."""
    home = context.home
    checkout = checkout_around(home, request.checkout)
    repository = known_checkout(home, checkout, may_refuse=False).repository
    with new_upload(home.path, context.caller) as (upload, file):
        file.write(home.mirror(repository).pack(request.sent.commits(), request.known))
    return Pack(str(context.upload(upload)))


def receive_checkout(context: RequestContext, request: ReceiveRequest) -> Received:
    """Take in the unpushed commits and edits of a checkout. They move no branch, and they expire."""
    repository, pack = context.repository_of(request.sent), context.upload(request.pack)
    try:
        with context.home.lock(repository):
            context.home.mirror(repository).receive(pack.read_bytes(), request.sent.commits(), context.sender)
    except GitError as error:
        hint = "If the checkout is a shallow clone, run `anchorline index` first."
        raise InvalidInput(f"The server cannot complete the checkout's commits ({error.message}).", hint) from None
    finally:
        pack.unlink()
    return Received(repository.name)
