"""Repairs for what the grammar cannot parse, or silently parses as something else.

A repair edits the copy that the parser reads, and keeps every offset and line. Names are read from the real source.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from tree_sitter import Node, Tree

from ....core.patterns import regex

_MODIFIERS = (
    rb"abstract|actual|annotation|companion|const|crossinline|data|enum|expect|external|final|infix|inline|inner|"
    rb"internal|lateinit|noinline|open|operator|override|private|protected|public|sealed|tailrec|value|vararg"
)
_PARENTHESES = rb"\((?:[^()]|\([^()]{0,400}+\)){0,400}+\)"

_RESPELLINGS = [
    (regex(pattern), replacement)
    for pattern, replacement in (
        (rb",(?=\s*+(?:;|\)?\s*+->|[\]>]))", rb" "),
        (rb"\?(?=::)", rb" "),
        (rb"(val \w++:[^\n=]++\n\s++)field(?= =)", rb"\1get()"),
        (rb"@(get|set|field|param|property|setparam|receiver|delegate|all):", rb"@\1_"),
        (rb"0[bB](?<!\w..)(?=[01])", rb"0x"),
        (rb"!i(?=[ns]\w)", rb"!I"),
        (rb"suspend(?=\()(?:(?<=\.suspend)|(?<=fun suspend))", rb"Suspend"),
        (rb"actual(?= va[lr] )", rb"public"),
    )
]
_MODIFIER_AS_NAME = regex(rb"[\n{][ \t]*+(?:%s)(?= ?[.=(\[?+!,}-])" % _MODIFIERS)
_CONSTRUCTOR_BELOW = regex(
    rb"(\bclass \w++(?:<[\w<>, :?*.]++)?)\n"
    rb"((?:[ \t]*+(?:[/*@][^\n]*+)?\n){0,40}(?![^\n]*\bclass )[\w @]*constructor ?)\("
)
_CLASS_ON_ONE_LINE = regex(rb"\b(?:class|interface|object)\b[^\n]{0,400}?\b(?:fun|va[lr]|class|object) [^\n]*\}")
_MEMBER_BEFORE_BRACE = regex(rb"(?:\b(?:fun|va[lr]) |\} \})[^\n]*+")
_UNENDED_MEMBER = regex(rb"(?<=[^\s{;,]) (?=\})(?<!-> )")

_KEYWORD_BELOW = regex(rb"(?m)^((?:[^\n/]|/(?!/))*+)(\n[ \t]*+)(as\?|as|by|where) (?=[\w(])")
_HAS_KEYWORD_BELOW = regex(rb"\n[ \t]*+(?:as\??|by|where) ")
_MAY_CONTINUE = regex(rb"\n[ \t]++(?=\(|!?i[ns] [^\n]*->)")
_UNFINISHED_LINE = regex(rb"(?:[^\w)\]}\"'!]|[\w)] +[a-z]\w*)$|^(?:@|if\b|else$)")
_COMMENT = regex(rb"(?:^|\s)//.*")
_MOST_COMMENT_LINES = 20
_GUARD = regex(rb"(\n[ \t]*+!?is [\w.<>*, ]+? )if(?= [^\n]*->)")
_UNREAD = regex(rb"\.\.<|= \[\]|\$\$+\"|\n[ \t]*+context\([^()\n]*\)(?=\s+(?:@|(?:%s|suspend|fun|val) ))" % _MODIFIERS)
_READ_AS = {b"..<": b".. ", b"= []": b"= 0 "}

_IN_TYPE = rb"[\w\s,.?*():@]|->"
_TYPE_ARGUMENTS = regex(rb"<(?<=\w<)(?:%s|<(?:%s|<(?:%s|<(?:%s)++>)++>)++>)++>(?=\(|::| ?\{)" % ((_IN_TYPE,) * 4))
_OWNER = regex(rb"(?:\b(class|interface) +)?(\w+)$")
_LONGEST_OWNER = 120

_DELEGATE_BEFORE_BODY = regex(rb"by(?=\s++[\w.]++(?:<[^\n(]*>)?\s*+(?:%s)?\s*+\{)" % _PARENTHESES)
_IN_PROPERTY = regex(rb"\bva[lr]\b(?!.*\b(?:object|class)\b)(?![^(]*\))|^\s*(?:>|\) ?->)")
_LONGEST_HEADER = 400
_ANNOTATED = regex(
    rb"(?:@[\w.]++(?:%s)?\s++){1,20}+((?:(?:%s|suspend)\s++)*+)(class|object|interface|fun|val|var)\b"
    % (_PARENTHESES, _MODIFIERS)
)
_IN_PARENTHESES = regex(_PARENTHESES)
_NOT_A_LINE_BREAK = regex(rb"[^\n]")


def respelled(source: bytes) -> bytes:
    """Return the source with other words and signs in place of those that trip the grammar."""
    source = _CONSTRUCTOR_BELOW.sub(lambda found: found[1] + b"(" + _blank(found[2]) + b"\n", source)
    for pattern, replacement in _RESPELLINGS:
        source = pattern.sub(replacement, source)
    source = _MODIFIER_AS_NAME.sub(lambda found: found[0].upper(), source)
    return _end_members(source, _CLASS_ON_ONE_LINE)


def simplified(source: bytes) -> tuple[bytes, dict[int, int]]:
    """Return the source without the syntax that the grammar lacks, and the spans of its type arguments.

    Those of calls are blanked, because the grammar takes many of them for comparisons.
    """
    if _HAS_KEYWORD_BELOW.search(source):
        source = _KEYWORD_BELOW.sub(rb"\1 \3\2", source)  # The keyword moves up to the line that it continues.
    source = _GUARD.sub(rb"\1, ", _UNREAD.sub(_skip, source))
    text = bytearray(source)
    for found in _MAY_CONTINUE.finditer(source):
        if _ends_statement(source, found.start()):
            text[found.end() - 1] = ord(";")
    for found in _DELEGATE_BEFORE_BODY.finditer(source):
        if _follows_base(source, found.start()):
            text[found.start() : found.end()] = b", "  # The delegate is then read as one more base.
    spans = dict(_type_arguments(source))
    for start, end in spans.items():
        text[start:end] = _blank(source[start:end])
    return bytes(text), spans


def corrected(source: bytes, tree: Tree) -> bytes:
    """Return the source without what made `tree` fail, or take a declaration for an expression."""
    root = tree.root_node
    text = bytearray(source)
    if root.has_error:  # The `else` of a `when` may have been given to an `if` before it.
        text[:] = _end_members(source, _MEMBER_BEFORE_BRACE).replace(b"else ->", b"null ->")
    for found in _ANNOTATED.finditer(source):
        word = root.descendant_for_byte_range(*found.span(2))
        if word is not None and (word.type == "simple_identifier" or _parent_type(word) == "anonymous_function"):
            annotations = source[found.start() : found.start(1)]
            bare = _IN_PARENTHESES.sub(lambda arguments: _blank(arguments[0]), annotations)
            shorter = bare + _blank(found[1])
            is_stuck = shorter == source[found.start() : found.end(1)]
            text[found.start() : found.end(1)] = _blank(shorter) if is_stuck else shorter
    return bytes(text)


def _end_members(source: bytes, lines: re.Pattern[bytes]) -> bytes:
    """Put a `;` before each closing brace in these lines: the grammar wants one after the last member of a class."""
    return lines.sub(lambda line: line[0] if b"${" in line[0] else _UNENDED_MEMBER.sub(b";", line[0]), source)


def _ends_statement(source: bytes, end: int) -> bool:
    """Tell whether the last line of code before `end` is complete, so that the grammar must not continue it."""
    for _ in range(_MOST_COMMENT_LINES):
        start = max(source.rfind(b"\n", 0, end), 0)
        if line := _COMMENT.sub(b"", source[start:end]).strip():
            return not _UNFINISHED_LINE.search(line)
        end = start
    return False


def _follows_base(source: bytes, by: int) -> bool:
    """Tell whether a `by` is in the header of a class, and not in a property."""
    line = source[max(source.rfind(b"\n", 0, by), by - _LONGEST_HEADER, 0) : by]
    return line[-1:].isspace() and not _IN_PROPERTY.search(_IN_PARENTHESES.sub(b"", line))


def _type_arguments(source: bytes) -> Iterator[tuple[int, int]]:
    for found in _TYPE_ARGUMENTS.finditer(source):
        start, end = found.span()
        earliest = max(source.rfind(b"\n", max(start - _LONGEST_OWNER, 0), start), start - _LONGEST_OWNER, 0)
        owner = _OWNER.search(source, earliest, start)
        if owner is None or owner[1] or owner[2] == b"fun":
            continue
        if source[end] in b"(:" or owner[2][:1].islower():
            yield start, end


def _skip(found: re.Match[bytes]) -> bytes:
    written = found[0]
    return _READ_AS.get(written) or (_blank(written[:-1]) + b'"' if written.endswith(b'"') else _blank(written))


def _parent_type(node: Node) -> str:
    return node.parent.type if node.parent else ""


def _blank(text: bytes) -> bytes:
    return _NOT_A_LINE_BREAK.sub(b" ", text)
