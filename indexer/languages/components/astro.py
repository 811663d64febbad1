"""The scanner of Astro's components."""

from __future__ import annotations

from ....core import limits
from ....core.code import SkipReason
from ....core.patterns import regex
from ...extraction.parsing import Unparsable
from .code_spans import closing_brace, closing_fence, starts_element
from .markup import Markup, Piece, Role, Script
from .scanning import Element, Scanner

_FRONTMATTER = regex(rb"(?:\s|<!--(?s:.*?)-->)*+(---)")
_NOT_SPACE = regex(rb"\S")


class AstroScanner(Scanner):
    """Frontmatter, and expressions that hold elements."""

    default_script_language = "ts"
    raw_attribute = "is:raw"

    def scan(self) -> Markup:
        if opening := _FRONTMATTER.match(self.source):
            start, end = opening.end(), closing_fence(self.source, opening.end())
            self.position = min(end + len(opening[1]), len(self.source))
            self.markup.scripts.append(Script(range(start, end), range(opening.start(1), self.position), "ts"))
            self.add_word("---", *opening.span(1))
            self.add(Role.SCRIPT, start, end)
            self.add_word("---", end, self.position)
        return super().scan()

    def read_braces(self, role: Role = Role.EXPRESSION) -> None:
        start = self.position
        self.add_word("{", start, start + 1)
        self.markup.pieces.append(piece := Piece(role, start + 1, start + 1))

        def skip_elements(first: int) -> int:
            piece.holes.append(range(first, self._read_elements(first)))
            return self.position

        piece.end = closing_brace(self.source, start + 1, skip_elements)
        self.close_braces(start, piece.end)

    def read_value(self, element: Element, name: str, role: Role = Role.EXPRESSION) -> None:
        if self.source.startswith(b"`", start := self.position):
            self.position = min(self.find(b"`", start + 1) + 1, len(self.source))
            self.add_word("{", start, start)
            self.add(role, start, self.position)
            self.add_word("}", self.position, self.position)
        else:
            super().read_value(element, name, role)

    def add_script(self, element: Element, code: range) -> bool:
        if is_added := super().add_script(element, code):
            self.markup.scripts[-1].is_apart = True
        return is_added

    def _read_elements(self, start: int) -> int:
        """Read the elements that stand side by side at `start`, and return where they end."""
        depth = len(self.elements)
        if depth > limits.SYNTAX_DEPTH:
            raise Unparsable(SkipReason.TOO_DEEP)
        while starts_element(self.source, start):
            self.position = start
            self.step()
            while len(self.elements) > depth and self.position < len(self.source):
                self.step()
            following = _NOT_SPACE.search(self.source, self.position)
            start = following.start() if following else len(self.source)
        return self.position
