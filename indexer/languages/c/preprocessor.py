"""A substitute for the preprocessor. It blanks a file's comments, strings and directives, and keeps every offset.

All branches of an `#if` stay where they can be read one after another. Where they cannot, as when each opens the same
function, the likeliest stays and the others are left unparsed.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ....core.patterns import regex
from .conditions import LIKELY, NEVER, likelihood

Span = tuple[int, int]

# A line break inside a comment does not end a directive, so until the end it is kept as a vertical tab.
_BLANK_COMMENT = bytes(11 if byte == 10 else 32 for byte in range(256))
_BLANK = bytes(10 if byte in (10, 11) else 32 for byte in range(256))
_COMMENT_OR_TEXT = regex(
    rb"""/\*[^*]*+(?:\*(?!/)[^*]*+)*+(?:\*/)?|//(?:[^\n\\]+|\\.)*+|"(?:[^"\\\n]+|\\.)*+"?|'(?:[^'\\\n]|\\.[^'\n]{0,8})'"""
    rb"""|R"([^\s()\\"]{0,16})\(.*?(?:\)\1"|\Z)""",
    re.DOTALL,
)
_DIRECTIVE = regex(rb"#[ \t]*+(\w*+)[ \t]*+((?:[^\n\\]++|\\[ \t\r]*+\n?)*+)")
_MACRO = regex(rb"([A-Za-z_]\w*)(?:\(([^)]*)\))?\s*")
_PARAMETER = regex(r"\w+(?:\.\.\.)?|\.\.\.")
_CONDITION = regex(rb"#[ \t]*+(?:el)?if(?:[^\n\\]+|\\\n?)*+")
_WORD = regex(rb"\w+")
_INCLUDED = regex(rb'"[^"\n]+"|<[^>\n]+>')
_OPENING = {b"if": b"", b"ifdef": b"defined ", b"ifndef": b"!defined "}
_CONTINUING = {b"elif": b"", b"elifdef": b"defined ", b"elifndef": b"!defined ", b"else": b""}
_DEEPEST_EXAMINED = 20


class Macro(NamedTuple):
    name: str
    parameters: list[str] | None
    start: int
    name_start: int
    body_start: int
    end: int


@dataclass
class _Branch:
    start: int
    likelihood: int
    """That its own condition holds and those before it fail."""
    end: int = 0


@dataclass
class Preprocessed:
    plain: bytes
    """The source without comments and the contents of strings."""
    code: bytearray
    """What the parser sees: `plain` without directives. Later steps blank more of it."""
    macros: list[Macro] = field(default_factory=list)
    includes: list[tuple[int, str]] = field(default_factory=list)
    """The offset and name of each included file, with its quotes or angle brackets."""
    unlikely_branches: list[tuple[int, int, int]] = field(default_factory=list)
    """The start, end and likelihood of each branch that a default build may leave out."""
    unparsed: list[Span] = field(default_factory=list)
    """Code that was blanked but may hold calls."""
    undefined: dict[str, int] = field(default_factory=dict)
    """Where each name last stands after `#undef`."""


def preprocess(source: bytes) -> Preprocessed:
    plain = _COMMENT_OR_TEXT.sub(_without_content, source.replace(b"\v", b" "))
    file = Preprocessed(plain, bytearray(plain.replace(b"\v", b"\n")))
    code = file.code
    groups: list[list[_Branch]] = []
    defined: dict[bytes, bytes] = {}
    guard = b""
    tested = {name for condition in _CONDITION.findall(plain) for name in _WORD.findall(condition)}
    for found in _DIRECTIVE.finditer(plain):
        word, rest = found.groups()
        start, end = found.span()
        if plain[start - 1] != 10 and plain[plain.rfind(b"\n", 0, start) + 1 : start].strip():
            continue
        code[start:end] = found[0].translate(_BLANK)
        if word == b"define":
            if head := _MACRO.match(rest):
                name, body = head[1], rest[head.end() :].rstrip()
                if body or name != guard:
                    file.macros.append(_macro(start, end - len(rest), head, len(body)))
                if name == guard and body in (b"", b"1") and groups:
                    groups[-1][-1].likelihood = LIKELY
                if name in tested and all(group[-1].likelihood > 0 for group in groups[-_DEEPEST_EXAMINED:]):
                    defined[name] = body.strip(b"()")
        elif word == b"undef":
            defined.pop(rest.strip(), None)
            file.undefined[rest.strip().decode(errors="replace")] = start
        elif word in (b"include", b"include_next", b"import"):
            if included := _INCLUDED.match(source, found.start(2)):
                file.includes.append((included.start(), included[0].decode(errors="replace")))
        elif word in _OPENING:
            groups.append([_Branch(end, likelihood(_OPENING[word] + rest, defined))])
        elif word in _CONTINUING and groups:
            group = groups[-1]
            group[-1].end = start
            own = -NEVER if word == b"else" else likelihood(_CONTINUING[word] + rest, defined)
            group.append(_Branch(end, min(own, -max(branch.likelihood for branch in group[-_DEEPEST_EXAMINED:]))))
        elif word == b"endif" and groups:
            groups[-1][-1].end = start
            _close_group(file, groups.pop(), examine=len(groups) < _DEEPEST_EXAMINED)
        guard = rest.strip() if word == b"ifndef" else b""
    return file


def blank(code: bytearray, start: int, end: int) -> None:
    code[start:end] = code[start:end].translate(_BLANK)


def outermost(spans: list[Span]) -> list[Span]:
    """Return the spans in order, without those that lie inside another."""
    kept: list[Span] = []
    for start, end in sorted(spans):
        if not kept or start >= kept[-1][1]:
            kept.append((start, end))
    return kept


def _without_content(found: re.Match[bytes]) -> bytes:
    text = found[0]
    first = text[0]
    if first == ord("/"):
        return text.translate(_BLANK_COMMENT)
    if first == ord("'"):
        return b"'c'".ljust(len(text))
    if b"\n" in text:
        return b'""' + text[2:].translate(_BLANK_COMMENT)
    return b'"' + b" " * (len(text) - 2) + b'"' if len(text) > 1 else b" "


def _macro(start: int, name_start: int, head: re.Match[bytes], body_length: int) -> Macro:
    parameters = None if head[2] is None else _PARAMETER.findall(head[2].decode(errors="replace"))
    body_start = name_start + (head.end() if body_length else len(head[0].rstrip()))
    return Macro(head[1].decode(), parameters, start, name_start, body_start, body_start + body_length)


def _close_group(file: Preprocessed, group: list[_Branch], examine: bool) -> None:
    """Finish an `#if` group at its `#endif`. With `examine`, blank the branches that the parser cannot read."""
    file.unlikely_branches += (
        (branch.start, branch.end, branch.likelihood) for branch in group if branch.likelihood < 0
    )
    if not examine:
        return
    for branch in group:
        if branch.likelihood == NEVER:
            blank(file.code, branch.start, branch.end)
    texts = [text for branch in group if (text := file.code[branch.start : branch.end].rstrip())]
    balanced = all(text.count(b"{") == text.count(b"}") and text.count(b"(") == text.count(b")") for text in texts)
    if balanced and (len(texts) < 2 or all(map(_stands_alone, texts))):
        return
    kept = max(group, key=lambda branch: branch.likelihood)
    for branch in group:
        if branch.likelihood != NEVER and (branch is not kept or (kept.likelihood < 0 and not balanced)):
            file.unparsed.append((branch.start, branch.end))
            blank(file.code, branch.start, branch.end)


def _stands_alone(text: bytearray) -> bool:
    ends_well = text[-1] in b";}," or b";" in text or b"}" in text
    return ends_well and not text.lstrip().startswith((b"else", b"{", b":"))
