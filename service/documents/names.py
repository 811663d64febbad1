"""Finding the symbols, keys and modules that a document names or imports, and that have since gone or been renamed."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from ...anchors.documents.excuses import is_excused
from ...anchors.documents.model import Drift, DriftKind, MentionKind
from ...anchors.model import Place, Shape
from ...anchors.parts.formats import reader_of
from ...core.code import CALLABLE_KINDS, SymbolKind
from ...indexer.languages import language_of
from ...indexer.selection import is_test
from ..staleness.following_tasks import blobs_at
from .codebase import Codebase, File, Occurrence
from .history import Revision
from .modules import Module, Modules, module_start, respelled, with_parts
from .past import Past, starts_of
from .referents import (
    Referent,
    can_define,
    fits,
    is_aside,
    is_at,
    is_compound,
    is_member,
    is_product,
    key_path,
    likeliest,
    loose,
    named_in,
    owners_of,
)
from .successors import Fate, Successors
from .survivors import MOST_HOLDERS, Survivors, wildcards

_MOST_NAMESAKES = 4
_REWRITES_FOLLOWED = 3
_MOST_LEFTOVERS = 5
_MOST_HOLDERS_OF_A_WORD = 8
# The keys of these files, and those below these tables, are other projects' names or a pipeline's own.
_FOREIGN_FILE = re.compile(
    r"(?:^|/)(?:\.(?!env)[^/]+/|\.(?:gitlab-ci|travis|pre-commit|goreleaser)|go\.mod$|[^/]*[.-]lock\b|azure-pipelines)"
)
_FOREIGN_KEY = re.compile(r"(?i)(?:dependenc(?:ies|y-groups)|overrides|resolutions|catalogs?|libraries|sources)\.")
_DEPENDENCY = re.compile(r"\b[a-z]\w+(?:-\w+)+")
_MANIFESTS = ("go.mod", "package.json", "pyproject.toml", "Cargo.toml", "composer.json", "build.gradle.kts")
_EXAMPLE_FOLDER = re.compile(r"(?:^|/)(?:example|sample|demo|test|bench)\w*/")
_OPTION = re.compile(r"(?<![\w-])--[a-z]")
_TEST_CASE = re.compile(r"(?i:test|bench|fuzz)|.*(?:Tests?|Spec|IT)$")


class Claim(NamedTuple):
    """A mention's claim that the project has a name."""

    found: Occurrence
    parts: tuple[str, ...]
    """The name after its qualifiers, without a package that a manifest declares."""
    module: Module | None = None
    """The module that it is said to be in, if that is the project's."""

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def file(self) -> str:
        """The file that it is said to be in."""
        return self.found.mention.within if self.found.mention.kind is MentionKind.NAME else ""

    @property
    def wording(self) -> str:
        """What shows that a version of its document has it."""
        words = re.findall(r"\w+", self.found.mention.written)[-2:]
        is_plain = words == [self.name] and not is_compound(self.name)
        return f"`{self.name}" if is_plain and f"`{self.name}" in self.found.passage.text else " ".join(words)

    @property
    def is_import(self) -> bool:
        return self.found.mention.kind is MentionKind.IMPORT

    def fits(self, place: Place) -> bool:
        if self.module and len(self.parts) == 1 and (is_member(place) or place.shape is Shape.KEY):
            return False
        parts = [part.replace("-", "_") for part in self.parts] if self.is_import else self.parts
        return fits(".".join(parts), place) and not (self.is_import and place.shape is Shape.KEY)


def check_names(codebase: Codebase, occurrences: Sequence[Occurrence]) -> Iterator[Drift]:
    """Yield a finding for each name or import that was the project's, and that today's code does not offer."""
    named = [found for found in occurrences if found.mention.kind in (MentionKind.NAME, MentionKind.IMPORT)]
    return _Checker(codebase).check(named) if named else iter(())


class _Checker:
    def __init__(self, codebase: Codebase) -> None:
        self.codebase = codebase
        self.modules = Modules(codebase, codebase.files)
        self.past = Past(codebase)
        self.successors = Successors(codebase, self.past)
        self.survivors = Survivors(codebase, self.past)
        self._today: dict[str, list[Referent]] = {}
        self._moves: dict[Occurrence, tuple[str, str]] = {}

    @cached_property
    def all_modules(self) -> Modules:
        """The modules that the project has ever had."""
        return Modules(self.codebase, {*self.codebase.files, *self.codebase.history.by_path})

    def check(self, occurrences: list[Occurrence]) -> Iterator[Drift]:
        claims = {found: list(self._claims(found)) for found in occurrences}
        self.survivors.look_for({part for listed in claims.values() for claim in listed for part in claim.parts})
        lost = {found: finding for found in occurrences if (finding := self._check_module(found))}
        claims = {found: listed for found, listed in claims.items() if found not in lost}
        doubted = [
            claim
            for found, listed in claims.items()
            if listed and self._is_doubted(listed[0]) and not is_excused(found.passage, found.mention)
            for claim in listed
            if self._is_doubted(claim)
        ]
        meant, findings = self._meant_last(self._meant(doubted)), dict[Occurrence, Drift | None]()
        self.survivors.prepare(found.place for listed in meant.values() for found in listed)
        for found, listed in claims.items():
            claim = next(filter(meant.get, listed), None)
            findings[found] = claim and self._judge(claim, meant[claim])
            if listed and listed[0].is_import and not findings[found]:
                findings[found] = self._check_export(listed[0])
        yield from lost.values()
        yield from (self._on_module(found) or finding for found, finding in findings.items() if finding)

    # What is claimed, and whether it stands today

    def _claims(self, found: Occurrence) -> Iterator[Claim]:
        """Yield the claim of a mention, and then that of the class which qualifies it."""
        mention = found.mention
        if mention.kind is MentionKind.IMPORT:
            module = self.modules.split(mention.within)
            is_own = module.package or self.modules.files(module) or self.all_modules.files(module)
            if mention.target and (is_own or len(module.parts) > 1):
                yield Claim(found, (*module.parts, mention.target), module if is_own else None)
            return
        parts = tuple(mention.target.split("."))
        if not all(parts):
            return
        module = Module(parts[0], ()) if parts[1:] and parts[0] in self.modules.packages else None
        parts = parts[1:] if module else parts
        yield Claim(found, parts, module)
        owner = re.match(rf"(.*\b{re.escape(parts[-2])})\W+\w+$", mention.written) if parts[1:] else None
        if owner and parts[-2][0].isupper():
            yield Claim(found.spelled(owner[1]), parts[:-1], module)

    def _named_today(self, name: str) -> list[Referent]:
        if name not in self._today:
            own = (file for file in self.survivors.holders(name) if not is_aside(file[0]))
            self._today[name] = named_in(self.codebase, name, own)
        return self._today[name]

    def _is_doubted(self, claim: Claim) -> bool:
        return not (self._is_everywhere(claim) or self._stands(claim))

    def _stands(self, claim: Claim) -> bool:
        if claim.file and self._has_left(claim):
            return False
        return any(claim.fits(found.place) for found in self._named_today(claim.name))

    def _is_everywhere(self, claim: Claim) -> bool:
        """Return whether a name is too widespread today to have only leftovers, which spares looking at its past."""
        if claim.module or claim.file or (claim.parts[1:] and claim.parts[-2][0].isupper()):
            return False
        holders = sum(not is_aside(path) for path, _ in self.survivors.holders(*claim.parts))
        return holders > (MOST_HOLDERS if is_compound(claim.name) else _MOST_HOLDERS_OF_A_WORD)

    def _has_left(self, claim: Claim) -> bool:
        """Return whether the file that a name is said to be in exists, and lacks it."""
        if any(is_at(path, claim.file) for path, _ in self.survivors.holders(claim.name)):
            return False
        name = "/" + claim.file.rpartition("/")[2]
        return any(is_at(path, claim.file) for path in self.codebase.code if f"/{path}".endswith(name))

    # What was meant

    def _meant(self, claims: list[Claim]) -> dict[Claim, list[Referent]]:
        """Return the definitions and keys that each claim meant when it was written."""
        if not claims:
            return {}
        found = self.past.origins({(claim.found.path, claim.wording) for claim in claims})
        origins = {claim: found[claim.found.path, claim.wording] for claim in claims}
        commits = {claim: origin.commit for claim, origin in origins.items()}
        meant = self._meant_at(commits)
        # Most of a project's past is that of its tests, so that is read only for the names that may be theirs.
        aside = {claim: commits[claim] for claim in claims if not meant[claim] and _may_be_aside(claim)}
        meant |= self._meant_at(aside, lambda path: can_define(path) and is_aside(path))
        unknown = [claim for claim in claims if not meant[claim] and self._is_telling(claim)]
        written = {claim: (claim.name, claim.found.path, origins[claim]) for claim in unknown}
        files = self.past.elsewhere(set(written.values())) if written else {}
        meant |= {claim: self._meant_in(claim, files[written[claim]]) for claim in unknown}
        return {claim: referents for claim, referents in meant.items() if referents}

    def _meant_at(
        self, commits: dict[Claim, str], keeps: Callable[[str], bool] = is_product
    ) -> dict[Claim, list[Referent]]:
        then = self.past.holders(((commit, claim.name) for claim, commit in commits.items()), keeps)
        return {claim: self._meant_in(claim, then[commit, claim.name]) for claim, commit in commits.items()}

    def _meant_last(self, meant: dict[Claim, list[Referent]]) -> dict[Claim, list[Referent]]:
        """Put in place of deleted referents the namesakes that outlived them, as a rewritten copy does."""
        latest = meant
        for _ in range(_REWRITES_FOLLOWED):
            # Those that one commit took away come together, so that it is read once.
            for referent in sorted({found for listed in latest.values() for found in listed}, key=self._lost_at):
                self.successors.fate(referent)
            ends = {}
            for claim, referents in latest.items():
                fates = [fate for fate in map(self.successors.fate, referents) if fate and fate.place is None]
                if len(fates) == len(referents):
                    ends[claim] = min(fate.losses[-1][1] for fate in fates).commit
            latest = {claim: referents for claim, referents in self._meant_at(ends).items() if referents}
            meant = meant | latest
        return meant

    def _lost_at(self, referent: Referent) -> tuple[int, str, str]:
        loss = self.successors.loss(referent.place)
        return -loss.age if loss else 0, referent.place.path, referent.place.qualified

    def _is_telling(self, claim: Claim) -> bool:
        """Return whether a name is too unusual for the project to have had it by chance, at whatever time."""
        mention, holders = claim.found.mention, self.survivors.holders(claim.name)
        is_rare = sum(not is_test(path) for path, _ in holders) <= _MOST_LEFTOVERS
        is_code = mention.is_code or mention.is_called or "_" in claim.name
        is_particular = is_compound(claim.name) or claim.module or (claim.parts[1:] and claim.parts[-2][0].isupper())
        return bool(is_rare and is_code and is_particular) and not self._named_today(claim.name)

    def _meant_in(self, claim: Claim, files: list[File]) -> list[Referent]:
        name = claim.name
        named = [found for file in files if _may_mean(claim, file[0]) for found in self.past.named(name, file)]
        fitting = [found for found in named if claim.fits(found.place) or self._is_instance(claim, found.place)]
        if claim.module and not claim.module.package:
            fitting = [found for found in fitting if self.all_modules.contains(claim.module, found.place.path)]
        # What a cluster is told is in another project's terms.
        fitting = [at for at in fitting if claim.file or "apiVersion:" not in self.past.text(at.blob)[:2_000]]
        fitting = likeliest(claim.found.mention, [found for found in fitting if _is_meant(claim, found.place)])
        distinct = {(found.place.path, found.place.qualified): found for found in fitting}
        is_common = len(distinct) > _MOST_NAMESAKES and not is_compound(name)
        return [] if is_common else list(distinct.values())[:_MOST_NAMESAKES]

    def _is_instance(self, claim: Claim, place: Place) -> bool:
        """Return whether a member's qualifier is a variable that is called after part of its class's name."""
        if len(claim.parts) != 2 or claim.module or not (is_member(place) and is_compound(claim.name)):
            return False
        return claim.parts[0][0].islower() and loose(claim.parts[0]) in loose("".join(owners_of(place)[-1:]))

    # What became of it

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
        named = self._named_today(claim.name)
        if is_aside(place.path):
            named = named_in(self.codebase, claim.name, survivors.holders(claim.name))
        namesakes = [found.place for found in named]
        if any(map(claim.fits, namesakes)):
            return not (claim.file and is_at(place.path, claim.file) and self._has_left(claim))
        if place.shape is Shape.KEY:
            return survivors.is_read(claim.parts)
        if not (mention.is_code or mention.is_called or "_" in claim.name or claim.parts[1:]):
            # It may be a product's name, as GitHub is.
            return any(not is_aside(path) for path, _ in survivors.holders(claim.name)) or survivors.offers(place, loss)
        if claim.parts[1:] and owners_of(place)[-1:] == [claim.parts[-2]]:
            if survivors.is_alias(place, loss):
                return bool(namesakes) or survivors.offers(place, loss)
            return survivors.owner_offers(place, loss)
        if namesakes and claim.parts[1:] and not is_member(place):
            inside = replace(place, qualified=place.name)
            files = [file for file in survivors.holders(claim.name) if claim.fits(replace(inside, path=file[0]))]
            return survivors.offers(place, loss, files) or self._may_export(claim, place)
        return survivors.offers(place, loss)

    def _may_export(self, claim: Claim, place: Place) -> bool:
        """Return whether a name that has moved may still be in its module, which takes in others or is declared."""
        paths = [place.path, *(self.modules.entries(claim.module) if claim.module else ())]
        today = [self.codebase.source(path, self.codebase.files[path]) for path in paths if path in self.codebase.code]
        declared = re.compile(rf"^(?:package|namespace) {re.escape('.'.join(claim.parts[:-1]))}\b(?!\.)", re.MULTILINE)
        defining = (self.past.text(found.blob) for found in self._named_today(claim.name))
        return any(map(wildcards, today)) or any(map(declared.search, defining))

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
                self._moves[found] = fate.commit, module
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
        if not (words := {word for word in words if word in document and word not in self.modules.packages}):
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

    # Modules

    def _check_module(self, found: Occurrence) -> Drift | None:
        """Return the finding on a mention whose module has gone or moved."""
        mention = found.mention
        is_import = mention.kind is MentionKind.IMPORT
        written = mention.within if is_import else mention.written
        module = self.modules.split(mention.within if is_import else mention.target)
        if len(module.parts) + bool(module.package) < 2 - is_import or written.startswith("."):
            return None
        if self.modules.exists(module) or (not is_import and self._stands(Claim(found, module.parts))):
            return None
        if self.all_modules.exists(module) or not (moved := self.all_modules.moved(module)):
            return None
        commit, old, new = moved
        if self._is_other_than_module(found, module, commit):
            return None
        if is_import and mention.target:
            start = module_start(found)
            if not new or not start or not any(starts_of(mention.target, self.past.text(self.codebase.files[new]))):
                return None
            found = found._replace(mention=replace(mention, written=written, line=start[0], column=start[1]))
        parts = respelled(module.parts, old, new) if new else None
        if parts and (now := with_parts(written, module.parts, parts)):
            return found.drift(DriftKind.RENAMED, commit, f"it is now {now}", now)
        return found.drift(DriftKind.GONE, commit, f"it moved to {new}" if new else f"the module {old} was deleted")

    def _is_other_than_module(self, found: Occurrence, module: Module, commit: str) -> bool:
        """Return whether the name of a lost module is also a dependency's, an attribute's or a string's."""
        name = found.mention.within if found.mention.kind is MentionKind.IMPORT else found.mention.target
        if len(module.parts) == 1 and not module.package:
            ages = self.codebase.history.ages
            return ages[commit] >= ages[self.codebase.origin(found.path, name).commit]
        outer = Module(module.package, module.parts[:-1])
        above = {*self.modules.entries(outer)} if "/" not in name else set[str]()
        bound = re.compile(rf"(?:\bas|\bimport|\bdef|\bclass|^|,) ?{re.escape(module.parts[-1])}\b(?!\.)", re.MULTILINE)
        for path, blob in self.survivors.holders(module.parts[-1]):
            text = self.past.text(blob) if language_of(path) and not is_aside(path) else ""
            is_string = found.mention.kind is MentionKind.NAME and re.search(rf"""["']{re.escape(name)}["']""", text)
            if is_string or (path in above and bound.search(text)):
                return True
        return False

    def _check_export(self, claim: Claim) -> Drift | None:
        """Return the finding on an imported name that its module used to hand out, and no longer holds."""
        if claim.module is None:
            return None
        codebase, name = self.codebase, claim.name
        entries = [path for path in self.modules.entries(claim.module) if path in codebase.code]
        holders = dict(self.survivors.holders(name))
        if len(entries) != 1 or entries[0] in holders:
            return None
        today = codebase.source(entries[0], codebase.files[entries[0]])
        inner = Module(claim.module.package, (*claim.module.parts, name))
        is_open = wildcards(today) or "__getattr__" in today.text or today.is_damaged
        if is_open or self.modules.exists(inner) or _shares_folder(today.path):
            return None
        loss = codebase.history.loss(today.path, lambda blob: self._binds(today.path, blob, name))
        if loss is None:
            return None
        homes = {found.place.path for found in self._named_today(name)}
        where = f", and it is in {min(homes)}" if len(homes) == 1 else ""
        return claim.found.drift(DriftKind.GONE, loss.commit, f"{claim.found.mention.within} no longer has it{where}")

    def _binds(self, path: str, blob: str, name: str) -> bool:
        if not any(starts_of(name, self.past.text(blob))):
            return False
        scopes = self.codebase.source(path, blob).facts.scopes[:1]
        return any(bound.rpartition(">")[2] == name for scope in scopes for bound in scope.names)

    def _on_module(self, found: Occurrence) -> Drift | None:
        """Return the finding that renames an import's module, if all the names that it imports have gone there."""
        if found not in self._moves or not (start := module_start(found)):
            return None
        commit, now = self._moves[found]
        others = (found._replace(mention=mention) for mention in found.passage.mentions)
        if any(self._moves.get(other, "  ")[1] != now for other in others if module_start(other) == start):
            return None
        mention = replace(found.mention, written=found.mention.within, line=start[0], column=start[1])
        return found._replace(mention=mention).drift(DriftKind.RENAMED, commit, f"it is now {now}", now)


def _shares_folder(path: str) -> bool:
    language = language_of(path)
    return language is None or language.global_names


def _may_be_aside(claim: Claim) -> bool:
    """Return whether a name may be that of a test case, or of something in an example that its document describes."""
    is_nearby = _EXAMPLE_FOLDER.search(claim.found.path)
    return is_aside(claim.file) or (is_compound(claim.name) and bool(is_nearby or _TEST_CASE.match(claim.name)))


def _may_mean(claim: Claim, path: str) -> bool:
    """Return whether a mention may speak of something in a file, going by its path."""
    name, document = claim.name, claim.found.path
    if claim.file and is_at(path, claim.file):
        return True
    if reader_of(path):
        is_particular = bool(claim.parts[1:]) or is_compound(name)
        return is_particular and not (claim.is_import or is_aside(path) or _FOREIGN_FILE.search(path))
    if is_aside(path):
        is_beside = path.startswith(document.rpartition("/")[0] + "/") and claim.found.mention.is_code
        return bool(is_beside or (is_test(path) and _TEST_CASE.match(name)))
    return True


def _is_meant(claim: Claim, place: Place) -> bool:
    """Return whether a mention is likely to speak of a definition or a key that it fits, and not by chance."""
    mention, name = claim.found.mention, claim.name
    if claim.is_import and claim.module is None:
        return tuple(owners_of(place)) == claim.parts[:-1] or mention.within.startswith("../")
    if claim.file and is_at(place.path, claim.file):
        return True
    if place.shape is Shape.KEY:
        return not _FOREIGN_KEY.search(place.qualified)
    if claim.parts[1:] or claim.module or is_compound(name):
        return True
    if is_member(place) or place.kind is SymbolKind.NAMESPACE:
        return place.kind is SymbolKind.METHOD
    if name.isupper() and (f"`{name}" not in claim.found.passage.text or _OPTION.search(claim.found.passage.text)):
        return False  # It may stand for an option's value.
    return place.kind in CALLABLE_KINDS or mention.is_called or name[0].isupper()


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
