"""Reading a document into passages, without the mentions that its comments silence."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from posixpath import basename
from typing import TYPE_CHECKING

from ...core import limits
from .blocks import Block, Role
from .model import Document, DocumentMention, Passage

if TYPE_CHECKING:
    from .mentions import Finder

_MARKUPS = {"mdx": "mdx", "rst": "rst"} | dict.fromkeys(
    ("md", "markdown", "mdc", "cursorrules", "windsurfrules", "clinerules", "roorules", "goosehints"), "md"
)
# Some Sphinx projects keep their pages in text files.
_TEXT_PAGE = re.compile(r"(?:^|/)docs?/(?:.*/)?(?!requirements|constraints|robots|llms|CMakeLists)[^/]*\.txt$")
_RESTRUCTURED = re.compile(r"^\.\. (?:_|[\w:-]+::)|:\w+:`", re.MULTILINE)
_SILENCER = re.compile(r"\s*anchorline(?::\s*|-|\s+)ignore(?:-(start|end|file|next-line))?(?![\w-])(.*)", re.DOTALL)

Read = tuple[Block, list[DocumentMention]]


def markup_of(path: str) -> str | None:
    """Return "md", "mdx", "rst" or "txt", or None for no document. Nothing else in a path affects the reading."""
    _, dot, suffix = basename(path).lower().rpartition(".")
    if suffix == "txt":
        return "txt" if _TEXT_PAGE.search(path) else None
    return _MARKUPS.get(suffix) if dot else None


def is_document(path: str) -> bool:
    return markup_of(path) is not None


def read_document(path: str, text: str, remotes: Sequence[str] = ()) -> Document:
    """Return the passages of a document's text, as `clean_text` gives it. A URL under `remotes` is a link to a file."""
    # These are slow to load, and many callers only ask which files are documents.
    from ..parts.sections import FRONT_MATTER
    from .markdown import read_markdown
    from .mentions import Finder
    from .restructured import read_restructured

    markup, finder = markup_of(path), Finder(text.replace("\r", " "), remotes)
    if markup == "txt" and not _RESTRUCTURED.search(text):
        return Document()
    is_markdown = markup not in ("rst", "txt")
    front = FRONT_MATTER.match(finder.text) if is_markdown else None
    skipped = front[0].count("\n") + 1 if front else 0
    blocks = read_markdown(finder, skipped, markup == "mdx") if is_markdown else read_restructured(finder)
    read = [(block, finder.take()) for block in blocks]
    passages = _passages(text.split("\n"), _silenced(finder, read))
    return Document(tuple(passages), "\n".join(finder.lines[1 : skipped - 1]) if front else "")


def _silenced(finder: Finder, read: list[Read]) -> Iterator[Read]:
    """Yield the blocks that are passages, each with the mentions that no comment silences."""
    blocks = [(block, mentions) for block, mentions in read if mentions or block.role is not Role.MARKUP]
    ends = [block.after for block, _ in blocks]
    names: set[str] = set()
    ignored: set[int] = set()
    # A mention is silenced if an odd number of these places come before it.
    switches: list[tuple[int, int]] = []
    is_silent = False
    for offset, comment in finder.comments:
        if not (found := _SILENCER.match(comment)):
            continue
        line = bisect_right(finder.starts, offset) - 1
        # A reason may follow a dash or a colon, or stand in brackets.
        listed = re.findall(r"""[^\s,`"']+""", re.split(r"^:|\s(?:--?|—)\s|\s\(", found[2])[0])
        if found[1] == "file":
            is_silent = True
        elif found[1] in ("start", "end"):
            if len(switches) % 2 == (found[1] == "end"):
                switches.append((line + 1, offset - finder.starts[line]))
        elif listed:
            names.update(name.removesuffix("()").removeprefix("./").rstrip("/") for name in listed)
        elif (index := bisect_right(ends, line)) < len(blocks) and index not in ignored:
            ignored.update(_reach(blocks, index, line))
    for index, (block, mentions) in enumerate(blocks):
        if is_silent or index in ignored:
            mentions = []
        elif names or switches:
            mentions = [
                mention
                for mention in mentions
                if not bisect_right(switches, (mention.line, mention.column)) % 2
                and names.isdisjoint(name.removeprefix("./").rstrip("/") for name in (mention.written, mention.target))
            ]
        yield block, mentions


def _reach(blocks: list[Read], index: int, line: int) -> Iterator[int]:
    """Yield the blocks that a comment on `line` silences, given the one that it stands in or before."""
    yield index
    first = blocks[index][0]
    before = blocks[index - 1][0] if index else None
    is_between_items = before and before.role is Role.ITEM and before.depth >= first.depth and before.after == line
    if first.first <= line or is_between_items:
        return
    for later in range(index + 1, len(blocks)):
        block = blocks[later][0]
        if first.role is Role.ITEM:
            belongs = block.role is not Role.HEADING and block.depth >= first.depth + (block.role is not Role.ITEM)
        else:
            belongs = first.role in (Role.HEADER_ROW, Role.ROW) and block.role is Role.ROW
        if not belongs:
            return
        yield later


def _passages(lines: list[str], blocks: Iterator[Read]) -> Iterator[Passage]:
    headings: list[tuple[int, str]] = []
    leads: list[tuple[int, str]] = []
    header = ""
    for block, mentions in blocks:
        role, after = block.role, block.after
        while after > block.first + 1 and not lines[after - 1].strip():
            after -= 1
        text = "\n".join(lines[block.first : after])
        above = headings if role is Role.HEADING else leads
        while above and above[-1][0] >= block.depth:
            above.pop()
        if role is Role.HEADING:
            leads.clear()
        if role is not Role.ROW:
            header = text[: limits.LEAD_IN_CHARS] if role is Role.HEADER_ROW else ""
        introduction = [lead for _, lead in leads[-6:]] + ([header] if role is Role.ROW and header else [])
        lead_in = "\n".join(introduction)[-limits.LEAD_IN_CHARS :]
        titles = tuple(title for _, title in headings)
        yield Passage(block.first + 1, after, text, tuple(mentions), titles, lead_in, role is Role.EXAMPLE)
        if role is Role.HEADING:
            headings.append((block.depth, block.title[: limits.NAME_CHARS]))
        elif role in (Role.PARAGRAPH, Role.ITEM):
            leads.append((block.depth, text[-limits.LEAD_IN_CHARS :]))
