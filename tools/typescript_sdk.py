"""The generated half of the TypeScript SDK: its methods and models."""

from __future__ import annotations

import ast
import json
import textwrap

from anchorline.api.operations.table import Operation
from anchorline.service.requests import Where
from msgspec import inspect

from .shapes import Field, Shapes

_SCALARS = {"Any": "unknown", "bool": "boolean", "float": "number", "int": "number", "str": "string"}
_WIDTH = 110


def methods(shapes: Shapes) -> str:
    body = textwrap.indent("\n".join(_method(shapes, operation) for operation in shapes.operations), "  ")
    return (
        'import { type CallOptions, Connection } from "./connection.js";\n'
        'import type * as models from "./models.js";\n\n'
        f"export class Client extends Connection {{\n{body}}}\n"
    )


def models(shapes: Shapes) -> str:
    parts = [_interface(shapes, "Where", shapes.where_fields())]
    for operation in shapes.operations:
        fields = [field._replace(present=field.required) for field in shapes.own_fields(operation)]
        base = " extends Where" if issubclass(operation.request, Where) else ""
        parts.append(_interface(shapes, _request(operation) + base, fields))
    parts += [_interface(shapes, shapes.name(record), shapes.wire_fields(record)) for record in shapes.records]
    return "\n".join(parts)


def _method(shapes: Shapes, operation: Operation) -> str:
    name = _capitalised(operation.name)
    default = "" if any(field.required for field in shapes.own_fields(operation)) else " = {}"
    answer = _from_python(shapes.annotation(inspect.type_info(operation.answer), "models."))
    result, send = (f"AsyncIterable<{answer}>", "rows") if operation.streams else (f"Promise<{answer}>", "call")
    request = "this.where(request)" if issubclass(operation.request, Where) else "request"
    parameters = f"request: models.{_request(operation)}{default}, options?: CallOptions"
    return (
        f"{_comment(operation.description)}"
        f"{name[0].lower()}{name[1:]}({parameters}): {result} {{\n"
        f'  return this.{send}("{operation.name}", {request}, options);\n'
        "}\n"
    )


def _interface(shapes: Shapes, head: str, fields: list[Field]) -> str:
    lines = [
        f"{_comment(field.description)}{field.name}{'' if field.present else '?'}: "
        f"{_from_python(shapes.annotation(field.kind))};\n"
        for field in fields
    ]
    return f"export interface {head} {{\n{textwrap.indent(''.join(lines), '  ')}}}\n"


def _from_python(python: str) -> str:
    """Translate a type from the Python SDK's spelling, so that the two SDKs cannot differ."""
    return _type(ast.parse(python, mode="eval").body)


def _type(node: ast.expr) -> str:
    match node:
        case ast.BinOp(left, _, right):
            return " | ".join(dict.fromkeys((_type(left), _type(right))))
        case ast.Constant(value):
            return json.dumps(value)
        case ast.Subscript(ast.Name("list"), item):
            return f"({inner})[]" if " | " in (inner := _type(item)) else f"{inner}[]"
        case ast.Subscript(ast.Name("dict"), ast.Tuple([_, item])):
            return f"Record<string, {_type(item)}>"
        case ast.Subscript(ast.Name("Literal"), values):
            return " | ".join(map(_type, values.elts if isinstance(values, ast.Tuple) else [values]))
    return _SCALARS.get(name := ast.unparse(node), name)


def _request(operation: Operation) -> str:
    return f"{_capitalised(operation.name)}Fields"


def _capitalised(name: str) -> str:
    return name.title().replace("_", "")


def _comment(text: str) -> str:
    lines = textwrap.wrap(" ".join(text.replace("*/", "*\\/").split()), _WIDTH)
    return "/** " + "\n * ".join(lines) + " */\n" if lines else ""
