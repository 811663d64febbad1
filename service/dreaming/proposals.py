"""Dreaming, and deciding on what it proposes."""

from __future__ import annotations

from typing import Annotated

from msgspec import UNSET, Meta, Struct
from msgspec.structs import asdict, replace

from ...core import limits
from ...core.errors import Forbidden
from ...memory.masking import masking
from ...memory.masking.masking import Notices
from ...memory.notes import notes, proposals
from ...memory.notes.notes import Actor
from ...memory.notes.proposals import Proposal, ProposalKind, ProposalState
from ...memory.transcripts import gist, in_order
from ..context import RequestContext
from ..language_models import Models
from ..notes.note_context import Name, NoteContext, NoteWrite
from ..notes.views import timestamp
from ..requests import Request, Where, text_field
from . import applying
from .dream import Dream

ProposalId = Annotated[str, text_field("A proposal's id.", limits.NAME_CHARS)]
_QUOTED_CHARS = 400


class DreamRequest(Where, kw_only=True):
    namespace: Annotated[Name, Meta(description="By default, each that the caller may change.")] = ""


class Dreamt(Struct):
    proposed: int
    waiting: Annotated[int, Meta(description="Open proposals, with the new ones.")]
    cost: float
    detail: Annotated[str, Meta(description="What went wrong with language models.")]


class DreamSettingsRequest(Where, kw_only=True):
    namespace: Annotated[Name, Meta(description="By default, the repository's.")] = ""


class DreamConfigureRequest(DreamSettingsRequest, kw_only=True):
    guidance: Annotated[str, Meta(max_length=limits.GUIDANCE_CHARS)] | None = None
    every_hours: Annotated[int, Meta(description="0 is only on demand.", ge=0, le=limits.DREAM_PAUSE_HOURS)] | None = (
        None
    )


class DreamSettingsView(Struct):
    namespace: str
    guidance: str
    every_hours: int
    last_at: str | None
    notices: Notices = UNSET


class ProposalListRequest(Request):
    namespace: Name = ""
    state: ProposalState = ProposalState.OPEN
    limit: Annotated[int, Meta(ge=1, le=limits.NOTES_AT_ONCE)] = 50
    offset: Annotated[int, Meta(ge=0)] = 0


class ProposalAcceptRequest(NoteWrite, kw_only=True):
    id: ProposalId
    text: Annotated[str, Meta(description="In place of the proposed text.")] = ""
    to: Annotated[Name, Meta(description="For a lesson or a failure, another namespace.")] = ""


class ProposalRejectRequest(NoteWrite, kw_only=True):
    id: ProposalId
    reason: Annotated[str, text_field("Why.")] = ""


class CitedNote(Struct):
    id: str
    conversation: str | None
    author: str
    at: str
    text: Annotated[str, Meta(description="Cut short if it is long.")]


class ProposalView(Struct):
    id: str
    namespace: str
    kind: ProposalKind
    title: str
    texts: Annotated[list[str], Meta(description="What accepting would write.")]
    seen: Annotated[int, Meta(description="In how many turns or notes.")]
    state: ProposalState
    model: Annotated[str, Meta(description="Empty if a rule found it.")]
    created_at: str
    decided_by: str
    reason: str
    evidence: list[CitedNote]
    notices: Notices = UNSET


class AcceptedProposal(ProposalView, kw_only=True):
    notes: Annotated[list[str], Meta(description="Those that were written or changed.")]


class ProposalList(Struct):
    proposals: list[ProposalView]
    total: int


def dream(context: RequestContext, request: DreamRequest) -> Dreamt:
    """Read transcripts and notes, and propose lessons and tidying. No note is changed."""
    database, models = context.database, Models(context.database, "dream")
    if request.namespace:
        notes.require_namespace(database, request.namespace)
        notes.require_changeable(database, request.namespace)
    if context.resolve_for_notes(request):
        context.committed_revision(request)
    names = [
        one.name for one in notes.list_namespaces(database) if one.writable and request.namespace in ("", one.name)
    ]
    proposed = 0
    for done, name in enumerate(names):
        context.progress("Dreaming", done, len(names))
        proposed += Dream(context, name, models).run()
    waiting = len(proposals.select(database, request.namespace, ProposalState.OPEN))
    return Dreamt(proposed, waiting, models.cost, " ".join(dict.fromkeys(models.problems)))


def dream_settings(context: RequestContext, request: DreamSettingsRequest) -> DreamSettingsView:
    """A namespace's guidance and schedule."""
    namespace = NoteContext(context, request).namespace(request.namespace)
    kept = proposals.settings_of(context.database, namespace)
    return DreamSettingsView(
        namespace, kept.guidance, kept.every_hours, timestamp(kept.last_at) if kept.last_at else None
    )


def dream_configure(context: RequestContext, request: DreamConfigureRequest) -> DreamSettingsView:
    """Set a namespace's guidance or schedule. What is left out stays as it is."""
    database, namespace = context.database, NoteContext(context, request).namespace(request.namespace)
    notes.require_changeable(database, namespace)
    guidance = request.guidance and masking.clean(database, request.guidance, "the guidance").text.strip()
    proposals.configure(database, namespace, guidance=guidance, every_hours=request.every_hours)
    return dream_settings(context, request)


def proposal_list(context: RequestContext, request: ProposalListRequest) -> ProposalList:
    """What dreaming has proposed, the most often seen first, with its evidence."""
    found = proposals.select(context.database, request.namespace, request.state)
    page = proposals.get(context.database, found[request.offset :][: request.limit])
    return ProposalList([_view(context, proposal) for proposal in page], len(found))


def proposal_accept(context: RequestContext, request: ProposalAcceptRequest) -> AcceptedProposal:
    """Do what a proposal says, unless what it rests on has changed. It takes a person, not an agent's token."""
    changed = applying.accept(context, request.id, _person(context, request), request.text, request.to)
    return AcceptedProposal(**asdict(_view(context, proposals.named(context.database, request.id))), notes=changed)


def proposal_reject(context: RequestContext, request: ProposalRejectRequest) -> ProposalView:
    """Turn a proposal down. It is not made again from the same evidence."""
    database, actor = context.database, _person(context, request)
    with database.write():
        proposal = applying.undecided(database, request.id)
        proposals.decide(database, proposal.id, ProposalState.REJECTED, actor.author, request.reason)
        return _view(context, proposals.named(database, request.id))


def _person(context: RequestContext, request: ProposalAcceptRequest | ProposalRejectRequest) -> Actor:
    if context.caller.is_token:
        raise Forbidden("A proposal waits for a person, and a token cannot decide it.", "Use `anchorline login`.")
    return replace(NoteContext(context, request).actor(request.author), source=f"proposal {request.id}")


def _view(context: RequestContext, one: Proposal) -> ProposalView:
    evidence = [
        CitedNote(note.public_id, note.session, note.author, timestamp(note.updated_at), gist(note.text, _QUOTED_CHARS))
        for note in in_order(context.database, list(one.evidence))
    ]
    return ProposalView(
        *(one.public_id, one.namespace, ProposalKind(one.kind), one.title, one.texts, one.seen),
        *(ProposalState(one.state), one.model, timestamp(one.created_at), one.decided_by, one.reason, evidence),
    )
