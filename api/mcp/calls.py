"""Tool calls, whose answers are text within a budget of tokens."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from msgspec import json

from ...core import limits
from ...core.errors import Ambiguous, AnchorlineError, InvalidInput, MissingCommits
from ...service.context import RequestContext
from ...service.quoting import BYTES_PER_TOKEN, cut, size_of
from ..operations.dispatch import dispatch
from ..operations.table import operations
from ..responses import as_reported
from .tools import DEFAULT_TOKENS, Arguments, Tool

_MIN_TOKENS = 200
# These operations fit their answer to a budget themselves, which they take in the named field.
_OWN_BUDGET = {"search": "tokens", "recall": "budget"}
_RANKED_RESULTS = 10
_REMARK_TOKENS = 60
# The usual size of a row. The first try asks for as many rows as would fit.
_ROW_BYTES = {"callers": 20, "references": 20, "show": 30, "callees": 60, "impact": 100, "outline": 50, "grep": 80}
_TRIES = 4


def call_tool(context: RequestContext, tool: Tool, arguments: Arguments, where: Mapping[str, Any]) -> dict[str, Any]:
    """Run the tool and return its MCP result. A failure is a result too, so that the agent reads it."""
    # Some models fill in every field that they do not need with a blank.
    present = {name: value for name, value in arguments.items() if value is not None and value != ""}
    try:
        tokens = _budget(present.pop("tokens", 0) or DEFAULT_TOKENS)
        name, fields = tool.request(present)
        text, failed = _answer_within(context, name, {**fields, **where}, tokens), False
    except MissingCommits:
        raise  # For the stdio server, which sends them and asks again.
    except Exception as error:
        text, failed = _error_text(as_reported(error)), True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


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
        text = "\n".join([*(getattr(answer, "notices", None) or ()), answer.as_text()])
        if (size := size_of(text)) <= room:
            return text
        total = getattr(answer, "total", limits.GREP_MATCHES)
        rows = min(fields.get("limit") or total, total - fields.get("offset", 0))
        if not is_paged or rows <= 1:
            break
        fields["limit"] = max(int(0.9 * rows * room / size), 1)
    return _truncate(text, room)


def _truncate(text: str, room: int) -> str:
    """Cut `text` to `room` bytes, keeping its last line, which says how to go on."""
    last = text.rpartition("\n")[2]
    ending = f"\n[Cut. The whole takes tokens={size_of(text) // BYTES_PER_TOKEN + 1}.]"
    ending += f"\n{last}" if size_of(last) < room // 4 else ""
    return cut(text, room - size_of(ending)) + ending


def _error_text(error: AnchorlineError) -> str:
    lead = "It could be" if isinstance(error, Ambiguous) else "Did you mean"
    near = f"{lead}: {', '.join(error.candidates)}" if error.candidates else ""
    return "\n".join(filter(None, (error.message, near, error.hint)))
