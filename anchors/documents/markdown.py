"""Reading Markdown and MDX. Only markdown-it's block pass runs: its inline pass is slow, and keeps no columns."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from ...core import limits
from ...core.patterns import regex
from .blocks import Block, Role
from .examples import read_example, read_span
from .mentions import Finder, is_file_name
from .restructured import INCLUDES, read_role

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

_TAG = r"</?[A-Za-z][\w.:-]*+(?:\s(?:[^<>=]++|=>?)*+)?/?>"
_WRAPPER = regex(rf"""(?:{_TAG}[ \t]*+)++$|(?:!!!|\?\?\?\+?|===[!+]? ["']|:::|///|-+8<-+).*""", re.MULTILINE)
_RAW = regex(r"<!--|\{/\*|<(pre|script|style)[\s>]")
_INLINE = regex(
    r"(?=[\\`<{~\]h])(?:\\[^\w\s]|\{(?:\w++:)?(?P<role>[\w-]++)}`(?P<content>[^`]++)`"
    r"|(?P<ticks>`++)(?:(?P<span>(?:[^`]++|(?!(?P=ticks)(?!`))`++){1,50}+)(?P=ticks))?"
    r"|(?:<!--|\{/\*)(?P<comment>.*?)(?:-->|\*/}|\Z)"
    r"|~~(?=[^\s~])(?:[^~]|~(?!~))++~~|<(?P<struck>del|s|strike)>.*?(?:</(?P=struck)>|\Z)"
    r"|<(?:code|tt|kbd)>(?P<code>[^<]*+)"
    r"|]\(\s*+(?:<(?P<angled>[^<>\n]*+)>|(?P<link>(?:[^\s()]++|\([^\s()]*+\))*+))|]\[(?P<label>[^][]*+)]"
    rf"|(?P<tag>{_TAG})|(?P<url>https?://[^\s<>`\])]*+))",
    re.DOTALL,
)
_ATTRIBUTE = regex(r"""\s(?:href|src|srcset)=["']([^"'\s]++)""")
_DEFINITION = regex(r"\[(?!\^)[^]]*+]:\s*+<?([^\s>]++)>?\s*+[(\"']?(.*?)[)\"']?$", re.MULTILINE)
# mkdocstrings and VitePress share this mark.
_DOCUMENTED = regex(r"::: ++(?!(?:note|tip|info|warning|danger|details|caution|raw)\s)([\w.]++)[ \t]*+$", re.MULTILINE)
_INCLUDING = regex(r"8<-|\{[*!%]")
_INCLUDED = regex(
    r"""^[ \t>]*+(?:-++8<-++ ++["']|\{[*!]>? ?|\{% ?include(?:-markdown)? ["'])([^\s"'!:]++)""", re.MULTILINE
)
_LEAVES = frozenset("paragraph_open heading_open tr_open fence code_block definition wrapper comment".split())
_CROSS_REFERENCE = regex(r"[a-z_]\w*+(?:\.[^\W\d]\w*+)++")
_DIRECTIVE = regex(r"\{([\w-]++)} ++(\S++)")
_ESM = regex(r"(?:import|export) (?:.* from ['\"]|const |default |function |\{)")


def read_markdown(finder: Finder, skipped: int, is_mdx: bool) -> Iterator[Block]:
    """Yield each block after the first `skipped` lines, once `finder` has its mentions."""
    tokens: list[Token] = []
    parser = _parser(is_mdx)
    parser.block.parse("\n" * skipped + finder.text[finder.starts[skipped] :], parser, {}, tokens)
    for index, token in enumerate(tokens):
        if not token.map or token.type not in _LEAVES:
            continue
        (first, after), kind, depth = token.map, token.type, 2 * token.level
        after = min(after, len(finder.lines))
        if kind == "paragraph_open" and (last := _closing_comment(tokens, index + 3)):
            after, tokens[index + 3].map = last, None
        start, end = finder.bounds(first, after)
        if kind == "fence":
            is_closed = after - first > 1 and finder.lines[after - 1].strip(" \t>").startswith(token.markup)
            directive = _DIRECTIVE.match(finder.text, finder.text.find(token.markup, start) + len(token.markup), end)
            if directive and directive[1] in INCLUDES:
                finder.link(directive.start(2), directive[2])
            elif not _read_includes(finder, start, end):
                label = directive[2] if directive else token.info
                read_example(finder, *finder.bounds(first + 1, after - is_closed), label)
            yield Block(Role.EXAMPLE, first, after, depth + 2)
        elif kind == "code_block":
            read_example(finder, start, end, token.info)
            yield Block(Role.EXAMPLE, first, after, depth + 2)
        elif kind == "definition":
            if found := _DEFINITION.match(finder.text, finder.text.find("[", start), end):
                finder.link(found.start(1), found[1])
                finder.comments.append((start, found[2]))
            yield Block(Role.MARKUP, first, after, depth + 1)
        elif kind == "wrapper" and (found := _DOCUMENTED.search(finder.text, start, end + 1)):
            finder.name(found.start(1), found[1])
            yield Block(Role.MARKUP, first, after, depth + 1)
        elif is_mdx and _ESM.match(finder.text, start, end):
            yield Block(Role.MARKUP, first, after, depth + 1)
        else:
            _read_inline(finder, start, end)
            yield _prose(tokens, index, first, after)


def _closing_comment(tokens: list[Token], index: int) -> int:
    """Return the line after a comment that ends a list item, and so stands in it, or else 0."""
    is_last = [token.type for token in tokens[index : index + 2]] == ["comment", "list_item_close"]
    return lines[1] if is_last and (lines := tokens[index].map) else 0


def _prose(tokens: list[Token], index: int, first: int, after: int) -> Block:
    token, before = tokens[index], tokens[index - 1].type
    if token.type == "heading_open":
        return Block(Role.HEADING, first, after, int(token.tag[1]), tokens[index + 1].content)
    if token.type == "tr_open":
        return Block(Role.HEADER_ROW if before == "thead_open" else Role.ROW, first, after, 2 * token.level - 2)
    if before == "list_item_open" and token.type == "paragraph_open":
        return Block(Role.ITEM, first, after, 2 * token.level)
    is_prose = token.type == "paragraph_open" or token.info == "titled"
    return Block(Role.PARAGRAPH if is_prose else Role.MARKUP, first, after, 2 * token.level + 1)


def _read_inline(finder: Finder, start: int, end: int) -> None:
    text = finder.text
    if _read_includes(finder, start, end):
        return
    for found in _INLINE.finditer(text, start, end):
        kind = found.lastgroup
        # An escape is part of its word.
        if found[0][0] == "\\":
            continue
        finder.words(start, found.start())
        start = found.end()
        if kind in ("span", "code"):
            read_span(finder, *found.span(kind))
        elif kind in ("link", "angled"):
            finder.link(found.start(kind), found[kind])
        elif kind == "url":
            finder.link(found.start(), found[0].rstrip(".,;:!?*'\""))
        elif kind == "content":
            read_role(finder, found["role"], *found.span(kind))
        elif kind == "label" and _CROSS_REFERENCE.fullmatch(found[kind]) and not is_file_name(found[kind]):
            finder.name(found.start(kind), found[kind])
        elif kind == "comment":
            finder.comments.append((found.start(), found[kind]))
        elif kind == "tag":
            for attribute in _ATTRIBUTE.finditer(text, *found.span()):
                finder.link(attribute.start(1), attribute[1])
    finder.words(start, end)


def _read_includes(finder: Finder, start: int, end: int) -> bool:
    """Read the lines with which MkDocs includes files, and return whether there are any."""
    has_any = _INCLUDING.search(finder.text, start, end)
    included = [*_INCLUDED.finditer(finder.text, start, end)] if has_any else []
    for found in included:
        finder.path(found.start(1), found[1])
    return bool(included)


@cache
def _parser(is_mdx: bool) -> MarkdownIt:
    from markdown_it import MarkdownIt  # Slow to load.

    options = {"inline_definitions": True, "maxNesting": limits.DOCUMENT_DEPTH}
    parser = MarkdownIt("commonmark", options).enable("table").disable(["html_block", *["code"] * is_mdx])
    parser.block.ruler.before("fence", "wrapper", _wrapper, {"alt": ["paragraph", "reference", "blockquote"]})
    parser.block.ruler.at("blockquote", _quote, {"alt": ["paragraph", "reference", "blockquote", "list"]})
    return parser


def _quote(state: StateBlock, first: int, after: int, silent: bool) -> bool:
    """Parse a quote up to its first line with no mark. Looking for lazy lines takes markdown-it quadratic time."""
    end = first
    while end < after and state.src.startswith(">", state.bMarks[end] + state.tShift[end]):
        if end > first and (silent or state.sCount[end] < state.blkIndent):
            break
        end += 1
    if end == first:
        return False
    from markdown_it.rules_block import blockquote

    outer, state.lineMax = state.lineMax, end
    is_quote = blockquote(state, first, end, silent)
    state.lineMax = outer
    return is_quote


def _wrapper(state: StateBlock, first: int, after: int, silent: bool) -> bool:
    """Parse a comment, raw HTML, or a line of tags or an admonition's title with the blocks indented below it.

    It replaces markdown-it's rule for HTML, which would hide the Markdown inside a component.
    """
    source, start = state.src, state.bMarks[first] + state.tShift[first]
    if source[start : start + 1] not in "<{!?=:/-" or state.is_code_block(first):
        return False
    raw = _RAW.match(source, start)
    found = raw or _WRAPPER.match(source, start, state.eMarks[after - 1])
    if not found or silent:
        return bool(found)
    end = found.end()
    if raw:
        closer = f"</{raw[1]}>" if raw[1] else "-->" if raw[0] == "<!--" else "*/}"
        end = source.find(closer, start, state.eMarks[after - 1])
        end = state.eMarks[after - 1] if end < 0 else end
    state.line = first + source.count("\n", start, end) + 1
    token = state.push("wrapper" if not raw else "code_block" if raw[1] else "comment", "", 0)
    token.map = [first, state.line]
    if raw and raw[1]:
        token.info = "html"
    elif source[end + 3 : state.eMarks[state.line - 1]].strip() if raw else source[start] in "!?=":
        token.info = "titled"
    inner = state.skipEmptyLines(state.line)
    is_open = not raw and not source.startswith("</", start) and not _DOCUMENTED.match(source, start)
    if is_open and inner < after and state.sCount[inner] > state.sCount[first]:
        outer, state.blkIndent = state.blkIndent, state.sCount[inner]
        state.level += 1
        state.md.block.tokenize(state, inner, after)
        state.level -= 1
        state.blkIndent = outer
    return True
