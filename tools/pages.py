"""The reference pages and docs/limits.md."""

from __future__ import annotations

import argparse
import inspect
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec.inspect
from anchorline.api.mcp.tools import TOOLS, list_tools
from anchorline.cli.command import JSON, WHERE, Argument
from anchorline.cli.commands import every_command
from anchorline.core import limits
from anchorline.core.settings import FILE_NAME, SETTINGS, variable
from anchorline.service.requests import Where

from .shapes import Field, Shapes

_HEADING_OR_LIMIT = re.compile(r'^# (.+)|^(\w+) = .+\n(?:"""([^"]+)""")?', re.MULTILINE)
_UNITS = {
    "BYTES": {"GiB": 1024 * limits.MIB, "MiB": limits.MIB, "KiB": limits.KIB, "bytes": 1},
    "SECONDS": {"days": 86_400, "h": 3_600, "min": 60, "s": 1},
    "CHARS": {"characters": 1},
    "TOKENS": {"tokens": 1},
}


def commands() -> str:
    parts = [
        "# Commands",
        "`anchorline -C DIR COMMAND` acts as if started in `DIR`. With `--json`, a command prints one JSON value and "
        "nothing else; progress and errors go to stderr. It exits with 1 on an error, and 2 on a wrong command line.",
        "Commands that show `[WHERE]` take these:",
        _table(("Option", "Meaning"), map(_argument_row, WHERE)),
    ]
    for name, command in every_command().items():
        selects = all(argument in command.arguments for argument in WHERE)
        own = [argument for argument in command.arguments if argument != JSON and not (selects and argument in WHERE)]
        usage = " ".join(["anchorline", name, *map(_usage, own), *(["[WHERE]"] if selects else [])])
        parts += [
            f"## {name}",
            f"```\n{usage}\n```",
            f"{command.summary}. {inspect.getdoc(command.handler) or ''}".strip(),
        ]
        parts.append(_table(("Argument", "Meaning"), map(_argument_row, own)))
    return "\n\n".join(filter(None, parts))


def operations_page(shapes: Shapes) -> str:
    parts = [
        "# Operations",
        "Each is `POST /v1/NAME` with a JSON object, and a method of the Python SDK. "
        "[The server](../server.md) describes errors and streams. Operations that select code take these fields too:",
        _request_table(shapes, shapes.fields(Where)),
    ]
    for operation in shapes.operations:
        answer = shapes.annotation(msgspec.inspect.type_info(operation.answer))
        facts = [
            f"Permission: `{operation.permission}`.",
            f"Answer: {'JSON Lines of ' if operation.streams else ''}`{answer}`.",
            *(f"MCP tool: `{name}`." for name, tool in TOOLS.items() if operation.name in tool.operations),
        ]
        if issubclass(operation.request, Where):
            facts.append("It selects code.")
        parts += [
            f"## {operation.name}",
            operation.description,
            " ".join(facts),
            _request_table(shapes, shapes.own_fields(operation)),
        ]
    parts.append("## Types")
    for record in shapes.records:
        rows = [(f"`{f.name}`", f"`{shapes.annotation(f.kind)}`", f.description) for f in shapes.fields(record)]
        parts += [f"### {shapes.name(record)}", _table(("Field", "Type", "Meaning"), rows)]
    return "\n\n".join(filter(None, parts))


def tools() -> str:
    parts = [
        "# MCP tools",
        "[MCP](../mcp.md) says how to connect. A tool also accepts the other fields of its operations.",
    ]
    for tool in list_tools():
        schema, hints = tool["inputSchema"], tool["annotations"]
        links = ", ".join(f"[`{name}`](operations.md#{name})" for name in TOOLS[tool["name"]].operations)
        effect = "read-only" if hints["readOnlyHint"] else "destructive" if hints["destructiveHint"] else "writing"
        rows = []
        for name, field in schema["properties"].items():
            default = "required" if name in schema.get("required", ()) else _default_cell(field.get("default"))
            rows.append((f"`{name}`", _json_type(field), default, field.get("description", "")))
        parts += [f"## {tool['name']}", tool["description"], f"Marked as {effect}. Operations: {links}."]
        parts.append(_table(("Field", "Type", "Default", "Meaning"), rows))
    return "\n\n".join(parts)


def settings() -> str:
    rows = [
        (f"`{name}`", f"`{variable(name)}`", _default_cell(value), about) for name, (value, about) in SETTINGS.items()
    ]
    introduction = (
        f"Each setting comes from its environment variable, else from `{FILE_NAME}` in the home. In a variable, a list "
        "is written with commas. A server reads its settings when it starts."
    )
    return "\n\n".join(("# Settings", introduction, _table(("Setting", "Variable", "Default", "Meaning"), rows)))


def _request_table(shapes: Shapes, fields: list[Field]) -> str:
    rows = []
    for field in fields:
        default = "required" if field.required else _default_cell(field.default)
        rows.append((f"`{field.name}`", f"`{shapes.annotation(field.kind)}`", default, field.description))
    return _table(("Field", "Type", "Default", "Meaning"), rows)


def _json_type(schema: dict[str, Any]) -> str:
    if "items" in schema:
        return f"list of {_json_type(schema['items'])}"
    return ", ".join(f"`{value}`" for value in schema.get("enum", ())) or schema.get("type", "any")


def _usage(argument: Argument) -> str:
    names, options = argument
    optional = not options.get("required") if names[0].startswith("-") else options.get("nargs") in ("?", "*")
    repeats = options.get("action") == "append" or options.get("nargs") in ("*", "+")
    return (f"[{_spelling(argument)}]" if optional else _spelling(argument)) + ("..." if repeats else "")


def _spelling(argument: Argument) -> str:
    names, options = argument
    value = options.get("metavar") or "|".join(map(str, options.get("choices", ()))) or names[-1].lstrip("-").upper()
    if not names[0].startswith("-"):
        return value
    takes_value = options.get("action") in (None, "append", "extend")
    return " | ".join(names) + (f" {value}" if takes_value else "")


def _argument_row(argument: Argument) -> tuple[str, str]:
    about = argument[1].get("help", "").replace(argparse.SUPPRESS, "") % argument[1]
    return f"`{_spelling(argument)}`", about[:1].upper() + about[1:]


def _default_cell(default: object) -> str:
    return "" if default in (None, "", (), [], {}) else f"`{json.dumps(default)}`"


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    if not (rows := list(rows)):
        return ""
    lines = [headers, ["---"] * len(headers), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def limits_page() -> str:
    """Return the page of limits, with the comments of `core/limits.py` as headings and its docstrings as rows."""
    lines = ["# Limits", "", "Each is a constant in `core/limits.py`."]
    for heading, name, description in _HEADING_OR_LIMIT.findall(inspect.getsource(limits)):
        if heading:
            lines += ["", f"## {heading}", "", "| Limit | Value | Past it | Constant |", "|---|---|---|---|"]
        elif name not in ("KIB", "MIB"):
            bounded, _, past_it = " ".join(description.split()).partition(" | ")
            if not past_it:
                raise ValueError(f'{name} needs a docstring: """What it bounds | What happens past it."""')
            lines.append(f"| {bounded} | {_in_units(name)} | {past_it} | `{name}` |")
    return "\n".join(lines)


def _in_units(name: str) -> str:
    value = getattr(limits, name)
    for unit, size in _UNITS.get(name.partition("_")[2].rpartition("_")[2], {}).items():
        if size == 1:
            return f"{value:,} {unit}"
        if value % size == 0:
            return f"{value // size:,} {unit}"
    return f"{value:,}"
