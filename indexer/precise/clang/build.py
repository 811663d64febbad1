"""Mapping a build that was configured in another folder, or on another machine, onto the laid-out commit."""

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
from .database import DATABASE_NAME, CompileCommand, absolute, read_database, with_response_files
from .flags import FORCED_INCLUDES, SEARCH_FOLDERS, Flags, is_unity, parsing_flags

HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".h++", ".H", ".inc", ".inl", ".ipp", ".tcc", ".tpp", ".def", ".moc")
OUTSIDE = ".anchorline-build"
"""Where a build folder that lay outside the repository is laid out."""

_ABSOLUTE_INCLUDE = re.compile(rb'^([ \t]*#[ \t]*include[ \t]*[<"])((?:/|[A-Za-z]:)[^>"\n]+)', re.MULTILINE)
_UNSEARCHED = frozenset({".git", "node_modules"})


def find_database(checkout: Path) -> Path | None:
    return next(filter(Path.is_file, (checkout / DATABASE_NAME, checkout / "build" / DATABASE_NAME)), None)


class ConfiguredBuild:
    """A compile database and the files beside it."""

    def __init__(self, database: Path, folder: Path, paths: Collection[str], *, uploaded: bool = False) -> None:
        """Read `database`. `folder` is a checkout or an unpacked bundle, and `paths` are the commit's."""
        self.database = database.resolve()
        self._folder = folder.resolve()
        self._uploaded = uploaded
        commands = read_database(self.database)
        self._root = _source_root(commands, paths, database.name)
        self._build_folder, self._build_files = self._find_build_folder(commands)
        self.response_files: dict[str, Path] = {}
        self.commands: list[tuple[CompileCommand, Flags]] = []
        for command in commands:
            if self.relative_path(command.file):
                flags = parsing_flags(with_response_files(command, self._read_response_file))
                if flags.language:
                    self.commands.append((command, flags))

    def relative_path(self, path: str) -> str | None:
        """Return where a path of the build lies in the laid-out commit, or None for a system path."""
        if (inside := _below(self._root, path)) is not None:
            return inside
        if self._build_folder and (inside := _below(self._build_folder, path)) is not None:
            return posixpath.join(OUTSIDE, posixpath.basename(self._build_folder), inside).rstrip("/")
        return None

    def database_path(self) -> str:
        """Return where a bundle must hold the database for the build folder to be found again."""
        folder = self.relative_path(self._build_folder) if self._build_folder else ""
        return posixpath.join(folder or "", DATABASE_NAME)

    def generated_files(self, tracked: Collection[str]) -> dict[str, Path]:
        """Return the untracked headers and sources that the commands can reach, by relative path."""
        found: dict[str, Path] = {}
        for path in self._reachable():
            relative = self.relative_path(path)
            if relative and relative not in tracked and (file := self._on_disk(path)) and file.is_file():
                found[relative] = file
                if len(found) > limits.UPLOAD_FILES:
                    raise LimitExceeded(f"The build has more than {limits.UPLOAD_FILES:,} generated files.")
        return found

    def read_generated(self, file: Path, root: Path) -> bytes:
        """Return a generated file's content, with its absolute includes redirected below `root`.

        CMake's precompiled headers and unity sources include by absolute path.
        """

        def moved(include: re.Match[bytes]) -> bytes:
            relative = self.relative_path(absolute("/", os.fsdecode(include[2])))
            return include[1] + os.fsencode(root / relative) if relative else include[0]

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
            return self._build_files / inside
        inside = _below(self._root, path)
        return None if inside is None else self._folder / inside

    def _read_response_file(self, path: str) -> bytes | None:
        file = self._on_disk(path) or (None if self._uploaded else Path(path))
        if not file or not file.is_file() or file.stat().st_size > limits.FILE_BYTES:
            return None
        if relative := self.relative_path(path):
            self.response_files[relative] = file
        return file.read_bytes()

    def _find_build_folder(self, commands: list[CompileCommand]) -> tuple[str, Path]:
        """Return the folder that the build ran in, and where its files are on this machine.

        The first is empty if the build's files came along with the repository's root.
        """
        beside = self.database.parent
        common = PurePosixPath(posixpath.commonpath([command.directory for command in commands] or ["/"]))
        candidates = [str(folder) for folder in (common, *common.parents) if _below(str(folder), self._root) is None]
        if not candidates:
            return "", beside
        inside = _below(self._root, candidates[0])
        is_laid_outside = beside.is_relative_to(self._folder / OUTSIDE)
        if inside is not None and not is_laid_outside and (self._folder / inside).is_dir():
            return "", beside
        if inside is None and not self._uploaded:
            for folder in candidates:
                if os.path.isfile(f"{folder}/{DATABASE_NAME}"):
                    return folder, Path(folder)
        namesakes = (folder for folder in candidates if posixpath.basename(folder) == beside.name)
        return next(namesakes, candidates[0]), beside


def _source_root(commands: list[CompileCommand], paths: Collection[str], name: str) -> str:
    """Return the folder below which most of the compiled files have the path of a tracked file."""
    votes = Counter(_roots({command.file for command in commands}, paths))
    votes = votes or Counter(_roots_of_unity_build(commands, paths))
    if not votes:
        example = f", such as {commands[0].file}," if commands else ""
        raise InvalidInput(
            f"None of the files that {name} compiles{example} is in this commit.",
            "Use the compile database of this repository, and commit the sources.",
        )
    return max(votes, key=lambda root: (votes[root], -len(root)))


def _roots_of_unity_build(commands: list[CompileCommand], paths: Collection[str]) -> Iterator[str]:
    """Yield the possible roots of a unity build, which names no tracked file but does name tracked folders."""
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
    """Return `path` relative to `folder`, or None if it lies outside."""
    start = folder.rstrip("/") + "/"
    return path[len(start) :] if path.startswith(start) else "" if path == folder else None
