"""What one commit did to definitions. Of the files that it changed, only those that a question needs are parsed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from heapq import nlargest

from .code import NAME, same_code, substitutions
from .documents import CONTAINER_KINDS, Document, Unit
from .matching import REDIRECTED, Change, Link, Matching
from .model import Rename
from .verdicts import renamings

_RELATED_FILES = 6
_MOST_SUSPECTS = 20
_MOST_HOLDERS = 200
# A link within one file stands if the definition kept its name and this much of its code.
_SETTLED = 0.75
_FEWEST_PHRASES = 3
_SHARE_OF_BODY = 0.25


class CommitChanges:
    def __init__(self, changes: Sequence[Change]) -> None:
        self.changes = changes
        self.by_old_path = {change.old.path: change for change in changes if change.old}
        self.by_new_path = {change.new.path: change for change in changes if change.new}
        self._matchings: dict[frozenset[Change], Matching] = {}
        self._wide: dict[Change, Matching] = {}

    def matching_for(self, unit: Unit) -> Matching:
        """One that settles what became of an old definition, or where a new one came from."""
        change = self._change_of(unit.document)
        own = self._matching([change])
        return own if _is_settled(own.successors.get(unit) or own.predecessors.get(unit)) else self._widely(change)

    def renames(self, link: Link) -> list[Rename]:
        """The names in this code that changed because their definitions were renamed or moved."""
        old, new = link.old, link.new
        if old.text == new.text:
            return []
        if not old.has_methods:
            return self.explain(substitutions(old.code, new.code) or (), old)
        members = [member for member in self._member_links(old) if member]
        found = [Rename(one.old.name, one.new.name) for one in (link, *members) if one.old.name != one.new.name]
        found += [rename for member in members for rename in self.renames(member)]
        return list(dict.fromkeys(found + self.explain(substitutions(old.declaration, new.declaration) or ())))

    def changed(self, link: Link, renames: list[Rename]) -> bool:
        """For a class, one changed member settles it, which spares reading the others."""
        old, new = link.old, link.new
        if old.text == new.text:
            return False
        if old.has_methods and (
            len(old.members) != len(new.members)
            or any(member is None or self.changed(member, renames) for member in self._member_links(old))
        ):
            return True
        return not same_code(old.code, new.code, renamings(renames))

    def explain(self, differing: Iterable[tuple[str, str, str]], user: Unit | None = None) -> list[Rename]:
        found = []
        for before, after, member in sorted(differing):
            renamed = self._links_of(before, self._edited_words.get(before, []))
            if any(link.new.name == after and _is_rename(link, user) for link in renamed):
                found.append(Rename(before, after))
            elif member and any(
                before in link.old.owner_names and after in link.new.owner_names and _is_rename(link, user)
                for link in self._links_of(member, [*self._edited_words.get(member, []), *self._moved_from(before)])
            ):
                found.append(Rename(before, after, member))
        return found

    def destinations(self, old: Unit, successor: Unit | None) -> list[Unit]:
        """Where the code went that `old` lost by being split or inlined."""
        if old.kind in CONTAINER_KINDS:
            return []
        lost = old.profile.phrases - (successor.profile.phrases if successor else set())
        needed = max(_FEWEST_PHRASES, _SHARE_OF_BODY * len(old.profile.phrases))
        if len(lost) < needed:
            return []
        matching, gains = self._widely(self._change_of(old.document)), {}
        for new in matching.news:
            link = matching.predecessors.get(new)
            if new.family[0] != "callable" or new is successor or (link and link.old.text == new.text):
                continue
            added = new.profile.phrases - (link.old.profile.phrases if link else set())
            gained = len(lost & added)
            inlined = link and link.old.code.words.count(old.name) > new.code.words.count(old.name)
            # A part that was split off is mostly old code. Code that is merely in the same style is not.
            if gained >= (1 if inlined else max(needed, len(added) / 2)):
                gains[new] = gained
        return nlargest(_RELATED_FILES, gains, key=gains.__getitem__)

    def _member_links(self, old: Unit) -> list[Link | None]:
        matching = self.matching_for(old)
        return [matching.successors.get(member) for member in old.members]

    def _links_of(self, name: str, suspects: list[Change]) -> Iterator[Link]:
        """What became of the definitions in `suspects` that had this name. The likeliest files come first."""
        holders = [change.old for change in suspects if change.old and name in change.old.text]
        for document in nlargest(_MOST_SUSPECTS, holders, key=lambda holder: _likely_defines(holder, name)):
            for old in document.units:
                if old.name == name and (link := self.matching_for(old).successors.get(old)):
                    yield link

    def _moved_from(self, name: str) -> list[Change]:
        """The files that git saw moved, and whose path held this name."""
        return [
            Change(old, new) for old, new in self.changes if old and new and old.path != new.path and name in old.path
        ]

    def _change_of(self, document: Document) -> Change:
        change = self.by_old_path.get(document.path)
        return change if change and change.old is document else self.by_new_path[document.path]

    def _matching(self, changes: list[Change]) -> Matching:
        key = frozenset(changes)
        if key not in self._matchings:
            self._matchings[key] = Matching([change for change in self.changes if change in key])
        return self._matchings[key]

    def _widely(self, change: Change) -> Matching:
        """Takes in the files that are likeliest to have traded code with this one."""
        if change not in self._wide:
            related = list(self.changes)
            if len(related) > _RELATED_FILES:
                own = self._matching([change])
                loose = [unit for unit in own.olds if not _is_settled(own.successors.get(unit))]
                loose += [unit for unit in own.news if not _is_settled(own.predecessors.get(unit))]
                related = [change, *(other for unit in loose for other in self._trading(unit))]
            self._wide[change] = self._matching(related)
        return self._wide[change]

    def _trading(self, unit: Unit) -> list[Change]:
        weights: dict[Change, float] = {}
        for word in dict.fromkeys(NAME.findall(unit.text.decode(errors="replace"))):
            if len(holders := self._edited_words.get(word, ())) <= _MOST_HOLDERS:
                for change in holders:
                    weights[change] = weights.get(change, 0) + (3 if word == unit.name else 1) / len(holders)
        best = nlargest(_RELATED_FILES, weights, key=weights.__getitem__)
        return [change for change in best if weights[change] >= weights[best[0]] / 8]

    @cached_property
    def _edited_words(self) -> dict[str, list[Change]]:
        """For each word, the files in which a line that holds it was added or removed."""
        holding: dict[str, list[Change]] = {}
        for change in self.changes:
            before, after = (Counter(document.text.split("\n") if document else ()) for document in change)
            for word in set(NAME.findall("\n".join([*(before - after), *(after - before)]))):
                holding.setdefault(word, []).append(change)
        return holding


def _is_settled(link: Link | None) -> bool:
    return link is not None and link.old.qualified == link.new.qualified and link.alike >= _SETTLED


def _is_rename(link: Link, user: Unit | None) -> bool:
    """Using a successor that does something else is a change. Code cannot vouch for its own rename or its field's."""
    old, new = link.old, link.new
    if user and old.name != new.name and REDIRECTED not in link.evidence:
        is_own_field = old.family[0] == "value" and old.document is user.document and old.span.start in user.span
        if old is user or (is_own_field and user.kind not in CONTAINER_KINDS):
            return False
    if old.kind not in CONTAINER_KINDS and old.profile.is_trivial:
        return substitutions(old.code, new.code) is not None
    return link.alike >= _SETTLED or old.kind in CONTAINER_KINDS


def _likely_defines(document: Document, name: str) -> tuple[bool, bool, int]:
    """A file is often named after its definition, and a definition's name follows a keyword or a type."""
    declared = re.search(rf"[\w>*&)](?<!return)(?<!new)(?<!import) +[*&]*{re.escape(name)}\b", document.text)
    return document.path.rpartition("/")[2].startswith(f"{name}."), bool(declared), document.text.count(name)
