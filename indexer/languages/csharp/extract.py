"""C#'s global usings, extension methods and conditional access."""

from __future__ import annotations

from tree_sitter import Node

from ....core.code import SymbolKind
from ...extraction.expressions import RECEIVER, SUPER, UNKNOWN, Expression, Imported
from ...extraction.extractor import children
from ..scoped.extract import QueryMatch, ScopedExtractor, segments

GLOBAL_USING = "global using"
"""The name under which each `global using` directive is defined, so that other files can find it."""


class CSharpExtractor(ScopedExtractor):
    wrappers = frozenset(
        {"argument", "parenthesized_expression", "postfix_unary_expression", "conditional_access_expression"}
    )
    names = frozenset({"identifier", "predefined_type"})
    inferred_type = "implicit_type"
    literals = {
        "string_literal": "string",
        "verbatim_string_literal": "string",
        "interpolated_string_expression": "string",
        "boolean_literal": "bool",
        "character_literal": "char",
        "array_creation_expression": "Array",
        "implicit_array_creation_expression": "Array",
    }
    keywords = {"this": RECEIVER, "base": SUPER}

    def on_import(self, matched: QueryMatch, node: Node) -> None:
        super().on_import(matched, node)
        if matched.traits >= {"global", "wildcard"}:
            path = Imported(".".join(segments(self.text(matched["name"]))))
            self.declare(SymbolKind.NAMESPACE, matched, name=GLOBAL_USING, bind=False, value=path)

    def on_class(self, matched: QueryMatch, node: Node, kind: SymbolKind = SymbolKind.CLASS) -> None:
        _add_common_parts(matched)
        super().on_class(matched, node, kind)

    def on_function(self, matched: QueryMatch, node: Node) -> None:
        _add_common_parts(matched)
        super().on_function(matched, node)
        # An extension method has no `this`: its receiver is its first parameter.
        self.current.names.clear()

    def owner(self, matched: QueryMatch) -> Expression:
        """Return a member's owner. In `a?.b`, the grammar puts it outside the member's node."""
        if "owner" in matched.children:
            return super().owner(matched)
        around = matched.node.parent
        while around is not None:
            is_access = around.type == "conditional_access_expression"
            condition = around.child_by_field_name("condition") if is_access else None
            if condition is not None and condition.end_byte <= matched.node.start_byte:
                return self.expression(condition)
            around = around.parent
        return UNKNOWN


def _add_common_parts(matched: QueryMatch) -> None:
    """Add a declaration's modifiers, bases and body, which would otherwise need a pattern for each declaration."""
    for child in children(matched.node):
        if child.type == "modifier":
            matched.add("modifier", [child])
        elif child.type == "base_list":
            bases = (base for base in children(child) if base.type != "argument_list")
            matched.add("base", (base.child_by_field_name("type") or base for base in bases))
        elif child.type in ("block", "arrow_expression_clause", "declaration_list", "accessor_list"):
            matched.add("body", [child])


EXTRACTOR = CSharpExtractor
