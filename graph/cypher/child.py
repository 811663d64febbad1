"""The process that answers one Cypher query: a `Query` comes on stdin, and a `Reply` goes to stdout.

Three things keep a query to reading the graph. Kùzu's parser must accept it as a query with no LOAD or CALL clause. The
database is open read-only. And once it is open, the process can open no other file or socket.
"""

from __future__ import annotations

import math
import re
import resource
import signal
import sys
from contextlib import suppress
from decimal import Decimal
from enum import Enum, auto
from pathlib import Path
from typing import Any

import msgspec

from ..store.database import DATABASE_FILE, INTERNAL_PROPERTIES, address_space, connect, prepare

_ONLY_READING = "a query may only read the graph, with MATCH, WITH, UNWIND and RETURN."
# Every way out of the graph that the grammar allows inside a query begins with one of these words.
_WAY_OUT = re.compile("(loa)d|(cal)l", re.IGNORECASE | re.ASCII)
# Kùzu parses several statements but will not prepare them, so after this line nothing is bound or run. And only the
# clauses of a query can follow UNWIND, which rules out COPY, EXPORT, IMPORT, ATTACH, INSTALL and all other statements.
_PROBE = "RETURN 1; UNWIND [] AS probe\n"
_SEVERAL_STATEMENTS = "do not support prepare multiple statements"
_POSITION = re.compile(r"\(line: (\d+), offset: (\d+)\)")
# This only chooses the words of a refusal.
_REFUSED_WORD = re.compile(
    r"\s*(alter|attach|begin|call|checkpoint|comment|commit|copy|create|detach|drop|explain|export|force|import|install"
    r"|load|profile|rollback|uninstall|update|use)\b",
    re.IGNORECASE,
)
_OUT_OF_MEMORY = re.compile("^Buffer manager exception|^std::bad_alloc")
_MESSAGE_CHARS = 300


class Query(msgspec.Struct):
    """A query with its limits."""

    folder: str
    text: str
    seconds: int
    memory_bytes: int
    rows: int
    answer_bytes: int


class Failure(Enum):
    INVALID = auto()
    MEMORY = auto()
    ROWS = auto()
    SIZE = auto()
    UNREADABLE = auto()


class Reply(msgspec.Struct):
    columns: list[str] = []
    rows: list[Any] = []
    failure: Failure | None = None
    message: str = ""


def main() -> None:
    query = msgspec.json.decode(sys.stdin.buffer.read(), type=Query)
    # The alarm kills this process whatever Kùzu is doing, and even if the server is gone.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(query.seconds)
    sys.stdout.buffer.write(msgspec.json.encode(_reply(query)))


def open_confined(folder: Path, memory_bytes: int) -> Any:
    """Return a read-only connection, after which this process can open nothing else and grow only so far."""
    size = (folder / DATABASE_FILE).stat().st_size
    # Half is for Kùzu's buffer pool and half for the heap. The limit also counts address space that is only reserved.
    most = address_space(size) + memory_bytes
    with suppress(ValueError):  # The server was started with less, or the system has no such limit.
        resource.setrlimit(resource.RLIMIT_DATA, (most, most))
    _, connection = connect(folder, size, memory_bytes // 2)
    # Kùzu imports the modules for such values on first use, which would be too late.
    connection.execute("RETURN gen_random_uuid(), CAST(1 AS INT128), interval('1 day'), current_timestamp()").get_all()
    for kind in (resource.RLIMIT_NOFILE, resource.RLIMIT_FSIZE, resource.RLIMIT_CORE):
        resource.setrlimit(kind, (0, 0))
    return connection


def _reply(query: Query) -> Reply:
    try:
        connection = open_confined(Path(query.folder), query.memory_bytes)
    except (OSError, RuntimeError) as error:
        return Reply(failure=Failure.UNREADABLE, message=_sentence(str(error)))
    if refusal := _refusal(connection, query.text):
        return Reply(failure=Failure.INVALID, message=refusal)
    try:
        # Unlike plain text, a prepared statement cannot be several.
        return _read(connection.execute(prepare(connection, query.text)), query)
    except Exception as error:  # Kùzu raises errors of many types, also while it converts a value.
        if isinstance(error, MemoryError) or _OUT_OF_MEMORY.match(str(error)):
            return Reply(failure=Failure.MEMORY)
        return Reply(failure=Failure.INVALID, message=_in_words(str(error)))


def _refusal(connection: Any, text: str) -> str:
    """Return why a text is not a query that only reads the graph, or an empty string if it is.

    Kùzu parses a copy in which every "load" and "call" is misspelled. That changes nothing in a string, a comment or a
    name, but breaks a clause. The text itself cannot be tried, since merely planning a LOAD FROM opens its file.
    """
    # Parameters are broken in the same way, because Kùzu would silently run the query without their values.
    misspelled = _WAY_OUT.sub(r"\1\2_", text).replace("$", "#")
    problem = prepare(connection, _PROBE + misspelled).get_error_message()
    if problem.startswith("Connection Exception") and _SEVERAL_STATEMENTS in problem:
        return ""
    if not (position := _POSITION.search(problem)):
        return _in_words(problem)
    line, offset = int(position[1]) - _PROBE.count("\n"), int(position[2])
    rest = text.split("\n")[line - 1][offset:]
    if word := _REFUSED_WORD.match(rest):
        return f"{word[1].upper()} is not allowed here: {_ONLY_READING}"
    near = f"at {rest.strip()[:40]!r}" if rest.strip() else "where it ends"
    return f"The query is not valid Cypher at line {line}, column {offset + 1}, {near}."


def _read(result: Any, query: Query) -> Reply:
    if result.get_num_tuples() > query.rows:
        return Reply(failure=Failure.ROWS)
    rows, size = [], 0
    for row in result:
        rows.append(encoded := msgspec.Raw(msgspec.json.encode(_as_json(row))))
        size += len(encoded)
        if size > query.answer_bytes:
            return Reply(failure=Failure.SIZE)
    return Reply(result.get_column_names(), rows)


def _as_json(value: Any) -> Any:
    """Convert what JSON has no plain form for. msgspec itself writes times in ISO 8601, and blobs in Base64."""
    match value:
        # Kùzu's fork writes these keys in capitals.
        case {"_label": label, "_id": _} | {"_LABEL": label, "_ID": _}:
            # A pattern that allows several labels gives a null for each property that only the others have.
            shown = (name for name in value if not name.startswith("_") and name not in INTERNAL_PROPERTIES)
            return {"label": label} | {name: _as_json(value[name]) for name in shown if value[name] is not None}
        case {"_nodes": nodes, "_rels": relationships} | {"_NODES": nodes, "_RELS": relationships}:
            return {"nodes": _as_json(nodes), "relationships": _as_json(relationships)}
        case dict():
            return {str(key): _as_json(item) for key, item in value.items()}
        case list():
            return [_as_json(item) for item in value]
        case float() if not math.isfinite(value):
            return str(Decimal(value))
        case Decimal() if value == value.to_integral_value():
            return int(value)
        case Decimal() if value == Decimal(repr(float(value))):
            return float(value)
    return value


def _in_words(problem: str) -> str:
    """Turn an error of Kùzu's into one sentence."""
    if problem.startswith("Connection"):
        if _SEVERAL_STATEMENTS in problem:
            return "Give one query at a time."
        if "read-only" in problem:
            return f"Writing is not allowed: {_ONLY_READING}"
    return f"The query failed: {_sentence(problem)}"


def _sentence(problem: str) -> str:
    first_line = re.sub(r"^[\w ]+ exception: ", "", problem.partition("\n")[0])
    return first_line[:_MESSAGE_CHARS].removesuffix(" Expected:").rstrip(" .:") + "."


if __name__ == "__main__":
    main()
