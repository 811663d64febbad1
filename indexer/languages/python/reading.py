"""Python's expressions and type annotations, translated into the shared forms of `Expression`."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterable
from functools import lru_cache

from tree_sitter import Node

from ....core import limits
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
from ...extraction.extractor import ExtractorPart, children, first_child

NONE_VALUE = Builtin("None")
SPREAD = Special("spread", (UNKNOWN,))
"""An argument such as `*items`, which stands for any number of them."""

_LITERALS: dict[str, Expression] = {
    "string": Builtin("str"),
    "concatenated_string": Builtin("str"),
    "integer": Builtin("int"),
    "float": Builtin("float"),
    "true": Builtin("bool"),
    "false": Builtin("bool"),
    "not_operator": Builtin("bool"),
    "none": NONE_VALUE,
    "list_splat": SPREAD,
    "dictionary_splat": SPREAD,
}
_NAMING = ("identifier", "attribute")
_COMPREHENSIONS = {"list_comprehension": "list", "set_comprehension": "set", "generator_expression": "Iterator"}
# The items of a long literal have one type, so the first few are enough. A table of names is read further.
_ITEMS_READ = 12
_NAMES_READ = 64
_LONGEST_DOTTED = 60
_LONGEST_ANNOTATION = 2_000


class ExpressionReader(ExtractorPart):
    """A translator of syntax nodes into expressions. It records no definitions and no sites."""

    def read_expression(self, node: Node) -> Expression:
        kind = node.type
        if kind == "identifier" or kind == "attribute":
            return self.named(node)
        if kind == "call":
            return self.extractor.result_of(node)
        if literal := _LITERALS.get(kind):
            return literal
        field = node.child_by_field_name
        if collection := _COMPREHENSIONS.get(kind):
            return Builtin(collection, (Special("returned", (self.extractor.lambda_of(node),)),))
        match kind:
            case "subscript":
                return self._subscript(node)
            case "tuple" | "expression_list":
                return Builtin("tuple", self._items(node))
            case "list" | "set":
                return Builtin(kind, (Either(self._sample(children(node)[:_NAMES_READ])),))
            case "dictionary":
                values = (pair.child_by_field_name("value") for pair in children(node)[:_NAMES_READ])
                return Builtin("dict", (UNKNOWN, Either(self._sample(values))))
            case "dictionary_comprehension":
                return Builtin("dict", (UNKNOWN, Special("returned", (self.extractor.lambda_of(node),))))
            case "parenthesized_expression" | "await":
                return self.expression(first_child(node))
            case "conditional_expression":
                return Either(tuple(self.expression(part) for part in children(node)[::2]))
            case "boolean_operator":
                right = self.expression(field("right"))
                is_or = self.text(field("operator")) == "or"
                return Either((self.expression(field("left")), right)) if is_or else right
            case "binary_operator":
                return Special("operator", (self.expression(field("left")),), self.text(field("operator")))
            case "named_expression":
                return self.expression(field("value"))
            case "assignment":
                return self.expression(field("right"))
            case "lambda":
                return self.extractor.lambda_of(node)
        return UNKNOWN

    def named(self, node: Node) -> Expression:
        """Read an identifier or an attribute. A plain dotted name is read from its text, which is quicker."""
        start, end = node.start_byte, node.end_byte
        if end - start <= _LONGEST_DOTTED and (dotted := _dotted(self.extractor.source[start:end])):
            return dotted
        if node.type == "identifier":
            return Name(self.text(node))
        field = node.child_by_field_name
        return Member(self.expression(field("object")), self.text(field("attribute")))

    def annotation(self, node: Node | None) -> Expression | None:
        return None if node is None else read_annotation(self.text(node))

    def called_name(self, call: Node) -> str:
        callee = call.child_by_field_name("function")
        if callee is not None and callee.type == "attribute":
            return self.text(callee.child_by_field_name("attribute"))
        return self.text(callee) if callee is not None and callee.type == "identifier" else ""

    def narrowings(self, test: Node | None, holds: bool) -> list[tuple[str, Expression]]:
        """Return the names whose type is known where `test` has the value `holds`, with those types."""
        found = []
        pending = [] if test is None else [(test, holds)]
        while pending:
            node, holds = pending.pop()
            field = node.child_by_field_name
            if node.type in ("parenthesized_expression", "not_operator"):
                pending += ((part, holds != (node.type == "not_operator")) for part in children(node))
            elif node.type == "boolean_operator" and (self.text(field("operator")) == "and") == holds:
                pending += ((part, holds) for part in children(node))
            elif holds and node.type == "call" and self.text(field("function")) == "isinstance":
                match children(field("arguments")):
                    case [subject, classes] if subject.type == "identifier":
                        options = children(classes) if classes.type == "tuple" else [classes]
                        written = Either(tuple(read_annotation(self.text(option)) for option in options))
                        found.append((self.text(subject), Typed(written)))
        return found

    def _items(self, node: Node) -> tuple[Expression, ...]:
        return tuple(map(self.expression, children(node)[:_ITEMS_READ]))

    def _sample(self, items: Iterable[Node | None]) -> tuple[Expression, ...]:
        read = (item for n, item in enumerate(items) if item and (n < _ITEMS_READ or item.type in _NAMING))
        return tuple(dict.fromkeys(map(self.expression, read)))

    def _subscript(self, node: Node) -> Expression:
        owner = self.expression(node.child_by_field_name("value"))
        keys = node.children_by_field_name("subscript")
        if not keys or keys[0].type == "slice":
            return owner
        position = self.text(keys[0]) if keys[0].type == "integer" else ""
        return Special("item", (owner,), position if position.isdecimal() and len(position) < 3 else "")


@lru_cache(maxsize=20_000)
def _dotted(text: bytes) -> Name | Member | None:
    before, dot, last = text.rpartition(b".")
    name = last.decode("utf-8", "replace")
    if not name.isidentifier() or name in ("True", "False", "None"):
        return None
    if not dot:
        return Name(name)
    owner = _dotted(before)
    return owner and Member(owner, name)


def read_annotation(text: str, depth: int = 0) -> Expression:
    """Read a type annotation from its text, whether it is written as code or inside a string."""
    if text.isidentifier():
        return NONE_VALUE if text == "None" else Name(text)
    if len(text) > _LONGEST_ANNOTATION:
        return UNKNOWN
    try:
        with warnings.catch_warnings(action="ignore"):
            return _read_annotation(ast.parse(f"({text})", mode="eval").body, depth)
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return UNKNOWN


def _read_annotation(node: ast.expr, depth: int) -> Expression:
    depth += 1
    if depth > limits.EXPRESSION_DEPTH:
        return UNKNOWN
    match node:
        case ast.Name(id=name):
            return Name(name)
        case ast.Attribute(value=owner, attr=name):
            return Member(_read_annotation(owner, depth), name)
        case ast.Constant(value=str(text)):
            return read_annotation(text, depth)
        case ast.Constant(value=None):
            return NONE_VALUE
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            return Either((_read_annotation(left, depth), _read_annotation(right, depth)))
        case ast.Subscript(value=base, slice=inside):
            return _subscripted(base, inside.elts if isinstance(inside, ast.Tuple) else [inside], depth)
    return UNKNOWN


def _subscripted(base: ast.expr, items: list[ast.expr], depth: int) -> Expression:
    if getattr(base, "attr", None) == "Callable" or getattr(base, "id", None) == "Callable":
        parameters = items[0].elts if items and isinstance(items[0], ast.List) else []
        returns = _read_annotation(items[-1], depth) if items else UNKNOWN
        return FunctionType(tuple(_read_annotation(parameter, depth) for parameter in parameters), returns)
    written = [item for item in items if not (isinstance(item, ast.Constant) and item.value is ...)]
    return Applied(_read_annotation(base, depth), tuple(_read_annotation(item, depth) for item in written))
