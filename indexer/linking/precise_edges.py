"""Puts a compiler's answers in place of fast edges, call site by call site."""

from __future__ import annotations

from ...core import ids
from ...core.code import CALLABLE_KINDS, Edge, EdgeKind, Pass, SymbolKind
from ..precise.calls import PreciseCall, PreciseFile
from .files import Entity, File
from .keys import CONTENT
from .project import Project

_CODE_OWNERS = CALLABLE_KINDS | {SymbolKind.CLASS, SymbolKind.INTERFACE, SymbolKind.ENUM, SymbolKind.NAMESPACE}


def with_precise(project: Project, file: File, fast: list[Edge], precise: PreciseFile) -> list[Edge]:
    project.memo.reads.update((CONTENT, path) for path in precise.inputs)
    calls = [edge for edge in fast if edge.kind is EdgeKind.CALLS]
    at_column = {(edge.line, edge.column): edge for edge in calls}
    with_name = {(edge.line, _called_name(edge)): edge for edge in reversed(calls)}
    owners = _owners_by_line(file)
    settled: set[tuple[int, int]] = set()
    found: list[Edge] = []
    for call in precise.calls:
        target = _target(project, call)
        if call.target_path and target is None:
            continue  # The fast pass has no symbol there, so its own edge is the best we have.
        twin = at_column.get((call.line, call.column)) or with_name.get((call.line, call.name))
        column = call.column if twin is None else twin.column
        if twin is not None:
            settled.add((call.line, column))
        if target is not None:
            origin = twin.origin if twin else owners.get(call.line, file.path)
            kind = EdgeKind.CONSTRUCTS if target.is_type else EdgeKind.CALLS
            found.append(Edge(origin, target.id, kind, call.line, column, True, Pass.PRECISE))
    confirmed = {(edge.line, edge.target, edge.kind) for edge in found}
    kept = (edge for edge in fast if (edge.line, edge.target, edge.kind) not in confirmed)
    return [*found, *(edge for edge in kept if not _is_replaced(project, edge, settled))]


def _is_replaced(project: Project, edge: Edge, settled: set[tuple[int, int]]) -> bool:
    """The use of a macro stays: a compiler reports only the calls that it expands to."""
    if edge.kind is not EdgeKind.CALLS or (edge.line, edge.column) not in settled:
        return False
    file = project.file(ids.path_of(edge.target))
    namesakes = file.by_name.get(_called_name(edge), ()) if file else ()
    return not any(one.id == edge.target and one.kind is SymbolKind.MACRO for one in namesakes)


def _called_name(edge: Edge) -> str:
    return ids.open_call_name(edge.target) or ids.own_name(edge.target)


def _target(project: Project, call: PreciseCall) -> Entity | None:
    file = project.file(call.target_path) if call.target_path else None
    if file is None:
        return None
    line = call.target_line
    around = [
        one for one in file.by_name.get(call.name, ()) if one.definition.start_line <= line <= one.definition.end_line
    ]
    target = min(around, key=lambda one: (abs(one.definition.line - line), one.is_type), default=None)
    if target is not None:
        project.definition(target)
    return target


def _owners_by_line(file: File) -> dict[int, str]:
    owners: dict[int, str] = {}
    for entity in sorted(file.entities, key=lambda one: one.definition.start - one.definition.end):
        if entity.kind in _CODE_OWNERS:
            owners |= dict.fromkeys(range(entity.definition.start_line, entity.definition.end_line + 1), entity.id)
    return owners
