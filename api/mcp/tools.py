"""The MCP tools. Each stands for one or more operations, and offers only the fields that an agent needs.

Agents pay for every token of these in every conversation, so a test limits their number and their size.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from msgspec import json

from ...core.errors import InvalidInput
from ..operations.table import operations

Arguments = dict[str, Any]

DEFAULT_TOKENS = 2_000
_RELATIONS = {name: name for name in ("callees", "references", "implementations")} | {"path": "call_path"}
_OMITTED_KEYWORDS = "title pattern maxLength minLength maxItems minimum maximum additionalProperties".split()
_SHARED_FIELDS = {
    "repo": {"type": "string", "description": "Only if not this checkout."},
    "at": {"type": "string", "description": "A git revision."},
    "tokens": {"type": "integer", "default": DEFAULT_TOKENS},
}


@dataclass(frozen=True)
class Tool:
    description: str
    operations: tuple[str, ...]
    fields: str
    """The fields that the tool's schema lists; `!` marks required ones. The operation's others are accepted too."""
    own_fields: Mapping[str, Any] = field(default_factory=dict)
    """The schemas of the fields that no operation has."""
    route: Callable[[Arguments], tuple[str, Arguments]] | None = None
    """The function that picks among several operations."""

    def request(self, arguments: Arguments) -> tuple[str, Arguments]:
        """Return the name and the fields of the operation that these arguments ask for."""
        return self.route(dict(arguments)) if self.route else (self.operations[0], arguments)


def _search(arguments: Arguments) -> tuple[str, Arguments]:
    if not arguments.pop("regex", False):
        return "search", arguments
    return "grep", {"pattern": arguments.pop("query", ""), **arguments}


def _show(arguments: Arguments) -> tuple[str, Arguments]:
    if ("symbol" in arguments) == ("path" in arguments):
        raise InvalidInput("Give either a symbol or a path.")
    return "show" if "symbol" in arguments else "outline", arguments


def _related(arguments: Arguments) -> tuple[str, Arguments]:
    if (name := _RELATIONS.get(str(arguments.pop("relation", "")))) is None:
        raise InvalidInput(f"`relation` is one of {', '.join(_RELATIONS)}.")
    if (name == "call_path") != ("to" in arguments):
        raise InvalidInput("`to` goes with the relation `path`, which needs it.")
    if name != "call_path":
        return name, arguments
    return name, {"start": arguments.pop("symbol", ""), "end": arguments.pop("to"), **arguments}


TOOLS = {
    "search": Tool(
        "Find code by meaning, words or name, best first, with its notes.",
        ("search", "grep"),
        "query! paths regex offset tokens repo at",
        {"regex": {"type": "boolean", "description": "List the lines that match `query` as a regular expression."}},
        _search,
    ),
    "show": Tool(
        "The source of `symbol`, or the outline of the file at `path`, with the notes on it and whether each holds.",
        ("show", "outline"),
        "symbol path offset tokens repo at",
        {"path": {"type": "string"}},
        _show,
    ),
    "callers": Tool(
        "Who calls a function or constructs a class, resolved by type, with notes. Use it in place of grep.",
        ("callers",),
        "symbol! depth offset tokens repo at",
    ),
    "related": Tool(
        "What a symbol calls, every reference to it, its subclasses or overrides, or the call path from it to `to`.",
        tuple(_RELATIONS.values()),
        "symbol! relation! to offset tokens repo at",
        {"relation": {"type": "string", "enum": list(_RELATIONS)}, "to": {"type": "string"}},
        _related,
    ),
    "impact": Tool(
        "What may break if a symbol changes, or from a diff: users by distance, the tests that reach it, and notes.",
        ("impact",),
        "symbol diff depth offset tokens repo at",
    ),
    "history": Tool(
        "The commits that changed a symbol, through renames and moves.", ("history",), "symbol! limit tokens repo at"
    ),
    "recall": Tool(
        "Ask what the team and earlier conversations have learned. It says when nothing answers the question.",
        ("recall",),
        "query! kind namespace as_of tokens repo",
    ),
    "get": Tool(
        "Open a note in full by the id in [brackets], with the turns around it if it is from a conversation.",
        ("get",),
        "id! around offset tokens repo",
    ),
    "list_notes": Tool(
        "List notes with the state of their code. `stale` gives those that need review.",
        ("note_list",),
        "stale on kind namespace offset tokens repo",
    ),
    "add_note": Tool(
        "Save a finding that the code does not say. A note follows its code, and is flagged when that changes.",
        ("note_add",),
        "text! on kind key tags namespace repo",
    ),
    "review_note": Tool(
        "Settle a stale note after reading today's code: confirm that it holds, edit it, move it, or retire it.",
        ("note_review",),
        "id! action! text repo",
    ),
}


@cache
def list_tools() -> list[dict[str, Any]]:
    return [
        {"name": name, "description": tool.description, "inputSchema": _input_schema(tool), "annotations": _hints(tool)}
        for name, tool in TOOLS.items()
    ]


def _hints(tool: Tool) -> dict[str, bool]:
    used = [operations()[name] for name in tool.operations]
    return {
        "readOnlyHint": all(operation.read_only for operation in used),
        "destructiveHint": any(operation.destructive for operation in used),
        "openWorldHint": False,
    }


def _input_schema(tool: Tool) -> dict[str, Any]:
    types = [operations()[name].request for name in tool.operations]
    requests, definitions = json.schema_components(types, ref_template="{name}")
    known: dict[str, Any] = {}
    for request in reversed(requests):
        known |= definitions[request["$ref"]]["properties"]
    known |= _SHARED_FIELDS | dict(tool.own_fields)
    names = [name.rstrip("!") for name in tool.fields.split()]
    required = [name[:-1] for name in tool.fields.split() if name.endswith("!")]
    properties = {name: _simplify(known[name], definitions) for name in names}
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _simplify(schema: dict[str, Any], definitions: Mapping[str, Any]) -> dict[str, Any]:
    """Return the schema without references, nulls and empty defaults, which some agents' clients cannot read."""
    schema = dict(schema)
    for choice in schema.pop("anyOf", ()):
        schema = schema if choice == {"type": "null"} else choice | schema
    if name := schema.pop("$ref", None):
        schema = definitions[name] | schema
    if "items" in schema:
        schema["items"] = _simplify(schema["items"], definitions)
    if "enum" in schema:
        schema["type"] = "string"
    return {key: value for key, value in schema.items() if key not in _OMITTED_KEYWORDS and (value or key != "default")}
