"""Keeps imported SCIP indexes, and applies them to any commit in which the code that they saw is unchanged."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from ....core.errors import InvalidInput
from ...git.objects import TreeEntry
from ..calls import Outcome, PreciseFile, PreciseProblem
from ..job import Job
from ..storage import digest, load, read_given, save
from .convert import convert
from .wire import read_index

_VERSIONS_KEPT = 5
"""For each indexer and folder, so that the index of a pull request does not displace that of the main branch."""


class _Import(Struct):
    tool: str
    files: dict[str, PreciseFile]
    blobs: dict[str, str]
    """Of the files, their inputs, and those that were outdated."""
    outdated: list[str]


def has_imports(job: Job) -> bool:
    return bool(_stored(job))


def import_index(job: Job, file: Path) -> None:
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


def apply_imports(job: Job) -> Outcome:
    """For each file, the newest import that still holds for it wins."""
    tree = job.objects.tree(job.commit)
    files: dict[str, PreciseFile] = {}
    outdated: set[str] = set()
    covered: set[str] = set()
    tools: set[str] = set()
    for stored in _stored(job):
        if imported := load(stored, _Import):
            spoiled = _spoiled(imported, tree)
            files = {path: file for path, file in imported.files.items() if path not in spoiled} | files
            outdated.update(set(imported.outdated) - spoiled)
            covered.update(imported.files, imported.outdated)
            tools.add(imported.tool)
    files = {path: file for path, file in files.items() if path in job.indexed}
    reason = "The SCIP index was made from another version of this file"
    problems = [PreciseProblem(path, reason) for path in sorted(outdated - files.keys())]
    summary = (
        f"the index from {' and '.join(sorted(tools))} holds for {len(files):,} of {len(covered & job.indexed):,} files"
    )
    return Outcome(files, summary, problems)


def _spoiled(imported: _Import, tree: Mapping[str, TreeEntry]) -> set[str]:
    """The changed files, and all that use them at any remove: an inferred type can come from far away."""
    users: dict[str, list[str]] = defaultdict(list)
    for path, file in imported.files.items():
        for used in file.inputs:
            users[used].append(path)
    waiting = [path for path, blob in imported.blobs.items() if path not in tree or tree[path].blob != blob]
    spoiled: set[str] = set()
    while waiting:
        if (path := waiting.pop()) not in spoiled:
            spoiled.add(path)
            waiting += users[path]
    return spoiled


def _stored(job: Job) -> list[Path]:
    """The newest first."""
    return sorted((job.folder / "scip").glob("[0-9]*"), reverse=True)
