"""The Kùzu database that holds exactly one commit's graph.

A lone snapshot is such a database already. Any other graph is merged into one when it is first queried, which is kept
under the name of the graph's top layer, and collected with that layer.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from ...core.code import EdgeKind, FileGraph
from ...core.errors import Unavailable
from ...core.progress import Progress, silent
from ...indexer.pool import PROCESS_LOST, Pool
from ..queries.symbols import definitions_of
from ..store.database import DATABASE_FILE, DatabaseWriter
from ..store.files import SEAL, checksums, delete, entries
from ..store.graph_store import GraphStore
from ..store.snapshot import Snapshot
from ..store.view import GraphView
from .runner import GraphGone

MERGED_KEPT = 4
"""How many merged databases a repository keeps. Each uncommitted edit makes another."""

_DECLARATIONS_AT_ONCE = 100_000
# A symbol with no kind is a target that the snapshot does not hold.
_EDGE_TO_REDIRECT = (
    "MATCH (target:Symbol)<-[]-(:Symbol) WHERE target.kind IS NULL OR target.declaration RETURN 1 LIMIT 1"
)
_DROP_MISSING_TARGETS = "MATCH (target:Symbol) WHERE target.kind IS NULL DETACH DELETE target"


def database_of(store: GraphStore, view: GraphView, progress: Progress = silent) -> Path:
    """Return the folder of a database that holds exactly the view's graph, merging the layers if need be."""
    snapshot = view.snapshot
    if isinstance(snapshot, Snapshot) and not view.overlays and not snapshot.database.rows(_EDGE_TO_REDIRECT):
        return store.folder / "snapshots" / snapshot.name
    folder = store.folder / "merged" / view.layers[-1].name
    with suppress(OSError):
        if (folder / SEAL).read_bytes() == checksums([folder / DATABASE_FILE]):
            os.utime(folder)
            return folder
    progress("Preparing the graph for Cypher", 0, 0)
    # In a process of its own, so that no other question waits for it, and its memory is given back.
    with Pool(1) as pool:
        try:
            return pool.submit(merge, store.folder, store.version, view.commit).result()
        except PROCESS_LOST:
            raise Unavailable("The process that prepares the graph died, perhaps for want of memory.") from None


def merge(store_folder: Path, version: str, commit: str) -> Path:
    """Write a commit's graph as one database, delete the least recently used others, and return its folder."""
    store = GraphStore(store_folder, version)
    if (view := store.open(commit)) is None:
        raise GraphGone("The graph was damaged or collected while it was being read.", "Run the command again.")
    merged = store.folder / "merged" / view.layers[-1].name
    with store.building() as folder, closing(DatabaseWriter(folder)) as database:
        for number, file in enumerate(_with_edges_to_definitions(view)):
            database.add(number, file)
        database.load(afterwards=[_DROP_MISSING_TARGETS])
        (folder / SEAL).write_bytes(checksums([folder / DATABASE_FILE]))
        delete(merged)
        folder.rename(merged)
    with suppress(FileNotFoundError):  # Collection may be deleting them too.
        for old in sorted(entries(merged.parent), key=lambda other: other.stat().st_mtime_ns)[:-MERGED_KEPT]:
            delete(old)
    return merged


def _with_edges_to_definitions(view: GraphView) -> Iterator[FileGraph]:
    """Yield the files, with each use of a declaration redirected to its only definition, as `callers` reports it."""
    declarations = (symbol for path in view.files for symbol in view.symbols(path) if symbol.declaration)
    definitions: dict[str, str] = {}
    while batch := list(islice(declarations, _DECLARATIONS_AT_ONCE)):
        definitions |= {
            declared: found[0].id for declared, found in definitions_of(view, batch).items() if not found[1:]
        }
    for file in view.file_graphs():
        edges = (
            replace(edge, target=definitions[edge.target])
            if edge.target in definitions and edge.kind is not EdgeKind.DEFINES
            else edge
            for edge in file.edges
        )
        yield replace(file, edges=list(dict.fromkeys(edges)))
