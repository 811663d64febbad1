"""The MCP tools. Each stands for one or more operations, and answers with text within a budget of tokens.

Agents pay for every token of the schemas in every conversation, so a tool lists only the fields that an agent needs,
and a test limits their number and their size.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from msgspec import json

from ...client.basis import as_of, names_other_code
from ...core import limits
from ...core.errors import Ambiguous, AnchorlineError, InvalidInput, MissingCommits
from ...service.context import RequestContext
from ...service.quoting import BYTES_PER_TOKEN, cut, size_of
from ...service.requests import Basis
from ..operations.dispatch import dispatch
from ..operations.table import operations
from ..responses import as_reported

Arguments = dict[str, Any]

_DEFAULT_TOKENS = 2_000
_MIN_TOKENS = 200
# These operations fit their answer to a budget themselves, which they take in the named field.
_OWN_BUDGET = {"search": "tokens", "recall": "budget"}
_RANKED_RESULTS = 10
_REMARK_TOKENS = 60
# The usual size of a row. The first try asks for as many rows as would fit.
_ROW_BYTES = {"callers": 20, "references": 20, "show": 30, "callees": 60, "impact": 100, "outline": 50, "grep": 80}
_TRIES = 4
_RELATIONS = {name: name for name in ("callees", "references", "implementations")} | {"path": "call_path"}
_OMITTED_KEYWORDS = "title pattern maxLength minLength maxItems minimum maximum additionalProperties".split()
_FLAG = re.compile(r"`--([a-z-]+)(?: ([^`]+))?`")
_CHECKOUT_OPTION = re.compile(r"`anchorline -C ([^`]+)`")
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z`])")
_SHARED_FIELDS = {
    "repo": {"type": "string", "description": "Only if not this checkout."},
    "at": {"type": "string", "description": "A git revision."},
    "tokens": {"type": "integer", "default": _DEFAULT_TOKENS},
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


def _list_notes(arguments: Arguments) -> tuple[str, Arguments]:
    if not arguments.pop("documents", False):
        return "note_list", arguments
    paths = [arguments["on"]] if "on" in arguments else []
    return "drift", {"paths": paths} | {name: arguments[name] for name in ("repo", "at") if name in arguments}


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
        "symbol diff tests guesses depth offset tokens repo at",
    ),
    "history": Tool(
        "The commits that changed a symbol, through renames and moves.", ("history",), "symbol! limit tokens repo at"
    ),
    "recall": Tool(
        "Ask what the team, its docs and earlier conversations have learned. It says when no note answers.",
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
        ("note_list", "drift"),
        "stale documents on kind namespace offset tokens repo",
        {"documents": {"type": "boolean", "description": "List the outdated lines of the repository's docs instead."}},
        _list_notes,
    ),
    "add_note": Tool(
        "Save a finding that the code does not say. A note follows its code, and is flagged when that changes.",
        ("note_add",),
        "text! on kind key tags namespace override repo",
    ),
    "review_note": Tool(
        "Settle a stale note after reading today's code: confirm that it holds, edit it, move it, or retire it.",
        ("note_review",),
        "id! action! text anchor override repo",
    ),
}


@cache
def list_tools() -> list[dict[str, Any]]:
    return [
        {"name": name, "description": tool.description, "inputSchema": _input_schema(tool), "annotations": _hints(tool)}
        for name, tool in TOOLS.items()
    ]


def call_tool(context: RequestContext, tool: Tool, arguments: Arguments, where: Mapping[str, Any]) -> dict[str, Any]:
    """Run the tool and return its MCP result. A failure is a result too, so that the agent reads it."""
    # Some models fill in every field that they do not need with a blank.
    present = {name: value for name, value in arguments.items() if value is not None and value != ""}
    try:
        tokens = _budget(present.pop("tokens", 0) or _DEFAULT_TOKENS)
        name, fields = tool.request(present)
        text, failed = _answer_within(context, name, {**fields, **where}, tokens), False
    except MissingCommits:
        raise  # For the stdio server, which sends them and asks again.
    except Exception as error:
        text, failed = _error_text(tool, as_reported(error)), True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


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


def _budget(given: object) -> int:
    if not isinstance(given, int):
        raise InvalidInput("`tokens` must be a whole number.")
    return min(max(given, _MIN_TOKENS), limits.TOOL_TOKENS)


def _answer_within(context: RequestContext, name: str, fields: Arguments, tokens: int) -> str:
    """Run the operation and return its text, within `tokens`.

    A page that is too long is asked for again with fewer rows, so that its last line names the right offset.
    """
    room = tokens * BYTES_PER_TOKEN
    is_paged = name not in _OWN_BUDGET and {"limit", "offset"} <= set(operations()[name].request.__struct_fields__)
    if name in _OWN_BUDGET:
        fields = {_OWN_BUDGET[name]: max(tokens - _REMARK_TOKENS, _MIN_TOKENS), "limit": _RANKED_RESULTS} | fields
    elif is_paged:
        fields = {"limit": room // _ROW_BYTES.get(name, 200)} | fields
    text = ""
    for _ in range(_TRIES):
        answer = dispatch(context, name, json.encode(fields))
        text = "\n".join([*(getattr(answer, "notices", None) or ()), *_basis_lines(answer, fields), answer.as_text()])
        if (size := size_of(text)) <= room:
            return text
        total = getattr(answer, "total", limits.GREP_MATCHES)
        rows = min(fields.get("limit") or total, total - fields.get("offset", 0))
        if not is_paged or rows <= 1:
            break
        fields["limit"] = max(int(0.9 * rows * room / size), 1)
    return _truncate(text, room)


def _basis_lines(answer: object, fields: Arguments) -> list[str]:
    """Name the checkouts that an answer lacks, and its commit unless the request left that to the caller's checkout."""
    basis = getattr(answer, "basis", None)
    if not isinstance(basis, Basis):
        return []
    lines = list(basis.left_out or ())
    if basis.commit and names_other_code(fields):
        lines.append(as_of(basis.commit, basis.branch, is_index=bool(fields.get("repo"))))
    return lines


def _truncate(text: str, room: int) -> str:
    """Cut `text` to `room` bytes, keeping its last line, which says how to go on unless it is indented."""
    last = text.rpartition("\n")[2]
    ending = f"\n[Cut. The whole takes tokens={size_of(text) // BYTES_PER_TOKEN + 1}.]"
    ending += f"\n{last}" if size_of(last) < room // 4 and not last.startswith(" ") else ""
    return cut(text, room - size_of(ending)) + ending


def _error_text(tool: Tool, error: AnchorlineError) -> str:
    lead = "It could be" if isinstance(error, Ambiguous) else "Did you mean"
    near = f"{lead}: {', '.join(error.candidates)}" if error.candidates else ""
    return "\n".join(filter(None, (error.message, near, _hint_for(tool, error.hint))))


def _hint_for(tool: Tool, hint: str) -> str:
    """Return the hint with each flag spelled as the tool's parameter, without sentences on flags that it lacks."""
    taken = {name for operation in tool.operations for name in operations()[operation].request.__struct_fields__}
    sentences = _SENTENCE_END.split(hint)
    usable = " ".join(sentence for sentence in sentences if all(name in taken for name, _ in _FLAG.findall(sentence)))
    usable = _CHECKOUT_OPTION.sub(r"`checkout=\1`", usable)
    return _FLAG.sub(lambda flag: f"`{flag[1]}={flag[2] or 'true'}`", usable)
