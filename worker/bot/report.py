"""What a pull request does to documents, and to the notes that the bot may show. Its code is never run."""

from __future__ import annotations

from dataclasses import dataclass
from urllib.parse import urlencode

from ...anchors.model import Place, State
from ...indexer.git.objects import changed_paths
from ...memory.anchors.anchor_store import Position
from ...memory.notes.notes import Note
from ...memory.repositories.bots import Bot
from ...service.code.resolving import ResolvedCommit
from ...service.documents.checking import Checked
from ...service.documents.lines import by_line, with_text
from ...service.documents.reports import caused_since
from ...service.home import Home
from ...service.repositories.twins import require_no_missed_notes, twins_of_commit
from ...service.staleness.check import Effect, effect_on_notes
from ...service.staleness.evidence import causes, diffs
from ...service.staleness.flags import holding_notes, only_unrelated
from ...service.staleness.review import branch_of
from ..forges.client import ForgeClient, PullRequest
from .comment import AnchorChange, Documents, FollowedRename, Report, StaleNote


@dataclass(frozen=True)
class Findings:
    report: Report
    paths: set[str]
    """The files that the report's notes are on."""
    expires_at: float | None
    """When the first of those notes expires."""


def find_effects(home: Home, bot: Bot, forge: ForgeClient, pull: PullRequest, base: str) -> Findings:
    """Return the notes that become stale or move between `base` and the pull request's head."""
    # Start from the target's review: a fork's branch has none, and may have the name of one of ours.
    branch = branch_of(home, ResolvedCommit(home, bot.repository, pull.base_branch, base))
    effect = effect_on_notes(home, branch, base, pull.head)
    found = {**effect.stale, **effect.moved}
    database = home.database.seen_by(bot.caller)
    note_of = holding_notes(database, found)
    stale = {anchor: found[anchor] for anchor in note_of if found[anchor].is_raised}
    unrelated = only_unrelated({anchor: note for anchor, note in note_of.items() if anchor in effect.stale}, found)
    if not stale and (twins := twins_of_commit(home, database, bot.repository, base)):
        require_no_missed_notes(database, bot.repository, twins, changed_paths(branch.objects, base, pull.head))
    diff_of, commits = diffs(effect.states, stale), causes(effect.states, stale)

    def url(commit: str, place: Place | None) -> str:
        return forge.line_url(pull, commit, place.path, place.line) if place else ""

    changes: dict[Note, list[AnchorChange]] = {}
    for anchor, position in stale.items():
        at = url(pull.head, position.place) or url(effect.base, _earlier_place(effect, anchor))
        change = AnchorChange(
            on=str(position.last_place),
            url=at,
            state=position.state,
            grade=position.verdict.grade,
            remarks=remarks(position),
            excerpt=diff_of[anchor].excerpt if anchor in diff_of else "",
            concern=position.concern,
            commits=commits.get(anchor, ()),
        )
        changes.setdefault(note_of[anchor], []).append(change)
    listed = [
        StaleNote(note.public_id, note.text, note.author, review_url(home, bot, note, pull.branch, pull.head), own)
        for note, own in changes.items()
    ]
    renames = [
        FollowedRename(note_of[anchor].public_id, str(old), str(position.last_place), url(pull.head, position.place))
        for anchor, position in sorted(effect.moved.items())
        if anchor in note_of and (old := _earlier_place(effect, anchor))
    ]
    reasons = [position.verdict.why for position in unrelated.values()]
    return Findings(
        Report(bot.repository.name, pull.head, listed, renames, reasons),
        {found[anchor].last_place.path for anchor in note_of},
        min(filter(None, (note.expires_at for note in note_of.values())), default=None),
    )


def effect_on_documents(home: Home, bot: Bot, forge: ForgeClient, pull: PullRequest, base: str) -> Documents:
    """Return the lines that the pull request outdates. A failure is returned, so that the notes are still posted."""
    try:
        checked = Checked(home, bot.repository, pull.head)
        lines = with_text(checked, by_line(caused_since(checked, base)))
    except Exception as error:
        return Documents(failure=error)
    return Documents([(line, forge.line_url(pull, pull.head, line.path, line.line)) for line in lines])


def remarks(position: Position) -> list[str]:
    """Return the contradictions, the reason, the doubts and the candidates to show beside a stale anchor."""
    trail, verdict = position.trail, position.verdict
    texts = [*map(str, verdict.contradictions), verdict.why, trail.reason if position.state is State.UNSURE else ""]
    return [*filter(None, texts), *(f"see {place} (line {place.line})" for place in trail.candidates)]


def review_url(home: Home, bot: Bot, note: Note, branch: str, commit: str) -> str:
    """Return the address of the note's page, or "" when the server has no public address."""
    site = home.settings.public_url.rstrip("/")
    where = {"repo": bot.repository.name} | ({"branch": branch} if branch else {"at": commit})
    return site and f"{site}/notes/{note.public_id}?{urlencode(where)}"


def _earlier_place(effect: Effect, anchor: int) -> Place | None:
    return effect.before[anchor].place if anchor in effect.before else None
