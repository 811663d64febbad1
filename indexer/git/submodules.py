"""Submodules as part of their host's tree.

A commit's *expansion* is a commit that only the mirror has, in whose tree each submodule that can be had is an
ordinary folder. Its message lists the submodules. It is made on first use, from repositories on this machine.

Only a submodule's files are copied to the mirror. With its history there, the host would pass for a fork of it.
"""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from msgspec import DecodeError, Struct, json

from ...core import limits
from ...core.errors import GitError, GitStalled
from .checkout import COMMIT_ID, Checkout, checkout_at, file_stamp, read_text
from .checkout_remotes import read_remotes
from .command import as_lines, borrowing_from, quoted, run_git
from .gitmodules import GITMODULES, Declaration, have_other_owners, read_declarations, resolve_url
from .objects import SUBMODULE, CheckoutObjects, GitObjects, Submodule, is_memory_commit, parents_in
from .promisors import ObjectsUnavailable, Promisors

SUBMODULE_REFS = "refs/anchorline/submodules"
_EXPANSIONS = f"{SUBMODULE_REFS}/expansions"
_MADE = f"{SUBMODULE_REFS}/made"
_PINS = f"{SUBMODULE_REFS}/pins"
_SCRATCH_REF = f"{SUBMODULE_REFS}/scratch"
_SOURCES = "submodule-sources.json"
_SHARED_REFS = ("--branches", "--tags", "--glob=refs/anchorline/kept")
_PINS_COMPARED = 8


class Sources(Struct, frozen=True):
    """Where a mirror may take its submodules from. Addresses are in their normal form."""

    origin: str = ""
    """The host's URL, against which relative ones are resolved."""
    checkouts: tuple[str, ...] = ()
    """The roots of the host's checkouts."""
    mirrors: dict[str, tuple[str, ...]] = {}
    """The repositories that may have the commits of each address. Only what they share is taken."""
    withheld: frozenset[str] = frozenset()
    """The addresses that are not read, wherever they are found."""


@dataclass(frozen=True)
class MirrorObjects(GitObjects):
    """A reader of a mirror, which sees submodules as folders once the mirror has been given `Sources`."""

    def expanded(self, commit: str) -> str:
        expansions = Expansions(self.folder)
        return expansions.of(commit) if expansions.are_made() and COMMIT_ID.fullmatch(commit) else commit

    def submodules(self, commit: str) -> Sequence[Submodule]:
        expanded = self.expanded(commit)
        # Any commit can have the message of an expansion.
        is_expansion = os.access(f"{self.folder}/{_MADE}/{expanded}", os.F_OK)
        return listed_in(self.own, expanded) if is_expansion else ()


@dataclass(frozen=True)
class Expansions:
    """The expansions of a mirror's commits. Any process may add one; changing one takes the repository's lock."""

    folder: Path

    def are_made(self) -> bool:
        """Return whether the mirror reads submodules. One that never had any does not look for them."""
        return os.access(f"{self.folder}/{_SOURCES}", os.F_OK)

    def sources(self) -> Sources | None:
        """Return what `set_sources` was given, or None for a mirror that reads no submodules."""
        with suppress(OSError, DecodeError):
            return json.decode((self.folder / _SOURCES).read_bytes(), type=Sources)
        return None

    def set_sources(self, sources: Sources) -> None:
        (written := self.folder / f"{_SOURCES}.new").write_bytes(json.encode(sources))
        written.replace(self.folder / _SOURCES)

    def of(self, commit: str) -> str:
        """Return the commit's expansion. It stays the same until it is dropped, whatever arrives meanwhile."""
        if recorded := self._recorded(commit) or read_text(f"{self.folder}/{_MADE}/{commit}"):
            return recorded
        if not GitObjects(self.folder).present([commit]):
            return commit
        expansion = self._make(commit)
        refs = [f"{_MADE}/{expansion}"] if expansion != commit else []
        for ref in (*refs, f"{_EXPANSIONS}/{commit}"):  # Another process may be first, and then its expansion stays.
            run_git(self.folder, ["update-ref", ref, expansion, ""], accept=(0, 1, 128))
        return self._recorded(commit) or expansion

    def outdated(self, commit: str) -> list[str]:
        """Look again for the submodules that `commit` lacks. Return all commits whose expansions would now gain."""
        objects = MirrorObjects(self.folder)
        if list(objects.submodules(commit)) == self._walk(commit).submodules:
            return []
        others = (ref.name for ref in self._refs(_EXPANSIONS) if self._recorded(ref.name) != ref.name)
        gaining = [
            other
            for other in objects.present(list(others))
            if any(not found.available and self._pinned_tree(found) for found in objects.submodules(other))
        ]
        return list({commit, *gaining})

    def drop(self, commits: Collection[str]) -> None:
        for commit in commits:
            (self.folder / _EXPANSIONS / commit).unlink(missing_ok=True)

    def clear(self) -> None:
        """Drop every expansion, and all that was taken from submodules."""
        shutil.rmtree(self.folder / SUBMODULE_REFS, ignore_errors=True)

    def collect(self, wanted: Collection[str], seconds: float) -> None:
        """Drop the expansions and the submodules' files that are older than `seconds`, unless `wanted` need them."""
        objects, expiry = MirrorObjects(self.folder), time.time() - seconds

        def drop_old(pattern: str, needed: Collection[str]) -> None:
            for ref in self._refs(pattern):
                if ref.name not in needed and ref.stat().st_mtime < expiry:
                    ref.unlink()

        drop_old(_EXPANSIONS, wanted)
        drop_old(_MADE, {self._recorded(ref.name) for ref in self._refs(_EXPANSIONS)})
        drop_old(
            f"{_PINS}/*", {found.pin for kept in wanted if self._recorded(kept) for found in objects.submodules(kept)}
        )

    def addresses(self) -> set[str]:
        """Return the addresses of the submodules of all expansions."""
        objects = GitObjects(self.folder)
        return {submodule.address for ref in self._refs(_MADE) for submodule in listed_in(objects, ref.name)}

    def stamp(self, submodules: Collection[Submodule]) -> object:
        """Return a value that changes when one of the `submodules` is likely to have arrived. No git is started."""
        sources = self.sources() or Sources()
        folders = [folder for submodule in submodules for folder in sources.mirrors.get(submodule.address, ())]
        folders += [
            str(checkout.git_folder)
            for root in sources.checkouts
            for submodule in submodules
            if (checkout := checkout_at(f"{root}/{submodule.folder}"))
        ]
        parts = ("HEAD", "FETCH_HEAD", "objects/pack", "refs/heads", "reftable/tables.list", "refs/anchorline/kept")
        stamps = [file_stamp(f"{folder}/{part}") for folder in folders for part in parts]
        return sources, stamps, [self._pinned_tree(submodule) for submodule in submodules]

    def _recorded(self, commit: str) -> str:
        return read_text(f"{self.folder}/{_EXPANSIONS}/{commit}")

    def _pinned_tree(self, submodule: Submodule) -> str:
        return read_text(f"{self.folder}/{_pins_of(submodule)}/{submodule.pin}")

    def _refs(self, pattern: str) -> list[Path]:
        return [ref for ref in self.folder.glob(f"{pattern}/*") if not ref.suffix]

    def _make(self, commit: str) -> str:
        walk = self._walk(commit)
        return commit_of_tree(walk.objects, walk.trees, json.encode(walk.submodules)) if walk.submodules else commit

    def _walk(self, commit: str) -> _Walk:
        sources = self.sources() or Sources()
        checkouts = list(filter(None, map(checkout_at, sources.checkouts)))
        walk = _Walk(GitObjects(self.folder), sources)
        walk.visit(_Host(commit, is_commit=True, folder="", url=sources.origin, checkouts=checkouts), depth=0)
        return walk


def commit_of_tree(mirror: GitObjects, trees: Mapping[str, str], message: bytes) -> str:
    """Make a commit without parents, always under the same id, that has each of `trees` in its folder."""
    script = [f"commit {_SCRATCH_REF}\nmark :1\ncommitter Submodules <> 0 +0000\ndata {len(message)}\n".encode()]
    script += [message, b"\n", *(f"M 040000 {tree} {quoted(path)}\n".encode() for path, tree in trees.items())]
    script.append(f"\nget-mark :1\nreset {_SCRATCH_REF}\n".encode())
    return mirror.run("fast-import", "--quiet", "--force", stdin=b"".join(script)).decode().strip()


@lru_cache(maxsize=256)
def listed_in(objects: GitObjects, commit: str) -> Sequence[Submodule]:
    """Return the submodules that an expansion lists, or none for any other commit."""
    header, _, message = objects.run("cat-file", "commit", commit).partition(b"\n\n")
    with suppress(DecodeError):
        if b"\ncommitter Submodules <> 0 " in header:
            return json.decode(message, type=tuple[Submodule, ...])
    return ()


def copy_tree(source: Path, mirror: GitObjects, submodule: Submodule) -> str:
    """Copy the files of a submodule's commit from a git folder, and return their tree. Only new ones are copied."""
    pins = mirror.folder / _pins_of(submodule)
    if tree := read_text(pins / submodule.pin):
        return tree
    newest = sorted((ref for ref in pins.glob("*") if not ref.suffix), key=lambda ref: file_stamp(ref) or ())
    known = [f"^{tree}" for ref in newest[-_PINS_COMPARED:] if (tree := read_text(ref))]
    # Git runs in the mirror, so nothing in the source's settings can run a program or reach the network.
    borrowing = borrowing_from(source)
    Promisors(mirror.folder).fetch_submodule(source, submodule.pin)
    tree = run_git(mirror.folder, ["rev-parse", f"{submodule.pin}^{{tree}}"], environment=borrowing).decode().strip()
    (mirror.folder / "objects/pack").mkdir(exist_ok=True)
    arguments = ["pack-objects", "--revs", "--non-empty", "--window=0", "-q", "objects/pack/pack"]
    run_git(mirror.folder, arguments, stdin=as_lines([tree, *known]), environment=borrowing)
    mirror.run("update-ref", f"{_pins_of(submodule)}/{submodule.pin}", tree)
    return tree


class _Host(NamedTuple):
    """A repository whose submodules are looked for: the mirror's own, or one of its submodules."""

    tree: str
    is_commit: bool
    """Whether `tree` is given as a commit of the mirror."""
    folder: str
    """Its path from the outermost root, with a slash at the end."""
    url: str
    checkouts: Sequence[Checkout]
    is_third_party: bool = False


@dataclass
class _Walk:
    """A search for one commit's submodules, which copies to the mirror those that it finds."""

    objects: GitObjects
    sources: Sources
    submodules: list[Submodule] = field(default_factory=list)
    trees: dict[str, str] = field(default_factory=dict)
    """The tree of the host and of each available submodule, by folder, the outer ones first."""

    def visit(self, host: _Host, depth: int) -> None:
        pins, declarations = links_in(self.objects, host.tree)
        own, carried = host.tree, []
        if host.is_commit and (pins or depth):
            commit = self.objects.run("cat-file", "commit", host.tree)
            # A commit of uncommitted edits brings its edited submodules along, as further parents.
            own, carried = commit.split(maxsplit=2)[1].decode(), parents_in(commit)[1:]
        self.trees[host.folder.removesuffix("/")] = own
        for path, pin in pins.items():
            if len(self.submodules) >= limits.SUBMODULES and depth:
                return  # The host's own are all listed, and those past the limit show that the list is cut.
            declared = declarations.get(path, Declaration())
            submodule = self._described(host, path, pin, declared)
            checkouts = [found for outer in host.checkouts for found in _checkouts_of(outer, path, declared.name)]
            checkouts = [checkout for checkout in checkouts if not self._is_withheld(checkout)]
            is_within_limits = depth < limits.SUBMODULE_DEPTH and len(self.submodules) < limits.SUBMODULES - 1
            tree = ""
            if is_within_limits and submodule.address not in self.sources.withheld:
                tree = pin if pin in carried else self._tree_of(submodule, checkouts)
            submodule.available = bool(tree)
            self.submodules.append(submodule)
            if tree:
                place = (f"{submodule.folder}/", submodule.url, checkouts, submodule.third_party)
                self.visit(_Host(tree, pin in carried, *place), depth + 1)

    def _is_withheld(self, checkout: Checkout) -> bool:
        """Return whether a checkout is a clone of a withheld address, whatever a commit's `.gitmodules` calls it."""
        if not (withheld := self.sources.withheld):
            return False
        try:
            return any(withheld.intersection(remote.addresses) for remote in read_remotes(checkout))
        except GitError:
            return True

    def _described(self, host: _Host, path: str, pin: str, declared: Declaration) -> Submodule:
        url, origin = resolve_url(host.url, declared.url), resolve_url("", self.sources.origin)
        is_foreign = bool(url and origin and have_other_owners(url, origin))
        return Submodule(
            folder=host.folder + path,
            pin=pin,
            address=url.normal if url else "",
            url=url.shown if url else "",
            third_party=host.is_third_party or is_foreign,
        )

    def _tree_of(self, submodule: Submodule, checkouts: Sequence[Checkout]) -> str:
        """Return the tree of the submodule's commit, copying it if need be, or nothing if it cannot be had."""
        if tree := read_text(f"{self.objects.folder}/{_pins_of(submodule)}/{submodule.pin}"):
            return tree
        places = {checkout.common_folder: False for checkout in checkouts}
        places |= dict.fromkeys(map(Path, self.sources.mirrors.get(submodule.address, ())), True)
        for folder, only_shared in places.items():
            try:
                source = GitObjects(folder) if only_shared else CheckoutObjects(folder)
                if _offers(source, submodule.pin, only_shared=only_shared):
                    source.prefetch_files(submodule.pin)
                    return copy_tree(folder, self.objects, submodule)
            except GitStalled:
                raise
            except (GitError, ObjectsUnavailable):
                continue  # It is damaged, or a partial clone whose remote is away.
        return ""


@lru_cache(maxsize=2 * limits.SUBMODULES)
def links_in(objects: GitObjects, tree: str) -> tuple[Mapping[str, str], Mapping[str, Declaration]]:
    """Return the pins and the declarations of a tree's own submodules, by folder."""
    rows = objects.run("ls-tree", "-r", "-d", "-z", "--full-tree", tree).decode(errors="replace").split("\0")
    links = (row.partition("\t") for row in rows if row.startswith(SUBMODULE))
    # A path that is not UTF-8 is left as it is, like any file with such a path.
    pins = {path: about.split()[2] for about, _, path in links if "\ufffd" not in path and is_inside(path)}
    entry = objects.run("ls-tree", "--full-tree", tree, "--", GITMODULES).split() if pins else []
    return pins, read_declarations(objects.blob(entry[2].decode())) if entry[1:2] == [b"blob"] else {}


def _checkouts_of(host: Checkout, path: str, name: str) -> Iterator[Checkout]:
    """Yield a submodule's working tree, and the repositories that git keeps for it even when it is not checked out."""
    folders = [f"{host.root}/{path}"] if not host.bare else []
    if is_inside(name):
        folders += [f"{folder}/modules/{name}" for folder in {host.git_folder, host.common_folder}]
    return filter(None, map(checkout_at, folders))


def is_inside(path: str) -> bool:
    """Return whether a path stays inside a working tree."""
    return {"", ".", "..", ".git"}.isdisjoint(path.lower().split("/"))


def _offers(objects: GitObjects, commit: str, *, only_shared: bool) -> bool:
    """Return whether a git folder has a commit of code. With `only_shared`, someone's unpushed one does not count."""
    folder = objects.folder
    if not os.path.isfile(f"{folder}/HEAD"):
        return False
    if run_git(folder, ["cat-file", "-t", commit], accept=(0, 128)) != b"commit\n":
        return False
    if only_shared and run_git(folder, ["rev-list", "-1", commit, "--not", *_SHARED_REFS, "--"]):
        return False
    return not is_memory_commit(objects, commit)


def _pins_of(submodule: Submodule) -> str:
    """Return the folder of the refs to a submodule's trees. A commit of one address is never taken for another's."""
    return f"{_PINS}/{blake2b(os.fsencode(submodule.address or submodule.folder), digest_size=8).hexdigest()}"
