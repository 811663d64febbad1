"""Rust's paths, written types and expressions, as the shared forms. A reference is read as what it refers to."""

from __future__ import annotations

from tree_sitter import Node

from ...extraction.expressions import (
    UNKNOWN,
    Applied,
    Builtin,
    Either,
    Expression,
    FunctionType,
    Member,
    Name,
    Special,
    Typed,
)
from ...extraction.extractor import parts
from .macros import MacroReader

# Forms of `Special`.
PATH = "path"
"""What stands before `::`."""
QUALIFIED = "as"
"""`<Type as Trait>`."""
BINDING = "binding"
"""`Item = Type`, among the arguments of a trait."""
BLOCK = "block"
TRY = "?"
AWAIT = "await"
INDEX = "index"
OPERATOR = "operator"
PART = "part"
"""A field that a pattern takes out of a value."""
INFERRED = "inferred"
"""A written type with `_` in it, and the value that fills the gaps."""

# Types of the library stub that the language spells with brackets.
SLICE = "Slice"
TUPLE = "Tuple"

EXTERN_PREFIX = "::"

_NAMES = frozenset({"identifier", "type_identifier", "primitive_type", "self", "super", "crate"})
_LITERALS = {
    "string_literal": "str",
    "raw_string_literal": "str",
    "char_literal": "char",
    "boolean_literal": "bool",
    "integer_literal": "{integer}",
    "float_literal": "{float}",
    "unit_expression": "()",
}
_TRANSPARENT = frozenset(
    {"parenthesized_expression", "reference_expression", "unary_expression", "unsafe_block", "async_block"}
    | {"const_block", "else_clause", "expression_statement"}
)
_OPERATOR_TRAITS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "|": "BitOr", "&": "BitAnd"}
_COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">=", "&&", "||"})
_INNER_FIELDS = {
    "scoped_identifier": "name",
    "scoped_type_identifier": "name",
    "field_expression": "field",
    "generic_function": "function",
    "generic_type": "type",
    "generic_type_with_turbofish": "type",
}


class ExpressionReader(MacroReader):
    def read_expression(self, node: Node) -> Expression:
        field = node.child_by_field_name
        match node.type:
            case "identifier" | "self" | "scoped_identifier":
                return self.type(node)
            case "field_expression":
                return Member(self.expression(field("value")), self.text(field("field")))
            case "call_expression" | "struct_expression":
                return self.result_of(node)
            case "generic_function":
                return self.expression(field("function"))
            case "try_expression" | "await_expression":
                return Special(TRY if node.type == "try_expression" else AWAIT, (self.expression(parts(node)[0]),))
            case "closure_expression":
                return self.lambda_of(node)
            case "block" | "match_arm":
                return Special(BLOCK, (self.lambda_of(node),))
            case "if_expression":
                return Either((self.expression(field("consequence")), self.expression(field("alternative"))))
            case "match_expression":
                return Either(tuple(self.expression(arm) for arm in parts(field("body")) if arm.type == "match_arm"))
            case "tuple_expression":
                return Builtin(TUPLE, tuple(map(self.expression, parts(node))))
            case "array_expression":
                return Builtin(SLICE, tuple(map(self.expression, parts(node)[:1])))
            case "range_expression":
                return Builtin("Range", tuple(map(self.expression, parts(node)[:1])))
            case "index_expression":
                return Special(INDEX, tuple(map(self.expression, parts(node))))
            case "type_cast_expression":
                return Typed(self.type(field("type")))
            case "binary_expression":
                operator = self.text(field("operator"))
                if operator in _COMPARISONS:
                    return Builtin("bool")
                return Special(OPERATOR, (self.expression(field("left")),), _OPERATOR_TRAITS.get(operator, ""))
            case "macro_invocation":
                return self._macro_value(node)
            case kind if kind in _TRANSPARENT:
                return self.expression(next(reversed(parts(node)), None))
            case kind if kind in _LITERALS:
                return Builtin(_LITERALS[kind])
        return UNKNOWN

    def _macro_value(self, invocation: Node) -> Expression:
        name, tree = self.macro_name(invocation), self.macro_arguments.get(invocation.children[-1].id)
        statements = parts(tree.root_node if tree else None)
        arguments = [one for statement in statements[:1] for group in parts(statement)[:1] for one in parts(group)]
        first = self.expression(arguments[0]) if arguments and name in ("vec", "ready", "dbg", "pin") else UNKNOWN
        match name:
            case "vec":
                return Builtin("Vec", (first,))
            case "format":
                return Builtin("String")
            case "ready":
                return Special(TRY, (first,), "Poll")
        return self.result_of(invocation) if first == UNKNOWN else first

    def type(self, node: Node | None) -> Expression:
        """Also reads the path to a value."""
        return self.nested(self._read_type, node)

    def _read_type(self, node: Node) -> Expression:
        field = node.child_by_field_name
        match node.type:
            case kind if kind in _NAMES:
                return UNKNOWN if (name := self.text(node)) == "_" else Name(name)
            case "metavariable" if self.text(node) == "$crate":
                return Name("crate")
            case "scoped_identifier" | "scoped_type_identifier":
                owner, name = field("path"), self.text(field("name"))
                return Name(EXTERN_PREFIX + name) if owner is None else below(self.type(owner), name)
            case "generic_type" | "generic_type_with_turbofish":
                return Applied(self.type(field("type")), self.type_arguments(node))
            case "type_binding":
                return Special(BINDING, (self.type(field("type")),), self.text(field("name")))
            case "reference_type" | "pointer_type" | "higher_ranked_trait_bound":
                return self.type(field("type"))
            case "abstract_type" | "dynamic_type":
                return self.type(field("trait"))
            case "bracketed_type":
                return self.type(parts(node)[0])
            case "qualified_type":
                return Special(QUALIFIED, (self.type(field("type")), self.type(field("alias"))))
            case "bounded_type" | "trait_bounds":
                return Either(tuple(one for one in map(self.type, parts(node)) if one != UNKNOWN))
            case "array_type":
                return Applied(Name(SLICE), (self.type(field("element")),))
            case "tuple_type":
                types = tuple(map(self.type, parts(node)))
                return types[0] if len(types) == 1 else Applied(Name(TUPLE), types)
            case "unit_type":
                return Builtin("()")
            case "function_type":
                written = (
                    one.child_by_field_name("type") if one.type == "parameter" else one
                    for one in parts(field("parameters"))
                )
                return FunctionType(tuple(map(self.type, written)), self.type(field("return_type")))
        return UNKNOWN

    def type_arguments(self, node: Node) -> tuple[Expression, ...]:
        arguments = parts(node.child_by_field_name("type_arguments"))
        return tuple(self.type(one) for one in arguments if one.type != "lifetime")


def below(owner: Expression, name: str) -> Member:
    """`owner::name`."""
    return Member(Special(PATH, (owner,)), name)


def last_name(node: Node) -> Node:
    """The node that holds `f` in `a::f::<T>` or `a.f`."""
    while node.type in _INNER_FIELDS and (inner := node.child_by_field_name(_INNER_FIELDS[node.type])):
        node = inner
    return node
