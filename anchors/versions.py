"""Takes a `Version` from a file, and reads one again without the file."""

from __future__ import annotations

from functools import lru_cache

from msgspec.structs import replace
from tree_sitter import Node

from ..core.errors import InvalidInput, NotFound
from .code import Code
from .documents import Document, Unit
from .model import Place, Shape, Target, Version

_LISTS = ("body", "block", "declaration_list", "statement_list", "declarations", "compound_statement")


def capture(document: Document, target: Target) -> Version:
    if target.shape is Shape.FILE:
        return file_version(document)
    if target.shape is Shape.SYMBOL:
        return unit_version(pick_unit(document, target))
    lines, last = len(document.line_starts) - 1, target.end_line or target.line
    if document.source is None:
        raise InvalidInput(f"{document.path} is binary or too large, so it has no lines to anchor to.")
    if not 1 <= target.line <= last <= lines:
        raise InvalidInput(f"{document.path} has {lines} lines, so {target.line}-{last} is not a range in it.")
    return lines_version(document, target.line, last)


def pick_unit(document: Document, target: Target) -> Unit:
    if target.qualified:
        named = document.by_qualified.get(target.qualified, [])
        if found := [unit for unit in named if unit.repeat == target.repeat]:
            on_line = [unit for unit in named if unit.place.line == target.line]
            return on_line[0] if len(on_line) == 1 else found[0]
        raise NotFound(f"{document.path} does not define {target.qualified}.")
    if unit := document.unit_at(target.line):
        return unit
    near = sorted(document.units, key=lambda unit: abs(unit.place.line - target.line))[:3]
    candidates = [f"{document.path}:{unit.place.line}" for unit in near]
    raise NotFound(f"Line {target.line} of {document.path} is in no definition.", candidates=candidates)


def file_version(document: Document) -> Version:
    place = Place(Shape.FILE, document.path, _file_name(document), 1, 1, max(len(document.line_starts) - 1, 1))
    return Version(place, document.text, blob=document.blob if document.source is None else "")


def lines_version(document: Document, first: int, last: int) -> Version:
    place = Place(Shape.LINES, document.path, _file_name(document), first, first, last)
    span = range(document.line_starts[first - 1], document.line_starts[last])
    version = _in_outline(document, place, span, 0)
    return (
        version if _same(code_of(version), document.code_in_context(span)) else _in_whole_file(document, version, span)
    )


def unit_version(unit: Unit) -> Version:
    version = _in_outline(unit.document, unit.place, unit.span, unit.definition.name_start - unit.span.start)
    again = unit_of(version)
    if again and again.span == _span_of(version):
        codes = (again.declaration, unit.declaration) if unit.has_methods else (again.code, unit.code)
        if _same(*codes) and len(again.members) == len(unit.members):
            return version
    return _in_whole_file(unit.document, version, unit.span)


def unit_of(version: Version) -> Unit | None:
    """None if today's extractor sees no definition where an earlier one did."""
    name_start = _span_of(version).start + version.name_offset
    found = [unit for unit in document_of(version).units if unit.definition.name_start == name_start]
    return next((unit for unit in found if unit.name == version.place.name), next(iter(found), None))


def code_of(version: Version) -> Code:
    document, span = document_of(version), _span_of(version)
    if version.place.shape is not Shape.SYMBOL:
        return document.code_in_context(span)
    unit = unit_of(version)
    return unit.code if unit else document.code(span, span.start + version.name_offset)


def document_of(version: Version) -> Document:
    return _document(version.place.path, version.before + version.source + version.after)


@lru_cache(maxsize=64)
def _document(path: str, text: str) -> Document:
    return Document(path, text.encode())


def _span_of(version: Version) -> range:
    start = len(version.before.encode())
    return range(start, start + len(version.source.encode()))


def _same(one: Code, other: Code) -> bool:
    return (one.words, one.shape) == (other.words, other.shape)


def _file_name(document: Document) -> str:
    return document.path.rpartition("/")[2]


def _in_whole_file(document: Document, version: Version, span: range) -> Version:
    source = document.source or b""
    return replace(version, before=source[: span.start].decode(), after=source[span.stop :].decode())


def _in_outline(document: Document, place: Place, span: range, name_offset: int) -> Version:
    """Keeps what encloses `span`, and drops its neighbours at every level."""
    source, tree = document.source or b"", document.tree
    cuts = [] if tree else [range(span.start), range(span.stop, len(source))]
    node = tree.root_node if tree else None
    while node is not None:
        inside = [child for child in node.children if child.end_byte > span.start and child.start_byte < span.stop]
        kept = range(min(span.start, inside[0].start_byte), max(span.stop, inside[-1].end_byte)) if inside else span
        if node.parent is None:
            # A script without a suffix has only its first line to name its language.
            first = source.find(b"\n") + 1 if source.startswith(b"#!") else 0
            cuts += [range(first, _line_start(source, kept.start)), range(kept.stop, len(source))]
        elif node.type.endswith(_LISTS):
            cuts += _neighbours(source, node, kept)
        node = inside[0] if len(inside) == 1 and inside[0].byte_range != (span.start, span.stop) else None
    before, after = _without(source, range(span.start), cuts), _without(source, range(span.stop, len(source)), cuts)
    return Version(place, source[span.start : span.stop].decode(), before, after + "\n", name_offset)


def _neighbours(source: bytes, node: Node, kept: range) -> list[range]:
    items = node.named_children
    if not items:
        return []
    before = range(_line_start(source, items[0].start_byte), _line_start(source, kept.start))
    return [before, range(kept.stop, items[-1].end_byte)]


def _line_start(source: bytes, byte: int) -> int:
    """`byte` itself, unless only indentation precedes it."""
    start = source.rfind(b"\n", 0, byte) + 1
    return byte if source[start:byte].strip() else start


def _without(source: bytes, span: range, cuts: list[range]) -> str:
    pieces, position = [], span.start
    for cut in sorted((cut for cut in cuts if cut and cut.start in span), key=lambda cut: cut.start):
        pieces.append(source[position : cut.start])
        position = max(position, cut.stop)
    return b"".join([*pieces, source[position : span.stop]]).decode()
