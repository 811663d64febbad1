"""Putting a request to one, some or none of a folder's checkouts, and finding the one that has a name."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import chain, zip_longest
from typing import Any, TypeVar

from msgspec.structs import replace

from ...core import limits
from ...core.errors import Ambiguous, AnchorlineError, MissingCommits, NotFound, Unavailable
from ...memory.repositories import repositories
from ..code.resolving import NoBranch, Revision
from ..context import RequestContext
from ..requests import Where
from ..staleness.targets import split_qualified
from .members import Folder, Member
from .paths import from_folder

T = TypeVar("T")

UseCase = Callable[[RequestContext, Any], Any]
Runner = Callable[[UseCase, Where], Any]
"""What calls a use case with a request, and repairs any damaged data that it meets."""
Finder = Callable[[Revision, str], str]
"""What returns the full spelling of the thing that a name means in a revision, or raises."""

_NEAR_NAMES = 5


class Asker:
    """One request in a folder, and the ways to run its use case there."""

    def __init__(self, context: RequestContext, folder: Folder, request: Where, use_case: UseCase, run: Runner) -> None:
        self.context = context
        self.folder = folder
        self._request, self._use_case, self._run = request, use_case, run

    def outside(self, **changes: Any) -> Any:
        """Answer as outside any repository, but judge notes by the folder's checkouts. What needs code refuses."""
        return self.one(Member("", Where()), **changes)

    def one(self, member: Member, **changes: Any) -> Any:
        """Answer in one checkout, with `changes` to the request's fields."""
        return self.call(
            member, lambda context, request: from_folder(context, self._use_case(context, request)), changes
        )

    def about(self, member: Member, **changes: Any) -> Any:
        """Answer in one checkout about spellings. If one fails, its candidates can be pasted back in the folder."""
        try:
            return self.one(member, **changes)
        except (NotFound, Ambiguous) as error:
            if isinstance(error, NoBranch) or not member.path:
                raise
            candidates = [member.spelled(candidate) for candidate in error.candidates]
            raise type(error)(f"In {member.path}: {error.message}", error.hint, candidates) from None

    def each(self, changes: Mapping[Member, Mapping[str, Any]], *, may_lack: bool = False) -> dict[Member, Any]:
        """Answer in each of some checkouts. With `may_lack`, it is no problem if one lacks what the request names."""
        return self.gather(changes, lambda member: self.one(member, **changes[member]), [NotFound] if may_lack else [])

    def gather(
        self, members: Iterable[Member], ask: Callable[[Member], T], harmless: Collection[type] = ()
    ) -> dict[Member, T]:
        """Return what `ask` gives for each checkout. One that fails is named as left out, unless it is `harmless`."""
        answers: dict[Member, T] = {}
        failures: dict[Member, AnchorlineError] = {}
        for member in members:
            try:
                answers[member] = ask(member)
            except (MissingCommits, Unavailable):
                raise
            except AnchorlineError as error:
                failures[member] = error
        # Marked last, since a checkout that fails here may still count in the others' `elsewhere`.
        for member, error in failures.items():
            if type(error) not in harmless:
                member.problem = error.message
        if not answers:
            raise next(iter(failures.values())) if failures else self.folder.has_no_code()
        return answers

    def call(self, member: Member, use_case: UseCase, changes: Mapping[str, Any] | None = None) -> Any:
        """Run any function of a context and a request, with the request turned to one checkout."""
        where = member.where
        selection = {"checkout": where.checkout, "sent": where.sent, "repo": where.repo, "checkouts": ()}
        self.folder.current = member
        return self._run(use_case, replace(self._request, **selection | {"git_index": "", **(changes or {})}))

    def revision(self, member: Member) -> Revision:
        revision: Revision = self.call(member, RequestContext.revision)
        member.repository = revision.repository
        return revision

    def split(self, spelling: str) -> tuple[Member, str] | None:
        """Return the checkout that a spelling names, by its path or `REPO//`, and the spelling within it."""
        name, rest = split_qualified(spelling)
        if name and (repository := repositories.with_name(self.context.database, name)):
            by_name = Member("", Where(repo=repository.name), repository=repository)
            return self.folder.checkout_of(repository.id) or by_name, rest
        found = self.folder.split(spelling)
        return found and (found[0], as_path(found[1]))

    def locate(self, spelling: str, find: Finder) -> tuple[Member, str]:
        """Return the one checkout that has what a spelling means, and the spelling within it."""
        if found := self.split(spelling):
            return found
        holders, near = self.holders(spelling, find)
        if len(holders) == 1:
            return next(iter(holders)), spelling
        if not holders and (whole := self.split(f"{spelling.strip()}/")):  # The bare name of a checkout.
            return whole
        if not holders:
            hint = "Write a path from this folder. `anchorline grep` looks for any text."
            raise NotFound(f"No checkout here has {spelling!r}.", " ".join([hint, *self.folder.left_out()]), near)
        candidates = _from_folder(holders)[: limits.LISTED_CANDIDATES]
        raise Ambiguous(f"{spelling!r} is in {len(holders)} checkouts.", "Use one of these.", sorted(candidates))

    def holders(
        self, spelling: str, find: Finder, among: Sequence[Member] = ()
    ) -> tuple[dict[Member, list[str]], list[str]]:
        """Return what a spelling may mean in each checkout that has it, and the near names in the others."""
        found: dict[Member, list[str]] = {}
        near: dict[Member, list[str]] = {}
        # A branch or a commit is usually one repository's.
        harmless = [NotFound, NoBranch] if self._request.at or self._request.branch else []
        for member, revision in self.gather(among or self.folder.usable, self.revision, harmless).items():
            try:
                found[member] = [find(revision, spelling)]
            except Ambiguous as error:
                found[member] = error.candidates
            except NotFound as error:
                near[member] = error.candidates
        return found, _from_folder(near)[:_NEAR_NAMES]


def as_path(spelling: str) -> str:
    """Return a spelling that starts with a path in a form that cannot be taken for a name."""
    return spelling if spelling == "." or "/" in spelling or ":" in spelling else f"./{spelling}"


def in_turn(columns: Iterable[Iterable[T]]) -> list[T]:
    """Return the first of each checkout's results, then the second of each, and so on."""
    return [item for item in chain.from_iterable(zip_longest(*columns)) if item is not None]


def _from_folder(spellings: Mapping[Member, list[str]]) -> list[str]:
    return in_turn(map(member.spelled, own) for member, own in spellings.items())
