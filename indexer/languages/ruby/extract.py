"""Ruby's singleton methods, attributes, requires and calls without parentheses."""

from __future__ import annotations

from tree_sitter import Node

from ....core.code import CALLABLE_KINDS, EdgeKind, SymbolKind
from ...extraction.expressions import RECEIVER, SUPER, UNKNOWN, Expression, Imported, Member, Name, Special
from ...extraction.facts import FILE_SCOPE, NONE, ScopeKind
from ..scoped.extract import CONSTRUCTOR, STATIC, QueryMatch, ScopedExtractor

RELATIVE = "./"
COMPUTED_METHOD = "computed method"


class RubyExtractor(ScopedExtractor):
    names = frozenset({"identifier", "constant", "scope_resolution", "instance_variable"})
    literals = {"array": "Array", "string_array": "Array", "hash": "Hash", "string": "String", "nil": "NilClass"}
    keywords = {"self": RECEIVER}
    _singleton = (NONE, 0)
    """The scope and the end of the last `class << self`."""

    def read_expression(self, node: Node) -> Expression:
        if node.type == "identifier" and self.scope_binding(self.text(node)) == NONE:
            return self.result_of(node)
        return super().read_expression(node)

    def last_of_variable(self, node: Node) -> Node:
        """Return the last node of an assignment. The text of a heredoc follows the statement that opens it."""
        outer = node
        while outer.next_sibling is None and outer.parent is not None:
            outer = outer.parent
        while (following := outer.next_sibling) and following.type in ("heredoc_body", "comment"):
            node, outer = following if following.type == "heredoc_body" else node, following
        return node

    def on_singleton(self, matched: QueryMatch, node: Node) -> None:
        self._singleton = self.scope, node.end_byte

    def on_function(self, matched: QueryMatch, node: Node) -> None:
        matched.traits.update(self._singleton_traits(node))
        super().on_function(matched, node)

    def on_computed_method(self, matched: QueryMatch, node: Node) -> None:
        self.add_site(EdgeKind.REFERENCES, node, node, Special(COMPUTED_METHOD, (self.expression(matched["owner"]),)))

    def on_attribute(self, matched: QueryMatch, node: Node) -> None:
        if self.current.kind is ScopeKind.CLASS:
            self.declare(SymbolKind.METHOD, matched, *self._singleton_traits(node), name=self.text(node)[1:])

    def on_field(self, matched: QueryMatch, node: Node) -> None:
        """Record the assignment of an instance variable. The first one defines it."""
        cls, name = self.enclosing(ScopeKind.CLASS), self.text(matched["name"])
        if cls != FILE_SCOPE:
            if name not in self.scopes[cls].names:
                self.declare(SymbolKind.FIELD, matched, scope=cls, value=None)
            self.bind(name, self.expression(matched["value"]), node.end_byte, scope=cls)

    def on_require(self, matched: QueryMatch, node: Node) -> None:
        prefix = RELATIVE if self.text(matched["name"]) == "require_relative" else ""
        if path := matched["value"]:
            self.add_site(EdgeKind.IMPORTS, path, path, Imported(prefix + self.text(path)))

    def on_word(self, matched: QueryMatch, node: Node) -> None:
        """Record a bare word as a call, unless it is a variable."""
        if node.id not in self.claimed and self.scope_binding(self.text(node)) == NONE:
            self.add_call(EdgeKind.CALLS, matched, node, Name(self.text(node)))

    def add_call(self, kind: EdgeKind, matched: QueryMatch, name: Node, target: Expression) -> None:
        if target == Name("super"):
            target = self._overridden()
        elif isinstance(target, Member) and "setter" in matched.traits:
            target = Member(target.owner, f"{target.name}=")
        elif isinstance(target, Name | Member) and target.name == "new":
            kind, target = EdgeKind.CONSTRUCTS, target.owner if isinstance(target, Member) else RECEIVER
        super().add_call(kind, matched, name, target)

    def _overridden(self) -> Expression:
        owner = self.current.owner
        method = None if owner == NONE else self.definitions[owner]
        if method is None or method.kind not in CALLABLE_KINDS or STATIC in method.traits:
            return UNKNOWN
        return Member(SUPER, CONSTRUCTOR if method.kind is SymbolKind.CONSTRUCTOR else method.name)

    def _singleton_traits(self, node: Node) -> tuple[str, ...]:
        scope, end = self._singleton
        return (STATIC,) if scope == self.scope and node.start_byte < end else ()


EXTRACTOR = RubyExtractor
