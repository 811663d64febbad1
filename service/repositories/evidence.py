"""Looks at a checkout or a remote, for what tells which repository it is."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...core.caching import cached_property
from ...indexer.git.checkout import Checkout
from ...indexer.git.checkout_remotes import ConfiguredRemote
from ...indexer.git.history import DEPTH, History, read_history
from ...indexer.git.mirror import Mirror
from ...indexer.git.objects import GitObjects, is_memory_commit
from ...indexer.git.urls import RemoteUrl
from ...memory.repositories import histories, repositories
from ...memory.repositories.addresses import Sighting
from ...memory.repositories.repositories import Repository
from ..home import Home

_MOST_COMPARED = 8
_TRUNKS = ("refs/heads/main", "refs/heads/master", "refs/remotes/origin/HEAD")


@dataclass(frozen=True)
class Evidence:
    head: History
    trunk: History = field(default_factory=History)
    """The history of the main branch, when the head is on another, which may be an orphan."""
    objects: GitObjects | None = None

    @property
    def is_elsewhere(self) -> bool:
        """Whether it is all that a checkout on another machine has told of itself."""
        return self.objects is None


def sighting_of_url(url: RemoteUrl) -> Sighting:
    return Sighting(url.shown, url.name, url.normal)


def sighting_of_checkout(checkout: Checkout, remotes: Sequence[ConfiguredRemote]) -> Sighting:
    folder, origin = checkout.main_folder, remotes[0] if remotes else None
    return Sighting(
        source=str(folder),
        name=origin.url.name if origin and not origin.url.is_folder else folder.name.removesuffix(".git"),
        url=origin.url.normal if origin else "",
        aliases=origin.aliases if origin else (),
        upstreams=tuple(address for remote in upstreams(remotes) for address in remote.addresses),
        folder=str(folder),
        mark=checkout.mark(),
        is_bare=checkout.bare,
    )


def upstreams(remotes: Sequence[ConfiguredRemote]) -> list[ConfiguredRemote]:
    """Return the remotes that the first may be a fork of. Any other may be a template, or a source of patches."""
    return [remote for remote in remotes[1:] if remote.name == "upstream" or remote.url.name == remotes[0].url.name]


def evidence_in(checkout: Checkout, depth: int = DEPTH) -> Evidence:
    objects, (branch, head) = checkout.objects, checkout.head()
    is_on_trunk = head and f"refs/heads/{branch}" in _TRUNKS
    trunk = None if is_on_trunk else next(filter(None, map(objects.find_commit, _TRUNKS)), None)
    tips = [tip for tip in dict.fromkeys([head, trunk]) if tip and not is_memory_commit(objects, tip)]
    head_history, trunk_history, *_ = [*(read_history(objects, tip, depth) for tip in tips), History(), History()]
    return Evidence(head_history, trunk_history, objects)


def resembling(home: Home, objects: GitObjects, commit: str) -> list[int]:
    """Return the repositories of whose files, and noted files, the commit has at least half.

    It stands in for the history that a shallow clone lacks.
    """
    database, paths, found = home.database, objects.tree(commit).keys(), []
    for number in histories.with_notes_on(database, paths)[:_MOST_COMPARED]:
        repository = repositories.get(database, number)
        mirror, tip = (
            home.mirror(repository),
            repositories.branch_commit(database, repository, repository.default_branch),
        )
        theirs = mirror.objects.tree(tip).keys() if tip and mirror.holds(tip) else set[str]()
        if 2 * len(paths & theirs) >= len(theirs):
            found.append(number)
    return found


class TrialFetch:
    """A remote's history, fetched into a mirror that is no repository's yet. Use it in a `with` block."""

    def __init__(self, home: Home, url: RemoteUrl, head: str) -> None:
        self._home, self._url, self._head = home, url, head
        self._folder: Path | None = None

    def __enter__(self) -> TrialFetch:
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    @cached_property
    def mirror(self) -> Mirror:
        """Fetches on first use."""
        self._folder = self._home.shared(_TrialFolder).new()
        mirror = Mirror(self._folder / "mirror.git")
        mirror.fetch(self._url, self._head)
        return mirror

    def evidence(self) -> Evidence:
        if not self._head:
            return Evidence(History())
        objects = self.mirror.objects
        # A force push may have come between listing and fetching.
        head = objects.find_commit(self._head) or next(iter(self.mirror.branch_tips().values()), "")
        return Evidence(read_history(objects, head) if head else History(), objects=objects)

    def give_to(self, repository: Repository) -> None:
        """Make it the mirror of a repository that has none, which spares fetching everything again."""
        target = self._home.mirror(repository).folder
        with self._home.lock(repository):
            if self._folder and not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                os.rename(self.mirror.folder, target)


class _TrialFolder:
    def __init__(self, home: Home) -> None:
        self._path = home.path / "derived" / "trials"
        shutil.rmtree(self._path, ignore_errors=True)  # What a killed server left.

    def new(self) -> Path:
        self._path.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(dir=self._path))
