"""How the targets of anchors are spelled in a folder's checkouts."""

from __future__ import annotations

from ...anchors.model import Place, Shape, Target
from ...core import ids
from ...graph.queries.symbols import spell
from ..code.resolving import Revision
from ..staleness.targets import find_target, qualified
from .asking import Asker, as_path
from .members import Member


def target_in(revision: Revision, spelling: str) -> str:
    """Return the full spelling of what a name means in a revision, or raise."""
    return spelling_of(revision, find_target(revision, spelling)).removeprefix("./")


def spelling_of(revision: Revision, target: Target) -> str:
    """Return the spelling by which `on` finds exactly this target."""
    shape, path, line = target.shape, target.path, target.line
    if shape is Shape.SYMBOL and (
        symbol := revision.graph.symbol(ids.symbol_id(path, target.qualified, target.repeat))
    ):
        return spell(revision.graph, symbol)
    if shape is Shape.KEY and not target.qualified:
        return f"{path}:{line}"
    place = Place(shape, path, "", line, line, target.end_line, qualified=target.qualified, repeat=target.repeat)
    return as_path(str(place))


def spelled_in(asker: Asker, home: Member, member: Member, spelling: str) -> str:
    """Return a spelling in `member` as a request to `home` takes it."""
    if member.where == home.where:
        return spelling
    own, other = (asker.revision(each).repository for each in (home, member))
    if own.id == other.id:
        raise asker.folder.needs_one("A note's anchors cannot be in two checkouts of one repository.", [home, member])
    return qualified(other.name, spelling)
