"""Browsing and recalling notes, and seeing them as files, entities, transcripts and tasks."""

from __future__ import annotations

from itertools import groupby
from posixpath import dirname

from msgspec.structs import asdict

from ...memory.notes.notes import TaskState
from .drawing import Link, Node, draw
from .visit import PAGE_ROWS, Page, Visit, page, view

_FILTERS = ("containing", "state", "kind", "namespace", "author", "tag", "task_state")
_RELATIONS_DRAWN = 40
_TASKS_IN_A_COLUMN = 20


@view("/memory")
def browse(visit: Visit) -> Page:
    found = visit.ask("note_list", **visit.given(*_FILTERS), retired=bool(visit["retired"]), **visit.paging)
    return page("memory", found=found, filtered=visit.given(*_FILTERS, "retired"), namespaces=_namespaces(visit))


@view("/memory/recall")
def recall(visit: Visit) -> Page:
    query = visit["q"].strip()
    found = visit.ask("recall", query=query, **visit.given("namespace", "kind", "as_of")) if query else None
    scores = [asdict(result.scores) for result in found.results] if found else []
    return page("recall", found=found, scores=scores, namespaces=_namespaces(visit))


@view("/memory/files")
def files(visit: Visit) -> Page:
    namespaces = _namespaces(visit)
    namespace = visit["namespace"] or next(iter(namespaces), "")
    if not namespace:
        return page("files", namespaces=namespaces, file=None)
    tree = visit.call("file_list", namespace=namespace, **visit.paging)
    folders = [(folder, list(group)) for folder, group in groupby(tree.files, lambda one: dirname(one.path))]
    file = visit.call("file_read", namespace=namespace, path=visit["path"] or tree.files[0].path)
    return page("files", namespaces=namespaces, namespace=namespace, folders=folders, total=tree.total, file=file)


@view("/memory/entities")
def entities(visit: Visit) -> Page:
    listed = visit.call("entity_list", **visit.given("containing"), limit=PAGE_ROWS).entities
    name = visit["name"] or (listed[0].name if listed else "")
    if not name:
        return page("entities", listed=listed, entity=None)
    entity = visit.ask("entity_show", name=name, limit=PAGE_ROWS)

    def node(label: str) -> Node:
        label = entity.name if label.casefold() == entity.name.casefold() else label
        return Node(label, "", visit.link(name=label))

    links = [
        Link(node(one.subject), node(one.object), "guess" if one.until else "fast", one.predicate)
        for one in entity.relations[:_RELATIONS_DRAWN]
    ]
    return page("entities", listed=listed, entity=entity, drawing=draw(node(entity.name), links, gap=120))


@view("/memory/transcripts")
def transcripts(visit: Visit) -> Page:
    if not visit["name"]:
        return page("transcripts", found=visit.call("conversation_list", **visit.paging))
    asked = {"id": visit["name"], "namespace": visit["namespace"], "offset": visit.number("offset")}
    return page("transcript", found=visit.call("get", **asked))


@view("/memory/tasks")
def tasks(visit: Visit) -> Page:
    columns = {
        state: visit.call("note_list", kind="task", task_state=state, limit=_TASKS_IN_A_COLUMN)
        for state in TaskState
        if state is not TaskState.DROPPED
    }
    return page("tasks", columns=columns, namespaces=_namespaces(visit))


def _namespaces(visit: Visit) -> list[str]:
    return [one.name for one in visit.call("namespace_list").namespaces]
