"""Finding the files, folders and lines that a document names or links to, and that have since gone or moved."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple
from urllib.parse import quote

from pathspec import GitIgnoreSpec

from ...anchors.documents.model import DocumentMention, Drift, DriftKind, MentionKind
from ...anchors.documents.reading import is_document
from ...anchors.lines import follow_range
from ...anchors.model import ROOT
from ...anchors.parts.folders import with_folders
from ...indexer.languages import language_of, suffix_of
from .codebase import Codebase, Occurrence
from .headings import check_heading, lacks_heading
from .history import Origin
from .moves import Fate, fate_of, is_distinctive

# What a documentation site leaves off the end of a link.
_PAGE_ENDINGS = (".md", ".mdx", ".rst", "/index.md", "/index.mdx", "/index.rst")
_LINES = re.compile(r"L(\d{1,9})(?:-L?(\d{1,9}))?")
_WRITTEN_LINES = re.compile(r"(?:\?plain=1)?(?:#L|:L?)\d+(?:[-–]L?\d+)?")
# Tools give these to every project, so even a README often means its readers' own.
_SERVED = re.compile(r"(?:^|/)(?:public|static)$")
"""A folder whose files a site serves from its root."""
_STANDARD = re.compile(
    r"(?:index|setup|requirements|package(?:-lock)?|pom|build|pyproject|[jt]sconfig|composer|Cargo|go|deno|tox"
    r"|docker-compose)\.[\w.]+|[\w.-]+\.(?:config\.\w+|lock|gradle|kts|log)|\.[\w.-]+(?<!example)|\w+file(?:\.\w+)?"
    r"|src|lib|app|dist|build|out|bin|public|static|tests?|docs|vendor|node_modules|CMakeLists\.txt"
)
# Any project may have these too, so a manual's page often means its readers' own.
_CONVENTIONAL = re.compile(
    r"(?:app|main|server|client|config|settings|script|test|example)\.[\w.]+|[\w.-]+\.(?:json|ya?ml|toml|ini|cfg|txt)"
    r"|[\w-]+"
)
_FOR_CONTRIBUTORS = re.compile(
    r"(?i:contribut|develop|hacking|architect|internal|instructions)|(?:AGENTS|CLAUDE|GEMINI)\.|^\.[\w/]*rules\b"
)
_SAMPLE_PROJECT = re.compile(r"(?:^|/)(?:examples?|samples?|demos?|templates?|fixtures?|testdata)/")
_SAMPLES = re.compile(r"(?:^|/)(?:examples?|samples?|demos?|templates?|fixtures?|tests?|testdata|docs?)/")
# A line number in prose is only a hint, and a reader still finds the place from this near.
_NEAR_LINES = 10
_ENTRIES_SAMPLED = 20


class Reading(NamedTuple):
    """One way to take a mention: the path that it then means, and how a mention of another path would be spelled."""

    path: str
    """A folder's ends with a slash."""
    base: str
    """The folder that it starts from."""
    ending: str = ""
    """What the mention leaves off."""


def check_paths(codebase: Codebase, occurrences: Sequence[Occurrence]) -> Iterator[Drift]:
    """Yield a finding for each path or link that was the project's, and that leads nowhere today."""
    checker = _Checker(codebase)
    suspects: dict[str, list[tuple[Occurrence, Origin]]] = {}
    for found in occurrences:
        if found.mention.kind in (MentionKind.PATH, MentionKind.LINK) and checker.is_suspect(found):
            text = found.mention.written + (_written_lines(found) or f"#{found.mention.fragment}")
            origin = codebase.origin(found.path, text)
            suspects.setdefault(origin.commit, []).append((found, origin))
    for commit, files in codebase.snapshots(suspects):
        then = _Tree(files, checker.ever)
        for found, origin in suspects[commit]:
            if finding := checker.check(found, origin, then):
                yield finding


class _Tree(NamedTuple):
    """The files and folders of a commit."""

    files: Mapping[str, str]
    ever: Container[str]
    """The paths of all commits, which saves searching the files for a folder that never was."""

    def __contains__(self, path: object) -> bool:
        assert isinstance(path, str)
        if not path.endswith("/"):
            return path in self.files
        return path in self.ever and any(file.startswith(path) for file in self.files)


class _Checker:
    def __init__(self, codebase: Codebase) -> None:
        self.codebase = codebase
        self.today = codebase.paths
        self.ignore_rules = cache(self._ignore_rules)

    @cached_property
    def ever(self) -> set[str]:
        return self.today | with_folders(self.codebase.history.by_path)

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in sorted(self.ever):
            found.setdefault(_name_of(path), []).append(path)
        return found

    def is_suspect(self, found: Occurrence) -> bool:
        """Return whether a mention needs its history: it has line numbers, or leads only to what is not there."""
        if standing := _first(_readings(found.mention, found.path), self.today):
            fragment = found.mention.fragment
            return bool(_LINES.fullmatch(fragment)) or lacks_heading(self.codebase, standing.path, fragment)
        name = _name_of(found.mention.target)
        return any(name + ending in self.by_name for ending in ("", *_PAGE_ENDINGS))

    def check(self, found: Occurrence, origin: Origin, then: _Tree) -> Drift | None:
        mention = found.mention
        if standing := _first(_readings(mention, found.path), self.today):
            if _LINES.fullmatch(mention.fragment):
                return self._check_lines(found, standing, standing.path, then)
            return check_heading(self.codebase, found, standing.path, then.files.get(standing.path, ""))
        reading = self._meant(found, origin, then)
        if reading is None or self._is_ignored(reading.path):
            return None
        if any(folder in self.codebase.files for folder in _folders_above(reading.path)):
            return None  # A symbolic link or a submodule has taken its folder's place.
        if _is_nested(mention) and not self._is_fault_of_entry(found, reading, origin, then):
            return None
        fate = fate_of(self.codebase, reading.path)
        if fate is None or self._still_holds(found, reading, fate, then):
            return None
        kind = "folder" if reading.path.endswith("/") else "file"
        if not fate.path:
            where = "" if reading.path.strip("./") == mention.written.strip("./") else f" {reading.path}"
            return found.drift(DriftKind.GONE, fate.commit, f"the {kind}{where} was deleted")
        is_relative = not mention.target.startswith("/") if mention.kind is MentionKind.LINK else bool(reading.base)
        if is_relative and reading.base == posixpath.dirname(origin.path):
            reading = reading._replace(base=posixpath.dirname(found.path))
        now = _spelling(mention, reading, fate.path)
        if now is None:
            return found.drift(DriftKind.GONE, fate.commit, f"it moved to {fate.path}") if fate.commit else None
        if now == mention.written:
            return None
        if not fate.commit:
            moved = self.codebase.history.loss(origin.path) or self.codebase.history.by_path[found.path][-1]
            return found.drift(DriftKind.RENAMED, moved.commit, f"the document moved, so it is now {now}", now)
        finding = found.drift(DriftKind.RENAMED, fate.commit, f"it is now {now}", now)
        return self._check_lines(found, reading, fate.path, then, finding)

    def _meant(self, found: Occurrence, origin: Origin, then: _Tree) -> Reading | None:
        """Return what a mention meant when it was written, if that was the project's."""
        mention = found.mention
        readings = _readings(mention, origin.path)
        if reading := _first(readings, then):
            return reading
        if mention.kind is MentionKind.LINK:
            return _first(readings, self.ever)
        inside = self._ending_in(mention, then)
        if len(inside) == 1:
            # Skills and tools name the reports that they write, and one of those may have been committed.
            is_report = is_document(inside[0].path) or inside[0].path.endswith("/")
            # What a sample project holds, a manual's reader is likely to have too.
            is_sample = _SAMPLE_PROJECT.search(inside[0].base) and not origin.path.startswith(inside[0].base)
            return (
                None
                if (is_report and _is_bare(mention)) or (is_sample and not language_of(inside[0].path))
                else inside[0]
            )
        # A whole path is no coincidence, even if it was written before the file or after it.
        reading = _first(readings, self.ever) if "/" in mention.target.strip("./") and not inside else None
        return reading if reading and language_of(reading.path) else None

    def _is_fault_of_entry(self, found: Occurrence, reading: Reading, origin: Origin, then: _Tree) -> bool:
        """Return whether a lost entry of a drawn tree is of the project's own tree, and its folder is still there."""
        if _given_folder(found.mention, reading.path) not in self.today:
            return False
        entries = [other for other in found.passage.mentions if _is_nested(other)][:_ENTRIES_SAMPLED]
        known = [_first(_readings(entry, origin.path), then) or self._ending_in(entry, then) for entry in entries]
        return 2 * sum(map(bool, known)) > len(entries)

    def _ending_in(self, mention: DocumentMention, paths: Container[str]) -> list[Reading]:
        """Return the paths of which the mention is the end, as `db/pool.py` is of `src/shop/db/pool.py`."""
        end = "/" + posixpath.normpath(mention.target).lstrip("/")
        found = (path for path in self.by_name.get(_name_of(end), ()) if path.rstrip("/").endswith(end))
        own = (path for path in found if not self.codebase.is_vendored(path))
        return [Reading(path, path.rstrip("/").removesuffix(end)) for path in own if path in paths]

    def _still_holds(self, found: Occurrence, reading: Reading, fate: Fate, then: _Tree) -> bool:
        """Return whether a path that the project has lost may well mean something else that exists."""
        mention = found.mention
        if mention.kind is MentionKind.LINK:
            if not mention.written.startswith("/"):
                return False
            if any(_SERVED.search(other.base) for other in self._ending_in(mention, self.today)):
                return True
            # The settings of a site may redirect a page's old address.
            address = re.compile(rf"""(?<![^\s"']){re.escape(mention.target)}/?(?![^\s"':])""")
            holders = self.codebase.holders([mention.target])[mention.target]
            return any(address.search(self.codebase.text(blob)) for _, blob in holders)
        if not (suffix_of(reading.path) or reading.path.endswith("/") or self._was_text(reading.path)):
            return True  # A program that is built there.
        is_whole = not _is_bare(mention) and not reading.base
        namesakes = self._ending_in(mention, self.today)
        if found.path.startswith(package := f"{reading.base}/"):
            # A package's document means its own file, and not those that other packages had all along.
            namesakes = [other for other in namesakes if other.path.startswith(package) or other.path not in then]
        if namesakes and not (is_whole and fate.path):
            return True
        if is_whole and language_of(reading.path):
            return False
        # The product reads or writes a file of that name, as in its users' projects.
        name = mention.target.removeprefix("./").rstrip("/")
        quoted = re.compile(rf"""["'`/]{re.escape(name)}/?["'`]""")
        holders = (blob for path, blob in self.codebase.holders([name])[name] if language_of(path))
        if any(quoted.search(self.codebase.text(blob)) for blob in holders):
            return True
        if not _is_bare(mention) or (reading.base and reading.base == posixpath.dirname(found.path)):
            return False
        is_at_root = not reading.base and "/" not in found.path
        if _STANDARD.fullmatch(name) or (_CONVENTIONAL.fullmatch(name) and not is_at_root):
            return not _FOR_CONTRIBUTORS.search(found.path)
        return bool(_SAMPLES.search(f"{reading.base}/")) and not is_distinctive(name)

    def _was_text(self, path: str) -> bool:
        loss = self.codebase.history.loss(path)
        return loss is None or bool(self.codebase.text(loss.before[0]))

    def _check_lines(
        self, found: Occurrence, reading: Reading, path: str, then: _Tree, renamed: Drift | None = None
    ) -> Drift | None:
        """Return a finding on the lines of a mention whose file is at `path` today, or else `renamed`."""
        codebase, mention = self.codebase, found.mention
        numbers, written = _LINES.fullmatch(mention.fragment), _written_lines(found)
        old, new = then.files.get(reading.path), codebase.files.get(path)
        if not (numbers and written and old and new) or old == new:
            return renamed
        first, last = int(numbers[1]), int(numbers[2] or numbers[1])

        def lines_in(blob: str) -> list[str]:
            return codebase.text(blob).split("\n")[first - 1 : last]

        if not "".join(lines := lines_in(old)).strip() or first < 1:
            return renamed
        today = follow_range(codebase.source(reading.path, old), codebase.source(path, new), first, last)
        slack = 0 if mention.kind is MentionKind.LINK else _NEAR_LINES
        # Where little of a range is left, a reader needs more than new numbers.
        if today and 2 * (today[1] - today[0] + 1) < last - first + 1:
            today = None
        if today and abs(today[0] - first) <= slack:
            return renamed
        losses = (codebase.history.loss(file, lambda blob: lines_in(blob) == lines) for file in (path, reading.path))
        commit = renamed.commit if renamed else next((loss.commit for loss in losses if loss), None)
        if not commit or (today is None and mention.kind is not MentionKind.LINK):
            return renamed
        whole = found.spelled(mention.written + written)
        if today is None:
            return whole.drift(DriftKind.GONE, commit, "those lines were deleted or rewritten")
        ends = iter(today)
        now = (renamed and renamed.now) or mention.written
        now += re.sub(r"(?<![=\d])\d+", lambda _: str(next(ends)), written)
        return whole.drift(DriftKind.RENAMED, commit, f"it is now {now}", now)

    def _is_ignored(self, path: str) -> bool:
        """Return whether git ignores a path today, as it does what a build makes and what each person keeps."""
        for folder in _folders_above(path):
            rules = self.ignore_rules(folder)
            if rules and (verdict := rules.check_file(path[len(folder) :].lstrip("/")).include) is not None:
                return verdict
        return False

    def _ignore_rules(self, folder: str) -> GitIgnoreSpec | None:
        blob = self.codebase.files.get(posixpath.join(folder, ".gitignore"))
        try:
            return GitIgnoreSpec.from_lines(self.codebase.text(blob).split("\n")) if blob else None
        except Exception:  # Each engine that pathspec may choose has its own error class.
            return None


def _readings(mention: DocumentMention, document: str) -> list[Reading]:
    """Return the ways to take a mention in a document, the likeliest first."""
    target, folders = mention.target, _folders_above(document)
    endings = [""]
    if mention.kind is MentionKind.LINK:
        endings += _PAGE_ENDINGS
        # A site's root is some folder above, and it may serve the page as a folder of its own.
        folders = folders[::-1] if target.startswith("/") else [folders[0], posixpath.splitext(document)[0], ""]
    elif not target.startswith("../"):
        folders = ["", *folders[:-1]]
    readings = []
    for folder in folders:
        path = posixpath.normpath(posixpath.join(folder, target.lstrip("/")))
        readings += [*(Reading(path + ending, folder, ending) for ending in endings), Reading(f"{path}/", folder)]
    if _is_nested(mention):
        # The first line of a drawn tree, or a `cd`, may name the checkout itself.
        path = posixpath.normpath(target).partition("/")[2]
        readings += [Reading(path, ""), Reading(f"{path}/", "")]
    return readings


def _first(readings: Sequence[Reading], paths: Container[str]) -> Reading | None:
    return next((reading for reading in readings if reading.path in paths), None)


def _spelling(mention: DocumentMention, reading: Reading, path: str) -> str | None:
    """Spell `path` in the way that the mention spelled the reading's. Return None if it cannot be spelled so."""
    written, is_link = mention.written, mention.kind is MentionKind.LINK
    if _is_nested(mention):
        folder = _given_folder(mention, reading.path).removeprefix(ROOT)
        if not path.startswith(folder):
            return None
        reading = Reading(reading.path, folder.rstrip("/"))
    elif not is_link and _is_bare(mention) and reading.base:
        reading = Reading(reading.path, posixpath.dirname(path.rstrip("/")))
    if reading.ending:
        path = posixpath.splitext(path)[0].removesuffix("/index" if "/" in reading.ending else "")
    now = posixpath.relpath(f"/{path}", f"/{reading.base}")
    if now.startswith("../") and not is_link and not written.startswith("../"):
        now = path.rstrip("/")
    start = re.match(r"\.?/" if not now.startswith("../") else r"$", written)
    now = (start[0] if start else "") + now + "/" * written.endswith("/")
    return quote(now, safe="/@+,=!$&*~[]") if is_link and re.search(r"[ %()#?<>]", now + written) else now


def _written_lines(found: Occurrence) -> str:
    """Return the line numbers that follow a mention, as they are written."""
    mention = found.mention
    line = found.passage.text.split("\n")[mention.line - found.passage.line]
    written = _WRITTEN_LINES.match(line, mention.column + len(mention.written))
    return written[0] if written else ""


def _folders_above(path: str) -> list[str]:
    """Return the folders that hold a path, the innermost first. The root is the empty string."""
    names = path.rstrip("/").split("/")[:-1]
    return ["/".join(names[:depth]) for depth in range(len(names), -1, -1)]


def _name_of(path: str) -> str:
    return posixpath.basename(path.rstrip("/"))


def _is_nested(mention: DocumentMention) -> bool:
    """Return whether a drawn tree or a `cd` gives the folder of a path."""
    depths = (path.strip("./").count("/") for path in (mention.written, mention.target))
    return mention.kind is MentionKind.PATH and next(depths) < next(depths)


def _given_folder(mention: DocumentMention, path: str) -> str:
    """Return the part of a nested mention's path that is not written in the mention itself."""
    return path.rstrip("/").removesuffix(mention.written.removeprefix("./").rstrip("/")) or ROOT


def _is_bare(mention: DocumentMention) -> bool:
    return "/" not in mention.target.strip("/")
