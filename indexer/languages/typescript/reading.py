"""Translates expressions and destructuring patterns."""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node

from ...extraction.expressions import (
    SUPER,
    UNKNOWN,
    Builtin,
    Either,
    Element,
    Expression,
    Imported,
    Member,
    Name,
    Special,
    Typed,
)
from ...extraction.extractor import parts
from ..spec import Language
from .comments import NO_TYPES, CommentTypes, types_before
from .vocabulary import BOOLEAN, NUMBER, REQUIRED, STRING, THIS, Form
from .written_types import TypeReader

FUNCTIONS = frozenset({"arrow_function", "function_expression", "generator_function"})

_FIXED: dict[str, Expression] = {
    "template_string": STRING,
    "number": NUMBER,
    "true": BOOLEAN,
    "false": BOOLEAN,
    "regex": Builtin("RegExp"),
    "super": SUPER,
}
_TRANSPARENT = frozenset({"parenthesized_expression", "non_null_expression", "satisfies_expression"})
_CHOICES = frozenset({"||", "??"})
_LONGEST_TAG = 40
_MOST_ITEMS = 12


class ExpressionReader(TypeReader):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self.expected: dict[int, Expression] = {}
        """For functions and object literals yet to be handled, the type that their place asks for."""

    def read_expression(self, node: Node) -> Expression:
        kind, field = node.type, node.child_by_field_name
        match kind:
            case "identifier" | "shorthand_property_identifier":
                return self.narrowed(node, Name(self.text(node)))
            case "member_expression" | "nested_identifier":
                return self.narrowed(node, member_of(self.expression(field("object")), self.text(field("property"))))
            case "this":
                return self.narrowed(node, Name(THIS))
            case "call_expression":
                return self._call(node)
            case "new_expression":
                return self.result_of(node)
            case "string":
                short = node.end_byte - node.start_byte <= _LONGEST_TAG
                return Special(Form.LITERAL, (), self.unquoted(node)) if short else STRING
            case "arrow_function" | "function_expression" | "generator_function" | "class":
                return self.lambda_of(node)
            case "object":
                return self.object_of(node)
            case "array":
                return self._array(node)
            case "await_expression":
                awaited = self.expression(node.named_child(0))
                return awaited if isinstance(awaited, Imported) else Special(Form.AWAITED, (awaited,))
            case "as_expression" | "type_assertion":
                return self._cast(node)
            case "subscript_expression":
                return self._subscript(self.expression(field("object")), field("index"))
            case "ternary_expression":
                self.on_branch(node)
                return Either((self.expression(field("consequence")), self.expression(field("alternative"))))
            case "binary_expression":
                return self._binary(node)
            case "assignment_expression":
                return self.expression(field("right"))
            case "augmented_assignment_expression":
                return Either((self.expression(field("left")), self.expression(field("right"))))
            case "spread_element":
                return Special(Form.SPREAD, (self.expression(node.named_child(0)),))
            case "parenthesized_expression" if (cast := self.comment_types(node.start_byte).type) not in (
                None,
                UNKNOWN,
            ):
                return Typed(cast or UNKNOWN)
            case "sequence_expression":
                return self.expression(parts(node)[-1])
            case "instantiation_expression":
                return self.expression(node.named_child(0))
        return self.expression(next(iter(parts(node)), None)) if kind in _TRANSPARENT else _FIXED.get(kind, UNKNOWN)

    def comment_types(self, start: int) -> CommentTypes:
        """JSDoc types count only in JavaScript."""
        return types_before(self.source, start) if self.language.name == "javascript" else NO_TYPES

    def unquoted(self, node: Node | None) -> str:
        text = self.text(node)
        return text[1:-1] if text[:1] in "'\"`" else text

    def loaded_module(self, call: Node) -> Imported | None:
        """What `require("x")` or `import("x")` loads."""
        callee = call.child_by_field_name("function")
        if callee is not None and (callee.type == "import" or self.source[slice(*callee.byte_range)] == b"require"):
            passed = parts(call.child_by_field_name("arguments"))
            if passed and passed[0].type == "string":
                return Imported(self.unquoted(passed[0]), "" if callee.type == "import" else REQUIRED)
        return None

    def expect(self, node: Node | None, wanted: Expression, depth: int = 6) -> None:
        """Hands the type that a place asks for down to the functions and object literals that stand there."""
        if node is None or not depth:
            return
        kind = node.type
        if kind in FUNCTIONS or kind == "object":
            self.expected[node.id] = wanted
        elif kind in ("parenthesized_expression", "ternary_expression", "binary_expression", "jsx_expression"):
            for part in node.named_children:
                self.expect(part, wanted, depth - 1)
        elif kind == "array":
            for item in node.named_children:
                self.expect(item, Element(wanted), depth - 1)

    def destructure(self, pattern: Node | None, value: Expression) -> Iterator[tuple[Node, Expression]]:
        """Each name in a pattern, with the part of `value` that it gets."""
        if pattern is None:
            return
        field = pattern.child_by_field_name
        match pattern.type:
            case "identifier":
                self.claimed.add(pattern.id)
                yield pattern, value
            case "shorthand_property_identifier_pattern":
                yield pattern, member_of(value, self.text(pattern))
            case "pair_pattern":
                yield from self.destructure(field("value"), member_of(value, self.unquoted(field("key"))))
            case "assignment_pattern" | "object_assignment_pattern":
                default = field("right")
                for name, part in self.destructure(field("left"), value):
                    is_made = default is not None and default.type in ("new_expression", "call_expression")
                    yield name, Either((part, self.expression(default))) if is_made else part
            case "object_pattern" | "rest_pattern":
                for part in pattern.named_children:
                    yield from self.destructure(part, value)
            case "array_pattern":
                position = 0
                for part in pattern.children:
                    position += part.type == ","
                    yield from self.destructure(
                        part, value if part.type == "rest_pattern" else Element(value, position)
                    )

    def _call(self, node: Node) -> Expression:
        if loaded := self.loaded_module(node):
            return loaded
        callee = node.child_by_field_name("function")
        # The grammar reads `await f<T>()` as `(await f)<T>()`.
        awaited = callee is not None and callee.type == "await_expression"
        return Special(Form.AWAITED, (self.result_of(node),)) if awaited else self.result_of(node)

    def _cast(self, node: Node) -> Expression:
        inside = parts(node)
        if node.type == "type_assertion":
            inside = [*inside[1:], *parts(node.named_child(0))]
        written = self.type(inside[1]) if len(inside) > 1 else UNKNOWN
        return self.expression(next(iter(inside), None)) if written in (UNKNOWN, Name("const")) else Typed(written)

    def _array(self, node: Node) -> Expression:
        items = [self.expression(item) for item in parts(node)[:_MOST_ITEMS]]
        spread = [item.operands[0] for item in items if isinstance(item, Special) and item.form == Form.SPREAD]
        if spread or len(items) == _MOST_ITEMS:
            return Builtin("Array", (Either((*map(Element, spread), *items)),))
        return Special(Form.TUPLE, tuple(items))

    def _subscript(self, owner: Expression, index: Node | None) -> Expression:
        if index is not None and index.type == "string":
            return Member(owner, self.unquoted(index))
        if index is not None and index.type == "number" and (text := self.text(index)).isdecimal() and len(text) < 3:
            return Special(Form.INDEXED, (owner,), text)
        if index is not None and index.type in ("identifier", "member_expression"):
            return Special(Form.KEYED, (owner,), f"[{self.text(index)[:_LONGEST_TAG]}]")
        return Special(Form.INDEXED, (owner,))

    def _binary(self, node: Node) -> Expression:
        field = node.child_by_field_name
        operator = self.text(field("operator"))
        if operator in _CHOICES:
            return Either((self.expression(field("left")), self.expression(field("right"))))
        if operator == "&&":
            return self.expression(field("right"))
        return STRING if operator == "+" else NUMBER


def member_of(owner: Expression, name: str) -> Expression:
    """`require("x").name` is an import of that name."""
    if name == "exports" and owner == Name("module"):
        return Name(name)
    if isinstance(owner, Imported) and owner.name in ("", REQUIRED) and name != "then":
        return Imported(owner.module, name)
    return Member(owner, name)


def unwrapped(node: Node | None) -> Node | None:
    """Without the parentheses and casts around it."""
    while node is not None and (node.type in _TRANSPARENT or node.type == "as_expression"):
        node = next(iter(parts(node)), None)
    return node
