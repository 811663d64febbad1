"""Turns a SCIP index into precise calls."""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import unquote

from ....core.errors import InvalidInput
from ...linking.layout import folders_above
from ..calls import PreciseCall, PreciseFile
from ..job import Job
from .documents import Reading, Symbol, Target, Use, read_against
from .wire import Index, read_document

_SETTINGS = ("tsconfig.json", "jsconfig.json", "go.mod")
"""Files that change what an import means."""
_COUNT_IN_BYTES = ("scip-go", "scip-clang")
"""Of the indexers that do not say how they count columns. The others count in UTF-16."""


class Converted(NamedTuple):
    folder: str
    """The folder of the repository that the index covers."""
    files: dict[str, PreciseFile]
    outdated: list[str]
    """Files that the indexer saw in another version."""


def convert(job: Job, index: Index) -> Converted:
    folder = _folder_of(index, job.indexed)
    documents: dict[str, bytes] = defaultdict(bytes)
    for relative, document in index.documents:
        if (path := _joined(folder, relative)) in job.indexed:
            documents[path] += document  # Protobuf merges messages that follow each other.
    tree = job.objects.tree(job.commit)
    encoding = "utf-8" if index.tool in _COUNT_IN_BYTES else "utf-16-le"
    contents = job.objects.blobs(tree[path].blob for path in documents)
    readings = {
        path: reading
        for (path, document), (_, content) in zip(documents.items(), contents, strict=True)
        if (reading := read_against(path, content, read_document(document), encoding))
    }
    return Converted(folder, _link(readings, job.indexed), sorted(documents.keys() - readings.keys()))


def _link(readings: Mapping[str, Reading], indexed: Collection[str]) -> dict[str, PreciseFile]:
    targets: dict[Symbol, set[Target]] = defaultdict(set)
    homes: dict[Symbol, set[str]] = defaultdict(set)
    for path, reading in readings.items():
        for symbol, reached in reading.defined.items():
            targets[symbol] |= reached
            homes[symbol].add(path)
    files = {}
    for path, reading in readings.items():
        # Python's indexers name one member of a union, and one of a function's conditional definitions.
        partial = reading.language == "python"
        calls = {call for use in reading.calls for call in _calls(use, targets.get(use.symbol), partial)}
        inputs = {home for symbol in reading.mentioned for home in homes.get(symbol, ())}
        settings = (posixpath.join(folder, name) for folder in folders_above(path) for name in _SETTINGS)
        inputs.update(file for file in settings if file in indexed)
        files[path] = PreciseFile(tuple(sorted(calls)), tuple(sorted(inputs - {path})))
    return files


def _calls(use: Use, targets: set[Target] | None, partial: bool) -> Iterator[PreciseCall]:
    if targets is not None:
        if partial and len({target.path for target in targets}) > 1:
            return  # Modules of one name in two source roots.
        yield from (PreciseCall(use.line, use.column, *target, partial) for target in targets)
    elif use.named and use.named.is_function:
        # Any package but the standard library may be a part of this repository that the index does not cover.
        yield PreciseCall(use.line, use.column, use.named.name, partial=partial or not use.named.is_standard)


def _folder_of(index: Index, paths: Collection[str]) -> str:
    relatives = {_joined("", relative) for relative, _ in index.documents}
    votes: Counter[str] = Counter()
    for path in paths:
        votes.update(folder for folder in folders_above(path) if path[len(folder) :].lstrip("/") in relatives)
    if not votes:
        raise InvalidInput(
            f"None of the files in the SCIP index, such as {index.documents[0][0]}, is in this commit.",
            "Use an index of this repository, and commit the sources.",
        )
    root = unquote(index.project_root).replace("\\", "/").rstrip("/")
    # The packages of a monorepo often have files of the same names.
    return max(sorted(votes), key=lambda folder: (root.endswith(f"/{folder}"), votes[folder], -len(folder)))


def _joined(folder: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(folder, relative.replace("\\", "/")))
