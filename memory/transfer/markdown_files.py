"""What a Markdown file means: a note that we exported, a short note of someone's own, or a document."""

from __future__ import annotations

import json
import re
from datetime import date
from typing import Any

from msgspec.structs import replace

from ...core import limits
from ...core.errors import InvalidInput, LimitExceeded
from ..notes.document_text import CHUNK_CHARS
from ..notes.notes import Kind
from .json_files import in_whole_characters
from .rows import Row, own_row

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.DOTALL)
# What other tools keep under our other names means something else.
_BORROWED = ("kind", "key", "namespace", "author", "at", "tags", "pinned", "source")


def fields_of(text: str) -> dict[str, Any]:
    """Those of its front matter, and the rest as `text`."""
    if not (matter := _FRONT_MATTER.match(text)):
        return {"text": text}
    try:
        fields = {name: json.loads(value) for name, value in (x.split(": ", 1) for x in matter[1].split("\n")[:-1])}
        fields = in_whole_characters(fields)
    except (ValueError, AttributeError, RecursionError):
        fields = _yaml(matter[1] or "")
    # Text between two rules is no front matter.
    return {**fields, "text": text[matter.end() :]} if isinstance(fields, dict) else {"text": text}


def is_exported(fields: dict[str, Any]) -> bool:
    return "versions" in fields and "id" in fields


def row_of(name: str, fields: dict[str, Any], modified: float | None) -> Row:
    """The file's name is its key, so an edited file supersedes what it said before."""
    given = {one: fields[one] for one in _BORROWED if fields.get(one) is not None}
    if "at" not in given and (day := fields.get("date") or fields.get("created")):
        given["at"] = day
    given = {one: value.isoformat() if isinstance(value, date) else value for one, value in given.items()}
    title, text = fields.get("title"), fields["text"]
    text = f"# {title}\n\n{text}" if isinstance(title, str) and title not in text[:CHUNK_CHARS] else text
    row = own_row({"key": name, "source": name, "text": text} | given)
    if "at" not in given:
        row = row._replace(draft=replace(row.draft, at=modified), dated=False)
    is_document = row.draft.kind == Kind.DOCUMENT or ("kind" not in given and len(text) > CHUNK_CHARS)
    if is_document:
        return row._replace(document=name, file=name)
    return row if "key" in given else row._replace(file=name)


def _yaml(text: str) -> object:
    import yaml

    if len(text) > limits.FRONT_MATTER_CHARS:
        raise InvalidInput(f"Its front matter has more than {limits.FRONT_MATTER_CHARS:,} characters.")
    try:
        depth = 0
        for event in yaml.parse(text, yaml.SafeLoader):
            # Aliases can make a few lines into gigabytes, and each open bracket slows the reading of all the rest.
            if isinstance(event, yaml.AliasEvent):
                raise InvalidInput("Its front matter uses a YAML alias.")
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.FRONT_MATTER_DEPTH:
                raise LimitExceeded(f"Its front matter is nested more than {limits.FRONT_MATTER_DEPTH} deep.")
        return in_whole_characters(yaml.safe_load(text) or {})
    # PyYAML lets Python's own errors through when a value does not fit its tag.
    except (yaml.YAMLError, ValueError, RecursionError, LookupError, AttributeError, OverflowError) as error:
        raise InvalidInput(f"Its front matter is not valid YAML: {getattr(error, 'problem', error)}.") from None
