"""What Ruby's query cannot say."""

from __future__ import annotations

from types import MappingProxyType

from tree_sitter import Node

from ....core.code import CALLABLE_KINDS, EdgeKind, SymbolKind
from ...extraction.expressions import RECEIVER, SUPER, UNKNOWN, Expression, Imported, Member, Name
from ...extraction.facts import FILE_SCOPE, NONE, ScopeKind
from ..scoped.extract import ScopedExtractor
from ..scoped.forms import Form
from ..scoped.words import CONSTRUCTOR, STATIC

RELATIVE = "./"


class RubyExtractor(ScopedExtractor):
    names = frozenset({"identifier", "constant", "scope_resolution", "instance_variable"})
    literals = MappingProxyType(
        {"array": "Array", "string_array": "Array", "hash": "Hash", "string": "String", "nil": "NilClass"}
    )
    keywords = MappingProxyType({"self": RECEIVER})
    _singleton = (NONE, 0)
    """The scope and the end of the last `class << self`."""

    def read_expression(self, node: Node) -> Expression:
        if node.type == "identifier" and self.scope_binding(self.text(node)) == NONE:
            return self.result_of(node)
        return super().read_expression(node)

    def last_of_variable(self, node: Node) -> Node:
        """The text of a heredoc follows the statement that opens it."""
        outer = node
        while outer.next_sibling is None and outer.parent is not None:
            outer = outer.parent
        while (following := outer.next_sibling) and following.type in ("heredoc_body", "comment"):
            node, outer = following if following.type == "heredoc_body" else node, following
        return node

    def on_singleton(self, form: Form, node: Node) -> None:
        self._singleton = self.scope, node.end_byte

    def on_function(self, form: Form, node: Node) -> None:
        form.traits.update(self._singleton_traits(node))
        super().on_function(form, node)

    def on_attribute(self, form: Form, node: Node) -> None:
        if self.scopes[self.scope].kind is ScopeKind.CLASS:
            self.declare(SymbolKind.METHOD, form, *self._singleton_traits(node), name=self.text(node)[1:])

    def on_field(self, form: Form, node: Node) -> None:
        """The first assignment of an instance variable defines it."""
        cls, name = self.enclosing(ScopeKind.CLASS), self.text(form["name"])
        if cls != FILE_SCOPE:
            if name not in self.scopes[cls].names:
                self.declare(SymbolKind.FIELD, form, scope=cls, value=None)
            self.bind(name, self.expression(form["value"]), node.end_byte, scope=cls)

    def on_require(self, form: Form, node: Node) -> None:
        prefix = RELATIVE if self.text(form["name"]) == "require_relative" else ""
        if path := form["value"]:
            self.add_site(EdgeKind.IMPORTS, path, path, Imported(prefix + self.text(path)))

    def on_word(self, form: Form, node: Node) -> None:
        """A word that is no variable is a call."""
        if node.id not in self.claimed and self.scope_binding(self.text(node)) == NONE:
            self.add_call(EdgeKind.CALLS, form, node, Name(self.text(node)))

    def add_call(self, kind: EdgeKind, form: Form, name: Node, target: Expression) -> None:
        if target == Name("super"):
            target = self._overridden()
        elif isinstance(target, Member) and "setter" in form.traits:
            target = Member(target.owner, f"{target.name}=")
        elif isinstance(target, Name | Member) and target.name == "new":
            kind, target = EdgeKind.CONSTRUCTS, target.owner if isinstance(target, Member) else RECEIVER
        super().add_call(kind, form, name, target)

    def _overridden(self) -> Expression:
        owner = self.scopes[self.scope].owner
        method = None if owner == NONE else self.definitions[owner]
        if method is None or method.kind not in CALLABLE_KINDS or STATIC in method.traits:
            return UNKNOWN
        return Member(SUPER, CONSTRUCTOR if method.kind is SymbolKind.CONSTRUCTOR else method.name)

    def _singleton_traits(self, node: Node) -> tuple[str, ...]:
        scope, end = self._singleton
        return (STATIC,) if scope == self.scope and node.start_byte < end else ()


EXTRACTOR = RubyExtractor
