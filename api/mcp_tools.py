"""Operations as MCP tools. Agents pay for every token, so schemas and answers are kept short."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from msgspec import json

from ..client.connection import WHERE_KEY
from ..core.errors import Ambiguous, AnchorlineError, MissingCommits
from .dispatch import as_reported, dispatch
from .service import Service
from .table import Operation, operations
from .where import Where

# All of them are accepted, but an agent seldom needs the others.
_HIDDEN = set(Where.__struct_fields__) - {"repo", "at"}
_NOISE = ("title", "pattern", "maxLength", "additionalProperties")


@cache
def tools() -> dict[str, Operation]:
    return {one.tool: one for one in operations().values() if one.tool}


@cache
def list_tools() -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "description": " ".join(one.description.split()),
            "inputSchema": _input_schema(one),
            "annotations": {"readOnlyHint": True} if one.read_only else {"destructiveHint": one.destructive},
        }
        for name, one in tools().items()
    ]


def call_tool(service: Service, tool: Operation, arguments: dict[str, Any], meta: Mapping[str, Any]) -> dict[str, Any]:
    """A failure is a result too, so that the agent reads it."""
    if issubclass(tool.request, Where) and isinstance(where := meta.get(WHERE_KEY), dict):
        arguments = arguments | where
    present = {name: value for name, value in arguments.items() if value is not None}
    try:
        answer = dispatch(service, tool.name, json.encode(present))
        text, failed = "\n".join(map(_as_text, answer if isinstance(answer, Iterator) else [answer])), False
    except MissingCommits:
        raise  # For the stdio server, which sends them and asks again.
    except Exception as error:
        text, failed = _error_text(as_reported(error)), True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def _as_text(answer: Any) -> str:
    return answer.as_text() if hasattr(answer, "as_text") else json.encode(answer).decode()


def _error_text(error: AnchorlineError) -> str:
    lead = "It could be" if isinstance(error, Ambiguous) else "Did you mean"
    near = f"{lead}: {', '.join(error.candidates)}" if error.candidates else ""
    return "\n".join(filter(None, (error.message, near, error.hint)))


def _input_schema(tool: Operation) -> dict[str, Any]:
    (reference,), definitions = json.schema_components([tool.request], ref_template="{name}")
    schema = definitions[reference["$ref"]]
    hidden = _HIDDEN if issubclass(tool.request, Where) else ()
    shown = {name: field for name, field in schema["properties"].items() if name not in hidden}
    return _plain({"type": "object", "properties": shown, "required": schema.get("required")}, definitions)


def _plain(schema: dict[str, Any], definitions: Mapping[str, Any]) -> dict[str, Any]:
    """Without references, nulls and empty defaults, which some agents' clients cannot read and none needs."""
    schema = dict(schema)
    if len(choices := [one for one in schema.pop("anyOf", ()) if one != {"type": "null"}]) == 1:
        schema = choices[0] | schema
    elif choices:
        schema["anyOf"] = [_plain(one, definitions) for one in choices]
    if name := schema.pop("$ref", None):
        schema = definitions[name] | schema
    if "properties" in schema:
        schema["properties"] = {name: _plain(field, definitions) for name, field in schema["properties"].items()}
    if isinstance(schema.get("items"), dict):
        schema["items"] = _plain(schema["items"], definitions)
    if "enum" in schema and all(isinstance(value, str) for value in schema["enum"]):
        schema["type"] = "string"
    return {
        key: value
        for key, value in schema.items()
        if key not in _NOISE and (value or key not in ("default", "required"))
    }
