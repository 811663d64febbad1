"""Finding the code, keys, sections and folders that a user or a note names."""

from __future__ import annotations

import itertools
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...anchors.mentions import Mention, find_folders, find_mentions, find_part_names, is_denied, is_said_to_be_in
from ...anchors.model import ROOT, Place, Shape, Target
from ...anchors.parts.folders import covers, folder_target, is_pattern, with_folders
from ...anchors.parts.formats import reader_of
from ...anchors.parts.versions import shape_of_parts
from ...core import ids, limits
from ...core.caching import cached_property
from ...core.code import SkipReason, Symbol, SymbolKind
from ...core.errors import Ambiguous, AnchorlineError, InvalidInput, LimitExceeded, NotFound
from ...graph.queries.symbols import LINE_AND_COLUMN, find_path, find_symbol, near_paths, tracked_path
from ...indexer.pool import Pool
from ...indexer.selection import SKIPPED_BECAUSE
from ...memory.masking.masking import add_notices
from ..code.resolving import Revision
from . import following
from .ancestry import Tree, files_with
from .credentials import holds_credentials

_QUALIFIED = re.compile(r"([^:#]+?)//(.+)", re.DOTALL)
"""A repository's name, and a place in it. After a colon or `#`, two slashes are part of the place."""

_LINES = re.compile(r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?")
# "GitHub" and "Node.js" only look like code.
_PLAINLY_CODE = re.compile(r"[_(/*]|::|^[a-z]+[A-Z]")
_PRODUCT = re.compile(
    r"[A-Z][a-z]+[A-Z]{2,}s?|[a-z]{1,3}[A-Z]{2,}|[A-Z][a-z]+(?:\.js|Hub|Lab|Script|Shell|Press|Tube|Pal|Duty|Flow)"
    r"|(?:Py|Num|Sci)[A-Z][a-z]+|[\w.-]+\.(?:com|org|net|io|dev|NET)"
)
_ABOUT_THE_REST = re.compile(r"\b(?:only|sole|except|others?|else|but|every|all|each|no|nothing)\b", re.IGNORECASE)
_KEY_PATH = re.compile(r"[\w-]+[._][\w.-]+")
_PATTERN_HINT = "A pattern has *, ** and ?, and no braces. Files that git ignores are not indexed."
_MOST_UNKNOWN = 10
_NEAR_NAMES = 3


class Mentioned(NamedTuple):
    """What a note's text names."""

    targets: list[Target]
    unclear: list[str]
    """The names that could mean several things."""
    unknown: dict[str, list[str]]
    """The names that mean nothing, each with near names."""


def find_target(revision: Revision, spelling: str) -> Target:
    """Return the symbol, file, `path:10-20`, key, section, folder or pattern that `spelling` means.

    Outside a definition or a key, `path:LINE` is that line. A key or a section is only looked up when it is captured.
    """
    spelling = spelling.strip()
    graph, lines = revision.graph, _LINES.fullmatch(spelling)
    for submodule in revision.objects.submodules(revision.commit):
        if not submodule.available and submodule.holds(f"{spelling}/"):
            raise NotFound(f"{submodule.folder} cannot be read.", SKIPPED_BECAUSE[SkipReason.SUBMODULE])
    if lines and lines[3]:
        return _range(revision, find_path(graph, lines[1], revision.folder), int(lines[2]), int(lines[3]))
    if part := _part(revision, spelling):
        return part
    try:
        symbol = find_symbol(graph, spelling, revision.folder)
    except NotFound as error:
        if path := tracked_path(graph, spelling, revision.folder):  # A skipped file can still be followed.
            return Target(Shape.FILE, path)
        folders = with_folders(graph.files).difference(graph.files)
        if folder := _folder(revision, spelling, folders):
            return folder
        if is_pattern(spelling):
            raise NotFound(f"No file matches {spelling!r}.", _PATTERN_HINT) from None
        near = near_paths(spelling.rstrip("/") + "/", folders) if not error.candidates or spelling.endswith("/") else []
        if near or spelling.endswith("/"):
            raise NotFound(f"The repository has no symbol, file or folder {spelling!r}.", candidates=near) from None
        raise
    if lines and symbol.kind is SymbolKind.FILE and graph.file(spelling) is None:
        return _range(revision, symbol.path, int(lines[2]), int(lines[2]))
    return target_of(symbol)


def qualified(repo: str, spelling: str) -> str:
    """Return how a place in a repository is spelled from another."""
    return f"{repo}//{spelling}"


def split_qualified(spelling: str) -> tuple[str, str]:
    """Return the repository's name that starts a spelling, or else nothing, and the rest."""
    found = _QUALIFIED.fullmatch(spelling.strip())
    return (found[1], found[2]) if found else ("", spelling)


def mentioned_targets(pool: Pool, revision: Revision, text: str) -> Mentioned:
    """Return what a note's text names. A key or a section stands in for its file."""
    return _Mentions(pool, revision, text).resolve()


def names_anything(text: str) -> bool:
    """Return whether a text may name something in a repository. Unlike `mentioned_targets`, it needs no index."""
    return bool(find_mentions(text) or find_folders(text))


def target_of(symbol: Symbol) -> Target:
    if symbol.kind is SymbolKind.FILE:
        return Target(Shape.FILE, symbol.path)
    repeat = next(n for n in itertools.count() if ids.symbol_id(symbol.path, symbol.qualified, n) == symbol.id)
    return Target(Shape.SYMBOL, symbol.path, symbol.line, symbol.end_line, symbol.qualified, repeat)


class _Mentions:
    """The look-up of the names in one text."""

    def __init__(self, pool: Pool, revision: Revision, text: str) -> None:
        self._pool, self._revision, self._text = pool, revision, text
        self._targets: dict[str, Target] = {}
        """The targets, by the words that name them."""
        self._unclear: list[str] = []
        self._unknown: dict[str, list[str]] = {}

    def resolve(self) -> Mentioned:
        for mention in find_mentions(self._text)[: limits.NOTE_ANCHORS]:
            try:
                self._targets[mention.written] = find_target(self._revision, self._with_full_path(mention.spelling))
            except AnchorlineError as error:
                self._miss(mention.written, error)
        for mention in find_folders(self._text)[: limits.NOTE_ANCHORS]:
            if mention.written not in self._targets:
                self._add_folder(mention)
        self._drop_private_files()
        self._drop_locating_folders()
        unchecked = {
            written: target
            for written, target in self._targets.items()
            if target.shape in (Shape.KEY, Shape.SECTION, Shape.FOLDER)
        }
        for (written, target), found in zip(unchecked.items(), self._locate([*unchecked.values()]), strict=True):
            if isinstance(found, Place):
                self._targets[written] = Target.of(found)
            else:
                self._miss(written, found)
                self._targets[written] = Target(Shape.FILE, target.path)
                if target.shape is Shape.FOLDER:
                    del self._targets[written]
        targets = list(dict.fromkeys(self._narrowed_to_parts())) or self._keys_in_any_file()
        unknown = [
            (written, near[:_NEAR_NAMES])
            for written, near in self._unknown.items()
            if not self._is_module(written)
            if f"`{written}`" in self._text or near or _is_worth_telling(written, is_anchored=bool(targets))
        ]
        return Mentioned(targets[: limits.NOTE_ANCHORS], self._unclear, dict(unknown[:_MOST_UNKNOWN]))

    @cached_property
    def _folders(self) -> set[str]:
        return with_folders(self._revision.graph.files).difference(self._revision.graph.files)

    def _locate(self, targets: Sequence[Target]) -> list[Place | AnchorlineError]:
        return following.locate(self._pool, self._revision.objects, self._revision.commit, targets)

    def _miss(self, written: str, error: AnchorlineError) -> None:
        if isinstance(error, Ambiguous):
            self._unclear.append(written)
        elif isinstance(error, NotFound):
            self._unknown[written] = error.candidates
        elif isinstance(error, LimitExceeded):
            add_notices([f"Not anchored to {written}. {error.message}"])
        elif not isinstance(error, InvalidInput):
            raise error

    def _settle(self, written: str) -> None:
        self._unknown.pop(written, None)
        self._unclear = [name for name in self._unclear if name != written]

    def _settle_as_unclear(self, written: str) -> None:
        self._settle(written)
        self._unclear.append(written)

    def _is_module(self, name: str) -> bool:
        """Return whether a dotted name is that of a file or a folder, as in an import."""
        ending = "/" + re.sub(r"\.|::", "/", name)
        stems = (posixpath.splitext(path)[0].rstrip("/") for path in (*self._revision.graph.files, *self._folders))
        return ending != f"/{name}" and any(f"/{stem}".endswith(ending) for stem in stems)

    def _is_private(self, path: str) -> bool:
        """Return whether a file holds credentials that may be the user's own, since they are not committed."""
        revision = self._revision
        if not (path in revision.uncommitted and holds_credentials(path)):
            return False
        # Committed properties are edited as code is.
        return not (path.endswith(".properties") and Tree(revision.objects, revision.head).blobs([path]))

    def _drop_private_files(self) -> None:
        """Leave private files unanchored. To mention one is not to ask that its values be shared."""
        for written, target in list(self._targets.items()):
            if self._is_private(target.path):
                del self._targets[written]
                add_notices([f"Not anchored to {target.path}, because that would share its uncommitted values."])

    def _drop_locating_folders(self) -> None:
        """Leave a folder unanchored if it only says where something is, as in "`charge` in src/ never retries"."""
        if _ABOUT_THE_REST.search(self._text):
            return
        for (written, folder), (name, inner) in itertools.permutations(list(self._targets.items()), 2):
            if covers(folder, inner.path) and is_said_to_be_in(self._text, name, written):
                self._targets.pop(written, None)

    def _keys_in_any_file(self) -> list[Target]:
        """Return the keys for unknown names such as `db.pool`, where only one configuration file has the name."""
        names = [name for name in self._unknown if _KEY_PATH.fullmatch(name) and not shape_of_parts(name)]
        guesses = [
            Target(Shape.KEY, path, qualified=name)
            for name in names[:_MOST_UNKNOWN]
            for path in self._configuration_with(name)
        ]
        found: dict[str, list[Place | AnchorlineError]] = {}
        for guess, place in zip(guesses, self._locate(guesses), strict=True):
            if isinstance(place, Place | Ambiguous):
                found.setdefault(guess.qualified, []).append(place)
        targets = []
        for name, (place, *others) in found.items():
            if isinstance(place, Place) and not others:
                self._settle(name)
                targets.append(Target.of(place))
            else:
                self._settle_as_unclear(name)
        return targets

    def _configuration_with(self, name: str) -> list[str]:
        """Return the configuration files that hold each word of `name`."""
        if not self._configuration:
            return []
        paths = files_with(self._revision.objects, self._revision.commit, name.split("."), self._configuration)
        return paths[: limits.FILES_SEARCHED]

    @cached_property
    def _configuration(self) -> list[str]:
        """The configuration files that are nearest to the root."""
        paths = [path for path in self._revision.graph.files if reader_of(path) and not self._is_private(path)]
        return sorted(paths, key=lambda path: (path.count("/"), path))[: limits.CONFIGURATION_FILES]

    def _with_full_path(self, spelling: str) -> str:
        """Complete the path of the only configuration or Markdown file whose path ends as `spelling` starts."""
        graph, written = self._revision.graph, re.split("[:#]", spelling)[0]
        if not shape_of_parts(written) or tracked_path(graph, written, self._revision.folder):
            return spelling
        paths = [path for path in graph.files if path.endswith(f"/{written}")]
        return paths[0] + spelling[len(written) :] if len(paths) == 1 else spelling

    def _add_folder(self, mention: Mention) -> None:
        spelling, folders = mention.spelling, self._folders
        written, name = mention.written, spelling.rstrip("/") + "/"
        # "client/server" and "and/or" are prose, unless more shows that a path is meant.
        is_path = written.endswith("/") or "*" in written or f"`{written}`" in self._text
        endings = [path for path in folders if path.endswith(f"/{name}")] if is_path or spelling == name else []
        folder = _folder(self._revision, spelling, folders)
        if folder or len(endings) == 1:
            self._settle(written)
            self._targets[written] = folder or Target(Shape.FOLDER, endings[0])
        elif endings:
            self._settle_as_unclear(written)
        elif written not in self._unclear and (is_path or name.partition("/")[0] + "/" in folders):
            self._unknown.setdefault(written, near_paths(name, folders))

    def _narrowed_to_parts(self) -> Iterator[Target]:
        """Yield the targets, with each file replaced by those of its keys or sections that the text names."""
        files = {written: target.path for written, target in self._targets.items() if target.shape is Shape.FILE}
        guesses = [
            (file, name, Target(shape, path, qualified=name))
            for file, path in files.items()
            if (shape := shape_of_parts(path))
            for name in find_part_names(self._text, shape)
            if name not in files
        ][: limits.NOTE_ANCHORS]
        parts: dict[str, list[Place]] = {}
        lacking: set[str] = set()
        for (file, name, _), found in zip(guesses, self._locate([guess for *_, guess in guesses]), strict=True):
            if isinstance(found, Place):
                parts.setdefault(file, []).append(found)
                self._settle(name)
                if is_said_to_be_in(self._text, name, file):
                    self._targets.pop(name, None)
            elif name in self._unknown:
                self._unknown[name] = found.candidates or self._unknown[name]
                if is_denied(self._text, name):  # Only the whole file shows that key's arrival.
                    lacking.add(file)
                if isinstance(found, Ambiguous):
                    self._settle_as_unclear(name)
        narrowed, revision = [file for file in parts if reader_of(files[file])], self._revision
        paths = [files[file] for file in narrowed]
        stated = following.locate_stated(self._pool, revision.objects, revision.commit, paths, self._text)
        for file, places in zip(narrowed, stated, strict=True):
            named = {place.name for place in parts[file]}
            parts[file] += [place for place in places if place.name not in named]
        for written, target in self._targets.items():
            yield from map(Target.of, parts[written]) if written in parts and written not in lacking else [target]


def _is_worth_telling(name: str, *, is_anchored: bool) -> bool:
    """Return whether an unknown word without backticks or near names was probably meant as code."""
    return not _PRODUCT.fullmatch(name) and (not is_anchored or bool(_PLAINLY_CODE.search(name)))


def _part(revision: Revision, spelling: str) -> Target | None:
    """Return the target of `path:key`, `path:LINE` in a configuration file, `path#section` or `path:Heading`."""
    for mark in re.finditer("[:#]", spelling[: limits.SPELLING_CHARS]):
        written, rest = spelling[: mark.start()], spelling[mark.end() :].strip()
        shape, path = shape_of_parts(written), tracked_path(revision.graph, written, revision.folder)
        if not (shape and path and rest) or revision.graph.file(spelling):
            continue
        line = LINE_AND_COLUMN.fullmatch(rest)
        if not line or mark[0] == "#":
            return Target(shape, path, qualified=rest)
        if shape is Shape.KEY:
            _range(revision, path, int(line[1]), int(line[1]))
            return Target(shape, path, int(line[1]))
    return None


def _folder(revision: Revision, spelling: str, folders: Collection[str]) -> Target | None:
    """Return the folder or the pattern that `spelling` means, from the root or else from the user's folder."""
    nearby, plain = posixpath.normpath(posixpath.join(revision.folder, spelling)), posixpath.normpath(spelling)
    for path in (nearby, plain) if spelling.startswith(("./", "../")) or spelling == "." else (plain, nearby):
        target = Target(Shape.FOLDER, ROOT) if path == "." else folder_target(path)
        with suppress(InvalidInput):
            if target.path in folders and any(covers(target, file) for file in revision.graph.files):
                return target
    return None


def _range(revision: Revision, path: str, first: int, last: int) -> Target:
    if not 1 <= first <= last:
        raise InvalidInput(f"{first}-{last} is not a range of lines.", "Lines count from 1, and the first comes first.")
    if (file := revision.graph.symbol(path)) and last > file.end_line:
        raise NotFound(f"{path} has no line {last}: its lines are 1 to {file.end_line}.")
    return Target(Shape.LINES, path, first, last)
