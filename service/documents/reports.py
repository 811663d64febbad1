"""A commit's findings, stored and brought up to date by looking again only at what a diff touches."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from posixpath import basename, dirname, splitext
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from ...anchors.documents.model import Document, Drift, DriftKind, Passage
from ...anchors.documents.reading import is_document
from ...anchors.documents.records import version_folder
from ...core.progress import Progress, silent
from ...indexer.selection import SETTINGS_FILE
from ...memory.repositories.repositories import Repository
from ..home import Home
from ..staleness.ancestry import changes_between
from . import tasks
from .checking import Checked, cache_of, check_documents, document_paths, documents_in, in_order
from .store import Table
from .touches import names_touched

_REPORTS_KEPT = 100
_ANCESTORS_TRIED = 500
_SHALLOW = (
    "This clone is shallow, so what was removed or changed before its first commit cannot be found."
    " `git fetch --unshallow` fetches the rest."
)


class Report(Struct, frozen=True):
    findings: list[Drift]
    documents: int
    """How many documents were checked."""
    mentions: int
    notices: list[str]
    """What could not be checked, in words."""


def report_on(checked: Checked, progress: Progress = silent) -> Report:
    """Return the findings in all of a commit's documents. Callers that meet a repository's first check wait for it."""
    home, repository = checked.home, checked.repository
    with nullcontext() if has_report(home, repository) else home.state(repository).first_report_lock:
        return _report_on(checked, progress)


def _report_on(checked: Checked, progress: Progress) -> Report:
    table, key = _reports(checked.home, checked.repository), _key(checked, checked.commit, checked.head)
    if stored := table.get([key]).get(key):
        return stored
    if checked.head not in ("", checked.commit):
        earlier = checked.head, _report_on(Checked(checked.home, checked.repository, checked.head), progress)
    else:
        earlier = _nearest_report(checked, table)
    documents = documents_in(checked)
    if earlier is None:
        findings = check_documents(checked, documents, progress)
    else:
        touched = _touched(checked, earlier[0], documents, earlier[1].findings)
        kept = _outside(earlier[1].findings, documents, touched)
        findings = in_order([*kept, *check_documents(checked, touched.documents, progress)])
    report = summed_up(checked, documents, findings)
    table.put({key: report})
    table.delete(table.newest_keys()[_REPORTS_KEPT:])
    return report


def summed_up(checked: Checked, documents: Mapping[str, Document], findings: list[Drift]) -> Report:
    """Return the report of the findings in some of a commit's documents."""
    mentions = sum(len(passage.mentions) for document in documents.values() for passage in document.passages)
    notices = [_SHALLOW] if mentions and checked.shallow_ends else []
    if problem := checked.files.settings_problem:
        notices.append(f"{SETTINGS_FILE}: {problem}")
    notices += (f"{path} is not checked: {found.problem}" for path, found in documents.items() if found.problem)
    return Report(findings, len(documents), mentions, notices)


def has_report(home: Home, repository: Repository) -> bool:
    """Return whether the repository's documents have been checked before, so that a report will be quick."""
    return bool(_reports(home, repository).newest_keys())


def caused_since(checked: Checked, base: str) -> list[Drift]:
    """Return the findings that a commit has and `base` had not. One that only moved is not among them."""
    if base == checked.commit or not document_paths(checked):
        return []
    found = check_documents(checked, _touched(checked, base, documents_in(checked)).documents)
    if not found:
        return []
    before, names = Checked(checked.home, checked.repository, base), {finding.names for finding in found}
    naming = _narrowed(documents_in(before), lambda _, passage: any(name in passage.text for name in names))
    earlier = check_documents(before, naming)
    # Those in the same document are paired first, and the rest may have moved.
    for key in (lambda finding: (finding.path, _fault(finding))), _fault:
        found, earlier = _unpaired(found, earlier, key), _unpaired(earlier, found, key)
    return found


class _Touched(Struct):
    documents: dict[str, Document]
    """The passages to check again."""
    paths: Collection[str]
    """The documents all of whose earlier findings are void."""


def _touched(checked: Checked, base: str, documents: Mapping[str, Document], known: Sequence[Drift] = ()) -> _Touched:
    """Return the passages whose findings may differ from those at `base`, which has the `known` ones."""
    changes = changes_between(checked.objects, base, checked.commit) or []
    paths = {path for change in changes for path, _ in change.sides}
    if any(path == SETTINGS_FILE or path.endswith(".gitignore") for path in paths):
        return _Touched(dict(documents), documents)
    if any(len(change.sides) == 1 and is_document(change.sides[0][0]) for change in changes):
        paths.update(filter(version_folder, documents))  # Another version may have been the current one.
    # A name that was renamed is now about its successor.
    successors: dict[tuple[str, int], list[str]] = {}
    lost = {finding.names for finding in known}
    for finding in known:
        successors.setdefault((finding.path, finding.line), []).append(finding.now or "")

    def names_in(path: str, passage: Passage) -> set[str]:
        names = {name for found in passage.mentions for name in (found.target, found.within)}
        for line in {found.line for found in passage.mentions}:
            names.update(successors.get((path, line), ()))
        return names - {""}

    edited = {name for path in paths for name in (basename(path), splitext(basename(path))[0], basename(dirname(path)))}
    names = {name for path, found in documents.items() for p in found.passages for name in names_in(path, p)}
    hit = checked.home.pool.submit(tasks.run, names_touched, checked.job, changes, names, lost).result()

    def is_touched(path: str, passage: Passage) -> bool:
        # Any edit to a file may move its lines or change its headings.
        has_fragment = any(found.fragment for found in passage.mentions)
        own = names_in(path, passage)
        is_shifted = has_fragment and any(basename(re.split("[#:]", name)[0].rstrip("/")) in edited for name in own)
        return path in paths or is_shifted or not hit.isdisjoint(own)

    return _Touched(_narrowed(documents, is_touched), paths)


def _narrowed(documents: Mapping[str, Document], keeps: Callable[[str, Passage], bool]) -> dict[str, Document]:
    return {
        path: replace(
            document,
            passages=tuple(passage for passage in document.passages if passage.mentions and keeps(path, passage)),
        )
        for path, document in documents.items()
    }


def _outside(findings: Iterable[Drift], documents: Collection[str], touched: _Touched) -> list[Drift]:
    """Return the findings that still stand, because nothing in their passage is touched."""
    lines = {
        (path, line)
        for path, document in touched.documents.items()
        for passage in document.passages
        for line in range(passage.line, passage.end_line + 1)
    }
    standing = (finding for finding in findings if finding.path in documents and finding.path not in touched.paths)
    return [finding for finding in standing if (finding.path, finding.line) not in lines]


def _fault(finding: Drift) -> tuple[str, DriftKind]:
    return finding.names, DriftKind.GONE if finding.kind is DriftKind.RENAMED else finding.kind


def _unpaired(findings: list[Drift], others: list[Drift], key: Callable[[Drift], object]) -> list[Drift]:
    spare, unpaired = Counter(map(key, others)), []
    for finding in findings:
        spare[key(finding)] -= 1
        if spare[key(finding)] < 0:
            unpaired.append(finding)
    return unpaired


def _reports(home: Home, repository: Repository) -> Table[Report]:
    return Table(cache_of(home, repository), "report", Report)


def _nearest_report(checked: Checked, table: Table[Report]) -> tuple[str, Report] | None:
    """Return the nearest ancestor that has a report, with it. Another's might tell of commits that are not shared."""
    if not (stored := set(table.newest_keys())):
        return None
    ancestors = (
        checked.objects.run("rev-list", f"--max-count={_ANCESTORS_TRIED}", checked.commit, "--").decode().split()
    )
    suffix = _key(checked, "")
    commit = next((commit for commit in ancestors if commit + suffix in stored), "")
    report = table.get([commit + suffix]).get(commit + suffix)
    return (commit, report) if report else None


def _key(checked: Checked, commit: str, head: str = "") -> str:
    """Return the key of a commit's report, which also depends on the server's patterns and on the history at hand."""
    settings, is_edited = checked.home.settings, head not in ("", commit)
    conditions = (settings.include, settings.exclude, sorted(checked.shallow_ends), checked.remotes, is_edited)
    return f"{commit} {crc32(ascii(conditions).encode())}"
