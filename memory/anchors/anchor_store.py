"""Stored anchors: the code that was vouched for, where it has been seen since, and each branch's last review.

A sighting is an anchor's position in one blob, so branches share it. An absence belongs to one branch.
"""

from __future__ import annotations

import sqlite3
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from hashlib import blake2b

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from ...anchors.model import Concern, Dependency, Grade, Place, Reliance, State, Step, Trail, Verdict, Version
from ...core import limits
from ..db.database import EACH, Database, encoded, grouped, listed
from ..notes.notes import Note
from ..repositories.repositories import Repository

STALE = frozenset({State.CHANGED, State.GONE, State.UNSURE})
"""The states that ask for a review."""
MATCHING = frozenset({State.FRESH, State.MOVED})
ABSENT = frozenset({State.GONE, State.UNSURE, State.PENDING})
URGENCY = (
    (State.GONE, None),
    (State.CHANGED, Grade.REWRITE),
    (State.CHANGED, Grade.SIGNATURE),
    (State.CHANGED, Grade.BODY),
    (State.CHANGED, Grade.CONTEXT),
    (State.CHANGED, None),
    (State.UNSURE, None),
    (State.PENDING, None),
    (State.MOVED, None),
    (State.FRESH, None),
)
Blobs = Callable[[Collection[str]], Mapping[str, str]]
"""A function that returns the blob that one commit has at each of some paths, leaving out those that it lacks."""

_POSITION_TABLES = ("anchor_paths", "sightings", "absences")


class VouchOrigin(Struct, frozen=True):
    """The branch and commit at which someone saw the code that they vouched for."""

    branch: str
    commit: str
    draft: str = ""
    """The mirror's short-lived commit of the file's uncommitted edits, if it had any."""


class ContextOrigin(Struct, frozen=True, omit_defaults=True):
    """The commit at which a vouch's dependencies were taken."""

    commit: str
    draft: str = ""
    """The mirror's short-lived commit of the uncommitted edits on top of it, if there were any."""
    adopted: bool = False
    """Whether this server took them later, because the vouch came without them."""


class Vouch(Struct, frozen=True):
    id: int
    note_version: int
    version: Version
    origin: VouchOrigin
    author: str
    at: float
    baseline: ContextOrigin | None


class Position(Struct, frozen=True, omit_defaults=True):
    """An anchor at one commit. It is stored, so fields may be added but never renamed."""

    trail: Trail
    verdict: Verdict
    """The verdict, without its diff."""
    vouch: int
    """The newest vouch in the history that led here."""
    against: int
    """The vouch that the verdict compares with."""
    commit: str
    draft: str = ""
    """The commit of the uncommitted edits on top of `commit`, if the anchor was seen among such edits."""
    blob: str = ""
    """The blob that holds the code. It is empty when the anchor is absent."""
    code: int = 0
    """The id of the stored code while the trail lacks its text, which `with_text` loads. Otherwise 0."""

    @property
    def state(self) -> State:
        return self.verdict.state

    @property
    def last_place(self) -> Place:
        return self.trail.version.place

    @property
    def place(self) -> Place | None:
        return None if self.state in ABSENT else self.last_place

    @property
    def concern(self) -> Concern | None:
        """How much a change concerns the note. A stored verdict may lack it, and then counts as at least affected."""
        if self.state is not State.CHANGED:
            return None
        return self.verdict.concern or (Concern.CONTRADICTED if self.verdict.contradictions else Concern.AFFECTED)

    @property
    def is_raised(self) -> bool:
        """Whether it is stale for more than an unrelated change."""
        return self.state in STALE and self.concern is not Concern.UNRELATED


_PLACE, _POSITION = msgspec.json.Decoder(Place), msgspec.json.Decoder(Position)
_BASELINE = msgspec.json.Decoder(ContextOrigin)


class Review(Struct, frozen=True):
    """The commit up to which a branch's anchors have been followed."""

    branch: str
    commit: str
    vouch: int
    """The newest vouch that it took into account."""


def add_anchor(database: Database, note: int, repository: int) -> int:
    with database.write() as connection:
        query = "INSERT INTO anchors (note, repository) VALUES (?, ?) RETURNING id"
        ((anchor,),) = connection.execute(query, (note, repository))
        settle_repository(connection, anchor)
        return anchor


def hand_over(database: Database, anchor: int, note: int) -> None:
    """Give an anchor to another note."""
    with database.write() as connection:
        connection.execute("UPDATE anchors SET note = ? WHERE id = ?", (note, anchor))
        settle_repository(connection, anchor)


def detach(database: Database, anchor: int, at: float | None = None) -> None:
    """Mark an anchor as detached from its note, and drop its positions. Its vouches stay."""
    with database.write() as connection:
        connection.execute("UPDATE anchors SET detached_at = ? WHERE id = ?", (at or time.time(), anchor))
        for table in _POSITION_TABLES:
            connection.execute(f"DELETE FROM {table} WHERE anchor = ?", (anchor,))
        settle_repository(connection, anchor)


def insert_vouch(database: Database, anchor: int, vouch: Vouch, dependencies: Sequence[Dependency]) -> int:
    """Store a vouch under a new id, and return that id."""
    with database.write() as connection:
        code = (encoded(vouch.version.place), save_text(connection, vouch.version))
        baseline = vouch.baseline and encoded(vouch.baseline)
        ((number,),) = connection.execute(
            "INSERT INTO vouches (anchor, note_version, place, code, branch, commit_id, draft, author, at, baseline)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            (anchor, vouch.note_version, *code, *astuple(vouch.origin), vouch.author, vouch.at, baseline),
        )
        _insert_dependencies(connection, number, dependencies, adopted=False)
        return number


def adopt(database: Database, vouch: int, baseline: ContextOrigin, dependencies: Sequence[Dependency]) -> None:
    """Give dependencies to a vouch that came without them. The callees and constants that it has stay."""
    with database.write() as connection:
        query = "UPDATE vouches SET baseline = ? WHERE id = ? AND baseline IS NULL"
        if connection.execute(query, (encoded(baseline), vouch)).rowcount:
            _insert_dependencies(connection, vouch, dependencies, adopted=True)


def vouches_of(database: Database, anchors: Iterable[int]) -> dict[int, list[Vouch]]:
    """Return each anchor's vouches, newest first."""
    found: dict[int, list[Vouch]] = defaultdict(list)
    rows = database.rows(f"SELECT * FROM vouches WHERE anchor IN {EACH} ORDER BY id DESC", listed(anchors))
    texts = _load_texts(database, {row["code"] for row in rows})
    for row in rows:
        version = _version_at(texts[row["code"]], _PLACE.decode(row["place"]))
        origin = VouchOrigin(row["branch"], row["commit_id"], row["draft"])
        baseline = row["baseline"] and _BASELINE.decode(row["baseline"])
        vouch = Vouch(row["id"], row["note_version"], version, origin, row["author"], row["at"], baseline)
        found[row["anchor"]].append(vouch)
    return found


def note_versions(database: Database, vouches: Iterable[int]) -> dict[int, int]:
    """Return the version of its note that each vouch was for."""
    return database.mapping(f"SELECT id, note_version FROM vouches WHERE id IN {EACH}", listed(vouches))


def dependencies_of(database: Database, vouches: Iterable[int]) -> dict[tuple[int, bool], list[Dependency]]:
    """Return the vouches' dependencies, by vouch and by whether they were adopted."""
    rows = database.rows(f"SELECT * FROM vouch_uses WHERE vouch IN {EACH} ORDER BY rowid", listed(vouches))
    texts = _load_texts(database, {row["code"] for row in rows})

    def dependency(row: sqlite3.Row) -> Dependency:
        version = _version_at(texts[row["code"]], _PLACE.decode(row["place"]))
        details = (row["value"], row["via"], bool(row["in_project"]), row["blob"])
        return Dependency(Reliance(row["reliance"]), row["name"] or version.place.name, version, *details)

    return grouped(((row["vouch"], bool(row["adopted"])), dependency(row)) for row in rows)


def at_dependency_limit(database: Database, vouches: Iterable[int]) -> set[int]:
    """Return the vouches whose code depends on more definitions than are watched."""
    query = (
        f"SELECT vouch FROM vouch_uses WHERE vouch IN {EACH} AND reliance IN ('use', 'declaration', 'member')"
        " GROUP BY vouch, adopted HAVING count(*) >= ?"
    )
    return set(database.column(query, listed(vouches), limits.ANCHOR_USES))


def newest_vouch(database: Database) -> int:
    """Return a number that grows with every vouch that is given or withdrawn."""
    return database.value("SELECT seq FROM sqlite_sequence WHERE name = 'vouches'") or 0


def anchors_since(database: Database, repository: int, vouch: int) -> set[int]:
    """Return the anchors with a vouch given or withdrawn after `vouch`. With 0, that is all of the repository's."""
    query = (
        "SELECT anchor FROM vouches CROSS JOIN anchors ON anchors.id = anchor"
        " WHERE vouches.id > :vouch AND repository = :repository AND detached_at IS NULL UNION ALL"
        " SELECT id FROM anchors WHERE reset_at_vouch > :vouch AND repository = :repository AND detached_at IS NULL"
    )
    return set(database.column(query, vouch=vouch, repository=repository))


def anchors_of(database: Database, notes: Iterable[int]) -> dict[int, list[int]]:
    """Return each note's attached anchors, in the order in which they were added."""
    readable = database.caller.readable_repository("repository")
    query = f"SELECT note, id FROM anchors WHERE note IN {EACH} AND detached_at IS NULL AND {readable} ORDER BY id"
    return grouped(database.rows(query, listed(notes)))


def anchors_ever_of(database: Database, note: Note, repository: int) -> list[int]:
    """Return the note's anchors in a repository, with those that were detached."""
    return database.column("SELECT id FROM anchors WHERE note = ? AND repository = ?", note.id, repository)


def by_repository(database: Database, anchors: Iterable[int]) -> dict[int, list[int]]:
    """Return the anchors by their repository."""
    return grouped(database.rows(f"SELECT repository, id FROM anchors WHERE id IN {EACH} ORDER BY id", listed(anchors)))


def anchored_in(database: Database, note: Note) -> list[int]:
    """Return the repositories of the note's anchors, as far as the caller may read them."""
    return list(by_repository(database, anchors_of(database, [note.id])[note.id]))


def repositories_of(database: Database, note: Note) -> list[int]:
    """Return the note's repository, and every other in which it has had an anchor, whatever the caller may read."""
    anchored = database.column("SELECT repository FROM anchors WHERE note = ? ORDER BY id", note.id)
    return list(dict.fromkeys(filter(None, [note.repository, *anchored])))


def anchors_elsewhere(database: Database, repository: int, among: Iterable[int] | None = None) -> list[int]:
    """Return the readable anchors in other repositories of the notes that are anchored in this one too."""
    query = (
        "SELECT DISTINCT other.id FROM spanning_notes CROSS JOIN anchors AS own USING (note)"
        " CROSS JOIN anchors AS other ON other.note = own.note AND other.repository != own.repository"
        " WHERE own.repository = ? AND own.detached_at IS NULL AND other.detached_at IS NULL"
        f" AND {database.caller.readable_repository('other.repository')}"
    )
    if among is None:
        return database.column(query, repository)
    return database.column(f"{query} AND spanning_notes.note IN {EACH}", repository, listed(among))


def notes_of(database: Database, anchors: Iterable[int]) -> dict[int, int]:
    """Return the note of each attached anchor, leaving out notes that the caller may not read."""
    query = (
        f"SELECT anchors.id, note FROM anchors CROSS JOIN notes ON notes.id = note WHERE anchors.id IN {EACH}"
        f" AND detached_at IS NULL AND {database.caller.readable('namespace')}"
    )
    return database.mapping(query, listed(anchors))


def note_texts(database: Database, anchors: Iterable[int]) -> dict[int, str]:
    """Return the text of each anchor's note."""
    query = f"SELECT anchors.id, text FROM anchors JOIN notes ON notes.id = note WHERE anchors.id IN {EACH}"
    return database.mapping(query, listed(anchors))


def anchored_repositories(database: Database) -> list[int]:
    """Return the repositories that have anchors and that the caller may use."""
    query = (
        f"SELECT id FROM repositories WHERE {database.caller.readable_repository('id')}"
        " AND EXISTS (SELECT 1 FROM anchor_paths WHERE repository = repositories.id)"
    )
    return database.column(query)


def save_text(connection: sqlite3.Connection, version: Version) -> int:
    """Store a version's code, unless the same is stored already, and return its id."""
    fields = msgspec.to_builtins(version)
    del fields["place"]
    content = msgspec.json.encode(fields)
    digest = blake2b(content, digest_size=16).digest()
    if row := connection.execute("SELECT id FROM code_texts WHERE digest = ?", (digest,)).fetchone():
        return row[0]
    query = "INSERT INTO code_texts (digest, content) VALUES (?, ?) RETURNING id"
    return connection.execute(query, (digest, zlib.compress(content, 1))).fetchall()[0][0]


def urgency(position: Position) -> tuple[bool, bool, int]:
    """Return the sort key of the review queue: contradicted notes, then the graver changes, then unrelated ones."""
    rank = URGENCY.index((position.state, position.verdict.grade))
    return position.concern is not Concern.CONTRADICTED, not position.is_raised, rank


def anchors_at(database: Database, repository: int, paths: Iterable[str]) -> set[int]:
    """Return the anchors that were ever sighted at these paths."""
    query = f"SELECT anchor FROM anchor_paths WHERE repository = ? AND path IN {EACH}"
    return set(database.column(query, repository, listed(paths)))


def anchors_under(database: Database, repository: int, folder: str) -> set[int]:
    """Return the anchors that were ever sighted at a path that starts with `folder`."""
    query = "SELECT anchor FROM anchor_paths WHERE repository = ? AND path BETWEEN ? AND ?"
    return set(database.column(query, repository, folder, f"{folder}\U0010ffff"))


def sighted(database: Database, anchors: Iterable[int], blobs: Blobs) -> dict[int, Position]:
    """Return each anchor's sighting in one commit's blobs. Of several, the most recently vouched for wins."""
    pairs = database.rows(f"SELECT anchor, path FROM anchor_paths WHERE anchor IN {EACH}", listed(anchors))
    present = blobs({path for _, path in pairs})
    keys = [(anchor, path, present[path]) for anchor, path in pairs if path in present]
    rows = database.rows(
        "SELECT anchor, position FROM json_each(?) CROSS JOIN sightings ON anchor = json_extract(value, '$[0]')"
        " AND sightings.path = json_extract(value, '$[1]') AND blob = json_extract(value, '$[2]')"
        " ORDER BY vouch, sightings.id",
        encoded(keys),
    )
    return _decoded(rows)


def sighted_as_changed(database: Database, repository: int, blobs: Blobs) -> set[int]:
    """Return the anchors that have a sighting in the state `changed` in one commit's blobs."""
    query = (
        "SELECT anchor, path, blob FROM sightings CROSS JOIN anchors ON anchors.id = anchor"
        " WHERE state = 'changed' AND repository = ?"
    )
    rows = database.rows(query, repository)
    present = blobs({path for _, path, _ in rows})
    return {anchor for anchor, path, blob in rows if present.get(path) == blob}


def every_sighting(database: Database, anchors: Iterable[int]) -> dict[int, list[Position]]:
    """Return each anchor's sightings, the most recently vouched for first, and then the most recently seen."""
    query = f"SELECT anchor, position FROM sightings WHERE anchor IN {EACH} ORDER BY vouch DESC, id DESC"
    return grouped((anchor, _POSITION.decode(position)) for anchor, position in database.rows(query, listed(anchors)))


def save_sightings(database: Database, repository: int, sightings: Iterable[tuple[int, Position]]) -> None:
    with database.write() as connection:
        for anchor, position in sightings:
            stored, path = _without_text(connection, position), position.last_place.path
            connection.execute("INSERT OR IGNORE INTO anchor_paths VALUES (?, ?, ?)", (repository, path, anchor))
            connection.execute(
                "INSERT INTO sightings (anchor, path, blob, state, vouch, code, position) VALUES (?, ?, ?, ?, ?, ?, ?)"
                " ON CONFLICT (anchor, path, blob) DO UPDATE SET state = excluded.state,"
                " vouch = excluded.vouch, code = excluded.code, position = excluded.position",
                (anchor, path, stored.blob, stored.state, stored.vouch, stored.code, encoded(stored)),
            )


def absent(database: Database, repository: int, branch: str, anchors: Iterable[int]) -> dict[int, Position]:
    """Return the positions of those `anchors` that are absent from the branch."""
    query = f"SELECT anchor, position FROM absences WHERE repository = ? AND branch = ? AND anchor IN {EACH}"
    return _decoded(database.rows(query, repository, branch, listed(anchors)))


def lost(database: Database, repository: int, branch: str) -> dict[int, str]:
    """Return the anchors that are gone or unsure, each with the commit at which it was last looked for."""
    query = "SELECT anchor, commit_id FROM absences WHERE repository = ? AND branch = ? AND state IN ('gone', 'unsure')"
    return database.mapping(query, repository, branch)


def any_absent(database: Database, repository: int, branch: str) -> bool:
    return database.exists("SELECT 1 FROM absences WHERE repository = ? AND branch = ?", repository, branch)


def absent_but_due(
    database: Database, repository: int, branch: str, commits: Iterable[str], names: Iterable[str]
) -> set[int]:
    """Return the absent anchors that were last seen at one of the commits, or under one of the names."""
    absences = "SELECT anchor FROM absences WHERE repository = ? AND branch = ?"
    query = f"{absences} AND commit_id IN {EACH} UNION {absences} AND name IN {EACH}"
    return set(database.column(query, repository, branch, listed(commits), repository, branch, listed(names)))


def pending_by_origin(database: Database, repository: int, branch: str) -> dict[str, list[int]]:
    """Return a branch's pending anchors by the branch that they were vouched for on, the latest first."""
    query = (
        "SELECT vouches.branch, anchor FROM absences JOIN vouches USING (anchor)"
        " WHERE absences.repository = ? AND absences.branch = ? AND state = ? ORDER BY vouches.id DESC"
    )
    return grouped((origin, anchor) for origin, anchor in database.rows(query, repository, branch, State.PENDING))


def copy_absences(database: Database, repository: int, source: str, branch: str) -> None:
    copies = "SELECT repository, ?, anchor, state, name, commit_id, code, position FROM absences"
    database.execute(f"REPLACE INTO absences {copies} WHERE repository = ? AND branch = ?", branch, repository, source)


def save_positions(database: Database, repository: int, branch: str, positions: Mapping[int, Position]) -> None:
    """Store a branch's positions: a sighting for each anchor that is present, and an absence for each other."""
    present = {anchor: position for anchor, position in positions.items() if position.place}
    with database.write() as connection:
        save_sightings(database, repository, present.items())
        query = f"DELETE FROM absences WHERE repository = ? AND branch = ? AND anchor IN {EACH}"
        connection.execute(query, (repository, branch, listed(present)))
        for anchor in positions.keys() - present.keys():
            stored = _without_text(connection, positions[anchor])
            row = (anchor, stored.state, stored.last_place.name, stored.commit, stored.code, encoded(stored))
            connection.execute("REPLACE INTO absences VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (repository, branch, *row))
            # A lost trail is taken up again when its last file is touched, which may be one it was never sighted in.
            path = stored.last_place.path
            connection.execute("INSERT OR IGNORE INTO anchor_paths VALUES (?, ?, ?)", (repository, path, anchor))


def with_text(database: Database, positions: Iterable[Position]) -> list[Position]:
    """Return the positions with the text of their code loaded."""
    loaded = list(positions)
    texts = _load_texts(database, {position.code for position in loaded})
    for index, position in enumerate(loaded):
        if position.code:
            trail = replace(position.trail, version=_version_at(texts[position.code], position.last_place))
            loaded[index] = replace(position, trail=trail, code=0)
    return loaded


def nearest_review(database: Database, repository: Repository, branch: str) -> Review | None:
    """Return the branch's own review, or else the best one to start it from."""
    query = (
        "SELECT branch, commit_id, vouch FROM reviews WHERE repository = ?"
        " ORDER BY branch = ? DESC, branch = ? DESC, vouch DESC LIMIT 1"
    )
    row = database.row(query, repository.id, branch, repository.default_branch)
    return Review(*row) if row else None


def save_review(database: Database, repository: int, review: Review, steps: Mapping[int, Sequence[Step]]) -> None:
    rows = [(anchor, step.commit.id, encoded(step)) for anchor, taken in steps.items() for step in taken]
    with database.write() as connection:
        connection.executemany("INSERT OR IGNORE INTO steps (anchor, commit_id, step) VALUES (?, ?, ?)", rows)
        row = (repository, review.branch, review.commit, review.vouch)
        update = "UPDATE SET commit_id = excluded.commit_id, vouch = excluded.vouch"
        connection.execute(f"INSERT INTO reviews VALUES (?, ?, ?, ?) ON CONFLICT DO {update}", row)


def load_steps(database: Database, anchors: Iterable[int]) -> dict[int, list[Step]]:
    """Return each anchor's steps on every branch, in the order in which they were found."""
    rows = database.rows(f"SELECT anchor, step FROM steps WHERE anchor IN {EACH} ORDER BY id", listed(anchors))
    return grouped((anchor, msgspec.json.decode(step, type=Step)) for anchor, step in rows)


def _insert_dependencies(
    connection: sqlite3.Connection, vouch: int, dependencies: Sequence[Dependency], *, adopted: bool
) -> None:
    for found in dependencies:
        code = (found.blob, encoded(found.version.place), save_text(connection, found.version))
        row = (vouch, *code, found.reliance, found.name, found.value, found.via, found.in_project, adopted)
        connection.execute("INSERT INTO vouch_uses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)


def _load_texts(database: Database, codes: Iterable[int]) -> dict[int, dict[str, object]]:
    """Return the stored code by id: every field of a `Version` but its place, which changes far more often."""
    rows = database.rows(f"SELECT id, content FROM code_texts WHERE id IN {EACH}", listed(codes))
    return {code: msgspec.json.decode(zlib.decompress(content)) for code, content in rows}


def _version_at(fields: dict[str, object], place: Place) -> Version:
    return msgspec.convert(fields | {"place": place}, Version)


def _without_text(connection: sqlite3.Connection, position: Position) -> Position:
    if position.code:
        return position
    trail = replace(position.trail, version=Version(position.last_place, ""))
    return replace(position, trail=trail, code=save_text(connection, position.trail.version))


def _decoded(rows: Iterable[sqlite3.Row]) -> dict[int, Position]:
    return {anchor: _POSITION.decode(position) for anchor, position in rows}


def settle_repository(connection: sqlite3.Connection, anchor: int) -> None:
    """Give the anchor's note the repository of its first attached anchor, if it has one."""
    first = "SELECT repository FROM anchors WHERE note = notes.id AND detached_at IS NULL ORDER BY id LIMIT 1"
    of_anchor = "id = (SELECT note FROM anchors WHERE id = ?)"
    connection.execute(f"UPDATE notes SET repository = coalesce(({first}), repository) WHERE {of_anchor}", (anchor,))
