"""The notes that a submodule's own repository has on its code, as they are shown in a host."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from ...anchors.model import State
from ...core.code import Symbol
from ...core.errors import AnchorlineError, NotFound
from ...memory.repositories import addresses, repositories
from ...memory.repositories.repositories import Repository
from ..context import RequestContext
from ..notes.views import NoteBrief, notes_on
from ..requests import Where
from .resolving import Revision


def submodule_notes(
    context: RequestContext, host: Revision, symbols: Collection[Symbol]
) -> Iterator[tuple[Symbol, NoteBrief, str]]:
    """Yield each of the host's symbols with a note on it from a submodule's repository, and that repository's name."""
    for submodule in host.objects.submodules(host.commit):
        inside = {
            symbol.id.removeprefix(f"{submodule.folder}/"): symbol for symbol in symbols if submodule.holds(symbol.path)
        }
        known = addresses.repository_at(context.database, submodule.address) if inside else None
        if not known or not repositories.has_anchors(context.database, known.id):
            continue
        if not (library := _revision_nearest(context, known, submodule.pin)):
            continue
        own = {found.id: found for found in map(library.graph.symbol, inside) if found}
        for symbol_id, notes in notes_on(context, library, list(own.values())).items():
            is_same = _source_of(host, inside[symbol_id]) == _source_of(library, own[symbol_id])
            for note in notes:
                yield inside[symbol_id], note if is_same else _about_other_code(note, library), known.name


def _revision_nearest(context: RequestContext, library: Repository, pin: str) -> Revision | None:
    """Return the library at the pin or, if its mirror lacks that, at its default branch. None if it cannot be read."""
    with suppress(AnchorlineError):
        try:
            return context.revision(Where(repo=library.name, at=pin))
        except NotFound:
            return context.revision(Where(repo=library.name))
    return None


def _source_of(revision: Revision, symbol: Symbol) -> Sequence[str]:
    lines = revision.lines([symbol.path]).get(symbol.path, [])
    return lines[symbol.start_line - 1 : symbol.end_line]


def _about_other_code(note: NoteBrief, library: Revision) -> NoteBrief:
    """Return a note that was judged against other code than the host shows, so that it does not claim to hold."""
    warning = f"the code here differs from that of {library.repository.name} at {library.head[:10]}"
    state = State.UNSURE if note.state in (State.FRESH, State.MOVED) else note.state
    return replace(note, state=state, warnings=[*note.warnings, warning])
