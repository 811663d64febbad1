"""Running a dream, on demand or by schedule, and its settings."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Sequence
from typing import Annotated

from msgspec import UNSET, Meta, Struct

from ...core import limits
from ...memory import transcripts
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import STALE
from ...memory.masking import masking
from ...memory.masking.masking import Notices
from ...memory.notes import files, notes, proposals
from ...memory.notes.notes import Kind, Note
from ...memory.notes.proposals import RECURRING, NewProposal, ProposalKind, ProposalState
from ..context import RequestContext
from ..home import Home
from ..language_models import ModelChain
from ..notes.note_context import Name, NoteContext
from ..notes.views import NoteView, timestamp
from ..requests import Where
from . import model_proposals, rule_proposals

Hours = Annotated[int, Meta(description="0 is only on demand.", ge=0, le=limits.DREAM_PAUSE_HOURS)]
_DIRECTIVE = re.compile(r"^[-*\s]*(ignore|skip):[ \t]*(\S.*)", re.IGNORECASE | re.MULTILINE)


class DreamRequest(Where, kw_only=True):
    namespace: Annotated[Name, Meta(description="By default, each that the caller may change.")] = ""


class Dreamt(Struct):
    proposed: int
    waiting: Annotated[int, Meta(description="Open proposals, with the new ones.")]
    cost: float
    detail: Annotated[str, Meta(description="What went wrong with language models.")]


class DreamSettingsRequest(Where, kw_only=True):
    namespace: Annotated[Name, Meta(description="By default, the repository's.")] = ""


class DreamConfigureRequest(DreamSettingsRequest, kw_only=True):
    guidance: Annotated[str, Meta(max_length=limits.GUIDANCE_CHARS)] | None = None
    every_hours: Hours | None = None


class DreamSettingsView(Struct):
    namespace: str
    guidance: str
    every_hours: int
    last_at: str | None
    notices: Notices = UNSET


def dream(context: RequestContext, request: DreamRequest) -> Dreamt:
    """Read transcripts and notes, and propose lessons and tidying. No note is changed."""
    database, models = context.database, ModelChain(context.database, "dream")
    if request.namespace:
        notes.require_namespace(database, request.namespace)
        notes.require_changeable(database, request.namespace)
    if resolved := context.resolve_for_notes(request):
        # Notes are judged on the default branch as it is indexed, so the caller's new commits go in first.
        context.indexed(resolved)
    names = [namespace.name for namespace in notes.list_namespaces(database) if namespace.writable]
    names = [name for name in names if request.namespace in ("", name)]
    proposed = 0
    for done, name in enumerate(names):
        context.progress("Dreaming", done, len(names))
        proposed += Dream(context, name, models).run()
    waiting = len(proposals.select(database, request.namespace, ProposalState.OPEN))
    return Dreamt(proposed, waiting, models.cost, " ".join(dict.fromkeys(models.problems)))


def dream_settings(context: RequestContext, request: DreamSettingsRequest) -> DreamSettingsView:
    """Return a namespace's guidance and schedule."""
    namespace = NoteContext(context, request).namespace(request.namespace)
    settings = proposals.settings_of(context.database, namespace)
    last_at = timestamp(settings.last_at) if settings.last_at else None
    return DreamSettingsView(namespace, settings.guidance, settings.every_hours, last_at)


def dream_configure(context: RequestContext, request: DreamConfigureRequest) -> DreamSettingsView:
    """Set a namespace's guidance or schedule. What is left out stays as it is."""
    database, namespace = context.database, NoteContext(context, request).namespace(request.namespace)
    notes.require_changeable(database, namespace)
    guidance = request.guidance and masking.clean(database, request.guidance, "the guidance").text.strip()
    proposals.configure(database, namespace, guidance=guidance, every_hours=request.every_hours)
    return dream_settings(context, request)


def dream_when_due(home: Home) -> None:
    """Dream in each namespace whose schedule says so."""
    for namespace in proposals.due(home.database):
        Dream(RequestContext(home, client="dream"), namespace, ModelChain(home.database, "dream")).run()


def flagged_views(context: RequestContext, wanted: Sequence[int]) -> list[NoteView]:
    """Return the views of the notes that are stale on their default branch. What another lacks may yet come back."""
    note_context = NoteContext(context, Where())
    stale = {view.id for view in note_context.views(wanted) if view.state in STALE}
    candidates = notes.get(context.database, wanted).values()
    return note_context.views([note.id for note in candidates if note.public_id in stale], evidence=True)


class Dream:
    """One dream. It reads a single namespace, so nothing that it proposes or sends to a model can mix two."""

    def __init__(self, context: RequestContext, namespace: str, models: ModelChain) -> None:
        self._context, self._database, self._namespace, self._models = context, context.database, namespace, models
        self._settings = proposals.settings_of(context.database, namespace)
        self._calls_left = limits.DREAM_MODEL_CALLS
        self._still_found: set[int | None] = set()
        self._proposed = 0
        directives = [(word.lower(), rest.lower()) for word, rest in _DIRECTIVE.findall(self._settings.guidance)]
        self._ignored = [rest.strip() for word, rest in directives if word == "ignore"]
        self._skipped = {kind for word, rest in directives if word == "skip" for kind in re.findall(r"\w+", rest)}

    def run(self) -> int:
        """Store new proposals, withdraw outdated ones, and return how many are new."""
        database, waiting = self._database, proposals.select(self._database, self._namespace, ProposalState.OPEN)
        # Recorded first, so that a dream that fails is not due again at once.
        proposals.configure(database, self._namespace, last_at=time.time())
        turns = self._read(Kind.EPISODE)
        current = [note for kind in files.FOLDERS for note in self._read(kind) if note.session is None]
        anchors = anchor_store.anchors_of(self._context.home.database, (note.id for note in current))
        anchored = {note for note, own in anchors.items() if own}
        by_id = {note.public_id: note for note in current}
        # A proposal is shown to the readers of one repository, so it may quote no other's code.
        judged = sorted(anchored - notes.spanning(database))
        flagged = [(by_id[view.id], view) for view in flagged_views(self._context, judged)]
        self._propose(rule_proposals.corrections(turns))
        self._propose(rule_proposals.failures(turns))
        self._propose(rule_proposals.open_conflicts(database, current))
        self._propose(rule_proposals.on_deleted_code(flagged))
        self._propose(rule_proposals.duplicates(current, anchored))
        self._propose(rule_proposals.long_files(current, anchored))
        self._propose_lessons([turn for turn in turns if transcripts.role_of(turn) == "user"])
        self._propose_revisions(flagged)
        outdated = proposals.get(database, [proposal for proposal in waiting if proposal not in self._still_found])
        proposals.withdraw(database, [proposal.id for proposal in outdated if proposal.kind not in RECURRING])
        return self._proposed

    def _read(self, kind: Kind) -> list[Note]:
        """Return the newest notes of a kind, oldest first."""
        wanted = notes.Filter(namespace=self._namespace, kind=kind)
        return notes.in_order(self._database, notes.page(self._database, wanted, 0, limits.DREAM_NOTES)[0][::-1])

    def _propose(self, findings: Iterable[NewProposal]) -> None:
        for finding in findings:
            with self._database.write():
                if self._reconcile(finding):
                    proposals.add(self._database, finding)
                    self._proposed += 1

    def _reconcile(self, finding: NewProposal) -> bool:
        """Count a finding towards the proposal that it repeats, if any. Return whether it needs a new proposal."""
        if finding.kind in self._skipped or any(map(self._is_ignored, (finding.evidence[0].text, *finding.texts))):
            return False
        if (known := proposals.repeated_by(self._database, finding)) is None:
            return self._proposed < limits.DREAM_PROPOSALS
        versions = {note.id: note.version for note in finding.evidence}
        if finding.kind in RECURRING:
            proposals.cite(self._database, known, finding)
        elif [proposal.evidence for proposal in proposals.get(self._database, [known])] == [versions]:
            self._still_found.add(known)
        return False

    def _is_ignored(self, text: str) -> bool:
        return any(phrase in text.lower() for phrase in self._ignored)

    def _propose_lessons(self, user_turns: Sequence[Note]) -> None:
        """Ask a model for lessons. Each prompt is half new turns and half older, since a lesson has to recur."""
        user_turns = [turn for turn in user_turns if not self._is_ignored(turn.text)]
        start = sum(turn.id <= self._settings.last_turn for turn in user_turns)
        step = model_proposals.TURNS_IN_PROMPT // 2
        for first in range(start, len(user_turns), step)[: limits.DREAM_MODEL_CALLS // 2]:
            turns = user_turns[max(first - step, 0) : first + step]
            if len({turn.session for turn in turns}) > 1:
                if ProposalKind.LESSON in self._skipped or not self._take_model_call():
                    return
                if (found := model_proposals.lessons(self._models, self._settings.guidance, turns)) is None:
                    return
                self._propose(found)
            proposals.configure(self._database, self._namespace, last_turn=turns[-1].id)

    def _propose_revisions(self, flagged: Sequence[tuple[Note, NoteView]]) -> None:
        for note, view in flagged[::-1]:
            if (due := model_proposals.revision_due(note, view)) and self._reconcile(due) and self._take_model_call():
                self._propose(list(model_proposals.revision(self._models, self._settings.guidance, due, view)))

    def _take_model_call(self) -> bool:
        """Use up one of the dream's model calls, and return whether it may be made."""
        self._calls_left -= 1
        return bool(self._models.providers) and self._calls_left >= 0
