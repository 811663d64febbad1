"""The text of the bot's comment. It does no I/O."""

from __future__ import annotations

import shlex
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ...anchors.documents.model import Drift, DriftKind
from ...anchors.model import Commit, Concern, Grade, State
from ...core import limits
from ...service.documents.lines import OutdatedLine
from ...service.quoting import count
from .markdown import block, code, link

MARKER = "<!-- anchorline:notes -->"
"""The line by which any release finds its comment, so it must never change."""
_NOTE_WIDTH = 100
# GitHub refuses a longer description.
STATUS_CHARS = 140
_MAX_ITEMS = 5
_MAX_COMMITS = 2
_MAX_REASONS = 3
_MAX_RENAMES = 30
_MAX_REPOSITORIES = 50
_WHAT_HAPPENED = {
    (State.CHANGED, Grade.SIGNATURE): "its signature changed",
    (State.CHANGED, Grade.BODY): "its body changed",
    (State.CHANGED, Grade.REWRITE): "it was rewritten",
    (State.CHANGED, Grade.CONTEXT): "what it depends on changed",
    (State.CHANGED, None): "it changed",
    (State.GONE, None): "it was deleted",
    (State.UNSURE, None): "it could not be followed",
}


@dataclass(frozen=True)
class AnchorChange:
    """What became of the code at one anchor."""

    on: str
    url: str
    state: State
    grade: Grade | None = None
    remarks: Sequence[str] = ()
    excerpt: str = ""
    concern: Concern | None = None
    commits: Sequence[Commit] = ()


@dataclass(frozen=True)
class StaleNote:
    id: str
    text: str
    author: str
    review_url: str
    changes: Sequence[AnchorChange]


@dataclass(frozen=True)
class FollowedRename:
    note: str
    old: str
    new: str
    url: str


@dataclass(frozen=True)
class Documents:
    """What a pull request does to the repository's documents."""

    lines: Sequence[tuple[OutdatedLine, str]] = ()
    """Each line with its address, the wrong ones before the advice."""
    failure: Exception | None = None
    """What kept them from being checked."""

    @property
    def wrong(self) -> int:
        return sum(line.is_wrong for line, _ in self.lines)


@dataclass(frozen=True)
class UseElsewhere:
    repo: str
    commit: str
    path: str
    line: int
    certain: bool
    mismatch: str
    """A sentence on the other version that the repository pins, or an empty string."""


@dataclass(frozen=True)
class Break:
    """A symbol that other repositories use, and that a pull request removes or gives another signature."""

    name: str
    url: str
    old: str
    new: str | None
    """Its signature afterwards, or None if it is removed, or is no longer where its users take it from."""
    uses: Sequence[UseElsewhere]


@dataclass(frozen=True)
class UsersElsewhere:
    breaks: Sequence[Break] = ()
    failure: Exception | None = None
    """What kept the other repositories from being searched."""


@dataclass(frozen=True)
class Report:
    repo: str
    head: str
    stale: Sequence[StaleNote] = ()
    """The notes that become stale, the most urgent first."""
    renames: Sequence[FollowedRename] = ()
    unrelated: Sequence[str] = ()
    """For each note that has only unrelated changes, the reason."""
    documents: Documents | None = None
    """None if the bot leaves documents alone."""
    users: UsersElsewhere | None = None
    """None if no other repository is open to the bot."""

    @property
    def breaks(self) -> Sequence[Break]:
        return self.users.breaks if self.users else ()

    @property
    def needs_action(self) -> bool:
        """Whether a note becomes stale or a line becomes wrong. Only that, or a break, starts a comment."""
        return bool(self.stale or (self.documents and self.documents.wrong))

    @property
    def is_incomplete(self) -> bool:
        return bool(self.documents and self.documents.failure)

    @property
    def summary(self) -> str:
        notes, wrong = f"{_count_notes(len(self.stale))} stale", self.documents and self.documents.wrong
        if not wrong:
            return f"This change makes {notes}"
        return f"This change makes {f'{notes} and ' if self.stale else ''}{_count_lines(wrong)} wrong"

    @property
    def status(self) -> str:
        """The description of the commit status."""
        parts = [self.summary, _count_unrelated(self) if self.unrelated else ""]
        parts.append(f"it alters code used in {_count_repositories(self.breaks)}" if self.breaks else "")
        parts.append("documents could not be checked" if self.is_incomplete else "")
        return textwrap.shorten("; ".join(filter(None, parts)), STATUS_CHARS, placeholder="…")


def render(report: Report) -> str:
    """Return the comment, within the length limit: the first notes in full, the next on a line each, then a count."""
    users, ending = _users(report), [*_documents(report), *_unrelated(report), *_renames(report.renames)]
    if not report.needs_action:
        opening = [*users, f"{report.summary} now, of the notes that may be shown here."]
        return f"{MARKER}\n" + "\n\n".join([*opening, *ending])
    ending = [*users, *ending]
    parts = [f"{MARKER}\n### {report.summary}"]
    room = limits.COMMENT_BYTES - _size(*parts, *ending, _left_out(len(report.stale)))
    rest = list(reversed(report.stale))
    while rest and len(parts) <= limits.COMMENT_NOTES:
        entry = _in_full(report, rest[-1])
        if _size(entry) > room - (limits.COMMENT_BYTES // 4 if rest[1:] else 0):
            break
        parts.append(entry)
        room -= _size(entry)
        rest.pop()
    lines = ["#### Also stale\n" if parts[1:] else "#### Too long to show in full\n"] if rest else []
    room -= _size(*lines)
    while rest and _size(line := _in_brief(rest[-1])) <= room:
        lines.append(line)
        room -= _size(line)
        rest.pop()
    return "\n\n".join(filter(None, [*parts, "\n".join(lines), _left_out(len(rest)) if rest else "", *ending]))


def _in_full(report: Report, note: StaleNote) -> str:
    parts = [f"#### Note {code(note.id)} by {code(note.author)}", block("text", _wrapped(note.text))]
    for change in note.changes[:_MAX_ITEMS]:
        parts += [f"On {_where(change)}: **{_what_happened(change)}**.", *_evidence(change)]
    if others := len(note.changes[_MAX_ITEMS:]):
        parts.append(f"And on {others} more.")
    opening = f"To settle it, {link('review it', note.review_url)} or run" if note.review_url else "To settle it, run"
    return "\n\n".join(filter(None, [*parts, f"{opening} one of:", block("sh", _commands(report, note), 400)]))


def _evidence(change: AnchorChange) -> list[str]:
    """Return the paragraphs with a change's remarks, its last commits and its excerpt."""
    items = [f"- ⚠ {code(remark)}" for remark in change.remarks[:_MAX_ITEMS]]
    if earlier := len(change.commits[:-_MAX_COMMITS]):
        items.append(f"- {count(earlier, 'earlier commit')}")
    items += [f"- Commit {code(f'{commit.id[:8]} {commit.subject}')}" for commit in change.commits[-_MAX_COMMITS:]]
    lines = _cut(change.excerpt.rstrip("\n").split("\n"), limits.COMMENT_DIFF_LINES)
    return ["\n".join(items), change.excerpt and block("diff", lines)]


def _what_happened(change: AnchorChange) -> str:
    happened = _WHAT_HAPPENED[change.state, change.grade]
    return f"{happened}, and contradicts the note" if change.concern is Concern.CONTRADICTED else happened


def _commands(report: Report, note: StaleNote) -> list[str]:
    """Return the commands that settle the note. They name the commit shown, which unlike a branch needs no quoting."""
    where = f"--repo {shlex.quote(report.repo)} --at {report.head[:12]}"
    if note.changes[0].concern is Concern.CONTRADICTED:
        actions = (f"edit {note.id} 'NEW TEXT'", f"retire {note.id}", f"confirm {note.id} --override")
    elif all(change.state is State.CHANGED for change in note.changes):
        actions = (f"confirm {note.id}", f"edit {note.id} 'NEW TEXT'")
    else:
        actions = (f"move {note.id} SYMBOL", f"retire {note.id}")
    return [f"anchorline note {action} {where}" for action in actions]


def _in_brief(note: StaleNote) -> str:
    change = note.changes[0]
    name = link(code(note.id), note.review_url) if note.review_url else code(note.id)
    return f"- Note {name} on {_where(change)}: {_what_happened(change)}."


def _left_out(number: int) -> str:
    return f"And {number:,} more. In a checkout, `anchorline check --base TARGET_BRANCH` lists them all."


def _users(report: Report) -> list[str]:
    """Return the paragraphs on other repositories' uses of what is removed or has another signature."""
    if report.users and report.users.failure:
        return ["Uses in other repositories could not be checked. `anchorline job list` says why."]
    if not (breaks := report.breaks):
        return []
    parts = [f"### This change alters code that is used in {_count_repositories(breaks)}"]
    room = limits.COMMENT_BYTES // 4
    for entry in map(_break, breaks):
        if (room := room - _size(entry)) < 0:
            break
        parts.append(entry)
    if left_out := len(breaks) - len(parts[1:]):
        parts.append(f"And {left_out:,} more. In a checkout, `anchorline impact --diff TARGET_BRANCH` lists them all.")
    return parts


def _break(changed: Break) -> str:
    name = link(code(changed.name), changed.url)
    if changed.new is None:
        parts = [f"**Removed**: {name}"]
    else:
        parts = [f"**New signature**: {name}", block("diff", [f"-{changed.old}", f"+{changed.new}"])]
    by_repository: dict[str, list[UseElsewhere]] = {}
    for use in changed.uses:
        by_repository.setdefault(use.repo, []).append(use)
    items = []
    for repo in (repos := sorted(by_repository))[:_MAX_ITEMS]:
        uses = by_repository[repo]
        places = [code(f"{use.path}:{use.line}", 100) + ("" if use.certain else " (uncertain)") for use in uses]
        pinned = f" ({code(uses[0].mismatch)})" if uses[0].mismatch else ""
        items.append(f"- In {code(repo)} at {code(uses[0].commit[:8])}: {_first_of(places, _MAX_ITEMS)}{pinned}")
    if others := repos[_MAX_ITEMS:]:
        items.append(f"- Also in {_first_of([code(repo) for repo in others], _MAX_REPOSITORIES)}")
    return "\n\n".join([*parts, "\n".join(items)])


def _first_of(items: Sequence[str], most: int) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if items[most:] else "")


def _count_repositories(breaks: Sequence[Break]) -> str:
    number = len({use.repo for changed in breaks for use in changed.uses})
    return f"{number:,} other repositories" if number > 1 else "1 other repository"


def _documents(report: Report) -> list[str]:
    """Return the paragraphs on documents: the wrong lines, how to fix them, and the advice, which is folded."""
    if not (documents := report.documents):
        return []
    if documents.failure:
        return ["The documents could not be checked. `anchorline job list` says why."]
    entries, room = [], limits.COMMENT_BYTES // 3
    for line, url in documents.lines[: limits.COMMENT_DOCUMENT_LINES]:
        entry = _outdated_line(line, url)
        if (room := room - _size(entry)) < 0:
            break
        entries.append(entry)

    def section(shown: list[str], total: int) -> list[str]:
        more = f"And {total - len(shown):,} more. In a checkout, `anchorline drift` lists them all."
        return [*shown, more] if len(shown) < total else shown

    wrong, advice = documents.wrong, len(documents.lines) - documents.wrong
    parts = ["#### Documents"] if wrong and report.stale else []
    parts += section(entries[:wrong], wrong)
    if any(line.fixed for line, _ in documents.lines):
        parts.append("To apply the renames, run `anchorline drift --fix` in a checkout of this branch.")
    if not report.needs_action:
        parts.append("It makes no line of a document wrong.")
    if advice:
        title = f"{_count_lines(advice)} may need a look, which fails nothing"
        parts += [f"<details><summary>{title}</summary>", *section(entries[wrong:], advice), "</details>"]
    return parts


def _outdated_line(line: OutdatedLine, url: str) -> str:
    (text, fixed), most = line.excerpts(), limits.DOCUMENT_LINE_CHARS + 3
    shown = block("diff", [f"-{text}", f"+{fixed}"], most) if fixed else block("text", [text], most)
    return f"In {link(code(f'{line.path}:{line.line}'), url)}:\n\n{what_was_found(line)}\n\n{shown}"


def what_was_found(line: OutdatedLine) -> str:
    """Return a list with an item for each of the line's findings."""
    items = list(dict.fromkeys(map(_finding, line.findings)))
    more = [f"- And {len(items) - _MAX_ITEMS:,} more"] if items[_MAX_ITEMS:] else []
    return "\n".join([*items[:_MAX_ITEMS], *more])


def _finding(finding: Drift) -> str:
    if finding.kind is DriftKind.RENAMED:
        what = f"{code(finding.names)} is now {code(finding.now or '')}"
    else:
        what = f"{code(finding.names)} ({code(finding.reason)})" if finding.reason else code(finding.names)
    since = f", since commit {code(f'{finding.commit[:8]} {finding.subject}')}" if finding.commit else ""
    return f"- **{finding.kind.capitalize()}**: {what}{since}"


def _count_lines(number: int) -> str:
    return f"{number:,} lines of documents" if number > 1 else "1 line of a document"


def _unrelated(report: Report) -> list[str]:
    """Return the one line that stands for the unrelated changes, if there are any."""
    commonest = Counter(filter(None, report.unrelated)).most_common(_MAX_REASONS)
    reasons = f" ({', '.join(code(why, 60) for why, _ in commonest)})" if commonest else ""
    return [f"{_count_unrelated(report)}{reasons}."] if report.unrelated else []


def _count_unrelated(report: Report) -> str:
    return f"{_count_notes(len(report.unrelated))} {'have' if report.unrelated[1:] else 'has'} only unrelated changes"


def _renames(renames: Sequence[FollowedRename]) -> list[str]:
    lines: list[str] = []
    for rename in renames[:_MAX_RENAMES]:
        line = f"- Note {code(rename.note)}: {code(rename.old)} → {link(code(rename.new), rename.url)}"
        if _size(*lines, line) < limits.COMMENT_BYTES // 8:
            lines.append(line)
    if len(lines) < len(renames):
        lines.append(f"- And {len(renames) - len(lines):,} more")
    moved = _count_notes(len({rename.note for rename in renames}))
    title = f"{moved} followed a rename or a move, with nothing to review"
    return [f"<details><summary>{title}</summary>", "\n".join(lines), "</details>"] if renames else []


def _count_notes(number: int) -> str:
    return f"{number:,} notes" if number > 1 else "1 note" if number else "no note"


def _where(change: AnchorChange) -> str:
    return link(code(change.on), change.url) if change.url else code(change.on)


def _wrapped(text: str) -> list[str]:
    """Return the note's first lines, wrapped here because a forge does not wrap code blocks."""
    start = text[: 2 * limits.COMMENT_NOTE_LINES * _NOTE_WIDTH].replace("\r\n", "\n").split("\n")
    wrapper = textwrap.TextWrapper(_NOTE_WIDTH, tabsize=4, replace_whitespace=False, break_on_hyphens=False)
    return _cut([piece for line in start for piece in wrapper.wrap(line) or [""]], limits.COMMENT_NOTE_LINES)


def _cut(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most else [*lines[:most], "…"]


def _size(*parts: str) -> int:
    """Return the size of `parts` in bytes, with the line breaks that join them."""
    return sum(len(part.encode()) + 2 for part in parts)
