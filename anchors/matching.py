"""Pairs the definitions of some files before a commit with those after it, one to one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..core.code import SymbolKind
from .code import NAME
from .documents import CONTAINER_KINDS, Document, Unit
from .likeness import MOST_COMPARED, alike, forwards, parameter_types, same_text, shortlisted, unchanged

# The similarity at which code is taken for the same, with no other evidence, with one piece, and with more.
_ENOUGH = (0.7, 0.5, 0.33)
# New code often lands where old code was deleted, so that alone says little.
_ENOUGH_IN_POSITION = 0.62
_EVIDENCE_WEIGHT = 0.15
_NEAR_TIE = 0.03
# Leaving a name that is still in use takes this much, and this much more than staying would have.
_STRONG = 0.8
_CLEAR_LEAD = 0.2

_SAME_POSITION = "same position"
REDIRECTED = "its callers now use it"


_Positions = dict[Unit, tuple[Unit | None, int]]
"""For each definition, the nearest lasting one above it, and how many others stand between."""


class Change(NamedTuple):
    """One file before and after a commit. It may have been added, deleted or renamed."""

    old: Document | None
    new: Document | None


class Link(NamedTuple):
    score: float
    old: Unit
    new: Unit
    evidence: str

    @property
    def alike(self) -> float:
        return 1 if self.old.text == self.new.text else alike(self.old, self.new)


class _Edit(NamedTuple):
    """The words that an edited function lost, gained and now holds."""

    unit: Unit
    lost: set[str]
    gained: set[str]
    used: set[str]


class Matching:
    """Takes the surest evidence first. A definition that existed before is never free to be another's successor."""

    def __init__(self, changes: Sequence[Change]) -> None:
        self.successors: dict[Unit, Link] = {}
        self.predecessors: dict[Unit, Link] = {}
        self.doubts: dict[Unit, list[Unit]] = {}
        self.olds = [unit for change in changes if change.old for unit in change.old.units]
        self.news = [unit for change in changes if change.new for unit in change.new.units]
        self._new_documents = {change.old: change.new for change in changes}
        self._edits: list[_Edit] = []
        self._positions: dict[Unit | Document, _Positions] = {}
        # Classes go first, since they tell where their members belong, and what stands inside functions goes last.
        for stage in range(3):
            olds = [unit for unit in self.olds if _stage(unit) <= stage and unit not in self.successors]
            in_place = self._pair_by_place(olds)
            self._follow_displaced(in_place, stage)
            for link in in_place:
                if self._is_free(link):
                    self._accept(link)
            self._pair_by_code([unit for unit in olds if unit not in self.successors and unit not in self.doubts])

    def _accept(self, link: Link) -> None:
        self.successors[link.old] = self.predecessors[link.new] = link

    def _free_news(self) -> list[Unit]:
        return [new for new in self.news if new not in self.predecessors]

    def _is_free(self, link: Link) -> bool:
        return link.old not in self.successors and link.new not in self.predecessors

    def _pair_by_place(self, olds: list[Unit]) -> list[Link]:
        """Accepts what kept its code. What changed in place is returned, because its code may have gone elsewhere."""
        changed: dict[Unit, Link] = {}
        groups: dict[tuple[Document, str], list[Unit]] = {}
        for old in olds:
            groups.setdefault((old.document, old.qualified), []).append(old)
        for group in groups.values():
            in_place = {old: self._at_place_of(old, changed) for old in group}
            for same in (same_text, unchanged):
                for old, news in in_place.items():
                    for new in news:
                        if old not in self.successors and new not in self.predecessors and same(old, new):
                            self._accept(Link(1, old, new, "same name and code"))
            left = {old: news for old, news in in_place.items() if old not in self.successors}
            changed |= self._pair_overloads(left, len(group) > 1)
        return list(changed.values())

    def _at_place_of(self, old: Unit, changed: dict[Unit, Link]) -> list[Unit]:
        document, qualified = self._new_documents[old.document], old.qualified
        if old.parent and (link := self.successors.get(old.parent) or changed.get(old.parent)):
            found = link.new.members_by_name.get(old.name_in_parent, [])
            if found or link.new.kind is not SymbolKind.NAMESPACE:
                return [unit for unit in found if unit.family == old.family]
        found = document.by_qualified.get(qualified, []) if document else []
        return [unit for unit in found if unit.family == old.family] or (
            # A function may become a variable that holds one, or a class.
            found if len(found) == len(old.document.by_qualified[qualified]) == 1 else []
        )

    def _pair_overloads(self, in_place: dict[Unit, list[Unit]], overloaded: bool) -> dict[Unit, Link]:
        links = []
        for old, news in in_place.items():
            for new in [unit for unit in news if unit not in self.predecessors][:MOST_COMPARED]:
                score = alike(old, new)
                if parameter_types(old) == parameter_types(new):
                    links.append(Link(1 + score, old, new, "same name and parameters" if overloaded else "same name"))
                elif not overloaded or score >= _ENOUGH[-1]:
                    links.append(Link(score, old, new, "same name"))
        return {link.old: link for link in _one_to_one(links)}

    def _follow_displaced(self, in_place: list[Link], stage: int) -> None:
        """Code may leave its name to a forwarder, or to other code, as when two functions swap names."""
        staying = {link.old: link.new for link in in_place}
        holders = {link.new: link.old for link in in_place}
        fit = {unit: alike(link.old, link.new) for link in in_place for unit in (link.old, link.new)}
        olds = [unit for unit in self.olds if _stage(unit) == stage and unit not in self.successors]
        links = []
        for old, new in shortlisted(olds, self._free_news()) if in_place else ():
            occupant = staying.get(old)
            # An overload that takes over the body is not a new name for the function.
            is_overload = occupant is not None and (occupant.document, occupant.qualified) == (
                new.document,
                new.qualified,
            )
            if (occupant or new in holders) and not is_overload:
                score = alike(old, new)
                if score == 1 or score >= max(_STRONG, fit.get(old, 0) + _CLEAR_LEAD, fit.get(new, 0) + _CLEAR_LEAD):
                    links.append(Link(score, old, new, _code_evidence(score)))
        links = _one_to_one(links)
        while True:
            taken, leaving = {link.new for link in links}, {link.old for link in links}
            sound = [
                link
                for link in links
                if (
                    link.old not in staying
                    or staying[link.old] in taken
                    or forwards(staying[link.old], link.old, link.new)
                )
                and (link.new not in holders or holders[link.new] in leaving or self._replaces(link, fit[link.new]))
            ]
            if len(sound) == len(links):
                break
            links = sound
        for link in links:
            forwarded = link.old in staying and staying[link.old] not in taken
            left = f"; {link.old.name} now only forwards to it" if forwarded else ""
            self._accept(link._replace(evidence=link.evidence + left))

    def _replaces(self, link: Link, holder_fit: float) -> bool:
        """Whether a definition was renamed over another, which is then gone."""
        return link.score == 1 and holder_fit < _ENOUGH[1] and not link.old.profile.is_trivial

    def _pair_by_code(self, olds: list[Unit]) -> None:
        links, faint = [], []
        self._edits, self._positions = self._find_edits() if olds else [], {}
        for old, new in shortlisted(olds, self._free_news()):
            score, evidence = alike(old, new), self._evidence(old, new)
            trivial = old.kind not in CONTAINER_KINDS and old.profile.is_trivial
            needed = _ENOUGH_IN_POSITION if evidence == [_SAME_POSITION] else _ENOUGH[min(len(evidence), 2)]
            if trivial and score < 1:
                needed = _ENOUGH[1] if len(evidence) > 1 or self._is_redirected(old, new) else _STRONG
            link = Link(score + _EVIDENCE_WEIGHT * (len(evidence) + (score == 1)), old, new, "")
            if trivial and not evidence:
                faint += [link] if score == 1 and old.family[0] == "callable" else []
            elif score >= needed:
                links.append(link._replace(evidence="; ".join([_code_evidence(score), *evidence])))
        links.sort(key=lambda link: -link.score)
        rivals: dict[Unit, list[Link]] = {}
        for link in links:
            rivals.setdefault(link.old, []).append(link)
            rivals.setdefault(link.new, []).append(link)
        for link in links:
            if self._is_free(link) and link.old not in self.doubts:
                self._settle(link, rivals)
        for link in faint:
            if self._is_free(link) and link.old.document.path == link.new.document.path:
                self.doubts.setdefault(link.old, []).append(link.new)

    def _settle(self, best: Link, rivals: dict[Unit, list[Link]]) -> None:
        def tied(link: Link) -> bool:
            # Position tells twins apart that were both there before. It cannot choose between copies of one original.
            by_position = _SAME_POSITION in best.evidence and link.old is best.old and len(rivals[link.new]) == 1
            return self._is_free(link) and best.score - link.score <= _NEAR_TIE + _EVIDENCE_WEIGHT * by_position

        successors, claims = [link.new for link in filter(tied, rivals[best.old])], [*filter(tied, rivals[best.new])]
        if len(successors) > 1:
            # Successors that are unlike each other are the parts of a split, and leave no doubt that it is gone.
            copies = any(alike(best.new, other) >= _ENOUGH[0] for other in successors if other is not best.new)
            self.doubts[best.old] = successors if copies else []
        elif all(link.old.name == best.new.name for link in claims) or len(claims) == 1:
            # Copies of one name may be merged, as when a method is pulled up from several classes.
            for link in reversed(claims):
                self._accept(link)
        else:
            self.doubts |= {link.old: [best.new] for link in claims}

    def _evidence(self, old: Unit, new: Unit) -> list[str]:
        evidence = []
        if old.name == new.name and not self._unrelated_owners(old, new):
            evidence.append("same name")
        if self._is_redirected(old, new):
            evidence.append(REDIRECTED)
        if self._in_same_position(old, new):
            evidence.append(_SAME_POSITION)
        return evidence

    def _unrelated_owners(self, old: Unit, new: Unit) -> bool:
        """A class that was deleted and another that was added may well both have a `close`."""
        if old.parent is None or new.parent is None:
            return False
        return old.parent not in self.successors and new.parent not in self.predecessors and old.profile.is_trivial

    def _in_same_position(self, old: Unit, new: Unit) -> bool:
        owner = old.parent and self.successors.get(old.parent)
        if (owner and owner.new) is not new.parent or not (owner or self._new_documents[old.document] is new.document):
            return False
        key = old.parent or old.document
        if key not in self._positions:
            olds, news = _siblings(old), _siblings(new)
            kept = {
                unit: link.new for unit in olds if (link := self.successors.get(unit)) and link.new.parent is new.parent
            }
            self._positions[key] = _positions(olds, kept) | _positions(news, {unit: unit for unit in kept.values()})
        return self._positions[key].get(old) == self._positions[key].get(new)

    def _is_redirected(self, old: Unit, new: Unit) -> bool:
        renamed = old.name != new.name
        marks = {new.name} if renamed else new.owner_names - old.owner_names
        return any(
            old.name in (edit.lost if renamed else edit.used)
            and marks & edit.gained
            and not (edit.unit.document is old.document and old.span.start in edit.unit.span)
            for edit in self._edits
        )

    def _find_edits(self) -> list[_Edit]:
        edits = []
        for _, old, new, _ in self.successors.values():
            if old.kind not in CONTAINER_KINDS and old.text != new.text:
                before, after = (Counter(NAME.findall(unit.text.decode(errors="replace"))) for unit in (old, new))
                edits.append(_Edit(old, set(before - after), set(after - before), set(after)))
        return edits


def _stage(unit: Unit) -> int:
    return 2 if unit.is_local else 0 if unit.kind in CONTAINER_KINDS else 1


def _code_evidence(score: float) -> str:
    return "same code" if score == 1 else f"{score:.0%} of the code is the same"


def _siblings(unit: Unit) -> list[Unit]:
    return unit.parent.members if unit.parent else [other for other in unit.document.units if other.parent is None]


def _positions(siblings: list[Unit], kept: dict[Unit, Unit]) -> _Positions:
    positions: _Positions = {}
    above, distance = None, 0
    for unit in siblings:
        positions[unit] = above, distance
        above, distance = (kept[unit], 0) if unit in kept else (above, distance + 1)
    return positions


def _one_to_one(links: list[Link]) -> list[Link]:
    used: set[Unit] = set()
    chosen = []
    for link in sorted(links, key=lambda link: -link.score):
        if link.old not in used and link.new not in used:
            used |= {link.old, link.new}
            chosen.append(link)
    return chosen
