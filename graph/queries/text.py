"""The text of an indexed commit: the lines of its files, and a search through them."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ...core import limits
from ...core.code import SkipReason, Symbol
from ...core.errors import InvalidInput, LimitExceeded
from ...indexer.git.objects import GitObjects
from ...indexer.text import clean_source
from ..store.view import FileInfo, GraphView, innermost_first

# A file that could not be parsed is still text.
READABLE = (None, SkipReason.TOO_DEEP, SkipReason.TIMED_OUT, SkipReason.CRASHED)


class LineMatch(NamedTuple):
    path: str
    line: int
    text: str


def read_sources(objects: GitObjects, files: Sequence[FileInfo]) -> Iterator[tuple[str, bytes]]:
    """Yield the path and the normalised source of each file that is text."""
    readable = [file for file in files if file.skipped in READABLE]
    for file, (_, content) in zip(readable, objects.blobs(file.blob for file in readable), strict=True):
        if content is not None and (source := clean_source(content)) is not None:
            yield file.path, source


def lines_of(objects: GitObjects, files: Sequence[FileInfo]) -> Iterator[tuple[str, list[str]]]:
    return ((path, split_lines(source)) for path, source in read_sources(objects, files))


def split_lines(source: bytes) -> list[str]:
    return source.decode(errors="replace").split("\n")


def compile_pattern(pattern: str, *, fixed: bool, ignore_case: bool) -> Any:
    """Compile a pattern with RE2, whose time is linear in the text whatever the pattern."""
    import re2

    options = re2.Options()
    options.log_errors = False
    options.never_nl = options.never_capture = True
    options.case_sensitive = not ignore_case
    try:
        return re2.compile(f"(?m){re2.escape(pattern) if fixed else pattern}".encode(errors="replace"), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        hint = "Add --fixed-strings to look for the text as it is."
        raise InvalidInput(f"The pattern is not a regular expression: {reason.replace('(?m)', '')}.", hint) from None


def files_under(view: GraphView, patterns: Sequence[str]) -> list[FileInfo]:
    """Return the files that match patterns as in .gitignore, in the order for listing. No pattern means every file."""
    accept = _path_filter(patterns)
    files = [file for path, file in view.files.items() if accept(path)]
    return sorted(files, key=lambda file: file.path in view.listed_last)


def matching_lines(objects: GitObjects, files: Sequence[FileInfo], pattern: Any) -> Iterator[LineMatch]:
    """Yield the lines that match, reading only as many files as the consumer needs."""
    deadline = time.monotonic() + limits.QUERY_SECONDS
    for path, source in read_sources(objects, files):
        position, line = 0, 1
        while position < len(source) and (found := pattern.search(source, position)):
            _check_time(deadline)
            start = source.rfind(b"\n", 0, found.start()) + 1
            if start == len(source):
                break
            end = source.find(b"\n", found.start())
            end = len(source) if end < 0 else end
            line += source.count(b"\n", position, start)
            yield LineMatch(path, line, excerpt(source[start:end], found.start() - start))
            position, line = end + 1, line + 1
        _check_time(deadline)


def symbols_around(view: GraphView, matches: Sequence[LineMatch]) -> Iterator[Symbol | None]:
    """Yield the innermost symbol around each match."""
    for path, group in groupby(matches, lambda match: match.path):
        owners: dict[int, Symbol] = {}
        for symbol in sorted(view.symbols(path), key=innermost_first, reverse=True):
            owners |= dict.fromkeys(range(symbol.start_line, symbol.end_line + 1), symbol)
        yield from (owners.get(match.line) for match in group)


def _check_time(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise LimitExceeded(f"The search took more than {limits.QUERY_SECONDS} seconds.", "Name the paths to look in.")


def _path_filter(patterns: Sequence[str]) -> Callable[[str], bool]:
    if not patterns:
        return lambda path: True
    from pathspec import GitIgnoreSpec

    everything = ["*"] if all(pattern.startswith("!") for pattern in patterns) else []
    try:
        return GitIgnoreSpec.from_lines([*everything, *patterns]).match_file
    except ValueError as error:
        raise InvalidInput(f"A path pattern is not valid: {error}") from None


def excerpt(line: bytes, match: int) -> str:
    """Return a line, or of a very long one the part around the byte offset `match`."""
    text = line.decode(errors="replace")
    if len(text) <= limits.SHOWN_LINE_CHARS:
        return text
    start = max(0, len(line[:match].decode(errors="replace")) - limits.SHOWN_LINE_CHARS // 4)
    end = start + limits.SHOWN_LINE_CHARS
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
