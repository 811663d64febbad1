"""The facts of the parts of a C file that outline.py hid from the parser, recorded as they would be from a tree."""

from __future__ import annotations

from bisect import bisect_right
from operator import itemgetter
from typing import Any
from zlib import crc32

from ....core.code import SymbolKind
from ...extraction.expressions import Builtin, Defined, Expression, Name, Typed
from ...extraction.extractor import Extractor, signature_of
from ...extraction.facts import (
    DECLARATION,
    FILE_SCOPE,
    NONE,
    REFERENCES,
    UNLISTED,
    Binding,
    Definition,
    Scope,
    ScopeKind,
)
from .forms import FIELD, FUNCTION, INTERNAL
from .outline import Outline, SimpleDeclaration, written_type
from .preprocessor import Macro
from .reading import is_c_source
from .scanning import HAS_NAME, site_at
from .statements import StatementReader


class ScopeSpans:
    """Finds the scope at an offset, for code that has no node. Scopes are added in source order."""

    def __init__(self, scopes: list[Scope]) -> None:
        self._scopes = scopes
        self._starts = [(0, FILE_SCOPE)]
        self._ends: dict[int, int] = {}

    def add(self, scope: int, start: int, end: int) -> None:
        self._starts.append((start, scope))
        self._ends[scope] = end

    def scope_at(self, offset: int) -> int:
        scope = self._starts[bisect_right(self._starts, offset, key=itemgetter(0)) - 1][1]
        while scope != FILE_SCOPE and self._ends[scope] <= offset:
            scope = self._scopes[scope].parent
        return scope


class OutlineReader:
    """Records the declarations, enumerators and blocks of an `Outline`."""

    def __init__(
        self, extractor: Extractor, outline: Outline, macros: list[Macro], line_starts: list[int], spans: ScopeSpans
    ) -> None:
        self._extractor = extractor
        self._outline = outline
        self._line_starts = line_starts
        self._spans = spans
        self._is_c_source = is_c_source(extractor)
        function_like = {macro.name.encode() for macro in macros if macro.parameters is not None}
        self._statements = StatementReader(outline.code, line_starts, extractor.sites, function_like)

    def captures(self) -> list[tuple[Any, ...]]:
        """Return the declarations in the form of captured nodes, to be handled in source order among those."""
        handle = self._on_declaration
        return [(simple.start, -simple.end, 0, simple, handle) for simple in self._outline.declarations]

    def define_enumerators(self, opening: int, written: Expression) -> bool:
        """Record the members of the enum whose brace opens there. Return False if they are in the tree instead."""
        listed = self._outline.enumerators.get(opening, ())
        for found in listed:
            start, end = found.start(1), found.end(2 if found[2] else 1)
            offsets = start, start, found.start(2) if found[2] else end, end
            definition = self._define(found[1].decode(), SymbolKind.CONSTANT, FILE_SCOPE, written, offsets, end)
            definition.traits = (UNLISTED,) if self._is_c_source else ()
            if found[2] and HAS_NAME.search(found[2]):
                self._statements.read_values(found.start(2), end, FILE_SCOPE)
        return bool(listed)

    def read_blocks(self) -> None:
        """Record the sites in skipped blocks and in calls of macros, once every scope is known."""
        for opening, closing, is_body in self._outline.blocks:
            index = self._spans.scope_at(opening)
            scope = self._extractor.scopes[index]
            if not is_body:
                self._statements.read_values(opening, closing, index)
            elif scope.kind is ScopeKind.FUNCTION:
                parameters = [(name.encode(), _type_name(bound[0].value)) for name, bound in scope.names.items()]
                self._statements.read_body(opening, closing, index, parameters)
                scope.names = {}
            else:
                self._statements.read_body(opening, closing, index, ())
        for start, end in self._outline.calls:
            self._statements.read_values(start, end, FILE_SCOPE)

    def _on_declaration(self, declaration: SimpleDeclaration) -> None:
        start, end, found, parameters, is_field = declaration
        head, words, stars, name, _, sizes, sign = found.groups()
        scope = self._extractor.scope if is_field else FILE_SCOPE
        if is_field and self._extractor.scopes[scope].kind is not ScopeKind.CLASS:
            return
        written = written_type(words, stars.count(b"*") + (sizes.count(b"[") if sizes else 0))
        body_start = end if sign == b";" else found.end() - 1
        kind = FIELD if is_field else SymbolKind.CONSTANT if parameters is None else FUNCTION
        offsets = start, found.start(4), body_start, end
        shown_until = end if parameters is None else body_start
        definition = self._define(name.decode(), kind, scope, written.type, offsets, shown_until)
        definition.traits = (UNLISTED,) if is_field else self._traits(head, parameters is not None, sign != b";")
        if parameters is not None or sign != b";":
            scope = self._open(ScopeKind.BLOCK if parameters is None else ScopeKind.FUNCTION, definition)
        statements, sites, line_starts = self._statements, self._extractor.sites, self._line_starts
        if written.name:
            sites.append(site_at(line_starts, REFERENCES, written.target, scope, found.end(2) - len(written.name)))
        if parameters is not None:
            definition.parameters = parameters.declared
            for target, distance in parameters.uses:
                sites.append(site_at(line_starts, REFERENCES, target, scope, found.start(5) + distance))
            if sign != b";":
                statements.read_body(body_start, end - 1, scope, parameters.type_names)
        elif sign != b";" or (sizes and HAS_NAME.search(sizes)):
            statements.read_values(found.end(4), end, scope)

    def _traits(self, head: bytes, is_function: bool, has_body: bool) -> tuple[str, ...]:
        words = head.split()
        traits = (INTERNAL,) if b"static" in words else ()
        if not has_body and (is_function or b"extern" in words):
            traits += (DECLARATION,)
        return (*traits, UNLISTED) if traits and self._is_c_source else traits

    def _define(
        self, name: str, kind: SymbolKind, scope: int, written: Expression, offsets: tuple[int, ...], shown_until: int
    ) -> Definition:
        extractor, line_starts = self._extractor, self._line_starts
        start, name_start, body_start, end = offsets
        line = first_line = last_line = bisect_right(line_starts, name_start)
        line_start = line_starts[line - 1]
        if start < line_start or extractor.source.find(b"\n", name_start, end) >= 0:
            first_line, last_line = bisect_right(line_starts, start), bisect_right(line_starts, end - 1)
        owner = extractor.scopes[scope].owner
        qualified = name if owner == NONE else f"{extractor.definitions[owner].qualified}::{name}"
        signature = signature_of(extractor.source, max(start, line_start), shown_until)
        definition = Definition(
            name, qualified, kind, line, first_line, last_line, start, end, name_start, body_start, signature, scope
        )
        definition.type = written
        extractor.scopes[scope].names.setdefault(name, []).append(Binding(Defined(len(extractor.definitions)), scope))
        extractor.definitions.append(definition)
        return definition

    def _open(self, kind: ScopeKind, definition: Definition) -> int:
        """Add the scope of the last definition. No node lies inside, so it never becomes the current one."""
        extractor = self._extractor
        index = definition.scope = len(extractor.scopes)
        checksum = crc32(extractor.source[definition.start : definition.end])
        extractor.scopes.append(Scope(kind, FILE_SCOPE, len(extractor.definitions) - 1, index, checksum))
        self._spans.add(index, definition.start, definition.end)
        return index


def _type_name(written: Expression) -> str:
    written = written.type if type(written) is Typed else written
    while type(written) is Builtin and written.arguments:
        written = written.arguments[0]
    return written.name if type(written) is Name else ""
