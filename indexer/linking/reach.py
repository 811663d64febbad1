"""Which modules each file reaches through wildcard imports or exports."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from .files import File


class Reach:
    """The closure of a graph of wildcards. A set of modules is an integer, with a bit for each."""

    def __init__(self, sources: Mapping[File, Sequence[File]], closed: Collection[File] = ()) -> None:
        """`closed` holds the modules that do not pass on what they reach."""
        self.sources = sources
        self.modules = list(dict.fromkeys(source for found in sources.values() for source in found))
        self.bits = {file: 1 << position for position, file in enumerate(self.modules)}
        self.passed_on = dict(self.bits)
        """Each module itself, with those that it passes on."""
        self.reached = dict.fromkeys(sources, 0)
        self._close(closed)

    def modules_in(self, bits: int) -> list[File]:
        found = []
        while bits:
            found.append(self.modules[bits.bit_length() - 1])
            bits ^= self.bits[found[-1]]
        return found[::-1]

    def _close(self, closed: Collection[File]) -> None:
        """Fill in what each file reaches. Sources come before their importers, so only a cycle needs more rounds."""
        order, is_changing = self._sources_first(), True
        while is_changing:
            is_changing = False
            for file in order:
                reached = 0
                for source in self.sources[file]:
                    reached |= self.passed_on[source]
                is_changing |= reached != self.reached[file]
                self.reached[file] = reached
                if file in self.bits and file not in closed:
                    self.passed_on[file] |= reached

    def _sources_first(self) -> list[File]:
        order: list[File] = []
        pending, seen = [(file, False) for file in self.sources], set()
        while pending:
            file, is_done = pending.pop()
            if is_done:
                order.append(file)
            elif file not in seen and file in self.sources:
                seen.add(file)
                pending += [(file, True), *((source, False) for source in self.sources[file])]
        return order
