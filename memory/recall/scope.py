"""Which notes a question may see. No other has any effect on its answer, not even through statistics."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from ...core.errors import InvalidInput
from ..db.database import Database
from ..notes import notes
from ..notes.notes import KINDS, ORDINARY_KINDS, Kind


class Scope(NamedTuple):
    namespaces: frozenset[int]
    kinds: frozenset[Kind]
    at: float | None = None
    """None is now."""

    def condition(self) -> str:
        """SQL without parameters, about the table `notes`."""
        kinds = ", ".join(f"'{kind}'" for kind in self.kinds)
        return f"+notes.namespace IN ({', '.join(map(str, self.namespaces))}) AND notes.kind IN ({kinds})"


def namespaces_named(database: Database, written: str, unless_named: Collection[str] = ()) -> frozenset[int]:
    """Those that the caller may read of `a,b` or `team/*`. If nothing is written, all but `unless_named`."""
    patterns = _listed(written)
    for name in patterns:
        if not name.endswith("*"):
            notes.require_namespace(database, name)
    starts = tuple(pattern[:-1] for pattern in patterns if pattern.endswith("*"))
    with database.read() as connection:
        rows = connection.execute(f"SELECT id, name FROM namespaces WHERE {database.caller.readable('id')}")
        if not patterns:
            return frozenset(number for number, name in rows if name not in unless_named)
        return frozenset(number for number, name in rows if name in patterns or name.startswith(starts))


def kinds_named(written: str) -> frozenset[Kind]:
    names = _listed(written.lower()) or ORDINARY_KINDS
    if unknown := set(names) - KINDS - {"all"}:
        raise InvalidInput(f"{min(unknown)!r} is not a kind of note.", f"Choose from {', '.join(Kind)}, or say all.")
    return KINDS if "all" in names else frozenset(map(Kind, names))


def _listed(written: str) -> list[str]:
    return [name.strip() for name in written.split(",") if name.strip()]
