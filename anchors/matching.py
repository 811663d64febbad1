"""Pairs the definitions of some files before a commit with those after it, one to one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from heapq import nlargest
from itertools import product
from typing import NamedTuple

from ..core.code import SymbolKind
from .code import NAME
from .documents import CONTAINER_KINDS, Document, Unit
from .similarity import similarity

# The similarity at which code is taken for the same, with no other evidence, with one piece, and with more.
_ENOUGH = (0.7, 0.5, 0.33)
_EVIDENCE_WEIGHT = 0.15
_NEAR_TIE = 0.03
# Leaving a name that is still in use takes this much, and this much more than staying would have.
_STRONG = 0.8
_CLEAR_LEAD = 0.2
_FORWARDER_WORDS = 12
_SHORTLIST = 8
_MOST_COMPARED = 50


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


class Matching:
    """Takes the surest evidence first. A definition that existed before is never free to be another's successor."""

    def __init__(self, changes: Sequence[Change]) -> None:
        self.successors: dict[Unit, Link] = {}
        self.predecessors: dict[Unit, Link] = {}
        self.doubts: dict[Unit, list[Unit]] = {}
        self.olds = [unit for change in changes if change.old for unit in change.old.units]
        self.news = [unit for change in changes if change.new for unit in change.new.units]
        self._new_documents = {change.old: change.new for change in changes}
        # Classes go first, since they tell where their members belong, and what stands inside functions goes last.
        for stage in range(3):
            olds = [unit for unit in self.olds if _stage(unit) <= stage and unit not in self.successors]
            in_place = self._pair_by_place(olds)
            self._follow_displaced(in_place, stage)
            for link in in_place:
                if self._is_free(link):
                    self._accept(link)
            self.__dict__.pop("_edits", None)
            self._pair_by_code([unit for unit in olds if unit not in self.successors and unit not in self.doubts])

    def _accept(self, link: Link) -> None:
        self.successors[link.old] = self.predecessors[link.new] = link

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
            for same in (_same_text, _same_code):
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
            inside = link.new.qualified + qualified.removeprefix(old.parent.qualified)
            found = link.new.document.by_qualified.get(inside, [])
            found = [unit for unit in found if unit.parent is link.new or link.new.kind is SymbolKind.NAMESPACE]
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
            for new in [unit for unit in news if unit not in self.predecessors][:_MOST_COMPARED]:
                score = alike(old, new)
                if parameter_types(old) == parameter_types(new):
                    links.append(Link(1 + score, old, new, "same name and parameters"))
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
        for old, new in self._shortlisted(olds) if in_place else ():
            if ((old in staying or new in holders) and staying.get(old) is not new and old.name != new.name) or (
                old in staying and new.parent is not staying[old].parent
            ):  # fmt: skip
                score = alike(old, new)
                if score == 1 or score >= max(_STRONG, fit.get(old, 0) + _CLEAR_LEAD, fit.get(new, 0) + _CLEAR_LEAD):
                    links.append(Link(score, old, new, _code_evidence(score)))
        links = _one_to_one(links)
        while True:
            taken, leaving = {link.new for link in links}, {link.old for link in links}
            sound = [
                link
                for link in links
                if (link.old not in staying or staying[link.old] in taken or _forwards(staying[link.old], link))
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
        for old, new in self._shortlisted(olds):
            score, evidence = alike(old, new), self._evidence(old, new)
            trivial = old.kind not in CONTAINER_KINDS and old.profile.is_trivial
            needed = _ENOUGH[min(len(evidence), 2)]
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
                self._settle(link, rivals[link.old], rivals[link.new])
        for link in faint:
            if self._is_free(link) and link.old.document.path == link.new.document.path:
                self.doubts.setdefault(link.old, []).append(link.new)

    def _settle(self, best: Link, for_old: list[Link], for_new: list[Link]) -> None:
        def tied(links: list[Link]) -> list[Link]:
            return [link for link in links if self._is_free(link) and best.score - link.score <= _NEAR_TIE]

        successors, claims = [link.new for link in tied(for_old)], tied(for_new)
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

    def _shortlisted(self, olds: list[Unit]) -> Iterator[tuple[Unit, Unit]]:
        """Each old definition with the free ones that share its name, its code, or the most of its rarer words."""
        families = {old.family for old in olds}
        news = [new for new in self.news if new not in self.predecessors and new.family in families]
        if len(news) <= _SHORTLIST:
            yield from (pair for pair in product(olds, news) if _may_succeed(*pair))
            return
        holding: dict[object, list[Unit]] = {}
        for new in news:
            for key in _keys(new):
                holding.setdefault(key, []).append(new)
        for old in olds:
            weights: dict[Unit, float] = {}
            for key in _keys(old):
                if len(holders := holding.get(key, ())) <= _MOST_COMPARED:
                    for new in holders:
                        weights[new] = weights.get(new, 0) + (1 if isinstance(key, str) else 100) / len(holders)
            fitting = [new for new in weights if _may_succeed(old, new)]
            yield from ((old, new) for new in nlargest(_SHORTLIST, fitting, key=weights.__getitem__))

    def _evidence(self, old: Unit, new: Unit) -> list[str]:
        evidence = []
        if old.name == new.name and not self._unrelated_owners(old, new):
            evidence.append("same name")
        if self._is_redirected(old, new):
            evidence.append("its callers now use it")
        if self._in_same_position(old, new):
            evidence.append("same position")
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
        before = [link.new if (link := self.successors.get(unit)) else unit for unit in _siblings(old)]
        after = _siblings(new)
        kept = set(before) & set(after)
        gaps = [_gap(siblings, unit, kept) for siblings, unit in ((before, old), (after, new))]
        return gaps[0] == gaps[1]

    def _is_redirected(self, old: Unit, new: Unit) -> bool:
        before = {old.name} if old.name != new.name else set()
        after = {new.name} if old.name != new.name else new.owner_names - old.owner_names
        return any(
            lost >= before and gained & after and (before or old.name in used) for lost, gained, used in self._edits
        )

    @cached_property
    def _edits(self) -> list[tuple[set[str], set[str], set[str]]]:
        """The names that each edited function lost, gained and now holds."""
        edits = []
        for _, old, new, _ in self.successors.values():
            if old.kind not in CONTAINER_KINDS and old.text != new.text:
                before, after = Counter(old.code.words), Counter(new.code.words)
                edits.append((set(before - after), set(after - before), set(after)))
        return edits


def _stage(unit: Unit) -> int:
    return 2 if unit.is_local else 0 if unit.kind in CONTAINER_KINDS else 1


def _may_succeed(old: Unit, new: Unit) -> bool:
    return old.family == new.family and old.document.rules is new.document.rules


def _keys(unit: Unit) -> Iterable[object]:
    if unit.kind in CONTAINER_KINDS and unit.members:
        return [(unit.name,), *{member.name: None for member in unit.members}]
    return [(unit.name,), unit.profile.fingerprint, *unit.profile.terms]


def _same_text(old: Unit, new: Unit) -> bool:
    return old.text == new.text


def _same_code(old: Unit, new: Unit) -> bool:
    if old.kind in CONTAINER_KINDS and old.members:
        # Reading a whole class is costly, and its members' names are evidence enough.
        return [member.name for member in old.members] == [member.name for member in new.members] and (
            alike(old, new) > _STRONG
        )
    return old.profile.fingerprint == new.profile.fingerprint


def alike(old: Unit, new: Unit) -> float:
    """1 for the same code only."""
    if old.kind in CONTAINER_KINDS and old.members and new.members:
        before, after = (Counter(NAME.findall(unit.text.decode(errors="replace"))) for unit in (old, new))
        del before[old.name], after[new.name]
        names = [{member.name for member in unit.members} - {unit.name} for unit in (old, new)]
        shared_names = len(names[0] & names[1]) / max(len(names[0] | names[1]), 1)
        shared_words = 2 * (before & after).total() / max(before.total() + after.total(), 1)
        if shared_words < _ENOUGH[0] or old.name == new.name:
            return min(0.99, (shared_names + shared_words) / 2)
    if old.profile.fingerprint == new.profile.fingerprint:
        return 1
    return min(0.99, similarity(old.profile, new.profile))


def _code_evidence(score: float) -> str:
    return "same code" if score == 1 else f"{score:.0%} of the code is the same"


def parameter_types(unit: Unit) -> list[object]:
    return [parameter.type or parameter.name for parameter in unit.definition.parameters]


def _forwards(stub: Unit, link: Link) -> bool:
    """Whether `stub` does little but use the new definition, which took over the old one's body."""
    body, moved = stub.code.words[stub.code.body_index :], link.old.profile.body
    if link.old.profile.is_trivial or link.new.name not in stub.code.words[stub.code.name_index + 1 :]:
        return False
    passed = {parameter.name for parameter in stub.definition.parameters}
    kept = set(body) & set(link.old.profile.body_terms) - passed - {link.new.name}
    thin = (
        len(body) <= _FORWARDER_WORDS + 4 * len(passed)
        or 2 * len(body) < len(moved)
        or "deprecat" in "".join(body).lower()
    )
    return thin and 2 * len(kept) < len(set(link.old.profile.body_terms) - passed) + 1


def _siblings(unit: Unit) -> list[Unit]:
    return unit.parent.members if unit.parent else [other for other in unit.document.units if other.parent is None]


def _gap(siblings: list[Unit], unit: Unit, kept: set[Unit]) -> tuple[Unit | None, int]:
    """The nearest lasting definition above `unit`, and how many others stand between."""
    above = siblings[: siblings.index(unit)][::-1]
    return next(((other, distance) for distance, other in enumerate(above) if other in kept), (None, len(above)))


def _one_to_one(links: list[Link]) -> list[Link]:
    used: set[Unit] = set()
    chosen = []
    for link in sorted(links, key=lambda link: -link.score):
        if link.old not in used and link.new not in used:
            used |= {link.old, link.new}
            chosen.append(link)
    return chosen
