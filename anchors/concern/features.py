"""What is measured of a note and one edit, to weigh whether the edit makes the note false.

A *cue* is a word or number of the note. Its weight is shared among the statements that it matches.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from math import log1p, sqrt

from ..code import NAME, STRING
from .comparison import Comparison, side_terms
from .contradictions import Finding
from .edits import Edit, Kind, Side, is_value
from .relevance import Relevance, cues_of, terms_in, terms_of
from .statements import Statement
from .wording import Form

Features = dict[str, float]

_LOGIC = frozenset("&& || and or not ! == != === !== < > <= >= is in".split())
_NEARBY_WORDS = 4
# This keeps a share of very little from counting in full.
_SMOOTHING = 0.5


class Measurer:
    """The features of one comparison's edits."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison, self._change, self._forms = comparison, comparison.change, comparison.wording.forms
        before, after = (
            Counter(term for terms in side.values() for term in terms)
            for side in (comparison.old_terms, comparison.new_terms)
        )
        self._rarer, self._commoner = (before - after).keys(), (after - before).keys()
        self._denying = {cue.clause for cue in comparison.cues if cue.is_denied}
        self._has_new_call = any(found.calls - self._change.old_words.keys() for found in self._change.new)
        self._repeats = Counter(_spelling(edit) for edit in self._change.edits)
        self._removals = Counter(word for edit in self._change.edits for word in set(edit.old.words))
        self._shared = self._of_note() | self._of_change()

    def features(self, edit: Edit, findings: Iterable[Finding]) -> Features:
        """Return the features on a scale where the first sign of a thing counts most, and many count little more."""
        measured = self._shared | self._of_words(edit) | self._of_place(edit) | self._of_edit(edit)
        measured["cues_contradicted"] = max((finding.proof + 1 for finding in findings), default=0)
        return {name: sqrt(log1p(value)) for name, value in measured.items() if value > 0}

    def _of_note(self) -> Features:
        """Measure the note against all of the old code and all of the new."""
        comparison = self._comparison
        cues, old, new = comparison.cues, comparison.old, comparison.new
        edited = {statement for edit in self._change.edits for statement in edit.old.statements}
        exact = [hits for cue, hits in zip(cues, old.hits, strict=True) if cue.is_exact and hits]
        before, after = (
            set().union(*(terms_of(STRING + text) for text in code.comments))
            for code in (self._change.old_code, self._change.new_code)
        )
        prose = cues_of(comparison.wording, before | after, comparison.own_names) if after - before else []
        return {
            "note_cues": len(cues),
            "note_clauses": len({cue.clause for cue in cues}),
            "note_has_condition": Form.CONDITION in self._forms,
            "note_found": old.total,
            "note_not_found_share": 1 - old.total / max(len(cues), 1),
            "note_has_unplaced_clause": any(sum(clause.values()) < _SMOOTHING for clause in old.by_clause.values()),
            "note_on_one_statement": old.most,
            "note_names_unedited": sum(edited.isdisjoint(hits) for hits in exact),
            "cues_on_edited_share": old.of(edited) / (old.total + _SMOOTHING),
            "cues_lost_anywhere": sum(max(was - now, 0) for was, now in zip(old.best, new.best, strict=True)),
            "cues_gained_anywhere": sum(max(now - was, 0) for was, now in zip(old.best, new.best, strict=True)),
            "cues_in_new_comment": sum(max(cue.strength(after) - cue.strength(before), 0) for cue in prose),
            "cues_quote_broken": bool(comparison.broken_quotes),
        }

    def _of_change(self) -> Features:
        """Measure the change as a whole. One that reworks much usually keeps the behaviour."""
        change = self._change
        shrinks = change.old_words.total() > change.new_words.total()
        return {
            "change_statements": len(change.old),
            "change_edits": len(change.edits),
            "change_edited_share": sum(len(edit.old.statements) for edit in change.edits) / max(len(change.old), 1),
            "change_words_removed": sum(len(edit.old.indexes) for edit in change.edits),
            "change_words_added": sum(len(edit.new.indexes) for edit in change.edits),
            "change_extracts_call": shrinks and self._has_new_call,
            "change_adds_exit": sum(found.is_exit for found in change.new) > sum(found.is_exit for found in change.old),
        }

    def _of_words(self, edit: Edit) -> Features:
        """Measure the note's words against those that the edit takes out, puts in or stands beside."""
        old, new = self._comparison.old, self._comparison.new
        removed, added = side_terms(edit.old), side_terms(edit.new)
        rarer, commoner = (removed - added) & self._rarer, (added - removed) & self._commoner
        nearby = _nearby_terms(edit.old) | _nearby_terms(edit.new)
        excludes = not self._forms.isdisjoint((Form.ABSENCE, Form.ONLY))
        sums: Features = defaultdict(float)
        for number, cue in enumerate(self._comparison.cues):
            if not (places := max(len(old.hits[number]), len(new.hits[number]))):
                continue
            out, into, beside = cue.strength(removed), cue.strength(added), cue.strength(nearby)
            fewer, more = cue.strength(rarer) / sqrt(places), cue.strength(commoner)
            sums["cues_removed"] += max(out - into, 0)
            sums["cues_removed_for_good"] += out == 1 and new.best[number] < 1
            sums["cues_rarer"] += fewer
            sums["cues_rarer_exact"] += fewer * cue.is_exact
            sums["cues_beside"] += beside / places
            sums["cues_beside_exact"] += beside * cue.is_exact
            sums["cues_denied_and_new"] += cue.is_denied * (into > out) * max(into - old.best[number], 0)
            sums["cues_denied_and_commoner"] += cue.is_denied * more
            sums["cues_added_in_denial"] += (cue.clause in self._denying) * max(into - out, 0) / places
            sums["cues_excluded_and_commoner"] += excludes * cue.is_exact * more
        return sums

    def _of_place(self, edit: Edit) -> Features:
        """Measure how much the note is about the edited statements and those tied to them, on either side."""
        old, new = self._comparison.old, self._comparison.new
        found: Features = {}
        for side, relevance, statements in (edit.old, old, self._change.old), (edit.new, new, self._change.new):
            if side.statements:
                measured = self._of_side(edit, side, relevance, statements)
                found = {name: max(value, found.get(name, 0)) for name, value in measured.items()}
        side, relevance = (edit.new, new) if edit.new.statements else (edit.old, old)
        distances = (abs(subject.position - side.statements[0].position) for subject in relevance.subjects)
        found["edit_distance_from_subject"] = min(distances, default=0)
        return found

    def _of_side(self, edit: Edit, side: Side, relevance: Relevance, statements: list[Statement]) -> Features:
        own, first, last = set(side.statements), side.statements[0], side.statements[-1]
        earlier, later = statements[: first.position], statements[last.position + 1 :]
        total = relevance.total + _SMOOTHING

        def nearness(form: Form) -> float:
            clauses = (relevance.by_clause.get(clause, {}) for clause in self._comparison.wording.clauses[form])
            return _grows(edit) * max((_nearness(clause, first, last) for clause in clauses), default=0)

        return {
            "cues_on_edit": relevance.of(own),
            "cues_on_edit_share": relevance.of(own) / total,
            "cues_on_edit_clause_share": max(
                (_weight(clause, own) / (sum(clause.values()) + _SMOOTHING) for clause in relevance.by_clause.values()),
                default=0,
            ),
            "cues_on_deleted": relevance.of(own) * (not edit.new.statements and not self._has_new_call),
            "cues_on_controlled": relevance.of(found for found in first.descendants if found not in own),
            "cues_on_block_share": relevance.of({*first.parent.descendants} - own) / total if first.parent else 0,
            "cues_on_previous": relevance.of(earlier[-1:]),
            "cues_on_next": relevance.of(later[:1]),
            "claim_only_near_growth": nearness(Form.ONLY),
            "claim_always_near_growth": nearness(Form.ALWAYS),
            "claim_unchanged_near_growth": nearness(Form.UNCHANGED),
            "edit_is_last": not later,
        }

    def _of_edit(self, edit: Edit) -> Features:
        """Measure what kind of edit it is, alone and against the forms of the note's claims."""
        old, new, forms, first = edit.old, edit.new, self._forms, edit.statements[0]
        is_within = bool(old.statements and new.statements)
        grows = _grows(edit) and edit.kind is Kind.CODE
        removed = {*old.words}
        changes_logic = not _LOGIC.isdisjoint(removed ^ {*new.words})
        brought = {word for word in new.words if self._removals[word] > (word in removed)}
        return {
            "edit_repeats": self._repeats[_spelling(edit)] - 1,
            "edit_brought_share": len(brought) / max(len({*new.words}), 1),
            "edit_only_signs": not any(NAME.match(word) or is_value(word) for word in old.words + new.words),
            "edit_renames": edit.kind is Kind.NAMES,
            "edit_only_inserts": is_within and not old.words and bool(new.words),
            "edit_in_exit": first.is_exit,
            "edit_changes_value": is_within and any(map(is_value, old.words + new.words)),
            "edit_words_lost": len(removed - self._change.new_words.keys()),
            "edit_statement_size": len(first.indexes),
            "claim_only_and_growth": Form.ONLY in forms and grows,
            "claim_absence_and_growth": Form.ABSENCE in forms and grows,
            "claim_always_and_branch": Form.ALWAYS in forms and first.is_condition and grows,
            "claim_always_and_loop": Form.ALWAYS in forms and first.is_loop and bool(old.statements),
            "claim_failure_and_logic": Form.FAILURE in forms and changes_logic,
            "claim_order_and_move": Form.ORDER in forms and edit.is_move,
            "claim_signature_and_signature": Form.SIGNATURE in forms and first.is_signature,
        }


def _spelling(edit: Edit) -> tuple[str, ...]:
    return (*edit.old.words, "", *edit.new.words)


def _grows(edit: Edit) -> bool:
    return len(edit.new.indexes) > len(edit.old.indexes)


def _nearby_terms(side: Side) -> set[str]:
    """Return the terms of the changed words, and of the few words around them in their statements."""
    own = {index for statement in side.statements for index in statement.indexes}
    nearby = {index + step for index in side.indexes for step in range(-_NEARBY_WORDS, _NEARBY_WORDS + 1)}
    return terms_in(side.statements[0], nearby & own) if own else set()


def _weight(clause: Mapping[Statement, float], statements: Iterable[Statement]) -> float:
    return sum(clause.get(statement, 0) for statement in statements)


def _nearness(clause: Mapping[Statement, float], first: Statement, last: Statement) -> float:
    """Return the share of a clause's cues that are in the given statements, counting those further off for less."""
    distances = {found: max(first.position - found.position, found.position - last.position, 0) for found in clause}
    return sum(weight / (1 + distances[found]) for found, weight in clause.items()) / (
        sum(clause.values()) + _SMOOTHING
    )
