"""The checkouts of a folder, and which repository each of them is."""

from __future__ import annotations

import os
import posixpath
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from ...client.folder import several_in
from ...core.errors import AnchorlineError
from ...indexer.git.checkout import checkout_at, find_checkout
from ...memory.repositories.repositories import Repository
from ..code.resolving import NoCode
from ..requests import Where

_NAMED = 8


@dataclass(eq=False)
class Member:
    """One checkout of a folder."""

    path: str
    """From the folder."""
    where: Where
    problem: str = ""
    """Why it is left out of this request, once that is known."""
    is_empty: bool = False
    """Whether it has no commit yet, so that an answer loses nothing without it."""
    repository: Repository | None = None

    def spelled(self, path: str) -> str:
        """Return a path in the checkout as it is written from the folder."""
        return posixpath.join(self.path, path)


class Folder:
    """The checkouts that one request is made among."""

    def __init__(self, path: str, members: Sequence[Member], identify: Callable[[Where], Repository | None]) -> None:
        """`identify` returns a checkout's repository if the server knows it, and never adds one."""
        self.path = path
        self.members = members
        self.current: Member | None = None
        """The checkout that is being asked. It stands for its repository before any other checkout of that."""
        self._identify = identify
        self._unknown: set[Member] = set()

    @property
    def usable(self) -> list[Member]:
        return [member for member in self.members if not (member.problem or member.is_empty)]

    def checkouts_of(self, repository: int) -> list[Member]:
        return [member for member in self.members if self._is_of(member, repository)]

    def checkout_of(self, repository: int) -> Member | None:
        """Return the checkout that stands for a repository: the current one, or else the first."""
        members = filter(None, (self.current, *self.members))
        return next((member for member in members if self._is_of(member, repository)), None)

    def split(self, written: str) -> tuple[Member, str] | None:
        """Return the checkout that a spelling starts with, and the rest of it. `.` stands for the whole checkout."""
        path = written.strip().removeprefix(f"{self.path}/").removeprefix("./")
        for member in self.members:
            # A path may also be where a checkout's symbolic link leads.
            for root in filter(None, (member.path, member.where.checkout)):
                if path.startswith(f"{root}/") or (path == root and "/" in written):
                    return member, path[len(root) :].lstrip("/") or "."
        return None

    def left_out(self) -> list[str]:
        return [f"{member.path} is left out. {member.problem}" for member in self.members if member.problem]

    def needs_one(self, why: str = "", among: Sequence[Member] = ()) -> NoCode:
        """Return the refusal for what can be done in only one checkout, with the options that name each."""
        members = among or self.usable or self.members
        options = ", ".join(f"`anchorline -C {shlex.quote(member.path)}`" for member in members[:_NAMED])
        hint = f"Name one: {options}{', …' if members[_NAMED:] else ''}."
        return NoCode(why or "This needs one repository, and the folder holds several checkouts.", hint)

    def has_no_code(self) -> NoCode:
        return NoCode("No checkout in this folder has commits that can be read.", " ".join(self.left_out()))

    def _is_of(self, member: Member, repository: int) -> bool:
        if member not in self.usable:
            return False
        # Asking the current one may just have made it known.
        if member.repository is None and (member not in self._unknown or member is self.current):
            try:
                member.repository = self._identify(member.where)
            except AnchorlineError as error:
                member.problem = error.message
            self._unknown.add(member)
        return member.repository is not None and member.repository.id == repository


def members_of(request: Where) -> list[Member]:
    """Return the checkouts of the folder that a request is made in, or nothing if it is about anything else.

    If it is about one of several checkouts, that one comes first.
    """
    if request.is_one_of_several():
        own = Where(checkout=request.checkout, sent=request.sent, committed=request.committed)
        siblings = () if request.sent else request.siblings
        others = [Member(other.prefix, replace(own, checkout=other.checkout)) for other in siblings]
        return [Member(request.prefix, own), *others]
    if request.repo or request.sent:
        return []
    if request.checkouts:
        return [
            Member(held.path, Where(sent=held.sent, committed=request.committed), held.problem, held.is_empty())
            for held in request.checkouts
        ]
    if not os.path.isabs(request.checkout) or find_checkout(request.checkout):
        return []
    return [_local_member(request, path) for path in several_in(request.checkout)]


def _local_member(request: Where, path: str) -> Member:
    root = os.path.realpath(os.path.join(request.checkout, path))
    member = Member(path, Where(checkout=root, committed=request.committed))
    try:
        if checkout := checkout_at(root):
            member.is_empty = checkout.head().commit is None
        else:
            member.problem = "Its .git is not a git repository."
    except AnchorlineError as error:
        member.problem = error.message
    return member
