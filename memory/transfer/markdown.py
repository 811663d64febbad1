"""Reading a Markdown file to import: one note with front matter, or the many memories of an export of mem0."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from datetime import date
from typing import Any

from msgspec.structs import replace

from ...core import limits
from ...core.errors import InvalidInput, LimitExceeded
from ...core.skipped import SkipLog
from ..notes.document_text import CHUNK_CHARS
from ..notes.notes import Kind
from .json_values import without_surrogates
from .rows import ImportRow, own_row, skip_fields

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.DOTALL)
# What other tools keep under our other names means something else.
_BORROWED = ("kind", "key", "namespace", "author", "at", "tags", "pinned", "source")
# Editors write these fields of a rule without quotes, though `*.ts` and `Tests: how` are not YAML.
_RULE_VALUE = re.compile(
    r"^((?:globs|applyTo|paths|description): +(?=\S)(?!.*\n[ \t])| *- +(?=\*[*./]))([^\s|>].*)$", re.MULTILINE
)
_QUOTED_OR_LIST = re.compile(r""""(?:[^"\\]|\\.)*"?|'(?:[^']|'')*'?|\[(?:[^*\]]*\]?|\s*["'].*)""")
_RULE_HEADINGS = {"description": "", "globs": "Applies to: "}
_MEM0_HEADER = re.compile(r"^---[ \t]*\n(id:.*\ncreated_at:.*\n(?:\w+:.*\n)*)---[ \t]*$", re.MULTILINE)
_MEM0_MARKS = re.compile(r"^(?:confidence|branch|files):", re.MULTILINE)


def mem0_memories(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the line and the fields of each memory if the text is an export of mem0, and else nothing."""
    title, *rest = _MEM0_HEADER.split(text)
    is_title = all(line.startswith("#") for line in title.split("\n") if line.strip())
    if not (rest and is_title and (rest[2:] or _MEM0_MARKS.search(rest[0]))):
        return
    line = title.count("\n") + 1
    for header, memory in zip(rest[::2], rest[1::2], strict=True):
        pairs = (field.partition(":") for field in header.split("\n")[:-1])
        yield line, {name: value.strip().strip('"') for name, _, value in pairs} | {"memory": memory.strip()}
        line += 1 + header.count("\n") + memory.count("\n")


def markdown_fields(text: str) -> dict[str, Any]:
    """Return the fields of a text's front matter, with the rest as `text`."""
    if not (matter := _FRONT_MATTER.match(text)):
        return {"text": text}
    try:
        pairs = (line.split(": ", 1) for line in matter[1].split("\n")[:-1])
        fields = without_surrogates({name: json.loads(value) for name, value in pairs})
    except (ValueError, AttributeError, RecursionError):
        fields = _yaml(matter[1] or "")
    # Text between two rules is no front matter.
    return {**fields, "text": text[matter.end() :]} if isinstance(fields, dict) else {"text": text}


def markdown_row(name: str, fields: dict[str, Any], modified: float | None, skipped: SkipLog) -> ImportRow:
    """Return the row of a Markdown file. Its name is its key, so an edited file supersedes what it said before."""
    given = {field: fields[field] for field in _BORROWED if fields.get(field) is not None}
    if "at" not in given and (day := fields.get("date") or fields.get("created")):
        given["at"] = day
    given = {field: value.isoformat() if isinstance(value, date) else value for field, value in given.items()}
    title, text = fields.get("title"), fields["text"]
    text = f"# {title}\n\n{text}" if isinstance(title, str) and title not in text[:CHUNK_CHARS] else text
    headings = _RULE_HEADINGS if name.lower().endswith(".mdc") else {}
    text = "".join(f"{headings[field]}{_listed(fields[field])}\n\n" for field in headings if fields.get(field)) + text
    row = own_row({"key": name, "source": name, "text": text} | given, skipped)
    skip_fields(fields, (*_BORROWED, *headings, "date", "created", "title", "text"), skipped)
    if "at" not in given:
        row = row._replace(draft=replace(row.draft, at=modified), dated=False)
    if row.draft.kind == Kind.DOCUMENT or ("kind" not in given and len(text) > CHUNK_CHARS):
        return row._replace(document=name, file=name)
    return row if "key" in given else row._replace(file=name)


def _listed(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _quoted(field: re.Match[str]) -> str:
    value = field[2].rstrip()
    return field[1] + (value if _QUOTED_OR_LIST.fullmatch(value) else json.dumps(value, ensure_ascii=False))


def _yaml(text: str) -> object:
    import yaml

    if len(text) > limits.FRONT_MATTER_CHARS:
        raise InvalidInput(f"Its front matter has more than {limits.FRONT_MATTER_CHARS:,} characters.")
    text = _RULE_VALUE.sub(_quoted, text)
    try:
        depth = 0
        for event in yaml.parse(text, yaml.SafeLoader):
            # Aliases can make a few lines into gigabytes, and each open bracket slows the reading of all the rest.
            if isinstance(event, yaml.AliasEvent):
                raise InvalidInput("Its front matter uses a YAML alias.")
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.FRONT_MATTER_DEPTH:
                raise LimitExceeded(f"Its front matter is nested more than {limits.FRONT_MATTER_DEPTH} deep.")
        return without_surrogates(yaml.safe_load(text) or {})
    # PyYAML lets Python's own errors through when a value does not fit its tag.
    except (yaml.YAMLError, ValueError, RecursionError, LookupError, AttributeError, OverflowError) as error:
        raise InvalidInput(f"Its front matter is not valid YAML: {getattr(error, 'problem', error)}.") from None
