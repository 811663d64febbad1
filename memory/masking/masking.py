"""Taking secrets and `<private>` sections out of text before it is stored, and telling the writer what went."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import re2
from msgspec import Meta, UnsetType

from ...core import limits
from ...core.errors import InvalidInput, LimitExceeded, NotFound
from ..db.database import Database, grouped
from .scanner import MASK, find_secrets, merged
from .values import Secret

PRIVATE = "private"
Span = tuple[int, int]
Notices = (
    Annotated[list[str], Meta(description="After a write, if there is any: what was taken out, and where.")] | UnsetType
)
"""The type of an answer's field `notices`, which `dispatch` fills in."""

_PATTERN_NAME = re.compile(r"[\w-]+")

_TAG = re.compile(r"<(/?)private(?:\s[^<>]{0,200})?>", re.IGNORECASE)
# As in `PKey<Private>`, which must not take the closing tag of the section that it stands in.
_TYPE_ARGUMENT = re.compile(r"(?<=\w)<Private>")
_FENCE = re.compile(r"^(?:[ \t>*+-]|\d[.)])*(`{3,}(?!.*`)|~{3,})(.*)", re.MULTILINE)
_BACKTICKS = re.compile(r"`+")
# An apostrophe, an escaped backtick, or one that stands alone.
_NO_CODE_START = re.compile(r"(?<=[A-Za-z\\])`|`\s")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")

_collected: ContextVar[dict[str, None] | None] = ContextVar("notices", default=None)


class Masked(NamedTuple):
    text: str
    found: list[str]
    """The kinds of secret that were in it, and `private`."""


class Sections(NamedTuple):
    closed: list[Span]
    """The spans of the closed sections with their tags, in order. One that lies inside another is left out."""
    unclosed: list[int]
    """The start of each opening tag that has no partner."""


def clean(database: Database, text: str, what: str, *, unattended: bool = False) -> Masked:
    """Return what may be stored of a writer's text, and tell the writer of each change to `what`, such as "a tag".

    In `unattended` text, whose writer sees no answer, a tag that opens a line and is never closed hides all the rest.
    """
    hidden, unclosed = find_sections(text)
    if unattended and (rest := _first_opening_a_line(text, unclosed)) is not None:
        hidden = [*(span for span in hidden if span[0] < rest), (rest, len(text))]
        unclosed = [start for start in unclosed if start < rest]
    public = _without(text, hidden)
    secrets = _secrets(own_patterns(database), public)
    starts = _before_removal([start for start, _, _ in secrets], hidden)
    told = [
        *((start, "Left out the private section at {}.") for start, _ in hidden),
        *((start, "The <private> tag at {} is never closed, so it hides nothing.") for start in unclosed),
        *((start, f"Masked a secret ({kind}) at {{}}.") for start, (_, _, kind) in zip(starts, secrets, strict=True)),
    ]
    add_notices(_located(text, what, sorted(told)))
    kinds = [PRIVATE] if hidden else []
    return Masked(_with_masks(public, secrets), list(dict.fromkeys([*kinds, *(kind for _, _, kind in secrets)])))


def without_private(text: str) -> str:
    return _without(text, find_sections(text).closed)


def mask(database: Database, text: str) -> str:
    """Mask the secrets alone, in text that is past `clean` or that no writer gave."""
    return mask_with(own_patterns(database), text).text


def mask_with(own: Mapping[str, str], text: str) -> Masked:
    """Mask the secrets, with the patterns `own` beside the built-in ones. Masking a second time changes nothing."""
    secrets = _secrets(own, text)
    return Masked(_with_masks(text, secrets), list(dict.fromkeys(kind for _, _, kind in secrets)))


def masked_parts(text: str, masked: str) -> dict[str, str] | None:
    """Return the parts of `text` that `masked` has masks for, each with its mask. None if it differs in other ways."""
    first, *rest = MASK.split(masked)
    if not (text.startswith(first) and rest):
        return {} if text == masked else None
    parts, position = {}, len(first)
    for number, (mask, piece) in enumerate(zip(MASK.findall(masked), rest, strict=True), 1):
        earliest = position + (len(mask) if text.startswith(mask, position) else 1)
        end = len(text) - len(piece) if number == len(rest) else text.find(piece, earliest)
        if end <= position or not text.startswith(piece, end):
            return None
        parts[text[position:end]], position = mask, end + len(piece)
    return parts


def own_patterns(database: Database) -> dict[str, str]:
    """Return the team's own patterns of secrets, by name."""
    return database.mapping("SELECT name, pattern FROM secret_patterns")


def checked_pattern(name: str, pattern: str) -> str:
    if not _PATTERN_NAME.fullmatch(name):
        raise InvalidInput(f"{name!r} cannot be the name of a pattern.", "Use letters, digits, - and _.")
    try:
        matches_anything = _compiled(pattern).search("")
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise InvalidInput(f"The pattern is not a regular expression that RE2 reads: {cause}.") from None
    if matches_anything:
        raise InvalidInput("The pattern matches empty text.")
    return pattern


def add_pattern(database: Database, name: str, pattern: str) -> None:
    checked_pattern(name, pattern)
    with database.write() as connection:
        if len(own_patterns(database).keys() - {name}) >= limits.SECRET_PATTERNS:
            raise LimitExceeded(f"There may be at most {limits.SECRET_PATTERNS} patterns.")
        connection.execute("REPLACE INTO secret_patterns VALUES (?, ?)", (name, pattern))


def remove_pattern(database: Database, name: str) -> None:
    if not database.execute("DELETE FROM secret_patterns WHERE name = ?", name):
        raise NotFound(f"There is no pattern {name!r}.", candidates=list(own_patterns(database)))


def find_sections(text: str) -> Sections:
    """Find the `<private>` sections outside code, pairing each closing tag with the nearest opening tag before it."""
    closed: list[Span] = []
    opened: list[int] = []
    if not _TAG.search(text):
        return Sections(closed, opened)
    for start, end in _prose(text):
        for tag in _TAG.finditer(text, start, end):
            if not tag[1]:
                if not (opened and _TYPE_ARGUMENT.match(text, tag.start())):
                    opened.append(tag.start())
            elif opened:
                first = opened.pop()
                while closed and closed[-1][0] > first:
                    closed.pop()
                closed.append((first, tag.end()))
    return Sections(closed, opened)


@contextmanager
def collecting_notices() -> Iterator[dict[str, None]]:
    """Collect, in an ordered set, the notices that are added within the block. An outer block gets none of them."""
    collected: dict[str, None] = {}
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


def add_notices(notices: Iterable[str]) -> None:
    """Add sentences to what the writer is told about the text that this request saves."""
    if (collected := _collected.get()) is not None:
        collected.update(dict.fromkeys(notices))


def capped_notices(notices: Iterable[str]) -> list[str]:
    every = list(notices)
    untold = len(every) - limits.NOTICES
    return [*every[: limits.NOTICES], f"And {untold:,} more like these."] if untold > 0 else every


def has_words(text: str) -> bool:
    """Return whether a text has any letter or digit outside its masks."""
    return any(map(str.isalnum, MASK.sub("", text)))


def _first_opening_a_line(text: str, tags: list[int]) -> int | None:
    """Return the first of these positions that has only white space before it on its line."""
    for tag in tags:
        start = tag
        while start and text[start - 1] in " \t\ufeff":
            start -= 1
        if not start or text[start - 1] in "\r\n":
            return tag
    return None


def _secrets(own: Mapping[str, str], text: str) -> list[Secret]:
    """Return the start, end and kind of each secret, in order, with those that overlap joined."""
    text = text.encode(errors="replace").decode()
    return merged([*find_secrets(text), *_matches(own, text)])


def _matches(own: Mapping[str, str], text: str) -> Iterator[Secret]:
    """Yield the matches of the team's own patterns. Where a pattern has a group, only the group is the secret."""
    if own:
        # Hidden from the patterns, which could otherwise mask a mask.
        text = MASK.sub(lambda match: "\n" * len(match[0]), text)
    for name, pattern in own.items():
        for match in _compiled(pattern).finditer(text):
            start, end = match.span(1 if match.re.groups and match[1] else 0)
            if end > start:
                yield Secret(start, end, name)


def _with_masks(text: str, secrets: Iterable[Secret]) -> str:
    pieces, position = [], 0
    for start, end, kind in secrets:
        pieces += [text[position:start], f"[masked {kind}]"]
        position = end
    return "".join([*pieces, text[position:]])


def _without(text: str, spans: list[Span]) -> str:
    starts, ends = [0, *(end for _, end in spans)], [*(start for start, _ in spans), len(text)]
    return "".join(text[start:end] for start, end in zip(starts, ends, strict=True))


def _before_removal(positions: list[int], removed: list[Span]) -> list[int]:
    """Map positions in a text that lacks the `removed` spans to those in the text that had them."""
    cuts, shifts = [], [0]
    for start, end in removed:
        cuts.append(start - shifts[-1])
        shifts.append(shifts[-1] + end - start)
    return [position + shifts[bisect_right(cuts, position)] for position in positions]


def _located(text: str, what: str, sentences: list[tuple[int, str]]) -> Iterator[str]:
    """Put the line and column of each position, which are in order, into its sentence."""
    line, line_start, counted = 1, 0, 0
    for position, sentence in sentences:
        line += text.count("\n", counted, position)
        line_start, counted = text.rfind("\n", counted, position) + 1 or line_start, position
        yield sentence.format(f"line {line}, column {position - line_start + 1} of {what}")


@lru_cache(maxsize=2 * limits.SECRET_PATTERNS)
def _compiled(pattern: str) -> Any:
    """Compile a pattern with RE2, which takes linear time whoever wrote the pattern."""
    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern, options)


def _prose(text: str) -> Iterator[Span]:
    for block in _between((0, len(text)), _fenced_blocks(text)):
        for paragraph in _between(block, (blank.span() for blank in _BLANK_LINE.finditer(text, *block))):
            yield from _between(paragraph, _code_spans(text, paragraph))


def _between(whole: Span, parts: Iterator[Span]) -> Iterator[Span]:
    position, end = whole
    for start, stop in parts:
        yield position, start
        position = stop
    yield position, end


def _fenced_blocks(text: str) -> Iterator[Span]:
    """Yield the fenced code blocks. Unlike in Markdown, an unclosed fence starts none, so a slip publishes nothing."""
    fences = list(_FENCE.finditer(text))
    longest_after: list[dict[str, int]] = [{"`": 0, "~": 0}]
    for fence in reversed(fences[1:]):
        sign, longest = fence[1][0], longest_after[-1]
        longest_after.append(longest if fence[2].strip() else longest | {sign: max(longest[sign], len(fence[1]))})
    opening = None
    for fence, longest in zip(fences, reversed(longest_after), strict=False):
        if opening is None:
            opening = fence if longest[fence[1][0]] >= len(fence[1]) else None
        elif fence[1].startswith(opening[1]) and not fence[2].strip():
            yield opening.start(), fence.end()
            opening = None


def _code_spans(text: str, paragraph: Span) -> Iterator[Span]:
    runs = [run.span() for run in _BACKTICKS.finditer(text, *paragraph)]
    starts_by_length = grouped((end - start, start) for start, end in runs)
    index = 0
    while index < len(runs):
        start, end = runs[index]
        alike = starts_by_length[end - start]
        partner = bisect_right(alike, start)
        if partner == len(alike) or _NO_CODE_START.match(text, start):
            index += 1
        else:
            yield start, alike[partner] + end - start
            index = bisect_left(runs, (alike[partner] + 1, 0))
