"""Keeps each unit's result for as long as its flags and everything that it read stay the same."""

from __future__ import annotations

import os
from collections import defaultdict
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Self

from ..layout import LINK, Layout, laid_out
from ..storage import digest, file_stamp, load, save
from .results import UnitInputs, UnitResult
from .units import Unit, paths_by_name

_VERSIONS_KEPT = 3
"""Of one unit, so that branches which take turns do not undo each other's work."""


class UnitCache:
    """A result's file is named `KEY-STAMP`, after the unit and after what it read."""

    def __init__(self, folder: Path, layout: Layout) -> None:
        self.layout = layout
        self._folder = folder / "units"
        self._stamps = layout.stamps
        self._by_name = paths_by_name(layout.stamps)
        self._system_stamp = cache(file_stamp)
        self._files: dict[str, list[Path]] = defaultdict(list)

    def load(self) -> Self:
        """Call it before `get` and `prune`, when no other process is writing."""
        for file in sorted(self._folder.glob("*"), key=os.path.getmtime, reverse=True):
            self._files[file.name.partition("-")[0]].append(file)
        return self

    def get(self, unit: Unit) -> UnitResult | None:
        for file in self._files[_key(unit)]:
            if (result := load(file, UnitResult)) and file.name.endswith(self._stamp(result.inputs)):
                file.touch()
                return result
        return None

    def put(self, unit: Unit, result: UnitResult) -> None:
        save(self._folder / f"{_key(unit)}-{self._stamp(result.inputs)}", result)

    def prune(self, units: list[Unit]) -> None:
        """Units that this commit lacks may be another branch's, so as many of them are kept as it has units."""
        current = {_key(unit) for unit in units}
        others = [key for key in self._files if key not in current]
        dropped = set(others[len(current) :])
        for key, files in self._files.items():
            for file in files[0 if key in dropped else _VERSIONS_KEPT :]:
                file.unlink(missing_ok=True)

    def _stamp(self, inputs: UnitInputs) -> str:
        return digest(
            (
                [self._stamps.get(path) for path in inputs.files],
                [self._system_stamp(path) for path in inputs.system_files],
                [self._rivals(name) for name in inputs.names],
            )
        )

    def _rivals(self, name: str) -> list[tuple[str, str]]:
        """A link counts with its target, because the unit lists only the file that it led to."""
        paths = self._by_name.get(name, ())
        return [(path, self._stamps[path] if self._stamps[path].startswith(LINK) else "") for path in paths]


@lru_cache(maxsize=1)
def cache_for_writing(folder: Path, layout_digest: str) -> UnitCache:
    """Made once in each process. The digest only tells one layout of the folder from the next."""
    return UnitCache(folder, laid_out(folder))


def _key(unit: Unit) -> str:
    return digest((_version(), unit))


@cache
def _version() -> str:
    """Narrower than the indexer's, so that an upgrade of another language does not compile everything again."""
    return digest([version("libclang"), *(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))])
