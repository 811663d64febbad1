"""Taking in what CI built from a commit."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

from msgspec import Struct

from ...core.errors import InvalidInput
from ...memory import repositories
from ...worker import places, sync
from ...worker.place import Place
from ...worker.precise import PreciseStatus, precise_status
from ..service import Service
from ..table import Permission, operation
from ..where import Basis, Where, basis_of, text_field


class ImportPreciseRequest(Where, kw_only=True):
    compile_commands: Annotated[
        str, text_field("An upload: a compile database, or an archive that holds it and its generated headers.")
    ] = ""
    scip: Annotated[str, text_field("An upload: a SCIP index.")] = ""


class ImportPreciseAnswer(Struct):
    basis: Basis
    precise: PreciseStatus


@operation(Permission.MAINTAIN)
def import_precise(service: Service, request: ImportPreciseRequest) -> ImportPreciseAnswer:
    """Takes a SCIP index or a compile database made from one commit, which need no longer be its branch's newest."""
    given = [name and str(service.upload(name)) for name in (request.compile_commands, request.scip)]
    if not any(given):
        raise InvalidInput("Give a SCIP index, a compile database, or both.")
    place = _built_place(service, request)
    place = replace(place, repository=repositories.set_precise(service.database, place.repository, True))
    sync.sync_branch(place, service.progress)
    sync.finish_precise(replace(place, branch=""), service.progress, *given)
    branch = place.branch or request.branch or place.repository.default_branch
    if (newest := repositories.branch_commit(service.database, place.repository, branch)) not in (None, place.head):
        sync.start_precise(replace(place, branch=branch, head=newest, private=False))
    revision = service.revision(place, place.head)
    return ImportPreciseAnswer(basis_of(revision), precise_status(service.workspace, revision))


def _built_place(service: Service, request: ImportPreciseRequest) -> Place:
    """A named repository is fetched first, because CI can be quicker than a webhook."""
    if not request.repo:
        return service.place(request)
    place = places.place_after_update(service.workspace, request.repo, request.branch, service.progress)
    return replace(place, branch="", head=place.commit(request.at), private=True) if request.at else place
