"""Listing what dreaming has proposed, and accepting or rejecting it."""

from __future__ import annotations

import time
from collections.abc import Sequence
from functools import partial
from typing import Annotated

from msgspec import UNSET, Meta, Struct
from msgspec.structs import asdict, replace

from ...core import limits
from ...core.errors import Conflict, Forbidden, InvalidInput
from ...memory.db.database import Database
from ...memory.masking.masking import Notices
from ...memory.notes import conflicts, notes, proposals, undo, writing
from ...memory.notes.notes import Actor, Kind, Note, Origin
from ...memory.notes.proposals import RECURRING, Proposal, ProposalKind, ProposalState
from ...memory.notes.undo import Decided
from ...memory.notes.writing import Draft
from ...memory.repositories import repositories
from ...memory.transcripts import gist
from ..context import RequestContext
from ..notes.note_context import Name, NoteContext, NoteWrite, fields_of, saved_note
from ..notes.review import NoteEditRequest, Recording, edit
from ..notes.views import timestamp, view_of
from ..requests import Request, text_field
from .dream import flagged_views
from .rule_proposals import basis_of

ProposalId = Annotated[str, text_field("A proposal's id.", limits.NAME_CHARS)]
_QUOTED_CHARS = 400


class ProposalListRequest(Request):
    namespace: Name = ""
    state: ProposalState = ProposalState.OPEN
    limit: Annotated[int, Meta(ge=1, le=limits.NOTES_AT_ONCE)] = 50
    offset: Annotated[int, Meta(ge=0)] = 0
    id: Annotated[str, text_field("Only this proposal.", limits.NAME_CHARS)] = ""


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
    outdated: Annotated[bool, Meta(description="Whether its notes or, with `id`, their code have changed.")] = False
    notices: Notices = UNSET


class AcceptedProposal(ProposalView, kw_only=True):
    notes: Annotated[list[str], Meta(description="The notes that were written or changed.")]


class ProposalList(Struct):
    proposals: list[ProposalView]
    total: int


def proposal_list(context: RequestContext, request: ProposalListRequest) -> ProposalList:
    """List what dreaming has proposed, the most often seen first, with its evidence."""
    found = proposals.select(context.database, request.namespace, request.state, request.id)
    page = proposals.get(context.database, found[request.offset :][: request.limit])
    views = [_view(context, proposal) for proposal in page]
    if request.id and page and request.state is ProposalState.OPEN:
        views[0].outdated |= _has_new_code(context, page[0])
    return ProposalList(views, len(found))


def proposal_accept(context: RequestContext, request: ProposalAcceptRequest) -> AcceptedProposal:
    """Do what a proposal says, unless what it rests on has changed. It takes a person, not an agent's token."""
    changed, notices = _apply(context, request, _person(context, request))
    view = replace(_view(context, proposals.named(context.database, request.id)), notices=notices)
    return AcceptedProposal(**asdict(view), notes=changed)


def proposal_reject(context: RequestContext, request: ProposalRejectRequest) -> ProposalView:
    """Turn a proposal down. It is not made again from the same evidence."""
    database, actor = context.database, _person(context, request)
    with database.write():
        proposal = _open_proposal(database, request.id)
        with _recording(database, Decided.REJECTED, proposal)(actor, []):
            proposals.decide(database, proposal.id, ProposalState.REJECTED, actor.author, request.reason)
        return _view(context, proposals.named(database, request.id))


def _open_proposal(database: Database, public_id: str) -> Proposal:
    """Return a proposal that the caller may decide, and that nobody has decided yet."""
    proposal = proposals.named(database, public_id)
    notes.require_changeable(database, proposal.namespace)
    if proposal.state != ProposalState.OPEN:
        raise Conflict(f"Proposal {proposal.public_id} has been {proposal.state} already.")
    return proposal


def _apply(context: RequestContext, request: ProposalAcceptRequest, actor: Actor) -> tuple[list[str], Notices]:
    """Do what a proposal says. Return the ids of the notes that were written or changed, and any warning."""
    database, text, target = context.database, request.text, request.to
    proposal = _open_proposal(database, request.id)
    if (target and proposal.kind not in RECURRING) or (text and proposal.kind not in (*RECURRING, ProposalKind.REVISE)):
        raise InvalidInput(f"A proposal to {proposal.kind} takes no {'namespace' if target else 'text'}.")
    if _has_new_code(context, proposal):
        raise _outdated(proposal)
    if proposal.kind == ProposalKind.REVISE:
        return _revise(context, proposal, actor, text or proposal.texts[0])
    affected = [] if proposal.kind in RECURRING else list(proposal.evidence)
    with database.write(), _recording(database, Decided.ACCEPTED, proposal)(actor, affected):
        proposal = _open_proposal(database, request.id)
        if proposal.kind in RECURRING:
            kind = Kind.RULE if proposal.kind == ProposalKind.LESSON else Kind.PROCEDURE
            namespace = target or proposal.namespace
            draft = Draft(text=text or proposal.texts[0], namespace=namespace, kind=kind, origin=Origin.DERIVED)
            changed = [saved_note(writing.save(database, draft, actor))]
        else:
            changed = _tidy(database, proposal, _unchanged_evidence(database, proposal), actor)
        proposals.decide(database, proposal.id, ProposalState.ACCEPTED, actor.author)
    return [note.public_id for note in changed], UNSET


def _recording(database: Database, action: Decided, proposal: Proposal) -> Recording:
    return partial(undo.recording, database, action, namespace=proposal.namespace, proposal=proposal.id)


def _person(context: RequestContext, request: ProposalAcceptRequest | ProposalRejectRequest) -> Actor:
    if context.caller.is_token:
        raise Forbidden("A proposal waits for a person, and a token cannot decide it.", "Use `anchorline login`.")
    return replace(NoteContext(context, request).actor(), source=f"proposal {request.id}")


def _view(context: RequestContext, proposal: Proposal) -> ProposalView:
    cited = notes.in_order(context.database, list(proposal.evidence))
    evidence = [
        CitedNote(note.public_id, note.session, note.author, timestamp(note.updated_at), gist(note.text, _QUOTED_CHARS))
        for note in cited
    ]
    kind, state = ProposalKind(proposal.kind), ProposalState(proposal.state)
    outdated = state is ProposalState.OPEN and kind not in RECURRING and not _is_unchanged(proposal, cited)
    given = {"kind": kind, "state": state, "evidence": evidence, "outdated": outdated}
    return view_of(ProposalView, proposal, id=proposal.public_id, **given)


def _revise(context: RequestContext, proposal: Proposal, actor: Actor, text: str) -> tuple[list[str], Notices]:
    """Edit the note, outside a transaction because that reads code. The note's version guards against a repeat."""
    (note,) = _unchanged_evidence(context.database, proposal)
    repo = repositories.get(context.database, proposal.repository or 0).name
    request = NoteEditRequest(id=note.public_id, text=text, based_on=note.version, repo=repo)
    request = replace(request, author=actor.author, source=actor.source)
    edited = edit(context, request, _recording(context.database, Decided.ACCEPTED, proposal))
    proposals.decide(context.database, proposal.id, ProposalState.ACCEPTED, actor.author)
    return [note.public_id], edited.notices


def _tidy(database: Database, proposal: Proposal, evidence: Sequence[Note], actor: Actor) -> Sequence[Note]:
    """Retire, resolve, merge or split the notes of a proposal, and return those that changed."""
    first, *others = evidence
    if proposal.kind == ProposalKind.RETIRE:
        notes.retire(database, first.id, actor, "its code is gone")
    elif proposal.kind == ProposalKind.RESOLVE:
        if {rival.note for rival in conflicts.rivals(database, [first.id])[first.id]} != {note.id for note in others}:
            raise _outdated(proposal)
        conflicts.resolve(database, first.id, actor)
    elif proposal.kind == ProposalKind.MERGE:
        writing.edit(database, first.id, actor, tags=[tag for note in evidence for tag in note.tags])
        for note in others:
            notes.supersede(database, note, first, actor, time.time())
    else:
        writing.edit(database, first.id, actor, text=proposal.texts[0], remark="split")
        same = fields_of(first, ("namespace", "kind", "tags", "origin", "repository", "expires_at"))
        drafts = (Draft(text=part, **same) for part in proposal.texts[1:])
        return [first, *(saved_note(writing.save(database, draft, actor)) for draft in drafts)]
    return evidence


def _unchanged_evidence(database: Database, proposal: Proposal) -> list[Note]:
    evidence = notes.in_order(database, list(proposal.evidence))
    if not _is_unchanged(proposal, evidence):
        raise _outdated(proposal)
    return evidence


def _has_new_code(context: RequestContext, proposal: Proposal) -> bool:
    """Return whether the proposal is about code that has changed again since."""
    if not proposal.basis:
        return False
    return [proposal.basis] != list(map(basis_of, flagged_views(context, list(proposal.evidence))))


def _is_unchanged(proposal: Proposal, evidence: Sequence[Note]) -> bool:
    return {note.id: note.version for note in evidence if note.holds} == proposal.evidence


def _outdated(proposal: Proposal) -> Conflict:
    return Conflict(f"What proposal {proposal.public_id} rests on has changed.", "`anchorline dream` looks again.")
