"""The extractor of C and C++, which parses a file and hands its parts to these readers:

declarations.py, uses.py          the syntax tree, which reading.py translates
outline_facts.py, statements.py   the common shapes of C, which outline.py hides from the parser
directives.py, scanning.py        what preprocessor.py and macro_uses.py hide from it
"""

from __future__ import annotations

from operator import itemgetter
from typing import Any

from tree_sitter import Node, Tree

from ...extraction.expressions import Name
from ...extraction.extractor import Capture, Extractor
from ...extraction.facts import CALLS, FILE_SCOPE, NONE, ScopeKind
from ..spec import Language
from . import CPP, directives, forms
from .declarations import DeclarationReader
from .outline_facts import OutlineReader, ScopeSpans
from .parsing import Parsed, parse_outline, parse_whole
from .preprocessor import outermost, preprocess
from .reading import ExpressionReader
from .scanning import Scanner, find_line_starts, site_at
from .uses import LocalReader, UseReader


class CExtractor(Extractor):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._file = preprocess(source)
        self._line_starts = find_line_starts(source)
        self._scanner = Scanner(self._file.plain, self._line_starts, self.sites)
        self._spans = ScopeSpans(self.scopes)
        self._outline: OutlineReader | None = None

    def parse(self) -> Tree:
        return self._prepare_readers(parse_whole(self._file, self.language is CPP))

    def outline(self) -> Tree:
        parsed = None if self.language is CPP else parse_outline(self._file, self._line_starts)
        return self._prepare_readers(parsed) if parsed else self.parse()

    def _prepare_readers(self, parsed: Parsed) -> Tree:
        """Make the readers, which depend on the language that parsing settled on, and return the tree."""
        self._macro_uses = parsed.macro_uses
        if parsed.is_cpp:
            self.language = CPP
        if parsed.outline:
            self.is_partial = True
            self._outline = OutlineReader(self, parsed.outline, self._file.macros, self._line_starts, self._spans)
        reader = ExpressionReader(self, parsed.is_cpp)
        uses = UseReader(self, reader)
        local = LocalReader(self, reader, uses, self._scanner)
        declarations = DeclarationReader(self, reader, uses, local, parsed.macro_uses.functions, self._outline)
        self.handlers = declarations, local, uses
        self.read_expression = reader.read_expression
        return parsed.tree

    def captures(self, tree: Tree) -> list[Capture]:
        found: list[Any] = super().captures(tree)
        if self._outline and (outlined := self._outline.captures()):
            found += outlined
            found.sort(key=itemgetter(0))
        return found

    def open_scope(self, kind: ScopeKind, node: Node, definition: int = NONE, end: int | None = None) -> int:
        index = super().open_scope(kind, node, definition, end)
        self._spans.add(index, node.start_byte, node.end_byte)
        return index

    def finish(self) -> None:
        if self._outline:
            self._outline.read_blocks()
        directives.add_includes(self, self._file, self._line_starts)
        self._add_rewritten_calls()
        self._scan_unparsed()
        directives.define_macros(self, self._file, self._line_starts, self._scanner)
        directives.mark_unlikely(self, self._file)
        directives.mark_undefined(self, self._file)
        if self._macro_uses.opens_namespace:
            for definition in self.definitions:
                definition.traits += (forms.IN_MACRO_NAMESPACE,)

    def _add_rewritten_calls(self) -> None:
        """Record a call of each macro that heads a function or a loop."""
        heads = ((start, name_end) for start, (name_end, _) in self._macro_uses.functions.items())
        for start, end in (*heads, *self._macro_uses.loops):
            macro = Name(self.source[start:end].decode())
            self.sites.append(site_at(self._line_starts, CALLS, macro, self._spans.scope_at(start), start))

    def _scan_unparsed(self) -> None:
        for start, end in outermost(self._file.unparsed):
            scope = self._spans.scope_at(start)
            # Outside functions, a name before a parenthesis is more often declared than called.
            is_macro_call = scope == FILE_SCOPE and self._file.plain[start : start + 1].isalpha()
            if is_macro_call or self.scopes[scope].kind >= ScopeKind.FUNCTION:
                self._scanner.scan(start, end, scope)


EXTRACTOR = CExtractor
