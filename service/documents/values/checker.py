"""Finding what passages say of living code that the code no longer bears out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from ....anchors.documents.model import DocumentMention, Drift
from ....anchors.documents.values.claims import Claim, claims_in
from ....anchors.model import Shape
from ....core.code import CALLABLE_KINDS
from ....indexer.languages import language_of
from ..codebase import Codebase, File, Occurrence
from ..referents import Referent, is_aside, is_at, is_compound, is_product, likeliest, own_name, owners_of, referents_in
from .comparing import Comparer
from .constants import MOST_FILES, VALUE_KINDS, Constants, Site
from .vouching import VouchedCode, vouch_of

_SETS_DEFAULTS = re.compile(r"default|config|settings|options|schema|^new|init|^constructor", re.IGNORECASE)
# These files choose a value for one use, and do not give its default.
_DEPLOYMENT = re.compile(r"(?:^|/)\.[\w-]+/|compose[\w.-]*\.ya?ml$")
_MOST_NAMESAKES = 3


class _Suspect(NamedTuple):
    """A claim that today's code does not plainly bear out."""

    occurrence: Occurrence
    claim: Claim
    sites: list[Site]
    """Where the name has values, none of which is the stated one."""
    bodies: list[Referent]
    """The function that the name means, with its overloads, or else the class or the table of values."""


def check_values(codebase: Codebase, occurrences: Sequence[Occurrence]) -> Iterator[Drift]:
    """Yield the passages that state a value which has changed, or describe what a function no longer does."""
    constants = Constants(codebase)
    vouch = cache(partial(vouch_of, codebase))
    by_commit: dict[str, list[_Suspect]] = {}
    for suspect in _suspects(codebase, constants, occurrences):
        by_commit.setdefault(vouch(*suspect.occurrence[:2]).commit, []).append(suspect)
    by_commit.pop(codebase.commit, None)
    for commit, files in codebase.snapshots(by_commit):
        vouches = {vouch(*suspect.occurrence[:2]) for suspect in by_commit[commit]}
        pasts = {found: VouchedCode(codebase, found, files) for found in vouches}
        for found, claim, sites, bodies in by_commit[commit]:
            comparer = Comparer(codebase, constants, pasts[vouch(*found[:2])], found, claim)
            if finding := next(filter(None, map(comparer.compare_value, sites)), None) or comparer.compare_code(bodies):
                yield finding


def _suspects(codebase: Codebase, constants: Constants, occurrences: Sequence[Occurrence]) -> Iterator[_Suspect]:
    claims = [(found, claim) for found in occurrences if (claim := claims_in(found.passage).get(found.mention))]
    holders = codebase.holders({own_name(found.mention) for found, _ in claims})
    meanings = {(found.mention.target, found.mention.within): found.mention for found, _ in claims}
    meant = {key: _referents(codebase, mention, holders[own_name(mention)]) for key, mention in meanings.items()}
    for found, claim in claims:
        files, referents = holders[own_name(found.mention)], meant[found.mention.target, found.mention.within]
        has_value = not found.mention.is_called and any(said.is_sure for said in claim.values)
        sites = _sites(codebase, constants, found, claim, referents, files) if has_value else []
        if any(claim.states(value) for site in sites for given in constants.read(site) for value in given.values[:1]):
            sites = []
        bodies = _bodies(constants, claim, _named_nearby(found, referents) or referents)
        if sites or bodies:
            yield _Suspect(found, claim, sites, bodies)


def _referents(codebase: Codebase, mention: DocumentMention, files: list[File]) -> list[Referent]:
    """Return what a mention can mean today. Tests and examples count only if they are named, or alone have the name."""
    product = [file for file in files if is_product(file[0]) or (mention.within and is_at(file[0], mention.within))]
    if not product and len(files) <= _MOST_NAMESAKES:
        product = files
    return likeliest(mention, referents_in(codebase, mention, product))


def _sites(
    codebase: Codebase,
    constants: Constants,
    found: Occurrence,
    claim: Claim,
    referents: list[Referent],
    files: list[File],
) -> list[Site]:
    """Return the places of today whose value for a name the passage can be speaking of."""
    name, is_qualified = own_name(found.mention), "." in found.mention.target
    defined = [Site(at, name) for at in referents if at.place.kind in VALUE_KINDS]
    keys = [Site(at, name) for at in referents if at.place.shape is Shape.KEY]
    if not found.mention.within:
        is_default = "default" in f"{found.passage.text} {found.passage.lead_in}".lower()
        keys = [site for site in keys if not (is_default and _DEPLOYMENT.search(site.holder.place.path))]
        keys = [site for site in keys if not is_aside(site.holder.place.path)] if len(keys) <= _MOST_NAMESAKES else []
        if is_default and keys and _is_spelled_in(codebase, claim, files):
            keys = []
    own = [site for site in defined + keys if constants.has_value(site)]
    if own and (is_qualified or found.mention.within or (name.isupper() and own[0] in defined)):
        return own
    files = [file for file in files if language_of(file[0]) and not is_aside(file[0])]
    if len(files) > MOST_FILES:
        words, places = set[str]().union(*_contexts(found)) - {name}, codebase.definitions(files)
        files = [file for file in files if any(place.name in words for place in places[file])][:MOST_FILES]
    held = (entry for file in files for entry in constants.sites(name, file))
    defaults = [site for site, is_default in held if is_default or _SETS_DEFAULTS.search(site.holder.place.name)]
    sites = list(filter(constants.has_value, dict.fromkeys([*own, *defaults])))
    if nearby := _named_nearby(found, [site.holder for site in sites]):
        return [site for site in sites if site.holder in nearby]
    return sites if is_compound(name) or name.isupper() or (not is_qualified and len(sites) == 1) else []


def _is_spelled_in(codebase: Codebase, claim: Claim, files: list[File]) -> bool:
    """Return whether code that reads a key has the stated default, which the project's own file only overrides."""
    pattern = "|".join(rf"(?<![\w.]){re.escape(said.value.text)}(?![\w.])" for said in claim.values)
    code = [blob for path, blob in files if language_of(path) and not is_aside(path)]
    return any(re.search(pattern, codebase.text(blob)) for blob in code[:MOST_FILES])


def _bodies(constants: Constants, claim: Claim, referents: list[Referent]) -> list[Referent]:
    """Return the referents if they are forms of one definition, whose code has more to it than one value."""
    if len({(found.place.path, found.place.qualified) for found in referents}) != 1:
        return []
    place = referents[0].place
    if place.kind in VALUE_KINDS and (given := constants.read(Site(referents[0], place.name))):
        return referents if claim.values and len(given[0].values) > 1 else []
    is_claimed = place.kind in CALLABLE_KINDS or claim.values or claim.arguments
    return referents if place.shape is Shape.SYMBOL and is_claimed else []


def _contexts(found: Occurrence) -> list[set[str]]:
    """Return the words around a mention, the nearest first."""
    texts = (found.mention.target, found.passage.text, found.passage.lead_in, *reversed(found.passage.headings))
    return [set(re.findall(r"\w+", text)) for text in texts]


def _named_nearby(found: Occurrence, referents: Sequence[Referent]) -> list[Referent]:
    """Return the referents whose function or class is named by the nearest words that name any."""
    for words in _contexts(found) if referents else ():
        words.discard(own_name(found.mention))
        by_name = [at for at in referents if at.place.name in words]
        if named := by_name or [at for at in referents if words.intersection(owners_of(at.place)[-1:])]:
            return named
    return []
