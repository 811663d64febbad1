"""The branches of a checkout, for callers that ask often. Git starts only when an answer may have changed."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from .checkout import Checkout, file_stamp
from .command import run_git


def local_tips(checkout: Checkout, branches: Iterable[str]) -> dict[str, str]:
    """Return the commit of each of `branches` that the checkout has as a local branch."""
    names = sorted(branches)
    files = ("packed-refs", "reftable/tables.list", *(f"refs/heads/{name}" for name in names))
    tips = _every_tip(checkout, tuple(file_stamp(f"{checkout.common_folder}/{file}") for file in files))
    return {name: tips[name] for name in names if name in tips}


@lru_cache(maxsize=1_024)
def descends_from(checkout: Checkout, commit: str, ancestor: str) -> bool:
    """Return whether `ancestor` is in the history of `commit`. The checkout need not have `ancestor`."""
    return run_git(checkout.root, ["merge-base", commit, ancestor], accept=(0, 1, 128)).decode().strip() == ancestor


@lru_cache(maxsize=1_024)
def came_from(checkout: Checkout, branch: str, commit: str, earlier: str) -> bool:
    """Return whether `branch`, which is now at `commit`, has been at `earlier` according to its reflog."""
    reflog = run_git(checkout.root, ["rev-list", "--walk-reflogs", f"refs/heads/{branch}", "--"], accept=(0, 128))
    return earlier in reflog.decode().split()


def origin_default(checkout: Checkout) -> str:
    """Return the default branch of the checkout's `origin`, or an empty string if it is not known."""
    ref = run_git(checkout.root, ["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"], accept=(0, 1, 128))
    return ref.decode(errors="replace").strip().removeprefix("refs/remotes/origin/")


@lru_cache(maxsize=1_024)
def _every_tip(checkout: Checkout, stamps: object) -> dict[str, str]:
    """Return the commit of each local branch. `stamps` only keys the cache."""
    listing = checkout.objects.run("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
    return {name: tip for name, _, tip in (row.partition(" ") for row in listing.decode(errors="replace").split("\n"))}
