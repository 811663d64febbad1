"""Go's expressions and written types, translated from syntax nodes."""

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


class ExpressionReader:
    """Translates nodes into the shared forms of `Expression`. It records no definitions and no sites."""

    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor
        self._expression = extractor.expression
        self._text = extractor.text

    def read_expression(self, node: Node) -> Expression:
        field = node.child_by_field_name
        match node.type:
            case "identifier" | "type_identifier":
                return Name(self._text(node))
            case "selector_expression":
                return Member(self._expression(field("operand")), self._text(field("field")))
            case "qualified_type":
                return self.type(node)
            case "call_expression":
                arguments = parts(field("arguments"))
                if arguments and self.allocates(node):
                    return Typed(self.type(arguments[0]))
                return self._extractor.result_of(node)
            case "type_conversion_expression":
                return self._extractor.result_of(node) if self.callee(node) else Typed(self.type(field("type")))
            case "composite_literal" | "type_assertion_expression":
                return Typed(self.type(field("type")))
            case "func_literal":
                return Typed(self._function_type(node))
            case "unary_expression":
                operand = self._expression(field("operand"))
                return Element(operand) if self._text(field("operator")) == "<-" else operand
            case "index_expression":
                return Applied(self._expression(field("operand")), ())
            case "slice_expression":
                return self._expression(field("operand"))
            case "type_instantiation_expression":
                return Applied(self._expression(field("type")), ())
            case "parenthesized_expression" | "variadic_argument":
                return self._expression(next(iter(parts(node)), None))
            case "binary_expression" if self._text(field("operator")) not in _COMPARISONS:
                return Special(ARITHMETIC, (self._expression(field("left")), self._expression(field("right"))))
        return _PLAIN

    def allocates(self, call: Node) -> bool:
        return self._text(call.child_by_field_name("function")) in ("make", "new")

    def callee(self, call: Node) -> tuple[Node, list[Node]] | None:
        """Return the callee and what follows it in brackets. The grammar takes `F[T](x)` for a conversion."""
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
        return self._extractor.nested(self._read_type, node)

    def _read_type(self, node: Node) -> Expression:
        """Read a type, also where the grammar took it for an expression."""
        field = node.child_by_field_name
        match node.type:
            case "type_identifier" | "identifier" | "selector_expression":
                return self.read_expression(node)
            case "qualified_type":
                return Member(Name(self._text(field("package"))), self._text(field("name")))
            case "generic_type":
                return Applied(self.type(field("type")), tuple(map(self.type, parts(field("type_arguments")))))
            case "map_type":
                return Special(MAP, (self.type(field("key")), self.type(field("value"))))
            case "channel_type":
                return Special(CHANNEL, (self.type(field("value")),))
            case "function_type":
                return self._function_type(node)
            case "struct_type":
                return Special(STRUCT, (self._extractor.lambda_of(node),))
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

    def _function_type(self, node: Node) -> FunctionType:
        parameters = self.parameters(node.child_by_field_name("parameters"))
        return FunctionType(tuple(parameter.type or UNKNOWN for parameter in parameters), self.result_type(node))

    def result_type(self, function: Node) -> Expression:
        result = function.child_by_field_name("result")
        if result is not None and result.type != "parameter_list":
            return self.type(result)
        types = tuple(parameter.type or UNKNOWN for parameter in self.parameters(result))
        return types[0] if len(types) == 1 else Special(TUPLE, types)

    def parameters(self, node: Node | None) -> tuple[Parameter, ...]:
        found: list[Parameter] = []
        for declaration in parts(node):
            written = self.type(declaration.child_by_field_name("type"))
            variadic = declaration.type == "variadic_parameter_declaration"
            found += (Parameter(name, written, variadic=variadic) for name in self.names(declaration) or [""])
        return tuple(found)

    def names(self, declaration: Node) -> list[str]:
        return [self._text(name) for name in name_nodes(declaration)]


def name_nodes(declaration: Node) -> list[Node]:
    return [name for name in declaration.children_by_field_name("name") if name.is_named]


def last_name(node: Node) -> Node:
    """Return the node that holds `T` in `*pkg.T[U]`, or `f` in `x.f`."""
    while True:
        field = node.child_by_field_name
        if node.type in ("qualified_type", "selector_expression"):
            return field("name") or field("field") or node
        is_wrapped = node.type in ("pointer_type", "parenthesized_type", "generic_type")
        if not is_wrapped or not (inner := parts(node)):
            return node
        node = inner[0]
