"""Positions in a saved file, which is all that the server sees, carried over to an editor's buffer."""

from __future__ import annotations

import re
from bisect import bisect_right

from lsprotocol.types import Position, Range
from pygls.workspace import PositionCodec
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

_BOM = "\ufeff"


def split_lines(text: str) -> list[str]:
    """Split text as git and editors do. `str.splitlines` would also split at a form feed or U+2028."""
    return re.split(r"\r?\n" if "\n" in text else "\r", text.removeprefix(_BOM))


class Buffer:
    """An editor's text, compared with the saved file. Lines count from 0, and columns are in characters."""

    def __init__(self, text: str, saved: list[str], codec: PositionCodec) -> None:
        self.lines = split_lines(text)
        self.line_end = "\r\n" if "\r\n" in text else "\n"
        self._saved, self._codec = saved, codec
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._blocks = Levenshtein.opcodes(saved, self.lines, score_hint=1).as_list()

    @property
    def is_saved(self) -> bool:
        """Whether the texts are the same, but for the last line end, which an editor may add as it reads."""
        return "\n".join(self.lines).rstrip("\n") == "\n".join(self._saved).rstrip("\n")

    def line(self, saved_line: int) -> int:
        """Return where a saved line is now: itself, the most similar of its replacements, or what follows it."""
        saved_line = min(max(saved_line, 0), len(self._saved) - 1)
        index = bisect_right(self._blocks, saved_line, key=lambda block: block[2])
        tag, saved_start, _, start, _ = self._blocks[index]
        if tag == "equal":
            return start + saved_line - saved_start
        equal = [number for number, block in enumerate(self._blocks) if block[0] == "equal"]
        start = max((self._blocks[number][4] for number in equal if number < index), default=0)
        end = min((self._blocks[number][3] for number in equal if number > index), default=len(self.lines))
        closest = process.extractOne(
            self._saved[saved_line], self.lines[start:end], scorer=Levenshtein.normalized_similarity
        )
        return start + closest[2] if closest else min(start, len(self.lines) - 1)

    def find(self, saved_line: int, column: int, text: str) -> Range | None:
        """Return where the text at a saved position is now, or None if it or a character beside it was edited."""
        if not (0 <= saved_line < len(self._saved) and self._saved[saved_line].startswith(text, column)):
            return None
        line = self.line(saved_line)
        before, after = f"\n{self._saved[saved_line]}\n", f"\n{self.lines[line]}\n"
        pattern = f"(?={re.escape(before[column : column + len(text) + 2])})"
        old, new = ([match.start() for match in re.finditer(pattern, side)] for side in (before, after))
        if len(old) != len(new):
            return None
        column = new[old.index(column)]
        return Range(self.position(line, column), self.position(line, column + len(text)))

    def position(self, line: int, column: int) -> Position:
        """Return a position in the editor's units."""
        return Position(line, self._codec.client_num_units(("" if line else self._bom) + self.lines[line][:column]))

    def whole_line(self, line: int) -> Range:
        """Return the range of a line without its indentation."""
        text = self.lines[line]
        return Range(self.position(line, len(text) - len(text.lstrip())), self.position(line, len(text)))
