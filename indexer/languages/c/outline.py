"""The parts of a C file that patterns can read without a syntax tree, which is nearly all of it.

Those are the bodies of functions, lists of values, and declarations of the commonest shapes. The grammar is left
whatever is unusual: what defines a type, what does not balance, and what holds an unparsed `#if` branch.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple
from zlib import crc32

from ....core.code import SymbolKind
from ....core.patterns import regex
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
    Parameter,
    Scope,
    ScopeKind,
)
from .forms import FIELD, FUNCTION, INTERNAL, VOID, pointer_to
from .preprocessor import Macro, Span
from .reading import basic_type, is_c_source
from .scanning import HAS_NAME, site_at
from .statements import PARENTHESES, StatementReader, closing_brace

_SIZED = rb"(?:unsigned|signed|long|short)\s++"
_ATTRIBUTES = (
    rb"const|volatile|inline|noinline|notrace|__(?:init|exit|initdata|initconst|user|iomem|rcu|percpu|inline|inline__"
    rb"|always_inline|maybe_unused|must_check|weak|cold|sched|net_init|net_exit|read_mostly|ro_after_init)"
)
_NOT_A_TYPE = (
    rb"(?:typedef|return|goto|else|class|namespace|using|template|typename|virtual|explicit|constexpr|friend|mutable"
    rb"|struct|union|enum|auto|register|local|asmlinkage|noinstr|static|extern|%b)\b" % _ATTRIBUTES
)
_TYPE = (
    rb"(?:(?:static|extern|const|volatile|inline)\s++(?:(?:%b)\s++)*+)*+"
    rb"((?:struct|union|enum)\s++\w++|(?:%b)*(?:unsigned|signed|long|short|int|char|double)\b"
    rb"|(?!%b)(?:[a-z]\w*+|__(?:[us]|[lb]e)\d++\b))((?:[\s*]++|(?:%b)\b)*+)"
) % (_ATTRIBUTES, _SIZED, _NOT_A_TYPE, _ATTRIBUTES)

# Groups: the head and its type, stars and name; then parameters, or else sizes; and the sign that ends it.
_DECLARATION = regex(
    rb"\s*+(%b(?!(?:operator|long|short|int|char|double)\b)(_*+[a-z]\w*+))\s*+(?:\(([^(){};]*+)\)|((?:\[[^\[\];{}]*+\])*+)(?:\s*+:\s*+\d++)?+)"
    rb"\s*+(;|\{|=\s*+\{)" % _TYPE
)
# `MODULE_AUTHOR("...");` or `static DEVICE_ATTR(...);`, but not what the grammar reads as a variable.
_MACRO_CALL = regex(
    rb"\s*+((?:static (?:const )?+(?=[A-Z]))?+(?!\w*(?:DEFINE_|DECLARE_|LIST_HEAD)|_*[Ss]tatic_assert)"
    rb"(?:[A-Z_][A-Z0-9_]++|[a-z]++_\w++(?=\(\w++[,)]))%b);" % PARENTHESES
)
_ENUMERATOR = regex(rb"\s*+([A-Za-z_]\w*+)(?:\s*+=\s*+((?:\s*+(?:[^,(){}\s]++|%b))++))?\s*+(?:,|\Z)" % PARENTHESES)
_PARAMETER = regex(rb"\s*+%b((?!__)[A-Za-z_]\w*+)?+((?:\[\d*+\])*+)\s*+" % _TYPE)
_REST = regex(rb"(?:[^;{}(]++|%b|\()*+" % PARENTHESES)
_HEADS_RECORD = regex(rb"(?:struct|union)(?:\s++(?:[A-Z_]\w*+\s*+%b|\w++))*+\Z" % PARENTHESES)
_HEADS_ENUM = regex(rb"\s*+(?:typedef\s++)?+enum(?:\s++\w++)?+")
# Three patterns, because one that starts with a fixed word is searched ten times faster.
_STRUCT, _UNION, _ENUM = (
    regex(rb"%b(?:\s++\w++(?:\(\([^;{}]{0,80}\)\))?+){0,4}+\s*+\{" % tag) for tag in (b"struct", b"union", b"enum")
)
_DECLARES = regex(rb"[;{]|[(,]\s*+\w++[ *]++\w")
_LOOKED_BACK = 120
_MOST_KEPT = 20_000


class WrittenType(NamedTuple):
    type: Expression
    name: str
    """Empty for one of the language's own types."""
    target: Expression


class ParameterList(NamedTuple):
    declared: tuple[Parameter, ...]
    type_names: tuple[tuple[bytes, str], ...]
    uses: tuple[tuple[Expression, int], ...]
    """The target of a reference to each named type, and where that name starts."""


class SkippedBlock(NamedTuple):
    """Braces whose inside is blanked, under a head that the grammar reads."""

    opening: int
    closing: int
    is_body: bool


class SimpleDeclaration(NamedTuple):
    """A declaration of a common shape, which is blanked whole."""

    start: int
    end: int
    found: re.Match[bytes]
    parameters: ParameterList | None
    is_field: bool


@dataclass
class BlankedSource:
    """What is blanked before the file is parsed, and read by patterns."""

    code: bytes
    """The code before it was blanked."""
    declarations: list[SimpleDeclaration] = field(default_factory=list)
    blocks: list[SkippedBlock] = field(default_factory=list)
    calls: list[Span] = field(default_factory=list)
    """Calls of macros, outside any definition."""
    enumerators: dict[int, list[re.Match[bytes]]] = field(default_factory=dict)
    """The members of each enum, by the offset of its opening brace."""

    def spans(self) -> list[Span]:
        return [
            *self.calls,
            *[(declaration.start, declaration.end) for declaration in self.declarations],
            *[(opening + 1, closing) for opening, closing, _ in self.blocks],
            *[(opening + 1, found[-1].end()) for opening, found in self.enumerators.items()],
        ]


def find_outline(code: bytes, unparsed: Sequence[Span]) -> BlankedSource:
    """Find what patterns can read in preprocessed code. `depth` counts the structs and unions that are open."""
    outline, unparsed_starts = BlankedSource(code), sorted(start for start, _ in unparsed)
    declarations = outline.declarations
    at = depth = 0
    while True:
        found = _DECLARATION.match(code, at)
        if found and (declaration := _simple_declaration(code, found, depth > 0, unparsed_starts)):
            declarations.append(declaration)
            at = declaration.end
            continue
        found = None if depth else _MACRO_CALL.match(code, at)
        if found and found[1].isascii() and not _DECLARES.search(found[1]):
            at = found.end()
            outline.calls.append((found.start(1), at))
            continue
        start, sign = at, rest.end() if (rest := _REST.match(code, at)) else len(code)
        at = sign + 1
        if sign >= len(code):
            return outline
        if code[sign] != ord("{"):
            depth -= depth > 0 and code[sign] == ord("}")
            continue
        head = code[start:sign].rstrip()
        if _HEADS_RECORD.search(head[-_LOOKED_BACK:]):
            depth += 1
        elif not head.endswith(b'"'):  # `extern "C" {`
            if (closing := closing_brace(code, at)) is None:
                return outline
            if not head:  # An old-style definition, whose parameters were taken for variables.
                while declarations and declarations[-1].end == start and declarations[-1].found[7] == b";":
                    start = declarations.pop().found.start()
            elif depth == 0 and _is_plain(code, sign, closing, unparsed_starts):
                _add_braces(outline, code, head, sign, closing)
            at = closing + 1


def _simple_declaration(
    code: bytes, found: re.Match[bytes], is_field: bool, unparsed_starts: list[int]
) -> SimpleDeclaration | None:
    name, listed, sign = found.group(4, 5, 7)
    parameters, end = None if listed is None else _parameter_list(listed), found.end()
    if listed is None:
        if sign == b"{" or (name.startswith(b"__") and not is_field) or name == b"__packed":
            return None
    elif parameters is None or is_field or sign.startswith(b"="):
        return None
    if sign != b";":
        closing = None if is_field else closing_brace(code, end)
        if closing is None or not _is_plain(code, end, closing, unparsed_starts):
            return None
        if listed is None and not code.startswith(b";", closing + 1):
            return None
        end = closing + 1 + (listed is None)
    return SimpleDeclaration(found.start(1), end, found, parameters, is_field)


def _is_plain(code: bytes, opening: int, closing: int, unparsed_starts: list[int]) -> bool:
    """Tell whether a block balances, defines no type, and holds no unparsed code."""
    inside = code[opening:closing]
    return (
        inside.isascii()
        and inside.count(b"(") == inside.count(b")")
        and not (b"typedef" in inside or _STRUCT.search(inside) or _UNION.search(inside) or _ENUM.search(inside))
        and (not unparsed_starts or bisect_left(unparsed_starts, opening) == bisect_left(unparsed_starts, closing))
    )


def _add_braces(outline: BlankedSource, code: bytes, head: bytes, opening: int, closing: int) -> None:
    if head.endswith((b")", b"=")) and b"enum __" not in head:
        outline.blocks.append(SkippedBlock(opening, closing, head.endswith(b")")))
    elif _HEADS_ENUM.fullmatch(head):
        listed, at = [], opening + 1
        while found := _ENUMERATOR.match(code, at, closing):
            listed.append(found)
            at = found.end()
        if listed and not code[at:closing].strip():
            outline.enumerators[opening] = listed


@lru_cache(maxsize=_MOST_KEPT)
def _written_type(words: bytes, pointers: int) -> WrittenType:
    *before, name = words.decode().split()
    written = Name(name) if before[:1] in (["struct"], ["union"], ["enum"]) else basic_type([*before, name])
    own, target = name if type(written) is Name else "", Typed(written)
    for _ in range(min(pointers, 8)):
        written = pointer_to(written)
    return WrittenType(written, own, target)


@lru_cache(maxsize=_MOST_KEPT)
def _parameter_list(text: bytes) -> ParameterList | None:
    """Read the text between the parentheses, or return None unless each parameter has a common shape."""
    declared: list[Parameter] = []
    type_names: list[tuple[bytes, str]] = []
    uses: list[tuple[Expression, int]] = []
    at = 0
    for part in text.split(b",") if text.strip() else ():
        if (read := _parameter(part)) is None:
            return None
        parameter, written, name_start = read
        if parameter.type != VOID:
            declared.append(parameter)
            type_names.append((parameter.name.encode(), written.name))
        if written.name:
            uses.append((written.target, at + name_start))
        at += len(part) + 1
    return ParameterList(tuple(declared), tuple(type_names), tuple(uses))


@lru_cache(maxsize=_MOST_KEPT)
def _parameter(text: bytes) -> tuple[Parameter, WrittenType, int] | None:
    if text.strip() == b"...":
        return Parameter("", variadic=True), _written_type(b"void", 0), 0
    if (found := _PARAMETER.fullmatch(text)) is None:
        return None
    written = _written_type(found[1], found[2].count(b"*") + found[4].count(b"["))
    return Parameter((found[3] or b"").decode(), written.type), written, found.end(1) - len(written.name)


class ScopeSpans:
    """The index that finds the scope at an offset, for code that has no node. Scopes are added in source order."""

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
    """The reader of an `BlankedSource`, which records the same facts as a syntax tree of that code would give."""

    def __init__(
        self,
        extractor: Extractor,
        outline: BlankedSource,
        macros: list[Macro],
        line_starts: list[int],
        spans: ScopeSpans,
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
        written = _written_type(words, stars.count(b"*") + (sizes.count(b"[") if sizes else 0))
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
        position = line, first_line, last_line, start, end, name_start, body_start
        definition = Definition(name, qualified, kind, *position, signature, scope, type=written)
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
