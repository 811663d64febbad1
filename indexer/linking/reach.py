"""Which modules each module reaches through wildcard imports or exports."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Generic, TypeVar

Module = TypeVar("Module", bound=Hashable)


class Reach(Generic[Module]):
    """The closure of a graph of wildcards. A set of modules is an integer, with a bit for each."""

    def __init__(self, sources: Mapping[Module, Sequence[Module]], closed: Collection[Module] = ()) -> None:
        """`closed` holds the modules that do not pass on what they reach."""
        self.sources = sources
        self.modules = list(dict.fromkeys(source for found in sources.values() for source in found))
        self.bits = {module: 1 << position for position, module in enumerate(self.modules)}
        self.passed_on = dict(self.bits)
        """Each module itself, with those that it passes on."""
        self.reached = dict.fromkeys(sources, 0)
        self._close(closed)

    def modules_in(self, bits: int) -> list[Module]:
        found = []
        while bits:
            found.append(self.modules[bits.bit_length() - 1])
            bits ^= self.bits[found[-1]]
        return found[::-1]

    def _close(self, closed: Collection[Module]) -> None:
        """Fill in what each module reaches. Sources come before their importers, so only a cycle needs more rounds."""
        order, is_changing = self._sources_first(), True
        while is_changing:
            is_changing = False
            for module in order:
                reached = 0
                for source in self.sources[module]:
                    reached |= self.passed_on[source]
                is_changing |= reached != self.reached[module]
                self.reached[module] = reached
                if module in self.bits and module not in closed:
                    self.passed_on[module] |= reached

    def _sources_first(self) -> list[Module]:
        order: list[Module] = []
        pending, seen = [(module, False) for module in self.sources], set()
        while pending:
            module, is_done = pending.pop()
            if is_done:
                order.append(module)
            elif module not in seen and module in self.sources:
                seen.add(module)
                pending += [(module, True), *((source, False) for source in self.sources[module])]
        return order
