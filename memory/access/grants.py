"""Which namespaces and repositories each account was given."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from ...core import limits
from ...core.errors import InvalidInput, LimitExceeded
from ..db.database import EACH, Database, listed

EVERY_USER = 0
_KINDS = ("read", "write", "repo")
_PATTERN = re.compile(r"\*|\w[\w.:/@+-]*\*?")


class Grants(NamedTuple):
    read: list[str]
    write: list[str]
    repos: list[str]


def give(database: Database, account: int, given: Grants) -> None:
    with database.write() as connection:
        connection.executemany("INSERT OR IGNORE INTO grants VALUES (?, ?, ?)", _rows(account, given))
        if sum(map(len, held_by(database, [account]))) > limits.GRANTS:
            hint = "A pattern such as team/* stands for many names."
            raise LimitExceeded(f"One user or token may have at most {limits.GRANTS} grants.", hint)


def take(database: Database, account: int, given: Grants) -> None:
    query = "DELETE FROM grants WHERE account = ? AND kind = ? AND pattern = ?"
    with database.write() as connection:
        for row in _rows(account, given):
            # Silence here would let someone believe that a right was gone.
            if not connection.execute(query, row).rowcount:
                hint = "Name a grant just as it was given; `anchorline user list` and `token list` show them."
                raise InvalidInput(f"There is no grant --{row[1]} {row[2]} to take away.", hint)


def held_by(database: Database, accounts: Iterable[int]) -> Grants:
    query = f"SELECT DISTINCT kind, pattern FROM grants WHERE account IN {EACH} ORDER BY pattern"
    with database.read() as connection:
        rows = connection.execute(query, (listed(accounts),)).fetchall()
    return Grants(*([pattern for its_kind, pattern in rows if its_kind == kind] for kind in _KINDS))


def _rows(account: int, given: Grants) -> list[tuple[int, str, str]]:
    rows = [(account, kind, one) for kind, patterns in zip(_KINDS, given, strict=True) for one in sorted(set(patterns))]
    for _, _, pattern in rows:
        if not _PATTERN.fullmatch(pattern):
            raise InvalidInput(f"{pattern!r} is neither a name nor the start of one followed by *.")
    return rows
