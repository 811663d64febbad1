"""Puts a draft through the write gate together with the code that it is to be anchored to."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from ..anchors.model import State, Target
from ..memory import notes, vouches, writing
from ..memory.gate import Tie
from ..memory.notes import Action, Actor, Note
from ..memory.writing import Draft, Outcome, Saved
from ..worker import vouching
from ..worker.verdicts import judge_sightings
from .note_outlook import Outlook


def save_on(outlook: Outlook, draft: Draft, actor: Actor, targets: Sequence[Target]) -> Saved:
    service = outlook.service
    if not targets:
        return writing.save(service.database, draft, actor)
    revision, database = outlook.revision, service.database
    facts = service.workspace.source(revision.repository).cache
    captured = vouching.capture(service.workspace.pool, revision, targets, facts)
    around = outlook.standing(revision.repository.id).in_files({target.path for target in targets})

    # No review knows of a new anchor yet, so this needs no lock.
    def attach(code: vouching.Captured, note: Note) -> None:
        anchor = vouches.add_anchor(database, note.id, revision.repository.id)
        vouching.vouch(database, revision, anchor, note, code, actor.author)

    ties, changed = [], {}
    for code in captured:
        place = code.version.place
        beside = {anchor for anchor, position in around.items() if position.place == place}
        changed |= {anchor: code for anchor in beside if around[anchor].state is State.CHANGED}
        ties.append(Tie(place, vouching.blob_of(revision, place), beside, partial(attach, code)))
    saved = writing.save(database, draft, actor, ties)
    if saved.note and saved.outcome in (Outcome.DUPLICATE, Outcome.MERGED):
        own = vouches.anchors_of(database, [saved.note.id])[saved.note.id]
        if stale := {anchor: changed[anchor] for anchor in own if anchor in changed}:
            _confirm(outlook, saved.note, stale, actor)
            return replace(saved, reason=f"{saved.reason}, and is now confirmed against today's code")
    return saved


def _confirm(outlook: Outlook, note: Note, stale: dict[int, vouching.Captured], actor: Actor) -> None:
    """Whoever says a thing again of today's code vouches for it, as they would have with a new note."""
    service, revision = outlook.service, outlook.revision
    with outlook.lock([note]):
        with service.database.write():
            for anchor, code in stale.items():
                vouching.vouch(service.database, revision, anchor, note, code, actor.author)
            notes.record(service.database, note.id, Action.CONFIRMED, actor, "said again")
        judge_sightings(service.database, service.workspace.pool, revision.repository.id, stale)
