"""Scala's imports, mixins, parameter lists and infix calls."""

from __future__ import annotations

from tree_sitter import Node

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import RECEIVER, UNKNOWN, Expression, Member
from ...extraction.extractor import children
from ..scoped.extract import CONSTRUCTOR, PROPERTY, QueryMatch, ScopedExtractor

_LISTS = ("parameters", "class_parameters")


class ScalaExtractor(ScopedExtractor):
    wrappers = frozenset({"parenthesized_expression"})
    literals = {"string": "String", "integer_literal": "Int", "boolean_literal": "Boolean", "character_literal": "Char"}

    def on_imports(self, matched: QueryMatch, node: Node) -> None:
        path: list[Node] = []
        for child in (*node.children[1:], None):
            if child is not None and child.type == "identifier":
                self.claimed.add(child.id)
                path.append(child)
            elif child is None or child.type == ",":
                if path:
                    self._import(path[:-1], path[-1])
                path = []
            elif child.is_named and not child.is_extra:
                for selector in children(child) if child.type == "namespace_selectors" else [child]:
                    self._import(path, selector)
                path = []

    def on_class(self, matched: QueryMatch, node: Node, kind: SymbolKind = SymbolKind.CLASS) -> None:
        if clause := node.child_by_field_name("extend"):
            matched.add("base", (base for base in clause.children_by_field_name("type") if base.is_named))
        matched.add("body", node.children_by_field_name("body"))
        super().on_class(matched, node, kind)

    def bases(self, matched: QueryMatch) -> tuple[Expression, ...]:
        """Return the bases with the last mixed-in trait first."""
        return super().bases(matched)[::-1]

    def on_function(self, matched: QueryMatch, node: Node) -> None:
        if self.text(matched["name"]) == "this":
            matched.traits.add("constructor")
        elif _first_list(node) is None:
            matched.traits.add(PROPERTY)
        super().on_function(matched, node)

    def on_parameter(self, matched: QueryMatch, node: Node) -> None:
        """Record a parameter. Only those of the first list are matched against a call."""
        owner = self.opener(self.scope)
        before = owner.parameters if owner else ()
        super().on_parameter(matched, node)
        written = node.parent
        if owner and written and written.parent and _first_list(written.parent) != written:
            owner.parameters = before

    def add_call(self, kind: EdgeKind, matched: QueryMatch, name: Node, target: Expression) -> None:
        if target == RECEIVER:
            target = Member(RECEIVER, CONSTRUCTOR)
        elif matched.node.type == "infix_expression" and isinstance(target, Member):
            # The grammar knows no precedence, and an operator that ends in a colon belongs to its right side.
            left = matched["owner"]
            is_chained = left is not None and left.type == matched.node.type and self._operator(left) != target.name
            if target.name.endswith(":") or is_chained:
                target = Member(UNKNOWN, target.name)
        super().add_call(kind, matched, name, target)

    def _operator(self, infix: Node) -> str:
        return self.text(infix.child_by_field_name("operator"))

    def _import(self, path: list[Node], selector: Node) -> None:
        matched = QueryMatch(selector, "import", 0)
        matched.add("owner", path)
        if selector.type in ("namespace_wildcard", "wildcard"):
            matched.traits.add("wildcard")
        else:
            matched.add("name", [selector.child_by_field_name("name") or selector])
            matched.add("label", selector.children_by_field_name("alias"))
            self.claimed.update(matched.children["name"], matched.children["label"])
        self.on_import(matched, selector)


def _first_list(definition: Node) -> Node | None:
    """Return the first list of parameters that a call has to write."""
    lists = (child for child in definition.children if child.type in _LISTS)
    return next((node for node in lists if not any(word.type in ("implicit", "using") for word in node.children)), None)


EXTRACTOR = ScalaExtractor
