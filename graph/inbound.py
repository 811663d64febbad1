"""The edges of a snapshot that end at one target, as the two columns of numbers that Kùzu holds.

A place is a line and a column. A source is a file's number, the origin's position in that file, and a tag for the rest.
A function may have tens of thousands of callers, so they become `Link`s only as far as an answer needs them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import product

from msgspec.structs import replace

from ..core.code import EdgeKind, FileGraph, Pass
from .records import Link, positions_of

_TAGS = list(product(EdgeKind, (True, False), Pass, (True, False)))
_TAG_OF = {tag: number for number, tag in enumerate(_TAGS)}
_TAGS_OF_KIND = {kind: {number for number, tag in enumerate(_TAGS) if tag[0] is kind} for kind in EdgeKind}
_TAGS_SAMPLED = 100


def rows_of(number: int, file: FileGraph, keys: Mapping[str, str]) -> str:
    """As CSV: each edge's target by its key, the file's number, the place and the source."""
    positions, own, between = positions_of(file), number << 32, f",{number},"
    rows = [
        f"{keys[e.target]}{between}{e.line << 32 | e.column},"
        f"{own | positions[e.origin] << 8 | _TAG_OF[e.kind, e.certain, e.source, e.pinned]}\n"
        for e in file.edges
    ]
    return "".join(rows)


class Inbound:
    __slots__ = ("_paths", "_places", "_sources", "target")

    def __init__(
        self, target: str, places: Sequence[int], sources: Sequence[int], paths: Mapping[int, str] | Sequence[str]
    ) -> None:
        self.target = target
        self._places = places
        self._sources = sources
        self._paths = paths

    def __len__(self) -> int:
        return len(self._places)

    def links(self, kind: EdgeKind | None = None) -> list[Link]:
        rows = zip(self._places, self._sources, strict=True)
        if kind is None:
            return self._links(rows)
        tags = _TAGS_OF_KIND[kind]
        return self._links([row for row in rows if row[1] & 0xFF in tags])

    def thinned(
        self, first: int, spared: Collection[str], in_order: Callable[[Iterable[str]], list[str]]
    ) -> list[Link]:
        """Of the files whose links are all of the commonest sort, those past the `first` sites share one link.

        That link's `copies` is their number of sites. Every link of a `spared` path is kept.
        """
        places, sources, paths = self._places, self._sources, self._paths
        common = Counter(source & 0xFF for source in sources[:: len(sources) // _TAGS_SAMPLED + 1]).most_common(1)[0][0]
        mixed = {source >> 32 for source in sources if source & 0xFF != common}
        files = [source >> 32 for source in sources]
        plain = {path: file for file in set(files) - mixed if (path := paths[file]) not in spared}
        # Each file has a site at least.
        later = [plain[path] for path in in_order(plain)[first:]]
        if not later:
            return self.links()
        merged = set(later)
        sites = {file << 64 | place for file, place in zip(files, places, strict=True) if file in merged}
        kept = [(places[index], sources[index]) for index, file in enumerate(files) if file not in merged]
        standing_in = files.index(later[0])
        *links, last = self._links([*kept, (places[standing_in], sources[standing_in])])
        return [*links, replace(last, copies=len(sites))]

    def _links(self, rows: Iterable[tuple[int, int]]) -> list[Link]:
        target, paths = self.target, self._paths
        return [
            Link(target, paths[at >> 32], place >> 32, place & 0xFFFFFFFF, at >> 8 & 0xFFFFFF, *_TAGS[at & 0xFF])
            for place, at in rows
        ]
