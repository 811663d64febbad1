"""Finding the symbols, keys and modules that a document names or imports, and that have since gone or been renamed."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ....anchors.documents.excuses import is_excused
from ....anchors.documents.model import DocumentMention, Drift, DriftKind, MentionKind
from ....anchors.model import Place, Shape
from ...staleness.following_tasks import blobs_at
from ..codebase import Codebase, Occurrence
from ..history import Revision
from ..referents import Referent, fits, is_aside, is_at, is_compound, is_member, key_path, named_in, owners_of
from .claims import Claim, Claims
from .imports import ImportChecker, on_module
from .modules import declared_in, respelled, with_parts
from .past import Past
from .resolver import Resolver
from .successors import Fate, Successors
from .survivors import Survivors, wildcards

_DEPENDENCY = re.compile(r"\b[a-z]\w+(?:-\w+)+")
_MANIFESTS = ("go.mod", "package.json", "pyproject.toml", "Cargo.toml", "composer.json", "build.gradle.kts")


def check_names(codebase: Codebase, occurrences: Sequence[Occurrence]) -> Iterator[Drift]:
    """Yield a finding for each name or import that was the project's, and that today's code does not offer."""
    named = [found for found in occurrences if found.mention.kind in (MentionKind.NAME, MentionKind.IMPORT)]
    return _Checker(codebase).check(named) if named else iter(())


class _Checker:
    def __init__(self, codebase: Codebase) -> None:
        self.codebase = codebase
        self.past = Past(codebase)
        self.successors = Successors(codebase, self.past)
        self.survivors = Survivors(codebase, self.past)
        self.claims = Claims(codebase, self.survivors)
        self._moves: dict[tuple[str, DocumentMention], tuple[str, str]] = {}
        """The commit that moved an imported name, and its new module."""

    def check(self, occurrences: list[Occurrence]) -> Iterator[Drift]:
        imports = ImportChecker(self.claims, self.past)
        claims = {found: list(self.claims.of(found)) for found in occurrences}
        self.survivors.look_for({part for listed in claims.values() for claim in listed for part in claim.parts})
        lost = {found: finding for found in occurrences if (finding := imports.check_module(found))}
        doubted = [
            claim
            for found, listed in claims.items()
            if listed and self.claims.is_doubted(listed[0]) and not is_excused(found.passage, found.mention)
            # A name may have gone elsewhere when its module was deleted.
            if found not in lost or (listed[0].is_import and not lost[found].now)
            for claim in listed
            if self.claims.is_doubted(claim)
        ]
        meant = Resolver(self.claims, self.past, self.successors).referents(doubted)
        self.survivors.prepare(found.place for listed in meant.values() for found in listed)
        findings = {}
        for found, listed in claims.items():
            claim = next(filter(meant.get, listed), None)
            findings[found] = (claim and self._judge(claim, meant[claim])) or lost.get(found)
            if listed and listed[0].is_import and not findings[found]:
                findings[found] = imports.check_export(listed[0])
        yield from (self._new_module(found) or finding for found, finding in findings.items() if finding)

    def _judge(self, claim: Claim, referents: list[Referent]) -> Drift | None:
        ends = []
        for referent in referents:
            fate = self.successors.fate(referent)
            if fate is None:
                return None
            # A move that left the mention right does not count.
            kept = [step for step in fate.losses if step[0].name == referent.place.name and claim.fits(step[0])]
            kept = [step for step in kept if is_at(step[0].path, claim.file)] or kept
            place, loss = (kept or fate.losses[:1])[-1]
            if self._is_offered(claim, place, loss):
                return None
            ends.append((loss.age, place, fate))
        fates = [end[1:] for end in sorted(ends, key=lambda end: end[0])]
        findings = [self._finding(claim, *fate) for fate in fates]
        if not all(findings):
            return None
        renames = {finding.now: finding for finding in reversed(findings) if finding and finding.now}
        if len(renames) > 1:
            return claim.found.drift(DriftKind.GONE, fates[0][1].commit, f"it was removed from {fates[0][0].path}")
        return next(iter(renames.values()), findings[0])

    def _is_offered(self, claim: Claim, place: Place, loss: Revision) -> bool:
        survivors, mention = self.survivors, claim.found.mention
        named = self.claims.named_today(claim.name)
        if is_aside(place.path):
            named = named_in(self.codebase, claim.name, survivors.holders(claim.name))
        namesakes = [found.place for found in named]
        if any(map(claim.fits, namesakes)):
            return not (claim.file and is_at(place.path, claim.file) and self.claims.has_left(claim))
        if place.shape is Shape.KEY:
            return survivors.is_read(claim.parts)
        if not (is_compound(claim.name) or claim.parts[1:] or mention.is_called) and survivors.is_jargon(claim.name):
            return True
        if not (claim.is_code or claim.parts[1:]):
            return any(not is_aside(path) for path, _ in survivors.holders(claim.name)) or survivors.offers(place, loss)
        if claim.parts[1:] and owners_of(place)[-1:] == [claim.parts[-2]]:
            if survivors.is_alias(place, loss):
                return bool(namesakes) or survivors.offers(place, loss)
            return survivors.owner_offers(place, loss)
        if namesakes and claim.parts[1:] and not is_member(place):
            inside = replace(place, qualified=place.name)
            files = [file for file in survivors.holders(claim.name) if claim.fits(replace(inside, path=file[0]))]
            return survivors.offers(place, loss, files) or self._may_export(claim, place)
        return survivors.offers(place, loss, is_called=mention.is_called)

    def _may_export(self, claim: Claim, place: Place) -> bool:
        """Return whether a name that has moved may still be in its module, which takes in others or is declared."""
        paths = [place.path, *(self.claims.modules.entries(claim.module) if claim.module else ())]
        today = [self.codebase.source(path, self.codebase.files[path]) for path in paths if path in self.codebase.code]
        defining = (self.past.text(found.blob) for found in self.claims.named_today(claim.name))
        return any(map(wildcards, today)) or any(claim.parts[:-1] in declared_in(text) for text in defining)

    def _finding(self, claim: Claim, old: Place, fate: Fate) -> Drift | None:
        found, new = claim.found, fate.place
        if new is None:
            if self.survivors.is_respelled(old) or self._went_to_dependency(found, old, fate.commit):
                return None
            return found.drift(DriftKind.GONE, fate.commit, f"it was removed from {old.path}")
        parts = _new_parts(claim, old, new)
        if parts == claim.parts:
            return self._left_file(claim, new, fate.commit) if claim.file and not is_at(new.path, claim.file) else None
        if claim.is_import and parts and parts[:-1] != claim.parts[:-1]:
            module = with_parts(found.mention.within, claim.parts[:-1], parts[:-1])
            if module and parts[-1] == claim.name:
                self._moves[found.path, found.mention] = fate.commit, module
            parts = None
        written = found.mention.written
        # `self.` and a module that a directive sets are not written.
        same = next((size for size in range(len(claim.parts)) if with_parts(written, claim.parts[size:], ["x"])), 0)
        is_spelled = parts and parts[:same] == claim.parts[:same] and parts[same:]
        if parts and is_spelled and (now := with_parts(written, claim.parts[same:], parts[same:])):
            return found.drift(DriftKind.RENAMED, fate.commit, f"it is now {now}", now)
        what = "" if new.qualified == old.qualified else f"{new.qualified} "
        return found.drift(DriftKind.GONE, fate.commit, f"it is now {what}in {new.path}")

    def _went_to_dependency(self, found: Occurrence, place: Place, commit: str) -> bool:
        """Return whether the subject of a removal names a dependency, as the document does: the code may live there."""
        words = set(_DEPENDENCY.findall(self.codebase.hop(commit).commit.subject))
        document = self.past.text(self.codebase.files[found.path])
        if not (words := {word for word in words if word in document and word not in self.claims.modules.packages}):
            return False
        folders = {"/".join(place.path.split("/")[:depth]) for depth in range(place.path.count("/") + 1)}
        paths = [posixpath.join(folder, name) for folder in sorted(folders) for name in _MANIFESTS]
        manifests = [self.past.text(blob) for _, blob in blobs_at(self.codebase.objects, commit, paths)]
        pinned = re.compile(rf"""[\s"'/:](?:{"|".join(words)})["']?[\s:=<>~]+["^~=v]*\d""")
        return any(map(pinned.search, manifests))

    def _left_file(self, claim: Claim, new: Place, commit: str) -> Drift:
        """Return the finding on a name that has moved out of the file that it is said to be in."""
        found, mentions = claim.found, claim.found.passage.mentions
        paths = [other for other in mentions if other.kind is MentionKind.PATH and other.target == claim.file]
        if len(paths) == 1 == sum(other.within == claim.file for other in mentions) and not paths[0].fragment:
            now = new.path if "/" in paths[0].written else new.path.rpartition("/")[2]
            reason = f"{claim.name} is now in {now}"
            return found._replace(mention=paths[0]).drift(DriftKind.RENAMED, commit, reason, now)
        return found.drift(DriftKind.GONE, commit, f"it is now in {new.path}")

    def _new_module(self, found: Occurrence) -> Drift | None:
        """Return the finding that renames an import's module, if all the names that it imports have gone there."""
        move = self._moves.get((found.path, found.mention))
        if move is None or (module := on_module(found)) is None:
            return None
        commit, now = move
        for other in found.passage.mentions:
            has_stayed = self._moves.get((found.path, other), ("", ""))[1] != now
            if has_stayed and other.within == found.mention.within:
                whole = on_module(found._replace(mention=other))
                if whole and whole.mention.line == module.mention.line:
                    return None
        return module.drift(DriftKind.RENAMED, commit, f"it is now {now}", now)


def _new_parts(claim: Claim, old: Place, new: Place) -> tuple[str, ...] | None:
    """Return the qualifiers and the name that stand to `new` as the claim's did to `old`, if any do."""
    parts = claim.parts
    if old.shape is Shape.KEY:
        before, after = key_path(old).split("."), key_path(new).split(".")
        return tuple(after if len(parts) == len(before) > 1 else after[-len(parts) :])
    renamed = (*parts[:-1], new.name)
    if claim._replace(parts=renamed).fits(new) or not parts[1:]:
        return renamed
    owners, new_owners = owners_of(old), owners_of(new)
    named = next(size for size in range(len(parts) - 1, -1, -1) if _ends_with(owners, parts[-1 - size : -1]))
    if is_member(old) and not named:
        # A variable may keep its name when its class gets another.
        return renamed if is_member(new) else None
    module = parts[: -1 - named]
    inside = (*(new_owners if named == len(owners) else new_owners[-named:] if named else ()), new.name)
    if fits(".".join([*module, *inside]), new):
        return (*module, *inside)
    module = respelled(module, old.path, new.path)
    return (*module, *inside) if module else None


def _ends_with(names: Sequence[str], ending: Sequence[str]) -> bool:
    return not ending or list(names[-len(ending) :]) == list(ending)
