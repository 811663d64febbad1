"""The scanner of the HTML that Vue, Svelte and Astro share. It reads any text in one pass, however broken."""

from __future__ import annotations

import re
from collections import Counter

from msgspec import Struct

from ....core.patterns import regex
from .code_spans import closing_brace
from .markup import Block, Markup, Piece, Role, Script, Use

_OPENING = regex(rb"<([A-Za-z][^\s/>{}<]*+|(?=>))")
_CLOSING = regex(rb"</([^\s<>]*+)\s*+>?")
_ATTRIBUTE = regex(
    rb"""\s*+(?:(?P<end>/?>|(?=<)|\Z)|(?P<name>(?:\[[^\[\]\s]*+\]|[^\s=/>{<])++)(?P<equals>\s*+=\s*+)?|.)"""
)
_UNQUOTED = regex(rb"(?:[^\s/>{]|/(?!>))*+")
_VOID = frozenset("area base br col embed hr img input link meta param source track wbr".split())
_PREFORMATTED = ("pre", "textarea")
_SCRIPT_TYPE = regex(r"|module|(?:text|application)/(?:javascript|typescript|babel)")
_SCRIPT_LANGUAGES = frozenset({"", "js", "jsx", "javascript", "ts", "tsx", "typescript"})
_VALUE_ROLES = {"class": Role.TEXT, "style": Role.STYLE}
_SELF_TAGS = ("svelte:self", "Astro.self")

ITSELF = "<self>"
"""The name in a `Use` by which a component uses itself."""


class Element(Struct):
    """An element whose end has not been met yet."""

    name: str
    start: int
    attributes: dict[str, str] = {}
    blocks: list[Block] = []
    """The blocks that end with it."""
    slot: Piece | None = None
    """The variables that its content sees, and its attributes do not."""


class Scanner:
    """Elements, attributes, text, scripts and styles, with code in braces. A subclass adds a framework's syntax."""

    next_construct = regex(rb"<[A-Za-z/!>]|\{")
    default_script_language = "js"
    raw_attribute = ""
    """The attribute that makes plain text of all that an element holds."""
    braces_in_quotes = False

    def __init__(self, source: bytes) -> None:
        self.source = source
        self.position = 0
        self.markup = Markup()
        self.elements: list[Element] = []
        self._open_names: Counter[str] = Counter()

    def scan(self) -> Markup:
        while self.position < len(self.source):
            self.step()
        for block in self.markup.blocks:
            block.end = block.end or len(self.source)
        return self.markup

    def step(self) -> None:
        """Read the text up to the next tag, comment or brace, and then that."""
        source = self.source
        found = self.next_construct.search(source, self.position)
        start = found.start() if found else len(source)
        is_preformatted = any(self._open_names[name] for name in _PREFORMATTED)
        self.add(Role.VALUE if is_preformatted else Role.TEXT, self.position, start)
        self.position = start
        if found is None:
            return
        if source.startswith(b"{", start):
            self.read_braces()
        elif source.startswith(b"<!", start):
            is_comment = source.startswith(b"<!--", start)
            ending = b"-->" if is_comment else b">"
            self.position = min(self.find(ending, start) + len(ending), len(source))
            self.add(Role.COMMENT if is_comment else Role.TEXT, start, self.position)
        elif closing := _CLOSING.match(source, start):
            self.position = closing.end()
            self.add_word("</", start, self.position)
            self._close(closing[1].decode(errors="replace"))
        elif opening := _OPENING.match(source, start):
            self._read_element(opening)

    def read_braces(self, role: Role = Role.EXPRESSION) -> None:
        """Read the `{…}` at the current position."""
        start = self.position
        self.add_word("{", start, start + 1)
        self.add(role, start + 1, end := closing_brace(self.source, start + 1))
        self.close_braces(start, end)

    def close_braces(self, start: int, end: int, length: int = 1) -> None:
        self.position = min(end + length, len(self.source))
        self.add_word("}", end, self.position)
        if end == len(self.source):
            self.markup.unclosed.append(range(start, end))

    def read_attribute(self, element: Element, name: str, start: int, has_value: bool) -> None:
        """Read the attribute whose name is at `start`. The current position is that of its value."""
        self.add_word(name, start, start + len(name.encode()))
        if has_value:
            self.read_value(element, name)

    def read_value(self, element: Element, name: str, role: Role = Role.EXPRESSION) -> None:
        """Read an attribute's value, in which any code has the given `role`."""
        text_role = _VALUE_ROLES.get(name, Role.VALUE)
        if not (self.braces_in_quotes and (quote := self._quote())):
            if self.source.startswith(b"{", self.position):
                self.read_braces(role)
            else:
                value = self.plain_value()
                element.attributes[name] = self.text(value)
                self.add(text_role, value.start, value.stop)
            return
        start = self.position = self.position + 1
        while True:
            found = regex(rb"[{%s]" % quote).search(self.source, self.position)
            end = found.start() if found else len(self.source)
            self.add(text_role, self.position, end)
            self.position = end
            if not found or found[0] == quote:
                break
            self.read_braces(role)
        element.attributes[name] = self.text(range(start, end))
        self.position = min(end + 1, len(self.source))

    def read_shorthand(self, element: Element) -> None:
        """Read an attribute that is only `{…}`. `{id}` is short for `id={id}`."""
        start = self.position
        name = self.text(range(start + 1, closing_brace(self.source, start + 1))).strip()
        if name.isidentifier():
            self.read_attribute(element, name, start, True)
        else:
            self.read_braces()

    def plain_value(self) -> range:
        """Pass over a value that holds no braces, and return its bytes without the quotes."""
        start = self.position
        if quote := self._quote():
            end = self.find(quote, start + 1)
            self.position = min(end + 1, len(self.source))
            return range(start + 1, end)
        found = _UNQUOTED.match(self.source, start)
        self.position = found.end() if found else start
        return range(start, self.position)

    def component_of(self, tag: str) -> str:
        """Return the name of the component that a tag means, or an empty one for an element of HTML."""
        if tag in _SELF_TAGS:
            return ITSELF
        return tag if tag[:1].isupper() or "." in tag else ""

    def is_raw(self, element: Element) -> bool:
        """Tell whether what an element holds is no markup."""
        return element.name in ("script", "style") or self.raw_attribute in element.attributes

    def add_script(self, element: Element, code: range) -> bool:
        """Record a script that ends at the current position, and tell whether it is one of the component's."""
        language = element.attributes.get("lang", "")
        if not (_SCRIPT_TYPE.fullmatch(element.attributes.get("type", "")) and language in _SCRIPT_LANGUAGES):
            return False
        whole = range(element.start, self.position)
        self.markup.scripts.append(Script(code, whole, language or self.default_script_language, bool(self.elements)))
        return True

    def add_block(self, block: Block) -> Block:
        self.markup.blocks.append(block)
        return block

    def add(self, role: Role, start: int, end: int) -> Piece:
        piece = Piece(role, start, end)
        if start < end:
            self.markup.pieces.append(piece)
        return piece

    def add_word(self, word: str, start: int, end: int) -> None:
        self.markup.pieces.append(Piece(Role.WORD, start, end, word))

    def find(self, wanted: bytes, start: int) -> int:
        """Return the next position of `wanted`, or the length of the source."""
        found = self.source.find(wanted, start)
        return len(self.source) if found < 0 else found

    def text(self, span: range) -> str:
        return self.source[span.start : span.stop].decode(errors="replace")

    def _quote(self) -> bytes:
        first = self.source[self.position : self.position + 1]
        return first if first in (b'"', b"'") else b""

    def _read_element(self, opening: re.Match[bytes]) -> None:
        element = Element(opening[1].decode(errors="replace"), opening.start())
        self.add_word("<", element.start, element.start + 1)
        self.add_word(element.name, *opening.span(1))
        if name := self.component_of(element.name):
            self.markup.uses.append(Use(opening.start(1), name))
        self.position = opening.end()
        is_closed = self._read_attributes(element) == b"/>"
        self.add_word(">", self.position - 1, self.position)
        if element.slot:
            element.blocks.append(self.add_block(Block(self.position, patterns=element.slot)))
        if is_closed or element.name in _VOID:
            if element.name not in _VOID:
                self.add_word("</", self.position - 1, self.position)
            self._end(element)
        elif self.is_raw(element):
            self._read_raw(element)
            self._end(element)
        else:
            self.elements.append(element)
            self._open_names[element.name] += 1

    def _read_attributes(self, element: Element) -> bytes:
        """Read the rest of an opening tag, and return the sign that ends it."""
        while found := _ATTRIBUTE.match(self.source, self.position):
            self.position = found.end()
            if found["end"] is not None:
                return found["end"]
            if found["name"]:
                name = found["name"].decode(errors="replace")
                element.attributes[name] = ""
                self.read_attribute(element, name, found.start("name"), bool(found["equals"]))
            elif found[0].endswith(b"{"):
                self.position -= 1
                self.read_shorthand(element)
        return b""

    def _read_raw(self, element: Element) -> None:
        start, depth, closing = self.position, 1, None
        for tag in regex(rb"<(/?)%s(?![\w-])\s*>?" % re.escape(element.name.encode())).finditer(self.source, start):
            depth += -1 if tag[1] else element.name not in ("script", "style")
            if not depth:
                closing = tag
                break
        end, self.position = closing.span() if closing else (len(self.source), len(self.source))
        if element.name == "script" and self.add_script(element, range(start, end)):
            self.add(Role.SCRIPT, start, end)
        else:
            is_indented = element.attributes.get("lang") in ("sass", "styl", "stylus")
            self.add(Role.STYLE if element.name == "style" and not is_indented else Role.VALUE, start, end)
        self.add_word("</", end, self.position)

    def _close(self, name: str) -> None:
        """End the innermost element of that name, with any that were left open inside it."""
        while self._open_names[name]:
            element = self.elements.pop()
            self._open_names[element.name] -= 1
            self._end(element)
            if element.name == name:
                break

    def _end(self, element: Element) -> None:
        for block in element.blocks:
            block.end = self.position
