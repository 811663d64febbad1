"""The places where a symbol may be used although no edge says so. An answer is exact only if there is none."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from posixpath import dirname
from typing import NamedTuple

from ...core import ids, limits
from ...core.code import (
    ANY_IN_FILE,
    ANY_METHOD,
    ANY_RECEIVER,
    ANY_TYPE,
    CALLABLE_KINDS,
    TITLED_KINDS,
    TYPE_KINDS,
    Doubt,
    EdgeKind,
    Symbol,
    SymbolKind,
)
from ...indexer.extraction.strings import LONGEST_PIECE
from ...indexer.languages import all_languages
from ...indexer.languages.conventions import Conventions, conventions_of
from ..store.view import GraphView
from .computed import computed_calls
from .hierarchy import ancestors, descendants
from .rivals import rivals
from .symbols import all_forms
from .uses import ANY_USE, CALLING, RUNNING, Use, family_of, overridden, uses_of

_WORD = re.compile(r"\w+")
_BOUNDARY = re.compile(r"(?<=_)|(?=_)|(?<=[^A-Z])(?=[A-Z])")
_TEMPLATE = re.compile(
    r"\.(?:x?html?|jsp[fx]?|ftlh?|vm|twig|tpl|mustache|hbs|peb|fxml|groovy|gsp|gradle|(?<!pom\.)xml)$"
)
_UNNAMED = TITLED_KINDS | {SymbolKind.FILE}
_MEMBER_KINDS = frozenset({SymbolKind.METHOD, SymbolKind.FIELD})
_ANY_NAME = (Doubt.UNREAD, Doubt.LIMIT, Doubt.IMPORT, Doubt.PATH, Doubt.TEXT)
_ACROSS_LANGUAGES = (*_ANY_NAME, Doubt.STRING, Doubt.UNRESOLVED, Doubt.MEMBER)
_AT_SITES = (
    *(Doubt.RECEIVER, Doubt.MEMBER, Doubt.UNRESOLVED, Doubt.PATH, Doubt.IMPORT, Doubt.LIMIT),
    *(Doubt.OVERLOAD, Doubt.REPLACEABLE),
)


class Asked(Enum):
    """What a question lists, which decides what could be missing from it."""

    CALLS = auto()
    USES = auto()
    IMPLEMENTATIONS = auto()


class Gap(NamedTuple):
    """A place that may use `symbol`."""

    symbol: Symbol
    doubt: Doubt
    path: str
    line: int
    """0 for the lines of a text file that hold `name`."""
    name: str


def gaps_of(view: GraphView, symbol: Symbol, asked: Asked) -> list[Gap]:
    """Return a symbol's gaps, those at its definition first. The search stops past `limits.UNEXPLAINED_COUNTED`."""

    def find(key: object) -> list[Gap]:
        found: dict[tuple[str, int], Gap] = {}
        for gap in _GapSearch(view, symbol, asked).gaps() if symbol.kind not in _UNNAMED else ():
            found.setdefault((gap.path, gap.line), gap)
            if len(found) > limits.UNEXPLAINED_COUNTED:
                break
        return list(found.values())

    return view.answers.get(("gaps", symbol.id, asked), find)


class _GapSearch:
    """The search for one symbol's gaps."""

    def __init__(self, view: GraphView, symbol: Symbol, asked: Asked) -> None:
        self._view, self._symbol, self._asked = view, symbol, asked
        file = view.file(symbol.path)
        self._conventions: Conventions = conventions_of(file.language if file else "")
        self._forms = all_forms(view, symbol)
        self._owner = self._type_around()

    def gaps(self) -> Iterator[Gap]:
        symbol, owner = self._symbol, self._owner
        if self._asked is Asked.IMPLEMENTATIONS:
            yield from self._hidden_subtypes()
            return
        yield from self._marked(self._forms, (Doubt.DECORATED, Doubt.ENTRY_POINT, Doubt.PASSED))
        if symbol.kind is SymbolKind.METHOD:
            yield from self._marked(self._forms, (Doubt.FOREIGN_BASE,))
            yield from self._by_computed_name()
            yield from self._through_types()
            yield from self._as_property()
        elif not symbol.parent:
            yield from self._stored([(Doubt.PASSED, symbol.path)])
            yield from self._in_other_modules()
        if symbol.kind in (SymbolKind.METHOD, SymbolKind.FUNCTION):
            for path, line in computed_calls(self._view, symbol, self._types, self._conventions):
                yield Gap(symbol, Doubt.BUILT, path, line, ANY_RECEIVER)
        yield from self._occurrences(symbol)
        if self._is_component():
            yield from self._hyphenated()
        for doubt, rival in rivals(self._view, symbol, self._types) if symbol.kind in CALLABLE_KINDS else ():
            yield from self._unlisted(doubt, uses_of(self._view, rival, RUNNING).uses)
        if self._conventions.expands_macros and symbol.kind in CALLABLE_KINDS - {SymbolKind.MACRO}:
            yield from self._through_macros()
        if self._asked is Asked.CALLS:
            yield from self._as_value()
        if symbol.kind is SymbolKind.CONSTRUCTOR and owner:
            yield from (gap._replace(symbol=symbol) for gap in gaps_of(self._view, owner, Asked.CALLS))

    def _type_around(self) -> Symbol | None:
        """Return the type that the symbol is a member of, even if it is written beside that type."""
        view, symbol = self._view, self._symbol
        parents = [parent for form in self._forms if (parent := view.symbol(form.parent))]
        if found := next((parent for parent in parents if parent.kind in TYPE_KINDS), None):
            return found
        if symbol.kind not in _MEMBER_KINDS and symbol.kind is not SymbolKind.CONSTRUCTOR:
            return None
        qualifier, folder = symbol.qualified.removesuffix(symbol.name).rstrip(".:"), dirname(symbol.path)
        named = view.named(ids.own_name(ids.symbol_id("", qualifier)), lambda _, qualified: qualified == qualifier)
        types = [cls for cls in named if cls.kind in TYPE_KINDS]
        return min(types, key=lambda cls: (cls.path != symbol.path, dirname(cls.path) != folder), default=None)

    def _marked(self, symbols: Iterable[Symbol], doubts: Collection[Doubt]) -> Iterator[Gap]:
        """Yield the doubts that are stored at the definitions of `symbols`."""
        for symbol in symbols:
            stored = self._view.unexplained(symbol.path)
            for doubt in doubts:
                if symbol.line in stored.get(doubt, {}).get(symbol.name, ()):
                    yield Gap(self._symbol, doubt, symbol.path, symbol.line, symbol.name)

    def _through_types(self) -> Iterator[Gap]:
        """Yield the ways to a method that its type's bases open, and those of its subtypes."""
        view, owner, symbol = self._view, self._owner, self._symbol
        if any(re.match(self._conventions.sealed_methods, form.signature) for form in self._forms):
            return
        above = overridden(view, symbol)
        if (block := view.symbol(symbol.parent)) and block != owner and not above:
            yield from self._marked([block], (Doubt.FOREIGN_BASE,))
        types = self._types
        yield from self._marked(types, (Doubt.FOREIGN_BASE,))
        if owner and self._conventions.extensions_add_bases:
            yield from self._marked(view.named(owner.name), (Doubt.FOREIGN_BASE,))
        if not symbol.name.startswith("_"):
            passed = [*types, *(self._interfaces() if self._conventions.implicit_interfaces else ())]
            yield from self._stored([(Doubt.PASSED, key) for cls in passed for key in (cls.id, cls.name)])
        # A subtype may inherit the method from one base, and so implement or hide the namesake of another.
        own = {method.parent for method in (*self._forms, *above)}
        unread = [*self._unread_relatives()]
        others = ancestors(view, [*types[1:], *unread]).keys() | {cls.id for cls in unread}
        others -= {cls.id for cls in types} | own
        for namesake in view.named(self._symbol.name) if others else ():
            if namesake.parent in others:
                yield from self._unlisted(Doubt.RECEIVER, uses_of(view, namesake, RUNNING).uses)
        yield from self._handed_on(others) if self._conventions.duck_typed else ()

    def _in_other_modules(self) -> Iterator[Gap]:
        """Yield the uses of a top-level namesake through a variable, which may hold the symbol's module instead."""
        view, symbol = self._view, self._symbol
        gaps = [*self._stored([(Doubt.RECEIVER, symbol.name)])] if self._conventions.duck_typed else []
        namesakes = [other.id for other in view.named(symbol.name) if not other.parent] if gaps else []
        lines = {(edge.path, edge.line) for edge in view.edges_to(namesakes)} if len(namesakes) > 1 else ()
        return (gap for gap in gaps if (gap.path, gap.line) in lines)

    def _handed_on(self, others: Collection[str]) -> Iterator[Gap]:
        """Yield the calls of `super` in other bases, which the order of a subtype's bases may lead to the symbol."""
        view, symbol = self._view, self._symbol
        for path in sorted({cls.path for cls in map(view.symbol, others) if cls}):
            for edge in view.edges(path):
                if edge.pinned and ids.own_name(edge.target) == symbol.name:
                    caller, gap = view.symbol(edge.origin), Gap(symbol, Doubt.RECEIVER, path, edge.line, symbol.name)
                    if caller and caller.parent in others and not self._is_linked(gap):
                        yield gap

    def _interfaces(self) -> list[Symbol]:
        """Return the interfaces as which a value of the symbol's types may be handed on."""
        return [cls for cls in ancestors(self._view, self._types).values() if cls.kind is SymbolKind.INTERFACE]

    def _unread_relatives(self) -> Iterator[Symbol]:
        """Yield the possible subtypes and bases that are joined to the symbol's types by an unread word."""
        view = self._view
        for gap in self._stored([(Doubt.UNREAD, cls.name) for cls in self._types]):
            around = view.symbol_at(gap.path, gap.line)
            if around and around.kind in TYPE_KINDS and gap.line in _head_of(view, around):
                yield around
        for cls in self._types:
            unread = view.unexplained(cls.path).get(Doubt.UNREAD, {})
            head = _head_of(view, cls) if unread else ()
            for name, lines in unread.items():
                if any(line in head for line in lines):
                    yield from (base for base in view.named(name) if base.kind in TYPE_KINDS)

    def _unlisted(self, doubt: Doubt, uses: Iterable[Use]) -> Iterator[Gap]:
        gaps = (Gap(self._symbol, doubt, use.edge.path, use.edge.line, self._symbol.name) for use in uses)
        return (gap for gap in gaps if not self._is_linked(gap))

    def _as_value(self) -> Iterator[Gap]:
        """Yield the places that take a function as a value, or name a class without constructing it."""
        symbol = self._symbol
        kinds = {EdgeKind.REFERENCES, EdgeKind.INHERITS} if symbol.kind in TYPE_KINDS else {EdgeKind.REFERENCES}
        for use in uses_of(self._view, symbol, frozenset(kinds), first=limits.UNEXPLAINED_COUNTED).uses:
            doubt = Doubt.TYPE_USE if symbol.kind in TYPE_KINDS else Doubt.VALUE
            yield Gap(symbol, doubt, use.edge.path, use.edge.line, symbol.name)

    def _hidden_subtypes(self) -> Iterator[Gap]:
        """Yield the places that may declare a subtype, and a type's own definition if any object may implement it."""
        symbol, view = self._symbol, self._view
        cls = symbol if symbol.kind in TYPE_KINDS else self._owner
        if cls is None or symbol.declaration:
            yield from self._occurrences(symbol)
        if cls is None:
            return
        if cls.kind is SymbolKind.INTERFACE and self._conventions.duck_typed:
            yield Gap(symbol, Doubt.STRUCTURAL, cls.path, cls.line, cls.name)
        for subtype in (cls, *(below.symbol for below in descendants(view, cls))):
            yield from self._occurrences(subtype)

    @cached_property
    def _types(self) -> list[Symbol]:
        """The type that the symbol is a member of, and its subtypes."""
        return [self._owner, *(below.symbol for below in descendants(self._view, self._owner))] if self._owner else []

    def _by_computed_name(self) -> Iterator[Gap]:
        """Yield the places at which an object that has the method looks one of its own up by a computed name.

        There, a built name may also be joined within a word, as in `"on" + "click"`.
        """
        name = self._symbol.name
        patterns = [ANY_METHOD, *(f"{name[:cut]}*" for cut in range(2, min(len(name), LONGEST_PIECE)))]
        for cls in (*self._types, *ancestors(self._view, self._types).values()):
            gaps = self._stored([(Doubt.BUILT, pattern) for pattern in patterns], [cls.path])
            yield from (gap for gap in gaps if cls.start_line <= gap.line <= cls.end_line)

    def _through_macros(self) -> Iterator[Gap]:
        """Yield the uses of the macros that call the symbol, at any remove, which have no edge to it."""
        view, symbol = self._view, self._symbol
        called, seen = [symbol], {symbol}
        for callee in called:
            for use in uses_of(view, callee, CALLING if callee is symbol else RUNNING).uses:
                edge, user = use.edge, view.origin(use.edge)
                if user.kind is not SymbolKind.MACRO:
                    if callee is not symbol and (edge.path, edge.line) not in self._linked_lines:
                        yield Gap(symbol, Doubt.MACRO, edge.path, edge.line, callee.name)
                elif user not in seen:
                    seen.add(user)
                    called.append(user)
                    yield from self._occurrences(user)

    def _as_property(self) -> Iterator[Gap]:
        """Yield the places in templates and other languages that may read a getter or a setter as a property."""
        if match := re.fullmatch(self._conventions.accessor, self._symbol.name):
            name = match[1][0].lower() + match[1][1:]
            own = self._view.file(self._symbol.path)
            for gap in self._stored([(Doubt.MEMBER, name), (Doubt.UNRESOLVED, name), (Doubt.TEXT, name)]):
                file = self._view.file(gap.path)
                is_related = family_of(self._view, gap.path) == family_of(self._view, self._symbol.path)
                if _TEMPLATE.search(gap.path) or (is_related and file and own and file.language != own.language):
                    yield gap

    def _is_component(self) -> bool:
        file = self._view.file(self._symbol.path)
        name_of = all_languages()[file.language].component_name if file and file.language else None
        return name_of is not None and name_of(self._symbol.path) == self._symbol.name

    def _hyphenated(self) -> Iterator[Gap]:
        """Yield the strings and templates that may name a component in lower case, as in `"fare-table"`."""
        words = [word.lower() for word in _BOUNDARY.split(self._symbol.name) if word]
        for doubt in (Doubt.STRING, Doubt.TEXT):
            paths = set.intersection(*(self._view.doubting([(doubt, word)]) for word in words))
            for path in sorted(paths):
                stored = self._view.unexplained(path).get(doubt, {})
                lines = [set(stored[word] or (0,)) if word in stored else set() for word in words]
                if doubt is Doubt.STRING or _TEMPLATE.search(path):
                    name = "-".join(words)
                    yield from (Gap(self._symbol, doubt, path, at, name) for at in sorted(set.intersection(*lines)))

    def _occurrences(self, named: Symbol) -> Iterator[Gap]:
        """Yield the unexplained occurrences of a symbol's name that could mean it, those in its own language first."""
        view, family = self._view, family_of(self._view, named.path)
        related = self._keys(named, self._doubts_within_family(named))
        patterns = built_patterns(named.name)
        related += [(Doubt.BUILT, text.lower() if self._conventions.ignores_case else text) for text in patterns]
        if named.kind in TYPE_KINDS:  # Its name may be joined to that of a namespace around it.
            related += [(Doubt.BUILT, f"{outer}::*") for outer in _WORD.findall(named.qualified)[:-1]]
            related += [(Doubt.BUILT, ANY_TYPE)] if self._asked is not Asked.IMPLEMENTATIONS else []
        yield from self._stored(
            [*related, *([(Doubt.BUILT, ANY_IN_FILE)] if named.kind in CALLABLE_KINDS else ())], [named.path]
        )
        if named.kind in _MEMBER_KINDS or not self._is_local(named):
            paths = view.doubting(related) - {named.path}
            yield from self._stored(related, (path for path in paths if family_of(view, path) == family))
            foreign = self._keys(named, _ACROSS_LANGUAGES)
            yield from self._stored(
                foreign, (path for path in view.doubting(foreign) if family_of(view, path) != family)
            )

    def _stored(self, keys: Sequence[tuple[Doubt, str]], paths: Iterable[str] | None = None) -> Iterator[Gap]:
        """Yield the places that are stored under these doubts and names, in `paths` or in any file."""
        view = self._view
        for path in sorted(
            view.doubting(keys) if paths is None else paths, key=lambda at: (at in view.listed_last, at)
        ):
            stored = view.unexplained(path)
            gaps = [
                Gap(self._symbol, doubt, path, line, name)
                for doubt, name in keys
                if name in stored.get(doubt, ())
                for line in stored[doubt][name] or (0,)
            ]
            yield from sorted((gap for gap in gaps if not self._is_linked(gap)), key=lambda gap: gap.line)

    def _doubts_within_family(self, named: Symbol) -> list[Doubt]:
        """Return the doubts under which an occurrence in the symbol's own family of languages could mean it."""
        conventions, is_member = self._conventions, named.kind in _MEMBER_KINDS
        applies = {
            Doubt.STRING: not is_member or conventions.strings_reach_methods,
            Doubt.UNRESOLVED: not is_member or conventions.names_reach_methods,
            Doubt.MEMBER: named.kind is not SymbolKind.FUNCTION or conventions.members_reach_functions,
            Doubt.RECEIVER: is_member,
            Doubt.KEY: named.kind in (SymbolKind.FIELD, SymbolKind.CONSTANT),
            Doubt.LISTED: self._asked is Asked.USES,
        }
        return [*_ANY_NAME, *(doubt for doubt, holds in applies.items() if holds)]

    def _keys(self, named: Symbol, doubts: Sequence[Doubt]) -> list[tuple[Doubt, str]]:
        """Pair the doubts with each spelling under which the symbol's name may be stored."""
        names = {named.name, named.name.lower()} if self._conventions.ignores_case else {named.name}
        keys = [(doubt, name) for doubt in doubts for name in sorted(names)]
        if not named.name.isidentifier() and (words := _WORD.findall(named.name)):
            # A name such as `empty?` or `clean-up` is stored by its words, wherever it is not a site.
            keys += [(doubt, max(words, key=len)) for doubt in (Doubt.UNREAD, Doubt.STRING, Doubt.TEXT)]
        return keys

    def _is_local(self, symbol: Symbol) -> bool:
        parent = self._view.symbol(symbol.parent)
        return parent is not None and parent.kind in CALLABLE_KINDS and not self._conventions.hoists_functions

    def _is_linked(self, gap: Gap) -> bool:
        """Tell whether a site that is in doubt has an edge to the symbol, and so is in the answer already."""
        if gap.doubt is Doubt.UNREAD:  # The symbol's own definition, within a syntax error.
            return any((form.path, form.line) == (gap.path, gap.line) for form in self._forms)
        if gap.doubt not in _AT_SITES or self._asked is Asked.IMPLEMENTATIONS:
            return False
        return (gap.path, gap.line) in self._linked_lines

    @cached_property
    def _linked_lines(self) -> set[tuple[str, int]]:
        return {(use.edge.path, use.edge.line) for use in uses_of(self._view, self._symbol, ANY_USE).uses}


def _head_of(view: GraphView, cls: Symbol) -> range:
    """Return the lines of a type's definition up to its first member, which may name its bases."""
    starts = (other.start_line for other in view.symbols(cls.path) if other.parent == cls.id)
    return range(cls.line, min(starts, default=cls.end_line) + 1)


def built_patterns(name: str) -> list[str]:
    """Return the patterns, such as `visit_*`, that match a name and split it only between its words."""
    cuts = sorted({found.start() for found in _BOUNDARY.finditer(name)} - {0, len(name)})
    starts = [0, *(cut for cut in cuts if cut <= LONGEST_PIECE)]
    ends = [*(cut for cut in cuts if len(name) - cut <= LONGEST_PIECE), len(name)]
    return [f"{name[:start]}*{name[end:]}" for start in starts for end in ends if 0 < end - start < len(name)]
