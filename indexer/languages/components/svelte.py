"""The scanner of Svelte's components."""

from __future__ import annotations

from ....core.patterns import regex
from .code_spans import closing_brace, outermost_tokens
from .markup import Block, Piece, Role
from .scanning import Element, Scanner

_KEYWORD = regex(rb"\{\s*+([#:/@])(else\s+if\b|[a-z]+)")
# Each of these directives names a function, as in `use:tooltip`.
_CALLING = frozenset({"use", "transition", "in", "out", "animate"})
# Without a value, each of these means the variable of its own name, as in `bind:value`.
_SELF_NAMING = frozenset({"bind", "class", "style", "let"})


class SvelteScanner(Scanner):
    """Blocks such as `{#each}`, tags such as `{@render}`, and directives."""

    braces_in_quotes = True

    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        self._open_blocks: list[Block] = []

    def read_braces(self, role: Role = Role.EXPRESSION) -> None:
        found = _KEYWORD.match(self.source, self.position)
        if found is None:
            super().read_braces(role)
            return
        opening, start, end = self.position, found.end(), closing_brace(self.source, found.end())
        sign, keyword = found[1].decode(), " ".join(found[2].decode().split())
        self.add_word("{" + sign + keyword, opening, found.start(2) if keyword == "const" else start)
        ended = self._open_blocks.pop() if sign in ":/" and self._open_blocks else None
        if ended:
            ended.end = opening if sign == ":" else min(end + 1, len(self.source))
        if sign in "#:":
            block = self.add_block(Block(opening))
            self._open_blocks.append(block)
            if keyword == "then" and ended:
                block.subject = ended.subject
            self._read_header(block, keyword, start, end)
        elif keyword == "const":
            self.add(Role.DECLARATION, found.start(2), end)
        else:
            self.add(Role.HANDLER if keyword == "attach" else Role.EXPRESSION, start, end)
        self.close_braces(opening, end)

    def read_attribute(self, element: Element, name: str, start: int, has_value: bool) -> None:
        directive, _, argument = name.partition("|")[0].partition(":")
        own = range(start + len(directive) + 1, start + len(f"{directive}:{argument}".encode()))
        self.add_word(name, start, start + len(name.encode()))
        if argument and directive in _CALLING:
            self.add(Role.HANDLER, own.start, own.stop)
        role = Role.HANDLER if name.startswith("on") else Role.EXPRESSION
        role = Role.PATTERNS if directive == "let" and argument else role
        first = len(self.markup.pieces)
        if has_value:
            self.read_value(element, name, role)
        elif directive in _SELF_NAMING and argument.isidentifier():
            self.add_word("{", own.start, own.start)
            self.add(role, own.start, own.stop)
            self.add_word("}", own.stop, own.stop)
        for piece in self.markup.pieces[first:]:
            if piece.role is Role.PATTERNS:
                element.blocks.append(self.add_block(Block(start, patterns=piece)))

    def _read_header(self, block: Block, keyword: str, start: int, end: int) -> None:
        """Read what follows the keyword that starts a block."""
        tokens = outermost_tokens(self.source, start, end)
        if keyword in ("then", "catch"):
            block.patterns = self.add(Role.PATTERNS, start, end)
        elif keyword == "snippet" and tokens:
            block.name = range(tokens[0][0], tokens[0][0] + len(tokens[0][1]))
            block.is_passed = bool(self.elements and self.component_of(self.elements[-1].name))
            self.add_word(self.text(block.name), block.name.start, block.name.stop)
            if len(tokens) > 2 and tokens[-1][1] == b")":
                self.add(Role.TEXT, block.name.stop, tokens[-2][0])
                block.patterns = self.add(Role.PATTERNS, tokens[-2][0] + 1, tokens[-1][0])
        elif keyword == "each":
            key = tokens[-2:] if [token for _, token in tokens[-2:]] == [b"(", b")"] else []
            is_keyed = key and any(token in (b"as", b",") for _, token in tokens)
            block.is_loop = True
            block.subject, block.patterns = self._split(tokens, (b"as",), start, key[0][0] if is_keyed else end)
            if is_keyed:
                self.add_word("(", key[0][0], key[0][0] + 1)
                self.add(Role.EXPRESSION, key[0][0] + 1, key[1][0])
        elif keyword == "await":
            block.subject, block.patterns = self._split(tokens, (b"then", b"catch"), start, end)
        else:
            self.add(Role.EXPRESSION, start, end)

    def _split(
        self, tokens: list[tuple[int, bytes]], keywords: tuple[bytes, ...], start: int, end: int
    ) -> tuple[Piece, Piece | None]:
        """Read an expression, and the patterns after the last of `keywords`."""
        for position, token in reversed(tokens):
            if token in keywords and self.source[position - 1] != ord("."):
                subject = self.add(Role.EXPRESSION, start, position)
                self.add_word(token.decode(), position, position + len(token))
                return subject, self.add(Role.PATTERNS, position + len(token), end)
        return self.add(Role.EXPRESSION, start, end), None
