"""The source text of versions, stored once each. With it, a note is judged without git."""

from __future__ import annotations

import sqlite3
import zlib
from collections.abc import Iterable
from hashlib import blake2b

import msgspec
from msgspec import Struct

from ..anchors.model import Place, Version
from .rows import EACH, listed


class CodeText(Struct):
    """Every field of a `Version` but its place, which changes far more often."""

    fields: dict[str, object]

    def at(self, place: Place) -> Version:
        return msgspec.convert(self.fields | {"place": place}, Version)


def save(connection: sqlite3.Connection, version: Version) -> int:
    fields = msgspec.to_builtins(version)
    del fields["place"]
    content = msgspec.json.encode(fields)
    digest = blake2b(content, digest_size=16).digest()
    if row := connection.execute("SELECT id FROM code_texts WHERE digest = ?", (digest,)).fetchone():
        return row[0]
    query = "INSERT INTO code_texts (digest, content) VALUES (?, ?) RETURNING id"
    return connection.execute(query, (digest, zlib.compress(content, 1))).fetchall()[0][0]


def load(connection: sqlite3.Connection, codes: Iterable[int]) -> dict[int, CodeText]:
    rows = connection.execute(f"SELECT id, content FROM code_texts WHERE id IN {EACH}", (listed(codes),))
    return {code: CodeText(msgspec.json.decode(zlib.decompress(content))) for code, content in rows}
