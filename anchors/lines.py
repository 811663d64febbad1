"""Following files and ranges of lines by their text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from rapidfuzz.distance import Indel

from .similarity import LONGEST_ALIGNED, sequence_similarity
from .source_files import SourceFile

_SAME_TEXT = 0.5
# Text shorter than this turns up anywhere by chance.
_DISTINCTIVE_CHARS = 20
_WORD = re.compile(r"\w+|\S")


def follow_range(old: SourceFile, new: SourceFile, first: int, last: int) -> tuple[int, int] | None:
    """Return where the lines, or what replaced them, are in the next version of their file."""
    before, after = _lines(old.text), _lines(new.text)
    wanted = before[first - 1 : last]
    ranges = list(_occurrences(wanted, after))
    if len(ranges) == 1 and len(list(_occurrences(wanted, before))) == 1 and is_distinctive(wanted):
        return ranges[0]
    kept: list[int] = []
    for old_start, old_end, new_start, new_end in _blocks(before, after):
        low, high = max(old_start, first - 1), min(old_end, last)
        if before[old_start:old_end] == after[new_start:new_end]:
            kept += range(new_start + low - old_start, new_start + high - old_start)
        elif low < high:
            kept += _replacement(
                before[old_start:low], before[low:high], before[high:old_end], after[new_start:new_end], new_start
            )
    kept = [line for line in kept if after[line] or not any(wanted)]
    return (min(kept) + 1, max(kept) + 1) if kept else None


def find_range(text: str, file: SourceFile) -> list[tuple[int, int]]:
    """Return the first and last line of each occurrence of `text`, ignoring indentation."""
    return list(_occurrences(_lines(text), _lines(file.text)))


def is_distinctive(lines: Sequence[str]) -> bool:
    return sum(map(len, lines)) >= _DISTINCTIVE_CHARS


def text_similarity(old: str, new: str) -> float:
    return sequence_similarity(_WORD.findall(old), _WORD.findall(new))


def _occurrences(wanted: list[str], lines: list[str]) -> Iterator[tuple[int, int]]:
    for index, line in enumerate(lines if wanted else ()):
        if line == wanted[0] and lines[index : index + len(wanted)] == wanted:
            yield index + 1, index + len(wanted)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.removesuffix("\n").split("\n")]


def _blocks(before: list[str], after: list[str]) -> Iterator[tuple[int, int, int, int]]:
    """Yield the old and new bounds of the differing and the equal stretches, in turn."""
    old_end = new_end = 0
    for old_start, new_start, size in Indel.opcodes(before, after).as_matching_blocks():
        yield old_end, old_start, new_end, new_start
        old_end, new_end = old_start + size, new_start + size
        yield old_start, old_end, new_start, new_end


def _replacement(above: list[str], wanted: list[str], below: list[str], after: list[str], offset: int) -> list[int]:
    """Return lines of `after` that span the words of `wanted`. Comparing words sees through wrapping and joining."""
    start, words = len(_WORD.findall("\n".join(above))), _WORD.findall("\n".join(wanted))
    before = _WORD.findall("\n".join([*above, *wanted, *below]))[:LONGEST_ALIGNED]
    placed = [(word, line) for line, text in enumerate(after) for word in _WORD.findall(text)][:LONGEST_ALIGNED]
    lines = [
        placed[new_start + step][1]
        for old_start, new_start, size in Indel.opcodes(before, [word for word, _ in placed]).as_matching_blocks()
        for step in range(size)
        if start <= old_start + step < start + len(words)
    ]
    if len(above + wanted + below) == len(after) and len(lines) < len(words):
        return list(range(offset + len(above), offset + len(above) + len(wanted)))
    if len(lines) < _SAME_TEXT * len(words) or not lines:
        return []
    # Closing brackets that a formatter put on lines of their own.
    last = lines[-1]
    while not below and last + 1 < len(after) and not re.search(r"\w", after[last + 1]):
        last += 1
    return [offset + lines[0], offset + last]
