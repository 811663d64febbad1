"""What Scala's query cannot say."""

from __future__ import annotations

from types import MappingProxyType

from tree_sitter import Node

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import RECEIVER, UNKNOWN, Expression, Member
from ...extraction.extractor import parts
from ..scoped.extract import ScopedExtractor
from ..scoped.forms import Form
from ..scoped.words import CONSTRUCTOR, PROPERTY

_LISTS = ("parameters", "class_parameters")


class ScalaExtractor(ScopedExtractor):
    wrappers = frozenset({"parenthesized_expression"})
    literals = MappingProxyType(
        {"string": "String", "integer_literal": "Int", "boolean_literal": "Boolean", "character_literal": "Char"}
    )

    def on_imports(self, form: Form, node: Node) -> None:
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
                for selector in parts(child) if child.type == "namespace_selectors" else [child]:
                    self._import(path, selector)
                path = []

    def on_class(self, form: Form, node: Node, kind: SymbolKind = SymbolKind.CLASS) -> None:
        if clause := node.child_by_field_name("extend"):
            form.add("base", (one for one in clause.children_by_field_name("type") if one.is_named))
        form.add("body", node.children_by_field_name("body"))
        super().on_class(form, node, kind)

    def bases(self, form: Form) -> tuple[Expression, ...]:
        """The last trait mixed in comes first."""
        return super().bases(form)[::-1]

    def on_function(self, form: Form, node: Node) -> None:
        if self.text(form["name"]) == "this":
            form.traits.add("constructor")
        elif _first_list(node) is None:
            form.traits.add(PROPERTY)
        super().on_function(form, node)

    def on_parameter(self, form: Form, node: Node) -> None:
        """A call is matched against the first list only."""
        owner = self.own_definition()
        before = owner.parameters if owner else ()
        super().on_parameter(form, node)
        written = node.parent
        if owner and written and written.parent and _first_list(written.parent) != written:
            owner.parameters = before

    def add_call(self, kind: EdgeKind, form: Form, name: Node, target: Expression) -> None:
        if target == RECEIVER:
            target = Member(RECEIVER, CONSTRUCTOR)
        elif form.node.type == "infix_expression" and isinstance(target, Member):
            # The grammar knows no precedence, and an operator that ends in a colon belongs to its right side.
            left = form["owner"]
            is_chained = left is not None and left.type == form.node.type and self._operator(left) != target.name
            if target.name.endswith(":") or is_chained:
                target = Member(UNKNOWN, target.name)
        super().add_call(kind, form, name, target)

    def _operator(self, infix: Node) -> str:
        return self.text(infix.child_by_field_name("operator"))

    def _import(self, path: list[Node], selector: Node) -> None:
        form = Form(selector, "import", 0)
        form.add("owner", path)
        if selector.type in ("namespace_wildcard", "wildcard"):
            form.traits.add("wildcard")
        else:
            form.add("name", [selector.child_by_field_name("name") or selector])
            form.add("label", selector.children_by_field_name("alias"))
            self.claimed.update(form.parts["name"], form.parts["label"])
        self.on_import(form, selector)


def _first_list(definition: Node) -> Node | None:
    """The first list of parameters that a call has to write."""
    lists = (child for child in definition.children if child.type in _LISTS)
    return next((one for one in lists if not any(word.type in ("implicit", "using") for word in one.children)), None)


EXTRACTOR = ScalaExtractor
