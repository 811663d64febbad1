"""The functions that a file's own macros define. Each use is expanded, and the result is read like a small file."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate, groupby
from typing import NamedTuple
from zlib import crc32

from msgspec.structs import replace

from ....core.code import SymbolKind
from ....core.patterns import regex
from ...extraction.expressions import Defined, Expression, Typed, TypeParameter
from ...extraction.extractor import Extractor
from ...extraction.facts import DECLARATION, FILE_SCOPE, NO_SITE, NONE, UNLISTED, Binding, Definition, Scope, ScopeKind
from ...extraction.files import read_code
from . import forms
from .expansion import ARGUMENTS, WORD, Expander
from .outline import ScopeSpans
from .preprocessor import Preprocessed, Span
from .scanning import Scanner, find_line_starts
from .statements import PARENTHESES

# The body of a macro that has a function's head in it, or that pastes a name together.
_MAY_DEFINE = regex(
    rb"[\w>][\s*&\\](?<!else.)(?<!return.)[\s*&\\]*+(?!(?:if|for|while|switch)\b)\w(?:[\w:~]|[ \t]*+##[ \t]*+)*+\s*+"
    rb"(?:%b){1,2}+[\s\\]*+(?:(?:const|override|noexcept)[\s\\]*+)*+(?:\{|\Z)|\A\w++(?:\s*+##\s*+\w++)++\Z"
    % PARENTHESES
)
_FUNCTIONS = frozenset({SymbolKind.FUNCTION, SymbolKind.METHOD, SymbolKind.CONSTRUCTOR})
_LONGEST_LINE = 200
_READ_AT_ONCE = 50


class _Expansion(NamedTuple):
    text: bytes
    start: int
    end: int


class MacroFunctionReader:
    """The reader that adds the functions which a macro writes whole, and names those whose head it writes."""

    def __init__(
        self, extractor: Extractor, file: Preprocessed, code: bytes, line_starts: list[int], spans: ScopeSpans
    ) -> None:
        self._extractor = extractor
        self._file = file
        self._code = code
        """The file's text without comments and directives."""
        self._line_starts = line_starts
        self._spans = spans
        self._spelled: set[int] = set()
        """The offsets of the arguments that are the names of new functions."""
        self._expanded: set[int] = set()
        """The offsets of the uses that define functions."""
        self._renamed: dict[tuple[int, str], set[Expression]] = defaultdict(set)
        """The functions that are no longer bound under a name in a scope."""

    def read(self) -> None:
        plain = self._file.plain
        taking = (macro for macro in self._file.macros if macro.parameters is not None)
        if not (
            defining := {
                macro.name.encode() for macro in taking if _MAY_DEFINE.search(plain[macro.body_start : macro.end])
            }
        ):
            return
        expander, extractor = Expander(plain, self._file.macros), self._extractor
        headed: set[int] = set()
        expansions: dict[int, list[_Expansion]] = defaultdict(list)
        for start, end in self._uses(expander, _with_users(defining, expander)):
            scope = self._spans.scope_at(start)
            if extractor.scopes[scope].kind < ScopeKind.FUNCTION:
                if b"{" in (text := expander.expand(self._code[start:end], start)):
                    expansions[scope].append(_Expansion(text, start, end))
            elif (head := extractor.opener(scope)) and end <= head.body_start and scope not in headed:
                headed.add(scope)
                self._rename(extractor.scopes[scope].owner, expander)
        for scope, listed in expansions.items():
            for first in range(0, len(listed), _READ_AT_ONCE):
                self._add_functions(listed[first : first + _READ_AT_ONCE], scope)
        self._drop_replaced_facts()

    def _drop_replaced_facts(self) -> None:
        extractor = self._extractor
        for (scope, name), renamed in self._renamed.items():
            names = extractor.scopes[scope].names
            if kept := [binding for binding in names.pop(name, ()) if binding.value not in renamed]:
                names[name] = kept
        for index, site in enumerate(extractor.sites):
            if site.start in self._spelled:
                extractor.sites[index] = NO_SITE
            elif site.start in self._expanded and extractor.scopes[site.scope].kind < ScopeKind.FUNCTION:
                extractor.sites[index] = replace(site, keywords=forms.EXPANDED)

    def _uses(self, expander: Expander, names: set[bytes]) -> Iterator[Span]:
        """Yield the uses of macros. One that is an argument, as `X` is in `LIST(X)`, gives the use around it."""
        code, end = self._code, 0
        for word in WORD.finditer(code):
            if word[0] not in names or word.start() < end:
                continue
            floor = max(word.start() - _LONGEST_LINE, end)
            for outer in WORD.finditer(code, max(code.rfind(b"\n", floor, word.start()), floor), word.end()):
                macro = expander.in_force(outer[0], outer.start())
                passed = ARGUMENTS.match(code, outer.end()) if macro and macro.parameters is not None else None
                if macro and (stop := passed.end() if passed else outer.end()) >= word.end():
                    end = stop
                    yield outer.start(), end
                    break

    def _add_functions(self, expansions: list[_Expansion], outer: int) -> None:
        extractor, text = self._extractor, b";".join(expansion.text for expansion in expansions)
        source, made = self._read(text, outer)
        scanner = Scanner(source, find_line_starts(source), extractor.sites)
        starts = [*accumulate((len(expansion.text) + 1 for expansion in expansions), initial=source.rfind(text))]
        for number, functions in groupby(made, key=lambda function: bisect_right(starts, function.name_start) - 1):
            written, start, end = expansions[number]
            words, checksum, line = self._words(start, end), crc32(written), bisect_right(self._line_starts, start)
            self._expanded.add(start)
            # Answers list one call for each position, so each function gets a column of its own.
            for column, function in enumerate(functions, start - self._line_starts[line - 1] + 1):
                index, scope, first = len(extractor.definitions), len(extractor.scopes), len(extractor.sites)
                extractor.definitions.append(self._placed(function, (outer, scope), (start, start, end), words))
                names = _parameters(function, scope)
                extractor.scopes.append(Scope(ScopeKind.FUNCTION, outer, index, scope, checksum, names))
                self._bind(index)
                scanner.scan(function.body_start, function.end, scope)
                extractor.sites[first:] = (
                    replace(site, line=line, column=column, start=start) for site in extractor.sites[first:]
                )

    def _rename(self, index: int, expander: Expander) -> None:
        """Give a function the name in its expanded head. The name that it is written with stays, as a declaration."""
        extractor = self._extractor
        written = extractor.definitions[index]
        start, body_start, end = written.start, written.body_start, written.end
        head = self._code[start:body_start]
        if written.kind not in _FUNCTIONS or body_start == end or b"TEST" in head:
            return
        storage = b"static " if self._code.endswith(b"static ", 0, start) else b""
        source, made = self._read(b"%b%b {}" % (storage, expander.expand(head, start)), written.outer_scope)
        if not made or made[-1].name == written.name or made[-1].end != source.rfind(b"{}") + 2:
            return
        scopes = written.outer_scope, written.scope
        function = self._placed(made[-1], scopes, (start, body_start, end), self._words(start, body_start))
        function.value = Defined(len(extractor.definitions))
        extractor.definitions[index] = function
        extractor.definitions.append(replace(written, scope=NONE, traits=(DECLARATION, UNLISTED), value=None))
        self._renamed[self._home(written), written.name].add(Defined(index))
        body = extractor.scopes[written.scope]
        body.names = _parameters(function, written.scope) | body.names
        body.checksum = crc32(source, body.checksum)
        self._bind(index)

    def _read(self, text: bytes, scope: int) -> tuple[bytes, list[Definition]]:
        """Extract an expansion as if it stood in a scope. Return what was read, and the functions that it defines."""
        extractor = self._extractor
        cls = extractor.opener(scope) if extractor.scopes[scope].kind is ScopeKind.CLASS else None
        source = b"struct %b {%b;};" % (cls.name.encode(), text) if cls else text
        found = read_code(extractor.language, source, extractor.suffix, with_tree=False).facts.definitions
        home = found[0].scope if cls and found else FILE_SCOPE
        return source, [inner for inner in found if inner.outer_scope == home and _is_whole_function(inner, source)]

    def _words(self, start: int, end: int) -> dict[str, int]:
        return {word[0].decode(): word.start() for word in WORD.finditer(self._code, start, end)}

    def _placed(
        self, function: Definition, scopes: tuple[int, int], offsets: tuple[int, int, int], words: Mapping[str, int]
    ) -> Definition:
        """Move a function from an expansion to the macro's use, among whose `words` its name may stand."""
        extractor, (outer, scope), (start, body_start, end) = self._extractor, scopes, offsets
        name_start = words.get(function.name, start)
        if name_start != start:
            self._spelled.add(name_start)
        around = extractor.scopes[outer]
        own = function.name if around.kind is ScopeKind.CLASS else function.qualified
        return replace(
            function,
            qualified=own if around.owner == NONE else f"{extractor.definitions[around.owner].qualified}::{own}",
            line=bisect_right(self._line_starts, name_start),
            start_line=bisect_right(self._line_starts, start),
            end_line=bisect_right(self._line_starts, end - 1),
            start=start,
            end=end,
            name_start=name_start,
            body_start=body_start,
            outer_scope=outer,
            scope=scope,
        )

    def _home(self, function: Definition) -> int:
        """Return the scope that binds a function: its class's, or else the file's."""
        is_member = self._extractor.scopes[function.outer_scope].kind is ScopeKind.CLASS
        return function.outer_scope if is_member else FILE_SCOPE

    def _bind(self, index: int) -> None:
        function = self._extractor.definitions[index]
        home = self._home(function)
        name = forms.CONSTRUCTORS if home != FILE_SCOPE and function.kind is SymbolKind.CONSTRUCTOR else function.name
        names = self._extractor.scopes[home].names
        names.setdefault(name, []).append(Binding(Defined(index), function.outer_scope))


def _with_users(names: set[bytes], expander: Expander) -> set[bytes]:
    """Return the names of some macros, and of those that use them at any remove."""
    users: dict[bytes, list[bytes]] = defaultdict(list)
    for name, definitions in expander.macros.items():
        for word in {word for macro in definitions for word in WORD.findall(expander.body(macro))}:
            users[word].append(name)
    waiting = list(names)
    for name in waiting:
        waiting += users.pop(name, ())
    return set(waiting)


def _is_whole_function(found: Definition, source: bytes) -> bool:
    """Tell whether a definition is a function with a body, whose head needs no other file's macro and holds no call."""
    if (
        found.kind not in _FUNCTIONS
        or found.body_start == found.end
        or b"decltype" in source[found.start : found.body_start]
    ):
        return False
    return not found.name.isupper() and source.startswith(found.name.encode(), found.name_start)


def _parameters(function: Definition, scope: int) -> dict[str, list[Binding]]:
    names = {name: [Binding(TypeParameter(name), scope)] for name in function.type_parameters}
    return names | {
        taken.name: [Binding(Typed(taken.type), scope)] for taken in function.parameters if taken.name and taken.type
    }
