"""Proposals that need no language model: what recurs in conversations, and what could be tidied among notes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from hashlib import sha256

from ...anchors.model import State
from ...memory.db.database import Database
from ...memory.notes import conflicts, likeness, notes
from ...memory.notes.likeness import Words
from ...memory.notes.notes import Kind, Note
from ...memory.notes.proposals import NewProposal, ProposalKind
from ...memory.transcripts import FAILED, OUTPUT_MARK, gist, role_of
from ..agents.corrections import correction_in
from ..notes.views import NoteView

_SAME_CORRECTION = 0.6
_EVIDENCE = 10
_LINE_CHARS = 200
_TURNS_TO_FIX = 4
_ERROR = re.compile(r"error|fail|not found|no such|denied|cannot|missing|refused|unknown", re.IGNORECASE)
_NUMBER = re.compile(r"\b0x[0-9a-f]+|\d+")
_STATUS_LINE = re.compile(r"exit code|wall time|output:|process exited|chunk id|original token", re.IGNORECASE)
_LONG_CHARS = 4_000
_PART_CHARS = 2_000
_NEAR_DUPLICATE = 0.75
_FENCE = re.compile(r"^\s*(?:```|~~~)", re.MULTILINE)


def corrections(turns: Sequence[Note]) -> Iterator[NewProposal]:
    """Propose a lesson for each correction that users make again and again."""
    corrected = [(turn, text) for turn in turns if role_of(turn) == "user" and (text := correction_in(turn.text))]
    texts = [text for _, text in corrected]
    for group in likeness.groups(texts, lambda *two: likeness.overlap(*two) >= _SAME_CORRECTION):
        cited = [corrected[index][0] for index in group]
        yield from recurring(ProposalKind.LESSON, "The same correction", cited, texts[group[-1]])


def failures(turns: Sequence[Note]) -> Iterator[NewProposal]:
    """Propose a note for each tool call that keeps failing in the same way, with what worked next."""
    calls: dict[str | None, list[Note]] = defaultdict(list)
    for turn in turns:
        if role_of(turn) == "tool":
            calls[turn.session].append(turn)
    alike: dict[tuple[str, ...], list[tuple[Note, str, str]]] = defaultdict(list)
    for made in calls.values():
        for index, turn in enumerate(made):
            if FAILED in turn.tags and (error := _error_line(turn)):
                key = (*_call(turn).lower().split()[:2], _NUMBER.sub("0", error))
                alike[key].append((turn, error, _fix(turn, made[index + 1 : index + 1 + _TURNS_TO_FIX])))
    for group in alike.values():
        last, error, _ = group[-1]
        fix = next((f" What worked next: `{fix}`." for *_, fix in reversed(group) if fix), "")
        text = f"`{_call(last)}` tends to fail with: {error.rstrip('.')}.{fix}"
        yield from recurring(ProposalKind.FAILURE, "The same failing call", [turn for turn, *_ in group], text)


def recurring(kind: ProposalKind, what: str, turns: Sequence[Note], text: str) -> Iterator[NewProposal]:
    """Yield a finding if `turns` span several conversations. Within one, a repeat is only a retry."""
    if len({turn.session for turn in turns}) > 1:
        cited = turns if len(turns) <= _EVIDENCE else [*turns[: _EVIDENCE // 2], *turns[-_EVIDENCE // 2 :]]
        yield NewProposal(kind, f"{what} in several conversations", cited, [text], len(turns))


def duplicates(current: Sequence[Note], anchored: Collection[int]) -> Iterator[NewProposal]:
    """Propose retiring near duplicates that have no word, anchor, key or pin of their own."""
    by_kind: dict[str, list[Note]] = defaultdict(list)
    for note in sorted(current, key=lambda note: (note.id not in anchored, -len(note.text))):
        if note.kind != Kind.TASK and len(note.text) <= _PART_CHARS:
            by_kind[note.kind].append(note)
    for alike in by_kind.values():
        for first, *rest in likeness.groups([note.text for note in alike], _adds_nothing):
            kept, others = alike[first], (alike[index] for index in rest)
            spare = [note for note in others if not (note.id in anchored or note.key or note.pinned or kept.expires_at)]
            if spare := [note for note in spare if not conflicts.contradiction(kept.text, note.text)]:
                title = f"Keep {kept.public_id}, and retire what says nearly the same"
                yield NewProposal(ProposalKind.MERGE, title, [kept, *spare], seen=1 + len(spare))


def long_files(current: Sequence[Note], anchored: Collection[int]) -> Iterator[NewProposal]:
    """Propose splitting long notes, except anchored ones, since nobody knows which part each anchor is for."""
    for note in current:
        is_plain = note.id not in anchored and note.kind != Kind.TASK
        if len(note.text) > _LONG_CHARS and is_plain and len(parts := _parts(note.text)) > 1:
            title = f"Split {note.public_id}, of {len(note.text):,} characters, into {len(parts)} notes"
            yield NewProposal(ProposalKind.SPLIT, title, [note], parts)


def open_conflicts(database: Database, current: Sequence[Note]) -> Iterator[NewProposal]:
    """Propose settling each conflict in favour of the pinned note, or else the latest."""
    rivals = conflicts.rivals(database, (note.id for note in current))
    for note in (note for note in current if note.id in rivals):
        others = list(notes.get(database, (rival.note for rival in rivals[note.id])).values())
        if max([note, *others], key=lambda rival: (rival.pinned, rival.updated_at, rival.id)) is note:
            title = f"Settle a conflict in favour of {note.public_id}, the {'pinned' if note.pinned else 'latest'} one"
            yield NewProposal(ProposalKind.RESOLVE, title, [note, *others], seen=1 + len(others))


def on_deleted_code(flagged: Sequence[tuple[Note, NoteView]]) -> Iterator[NewProposal]:
    """Propose retiring each note whose anchors are all gone."""
    for note, view in flagged:
        if all(anchor.state is State.GONE for anchor in view.anchors):
            title = f"Retire {note.public_id}: {', '.join(anchor.on for anchor in view.anchors)} is gone"
            yield NewProposal(ProposalKind.RETIRE, title, [note], repository=note.repository, basis=basis_of(view))


def basis_of(view: NoteView) -> str:
    """Return a hash of a note's anchor states and diffs, which shows whether its code has changed again."""
    return sha256(ascii([(str(anchor.state), anchor.diff) for anchor in view.anchors]).encode()).hexdigest()[:16]


def _call(turn: Note) -> str:
    return turn.text.partition(OUTPUT_MARK)[0]


def _error_line(turn: Note) -> str:
    lines = [line for line in turn.text.partition(OUTPUT_MARK)[2].splitlines() if line.strip()]
    lines = [line for line in lines if not _STATUS_LINE.match(line)]
    return gist(next(filter(_ERROR.search, reversed(lines)), "".join(lines[-1:])), _LINE_CHARS)


def _fix(failed: Note, later: Sequence[Note]) -> str:
    """Return a later call of the same tool that shares a word with the failed one, differs from it, and worked."""
    tool, *words = _call(failed).split()
    calls = (_call(turn) for turn in later if FAILED not in turn.tags and _call(turn) != _call(failed))
    return next((call for call in calls if call.startswith(tool) and set(call.split()) & set(words)), "")


def _adds_nothing(own: Words, kept: Words) -> bool:
    return own <= kept and likeness.overlap(own, kept) >= _NEAR_DUPLICATE


def _parts(text: str) -> list[str]:
    """Cut between paragraphs, at a heading if one is near, and never inside a block of code or after a heading."""
    parts: list[list[str]] = [[]]
    size = fences = 0
    for block in text.split("\n\n"):
        is_full = size + len(block) > _PART_CHARS or (block.startswith("#") and size > _PART_CHARS // 4)
        after_heading = size and parts[-1][-1].startswith("#") and "\n" not in parts[-1][-1]
        if size and is_full and fences % 2 == 0 and not after_heading:
            parts.append([])
            size = 0
        parts[-1].append(block)
        size, fences = size + len(block), fences + len(_FENCE.findall(block))
    return [joined for part in parts if (joined := "\n\n".join(part).strip())]
