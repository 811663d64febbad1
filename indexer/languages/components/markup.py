"""What a scan of a component's markup finds, and the parsing of the code that is embedded in it."""

from __future__ import annotations

import re
from bisect import bisect_right
from enum import Enum, auto

from msgspec import Struct
from tree_sitter import Range, Tree

from ...extraction.parsing import parse

_NOT_NEWLINE = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


class Role(Enum):
    """What a stretch of a component is."""

    # Code
    SCRIPT = auto()
    EXPRESSION = auto()
    HANDLER = auto()
    """An expression or statements. If it only names a function, that function is called."""
    DECLARATION = auto()
    PATTERNS = auto()
    """The variables that a block binds, written as a list of parameters."""
    # Everything else
    WORD = auto()
    """A sign, a keyword, or the name of a tag or an attribute."""
    TEXT = auto()
    """Text in which all white space is alike."""
    VALUE = auto()
    """Text in which every byte counts."""
    STYLE = auto()
    COMMENT = auto()


CODE_ROLES = frozenset({Role.SCRIPT, Role.EXPRESSION, Role.HANDLER, Role.DECLARATION, Role.PATTERNS})


class Piece(Struct):
    """A stretch of a component. What lies between pieces is only formatting."""

    role: Role
    start: int
    end: int
    word: str = ""
    """The one spelling of a `WORD` that can be written in several ways, or left out."""
    holes: list[range] = []
    """The elements inside an expression, which have pieces of their own."""


class Script(Struct):
    """A script block, or Astro's frontmatter."""

    code: range
    whole: range
    """Its bytes, with the tags or fences around it."""
    language: str
    is_apart: bool = False
    """Whether it runs in the browser as a module of its own, whose names the template cannot see."""


class Block(Struct):
    """A stretch of a template with variables of its own."""

    start: int
    end: int = 0
    patterns: Piece | None = None
    subject: Piece | None = None
    """The collection or the promise from which its first variable takes its value."""
    is_loop: bool = False
    name: range | None = None
    """The name of a snippet."""
    is_passed: bool = False
    """Whether it is a snippet that is handed to the component around it."""


class Use(Struct):
    """A name that markup uses without spelling it as code: a component's tag, or a directive."""

    start: int
    name: str
    is_tag: bool = True


class Markup(Struct):
    scripts: list[Script] = []
    pieces: list[Piece] = []
    """The pieces in reading order, in which an expression comes before those in its holes."""
    blocks: list[Block] = []
    uses: list[Use] = []
    unclosed: list[range] = []
    """The stretches from a brace that is never closed to the end of the file."""

    @property
    def script_language(self) -> str:
        """The name of the one language that can read all its scripts."""
        written = {script.language for script in self.scripts}
        if "tsx" in written:
            return "tsx"
        return "typescript" if "ts" in written or "typescript" in written else "javascript"

    def scripts_only(self, source: bytes) -> bytes:
        """Return `source` with all but its scripts blanked out, so that offsets, lines and columns hold."""
        text = bytearray(source.translate(_NOT_NEWLINE))
        for script in self.scripts:
            start, end = script.code.start, script.code.stop
            text[start:end] = source[start:end]
            if script is not self.scripts[0]:  # An empty block keeps it from continuing the last statement before it.
                text[script.whole.start : script.whole.start + 2] = b"{}"
        return bytes(text)


class PieceParser:
    """The parser of a template's code. Each piece has its own tree, with the offsets that it has in the file."""

    def __init__(self, source: bytes, grammar: str) -> None:
        self._source, self._grammar = source, grammar
        self._scratch = bytearray(source)
        self._line_starts = [0, *(found.end() for found in re.finditer(b"\n", source))]

    def parse(self, piece: Piece) -> Tree:
        """Parse an expression as the only item of an array, and patterns as the parameters of an arrow function."""
        if piece.role is Role.PATTERNS:
            return self._parse_between(b"(", piece, b")=>0")
        if piece.role is Role.DECLARATION:
            return self._parse_between(b"", piece, b"")
        tree = self._parse_between(b"[", piece, b"]")
        if piece.role is Role.HANDLER and tree.root_node.has_error:
            return self._parse_between(b"", piece, b"")
        return tree

    def point(self, byte: int) -> tuple[int, int]:
        """Return the row and the column of a byte, both from 0."""
        row = bisect_right(self._line_starts, byte) - 1
        return row, byte - self._line_starts[row]

    def _parse_between(self, opening: bytes, piece: Piece, closing: bytes) -> Tree:
        start, end = piece.start - len(opening), piece.end + len(closing)
        text = bytearray(opening + self._source[piece.start : piece.end] + closing)
        for hole in piece.holes:  # An empty array of the same length stands for the elements.
            inside = slice(hole.start - start, hole.stop - start)
            text[inside] = b"[" + text[inside][1:-1].translate(_NOT_NEWLINE) + b"]"
        self._scratch[start:end] = text
        try:
            return parse(self._grammar, self._scratch, [Range(self.point(start), self.point(end), start, end)])
        finally:
            self._scratch[start:end] = self._source[start:end]
