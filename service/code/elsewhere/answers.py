"""How answers show what lies in other repositories."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict

from ....core import ids, limits
from ....core.code import Symbol
from ....graph.store.joined import unmounted
from ...quoting import count
from ...staleness.targets import qualified
from ...ties.records import Tip
from ..exactness import UnexplainedPlace
from ..views import GraphAnswer, Paged, PlacedNote, Site, SymbolBrief, brief, site_lines

SHORT_COMMIT = 10
_NAMED = 5
_MOUNT = re.compile(f"{ids.MOUNT}([^/]*)/")


class SiteElsewhere(Site, kw_only=True):
    """A use in another repository or, in `callees`, the definition there that is called."""

    repo: Annotated[str, Meta(description="The repository that holds `path`.")]
    commit: str
    used: Annotated[SymbolBrief | None, Meta(description="What `previous` names, if this repository has it.")] = None
    called_at: Annotated[str, Meta(description="In `callees`, the call as path:line, or repo//path:line.")] = ""


class OtherRepository(Struct):
    """A repository that an answer has looked in."""

    repo: str
    branch: str
    commit: str
    edited: Annotated[bool, Meta(description="Whether it is seen with uncommitted edits.")]
    mismatch: Annotated[str, Meta(description="Which other version of the library is pinned, if any is.")]


class CrossingAnswer(GraphAnswer, kw_only=True):
    elsewhere: Annotated[Sequence[SiteElsewhere], Meta(description="Results in other repositories, paged alike.")] = ()
    total_elsewhere: Annotated[int, Meta(description="How many of those all pages hold.")] = 0
    repositories: Annotated[Sequence[OtherRepository], Meta(description="The others that were searched.")] = ()
    notices: Annotated[Sequence[str], Meta(description="Such as which other repository holds the symbol.")] = ()

    def closing_lines(self) -> list[str]:
        lines = [f"Elsewhere ({self.total_elsewhere}):"] if self.total_elsewhere else []
        edited = {other.repo for other in self.repositories if other.edited}
        for repo, group in groupby(sorted(self.elsewhere, key=lambda site: site.repo), lambda site: site.repo):
            sites = list(group)
            lines.append(f"In {repo} at {sites[0].commit[:SHORT_COMMIT]}{', with edits' if repo in edited else ''}:")
            lines += map(_callee_line, sites) if sites[0].called_at else site_lines(sites)
        return [*lines, *mismatch_lines(self.repositories, self.elsewhere), *super().closing_lines()]

    def longest(self) -> int:
        return max(self.total, self.total_elsewhere)


@dataclass
class Elsewhere:
    """What other repositories add to an answer."""

    page: list[SiteElsewhere] = field(default_factory=list)
    total: int = 0
    repositories: list[OtherRepository] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    places: list[UnexplainedPlace] = field(default_factory=list)
    more_places: int = 0
    notes: list[PlacedNote] = field(default_factory=list)

    def add_to(self, answer: CrossingAnswer, request: Paged) -> None:
        answer.elsewhere, answer.total_elsewhere, answer.repositories = self.page, self.total, self.repositories
        answer.next_offset = request.next_offset(answer.longest())
        answer.caveats = [*answer.caveats, *self.caveats]
        answer.exact = answer.exact and not self.caveats
        answer.notes = [*answer.notes, *self.notes]
        most = most_places(request)
        here = answer.unexplained[: max(most - len(self.places), most // 2)]
        places = [*here, *self.places][:most]
        answer.more_unexplained += self.more_places + len(answer.unexplained) + len(self.places) - len(places)
        answer.unexplained = places


def most_places(request: Paged) -> int:
    return limits.UNEXPLAINED_SHOWN if request.limit else limits.UNEXPLAINED_COUNTED


def other_repository(tip: Tip, mismatch: str) -> OtherRepository:
    return OtherRepository(tip.repository.name, tip.branch, tip.head, tip.head != tip.commit, mismatch)


def site_elsewhere(site: Site, symbol: Symbol, tip: Tip) -> SiteElsewhere:
    """Return a joined view's site of a symbol with the paths that its own repository has."""
    own = unmounted(symbol)
    fields = asdict(site) | {"path": own.path, "symbol": brief(own)}
    return SiteElsewhere(**fields, repo=tip.repository.name, commit=tip.head)


def caveats_elsewhere(reasons: Iterable[str]) -> list[str]:
    """Mark the caveats of a joined view as such, and spell its paths as `repo//path`."""
    return ["In other repositories: " + _MOUNT.sub(qualified(r"\1", ""), reason) for reason in reasons]


def not_linked(names: Sequence[str]) -> list[str]:
    """Say which repositories' links were not ready."""
    if not names:
        return []
    listed = ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")
    advice = f"Ask again in a moment; if it stays so, run `anchorline index --repo {names[0]}`."
    return [f"Calls across repositories are not linked yet for {listed}. {advice}"]


def mismatch_lines(repositories: Sequence[OtherRepository], sites: Sequence[SiteElsewhere]) -> list[str]:
    """Say which versions are pinned: for each repository on the page, and for a few of the others."""
    shown = {site.repo for site in sites}
    others = [other.mismatch for other in repositories if other.mismatch and other.repo not in shown]
    lines = [other.mismatch for other in repositories if other.mismatch and other.repo in shown] + others[:_NAMED]
    more = [f"{count(len(others) - _NAMED, 'more pin')} of other versions."] if len(others) > _NAMED else []
    return [*dict.fromkeys(lines), *more]


def _callee_line(site: SiteElsewhere) -> str:
    how = "" if site.certain else f" (uncertain: {site.via})"
    return f"{site.qualified} at {site.path}:{site.line}{how}, from {site.called_at}"
