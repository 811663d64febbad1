"""Turning a SCIP index into precise calls. SCIP says what each name means, and our parse says which are called."""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from ....core.code import CALLABLE_KINDS, TYPE_KINDS, EdgeKind
from ....core.errors import InvalidInput
from ...extraction.facts import DECLARATION, Definition, Facts
from ...extraction.files import read_file
from ...linking.layout import folders_above
from ...text import clean_source
from ..records import PreciseCall, PreciseFile, PreciseJob
from .wire import Occurrence, ParsedSymbol, ScipDocument, ScipIndex, parse_symbol, read_document

_SETTINGS = ("tsconfig.json", "jsconfig.json", "go.mod")
"""The files that change what an import means."""
_COUNT_IN_BYTES = ("scip-go", "scip-clang")
"""The indexers that count columns in bytes without saying so. Other silent ones count in UTF-16."""
_WITHIN_WORD = re.compile(rb"[\w$\x80-\xff]{2}")
# Indexers give generated members the range of whatever generated them, so a few may not fit even the right text.
_MISFITS_ALLOWED = 0.1
_CHARACTER_STARTS = re.compile(rb"[^\x80-\xbf]")
_UNIT_STARTS = re.compile(rb"[^\x80-\xbf]|(?<=[\xf0-\xf7]).", re.DOTALL)

SymbolKey = tuple[str, str]
"""The path of a symbol's document if it is local to one, and its spelling."""


class Converted(NamedTuple):
    """The precise calls of a SCIP index."""

    folder: str
    """The folder of the repository that the index covers."""
    files: dict[str, PreciseFile]
    outdated: list[str]
    """The files that the indexer saw in another version."""


class CallTarget(NamedTuple):
    name: str
    path: str
    line: int


class Reference(NamedTuple):
    """A symbol at a line and a column in bytes."""

    line: int
    column: int
    symbol: SymbolKey
    parsed: ParsedSymbol | None


class ResolvedFile(NamedTuple):
    """What a SCIP document says about its file."""

    language: str
    defined: dict[SymbolKey, set[CallTarget]]
    """Every symbol that the file defines, with what a call of it reaches: nothing, for a variable."""
    calls: list[Reference]
    mentioned: set[SymbolKey]


class _Located(NamedTuple):
    """An occurrence, with the text that its range covers in the file."""

    use: Reference
    defines: bool
    text: str | None
    """The text in its range, or None if the range splits a word or lies outside the file."""


def convert(job: PreciseJob, index: ScipIndex) -> Converted:
    folder = _folder_of(index, job.indexed)
    documents: dict[str, bytes] = defaultdict(bytes)
    for relative, document in index.documents:
        if (path := _joined(folder, relative)) in job.indexed:
            documents[path] += document  # Protobuf merges messages that follow each other.
    tree = job.objects.tree(job.commit)
    encoding = "utf-8" if index.tool in _COUNT_IN_BYTES else "utf-16-le"
    contents = job.objects.blobs(tree[path].blob for path in documents)
    resolved = {
        path: file
        for (path, document), (_, content) in zip(documents.items(), contents, strict=True)
        if (file := _resolve_document(path, content, read_document(document), encoding))
    }
    return Converted(folder, _link(resolved, job.indexed), sorted(documents.keys() - resolved.keys()))


def _resolve_document(path: str, content: bytes | None, document: ScipDocument, encoding: str) -> ResolvedFile | None:
    """Match `document` against the file's content. Return None if it was made from another version."""
    read = read_file(path, content, with_tree=False)
    lines, encoding = read.source.split(b"\n"), document.encoding or encoding
    occurrences = [_locate(path, lines, occurrence, encoding) for occurrence in document.occurrences]
    is_current = clean_source(document.text) == read.source if document.text else _fit(occurrences)
    if not is_current:
        return None
    defined: dict[SymbolKey, set[CallTarget]] = defaultdict(set)
    written = _definitions_by_position(read.facts, read.source)
    for located in occurrences:
        if located.defines:
            targets = defined[located.use.symbol]
            if not _is_misfit(located):
                targets |= {CallTarget(found.name, path, found.line) for found in written.get(located.use[:2], ())}
    mentioned = {located.use.symbol for located in occurrences if not located.use.symbol[0]}
    calls = list(_called_references(read.facts, occurrences))
    return ResolvedFile(read.facts.language, dict(defined), calls, mentioned)


def _link(resolved: Mapping[str, ResolvedFile], indexed: Collection[str]) -> dict[str, PreciseFile]:
    targets: dict[SymbolKey, set[CallTarget]] = defaultdict(set)
    defined_in: dict[SymbolKey, set[str]] = defaultdict(set)
    for path, file in resolved.items():
        for symbol, reached in file.defined.items():
            targets[symbol] |= reached
            defined_in[symbol].add(path)
    files = {}
    for path, file in resolved.items():
        # Python's indexers name one member of a union, and one of a function's conditional definitions.
        partial = file.language == "python"
        calls = {call for use in file.calls for call in _calls(use, targets.get(use.symbol), partial)}
        inputs = {other for symbol in file.mentioned for other in defined_in.get(symbol, ())}
        settings = (posixpath.join(folder, name) for folder in folders_above(path) for name in _SETTINGS)
        inputs.update(setting for setting in settings if setting in indexed)
        files[path] = PreciseFile(tuple(sorted(calls)), tuple(sorted(inputs - {path})))
    return files


def _calls(use: Reference, targets: set[CallTarget] | None, partial: bool) -> Iterator[PreciseCall]:
    if targets is not None:
        if partial and len({target.path for target in targets}) > 1:
            return  # Modules of one name in two source roots.
        yield from (PreciseCall(use.line, use.column, *target, partial) for target in targets)
    elif use.parsed and use.parsed.is_function:
        # Any package but the standard library may be a part of this repository that the index does not cover.
        yield PreciseCall(use.line, use.column, use.parsed.name, partial=partial or not use.parsed.is_standard)


def _folder_of(index: ScipIndex, paths: Collection[str]) -> str:
    """Return the folder of the repository that the index's paths are relative to."""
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


def _locate(path: str, lines: list[bytes], occurrence: Occurrence, encoding: str) -> _Located:
    line = lines[occurrence.line] if occurrence.line < len(lines) else b""
    start, end = _in_bytes(line, occurrence.start, encoding), _in_bytes(line, occurrence.end, encoding)
    splits_word = (start and _WITHIN_WORD.match(line, start - 1)) or (end and _WITHIN_WORD.match(line, end - 1))
    text = None if splits_word or end > len(line) else line[start:end].decode(errors="replace")
    symbol = (path if occurrence.symbol.startswith("local ") else "", occurrence.symbol)
    use = Reference(occurrence.line + 1, start, symbol, parse_symbol(occurrence.symbol))
    return _Located(use, occurrence.defines, text)


def _in_bytes(line: bytes, column: int, encoding: str) -> int:
    if (offsets := _byte_offsets(line, encoding)) is None:
        return column
    return offsets[column] if column < len(offsets) else len(line) + 1


@lru_cache(maxsize=16)
def _byte_offsets(line: bytes, encoding: str) -> list[int] | None:
    """Return the byte at which each code unit starts and the last ends, or None if units are bytes.

    This is cached, because one line can hold a whole minified file.
    """
    if encoding == "utf-8" or line.isascii():
        return None
    # In UTF-16 a character of four bytes takes two units, and the second begins nowhere in particular.
    starts = _UNIT_STARTS if encoding == "utf-16-le" else _CHARACTER_STARTS
    return [*(found.start() for found in starts.finditer(line)), len(line)]


def _fit(occurrences: list[_Located]) -> bool:
    """Return whether enough occurrences fit the file's text for the document to be of this version."""
    checked = [located for located in occurrences if located.use.parsed]
    return sum(map(_is_misfit, checked)) <= _MISFITS_ALLOWED * len(checked)


def _is_misfit(located: _Located) -> bool:
    name = located.use.parsed.name if located.use.parsed else ""
    if located.text is None or (name and not located.text.strip()):
        return True
    return located.defines and name.isidentifier() and located.text.isidentifier() and name != located.text


def _called_references(facts: Facts, occurrences: list[_Located]) -> Iterator[Reference]:
    sites = {(site.line, site.column) for site in facts.sites if site.kind in (EdgeKind.CALLS, EdgeKind.CONSTRUCTS)}
    # A call may spell its callee otherwise only if the file gives it that name, as an import does.
    aliases = {(located.use.symbol, located.text) for located in occurrences if located.use[:2] not in sites}
    for use, defines, text in occurrences:
        if text and not defines and use[:2] in sites:
            is_renamed = use.parsed and use.parsed.name.isidentifier() and use.parsed.name != text
            if not is_renamed or (use.symbol, text) in aliases:
                yield use


def _definitions_by_position(facts: Facts, source: bytes) -> dict[tuple[int, int], list[Definition]]:
    """Return what can be called, by line and column. An overload signature leads to the body."""
    # A call of a property calls what the property returns.
    called = [definition for definition in facts.definitions if "property" not in definition.traits]
    called = [definition for definition in called if definition.kind in CALLABLE_KINDS | TYPE_KINDS]
    bodies: dict[tuple[int, str], list[Definition]] = defaultdict(list)
    for definition in called:
        if DECLARATION not in definition.traits:
            bodies[definition.outer_scope, definition.name].append(definition)
    found = {}
    for definition in called:
        column = definition.name_start - source.rfind(b"\n", 0, definition.name_start) - 1
        implemented = bodies[definition.outer_scope, definition.name] if DECLARATION in definition.traits else []
        found[definition.line, column] = implemented or [definition]
    return found
