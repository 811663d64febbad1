"""Parsing of a C or C++ file: which grammar reads it, and what is hidden from that grammar."""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from tree_sitter import Range, Tree

from ...extraction.parsing import parse
from . import CPP, C
from .macro_uses import MacroUses, rewrite_macro_uses
from .outline import BlankedSource, find_outline
from .preprocessor import Preprocessed, Span, blank
from .recovery import repaired_bodies, repaired_declarations

# A `.h` file may be either language. Each of these is an error in C.
_ONLY_CPP = re.compile(
    rb"\n[ \t]*+(?:(?:class|namespace) +\w[\w: ]*+\s*[{;]|namespace\s*\{|template ?<|using +\w+[ :]|virtual +[\w~]"
    rb"|(?:public|private|protected):|enum class |constexpr |explicit +\w+\()"
)
_QUALIFIED = re.compile(rb"::(?<=\w::)[A-Za-z_~]")
_ONLY_CPP_INSIDE = re.compile(_QUALIFIED.pattern + rb"|\) const\s*[{;]|const \w+ ?& ?\w*[,)]|>>>\(")
_PERHAPS_CPP = re.compile(rb"struct \w+\s*(?::|\{[^{}]*\)\s*\{)|&(?<=\w&) \w+[,()]")


_GAP = re.compile(rb"\n[ \t\n]{80,}+")
# Kept at both ends of a gap, where line breaks and indents tell what a macro is.
_MARGIN = 8
# The parser goes through its ranges one by one, for each word.
_MOST_RANGES = 500


class Parsed(NamedTuple):
    tree: Tree
    is_cpp: bool
    macro_uses: MacroUses
    outline: BlankedSource | None = None
    """What the tree leaves out, if it is partial."""


def parse_whole(file: Preprocessed, is_cpp: bool) -> Parsed:
    """Parse all of the file: as C++ if `is_cpp` says so or the code shows it, and otherwise as C."""
    code = file.code
    is_cpp = is_cpp or _is_only_cpp(code)
    uses, grammar = rewrite_macro_uses(file, is_cpp), (CPP if is_cpp else C).grammar
    tree = parse(grammar, bytes(code))
    if not is_cpp and tree.root_node.has_error and _PERHAPS_CPP.search(code):
        other = parse(CPP.grammar, bytes(code))
        if not other.root_node.has_error:
            return Parsed(other, True, uses)
    if is_cpp and tree.root_node.has_error:
        tree = repaired_declarations(tree, file)
    return Parsed(repaired_bodies(tree, grammar, file, set()), is_cpp, uses)


def parse_outline(file: Preprocessed, line_starts: list[int]) -> Parsed | None:
    """Parse only what the patterns of outline.py cannot read. If the file may be C++, leave it and return None."""
    if (b"::" in file.code and _QUALIFIED.search(file.code)) or b">>>(" in file.code:
        return None
    unparsed = len(file.unparsed)
    outline = find_outline(bytes(file.code), file.unparsed)
    for start, end in outline.spans():
        blank(file.code, start, end)
    compact = _CompactCode(file.code)
    if not _is_only_cpp(compact.code):
        uses = compact.rewrite_macro_uses(file)
        tree = parse(C.grammar, bytes(file.code), compact.ranges(line_starts))
        if not (tree.root_node.has_error and _PERHAPS_CPP.search(outline.code)):
            skipped = {block.opening + 1 for block in outline.blocks}
            return Parsed(repaired_bodies(tree, C.grammar, file, skipped), False, uses, outline)
    file.code[:] = outline.code
    del file.unparsed[unparsed:]
    return None


def _is_only_cpp(code: bytearray) -> bool:
    return bool(_ONLY_CPP.search(b"\n" + code) or _ONLY_CPP_INSIDE.search(code))


class _CompactCode:
    """A file's code without its long blank stretches.

    Once comments, directives and bodies are blanked, nine tenths of a C file is space, which patterns and the parser
    need not walk over.
    """

    def __init__(self, code: bytearray) -> None:
        ends = [0, *(at for gap in _GAP.finditer(code) for at in (gap.start() + _MARGIN, gap.end() - _MARGIN))]
        self._kept: list[Span] = list(zip(ends[::2], [*ends[1::2], len(code)], strict=True))
        self._starts = [0, *accumulate(end - start for start, end in self._kept[:-1])]
        self.code = bytearray().join([code[start:end] for start, end in self._kept])

    def rewrite_macro_uses(self, file: Preprocessed) -> MacroUses:
        """Rewrite the macro uses in the compact code, and copy the result back into `file`."""
        compact, moved = Preprocessed(b"", self.code), self._file_offset
        uses = rewrite_macro_uses(compact, False)
        for (start, end), at in zip(self._kept, self._starts, strict=True):
            file.code[start:end] = self.code[at : at + end - start]
        file.unparsed += ((moved(start), moved(end)) for start, end in compact.unparsed)
        functions = {moved(start): (moved(name), moved(end)) for start, (name, end) in uses.functions.items()}
        return MacroUses(functions, [(moved(start), moved(end)) for start, end in uses.calls], uses.opens_namespace)

    def ranges(self, line_starts: list[int]) -> list[Range]:
        def point(offset: int) -> tuple[int, int]:
            row = bisect_right(line_starts, offset) - 1
            return row, offset - line_starts[row]

        kept = self._kept
        if len(kept) > _MOST_RANGES:
            kept = [*kept[:_MOST_RANGES], (kept[_MOST_RANGES][0], kept[-1][1])]
        return [Range(point(start), point(end), start, end) for start, end in kept]

    def _file_offset(self, offset: int) -> int:
        index = bisect_right(self._starts, offset) - 1
        return self._kept[index][0] + offset - self._starts[index]
