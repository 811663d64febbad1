"""Namespaces, and moving notes up into shared ones."""

from __future__ import annotations

from typing import Annotated

from msgspec import UNSET, Meta, Struct

from ...core.errors import InvalidInput
from ...memory import namespaces, notes, promotions
from ...memory.namespaces import Mode, Namespace
from ...memory.notices import Notices
from ...memory.writing import Saved
from ..note_outlook import Name, NoteDecision, NoteId, NoteWrite, Outlook
from ..note_records import NoteView
from ..note_views import timestamp
from ..service import Service
from ..table import Permission, operation
from ..where import Request, Where, text_field


class NamespaceList(Struct):
    namespaces: list[Namespace]
    default: Annotated[str, Meta(description="Where a note that is written here goes.")]


class NamespaceSetRequest(Where, kw_only=True):
    namespace: Name
    mode: Mode | None = None
    default: Annotated[bool, Meta(description="Make it this repository's default.")] = False


class PromoteRequest(NoteDecision, kw_only=True):
    id: NoteId
    namespace: Annotated[Name, Meta(description="Where to. By default, the repository's default namespace.")] = ""


class PromotionAnswer(Struct):
    outcome: Annotated[str, Meta(description="`pending`, `declined`, or what the write gate answered.")]
    reason: str
    namespace: str
    note: Annotated[NoteView | None, Meta(description="The note in the shared namespace, once it is there.")] = None
    notices: Notices = UNSET


class PromotionView(Struct):
    id: str
    version: int
    text: str
    kind: str
    namespace: str
    author: str
    at: str


class PromotionList(Struct):
    promotions: list[PromotionView]


class DecisionRequest(NoteWrite, kw_only=True):
    id: NoteId
    version: Annotated[int, Meta(ge=0, description="Refuse unless the request is for this version.")] = 0
    namespace: Annotated[Name, Meta(description="Refuse unless the request is for this namespace.")] = ""


class DeclineRequest(DecisionRequest, kw_only=True):
    reason: Annotated[str, text_field("Why. It goes into the note's story.")] = ""


@operation(Permission.READ_NOTES)
def namespace_list(service: Service, request: Where) -> NamespaceList:
    """The namespaces that the caller may read, each with its mode and how many of its notes hold."""
    return NamespaceList(
        namespaces.every(service.database, notes.holding("notes")), Outlook(service, request).namespace("")
    )


@operation(Permission.MAINTAIN)
def namespace_set(service: Service, request: NamespaceSetRequest) -> Namespace:
    """Set how a namespace takes notes, or make it a repository's default. It is created if need be."""
    database = service.database
    if not (request.mode or request.default):
        raise InvalidInput("There is nothing to set.", "Give a mode, or make it the default.")
    repository = service.place(request).repository if request.default else None
    with database.write():
        if request.mode:
            namespaces.set_mode(database, request.namespace, request.mode)
        if repository:
            namespaces.set_default(database, repository, request.namespace)
    return next(one for one in namespaces.every(database, notes.holding("notes")) if one.name == request.namespace)


@operation(Permission.WRITE_NOTES)
def promote(service: Service, request: PromoteRequest) -> PromotionAnswer:
    """Move a note into a shared namespace, or ask for that where it takes notes by approval."""
    outlook = Outlook(service, request)
    note, namespace = outlook.checked(notes.named(service.database, request.id)), outlook.namespace(request.namespace)
    actor = outlook.actor(request.author)
    with outlook.deciding():
        saved = promotions.promote(service.database, note.id, namespace, actor)
    if saved:
        return _arrived(outlook, saved)
    return PromotionAnswer("pending", f"a maintainer of {namespace} has to approve it", namespace)


@operation(Permission.READ_NOTES)
def promotion_list(service: Service, request: Request) -> PromotionList:
    """The promotions that wait: those that the caller may decide, and those of the caller's own notes."""
    return PromotionList(
        [
            PromotionView(one.public_id, one.version, one.text, one.kind, one.namespace, one.author, timestamp(one.at))
            for one in promotions.pending(service.database)
        ]
    )


@operation(Permission.MAINTAIN)
def promotion_approve(service: Service, request: DecisionRequest) -> PromotionAnswer:
    """Let a note into the namespace that it was proposed for."""
    outlook = Outlook(service, request)
    if request.branch:
        outlook.is_here(None)  # Refuses a wrong one while nothing is stored.
    actor = outlook.actor(request.author)
    return _arrived(
        outlook, promotions.approve(service.database, request.id, request.version, request.namespace, actor)
    )


@operation(Permission.MAINTAIN)
def promotion_decline(service: Service, request: DeclineRequest) -> PromotionAnswer:
    """Turn a promotion down. The note stays where it is."""
    actor = Outlook(service, request).actor(request.author)
    declined = promotions.decline(
        service.database, request.id, request.version, request.namespace, actor, request.reason
    )
    return PromotionAnswer("declined", request.reason, declined.namespace)


def _arrived(outlook: Outlook, saved: Saved) -> PromotionAnswer:
    if saved.note is None:
        raise InvalidInput(f"The note was rejected: {saved.reason}.")
    return PromotionAnswer(saved.outcome, saved.reason, saved.note.namespace, outlook.views([saved.note.id])[0])
