"""Exporting and importing anchors and their repositories.

Absences are not carried over: a branch's next review works them out from the sightings.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from urllib.parse import quote

from msgspec.structs import replace

from ...anchors.model import Dependency, Version
from ...core.errors import Conflict, InvalidInput
from ...indexer.git.urls import parse_url
from ..anchors import anchor_store, withdrawing
from ..anchors.anchor_store import ABSENT, Position, Vouch, VouchOrigin
from ..db.database import Database, encoded
from ..notes.times import iso_time, parse_time
from ..repositories import addresses, histories, repositories
from ..repositories.repositories import Repository
from .records import AnchorRecord, RepositoryRecord, UseRecord, VouchRecord

_OBJECT_ID = re.compile(r"[0-9a-f]{40}([0-9a-f]{24})?")
CommitLocator = Callable[[str], int | None]
"""A function that returns the id of the importer's current repository, if that has the given commit."""


def dump_repository(database: Database, repository: int) -> RepositoryRecord | None:
    """Return a repository's record, or None if the caller may not use it.

    Only an admin learns of the server's folders, and nobody of the repository's forks.
    """
    known = repositories.get(database, repository)
    if known.name not in database.caller.repositories:
        return None
    own = [stored.address for stored in addresses.of(database, repository) if not stored.fork]
    urls = tuple(address for address in own if not os.path.isabs(address))
    if not database.caller.is_admin:
        return RepositoryRecord(known.name, "", known.witness, urls)
    return RepositoryRecord(known.name, known.source, known.witness, urls, tuple(filter(os.path.isabs, own)))


def find_repository(database: Database, record: RepositoryRecord, locate: CommitLocator) -> int | None:
    """Find a record's repository by its remote, or by its history and a second sign. An admin adds an unknown one."""
    _require_ids(record.witness)
    with database.write():
        for url in record.urls:
            if known := addresses.repository_at(database, url):
                return known.id
        for folder in record.folders:
            # Another machine may have other code at the same path, so a folder counts alone only without a witness.
            if (known := addresses.repository_at(database, folder)) and not (known.witness and record.witness):
                return known.id
        here = locate(record.witness)
        relatives = _usable(database, filter(None, [here, *histories.sharing(database, [record.witness])]))
        for relative in relatives:
            if _is_same(database, record, relative, is_current=relative.id == here):
                return relative.id
        same_path = [stored.repository for url in record.urls for stored in addresses.of_project(database, url)]
        for relative in (*relatives, *_usable(database, same_path)):
            # One that was never indexed here came with an import, and an export may hold several related ones.
            if _has_remote(record.urls, record.folders) and repositories.branches(database, relative):
                raise _in_doubt(database, record, relative)
        return _add_repository(database, record) if database.caller.is_admin else None


def dump_anchors(database: Database, note: int) -> Iterator[tuple[int, AnchorRecord]]:
    """Yield each of the note's anchors with the id of its repository, whatever the caller may read."""
    query = "SELECT id, repository, detached_at FROM anchors WHERE note = ? ORDER BY id"
    for anchor, repository, detached_at in database.rows(query, note):
        yield repository, replace(_dump_anchor(database, anchor), detached_at=detached_at and iso_time(detached_at))


def load_anchor(
    database: Database, note: int, repository: int, record: AnchorRecord, withdrawn: Collection[str] = ()
) -> None:
    """Add an anchor to a note. If the note has one with the same first vouch, that one gains what it lacks.

    `withdrawn` has the times of the vouches and detachments that were undone, on this server or another.
    """
    _check(record)
    record = _without(record, withdrawn) if withdrawn else record
    if not (record.vouches and (record.sightings or record.detached_at)):
        return
    first = record.vouches[0]
    with database.write() as connection:
        query = "SELECT anchor FROM anchors JOIN vouches ON anchor = anchors.id WHERE note = ? AND place = ? AND"
        known = database.value(f"{query} abs(at - ?) < 1e-5", note, encoded(first.place), parse_time(first.at))
        anchor = known or anchor_store.add_anchor(database, note, repository)
        if repository not in anchor_store.by_repository(database, [anchor]) and not record.detached_at:
            raise InvalidInput(f"Its anchor on {first.place} is in another repository here.")
        if withdrawn:
            withdrawing.withdraw_by_time(database, anchor, withdrawn)
        codes = [anchor_store.save_text(connection, version) for version in record.codes]
        given = [_load_vouch(database, anchor, vouch, record.codes, codes) for vouch in record.vouches]
        steps = [(anchor, step.commit.id, encoded(step)) for step in record.steps]
        connection.executemany("INSERT OR IGNORE INTO steps (anchor, commit_id, step) VALUES (?, ?, ?)", steps)
        query = "UPDATE anchors SET detached_at = coalesce(detached_at, ?) WHERE id = ? RETURNING detached_at"
        ((detached_at,),) = connection.execute(query, (record.detached_at and parse_time(record.detached_at), anchor))
        if detached_at:
            anchor_store.detach(database, anchor, detached_at)
            return
        # Vouches are compared by time, since each server numbers them in the order in which they arrive.
        times = {vouch.id: iso_time(vouch.at) for vouch in anchor_store.vouches_of(database, [anchor])[anchor]}
        seen = anchor_store.every_sighting(database, [anchor])[anchor]
        own = {(position.last_place.path, position.blob): times[position.vouch] for position in seen}
        sightings = [
            replace(new, vouch=given[new.vouch - 1], against=given[new.against - 1], code=codes[new.code - 1])
            for new in record.sightings
            if own.get((new.last_place.path, new.blob), "") < times[given[new.vouch - 1]]
        ]
        anchor_store.save_sightings(database, repository, [(anchor, position) for position in sightings])


def _without(record: AnchorRecord, withdrawn: Collection[str]) -> AnchorRecord:
    """Return the record less the withdrawn vouches and detachment, and the sightings that rest on those vouches."""

    def holds(at: str | None) -> bool:
        return bool(at) and iso_time(parse_time(at or 0)) not in withdrawn

    kept = {number: vouch for number, vouch in enumerate(record.vouches, 1) if holds(vouch.at)}
    numbers = {old: new for new, old in enumerate(kept, 1)}
    sightings = tuple(
        replace(seen, vouch=numbers[seen.vouch], against=numbers[seen.against])
        for seen in record.sightings
        if seen.vouch in kept and seen.against in kept
    )
    detached_at = record.detached_at if holds(record.detached_at) else None
    return replace(record, vouches=list(kept.values()), sightings=sightings, detached_at=detached_at)


def _usable(database: Database, found: Iterable[int]) -> list[Repository]:
    known = (repositories.get(database, repository) for repository in dict.fromkeys(found))
    return [repository for repository in known if repository.name in database.caller.repositories]


def _is_same(database: Database, record: RepositoryRecord, relative: Repository, *, is_current: bool) -> bool:
    """Return whether more than history ties the two, since separate projects can start from one template."""
    known = [stored.address for stored in addresses.of(database, relative.id)]
    urls = [address for address in known if not os.path.isabs(address)]
    if any(relative.id in addresses.forks_of(database, url) for url in record.urls):
        return True
    if {url.partition("/")[2] for url in urls} & {url.partition("/")[2] for url in record.urls}:
        return True
    if urls and record.urls:
        return False
    is_unclaimed = not (_has_remote(urls, known) and _has_remote(record.urls, record.folders))
    is_same_place = relative.source == record.source or not set(known).isdisjoint(record.folders)
    return relative.name == record.name or is_same_place or (is_current and is_unclaimed)


def _has_remote(urls: Sequence[str], folders: Sequence[str]) -> bool:
    """Return whether these addresses include a remote. A second folder is most likely the first one's remote."""
    return bool(urls) or len(folders) > 1


def _in_doubt(database: Database, record: RepositoryRecord, relative: Repository) -> Conflict:
    address = f"https://{record.urls[0]}" if record.urls else f"file://{quote(record.folders[0])}"
    problem = f"It is anchored in {address}, which may be the repository {relative.name}."
    refusal = histories.undecided(database, problem, address, relative.name)
    # An import reports only the message of each note that it rejects.
    return Conflict(f"{refusal.message} {refusal.hint}")


def _add_repository(database: Database, record: RepositoryRecord) -> int | None:
    if not (source := record.source or next(iter(record.urls), "")):
        return None
    if record.source:
        parse_url(source)  # It refuses what git could take for an option or a command.
    added = repositories.add(database, record.name, source)
    histories.record(database, added.id, (), record.witness)
    for address in (*record.urls, *record.folders):
        if addresses.find(database, address) is None:
            addresses.save(database, address, added.id)
    return added.id


def _dump_anchor(database: Database, anchor: int) -> AnchorRecord:
    given = anchor_store.vouches_of(database, [anchor])[anchor][::-1]
    numbers = {vouch.id: number for number, vouch in enumerate(given, 1)}
    # Each server adopts for itself, and servers that passed that on would never agree on a file.
    uses = anchor_store.dependencies_of(database, numbers)
    codes: dict[Version, tuple[int, Version]] = {}

    def code(version: Version) -> int:
        return codes.setdefault(replace(version, place=given[0].version.place), (len(codes) + 1, version))[0]

    def sighting(stored: Position, whole: Position) -> Position:
        vouches = {"vouch": numbers[stored.vouch], "against": numbers[stored.against]}
        return replace(stored, **vouches, code=code(whole.trail.version))

    records = [
        VouchRecord(
            note_version=vouched.note_version,
            place=vouched.version.place,
            code=code(vouched.version),
            branch=vouched.origin.branch,
            commit=vouched.origin.commit,
            draft=vouched.origin.draft,
            author=vouched.author,
            at=iso_time(vouched.at),
            uses=tuple(map(_dump_dependency, uses[vouched.id, False])),
            baseline=None if vouched.baseline and vouched.baseline.adopted else vouched.baseline,
        )
        for vouched in given
    ]
    seen = anchor_store.every_sighting(database, [anchor])[anchor][::-1]
    sightings = tuple(map(sighting, seen, anchor_store.with_text(database, seen)))
    steps = tuple(anchor_store.load_steps(database, [anchor])[anchor])
    return AnchorRecord([version for _, version in codes.values()], records, sightings, steps)


def _load_vouch(database: Database, anchor: int, record: VouchRecord, versions: list[Version], codes: list[int]) -> int:
    """Return the id of the record's vouch, adding it if need be. `codes` are the ids of the stored `versions`."""
    at, query = parse_time(record.at), "SELECT id FROM vouches WHERE anchor = ? AND code = ? AND abs(at - ?) < 1e-5"
    if known := database.value(query, anchor, codes[record.code - 1], at):
        return known
    version = replace(versions[record.code - 1], place=record.place)
    origin = VouchOrigin(record.branch, record.commit, record.draft)
    vouch = Vouch(0, record.note_version, version, origin, record.author, at, record.baseline)
    return anchor_store.insert_vouch(database, anchor, vouch, list(map(_load_dependency, record.uses)))


def _load_dependency(use: UseRecord) -> Dependency:
    name = use.name or use.version.place.name
    return Dependency(use.reliance, name, use.version, use.value, use.via, use.in_project, use.blob)


def _dump_dependency(found: Dependency) -> UseRecord:
    name = "" if found.name == found.version.place.name else found.name
    return UseRecord(found.blob, found.version, found.reliance, name, found.value, found.via, found.in_project)


def _check(record: AnchorRecord) -> None:
    """Raise if the record is unsound. Its ids and paths are handed to git, and a review trusts its numbers."""
    codes, given = range(1, len(record.codes) + 1), range(1, len(record.vouches) + 1)
    sound = all(vouch.code in codes and vouch.commit for vouch in record.vouches)
    baselines = [vouch.baseline for vouch in record.vouches if vouch.baseline]
    sound = sound and all(baseline.commit and not baseline.adopted for baseline in baselines)
    for seen in record.sightings:
        is_numbered = seen.code in codes and seen.vouch in given and seen.against in given
        sound = sound and is_numbered and bool(seen.commit) and seen.state not in ABSENT
    paths = [vouch.place.path for vouch in record.vouches] + [seen.last_place.path for seen in record.sightings]
    paths += [use.version.place.path for vouch in record.vouches for use in vouch.uses]
    sound = sound and not any(
        not path or "\0" in path or {"", ".."} & set(path.removesuffix("/").split("/")) for path in paths
    )
    if not (sound and (record.sightings or record.detached_at)):
        raise InvalidInput("One of its anchors is damaged.")
    _require_ids(*(step.commit.id for step in record.steps), *(version.blob for version in record.codes))
    for vouch in record.vouches:
        _require_ids(vouch.commit, vouch.draft, *(use.blob for use in vouch.uses))
    for baseline in baselines:
        _require_ids(baseline.commit, baseline.draft)
    for seen in record.sightings:
        _require_ids(seen.commit, seen.draft, seen.blob)


def _require_ids(*ids: str) -> None:
    if wrong := [given for given in ids if given and not _OBJECT_ID.fullmatch(given)]:
        raise InvalidInput(f"{wrong[0][:80]!r} is not the id of a git object.")
