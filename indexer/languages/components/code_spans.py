"""Finding where embedded code ends and where its parts divide, before it is parsed."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ....core.patterns import regex

_TOKEN = regex(
    rb"""(?P<comment>//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z))|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
    rb"""|[\w$\x80-\xff]++|=>|\S"""
)
_PATTERN_LITERAL = regex(rb"/(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*+\]?)*+/?")
_TEMPLATE_TEXT = regex(rb"(?:[^`\\$]|\\(?s:.)|\$(?!\{))*+(\$\{|`)?")
_ELEMENT = regex(rb"<(?:>|!--|[A-Za-z][\w.:-]*+(?:\s|/?>))")
_BEFORE_OPERAND = frozenset(b"( [ { , ; : ? = => & | ! return default case typeof await else".split())
_OPENERS, _CLOSERS = (b"(", b"[", b"{"), (b")", b"]", b"}")


def closing_brace(source: bytes, start: int, skip_elements: Callable[[int], int] | None = None) -> int:
    """Return the position of the `}` that ends the code at `start`, or the length of `source` if none does.

    `skip_elements` is called where markup starts in the place of an operand, and returns where that ends.
    """
    depth = 0
    for position, token in _tokens(source, start, len(source), skip_elements):
        depth += (token == b"{") - (token == b"}")
        if depth < 0:
            return position
    return len(source)


def closing_fence(source: bytes, start: int) -> int:
    """Return the position of the `---` that ends the code at `start`, or the length of `source` if none does."""
    signs = (position for position, token in _tokens(source, start, len(source), None) if token == b"-")
    fences = (position for position in signs if source.startswith(b"---", position))
    # While a string or a comment is left open, the first fence will do.
    return next(fences, source.find(b"\n---", start) + 1 or len(source))


def outermost_tokens(source: bytes, start: int, end: int) -> list[tuple[int, bytes]]:
    """Return the position and text of each token outside brackets, and of the outermost brackets themselves."""
    found, depth = [], 0
    for position, token in _tokens(source, start, end, None):
        depth -= token in _CLOSERS
        if depth <= 0:
            found.append((position, token))
        depth += token in _OPENERS
    return found


def _tokens(
    source: bytes, position: int, end: int, skip_elements: Callable[[int], int] | None
) -> Iterator[tuple[int, bytes]]:
    """Yield the tokens of JavaScript, without comments. Of a template string, only its substitutions count."""
    previous = b"("
    substitutions: list[bool] = []  # For each open brace, whether it is the `${` of a template string.
    while found := _TOKEN.search(source, position, end):
        start, position, token = found.start(), found.end(), found[0]
        if found.lastgroup == "comment":
            continue
        if token == b"/" and previous in _BEFORE_OPERAND and (literal := _PATTERN_LITERAL.match(source, start, end)):
            position = literal.end()
        elif token == b"<" and skip_elements and previous in _BEFORE_OPERAND and starts_element(source, start):
            position = skip_elements(start)
        yield start, token
        if token == b"{":
            substitutions.append(False)
        elif token == b"`" or (token == b"}" and substitutions and substitutions.pop()):
            text = _TEMPLATE_TEXT.match(source, position, end) or found
            position, token = text.end(), b"`"
            if text[1] == b"${":
                substitutions.append(True)
                yield position - 1, (token := b"{")
        previous = token


def starts_element(source: bytes, position: int) -> bool:
    return _ELEMENT.match(source, position) is not None
