"""What C#'s query cannot say."""

from __future__ import annotations

from types import MappingProxyType

from tree_sitter import Node

from ....core.code import SymbolKind
from ...extraction.expressions import RECEIVER, SUPER, UNKNOWN, Expression, Imported
from ...extraction.extractor import parts
from ..scoped.extract import ScopedExtractor
from ..scoped.forms import Form
from ..scoped.reading import segments

GLOBAL_USING = "global using"
"""The name of a definition for each such directive, by which other files find it."""


class CSharpExtractor(ScopedExtractor):
    wrappers = frozenset(
        {"argument", "parenthesized_expression", "postfix_unary_expression", "conditional_access_expression"}
    )
    names = frozenset({"identifier", "predefined_type"})
    literals = MappingProxyType(
        {
            "string_literal": "string",
            "verbatim_string_literal": "string",
            "interpolated_string_expression": "string",
            "boolean_literal": "bool",
            "character_literal": "char",
            "array_creation_expression": "Array",
            "implicit_array_creation_expression": "Array",
        }
    )
    keywords = MappingProxyType({"this": RECEIVER, "base": SUPER})

    def on_import(self, form: Form, node: Node) -> None:
        super().on_import(form, node)
        if form.traits >= {"global", "wildcard"}:
            path = Imported(".".join(segments(self.text(form["name"]))))
            self.declare(SymbolKind.NAMESPACE, form, name=GLOBAL_USING, bind=False, value=path)

    def on_class(self, form: Form, node: Node, kind: SymbolKind = SymbolKind.CLASS) -> None:
        _add_common_parts(form)
        super().on_class(form, node, kind)

    def on_function(self, form: Form, node: Node) -> None:
        _add_common_parts(form)
        super().on_function(form, node)
        # An extension method has no `this`: its receiver is its first parameter.
        self.scopes[self.scope].names.clear()

    def owner(self, form: Form) -> Expression:
        """In `a?.b`, the member does not hold its owner."""
        if "owner" in form.parts:
            return super().owner(form)
        around = form.node.parent
        while around is not None:
            condition = (
                around.child_by_field_name("condition") if around.type == "conditional_access_expression" else None
            )
            if condition is not None and condition.end_byte <= form.node.start_byte:
                return self.expression(condition)
            around = around.parent
        return UNKNOWN


def _add_common_parts(form: Form) -> None:
    """Once here, in place of a pattern for each part of each kind of declaration."""
    for child in parts(form.node):
        if child.type == "modifier":
            form.add("modifier", [child])
        elif child.type == "base_list":
            bases = (one.child_by_field_name("type") or one for one in parts(child) if one.type != "argument_list")
            form.add("base", bases)
        elif child.type in ("block", "arrow_expression_clause", "declaration_list", "accessor_list"):
            form.add("body", [child])


EXTRACTOR = CSharpExtractor
