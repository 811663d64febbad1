"""Which definitions and keys a doubted claim meant when it was written. A match by chance does not count."""

from __future__ import annotations

import re
from collections.abc import Callable

from ....anchors.model import Place, Shape
from ....anchors.parts.formats import reader_of
from ....core.code import CALLABLE_KINDS, SymbolKind
from ....indexer.selection import is_test
from ..codebase import File
from ..referents import (
    Referent,
    can_define,
    is_aside,
    is_at,
    is_compound,
    is_member,
    is_product,
    likeliest,
    loose,
    owners_of,
)
from .claims import Claim, Claims
from .past import Past
from .successors import Successors

_MOST_NAMESAKES = 4
_REWRITES_FOLLOWED = 3
_MOST_LEFTOVERS = 5
# The keys of these files, and those below these tables, are other projects' names or a pipeline's own.
_FOREIGN_FILE = re.compile(
    r"(?:^|/)(?:\.(?!env)[^/]+/|\.(?:gitlab-ci|travis|pre-commit|goreleaser)|go\.mod$|[^/]*[.-]lock\b|azure-pipelines"
    r"|mkdocs\b|_toc\.|(?:docs|mint|sidebars)\.json)"
)
_FOREIGN_KEY = re.compile(r"(?i)(?:dependenc(?:ies|y-groups)|overrides|resolutions|catalogs?|libraries|sources)\.")
_SETTINGS_FILE = re.compile(r"(?:conf(?:ig)?s?|settings|defaults|application|\.env)\b[^/]*(?:/[^/]+)?$")
_SETTING = re.compile(r"(?i)\b(?:set|settings?|keys?|options?|config\w*|defaults?)\b")
_EXAMPLE_FOLDER = re.compile(r"(?:^|/)(?:example|sample|demo|test|bench)\w*/")
_OPTION = re.compile(r"(?<![\w-])--[a-z]")
_TEST_CASE = re.compile(r"(?i:test|bench|fuzz)|.*(?:Tests?|Spec|IT)$")


class Resolver:
    """The search for referents in the past."""

    def __init__(self, claims: Claims, past: Past, successors: Successors) -> None:
        self.claims, self.past, self.successors = claims, past, successors

    def referents(self, claims: list[Claim]) -> dict[Claim, list[Referent]]:
        """Return the definitions and keys that each claim meant, for those that meant any."""
        return self._meant_last(self._meant(claims)) if claims else {}

    def _meant(self, claims: list[Claim]) -> dict[Claim, list[Referent]]:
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
        is_rare = sum(not is_test(path) for path, _ in self.claims.survivors.holders(claim.name)) <= _MOST_LEFTOVERS
        is_particular = is_compound(claim.name) or claim.has_owner
        return is_rare and claim.is_code and is_particular and not self.claims.named_today(claim.name)

    def _meant_in(self, claim: Claim, files: list[File]) -> list[Referent]:
        name = claim.name
        files = [file for file in files if _may_mean(claim, file[0]) and self._may_qualify(claim, file)]
        named = [found for file in files for found in self.past.named(name, file)]
        fitting = [found for found in named if claim.fits(found.place) or self._is_member_of(claim, found.place)]
        if claim.module and not claim.module.package:
            fitting = [found for found in fitting if self.claims.all_modules.contains(claim.module, found.place.path)]
        # What a cluster is told is in another project's terms.
        fitting = [at for at in fitting if claim.file or "apiVersion:" not in self.past.text(at.blob)[:2_000]]
        fitting = likeliest(claim.found.mention, [found for found in fitting if _is_meant(claim, found.place)])
        fitting = [found for found in fitting if found.place.shape is not Shape.KEY] or fitting
        distinct = {(found.place.path, found.place.qualified): found for found in fitting}
        is_common = len(distinct) > _MOST_NAMESAKES and not is_compound(name)
        return [] if is_common else list(distinct.values())[:_MOST_NAMESAKES]

    def _may_qualify(self, claim: Claim, file: File) -> bool:
        """Return whether a file's path or text has a claim's qualifier, if it needs to. This spares parsing."""
        qualifier = "".join(claim.parts[-2:-1])
        if qualifier[:1].isupper() and not self.claims.named_today(claim.name) and self.claims.named_today(qualifier):
            return True  # The member may have been inherited.
        return not qualifier or loose(qualifier) in loose(file[0] + self.past.text(file[1]))

    def _is_member_of(self, claim: Claim, place: Place) -> bool:
        """Return whether a member's qualifier is a subclass, or a variable called after part of its class's name."""
        if not claim.parts[1:] or not is_member(place):
            return False
        qualifier, owner = claim.parts[-2], "".join(owners_of(place)[-1:])
        if qualifier[0].isupper():
            return not self.claims.named_today(claim.name) and self.claims.survivors.inherits(qualifier, owner)
        return not claim.module and is_compound(claim.name) and loose(qualifier) in loose(owner)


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
        is_setting = _SETTINGS_FILE.search(path) or ("/" not in path and _SETTING.search(claim.found.passage.text))
        is_particular = bool(claim.parts[1:] or is_setting) or is_compound(name)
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
    if name.isupper():
        # It may stand for an option's value.
        return f"`{name}" in claim.found.passage.text and not _OPTION.search(claim.found.passage.text)
    if place.kind not in CALLABLE_KINDS and place.path.endswith("sh"):
        return False  # A script's variables are all global.
    return place.kind not in (SymbolKind.FIELD, SymbolKind.CONSTRUCTOR, SymbolKind.NAMESPACE)
