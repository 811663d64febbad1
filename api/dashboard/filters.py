"""The templates' filters. Whatever they return as markup has been escaped or sanitised."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable
from datetime import UTC, datetime
from difflib import unified_diff
from hashlib import sha256
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

# No images: a note must not make its reader's browser ask for anything.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
_SANITISER = nh3.Cleaner(
    tags=set("a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s strong table tbody td th thead tr ul".split()),
    attributes={"a": {"href"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)
_CODE_SPAN = re.compile(r"`([^`]+)`")
_DECORATION = re.compile(r"^#+ |(?<![`\w])\*\*(\w[^*`]*)\*\*", re.MULTILINE)
_SPANS = (("year", 365 * 86_400), ("month", 30 * 86_400), ("day", 86_400), ("hour", 3_600), ("minute", 60))


def markdown(text: str) -> Markup:
    return Markup(_SANITISER.clean(_MARKDOWN.render(text)))


def sentence(text: str) -> Markup:
    """Render plain text in which backticks mark code."""
    return Markup(_CODE_SPAN.sub(r"<code>\1</code>", str(escape(text))))


def gist(text: str, longest: int = 160) -> Markup:
    """Render the start of some Markdown as one line."""
    line = " ".join(_DECORATION.sub(r"\1", text[: 4 * longest]).split())
    return sentence(line if len(line) <= longest else f"{line[:longest].rstrip()}…")


def count(number: float, noun: str = "", plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or (noun and f'{noun}s')}".rstrip()


def when(written: str | None) -> Markup:
    """Render an ISO time relative to now, such as "3 days ago"."""
    if not written:
        return Markup("never")
    try:
        seconds = (datetime.now(UTC) - datetime.fromisoformat(written)).total_seconds()
    except (ValueError, TypeError):  # Git accepts dates that Python does not.
        return escape(written)
    span = next((count(round(abs(seconds) / size), unit) for unit, size in _SPANS if abs(seconds) >= size), "")
    words = "just now" if not span else f"{span} ago" if seconds > 0 else f"in {span}"
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(written, words)


def dollars(amount: float) -> str:
    return f"${amount:,.2f}"


def share(part: int, whole: int) -> str:
    return f"{part / whole:.0%}" if whole else "–"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def ending(text: str, longest: int) -> str:
    """Return the last `longest` characters of `text`, marking a cut."""
    return text if len(text) <= longest else f"…{text[1 - longest :]}"


def by_urgency(anchors: Iterable[Any]) -> list[tuple[int, Any]]:
    """Return a note's anchors with their numbers, the most urgent first."""
    return sorted(enumerate(anchors, 1), key=lambda numbered: numbered[1].urgency())


def blocks(lines: Iterable[Markup], first: int, starts: Container[int]) -> list[list[tuple[int, Markup]]]:
    """Number the lines from `first`, and group them into blocks that begin at `starts`."""
    result: list[list[tuple[int, Markup]]] = []
    for number, line in enumerate(lines, first):
        if number in starts or not result:
            result.append([])
        result[-1].append((number, line))
    return result


def has_ended(note: Any) -> bool:
    return bool(note.retired or note.superseded_at or note.expired)


def diff_digest(note: Any) -> str:
    """Return the hash by which a decision says which diffs of the note's code were shown."""
    return sha256("".join(anchor.diff for anchor in note.anchors).encode(errors="replace")).hexdigest()


def text_diff(old: str, new: str) -> str:
    return "\n".join(unified_diff(old.split("\n"), new.split("\n"), lineterm=""))


FILTERS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        *(markdown, sentence, gist, count, when, dollars, share, capital, ending),
        *(by_urgency, blocks, has_ended, diff_digest, text_diff),
    )
}
