"""Imported SCIP indexes, which apply to any commit in which the code that they saw is unchanged."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from ....core.errors import InvalidInput
from ...git.objects import TreeEntry
from ..records import PassResult, PreciseFile, PreciseJob, PreciseProblem
from ..storage import digest, load, read_given, save
from .convert import convert
from .wire import read_index

_VERSIONS_KEPT = 5
"""How many are kept for each indexer and folder, so that a pull request's does not displace main's."""


class _Import(Struct):
    tool: str
    files: dict[str, PreciseFile]
    blobs: dict[str, str]
    """The blob of each file, of each of their inputs, and of each outdated file."""
    outdated: list[str]


def has_imports(job: PreciseJob) -> bool:
    return bool(_stored(job))


def import_index(job: PreciseJob, file: Path) -> None:
    """Convert the SCIP index in `file` for the job's commit, and store the result."""
    index = read_index(read_given(file))
    folder, files, outdated = convert(job, index)
    if len(outdated) > len(files):
        raise InvalidInput(
            f"The SCIP index was made from other code than commit {job.commit[:12]}: {outdated[0]} differs.",
            "Commit your edits, or run the indexer again.",
        )
    tree = job.objects.tree(job.commit)
    paths = {*files, *outdated, *(path for file in files.values() for path in file.inputs)}
    imported = _Import(index.tool or "SCIP", files, {path: tree[path].blob for path in paths}, outdated)
    series = digest((index.tool, folder))
    save(job.folder / "scip" / f"{time.time_ns()}-{series}-{job.commit}", imported)
    _, *older = (file for file in _stored(job) if series in file.name)
    others = [file for file in older if not file.name.endswith(job.commit)]
    for file in set(older) - set(others[: _VERSIONS_KEPT - 1]):
        file.unlink()


def apply_imports(job: PreciseJob) -> PassResult:
    """Return, for each file, the calls of the newest import that still holds for it."""
    tree = job.objects.tree(job.commit)
    files: dict[str, PreciseFile] = {}
    outdated: set[str] = set()
    covered: set[str] = set()
    tools: set[str] = set()
    for stored in _stored(job):
        if imported := load(stored, _Import):
            invalid = _invalidated(imported, tree)
            files = {path: file for path, file in imported.files.items() if path not in invalid} | files
            outdated.update(set(imported.outdated) - invalid)
            covered.update(imported.files, imported.outdated)
            tools.add(imported.tool)
    files = {path: file for path, file in files.items() if path in job.indexed}
    reason = "The SCIP index was made from another version of this file"
    problems = [PreciseProblem(path, reason) for path in sorted(outdated - files.keys())]
    names, total = " and ".join(sorted(tools)), len(covered & job.indexed)
    return PassResult(files, f"the index from {names} holds for {len(files):,} of {total:,} files", problems)


def _invalidated(imported: _Import, tree: Mapping[str, TreeEntry]) -> set[str]:
    """Return the changed files and all that use them, however indirectly: an inferred type can come from far away."""
    users: dict[str, list[str]] = defaultdict(list)
    for path, file in imported.files.items():
        for used in file.inputs:
            users[used].append(path)
    waiting = [path for path, blob in imported.blobs.items() if path not in tree or tree[path].blob != blob]
    invalid: set[str] = set()
    while waiting:
        if (path := waiting.pop()) not in invalid:
            invalid.add(path)
            waiting += users[path]
    return invalid


def _stored(job: PreciseJob) -> list[Path]:
    """Return the files of the stored imports, the newest first."""
    return sorted((job.folder / "scip").glob("[0-9]*"), reverse=True)
