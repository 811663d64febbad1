"""Puts whole notes, as an export has them, into the database. A note is known by its id, so this is safe to repeat."""

from __future__ import annotations

import time
from hashlib import blake2b

from msgspec.structs import replace

from ...core import limits
from ...core.errors import Forbidden, InvalidInput
from .. import conflicts, drafts, entities, gate, masking, namespaces, notes, writing
from ..database import Database
from ..notes import Actor, Note
from ..rows import listed
from ..times import exact, parse_time
from ..writing import Draft, Outcome
from .anchor_records import Holder, find_repository, load_anchor
from .records import NoteRecord, RepositoryRecord, VersionRecord

_SAME_MOMENT = 1e-5


class Loader:
    """`put` each record, then `finish`, which links those that refer to each other."""

    def __init__(self, database: Database, actor: Actor, namespace: str = "", at_hand: Holder = lambda _: None) -> None:
        """`namespace`, if given, stands in for that of every record."""
        self._database, self._actor, self._namespace, self._at_hand = database, actor, namespace, at_hand
        self._loaded: dict[str, int] = {}
        self._successors: list[tuple[int, str]] = []
        self._rivals: list[tuple[int, str, str]] = []
        self._keyed: list[int] = []
        self._changed: set[int] = set()
        self._stored: set[int] = set()

    def put(self, record: NoteRecord) -> Outcome:
        """Stored, duplicate, merged into the note that is here, or conflict if both sides have edited it."""
        database, record = self._database, self._cleaned(record)
        with database.write() as connection:
            if refusal := namespaces.refusal(database, record.namespace):
                raise Forbidden(f"Rejected: {refusal}.")
            public_id, old = record.id, notes.with_id(database, record.id)
            if old and old.namespace != record.namespace:
                public_id = _derived_id(record.id, record.namespace)
                old = notes.with_id(database, public_id)
            before = connection.total_changes
            if old is None:
                note, outcome = self._add(record, public_id), Outcome.STORED
            elif old.namespace != record.namespace:
                raise InvalidInput("Its id is taken.")
            else:
                note, outcome = old.id, self._update(old, record)
            if outcome is Outcome.DUPLICATE and connection.total_changes > before:
                outcome = Outcome.MERGED
            vouched = _vouch_count(database, note) if record.anchors else 0
            self._add_anchors(note, record)
            if outcome is Outcome.DUPLICATE and record.anchors and _vouch_count(database, note) > vouched:
                outcome = Outcome.MERGED
        self._loaded[record.id] = note
        self._rivals += [(note, rival.id, rival.reason) for rival in record.conflicts]
        if old is None:
            self._stored.add(note)
        if outcome is not Outcome.DUPLICATE:
            self._changed.add(note)
            self._successors += [(note, record.superseded_by)] if record.superseded_by else []
            self._keyed += [note] if record.key and old is None else []
        return outcome

    def finish(self) -> int:
        """Gives how many of the stored notes turned out to be in conflict."""
        database, loaded, disputed = self._database, set(self._loaded.values()), 0
        with database.write() as connection:
            for note, successor in self._successors:
                query = "UPDATE notes SET superseded_by = ? WHERE id = ? AND superseded_by IS NULL AND superseded_at"
                connection.execute(query, (self._find(successor), note))
            for note, rival, reason in self._rivals:
                # Only one of the two names the conflict. Between notes that were here already, it may be settled.
                if (other := self._find(rival)) and other != note and (note in self._changed or other in self._stored):
                    conflicts.keep(database, note, other, masking.mask(database, reason[: limits.KEY_CHARS]))
            for note in notes.get(database, self._keyed).values():
                # This database may have given the key a value of its own.
                holders = notes.with_key(database, note.namespace, note.key or "") if note.holds else []
                disputed += self._join_key(note, [one for one in holders if one.id not in loaded])
        return disputed

    def _join_key(self, note: Note, unseen: list[Note]) -> bool:
        """Neither side knew of the other's value, so the later one has no better claim. Says if they conflict."""
        is_statement = not gate.bypasses(note.kind, note.session)
        rivals = [one for one in unseen if is_statement and one.holds and one.text != note.text]
        for rival in rivals:
            conflicts.keep(self._database, rival.id, note.id, "each side gave the key a value of its own")
        if unseen and not rivals:
            writing.join_key(self._database, note, unseen, self._actor)
        return bool(rivals)

    def _find(self, public_id: str) -> int | None:
        if public_id in self._loaded:
            return self._loaded[public_id]
        note = notes.with_id(self._database, public_id)
        return note.id if note and note.namespace in self._database.caller.reads else None

    def _cleaned(self, record: NoteRecord) -> NoteRecord:
        database, namespace = self._database, self._namespace or record.namespace
        if [one.version for one in record.versions] != sorted({one.version for one in record.versions}):
            raise InvalidInput("Its versions are out of order.")
        given = {name: getattr(record, name) for name in ("key", "session", "confidence")}
        expires_at = None if record.expires_at is None else parse_time(record.expires_at)
        content = ("text", "kind", "tags", "task_state", "owner")

        def clean(one: NoteRecord | VersionRecord) -> Draft:
            fields = {name: getattr(one, name) for name in content} | given
            draft = Draft(namespace=namespace, at=parse_time(one.at), expires_at=expires_at, **fields)
            draft = drafts.cleaned(database, draft)[0]
            return replace(draft, text=draft.text or f"[masked {masking.PRIVATE}]")

        def version(one: VersionRecord, draft: Draft) -> VersionRecord:
            actor = signed(database, self._actor, one.author, one.source)
            fields = {name: getattr(draft, name) for name in content}
            return replace(one, author=actor.author, source=actor.source, **fields)

        head, versions = clean(record), [version(one, clean(one)) for one in record.versions]
        if any(getattr(head, name) != getattr(versions[-1], name) for name in content):
            # Someone has edited the exported file.
            edit = VersionRecord(versions[-1].version + 1, "", record.kind, self._actor.author, exact(time.time()))
            versions.append(version(replace(edit, client=self._actor.client), head))
        author = signed(database, self._actor, record.author).author
        return replace(
            record, namespace=namespace, key=head.key, session=head.session, author=author, versions=versions
        )

    def _add(self, record: NoteRecord, public_id: str) -> int:
        row = {name: getattr(record, name) for name in "key session position confidence origin author".split()}
        row |= _content(record) | _standing(record) | {"public_id": public_id, "created_at": parse_time(record.at)}
        note = notes.insert(self._database, record.namespace, row | {"repository": self._repository(record.repository)})
        self._add_versions(note, record.versions)
        self._add_acts(note, record, [])
        return note

    def _update(self, old: Note, record: NoteRecord) -> Outcome:
        database, outcome = self._database, Outcome.DUPLICATE
        ours = [(one.version, one.text, one.kind, one.tags, one.task_state) for one in notes.versions(database, old.id)]
        theirs = [(one.version, one.text, one.kind, one.tags, one.task_state) for one in record.versions]
        with database.write() as connection:
            changes, newer = {}, []
            if len(theirs) > len(ours) and theirs[: len(ours)] == ours:
                newer = record.versions[len(ours) :]
            elif self._follows_ours(old, record):
                version = max(old.version, notes.newest_version(database, old.namespace, old.key)) + 1
                newer = [replace(record.versions[-1], version=version)]
            elif record.versions[-1].text not in {text for _, text, *_ in ours}:
                outcome = self._fork(old, record)
            if newer:
                changes = _content(replace(record, versions=newer)) | {"tags": listed(newer[-1].tags)}
            acts = notes.acts(database, old.id)
            # Pinned, retired and the like are as the side that acted last has them.
            latest = max((act.at for act in acts if act.action in _STANDING_ACTS), default=0)
            if any(
                parse_time(act.at) > latest + _SAME_MOMENT for act in record.actions if act.action in _STANDING_ACTS
            ):
                changes |= _standing(record)
            if changes:
                assignments = ", ".join(f"{column} = ?" for column in changes)
                connection.execute(f"UPDATE notes SET {assignments} WHERE id = ?", (*changes.values(), old.id))
            if newer:
                self._add_versions(old.id, newer)
            if newer and newer[-1].text != old.text:
                # As the edit did on their side.
                conflicts.detect(database, notes.get(database, [old.id])[old.id])
            if outcome is Outcome.DUPLICATE:
                self._add_acts(old.id, record, acts)
        return outcome

    def _follows_ours(self, old: Note, record: NoteRecord) -> bool:
        """After a fork the histories differ for good. Their edit still follows ours if they have ours, or forked it."""
        ours = [(one.text, exact(one.at)) for one in notes.versions(self._database, old.id)]
        theirs = [(one.text, exact(parse_time(one.at))) for one in record.versions]
        if theirs[-1] in ours:
            return False
        if any(act.detail == _fork_remark(old.public_id, *ours[-1]) for act in record.actions):
            # Each side may have forked the other's at once.
            remark = _fork_remark(old.public_id, *theirs[-1])
            return theirs[-1][1] > ours[-1][1] or all(
                act.detail != remark for act in notes.acts(self._database, old.id)
            )
        return ours[-1] in theirs

    def _fork(self, old: Note, record: NoteRecord) -> Outcome:
        """Both sides have edited it. Their text becomes a note of its own, in conflict with ours."""
        public_id = _derived_id(old.public_id, record.versions[-1].text)
        if notes.with_id(self._database, public_id):
            return Outcome.DUPLICATE
        newest = notes.newest_version(self._database, old.namespace, old.key)
        theirs = [replace(record.versions[-1], version=newest + 1)]
        other = self._add(replace(record, versions=theirs, actions=(), position=None), public_id)
        notes.record(
            self._database, other, notes.Action.ADDED, self._actor, f"an edit of {old.public_id} from elsewhere"
        )
        remark = _fork_remark(old.public_id, theirs[0].text, exact(parse_time(theirs[0].at)))
        notes.record(self._database, old.id, notes.Action.FORKED, self._actor, remark)
        conflicts.keep(self._database, old.id, other, "both were edited from the same version")
        return Outcome.CONFLICT

    def _add_versions(self, note: int, versions: list[VersionRecord]) -> None:
        rows = [
            (
                *(note, one.version, one.kind, one.text, one.author, one.client, one.source, parse_time(one.at)),
                *(listed(one.tags), one.task_state, one.owner),
            )
            for one in versions
        ]
        with self._database.write() as connection:
            connection.executemany("INSERT INTO note_versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            entities.take_again(connection, note)

    def _add_acts(self, note: int, record: NoteRecord, known: list[notes.Act]) -> None:
        told = {(act.action, exact(act.at)) for act in known}
        for act in record.actions:
            if (act.action, exact(at := parse_time(act.at))) not in told:
                actor = Actor(signed(self._database, self._actor, act.author).author, act.client)
                notes.record(self._database, note, act.action, actor, act.detail[: limits.NOTE_CHARS], at)

    def _add_anchors(self, note: int, record: NoteRecord) -> None:
        if not record.anchors:
            return
        own = notes.get(self._database, [note])[note].repository
        if (repository := self._repository(record.repository)) is None or own not in (None, repository):
            name = record.repository.name if record.repository else "unnamed"
            raise InvalidInput(f"It is anchored in the repository {name}, which is not known here: index that first.")
        if sum(not anchor.detached_at for anchor in record.anchors) > limits.NOTE_ANCHORS:
            raise InvalidInput(f"A note may have at most {limits.NOTE_ANCHORS} anchors.")
        for anchor in record.anchors:
            given = [
                replace(one, author=signed(self._database, self._actor, one.author).author) for one in anchor.vouches
            ]
            load_anchor(self._database, note, repository, replace(anchor, vouches=given))

    def _repository(self, record: RepositoryRecord | None) -> int | None:
        return find_repository(self._database, record, self._at_hand) if record else None


def signed(database: Database, importer: Actor, author: str | None, source: str = "") -> Actor:
    """Only an admin may write in another's name. For anyone else, the name that the file gives goes into the source."""
    if author and author != importer.author and not database.caller.is_admin:
        author, source = None, f"{source}{source and ', '}written by {author}"
    return drafts.cleaned_actor(database, Actor(author or importer.author, importer.client, source))


_STANDING_ACTS = frozenset("added retired restored superseded pinned unpinned".split())


def _content(record: NoteRecord) -> dict[str, object]:
    newest = record.versions[-1]
    wording, topic = writing.hashes(newest.text, newest.kind, record.session)
    copied = {name: getattr(newest, name) for name in ("version", "text", "kind", "tags", "task_state", "owner")}
    return copied | {"updated_at": parse_time(newest.at), "wording": wording, "topic": topic}


def _standing(record: NoteRecord) -> dict[str, float | None]:
    ends = {name: getattr(record, name) for name in ("expires_at", "retired_at", "superseded_at")}
    return {name: parse_time(end) if end else None for name, end in ends.items()} | {"pinned": record.pinned}


def _vouch_count(database: Database, note: int) -> int:
    with database.read() as connection:
        query = "SELECT count(*) FROM anchors JOIN vouches ON anchor = anchors.id WHERE note = ?"
        return connection.execute(query, (note,)).fetchone()[0]


def _fork_remark(public_id: str, text: str, at: str) -> str:
    return f"an edit of {at} from elsewhere became {_derived_id(public_id, text)}"


def _derived_id(public_id: str, salt: str) -> str:
    return notes.id_from(blake2b(f"{public_id} {salt}".encode(errors="replace")).digest())
