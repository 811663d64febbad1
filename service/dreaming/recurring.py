"""Finds by rule what keeps happening in conversations: the same correction, and the same failing tool call."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...memory.notes import likeness
from ...memory.notes.notes import Note
from ...memory.notes.proposals import Finding, ProposalKind
from ...memory.transcripts import FAILED, OUTPUT_MARK, gist, role_of
from ..agents.corrections import correction_in

_SAME_CORRECTION = 0.6
_EVIDENCE = 10
_LINE_CHARS = 200
_TURNS_TO_FIX = 4
_ERROR = re.compile(r"error|fail|not found|no such|denied|cannot|missing|refused|unknown", re.IGNORECASE)
_NUMBER = re.compile(r"\b0x[0-9a-f]+|\d+")
_STATUS_LINE = re.compile(r"exit code|wall time|output:|process exited|chunk id|original token", re.IGNORECASE)


def corrections(turns: Sequence[Note]) -> Iterator[Finding]:
    said = [(turn, text) for turn in turns if role_of(turn) == "user" and (text := correction_in(turn.text))]
    for group in likeness.groups([text for _, text in said], lambda *two: likeness.overlap(*two) >= _SAME_CORRECTION):
        yield from recurring(
            ProposalKind.LESSON, "The same correction", [said[n][0] for n in group], said[group[-1]][1]
        )


def failures(turns: Sequence[Note]) -> Iterator[Finding]:
    calls: dict[str | None, list[Note]] = defaultdict(list)
    for turn in turns:
        if role_of(turn) == "tool":
            calls[turn.session].append(turn)
    alike: dict[tuple[str, ...], list[tuple[Note, str, str]]] = defaultdict(list)
    for made in calls.values():
        for place, turn in enumerate(made):
            if FAILED in turn.tags and (error := _error_line(turn)):
                key = (*_call(turn).lower().split()[:2], _NUMBER.sub("0", error))
                alike[key].append((turn, error, _fix(turn, made[place + 1 : place + 1 + _TURNS_TO_FIX])))
    for group in alike.values():
        last, error, _ = group[-1]
        fix = next((f" What worked next: `{fix}`." for *_, fix in reversed(group) if fix), "")
        text = f"`{_call(last)}` tends to fail with: {error.rstrip('.')}.{fix}"
        yield from recurring(ProposalKind.FAILURE, "The same failing call", [turn for turn, *_ in group], text)


def recurring(kind: ProposalKind, what: str, turns: Sequence[Note], text: str) -> Iterator[Finding]:
    """Within one conversation, a repeat is only a retry."""
    if len({turn.session for turn in turns}) > 1:
        cited = turns if len(turns) <= _EVIDENCE else [*turns[: _EVIDENCE // 2], *turns[-_EVIDENCE // 2 :]]
        yield Finding(kind, f"{what} in several conversations", cited, [text], len(turns))


def _call(turn: Note) -> str:
    return turn.text.partition(OUTPUT_MARK)[0]


def _error_line(turn: Note) -> str:
    lines = [line for line in turn.text.partition(OUTPUT_MARK)[2].splitlines() if line.strip()]
    lines = [line for line in lines if not _STATUS_LINE.match(line)]
    return gist(next(filter(_ERROR.search, reversed(lines)), "".join(lines[-1:])), _LINE_CHARS)


def _fix(failed: Note, later: Sequence[Note]) -> str:
    """A call of the same tool that shares a word with the failed one, differs from it, and worked."""
    tool, *words = _call(failed).split()
    calls = (_call(turn) for turn in later if FAILED not in turn.tags and _call(turn) != _call(failed))
    return next((call for call in calls if call.startswith(tool) and set(call.split()) & set(words)), "")
