"""C#'s expressions and written types."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tree_sitter import Node

from ...extraction.expressions import (
    RECEIVER,
    SUPER,
    UNKNOWN,
    Applied,
    Builtin,
    Element,
    Expression,
    Member,
    Name,
    Special,
    Typed,
    TypeParameter,
)
from ...extraction.extractor import ExtractorPart
from . import forms
from .forms import BOOLEAN, INTEGER, STRING
from .syntax import anonymous_members, children, first_child, last_operand, operands

_FIXED: dict[str, Expression] = {
    "this": RECEIVER,
    "base": SUPER,
    "interpolated_string_expression": forms.INTERPOLATED,
    "character_literal": Builtin("Char"),
    "boolean_literal": BOOLEAN,
    "is_expression": BOOLEAN,
    "is_pattern_expression": BOOLEAN,
    "sizeof_expression": INTEGER,
    "range_expression": Builtin("Range"),
    "null_literal": forms.NULL,
    "throw_expression": forms.DEFAULT,
    "implicit_object_creation_expression": forms.NEW,
}
_TESTS = frozenset({"==", "!=", "<", ">", "<=", ">=", "&&", "||", "!"})
_STATEMENTS = frozenset(
    "invocation_expression assignment_expression object_creation_expression await_expression "
    "conditional_access_expression postfix_unary_expression prefix_unary_expression".split()
)
_INTEGER = re.compile(r"(0x[\da-f]{1,32}|0b[01]{1,128}|\d{1,32})([ul]*)")
# The types that a literal may have, each with the bits of its largest value and the suffixes that allow it.
_INTEGER_TYPES = (("Int32", 31, ""), ("UInt32", 32, "u"), ("Int64", 63, "l"), ("UInt64", 64, "ul"))
_UTF8 = Builtin("ReadOnlySpan", (Builtin("Byte"),))
_REAL_SUFFIXES = {"f": "Single", "m": "Decimal"}
_MOST_OPERANDS = 8


class ExpressionReader(ExtractorPart):
    """The translator of expressions and types."""

    type_names: set[int] = set()
    """The ids of the names that stand where only a type can."""
    constrained: tuple[str, ...] = ()
    """The type parameters whose constraints are being read. They are left unbounded there, which avoids a cycle."""

    def name(self, node: Node | None) -> str:
        """Return an identifier without the `@` that may escape it, and a generic name without its arguments."""
        if node is not None and node.type == "generic_name":
            node = node.child(0)
        return self.text(node).lstrip("@")

    def type_arguments(self, name: Node) -> tuple[Expression, ...]:
        if name.type != "generic_name":
            return ()
        listed = name.children[-1]
        return tuple(map(self.type, children(listed))) or (UNKNOWN,) * (listed.child_count - 1)

    def type(self, node: Node | None) -> Expression:
        return self.extractor.nested(self._read_type, node)

    def _read_type(self, node: Node) -> Expression:
        field = node.child_by_field_name
        match node.type:
            case "identifier":
                self.type_names.add(node.id)
                name = self.name(node)
                return TypeParameter(name) if name in self.constrained else UNKNOWN if name == "dynamic" else Name(name)
            case "predefined_type":
                return Builtin(forms.KEYWORD_TYPES.get(self.text(node), "Object"))
            case "generic_name":
                return Applied(Name(self.name(node)), self.type_arguments(node))
            case "qualified_name" | "member_access_expression":
                return self._member(self.type(field("qualifier") or field("expression")), field("name"))
            case "alias_qualified_name":
                alias = self.name(field("alias"))
                return self._member(forms.ROOT if alias == "global" else Name(alias), field("name"))
            case "nullable_type":
                return Special(forms.NULLABLE, (self.type(field("type")),))
            case "array_type":
                rank, item = node.children[-1], Typed(self.type(field("type")))
                has_ranks = any(child.type == "," for child in rank.children)
                return Builtin(forms.MATRIX if has_ranks else forms.ARRAY, (item,))
            case "pointer_type":
                return Builtin("Pointer", (Typed(self.type(field("type"))),))
            case "ref_type" | "scoped_type":
                return self.type(field("type"))
            case "tuple_type":
                items = children(node)
                names = [item.child_by_field_name("name") for item in items]
                self.claimed.update(name.id for name in names if name)
                types = (Typed(self.type(item.child_by_field_name("type"))) for item in items)
                return Special(forms.TUPLE, tuple(types), ",".join(map(self.name, names)))
        return UNKNOWN

    def _member(self, owner: Expression, name: Node | None) -> Expression:
        member = Member(owner, self.name(name))
        return Applied(member, self.type_arguments(name)) if name and name.type == "generic_name" else member

    def read(self, node: Node) -> Expression:
        kind = node.type
        if kind == "identifier":
            return Name(self.name(node))
        if fixed := _FIXED.get(kind):
            return fixed
        field = node.child_by_field_name
        match kind:
            case "invocation_expression":
                return STRING if self.is_nameof(node) else self.extractor.result_of(node)
            case "member_access_expression" | "member_binding_expression":
                return self._member(self.owner(node), field("name"))
            case "object_creation_expression" | "cast_expression" | "array_creation_expression":
                return Typed(self.type(field("type")))
            case "lambda_expression" | "anonymous_method_expression":
                return self._lambda(node)
            case "integer_literal":
                return _integer(self.text(node))
            case "string_literal" | "verbatim_string_literal" | "raw_string_literal":
                return STRING if self.extractor.source[node.end_byte - 1] == ord('"') else _UTF8
            case "real_literal":
                return Builtin(_REAL_SUFFIXES.get(self.text(node)[-1:].lower(), "Double"))
            case "element_access_expression" | "element_binding_expression":
                return Special(forms.INDEXED, (self.extractor.result_of(node),))
            case "binary_expression":
                return self._binary(node)
            case "prefix_unary_expression":
                operator, operand = self.text(node.child(0)), last_operand(node)
                is_negative = operator == "-" and operand is not None and operand.type == "integer_literal"
                least = _least_integer(self.text(operand)) if is_negative else None
                return least or self._prefixed(operator, self.expression(operand))
            case "parenthesized_expression" | "postfix_unary_expression" | "checked_expression" | "ref_expression":
                return self.expression(last_operand(node))
            case "with_expression" | "assignment_expression":
                return self.expression(node.child(0))
            case "conditional_access_expression":
                return Special(forms.NULLABLE, (Special(forms.TYPE_OF, (self.expression(last_operand(node)),)),))
            case "conditional_expression":
                return self._common((field("consequence"), field("alternative")))
            case "typeof_expression":
                return Special(forms.TYPE_OBJECT, (self.type(field("type")),))
            case "as_expression":
                return Typed(self.type(field("right")))
            case "await_expression":
                return Special(forms.AWAIT, (self.expression(last_operand(node)),))
            case "default_expression":
                return Typed(self.type(field("type"))) if field("type") else forms.DEFAULT
            case "predefined_type":
                return Special(forms.TYPE_NAME, (self.type(node),))
            case "generic_name" | "alias_qualified_name" | "qualified_name":
                return self.type(node)
        return self._read_compound(node)

    def _read_compound(self, node: Node) -> Expression:
        match node.type:
            case "tuple_expression":
                items = [(item.child_by_field_name("name"), last_operand(item)) for item in children(node)]
                return self._tuple(items)
            case "anonymous_object_creation_expression":
                return self._tuple(anonymous_members(node))
            case "implicit_array_creation_expression":
                has_ranks = any(child.type == "," for child in node.children)
                return Builtin(forms.MATRIX if has_ranks else forms.ARRAY, (self._common(operands(node.children[-1])),))
            case "implicit_stackalloc_expression":
                return Builtin("Span", (self._common(operands(node.children[-1])),))
            case "stackalloc_expression":
                return Builtin("Span", (Element(Typed(self.type(node.child_by_field_name("type")))),))
            case "collection_expression":
                items = filter(None, map(first_child, children(node)[:_MOST_OPERANDS]))
                return Special(forms.COLLECTION, tuple(map(self.expression, items)))
            case "expression_element":
                return self.expression(last_operand(node))
            case "spread_element":
                return Element(self.expression(last_operand(node)))
            case "switch_expression":
                return self._common(arm for arm in children(node) if arm.type == "switch_expression_arm")
            case "switch_expression_arm" | "query_expression":
                return Special(forms.SCOPED, (self.extractor.lambda_of(node),))
        return UNKNOWN

    def is_nameof(self, call: Node) -> bool:
        return self.extractor.source.startswith(b"nameof", call.start_byte) and self.text(call.child(0)) == "nameof"

    def owner(self, node: Node) -> Expression:
        """Return what stands before a member's dot or an index's bracket. In `a?.b`, that is outside the node."""
        if not node.type.endswith("binding_expression"):
            written = node.children[0]
            is_pointer = self.extractor.source.startswith(b"->", written.end_byte)
            return Element(self.expression(written)) if is_pointer else self.expression(written)
        while (around := node.parent) is not None:
            if around.start_byte < node.start_byte:
                is_access = around.type == "conditional_access_expression"
                return Special(forms.NOT_NULL, (self.expression(around.child(0)),)) if is_access else UNKNOWN
            node = around
        return UNKNOWN

    def _binary(self, node: Node) -> Expression:
        field = node.child_by_field_name
        operator, left, right = self.text(field("operator")), field("left"), field("right")
        if operator in _TESTS:
            return BOOLEAN
        if operator == "??":
            return Special(forms.COALESCE, (self.expression(left), self.expression(right)))
        second = self.expression(right)
        if operator == "+" and second is STRING:
            return STRING
        first = self.expression(left)
        return STRING if operator == "+" and first is STRING else Special(forms.OPERATOR, (first, second), operator)

    def _prefixed(self, operator: str, operand: Expression) -> Expression:
        match operator:
            case "!":
                return BOOLEAN
            case "^":
                return Builtin("Index")
            case "*":
                return Element(operand)
            case "&":
                return Builtin("Pointer", (operand,))
            case "-" if (number := forms.integer_value(operand)) is not None:
                return forms.integer(-number)
            case "-" | "+" | "~":
                return Special(forms.OPERATOR, (operand,), operator)
        return operand

    def _common(self, options: Iterable[Node | None]) -> Expression:
        return Special(forms.COMMON, tuple(map(self.expression, [*options][:_MOST_OPERANDS])))

    def _tuple(self, items: list[tuple[Node | None, Node | None]]) -> Expression:
        """Read a tuple or an anonymous object. An item with no label takes the name that its value ends in."""
        values = tuple(self.expression(value) for _, value in items)
        names = (
            self.name(label) or (value.name if isinstance(value, Name | Member) else "")
            for (label, _), value in zip(items, values, strict=True)
        )
        return Special(forms.TUPLE, values, ",".join(names))

    def _lambda(self, node: Node) -> Expression:
        listed, body = node.child_by_field_name("parameters"), node.children[-1]
        flags = forms.ASYNC if "async" in self.modifiers(node) else ""
        if listed is None:
            flags += forms.ANY_PARAMETERS
        last = children(body)[-1:] if body.type == "block" else [body]
        if body.type in _STATEMENTS:
            flags += forms.MAY_BE_VOID
        elif last and last[0].type.startswith("throw_"):
            flags += forms.THROWS
        parameters = [listed] if listed is not None and listed.type == "implicit_parameter" else children(listed)
        types = (self.type(parameter.child_by_field_name("type")) for parameter in parameters)
        return Special(forms.LAMBDA, (self.extractor.lambda_of(node), *types), flags)

    def modifiers(self, node: Node) -> list[str]:
        return [self.text(child) for child in node.named_children if child.type == "modifier"]


def _value_and_suffix(written: str) -> tuple[int, str] | None:
    found = _INTEGER.fullmatch(written.lower().replace("_", ""))
    return (int(found[1], 10 if found[1].isdigit() else 0), found[2]) if found else None


def _least_integer(written: str) -> Expression | None:
    """Read the literal after a minus if the two make the least `int` or `long`. Alone, it would be unsigned."""
    literal = _value_and_suffix(written)
    if literal == (2**31, ""):
        return forms.integer(-(2**31))
    return Builtin("Int64") if literal in ((2**63, ""), (2**63, "l")) else None


def _integer(written: str) -> Expression:
    """Read an integer literal, whose type is the first that its suffix allows and its value fits."""
    if not (literal := _value_and_suffix(written)):
        return UNKNOWN
    value, suffix = literal
    for name, bits, allowed in _INTEGER_TYPES:
        if value.bit_length() <= bits and set(suffix) <= set(allowed):
            return forms.integer(value) if name == "Int32" else Builtin(name)
    return UNKNOWN
