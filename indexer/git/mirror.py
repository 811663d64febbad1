"""Our own bare copy of a repository, and the ways by which commits enter and leave it."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...core import limits
from ...core.errors import GitError, GitStalled
from ...core.progress import Progress, silent
from .checkout import Checkout, file_stamp, is_branch_name, read_text
from .command import as_lines, config_environment, run_git
from .object_files import is_partial_clone, link_objects
from .objects import MEMORY_BRANCH, GitObjects, is_memory_commit, object_format, parents_in
from .promisors import PROMISOR_CONFIG, Promisors
from .remotes import Remote, fetch_environment
from .submodules import SUBMODULE_REFS, Expansions, MirrorObjects
from .urls import RemoteUrl

# Indexed commits are kept. Those of working trees and of other machines are private, and expire.
_KEPT = "refs/anchorline/kept"
_PRIVATE = "refs/anchorline/private"
_PUBLIC_REFS = (f"--exclude={_PRIVATE}/*", f"--exclude={SUBMODULE_REFS}/*", "--all")
_INCOMING = "refs/anchorline/incoming"
# A file for each private commit, which lists the senders who have shown that they have it.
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
# Git prunes even reachable objects outside promisor packs once a commit in such a pack descends from them.
_PARTIAL_UPKEEP = PROMISOR_CONFIG | {"gc.pruneExpire": "never", "gc.cruftPacks": "true", "repack.writeBitmaps": "false"}
_LANDMARK_DEPTH = 10_000
_HEAD = "ref: refs/heads/unset\n"
_LOCAL_ONLY = {"GIT_ALLOW_PROTOCOL": "file"}
_FETCH_OPTIONS = ("--no-auto-gc", "--no-write-fetch-head", "--no-recurse-submodules", "--update-shallow")


@dataclass(frozen=True)
class Mirror:
    """A bare repository with a ref for every indexed commit, so that the commit outlives a force-push.

    Callers hold the repository's lock around everything that writes.
    """

    folder: Path

    @property
    def objects(self) -> GitObjects:
        return MirrorObjects(self.folder)

    @property
    def expansions(self) -> Expansions:
        return Expansions(self.folder)

    @property
    def promisors(self) -> Promisors:
        return Promisors(self.folder)

    def exists(self) -> bool:
        return read_text(f"{self.folder}/HEAD").startswith("ref: ") and os.path.isdir(f"{self.folder}/objects")

    def holds(self, commit: str) -> bool:
        """Return whether `commit` has a ref here, kept or private."""
        return (self.is_kept(commit) or self._has_ref(_PRIVATE, commit)) and self.exists()

    def is_kept(self, commit: str) -> bool:
        """Return whether `commit` has a ref here that is not private."""
        return self._has_ref(_KEPT, commit)

    def is_open_to(self, sender: str, commit: str) -> bool:
        """Return whether `commit` has a ref here and is not someone else's private commit."""
        senders = read_text(f"{self.folder}/{_SENDERS}/{commit}").split("\n")
        return self.holds(commit) and (self.is_kept(commit) or sender in senders or _ANYONE in senders)

    def is_shared(self, commit: str, own_head: str) -> bool:
        """Return whether `commit` is in the history of `own_head`, or of any ref that is not private."""
        if commit == own_head or self.is_kept(commit):
            return True
        return not self.objects.run("rev-list", "-1", commit, "--not", own_head, *_PUBLIC_REFS, "--")

    def is_on_branch(self, commit: str) -> bool:
        """Return whether `commit` is in the history of a branch that was fetched."""
        return not self.objects.run("rev-list", "-1", commit, "--not", "--branches", "--")

    def is_sound(self) -> bool:
        """Return whether the history is connected and the files of the newest kept commit can be read."""
        try:
            self._maintain("fsck", "--no-dangling", "--connectivity-only")
            for commit in () if self.is_partial() else self._refs(_KEPT)[-1:]:
                entries = self.objects.tree(commit.name).values()
                for _ in self.objects.blobs(entry.blob for entry in entries if entry.is_file):
                    pass
        except GitStalled:
            raise
        except (GitError, ValueError):
            return False
        return True

    def create(self, any_commit: str) -> None:
        """Start an empty mirror, in place of any old one, with the hash that `any_commit` uses."""
        shutil.rmtree(self.folder, ignore_errors=True)
        for part in ("objects", "refs"):
            (self.folder / part).mkdir(parents=True)
        sha256 = object_format(any_commit) == "sha256"
        extension = "[extensions]\n\tobjectFormat = sha256\n" if sha256 else ""
        (self.folder / "config").write_text(_CONFIG.format(version=int(sha256)) + extension)
        (self.folder / "HEAD").write_text(_HEAD)

    def take(self, checkout: Checkout, commit: str, *, private: bool = False) -> None:
        """Copy a commit and its history from a repository on this machine."""
        if not self.exists():
            self.create(commit)
            self._link(checkout)
        elif read_text(checkout.common_folder / "shallow") or self.shallow_ends() or self.is_partial():
            self._link(checkout)
        else:
            try:
                arguments = ["fetch", *_FETCH_OPTIONS, "--no-tags", "--", str(checkout.common_folder), commit]
                run_git(self.folder, arguments, environment=fetch_environment(self.folder) | _LOCAL_ONLY)
            except GitError:
                self._link(checkout)  # A partial clone cannot send a history whose old files it lacks.
        if private:
            self.keep_private(commit)
        else:
            self.keep(commit)

    def deepen(self, checkout: Checkout) -> None:
        """Take the history that a checkout has gained since a shallow copy was made of it."""
        if self.shallow_ends().difference(read_text(checkout.common_folder / "shallow").split()):
            self._link(checkout)

    def may_complete_from(self, checkout: Checkout) -> bool:
        """Return whether `complete_from` has nothing to do. No git is started."""
        promisors, modules = self.promisors, f"{checkout.git_folder}/modules"
        if os.path.isdir(modules) and not promisors.knows(Path(modules), _stamp(checkout), of_submodules=True):
            return False
        return not self.is_partial() or promisors.knows(checkout.root, _stamp(checkout))

    def complete_from(self, checkout: Checkout) -> None:
        """Let missing objects come from a checkout and its remotes from now on. Only an admin may ask for that."""
        if self.is_partial():
            self.promisors.add(checkout.root, checkout.common_folder, _stamp(checkout))
        if (modules := checkout.git_folder / "modules").is_dir():
            self.promisors.add_submodules(modules, _stamp(checkout))

    def is_partial(self) -> bool:
        """Return whether it was copied from a partial clone, and so fetches files as they are needed."""
        return self.promisors.are_needed()

    def shallow_ends(self) -> set[str]:
        """Return the commits whose parents are missing."""
        return set(read_text(self.folder / "shallow").split())

    def fetch(self, url: RemoteUrl, any_commit: str, progress: Progress = silent) -> None:
        """Fetch every tag and branch of code. `any_commit` tells a new mirror which hash the remote uses."""
        if not self.exists():
            self.create(any_commit)
        if self.is_partial():
            self.promisors.complete(url)
        refspecs = ["+refs/heads/*:refs/heads/*", f"^refs/heads/{MEMORY_BRANCH}", "+refs/tags/*:refs/tags/*"]
        Remote.at(url, self.folder, progress).fetch(refspecs, *_FETCH_OPTIONS, "--prune")

    def fetch_ref(self, url: RemoteUrl, ref: str) -> str:
        """Fetch the commit at one ref, such as a pull request's, and return it. It expires like a private commit."""
        Remote.at(url, self.folder).fetch([f"+{ref}:{_INCOMING}"], *_FETCH_OPTIONS, "--no-tags")
        commit = self.objects.commit(_INCOMING)
        self.keep_private(commit)
        self._open_to(_ANYONE, commit)
        return commit

    def drop_locks(self) -> None:
        """Delete the lock files that a killed git has left, which would stop every later write."""
        for pattern in ("*.lock", "refs/**/*.lock", "objects/info/**/*.lock"):
            for lock in list(self.folder.glob(pattern)):
                lock.unlink(missing_ok=True)

    def branch_tips(self) -> dict[str, str]:
        """Return the commit of each branch at the last `fetch`, the most recently committed first."""
        if not self.exists():
            return {}
        options = ("--sort=-committerdate", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        rows = self.objects.run("for-each-ref", *options).decode(errors="replace").split("\n")[:-1]
        return {name: tip for name, _, tip in (row.partition(" ") for row in rows) if name != MEMORY_BRANCH}

    def branch_commit(self, branch: str) -> str | None:
        """Return the commit of `branch` at the last `fetch`, or None."""
        return self.objects.find_commit(f"refs/heads/{branch}") if self.exists() and is_branch_name(branch) else None

    def keep(self, commit: str) -> None:
        """Give `commit` a ref that does not expire."""
        if not self.is_kept(commit):
            self.objects.run("update-ref", f"{_KEPT}/{commit}", commit)

    def kept(self) -> list[str]:
        """Return the commits that `keep` was given, the oldest first."""
        return [ref.name for ref in self._refs(_KEPT)]

    def keep_newest(self, count: int) -> None:
        """Delete the refs of all but the `count` most recently kept commits."""
        for ref in self._refs(_KEPT)[:-count]:
            ref.unlink()

    def keep_private(self, commit: str) -> None:
        """Give `commit` a private ref, or renew it."""
        self.objects.run("update-ref", f"{_PRIVATE}/{commit}", commit)
        os.utime(self.folder / _PRIVATE / commit)

    def public_tips(self) -> set[str]:
        """Return the commits of all refs that are not private."""
        return set(self.objects.run("rev-list", "--no-walk", *_PUBLIC_REFS, "--").decode().split())

    def drop_refs(self, commits: Collection[str]) -> None:
        """Delete every ref to one of `commits`."""
        listing = self.objects.run("for-each-ref", "--format=%(refname) %(objectname) %(*objectname)")
        rows = [row.split() for row in listing.splitlines()]
        commands = [b"delete %s\n" % row[0] for row in rows if row[-1].decode() in commits]
        self.objects.run("update-ref", "--stdin", stdin=b"".join(commands))

    def pack(self, commits: Collection[str], known: Collection[str]) -> bytes:
        """Return a pack that brings `commits` to a mirror that has the `known` commits."""
        revisions = [*commits, *(f"^{commit}" for commit in self.objects.present(known))]
        if self.is_partial():
            walked = self.objects.run("rev-list", "--boundary", "--stdin", stdin=as_lines(revisions)).decode()
            self.promisors.fetch_trees(walked.replace("-", "").split())
            self.promisors.fetch_history(revisions)
        return self.objects.run("pack-objects", "--revs", "--stdout", "-q", stdin=as_lines(revisions))

    def common_candidates(self, sender: str = _ANYONE) -> list[str]:
        """Return commits that another clone may have too: the newest, and older ones ever further apart."""
        arguments = ("rev-list", f"--max-count={_LANDMARK_DEPTH}", "--branches", f"--glob={_KEPT}", "--")
        commits = self.objects.run(*arguments).decode().split()
        count = limits.KNOWN_COMMITS
        steps = (int(_LANDMARK_DEPTH ** (step / count)) + step - 1 for step in range(count))
        spread = [commits[step] for step in steps if step < len(commits)]
        return [*self._submodules_sent_by(sender)[: count // 2], *spread][:count]

    def _submodules_sent_by(self, sender: str) -> list[str]:
        """Return the commits of submodules' files that came with the sender's edits, and need not be sent again."""
        if not self.expansions.are_made():
            return []
        own = [ref.name for ref in self._refs(_PRIVATE) if self.is_open_to(sender, ref.name)]
        arguments = ("rev-list", "--max-parents=0", "--stdin", "--not", *_PUBLIC_REFS, "--")
        return self.objects.run(*arguments, stdin=as_lines(own)).decode().split()

    def receive(self, pack: bytes, commits: Collection[str], sender: str = _ANYONE) -> None:
        """Store a client's pack, which must complete each of `commits` without the private commits of others."""
        if pack:
            self.objects.run("unpack-objects", "-q", "--strict", stdin=pack)
        own = [ref.name for ref in self._refs(_PRIVATE) if self.is_open_to(sender, ref.name)]
        try:
            complete = _is_complete(self.objects, pack, commits, [*_PUBLIC_REFS, *own])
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
        """Delete expired private refs, and kept refs that others make needless, unless they are `wanted`."""
        expiry = time.time() - private_seconds
        dropped = [ref for ref in self._refs(_PRIVATE) if ref.stat().st_mtime < expiry]
        if kept := self._refs(_KEPT):
            tips = self.objects.run("merge-base", "--independent", *(ref.name for ref in kept)).decode().split()
            dropped += [ref for ref in kept if ref.name not in tips]
        for ref in dropped:
            if ref.name not in wanted:
                ref.unlink()
                (self.folder / _SENDERS / ref.name).unlink(missing_ok=True)
        self.expansions.collect(wanted, private_seconds)

    def repack(self) -> None:
        """Pack the objects if git finds it worth while. This needs no lock."""
        self._maintain("gc", "--auto", "--quiet")

    def write_commit_graph(self) -> None:
        """Add the new commits to git's commit graph, which answers ancestry without reading commits."""
        arguments = ["commit-graph", "write", "--reachable", "--split", "--no-progress"]
        with suppress(GitError):  # It only saves time, and another git may be writing it.
            run_git(self.folder, arguments, seconds=limits.FETCH_SECONDS)

    def _maintain(self, *arguments: str) -> None:
        """Run a command that visits every object, and that must not take those of a partial clone for lost."""
        environment = config_environment(_PARTIAL_UPKEEP.items()) if self.is_partial() else {}
        run_git(self.folder, arguments, seconds=limits.FETCH_SECONDS, environment=environment)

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

    def _link(self, checkout: Checkout) -> None:
        """Share a checkout's objects as `git clone` does with a folder, even if it is a shallow or partial clone."""
        if is_partial_clone(checkout.common_folder):
            self.promisors.require()
        link_objects(checkout.common_folder, self.folder)
        ends = {*read_text(checkout.common_folder / "shallow").split(), *self.shallow_ends()}
        if cut := sorted(self._lacking_parents(ends)):
            (self.folder / "shallow").write_bytes(as_lines(cut))
        else:
            (self.folder / "shallow").unlink(missing_ok=True)

    def _lacking_parents(self, commits: set[str]) -> Iterator[str]:
        for commit, content in self.objects.blobs(sorted(commits)):
            if (parents := parents_in(content or b"")) and len(self.objects.present(parents)) < len(parents):
                yield commit


def pack_trees(mirror: Mirror, commits: Collection[str], known: Collection[str]) -> bytes:
    """Return a pack of `commits` without their history, for a worker that has the files of the `known` commits."""
    if mirror.is_partial():
        mirror.promisors.fetch_trees(mirror.objects.present(known))
        for commit in commits:
            mirror.objects.own.prefetch_files(commit)
    lines = [f"--shallow {commit}" for commit in commits]
    lines += [*commits, *(f"^{commit}^{{tree}}" for commit in mirror.objects.present(known))]
    return mirror.objects.run("pack-objects", "--revs", "--stdout", "-q", stdin=as_lines(lines))


def receive_trees(mirror: Mirror, pack: bytes, commits: Collection[str]) -> None:
    """Store a pack from `pack_trees` in a worker's mirror, which then needs no credentials for the remote."""
    if not mirror.exists():
        mirror.create(next(iter(commits)))
    mirror.drop_locks()
    arguments = ("index-pack", "--stdin") if len(pack) > limits.MIB else ("unpack-objects", "-q")
    mirror.objects.run(*arguments, stdin=pack)
    # Tells git that their parents are missing on purpose.
    (mirror.folder / "shallow.new").write_bytes(as_lines({*commits, *mirror.kept()}))
    (mirror.folder / "shallow.new").replace(mirror.folder / "shallow")
    for commit in commits:
        mirror.keep(commit)


def _is_complete(objects: GitObjects, pack: bytes, commits: Collection[str], open_refs: Sequence[str]) -> bool:
    """Return whether an unpacked pack holds all that `commits` add to the history of `open_refs`.

    A mirror holds everyone's unpushed work. Knowing an id must not be enough to claim that work, or to build on it.
    """
    sent = _object_ids(objects, pack)
    kinds = objects.run("cat-file", "--batch-check=%(objecttype) %(objectname)", stdin=as_lines(sent)).decode()
    own = [row.removeprefix("commit ") for row in kinds.splitlines() if row.startswith("commit ")]
    parents = objects.run("rev-list", "--no-walk", "--parents", "--stdin", stdin=as_lines(own)).decode().split()
    bases = [f"{base}^{{commit}}" for base in {*commits, *parents} - sent]
    if objects.run("rev-list", "-1", "--stdin", "--not", *open_refs, "--", stdin=as_lines(bases)):
        return False
    # A commit on top of the memory branch would inherit its files without sending them.
    if any(is_memory_commit(objects, base) for base in bases):
        return False
    # The same walk by which the client chose what to pack.
    revisions = as_lines([*commits, *(f"^{base}" for base in bases)])
    needed = objects.run("rev-list", "--objects", "--no-object-names", "--stdin", stdin=revisions).decode().split()
    return sent.issuperset(needed)


def _object_ids(objects: GitObjects, pack: bytes) -> set[str]:
    """Return the ids of the objects in a pack. Git refuses a pack that depends on objects outside itself."""
    if not pack:
        return set()
    with tempfile.TemporaryDirectory(prefix="tmp_sent_", dir=objects.folder / "objects") as scratch:
        (file := Path(scratch, "sent.pack")).write_bytes(pack)
        objects.run("index-pack", str(file))
        listing = objects.run("show-index", stdin=file.with_suffix(".idx").read_bytes())
    return {row.split()[1] for row in listing.decode().splitlines()}


def _stamp(checkout: Checkout) -> str:
    """Return a text that changes with a checkout's settings, and when it gains a submodule."""
    return str([file_stamp(f"{checkout.common_folder}/config"), file_stamp(f"{checkout.git_folder}/modules")])
