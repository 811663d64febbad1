"""What one commit did to definitions. Of the files that it changed, only those that a question needs are parsed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from heapq import nlargest

from .code import NAME, same_code, substitutions
from .matching import REDIRECTED, FilePair, Matching, Pair
from .model import Rename
from .source_files import CONTAINER_KINDS, SourceFile, Unit
from .verdicts import renamings

_RELATED_FILES = 6
_MOST_CANDIDATES = 20
_MOST_HOLDERS = 200
# A pair within one file is certain if the definition kept its name and this much of its code.
_CERTAIN = 0.75
_FEWEST_PHRASES = 3
_SHARE_OF_BODY = 0.25


class CommitChanges:
    """The files that one commit changed, and the matchings of their definitions, made on demand."""

    def __init__(self, changes: Sequence[FilePair]) -> None:
        self.changes = changes
        self.by_old_path = {change.old.path: change for change in changes if change.old}
        self.by_new_path = {change.new.path: change for change in changes if change.new}
        self._matchings: dict[frozenset[FilePair], Matching] = {}
        self._wide: dict[FilePair, Matching] = {}

    def matching_for(self, unit: Unit) -> Matching:
        """Return a matching that says what became of an old definition, or where a new one came from."""
        change = self._change_of(unit.file)
        own = self._matching([change])
        pair = own.successors.get(unit) or own.predecessors.get(unit)
        return own if _is_certain(pair) else self._wide_matching(change)

    def successor_of(self, old: Unit) -> Pair | None:
        """Return what became of one definition. This parses only the files related to it, not to its neighbours."""
        change = self._change_of(old.file)
        pair = self._matching([change]).successors.get(old)
        return pair if _is_certain(pair) else self._matching([change, *self._related_files(old)]).successors.get(old)

    def renames(self, pair: Pair) -> list[Rename]:
        """Return the names in the pair's code that changed because their definitions were renamed or moved."""
        old, new = pair.old, pair.new
        if old.text == new.text:
            return []
        if not old.has_methods:
            return self.explain(substitutions(old.code, new.code) or (), old)
        members = [member for member in self._member_pairs(old) if member]
        names = [(matched.old.name, matched.new.name) for matched in (pair, *members)]
        found = [Rename(before, after) for before, after in names if before != after]
        found += [rename for member in members for rename in self.renames(member)]
        return list(dict.fromkeys(found + self.explain(substitutions(old.declaration, new.declaration) or ())))

    def changed(self, pair: Pair, renames: list[Rename]) -> bool:
        """Return whether the pair's code differs by more than `renames`. A class is read up to its first change."""
        old, new = pair.old, pair.new
        if old.text == new.text:
            return False
        if old.has_methods and (
            len(old.members) != len(new.members)
            or any(member is None or self.changed(member, renames) for member in self._member_pairs(old))
        ):
            return True
        return not same_code(old.code, new.code, renamings(renames))

    def explain(self, differing: Iterable[tuple[str, str, str]], user: Unit | None = None) -> list[Rename]:
        """Return the substitutions in `differing` that a rename or a move in this commit accounts for."""
        found = []
        for before, after, member in sorted(differing):
            renamed = self._pairs_of(before, self._edited_words.get(before, []))
            if any(pair.new.name == after and _is_rename(pair, user) for pair in renamed):
                found.append(Rename(before, after))
            elif member and any(
                before in pair.old.owner_names and after in pair.new.owner_names and _is_rename(pair, user)
                for pair in self._pairs_of(member, [*self._edited_words.get(member, []), *self._moved_from(before)])
            ):
                found.append(Rename(before, after, member))
        return found

    def destinations(self, old: Unit, successor: Unit | None) -> list[Unit]:
        """Return the definitions that received code from `old` when it was split or inlined."""
        if old.kind in CONTAINER_KINDS:
            return []
        lost = old.profile.phrases - (successor.profile.phrases if successor else set())
        needed = max(_FEWEST_PHRASES, _SHARE_OF_BODY * len(old.profile.phrases))
        if len(lost) < needed:
            return []
        matching, gains = self._wide_matching(self._change_of(old.file)), {}
        for new in matching.new_units:
            pair = matching.predecessors.get(new)
            if new.family[0] != "callable" or new is successor or (pair and pair.old.text == new.text):
                continue
            added = new.profile.phrases - (pair.old.profile.phrases if pair else set())
            gained = len(lost & added)
            inlined = pair and pair.old.code.words.count(old.name) > new.code.words.count(old.name)
            # A part that was split off is mostly old code. Code that is merely in the same style is not.
            if gained >= (1 if inlined else max(needed, len(added) / 2)):
                gains[new] = gained
        return nlargest(_RELATED_FILES, gains, key=gains.__getitem__)

    def _member_pairs(self, old: Unit) -> list[Pair | None]:
        matching = self.matching_for(old)
        return [matching.successors.get(member) for member in old.members]

    def _pairs_of(self, name: str, candidates: list[FilePair]) -> Iterator[Pair]:
        """Yield what became of the definitions called `name` in `candidates`, the likeliest files first."""
        holders = [change.old for change in candidates if change.old and name in change.old.text]
        for file in nlargest(_MOST_CANDIDATES, holders, key=lambda holder: _likely_defines(holder, name)):
            for old in file.units:
                if old.name == name and (pair := self.matching_for(old).successors.get(old)):
                    yield pair

    def _moved_from(self, name: str) -> list[FilePair]:
        """Return the files that git saw moved and whose old path held `name`."""
        return [
            FilePair(old, new) for old, new in self.changes if old and new and old.path != new.path and name in old.path
        ]

    def _change_of(self, file: SourceFile) -> FilePair:
        change = self.by_old_path.get(file.path)
        return change if change and change.old is file else self.by_new_path[file.path]

    def _matching(self, changes: list[FilePair]) -> Matching:
        key = frozenset(changes)
        if key not in self._matchings:
            self._matchings[key] = Matching([change for change in self.changes if change in key])
        return self._matchings[key]

    def _wide_matching(self, change: FilePair) -> Matching:
        """Match `change` together with the files that are likeliest to have exchanged code with it."""
        if change not in self._wide:
            related = list(self.changes)
            if len(related) > _RELATED_FILES:
                own = self._matching([change])
                uncertain = [unit for unit in own.old_units if not _is_certain(own.successors.get(unit))]
                uncertain += [unit for unit in own.new_units if not _is_certain(own.predecessors.get(unit))]
                related = [change, *(other for unit in uncertain for other in self._related_files(unit))]
            self._wide[change] = self._matching(related)
        return self._wide[change]

    def _related_files(self, unit: Unit) -> list[FilePair]:
        """Return the files whose edited lines share the most rare words with `unit`."""
        weights: dict[FilePair, float] = {}
        for word in dict.fromkeys(unit.names()):
            if len(holders := self._edited_words.get(word, ())) <= _MOST_HOLDERS:
                for change in holders:
                    weights[change] = weights.get(change, 0) + (3 if word == unit.name else 1) / len(holders)
        best = nlargest(_RELATED_FILES, weights, key=weights.__getitem__)
        return [change for change in best if weights[change] >= weights[best[0]] / 8]

    @cached_property
    def _edited_words(self) -> dict[str, list[FilePair]]:
        """The files in which a line with each word was added or removed."""
        holding: dict[str, list[FilePair]] = {}
        for change in self.changes:
            before, after = (Counter(file.text.split("\n") if file else ()) for file in change)
            for word in set(NAME.findall("\n".join([*(before - after), *(after - before)]))):
                holding.setdefault(word, []).append(change)
        return holding


def _is_certain(pair: Pair | None) -> bool:
    return pair is not None and pair.old.qualified == pair.new.qualified and pair.likeness >= _CERTAIN


def _is_rename(pair: Pair, user: Unit | None) -> bool:
    """Return whether `user` still means the same when it uses the pair's new name in place of the old.

    A successor that does something else is a change. Code is no evidence for its own rename, or for its field's.
    """
    old, new = pair.old, pair.new
    if user and old.name != new.name and REDIRECTED not in pair.evidence:
        is_own_field = old.family[0] == "value" and old.file is user.file and old.span.start in user.span
        if old is user or (is_own_field and user.kind not in CONTAINER_KINDS):
            return False
    if old.kind not in CONTAINER_KINDS and old.profile.is_trivial:
        return substitutions(old.code, new.code) is not None
    return pair.likeness >= _CERTAIN or old.kind in CONTAINER_KINDS


def _likely_defines(file: SourceFile, name: str) -> tuple[bool, bool, int]:
    """Rank a file by signs that it defines `name`: it is named so, or the name follows a keyword or a type."""
    declared = re.search(rf"[\w>*&)](?<!return)(?<!new)(?<!import) +[*&]*{re.escape(name)}\b", file.text)
    return file.path.rpartition("/")[2].startswith(f"{name}."), bool(declared), file.text.count(name)
