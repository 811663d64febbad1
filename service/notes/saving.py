"""Puts a draft through the write gate together with the code that it is to be anchored to."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from ...anchors.model import State, Target
from ...memory.anchors import anchor_store
from ...memory.notes import notes, writing
from ...memory.notes.notes import Action, Actor, Note
from ...memory.notes.writing import Draft, Outcome, PendingAnchor, Saved
from ..staleness import vouching
from ..staleness.verdicts import judge_sightings
from .note_context import NoteContext


def save_on(note_context: NoteContext, draft: Draft, actor: Actor, targets: Sequence[Target]) -> Saved:
    context = note_context.context
    if not targets:
        return writing.save(context.database, draft, actor)
    revision, database = note_context.revision, context.database
    facts = context.home.source(revision.repository).cache
    captured = vouching.capture(context.home.pool, revision, targets, facts)
    around = note_context.states(revision.repository.id).in_files({target.path for target in targets})

    # No review knows of a new anchor yet, so this needs no lock.
    def attach(code: vouching.Captured, note: Note) -> None:
        anchor = anchor_store.add_anchor(database, note.id, revision.repository.id)
        vouching.vouch(database, revision, anchor, note, code, actor.author)

    ties, changed = [], {}
    for code in captured:
        place = code.version.place
        beside = {anchor for anchor, position in around.items() if position.place == place}
        changed |= {anchor: code for anchor in beside if around[anchor].state is State.CHANGED}
        ties.append(PendingAnchor(place, vouching.blob_of(revision, place), beside, partial(attach, code)))
    saved = writing.save(database, draft, actor, ties)
    if saved.note and saved.outcome in (Outcome.DUPLICATE, Outcome.MERGED):
        own = anchor_store.anchors_of(database, [saved.note.id])[saved.note.id]
        if stale := {anchor: changed[anchor] for anchor in own if anchor in changed}:
            _confirm(note_context, saved.note, stale, actor)
            return replace(saved, reason=f"{saved.reason}, and is now confirmed against today's code")
    return saved


def _confirm(note_context: NoteContext, note: Note, stale: dict[int, vouching.Captured], actor: Actor) -> None:
    """Whoever says a thing again of today's code vouches for it, as they would have with a new note."""
    context, revision = note_context.context, note_context.revision
    with note_context.lock([note]):
        with context.database.write():
            for anchor, code in stale.items():
                vouching.vouch(context.database, revision, anchor, note, code, actor.author)
            notes.record(context.database, note.id, Action.CONFIRMED, actor, "said again")
        judge_sightings(context.database, context.home.pool, revision.repository.id, stale)
