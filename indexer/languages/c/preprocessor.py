"""A substitute for the preprocessor. It blanks a file's comments, strings and directives, and keeps every offset.

All branches of an `#if` stay where they can be read one after another. Where they cannot, as when each opens the same
function, the likeliest stays and the others are left unparsed. With no build to ask, a branch is rated for GCC on
64-bit x86 Linux.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from operator import eq, ge, gt, le, lt, ne
from typing import NamedTuple

from ....core.patterns import regex
from .forms import UNLESS, WHEN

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
_OPTION = regex(rb"(!)?\s*+(?:defined\b\s*+\(?\s*+)?([A-Za-z_]\w*+)\s*+\)?\s*+")
_DEEPEST_EXAMINED = 20

# The likelihoods of a condition, ordered so that `and` is `min`, `or` is `max`, and `not` changes the sign.
NEVER, OTHER_PLATFORM, UNLIKELY, LIKELY, THIS_PLATFORM = -3, -2, -1, 1, 2

_TOKEN = regex(rb"\w+|&&|\|\||[<>=!]=|\S")
_HERE = regex(rb"_*(?:linux|gnu_linux|unix|GNUC|GLIBC|x86_64|amd64|ELF|STDC|STDC_VERSION|LP64)_*")
_ELSEWHERE = regex(
    rb"(?:\w*_)?(?:WIN(?:32|64|DOWS|CE)?|MSC_VER|MSVC|MINGW\d*|CYGWIN|APPLE|MACH|MACOSX?|DARWIN|IOS|ANDROID|\w*BSD"
    rb"|DragonFly|sun|SOLARIS|AIX|MVS|PASE|hpux|HAIKU|QNX\w*|Fuchsia|EMSCRIPTEN|wasi|VMS|OS2|MSDOS|BORLANDC|WATCOMC"
    rb"|clang|INTEL_COMPILER|arm|aarch64|powerpc\d*|s390x?|mips|riscv|sparc|i386)_*",
    re.IGNORECASE,
)
_USUALLY_SET = regex(
    rb"(?:\w*_)?(?:HAVE|HAS|CONFIG|has)_\w+|IS_ENABLED|__KERNEL__|_POSIX_\w+|CLOCK_\w+|__cplusplus|__cpp_\w+|\w*_LINUX"
)
# Among those, a kernel's options for debugging and for small or real-time systems.
_SELDOM_SET = regex(
    rb"HAVE_ARCH|^CONFIG_(?:DEBUG_(?!FS|KERNEL|BUGVERBOSE)|PROVE_|LOCKDEP|LOCK_STAT|TRACE_IRQFLAGS|K[ACM]SAN|UBSAN"
    rb"|PREEMPT_RT|SLOB|TINY_|X86_32|UML|CPU_BIG_ENDIAN|TRACE_BRANCH)"
)
_COMPARISONS = {b"<": lt, b"<=": le, b"==": eq, b"!=": ne, b">": gt, b">=": ge}
_NUMBER = regex(rb"[0-9]{1,18}")
_WORD_SIZE = regex(
    rb"WORD_?(?:SIZE|BITS)|BITS_PER_LONG|SIZEOF_(?:VOID_?P|SIZE_T|LONG|POINTER)|(?:POINTER|PTR)_(?:SIZE|BITS)"
)
_MOST_TOKENS = 200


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
    """The likelihood that its own condition holds and those before it fail."""
    end: int = 0
    trait: str = ""
    """If its condition is one option that seems to be off, or the opposite of that: the trait that says so."""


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
    option_branches: list[tuple[int, int, str]] = field(default_factory=list)
    """The start, end and trait of each innermost branch that depends on one option alone."""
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
            branch = _Branch(end, _likelihood(_OPENING[word] + rest, defined))
            option = _OPTION.fullmatch(_OPENING[word] + rest)
            if option and branch.likelihood == (LIKELY if option[1] else UNLIKELY):
                branch.trait = (UNLESS if option[1] else WHEN) + option[2].decode()
            groups.append([branch])
        elif word in _CONTINUING and groups:
            group = groups[-1]
            group[-1].end = start
            own = -NEVER if word == b"else" else _likelihood(_CONTINUING[word] + rest, defined)
            group.append(_Branch(end, min(own, -max(branch.likelihood for branch in group[-_DEEPEST_EXAMINED:]))))
        elif word == b"endif" and groups:
            groups[-1][-1].end = start
            if all(group[-1].likelihood > 0 for group in groups[-_DEEPEST_EXAMINED:-1]):
                _add_option(file, groups[-1])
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


def _add_option(file: Preprocessed, group: list[_Branch]) -> None:
    """Record the branches of an `#if` on one option. An `#ifndef` with no other branch is only a guard or a default."""
    first, recorded = group[0], file.option_branches
    if not first.trait or (recorded and recorded[-1][0] > first.start):
        return
    if first.trait.startswith(WHEN) or len(group) == 2:
        recorded.append((first.start, first.end, first.trait))
    if len(group) == 2:
        opposite = (UNLESS if first.trait.startswith(WHEN) else WHEN) + first.trait.partition(" ")[2]
        recorded.append((group[1].start, group[1].end, opposite))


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


def _likelihood(condition: bytes, defined: Mapping[bytes, bytes]) -> int:
    """Rate a condition, given the bodies of the macros that the file has probably `defined` so far."""
    tokens = [token for token in _TOKEN.findall(condition)[:_MOST_TOKENS] if token != b"\\"]
    return NEVER if tokens == [b"0"] else _disjunction(tokens[::-1], defined)


def _disjunction(tokens: list[bytes], defined: Mapping[bytes, bytes]) -> int:
    best, current = NEVER, _operand(tokens, defined)
    while tokens and (operator := tokens.pop()) != b")":
        if operator == b"||":
            best, current = max(best, current), _operand(tokens, defined)
        elif operator == b"&&":
            current = min(current, _operand(tokens, defined))
    return max(best, current)


def _operand(tokens: list[bytes], defined: Mapping[bytes, bytes]) -> int:
    token = tokens.pop() if tokens else b"0"
    if token == b"!":
        return -_operand(tokens, defined)
    if token == b"defined":
        is_set = next((name for name in tokens[:-3:-1] if name != b"("), b"") in defined
        value = _operand(tokens, defined)
        return LIKELY if is_set else value
    written = defined.get(token, token)
    value = _disjunction(tokens, defined) if token == b"(" else _rate_word(written, token in defined)
    if tokens[-1:] == [b"("]:
        tokens.pop()
        _disjunction(tokens, defined)
    if len(tokens) < 2 or tokens[-1] not in _COMPARISONS:
        return value
    compare, other = _COMPARISONS[tokens.pop()], defined.get(tokens[-1], tokens[-1])
    _operand(tokens, defined)
    if token not in defined and _WORD_SIZE.search(token):
        written = b"8" if other in (b"2", b"4", b"8") else b"64"
    if _NUMBER.fullmatch(written) and _NUMBER.fullmatch(other):
        return LIKELY if compare(int(written), int(other)) else UNLIKELY
    # A version is taken to be recent, and a macro that is not set is 0.
    if compare in (lt, le) or (compare is eq and other == b"0"):
        return UNLIKELY if value > 0 else LIKELY
    return value


def _rate_word(word: bytes, is_set: bool) -> int:
    if is_set or word[:1].isdigit():
        return UNLIKELY if word == b"0" else LIKELY
    if _HERE.fullmatch(word):
        return THIS_PLATFORM
    if _ELSEWHERE.fullmatch(word):
        return OTHER_PLATFORM
    return LIKELY if _USUALLY_SET.fullmatch(word) and not _SELDOM_SET.search(word) else UNLIKELY
