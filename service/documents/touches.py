"""Which mentioned names a diff may bear on. This parses, so it belongs in a child process."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rapidfuzz.distance import Indel

from ...indexer.languages import language_of
from ..staleness.ancestry import FileChange
from .codebase import Codebase, hashes_of
from .names.survivors import spellings
from .referents import is_compound
from .values.constants import BINDING_LINES, VALUE_KINDS, shared_in, uses_of

# Past this many, parsing the changed files costs more than it saves.
_FILES_PARSED = 50


def names_touched(codebase: Codebase, changes: Sequence[FileChange], names: Iterable[str], lost: set[str]) -> set[str]:
    """Return the names, paths and scripts whose findings the changes may alter. `lost` have findings now."""
    code = [change for change in changes if codebase.is_code(change.sides[0][0])]
    in_code = _words_touched(codebase, code)
    # Any edit to a file that still uses a lost name counts towards that use having lasted.
    of_lost = hashes_of(" ".join(name.rpartition(".")[2] for name in lost))
    in_code.update(*(of_lost.intersection(words) for words in codebase.words(c.sides[-1][1] for c in code).values()))
    in_paths = hashes_of(" ".join(change.sides[0][0] for change in changes if len(change.sides) == 1))

    def is_touched(name: str) -> bool:
        # A member depends on its class or its module too.
        parts = [hashes_of(part) for part in name.split(".")[-2:]] if "/" not in name else []
        # Code may read a key by another spelling.
        parts += map(hashes_of, spellings(name.rpartition(".")[2])) if parts and is_compound(name) else ()
        own = hashes_of(name.rstrip("/").rpartition("/")[2])
        # Code that names a lost path keeps it from being a finding.
        parts = parts or [hashes_of(name)]
        return own <= in_paths or any(part and (part <= in_code or part <= in_paths) for part in parts)

    return set(filter(is_touched, names))


def _words_touched(codebase: Codebase, changes: Sequence[FileChange]) -> set[int]:
    """Return the words of edited lines and of the definitions around them, or else all the words of a changed file."""
    edits = [change for change in changes if len(change.sides) == 2 and language_of(change.new_path)]
    edits = edits if len(edits) <= _FILES_PARSED else []
    words = codebase.words(blob for change in changes for _, blob in change.sides)
    parsed = {change for change in edits if words[change.old_blob] and words[change.new_blob]}
    whole = (words[blob] for change in changes if change not in parsed for _, blob in change.sides)
    edited = [text for edit in parsed for text in _edited(codebase, edit)]
    constants = (found for change in changes for found in _constants_edited(codebase, change, change in parsed))
    return set[int]().union(*whole, hashes_of(" ".join([*edited, *uses_of(codebase, constants)])))


def _constants_edited(codebase: Codebase, change: FileChange, is_parsed: bool) -> Iterator[tuple[str, str]]:
    """Yield the path and name of each constant whose value may differ. A passage about its users may state that."""
    if language_of(path := change.new_path):
        old, new = (codebase.text(blob).split("\n") if blob else [] for blob in (change.old_blob, change.new_blob))
        kept = set(old)
        yield from ((path, name) for name in shared_in({*new} - kept))
        for place in codebase.definitions([change[2:]])[change[2:]] if is_parsed else ():
            if place.kind in VALUE_KINDS and not kept.issuperset(new[place.start_line - 1 : place.end_line]):
                yield path, place.name


def _edited(codebase: Codebase, change: FileChange) -> Iterator[str]:
    """Yield the edited lines of a source file, and the names of the definitions that they are in, came or went."""
    lines = [codebase.text(blob).split("\n") for _, blob in change.sides]
    blocks = [block for block in Indel.opcodes(*lines) if block.tag != "equal"]
    spans = [(block.src_start, block.src_end) for block in blocks], [(b.dest_start, b.dest_end) for b in blocks]
    defined = codebase.definitions(change.sides)
    for side, own_lines, own_spans in zip(change.sides, lines, spans, strict=True):
        edited = bytearray(len(own_lines) + 1)
        for start, end in own_spans:
            yield from own_lines[max(start + 1 - BINDING_LINES, 0) : end]
            edited[start:end] = b"\1" * (end - start)
        yield from (place.name for place in defined[side] if 1 in edited[place.start_line - 1 : place.end_line])
    before, after = (Counter(place.qualified for place in defined[side]) for side in change.sides)
    yield from (before - after) + (after - before)
