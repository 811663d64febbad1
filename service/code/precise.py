"""Running the precise passes on an indexed commit, and publishing their edges in place of the fast ones."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from ...core.code import GraphUpdate
from ...core.errors import Unavailable
from ...core.progress import Progress, silent
from ...graph.store.view import GraphView
from ...indexer.pipeline import merge_precise
from ...indexer.pool import PROCESS_LOST, Pool
from ...indexer.precise.children import BackgroundPool
from ...indexer.precise.clang.bundle import choose_build, has_build
from ...indexer.precise.passes import run_passes
from ...indexer.precise.records import PreciseFile, PreciseJob, PreciseProblem
from ...indexer.precise.scip.imports import has_imports, import_index
from ...indexer.precise.storage import load, save
from ...memory.repositories import queued_jobs, repositories
from ..home import Home
from .resolving import Revision


@dataclass(frozen=True)
class PreciseInputs:
    """The paths on the server that a pass reads. A database or an index is remembered for later commits."""

    checkout: Path | None = None
    compile_commands: str = ""
    scip: str = ""


class PreciseStatus(Struct):
    state: Literal["none", "running", "done"]
    detail: str
    files: Annotated[int, Meta(description="How many files have precise edges.")] = 0
    problems: Annotated[list[PreciseProblem], Meta(description="What kept its fast edges, and why.")] = []


def run_precise(home: Home, revision: Revision, inputs: PreciseInputs, progress: Progress = silent) -> None:
    """Run the passes and publish their edges. Only refused `inputs` raise; `precise_status` lists later problems."""

    def watched(stage: str, done: int, total: int) -> None:
        if is_outdated(home, revision):
            raise _Outdated
        progress(stage, done, total)

    job = _job(home, revision, inputs.checkout)
    with _turn(home, revision, awaited=progress is not silent) as pool, suppress(_Outdated):
        _accept(home, pool, job, inputs, progress)
        files, summary, problems = run_passes(pool, job, watched)
        watched("Linking", 0, 0)
        _publish(home, pool, revision, files, progress)
        record_report(home, revision, summary, len(files), problems)


def has_inputs_here(home: Home, revision: Revision) -> bool:
    """Return whether the pass would use a compile database or a SCIP index that no other machine has."""
    job = _job(home, revision, None)
    return has_imports(job) or has_build(job)


def drop_precise(home: Home, revision: Revision) -> None:
    """Take a commit back to its fast edges."""
    _report_file(home, revision).unlink(missing_ok=True)
    _publish(home, home.pool, revision, {}, silent)


def precise_status(home: Home, revision: Revision) -> PreciseStatus:
    files = len(revision.graph.precise_digests())
    is_queued = ("precise", revision.repository.id, revision.head) in home.background.unfinished()
    owed = queued_jobs.every(home.database, revision.repository)
    is_queued |= any((job.kind, job.subject) == ("precise", revision.branch) and not job.attempts for job in owed)
    if is_queued or revision.head in list(home.state(revision.repository).precise_runs.values()):
        return PreciseStatus("running", "Fast edges answer until it is done.", files)
    if report := load(_report_file(home, revision), PreciseStatus):
        return PreciseStatus(report.state, report.detail, files, report.problems)
    return PreciseStatus("none", "It has not run on this commit; `anchorline index --precise` runs it.", files)


def is_outdated(home: Home, revision: Revision) -> bool:
    """Return whether the pass was turned off, or the branch has moved on."""
    if repositories.get(home.database, revision.repository.id).precise is False:
        return True
    newest = repositories.branch_commit(home.database, revision.repository, revision.branch)
    return bool(revision.branch) and newest not in (None, revision.head)


def publish_if_unchanged(home: Home, revision: Revision, before: GraphView, update: GraphUpdate) -> bool:
    """Publish an update made on `before`, unless other precise edges came since. Return whether it was."""
    if not update.files:
        return True
    graphs = home.graphs(revision.repository)
    with home.lock(revision.repository):
        base = graphs.open(revision.commit)
        # A submodule that has arrived since is no longer among the files with problems.
        if base is None or (base.precise_digests(), base.problem_files) != (
            before.precise_digests(),
            before.problem_files,
        ):
            return False
        graphs.publish(revision.commit, update, base)
        return True


def record_report(home: Home, revision: Revision, summary: str, files: int, problems: list[PreciseProblem]) -> None:
    """Store the outcome for `precise_status`, and delete the reports of commits that have no graph any more."""
    detail = f"{summary}." if summary else "There is no C or C++, no SCIP index, and nothing for pyrefly to read."
    file = _report_file(home, revision)
    save(file, PreciseStatus("done" if summary else "none", detail, files, problems))
    indexed = set(home.graphs(revision.repository).commits())
    for other in file.parent.iterdir():
        if other.name not in indexed:
            other.unlink(missing_ok=True)


class _Outdated(Exception):
    """The pass was turned off, or the branch has moved on. The next run will find the units that were done."""


@contextmanager
def _turn(home: Home, revision: Revision, *, awaited: bool) -> Iterator[Pool]:
    """Wait for the repository's other precise passes, and yield processes of this pass's own."""
    state = home.state(revision.repository)
    with BackgroundPool(home.pool.size, awaited=awaited) as pool:  # It starts no process before its first task.
        state.precise_runs[pool] = revision.head
        try:
            with state.precise_lock:
                yield pool
        finally:
            del state.precise_runs[pool]


def _job(home: Home, revision: Revision, checkout: Path | None) -> PreciseJob:
    source = revision.repository.source
    indexed = frozenset(path for path, file in revision.graph.files.items() if not file.skipped)
    checkout = checkout or (Path(source) if Path(source).is_absolute() else None)
    return PreciseJob(revision.objects, revision.commit, indexed, _folder(home, revision), checkout)


def _accept(home: Home, pool: Pool, job: PreciseJob, inputs: PreciseInputs, progress: Progress) -> None:
    """Read the compile database and the SCIP index, and keep them for this commit and later ones."""
    try:
        if inputs.compile_commands:
            progress("Reading the compile database", 0, 0)
            file = Path(inputs.compile_commands)
            pool.submit(choose_build, job, file, file.is_relative_to(home.path / "derived")).result()
        if inputs.scip:
            progress("Reading the SCIP index", 0, 0)
            pool.submit(import_index, job, Path(inputs.scip)).result()
    except (MemoryError, *PROCESS_LOST):
        raise Unavailable("The process that read the file died, perhaps for want of memory.") from None


def _publish(home: Home, pool: Pool, revision: Revision, files: Mapping[str, PreciseFile], progress: Progress) -> None:
    """Merge the precise edges into the graph. Linking runs outside the lock, so a fast index hardly waits."""
    repository, graphs = revision.repository, home.graphs(revision.repository)
    while before := graphs.open(revision.commit):
        update = merge_precise(pool, home.source(repository), before, files, progress)
        if publish_if_unchanged(home, revision, before, update):
            return


def _report_file(home: Home, revision: Revision) -> Path:
    return _folder(home, revision) / "reports" / revision.head


def _folder(home: Home, revision: Revision) -> Path:
    return home.folder(revision.repository) / "precise"
