"""The pages of notes, recall, files, entities, transcripts and tasks."""

from __future__ import annotations

from itertools import groupby
from posixpath import dirname
from typing import Any

from msgspec.structs import asdict

from ....memory.access.caller import PERSONAL
from ....memory.notes.notes import TaskState
from ....memory.transcripts import TAG as TRANSCRIPT_TAG
from ..drawing import Link, Node, draw
from ..request import PAGE_ROWS, PageRequest
from .registry import Page, page, view

_FILTERS = ("containing", "state", "kind", "namespace", "author", "tag", "task_state")
_RELATIONS_DRAWN = 40
_TASKS_IN_A_COLUMN = 20


@view("/memory")
def browse(request: PageRequest) -> Page:
    wanted = {**request.given(*_FILTERS), "retired": bool(request["retired"])}
    repositories = request.call("list_repositories").repositories
    return page(
        "memory",
        repositories=repositories,
        found=request.call_on_code("note_list", **wanted, **request.paging),
        filtered=request.given(*_FILTERS, "retired"),
        namespaces=_namespaces(request),
        writable=request.writable_namespaces(),
    )


@view("/memory/recall")
def recall(request: PageRequest) -> Page:
    query, filters = request["q"].strip(), request.given("namespace", "kind", "as_of")
    found = request.call_on_code("recall", query=query, **filters) if query else None
    scores = [asdict(result.scores) for result in found.results] if found else []
    return page("recall", found=found, scores=scores, namespaces=_namespaces(request))


@view("/memory/files")
def files(request: PageRequest) -> Page:
    namespaces = _namespaces(request)
    namespace = request["namespace"] or next(iter(namespaces), "")
    if not namespace:
        return page("files", namespaces=namespaces, file=None)
    tree = request.call("file_list", namespace=namespace, **request.paging)
    folders = [(folder, list(group)) for folder, group in groupby(tree.files, lambda file: dirname(file.path))]
    file = request.call("file_read", namespace=namespace, path=request["path"] or tree.files[0].path)
    return page("files", namespaces=namespaces, namespace=namespace, folders=folders, total=tree.total, file=file)


@view("/memory/entities")
def entities(request: PageRequest) -> Page:
    listed = request.call("entity_list", **request.given("containing"), limit=PAGE_ROWS).entities
    name = request["name"] or (listed[0].name if listed else "")
    if not name:
        return page("entities", listed=listed, entity=None)
    entity = request.call_on_code("entity_show", name=name, limit=PAGE_ROWS)

    def node(label: str) -> Node:
        label = entity.name if label.casefold() == entity.name.casefold() else label
        return Node(label, "", request.link(name=label))

    links = [
        Link(node(relation.subject), node(relation.object), "guess" if relation.until else "fast", relation.predicate)
        for relation in entity.relations[:_RELATIONS_DRAWN]
    ]
    return page("entities", listed=listed, entity=entity, drawing=draw(node(entity.name), links, gap=120))


@view("/memory/transcripts")
def transcripts(request: PageRequest) -> Page:
    if not request["name"]:
        return page("transcripts", found=request.call("conversation_list", **request.paging))
    asked = {"id": request["name"], "namespace": request["namespace"], "offset": request.number("offset")}
    found = request.call("get", **asked)
    if found.namespace == request.own_transcripts:
        return page("transcript", found=found, targets=request.writable_namespaces(), erasable=[])
    return page("transcript", found=found, targets=[], erasable=_shared_copy(request, found))


def _shared_copy(request: PageRequest, found: Any) -> list[str]:
    """Return the ids of the notes that sharing the conversation made, if the caller may erase them.

    Other notes can have the same session or key. They exist nowhere else, so they are left out.
    """
    namespace, name = found.namespace, found.conversation
    # Only one who maintains the namespace may erase what others, and their agents, said.
    if not name or namespace.startswith(PERSONAL) or not request.can("namespace_set", namespace):
        return []
    shared = {"namespace": namespace, "tag": TRANSCRIPT_TAG, "limit": 0}
    turns = request.call("note_list", **shared, session=name).notes
    summary = request.call("note_list", **shared, key=name).notes
    return [note.id for note in turns + summary]


@view("/memory/tasks")
def tasks(request: PageRequest) -> Page:
    columns = {
        state: request.call("note_list", kind="task", task_state=state, limit=_TASKS_IN_A_COLUMN) for state in TaskState
    }
    dropped = columns.pop(TaskState.DROPPED).total
    owners = {task.owner for found in columns.values() for task in found.notes} | {request.caller.name}
    if request.can("user_list"):
        owners.update(user.name for user in request.call("user_list").users)
    values = {"columns": columns, "dropped": dropped, "owners": sorted(filter(None, owners))}
    return page("tasks", **values, writable=request.writable_namespaces())


def _namespaces(request: PageRequest) -> list[str]:
    return [namespace.name for namespace in request.call("namespace_list").namespaces]
