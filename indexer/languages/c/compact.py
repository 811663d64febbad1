"""A file's code without its long blank stretches.

Once comments, directives and bodies are blanked, nine tenths of a C file is space. Neither the patterns that disguise
macros nor the parser need to walk over it.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import accumulate

from tree_sitter import Range

from .directives import Preprocessed, Span
from .disguises import Disguises, disguise_macros

_GAP = re.compile(rb"\n[ \t\n]{80,}+")
# Kept at both ends of a gap, where line breaks and indents tell what a macro is.
_MARGIN = 8
# The parser goes through its ranges one by one, for each word.
_MOST_RANGES = 500


class Compact:
    def __init__(self, code: bytearray) -> None:
        ends = [0, *(at for gap in _GAP.finditer(code) for at in (gap.start() + _MARGIN, gap.end() - _MARGIN))]
        self._kept: list[Span] = list(zip(ends[::2], [*ends[1::2], len(code)], strict=True))
        self._starts = [0, *accumulate(end - start for start, end in self._kept[:-1])]
        self.code = bytearray().join([code[start:end] for start, end in self._kept])

    def disguise(self, file: Preprocessed) -> Disguises:
        """As `disguise_macros` does to the whole file."""
        short, place = Preprocessed(b"", self.code), self._place
        made = disguise_macros(short, False)
        for (start, end), at in zip(self._kept, self._starts, strict=True):
            file.code[start:end] = self.code[at : at + end - start]
        file.set_aside += ((place(start), place(end)) for start, end in short.set_aside)
        functions = {place(start): (place(name), place(end)) for start, (name, end) in made.functions.items()}
        return Disguises(functions, [(place(start), place(end)) for start, end in made.loops], made.opens_namespace)

    def ranges(self, line_starts: list[int]) -> list[Range]:
        def point(offset: int) -> tuple[int, int]:
            row = bisect_right(line_starts, offset) - 1
            return row, offset - line_starts[row]

        kept = self._kept
        if len(kept) > _MOST_RANGES:
            kept = [*kept[:_MOST_RANGES], (kept[_MOST_RANGES][0], kept[-1][1])]
        return [Range(point(start), point(end), start, end) for start, end in kept]

    def _place(self, offset: int) -> int:
        index = bisect_right(self._starts, offset) - 1
        return self._kept[index][0] + offset - self._starts[index]
