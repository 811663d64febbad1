"""Saving the rows of an imported file. A bad row is reported and costs no other, and a known row is skipped."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from typing import Annotated

from msgspec import UNSET, Meta, Struct
from msgspec.structs import replace

from ...core import limits
from ...core.errors import AnchorlineError, InvalidInput, Unavailable
from ...core.progress import Progress
from ...core.skipped import Skipped
from .. import transcripts
from ..db.database import Database, encoded
from ..masking import masking
from ..masking.masking import Notices
from ..notes import documents, notes, writing
from ..notes.notes import Actor
from ..notes.writing import Draft, Outcome
from .anchor_records import CommitLocator
from .cleaning import signed
from .load import Loader
from .records import NoteRecord
from .removals import Sender
from .rows import MEM0_KEY, ImportRow
from .sources import ImportItem

# Other writers wait for one batch at most.
_ROWS_AT_ONCE = 100
_ASSISTANT = "assistant"


class Problem(Struct):
    file: str
    line: int
    reason: str


class ImportReport(Struct):
    stored: int = 0
    duplicates: Annotated[int, Meta(description="Rows that were here already.")] = 0
    merged: int = 0
    conflicts: Annotated[int, Meta(description="Stored, beside a note that contradicts them.")] = 0
    rejected: int = 0
    problems: Annotated[list[Problem], Meta(description="Why the first of them were rejected.")] = []
    skipped: Annotated[list[Skipped], Meta(description="What the file held besides rows, by reason.")] = []
    namespaces: list[str] = []
    kinds: list[str] = []
    warning: str = ""
    redacted: Annotated[int, Meta(description="Notes that were masked as the sender had masked them.")] = 0
    awaiting_approval: Annotated[list[str], Meta(description="Notes that are retired until `note_approve`.")] = []
    notices: Notices = UNSET


class Importer:
    def __init__(
        self,
        database: Database,
        actor: Actor,
        chosen: str,
        default: str,
        locate: CommitLocator,
        sender: Sender,
        location: str,
    ) -> None:
        """Import every row into the `chosen` namespace or, if that is empty, into its own or else the `default`.

        For conversations, the default is the caller's private namespace. The files lie in `location`.
        """
        self._location = location
        self._database, self._actor, self._chosen, self._default = database, actor, chosen, default
        self._loader = Loader(database, actor, chosen, locate, sender)
        self._repeats: Counter[bytes] = Counter()
        self._last_skipped: dict[tuple[str, str], ImportItem] = {}
        self._counts: Counter[Outcome] = Counter()
        self._filed: set[tuple[str, str]] = set()  # Each namespace and kind that a row went to.
        self._problems: list[Problem] = []

    def run(self, items: Iterator[ImportItem], progress: Progress) -> ImportReport:
        try:
            while batch := list(itertools.islice(items, _ROWS_AT_ONCE)):
                with self._database.write():
                    for item in batch:
                        self._take(item)
                progress("Importing", self._counts.total(), 0)
        finally:
            disputed = self._loader.finish()
        self._counts.subtract(disputed)
        self._counts[Outcome.CONFLICT] += len(disputed)
        # After A, B and A again, the value is A, though that row came before.
        for item in list(self._last_skipped.values()):
            self._counts[Outcome.DUPLICATE] -= 1
            with self._database.write():
                self._take(item, again=True)
        counts = self._counts
        return ImportReport(
            stored=counts[Outcome.STORED],
            duplicates=counts[Outcome.DUPLICATE],
            merged=counts[Outcome.MERGED],
            conflicts=counts[Outcome.CONFLICT],
            rejected=counts[Outcome.REJECTED],
            problems=self._problems,
            redacted=self._loader.redacted,
            awaiting_approval=self._loader.awaiting_approval,
            namespaces=sorted({namespace for namespace, _ in self._filed}),
            kinds=sorted({kind for _, kind in self._filed}),
        )

    def _take(self, item: ImportItem, again: bool = False) -> None:
        with self._database.write() as connection:
            connection.execute("SAVEPOINT row")
            try:
                # A nested block turns a refusal by the database's guard into the error that is caught here.
                with self._database.write(), masking.collecting_notices() as told:
                    outcome = self._save(item, again)
                self._counts[outcome] += 1
                masking.add_notices(f"{item.file}, line {item.line}: {notice}" for notice in told)
            except Unavailable:
                raise
            except AnchorlineError as error:
                connection.execute("ROLLBACK TO row")
                self._counts[Outcome.REJECTED] += 1
                if len(self._problems) < limits.IMPORT_PROBLEMS:
                    self._problems.append(Problem(item.file, item.line, masking.mask(self._database, error.message)))
            connection.execute("RELEASE row")

    def _save(self, item: ImportItem, again: bool) -> Outcome:
        row, database = item.content, self._database
        if isinstance(row, AnchorlineError):
            raise row
        if isinstance(row, NoteRecord):
            outcome, filed = self._loader.put(row), (self._chosen or row.namespace, row.kind)
        else:
            default = transcripts.private_namespace(database) if row.is_chat else self._default
            draft = replace(row.draft, namespace=self._chosen or row.draft.namespace or default)
            database.caller.require_write(draft.namespace)
            location = f"{self._location}/{row.file}" if self._location and row.file else ""
            if location and not row.document:
                draft = self._keyed_apart(draft, location)
            actor, row = signed(database, self._actor, row.author, row.source), row._replace(draft=draft)
            if row.is_chat and row.author == _ASSISTANT:
                actor = Actor(_ASSISTANT, actor.client, row.source)
            filed = (draft.namespace, notes.Kind.DOCUMENT if row.document else draft.kind)
            if row.document:
                change = documents.save(database, row.document, draft, actor, location)
                outcome = Outcome.STORED if change.added or change.dropped else Outcome.DUPLICATE
            elif again:
                outcome = writing.save(database, replace(draft, at=None), actor).outcome
            else:
                outcome = self._save_once(item, row, actor)
        self._filed.add(filed)
        return outcome

    def _keyed_apart(self, draft: Draft, location: str) -> Draft:
        database, file = self._database, documents.file_fingerprint(location)
        key = documents.name_for_file(database, draft.namespace, draft.key or "", location)
        for note in notes.with_key(database, draft.namespace, key):
            documents.link_to_file(database, note, file)
        return replace(draft, key=key, file=file)

    def _save_once(self, item: ImportItem, row: ImportRow, actor: Actor) -> Outcome:
        draft, digest = row.draft, self._digest(row)
        undated = draft.at is None or not row.dated
        with self._database.write() as connection:
            query = "SELECT superseded_at FROM imported_rows JOIN notes ON id = note WHERE digest = ?"
            known = connection.execute(query, (digest,)).fetchone()
            if draft.key:
                self._last_skipped.pop((draft.namespace, draft.key), None)
                if known and known[0] is not None and undated:
                    self._last_skipped[draft.namespace, draft.key] = item
            if known:
                return Outcome.DUPLICATE
            saved = writing.save(self._database, draft, actor)
            if saved.note is None:
                raise InvalidInput(f"Rejected: {saved.reason}.")
            connection.execute("INSERT INTO imported_rows VALUES (?, ?)", (digest, saved.note.id))
            return saved.outcome

    def _digest(self, row: ImportRow) -> bytes:
        """Return a row's identity. It counts the row's occurrences in this file, since two turns may say the same."""
        draft = row.draft
        # Without the team's own patterns, which change. A hash of a password would let it be guessed.
        text = masking.mask_with({}, masking.without_private(notes.checked_text(draft.text).strip())).text
        about = (draft.namespace, draft.kind, draft.key, draft.session, draft.tags, draft.task_state, draft.owner)
        # mem0 changes a memory's last day in place, and the key then supersedes what was imported before.
        if draft.expires_at is not None and (draft.key or "").startswith(MEM0_KEY):
            about = (*about, draft.expires_at)
        same = blake2b(encoded((text, about, row.author, row.dated and draft.at)).encode(), digest_size=16).digest()
        self._repeats[same] += 1
        return blake2b(same + b"%d" % self._repeats[same], digest_size=16).digest()
