"""The language server's handlers. They answer from snapshots, so a slow server never holds up the editor."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from lsprotocol import types
from pygls.capabilities import get_capability  # pyright: ignore[reportPrivateImportUsage]
from pygls.lsp.server import LanguageServer
from pygls.workspace import PositionCodec

from ...client.connection import held_checkouts
from ...client.installation import version
from ...core.errors import AnchorlineError, Conflict
from ...indexer.git.checkout import Checkout, find_checkout
from ..output.notes import is_raised
from .findings import PlacedFinding, finding_actions, place_findings
from .notes import CONFIRM, SHOW, PlacedNote, place_notes
from .positions import Buffer
from .refreshing import Refresher, Snapshot, is_in, read_lines

_TYPING_SECONDS = 0.1
_FIRST_LENSES_SECONDS = 5
_NEW_CHECKOUT_SECONDS = 5


class View:
    """A snapshot, placed in one version of a buffer."""

    def __init__(self, snapshot: Snapshot, text: str, codec: PositionCodec) -> None:
        self.buffer = Buffer(text, snapshot.lines, codec)
        self.notes: list[PlacedNote] = list(place_notes(snapshot, self.buffer))
        self.findings: list[PlacedFinding] = list(place_findings(snapshot, self.buffer))

    def diagnostics(self) -> list[types.Diagnostic]:
        raised = [placed for placed in self.notes if is_raised(placed.judged)]
        return [placed.diagnostic() for placed in (*self.findings, *raised)]


@dataclass
class OpenFile:
    """A file of a checkout that the editor has open."""

    uri: str
    """As the editor spells it, which may be by way of a symbolic link."""
    refresher: Refresher
    path: str
    text: str
    version: int
    codec: PositionCodec
    snapshot: Snapshot = field(default_factory=Snapshot)
    published: list[types.Diagnostic] = field(default_factory=list)
    timer: asyncio.TimerHandle | None = None
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    """Set once its first snapshot has come, or is late."""

    @cached_property
    def view(self) -> View:
        return View(self.snapshot, self.text, self.codec)

    def forget_view(self) -> None:
        vars(self).pop("view", None)

    def is_saved(self) -> bool:
        return Buffer(self.text, read_lines(self.refresher.checkout.root / self.path), self.codec).is_saved


class Server(LanguageServer):
    """The open files and the workspace's folders, with a refresher for each checkout that they are in."""

    def __init__(self) -> None:
        # To apply a partial change, pygls also ends lines at characters such as a form feed.
        super().__init__("anchorline", version(), types.TextDocumentSyncKind.Full)
        self.files: dict[str, OpenFile] = {}
        self._folders: dict[str, tuple[Checkout, Path]] = {}
        """The checkout and the real path of each folder, by its URI. A folder of checkouts stands for each of them."""
        self._marked: dict[Path, str] = {}
        """The URI of each file that has diagnostics and is not open."""
        self._refreshers: dict[Checkout, Refresher] = {}
        self._problems: dict[Checkout, str] = {}
        self._notices: set[str] = set()

    def read_folders(self) -> None:
        self._folders = self._located_folders()
        for file in list(self._marked):
            self._unmark(file)
        for checkout in {*self._refreshers, *(checkout for checkout, _ in self._folders.values())}:
            self._refresh(checkout)

    def watch_folders(self) -> None:
        """Read the folders again whenever a checkout has appeared in one of them, or has gone."""
        if self._located_folders() != self._folders:
            self.read_folders()
        asyncio.get_running_loop().call_later(_NEW_CHECKOUT_SECONDS, self.watch_folders)

    def open(self, item: types.TextDocumentItem) -> None:
        if not (found := _locate(item.uri)):
            return
        (checkout, real), codec = found, self.workspace.position_codec
        if self._marked.get(real) == item.uri:
            del self._marked[real]
        self._unmark(real)  # The editor spells its URI another way.
        refresher, path = self._refresher(checkout), real.relative_to(checkout.root).as_posix()
        self.files[item.uri] = file = OpenFile(item.uri, refresher, path, item.text, item.version, codec)
        asyncio.get_running_loop().call_later(_FIRST_LENSES_SECONDS, file.answered.set)
        self._refresh(checkout)

    def close(self, uri: str) -> None:
        if file := self.files.pop(uri, None):
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
            self._refresh(file.refresher.checkout)

    def files_of(self, checkout: Checkout) -> list[OpenFile]:
        return [file for file in self.files.values() if file.refresher.checkout == checkout]

    def publish(self, file: OpenFile) -> None:
        if self.files.get(file.uri) is file:
            file.published = file.view.diagnostics()
            parameters = types.PublishDiagnosticsParams(file.uri, file.published, file.version)
            self.text_document_publish_diagnostics(parameters)

    def tell(self, message: str, kind: types.MessageType = types.MessageType.Info) -> None:
        # VS Code makes links of Markdown's syntax even here, and a link can run a command.
        self.window_show_message(types.ShowMessageParams(kind, message.replace("](", "] (")))

    def _located_folders(self) -> dict[str, tuple[Checkout, Path]]:
        uris = [folder.uri for folder in self.workspace.folders.values()] or [self.workspace.root_uri or ""]
        return {inner: found for uri in uris for inner in _checkouts_at(uri) if (found := _locate(inner))}

    def _refresher(self, checkout: Checkout) -> Refresher:
        if checkout not in self._refreshers:
            loop = asyncio.get_running_loop()
            methods = (self._receive, self._complain, self._wake_siblings)
            self._refreshers[checkout] = Refresher(
                checkout, *(partial(_post, loop, call, checkout) for call in methods)
            )
        return self._refreshers[checkout]

    def _refresh(self, checkout: Checkout) -> None:
        """Tell a checkout's refresher what to watch now, which may start or end it."""
        refresher = self._refresher(checkout)
        refresher.paths = frozenset(file.path for file in self.files_of(checkout))
        workspace = dict.fromkeys(other for other, _ in self._folders.values())
        refresher.in_workspace = checkout in workspace
        refresher.siblings = [other for other in workspace if other != checkout]
        refresher.wake()
        if not refresher.is_needed:
            del self._refreshers[checkout]
            self._problems.pop(checkout, None)
        elif refresher.ident is None:
            refresher.start()

    def _wake_siblings(self, changed: Checkout) -> None:
        for refresher in self._refreshers.values():
            if refresher.has_notes_elsewhere and changed in refresher.siblings:
                refresher.wake()

    def _receive(self, checkout: Checkout, snapshot: Snapshot) -> None:
        for notice in set(snapshot.notices) - self._notices:
            self._notices.add(notice)
            self.tell(f"Anchorline: {notice}")
        showing = [file for file in self.files_of(checkout) if file.path == snapshot.path]
        if not showing:
            self._mark(checkout.root / snapshot.path, snapshot)
        for file in showing:
            are_lenses_old = file.snapshot != snapshot and (file.snapshot.notes or snapshot.notes)
            file.snapshot = snapshot
            file.forget_view()
            file.answered.set()
            self.publish(file)
            if are_lenses_old and get_capability(self.client_capabilities, "workspace.code_lens.refresh_support"):
                self.workspace_code_lens_refresh(None)

    def _mark(self, file: Path, snapshot: Snapshot) -> None:
        """Publish the diagnostics of a file that is not open, if it is in a folder of the workspace."""
        uris = (
            f"{uri.removesuffix('/')}/{quote(os.fsencode(file.relative_to(folder)))}"
            for uri, (_, folder) in self._folders.items()
            if file.is_relative_to(folder)
        )
        diagnostics = View(snapshot, "\n".join(snapshot.lines), self.workspace.position_codec).diagnostics()
        if diagnostics and (uri := next(uris, None)):
            self._marked[file] = uri
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics))
        else:
            self._unmark(file)

    def _unmark(self, file: Path) -> None:
        if uri := self._marked.pop(file, None):
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    def _complain(self, checkout: Checkout, problem: str) -> None:
        """Show a checkout's problem, unless it is already known. An empty one means that the last is over."""
        if problem and problem not in self._problems.values():
            self.tell(f"Anchorline: {problem}", types.MessageType.Warning)
        self._problems[checkout] = problem


def _locate(uri: str) -> tuple[Checkout, Path] | None:
    """Return the checkout and the real path of a file or a folder, if it is in a working tree on this machine."""
    if not (path := _path_of(uri)):
        return None
    real = Path(os.path.realpath(path))
    checkout = find_checkout(real)
    return None if checkout is None or real.is_relative_to(checkout.git_folder) else (checkout, real)


def _checkouts_at(uri: str) -> list[str]:
    """Return the URIs of the checkouts that a workspace folder holds, if it holds several, or else its own."""
    held = held_checkouts(path) if (path := _path_of(uri)) else []
    return [f"{uri.removesuffix('/')}/{quote(inner)}" for inner in held] or [uri]


def _path_of(uri: str) -> str:
    """Return the path of a URI that names a file on this machine, or nothing."""
    parts = urlsplit(uri)
    is_local = parts.scheme == "file" and parts.netloc in ("", "localhost") and "\0" not in unquote(parts.path)
    return unquote(parts.path) if is_local else ""


def _post(loop: asyncio.AbstractEventLoop, method: Callable[..., None], *arguments: object) -> None:
    with suppress(RuntimeError):  # The editor has quit, and the loop is closed.
        loop.call_soon_threadsafe(method, *arguments)


server = Server()


@server.feature(types.INITIALIZED)
def initialized(_: types.InitializedParams) -> None:
    server.watch_folders()


@server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
def did_change_folders(_: types.DidChangeWorkspaceFoldersParams) -> None:
    server.read_folders()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def did_open(params: types.DidOpenTextDocumentParams) -> None:
    server.open(params.text_document)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def did_close(params: types.DidCloseTextDocumentParams) -> None:
    server.close(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def did_save(params: types.DidSaveTextDocumentParams) -> None:
    if file := server.files.get(params.text_document.uri):
        file.refresher.wake()


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def did_change(params: types.DidChangeTextDocumentParams) -> None:
    if file := _file_in_use(params.text_document.uri):
        file.text = server.workspace.get_text_document(file.uri).source
        file.version = params.text_document.version
        file.forget_view()
        if file.timer:
            file.timer.cancel()
        if file.snapshot.findings or file.published:
            file.timer = asyncio.get_running_loop().call_later(_TYPING_SECONDS, server.publish, file)


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(params: types.HoverParams) -> types.Hover | None:
    file = _file_in_use(params.text_document.uri)
    notes = [placed for placed in file.view.notes if placed.is_hovered(params.position.line)] if file else []
    formats = get_capability(server.client_capabilities, "text_document.hover.content_format") or ()
    kind = types.MarkupKind.Markdown if types.MarkupKind.Markdown in formats else types.MarkupKind.PlainText
    texts = dict.fromkeys(placed.description(markdown=kind is types.MarkupKind.Markdown) for placed in notes)
    return types.Hover(types.MarkupContent(kind, "\n\n---\n\n".join(texts))) if texts else None


@server.feature(types.TEXT_DOCUMENT_CODE_LENS)
async def code_lenses(params: types.CodeLensParams) -> list[types.CodeLens]:
    if (file := _file_in_use(params.text_document.uri)) is None:
        return []
    await file.answered.wait()  # Not every editor asks again when it is told to.
    return [placed.lens(file.uri) for placed in file.view.notes]


@server.feature(types.TEXT_DOCUMENT_CODE_ACTION)
def code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
    if (file := _file_in_use(params.text_document.uri)) is None:
        return []
    view, first, last = file.view, params.range.start.line, params.range.end.line
    has_versions = get_capability(server.client_capabilities, "workspace.workspace_edit.document_changes")

    def edit_of(edits: list[types.TextEdit]) -> types.WorkspaceEdit:
        if not has_versions:
            return types.WorkspaceEdit({file.uri: edits})
        document = types.OptionalVersionedTextDocumentIdentifier(file.uri, file.version)
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(document, edits)])

    actions = list(finding_actions(file.path, view.buffer, view.findings, range(first, last + 1), edit_of))
    near = [placed for placed in view.notes if first < placed.lines.stop and placed.lines.start <= last]
    if near and view.buffer.is_saved:
        actions += {placed.note["id"]: action for placed in near if (action := placed.confirmation(file.uri))}.values()
    return [action for action in actions if not params.context.only or action.kind in params.context.only]


@server.command(SHOW)
def show(uri: str, name: str) -> None:
    file = server.files.get(uri)
    if placed := file and next((placed for placed in file.view.notes if placed.note["id"] == name), None):
        server.tell(placed.description(markdown=False))


@server.command(CONFIRM)
async def confirm(uri: str, name: str, seen: dict, override: bool) -> None:
    """Confirm a note. `seen` makes the server refuse if the note or its code is no longer what the action was for."""
    if (file := server.files.get(uri)) is None:
        return
    try:
        _require_seen(file, name)
        await asyncio.to_thread(file.refresher.call, "note_confirm", ids=[name], seen=seen, override=override)
        server.tell(f"Confirmed note {name}.")
    except (AnchorlineError, OSError) as error:
        # A conflict's hint is about pages and commands.
        hint = "" if isinstance(error, Conflict) else getattr(error, "hint", "")
        server.tell(f"Anchorline: {error} {hint}".strip(), types.MessageType.Error)
    file.refresher.wake()


def _require_seen(file: OpenFile, name: str) -> None:
    """Refuse unless all the note's raised code is open in the editor, and its open files are as they are saved."""
    note = next((note for note in file.snapshot.notes if note["id"] == name), None)
    if note is None:
        raise Conflict(f"Note {name} is no longer on this file.")
    for anchor in note["anchors"]:
        showing = [other for other in server.files_of(file.refresher.checkout) if is_in(anchor, other.path)]
        if unsaved := next((other for other in showing if not other.is_saved()), None):
            raise Conflict(f"{unsaved.path} differs from the saved file. Save or reload it, then confirm.")
        if is_raised(anchor) and not showing:
            raise Conflict(f"Note {name} is also raised on {anchor['on']}. Open that, or run `anchorline note review`.")


def _file_in_use(uri: str) -> OpenFile | None:
    """Return an open file that the user is working in, and have an old snapshot renewed."""
    if file := server.files.get(uri):
        file.refresher.wake_if_old()
    return file
