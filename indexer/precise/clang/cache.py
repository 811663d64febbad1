"""The results of parsed units, kept for as long as a unit's flags and everything that it read stay the same."""

from __future__ import annotations

import os
from collections import defaultdict
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Self

from ..layout import LINK, LaidOutTree, laid_out
from ..storage import digest, load, save
from .units import TranslationUnit, UnitInputs, UnitResult, paths_by_name

_VERSIONS_KEPT = 3
"""How many results of one unit are kept, so that alternating branches do not undo each other's work."""


class UnitCache:
    """A folder of results. Each file is named `KEY-STAMP`, after the unit and after what it read."""

    def __init__(self, folder: Path, layout: LaidOutTree) -> None:
        self.layout = layout
        self._folder = folder / "units"
        self._stamps = layout.stamps
        self._by_name = paths_by_name(layout.stamps)
        self._system_stamp = cache(_system_file_stamp)
        self._files: dict[str, list[Path]] = defaultdict(list)

    def load(self) -> Self:
        """List the stored results. Call this before `get` and `prune`, when no other process is writing."""
        for file in sorted(self._folder.glob("*"), key=os.path.getmtime, reverse=True):
            self._files[file.name.partition("-")[0]].append(file)
        return self

    def get(self, unit: TranslationUnit) -> UnitResult | None:
        for file in self._files[_key(unit)]:
            if (result := load(file, UnitResult)) and file.name.endswith(self._stamp(result.inputs)):
                file.touch()
                return result
        return None

    def put(self, unit: TranslationUnit, result: UnitResult) -> None:
        save(self._folder / f"{_key(unit)}-{self._stamp(result.inputs)}", result)

    def prune(self, units: list[TranslationUnit]) -> None:
        """Delete old results. Units that the commit lacks may be another branch's, so `len(units)` of them stay."""
        current = {_key(unit) for unit in units}
        others = [key for key in self._files if key not in current]
        dropped = set(others[len(current) :])
        for key, files in self._files.items():
            for file in files[0 if key in dropped else _VERSIONS_KEPT :]:
                file.unlink(missing_ok=True)

    def _stamp(self, inputs: UnitInputs) -> str:
        files = [self._stamps.get(path) for path in inputs.files]
        system_files = [self._system_stamp(path) for path in inputs.system_files]
        return digest((files, system_files, [self._namesakes(name) for name in inputs.names]))

    def _namesakes(self, name: str) -> list[tuple[str, str]]:
        """Return the files called `name`. A link comes with its target, since a unit lists only where it led."""
        paths = self._by_name.get(name, ())
        return [(path, self._stamps[path] if self._stamps[path].startswith(LINK) else "") for path in paths]


@lru_cache(maxsize=1)
def cache_for_writing(folder: Path, layout_digest: str) -> UnitCache:
    """Return this process's cache for `folder`. `layout_digest` only tells one state of it from the next."""
    return UnitCache(folder, laid_out(folder))


def _key(unit: TranslationUnit) -> str:
    return digest((_version(), unit))


@cache
def _version() -> str:
    """Return a digest of this pass alone, so that an upgrade of anything else does not compile everything again."""
    return digest([version("libclang"), *(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))])


def _system_file_stamp(file: str) -> str:
    """Return a text that changes when the file does, or an empty string if there is no file."""
    try:
        about = os.stat(file)
    except OSError:
        return ""
    return f"{about.st_size}:{about.st_mtime_ns}"
