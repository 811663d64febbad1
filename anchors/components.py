"""Reading a stretch of a Vue, Svelte or Astro component as `Code`: its markup, its styles and the code in both."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain

from tree_sitter import Tree

from ..indexer.languages import all_languages
from ..indexer.languages.components.markup import CODE_ROLES, Piece, PieceParser, Role, Script
from ..indexer.languages.components.scanners import scan
from ..indexer.languages.spec import Language
from ..indexer.languages.token_rules import token_rules
from .code import STRING, Code
from .reading import read_code

_TEXT_WORD = re.compile(rb"\S+")
_STYLE_WORD = re.compile(
    rb"""(?P<idle>/\*.*?(?:\*/|\Z)|(?<!\S)//[^\n]*|;(?=\s*(?:\}|\Z)))|(?P<string>"[^"\n]*"|'[^'\n]*')"""
    rb"""|(?P<number>(?<![\w#.-])-?\d*\.\d+)|(?P<colour>\#[\da-fA-F]{3,8}(?=\s*[;,)}!]))"""
    # In a selector, the space before a colon means a descendant.
    rb"""|(?P<descendant>(?<=[\w)\]*]\s):(?=[\w:]))|[^\s{}()\[\];:,>+~/*="'!]+|\S""",
    re.DOTALL,
)


class ComponentFile:
    """One component, with the tree of its scripts."""

    def __init__(self, language: Language, source: bytes, scripts: Tree) -> None:
        self._source, self._scripts = source, scripts
        self._rules = token_rules(language)
        self._markup = scan(language, source)
        self._parser = PieceParser(source, all_languages()[self._markup.script_language].grammar)

    def script_around(self, span: range) -> Script | None:
        """Return the script that holds all of `span`, apart from white space."""
        end = span.start + len(self._source[span.start : span.stop].rstrip())
        scripts = self._markup.scripts
        return next((script for script in scripts if script.code.start <= span.start and end <= script.code.stop), None)

    def code(self, span: range, name_start: int, body_start: int) -> Code:
        parts = [
            (stretch.start, order, piece, stretch)
            for order, piece in enumerate(self._markup.pieces)
            if piece.start < span.stop and (piece.end > span.start or piece.start == span.start)
            for stretch in _stretches(piece, span)
        ]
        code, trees = Code(), dict[int, Tree]()
        # Pieces are in order already, except that elements interrupt the expression that holds them.
        for _, order, piece, stretch in sorted(parts) if any(part[2].holes for part in parts) else parts:
            if piece.role not in CODE_ROLES:
                self._add_markup(code, piece, stretch)
                continue
            if order not in trees:
                trees[order] = self._scripts if piece.role is Role.SCRIPT else self._parser.parse(piece)
            _extend(code, read_code(trees[order].root_node, self._source, self._rules, stretch, -1, 0))
        code.name_index = code.starts.index(name_start) if name_start in code.starts else -1
        code.body_index = bisect_left(code.starts, body_start)
        return code

    def _add_markup(self, code: Code, piece: Piece, stretch: range) -> None:
        written = self._source[stretch.start : stretch.stop].decode(errors="replace")
        if piece.role is Role.COMMENT:
            code.comments.append(written)
        elif piece.role is Role.WORD:
            _add(code, stretch.start, piece.word, piece.word)
        elif piece.role is Role.VALUE:
            _add(code, stretch.start, STRING + STRING + written, written)
        else:
            pattern = _STYLE_WORD if piece.role is Role.STYLE else _TEXT_WORD
            for found in pattern.finditer(self._source, stretch.start, stretch.stop):
                written = found[0].decode(errors="replace")
                if found.lastgroup != "idle":
                    _add(code, found.start(), _normal_form(written, found.lastgroup), written)


def _stretches(piece: Piece, span: range) -> Iterator[range]:
    """Yield the parts of a piece that lie in `span` and in none of its holes."""
    bounds = [piece.start, *chain.from_iterable((hole.start, hole.stop) for hole in piece.holes), piece.end]
    for start, stop in zip(bounds[::2], bounds[1::2], strict=True):
        stretch = range(max(start, span.start), min(stop, span.stop))
        if stretch or piece.role is Role.WORD:
            yield stretch


def _normal_form(written: str, kind: str | None) -> str:
    match kind:
        case "string":
            return STRING + STRING + written[1:-1]
        case "number":
            return repr(float(written)).removesuffix(".0")
        case "colour":
            return written.lower()
        case "descendant":
            return " :"
    return written


def _add(code: Code, start: int, word: str, written: str) -> None:
    code.words.append(word)
    code.written.append(written)
    code.kinds.append("text")
    code.starts.append(start)


def _extend(code: Code, more: Code) -> None:
    before = len(code.words)
    code.shape += [(kind, before + first, before + last) for kind, first, last in more.shape]
    code.words += more.words
    code.written += more.written
    code.kinds += more.kinds
    code.starts += more.starts
    code.comments += more.comments
    code.broken |= more.broken
