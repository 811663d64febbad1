"""Our own bare copy of a repository. Every commit that we index has a ref here, so it outlives a force-push."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...core import limits
from ...core.errors import GitError, GitStalled
from .checkout import Checkout, is_branch_name, read_text
from .command import run_git
from .objects import MEMORY_BRANCH, GitObjects, is_memory_commit
from .remotes import run_remote
from .urls import RemoteUrl

# Commits that were indexed; and those of working trees and of other machines, which expire.
_KEPT = "refs/anchorline/kept"
_PRIVATE = "refs/anchorline/private"
_INCOMING = "refs/anchorline/incoming"
# A file for each private commit, which lists those who have shown that they have it.
_SENDERS = "senders"
_ANYONE = "*"
# Written by hand, to save starting git. Refs stay loose, so that `holds` is one read of a file.
_CONFIG = """\
[core]
	repositoryformatversion = {version}
	bare = true
	hooksPath = /dev/null
	fsmonitor = false
[gc]
	packRefs = false
	autoDetach = false
	pruneExpire = 1.day.ago
[maintenance]
	auto = false
"""
_LANDMARK_DEPTH = 10_000
_HEAD = "ref: refs/heads/unset\n"
_FETCH = ("fetch", "--progress", "--no-auto-gc", "--no-write-fetch-head", "--no-recurse-submodules", "--update-shallow")


@dataclass(frozen=True)
class Mirror:
    """Callers hold the repository's lock around everything that writes."""

    folder: Path

    @property
    def objects(self) -> GitObjects:
        return GitObjects(self.folder)

    def exists(self) -> bool:
        return read_text(f"{self.folder}/HEAD").startswith("ref: ") and os.path.isdir(f"{self.folder}/objects")

    def holds(self, commit: str) -> bool:
        return (self.is_kept(commit) or self._has_ref(_PRIVATE, commit)) and self.exists()

    def is_kept(self, commit: str) -> bool:
        """False for a private commit."""
        return self._has_ref(_KEPT, commit)

    def is_open_to(self, sender: str, commit: str) -> bool:
        """Like `holds`, but false for a private commit of someone else."""
        senders = read_text(f"{self.folder}/{_SENDERS}/{commit}").split("\n")
        return self.holds(commit) and (self.is_kept(commit) or sender in senders or _ANYONE in senders)

    def is_shared(self, commit: str, own_head: str) -> bool:
        """Whether it is in the history of `own_head`, or of anything but a private commit."""
        if commit == own_head or self.is_kept(commit):
            return True
        return not self.objects.run(
            "rev-list", "-1", commit, "--not", own_head, f"--exclude={_PRIVATE}/*", "--all", "--"
        )

    def is_sound(self) -> bool:
        try:
            run_git(self.folder, ["fsck", "--no-dangling", "--connectivity-only"], seconds=limits.FETCH_SECONDS)
            for commit in self._refs(_KEPT)[-1:]:
                for _ in self.objects.blobs(e.blob for e in self.objects.tree(commit.name).values() if e.is_file):
                    pass
        except GitStalled:
            raise
        except (GitError, ValueError):
            return False
        return True

    def take(self, checkout: Checkout, commit: str, *, private: bool = False) -> None:
        """Brings in a commit of a repository on this machine, with its history."""
        if not self.exists():
            self.create(commit)
            self._link(checkout)
        elif read_text(checkout.common_folder / "shallow") or read_text(self.folder / "shallow"):
            self._link(checkout)
        else:
            try:
                arguments = [*_FETCH, "--no-tags", "--", str(checkout.common_folder), commit]
                run_remote(self.folder, arguments, seconds=limits.GIT_SECONDS)
            except GitError:
                self._link(checkout)  # A partial clone cannot send a history whose old files it lacks.
        if private:
            self.keep_private(commit)
        else:
            self.keep(commit)

    def fetch(self, url: RemoteUrl, any_commit: str) -> None:
        """Brings in every tag and branch of code. A commit's id tells a new mirror which hash the remote uses."""
        if not self.exists():
            self.create(any_commit)
        refspecs = ["+refs/heads/*:refs/heads/*", f"^refs/heads/{MEMORY_BRANCH}", "+refs/tags/*:refs/tags/*"]
        run_remote(self.folder, [*_FETCH, "--prune", "--", url.shown, *refspecs], url)

    def fetch_ref(self, url: RemoteUrl, ref: str) -> str:
        """Brings in the commit at one ref, such as a pull request's. It expires like any private commit."""
        run_remote(self.folder, [*_FETCH, "--no-tags", "--", url.shown, f"+{ref}:{_INCOMING}"], url)
        commit = self.objects.commit(_INCOMING)
        self.keep_private(commit)
        self._open_to(_ANYONE, commit)
        return commit

    def drop_locks(self) -> None:
        """A git that was killed leaves them, and no later one could write."""
        for lock in (
            *self.folder.glob("*.lock"),
            *self.folder.glob("refs/**/*.lock"),
            *self.folder.glob("objects/info/**/*.lock"),
        ):
            lock.unlink(missing_ok=True)

    def branch_tips(self) -> dict[str, str]:
        """As they were at the last `fetch`, the most recently committed first."""
        if not self.exists():
            return {}
        options = ("--sort=-committerdate", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        rows = self.objects.run("for-each-ref", *options).decode(errors="replace").split("\n")[:-1]
        return {name: tip for name, _, tip in (row.partition(" ") for row in rows) if name != MEMORY_BRANCH}

    def branch_commit(self, branch: str) -> str | None:
        """As it was at the last `fetch`."""
        return self.objects.find_commit(f"refs/heads/{branch}") if self.exists() and is_branch_name(branch) else None

    def keep(self, commit: str) -> None:
        if not self.is_kept(commit):
            self.objects.run("update-ref", f"{_KEPT}/{commit}", commit)

    def kept(self) -> list[str]:
        """The commits that `keep` was given, the oldest first."""
        return [ref.name for ref in self._refs(_KEPT)]

    def keep_newest(self, count: int) -> None:
        for ref in self._refs(_KEPT)[:-count]:
            ref.unlink()

    def keep_private(self, commit: str) -> None:
        self.objects.run("update-ref", f"{_PRIVATE}/{commit}", commit)
        os.utime(self.folder / _PRIVATE / commit)

    def public_tips(self) -> set[str]:
        """The commits of every ref that is not private."""
        return set(self.objects.run("rev-list", "--no-walk", f"--exclude={_PRIVATE}/*", "--all", "--").decode().split())

    def drop_refs(self, commits: Collection[str]) -> None:
        """Deletes every ref to one of `commits`."""
        listing = self.objects.run("for-each-ref", "--format=%(refname) %(objectname) %(*objectname)")
        rows = [row.split() for row in listing.splitlines()]
        commands = [b"delete %s\n" % row[0] for row in rows if row[-1].decode() in commits]
        self.objects.run("update-ref", "--stdin", stdin=b"".join(commands))

    def pack(self, commits: Collection[str], known: Collection[str]) -> bytes:
        """What a mirror that has the `known` commits needs in order to have `commits` too."""
        revisions = [*commits, *(f"^{commit}" for commit in self.present(known))]
        return self.objects.run("pack-objects", "--revs", "--stdout", "-q", stdin="\n".join([*revisions, ""]).encode())

    def present(self, commits: Collection[str]) -> list[str]:
        """Those of the commits that are here, with a ref or without."""
        return self.objects.present(commits)

    def common_candidates(self) -> list[str]:
        """The newest commits, and older ones ever further apart: another clone has one near its own."""
        arguments = ("rev-list", f"--max-count={_LANDMARK_DEPTH}", "--branches", f"--glob={_KEPT}", "--")
        commits = self.objects.run(*arguments).decode().split()
        steps = (
            int(_LANDMARK_DEPTH ** (step / limits.KNOWN_COMMITS)) + step - 1 for step in range(limits.KNOWN_COMMITS)
        )
        return [commits[step] for step in steps if step < len(commits)]

    def receive(self, pack: bytes, commits: Collection[str], sender: str = _ANYONE) -> None:
        """Takes in a client's pack, which must complete each of `commits` without the private commits of others."""
        if pack:
            self.objects.run("unpack-objects", "-q", "--strict", stdin=pack)
        own = [ref.name for ref in self._refs(_PRIVATE) if self.is_open_to(sender, ref.name)]
        try:
            complete = is_complete(self.objects, pack, commits, [f"--exclude={_PRIVATE}/*", "--all", *own])
        except GitStalled:
            raise
        except GitError:
            complete = False  # Git's reason would tell what the mirror has.
        if not complete:
            raise GitError("the pack lacks some of their history or files")
        for commit in commits:
            self.keep_private(commit)
            self._open_to(sender, commit)

    def collect(self, wanted: Collection[str], private_seconds: float) -> None:
        """Drops private commits that expired, and refs that others make needless. Real commits all stay reachable."""
        expiry = time.time() - private_seconds
        dropped = [ref for ref in self._refs(_PRIVATE) if ref.stat().st_mtime < expiry]
        if kept := self._refs(_KEPT):
            tips = self.objects.run("merge-base", "--independent", *(ref.name for ref in kept)).decode().split()
            dropped += [ref for ref in kept if ref.name not in tips]
        for ref in dropped:
            if ref.name not in wanted:
                ref.unlink()
                (self.folder / _SENDERS / ref.name).unlink(missing_ok=True)

    def repack(self) -> None:
        """Does nothing until git finds it worth while. Needs no lock."""
        run_git(self.folder, ["gc", "--auto", "--quiet"], seconds=limits.FETCH_SECONDS)

    def write_commit_graph(self) -> None:
        """With it, git tells which commit comes from which without reading them. Each call adds only the new ones."""
        arguments = ["commit-graph", "write", "--reachable", "--split", "--no-progress"]
        with suppress(GitError):  # It only saves time, and another git may be writing it.
            run_git(self.folder, arguments, seconds=limits.FETCH_SECONDS)

    def _open_to(self, sender: str, commit: str) -> None:
        if not self.is_open_to(sender, commit):
            (self.folder / _SENDERS).mkdir(exist_ok=True)
            with (self.folder / _SENDERS / commit).open("a", encoding="utf-8") as senders:
                senders.write(f"{sender}\n")

    def _has_ref(self, prefix: str, commit: str) -> bool:
        return read_text(f"{self.folder}/{prefix}/{commit}") == commit

    def _refs(self, prefix: str) -> list[Path]:
        refs = [ref for ref in (self.folder / prefix).glob("*") if not ref.suffix]
        return sorted(refs, key=lambda ref: ref.stat().st_mtime)

    def create(self, any_commit: str) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        for part in ("objects", "refs"):
            (self.folder / part).mkdir(parents=True)
        sha256 = len(any_commit) > 40
        extension = "[extensions]\n\tobjectFormat = sha256\n" if sha256 else ""
        (self.folder / "config").write_text(_CONFIG.format(version=int(sha256)) + extension)
        (self.folder / "HEAD").write_text(_HEAD)

    def _link(self, checkout: Checkout) -> None:
        """What `git clone` does with a folder, but also for a shallow or a partial clone."""
        link_objects(checkout.common_folder, self.folder)
        ends = {*read_text(checkout.common_folder / "shallow").split(), *read_text(self.folder / "shallow").split()}
        if cut := sorted(self._lacking_parents(ends)):
            (self.folder / "shallow").write_text("".join(f"{commit}\n" for commit in cut))
        else:
            (self.folder / "shallow").unlink(missing_ok=True)

    def _lacking_parents(self, commits: set[str]) -> Iterator[str]:
        for commit, content in self.objects.blobs(sorted(commits)):
            header = (content or b"").partition(b"\n\n")[0].splitlines()
            parents = b"".join(line[7:] + b"\n" for line in header if line.startswith(b"parent "))
            if parents and b"missing" in self.objects.run("cat-file", "--batch-check", stdin=parents):
                yield commit


def link_objects(source: Path, target: Path) -> None:
    """Both are git folders."""
    for objects in _object_folders(source / "objects", set()):
        # Packs go last: what a running `git gc` deletes meanwhile, it has put in one first.
        for part in (*(name for name in os.listdir(objects) if len(name) == 2), "pack"):
            with suppress(FileNotFoundError):
                _link_files(objects / part, target / "objects" / part)


def _object_folders(objects: Path, seen: set[Path]) -> Iterator[Path]:
    if (objects := objects.resolve()) not in seen and objects.is_dir():
        seen.add(objects)
        yield objects
        for line in read_text(objects / "info" / "alternates").splitlines():
            if line and not line.startswith("#"):
                yield from _object_folders(objects / line, seen)


def _link_files(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    # A pack goes before its index, which is what makes it visible.
    for name in sorted(set(os.listdir(source)) - set(os.listdir(target)), reverse=True):
        if not (name.isalnum() or (name.startswith("pack-") and name.endswith((".pack", ".idx")))):
            continue
        with suppress(FileNotFoundError):  # Git may be repacking.
            if (source / name).is_symlink():
                continue
            try:
                os.link(f"{source}/{name}", f"{target}/{name}")
            except OSError:
                shutil.copyfile(source / name, target / "tmp_copy")
                os.replace(target / "tmp_copy", target / name)


def is_complete(objects: GitObjects, pack: bytes, commits: Collection[str], open_refs: Sequence[str]) -> bool:
    """True if the pack, which has been unpacked, holds all that `commits` add to the history of `open_refs`."""
    sent = _ids_in(objects, pack)
    kinds = objects.run("cat-file", "--batch-check=%(objecttype) %(objectname)", stdin=_lines(sent)).decode()
    own = [row.removeprefix("commit ") for row in kinds.splitlines() if row.startswith("commit ")]
    parents = objects.run("rev-list", "--no-walk", "--parents", "--stdin", stdin=_lines(own)).decode().split()
    bases = [f"{base}^{{commit}}" for base in {*commits, *parents} - sent]
    if objects.run("rev-list", "-1", "--stdin", "--not", *open_refs, "--", stdin=_lines(bases)):
        return False
    # A commit on top of one would inherit its files without sending them.
    if any(is_memory_commit(objects, base) for base in bases):
        return False
    # The very walk by which the client chose what to pack.
    revisions = _lines([*commits, *(f"^{base}" for base in bases)])
    needed = objects.run("rev-list", "--objects", "--no-object-names", "--stdin", stdin=revisions).decode().split()
    return sent.issuperset(needed)


def _ids_in(objects: GitObjects, pack: bytes) -> set[str]:
    """Git refuses a pack here if it leans on objects outside itself."""
    if not pack:
        return set()
    with tempfile.TemporaryDirectory(prefix="tmp_sent_", dir=objects.folder / "objects") as scratch:
        (file := Path(scratch, "sent.pack")).write_bytes(pack)
        objects.run("index-pack", str(file))
        listing = objects.run("show-index", stdin=file.with_suffix(".idx").read_bytes())
    return {row.split()[1] for row in listing.decode().splitlines()}


def _lines(words: Iterable[str]) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()


def pack_trees(mirror: Mirror, commits: Collection[str], known: Collection[str]) -> bytes:
    """What a mirror that has the files of the `known` commits needs in order to have those of `commits`."""
    lines = [f"--shallow {commit}" for commit in commits]
    lines += [*commits, *(f"^{commit}^{{tree}}" for commit in mirror.present(known)), ""]
    return mirror.objects.run("pack-objects", "--revs", "--stdout", "-q", stdin="\n".join(lines).encode())


def receive_trees(mirror: Mirror, pack: bytes, commits: Collection[str]) -> None:
    if not mirror.exists():
        mirror.create(next(iter(commits)))
    mirror.drop_locks()
    mirror.objects.run(*(("index-pack", "--stdin") if len(pack) > limits.MIB else ("unpack-objects", "-q")), stdin=pack)
    # Tells git that their parents are missing on purpose.
    listing = "".join(f"{commit}\n" for commit in {*commits, *mirror.kept()})
    (mirror.folder / "shallow.new").write_text(listing)
    (mirror.folder / "shallow.new").replace(mirror.folder / "shallow")
    for commit in commits:
        mirror.keep(commit)
