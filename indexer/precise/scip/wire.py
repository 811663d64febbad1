"""Decoding a SCIP index and its symbols. Only the fields that we read are declared; protobuf skips the others."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

from ....core.errors import InvalidInput

_DEFINITION_ROLE = 0x1
_ENCODINGS = {1: "utf-8", 2: "utf-16-le", 3: "utf-32-le"}

# Each field's number and type. A trailing * marks a repeated one.
_MESSAGES = {
    "Index": {"metadata": (1, "Metadata"), "documents": (2, "bytes*")},
    "Metadata": {"tool_info": (2, "ToolInfo"), "project_root": (3, "string")},
    "ToolInfo": {"name": (1, "string")},
    "Heading": {"relative_path": (1, "string")},
    "Document": {"occurrences": (2, "Occurrence*"), "text": (5, "bytes"), "position_encoding": (6, "int32")},
    "Occurrence": {
        "range": (1, "int32*"),
        "symbol": (2, "string"),
        "symbol_roles": (3, "int32"),
        "single_line_range": (8, "SingleLineRange"),
    },
    "SingleLineRange": {"line": (1, "int32"), "start_character": (2, "int32"), "end_character": (3, "int32")},
}
# Two spaces stand for a space within a part.
_PARTS = re.compile(r"(?:(?:[^ ]|  )+ ){2}((?:[^ ]|  )+) (?:[^ ]|  )+ (.*)", re.DOTALL)
_LAST = re.compile(r"(?:`((?:[^`]|``)+)`|(?<![\w$+-])([\w$+-]+))(\([\w$+-]*\)\.|#)\Z")
_STANDARD_LIBRARIES = frozenset({"python-stdlib", "typescript", "@types/node", "jdk", "github.com/golang/go/src"})
_STANDARD_LIBRARIES |= {"std", "core", "alloc"}
_LONGEST_NAME = 500


class ScipIndex(NamedTuple):
    tool: str
    project_root: str
    documents: list[tuple[str, bytes]]
    """Each path with its document, still encoded."""


class Occurrence(NamedTuple):
    line: int
    """The line, counted from 0 like `start` and `end`."""
    start: int
    end: int
    symbol: str
    defines: bool


class ScipDocument(NamedTuple):
    occurrences: list[Occurrence]
    """The occurrences within one line. No name spans two."""
    encoding: str
    """The encoding whose code units the columns count. Empty when the indexer does not say."""
    text: bytes


class ParsedSymbol(NamedTuple):
    name: str
    is_function: bool
    is_standard: bool
    """Whether it is in its language's standard library."""


def read_index(content: bytes) -> ScipIndex:
    index = _decode("Index", content)
    if not index.documents:
        raise InvalidInput("The SCIP index holds no documents.", "Check that the indexer found the project's files.")
    documents = [(_decode("Heading", document).relative_path, document) for document in index.documents]
    return ScipIndex(index.metadata.tool_info.name, index.metadata.project_root, documents)


def read_document(content: bytes) -> ScipDocument:
    document = _decode("Document", content)
    return ScipDocument(list(_occurrences(document)), _ENCODINGS.get(document.position_encoding, ""), document.text)


@lru_cache(maxsize=50_000)
def parse_symbol(symbol: str) -> ParsedSymbol | None:
    """Parse `SCHEME MANAGER PACKAGE VERSION DESCRIPTORS`. Return None unless it is a function, a method or a type."""
    parts = _PARTS.fullmatch(symbol) if symbol.endswith((").", "#")) else None
    last = _LAST.search(parts[2][-_LONGEST_NAME:]) if parts else None
    return ParsedSymbol(last[1] or last[2], last[3] != "#", parts[1] in _STANDARD_LIBRARIES) if parts and last else None


def _occurrences(document: Any) -> Iterator[Occurrence]:
    for occurrence in document.occurrences:
        span = list(occurrence.range)
        if occurrence.HasField("single_line_range"):
            typed = occurrence.single_line_range
            span = [typed.line, typed.start_character, typed.end_character]
        elif len(span) == 4 and span[0] == span[2]:
            del span[2]
        if len(span) == 3 and min(span) >= 0 and occurrence.symbol:
            line, start, end = span
            yield Occurrence(line, start, end, occurrence.symbol, bool(occurrence.symbol_roles & _DEFINITION_ROLE))


def _decode(message: str, content: bytes) -> Any:
    from google.protobuf.message import DecodeError

    try:
        return _classes()[message].FromString(content)
    except DecodeError:
        hint = "Give the binary file that the indexer wrote, usually index.scip."
        raise InvalidInput("The file is not a SCIP index, or it is cut short.", hint) from None


@cache
def _classes() -> dict[str, Any]:
    # Slow to load, and every server's start would pay.
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    field_type: Any = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="scip.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, (number, written) in fields.items():
            kind = written.removesuffix("*")
            label = field_type.LABEL_OPTIONAL if kind == written else field_type.LABEL_REPEATED
            field = message.field.add(name=field_name, number=number, label=label)
            if kind in _MESSAGES:
                field.type, field.type_name = field_type.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field_type, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in _MESSAGES}
