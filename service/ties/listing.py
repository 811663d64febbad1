"""Listing the ties between repositories, and why each holds."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from ...indexer.selection import SETTINGS_FILE
from ..context import RequestContext
from ..notes.views import view_of
from ..requests import Where
from . import ties
from .catalog import Catalog
from .records import Tie, Tip


class TiesRequest(Where, kw_only=True):
    all: Annotated[bool, Meta(description="Those of every repository, as outside a checkout.")] = False


class TieView(Struct):
    user: Annotated[str, Meta(description="The repository that depends on `library`.")]
    library: str
    ecosystem: Annotated[str, Meta(description="python, npm, go, cargo, maven or submodule. Empty for a setting.")]
    package: str
    folder: Annotated[str, Meta(description="The package's, in the library.")]
    manifest: Annotated[str, Meta(description="The user's file that asks for it.")]
    required: str
    locked: Annotated[str, Meta(description="A version or a commit.")]
    version: Annotated[str, Meta(description="The package's, in the library. Empty if nothing says.")]
    admits: Annotated[bool | None, Meta(description="Whether the user admits that version. Null if unknown.")]
    mismatch: Annotated[str, Meta(description="If it does not, a sentence that says so.")]
    certain: bool
    reason: str


class ManifestProblem(Struct):
    repo: str
    path: str
    detail: str


class TieList(Struct):
    repo: Annotated[str, Meta(description="Empty for a list of every repository's ties.")]
    ties: Annotated[list[TieView], Meta(description="What `repo` depends on comes before its users.")]
    problems: Annotated[list[ManifestProblem], Meta(description="The manifests that could not be read in full.")]


def list_ties(context: RequestContext, request: TiesRequest) -> TieList:
    """List what a repository depends on and which others use it, with the reason for each tie."""
    here = None
    if not request.all and (resolved := context.resolve_for_notes(request)):
        here = ties.tip_of(resolved, with_edits=not request.committed)
    web = ties.among(context.home, context.database, [here] if here else [])
    users = [here] if here else list(web.catalog.tips.values())
    found = [tie for user in users for tie in web.dependencies(user)] + (web.users(here) if here else [])
    distinct: dict[tuple[object, ...], Tie] = {}
    for tie in found:
        distinct.setdefault((tie.user, tie.library, tie.package, tie.required, tie.locked), tie)
    views = [
        view_of(TieView, tie, user=tie.user.repository.name, library=tie.library.repository.name)
        for tie in distinct.values()
    ]
    problems = [problem for user in users for problem in _problems(web.catalog, user)]
    return TieList(here.repository.name if here else "", views, problems)


def _problems(catalog: Catalog, user: Tip) -> list[ManifestProblem]:
    manifests, repo = catalog.manifests(user).manifests, user.repository.name
    unknown = [name for name in (*manifests.added, *manifests.ignored) if not catalog.named(name)]
    return [
        *(ManifestProblem(repo, problem.path, problem.message) for problem in manifests.problems),
        *(ManifestProblem(repo, SETTINGS_FILE, f"No indexed repository is called {name!r}.") for name in unknown),
    ]
