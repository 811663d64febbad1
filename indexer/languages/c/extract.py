"""The extractor of C and C++, which records a file's preprocessor directives and hands the rest to these readers:

declarations.py             the syntax tree, which reading.py translates
outline.py, statements.py   the common shapes of C, which are hidden from the parser
scanning.py                 the bodies of macros, and what preprocessor.py and macro_uses.py leave unparsed
"""

from __future__ import annotations

import re
from bisect import bisect_right
from operator import attrgetter, itemgetter
from typing import Any

from tree_sitter import Node, Tree

from ....core.code import CALLABLE_KINDS, EdgeKind
from ...extraction.expressions import UNKNOWN, Defined, Imported, Name, Result
from ...extraction.extractor import Capture, Extractor
from ...extraction.facts import CALLS, FILE_SCOPE, NONE, UNLISTED, Binding, Definition, Parameter, Scope, ScopeKind
from ..spec import Language
from . import CPP, forms
from .declarations import DeclarationReader, LocalReader, UseReader
from .expansion import ARGUMENTS
from .forms import MACRO
from .macro_functions import MacroFunctionReader
from .outline import OutlineReader, ScopeSpans
from .parsing import Parsed, parse_outline, parse_whole
from .platforms import base_name, is_source
from .pointer_uses import PointerReader
from .preprocessor import OTHER_PLATFORM, UNLIKELY, outermost, preprocess
from .reading import ExpressionReader, is_c_source
from .scanning import HAS_NAME, Scanner, cast_type, defined_name, find_line_starts, site_at

_SIGNATURE_BYTES = 200
_WEAK = re.compile(
    rb"(?<![A-Za-z])(?:weak|WEAK)(?![A-Za-z]|_ptr)[\w\s*)\]]{0,80}?\b(\w+)\s*\("
    rb"|\b(\w+)\s*\([^(){};]{0,200}\)\s*(?:__attribute__\s*\(\(\s*)?_*(?:weak|WEAK)"
)
_NAME_START = attrgetter("name_start")


class CExtractor(Extractor):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._file = preprocess(source)
        self._unrewritten = bytes(self._file.code)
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
        self._add_includes()
        self._add_rewritten_calls()
        self._scan_unparsed()
        PointerReader(self, self._file.plain).read()
        MacroFunctionReader(self, self._file, self._unrewritten, self._line_starts, self._spans).read()
        self._define_macros()
        self._mark_unlikely()
        self._mark_options()
        self._mark_weak()
        self._mark_undefined()
        if self._macro_uses.opens_namespace:
            for definition in self.definitions:
                definition.traits += (forms.IN_MACRO_NAMESPACE,)

    def _add_rewritten_calls(self) -> None:
        """Record a call of each macro that heads a function or a loop."""
        heads = ((start, name_end) for start, (name_end, _) in self._macro_uses.functions.items())
        for start, end in (*heads, *self._macro_uses.calls):
            scope = self._spans.scope_at(start)
            is_statement = self.language is CPP and start not in self._macro_uses.functions
            if is_statement and (passed := ARGUMENTS.match(self._file.plain, end)):
                self._scanner.scan(start, passed.end(), scope)  # Its calls may depend on the types of its arguments.
            else:
                self.sites.append(
                    site_at(self._line_starts, CALLS, Name(self.source[start:end].decode()), scope, start)
                )

    def _scan_unparsed(self) -> None:
        for start, end in outermost(self._file.unparsed):
            scope = self._spans.scope_at(start)
            # Outside functions, a name before a parenthesis is more often declared than called.
            is_macro_call = scope == FILE_SCOPE and self._file.plain[start : start + 1].isalpha()
            if is_macro_call or self.scopes[scope].kind >= ScopeKind.FUNCTION:
                self._scanner.scan(start, end, scope)

    def _add_includes(self) -> None:
        for start, included in self._file.includes:
            self.bind(forms.INCLUDES, Imported(included), scope=FILE_SCOPE)
            if not is_c_source(self):
                narrow = forms.QUOTED_INCLUDES if included[0] == '"' else forms.INCLUDES + base_name(included[1:-1])
                self.bind(narrow, Imported(included), scope=FILE_SCOPE)
            self.sites.append(site_at(self._line_starts, EdgeKind.IMPORTS, Imported(included), FILE_SCOPE, start))

    def _define_macros(self) -> None:
        """Record each `#define`. A generated header may hold a hundred thousand, so this loop makes few calls."""
        source, plain, definitions = self.source, self._file.plain, self.definitions
        line_starts = self._line_starts
        names, traits = self.scopes[FILE_SCOPE].names, (UNLISTED,) if is_c_source(self) else ()
        for name, parameters, start, name_start, body_start, end in self._file.macros:
            line = first_line = last_line = bisect_right(line_starts, start)
            shown = source[start : min(end if parameters is None else body_start, start + _SIGNATURE_BYTES)]
            if line < len(line_starts) and end > line_starts[line]:
                line, last_line = bisect_right(line_starts, name_start), bisect_right(line_starts, end - 1)
                shown = shown.replace(b"\\\n", b" ")
            signature = " ".join(shown.decode(errors="ignore").split())
            offsets = start, end, name_start, body_start
            macro = Definition(name, name, MACRO, line, first_line, last_line, *offsets, signature, FILE_SCOPE)
            macro.traits = traits
            names.setdefault(name, []).append(Binding(Defined(len(definitions)), FILE_SCOPE))
            definitions.append(macro)
            if parameters is not None:
                macro.traits += (forms.TAKES_ARGUMENTS,)
                macro.parameters = tuple(Parameter(word.rstrip("."), variadic=word[-1] == ".") for word in parameters)
            if HAS_NAME.search(plain, body_start, end):
                self._read_macro_body(macro)
            else:
                macro.value = forms.STRING if plain.startswith(b'"', body_start) else forms.INT
                if end == body_start + 1 and plain[body_start] == ord("0"):
                    macro.traits += (forms.OFF,)

    def _mark_unlikely(self) -> None:
        """Record the branches that a default build probably leaves out, and give their definitions a trait."""
        for trait, limit in ((forms.UNLIKELY, UNLIKELY), (forms.OTHER_PLATFORM, OTHER_PLATFORM)):
            spans = outermost([(start, end) for start, end, rating in self._file.unlikely_branches if rating <= limit])
            for start, end in spans:
                self.bind(f"<{trait}>", UNKNOWN, start, scope=FILE_SCOPE, sure_until=end)
            for definition in self.definitions if spans else ():
                position = bisect_right(spans, definition.name_start, key=itemgetter(0))
                if position and definition.name_start < spans[position - 1][1]:
                    definition.traits += (trait,)

    def _mark_weak(self) -> None:
        """Give a trait to the functions with the attribute `weak`, or with a macro that is named after it."""
        source = self.source
        names = (
            {found[1] or found[2] for found in _WEAK.finditer(source)} if b"weak" in source or b"WEAK" in source else ()
        )
        for definition in self.definitions if names else ():
            if definition.kind in CALLABLE_KINDS and definition.name.encode() in names:
                definition.traits += (forms.WEAK,)

    def _mark_options(self) -> None:
        """Give a trait to the functions and macros of a header that depend on an option from elsewhere."""
        branches = () if is_source(self.suffix) else self._file.option_branches
        callables = (
            sorted((found for found in self.definitions if found.kind in CALLABLE_KINDS), key=_NAME_START)
            if branches
            else []
        )
        for start, end, trait in branches:
            for definition in callables[
                bisect_right(callables, start, key=_NAME_START) : bisect_right(callables, end, key=_NAME_START)
            ]:
                definition.traits += (trait,)

    def _mark_undefined(self) -> None:
        """Give a trait to the macros that a later `#undef` takes back."""
        for name, offset in self._file.undefined.items():
            for binding in self.scopes[FILE_SCOPE].names.get(name, ()):
                definition = self.definitions[binding.value.definition] if type(binding.value) is Defined else None
                if definition and definition.kind is MACRO and definition.start < offset:
                    definition.traits += (forms.UNDEFINED,)

    def _read_macro_body(self, macro: Definition) -> None:
        scopes, sites = self.scopes, self.sites
        scope = macro.scope = len(scopes)
        names = {parameter.name: [Binding(UNKNOWN, scope)] for parameter in macro.parameters}
        # With no checksum, an edit that leaves the macro's calls alone relinks none of its users.
        scopes.append(Scope(ScopeKind.FUNCTION, FILE_SCOPE, len(self.definitions) - 1, scope, 0, names))
        first = len(sites)
        values = self._scanner.scan(macro.body_start, macro.end, scope, names)
        macro.value = cast_type(self._file.plain[macro.body_start : macro.end]) or (
            values[0] if len(values) == 1 else None
        )
        if macro.parameters and (name := defined_name(self._file.plain[macro.body_start : macro.end])):
            names[forms.DEFINED_NAME] = [Binding(name, scope)]
        if calls := [site for site in range(first, len(sites)) if sites[site].kind is CALLS]:
            names[forms.EXPANSION] = [Binding(Result(site), scope) for site in calls]


EXTRACTOR = CExtractor
