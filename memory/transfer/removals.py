"""Erasures and redactions that come from another server.

One is carried out at once only if its sender is verified, has the right to it, and had seen every edit. Any other
retires the note until someone approves.
"""

from __future__ import annotations

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...core.errors import Conflict
from ..access.caller import Role
from ..db.database import EACH, Database, encoded, listed
from ..masking import masking
from ..notes import erasing, notes, writing
from ..notes.erasing import Erasure
from ..notes.notes import Action, Actor, Note
from . import dump
from .cleaning import cleaned_record
from .merging import EditGraph
from .records import NoteRecord

_LABEL_HASH = re.compile(r"~[0-9a-f]{4}\Z")


class Sender(StrEnum):
    USER = "user"
    """The caller, who chose the file. Such an import brings back even a note that was erased here."""
    SERVER = "server"
    """A server that the caller signed in to, or that signed in as the caller."""
    UNVERIFIED = "unverified"
    """Whoever can write to a shared folder or branch."""


class RedactionOutcome(StrEnum):
    NOTHING = "nothing"
    DONE = "done"
    PENDING = "pending"


class Removal(Struct, frozen=True):
    """A request to erase a note or, if it has a `redacted` record, to mask what that record masks."""

    author: str
    at: str
    versions: tuple[str, ...]
    """The times of the edits that its author had seen."""
    redacted: NoteRecord | None = None
    is_undo: bool = False


def receive_erasures(
    database: Database, namespace: str, erasures: Iterable[Erasure], actor: Actor, sender: Sender
) -> tuple[list[Note], list[Note]]:
    """Carry out or withhold another server's erasures. Return the notes erased, and those that await approval."""
    accepted, pending = [], []
    with database.write():
        notes.require_changeable(database, namespace)
        for erasure in erasures:
            note = notes.with_id(database, erasure.id)
            removal = Removal(erasure.author, erasure.at, erasure.versions, is_undo=erasure.is_undo)
            if note is None or note.namespace != namespace:
                # It is passed on to others, so nobody may have it stored for a note whose author cannot be checked.
                if sender is not Sender.UNVERIFIED and database.caller.is_at_least(Role.MAINTAINER):
                    erasing.record_erasure(database, namespace, erasure)
            elif erasing.is_declined(database, note.id, removal.at):
                continue
            elif doubt := _doubt(database, note, removal, sender):
                _await_approval(database, note, removal, actor, doubt)
                pending.append(note)
            else:
                accepted.append((note, removal))
        erased = _erase(database, accepted)
    gone = {note.id for note in erased}
    return erased, [note for note in pending if note.id not in gone]


def receive_redaction(
    database: Database, note: Note, record: NoteRecord, actor: Actor, sender: Sender
) -> RedactionOutcome:
    """Mask in the note what a redaction masked in the record. Return PENDING if this or an earlier request waits."""
    acts = [act for act in record.actions if act.action == Action.REDACTED and act.covers]
    waiting = _pending(database, note)
    if acts and not (waiting and waiting.redacted is None):
        last, seen = max(acts, key=lambda act: act.at), {at for act in acts for at in act.covers}
        redacted = replace(record, anchors=(), conflicts=(), settled=())
        removal = Removal(last.author, last.at, tuple(sorted(seen)), redacted)
        changes = {old: new for old, new in _texts(database, note, record).items() if old != new}
        if changes and not erasing.is_declined(database, note.id, removal.at):
            # What this server's own patterns would mask needs no approval.
            is_ours_too = all(masking.mask(database, old) == new for old, new in changes.items())
            if doubt := "" if is_ours_too else _doubt(database, note, removal, sender):
                _await_approval(database, note, removal, actor, doubt)
                return RedactionOutcome.PENDING
            _end_pending(database, note)
            _redact(database, note, record, actor)
            return RedactionOutcome.DONE
    return RedactionOutcome.PENDING if waiting else RedactionOutcome.NOTHING


def approve(database: Database, note: Note, actor: Actor) -> list[Note]:
    """Carry out the request that the note awaits, and return the notes that this erased."""
    with database.write():
        if (removal := _pending(database, note)) is None:
            hint = "`anchorline note list --awaiting-approval` shows those that do."
            raise Conflict(f"Note {note.public_id} awaits no approval.", hint)
        erasing.require_erasable(database, note, "decide about")
        if removal.redacted is None:
            return _erase(database, [(note, removal)])
        _end_pending(database, note)
        _redact(database, note, removal.redacted, actor)
        return []


def mask_requests(database: Database, actor: Actor) -> None:
    """Apply today's patterns to the texts that waiting redactions have brought along."""
    with database.write() as connection, masking.collecting_notices():
        for note in notes.get(database, awaiting_approval(database)).values():
            if (removal := _pending(database, note)) and removal.redacted:
                masked = replace(removal, redacted=cleaned_record(database, actor, removal.redacted))
                connection.execute("UPDATE pending_removals SET request = ? WHERE note = ?", (encoded(masked), note.id))


def awaiting_approval(database: Database, among: Iterable[int] | None = None) -> dict[int, str]:
    """Return `erase` or `redact` for each note that awaits approval, in every namespace."""
    query = f"SELECT note, json_extract(request, '$.redacted') IS NULL FROM pending_removals WHERE ? OR note IN {EACH}"
    rows = database.rows(query, among is None, listed(among or ()))
    return {note: "erase" if erases else "redact" for note, erases in rows}


def restore_note(database: Database, note: int, actor: Actor) -> None:
    """Restore a note. If it awaits approval, this declines for good the request to erase or redact it."""
    with database.write():
        old = notes.load(database, note)
        notes.require_changeable(database, old.namespace)
        if removal := _pending(database, old):
            erasing.require_erasable(database, old, "decide about")
            _end_pending(database, old)
            erasing.decline(database, note, actor, removal.at, f"to {_verb(removal)} it, as {removal.author} asked")
        else:
            writing.restore(database, old, actor)


def _doubt(database: Database, note: Note, removal: Removal, sender: Sender) -> str:
    """Return why the request needs approval, or nothing."""
    if sender is Sender.UNVERIFIED:
        return "the sender cannot be verified"
    if not erasing.may_erase(database, note):
        return "the sender is neither its author nor a maintainer"
    if not set(removal.versions).issuperset(notes.edit_times(database, note.id)):
        return "it was edited meanwhile"
    return ""


def _await_approval(database: Database, note: Note, removal: Removal, actor: Actor, doubt: str) -> None:
    """Retire the note until someone decides. No action records that and `sync` skips the note, so it stays local."""
    before = _pending(database, note)
    with database.write() as connection:
        connection.execute(
            "INSERT INTO pending_removals VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET request = ?2",
            (note.id, encoded(removal), note.retired_at),
        )
        if before is None or _verb(before) != _verb(removal):
            notes.update(database, note.id, {"retired_at": note.retired_at or time.time()})
            detail = f"{removal.author} asks to {_verb(removal)} it, but {doubt}"
            notes.record(database, note.id, Action.WITHHELD, actor, detail)


def _pending(database: Database, note: Note) -> Removal | None:
    row = database.row("SELECT request FROM pending_removals WHERE note = ?", note.id)
    return msgspec.json.decode(row[0], type=Removal) if row else None


def _end_pending(database: Database, note: Note) -> None:
    with database.write() as connection:
        query = "DELETE FROM pending_removals WHERE note = ? RETURNING retired_before"
        for (retired_at,) in connection.execute(query, (note.id,)).fetchall():
            notes.update(database, note.id, {"retired_at": retired_at})


def _verb(removal: Removal) -> str:
    return "erase" if removal.redacted is None else "redact"


def _erase(database: Database, requests: Sequence[tuple[Note, Removal]]) -> list[Note]:
    """Erase the notes, each author's at once, since every erasure of turns rewrites their conversation's summary."""
    passed_on, by_author = [], defaultdict[tuple[str, bool], list[Note]](list)
    for note, removal in requests:
        seen = tuple(sorted({*removal.versions, *notes.edit_times(database, note.id)}))
        # It keeps its own time, by which a server that declined it knows it again.
        passed_on.append((note.namespace, Erasure(note.public_id, removal.author, removal.at, seen, removal.is_undo)))
        by_author[removal.author, removal.is_undo].append(note)
    erased = []
    for (author, is_undo), doomed in by_author.items():
        erased += erasing.erase(database, doomed, Actor(author), with_history=False, is_undo=is_undo).erased
    for namespace, erasure in passed_on:
        erasing.record_erasure(database, namespace, erasure, renew=True)
    return erased


def _redact(database: Database, note: Note, record: NoteRecord, actor: Actor) -> None:
    """Mask what the record masks. In texts that it lacks, such as a later edit, the same secrets are searched for."""
    known = _texts(database, note, record)
    parts = (masking.masked_parts(old, _LABEL_HASH.sub("", new)) or {} for old, new in known.items() if old != new)
    masks = {secret: mask for found in parts for secret, mask in found.items() if not masking.MASK.search(secret)}
    any_secret = re.compile("|".join([masking.MASK.pattern, *map(re.escape, sorted(masks, key=len, reverse=True))]))

    def rewrite(text: str) -> str:
        return known.get(text) or any_secret.sub(lambda match: masks.get(match[0], match[0]), text)

    erasing.redact_note(database, note, rewrite, actor)


def _texts(database: Database, note: Note, record: NoteRecord) -> dict[str, str]:
    """Map each of our texts that the record has too, as it is or with more masks, to the record's."""
    known = {}
    for ours, theirs in _pairs(dump.without_code(database, note), record):
        if ours == theirs:
            known.setdefault(ours, theirs)
        # Of two that differ only in the names of their masks, both sides must take the same.
        elif masking.masked_parts(ours, _LABEL_HASH.sub("", theirs)) is not None and (
            theirs < ours or masking.masked_parts(theirs, ours) is None
        ):
            known[ours] = theirs
    return known


def _pairs(ours: NoteRecord, theirs: NoteRecord) -> Iterator[tuple[str, str]]:
    pairs = [(ours.key, theirs.key), (ours.session, theirs.session)]
    their_edits = EditGraph(theirs.versions).edits
    for at, edit in EditGraph(ours.versions).edits.items():
        if other := their_edits.get(at):
            pairs += [(edit.text, other.text), (edit.source, other.source), (edit.owner, other.owner)]
            pairs += zip(edit.tags, other.tags, strict=False)
    details = {(act.action, act.at): act.detail for act in theirs.actions}
    pairs += [(act.detail, details.get((act.action, act.at))) for act in ours.actions]
    return ((own, sent) for own, sent in pairs if own and sent)
