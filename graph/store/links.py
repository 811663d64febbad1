"""The graphs of repositories as they link with their libraries: one SQLite file for all repositories of a home.

A row of `files` is written once. A link is the set of rows that an assembly gave, so links that differ in a few files
share the rest. `edges` and `keys` lead to rows of any link, and a reader keeps those of the links that it asks about.
A row of `edges` holds those of one sort: a kind, and a digit each for whether they are certain and pinned.
"""

from __future__ import annotations

import sqlite3
import threading
import weakref
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

from msgspec import DecodeError, json, msgpack
from msgspec.structs import replace

from ...core import ids
from ...core.code import OWN_DOUBTS, Edge, EdgeKind, FileGraph, Pass, Symbol, Unexplained
from ...indexer.cache import delete_database, is_damage
from ...indexer.crossing import Assembly
from .files import DamagedGraph, pack_checked, unpack
from .view import FileInfo, IncomingEdge

T = TypeVar("T")

LINKS_KEPT = 8
"""How many links of one repository are kept, for other branches, working trees and callers with other rights."""

# The kinds of key, besides a doubt's own name and the keys that linking read.
NAMED, SKIPPED = "<named>", "<skipped>"

_SCHEMA = """
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT, repository TEXT, path TEXT,
    info BLOB, symbols BLOB, unexplained BLOB, edges BLOB, keys BLOB
);
CREATE INDEX by_path ON files (repository, path);
CREATE TABLE keys (key INTEGER, repository TEXT, file INTEGER, PRIMARY KEY (key, repository, file)) WITHOUT ROWID;
CREATE TABLE edges (
    target TEXT, file INTEGER, sort TEXT, repository TEXT, path TEXT, copies INTEGER, sites BLOB,
    PRIMARY KEY (target, file, sort)
) WITHOUT ROWID;
CREATE TABLE links (repository TEXT, assembly BLOB, files BLOB, UNIQUE (repository, assembly));
CREATE TABLE made_by (version TEXT);
COMMIT;
"""
_AMONG = "IN (SELECT value FROM json_each(?))"
_FILES_PER_TRANSACTION = 100
_LOCK_SECONDS = 120
_Site = tuple[int, int, int, EdgeKind, bool, Pass, bool]
_SITES = msgpack.Decoder(list[_Site])


class Link:
    """The files of one repository, as one assembly links them."""

    __slots__ = ("__weakref__", "assembly", "files")

    def __init__(self, assembly: Assembly, files: array[int]) -> None:
        self.assembly = assembly
        self.files = files
        """The numbers of its rows, in ascending order."""

    def __contains__(self, file: int) -> bool:
        index = bisect_left(self.files, file)
        return index < len(self.files) and self.files[index] == file


Links = Mapping[str, Link]
"""One link for each of some repositories, by its name."""


class LinkStore:
    """A store that threads may share, if only one at a time writes and adds the files of one repository."""

    def __init__(self, path: Path, version: str) -> None:
        """Open the store, emptying it first if it is damaged or was filled by another version."""
        self.path = path
        self.is_damaged = False
        """Whether something failed in a way that only a new store can mend."""
        if not _has_version(path, version):
            delete_database(path)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
            with closing(_connect(path)) as database, database:
                database.executescript(_SCHEMA)
                database.execute("INSERT INTO made_by VALUES (?)", (version,))
        # Questions do not wait for a writer, which may itself wait for a linking process.
        self._database, self._writer = _connect(path), _connect(path)
        for database in (self._database, self._writer):
            weakref.finalize(self, database.close)
        self._lock, self._writing = threading.RLock(), threading.Lock()
        self._links: dict[str, dict[Assembly, Link]] = {}
        self._in_use: defaultdict[str, weakref.WeakSet[Link]] = defaultdict(weakref.WeakSet)
        """Each repository's links, with those that were pushed out while a question still reads them."""

    def find(self, assembly: Assembly) -> Link | None:
        """Return the link of an assembly, if there is one, and count that as a use."""
        with self._lock:
            links = self._links_of(assembly.repository)
            if link := links.pop(assembly, None):
                links[assembly] = link
            return link

    def nearest(self, assembly: Assembly) -> Link | None:
        """Return the link that differs from an assembly only in commits, and in the fewest. The last used wins."""
        with self._lock:
            links = list(self._links_of(assembly.repository).values())
        shape, trees = assembly.without_commits(), set(assembly.trees)
        by_likeness = sorted(links, key=lambda link: len(trees.intersection(link.assembly.trees)))
        return next((link for link in reversed(by_likeness) if link.assembly.without_commits() == shape), None)

    def add(self, assembly: Assembly, files: Iterable[int]) -> Link:
        """Store a link whose files are written, and delete those files of its repository that no link needs."""
        link = Link(assembly, array("Q", sorted(files)))
        with self._writing, self._noting_damage(), self._writer as database:
            self._keep(database, link)
            with self._lock:
                needed = [other.files for other in self._in_use[assembly.repository]]
            _delete_files(database, assembly.repository, needed)
        return link

    def add_alike(self, bases: Mapping[Assembly, Link]) -> list[Link]:
        """Store for each assembly a link with the very files of another. Any thread may do so at any time."""
        links = [Link(assembly, base.files) for assembly, base in bases.items()]
        with self._writing, self._noting_damage(), self._writer as database:
            for link in links:
                self._keep(database, link)
        return links

    def forget(self, name: str) -> None:
        """Delete a repository's links and files."""
        with self._writing, self._noting_damage(), self._writer as database:
            with self._lock:
                self._links[name] = {}
            database.execute("DELETE FROM links WHERE repository = ?", (name,))
            _delete_files(database, name, [])

    def files_at(self, link: Link, paths: Collection[str]) -> list[int]:
        query = f"SELECT id FROM files WHERE repository = ? AND path {_AMONG}"
        return [file for (file,) in self._rows(query, link.assembly.repository, _listed(paths)) if file in link]

    def relinked_paths(self, before: Link, after: Link) -> list[str]:
        """Return the paths of the files that one link has and a later one has not kept."""
        files = set(before.files).difference(after.files) if before.files != after.files else ()
        return [path for (path,) in self._rows(f"SELECT path FROM files WHERE id {_AMONG}", _listed(files))]

    def readers(self, link: Link, keys: Collection[int]) -> set[str]:
        """Return the paths whose linking read any of the dependency keys."""
        query = f"SELECT id, path FROM keys JOIN files ON id = file WHERE key {_AMONG} AND keys.repository = ?"
        return {path for file, path in self._rows(query, _listed(keys), link.assembly.repository) if file in link}

    def paths_with(self, links: Links, keys: Iterable[tuple[str, str]]) -> set[str]:
        """Return the paths that have one of the keys, each a kind and a name, and rarely another path."""
        query = f"SELECT keys.repository, id, path FROM keys JOIN files ON id = file WHERE key {_AMONG}"
        rows = self._rows(query, _listed(_hash(*key) for key in keys))
        return {path for name, file, path in rows if file in links.get(name, ())}

    def edges_to(
        self, links: Links, targets: Collection[str], kinds: Collection[EdgeKind] = (), first: int = 0
    ) -> list[IncomingEdge]:
        """Return the edges that end at the targets, of some kinds or else of all.

        If `first` is given, one edge may stand for all that come after so many of their sort.
        """
        query = "SELECT repository, file, path, target, sort, copies, sites FROM edges"
        query += f" WHERE target {_AMONG} AND rtrim(sort, '01') {_AMONG}"
        found = self._rows(query, _listed(targets), _listed(kinds or EdgeKind))
        rows = sorted(row[2:] for row in found if row[1] in links.get(row[0], ()))
        # A site may have edges to two targets and count once, and whether a name counts depends on its file.
        reached = {row[1] for row in rows}
        thinned = {target for target in reached if first and ids.open_call_name(target) is None}
        shared = Counter(path for path, _ in {row[:2] for row in rows}) if len(reached) > 1 else Counter[str]()
        edges: list[IncomingEdge] = []
        counts: dict[tuple[str, str], int] = {}
        rest: dict[tuple[str, str], IncomingEdge] = {}
        with self._noting_damage():
            for path, target, sort, copies, sites in rows:
                if target in thinned and not (shared and shared[path] > 1):
                    key = target, sort
                    before = counts.get(key, 0)
                    counts[key] = before + copies
                    if key in rest:
                        continue
                    if before >= first:
                        rest[key], counts[key] = IncomingEdge(target, path, *_SITES.decode(sites)[0]), copies
                        continue
                edges += [IncomingEdge(target, path, *site) for site in _SITES.decode(sites)]
        return edges + [replace(edge, copies=counts[key]) for key, edge in rest.items()]

    def info(self, link: Link, path: str) -> FileInfo | None:
        return self._column(link, path, "info", FileInfo)

    def symbols(self, link: Link, path: str) -> list[Symbol]:
        return self._column(link, path, "symbols", list[Symbol]) or []

    def edges(self, link: Link, path: str) -> list[Edge]:
        return self._column(link, path, "edges", list[Edge]) or []

    def unexplained(self, link: Link, path: str) -> Unexplained:
        return self._column(link, path, "unexplained", Unexplained) or {}

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            with _as_damage():
                yield
        except DamagedGraph:
            self.is_damaged = True
            raise

    def _keep(self, database: sqlite3.Connection, link: Link) -> None:
        """Make a link the last used of its repository, in place of the least recently used if there are enough."""
        name = link.assembly.repository
        with self._lock:
            links = self._links_of(name)
            links.pop(link.assembly, None)
            links[link.assembly] = link
            self._in_use[name].add(link)
            dropped = [(name, msgpack.encode(links.pop(assembly).assembly)) for assembly in list(links)[:-LINKS_KEPT]]
        database.executemany("DELETE FROM links WHERE repository = ? AND assembly = ?", dropped)
        database.execute("REPLACE INTO links VALUES (?, ?, ?)", (name, msgpack.encode(link.assembly), link.files))

    def _column(self, link: Link, path: str, column: str, shape: type[T]) -> T | None:
        query = f"SELECT id, {column} FROM files WHERE repository = ? AND path = ?"
        rows = self._rows(query, link.assembly.repository, path)
        with self._noting_damage():
            return next((unpack(stored, shape) for file, stored in rows if file in link), None)

    def _links_of(self, name: str) -> dict[Assembly, Link]:
        """Return a repository's links, the least recently used first."""
        if name not in self._links:
            rows = self._rows("SELECT assembly, files FROM links WHERE repository = ? ORDER BY rowid", name)
            with self._noting_damage():
                links = [Link(msgpack.decode(assembly, type=Assembly), array("Q", files)) for assembly, files in rows]
            self._links[name] = {link.assembly: link for link in links}
            self._in_use[name].update(links)
        return self._links[name]

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        with self._lock, self._noting_damage():
            return self._database.execute(query, parameters).fetchall()


def write_files(store: Path, files: Iterable[FileGraph]) -> list[int]:
    """Write files for a link to be made of, and return their numbers. Any process may call it."""
    numbers, files = [], iter(files)
    while batch := list(islice(files, _FILES_PER_TRANSACTION)):
        with _as_damage(), closing(_connect(store)) as database, database:
            numbers += [_write_file(database, file) for file in batch]
    return numbers


@contextmanager
def _as_damage() -> Iterator[None]:
    """Raise `DamagedGraph` in place of an error that only a new store can mend."""
    try:
        yield
    except (sqlite3.DatabaseError, DecodeError) as error:
        if isinstance(error, sqlite3.DatabaseError) and not is_damage(error):
            raise
        raise DamagedGraph(str(error)) from error


def _write_file(database: sqlite3.Connection, file: FileGraph) -> int:
    name, keys = ids.unmounted(file.path)[0], array("q", sorted(_keys_of(file)))
    records = map(pack_checked, (FileInfo.of(file), file.symbols, file.unexplained, file.edges))
    insert = "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
    number = database.execute(insert, (name, file.path, *records, keys)).lastrowid or 0
    database.executemany("INSERT INTO keys VALUES (?, ?, ?)", [(key, name, number) for key in keys])
    positions = {symbol.id: position for position, symbol in enumerate(file.symbols)}
    sites: defaultdict[tuple[str, str], list[_Site]] = defaultdict(list)
    for edge in file.edges:
        flags = edge.certain, edge.source, edge.pinned
        sort = f"{edge.kind}{edge.certain:d}{edge.pinned:d}"
        sites[edge.target, sort].append((edge.line, edge.column, positions[edge.origin], edge.kind, *flags))
    rows = [
        (target, number, sort, name, file.path, len(at), msgpack.encode(at)) for (target, sort), at in sites.items()
    ]
    database.executemany("INSERT INTO edges VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    return number


def _delete_files(database: sqlite3.Connection, name: str, needed: Iterable[Iterable[int]]) -> None:
    stored = {file for (file,) in database.execute("SELECT id FROM files WHERE repository = ?", (name,))}
    for file in stored.difference(*needed):
        _delete_file(database, name, file)


def _delete_file(database: sqlite3.Connection, name: str, file: int) -> None:
    ((keys, edges),) = database.execute("DELETE FROM files WHERE id = ? RETURNING keys, edges", (file,)).fetchall()
    keyed = [(key, name, file) for key in array("q", keys)]
    database.executemany("DELETE FROM keys WHERE key = ? AND repository = ? AND file = ?", keyed)
    targets = {(edge.target, file) for edge in unpack(edges, list[Edge])}
    database.executemany("DELETE FROM edges WHERE target = ? AND file = ?", targets)


def _keys_of(file: FileGraph) -> set[int]:
    keys = [(doubt, name) for doubt, names in file.unexplained.items() if doubt not in OWN_DOUBTS for name in names]
    named = [(NAMED, symbol.name) for symbol in file.symbols]
    skipped = [(SKIPPED, "")] if file.skipped else []
    return {*array("I", file.reads), *(_hash(*key) for key in (*keys, *named, *skipped))}


def _hash(kind: str, name: str) -> int:
    """Hash a key to a negative number, which no key that linking read has."""
    return -1 - crc32(f"{kind}\0{name}".encode())


def _listed(values: Iterable[object]) -> str:
    return json.encode(list(values)).decode()


def _connect(path: Path) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?mode=rw"
    database = sqlite3.connect(address, uri=True, timeout=_LOCK_SECONDS, check_same_thread=False)
    database.execute("PRAGMA synchronous = NORMAL")
    return database


def _has_version(path: Path, version: str) -> bool:
    try:
        with closing(_connect(path)) as database:
            return database.execute("SELECT version FROM made_by").fetchone() == (version,)
    except sqlite3.DatabaseError:
        return False
