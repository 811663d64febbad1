"""The table of operations, which feeds HTTP, OpenAPI, MCP, the SDKs and the reference pages."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import Any, get_args, get_origin, get_type_hints

from msgspec import Struct

from ...memory.access.caller import Role


class Permission(StrEnum):
    """What an operation asks of its caller."""

    PUBLIC = "public"
    SIGNED_IN = "signed_in"
    READ_CODE = "read_code"
    READ_NOTES = "read_notes"
    WRITE_NOTES = "write_notes"
    INDEX = "index"
    MAINTAIN = "maintain"
    ADMIN = "admin"


ROLE_FOR = {
    Permission.PUBLIC: Role.VIEWER,
    Permission.SIGNED_IN: Role.VIEWER,
    Permission.READ_CODE: Role.VIEWER,
    Permission.READ_NOTES: Role.VIEWER,
    Permission.WRITE_NOTES: Role.MEMBER,
    Permission.INDEX: Role.MEMBER,
    Permission.MAINTAIN: Role.MAINTAINER,
    Permission.ADMIN: Role.ADMIN,
}


class HideFrom(Enum):
    """Which admins do not see other people's personal notes, unless a request names the namespace or the note."""

    NONE = auto()
    USERS = auto()
    """People with an account, and their tokens. The home's owner sees the whole home."""
    ALL = auto()
    """The owner too, because the answer goes to an agent or a model."""


@dataclass(frozen=True)
class Operation:
    """A use case as clients see it: `def name(context: RequestContext, request: SomeRequest) -> SomeAnswer`.

    The function's docstring is shown to users. Its module is imported on first use, for a quicker start.
    """

    name: str
    module: str
    """The module in `service` that defines the function."""
    permission: Permission
    destructive: bool = False
    reads: bool | None = None
    """Whether the operation changes nothing, where its permission suggests otherwise."""
    waits_long: bool = False
    """Whether the operation waits longer than others for a busy repository."""
    hide_personal: HideFrom | None = None
    """By default `USERS` for an operation that only reads, and `NONE` for any other."""

    @cached_property
    def read_only(self) -> bool:
        """Whether the operation changes nothing. Every other one is recorded in the audit log."""
        return self.permission in (Permission.READ_CODE, Permission.READ_NOTES) if self.reads is None else self.reads

    @cached_property
    def function(self) -> Callable[..., Any]:
        return getattr(importlib.import_module(f"...service.{self.module}", __package__), self.name)

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @cached_property
    def request(self) -> type[Struct]:
        return self._types["request"]

    @property
    def streams(self) -> bool:
        """Whether the operation answers with JSON Lines, each line an `answer`."""
        return get_origin(self._types["return"]) is Iterator

    @property
    def answer(self) -> Any:
        return get_args(self._types["return"])[0] if self.streams else self._types["return"]

    @cached_property
    def _types(self) -> dict[str, Any]:
        return get_type_hints(self.function)


_TABLE = (
    Operation("callers", "code.calls", Permission.READ_CODE),
    Operation("callees", "code.calls", Permission.READ_CODE),
    Operation("call_path", "code.calls", Permission.READ_CODE),
    Operation("export_calls", "code.calls", Permission.READ_CODE),
    Operation("cypher", "code.cypher", Permission.ADMIN, reads=True),
    Operation("grep", "code.grep", Permission.READ_CODE),
    Operation("impact", "code.impact", Permission.READ_CODE),
    Operation("index", "code.indexing", Permission.INDEX, waits_long=True),
    Operation("status", "code.indexing", Permission.READ_CODE),
    Operation("list_repositories", "code.indexing", Permission.READ_CODE),
    Operation("list_ties", "ties.listing", Permission.READ_CODE),
    Operation("import_precise", "code.indexing", Permission.MAINTAIN),
    Operation("describe_checkout", "code.remote_checkouts", Permission.ADMIN, reads=True),
    Operation("pack_checkout", "code.remote_checkouts", Permission.ADMIN, reads=True),
    Operation("receive_checkout", "code.remote_checkouts", Permission.READ_CODE, reads=False),
    Operation("show", "code.symbols", Permission.READ_CODE),
    Operation("outline", "code.symbols", Permission.READ_CODE),
    Operation("complete_symbol", "code.completion", Permission.READ_CODE),
    Operation("references", "code.symbols", Permission.READ_CODE),
    Operation("implementations", "code.symbols", Permission.READ_CODE),
    Operation("search", "search.search", Permission.READ_CODE),
    Operation("check", "staleness.check", Permission.READ_NOTES),
    Operation("drift", "documents.drift", Permission.READ_CODE),
    Operation("track", "staleness.track", Permission.READ_CODE),
    Operation("history", "staleness.track", Permission.READ_CODE),
    Operation("entity_list", "notes.entities", Permission.READ_NOTES),
    Operation("entity_show", "notes.entities", Permission.READ_NOTES),
    Operation("file_list", "notes.files", Permission.READ_NOTES),
    Operation("file_read", "notes.files", Permission.READ_NOTES),
    Operation("file_write", "notes.files", Permission.WRITE_NOTES),
    Operation("file_rename", "notes.files", Permission.WRITE_NOTES),
    Operation("file_delete", "notes.files", Permission.WRITE_NOTES),
    Operation("file_history", "notes.files", Permission.READ_NOTES),
    Operation("file_revert", "notes.files", Permission.WRITE_NOTES),
    Operation("namespace_list", "notes.namespaces", Permission.READ_NOTES, hide_personal=HideFrom.NONE),
    Operation("namespace_set", "notes.namespaces", Permission.MAINTAIN),
    Operation("promote", "notes.namespaces", Permission.WRITE_NOTES),
    Operation("promotion_list", "notes.namespaces", Permission.READ_NOTES),
    Operation("promotion_approve", "notes.namespaces", Permission.MAINTAIN),
    Operation("promotion_decline", "notes.namespaces", Permission.MAINTAIN),
    Operation("note_add", "notes.notes", Permission.WRITE_NOTES),
    Operation("note_list", "notes.notes", Permission.READ_NOTES),
    Operation("note_show", "notes.notes", Permission.READ_NOTES),
    Operation("note_confirm", "notes.confirming", Permission.WRITE_NOTES),
    Operation("note_edit", "notes.review", Permission.WRITE_NOTES),
    Operation("note_move", "notes.review", Permission.WRITE_NOTES),
    Operation("note_retire", "notes.review", Permission.WRITE_NOTES),
    Operation("note_restore", "notes.review", Permission.WRITE_NOTES),
    Operation("note_pin", "notes.review", Permission.WRITE_NOTES),
    Operation("note_unpin", "notes.review", Permission.WRITE_NOTES),
    Operation("note_review", "notes.review", Permission.WRITE_NOTES),
    Operation("sync_export", "notes.transfer", Permission.READ_NOTES),
    Operation("sync_erase", "notes.transfer", Permission.WRITE_NOTES, destructive=True),
    Operation("import_notes", "notes.transfer", Permission.WRITE_NOTES),
    Operation("export_notes", "notes.transfer", Permission.READ_NOTES, hide_personal=HideFrom.NONE),
    Operation("document_add", "notes.transfer", Permission.WRITE_NOTES),
    Operation("document_list", "notes.transfer", Permission.READ_NOTES),
    Operation("document_remove", "notes.transfer", Permission.WRITE_NOTES, destructive=True),
    Operation("note_undo", "notes.undo", Permission.WRITE_NOTES),
    Operation("decision_list", "notes.undo", Permission.READ_NOTES, hide_personal=HideFrom.NONE),
    Operation("decision_undo", "notes.undo", Permission.WRITE_NOTES),
    Operation("note_history", "notes.versions", Permission.READ_NOTES),
    Operation("note_diff", "notes.versions", Permission.READ_NOTES),
    Operation("note_revert", "notes.versions", Permission.WRITE_NOTES),
    Operation("note_resolve", "notes.review", Permission.WRITE_NOTES),
    Operation("note_erase", "notes.erasing", Permission.WRITE_NOTES, destructive=True),
    Operation("note_approve", "notes.erasing", Permission.WRITE_NOTES, destructive=True),
    Operation("redact", "notes.erasing", Permission.ADMIN, destructive=True),
    Operation("ask", "recall.ask", Permission.READ_NOTES, hide_personal=HideFrom.ALL),
    Operation("provider_add", "language_models", Permission.ADMIN),
    Operation("provider_list", "language_models", Permission.ADMIN, reads=True),
    Operation("provider_remove", "language_models", Permission.ADMIN, destructive=True),
    Operation("recall", "recall.recall", Permission.READ_NOTES),
    Operation("record_run", "recall.runs", Permission.WRITE_NOTES),
    Operation("show_run", "recall.runs", Permission.READ_NOTES),
    Operation("list_runs", "recall.runs", Permission.READ_NOTES),
    Operation("vote", "recall.runs", Permission.WRITE_NOTES),
    Operation("usage", "recall.runs", Permission.READ_NOTES),
    Operation("briefing", "agents.briefings", Permission.READ_NOTES, hide_personal=HideFrom.ALL),
    Operation("draft_rule", "agents.corrections", Permission.WRITE_NOTES),
    Operation("transcript_cursor", "agents.transcripts", Permission.WRITE_NOTES, reads=True),
    Operation("transcript_append", "agents.transcripts", Permission.WRITE_NOTES),
    Operation("conversation_list", "agents.transcripts", Permission.READ_NOTES),
    Operation("conversation_share", "agents.transcripts", Permission.WRITE_NOTES),
    Operation("get", "agents.transcripts", Permission.READ_NOTES),
    Operation("dream", "dreaming.dream", Permission.WRITE_NOTES, hide_personal=HideFrom.USERS),
    Operation("dream_settings", "dreaming.dream", Permission.READ_NOTES),
    Operation("dream_configure", "dreaming.dream", Permission.WRITE_NOTES),
    Operation("proposal_list", "dreaming.proposals", Permission.READ_NOTES),
    Operation("proposal_accept", "dreaming.proposals", Permission.WRITE_NOTES),
    Operation("proposal_reject", "dreaming.proposals", Permission.WRITE_NOTES),
    Operation("bot_show", "repositories.bot", Permission.READ_CODE),
    Operation("bot_configure", "repositories.bot", Permission.MAINTAIN),
    Operation("drift_list", "documents.inbox", Permission.READ_CODE),
    Operation("flag_list", "repositories.bot", Permission.READ_NOTES),
    Operation("join_repositories", "repositories.joining", Permission.ADMIN, destructive=True),
    Operation("add_repository", "repositories.watching", Permission.ADMIN, waits_long=True),
    Operation("remove_repository", "repositories.watching", Permission.ADMIN, destructive=True),
    Operation("job_list", "repositories.watching", Permission.READ_CODE),
    Operation("job_retry", "repositories.watching", Permission.MAINTAIN),
    Operation("token_create", "access.accounts", Permission.SIGNED_IN),
    Operation("token_list", "access.accounts", Permission.SIGNED_IN, reads=True),
    Operation("token_edit", "access.accounts", Permission.SIGNED_IN),
    Operation("token_revoke", "access.accounts", Permission.SIGNED_IN, destructive=True),
    Operation("user_invite", "access.accounts", Permission.ADMIN),
    Operation("user_list", "access.accounts", Permission.ADMIN, reads=True),
    Operation("user_role", "access.accounts", Permission.ADMIN),
    Operation("user_remove", "access.accounts", Permission.ADMIN, destructive=True),
    Operation("grant", "access.accounts", Permission.SIGNED_IN),
    Operation("ungrant", "access.accounts", Permission.SIGNED_IN),
    Operation("audit_log", "access.accounts", Permission.ADMIN, reads=True),
    Operation("join", "access.signing_in", Permission.PUBLIC),
    Operation("sign_in", "access.signing_in", Permission.PUBLIC),
    Operation("change_password", "access.signing_in", Permission.SIGNED_IN),
    Operation("sign_out", "access.signing_in", Permission.SIGNED_IN),
    Operation("browser_ticket", "access.signing_in", Permission.SIGNED_IN),
    Operation("whoami", "access.signing_in", Permission.SIGNED_IN, reads=True, hide_personal=HideFrom.NONE),
)
_BY_NAME = {operation.name: operation for operation in sorted(_TABLE, key=lambda operation: operation.name)}


def operations() -> dict[str, Operation]:
    """Return every operation, by name and in alphabetical order."""
    return _BY_NAME
