"""Finding what a claim says that a function does, and that a change took away or reversed.

A note is raised whenever a change may touch it. An old paragraph is nearly always touched, so here the change must
show which words it takes back.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from ...code import STRING
from ...concern.comparison import Comparison
from ...concern.edits import Change, Edit, is_value
from ...concern.lexicon import RELATED
from ...concern.relevance import Cue, terms_of
from ...concern.statements import Statement
from ...concern.terms import stems_of
from ...concern.wording import read_note
from ...local_names import LOCAL
from ...similarity import Profile, is_rewrite, is_term
from .claims import Claim

_OUTCOME = re.compile(r"\b(return|raise|throw)s? (?:an? )?`?(?:\w+\.)*(\w+)([^;.]*)", re.IGNORECASE)
_DENIAL = r"\b(?:never|does not|will not|doesn't|won't|without)"
_FAILING = re.compile(r"raise|throw|panic|[Ee]rr(?:ors|orf)?|Err[A-Z]\w+")
_NOTHING = frozenset(("not", "!", "len", "None", "null", "nil", "is_empty", "isEmpty"))
# These say little of what the code does, or name what any code has.
_VAGUE = frozenset(
    stems_of(
        "return value data result function method call new get set type name object string list true false default "
        "option optional argument parameter create provide handle support current instance class self specific add "
        "error async await map key id format"
    )
)
_PAIRS = """
min,max floor,ceil lower,upper tolowercase,touppercase tolower,toupper to_lowercase,to_uppercase any,all some,every
first,last pop,popleft pop,shift asc,desc startswith,endswith and,or &&,|| +,- +=,-= *,/ ==,!= ===,!== <,> <,>= <=,>
<=,>=
"""
_OPPOSITES = [{*pair.split(",")} for pair in _PAIRS.split()]
_NEGATIONS = frozenset(("not", "!", "-", "reverse", "reversed", "rev"))
_ORDERED = frozenset("- / < > <= >= cmp compare compareTo localeCompare".split())
_FEW_STATEMENTS = 4
_LONGEST_SHOWN = 60


class TakenBack(NamedTuple):
    said: str
    reason: str
    lost: str = ""
    """The word that left the code, which may have gone to another definition."""


def shares_words(claim: Claim, words: Collection[str]) -> bool:
    """Return whether some words of code include one of the claim's description, or one that may stand for it."""
    stems = read_note(claim.text).stems if claim.describes else set[str]()
    related = stems.union(*(RELATED.get(stem, ()) for stem in stems))
    return bool(stems) and any(not related.isdisjoint(stems_of(word)) for word in words)


def taken_back(claim: Claim, change: Change, qualified: str) -> Iterator[TakenBack]:
    """Yield what a claim says of the function `qualified` that a change takes back, the plainest first."""
    if read_note(claim.text).is_english and not (change.old_code.broken or change.new_code.broken):
        comparison = Comparison(claim.text, change, re.findall(r"\w+", qualified))
        yield from _reversals(comparison)
        yield from _losses(comparison)
        yield from _denials(comparison)
        yield from _flips(comparison)


def _reversals(comparison: Comparison) -> Iterator[TakenBack]:
    """Yield the ways out that the claim gives, where another now stands under the same condition."""
    change = comparison.change
    for verb, outcome, condition in _OUTCOME.findall(comparison.text):
        is_failure = outcome.lower() in ("error", "exception")
        exits = [old for old in change.old if old.is_exit and (_fails(old) if is_failure else _gives(old, outcome))]
        old = _meant(comparison, exits, condition)
        parent = change.successors.get(old.parent) if old and old.parent else None
        others = [new for new in change.new if new.is_exit and new.parent is parent]
        if old is None or (old.parent and not parent) or len(others) != 1:
            continue
        new = others[0]
        if _fails(old) != _fails(new):
            is_reversed = _fails(new) or not new.calls
        elif _fails(old):
            is_reversed = not is_failure and not _gives(new, outcome) and _start(new).split()[-1][0].isupper()
        else:
            is_reversed = not _gives(new, outcome) and _is_literal(old) and _is_literal(new)
        if is_reversed:
            what = "something empty" if outcome == "empty" else f"{'an ' * is_failure}{outcome}"
            said = f"{verb.lower()}s {what}"
            yield TakenBack(said, f"says it {said}; the code there now has `{_start(new)}`")


def _meant(comparison: Comparison, exits: list[Statement], condition: str) -> Statement | None:
    """Return the one way out that is under the condition which the claim gives in words."""
    is_about_nothing = re.search(r"\b(?:empty|blank|missing|unknown|no|not)\b", condition)

    def fit(statement: Statement) -> float:
        is_guard = is_about_nothing and statement.parent and not _NOTHING.isdisjoint(statement.parent.words)
        return comparison.old.of(statement.ancestors()) + bool(is_guard)

    first, *rest = sorted(exits, key=fit, reverse=True) or [None]
    return first if first and not (rest and rest[0] and fit(rest[0]) == fit(first)) else None


def _losses(comparison: Comparison) -> Iterator[TakenBack]:
    """Yield the claim's words that only the old code bears out."""
    change = comparison.change
    before, after = ({call for at in side if not at.output for call in at.calls} for side in (change.old, change.new))
    hits = zip(comparison.cues, comparison.old.hits, comparison.new.hits, strict=True)
    lost = [
        (cue, word, is_local)
        for cue, old, new in sorted(hits, key=lambda found: not found[0].is_exact)
        if not (new or cue.is_denied or _is_vague(cue))
        for word, is_local in _words_for(cue, old)[:1]
        if word not in change.renamed
    ]
    only_removes = not any(edit.new.indexes or edit.is_move for edit in change.edits if not comparison.is_idle(edit))
    parameters = change.old_code.written[: change.old_code.body_index]
    is_short = len(change.old) <= _FEW_STATEMENTS
    for cue, word, is_local in lost:
        is_named = cue.written == word if is_local else stems_of(cue.written) == stems_of(word)
        # A call that only resembles the word counts if no other call came to stand in for it.
        is_dropped = word in before and (after <= before or (is_short and {*stems_of(cue.written)} < {*stems_of(word)}))
        if (is_named and (cue.is_exact or not is_local)) or only_removes or is_dropped:
            reason = f'says "{cue.written}"; the code no longer has `{word}`'
            yield TakenBack(cue.written, reason, "" if is_named and cue.is_exact and word in parameters else word)
    # The first word is mostly the verb. New code that has it may do the same in another way.
    is_borne_out = comparison.new.total > comparison.old.total or any(comparison.new.hits[:1])
    is_mostly_lost = len(lost) > 1 and 2 * comparison.new.total < comparison.old.total
    if (is_mostly_lost or not is_borne_out) and is_rewrite(Profile(change.old_code), Profile(change.new_code)):
        if lost:
            cue, word, _ = lost[0]
            yield TakenBack(cue.written, f'says "{cue.written}"; the code that did so was rewritten', word)
        elif words := [at for at in _names(change.old) - _names(change.new) if not {*stems_of(at)} <= _VAGUE]:
            yield TakenBack("", "the code that it describes was rewritten", min(words))


def _denials(comparison: Comparison) -> Iterator[TakenBack]:
    """Yield what the claim rules out, and only the new code has."""
    for cue, old, new in zip(comparison.cues, comparison.old.hits, comparison.new.hits, strict=True):
        # More words would rule out only some cases.
        denial = rf"{_DENIAL} (?:\w+ )?`?{re.escape(cue.written)}(?=`?(?: the| an?)?(?: \w+)?(?:[.,;]|$))"
        found = re.search(denial, comparison.text) if cue.is_denied and not (old or _is_vague(cue)) else None
        if found and not re.search(r"(?i)\b(?:if|when|unless|that|which)\b[^,.]*$", comparison.text[: found.start()]):
            for word, is_local in _words_for(cue, new)[:1]:
                if not is_local and (stems_of(cue.written) == stems_of(word) or word in ("raise", "throw", "panic")):
                    yield TakenBack(cue.written, f'says "{found[0].replace("`", "")}"; the code now has `{word}`')


def _flips(comparison: Comparison) -> Iterator[TakenBack]:
    """Yield the only edit, if it turns round a statement that the claim has words of, or a short function."""
    edits = [edit for edit in comparison.change.edits if not comparison.is_idle(edit)]
    is_short = len(comparison.change.old) <= 2 * _FEW_STATEMENTS
    if len(edits) == 1 and _is_flip(edits[0]) and (is_short or comparison.touches(edits[0])):
        yield TakenBack("", "the code that it describes was reversed")


def _is_flip(edit: Edit) -> bool:
    """Return whether an edit puts in a word's opposite, adds or drops a negation, or swaps two operands."""
    if edit.is_move or not (edit.old.statements and edit.new.statements) or edit.old.statements[0].is_signature:
        return False
    old, new = ([word.lower() for word in side.words if word not in "(),.="] for side in (edit.old, edit.new))
    if not (old and new):
        changed = {*old, *new} - {"true"}
        return len(changed) == 1 and changed <= _NEGATIONS
    around = edit.old.statements[0].words
    if sorted(old) == sorted(new):
        return old != new and not _ORDERED.isdisjoint(around)
    if {*old, *new} == {"true", "false"}:
        return not {"reverse", "ascending", "descending"}.isdisjoint(around)
    return len(old) == len(new) == 1 and {*old, *new} in _OPPOSITES


def _words_for(cue: Cue, statements: Iterable[Statement]) -> list[tuple[str, bool]]:
    """Return the names in some statements that match a cue, and whether each is a local. The surest come first."""
    found = [
        (word, statement.code.words[index][:1] == LOCAL)
        for statement in statements
        if not statement.is_logging
        for index in statement.acting
        if (word := statement.word(index).rpartition(STRING)[2]).isidentifier() and cue.strength(terms_of(word))
    ]
    return sorted(found, key=lambda word: (word[1], -cue.strength(terms_of(word[0]))))


def _names(statements: Iterable[Statement]) -> set[str]:
    """Return the functions, members and other names that some statements use, apart from locals."""
    return {
        statement.word(index)
        for statement in statements
        if not (statement.is_signature or statement.output)
        for index in statement.acting
        if is_term(statement.code.words[index]) and statement.word(index).isidentifier()
    }


def _is_vague(cue: Cue) -> bool:
    is_name = cue.is_exact and cue.written.lower() not in ("true", "false")
    return not is_name and _VAGUE.issuperset(stems_of(cue.written))


def _fails(statement: Statement) -> bool:
    return any(map(_FAILING.fullmatch, statement.words))


def _gives(statement: Statement, outcome: str) -> bool:
    if outcome == "empty":
        return "".join(statement.words[1:]).rstrip(";") in ("[]", "{}", "()", STRING)
    return outcome.lower() in map(str.lower, statement.words[1:4])


def _is_literal(statement: Statement) -> bool:
    rest = [word for word in statement.words[1:] if word not in "-[]{};"]
    return all(is_value(word) or word in ("None", "null", "nil") for word in rest)


def _start(statement: Statement) -> str:
    """Return the keyword of a way out, with what it gives up to any arguments."""
    written = [statement.code.written[index] for index in statement.acting]
    rest = "".join(f"{word} " if word in (",", "new") else word for word in written[1:]).partition("(")[0]
    return " ".join(f"{written[0]} {rest}".split())[:_LONGEST_SHOWN]
