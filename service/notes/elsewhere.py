"""The code by which a request judges anchors in other repositories than its own."""

from __future__ import annotations

import os
from contextlib import suppress

from ...core.errors import AnchorlineError
from ...indexer.git.checkout import checkout_at
from ...memory.repositories import repositories
from ...memory.repositories.repositories import Repository
from ..code.resolving import Revision, fetch_repository
from ..context import RequestContext
from ..staleness.ancestry import merge_base


def revision_elsewhere(context: RequestContext, repository: int, *, catch_up: bool = True) -> Revision:
    """Return a repository's checkout in the request's folder, or else its default branch.

    Nothing polls a repository that was indexed from a checkout on this machine, so `catch_up` first indexes what has
    been committed there since. Otherwise a note would read as fresh until someone asks a question in that checkout.
    """
    other = repositories.get(context.database, repository)
    where = context.where_of(other)
    if catch_up and where.repo and context.caller.is_admin:
        with suppress(AnchorlineError):  # The indexed commit is then the best that is known.
            if _has_new_commits(context, other):
                context.indexed(fetch_repository(context.home, other.name, "", context.progress))
    return context.revision(where)


def _has_new_commits(context: RequestContext, repository: Repository) -> bool:
    """Return whether the default branch is indexed, and has moved on in the checkout that it was indexed from."""
    if not os.path.isabs(repository.source) or repositories.is_watched(context.database, repository):
        return False
    indexed = repositories.branch_commit(context.database, repository, repository.default_branch)
    checkout = checkout_at(repository.source)
    tip = checkout and checkout.branch_commit(repository.default_branch)
    if not (indexed and tip) or tip == indexed:
        return False
    # A checkout that lags behind another clone must not move the branch back.
    objects = context.home.mirror(repository).objects
    return not objects.present([tip]) or merge_base(objects, indexed, tip) == indexed
