"""A namespace as a tree of Markdown files."""

from __future__ import annotations

from typing import Annotated

from msgspec import UNSET, Meta, Struct
from msgspec.structs import replace

from ...core import limits
from ...core.errors import Conflict, InvalidInput, NotFound
from ...core.limits import PATH_CHARS
from ...memory.anchors import anchor_store
from ...memory.masking.masking import Notices
from ...memory.notes import files, notes, rules, writing
from ...memory.notes.notes import Note, Origin
from ...memory.notes.writing import Draft
from ...memory.transcripts import gist
from ...memory.transfer import removals
from ..context import RequestContext
from ..quoting import BYTES_PER_TOKEN, escaped, quoted, size_of
from ..requests import Where, text_field
from .note_context import NoteContext, NoteWrite
from .review import NoteEditRequest, note_edit
from .versions import NoteHistory, NoteHistoryRequest, NoteRevertRequest, VersionNumber, note_history, note_revert
from .views import view_of

Namespace = Annotated[str, text_field("By default, the repository's.", limits.NAME_CHARS)]
FilePath = Annotated[str, text_field("Such as rules/testing.md.", PATH_CHARS)]
Hash = Annotated[str, text_field("The file's hash when it was read. Empty for a new file.", limits.NAME_CHARS)]

_INDEX_TOKENS = 800
_TITLE_CHARS = 80
_SHORTEST_LINE = 60


class FileListRequest(Where, kw_only=True):
    namespace: Namespace = ""
    content: Annotated[bool, Meta(description="Give each file's content too.")] = False
    limit: Annotated[int, Meta(ge=0, le=2**53, description="Only this many of the newest; 0 gives all.")] = 0
    offset: Annotated[int, Meta(ge=0, le=2**53)] = 0


class FileRequest(Where, kw_only=True):
    namespace: Namespace = ""
    path: FilePath


class FileChange(NoteWrite, kw_only=True):
    namespace: Namespace = ""
    path: FilePath
    hash: Hash = ""


class FileWriteRequest(FileChange, kw_only=True):
    content: str


class FileRenameRequest(FileChange, kw_only=True):
    to: FilePath


class FileRevertRequest(NoteWrite, kw_only=True):
    namespace: Namespace = ""
    path: FilePath
    version: VersionNumber


class MemoryFile(Struct):
    path: str
    hash: Annotated[str, Meta(description="SHA-256 of its content in UTF-8.")]
    size: int
    content: str | None
    id: Annotated[str, Meta(description="Its note's. Empty for memory.md.")] = ""
    kind: str = ""
    version: int = 0
    author: str = ""
    updated_at: str = ""
    notices: Notices = UNSET


class FileTree(Struct):
    namespace: str
    files: list[MemoryFile]
    total: Annotated[int, Meta(description="Without memory.md, which is on every page.")]


def file_list(context: RequestContext, request: FileListRequest) -> FileTree:
    """List the files of a namespace, after the generated memory.md."""
    namespace = NoteContext(context, request).namespace(request.namespace)
    found = files.every(context.database, namespace, request.limit, request.offset)
    tree = [_index_file(context, namespace), *(_view(*file) for file in found)]
    if not request.content:
        for file in tree:
            file.content = None
    return FileTree(namespace, tree, sum(files.counts(context.database, namespace).values()))


def file_read(context: RequestContext, request: FileRequest) -> MemoryFile:
    """Return one file, with the hash that a write to it must carry."""
    namespace = NoteContext(context, request).namespace(request.namespace)
    if request.path == files.INDEX:
        return _index_file(context, namespace)
    if not (note := _note_at(context, namespace, request.path)).holds:
        raise NotFound(f"{request.path} has been deleted.", "`anchorline memory revert` brings it back.")
    return _view(request.path, note)


def file_write(context: RequestContext, request: FileWriteRequest) -> MemoryFile:
    """Create a file, or save a new version of it. It is refused if the file has changed since it was read."""
    note_context, database, path = NoteContext(context, request), context.database, request.path
    namespace, actor = note_context.namespace(request.namespace), note_context.actor()
    with database.write():
        if (note := _unchanged_note(context, namespace, request)) is None:
            origin = Origin.AGENT if context.caller.is_token else Origin.PERSON
            key = files.checked_path(path)
            draft = Draft(text=request.content, namespace=namespace, key=key, kind=files.kind_for(path), origin=origin)
            saved = writing.save(database, draft, actor)
            if saved.note is None or saved.note.key != path:
                raise InvalidInput(f"{path} was rejected: {'its name holds a secret' if saved.note else saved.reason}.")
            return _view(path, saved.note)
    # The edit names no checkout, so it vouches for no code: whoever edits a file has not been shown any.
    edit = NoteEditRequest(id=note.public_id, text=request.content, based_on=note.version, author=actor.author)
    notices = note_edit(context, edit).notices
    return replace(_view(path, notes.load(database, note.id)), notices=notices)


def file_rename(context: RequestContext, request: FileRenameRequest) -> MemoryFile:
    """Give a file another path. It stays the same note, with its anchors and its history."""
    note_context, database = NoteContext(context, request), context.database
    namespace, actor = note_context.namespace(request.namespace), note_context.actor()
    with database.write():
        note = _unchanged_note(context, namespace, request) or _note_at(context, namespace, request.path)
        _require_hash(context, namespace, request.to, "")
        files.rename(database, notes.in_use(note), request.path, request.to, actor)
    return _view(request.to, notes.load(database, note.id))


def file_delete(context: RequestContext, request: FileChange) -> MemoryFile:
    """Retire a file's note, unless it has changed since it was read. `file_revert` brings it back."""
    note_context, database = NoteContext(context, request), context.database
    namespace, actor = note_context.namespace(request.namespace), note_context.actor()
    with database.write():
        note = _unchanged_note(context, namespace, request) or _note_at(context, namespace, request.path)
        notes.retire(database, note.id, actor, "its file was deleted")
    return _view(request.path, note)


def file_history(context: RequestContext, request: FileRequest) -> NoteHistory:
    """List every version of a file, even of one that was deleted."""
    note = _note_at(context, NoteContext(context, request).namespace(request.namespace), request.path)
    return note_history(context, NoteHistoryRequest(note.public_id))


def file_revert(context: RequestContext, request: FileRevertRequest) -> MemoryFile:
    """Save an earlier version of a file as the newest, and bring the file back if it was deleted."""
    note_context, database = NoteContext(context, request), context.database
    note, actor = _note_at(context, note_context.namespace(request.namespace), request.path), note_context.actor()
    earlier = writing.version_of(database, note, request.version)
    removals.restore_note(database, note.id, actor)
    reverted = note_revert(context, NoteRevertRequest(id=note.public_id, version=earlier.version, author=actor.author))
    return replace(_view(request.path, notes.load(database, note.id)), notices=reverted.notices)


def memory_index(context: RequestContext, namespace: str, tokens: int = _INDEX_TOKENS) -> str:
    """Return memory.md, a short page on what a namespace holds, or nothing if it holds no file.

    Pinned notes come first, then the newest of each folder in turn.
    """
    database, room = context.database, tokens * BYTES_PER_TOKEN
    if not (counts := files.counts(database, namespace)):
        return ""
    totals = ", ".join(f"{number:,} in {files.FOLDERS[kind]}" for kind, number in counts.items())
    lines = [f"# Memory of {namespace}", "", f"Notes: {totals}. `get ID` opens one, and `recall` searches all.", ""]
    room -= size_of("\n".join(lines))
    foremost = files.foremost(database, namespace, list(counts), room // _SHORTEST_LINE)
    anchors = anchor_store.anchors_of(database, [file.note.id for file in foremost])
    for path, note in (file for file in foremost if not rules.awaits_vote(database, file.note)):
        title = quoted(gist(note.text.partition("\n")[0].lstrip("# "), _TITLE_CHARS))
        caveat = " (on code that may have changed)" if anchors[note.id] else ""
        line = f"- [{note.public_id}]({escaped(path)}) by {quoted(note.author)}: {title}{caveat}"
        if (room := room - size_of(line) - 1) < 0:
            break
        lines.append(line)
    return "\n".join(lines).rstrip()


def _unchanged_note(context: RequestContext, namespace: str, request: FileChange) -> Note | None:
    """Return the note of a file that is as the request read it, or None if the request expects no file."""
    notes.require_changeable(context.database, namespace)
    _require_hash(context, namespace, request.path, request.hash)
    return _note_at(context, namespace, request.path) if request.hash else None


def _require_hash(context: RequestContext, namespace: str, path: str, expected: str) -> None:
    """Refuse unless the file has the `expected` hash. An empty hash expects a valid path that is free."""
    note = files.at(context.database, namespace, path)
    actual = files.hash_of(files.content_of(note)) if note and note.holds else ""
    if not actual:
        files.checked_path(path)
    if actual != expected:
        fault = "is gone" if not actual else "has changed since it was read" if expected else "exists already"
        hint = "Read it again, and repeat the change with its hash."
        in_browser = (
            "Copy what you typed, and reload the page." if expected else "Choose another path, or edit that file."
        )
        raise Conflict(f"{path} {fault}.", hint, browser_hint=in_browser)


def _note_at(context: RequestContext, namespace: str, path: str) -> Note:
    """Return the note of the file at `path`, even if the file has been deleted."""
    if note := files.at(context.database, namespace, path):
        return note
    raise NotFound(f"There is no file {path!r} in {namespace}.", "`anchorline memory list` shows the files.")


def _index_file(context: RequestContext, namespace: str) -> MemoryFile:
    content = (memory_index(context, namespace) or "No notes yet.") + "\n"
    return MemoryFile(files.INDEX, files.hash_of(content), len(content.encode()), content)


def _view(path: str, note: Note) -> MemoryFile:
    content = files.content_of(note)
    digest, size = files.hash_of(content), len(content.encode())
    return view_of(MemoryFile, note, path=path, hash=digest, size=size, content=content, id=note.public_id)
