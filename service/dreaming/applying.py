"""Does what a proposal says, once a person has accepted it and nothing that it rests on has changed."""

from __future__ import annotations

import time
from collections.abc import Sequence

from msgspec.structs import replace

from ...core.errors import Conflict, InvalidInput
from ...memory.db.database import Database
from ...memory.notes import conflicts, notes, proposals, writing
from ...memory.notes.notes import Actor, Kind, Note, Origin
from ...memory.notes.proposals import RECURRING, Proposal, ProposalKind, ProposalState
from ...memory.notes.writing import Draft
from ...memory.repositories import repositories
from ...memory.transcripts import in_order
from ..context import RequestContext
from ..notes.review import NoteEditRequest, note_edit
from .dream import flagged_views
from .tidying import basis_of


def undecided(database: Database, public_id: str) -> Proposal:
    proposal = proposals.named(database, public_id)
    notes.require_changeable(database, proposal.namespace)
    if proposal.state != ProposalState.OPEN:
        raise Conflict(f"Proposal {proposal.public_id} has been {proposal.state} already.")
    return proposal


def accept(context: RequestContext, public_id: str, actor: Actor, text: str, target: str) -> list[str]:
    """Gives the notes that were written or changed. `text` and `target` stand in for the proposal's own."""
    database = context.database
    proposal = undecided(database, public_id)
    if (target and proposal.kind not in RECURRING) or (text and proposal.kind not in (*RECURRING, ProposalKind.REVISE)):
        raise InvalidInput(f"A proposal to {proposal.kind} takes no {'namespace' if target else 'text'}.")
    if proposal.basis and [proposal.basis] != list(map(basis_of, flagged_views(context, list(proposal.evidence)))):
        raise _outdated(proposal)
    if proposal.kind == ProposalKind.REVISE:
        return _revise(context, proposal, actor, text or proposal.texts[0])
    with database.write():
        proposal = undecided(database, public_id)
        if proposal.kind in RECURRING:
            kind = Kind.RULE if proposal.kind == ProposalKind.LESSON else Kind.PROCEDURE
            about = {"namespace": target or proposal.namespace, "kind": kind, "origin": Origin.DERIVED}
            changed = [_saved(database, Draft(text=text or proposal.texts[0], **about), actor)]
        else:
            changed = _tidy(database, proposal, _unchanged(database, proposal), actor)
        proposals.decide(database, proposal.id, ProposalState.ACCEPTED, actor.author)
    return [note.public_id for note in changed]


def _revise(context: RequestContext, proposal: Proposal, actor: Actor, text: str) -> list[str]:
    """Outside a transaction, since it vouches for the note against the code. The version guards against a repeat."""
    (note,) = _unchanged(context.database, proposal)
    repo = repositories.get(context.database, proposal.repository or 0).name
    edit = NoteEditRequest(id=note.public_id, text=text, based_on=note.version, repo=repo)
    note_edit(context, replace(edit, author=actor.author, source=actor.source))
    proposals.decide(context.database, proposal.id, ProposalState.ACCEPTED, actor.author)
    return [note.public_id]


def _tidy(database: Database, proposal: Proposal, evidence: Sequence[Note], actor: Actor) -> Sequence[Note]:
    first, *others = evidence
    if proposal.kind == ProposalKind.RETIRE:
        notes.retire(database, first.id, actor, "its code is gone")
    elif proposal.kind == ProposalKind.RESOLVE:
        if {rival.note for rival in conflicts.rivals(database, [first.id])[first.id]} != {one.id for one in others}:
            raise _outdated(proposal)
        conflicts.resolve(database, first.id, actor)
    elif proposal.kind == ProposalKind.MERGE:
        writing.edit(database, first.id, actor, tags=[tag for note in evidence for tag in note.tags])
        for note in others:
            notes.supersede(database, note, first, actor, time.time())
    else:
        writing.edit(database, first.id, actor, text=proposal.texts[0], remark="split")
        same = {name: getattr(first, name) for name in "namespace kind tags origin repository expires_at".split()}
        return [first, *(_saved(database, Draft(text=part, **same), actor) for part in proposal.texts[1:])]
    return evidence


def _saved(database: Database, draft: Draft, actor: Actor) -> Note:
    if (saved := writing.save(database, draft, actor)).note is None:
        raise InvalidInput(f"The note was rejected: {saved.reason}.")
    return saved.note


def _unchanged(database: Database, proposal: Proposal) -> list[Note]:
    evidence = in_order(database, list(proposal.evidence))
    if {note.id: note.version for note in evidence if note.holds} != proposal.evidence:
        raise _outdated(proposal)
    return evidence


def _outdated(proposal: Proposal) -> Conflict:
    return Conflict(f"What proposal {proposal.public_id} rests on has changed.", "`anchorline dream` looks again.")
