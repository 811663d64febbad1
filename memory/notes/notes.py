"""Notes as they are stored, with their versions, their actions and their namespaces.

A note "holds" unless it is retired, superseded or expired. Grants say who may write to a namespace at all, and its mode
narrows that.
"""

from __future__ import annotations

import json
import re
import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from enum import StrEnum
from typing import Annotated, Any

from msgspec import Meta, Struct

from ...core import limits
from ...core.errors import Ambiguous, Conflict, Forbidden, InvalidInput, LimitExceeded, NotFound
from ..access.caller import Role
from ..db.database import EACH, Database, listed
from ..masking import masking
from ..repositories.repositories import Repository
from .times import iso_time

PublicId = Annotated[str, Meta(pattern=r"^[0-9a-z]{10}\Z")]
GIVEN_COLUMNS = (
    "text kind key session tags confidence origin pinned expires_at task_state owner repository file".split()
)
"""The columns whose values a writer chooses."""
MOMENT = 1e-5
"""The least time, in seconds, between two actions that must keep their order through an export."""
DEFAULT_NAMESPACE = "default"
"""The namespace for notes written outside any repository."""
IN_NAMESPACE = "namespace = (SELECT id FROM namespaces WHERE name = ?)"
"""An SQL condition: the row is in the namespace that the one parameter names."""
ANCHORS_OF_SPANNING = (
    "SELECT note, repository FROM spanning_notes CROSS JOIN anchors USING (note) WHERE detached_at IS NULL"
)
"""An SQL query: each note that has had anchors in several repositories, with the repository of each attached one."""

# Crockford's base 32: no letter that looks like a digit.
_ID_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
_ID_CHARS = 10
_SHORTEST_PREFIX = 4

_NAMESPACE_NAME = re.compile(r"\w[\w.:/@+-]*")


class Kind(StrEnum):
    FACT = "fact"
    PREFERENCE = "preference"
    PROCEDURE = "procedure"
    RULE = "rule"
    DOCUMENT = "document"
    REFLECTION = "reflection"
    EPISODE = "episode"
    PROFILE = "profile"
    SCRATCH = "scratch"
    TASK = "task"


KINDS = frozenset(Kind)
ORDINARY_KINDS = (Kind.FACT, Kind.PREFERENCE, Kind.PROCEDURE, Kind.RULE, Kind.DOCUMENT)
"""The kinds that recall searches by default."""


class Origin(StrEnum):
    PERSON = "person"
    AGENT = "agent"
    IMPORT = "import"
    DERIVED = "derived"


class TaskState(StrEnum):
    OPEN = "open"
    DOING = "doing"
    BLOCKED = "blocked"
    DONE = "done"
    DROPPED = "dropped"


class Action(StrEnum):
    ADDED = "added"
    EDITED = "edited"
    CONFIRMED = "confirmed"
    MOVED = "moved"
    RETIRED = "retired"
    RESTORED = "restored"
    MERGED = "merged"
    SUPERSEDED = "superseded"
    RESOLVED = "resolved"
    PINNED = "pinned"
    UNPINNED = "unpinned"
    PROPOSED = "proposed"
    PROMOTED = "promoted"
    DECLINED = "declined"
    REDACTED = "redacted"
    FORKED = "forked"
    UNDONE = "undone"
    RENAMED = "renamed"
    REORDERED = "reordered"
    REVIVED = "revived"
    WITHHELD = "withheld"
    OVERRIDDEN = "overridden"
    ADJUSTED = "adjusted"


ACTIONS_ON_CODE = (Action.CONFIRMED, Action.MOVED, Action.OVERRIDDEN)
"""The actions whose details name code or branches, and so are only for those who may use the repository."""
_WITH_TOKEN = "+token"


class Actor(Struct, frozen=True):
    author: str
    client: str = ""
    """The program that the author used."""
    source: str = ""
    """The origin of the knowledge, such as a link or a session."""
    is_token: bool = False


class Note(Struct, frozen=True):
    id: int
    public_id: str
    namespace: str
    repository: int | None
    key: str | None
    kind: str
    text: str
    version: int
    author: str
    created_at: float
    updated_at: float
    retired_at: float | None
    superseded_at: float | None
    superseded_by: int | None
    expires_at: float | None
    session: str | None
    position: int | None
    confidence: float
    origin: str
    task_state: str | None
    owner: str | None
    file: str | None
    pinned: bool
    tags: tuple[str, ...]

    @property
    def is_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= int(time.time())

    @property
    def holds(self) -> bool:
        return self.retired_at is None and self.superseded_at is None and not self.is_expired


class NoteVersion(Struct, frozen=True):
    version: int
    kind: str
    text: str
    author: str
    client: str
    source: str
    at: float
    task_state: str | None
    owner: str | None
    note: str
    """The public id of its note."""
    tags: tuple[str, ...]


class AdjacentTurn(Struct, frozen=True):
    """The note just before (`offset` -1) or just after (`offset` 1) another in its session."""

    public_id: str
    offset: int
    author: str
    text: str


class Act(Struct, frozen=True):
    """A recorded action on a note."""

    action: str
    detail: str
    author: str
    client: str
    at: float
    covers: tuple[str, ...]
    """The times of the edits that a redaction saw, of a declined request, or of what an undo withdrew."""

    @property
    def is_by_agent(self) -> bool:
        return self.client == "mcp" or self.client.endswith(_WITH_TOKEN)


_ORDERED_ACTS = (
    Action.RETIRED,
    Action.RESTORED,
    Action.SUPERSEDED,
    Action.REVIVED,
    Action.PINNED,
    Action.UNPINNED,
    Action.RENAMED,
    Action.REORDERED,
    Action.ADJUSTED,
)
_COLUMNS = ", ".join("namespaces.name" if name == "namespace" else f"notes.{name}" for name in Note.__struct_fields__)
_SELECT = f"SELECT {_COLUMNS} FROM notes JOIN namespaces ON namespaces.id = namespace"


class Filter(Struct, frozen=True, kw_only=True):
    """The conditions of a listing. An empty field selects everything."""

    repository: int | None = None
    """The repository whose notes are selected, along with those that have an anchor in it or have no repository."""
    namespace: str = ""
    kind: str = ""
    author: str = ""
    containing: str = ""
    key: str = ""
    session: str = ""
    tag: str = ""
    task_state: str = ""
    owner: str = ""
    pinned: bool = False
    without_chunks: bool = False
    retired: bool = False
    """Whether to select the notes that no longer hold, for whatever reason, instead of those that do."""


class NamespaceMode(StrEnum):
    """The way in which a namespace takes notes. Each mode is stricter than those before it."""

    OPEN = "open"
    APPROVAL = "approval"
    CLOSED = "closed"


class Namespace(Struct, frozen=True):
    name: str
    mode: NamespaceMode
    notes: int
    writable: bool


def holding(table: str, at: float | None = None) -> str:
    """Return an SQL condition: the note in `table` holds now, or held at the time `at`."""
    if at is None:
        # In whole seconds, or SQLite would have to compile every statement anew.
        unexpired = f"({table}.expires_at IS NULL OR {table}.expires_at > {int(time.time())})"
        return f"({table}.retired_at IS NULL AND {table}.superseded_at IS NULL AND {unexpired})"
    ends = (f"coalesce({table}.{end} > {at:f}, 1)" for end in ("retired_at", "superseded_at", "expires_at"))
    return f"({table}.created_at <= {at:f} AND {' AND '.join(ends)})"


def visible(database: Database) -> str:
    """Return an SQL condition on the table `notes`: the note holds, and the caller may read it."""
    return f"{holding('notes')} AND {database.caller.readable('namespace')}"


def insert(database: Database, namespace: str, row: Mapping[str, Any]) -> int:
    """Insert a note's row, by default at the end of its session. The caller has masked it, and adds its versions."""
    with database.write() as connection:
        row = {**row, "namespace": ensure_namespace(database, namespace), "tags": listed(row["tags"])}
        row["public_id"] = row.get("public_id") or _new_id(database)
        if row["session"] is not None and row.get("position") is None:
            query = "SELECT coalesce(max(position), 0) + 1 FROM notes WHERE namespace = ? AND session = ?"
            (row["position"],) = connection.execute(query, (row["namespace"], row["session"])).fetchone()
        query = f"INSERT INTO notes ({', '.join(row)}) VALUES ({', '.join('?' * len(row))}) RETURNING id"
        return connection.execute(query, list(row.values())).fetchall()[0][0]


def changeable(database: Database, note: int) -> Note:
    """Return a note. Raise unless the caller may change it and it is still in use."""
    if (found := get(database, [note]).get(note)) is None:
        raise NotFound("The note has just been deleted.")
    require_changeable(database, found.namespace)
    return in_use(found)


def in_use(note: Note) -> Note:
    """Return the note. Raise if it is superseded or retired."""
    name = note.public_id
    if note.superseded_at is not None:
        raise Conflict(f"Note {name} has been superseded.", f"`anchorline note show {name}` says by what.")
    if note.retired_at:
        raise Conflict(f"Note {name} is retired.", f"`anchorline note restore {name}` undoes that.")
    return note


def retire(database: Database, note: int, actor: Actor, reason: str = "") -> None:
    _change(database, note, "retired_at = ? WHERE retired_at IS NULL", time.time(), Action.RETIRED, actor, reason)


def restore(database: Database, note: int, actor: Actor) -> None:
    """Make a note hold again. `writing.restore` also looks after its key and its conflicts."""
    with database.write():
        old = load(database, note)
        change = "retired_at = NULL, superseded_at = NULL, superseded_by = NULL, expires_at = ?"
        expires_at = old.expires_at if old.expires_at and old.expires_at > time.time() else None
        _change(database, note, f"{change} WHERE NOT {holding('notes')}", expires_at, Action.RESTORED, actor)


def pin(database: Database, note: int, actor: Actor, pinned: bool) -> None:
    action = Action.PINNED if pinned else Action.UNPINNED
    _change(database, note, "pinned = ?1 WHERE pinned != ?1", pinned, action, actor)


def set_key(database: Database, note: int, key: str | None, actor: Actor) -> None:
    _change(database, note, "key = ?1 WHERE key IS NOT ?1", key, Action.RENAMED, actor, f"to {key or 'no key'}")


def adjust(database: Database, note: int, actor: Actor, expires_at: float | None, confidence: float) -> None:
    """Set when a note expires, and how sure it is."""
    expiry = "never expires" if expires_at is None else f"expires at {iso_time(round(expires_at))}"
    _change(database, note, "expires_at = ?1 WHERE expires_at IS NOT ?1", expires_at, Action.ADJUSTED, actor, expiry)
    change, detail = "confidence = ?1 WHERE confidence != ?1", f"confidence {confidence:g}"
    _change(database, note, change, confidence, Action.ADJUSTED, actor, detail)


def set_position(database: Database, note: int, position: int, actor: Actor) -> None:
    _change(database, note, "position = ?1 WHERE position != ?1", position, Action.REORDERED, actor)


def supersede(database: Database, old: Note, new: Note, actor: Actor, at: float) -> None:
    at = max(at, old.created_at)
    with database.write():
        update(database, old.id, {"superseded_at": at, "superseded_by": new.id})
        recorded_at = _after_last_action(database, old.id, at)
        record(database, old.id, Action.SUPERSEDED, actor, f"by {new.public_id}", recorded_at)


def update(database: Database, note: int, columns: Mapping[str, object]) -> None:
    """Set columns of a note's row. The caller has masked the values, and records the change."""
    assignments = ", ".join(f"{column} = ?" for column in columns)
    database.execute(f"UPDATE notes SET {assignments} WHERE id = ?", *columns.values(), note)


def record(
    database: Database,
    note: int,
    action: str,
    actor: Actor,
    detail: str = "",
    at: float | None = None,
    covers: Iterable[str] = (),
) -> None:
    """Add an action to the note's history."""
    detail, at = detail and masking.clean(database, detail, "the reason").text, time.time() if at is None else at
    client = actor.client + _WITH_TOKEN if actor.is_token else actor.client
    row = (note, action, detail, actor.author, client, at, listed(covers))
    database.execute("INSERT INTO note_actions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", *row)


def with_id(database: Database, public_id: str) -> Note | None:
    """Return the note with this public id, whether or not the caller may read it."""
    return next(iter(_where(database, "public_id = ?", public_id)), None)


def id_from(entropy: bytes) -> str:
    """Return the public id that these bytes spell."""
    return "".join(_ID_ALPHABET[byte % len(_ID_ALPHABET)] for byte in entropy[:_ID_CHARS])


def with_key(database: Database, namespace: str, key: str) -> list[Note]:
    """Return the notes that have the key and are not superseded, oldest first."""
    return _where(database, f"{IN_NAMESPACE} AND key = ? AND superseded_at IS NULL ORDER BY notes.id", namespace, key)


def newest_version(database: Database, namespace: str, key: str | None) -> int:
    """Return the highest version among all the values that the key has had, or 0."""
    if key is None:
        return 0
    return database.value(f"SELECT max(version) FROM notes WHERE {IN_NAMESPACE} AND key = ?", namespace, key) or 0


def key_has_version(database: Database, namespace: str, key: str | None, numbers: Iterable[int]) -> bool:
    """Return whether any value of the key has a version with one of these numbers."""
    query = f"SELECT 1 FROM notes JOIN note_versions AS kept ON note = id WHERE {IN_NAMESPACE} AND key = ?"
    return database.exists(f"{query} AND kept.version IN {EACH}", namespace, key, listed(numbers))


def other_values(database: Database, note: Note) -> list[Note]:
    """Return the other notes that have the note's key and hold."""
    holders = with_key(database, note.namespace, note.key) if note.key else []
    return [other for other in holders if other.holds and other.id != note.id]


def earlier_values(database: Database, note: Note) -> list[Note]:
    """Return the superseded notes that have the note's key."""
    return _where(database, f"{IN_NAMESPACE} AND key = ? AND superseded_at IS NOT NULL", note.namespace, note.key)


def get(database: Database, notes: Iterable[int]) -> dict[int, Note]:
    """Return the notes with these row ids that exist, whether or not the caller may read them."""
    return {note.id: note for note in _where(database, f"notes.id IN {EACH}", listed(notes))}


def load(database: Database, note: int) -> Note:
    """Return a note that is known to exist."""
    return get(database, [note])[note]


def in_order(database: Database, notes: Sequence[int]) -> list[Note]:
    """Return the notes with these row ids that exist, in the same order."""
    found = get(database, notes)
    return [found[note] for note in notes if note in found]


def from_query(database: Database, query: str, *values: object) -> list[Note]:
    """Return the notes whose row ids a query selects, whatever order the query gives them."""
    found = database.column(query, *values)
    return list(get(database, found).values()) if found else []


def named(database: Database, public_id: str) -> Note:
    """Return the readable note with this public id, or with an id that alone starts so."""
    wanted = public_id.strip().lower()
    end = wanted + "~" if len(wanted) >= _SHORTEST_PREFIX else wanted
    readable = database.caller.readable("namespace")
    found = _where(database, f"public_id BETWEEN ? AND ? AND {readable} ORDER BY public_id LIMIT 10", wanted, end)
    if not found:
        raise NotFound(f"There is no note {public_id!r}.", "`anchorline note list` shows their ids.")
    if len(found) > 1 and found[0].public_id != wanted:
        raise Ambiguous(f"Several ids start with {wanted!r}.", "Use one of these.", [note.public_id for note in found])
    return found[0]


def select(database: Database, wanted: Filter, among: Iterable[int] | None = None) -> list[int]:
    """Return the row ids of the readable notes that pass the filter, newest first."""
    rows, values = _filtered(database, wanted, among)
    return database.column(f"SELECT id {rows} ORDER BY id DESC", *values)


def page(
    database: Database, wanted: Filter, offset: int, limit: int, among: Iterable[int] | None = None
) -> tuple[list[int], int]:
    """Return a page of what `select` returns, and the total. A `limit` of 0 means no limit."""
    rows, values = _filtered(database, wanted, among)
    total = database.value(f"SELECT count(*) {rows}", *values)
    bounds = (min(limit or total, total), min(offset, total))
    return database.column(f"SELECT id {rows} ORDER BY id DESC LIMIT ? OFFSET ?", *values, *bounds), total


def readable_with_ids(database: Database, public_ids: Iterable[str]) -> set[int]:
    """Return the row ids of the notes with these public ids that the caller may read."""
    query = f"SELECT id FROM notes WHERE public_id IN {EACH} AND {database.caller.readable('+namespace')}"
    return set(database.column(query, listed(public_ids)))


def adjacent_turns(database: Database, note: int, at: float | None) -> list[AdjacentTurn]:
    """Return the turns just before and after a note in its session that held at `at`, or hold now."""
    query = (
        "SELECT notes.public_id, notes.position - own.position, notes.author, notes.text FROM notes AS own"
        " CROSS JOIN notes ON (notes.namespace, notes.session) = (own.namespace, own.session)"
        " AND notes.position IN (own.position - 1, own.position + 1)"
        f" WHERE own.id = ? AND {holding('notes', at)} ORDER BY 2"
    )
    return [AdjacentTurn(*row) for row in database.rows(query, note)]


def list_namespaces(database: Database) -> list[Namespace]:
    """Return the namespaces that the caller may read, each with the number of its notes that hold."""
    query = (
        f"SELECT name, mode, (SELECT count(*) FROM notes WHERE namespace = namespaces.id AND {holding('notes')})"
        f" FROM namespaces WHERE {database.caller.readable('id')} ORDER BY name"
    )
    rows = database.rows(query)
    writable = {name for name, *_ in rows if name in database.caller.writes and not write_refusal(database, name)}
    return [Namespace(name, NamespaceMode(mode), count, name in writable) for name, mode, count in rows]


def namespace_names(database: Database) -> list[str]:
    """Return the names of the namespaces that the caller may read."""
    return database.column(f"SELECT name FROM namespaces WHERE {database.caller.readable('id')}")


def require_namespace(database: Database, name: str) -> None:
    """Raise, with suggestions, unless the namespace exists and the caller may read it."""
    if name not in (known := namespace_names(database)):
        hint = "A namespace is created by the first note written to it."
        raise NotFound(f"There is no namespace {name!r}.", hint, get_close_matches(name, known))


def versions(database: Database, note: int) -> list[NoteVersion]:
    return _versions(database, "notes.id = ?", note)


def history(database: Database, note: Note) -> list[NoteVersion]:
    """Return the note's versions, along with those of every other value of its key."""
    if note.key is None:
        return versions(database, note.id)
    return _versions(database, f"{IN_NAMESPACE} AND key = ?", note.namespace, note.key)


def edit_times(database: Database, note: int) -> list[str]:
    """Return the times of the versions that someone wrote, by which other servers know them."""
    query = "SELECT at FROM note_versions WHERE note = ? AND NOT is_merge ORDER BY version"
    return [iso_time(at) for (at,) in database.rows(query, note)]


def vouched_texts(database: Database, vouches: Iterable[int]) -> dict[int, str]:
    """Return the text that each vouch was given for, if that version of its note is known."""
    query = (
        "SELECT vouches.id, text FROM vouches JOIN anchors ON anchors.id = anchor JOIN note_versions"
        f" ON note_versions.note = anchors.note AND version = note_version WHERE vouches.id IN {EACH}"
    )
    return database.mapping(query, listed(vouches))


def anchors_of_other_values(database: Database, anchor: int) -> list[int]:
    """Return the anchors of the other values that the key of an anchor's note has had, in the same repository."""
    query = (
        "SELECT theirs.id FROM anchors AS ours JOIN notes AS own ON own.id = ours.note"
        " JOIN notes AS other ON (other.namespace, other.key) = (own.namespace, own.key) AND other.id != own.id"
        " JOIN anchors AS theirs ON theirs.note = other.id AND theirs.repository = ours.repository WHERE ours.id = ?"
    )
    return database.column(query, anchor)


def acts(database: Database, note: int) -> list[Act]:
    query = "SELECT action, detail, author, client, at, covers FROM note_actions WHERE note = ? ORDER BY id"
    return [Act(*row[:-1], covers=tuple(json.loads(row[-1]))) for row in database.rows(query, note)]


def spanning(database: Database) -> set[int]:
    """Return the notes that have had anchors in several repositories."""
    return set(database.column("SELECT note FROM spanning_notes"))


def any_in_repository(database: Database, repository: int) -> bool:
    """Return whether the repository, or the namespace of its name, has a readable note that holds."""
    namesake = "SELECT namespaces.id FROM namespaces JOIN repositories USING (name) WHERE repositories.id = ?1"
    query = (
        f"SELECT 1 FROM notes WHERE repository = ?1 AND {visible(database)} UNION ALL"
        f" SELECT 1 FROM notes WHERE namespace = ({namesake}) AND +repository IS NULL AND {visible(database)} LIMIT 1"
    )
    return database.exists(query, repository)


def last_act(database: Database) -> int:
    """Return a number that grows with every change to any note, and with every erasure."""
    return database.value("SELECT max(seq) FROM sqlite_sequence WHERE name = 'note_actions'") or 0


def checked_text(text: str) -> str:
    """Return the text without a BOM and with LF line ends. Raise if it is empty or too long."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    if not text.strip():
        raise InvalidInput("The note's text is empty.")
    if len(text.strip()) > limits.NOTE_CHARS:
        raise LimitExceeded(f"A note may have at most {limits.NOTE_CHARS:,} characters.", "Split it into several.")
    return text


def default_namespace(database: Database, repository: Repository | None) -> str:
    """Return the namespace for a repository's notes. By default it has the repository's name, so all clones agree."""
    if repository is None:
        return DEFAULT_NAMESPACE
    return database.value("SELECT name FROM default_namespaces WHERE repository = ?", repository.id) or repository.name


def set_default_namespace(database: Database, repository: Repository, name: str) -> None:
    database.caller.require_write(name)
    with database.write() as connection:
        ensure_namespace(database, name)
        connection.execute("REPLACE INTO default_namespaces VALUES (?, ?)", (repository.id, name))


def ensure_namespace(database: Database, name: str) -> int:
    """Return the namespace's id, creating it if need be."""
    with database.write() as connection:
        if row := connection.execute("SELECT id FROM namespaces WHERE name = ?", (name,)).fetchone():
            return row[0]
        query = "INSERT INTO namespaces (name, created_at) VALUES (?, ?) RETURNING id"
        return connection.execute(query, (checked_namespace(name), time.time())).fetchall()[0][0]


def checked_namespace(name: str) -> str:
    if len(name) > limits.NAME_CHARS or not _NAMESPACE_NAME.fullmatch(name):
        allowed = "letters, digits and any of . : / @ + - _, starting with a letter or digit"
        hint = f"Use up to {limits.NAME_CHARS} {allowed}."
        raise InvalidInput(f"{name[: limits.NAME_CHARS]!r} cannot be the name of a namespace.", hint)
    return name


def namespace_mode(database: Database, name: str) -> NamespaceMode:
    """Return the namespace's mode. One that the caller may not read looks like one that does not exist yet."""
    row = database.row("SELECT mode FROM namespaces WHERE name = ?", name)
    return NamespaceMode(row[0]) if row and name in database.caller.reads else NamespaceMode.OPEN


def set_namespace_mode(database: Database, name: str, mode: NamespaceMode) -> None:
    database.caller.require_write(name)
    with database.write():
        database.execute("UPDATE namespaces SET mode = ? WHERE id = ?", mode, ensure_namespace(database, name))


def write_refusal(database: Database, name: str) -> str:
    """Return why the namespace's mode keeps the caller from writing, or nothing. Raise if the grant is missing."""
    database.caller.require_write(name)
    mode = NamespaceMode.OPEN if database.caller.is_at_least(Role.MAINTAINER) else namespace_mode(database, name)
    if mode is NamespaceMode.APPROVAL:
        return f"{name} takes notes by approval: save it in another namespace, then promote it"
    return f"{name} is closed to all but its maintainers" if mode is NamespaceMode.CLOSED else ""


def require_changeable(database: Database, name: str) -> None:
    if write_refusal(database, name):
        mode = namespace_mode(database, name)
        raise Forbidden(f"Only a maintainer may change the notes of {name}, whose mode is {mode}.")


def _filtered(database: Database, wanted: Filter, among: Iterable[int] | None) -> tuple[str, list[object]]:
    anchored = f"SELECT note FROM ({ANCHORS_OF_SPANNING}) WHERE repository = {wanted.repository or 0:d}"
    conditions = {
        f"(repository = ? OR repository IS NULL OR id IN ({anchored}))": wanted.repository,
        IN_NAMESPACE: wanted.namespace,
        "key = ?": wanted.key,
        "session = ?": wanted.session,
        "? IN (SELECT value FROM json_each(tags))": wanted.tag,
        "task_state = ?": wanted.task_state,
        "owner = ?": wanted.owner,
        "pinned = ?": wanted.pinned,
        "(kind != ? OR session IS NULL)": wanted.without_chunks and Kind.DOCUMENT,
        "kind = ?": wanted.kind,
        "author = ?": wanted.author,
        "instr(lower(text), lower(?))": wanted.containing,
        f"id IN {EACH}": among is not None and listed(among),
    }
    # Transcripts would drown the rest of a general listing.
    if among is None and not (wanted.namespace or wanted.kind or wanted.session or wanted.tag):
        conditions["instr(tags, ?) != 1"] = '["transcript",'
    given = {condition: value for condition, value in conditions.items() if value}
    state = f"NOT {holding('notes')}" if wanted.retired else holding("notes")
    where = " AND ".join([state, database.caller.readable("namespace"), *given])
    return f"FROM notes WHERE {where}", list(given.values())


def _change(
    database: Database, note: int, change: str, value: object, action: Action, actor: Actor, detail: str = ""
) -> None:
    """Apply an SQL `change` that ends in a WHERE clause, and record the action if the row changed."""
    with database.write() as connection:
        require_changeable(database, load(database, note).namespace)
        if connection.execute(f"UPDATE notes SET {change} AND id = ?", (value, note)).rowcount:
            record(database, note, action, actor, detail, _after_last_action(database, note, time.time()))


def _after_last_action(database: Database, note: int, at: float) -> float:
    """Return a time after the actions that a new one overrules, even if their server's clock was ahead."""
    query = f"SELECT max(at) FROM note_actions WHERE note = ? AND action IN {EACH}"
    last = database.value(query, note, listed(_ORDERED_ACTS))
    return at if last is None else max(at, last + MOMENT)


def _versions(database: Database, condition: str, *values: object) -> list[NoteVersion]:
    columns = ", ".join(f"kept.{name}" for name in NoteVersion.__struct_fields__[:-2])
    query = f"SELECT {columns}, public_id, kept.tags FROM notes JOIN note_versions AS kept ON note = notes.id"
    rows = database.rows(f"{query} WHERE {condition} ORDER BY kept.version", *values)
    return [NoteVersion(*row[:-1], tags=tuple(json.loads(row[-1]))) for row in rows]


def _where(database: Database, condition: str, *values: object) -> list[Note]:
    return [
        Note(*row[:-2], pinned=bool(row[-2]), tags=() if row[-1] == "[]" else tuple(json.loads(row[-1])))
        for row in database.rows(f"{_SELECT} WHERE {condition}", *values)
    ]


def _new_id(database: Database) -> str:
    while True:
        public_id = id_from(secrets.token_bytes(_ID_CHARS))
        if not database.exists("SELECT 1 FROM notes WHERE public_id = ?", public_id):
            return public_id
