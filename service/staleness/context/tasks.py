"""The parts of taking and comparing dependencies that run in child processes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from ....anchors.context.bearing import weigh
from ....anchors.context.dependencies import (
    Edits,
    Leads,
    edits_between,
    is_beside_the_point,
    key_of,
    pair_dependencies,
    take_dependencies,
    watched_names,
)
from ....anchors.model import Concern, ContextChange, Dependency, Trail, Version
from ....anchors.source_files import SourceFile
from ....anchors.verdicts import renamings
from ....anchors.versions import code_of
from .. import following_tasks
from ..ancestry import FileChange
from ..following_tasks import Files

_FILES_AT_ONCE = 100


class Comparison(NamedTuple):
    """One vouch's dependencies, and where to find today's."""

    text: str
    vouched: Version
    dependencies: Sequence[Dependency]
    trail: Trail
    is_same_code: bool
    leads: Leads
    hints: Sequence[ContextChange]
    """The hints of an earlier comparison, which need not be weighed again."""


class Compared(NamedTuple):
    changes: list[tuple[ContextChange, Dependency | None]]
    """Each change, with the dependency as it was vouched for."""
    names: set[tuple[str, str]]
    """The names to watch from here on, each with its path."""


def capture(files: Files, commit: str, wanted: Sequence[Leads]) -> list[tuple[Version, list[Dependency]]]:
    """Return the code at each target, with its dependencies."""
    dependencies = take(files, commit, wanted)
    versions = following_tasks.capture(files, commit, [leads.target for leads in wanted])
    return list(zip(versions, dependencies, strict=True))


def take(files: Files, commit: str, wanted: Sequence[Leads]) -> list[list[Dependency]]:
    file_at = _reader(files, (file for leads in wanted for file in _files_of(leads, ())))
    return [take_dependencies(leads, file_at) for leads in wanted]


def compare(files: Files, commit: str, cases: Sequence[Comparison]) -> list[Compared]:
    file_at = _reader(files, (file for case in cases for file in _files_of(case.leads, case.dependencies)))
    return [_compare(case, take_dependencies(case.leads, file_at, case.dependencies)) for case in cases]


def read_lines(files: Files, commit: str, places: Sequence[tuple[str, int]]) -> list[str]:
    sources = files.at(commit, (path for path, _ in places))
    lines = {path: source.text.split("\n") for path, source in sources.items()}
    return ["".join(lines[path][line - 1 : line]) for path, line in places]


def edits(files: Files, commit: str, changes: Sequence[FileChange]) -> list[Edits]:
    found = []
    for start in range(0, len(changes), _FILES_AT_ONCE):
        batch = changes[start : start + _FILES_AT_ONCE]
        read = files.read(side for change in batch for side in change.sides)
        found += [edits_between(read.get(change[:2]), read.get(change[2:])) for change in batch]
    return found


def _compare(case: Comparison, today: list[Dependency]) -> Compared:
    anchored, renamed = case.trail.version, renamings(case.trail.renames)
    unlinked = {key_of(lead.target) for lead in case.leads.definitions if not lead.is_linked}
    names = None if case.is_same_code else (set(code_of(case.vouched).words), set(code_of(anchored).words))
    hints, changes = {hint.digest: hint for hint in case.hints}, []
    for old, new in pair_dependencies(case.dependencies, today, unlinked, anchored, names, renamed):
        if is_beside_the_point(case.text, anchored.place, (old, new), case.dependencies):
            continue
        digest = _digest(case, old, new)
        if change := hints.get(digest) or weigh(case.text, anchored, old, new, renamed):
            changes.append((replace(change, digest=digest) if change.concern is Concern.UNRELATED else change, old))
    return Compared(changes, watched_names(anchored.place, today))


def _digest(case: Comparison, *sides: Dependency | None) -> str:
    """Return a digest of what weighing reads, leaving out line numbers."""
    read = [s and (s.reliance, s.name, s.value, s.via, s.version.place.path, s.version.source) for s in sides]
    return blake2b(msgspec.json.encode([case.text, case.trail.version.source, read]), digest_size=8).hexdigest()


def _files_of(leads: Leads, known: Sequence[Dependency]) -> Iterator[tuple[str, str]]:
    """Yield the path and blob of each file that taking the dependencies reads."""
    if leads.blob:
        yield leads.target.path, leads.blob
    held = {(old.reliance, key_of(old.version.place), old.blob) for old in known}
    for lead in leads.definitions:
        if lead.import_line or (lead.reliance, key_of(lead.target), lead.blob) not in held:
            yield lead.target.path, lead.blob


def _reader(files: Files, wanted: Iterable[tuple[str, str]]) -> Callable[[str], SourceFile]:
    return {path: file for (path, _), file in files.read(wanted).items()}.__getitem__
