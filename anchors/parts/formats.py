"""Reading configuration files into plain values, with the lines that each value stands on."""

from __future__ import annotations

import json
import re
import tomllib
from collections import ChainMap
from collections.abc import Callable, Iterator
from functools import partial
from posixpath import basename
from typing import Any

from tree_sitter import Node

from ...core import limits
from ...core.patterns import lazy_regex
from ...indexer.extraction.parsing import parse

Route = tuple[str | int, ...]
"""The way to a value: the number of its document, and then keys and indexes."""
Spans = dict[Route, tuple[int, int]]
Reader = Callable[[str, Spans], list[Any]]
"""A function that returns a text's documents and fills in their lines. It raises `ValueError` on bad syntax."""


class Plain(str):
    """A YAML scalar that is no string, or is one only to some parsers. It differs from the same text in quotes."""


_JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_JSON_COMMENT = lazy_regex(rf"({_JSON_STRING})|//.*|/\*(?s:.*?)(?:\*/|\Z)")
_JSON_LAST_COMMA = lazy_regex(rf"({_JSON_STRING})|,(?=\s*+[]}}])")
_YAML_WORDS = {"": "null", "~": "null"} | {
    spelling: word
    for word in "null true false yes no on off".split()
    for spelling in (word, word.title(), word.upper())
}
_YAML_INTEGER = lazy_regex(r"[+-]?(?:0x[\da-fA-F]+|0o[0-7]+|[1-9]\d*(?:_\d+)*|0)")
_YAML_NUMBER = lazy_regex(r"[+-]?(?:(?:\d[\d_:]*+\.?\d*+|\.\d+)(?:[eE][+-]?\d+)?|\.(?i:inf|nan))|\d{4}-\d\d-\d\d")
_INI_SECTION = lazy_regex(r"\[(.+)]\s*(?:[#;].*)?")
# In setup.cfg, a semicolon also starts a requirement's condition. `#fff` is a colour.
_INI_COMMENT = lazy_regex(r"\s#\s|\s;\s(?!.{0,100}[<>=])")
_PROPERTY = lazy_regex(r"((?:\\.|[^\s=:\\])*+)\s*[=:]?\s*(.*)")
_PROPERTY_ESCAPE = lazy_regex(r"\\(?:u([\da-fA-F]{4})|(.))")
_ENV_LINE = lazy_regex(
    r"""[ \t]*+(?:(?:export[ \t]+)?([^\s=#]++)[ \t]*+"""
    r"""(?:=[ \t]*+(?:"((?:[^"\\]|\\(?s:.))*+)"|'([^']*+)'|(?!["'])(.*)))?)?"""
    r"[ \t]*+(?:#.*)?(?:\n|\Z)"
)
_ENV_VARIABLE = lazy_regex(r"\$(\{)?(\w+)(?(1)(?::?[-?][^}$]*)?})")
_GO_WORD = lazy_regex(r'//.*|"[^"]*"|`[^`]*`|[()]|(?:(?!//)[^\s()])+')


def reader_of(path: str) -> Reader | None:
    """Return the reader of a configuration file, or None if the path's name is not that of one."""
    name = re.sub(r"\.(?:example|sample|template|dist)$", "", basename(path).lower())
    if reader := _READERS.get(name) or _READERS.get("." + name.rpartition(".")[2] if "." in name else ""):
        return reader
    return _read_env if name.startswith(".env.") and not name.endswith((".py", ".js", ".ts", ".php", ".sh")) else None


def _read_json(text: str, spans: Spans) -> list[Any]:
    for extra in (_JSON_COMMENT, _JSON_LAST_COMMA):
        text = extra.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
    document, source = json.loads(text), text.encode()
    for node in parse("json", source).root_node.named_children:
        _place_members(node, (0,), spans, lambda key: (json.loads(source[key.start_byte : key.end_byte]),))
    return [document]


def _read_toml(text: str, spans: Spans) -> list[Any]:
    document, source = tomllib.loads(text), text.encode()
    root, names = parse("toml", source).root_node, partial(_toml_key, source)
    _place_members(root, (0,), spans, names)
    lengths: dict[Route, int] = {}
    for table in root.named_children:
        if table.type in ("table", "table_array_element") and not table.has_error:
            route: Route = (0,)
            for name in names(table.named_children[0]):
                route = (*route, lengths[route] - 1, name) if route in lengths else (*route, name)
            if table.type == "table_array_element":
                lengths[route] = lengths.get(route, 0) + 1
                route = (*route, lengths[route] - 1)
            spans[route] = _lines_of(table)[0], _lines_of(table)[0]
            _place_members(table, route, spans, names)
    # A table may be continued anywhere in the file.
    for route, (first, last) in list(spans.items()):
        for outer in (route[:size] for size in range(1, len(route))):
            known = spans.get(outer, (first, last))
            spans[outer] = min(known[0], first), max(known[1], last)
    return [document]


def _toml_key(source: bytes, key: Node) -> Route:
    written = source[key.start_byte : key.end_byte].decode()
    if '"' not in written and "'" not in written:
        return tuple(name.strip() for name in written.split("."))
    names, table = [], tomllib.loads(f"{written} = 0")
    while table:
        ((name, table),) = table.items()
        names.append(name)
    return tuple(names)


def _place_members(node: Node, route: Route, spans: Spans, names: Callable[[Node], Route]) -> None:
    """Record the lines of the pairs or items in a node of JSON or TOML."""
    for index, child in enumerate(_children(node)):
        if node.type == "array":
            inner, value = (*route, index), child
        elif child.type == "pair" and len(sides := _children(child)) > 1:
            inner, value = (*route, *names(sides[0])), sides[-1]
        else:
            continue
        spans[inner] = _lines_of(child)
        _place_members(value, inner, spans, names)


def _children(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _lines_of(node: Node) -> tuple[int, int]:
    (first, _), (last, column) = node.start_point, node.end_point
    return first + 1, last + 1 if column or first == last else last


def _read_yaml(text: str, spans: Spans) -> list[Any]:
    import yaml  # Slow to load.

    # Events, unlike nodes, are made without recursion in C, and no tag constructs anything.
    events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    anchored: dict[str, Any] = {}
    last_line = 0

    def members() -> Iterator[Any]:
        nonlocal last_line
        while not isinstance(event := next(events), yaml.CollectionEndEvent):
            yield event
        if event.start_mark.index != event.end_mark.index:  # A closing bracket.
            last_line = event.end_mark.line + 1

    def read(event: Any, route: Route, first: Any) -> Any:
        nonlocal last_line
        last_line = max(event.end_mark.line + bool(event.end_mark.column), event.start_mark.line + 1)
        value: Any
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored:
                raise ValueError(f"the alias {event.anchor} has no anchor")
            value = anchored[event.anchor]
        elif isinstance(event, yaml.ScalarEvent):
            value = _yaml_scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [read(item, (*route, index), item) for index, item in enumerate(members())]
        else:
            value = {}
            for key in members():
                name = read(key, (), key)
                name = key.value if isinstance(key, yaml.ScalarEvent) else name if isinstance(name, str) else "?"
                member = read(next(events), (*route, name), key)
                if name != "<<":
                    value[name] = member
                    continue
                for merged in member if isinstance(member, list) else [member]:
                    value = merged | value if isinstance(merged, dict) else value
        if not isinstance(event, yaml.AliasEvent):
            if event.tag and not event.tag.startswith("tag:yaml.org,2002:str"):
                value = value | {"!": event.tag} if isinstance(value, dict) else {event.tag: value}
            anchored[event.anchor] = value
        spans[route] = first.start_mark.line + 1, last_line
        return value

    documents: list[Any] = []
    try:
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                documents.append(read(event, (len(documents),), event))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"syntax error at line {mark.line + 1}" if mark else "it is not YAML") from None
    return documents


def _yaml_scalar(event: Any) -> Any:
    text = event.value
    if event.style or event.tag:
        return text
    if _YAML_INTEGER.fullmatch(text):
        return int(text, 0)
    # 3.10 and 3.1 stay apart, since many programs read them as versions.
    return Plain(_YAML_WORDS.get(text, text)) if text in _YAML_WORDS or _YAML_NUMBER.fullmatch(text) else text


def _read_ini(text: str, spans: Spans) -> list[Any]:
    """Read INI. A value of several lines is a list, and so is a repeated key. Sections inherit `[DEFAULT]`."""
    document: dict[str, Any] = {}
    values: dict[Route, list[str]] = {}
    section: Route = (0,)
    route: Route = ()
    depth = 0
    for number, line in enumerate(text.split("\n"), 1):
        written, indent = line.strip(), len(line) - len(line.lstrip())
        if not written or written[0] in "#;":
            continue
        if route and indent > depth:
            values[route].append(written)
        elif header := _INI_SECTION.fullmatch(written):
            section, route = (0, header[1].strip()), ()
            document.setdefault(header[1].strip(), {})
        elif written[0] == "[":
            raise ValueError(f"syntax error at line {number}")
        else:
            name, *value = re.split("[=:]", written, maxsplit=1)
            route, depth = (*section, name.strip()), indent
            values.setdefault(route, []).extend(filter(None, map(str.strip, value)))
        for placed in (section, route):
            spans[placed] = spans.get(placed, (number,))[0], number
    for (_, *outer, name), lines in values.items():
        lines = [_unquoted(_INI_COMMENT.split(line, maxsplit=1)[0].strip()) for line in lines]
        table = document[str(outer[0])] if outer else document
        table.setdefault(str(name), lines if len(lines) > 1 else "".join(lines))
    if isinstance(defaults := document.get("DEFAULT"), dict):
        document |= {name: ChainMap(table, defaults) for name, table in document.items() if isinstance(table, dict)}
    return [document]


def _unquoted(value: str) -> str:
    return found[2] if (found := re.fullmatch(r"""(["'])([^"']*)\1""", value)) else value


def _read_properties(text: str, spans: Spans) -> list[Any]:
    def unescaped(written: str) -> str:
        controls = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
        return _PROPERTY_ESCAPE.sub(lambda at: chr(int(at[1], 16)) if at[1] else controls.get(at[2], at[2]), written)

    document: dict[str, str] = {}
    pieces: list[str] = []
    for number, line in enumerate(map(str.lstrip, [*text.split("\n"), ""]), 1):
        if not pieces and line[:1] in ("", "#", "!"):
            continue
        goes_on = (len(line) - len(line.rstrip("\\"))) % 2
        pieces.append(line[:-1] if goes_on else line.rstrip())
        if not goes_on:
            name, value = map(unescaped, _PROPERTY.findall("".join(pieces))[0])
            document[name], spans[0, name] = value, (number - len(pieces) + 1, number)
            pieces = []
    return [document]


def _read_env(text: str, spans: Spans) -> list[Any]:
    """Read `.env`. A variable that an earlier line defines is expanded."""
    document: dict[str, str] = {}
    position, number, size = 0, 1, 0

    def expanded(variable: re.Match[str]) -> str:
        nonlocal size
        value = document.get(variable[2]) or variable[0]
        if (size := size + len(value)) > limits.FILE_BYTES:
            raise ValueError("its variables expand too far")
        return value

    while position < len(text):
        if (found := _ENV_LINE.match(text, position)) is None:
            raise ValueError(f"syntax error at line {number}")
        name, double, single, bare = found.groups()
        if name:
            value = re.split(r"\s#", bare)[0].strip() if bare else (double or "").replace('\\"', '"') or single or ""
            # Single quotes keep a variable or an escape from being expanded.
            is_literal = single and re.search(r"[$\\]", single)
            document[name] = f"'{value}'" if is_literal else _ENV_VARIABLE.sub(expanded, value)
            spans[0, name] = number, number + found[0].rstrip("\n").count("\n")
        position, number = found.end(), number + found[0].count("\n")
    return [document]


def _read_go_mod(text: str, spans: Spans) -> list[Any]:
    """Read go.mod. Each module is a key, whose value is its version and what replaces it."""
    values: dict[str, list[str]] = {}
    block: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        words = [word.strip('"`') for word in _GO_WORD.findall(line) if not word.startswith("//")]
        if words[1:] == ["("] or (block and words == [")"]):
            block = words[:-1]
        elif words and words[1:] != ["(", ")"]:
            name, *rest = block + words
            if not (rest and name.isalpha()) or (name == "require" and len(rest) != 2):
                raise ValueError(f"syntax error at line {number}")
            if name in ("require", "replace"):
                name, *rest = rest
            values.setdefault(name, []).append(" ".join(rest))
            spans[0, name] = spans.get((0, name), (number,))[0], number
    if block:
        raise ValueError("a bracket is not closed")
    return [{name: " ".join(sorted(given, key=lambda value: ("=>" in value, value))) for name, given in values.items()}]


_READERS: dict[str, Reader] = {
    name: reader
    for names, reader in {
        ".json .jsonc .babelrc .eslintrc .swcrc .webmanifest composer.lock pipfile.lock": _read_json,
        ".yaml .yml .clang-format .clang-tidy": _read_yaml,
        ".toml pipfile cargo.lock poetry.lock uv.lock": _read_toml,
        ".ini .cfg .editorconfig .flake8 .pylintrc .coveragerc .gitmodules .npmrc": _read_ini,
        ".properties": _read_properties,
        ".env": _read_env,
        "go.mod go.work": _read_go_mod,
    }.items()
    for name in names.split()
}
