"""The parts of following that run in child processes: they read blobs and hand them to anchors/."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from msgspec import DecodeError

from ...anchors import finding, verdicts, versions
from ...anchors.commits import CommitChanges
from ...anchors.following import advance, step_of
from ...anchors.matching import FilePair
from ...anchors.model import Event, Followed, Place, Shape, State, Step, Target, Trail, Verdict, Version
from ...anchors.parts.folders import advance_folder, folder_version
from ...anchors.parts.formats import reader_of
from ...anchors.parts.verdicts import stated_keys
from ...anchors.parts.versions import place_of
from ...anchors.source_files import SourceFile
from ...core import limits
from ...core.errors import Ambiguous, AnchorlineError, GitError, InvalidInput, LimitExceeded, NotFound
from ...indexer.cache import FactsCache, FactsKey
from ...indexer.extraction.facts import Facts
from ...indexer.git.objects import SUBMODULE, GitObjects
from ...indexer.git.promisors import ObjectsLost
from ...indexer.languages import language_of, suffix_of
from ...indexer.source import own_selection
from ...indexer.text import clean_text
from .ancestry import (
    FileChange,
    Hop,
    Tree,
    describe,
    files_with,
    hop_between,
    hops_touching,
    tracked_path,
    unavailable_in,
)
from .credentials import without_secrets

T = TypeVar("T")

_FILES_KEPT = 200
# Most commits to a file leave any one of its definitions alone.
_HOPS_PER_STEP = 20


@dataclass
class Files:
    """A reader of blobs as source files. It keeps the latest, because one commit's result is the next one's start."""

    objects: GitObjects
    cache: Path | None = None
    """The facts that indexing keeps, which spare extracting them again."""
    unparsable: frozenset[str] = frozenset()
    """Blobs that have killed a process."""
    parsed: Mapping[str, str] = field(default_factory=dict)
    """The blobs that indexing has read at the commit in question, by path. Git need not find or measure them."""
    settings_of: str = ""
    """The commit whose settings choose the languages of files with other suffixes."""
    _kept: dict[tuple[str, str], SourceFile] = field(default_factory=dict)
    _listed: dict[tuple[str, str], dict[str, str]] = field(default_factory=dict)
    _opened: FactsCache | None = None

    def read(self, files: Iterable[tuple[str, str]]) -> dict[tuple[str, str], SourceFile]:
        wanted = {file: self._kept.get(file) for file in files}
        missing = [file for file, source in wanted.items() if source is None]
        blobs = {blob for _, blob in missing} - self.unparsable
        contents = dict((self.objects.small_blobs if blobs <= {*self.parsed.values()} else self.objects.blobs)(blobs))

        def opened(path: str, blob: str) -> SourceFile:
            content = without_secrets(path, contents.get(blob))
            may_be_chosen = self.settings_of and not language_of(path)
            chosen = own_selection(self.objects, self.settings_of).language(path) if may_be_chosen else ""
            return SourceFile(path, content, blob, partial(self._cached_facts, path, blob, chosen), chosen)

        found = {file: source or opened(*file) for file, source in wanted.items()}
        self._kept = dict([*self._kept.items(), *found.items()][-_FILES_KEPT:])
        return found

    def at(self, commit: str, paths: Iterable[str]) -> dict[str, SourceFile]:
        """Return the source file at each of `paths` that exists at `commit`."""
        paths = list(paths)
        files = [(path, self.parsed[path]) for path in paths if path in self.parsed]
        files += blobs_at(self.objects, commit, (path for path in paths if path not in self.parsed))
        return {path: source for (path, _), source in self.read(files).items()}

    def changes(self, hop: Hop, followed: set[str]) -> CommitChanges:
        """Return the hop's changes to files in the languages of `followed`. Code does not move between languages."""
        changes = _changes_like(hop, followed)
        read = self.read(side for change in changes for side in change.sides)
        return CommitChanges([FilePair(read.get(change[:2]), read.get(change[2:])) for change in changes])

    def prefetch(self, hops: Iterable[Hop], followed: Iterable[str]) -> None:
        """Get, in a partial mirror, what following some files through the hops will read, with one request."""
        if not self.objects.is_partial:
            return
        paths, blobs = set(followed), set[str]()
        for hop in hops:
            if own := [change for change in hop.changes if change.old_path in paths or change.new_path in paths]:
                touched = {path for change in own for path, _ in change.sides}
                paths |= touched
                blobs.update(blob for change in _changes_like(hop, touched) for _, blob in change.sides)
        self.objects.prefetch(blobs)

    def folder(self, commit: str, target: Place | Target) -> Version:
        """Return the version of a folder or a pattern at `commit`. It lists nothing if nothing matches."""
        if (commit, target.path) not in self._listed:
            tree = Tree(self.objects, commit).blobs([target.path]).get(target.path)
            entries = self.objects.own.tree(tree).items() if tree else ()
            self._listed = {(commit, target.path): {name: at.blob for name, at in entries if at.mode != SUBMODULE}}
        return folder_version(target, self._listed[commit, target.path])

    def close(self) -> None:
        if self._opened:
            self._opened.close()
            self._opened = None

    def _cached_facts(self, path: str, blob: str, chosen: str) -> Facts | None:
        with suppress(sqlite3.DatabaseError, DecodeError):
            if self.cache:
                self._opened = self._opened or FactsCache(self.cache)
                return self._opened.get(FactsKey.of(path, blob, chosen))
        return None


def blobs_at(objects: GitObjects, commit: str, paths: Iterable[str]) -> list[tuple[str, str]]:
    """Return the path and blob of each of `paths` that is a file at `commit`."""
    asked = [path for path in dict.fromkeys(paths) if path.isprintable() and not path.startswith(("./", "../"))]
    if not asked:
        return []
    expanded = objects.expanded(commit)
    found = objects.look_up([f"{expanded}:{path}" for path in asked])
    return [(path, blob) for path, (kind, blob) in zip(asked, found, strict=True) if kind == "blob"]


def run(task: Callable[..., T], files: Files, *arguments: object) -> T:
    with closing(files):
        return task(files, *arguments)


def capture(files: Files, commit: str, targets: Sequence[Target]) -> list[Version]:
    sources = files.at(commit, (target.path for target in targets))
    return [_capture(files, commit, target, sources) for target in targets]


def locate(files: Files, commit: str, targets: Sequence[Target]) -> list[Place | AnchorlineError]:
    sources = files.at(commit, (target.path for target in targets))
    found: list[Place | AnchorlineError] = []
    for target in targets:
        try:
            found.append(_capture(files, commit, target, sources).place)
        except (NotFound, Ambiguous, InvalidInput, LimitExceeded) as error:
            found.append(error)
    return found


def locate_stated(files: Files, commit: str, notes: Sequence[tuple[str, str]]) -> list[list[Place]]:
    sources = files.at(commit, (path for path, _ in notes))
    return [[place_of(sources[path], key) for key in stated_keys(sources[path], text)] for path, text in notes]


def follow(files: Files, hops: Sequence[Hop], trails: Sequence[Trail]) -> list[Followed]:
    current = list(trails)
    steps: list[list[Step]] = [[] for _ in trails]
    by_path: dict[str, set[int]] = {}
    for index, trail in enumerate(trails):
        by_path.setdefault(trail.version.place.path, set()).add(index)
    files.prefetch(hops, by_path)
    # Code that is deleted in one commit may be added elsewhere in the next.
    just_lost: set[int] = set()
    for hop in hops:
        revealed = [path for path in by_path if path.startswith(hop.revealed)] if hop.revealed else []
        touched = sorted(just_lost.union(*(by_path.get(path, ()) for path in (*hop.paths, *revealed))))
        just_lost = set()
        if not touched:
            continue
        places = [current[index].version.place for index in touched]
        changes = files.changes(hop, {place.path for place in places if place.shape is not Shape.FOLDER})
        for index, place in zip(touched, places, strict=True):
            before = current[index]
            if place.path.startswith(hop.revealed):
                followed = _found_again(files, hop, before)
            elif place.shape is Shape.FOLDER:
                followed = advance_folder(before, hop.commit, hop.changes_to_folder(place.path))
            else:
                followed = advance(before, hop.commit, changes)
            current[index] = followed.trail
            steps[index] += followed.steps
            by_path[before.version.place.path].discard(index)
            by_path.setdefault(followed.trail.version.place.path, set()).add(index)
            if followed.trail.lost and not before.lost:
                just_lost.add(index)
    unavailable = unavailable_in(files.objects, hops[-1].commit.id) if hops else ()
    for index, trail in enumerate(trails):
        place = current[index].version.place
        if place.path.startswith(unavailable):
            current[index] = _out_of_reach(current[index])
        elif place.shape is Shape.FOLDER and place.path != trail.version.place.path:
            # The folder that it was moved to may have held other files.
            current[index] = _find_folder(files, hops[-1].commit.id, current[index])
    return [Followed(trail, tuple(found)) for trail, found in zip(current, steps, strict=True)]


def find(files: Files, commit: str, trails: Sequence[Trail]) -> list[Trail]:
    last_files = files.at(commit, (trail.version.place.path for trail in trails))
    found, unavailable = [], unavailable_in(files.objects, commit)
    for trail in trails:
        path = trail.version.place.path
        if path.startswith(unavailable):
            found.append(_out_of_reach(trail))
            continue
        if trail.version.place.shape is Shape.FOLDER:
            found.append(_find_folder(files, commit, trail))
            continue
        result = finding.find(trail, [last_files[path]] if path in last_files else [])
        if result.lost:
            searches = finding.search_words(trail.version)
            paths = [match for words in searches for match in _grep(files.objects, commit, words, path)]
            result = finding.find(trail, list(files.at(commit, [path, *paths]).values()))
        found.append(result)
    return found


def judge(cases: Sequence[tuple[Version, Trail, str]], objects: GitObjects | None = None) -> list[Verdict]:
    def read(blobs: Collection[str]) -> dict[str, str] | None:
        with suppress(GitError, ObjectsLost):  # What was vouched for may never have been pushed.
            if objects and all(blob.isalnum() for blob in blobs):
                return {blob: clean_text(content) for blob, content in objects.blobs(blobs)}
        return None

    return [verdicts.judge(*case, read=read) for case in cases]


def trace_back(files: Files, commit: str, place: Place, most: int) -> list[Step]:
    """Return the steps of a definition or a file, newest first, back to the commit that added it."""
    steps: list[Step] = []
    prefetched = ""
    while len(steps) < most:
        if files.objects.is_partial and prefetched != place.path:
            prefetched = place.path
            files.prefetch(hops_touching(files.objects, commit, place.path, _HOPS_PER_STEP * most), [place.path])
        arguments = (
            "--literal-pathspecs",
            "rev-list",
            "-1",
            commit,
            "--",
            tracked_path(files.objects, commit, place.path),
        )
        hop = describe(files.objects, files.objects.run(*arguments).decode().strip())
        ways = list(_ways_back(files, hop, place))
        if not ways:
            return [*steps, Step(hop.commit, (Event.ADDED,), None, place)]
        # A merge takes the code from one of its parents, unless it edits it too.
        commit, place, step = next((way for way in ways if way[2] is None), ways[0])
        steps += [step] if step else []
    return steps


def probe(files: Files, path: str, blob: str) -> None:
    """Parse a file, to see whether the process survives it."""
    _ = files.read([(path, blob)])[path, blob].units


def _capture(files: Files, commit: str, target: Target, sources: Mapping[str, SourceFile]) -> Version:
    if target.shape is Shape.FOLDER:
        version = files.folder(commit, target)
        if (count := version.source.count("\n")) > limits.FOLDER_FILES:
            problem = f"{version.place} has {count:,} files, and an anchor may have at most {limits.FOLDER_FILES:,}."
            raise LimitExceeded(problem, "Name a folder inside it, or a pattern.")
        if not count:
            raise NotFound(f"Commit {commit[:10]} has no file in {version.place}.")
        return version
    if target.path not in sources:
        files.objects.run("ls-tree", commit)  # If the mirror is damaged, this fails and has it made again.
        raise NotFound(f"Commit {commit[:10]} has no file {target.path}.", "Paths start at the repository's root.")
    if target.shape is not Shape.FILE and sources[target.path].is_in_lfs:
        raise InvalidInput(f"{target.path} is kept in Git LFS, so no part of it can be read.", "Name the whole file.")
    return versions.capture(sources[target.path], target)


def _found_again(files: Files, hop: Hop, trail: Trail) -> Followed:
    """Look for code in a submodule whose earlier commit cannot be had, so that there is no diff to follow."""
    (found,) = find(files, hop.commit.id, [trail])
    before, after = trail.version.place, found.place
    happened = {
        Event.DELETED: after is None and not trail.lost,
        Event.MOVED: after is not None and after.path != before.path,
        Event.CHANGED: found.version.source != trail.version.source,
    }
    events = tuple(event for event in happened if happened[event])
    return Followed(found, (Step(hop.commit, events, before, after, found.reason),) if events else ())


def _out_of_reach(trail: Trail) -> Trail:
    return finding.lost(trail, State.UNSURE, "its submodule cannot be had")


def _find_folder(files: Files, commit: str, trail: Trail) -> Trail:
    version = files.folder(commit, trail.version.place)
    return Trail(version) if version.source else finding.lost(trail, State.GONE, "it is not in this commit")


def _changes_like(hop: Hop, followed: Iterable[str]) -> list[FileChange]:
    kinds = {_language_key(path) for path in followed}
    return [
        change
        for change in hop.changes
        if _language_key(change.old_path) in kinds or _language_key(change.new_path) in kinds
    ]


def _ways_back(files: Files, hop: Hop, place: Place) -> Iterator[tuple[str, Place, Step | None]]:
    """Yield, for each parent that has the code, where it is there and what the commit did to it."""
    for parent in hop.parents:
        changes = files.changes(hop_between(files.objects, parent, hop.commit.id), {place.path})
        change = changes.by_new_path.get(place.path)
        if change is None or change.new is None:
            yield parent, place, None
        elif place.shape is Shape.SYMBOL:
            unit = versions.pick_unit(change.new, Target.of(place))
            if pair := changes.matching_for(unit).predecessors.get(unit):
                yield parent, pair.old.place, step_of(pair, hop.commit, changes.changed(pair, changes.renames(pair)))
        elif change.old:
            before = versions.file_version(change.old).place
            happened = {Event.MOVED: before.path != place.path, Event.CHANGED: change.old.blob != change.new.blob}
            events = tuple(event for event in happened if happened[event])
            yield parent, before, Step(hop.commit, events, before, place)


def _grep(objects: GitObjects, commit: str, words: list[str], like: str) -> list[str]:
    """Return the files in the language of `like` that hold all the words, those of the same name first."""
    paths = [path for path in files_with(objects, commit, words) if _language_key(path) == _language_key(like)]
    paths.sort(key=lambda path: path.rpartition("/")[2] != like.rpartition("/")[2])
    return paths[: limits.FILES_SEARCHED]


def _language_key(path: str) -> Hashable:
    language = language_of(path)
    return language.package if language else reader_of(path) or suffix_of(path)
