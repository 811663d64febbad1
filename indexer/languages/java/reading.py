"""Translates Java's expressions and written types."""

from __future__ import annotations

from tree_sitter import Node

from ...extraction.expressions import (
    RECEIVER,
    SUPER,
    UNKNOWN,
    Applied,
    Builtin,
    Either,
    Element,
    Expression,
    Member,
    Name,
    Special,
    Typed,
)
from ...extraction.extractor import Extractor, parts

ARRAY = "[]"

_BOOLEAN = Builtin("boolean")
_FIXED: dict[str, Expression] = {
    "this": RECEIVER,
    "super": SUPER,
    "string_literal": Builtin("String"),
    "character_literal": Builtin("char"),
    "null_literal": Builtin("null"),
    "true": _BOOLEAN,
    "false": _BOOLEAN,
    "instanceof_expression": _BOOLEAN,
}
_PRIMITIVES = frozenset({"integral_type", "floating_point_type", "boolean_type", "void_type"})
_TESTS = frozenset({"==", "!=", "<", ">", "<=", ">=", "&&", "||", "!"})
_MOST_OPERANDS = 16


class ExpressionReader(Extractor):
    def read_expression(self, node: Node) -> Expression:
        kind = node.type
        field = node.child_by_field_name
        if fixed := _FIXED.get(kind):
            return fixed
        match kind:
            case "identifier":
                return Name(self.text(node))
            case "method_invocation" | "object_creation_expression":
                return self.result_of(node)
            case "field_access":
                name = self.text(field("field"))
                return (
                    Typed(self.type(field("object")))
                    if name == "this"
                    else Member(self.expression(field("object")), name)
                )
            case "parenthesized_expression" | "update_expression":
                return self.expression(next(iter(parts(node)), None))
            case "cast_expression":
                return Typed(self.type(field("type")))
            case "array_access":
                return Element(self.expression(field("array")))
            case "array_creation_expression":
                depth = sum(
                    self.text(part).count("[") if part.type == "dimensions" else 1
                    for part in node.children_by_field_name("dimensions")
                )
                return array_of(self.type(field("type")), depth)
            case "ternary_expression":
                return Either((self.expression(field("consequence")), self.expression(field("alternative"))))
            case "assignment_expression":
                return self.expression(field("left"))
            case "unary_expression" | "binary_expression":
                return _BOOLEAN if self.text(field("operator")) in _TESTS else self._arithmetic(node)
            case "lambda_expression":
                return self.lambda_of(node)
            case "method_reference":
                return Special("method", (self.expression(node.child(0)),), self.text(node.children[-1]))
            case "class_literal":
                return Builtin("Class", (Typed(self.type(node.child(0))),))
            case "generic_type" | "type_identifier" | "scoped_type_identifier":
                return Typed(self.type(node))
        return self._number(node) if kind.endswith("_literal") else UNKNOWN

    def type(self, node: Node | None, dimensions: Node | None = None) -> Expression:
        return array_of(self.nested(self._read_type, node), self.text(dimensions).count("["))

    def _read_type(self, node: Node) -> Expression:
        kind = node.type
        if kind in ("type_identifier", "identifier"):
            return Name(self.text(node))
        if kind in _PRIMITIVES:
            return Builtin(self.text(node))
        inside = [part for part in parts(node) if not part.type.endswith("annotation")]
        match kind, inside:
            case (("scoped_type_identifier" | "field_access"), [owner, name]):
                return Member(self.type(owner), self.text(name))
            case "generic_type", [base, arguments]:
                return Applied(self.type(base), tuple(self.type(argument) for argument in parts(arguments)))
            case "array_type", [element, dimensions]:
                return self.type(element, dimensions)
            case (("wildcard" | "annotated_type"), [*_, bound]):
                return self.type(bound)
            case (("catch_type" | "type_bound"), _):
                return Either(tuple(self.type(option) for option in inside))
        return UNKNOWN

    def _arithmetic(self, node: Node) -> Expression:
        """A long sum leans left. Its last operands are enough to tell a string from a number."""
        operands: list[Node] = []
        while node.type == "binary_expression" and len(operands) < _MOST_OPERANDS and len(both := parts(node)) == 2:
            node = both[0]
            operands.append(both[1])
        operands += parts(node) if node.type == "unary_expression" else [node]
        if any(operand.type == "string_literal" for operand in operands):
            return _FIXED["string_literal"]
        return Special("arithmetic", tuple(self.expression(operand) for operand in operands))

    def _number(self, node: Node) -> Expression:
        last = self.text(node)[-1:].lower()
        if node.type.endswith("integer_literal"):
            return Builtin("long" if last == "l" else "int")
        return Builtin("float" if last == "f" else "double")


def array_of(element: Expression, depth: int = 1) -> Expression:
    for _ in range(min(depth, 4)):
        element = Builtin(ARRAY, (Typed(element),))
    return element
