"""Judging a note on a folder or a pattern. Most changes in a folder say nothing about a note on it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from posixpath import basename
from typing import NamedTuple

from ...core import limits
from ...core.patterns import lazy_regex
from ...indexer.languages import language_of, suffix_of
from ..concern.terms import stems_of
from ..concern.wording import Wording, read_note
from ..model import ROOT, Concern, Contradiction, Grade, State, Verdict, Version
from .folders import files_of

TextReader = Callable[[Collection[str]], Mapping[str, str] | None]
"""A function that returns the text of each of some blobs, or None if it lacks one."""

_APPEND_ONLY = lazy_regex(r"\b(?:append|add|insert)[ -]only\b|\bonly (?:ever )?(?:add|append|grow)\w*", re.I)
_UNCHANGING = lazy_regex(
    r"\b(?:immutable|frozen|read-only|unmodified|untouched|verbatim"
    r"|(?:never|not|\w+n['’]t)(?: \w+){0,2} (?:edit|chang|modif|touch|delet|remov|renam|rewrit)\w*)",
    re.I,
)
_UNIVERSAL = lazy_regex(
    r"\b(?:only|sole(?:ly)?|every\w*|all|each|always|exactly|must|should|ha(?:s|ve) to|pure(?:ly)?|one \w+ per|avoids?"
    r"|forbidden|banned|(?!unless)\w{3,}less|\w+-(?:free|safe|agnostic)|independent|idempotent|deterministic"
    r"|reversible|self-contained|compatible)\b",
    re.I,
)
_NEGATIVE = lazy_regex(r"\b(?:no|none|never|nothing|not|without|neither|cannot|\w+n['’]t)\b", re.I)
_ABOUT_THE_LIST = lazy_regex(
    r"\b(?:latest|newest|last|next|highest|empty|single|both|flat|numbered|\w*nam(?:e[ds]?|ing)"
    r"|(?:start|begin|end)s? (?:with|in)|(?:pre|suf)fix\w*|extensions?|mirrors?|of them)\b",
    re.I,
)
_LIVES_IN = r"(?:lives?|is|are|go|goes|kept|belongs?) (?:in|under|into)"
_CLAUSE_END = lazy_regex(r"[;:.,](?:\s|$)|[()\n]| (?:but|so|because|and(?= (?:not|no|never)\b)) ")
# These have the words of a rule, but say where the folder is or what people do.
_NO_RULE = lazy_regex(
    r"^\W*not (?:in|at|under|inside|next to|beside|here)\b|(?:not|n['’]t|never) (?:forget|hesitate|confuse)\b"
    r"|\b(?:you|we) (?:must|should|always) (?:ask|tell|run|rerun|rebuild|restart|regenerate)\b|\balways (?:ask|tell)\b"
    r"|\b(?:changes?|edits?|PRs?|pull requests?)\b.{0,60}\b(?:review|approv|sign.?off)",
    re.I,
)
_DENIED_IMPORT = lazy_regex(r"\bimport(?:s|ed)?\b", re.I)
_DENIED_CALL = lazy_regex(r"\bcalls? (?!it\b|them\b|out\b|back\b|home\b|any|each|itself)([a-z]+)(?: directly)?\W*$")
# The last form is a line in a block of Go's imports.
_IMPORT = lazy_regex(
    r'(?:#\s*|pub |global )?(?:import|from|include|use|using)\b|.{0,80}\b(?:require\w*\b|import\(|from ["\'])'
    r'|(?:[\w.]+ )?"[\w./-]+"$'
)
_PATH = lazy_regex(r"[\w.@+-]+(?:/[\w.@+-]*)*")
_EXCERPT_FILES = 8
_LINE_CHARS = 200


class _Difference(NamedTuple):
    old: Mapping[str, str]
    new: Mapping[str, str]
    added: list[str]
    removed: list[str]
    edited: list[str]


class _Finding(NamedTuple):
    why: str
    files: Sequence[str] = ()
    contradiction: Contradiction | None = None


def judge_folder(vouched: Version, today: Version, text: str, read: TextReader) -> Verdict | None:
    """Return the verdict on a folder or a pattern, or None if it holds the same files."""
    if vouched.source == today.source:
        return None
    old, new = files_of(vouched), files_of(today)
    edited = [name for name in old if new.get(name, old[name]) != old[name]]
    change = _Difference(old, new, sorted(new.keys() - old), sorted(old.keys() - new), edited)
    own = re.escape(str(vouched.place).rstrip("/"))
    # "All code lives in src/" is about the other folders.
    text = re.sub(rf"(?i)\b(?:all|every\w*)\b(?=[^.;,]{{1,60}} {_LIVES_IN} `?{own}\W{{0,3}}(?:$|[.;,] ))", "", text)
    text = re.sub(rf"(?<![\w/.-]){own}(?:/|(?=`))", " ", text)
    subject = set(stems_of(str(vouched.place)))
    found = (
        _by_claims(change, text)
        or _by_files(change, text, subject)
        or _by_kinds(change, text)
        or _by_lines(change, text, subject, read)
    )
    prefix = today.place.path.removeprefix(ROOT)
    marks = {"+": ("added", change.added), "-": ("removed", change.removed), " ": ("edited", edited)}
    lines = {name: f"{mark}{prefix}{name} ({verb})\n" for mark, (verb, names) in marks.items() for name in names}
    listed = [lines[name] for name in sorted(lines)]
    diff = f"--- a/{vouched.place}\n+++ b/{today.place}\n{_first(listed, limits.FOLDER_FILES_SHOWN)}"
    excerpt = _first([lines[name] for name in found.files] if found and found.files else listed, _EXCERPT_FILES)
    if found is None:
        counts = ", ".join(f"{len(names):,} {verb}" for verb, names in marks.values() if names)
        why = f"only files that the note does not speak of ({counts})"
        return Verdict(State.CHANGED, Grade.BODY, diff, (), Concern.UNRELATED, why, excerpt)
    contradictions = (found.contradiction,) if found.contradiction else ()
    concern = Concern.CONTRADICTED if contradictions else Concern.AFFECTED
    return Verdict(State.CHANGED, Grade.BODY, diff, contradictions, concern, found.why, excerpt)


def _first(lines: Sequence[str], most: int) -> str:
    return "".join(lines[:most]) + (f" and {len(lines) - most:,} more\n" if lines[most:] else "")


def _by_claims(change: _Difference, text: str) -> _Finding | None:
    """Find a change that bears on a count, or on a claim about all of the files."""
    wording, altered, listed = read_note(text), change.removed + change.edited, change.added + change.removed
    if claim := _APPEND_ONLY.search(text) or _UNCHANGING.search(text):
        why = f'the note says "{claim[0]}"'
        if altered and _APPEND_ONLY.search(text):
            instead = f"{altered[0]} was {'removed' if change.removed else 'edited'}"
            return _Finding("", altered, Contradiction(claim[0], instead=instead))
        if altered or claim[0].lower() == "frozen":
            return _Finding(why, altered)
        text = _UNCHANGING.sub(" ", _APPEND_ONLY.sub(" ", text))
    for written, value, _ in _counts(wording, text) if listed else ():
        before, after = _tallies(change.old), _tallies(change.new)
        if value in before and value not in after:
            instead = f"there are now {after[before.index(int(value))]:,}"
            return _Finding("", listed, Contradiction(written, instead=instead))
        return _Finding("the note gives a count", listed)
    for clause in _rules(text):
        claim = _UNIVERSAL.search(clause) or (None if _shows_in_lines(clause) else _NEGATIVE.search(clause))
        if claim := claim or (_ABOUT_THE_LIST.search(clause) if listed else None):
            return _Finding(f'the note says "{claim[0]}"')
    if not wording.is_english:
        return _Finding("the note may state a rule, and is not in English")
    moved = {change.new[name] for name in change.added}
    if 2 * sum(change.old[name] not in moved for name in change.removed) > len(change.old):
        return _Finding("most of its files were removed", change.removed)
    return None


def _rules(text: str) -> list[str]:
    """Return the clauses of a note that may say something about the folder's files."""
    return [clause for clause in _CLAUSE_END.split(text) if not _NO_RULE.search(clause)]


def _shows_in_lines(clause: str) -> bool:
    """Return whether what a clause rules out is a name or an import, which can be looked for in the changed lines."""
    has_name = any(word.is_name for word in read_note(clause).words if word.is_denied)
    return has_name or bool(_DENIED_IMPORT.search(clause) or _DENIED_CALL.search(clause))


def _counts(wording: Wording, text: str) -> list[tuple[str, float, str]]:
    """Return each number that counts something, as it is written, with its value and the noun after it."""
    return [
        (quantity.written, quantity.values[0], noun[1] or "")
        for quantity in wording.quantities
        if len(quantity.values) == 1
        if (noun := re.search(rf"\b{re.escape(quantity.written)} (?!times)(?:(?:[\w.-]+ )??(\w+s)\b|file|of)", text))
    ]


def _tallies(files: Collection[str]) -> list[int]:
    """Return the number of files, of entries at the top, and of folders at the top."""
    top = {name.partition("/")[:2] for name in files}
    return [len(files), len(top), sum(bool(slash) for _, slash in top)]


def _by_files(change: _Difference, text: str, subject: set[str]) -> _Finding | None:
    """Find the changed files that the note names. Plain words count only for a file that came or went."""
    wording = read_note(text)
    paths = {path.strip("/").rstrip(".") for path in _PATH.findall(text) if re.search(r"[./]\w|/$", path)}
    paths |= {*wording.quotes, *(quantity.written for quantity in wording.quantities if quantity.written[0] == "0")}
    paths |= {*wording.names, *(word.written for word in wording.words if word.written[0].isupper())}
    words, listed = wording.stems - subject, {*change.added, *change.removed}

    def is_named(name: str) -> bool:
        *folders, file = name.split("/")
        stem = file.partition(".")[0]
        if not paths.isdisjoint((*folders, file, stem, stem.partition("_")[0] if stem[:1] == "0" else "/")):
            return True
        if any(f"/{path}/" in f"/{name}/" or path.endswith(f"/{name}") for path in paths if "/" in path):
            return True
        return name in listed and bool(stems := stems_of(stem)) and words.issuperset(stems)

    named = [name for name in (*change.removed, *change.added, *change.edited) if is_named(name)]
    return _Finding(f"the note names {basename(named[0])}", named) if named else None


def _by_kinds(change: _Difference, text: str) -> _Finding | None:
    """Find a kind of file that came or went, if the note speaks of a kind: "Python", "SQL files" or ".proto"."""
    before, after = ({_kind_of(name) for name in files} for files in (change.old, change.new))
    words = set(re.findall(r"\w+", text.lower().replace("++", "pp").replace("#", "sharp")))
    kinds = before | after | {suffix_of(name)[1:].lower() for name in change.old}
    differing = [name for name in (*change.added, *change.removed) if _kind_of(name) not in before & after]
    if not differing or words.isdisjoint(kinds):
        return None
    return _Finding(f"the note names a kind of file, and {basename(differing[0])} changes the kinds", differing)


def _kind_of(path: str) -> str:
    return language.name if (language := language_of(path)) else suffix_of(path)[1:].lower()


def _by_lines(change: _Difference, text: str, subject: set[str], read: TextReader) -> _Finding | None:
    """Find the files in which a line was added or removed that has a name or a value of the note's."""
    # A file's name is no name in the code, apart from its stem.
    wording = read_note(re.sub(r"(?<=\w)\.(?:[a-z]{1,4})\b(?![(.]\w)", "", text))
    folders = [path.strip("/") for path in _PATH.findall(text) if path.endswith("/")]
    names = {*wording.names, *wording.quotes, *folders}
    names = {name for name in names if not (stems_of(name) and subject.issuperset(stems_of(name)))}
    names |= {noun.removesuffix("s") for *_, noun in _counts(wording, text) if not subject.issuperset(stems_of(noun))}
    numbers = {f"{value:.15g}" for value in wording.values} | {quantity.written for quantity in wording.quantities}
    denials = [clause for clause in _rules(text) if _NEGATIVE.search(clause)]
    names |= {call[1] for clause in denials if (call := _DENIED_CALL.search(clause))}
    names -= {"", "file"}
    denies_imports = any(map(_DENIED_IMPORT.search, denials))
    # A library's name may look like any word.
    plain = {word.written.lower() for word in wording.words if not subject.issuperset(word.stems)}
    files = [*change.edited, *change.removed, *change.added]
    blobs = {blob for name in files for blob in (change.old.get(name), change.new.get(name)) if blob}
    texts = read(blobs) if len(files) <= limits.FOLDER_FILES_READ else None
    if texts is None and not (names or numbers or denies_imports):
        return None
    if texts is None:
        return _Finding("the changed files could not all be searched for what the note names")
    choices = "|".join(map(re.escape, sorted(names | numbers, key=len, reverse=True))) or "(?!)"
    terms = re.compile(rf"(?<!\w)(?:{choices})(?!\w)")
    stems, found = wording.stems - subject, {}
    for name in files:
        sides = [texts.get(side.get(name, ""), "") for side in (change.old, change.new)]
        before, after = (Counter(map(str.strip, side.split("\n"))) for side in sides)
        for line in (before - after) + (after - before):
            for term in terms.findall(line):
                # A small number is anywhere, so it needs a word of the note beside it.
                if term in names or len(term) > 2 or not stems.isdisjoint(stems_of(line[:_LINE_CHARS])):
                    found.setdefault(name, term)
        for line in filter(_IMPORT.match, after - before):
            if denies_imports:
                found.setdefault(name, "an import")
            for word in sorted(plain.intersection(re.findall(r"\w+", line.lower()))):
                if name in change.old and word not in sides[0].lower():
                    found.setdefault(name, word)
        # An edit that takes one of the note's words out may take out what the note says is done.
        if name in change.old and name in change.new:
            lost = _stems_in(before - after) - _stems_in(after - before)
            for word in wording.words:
                if not (word.is_denied or lost.isdisjoint(stems.intersection(word.stems))):
                    found.setdefault(name, word.written)
    return _Finding(f"a line with {next(iter(found.values()))} changed", list(found)) if found else None


def _stems_in(lines: Iterable[str]) -> set[str]:
    return {stem for line in lines for stem in stems_of(line[:_LINE_CHARS])}
