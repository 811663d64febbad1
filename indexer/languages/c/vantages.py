"""Stand-ins for C files, from which an answer is worked out once for all the files of a part of the tree."""

from __future__ import annotations

from functools import lru_cache

from ...extraction.facts import Facts
from ...linking.files import File
from .platforms import build_of

_AREA_DEPTH = 2
_MOST_KEPT = 1_000


class Vantage(File):
    """An empty source file. It notes what would make the answer another for a real one."""

    def __init__(self, folder: str, name: str) -> None:
        super().__init__(folder + name, Facts())
        self.folder = folder
        """With its last slash."""
        self.names: set[str] = set()
        """Which a real file may define itself."""
        self.passed_over: set[str] = set()
        """The paths of namesakes that a real file may include, or lie nearer to."""


@lru_cache(maxsize=_MOST_KEPT)
def vantages(path: str) -> tuple[Vantage, Vantage]:
    """One for the file's part of the tree, such as `drivers/net/`, and one for its own folder."""
    folders, build = [f"{one}/" for one in path.split("/")[:-1]], build_of(path)
    name = "_".join(("<any>", *sorted(build.other_platforms), *["test"] * build.is_auxiliary)) + ".c"
    return _vantage("".join(folders[:_AREA_DEPTH]), name), _vantage("".join(folders), name)


_vantage = lru_cache(maxsize=_MOST_KEPT)(Vantage)
