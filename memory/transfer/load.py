"""Putting whole notes, as an export has them, into the database. A note is known by its id, so this can be repeated.

Servers that have loaded each other's records hold the same notes, in whatever order they did so.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from functools import cache
from hashlib import blake2b
from operator import attrgetter

from msgspec.structs import replace

from ...core import limits
from ...core.errors import Forbidden, InvalidInput
from .. import transcripts
from ..anchors import withdrawing
from ..db.database import Database, listed
from ..masking import masking
from ..notes import conflicts, documents, entities, erasing, notes, writing
from ..notes.conflicts import ConflictRow, ConflictState
from ..notes.notes import Action, Actor, Note
from ..notes.times import iso_time, parse_time
from ..notes.writing import Outcome
from . import dump, merging, removals
from .anchor_records import CommitLocator, dump_anchors, find_repository, load_anchor
from .cleaning import aligned_versions, cleaned_record
from .merging import Content, EditGraph
from .records import END_FIELDS, ActRecord, AnchorRecord, NoteRecord, RepositoryRecord, VersionRecord

_FIELD_NAMES = {"task_state": "state"}


class Loader:
    """The loader of one export. `put` each record, then `finish`, which links those that refer to each other."""

    def __init__(
        self, database: Database, actor: Actor, namespace: str, locate: CommitLocator, sender: removals.Sender
    ) -> None:
        """Load every record into `namespace`, or into its own if that is empty."""
        self._database, self._actor, self._namespace, self._locate = database, actor, namespace, locate
        self._sender = sender
        self.redacted = 0
        self.awaiting_approval: list[str] = []
        self._loaded: dict[str, int] = {}
        self._outcomes: dict[int, Outcome] = {}
        self._links: list[tuple[int, NoteRecord]] = []
        self._successors: dict[int, str] = {}
        self._revived: list[int] = []
        self._branched: dict[int, str] = {}
        self._changed: set[int] = set()

    def put(self, record: NoteRecord) -> Outcome:
        """Store a record or merge it into the note that is here, and return the outcome."""
        database = self._database
        record = cleaned_record(database, self._actor, replace(record, namespace=self._namespace or record.namespace))
        with database.write() as connection:
            if refusal := notes.write_refusal(database, record.namespace):
                raise Forbidden(f"Rejected: {refusal}.")
            public_id = self._local_id(record.id, record.namespace)
            if (old := notes.with_id(database, public_id)) and old.namespace != record.namespace:
                raise InvalidInput("Its id is taken.")
            is_erased = old is None and erasing.was_erased(database, record.namespace, public_id)
            if is_erased and self._sender is not removals.Sender.USER:
                return Outcome.DUPLICATE
            before = connection.total_changes
            if old is None:
                note, outcome = self._add(record, public_id), Outcome.STORED
                if is_erased:
                    erasing.withdraw_erasure(database, note, self._actor)
            elif self._awaits_approval(old, record):
                return Outcome.DUPLICATE
            else:
                note, outcome = old.id, self._update(old.id, record, before)
        self._loaded[record.id], self._outcomes[note] = note, outcome
        if record.conflicts or record.settled:
            self._links.append((note, replace(record, versions=record.versions[-1:], actions=(), anchors=())))
        if outcome is not Outcome.DUPLICATE:
            self._changed.add(note)
        return outcome

    def finish(self) -> list[Outcome]:
        """Link the loaded notes. Return the outcome of `put` for each that is in a conflict unknown to its sender."""
        database = self._database
        with database.write() as connection:
            for note, successor in self._successors.items():
                connection.execute("UPDATE notes SET superseded_by = ? WHERE id = ?", (self._find(successor), note))
            for note, record in self._links:
                self._take_conflicts(note, record)
            disputed = {note for note, name in self._branched.items() if self._fork_rivals(note, name)}
            for note in self._revived:
                disputed |= self._revive([note], "it was edited elsewhere meanwhile")
            for note in self._successors:
                disputed |= self._revive(self._circle_from(note), "each side kept another of them")
            loaded, changed = set(self._loaded.values()), notes.get(database, self._changed).values()
            for namespace in {note.namespace for note in changed if note.file and note.session}:
                documents.separate_namesakes(database, namespace)
            for note in sorted(self._changed):
                if _reconcile(database, note, loaded, self._actor):
                    disputed.add(note)
        return [self._outcomes[note] for note in disputed if note in self._outcomes]

    def _local_id(self, public_id: str, namespace: str) -> str:
        """Return the note's id here. A copy in another namespace of the same database needs an id of its own."""
        original = notes.with_id(self._database, public_id)
        return _derived_id(public_id, namespace) if original and original.namespace != namespace else public_id

    def _find(self, public_id: str) -> int | None:
        if public_id in self._loaded:
            return self._loaded[public_id]
        note = notes.with_id(self._database, public_id)
        return note.id if note and note.namespace in self._database.caller.reads else None

    def _add(self, record: NoteRecord, public_id: str) -> int:
        database, newest = self._database, notes.newest_version(self._database, record.namespace, record.key)
        numbers = {version.version: version.version for version in record.versions}
        # The values of a key are numbered as one history, and this database may have given it others.
        if newest >= min(numbers) and notes.key_has_version(database, record.namespace, record.key, numbers):
            numbers = {number: newest + offset for offset, number in enumerate(numbers, 1)}
        versions = [replace(version, version=numbers[version.version]) for version in record.versions]
        row = {name: getattr(record, name) for name in ("origin", "author")}
        row |= _content_columns(versions[-1], record.session) | _lifecycle_columns(record)
        row |= {"public_id": public_id, "created_at": parse_time(record.at), "tags": versions[-1].tags}
        note = notes.insert(database, record.namespace, row | {"repository": self._repository(record.repository)})
        self._add_versions(note, versions)
        self._add_acts(note, record.actions)
        self._add_anchors(note, record, numbers)
        if record.superseded_by:
            self._successors[note] = record.superseded_by
        return note

    def _awaits_approval(self, old: Note, record: NoteRecord) -> bool:
        """Take up a redaction that the record brings. While one waits, the note takes nothing else."""
        outcome = removals.receive_redaction(self._database, old, record, self._actor, self._sender)
        self.redacted += outcome is removals.RedactionOutcome.DONE
        if outcome is removals.RedactionOutcome.PENDING:
            self.awaiting_approval.append(old.public_id)
        return outcome is removals.RedactionOutcome.PENDING

    def _update(self, note: int, record: NoteRecord, changes_before: int) -> Outcome:
        database = self._database
        with database.write() as connection:
            ours = dump.without_code(database, notes.load(database, note))
            graph = EditGraph(ours.versions)
            theirs = EditGraph(aligned_versions(record.versions, graph))
            our_edits = set(graph.edits)
            numbers, kind = self._merge_versions(note, ours, graph, theirs)
            if not graph.is_linear:
                self._branched[note] = record.id

            result = merging.merge_lifecycle(ours, record, kind)
            if (columns := _lifecycle_columns(result)) != _lifecycle_columns(ours):
                notes.update(database, note, columns | ({} if result.superseded_at else {"superseded_by": None}))
            if result.superseded_by not in (None, ours.superseded_by):
                self._successors[note] = result.superseded_by
            if result.superseded_at and not result.retired_at and not (ours.superseded_at and record.superseded_at):
                seen_when_superseded = our_edits if ours.superseded_at else set(theirs.edits)
                if seen_when_superseded != set(graph.edits):
                    self._revived.append(note)
            told = {(act.action, act.at) for act in ours.actions}
            self._add_acts(note, [act for act in record.actions if (act.action, act.at) not in told])

            is_changed, anchored = connection.total_changes > changes_before, _anchor_counts(database, note)
            newest = notes.load(database, note)
            if record.versions[-1].is_merge and record.versions[-1].text == newest.text:
                numbers[record.versions[-1].version] = newest.version
            self._add_anchors(note, record, numbers)
        return Outcome.MERGED if is_changed or _anchor_counts(database, note) != anchored else Outcome.DUPLICATE

    def _merge_versions(
        self, note: int, ours: NoteRecord, graph: EditGraph, theirs: EditGraph
    ) -> tuple[dict[int, int], notes.Kind]:
        """Add their edits to ours and to `graph`. Return our number for each of theirs, and the note's kind."""
        database, last = self._database, ours.versions[-1]
        followed, arrived = graph.follows(), graph.take_in(theirs)
        follows, added = graph.follows(), list[VersionRecord]()
        number = max(last.version, notes.newest_version(database, ours.namespace, ours.key))
        for at in arrived:
            number = max(number + 1, graph.edits[at].version)
            graph.edits[at] = last = replace(graph.edits[at], version=number, follows=follows[at])
            added.append(last)
        if not graph.is_linear and (content := graph.combine().content) != Content.of(last):
            about = {"author": self._actor.author, "client": self._actor.client, "source": "edits from several servers"}
            last = VersionRecord(number + 1, at=max(graph.edits), is_merge=True, **about, **content._asdict())
            added.append(last)
        with database.write() as connection:
            query = "UPDATE note_versions SET follows = ? WHERE note = ? AND version = ?"
            moved = [at for at in followed if followed[at] != follows[at]]
            connection.executemany(query, [(_listed(follows[at]), note, graph.edits[at].version) for at in moved])
        if added:
            columns = _content_columns(last, ours.session) | {"updated_at": parse_time(max(graph.edits))}
            notes.update(database, note, columns)
            self._add_versions(note, added)
        return {edit.version: graph.edits[at].version for at, edit in theirs.edits.items()}, last.kind

    def _fork_rivals(self, note: int, exported_id: str) -> bool:
        """Make a note of each edit that lost to another, in conflict with this one. Return whether any was new."""
        database, main = self._database, notes.load(self._database, note)
        # A summary is made anew from its turns, so nobody's words are lost with an edit of it.
        if transcripts.is_summary(main) or not (main.holds or note in self._revived):
            return False
        ours = dump.without_code(database, main)
        graph = EditGraph(ours.versions)
        rivals = graph.combine().rivals
        # The ids are the same on every server, so that two that fork the same edit make one note.
        ids = {at: self._local_id(_derived_id(exported_id, at), main.namespace) for at in rivals}
        unshown = rivals.keys() - {act.at for act in ours.actions if act.action == Action.FORKED}
        for at in sorted(unshown, reverse=True):
            edit, forks = graph.edits[at], filter(None, (notes.with_id(database, fork) for fork in ids.values()))
            values = attrgetter(*rivals[at])
            fork = next((other.public_id for other in forks if other.holds and values(other) == values(edit)), ids[at])
            if not (notes.with_id(database, fork) or erasing.was_erased(database, main.namespace, fork)):
                self._fork(main, ours, edit, fork, rivals[at])
            self._add_acts(note, [ActRecord(Action.FORKED, edit.author, at, edit.client, f"this edit is in {fork}")])
        return bool(unshown)

    def _fork(self, main: Note, ours: NoteRecord, edit: VersionRecord, public_id: str, fields: list[str]) -> None:
        database = self._database
        added = ActRecord(Action.ADDED, edit.author, edit.at, edit.client, f"an edit of {main.public_id} elsewhere")
        blank = dict.fromkeys(("position", "retired_at", "superseded_at", "superseded_by", "repository"))
        record = replace(ours, author=edit.author, at=edit.at, pinned=False, actions=(added,), **blank)
        if edit.kind != ours.kind and notes.Kind.SCRATCH in (edit.kind, ours.kind):
            record = replace(record, expires_at=None)
        fork = self._add(replace(record, versions=[replace(edit, follows=None)]), public_id)
        notes.update(database, fork, {"repository": main.repository})
        numbers = {edit.version: notes.load(database, fork).version}
        for repository, anchor in list(dump_anchors(database, main.id)):
            if not anchor.detached_at:
                load_anchor(database, fork, repository, _renumbered(anchor, numbers))
        what = " and ".join(_FIELD_NAMES.get(field, field) for field in fields)
        row = ConflictRow(0, ConflictState.FORKED, f"each side changed its {what}")
        conflicts.store_if_newer(database, main.id, fork, row)
        self._changed.add(fork)

    def _take_conflicts(self, note: int, record: NoteRecord) -> None:
        database = self._database
        rivals = [(sent, ConflictState.FORKED if sent.forked else ConflictState.FOUND) for sent in record.conflicts]
        for rival, state in [*rivals, *((sent, ConflictState.SETTLED) for sent in record.settled)]:
            other = self._find(rival.id)
            if other and other != note and notes.load(database, other).namespace == record.namespace:
                reason = masking.mask(database, rival.reason[: limits.KEY_CHARS])
                conflicts.store_if_newer(database, note, other, ConflictRow(parse_time(rival.at or 0), state, reason))

    def _circle_from(self, note: int) -> list[int]:
        """Return the notes that supersede each other in a circle with this one, which would leave none that holds."""
        chain = {note: None}
        while (successor := notes.load(self._database, note).superseded_by) and successor not in chain:
            chain[note := successor] = None
        return list(chain) if successor == next(iter(chain)) else []

    def _revive(self, superseded: Sequence[int], reason: str) -> set[int]:
        """Let the notes hold again, each in conflict with what superseded it."""
        database = self._database
        for note in notes.get(database, superseded).values():
            last = merging.last_succession([dump.without_code(database, note)])
            notes.update(database, note.id, {"superseded_at": None, "superseded_by": None})
            # It is dated just after what it undoes, so that it undoes nothing later and is the same on every server.
            at = (last[0] if last else note.created_at) + notes.MOMENT
            notes.record(database, note.id, Action.REVIVED, self._actor, reason, at)
            if note.superseded_by:
                conflicts.reopen(database, note.id, note.superseded_by, ConflictState.FORKED, reason)
            self._changed.add(note.id)
        return set(superseded)

    def _add_versions(self, note: int, versions: Iterable[VersionRecord]) -> None:
        rows = [
            (
                *(note, edit.version, edit.kind, edit.text, edit.author, edit.client, edit.source, parse_time(edit.at)),
                *(listed(edit.tags), edit.task_state, edit.owner, _listed(edit.follows), edit.is_merge),
            )
            for edit in versions
        ]
        with self._database.write() as connection:
            connection.executemany("INSERT INTO note_versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            entities.rebuild(connection, note)

    def _add_acts(self, note: int, acts: Iterable[ActRecord]) -> None:
        for act in acts:
            actor = Actor(act.author, act.client)
            notes.record(self._database, note, act.action, actor, act.detail, parse_time(act.at), act.covers)

    def _add_anchors(self, note: int, record: NoteRecord, numbers: dict[int, int]) -> None:
        if sum(not anchor.detached_at for anchor in record.anchors) > limits.NOTE_ANCHORS:
            raise InvalidInput(f"A note may have at most {limits.NOTE_ANCHORS} anchors.")
        acts = notes.acts(self._database, note)
        if withdrawn := {at for act in acts if act.action == Action.UNDONE for at in act.covers}:
            withdrawing.delete_unvouched(self._database, note, withdrawn)
        find = cache(self._repository)
        for anchor in record.anchors:
            named = anchor.repository or record.repository
            if (repository := find(named)) is None:
                name = named.name if named else "unnamed"
                raise InvalidInput(
                    f"It is anchored in the repository {name}, which is not known here: index that first."
                )
            load_anchor(self._database, note, repository, _renumbered(anchor, numbers), withdrawn)

    def _repository(self, record: RepositoryRecord | None) -> int | None:
        return find_repository(self._database, record, self._locate) if record else None


def _content_columns(version: VersionRecord, session: str | None) -> dict[str, object]:
    copied = {name: getattr(version, name) for name in ("version", "text", "kind", "task_state", "owner")}
    encoded = {"updated_at": parse_time(version.at), "tags": listed(version.tags)}
    return {**copied, **encoded, **writing.hashes(version.text, version.kind, session)}


def _lifecycle_columns(record: NoteRecord) -> dict[str, object]:
    ends = {name: getattr(record, name) for name in END_FIELDS}
    copied = {name: getattr(record, name) for name in ("pinned", "key", "session", "position", "file", "confidence")}
    return {name: end and parse_time(end) for name, end in ends.items()} | copied


def _renumbered(anchor: AnchorRecord, numbers: dict[int, int]) -> AnchorRecord:
    """Return the anchor with our version numbers. A vouch for a version that is not here counts as an outdated one."""
    vouches = [replace(vouch, note_version=numbers.get(vouch.note_version, 0)) for vouch in anchor.vouches]
    return replace(anchor, vouches=vouches)


def _anchor_counts(database: Database, note: int) -> tuple[int, int]:
    query = "SELECT count(*), count(detached_at) FROM anchors JOIN vouches ON anchor = anchors.id WHERE note = ?"
    return tuple(database.row(query, note))


def _listed(times: tuple[str, ...] | None) -> str | None:
    return None if times is None else listed(times)


def _derived_id(public_id: str, salt: str) -> str:
    return notes.id_from(blake2b(f"{public_id} {salt}".encode(errors="replace")).digest())


def _reconcile(database: Database, changed: int, sent: Container[int], actor: Actor) -> bool:
    """Compare a note with those its sender lacked, supersede duplicates, and return whether it has a conflict."""
    note, disputed = notes.load(database, changed), False
    if not note.holds:
        return False
    for other, reason in conflicts.contradicting(database, note).items():
        if other not in sent:
            disputed |= conflicts.store_if_newer(database, note.id, other, ConflictRow(0, ConflictState.FOUND, reason))
    disputed |= _reconcile_chunks(database, note, sent, actor)
    return _reconcile_values(database, note, actor) or disputed


def _reconcile_chunks(database: Database, note: Note, sent: Container[int], actor: Actor) -> bool:
    """Compare a chunk with what this server has at the same position in its document."""
    disputed = False
    for other in (other for other in documents.in_place_of(database, note) if other.id not in sent):
        older, newer = _by_age(note, other)
        if older.pinned or older.text != newer.text:
            row = ConflictRow(0, ConflictState.FORKED, "each side changed this part of the document")
            disputed |= conflicts.store_if_newer(database, note.id, other.id, row)
        else:
            notes.supersede(database, older, newer, actor, newer.created_at)
            if older is note:
                break
    return disputed


def _reconcile_values(database: Database, note: Note, actor: Actor) -> bool:
    """Compare a note with the other values of its key."""
    others, disputed = notes.other_values(database, note), False
    known = {rival.note for rival in conflicts.rivals(database, [note.id])[note.id]} if others else ()
    for other in (other for other in others if other.id not in known):
        older, newer = _by_age(note, other)
        if newer.file and older.file not in (None, newer.file) and older.text != newer.text:
            notes.set_key(database, newer.id, documents.distinct_name(newer.file, newer.key or ""), actor)
            if newer is note:
                break
        # Neither side knew of the other's value, so the later one has no better claim.
        elif older.pinned or not (older.text == newer.text or writing.bypasses_gate(note.kind, note.session)):
            reason = "each side gave the key a value of its own"
            conflicts.reopen(database, note.id, other.id, ConflictState.FOUND, reason)
            disputed = True
        else:
            notes.supersede(database, older, newer, actor, newer.created_at)
            if older is note:
                break
    return disputed


def _by_age(*pair: Note) -> list[Note]:
    return sorted(pair, key=lambda note: (iso_time(note.created_at), note.public_id))
