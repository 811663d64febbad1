"""The rule that a contradicted note stays so, whatever is done to it, until it is mended or someone overrides."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ...anchors.model import Concern, Contradiction, Place, Shape, Trail, Version
from ...core.errors import Conflict
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import Position
from ...memory.db.database import Database
from ...memory.notes import notes
from ...memory.notes.notes import Action, Actor, Note
from ..staleness.context.judging import contradictions_since
from ..staleness.states import AnchorStates
from .note_context import NoteContext
from .views import overlaps

_HOW_TO_OVERRIDE = {"cli": "{} with `--override`", "dashboard": "choose “Confirm anyway”"}


def contradictions_at(found: Mapping[int, Position]) -> str:
    """Return what the code at these anchors holds against their note, on one line. It is empty if nothing."""
    verdicts = [position.verdict for position in found.values() if position.concern is Concern.CONTRADICTED]
    return _joined(said for verdict in verdicts for said in verdict.contradictions or [verdict.why])


def contradictions_of_repeat(
    database: Database, states: AnchorStates, text: str, place: Place, near: Mapping[int, Position]
) -> str:
    """Return what contradicts a new text at `place`, if it repeats a contradicted note there, even a retired one.

    A new note has no earlier code to be compared with, so it is judged as if it had been written with that note.
    """
    there = [a for a in near if near[a].concern is Concern.CONTRADICTED and _is_same_code(near[a].last_place, place)]
    # One note stands for all that are wrong about the same facts.
    readable = sorted(anchor_store.notes_of(database, there))
    by_facts = {frozenset(found.fact for found in near[a].verdict.contradictions): a for a in readable}
    for known, anchor in by_facts.items():
        (position,) = anchor_store.with_text(database, [near[anchor]])
        vouch = next(v for v in anchor_store.vouches_of(database, [anchor])[anchor] if v.id == position.against)
        again = contradictions_since(states, anchor, vouch, position.trail, text)
        if repeated := _joined(found for found in again if found.fact in known):
            return repeated
    return ""


def contradictions_of_move(
    note_context: NoteContext, note: Note, old: int | None, repository: int, code: Version
) -> str:
    """Return what contradicts a note at code that it is on or was on before, or that takes its lost anchor's place."""
    database, states = note_context.database, note_context.states(repository)
    anchors = anchor_store.anchors_ever_of(database, note, repository)
    found = {anchor: was for anchor, was in note_context.positions(note).items() if anchor in anchors}
    here = {a: was for a, was in found.items() if was.place and _is_same_code(was.place, code.place)}
    if kept := {a: was for a, was in here.items() if a == old or was.place == code.place}:
        return contradictions_at(kept)
    vouches = anchor_store.vouches_of(database, anchors)
    earlier = [(a, v) for a in vouches for v in vouches[a] if str(v.version.place) == str(code.place)]
    if earlier:
        anchor, vouch = max(earlier, key=lambda entry: entry[1].id)
        return _joined(contradictions_since(states, anchor, vouch, Trail(code), note.text))
    if old in found and found[old].trail.lost and found[old].last_place.shape is code.place.shape:
        vouch = next(vouch for vouch in vouches[old] if vouch.id == found[old].against)
        # Other code lacks much of the old, so only another value in the place of the note's counts.
        again = contradictions_since(states, old, vouch, Trail(code), note.text)
        return _joined(found for found in again if found.now)
    return ""


def refusal(note_context: NoteContext, public_id: str, contradictions: str, how: str = "repeat this") -> Conflict:
    """Return the refusal to vouch for a note, or for a new one, with the ways on that the caller's client has."""
    client, name = note_context.context.client, f"note {public_id}" if public_id else "this note"
    edit = f" with `anchorline note edit {public_id} TEXT`" if public_id and client == "cli" else ""
    override = _HOW_TO_OVERRIDE.get(client, "{} with `override` set to true").format(how)
    hint = f"Correct its text{edit}. If it is true as it stands, {override}."
    return Conflict(f"The code contradicts {name}: {contradictions}.", hint)


def record_override(note_context: NoteContext, note: Note, contradictions: str, actor: Actor) -> None:
    """Put the contradictions, if there are any, in the note's story as overridden."""
    if contradictions:
        notes.record(note_context.database, note.id, Action.OVERRIDDEN, actor, contradictions)


def _joined(contradictions: Iterable[Contradiction | str]) -> str:
    return ". Also, ".join(dict.fromkeys(map(str, contradictions)))


def _is_same_code(first: Place, second: Place) -> bool:
    """Return whether two places share lines, as a function does with its class, its file or a range in it."""
    is_whole_file = Shape.FILE in (first.shape, second.shape)
    return first.path == second.path and (is_whole_file or overlaps(first, second.start_line, second.end_line))
