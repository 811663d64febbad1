"""The base class of every language's extractor.

A language's query names the nodes that matter. Each `@capture` is handed, in source order, to the extractor's method
`on_capture`, which records facts through the methods here. Nothing walks the whole tree.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache, partial
from operator import attrgetter, itemgetter
from typing import Any
from zlib import crc32

from msgspec import Struct
from tree_sitter import Node, Query, QueryCursor, Tree

from ...core import limits
from ...core.code import TITLED_KINDS, EdgeKind, SkipReason, SymbolKind
from ..languages.spec import Language
from ..languages.testing import CASE, GROUP, Titled, testing_of
from .expressions import UNKNOWN, Defined, Expression, Imported, Lambda, LambdaParameter, Member, Name, Result
from .facts import FILE_SCOPE, NO_SITE, NONE, REFERENCES, UNLISTED, Binding, Definition, Facts, Scope, ScopeKind, Site
from .parsing import Unparsable, error_lines, grammar, parse

Capture = tuple[int, int, int, Node, Callable[[Node], None]]
"""Three numbers to sort by, a node, and its handler."""

_SIGNATURE_CHARS = 200
_TITLE_CHARS = 300
_LOCAL_KINDS = frozenset({ScopeKind.FUNCTION, ScopeKind.BLOCK})
_START = attrgetter("start")


class Extractor:
    """The recorder of one file's definitions, scopes and sites."""

    capture_depth: int | None = None
    """The depth in the tree below which nodes are skipped, if there is one."""

    def __init__(self, language: Language, source: bytes) -> None:
        self.language = language
        self.source = source
        self.suffix = ""
        """The suffix of the file's name, if it has one."""
        self.is_partial = False
        self.definitions: list[Definition] = []
        self.scopes = [Scope(ScopeKind.FILE, NONE, NONE)]
        self.sites: list[Site] = []
        self.scope = FILE_SCOPE
        """The scope around the node being handled."""
        self.claimed: set[int] = set()
        """The ids of nodes that yield no reference, because they already have a site or do not use a name."""
        self.handlers: tuple[ExtractorPart, ...] = ()
        """The parts with `on_NAME` methods. The first that has the method gets the node, or else the extractor."""
        self._open_scopes = [(FILE_SCOPE, len(source) + 1)]
        self._reserved_sites: dict[int, int] = {}
        self._reserved_scopes: dict[int, int] = {}
        self._passed_lambdas: dict[int, tuple[int, int]] = {}
        self._depth = 0

    def parse(self) -> Tree:
        """Parse the source. A language may switch `self.language`, or blank out text as long as offsets hold."""
        return parse(self.language.grammar, self.source)

    def outline(self) -> Tree:
        """Return the tree that `extract` reads. A language may leave some code out of it, and set `is_partial`."""
        return self.parse()

    def extract(self, tree: Tree) -> Facts:
        open_scopes = self._open_scopes
        captures, testing = self.captures(tree), testing_of(self.language)
        if testing and self.capture_depth is None and (titled := list(testing.titled(self, tree.root_node))):
            for test in titled:
                define = partial(self._define_titled, test, testing.separator)
                captures.append((test.node.start_byte, -(test.last or test.node).end_byte, -1, test.node, define))
            captures.sort(key=itemgetter(0, 1, 2))
        for start, _, _, node, handle in captures:
            while start >= open_scopes[-1][1]:
                open_scopes.pop()
                self.scope = open_scopes[-1][0]
            handle(node)
        self.finish()
        if testing:
            self._keep_titles_apart()
            testing.mark(self)
        for scope in self.scopes:
            if scope.kind in _LOCAL_KINDS:
                for bindings in scope.names.values():
                    if len(bindings) > 1:
                        bindings.sort(key=_START)
        return Facts(
            language=self.language.name,
            definitions=self.definitions,
            scopes=self.scopes,
            sites=self.sites,
            error_lines=error_lines(tree.root_node),
        )

    def finish(self) -> None:
        """Complete the facts, after the last node has been handled."""

    def close(self) -> None:
        """Drop all state. Collaborators point back here, and parsing runs with the cycle collector off."""
        vars(self).clear()

    def read_expression(self, node: Node) -> Expression:
        """Translate a node. Each language overrides this, and calls `expression` for the node's children."""
        return UNKNOWN

    def expression(self, node: Node | None) -> Expression:
        """Translate a node, unless it is missing or lies too deep. This is `nested`, inlined for speed."""
        if node is None or self._depth >= limits.EXPRESSION_DEPTH:
            return UNKNOWN
        self._depth += 1
        expression = self.read_expression(node)
        self._depth -= 1
        return expression

    def nested(self, read: Callable[[Node], Expression], node: Node | None) -> Expression:
        """Call a recursive reader, unless the node is missing or lies too deep."""
        if node is None or self._depth >= limits.EXPRESSION_DEPTH:
            return UNKNOWN
        self._depth += 1
        expression = read(node)
        self._depth -= 1
        return expression

    def text(self, node: Node | None) -> str:
        return "" if node is None else self.source[node.start_byte : node.end_byte].decode("utf-8", "replace")

    def define(
        self,
        kind: SymbolKind,
        node: Node,
        name_node: Node,
        *,
        body: Node | None = None,
        name: str = "",
        qualifier: str = "",
        scope: int | None = None,
        bind: bool = True,
        **details: Any,
    ) -> int:
        """Record the definition that spans `node`, and return its index. `details` are further fields of `Definition`.

        `qualifier` is what an out-of-line definition writes before its name.
        """
        scope = self.scope if scope is None else scope
        name = name or self.text(name_node)
        owner = self.scopes[scope].owner
        while owner != NONE and self.definitions[owner].kind in TITLED_KINDS:  # Rewording a title renames no code.
            owner = self.scopes[self.definitions[owner].outer_scope].owner
        outer = "" if owner == NONE else self.definitions[owner].qualified
        start, end = node.byte_range
        body_start = end if body is None else body.start_byte
        last_row, last_column = node.end_point
        first_line = node.start_point[0] + 1
        name_start, (name_row, name_column) = name_node.start_byte, name_node.start_point
        shown_from = max(start, name_start - name_column)  # This leaves out decorators.
        self.definitions.append(
            Definition(
                name=name,
                qualified=self.language.qualify(outer, qualifier, name),
                kind=kind,
                line=name_row + 1,
                start_line=first_line,
                end_line=max(last_row + bool(last_column), first_line),
                start=start,
                end=end,
                name_start=name_start,
                body_start=body_start,
                signature=signature_of(self.source, shown_from, end if "value" in details else body_start),
                outer_scope=scope,
                **details,
            )
        )
        self.claimed.add(name_node.id)
        index = len(self.definitions) - 1
        if bind:
            self.bind(name, Defined(index), scope=scope)
        return index

    def _define_titled(self, test: Titled, separator: str, node: Node) -> None:
        """Record a test case or a suite that is written as a call, and make it the owner of the code inside."""
        name, last = _one_line(test.title.strip(), _TITLE_CHARS) or '""', test.last or node
        harness = CASE if test.kind is SymbolKind.TEST else GROUP
        details = {"name": name, "body": test.body, "traits": (UNLISTED,), "harness": harness}
        if (around := self.opener(self.scope)) and around.name_start == test.name_node.start_byte:
            around.harness = harness  # A macro's arguments spell the test as a function, which is defined already.
            return
        was_claimed = test.name_node.id in self.claimed
        index = self.define(test.kind, node, test.name_node, bind=False, **details)
        if not was_claimed:  # A title may be any expression, whose names are still used.
            self.claimed.discard(test.name_node.id)
        definition, owner = self.definitions[index], self.current.owner
        definition.qualified = name if owner == NONE else self.definitions[owner].qualified + separator + name
        definition.signature = _one_line(test.signature, _SIGNATURE_CHARS)
        definition.end, definition.end_line = last.end_byte, last.end_point[0] + 1
        self.open_scope(ScopeKind.BLOCK, test.name_node, index, last.end_byte)

    def _keep_titles_apart(self) -> None:
        """Quote a title that is also the name of a definition in the file, so that the definition keeps its id."""
        if titled := [definition for definition in self.definitions if definition.kind in TITLED_KINDS]:
            taken = {definition.qualified for definition in self.definitions if definition.kind not in TITLED_KINDS}
            for definition in titled:
                if definition.qualified in taken:
                    definition.qualified = f'"{definition.qualified}"'

    def open_scope(self, kind: ScopeKind, node: Node, definition: int = NONE, end: int | None = None) -> int:
        """Open a scope that stays current until the end of `node`, or until the byte `end`. Return its index."""
        if len(self._open_scopes) > limits.SCOPE_DEPTH:
            raise Unparsable(SkipReason.TOO_DEEP)
        index = self._reserved_scopes.pop(node.id, None) or self._new_scope()
        end = node.end_byte if end is None else end
        outer = self.scopes[self.scope]
        scope = Scope(kind, self.scope, outer.owner if definition == NONE else definition, outer.local_root)
        if outer.local_root == NONE and kind in _LOCAL_KINDS:
            scope.local_root = index
            scope.checksum = crc32(self.source[node.start_byte : end])
        if definition != NONE:
            self.definitions[definition].scope = index
        self.scopes[index] = scope
        self._open_scopes.append((index, end))
        self.scope = index
        return index

    def enclosing(self, *kinds: ScopeKind) -> int:
        """Return the innermost open scope of one of these kinds, or else the file's scope."""
        return next((scope for scope, _ in reversed(self._open_scopes) if self.scopes[scope].kind in kinds), FILE_SCOPE)

    def opener(self, scope: int) -> Definition | None:
        """Return the definition that opened a scope, if one did."""
        owner = self.scopes[scope].owner
        return self.definitions[owner] if owner != NONE and self.definitions[owner].scope == scope else None

    def declaring_scope(self, name: str) -> int:
        """Return the innermost open scope that binds `name` so far, or else the file's scope."""
        scope = self.scope
        while scope != FILE_SCOPE and name not in self.scopes[scope].names:
            scope = self.scopes[scope].parent
        return scope

    @property
    def current(self) -> Scope:
        """The record of the current scope."""
        return self.scopes[self.scope]

    @property
    def scope_end(self) -> int:
        """The byte at which the current scope ends."""
        return self._open_scopes[-1][1]

    def is_reserved(self, node: Node) -> bool:
        """Tell whether `lambda_of` has reserved a scope for `node` that is not yet open."""
        return node.id in self._reserved_scopes

    def bind(
        self,
        name: str,
        value: Expression,
        start: int = 0,
        *,
        scope: int | None = None,
        sure_until: int = 0,
        temporary: bool = False,
    ) -> None:
        """Give a name a value. Without a `start`, the binding holds throughout its scope."""
        names = self.scopes[self.scope if scope is None else scope].names
        names.setdefault(name, []).append(Binding(value, self.scope, start, sure_until, temporary))

    def add_site(
        self,
        kind: EdgeKind,
        node: Node,
        name_node: Node,
        target: Expression,
        arguments: Iterable[Expression] = (),
        keywords: Iterable[str] = (),
        type_arguments: Iterable[Expression] = (),
    ) -> int:
        """Record `node` as a call, a construction or an import, and return the index of its site."""
        row, column = name_node.start_point
        start, passed, types = name_node.start_byte, tuple(arguments), tuple(type_arguments)
        site = Site(kind, target, self.scope, row + 1, column, start, passed, tuple(keywords), types)
        index = self._reserved_sites.setdefault(node.id, len(self.sites))
        if index < len(self.sites) and self.sites[index] is NO_SITE:
            self.sites[index] = site
            return index
        self.sites.append(site)
        return len(self.sites) - 1

    def add_reference(self, name_node: Node, target: Expression) -> None:
        """Record a use that is not a call. Uses of plain local variables are dropped: they lead to no symbol."""
        if type(target) is Member or (type(target) is Name and not self.is_local_variable(target.name)):
            row, column = name_node.start_point
            self.sites.append(Site(REFERENCES, target, self.scope, row + 1, column, name_node.start_byte))

    def result_of(self, node: Node) -> Result:
        """Return the result of a call, reserving its site if need be, so that a chain is read without recursion."""
        index = self._reserved_sites.setdefault(node.id, len(self.sites))
        if index == len(self.sites):
            self.sites.append(NO_SITE)
        return Result(index)

    def lambda_of(self, node: Node) -> Lambda:
        """Return a lambda, reserving the scope that `open_scope` will open on `node`."""
        if node.id not in self._reserved_scopes:
            self._reserved_scopes[node.id] = self._new_scope()
        return Lambda(self._reserved_scopes[node.id])

    def pass_lambda(self, node: Node, site: int, argument: int) -> None:
        """Record that a lambda is an argument of a call, for `lambda_parameter`."""
        self._passed_lambdas[node.id] = site, argument

    def lambda_parameter(self, node: Node, position: int) -> Expression:
        """Return the value of a lambda's parameter whose type is not written."""
        passed = self._passed_lambdas.get(node.id)
        return UNKNOWN if passed is None else LambdaParameter(*passed, position)

    def _new_scope(self) -> int:
        self.scopes.append(Scope(ScopeKind.BLOCK, FILE_SCOPE, NONE))
        return len(self.scopes) - 1

    def is_local_variable(self, name: str) -> bool:
        scope = self.scopes[self.scope]
        while scope.kind in _LOCAL_KINDS:
            if bindings := scope.names.get(name):
                return not self.may_name_symbol(bindings[-1].value)
            scope = self.scopes[scope.parent]
        return False

    def may_name_symbol(self, value: Expression) -> bool:
        """Tell whether a local name bound to `value` is a definition or an import, and not a variable."""
        return type(value) is Defined or type(value) is Imported

    def captures(self, tree: Tree) -> list[Capture]:
        """Return the captures in source order, outer nodes first. Those of one node come in the query's order."""
        query, ranks = _query(self.language)
        found = []
        cursor = QueryCursor(query)
        if self.capture_depth is not None:
            cursor.set_max_start_depth(self.capture_depth)
        for name, nodes in cursor.captures(tree.root_node).items():
            if not name.startswith("_"):
                method, rank = f"on_{name}", ranks[name]
                handle = getattr(next((owner for owner in self.handlers if hasattr(owner, method)), self), method)
                found += [(node.start_byte, -node.end_byte, rank, node, handle) for node in nodes]
        found.sort(key=itemgetter(0, 1, 2))
        return found


class ExtractorPart(Struct, dict=True, eq=False):
    """One collaborator of an extractor, with short names for what it uses most. Subclasses add fields."""

    extractor: Extractor

    def __post_init__(self) -> None:
        self.text, self.expression = self.extractor.text, self.extractor.expression
        self.bind, self.claimed = self.extractor.bind, self.extractor.claimed


def signature_of(source: bytes, start: int, end: int) -> str:
    written = source[start : min(end, start + 4 * _SIGNATURE_CHARS)].decode(errors="ignore")
    return " ".join(written.split()).replace("( ", "(").replace(", )", ")").rstrip(" :{;=")[:_SIGNATURE_CHARS]


def _one_line(text: str, most: int) -> str:
    """Escape the characters that ids and terminals do not take, and cut the text to about `most` characters."""
    escaped = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[:most])
    return escaped + "…" if len(text) > most else escaped


def children(node: Node | None) -> list[Node]:
    """Return a node's named children, without comments."""
    if node is None:
        return []
    named = node.named_children
    for child in named:
        if child.is_extra:
            return [other for other in named if not other.is_extra]
    return named


def first_child(node: Node | None) -> Node | None:
    return next(iter(children(node)), None)


def last_child(node: Node | None) -> Node | None:
    return next(reversed(children(node)), None)


@cache
def _query(language: Language) -> tuple[Query, dict[str, int]]:
    query = Query(grammar(language.grammar), language.query_text())
    return query, {query.capture_name(rank): rank for rank in range(query.capture_count)}
