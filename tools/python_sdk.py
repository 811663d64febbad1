"""The generated half of the Python SDK: its methods and models."""

from __future__ import annotations

import keyword
import textwrap

from anchorline.api.operations.table import Operation
from anchorline.service.requests import Where
from msgspec import inspect

from .shapes import Field, Shapes

_DOCSTRING_WIDTH = 106  # What a line of 120 has left beside a method's indent and the quotes.


def methods(shapes: Shapes) -> str:
    body = "\n".join(_method(shapes, operation) for operation in shapes.operations)
    return f'''from __future__ import annotations

from .connection import Connection

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, Literal, Unpack

    from . import models


class Client(Connection):
    """A client with one method for each operation.

    Answers are plain dictionaries, typed in `models`. An argument that is None takes the server's default.
    """

{textwrap.indent(body, "    ")}'''


def async_methods(shapes: Shapes) -> str:
    lines = [
        f"{operation.name} = {'streamed' if operation.streams else 'awaited'}(Client.{operation.name})"
        for operation in shapes.operations
    ]
    body = textwrap.indent("\n".join(lines), "    ")
    return f'''from .awaiting import AsyncConnection, awaited, streamed
from .methods import Client


class AsyncClient(AsyncConnection):
    """A wrapper around a `Client`, with the same methods as coroutines."""

    call = awaited(Client.call)
    upload = awaited(Client.upload)
{body}
'''


def models(shapes: Shapes) -> str:
    records = [f"{name} = {literal}" for literal, name in sorted(shapes.aliases.items(), key=lambda alias: alias[1])]
    records.append(_typed_dict(shapes, "Where", "", shapes.where_fields()))
    declared = [*shapes.bases, *shapes.records]
    # A base must be defined before the records that extend it.
    for record in sorted(declared, key=lambda record: sum(base in declared for base in record.__mro__)):
        records.append(_typed_dict(shapes, shapes.name(record), *shapes.declaration(record)))
    body = "\n".join(records)
    return f"from __future__ import annotations\n\nfrom typing import Any, Literal, NotRequired, TypedDict\n\n{body}"


def _method(shapes: Shapes, operation: Operation) -> str:
    fields = shapes.own_fields(operation)
    required = [f"{_parameter(f)}: {_annotation(shapes, f.kind, 'models.')}" for f in fields if f.required]
    optional = [f for f in fields if not f.required]
    named = [_optional_parameter(shapes, f) for f in optional if not f.positional]
    parameters = ["self", *required, *(_optional_parameter(shapes, f) for f in optional if f.positional)]
    parameters += ["*", *named] if named else []
    if issubclass(operation.request, Where):
        parameters.append("**where: Unpack[models.Where]")
    answer = _annotation(shapes, inspect.type_info(operation.answer), "models.")
    return (
        f"def {operation.name}({', '.join(parameters)}) -> {f'Iterator[{answer}]' if operation.streams else answer}:\n"
        f"{_docstring(operation.description)}"
        f"    return self.{'rows' if operation.streams else 'call'}({operation.name!r}, **self._fields(locals()))\n"
    )


def _typed_dict(shapes: Shapes, name: str, base: str, fields: list[Field]) -> str:
    kinds = {field.name: _annotation(shapes, field.kind) for field in fields}
    kinds |= {field.name: f"NotRequired[{kinds[field.name]}]" for field in fields if not field.present}
    if any(map(keyword.iskeyword, kinds)):
        assert not base, f"{name} has a keyword as a field, so it cannot extend {base}."
        return f"{name} = TypedDict({name!r}, {kinds!r})\n"
    lines = [f"    {field.name}: {kinds[field.name]}\n{_docstring(field.description)}" for field in fields]
    return f"class {name}({base or 'TypedDict'}):\n{''.join(lines) or '    pass'}\n"


def _annotation(shapes: Shapes, kind: inspect.Type, prefix: str = "") -> str:
    """Return a type as Python source, with each enum by its name."""
    source = shapes.annotation(kind, prefix)
    for literal, name in shapes.aliases.items():
        source = source.replace(literal, prefix + name)
    return source


def _optional_parameter(shapes: Shapes, field: Field) -> str:
    return f"{_parameter(field)}: {_annotation(shapes, field.kind, 'models.').removesuffix(' | None')} | None = None"


def _parameter(field: Field) -> str:
    return f"{field.name}_" if keyword.iskeyword(field.name) else field.name


def _docstring(text: str) -> str:
    lines = textwrap.wrap(" ".join(text.replace("\\", "\\\\").replace('"', "'").split()), _DOCSTRING_WIDTH)
    return '    """' + "\n    ".join(lines) + '"""\n' if lines else ""
