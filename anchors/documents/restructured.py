"""Reading reStructuredText line by line. docutils is slow, keeps no columns, and drops Sphinx's directives."""

from __future__ import annotations

from collections.abc import Iterator

from ...core import limits
from ...core.patterns import regex
from .blocks import Block, Role
from .examples import read_example, read_span
from .mentions import Finder

_RULE = regex(r"""([=\-~^"'`#*+_.:])\1++$""")
_BULLET = regex(r"(?:[-*+•]|\(?(?:\d++|#)[.)]|:[\w ]++:)(?:\s++|$)")
_DIRECTIVE = regex(r"\.\. ++(?:\|[^|]++\| ++)?(?:\w++:(?!:))?([\w-]++) ?::(?: ++|$)")
_TARGET = regex(r"\.\. _[^:]++: ++(\S*[^\s_])\s*$")
_BORDER = regex(r"\+[-=][-=+]*+\s*$|=++(?: ++=++)++\s*$")
_OPTION = regex(r"\s++:([\w-]++):")
_INLINE = regex(
    r"``(?P<literal>(?:[^`]++|`(?!`))++)``|(?::(?:\w{1,20}+:)?(?P<role>[\w-]{1,30}+):)?`(?P<text>[^`]++)`(?P<link>__?)?"
    r"|(?P<url>https?://[^\s<>`]*+)"
)
_MEMBER = regex(r"[\w.]+")
_TITLED = regex(r"<([^<>]++)>$")
# A signature may have types before its name.
_SYMBOL = regex(r"[!~.]*+(?:[\w:<>,]++[ *&]++)*+([^\W\d][\w:]*+(?:\.\w++)*+)(?:(\().*|[\[<].*)?")
_SYMBOL_ROLES = frozenset("func class meth mod attr exc data const obj type member macro struct enum deco any".split())
_CODE_ROLES = frozenset("file code samp command envvar setting confval literal source".split())
_MODULES = frozenset("module currentmodule automodule".split())
_DEFINITIONS = _SYMBOL_ROLES | {
    *"function method attribute property exception decorator classmethod staticmethod".split()
}
INCLUDES = frozenset("include literalinclude image figure".split())
_LISTS = {"toctree": "doc", "autosummary": "obj"}
_EXAMPLES = frozenset("code-block code sourcecode doctest testcode testsetup ipython parsed-literal prompt".split())
_UNREAD = frozenset("raw math graphviz mermaid testoutput highlight index meta".split())


def read_restructured(finder: Finder) -> Iterator[Block]:
    """Yield each block, once `finder` has its mentions."""
    return _Reader(finder).blocks()


class _Reader:
    def __init__(self, finder: Finder) -> None:
        self.finder = finder
        # An empty line at the end saves checking for the end.
        self.texts = [*(line.strip() for line in finder.lines), ""]
        self.indents = [*(len(wide := line.expandtabs()) - len(wide.lstrip()) for line in finder.lines), 0]
        self.styles: dict[tuple[str, bool], int] = {}
        self.module = ""
        self.table_end = 0
        """The line after the `list-table` that is being read."""

    def blocks(self) -> Iterator[Block]:
        texts, at = self.texts, 0
        while at < len(texts) - 1:
            text, blocks = texts[at], []
            if not text:
                pass
            elif text == ".." or text.startswith(".. "):
                blocks = self._explicit(at)
            elif _BORDER.match(text):
                blocks = self._table(at)
            elif heading := self._heading(at):
                blocks = [heading]
            elif text.startswith(">>>"):
                blocks = [self._example(at, at, self._next_blank(at), "doctest")]
            elif not _RULE.match(text):
                blocks = self._paragraph(at)
            at += 1
            for block in blocks:
                yield block
                at = max(at, block.after)

    def _next_blank(self, at: int) -> int:
        return self.texts.index("", at)

    def _body_end(self, at: int, indent: int) -> int:
        """Return the line after the last one from `at` on that is indented by more than `indent`."""
        after = at
        for line in range(at, len(self.texts)):
            if self.texts[line]:
                if self.indents[line] <= indent:
                    break
                after = line + 1
        return after

    def _offset(self, at: int) -> int:
        line = self.finder.lines[at]
        return self.finder.starts[at] + len(line) - len(line.lstrip())

    def _heading(self, at: int) -> Block | None:
        has_overline = bool(_RULE.match(self.texts[at]))
        title = at + has_overline
        if (
            self.texts[title]
            and self.texts[title + 1] not in ("..", "::")
            and _RULE.match(rule := self.texts[title + 1])
            and not self.indents[title + 1]
        ):
            level = self.styles.setdefault((rule[0], has_overline), len(self.styles) + 1)
            self._inline(title, title + 1)
            return Block(Role.HEADING, at, title + 2, level, self.texts[title])
        return None

    def _paragraph(self, first: int) -> Iterator[Block]:
        texts, after, indent = self.texts, first + 1, self.indents[first]
        bullet, is_row = _BULLET.match(texts[first]), first < self.table_end
        while (text := texts[after]) and not text.startswith(".. ") and not texts[after - 1].endswith("::"):
            if bullet and _BULLET.match(text) and not (is_row and self.indents[after] > indent):
                break
            after += 1
        self._inline(first, after)
        role = Role.ITEM if bullet else Role.PARAGRAPH
        yield Block(role, first, after, 2 * indent + 1 + bool(bullet))
        if texts[after - 1].endswith("::"):
            inner = indent + bullet.end() if bullet and after == first + 1 else self.indents[after - 1]
            end = self._body_end(after, inner)
            start = next((line for line in range(after, end) if texts[line]), end)
            if start < end:
                yield self._example(start, start, end, "")._replace(depth=2 * inner + 2)

    def _example(self, first: int, code: int, after: int, label: str) -> Block:
        read_example(self.finder, *self.finder.bounds(code, after), label)
        return Block(Role.EXAMPLE, first, after, 2 * self.indents[first] + 2)

    def _table(self, first: int) -> Iterator[Block]:
        texts, depth = self.texts, 2 * self.indents[first] + 2
        is_grid, after = texts[first][0] == "+", self._next_blank(first)
        borders = [line for line in range(first, after) if _BORDER.match(texts[line])]
        if is_grid:
            rows = [(top + 1, bottom) for top, bottom in zip(borders, [*borders[1:], after], strict=True)]
        else:
            rows = [(line, line + 1) for line in sorted({*range(first, after)} - {*borders})]
        has_header = len(borders) > 2 and "=" in texts[borders[1]]
        for index, (top, bottom) in enumerate(row for row in rows if row[0] < row[1]):
            self._inline(top, bottom)
            yield Block(Role.HEADER_ROW if has_header and not index else Role.ROW, top, bottom, depth)
        yield Block(Role.MARKUP, after - 1, after, depth)

    def _explicit(self, first: int) -> Iterator[Block]:
        """Read a directive, a link's target, a footnote or a comment."""
        finder, text, start, indent = self.finder, self.texts[first], self._offset(first), self.indents[first]
        found, after = _DIRECTIVE.match(text), first + 1
        if not found:
            if text.startswith(".. ["):
                yield from self._paragraph(first)
                return
            if target := _TARGET.match(text):
                finder.link(start + target.start(1), target[1])
            elif text != ".." or self.texts[after]:
                after = self._body_end(after, indent)
                finder.comments.append((start, " ".join(self.texts[first:after])[2:]))
            yield Block(Role.MARKUP, first, after, 2 * indent + 1)
            return
        name, argument, start = found[1], text[found.end() :], start + found.end()
        while after < len(finder.lines) and self.indents[after] > indent and _OPTION.match(finder.lines[after]):
            after += 1
        if name in _EXAMPLES:
            yield self._example(first, after, self._body_end(after, indent), argument)
            return
        if name in _UNREAD:
            after = self._body_end(after, indent)
        elif name in INCLUDES:
            finder.link(start, argument)
            self._options(first + 1, after, argument)
        elif name in _LISTS:
            entries, after = after, self._body_end(after, indent)
            for line in range(entries, after):
                if self.texts[line] != "self":
                    read_role(finder, _LISTS[name], self._offset(line), self._offset(line) + len(self.texts[line]))
        elif name in _MODULES:
            self.module = "" if argument == "None" else argument
            if self.module:
                _read_symbol(finder, start, argument)
        elif name.removeprefix("auto") in _DEFINITIONS:
            # An indented one is a member of the class above it.
            _read_symbol(finder, start, argument, "" if indent else self.module)
            self._options(first + 1, after, "")
        elif name == "list-table":
            self.table_end = max(self.table_end, self._body_end(after, indent) if first >= self.table_end else 0)
        else:
            self._inline(first, after, start)
            yield Block(Role.PARAGRAPH, first, after, 2 * indent + 1)
            return
        yield Block(Role.MARKUP, first, after, 2 * indent + 1)

    def _options(self, first: int, after: int, file: str) -> None:
        for line in range(first, after):
            option = _OPTION.match(text := self.finder.lines[line])
            if option and option[1] in ("members", "pyobject"):
                for name in _MEMBER.finditer(text, option.end()):
                    self.finder.name(self.finder.starts[line] + name.start(), name[0], within=file)

    def _inline(self, first: int, after: int, start: int = 0) -> None:
        finder = self.finder
        start, end = start or finder.starts[first], finder.bounds(first, after)[1]
        for found in _INLINE.finditer(finder.text, start, end):
            finder.words(start, found.start())
            start = found.end()
            if found["literal"]:
                read_span(finder, *found.span("literal"))
            elif found["url"]:
                finder.link(found.start(), found[0].rstrip(".,;:!?*'\")"))
            elif found["link"]:
                at, target = _untitled(found.start("text"), found["text"])
                if target != found["text"] and not target.endswith("_"):
                    finder.link(at, target)
            elif found["text"]:
                read_role(finder, found["role"] or "code", *found.span("text"))
        finder.words(start, end)


def read_role(finder: Finder, role: str, start: int, end: int) -> None:
    """Read the content of one of Sphinx's roles, which MyST brings to Markdown."""
    start, target = _untitled(start, finder.text[start:end])
    if role in _SYMBOL_ROLES:
        _read_symbol(finder, start, target)
    elif role in ("doc", "download"):
        finder.link(start, target)
    elif role in _CODE_ROLES:
        read_span(finder, start, start + len(target))


def _read_symbol(finder: Finder, start: int, text: str, module: str = "") -> None:
    if len(text) <= limits.MENTION_CHARS and (found := _SYMBOL.fullmatch(text)):
        module = "" if found[1].partition(".")[0] == module.partition(".")[0] else module
        finder.name(start + found.start(1), found[1], start + len(text), module, is_called=bool(found[2]))


def _untitled(start: int, text: str) -> tuple[int, str]:
    """Return the offset and the text of the target in `title <target>`, or else of all of it."""
    found = _TITLED.search(text)
    return (start + found.start(1), found[1]) if found and text[found.start() - 1].isspace() else (start, text)
