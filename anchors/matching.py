"""Pairing the definitions in some files before a commit with those after it, one to one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..core.code import SymbolKind
from .candidates import (
    MOST_COMPARED,
    forwards,
    keeps_outline,
    likeness,
    parameter_types,
    same_text,
    shortlisted,
    unchanged,
)
from .source_files import CONTAINER_KINDS, SourceFile, Unit

# The similarity at which code is taken for the same, with no other evidence, with one piece, and with more.
_THRESHOLDS = (0.7, 0.5, 0.33)
# New code often lands where old code was deleted, so that alone says little.
_THRESHOLD_IN_POSITION = 0.62
_EVIDENCE_WEIGHT = 0.15
_NEAR_TIE = 0.03
# To leave a name that is still in use, code needs this likeness, and this lead over the definition with that name.
_STRONG = 0.8
_CLEAR_LEAD = 0.2

_SAME_POSITION = "same position"
REDIRECTED = "its callers now use it"

_Positions = dict[Unit, tuple[Unit | None, int]]
"""For each definition, the nearest one above it that survives the commit, and how many others stand between."""


class FilePair(NamedTuple):
    """One file before and after a commit. It may have been added, deleted or renamed."""

    old: SourceFile | None
    new: SourceFile | None


class Pair(NamedTuple):
    """An old definition and its successor, with the evidence for that in words."""

    score: float
    old: Unit
    new: Unit
    evidence: str

    @property
    def likeness(self) -> float:
        return 1 if self.old.text == self.new.text else likeness(self.old, self.new)


class _Edit(NamedTuple):
    """The words that an edited function lost, gained and holds afterwards."""

    unit: Unit
    lost: set[str]
    gained: set[str]
    used: set[str]


class Matching:
    """The pairs among the definitions of some changed files, made from the strongest evidence first.

    A definition that existed before is never free to be another's successor.
    """

    def __init__(self, changes: Sequence[FilePair]) -> None:
        self.successors: dict[Unit, Pair] = {}
        self.predecessors: dict[Unit, Pair] = {}
        self.ambiguous: dict[Unit, list[Unit]] = {}
        self.old_units = [unit for change in changes if change.old for unit in change.old.units]
        self.new_units = [unit for change in changes if change.new for unit in change.new.units]
        self._new_files = {change.old: change.new for change in changes}
        self._edits: list[_Edit] = []
        self._positions: dict[Unit | SourceFile, _Positions] = {}
        # Classes go first, since they tell where their members belong, and what stands inside functions goes last.
        for stage in range(3):
            old_units = [unit for unit in self.old_units if _stage(unit) <= stage and unit not in self.successors]
            in_place = self._pair_by_place(old_units)
            self._follow_displaced(in_place, stage)
            for pair in in_place:
                if self._is_free(pair):
                    self._accept(pair)
            left = [unit for unit in old_units if unit not in self.successors and unit not in self.ambiguous]
            self._pair_by_code(left, stage)

    def _accept(self, pair: Pair) -> None:
        self.successors[pair.old] = self.predecessors[pair.new] = pair

    def _unpaired_new(self, stage: int) -> list[Unit]:
        """Return the possible successors. One that may have been there before waits for its own stage to tell."""
        waiting = {(old.name, old.family) for old in self.old_units if _stage(old) > stage}
        return [
            new
            for new in self.new_units
            if new not in self.predecessors and not (_stage(new) > stage and (new.name, new.family) in waiting)
        ]

    def _is_free(self, pair: Pair) -> bool:
        return pair.old not in self.successors and pair.new not in self.predecessors

    def _pair_by_place(self, old_units: list[Unit]) -> list[Pair]:
        """Accept the definitions that kept their name and code, and return the pairs that changed in place.

        Those are not accepted yet, because their code may have gone elsewhere.
        """
        changed: dict[Unit, Pair] = {}
        groups: dict[tuple[SourceFile, str], list[Unit]] = {}
        for old in old_units:
            groups.setdefault((old.file, old.qualified), []).append(old)
        for group in groups.values():
            in_place = {old: self._at_place_of(old, changed) for old in group}
            for same in (same_text, unchanged):
                for old, new_units in in_place.items():
                    for new in new_units:
                        if old not in self.successors and new not in self.predecessors and same(old, new):
                            self._accept(Pair(1, old, new, "same name and code"))
            left = {old: new_units for old, new_units in in_place.items() if old not in self.successors}
            changed |= self._pair_overloads(left, len(group) > 1)
        return list(changed.values())

    def _at_place_of(self, old: Unit, changed: dict[Unit, Pair]) -> list[Unit]:
        file, qualified = self._new_files[old.file], old.qualified
        if old.parent and (pair := self.successors.get(old.parent) or changed.get(old.parent)):
            found = pair.new.members_by_name.get(old.name_in_parent, [])
            if found or pair.new.kind is not SymbolKind.NAMESPACE:
                return [unit for unit in found if unit.family == old.family]
        found = file.by_qualified.get(qualified, []) if file else []
        return [unit for unit in found if unit.family == old.family] or (
            # A function may become a variable that holds one, or a class.
            found if len(found) == len(old.file.by_qualified[qualified]) == 1 else []
        )

    def _pair_overloads(self, in_place: dict[Unit, list[Unit]], overloaded: bool) -> dict[Unit, Pair]:
        pairs = []
        for old, new_units in in_place.items():
            for new in [unit for unit in new_units if unit not in self.predecessors][:MOST_COMPARED]:
                score = likeness(old, new)
                if parameter_types(old) == parameter_types(new):
                    pairs.append(Pair(1 + score, old, new, "same name and parameters" if overloaded else "same name"))
                elif not overloaded or score >= _THRESHOLDS[-1]:
                    pairs.append(Pair(score, old, new, "same name"))
        return {pair.old: pair for pair in _one_to_one(pairs)}

    def _follow_displaced(self, in_place: list[Pair], stage: int) -> None:
        """Pair code that left its name to a forwarder or to other code, as when two functions swap names."""
        staying = {pair.old: pair.new for pair in in_place}
        holders = {pair.new: pair.old for pair in in_place}
        fit = {unit: likeness(pair.old, pair.new) for pair in in_place for unit in (pair.old, pair.new)}
        old_units = [unit for unit in self.old_units if _stage(unit) == stage and unit not in self.successors]
        pairs = []
        for old, new in shortlisted(old_units, self._unpaired_new(stage)) if in_place else ():
            occupant = staying.get(old)
            # An overload that takes over the body is not a new name for the function.
            is_overload = occupant is not None and occupant.file is new.file and occupant.qualified == new.qualified
            if (occupant or new in holders) and not is_overload:
                score = likeness(old, new)
                if score == 1 or score >= max(_STRONG, fit.get(old, 0) + _CLEAR_LEAD, fit.get(new, 0) + _CLEAR_LEAD):
                    pairs.append(Pair(score, old, new, _code_evidence(score)))
        pairs = _one_to_one(pairs)
        while True:
            taken, leaving = {pair.new for pair in pairs}, {pair.old for pair in pairs}
            sound = [
                pair
                for pair in pairs
                if (
                    pair.old not in staying
                    or staying[pair.old] in taken
                    or forwards(staying[pair.old], pair.old, pair.new)
                )
                and (pair.new not in holders or holders[pair.new] in leaving or self._replaces(pair, fit[pair.new]))
            ]
            if len(sound) == len(pairs):
                break
            pairs = sound
        for pair in pairs:
            forwarded = pair.old in staying and staying[pair.old] not in taken
            left = f"; {pair.old.name} now only forwards to it" if forwarded else ""
            self._accept(pair._replace(evidence=pair.evidence + left))

    def _replaces(self, pair: Pair, holder_fit: float) -> bool:
        """Return whether a definition was renamed over another, which is then gone."""
        return pair.score == 1 and holder_fit < _THRESHOLDS[1] and not pair.old.profile.is_trivial

    def _pair_by_code(self, old_units: list[Unit], stage: int) -> None:
        """Pair the remaining definitions by likeness, and by evidence from names, callers and position."""
        pairs, outlined, weak = [], [], []
        self._edits, self._positions = self._find_edits() if old_units else [], {}
        for old, new in shortlisted(old_units, self._unpaired_new(stage)):
            score, evidence = likeness(old, new), self._evidence(old, new)
            trivial = old.kind not in CONTAINER_KINDS and old.profile.is_trivial
            needed = _THRESHOLD_IN_POSITION if evidence == [_SAME_POSITION] else _THRESHOLDS[min(len(evidence), 2)]
            if trivial and score < 1:
                needed = _THRESHOLDS[1] if len(evidence) > 1 or self._is_redirected(old, new) else _STRONG
            pair = Pair(score + _EVIDENCE_WEIGHT * (len(evidence) + (score == 1)), old, new, "")
            if trivial and not evidence:
                if score == 1 and old.family[0] == "callable":
                    weak.append(pair)
            elif score >= needed:
                pairs.append(pair._replace(evidence="; ".join([_code_evidence(score), *evidence])))
            elif self._distance_moved(old, new) is not None and keeps_outline(old, new):
                outlined.append(pair._replace(evidence="; ".join(["same parameters and loops", *evidence])))
        pairs.sort(key=lambda pair: -pair.score)
        rivals: dict[Unit, list[Pair]] = {}
        for pair in pairs:
            rivals.setdefault(pair.old, []).append(pair)
            rivals.setdefault(pair.new, []).append(pair)
        for pair in pairs:
            if self._is_free(pair) and pair.old not in self.ambiguous:
                self._choose(pair, rivals)
        for pair in sorted(outlined, key=lambda pair: -pair.score):
            if self._is_free(pair) and pair.old not in self.ambiguous:
                self._accept(pair)
        for pair in weak:
            if self._is_free(pair) and pair.old.file.path == pair.new.file.path:
                self.ambiguous.setdefault(pair.old, []).append(pair.new)

    def _choose(self, best: Pair, rivals: dict[Unit, list[Pair]]) -> None:
        """Accept `best`, or record its definition as ambiguous if a rival pair scores nearly as well."""

        def tied(pair: Pair) -> bool:
            # Position tells apart duplicates that were both there before, but not new copies of one original.
            by_position = _SAME_POSITION in best.evidence and pair.old is best.old and len(rivals[pair.new]) == 1
            return self._is_free(pair) and best.score - pair.score <= _NEAR_TIE + _EVIDENCE_WEIGHT * by_position

        successors, claims = [pair.new for pair in filter(tied, rivals[best.old])], [*filter(tied, rivals[best.new])]
        if len(successors) > 1:
            # Successors that are unlike each other are the parts of a split, and leave no doubt that it is gone.
            copies = any(likeness(best.new, other) >= _THRESHOLDS[0] for other in successors if other is not best.new)
            self.ambiguous[best.old] = successors if copies else []
        elif all(pair.old.name == best.new.name for pair in claims) or len(claims) == 1:
            # Copies of one name may be merged, as when a method is pulled up from several classes.
            for pair in reversed(claims):
                self._accept(pair)
        else:
            self.ambiguous |= {pair.old: [best.new] for pair in claims}

    def _evidence(self, old: Unit, new: Unit) -> list[str]:
        evidence = []
        if old.name == new.name and not self._unrelated_owners(old, new):
            evidence.append("same name")
        if self._is_redirected(old, new):
            evidence.append(REDIRECTED)
        if self._distance_moved(old, new) == 0:
            evidence.append(_SAME_POSITION)
        return evidence

    def _unrelated_owners(self, old: Unit, new: Unit) -> bool:
        """Return whether a shared name may be chance, as when a deleted and a new class both have `close`."""
        if old.parent is None or new.parent is None:
            return False
        return old.parent not in self.successors and new.parent not in self.predecessors and old.profile.is_trivial

    def _distance_moved(self, old: Unit, new: Unit) -> int | None:
        """Return how many places apart the two stand, or None unless they follow the same surviving definition."""
        owner = old.parent and self.successors.get(old.parent)
        if (owner and owner.new) is not new.parent or not (owner or self._new_files[old.file] is new.file):
            return None
        key = old.parent or old.file
        if key not in self._positions:
            old_units, new_units = _siblings(old), _siblings(new)
            kept = {
                unit: pair.new
                for unit in old_units
                if (pair := self.successors.get(unit)) and pair.new.parent is new.parent
            }
            survivors = {unit: unit for unit in kept.values()}
            self._positions[key] = _positions(old_units, kept) | _positions(new_units, survivors)
        before, after = self._positions[key].get(old), self._positions[key].get(new)
        return abs(before[1] - after[1]) if before and after and before[0] is after[0] else None

    def _is_redirected(self, old: Unit, new: Unit) -> bool:
        """Return whether an edited function that used `old` was changed to use `new`."""
        renamed = old.name != new.name
        marks = {new.name} if renamed else new.owner_names - old.owner_names
        return any(
            old.name in (edit.lost if renamed else edit.used)
            and marks & edit.gained
            and not (edit.unit.file is old.file and old.span.start in edit.unit.span)
            for edit in self._edits
        )

    def _find_edits(self) -> list[_Edit]:
        edits = []
        for _, old, new, _ in self.successors.values():
            if old.kind not in CONTAINER_KINDS and old.text != new.text:
                before, after = (Counter(unit.names()) for unit in (old, new))
                edits.append(_Edit(old, set(before - after), set(after - before), set(after)))
        return edits


def _stage(unit: Unit) -> int:
    return 2 if unit.is_local else 0 if unit.kind in CONTAINER_KINDS else 1


def _code_evidence(score: float) -> str:
    return "same code" if score == 1 else f"{score:.0%} of the code is the same"


def _siblings(unit: Unit) -> list[Unit]:
    return unit.parent.members if unit.parent else [other for other in unit.file.units if other.parent is None]


def _positions(siblings: list[Unit], kept: dict[Unit, Unit]) -> _Positions:
    positions: _Positions = {}
    above, distance = None, 0
    for unit in siblings:
        positions[unit] = above, distance
        above, distance = (kept[unit], 0) if unit in kept else (above, distance + 1)
    return positions


def _one_to_one(pairs: list[Pair]) -> list[Pair]:
    """Return the best-scoring pairs that share no definition."""
    used: set[Unit] = set()
    chosen = []
    for pair in sorted(pairs, key=lambda pair: -pair.score):
        if pair.old not in used and pair.new not in used:
            used |= {pair.old, pair.new}
            chosen.append(pair)
    return chosen
