"""Reads Python's type annotations, whether they are written as code or inside a string."""

from __future__ import annotations

import ast
import warnings

from ....core import limits
from ...extraction.expressions import UNKNOWN, Applied, Builtin, Either, Expression, FunctionType, Member, Name

NONE_VALUE = Builtin("None")
_LONGEST_ANNOTATION = 2_000


def read_annotation(text: str, depth: int = 0) -> Expression:
    if text.isidentifier():
        return NONE_VALUE if text == "None" else Name(text)
    if len(text) > _LONGEST_ANNOTATION:
        return UNKNOWN
    try:
        with warnings.catch_warnings(action="ignore"):
            return _read(ast.parse(f"({text})", mode="eval").body, depth)
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return UNKNOWN


def _read(node: ast.expr, depth: int) -> Expression:
    depth += 1
    if depth > limits.EXPRESSION_DEPTH:
        return UNKNOWN
    match node:
        case ast.Name(id=name):
            return Name(name)
        case ast.Attribute(value=owner, attr=name):
            return Member(_read(owner, depth), name)
        case ast.Constant(value=str(text)):
            return read_annotation(text, depth)
        case ast.Constant(value=None):
            return NONE_VALUE
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            return Either((_read(left, depth), _read(right, depth)))
        case ast.Subscript(value=base, slice=inside):
            return _subscripted(base, inside.elts if isinstance(inside, ast.Tuple) else [inside], depth)
    return UNKNOWN


def _subscripted(base: ast.expr, items: list[ast.expr], depth: int) -> Expression:
    if getattr(base, "attr", None) == "Callable" or getattr(base, "id", None) == "Callable":
        parameters = items[0].elts if items and isinstance(items[0], ast.List) else []
        returns = _read(items[-1], depth) if items else UNKNOWN
        return FunctionType(tuple(_read(parameter, depth) for parameter in parameters), returns)
    written = [item for item in items if not (isinstance(item, ast.Constant) and item.value is ...)]
    return Applied(_read(base, depth), tuple(_read(item, depth) for item in written))
