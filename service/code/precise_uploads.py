"""Taking in what CI built from a commit."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

from msgspec import Struct

from ...core.errors import InvalidInput
from ...memory.repositories import repositories
from ..context import RequestContext, basis_of
from ..requests import Basis, Where, text_field
from . import branches, resolving
from .precise import PreciseStatus, precise_status
from .resolving import ResolvedCommit


class ImportPreciseRequest(Where, kw_only=True):
    compile_commands: Annotated[
        str, text_field("An upload: a compile database, or an archive that holds it and its generated headers.")
    ] = ""
    scip: Annotated[str, text_field("An upload: a SCIP index.")] = ""


class ImportPreciseAnswer(Struct):
    basis: Basis
    precise: PreciseStatus


def import_precise(context: RequestContext, request: ImportPreciseRequest) -> ImportPreciseAnswer:
    """Takes a SCIP index or a compile database made from one commit, which need no longer be its branch's newest."""
    given = [name and str(context.upload(name)) for name in (request.compile_commands, request.scip)]
    if not any(given):
        raise InvalidInput("Give a SCIP index, a compile database, or both.")
    resolved = _built_place(context, request)
    resolved = replace(resolved, repository=repositories.set_precise(context.database, resolved.repository, True))
    branches.index_branch(resolved, context.progress)
    branches.finish_precise(replace(resolved, branch=""), context.progress, *given)
    branch = resolved.branch or request.branch or resolved.repository.default_branch
    if (newest := repositories.branch_commit(context.database, resolved.repository, branch)) not in (
        None,
        resolved.head,
    ):
        branches.start_precise(replace(resolved, branch=branch, head=newest, private=False))
    revision = context.revision_at(resolved, resolved.head)
    return ImportPreciseAnswer(basis_of(revision), precise_status(context.home, revision))


def _built_place(context: RequestContext, request: ImportPreciseRequest) -> ResolvedCommit:
    """A named repository is fetched first, because CI can be quicker than a webhook."""
    if not request.repo:
        return context.resolve(request)
    resolved = resolving.fetch_repository(context.home, request.repo, request.branch, context.progress)
    return replace(resolved, branch="", head=resolved.commit(request.at), private=True) if request.at else resolved
