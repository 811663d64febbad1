"""What the rest of the server asks of recall. Importing this loads neither NumPy nor a model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...core.progress import Progress, silent
from ...memory.db.database import Database
from ..home import Home

if TYPE_CHECKING:
    from .index import RecallIndex


def await_searchable(home: Home, progress: Progress = silent) -> str:
    """Returns when every channel has every note. If there can be no vectors, it says why. Not inside a transaction."""
    return index_of(home).complete(progress)


def purge(home: Home) -> None:
    """Drops from memory what was erased or redacted. The database drops its own part in the same transaction."""
    index_of(home).purge()


def nearest(home: Home, database: Database, text: str, namespace: str, limit: int = 5) -> list[int]:
    """The notes that say much the same as `text`, closest first. It waits for nothing that is still loading."""
    from ...memory.recall.scope import Scope, kinds_named, namespaces_named

    return index_of(home).nearest(text, Scope(namespaces_named(database, namespace), kinds_named("")), limit)


def is_loaded(home: Home) -> bool:
    """Whether anything has needed the index, and so the model, since the server started."""
    from .index import RecallIndex

    return home.has(RecallIndex)


def index_of(home: Home) -> RecallIndex:
    from .index import RecallIndex

    return home.shared(RecallIndex)
