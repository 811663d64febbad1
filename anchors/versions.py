"""Capturing a `Version` from a file, and reading one again without the file."""

from __future__ import annotations

from functools import lru_cache
from posixpath import basename

from msgspec.structs import replace
from tree_sitter import Node

from ..core.errors import InvalidInput, NotFound
from ..indexer.notebooks import are_saved_lines, is_notebook
from .code import Code
from .model import Place, Shape, Target, Version
from .parts.versions import PART_SHAPES, part_version, pick_part
from .source_files import SourceFile, Unit, embeds_code

_LISTS = ("body", "block", "declaration_list", "statement_list", "declarations", "compound_statement")


def capture(file: SourceFile, target: Target) -> Version:
    """Return the version of `target` in `file`."""
    if target.shape is Shape.FILE:
        return file_version(file)
    if target.shape is Shape.SYMBOL:
        return unit_version(pick_unit(file, target))
    if target.shape in PART_SHAPES:
        try:
            return part_version(file, pick_part(file, target))
        except NotFound:
            if target.qualified:  # A line that is in no key is anchored as a line.
                raise
    lines, last = len(file.line_starts) - 1, target.end_line or target.line
    if file.source is None:
        raise InvalidInput(f"{file.path} is binary or too large, so it has no lines to anchor to.")
    if not 1 <= target.line <= last <= lines:
        raise InvalidInput(f"{file.path} has {lines} lines, so {target.line}-{last} is not a range in it.")
    return lines_version(file, target.line, last)


def pick_unit(file: SourceFile, target: Target) -> Unit:
    """Return the definition that `target` means, or raise `NotFound`."""
    if target.qualified:
        named = file.by_qualified.get(target.qualified, [])
        if found := [unit for unit in named if unit.repeat == target.repeat]:
            on_line = [unit for unit in named if unit.place.line == target.line]
            return on_line[0] if len(on_line) == 1 else found[0]
        raise NotFound(f"{file.path} does not define {target.qualified}.")
    if unit := file.unit_at(target.line):
        return unit
    near = sorted(file.units, key=lambda unit: abs(unit.place.line - target.line))[:3]
    candidates = [f"{file.path}:{unit.place.line}" for unit in near]
    raise NotFound(f"Line {target.line} of {file.path} is in no definition.", candidates=candidates)


def file_version(file: SourceFile) -> Version:
    last = max(len(file.line_starts) - 1, 1)
    place = Place(Shape.FILE, file.path, basename(file.path), line=1, start_line=1, end_line=last)
    return Version(place, file.text, blob=file.blob if file.source is None else "", language=file.chosen)


def lines_version(file: SourceFile, first: int, last: int) -> Version:
    place = Place(Shape.LINES, file.path, basename(file.path), line=first, start_line=first, end_line=last)
    span = range(file.line_starts[first - 1], file.line_starts[last])
    version = _in_outline(file, place, span, 0)
    is_faithful = _identical(code_of(version), file.code_in_context(span))
    return version if is_faithful else _in_whole_file(file, version, span)


def unit_version(unit: Unit) -> Version:
    version = _in_outline(unit.file, unit.place, unit.span, unit.definition.name_start - unit.span.start)
    again = unit_of(version)
    if again and again.span == _span_of(version):
        codes = (again.declaration, unit.declaration) if unit.has_methods else (again.code, unit.code)
        if _identical(*codes) and len(again.members) == len(unit.members):
            return version
    return _in_whole_file(unit.file, version, unit.span)


def unit_of(version: Version) -> Unit | None:
    """Parse the version's definition again. Return None if today's extractor sees none where an earlier one did."""
    name_start = _span_of(version).start + version.name_offset
    found = [unit for unit in _file_of(version).units if unit.definition.name_start == name_start]
    return next((unit for unit in found if unit.name == version.place.name), next(iter(found), None))


def code_of(version: Version) -> Code:
    file, span = _file_of(version), _span_of(version)
    if version.place.shape is not Shape.SYMBOL:
        return file.code_in_context(span)
    unit = unit_of(version)
    return unit.code if unit else file.code(span, span.start + version.name_offset)


def comparable(old: Version, new: Version) -> Version:
    """Return `new` in the form in which `old` was stored, so that a change in how files are read flags nothing.

    A setting or a release may give a file a language, or take it away.
    """
    if old.place.shape not in (Shape.LINES, Shape.FILE):
        return new
    was, now = _file_of(old).language, _file_of(new).language
    if was is now or (was and now and old.language == new.language):
        return new
    is_same_cell = is_notebook(old.place.path) and not was and are_saved_lines(old.source, new.source)
    source = old.source if is_same_cell else new.source
    return replace(new, source=source, before=old.before, after=old.after, language=old.language)


def _is_plain_text(version: Version) -> bool:
    """Return whether it is lines of a component or a notebook that an earlier release stored as plain text."""
    return version.place.shape is Shape.LINES and not version.language and embeds_code(version.place.path)


def _file_of(version: Version) -> SourceFile:
    path = "" if _is_plain_text(version) else version.place.path
    return _parsed(path, version.before + version.source + version.after, version.language)


@lru_cache(maxsize=64)
def _parsed(path: str, text: str, language: str) -> SourceFile:
    return SourceFile(path, text.encode(), chosen=language)


def _span_of(version: Version) -> range:
    start = len(version.before.encode())
    return range(start, start + len(version.source.encode()))


def _identical(left: Code, right: Code) -> bool:
    return (left.words, left.shape) == (right.words, right.shape)


def _in_whole_file(file: SourceFile, version: Version, span: range) -> Version:
    source = file.source or b""
    return replace(version, before=source[: span.start].decode(), after=source[span.stop :].decode())


def _in_outline(file: SourceFile, place: Place, span: range, name_offset: int) -> Version:
    """Return a version whose context keeps what encloses `span`, and drops its neighbours at every level."""
    source, tree = file.source or b"", file.tree
    cuts = [] if tree else [range(span.start), range(span.stop, len(source))]
    node = tree.root_node if tree else None
    outer = range(len(source))
    if file.component and (script := file.component.script_around(span)):
        cuts += [range(script.whole.start), range(script.whole.stop, len(source))]
        outer = range(script.code.start + 1, script.code.stop - 1)  # Its tags stay, on lines of their own.
    elif file.component:
        node = None
    while node is not None:
        inside = [child for child in node.children if child.end_byte > span.start and child.start_byte < span.stop]
        kept = range(min(span.start, inside[0].start_byte), max(span.stop, inside[-1].end_byte)) if inside else span
        if node.parent is None:
            # A script without a suffix has only its first line to name its language.
            first = source.find(b"\n") + 1 if source.startswith(b"#!") else outer.start
            cuts += [range(first, _line_start(source, kept.start)), range(kept.stop, outer.stop)]
        elif node.type.endswith(_LISTS):
            cuts += _neighbours(source, node, kept)
        node = inside[0] if len(inside) == 1 and inside[0].byte_range != (span.start, span.stop) else None
    before, after = _without(source, range(span.start), cuts), _without(source, range(span.stop, len(source)), cuts)
    return Version(
        place, source[span.start : span.stop].decode(), before, after + "\n", name_offset, language=file.stored_language
    )


def _neighbours(source: bytes, node: Node, kept: range) -> list[range]:
    items = node.named_children
    if not items:
        return []
    before = range(_line_start(source, items[0].start_byte), _line_start(source, kept.start))
    return [before, range(kept.stop, items[-1].end_byte)]


def _line_start(source: bytes, byte: int) -> int:
    """Return the start of the line if only indentation precedes `byte`, and otherwise `byte`."""
    start = source.rfind(b"\n", 0, byte) + 1
    return byte if source[start:byte].strip() else start


def _without(source: bytes, span: range, cuts: list[range]) -> str:
    pieces, position = [], span.start
    for cut in sorted((cut for cut in cuts if cut and cut.start in span), key=lambda cut: cut.start):
        pieces.append(source[position : cut.start])
        position = max(position, cut.stop)
    return b"".join([*pieces, source[position : span.stop]]).decode()
