"""Anchors and their repositories, out of one database and into another.

What a branch lacks is not carried over: its next review works that out from the sightings.
"""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from ...anchors.model import Version
from ...core.errors import InvalidInput
from ...indexer.git.urls import parse_url
from .. import code_texts, positions, repositories, reviews, vouches
from ..database import Database
from ..positions import ABSENT, Position
from ..rows import encoded
from ..times import exact, parse_time
from .records import AnchorRecord, RepositoryRecord, UseRecord, VouchRecord

_OBJECT_ID = re.compile(r"[0-9a-f]{40}([0-9a-f]{24})?")
Holder = Callable[[str], int | None]
"""Gives the repository at hand, if it has this commit."""


def dump_repository(database: Database, repository: int) -> RepositoryRecord | None:
    """None if the caller may not use it. Only an admin learns of the server's folders."""
    with database.read() as connection:
        query = "SELECT name, source, witness FROM repositories WHERE id = ?"
        name, source, witness = connection.execute(query, (repository,)).fetchone()
        query = "SELECT kind, address FROM repository_addresses WHERE repository = ? ORDER BY address"
        addresses = connection.execute(query, (repository,)).fetchall()
    if name not in database.caller.repositories:
        return None
    urls, folders = (tuple(address for kind, address in addresses if kind == wanted) for wanted in ("url", "folder"))
    admin = database.caller.is_admin
    return RepositoryRecord(name, source if admin else "", witness, urls, folders if admin else ())


def find_repository(database: Database, record: RepositoryRecord, at_hand: Holder) -> int | None:
    """By its remote, its folder, or an old commit. For an admin, one that is unknown is added, to be indexed later."""
    _require_ids(record.witness)
    known = {one.id for one in repositories.every(database)}
    with database.write() as connection:
        query = "SELECT id FROM repositories WHERE witness = ? AND witness != '' AND name = ?"
        same = [repository for (repository,) in connection.execute(query, (record.witness, record.name))]
        addressed = [one.id for url in record.urls if (one := repositories.with_url(database, url))]
        if found := next((one for one in [*addressed, at_hand(record.witness), *same] if one in known), None):
            return found
        if not (database.caller.is_admin and (source := record.source or next(iter(record.urls), ""))):
            return None
        if record.source:
            parse_url(source)  # It refuses what git could take for an option or a command.
        added = repositories.add(connection, repositories.Sighting(source, record.name), record.witness)
        rows = [("url", url, added) for url in record.urls] + [("folder", path, added) for path in record.folders]
        connection.executemany("INSERT OR IGNORE INTO repository_addresses VALUES (?, ?, ?)", rows)
        return added


def dump_anchors(database: Database, note: int) -> Iterator[AnchorRecord]:
    with database.read() as connection:
        anchors = connection.execute("SELECT id, detached_at FROM anchors WHERE note = ? ORDER BY id", (note,))
        for anchor, detached_at in anchors.fetchall():
            yield replace(_dump_anchor(database, anchor), detached_at=detached_at and exact(detached_at))


def load_anchor(database: Database, note: int, repository: int, record: AnchorRecord) -> None:
    """An anchor is known by its first vouch. If the note has it already, it gains what it lacks."""
    _check(record)
    first = record.vouches[0]
    with database.write() as connection:
        query = "SELECT anchor FROM anchors JOIN vouches ON anchor = anchors.id WHERE note = ? AND place = ? AND"
        row = connection.execute(f"{query} abs(at - ?) < 1e-5", (note, encoded(first.place), parse_time(first.at)))
        anchor = (row.fetchone() or [None])[0] or vouches.add_anchor(database, note, repository)
        codes = [code_texts.save(connection, version) for version in record.codes]
        given = [_load_vouch(connection, anchor, vouch, codes[vouch.code - 1]) for vouch in record.vouches]
        steps = [(anchor, step.commit.id, encoded(step)) for step in record.steps]
        connection.executemany("INSERT OR IGNORE INTO steps (anchor, commit_id, step) VALUES (?, ?, ?)", steps)
        query = "UPDATE anchors SET detached_at = coalesce(detached_at, ?) WHERE id = ? RETURNING detached_at"
        ((detached_at,),) = connection.execute(query, (record.detached_at and parse_time(record.detached_at), anchor))
        if detached_at:
            vouches.detach(database, anchor, detached_at)
            return
        own = {
            (one.last_place.path, one.blob): one.vouch for one in positions.every_sighting(database, [anchor])[anchor]
        }
        sightings = [
            (anchor, replace(one, vouch=given[one.vouch - 1], against=given[one.against - 1], code=codes[one.code - 1]))
            for one in record.sightings
            if own.get((one.last_place.path, one.blob), 0) < given[one.vouch - 1]
        ]
        positions.save_sightings(database, repository, sightings)


def _dump_anchor(database: Database, anchor: int) -> AnchorRecord:
    given = vouches.of_anchors(database, [anchor])[anchor][::-1]
    numbers = {vouch.id: number for number, vouch in enumerate(given, 1)}
    uses = vouches.uses(database, [anchor])[anchor]
    codes: dict[Version, tuple[int, Version]] = {}

    def code(version: Version) -> int:
        return codes.setdefault(replace(version, place=given[0].version.place), (len(codes) + 1, version))[0]

    def sighting(stored: Position, whole: Position) -> Position:
        return replace(
            stored, vouch=numbers[stored.vouch], against=numbers[stored.against], code=code(whole.trail.version)
        )

    records = [
        VouchRecord(
            *(one.note_version, one.version.place, code(one.version), one.origin.branch, one.origin.commit),
            *(one.author, exact(one.at), one.origin.draft),
            tuple(UseRecord(use.blob, use.version) for vouch, use in uses if vouch == one.id),
        )
        for one in given
    ]
    seen = positions.every_sighting(database, [anchor])[anchor][::-1]
    sightings = tuple(map(sighting, seen, positions.with_text(database, seen)))
    steps = tuple(reviews.steps(database, [anchor])[anchor])
    return AnchorRecord([version for _, version in codes.values()], records, sightings, steps)


def _load_vouch(connection: sqlite3.Connection, anchor: int, record: VouchRecord, code: int) -> int:
    at = parse_time(record.at)
    query = "SELECT id FROM vouches WHERE anchor = ? AND code = ? AND abs(at - ?) < 1e-5"
    if row := connection.execute(query, (anchor, code, at)).fetchone():
        return row[0]
    origin = vouches.Origin(record.branch, record.commit, record.draft)
    uses = [vouches.Use(use.blob, use.version) for use in record.uses]
    return vouches.insert(connection, anchor, record.note_version, record.place, code, uses, origin, record.author, at)


def _check(record: AnchorRecord) -> None:
    """Ids and paths are handed to git, and a review trusts the numbers."""
    codes, given = range(1, len(record.codes) + 1), range(1, len(record.vouches) + 1)
    sound = all(vouch.code in codes and vouch.commit for vouch in record.vouches) and all(
        one.code in codes and one.vouch in given and one.against in given and one.commit and one.state not in ABSENT
        for one in record.sightings
    )
    paths = [one.place.path for one in record.vouches] + [one.last_place.path for one in record.sightings]
    paths += [use.version.place.path for vouch in record.vouches for use in vouch.uses]
    sound = sound and not any(not path or "\0" in path or {"", ".."} & set(path.split("/")) for path in paths)
    if not (sound and (record.sightings or record.detached_at)):
        raise InvalidInput("One of its anchors is damaged.")
    _require_ids(*(step.commit.id for step in record.steps), *(version.blob for version in record.codes))
    for vouch in record.vouches:
        _require_ids(vouch.commit, vouch.draft, *(use.blob for use in vouch.uses))
    for one in record.sightings:
        _require_ids(one.commit, one.draft, one.blob)


def _require_ids(*ids: str) -> None:
    if wrong := [one for one in ids if one and not _OBJECT_ID.fullmatch(one)]:
        raise InvalidInput(f"{wrong[0][:80]!r} is not the id of a git object.")
