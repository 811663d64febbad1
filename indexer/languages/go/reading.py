"""Go's expressions and written types, as the shared forms."""

from __future__ import annotations

from tree_sitter import Node

from ...extraction.expressions import (
    UNKNOWN,
    Applied,
    Either,
    Element,
    Expression,
    FunctionType,
    Member,
    Name,
    Special,
    Typed,
)
from ...extraction.extractor import Extractor, parts
from ...extraction.facts import Parameter

# Forms of `Special` that are types.
SLICE = "[]"
MAP = "map"
CHANNEL = "chan"
TUPLE = "()"
PLAIN = "plain"
"""A number, a string or an unnamed interface: nothing of the project's is reached through it."""
STRUCT = "struct"
RECEIVER_PARAMETER = "receiver parameter"

# Forms of `Special` that are values.
RESULT = "result"
RANGE = "range"
KEY = "key"
ARITHMETIC = "arithmetic"

_PLAIN = Special(PLAIN)
_SEQUENCES = ("slice_type", "array_type", "implicit_length_array_type")
_WRAPPERS = ("pointer_type", "parenthesized_type", "negated_type", "parenthesized_expression", "unary_expression")
_COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">=", "&&", "||"})


class ExpressionReader(Extractor):
    def read_expression(self, node: Node) -> Expression:
        field = node.child_by_field_name
        match node.type:
            case "identifier" | "type_identifier":
                return Name(self.text(node))
            case "selector_expression":
                return Member(self.expression(field("operand")), self.text(field("field")))
            case "qualified_type":
                return self.type(node)
            case "call_expression":
                arguments = parts(field("arguments"))
                if arguments and self.makes(node):
                    return Typed(self.type(arguments[0]))
                return self.result_of(node)
            case "type_conversion_expression":
                return self.result_of(node) if self.callee(node) else Typed(self.type(field("type")))
            case "composite_literal" | "type_assertion_expression":
                return Typed(self.type(field("type")))
            case "func_literal":
                return Typed(self.function_type(node))
            case "unary_expression":
                operand = self.expression(field("operand"))
                return Element(operand) if self.text(field("operator")) == "<-" else operand
            case "index_expression":
                return Applied(self.expression(field("operand")), ())
            case "slice_expression":
                return self.expression(field("operand"))
            case "type_instantiation_expression":
                return Applied(self.expression(field("type")), ())
            case "parenthesized_expression" | "variadic_argument":
                return self.expression(next(iter(parts(node)), None))
            case "binary_expression" if self.text(field("operator")) not in _COMPARISONS:
                return Special(ARITHMETIC, (self.expression(field("left")), self.expression(field("right"))))
        return _PLAIN

    def makes(self, call: Node) -> bool:
        return self.text(call.child_by_field_name("function")) in ("make", "new")

    def callee(self, call: Node) -> tuple[Node, list[Node]] | None:
        """What is called, and what follows it in brackets. The grammar cannot tell `F[T](x)` from a conversion."""
        if call.type == "type_conversion_expression":
            generic = call.child_by_field_name("type")
            if generic is None or generic.type != "generic_type":
                return None
            called, indexes = generic.child_by_field_name("type"), parts(generic.child_by_field_name("type_arguments"))
        else:
            called, indexes = call.child_by_field_name("function"), parts(call.child_by_field_name("type_arguments"))
            if called is not None and called.type == "index_expression":
                called, indexes = called.child_by_field_name("operand"), parts(called)[1:]
        return None if called is None else (called, indexes)

    def type(self, node: Node | None) -> Expression:
        return self.nested(self._read_type, node)

    def _read_type(self, node: Node) -> Expression:
        """Also reads the expressions that the grammar took a type for."""
        field = node.child_by_field_name
        match node.type:
            case "type_identifier" | "identifier" | "selector_expression":
                return self.read_expression(node)
            case "qualified_type":
                return Member(Name(self.text(field("package"))), self.text(field("name")))
            case "generic_type":
                return Applied(self.type(field("type")), tuple(map(self.type, parts(field("type_arguments")))))
            case "map_type":
                return Special(MAP, (self.type(field("key")), self.type(field("value"))))
            case "channel_type":
                return Special(CHANNEL, (self.type(field("value")),))
            case "function_type":
                return self.function_type(node)
            case "struct_type":
                return Special(STRUCT, (self.lambda_of(node),))
            case "interface_type":
                return _PLAIN
            case "type_elem" | "type_constraint":
                options = tuple(map(self.type, parts(node)))
                return options[0] if len(options) == 1 else Either(options)
            case kind if kind in _SEQUENCES:
                return Special(SLICE, (self.type(field("element")),))
            case kind if kind in _WRAPPERS:
                return self.type(next(iter(parts(node)), None))
        return UNKNOWN

    def function_type(self, node: Node) -> FunctionType:
        parameters = self.parameters(node.child_by_field_name("parameters"))
        return FunctionType(tuple(one.type or UNKNOWN for one in parameters), self.result_type(node))

    def result_type(self, function: Node) -> Expression:
        result = function.child_by_field_name("result")
        if result is not None and result.type != "parameter_list":
            return self.type(result)
        types = tuple(one.type or UNKNOWN for one in self.parameters(result))
        return types[0] if len(types) == 1 else Special(TUPLE, types)

    def parameters(self, node: Node | None) -> tuple[Parameter, ...]:
        found: list[Parameter] = []
        for declaration in parts(node):
            written = self.type(declaration.child_by_field_name("type"))
            variadic = declaration.type == "variadic_parameter_declaration"
            found += (Parameter(name, written, variadic=variadic) for name in self.names(declaration) or [""])
        return tuple(found)

    def names(self, declaration: Node) -> list[str]:
        return [self.text(name) for name in name_nodes(declaration)]


def name_nodes(declaration: Node) -> list[Node]:
    return [name for name in declaration.children_by_field_name("name") if name.is_named]


def last_name(node: Node) -> Node:
    """The node that holds `T` in `*pkg.T[U]`, or `f` in `x.f`."""
    while True:
        field = node.child_by_field_name
        if node.type in ("qualified_type", "selector_expression"):
            return field("name") or field("field") or node
        is_wrapped = node.type in ("pointer_type", "parenthesized_type", "generic_type")
        if not is_wrapped or not (inner := parts(node)):
            return node
        node = inner[0]
