"""Reading commits, trees and blobs from any repository, and telling commits of code from those of synced notes."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from ...core import limits
from ...core.errors import GitError, GitStalled, NotFound
from .command import as_lines, run_git
from .promisors import Promisors
from .remotes import MEMORY_BRANCH

SYMLINK = "120000"
SUBMODULE = "160000"
EXECUTABLE = "100755"

SYNC_EMAIL = "anchorline@localhost"

# People may have committed by hand on top of the last sync.
_COMMITS_READ = 20
_NOTES_FILE = re.compile(rb"[^/]+/[0-9a-f]{12}\.(?:jsonl|erased)")
_OBJECT_ID = re.compile(rb"(\^?)\b([0-9a-f]{40}(?:[0-9a-f]{24})?)\b")
_WALKING_COMMANDS = frozenset({"log", "rev-list", "pack-objects"})
_PATHS_IN_A_COMMAND = 200
_SIZES_AT_ONCE = 5_000
_BYTES_AT_ONCE = 16 * limits.MIB


class TreeEntry(NamedTuple):
    """The mode and object id of a tracked path."""

    mode: str
    blob: str

    @property
    def is_file(self) -> bool:
        return self.mode not in (SYMLINK, SUBMODULE)


class Submodule(Struct):
    """A submodule of a commit, or of one of its submodules."""

    folder: str
    """Its path from the outermost root."""
    pin: str
    """The commit at which it is read."""
    address: str = ""
    """The normal form of its URL, or an empty string if `.gitmodules` gives no valid one."""
    url: str = ""
    available: bool = False
    """Whether its files are in the host's tree."""
    third_party: bool = False
    """Whether its URL has another owner than the host's."""

    def holds(self, path: str) -> bool:
        return path.startswith(f"{self.folder}/")


@dataclass(frozen=True)
class GitObjects:
    """A reader of one repository's objects. It holds only a path, so it can be sent to a child process."""

    folder: Path

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Run git and return its output. If it fails in a partial mirror, fetch the trees that it reads and retry."""
        try:
            return run_git(self.folder, arguments, stdin=stdin)
        except GitError as error:
            if isinstance(error, GitStalled) or not self.is_partial:
                raise
        Promisors(self.folder).fetch_trees(self._commits_read(arguments, stdin))
        return run_git(self.folder, arguments, stdin=stdin)

    @property
    def is_partial(self) -> bool:
        """Whether it is a mirror of a partial clone, in which `prefetch` must come before git reads a blob."""
        return Promisors(self.folder).are_needed()

    def prefetch(self, blobs: Iterable[str]) -> None:
        """Get the blobs that a partial mirror lacks with one request, or raise `ObjectsUnavailable`."""
        if self.is_partial:
            Promisors(self.folder).fetch([blob for blob in blobs if blob])

    def prefetch_files(self, commit: str) -> None:
        """Do what `prefetch` does for all the files of a commit."""
        if self.is_partial:
            self.prefetch(entry.blob for entry in self.tree(commit).values() if entry.mode != SUBMODULE)

    @property
    def own(self) -> GitObjects:
        """A reader of the same repository that does not look into submodules."""
        return GitObjects(self.folder)

    def expanded(self, commit: str) -> str:
        """Return the commit to read in place of `commit`: one that has its submodules' files, if this reader sees them.

        It changes when a submodule arrives, so it is the key for whatever is cached about a commit's files.
        """
        return commit

    def submodules(self, commit: str) -> Sequence[Submodule]:
        """Return the commit's submodules, if this reader sees them. Each comes before those inside it."""
        return ()

    def find_commit(self, revision: str) -> str | None:
        """Return the id of the commit that `revision` names, or None."""
        if not revision or not revision.isprintable():
            return None
        arguments = ["rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"]
        found = run_git(self.folder, arguments, accept=(0, 1, 128)).decode().strip()
        return found if found.isalnum() else None

    def commit(self, revision: str) -> str:
        """Return the id of the commit that `revision` names, or raise `NotFound`."""
        if found := self.find_commit(revision):
            return found
        raise NotFound(f"The repository has no commit, branch or tag called {revision!r}.")

    def present(self, commits: Collection[str]) -> list[str]:
        """Return the `commits` that the repository has, whether or not a ref leads to them."""
        listing = self.run("cat-file", "--batch-check", stdin=as_lines(commits))
        return [row[0] for row in map(str.split, listing.decode().splitlines()) if row[1] == "commit"]

    def look_up(self, names: Sequence[str]) -> list[tuple[str, str]]:
        """Return the type and id of what each id or `COMMIT:PATH` names, or two empty strings if it names nothing."""
        arguments = ("cat-file", "--batch-check=%(objecttype) %(objectname)", "--buffer")
        rows = (
            (row.partition(b" ") for row in self.run(*arguments, stdin=as_lines(names)).splitlines()) if names else ()
        )
        found = [
            (kind.decode(), id.decode()) if kind.isalpha() and len(id) >= 40 and id.isalnum() else ("", "")
            for kind, _, id in rows
        ]
        if ("", "") not in found or not self.is_partial:
            return found
        # Git says the same of a file that was left out as of one that never existed.
        paths: dict[str, list[str]] = {}
        for name, (kind, _) in zip(names, found, strict=True):
            commit, is_path, path = name.partition(":")
            if is_path and not kind:
                paths.setdefault(commit, []).append(path)
        listed = {name: entry for commit in self.present(paths) for name, entry in self._listed(commit, paths[commit])}
        return [listed.get(name.removesuffix("/"), entry) for name, entry in zip(names, found, strict=True)]

    def tree(self, commit: str) -> dict[str, TreeEntry]:
        """Return every tracked path of `commit`. Bytes of a path that are not UTF-8 become lone surrogates."""
        listing = self.run("ls-tree", "-r", "-z", "--full-tree", self.expanded(commit)).decode(errors="surrogateescape")
        entries = {}
        for row in listing.split("\0")[:-1]:
            about, _, path = row.partition("\t")
            mode, _, blob = about.split(" ")
            entries[path] = TreeEntry(mode, blob)
        return entries

    def files_of(self, commits: Sequence[str]) -> set[tuple[str, str]]:
        """Return each (path, blob) in any of `commits`. All but the first cost only their difference from it."""
        first, *others = map(self.expanded, commits)
        files = {(path, entry.blob) for path, entry in self.tree(first).items()}
        arguments = ("diff-tree", "--stdin", "-r", "-z", "--no-commit-id", "--no-renames", "--diff-filter=d")
        listing = self.run(*arguments, stdin=as_lines([f"{other} {first}" for other in others]))
        rows = listing.decode(errors="surrogateescape").split("\0")
        return files | {(path, about.split()[3]) for about, path in zip(rows[::2], rows[1::2], strict=False)}

    def blob(self, blob: str) -> bytes | None:
        return next(self.blobs([blob]))[1]

    def blobs(self, blobs: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
        """Yield each blob with its content, in order. One over the size limit is not loaded, and comes with None."""
        self.prefetch(blobs := list(blobs))
        remaining = iter(blobs)
        while chunk := list(islice(remaining, _SIZES_AT_ONCE)):
            batch: list[tuple[str, int]] = []
            held = 0
            for blob, size in zip(chunk, self._sizes(chunk), strict=True):
                batch.append((blob, size))
                held += size if size <= limits.FILE_BYTES else 0
                if held >= _BYTES_AT_ONCE:
                    yield from self._read(batch)
                    batch, held = [], 0
            yield from self._read(batch)

    def small_blobs(self, blobs: Collection[str]) -> Iterator[tuple[str, bytes | None]]:
        """Yield what `blobs` would with one process, for a few blobs known to be within the size limit."""
        self.prefetch(blobs)
        return self._contents(blobs)

    def _contents(self, blobs: Collection[str]) -> Iterator[tuple[str, bytes | None]]:
        output = BytesIO(self.run("cat-file", "--batch", "--buffer", stdin=as_lines(blobs)) if blobs else b"")
        for blob in blobs:
            size = output.readline().split()[-1]
            if not size.isdigit():
                raise self._missing(blob)
            yield blob, output.read(int(size))
            output.readline()

    def _listed(self, commit: str, paths: list[str]) -> Iterator[tuple[str, tuple[str, str]]]:
        """Yield `COMMIT:PATH` with its type and id, for the root and at least `paths`. Only trees are read."""
        inside = [path.removesuffix("/") for path in paths if path and not path.startswith(("/", "./", "../"))]
        choice = ("--", *inside) if len(inside) <= _PATHS_IN_A_COMMAND else ("-r",)
        listing = self.run("--literal-pathspecs", "ls-tree", "-t", "-z", "--full-tree", commit, *choice)
        yield f"{commit}:", ("tree", self.run("rev-parse", f"{commit}^{{tree}}").decode().strip())
        for row in listing.decode(errors="surrogateescape").split("\0")[:-1]:
            about, _, path = row.partition("\t")
            mode, kind, id = about.split()
            if mode != SUBMODULE:
                yield f"{commit}:{path}", (kind, id)

    def _commits_read(self, arguments: Sequence[str], stdin: bytes) -> list[str]:
        """Return the commits whose trees a git command may read."""
        words = _OBJECT_ID.findall(b" ".join([*map(os.fsencode, arguments), stdin]))
        rows = run_git(self.folder, ["cat-file", "--batch-check"], stdin=b"".join(id + b"\n" for _, id in words))
        held = {row[0] for row in map(bytes.split, rows.splitlines()) if row[1] == b"commit"}
        named = [id.decode() for _, id in words if id in held]
        if _WALKING_COMMANDS.intersection(arguments):
            walk, revisions = "--boundary", [(sign + id).decode() for sign, id in words if id in held]
        elif "diff-tree" in arguments and "--stdin" in arguments:
            walk, revisions = "--no-walk", named
        else:
            return named
        listing = run_git(self.folder, ["rev-list", "--parents", walk, "--stdin"], stdin=as_lines(revisions))
        return [*named, *listing.decode().replace("-", "").split()]

    def _sizes(self, blobs: list[str]) -> list[int]:
        rows = self.run("cat-file", "--batch-check=%(objectsize)", "--buffer", stdin=as_lines(blobs)).splitlines()
        for row in rows:
            if not row.isdigit():
                raise self._missing(row.split()[0].decode())
        return [int(row) for row in rows]

    def _missing(self, blob: str) -> GitError:
        error = GitError(f"The repository lacks the object {blob}.")
        error.folder = str(self.folder)
        return error

    def _read(self, batch: list[tuple[str, int]]) -> Iterator[tuple[str, bytes | None]]:
        contents = self._contents([blob for blob, size in batch if size <= limits.FILE_BYTES])
        for blob, size in batch:
            yield next(contents) if size <= limits.FILE_BYTES else (blob, None)


class CheckoutObjects(GitObjects):
    """A reader of a user's repository, into which nothing is ever fetched."""

    @property
    def is_partial(self) -> bool:
        return False

    @property
    def own(self) -> GitObjects:
        return self


def changed_paths(objects: GitObjects, before: str, after: str) -> frozenset[str]:
    """Return the paths that differ between two commits, which must be given by their ids."""
    return _changed_paths(objects.own, objects.expanded(before), objects.expanded(after))


@lru_cache(maxsize=64)
def _changed_paths(objects: GitObjects, before: str, after: str) -> frozenset[str]:
    options = ("-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none")
    listing = objects.run("diff-tree", *options, before, after, "--")
    return frozenset(listing.decode(errors="replace").split("\0")[:-1])


class MemoryBranchRefused(NotFound):
    """The error for asking to read the memory branch as code."""


def require_code_branch(branch: str) -> None:
    if branch == MEMORY_BRANCH:
        raise _refusal()


def require_code(objects: GitObjects, commit: str) -> str:
    """Return `commit`, or raise `MemoryBranchRefused` if it holds synced notes."""
    if is_memory_commit(objects, commit):
        raise _refusal()
    return commit


@lru_cache(maxsize=4_096)
def is_memory_commit(objects: GitObjects, commit: str) -> bool:
    """Return whether `commit` holds synced notes, whichever tag or branch leads to it."""
    names = (f"--decorate-refs=refs/{kind}/{MEMORY_BRANCH}" for kind in ("heads", "remotes/*"))
    options = ("--first-parent", f"--max-count={_COMMITS_READ}", "--no-show-signature", "--format=%ae %ce%x00%D")
    rows = [row.partition(b"\0") for row in objects.run("log", *options, *names, commit, "--").splitlines()]
    is_marked = any(SYNC_EMAIL.encode() in emails.split() or MEMORY_BRANCH.encode() in refs for emails, _, refs in rows)
    # A memory branch that was purged by hand has lost those marks, but its history is short.
    try:
        if not is_marked and (len(rows) == _COMMITS_READ or _starts_with_code(objects, commit)):
            return False
        paths = objects.run("ls-tree", "-r", "-z", "--name-only", "--full-tree", commit).split(b"\0")[:-1]
    except GitError as error:
        if isinstance(error, GitStalled) or type(objects) is not CheckoutObjects:
            raise
        return is_marked  # A treeless clone lacks the folders. Its mirror gets them, and is asked too.
    matches = [bool(_NOTES_FILE.fullmatch(path)) for path in paths]
    return any(matches) and (is_marked or all(matches))


def _starts_with_code(objects: GitObjects, commit: str) -> bool:
    """Return whether the root or the first folder has a file that holds no notes. That is quicker than a full list."""

    def listed(*folder: str) -> list[tuple[bool, bytes]]:
        listing = objects.run("--literal-pathspecs", "ls-tree", "-z", "--full-tree", commit, "--", *folder)
        return [(not row.startswith(b"040000"), row.partition(b"\t")[2]) for row in listing.split(b"\0")[:-1]]

    entries = listed()
    if entries and not any(is_file for is_file, _ in entries):
        entries = listed(f"{os.fsdecode(entries[0][1])}/")
    return any(is_file and not _NOTES_FILE.fullmatch(path) for is_file, path in entries)


def _refusal() -> MemoryBranchRefused:
    return MemoryBranchRefused(
        f"The branch {MEMORY_BRANCH} and its commits hold synced notes, and are never read as code.",
        "Use another branch.",
    )


def parents_in(commit: bytes) -> list[str]:
    """Return the parents that a raw commit names, even where a shallow clone lacks them."""
    header = commit.partition(b"\n\n")[0].splitlines()
    return [line.removeprefix(b"parent ").decode() for line in header if line.startswith(b"parent ")]


def object_format(object_id: str) -> str:
    """Return git's name for the hash that made `object_id`."""
    return "sha256" if len(object_id) > 40 else "sha1"
