"""The sections of a Markdown file, each with its content in a form that ignores wrapping and the choice of markup."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from ...core.patterns import lazy_regex

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

FRONT_MATTER = lazy_regex(r"\A(---|\+\+\+)[ \t]*\n(?=\S)(?s:.*?)\n\1[ \t]*$", re.MULTILINE)
_OWN_ID = lazy_regex(r"\{ ?#([\w-]+) ?}$")
_COMMENT = lazy_regex(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_WRAPPED_WIDE = lazy_regex(r"(?<=[\u3000-\u9fff\uff00-\uffef]) (?=[\u3000-\u9fff\uff00-\uffef])")


@dataclass(eq=False)
class Section:
    """A heading with all below it, its subsections included. Sections compare by identity."""

    name: str
    """The heading's text."""
    qualified: str
    """The fragment that links to it, as GitHub makes it."""
    line: int
    end_line: int
    level: int
    parent: Section | None
    tokens: Sequence[Token] = ()
    repeat: int = 0

    @cached_property
    def value(self) -> str:
        """What it says below its heading."""
        return _WRAPPED_WIDE.sub("", "\n".join(filter(None, (_content(token, self.level) for token in self.tokens))))


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown", ".mdx"))


def find_sections(text: str) -> list[Section]:
    """Return the sections of a Markdown text, in order. A heading in a list or a quote starts none."""
    lines, tokens = text.split("\n"), _tokens(text, {})
    sections: list[Section] = []
    around: list[tuple[Section, int]] = []
    repeats: Counter[str] = Counter()

    def close(level: int, index: int, last: int) -> None:
        while around and around[-1][0].level >= level:
            section, start = around.pop()
            while not lines[last - 1].strip():
                last -= 1
            section.tokens, section.end_line = tokens[start:index], last

    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            level, line = int(token.tag[1]), token.map[0] + 1
            close(level, index, line - 1)
            spans = tokens[index + 1].children or ()
            name = "".join(span.content or " " * ("break" in span.type) for span in spans if "html" not in span.type)
            own_id, name = _OWN_ID.search(name.strip()), _OWN_ID.sub("", name.strip()).strip()
            slug = own_id[1] if own_id else slug_of(name) or "section"
            qualified = f"{slug}-{repeats[slug]}" if repeats[slug] else slug
            repeats[slug] += 1
            sections.append(Section(name, qualified, line, line, level, around[-1][0] if around else None))
            around.append((sections[-1], index + 3))
    close(0, len(tokens), len(lines))
    return sections


def sections_named(sections: list[Section], spelling: str) -> list[Section]:
    """Return the sections with the fragment `spelling`, or else with that heading."""
    wanted = slug_of(spelling.lstrip("# ")).strip("-")
    return [section for section in sections if section.qualified == spelling] or [
        section for section in sections if wanted in (slug_of(section.name).strip("-"), section.qualified)
    ]


def slug_of(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def link_definitions(text: str, section: str) -> str:
    """Return the lines of `text` that define the links which the text of one of its sections refers to."""
    environment: dict[str, Any] = {}
    labels = {" ".join(label.upper().split()) for label in re.findall(r"\[([^][]+)]", section)}
    if labels and "]:" in text:
        _tokens(text, environment)
    lines, defined = text.split("\n"), environment.get("references", {})
    return "".join(
        f"\n{line}" for label in sorted(labels & {*defined}) for line in lines[slice(*defined[label]["map"])]
    )


def _tokens(text: str, environment: dict[str, Any]) -> list[Token]:
    # A lone carriage return ends no line in the rest of Anchorline.
    body = FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text.replace("\r", " "))
    return _parser().parse(body, environment)


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt  # Slow to load.

    return MarkdownIt("commonmark").enable(["table", "strikethrough"])


def _content(token: Token, level: int) -> str:
    if token.type == "inline":
        return " ".join("".join(_spans(token)).split())
    if token.type in ("fence", "code_block"):
        return "\n".join([f"<code>{token.info.strip()}", *map(str.rstrip, token.content.rstrip().split("\n"))])
    if token.type == "html_block":
        return " ".join(_COMMENT.sub("", token.content).split())
    if token.type == "heading_open":
        return f"<h{int(token.tag[1]) - level}>"
    return "" if token.tag == "p" or token.type == "heading_close" else f"<{token.type}>"


def _spans(inline: Token) -> Iterator[str]:
    for span in inline.children or ():
        yield _COMMENT.sub("", span.content) if span.type == "html_inline" else span.content
        if target := span.attrs.get("href") or span.attrs.get("src"):
            yield f"<{target}>"
        yield {"softbreak": " ", "hardbreak": " ", "s_open": "~~", "s_close": "~~"}.get(span.type, "")
