"""The addresses and history of a checkout or a remote, which tell which repository it is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...indexer.git.checkout import Checkout
from ...indexer.git.checkout_remotes import ConfiguredRemote
from ...indexer.git.history import DEPTH, CommitSample, read_history
from ...indexer.git.objects import GitObjects, is_memory_commit
from ...indexer.git.urls import RemoteUrl
from ...memory.repositories.addresses import ObservedRepository

_TRUNKS = ("refs/heads/main", "refs/heads/master", "refs/remotes/origin/HEAD")


@dataclass(frozen=True)
class HistoryEvidence:
    """The recent history of a checkout or a remote."""

    head: CommitSample
    trunk: CommitSample = field(default_factory=CommitSample)
    """The history of the main branch, when the head is on another, which may be an orphan."""
    objects: GitObjects | None = None

    @property
    def is_elsewhere(self) -> bool:
        """Whether the checkout is on another machine, so that the history is only what its client reported."""
        return self.objects is None


def observe_url(url: RemoteUrl) -> ObservedRepository:
    return ObservedRepository(url.shown, url.name, url.normal)


def observe_checkout(checkout: Checkout, remotes: Sequence[ConfiguredRemote]) -> ObservedRepository:
    folder, origin = checkout.main_folder, remotes[0] if remotes else None
    return ObservedRepository(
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


def evidence_in(checkout: Checkout, depth: int = DEPTH) -> HistoryEvidence:
    """Read the history of a checkout's head and main branch, leaving out the memory branch."""
    objects, (branch, head) = checkout.objects, checkout.head()
    is_on_trunk = head and f"refs/heads/{branch}" in _TRUNKS
    trunk = None if is_on_trunk else next(filter(None, map(objects.find_commit, _TRUNKS)), None)
    tips = [tip for tip in dict.fromkeys([head, trunk]) if tip and not is_memory_commit(objects, tip)]
    head_history, trunk_history, *_ = [
        *(read_history(objects, tip, depth) for tip in tips),
        CommitSample(),
        CommitSample(),
    ]
    return HistoryEvidence(head_history, trunk_history, objects)
