"""The merging of a compiler's answers into the fast pass's edges."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from typing import NamedTuple

from ...core import ids
from ...core.code import CALLABLE_KINDS, TYPE_KINDS, Edge, EdgeKind, Pass, SymbolKind
from ..extraction.facts import CALLING, DECLARATION
from ..precise.records import PreciseCall, PreciseFile
from .files import Entity, File
from .keys import BASENAME, CONTENT
from .project import Project

_CODE_OWNERS = CALLABLE_KINDS | TYPE_KINDS | {SymbolKind.NAMESPACE}
# These can share a position with another call: a conversion with its argument, a macro with what it expands to.
_SHARING_A_PLACE = (SymbolKind.CONSTRUCTOR, SymbolKind.MACRO)


class _Answer(NamedTuple):
    call: PreciseCall
    target: Entity | None


def with_precise(project: Project, file: File, fast: list[Edge], precise: PreciseFile) -> list[Edge]:
    """Return the `fast` edges, with the compiler's answer in their place at each call site that it resolved."""
    for path in precise.inputs:  # A new file of the same name may be found in its place.
        project.memo.reads.extend(((CONTENT, path), (BASENAME, posixpath.basename(path))))
    origins = {(at.line, at.column): file.owner_ids[at.scope] for at in file.facts.sites if at.kind in CALLING}
    columns = {(edge.line, _called_name(edge)): edge.column for edge in reversed(fast) if edge.kind in CALLING}
    resolved = {(edge.line, edge.column, _called_name(edge)) for edge in fast if edge.certain}
    pinned = {(edge.line, edge.column) for edge in fast if edge.pinned}
    owners = _owners_by_line(file)
    answers: dict[tuple[int, int], list[_Answer]] = defaultdict(list)
    found: list[Edge] = []
    for call in precise.calls:
        target = _target(project, call)
        if call.target_path and target is None:
            continue  # The fast pass has no symbol there, so its own edge stays.
        site = call.line, call.column
        if site not in origins:  # A compiler points at the variable in `Oven oven(3)`, and into a macro's arguments.
            site = call.line, columns.get((call.line, call.name), call.column)
        if target and target.has(DECLARATION) and (*site, call.name) in resolved:
            continue  # The body may be in a file that the compiler could not read, where the fast pass found it.
        answers[site].append(_Answer(call, target))
        if target:
            origin = origins.get(site) or owners.get(call.line, file.path)
            kind = EdgeKind.CONSTRUCTS if target.is_type else EdgeKind.CALLS
            found.append(Edge(origin, target.id, kind, *site, True, Pass.PRECISE, site in pinned))

    def stays(edge: Edge) -> bool:
        there = answers.get((edge.line, edge.column), ()) if edge.kind in CALLING else ()
        return not any(_replaces(project, answer, edge) for answer in there)

    return [*found, *filter(stays, fast)]


def _replaces(project: Project, answer: _Answer, edge: Edge) -> bool:
    call, target = answer
    if target and target.id == edge.target:
        return True
    if call.partial and edge.certain:
        return False
    if (edge.kind is EdgeKind.CONSTRUCTS) != bool(target and target.is_type):
        return False
    if call.name == _called_name(edge):
        return True
    return target is not None and target.kind not in _SHARING_A_PLACE and not _is_macro(project, edge)


def _is_macro(project: Project, edge: Edge) -> bool:
    file = project.file(ids.path_of(edge.target))
    namesakes = file.by_name.get(_called_name(edge), ()) if file else ()
    return any(project.definition(entity).kind is SymbolKind.MACRO for entity in namesakes if entity.id == edge.target)


def _called_name(edge: Edge) -> str:
    return ids.open_call_name(edge.target) or ids.own_name(edge.target)


def _target(project: Project, call: PreciseCall) -> Entity | None:
    file = project.file(call.target_path) if call.target_path else None
    line = call.target_line
    namesakes = file.by_name.get(call.name, ()) if file else ()
    around = [entity for entity in namesakes if entity.definition.start_line <= line <= entity.definition.end_line]
    return min(around, key=lambda entity: (abs(entity.definition.line - line), entity.is_type), default=None)


def _owners_by_line(file: File) -> dict[int, str]:
    owners: dict[int, str] = {}
    for entity in sorted(file.entities, key=lambda entity: entity.definition.start - entity.definition.end):
        if entity.kind in _CODE_OWNERS:
            owners |= dict.fromkeys(range(entity.definition.start_line, entity.definition.end_line + 1), entity.id)
    return owners
