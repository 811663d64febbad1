"""Maps a build that was configured in another folder, or on another machine, onto the laid-out commit."""

from __future__ import annotations

import os
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from ....core import limits
from ....core.errors import InvalidInput, LimitExceeded
from ...linking.layout import folders_above
from .database import DATABASE_NAME, Command, absolute, read_database, with_response_files
from .flags import FORCED_INCLUDES, SEARCH_FOLDERS, Flags, is_unity, parsing_flags

HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".h++", ".H", ".inc", ".inl", ".ipp", ".tcc", ".tpp", ".def", ".moc")
OUTSIDE = ".anchorline-build"
"""Where a build folder that lay outside the repository is laid out."""

_ABSOLUTE_INCLUDE = re.compile(rb'^([ \t]*#[ \t]*include[ \t]*[<"])((?:/|[A-Za-z]:)[^>"\n]+)', re.MULTILINE)
_UNSEARCHED = frozenset({".git", "node_modules"})


def find_database(checkout: Path) -> Path | None:
    return next(
        (file for file in (checkout / DATABASE_NAME, checkout / "build" / DATABASE_NAME) if file.is_file()), None
    )


class Build:
    """A compile database and the files beside it. A *place* is a path from the root of the laid-out commit."""

    def __init__(self, database: Path, folder: Path, paths: Collection[str], *, uploaded: bool = False) -> None:
        """`folder` stands for the repository's root: a checkout, or an unpacked bundle. `paths` are the commit's."""
        self.database = database.resolve()
        self._folder = folder.resolve()
        self._uploaded = uploaded
        commands = read_database(self.database)
        self._root = _source_root(commands, paths, database.name)
        self._build_folder, self._build_home = self._find_build_folder(commands)
        self.response_files: dict[str, Path] = {}
        self.commands: list[tuple[Command, Flags]] = []
        for command in commands:
            if self.place(command.file):
                flags = parsing_flags(with_response_files(command, self._read_response_file))
                if flags.language:
                    self.commands.append((command, flags))

    def place(self, path: str) -> str | None:
        """None for a path of the system. The root's own place is empty."""
        if (inside := _below(self._root, path)) is not None:
            return inside
        if self._build_folder and (inside := _below(self._build_folder, path)) is not None:
            return posixpath.join(OUTSIDE, posixpath.basename(self._build_folder), inside).rstrip("/")
        return None

    def database_place(self) -> str:
        """Where a bundle must hold the database for the build folder to be found again."""
        folder = self.place(self._build_folder) if self._build_folder else ""
        return posixpath.join(folder or "", DATABASE_NAME)

    def generated_files(self, tracked: Collection[str]) -> dict[str, Path]:
        """The untracked headers and sources that the commands can reach, by place."""
        found: dict[str, Path] = {}
        for path in self._reachable():
            place = self.place(path)
            if place and place not in tracked and (file := self._on_disk(path)) and file.is_file():
                found[place] = file
                if len(found) > limits.UPLOAD_FILES:
                    raise LimitExceeded(f"The build has more than {limits.UPLOAD_FILES:,} generated files.")
        return found

    def read_generated(self, file: Path, root: Path) -> bytes:
        """CMake's precompiled headers and unity sources include by absolute path, which must lead below `root`."""

        def moved(include: re.Match[bytes]) -> bytes:
            place = self.place(absolute("/", os.fsdecode(include[2])))
            return include[1] + os.fsencode(root / place) if place else include[0]

        try:
            return _ABSOLUTE_INCLUDE.sub(moved, file.read_bytes())
        except OSError:
            return b""  # A build may be running.

    def _reachable(self) -> Iterator[str]:
        folders: set[str] = set()
        for command, flags in self.commands:
            yield command.file
            folders.add(posixpath.dirname(command.file))
            for flag, value in flags.paths:
                if flag in FORCED_INCLUDES:
                    yield absolute(command.directory, value)
                elif flag in SEARCH_FOLDERS:
                    folders.add(absolute(command.directory, value))
        walked: set[Path] = set()
        for folder in sorted(folders):
            if start := self._on_disk(folder):
                for current, inner, names in os.walk(start):
                    if Path(current) in walked:
                        inner.clear()
                        continue
                    walked.add(Path(current))
                    inner[:] = [name for name in inner if name not in _UNSEARCHED]
                    there = absolute(folder, os.path.relpath(current, start))
                    yield from (f"{there}/{name}" for name in names if name.endswith(HEADER_SUFFIXES))

    def _on_disk(self, path: str) -> Path | None:
        if self._build_folder and (inside := _below(self._build_folder, path)) is not None:
            return self._build_home / inside
        inside = _below(self._root, path)
        return None if inside is None else self._folder / inside

    def _read_response_file(self, path: str) -> bytes | None:
        file = self._on_disk(path) or (None if self._uploaded else Path(path))
        if not file or not file.is_file() or file.stat().st_size > limits.FILE_BYTES:
            return None
        if place := self.place(path):
            self.response_files[place] = file
        return file.read_bytes()

    def _find_build_folder(self, commands: list[Command]) -> tuple[str, Path]:
        """The folder that the build ran in and where its files are now, unless they came along with the root."""
        home = self.database.parent
        common = PurePosixPath(posixpath.commonpath([command.directory for command in commands] or ["/"]))
        candidates = [str(folder) for folder in (common, *common.parents) if _below(str(folder), self._root) is None]
        if not candidates:
            return "", home
        inside = _below(self._root, candidates[0])
        if inside is not None and not home.is_relative_to(self._folder / OUTSIDE) and (self._folder / inside).is_dir():
            return "", home
        if inside is None and not self._uploaded:
            for folder in candidates:
                if os.path.isfile(f"{folder}/{DATABASE_NAME}"):
                    return folder, Path(folder)
        return next((folder for folder in candidates if posixpath.basename(folder) == home.name), candidates[0]), home


def _source_root(commands: list[Command], paths: Collection[str], name: str) -> str:
    """The folder below which most of the compiled files have the path of a tracked file."""
    votes = Counter(_roots({command.file for command in commands}, paths))
    votes = votes or Counter(_roots_of_unity_build(commands, paths))
    if not votes:
        example = f", such as {commands[0].file}," if commands else ""
        raise InvalidInput(
            f"None of the files that {name} compiles{example} is in this commit.",
            "Use the compile database of this repository, and commit the sources.",
        )
    return max(votes, key=lambda root: (votes[root], -len(root)))


def _roots_of_unity_build(commands: list[Command], paths: Collection[str]) -> Iterator[str]:
    """It compiles no tracked file by name, but its flags name tracked folders."""
    folders = {folder for path in paths for folder in folders_above(path)} - {""}
    searched = {
        absolute(command.directory, value)
        for command in commands
        if is_unity(command.file)
        for _, value in parsing_flags(command).paths
    }
    return _roots(searched, folders)


def _roots(files: Collection[str], paths: Collection[str]) -> Iterator[str]:
    for file in files:
        parts = file.split("/")
        yield from ("/".join(parts[:cut]) or "/" for cut in range(1, len(parts)) if "/".join(parts[cut:]) in paths)


def _below(folder: str, path: str) -> str | None:
    start = folder.rstrip("/") + "/"
    return path[len(start) :] if path.startswith(start) else "" if path == folder else None
