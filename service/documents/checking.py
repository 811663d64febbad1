"""Reading a commit's documents and running the checkers on their mentions. The work is done in child processes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from ...anchors.documents.model import Document, Drift, DriftKind
from ...anchors.documents.reading import is_document, markup_of
from ...anchors.documents.records import current_versions, is_instructions, is_record, reads_as_record, work_folders
from ...core import limits
from ...core.code import FileRole
from ...core.errors import Unavailable
from ...core.progress import Progress, silent
from ...indexer.cache import delete_database
from ...indexer.git.command import as_lines
from ...indexer.git.objects import GitObjects
from ...indexer.pool import PROCESS_LOST, even_batches
from ...indexer.source import CommitFiles, own_files
from ...indexer.version import documents_version
from ...memory.repositories import addresses
from ...memory.repositories.repositories import Repository
from ..home import Home
from . import tasks
from .codebase import Job
from .secrets import without_secrets
from .store import Table

T = TypeVar("T")

_FILES_AT_ONCE = 200
_GRAVITY = list(DriftKind)


@dataclass(frozen=True)
class Checked:
    """A commit in a repository's mirror, whose documents are to be checked."""

    home: Home
    repository: Repository
    commit: str
    head: str = ""
    """The real commit, if `commit` is made of uncommitted edits."""

    @property
    def objects(self) -> GitObjects:
        """A reader that stays out of submodules, whose documents are their own repositories' to check."""
        return self.home.mirror(self.repository).objects.own

    @cached_property
    def files(self) -> CommitFiles:
        return own_files(self.home.source(self.repository), self.commit)

    @cached_property
    def job(self) -> Job:
        has_facts = bool(self.home.graphs(self.repository).commits())
        source, cache = self.home.source(self.repository), cache_of(self.home, self.repository)
        return Job(source, cache, self.commit, has_facts, self.shallow_ends)

    @cached_property
    def shallow_ends(self) -> frozenset[str]:
        return frozenset(self.home.mirror(self.repository).shallow_ends())

    @cached_property
    def remotes(self) -> tuple[str, ...]:
        """The repository's own addresses, such as `github.com/acme/shop`."""
        known = addresses.of(self.home.database, self.repository.id)
        return tuple(found.address for found in known if not found.fork and not Path(found.address).is_absolute())


def cache_of(home: Home, repository: Repository) -> Path:
    """Return the file of the repository's cache. One of another version, or too large, is deleted."""
    file = home.folder(repository) / f"documents-{documents_version()}.sqlite"
    for found in file.parent.glob("documents-*.sqlite"):
        if found != file or found.stat().st_size > limits.DRIFT_CACHE_BYTES:
            delete_database(found)
    return file


def document_paths(checked: Checked) -> list[str]:
    """Return the documents that are the project's own, and whose paths do not mark them as records of the past."""
    files = checked.files
    paths = [path for path in files.entries if is_document(path) and path not in files.refused]
    own = (path for path in paths if files.selection.role(path, False) not in (FileRole.VENDORED, FileRole.GENERATED))
    current, work = current_versions(paths), work_folders(paths)
    return [path for path in own if not _is_ignored(checked, path, is_record(path, current) or _is_in(work, path))]


def documents_in(checked: Checked, paths: Iterable[str] | None = None) -> dict[str, Document]:
    """Return the documents that are checked, by path. `paths` narrows them down to some of `document_paths`."""
    paths = document_paths(checked) if paths is None else paths
    blobs = {path: checked.files.entries[path].blob for path in paths}
    if not blobs:
        return {}
    keys = {path: f"{blob} {markup_of(path)} {checked.remotes}" for path, blob in blobs.items()}
    table = Table[Document](checked.job.cache, "document", Document)
    known = table.get(keys.values())
    unread = list({key: (path, blobs[path]) for path, key in keys.items() if key not in known}.values())
    checked.objects.prefetch(blob for _, blob in unread)
    task = partial(tasks.read_documents, remotes=checked.remotes)
    read = {keys[path]: document for path, document in _in_batches(checked, task, unread)}
    table.put(read)
    known |= read
    found = {path: known[key] for path, key in keys.items() if key in known}
    return {path: read for path, read in found.items() if not _is_ignored(checked, path, reads_as_record(path, read))}


def check_documents(checked: Checked, documents: Mapping[str, Document], progress: Progress = silent) -> list[Drift]:
    """Return the findings in some of the commit's documents, or in some of their passages, in order."""
    mentioning = {
        path: [passage for passage in found.passages if passage.mentions] for path, found in documents.items()
    }
    if not any(mentioning.values()):
        return []
    progress("Checking documents", 0, 0)
    try:
        _warm_up(checked, mentioning)
        futures = [_submit(checked, tasks.check, checkers, mentioning) for checkers in tasks.CHECKERS]
        found = [finding for future in futures for finding in future.result()]
    except PROCESS_LOST:
        hint = "Name fewer documents, or leave out the files that `anchorline status` lists."
        raise Unavailable("A process died or ran out of time while checking the documents.", hint) from None
    found = without_secrets(checked.home.database, documents, found)
    return _with_subjects(checked, _gravest(f for f in found if not checked.files.selection.ignores_name(f.names)))


def in_order(findings: Iterable[Drift]) -> list[Drift]:
    """Sort findings by their place, with agents' instructions first."""
    return sorted(findings, key=lambda found: (not is_instructions(found.path), found.path, found.line, found.column))


def _gravest(findings: Iterable[Drift]) -> list[Drift]:
    """Keep the gravest finding on each name in a line, in order. Every place of a renamed one stays, for its fix."""
    on_name: dict[tuple[str, int, str], list[Drift]] = {}
    for finding in sorted(set(findings), key=lambda finding: (_GRAVITY.index(finding.kind), finding.column)):
        kept = on_name.setdefault((finding.path, finding.line, finding.names), [])
        if not kept or (kept[-1].kind is finding.kind is DriftKind.RENAMED and kept[-1].column != finding.column):
            kept.append(finding)
    return in_order(finding for kept in on_name.values() for finding in kept)


def _is_in(folders: tuple[str, ...], path: str) -> bool:
    return path.startswith(folders) and not is_instructions(path)


def _is_ignored(checked: Checked, path: str, by_default: bool) -> bool:
    verdict = checked.files.selection.ignores_document(path)
    return by_default if verdict is None else verdict


def _warm_up(checked: Checked, mentioning: tasks.Passages) -> None:
    """Have all processes share the reading of today's files, which each checker would otherwise do alone."""
    unread = _submit(checked, tasks.unread_blobs).result()
    checked.objects.prefetch(unread)
    history = _submit(checked, tasks.read_history) if len(unread) > _FILES_AT_ONCE else None
    _in_batches(checked, tasks.read_words, unread)
    _in_batches(checked, tasks.read_definitions, _submit(checked, tasks.unparsed_files, mentioning).result())
    if history:
        history.result()


def _submit(checked: Checked, task: Callable[..., T], *arguments: object) -> Future[T]:
    return checked.home.pool.submit(tasks.run, task, checked.job, *arguments, seconds=limits.DRIFT_SECONDS)


def _in_batches(checked: Checked, task: Callable[..., list[Any]], items: Sequence[Any]) -> list[Any]:
    """Run a task on batches of the items, and join its results. An item that kills a process has none."""
    batches = list(even_batches(checked.home.pool, items, _FILES_AT_ONCE))
    results = []
    while batches:
        futures = [_submit(checked, task, batch) for batch in batches]
        failed = []
        for batch, future in zip(batches, futures, strict=True):
            try:
                results += future.result()
            except PROCESS_LOST:
                failed += [batch[: len(batch) // 2], batch[len(batch) // 2 :]] if len(batch) > 1 else []
        batches = failed
    return results


def _with_subjects(checked: Checked, findings: list[Drift]) -> list[Drift]:
    """Give each finding its commit's subject. An uncommitted edit is no commit that the user knows."""
    edits = checked.commit if checked.head not in ("", checked.commit) else ""
    commits = {finding.commit for finding in findings if finding.commit and finding.commit != edits}
    arguments = ("log", "--no-walk", "--no-show-signature", "--encoding=UTF-8", "--format=%H %s", "--stdin")
    rows = checked.objects.run(*arguments, stdin=as_lines(commits)).decode(errors="replace") if commits else ""
    subjects = {commit: subject for commit, _, subject in (row.partition(" ") for row in rows.split("\n")[:-1])}
    return [
        replace(finding, subject=subjects[finding.commit])
        if finding.commit in subjects
        else replace(finding, commit=None)
        for finding in findings
    ]
