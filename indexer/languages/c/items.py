"""Records what outline.py took out of a C file before it was parsed, as the grammar's readers would have."""

from __future__ import annotations

import re
from functools import cached_property
from operator import itemgetter
from typing import Any
from zlib import crc32

from tree_sitter import Node, Tree

from ....core.code import SymbolKind
from ...extraction.expressions import Builtin, Defined, Expression, Name, Typed
from ...extraction.extractor import Capture, signature_of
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
from ...languages.spec import Language
from .directives import preprocess
from .forms import FIELD, FUNCTION, INTERNAL
from .macros import MacroReader
from .outline import Item, Outline
from .shapes import written_type
from .statements import StatementReader

_HAS_NAME = re.compile(rb"[A-Za-z_](?<!\w.)")


class ItemReader(MacroReader):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self.file = preprocess(source)
        self.plain = self.file.plain
        self.surveyed = Outline()
        self.whole = b""
        """The code before anything that was surveyed was blanked."""
        self.scope_starts = [(0, FILE_SCOPE)]
        self.scope_ends: dict[int, int] = {}

    def captures(self, tree: Tree) -> list[Capture]:
        found: list[Any] = super().captures(tree)
        if self.surveyed.items:
            found += [(item.start, -item.end, 0, item, self._on_item) for item in self.surveyed.items]
            found.sort(key=itemgetter(0))
        return found

    def define_enumerators(self, body: Node | None, written: Expression) -> None:
        if body is None or (listed := self.surveyed.enumerators.get(body.start_byte)) is None:
            super().define_enumerators(body, written)
            return
        for found in listed:
            start, end = found.start(1), found.end(2 if found[2] else 1)
            offsets = start, start, found.start(2) if found[2] else end, end
            definition = self._define(found[1].decode(), SymbolKind.CONSTANT, FILE_SCOPE, written, offsets, end)
            definition.traits = (UNLISTED,) if self.is_c_source else ()
            if found[2] and _HAS_NAME.search(found[2]):
                self._statements.read_values(found.start(2), end, FILE_SCOPE)

    def read_hollow(self, opening: int, closing: int, is_body: bool, index: int) -> None:
        scope = self.scopes[index]
        if not is_body:
            self._statements.read_values(opening, closing, index)
        elif scope.kind is ScopeKind.FUNCTION:
            parameters = [(name.encode(), _type_name(bound[0].value)) for name, bound in scope.names.items()]
            self._statements.read_body(opening, closing, index, parameters)
            scope.names = {}
        else:
            self._statements.read_body(opening, closing, index, ())

    def _on_item(self, item: Item) -> None:
        start, end, found, parameters, is_field = item
        head, words, stars, name, _, sizes, sign = found.groups()
        scope = self.scope if is_field else FILE_SCOPE
        if is_field and self.scopes[scope].kind is not ScopeKind.CLASS:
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
        statements = self._statements
        if written.name:
            statements.add_site(REFERENCES, written.target, scope, found.end(2) - len(written.name))
        if parameters is not None:
            definition.parameters = parameters.declared
            for target, distance in parameters.uses:
                statements.add_site(REFERENCES, target, scope, found.start(5) + distance)
            if sign != b";":
                statements.read_body(body_start, end - 1, scope, parameters.type_names)
        elif sign != b";" or (sizes and _HAS_NAME.search(sizes)):
            statements.read_values(found.end(4), end, scope)

    def _traits(self, head: bytes, is_function: bool, has_body: bool) -> tuple[str, ...]:
        words = head.split()
        is_declaration = not has_body and (is_function or b"extern" in words)
        traits = (INTERNAL,) * (b"static" in words) + (DECLARATION,) * is_declaration
        return (*traits, UNLISTED) if traits and self.is_c_source else traits

    def _define(
        self, name: str, kind: SymbolKind, scope: int, written: Expression, offsets: tuple[int, ...], shown_until: int
    ) -> Definition:
        start, name_start, body_start, end = offsets
        line = first_line = last_line = self.line_at(name_start)
        line_start = self.line_starts[line - 1]
        if start < line_start or self.source.find(b"\n", name_start, end) >= 0:
            first_line, last_line = self.line_at(start), self.line_at(end - 1)
        owner = self.scopes[scope].owner
        qualified = name if owner == NONE else f"{self.definitions[owner].qualified}::{name}"
        signature = signature_of(self.source, max(start, line_start), shown_until)
        definition = Definition(
            name, qualified, kind, line, first_line, last_line, start, end, name_start, body_start, signature, scope
        )
        definition.type = written
        self.scopes[scope].names.setdefault(name, []).append(Binding(Defined(len(self.definitions)), scope))
        self.definitions.append(definition)
        return definition

    def _open(self, kind: ScopeKind, definition: Definition) -> int:
        """For the last definition. No node lies inside, so the scope never becomes the current one."""
        index = definition.scope = len(self.scopes)
        checksum = crc32(self.source[definition.start : definition.end])
        self.scopes.append(Scope(kind, FILE_SCOPE, len(self.definitions) - 1, index, checksum))
        self.scope_starts.append((definition.start, index))
        self.scope_ends[index] = definition.end
        return index

    @cached_property
    def _statements(self) -> StatementReader:
        macros = {macro.name.encode() for macro in self.file.macros if macro.parameters is not None}
        return StatementReader(self.whole, self.line_starts, self.sites, macros)


def _type_name(written: Expression) -> str:
    written = written.type if type(written) is Typed else written
    while type(written) is Builtin and written.arguments:
        written = written.arguments[0]
    return written.name if type(written) is Name else ""
