"""Turning a document into Markdown, and cutting that into chunks that make sense alone."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from concurrent.futures import TimeoutError as TookTooLong

from pebble import ProcessExpired

from ...core import limits
from ...core.errors import InvalidInput, LimitExceeded
from ...core.skipped import SkipLog
from ...indexer.pool import Pool
from ...indexer.text import as_utf8

CHUNK_CHARS = 1_200
_TRAIL_CHARS = 300
_HEADING = re.compile(r"(#{1,6})[ \t]+(\S.*)")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_HTML = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html)", re.IGNORECASE)
_UNSEEN = ["head", "script", "style", "template", "noscript", "nav", "svg"]
_PICTURES = "pictures and embedded media"
_SKIPPED_ELEMENTS = {"nav": "menus", "noscript": "fallbacks for browsers without scripts"}
_SKIPPED_ELEMENTS |= dict.fromkeys(("img", "svg", "iframe", "video", "audio", "embed", "object"), _PICTURES)
_PRIVATE_TAG = re.compile(r"<(?=/?private[\s>])", re.IGNORECASE)

_Converted = tuple[str, list[tuple[str, str]]]
"""A document's text, with the reason and the place of each thing that is left out of it."""


def is_rendered(name: str, content: bytes) -> bool:
    """Return whether the content is a PDF or a web page."""
    return _is_pdf(name, content) or name.lower().endswith((".html", ".htm", ".xhtml")) or bool(_HTML.match(content))


def text_of(pool: Pool, name: str, content: bytes, skipped: SkipLog) -> str:
    """Return a document's text, and log what is left out of it. A PDF or a web page is converted in a child process."""
    if len(content) > limits.DOCUMENT_BYTES:
        raise LimitExceeded(f"{name} is larger than {limits.DOCUMENT_BYTES // limits.MIB} MiB.")
    if not is_rendered(name, content):
        text = _plain(name, content)
    else:
        # A parser can be made to loop or to exhaust memory, which must not be the server's end.
        try:
            text, left_out = pool.submit(_converted, name, content, seconds=limits.DOCUMENT_SECONDS).result()
        except (TookTooLong, ProcessExpired):
            raise LimitExceeded(f"{name} could not be read within {limits.DOCUMENT_SECONDS} seconds.") from None
        for reason, place in left_out:
            skipped.add(reason, place)
    if len(text) > limits.DOCUMENT_CHARS:
        raise LimitExceeded(f"{name} has more than {limits.DOCUMENT_CHARS:,} characters.", "Split it into several.")
    return text


def chunks_of(text: str) -> list[str]:
    """Cut a text into chunks. Each starts with the headings that it stands under, and none runs past a heading."""
    chunks = []
    for headings, blocks in _sections(text):
        trail, filled = " > ".join(headings)[-_TRAIL_CHARS:], []
        for piece in (piece for block in blocks for piece in cut(block, CHUNK_CHARS)):
            if filled and len(filled[-1]) + len(piece) <= CHUNK_CHARS:
                filled[-1] += f"\n\n{piece}"
            else:
                filled.append(piece)
        chunks += [f"{trail}\n\n{body}".strip() for body in filled or [""]]
    return list(filter(None, chunks))


def cut(text: str, longest: int) -> Iterator[str]:
    """Yield pieces of at most `longest` characters, cut after a line if possible, else a sentence, else a word."""
    start = 0
    while len(text) - start > longest:
        ends = (text.rfind(mark, start + longest // 2, start + longest) for mark in ("\n", ". ", "。", " "))
        end = next((end + 1 for end in ends if end > 0), start + longest)
        yield text[start:end].rstrip()
        start = end
    yield text[start:]


def _sections(text: str) -> Iterator[tuple[list[str], list[str]]]:
    """Yield each section's headings and paragraphs. Fenced code is one paragraph."""
    trail: dict[int, str] = {}
    blocks: list[list[str]] = [[]]
    fence = ""
    for line in [*text.split("\n"), None]:
        heading = None if fence or line is None else _HEADING.fullmatch(line)
        if heading or line is None:
            level, paragraphs = len(heading[1]) if heading else 0, ["\n".join(block) for block in blocks if block]
            # A heading with nothing under it is kept, unless the next one repeats it in its trail.
            if paragraphs or level <= max(trail, default=0):
                yield list(trail.values()), paragraphs
            trail, blocks = {depth: title for depth, title in trail.items() if depth < level}, [[]]
            if heading and len(heading[2]) > _TRAIL_CHARS:
                blocks[-1].append(heading[2])
            elif heading:
                trail[level] = heading[2].strip()
            continue
        if (marks := _FENCE.match(line)) and marks[1].startswith(fence):
            fence = "" if fence else marks[1]
        if line.strip() or fence:
            blocks[-1].append(line.rstrip())
        elif blocks[-1]:
            blocks.append([])


def _is_pdf(name: str, content: bytes) -> bool:
    return content.startswith(b"%PDF-") or name.lower().endswith(".pdf")


def _plain(name: str, content: bytes) -> str:
    if (text := as_utf8(content)) is None:
        raise InvalidInput(f"{name} is not Markdown, text, HTML or PDF.")
    return text.decode()


def _converted(name: str, content: bytes) -> _Converted:
    text, left_out = (_from_pdf if _is_pdf(name, content) else _from_html)(name, content)
    return text[: limits.DOCUMENT_CHARS + 1], left_out


def _from_html(name: str, content: bytes) -> _Converted:
    from bs4 import BeautifulSoup, ParserRejectedMarkup, UnicodeDammit
    from markdownify import MarkdownConverter

    # Kept as text for `masking`, since the parser would close a tag that the writer did not.
    markup = _PRIVATE_TAG.sub("&lt;", UnicodeDammit(content, is_html=True).unicode_markup or "")
    try:
        page = BeautifulSoup(markup, "html.parser")
    except ParserRejectedMarkup:
        raise InvalidInput(f"{name} is not HTML that can be read.", "Save it again from a browser.") from None
    title = page.title.get_text(" ", strip=True) if page.title and not page.h1 else ""
    elements = page.find_all(list(_SKIPPED_ELEMENTS))
    left_out = [(_SKIPPED_ELEMENTS[element.name], f"{name}:{element.sourceline}") for element in elements]
    for element in page.find_all(_UNSEEN):
        element.extract()
    options = {"heading_style": "atx", "escape_underscores": False, "escape_asterisks": False, "strip": ["a", "img"]}
    try:
        return (title and f"# {title}\n\n") + MarkdownConverter(**options).convert_soup(page), left_out
    except RecursionError:
        raise LimitExceeded(f"The elements of {name} are nested too deeply.") from None


def _from_pdf(name: str, content: bytes) -> _Converted:
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    try:
        pages = [page.extract_text().strip() for page in PdfReader(io.BytesIO(content)).pages]
    except FileNotDecryptedError:
        raise InvalidInput(f"{name} is locked with a password.") from None
    except Exception as error:  # pypdf raises many kinds for a damaged file.
        raise InvalidInput(f"{name} is not a PDF that can be read: {error}.") from None
    if not any(pages):
        raise InvalidInput(f"{name} has no text, only pictures.", "Run OCR on it first.")
    text = "\n\n".join(f"# Page {number}\n\n{page}" for number, page in enumerate(pages, 1) if page)
    blank = [("pages with no text", f"{name} page {number}") for number, page in enumerate(pages, 1) if not page]
    return text.encode(errors="replace").decode(), blank
