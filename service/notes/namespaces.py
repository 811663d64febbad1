"""Namespaces, and moving notes up into shared ones."""

from __future__ import annotations

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from ...core import limits
from ...core.errors import InvalidInput
from ...memory.masking.masking import Notices
from ...memory.notes import notes, promotions
from ...memory.notes.namespaces import refuse_typo, remove_namespace
from ...memory.notes.notes import Namespace, NamespaceMode
from ...memory.notes.writing import Saved
from ..context import RequestContext
from ..requests import Request, Where, text_field
from .note_context import Name, NoteContext, NoteDecision, NoteId, NoteWrite, saved_note
from .views import AnchorSource, NoteView, view_of


class NamespaceList(Struct):
    namespaces: list[Namespace]
    default: Annotated[str, Meta(description="Where a note that is written here goes.")]


class NamespaceSetRequest(Where, kw_only=True):
    namespace: Name
    mode: NamespaceMode | None = None
    default: Annotated[bool, Meta(description="Make it this repository's default.")] = False
    remove: Annotated[bool, Meta(description="Delete it. It must hold no note, not even a retired one.")] = False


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
    key: str | None
    tags: tuple[str, ...]
    replaces: Annotated[list[str], Meta(description="The texts that its key has in the namespace now.")]
    sources: Annotated[list[AnchorSource] | UnsetType, Meta(description="With `id`, the code that it is on.")] = UNSET


class PromotionListRequest(Request):
    id: Annotated[str, text_field("Only the request for this note, with its code.", limits.NAME_CHARS)] = ""


class PromotionList(Struct):
    promotions: list[PromotionView]


class DecisionRequest(NoteWrite, kw_only=True):
    id: NoteId
    version: Annotated[int, Meta(ge=0, description="Refuse unless the request is for this version.")] = 0
    namespace: Annotated[Name, Meta(description="Refuse unless the request is for this namespace.")] = ""


class DeclineRequest(DecisionRequest, kw_only=True):
    reason: Annotated[str, text_field("Why. It goes into the note's story.")] = ""


def namespace_list(context: RequestContext, request: Where) -> NamespaceList:
    """List the namespaces that the caller may read, each with its mode and how many of its notes hold."""
    return NamespaceList(notes.list_namespaces(context.database), NoteContext(context, request).namespace(""))


def namespace_set(context: RequestContext, request: NamespaceSetRequest) -> Namespace:
    """Create a namespace, set how it takes notes, make it a repository's default, or remove an empty one."""
    database = context.database
    if request.remove:
        if request.mode or request.default:
            raise InvalidInput("A namespace cannot be both changed and removed.")
        return remove_namespace(database, request.namespace)
    if not (request.mode or request.default):
        raise InvalidInput("There is nothing to set.", "Give a mode, or make it the default.")
    repository = context.resolve(request).repository if request.default else None
    with database.write():
        if request.mode:
            notes.set_namespace_mode(database, request.namespace, request.mode)
        if repository:
            notes.set_default_namespace(database, repository, request.namespace)
    return next(namespace for namespace in notes.list_namespaces(database) if namespace.name == request.namespace)


def promote(context: RequestContext, request: PromoteRequest) -> PromotionAnswer:
    """Move a note into a shared namespace, or ask for that where it takes notes by approval."""
    note_context = NoteContext(context, request)
    note, namespace = note_context.note_to_change(request.id), note_context.namespace(request.namespace)
    refuse_typo(context.database, namespace, default=note_context.namespace(""), source=note.namespace)
    actor = note_context.actor()
    with note_context.deciding():
        saved = promotions.promote(context.database, note.id, namespace, actor)
    if saved:
        return _promoted(note_context, saved)
    return PromotionAnswer("pending", f"a maintainer of {namespace} has to approve it", namespace)


def promotion_list(context: RequestContext, request: PromotionListRequest) -> PromotionList:
    """List the promotions that wait: those that the caller may decide, and those of the caller's own notes."""
    database, note_context = context.database, NoteContext(context, Where())
    pending = [promotion for promotion in promotions.pending(database) if request.id in ("", promotion.public_id)]
    by_id, views = notes.get(database, (promotion.note for promotion in pending)), []
    for promotion in pending:
        if note := by_id.get(promotion.note):
            holders = notes.with_key(database, promotion.namespace, note.key) if note.key else []
            given = {"key": note.key, "tags": note.tags, "replaces": [held.text for held in holders if held.holds]}
            sources = note_context.sources(note, note_context.view(note)) if request.id else UNSET
            views.append(view_of(PromotionView, promotion, id=note.public_id, sources=sources, **given))
    return PromotionList(views)


def promotion_approve(context: RequestContext, request: DecisionRequest) -> PromotionAnswer:
    """Let a note into the namespace that it was proposed for."""
    note_context = NoteContext(context, request)
    if request.branch:
        note_context.require_resolvable()
    saved = promotions.approve(context.database, request.id, request.version, request.namespace, note_context.actor())
    return _promoted(note_context, saved)


def promotion_decline(context: RequestContext, request: DeclineRequest) -> PromotionAnswer:
    """Turn a promotion down. The note stays where it is."""
    database, actor = context.database, NoteContext(context, request).actor()
    declined = promotions.decline(database, request.id, request.version, request.namespace, actor, request.reason)
    return PromotionAnswer("declined", request.reason, declined.namespace)


def _promoted(note_context: NoteContext, saved: Saved) -> PromotionAnswer:
    note = saved_note(saved)
    return PromotionAnswer(saved.outcome, saved.reason, note.namespace, note_context.view(note))
