"""Checking what a note says of callers and implementations against the graph.

Only breaches that are new since the vouch are raised. So a claim whose subject is a guess has one breach for all its
callers: if it was untrue from the start, no further caller raises it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ....anchors.concern.terms import stems_of
from ....anchors.context.claims import Claim, Extent, Party, Quantity, Relation, read_claims
from ....anchors.model import Contradiction, Place, Shape
from ....core import limits
from ....core.code import CALLABLE_KINDS, TYPE_KINDS, EdgeKind, Symbol, SymbolKind
from ....core.errors import Ambiguous, InvalidInput, LimitExceeded, NotFound
from ....graph.queries.hierarchy import descendants, implementations, members
from ....graph.queries.impact import is_test
from ....graph.queries.symbols import all_forms, canonical, find_symbol
from ....graph.queries.uses import CALLING, DOUBT, RUNNING, SURE, Via, walk_uses
from ....graph.store.view import GraphView, innermost_first

# How many calls away a forbidden caller is looked for.
_DEPTH = 3
_SEPARATOR = re.compile(r"[./\\:#]+")
# On a receiver of unknown type, a call of one of these is most likely a library's.
_LIBRARY_METHODS = frozenset(
    "add append apply call clear clone close contains copy count decode delete encode equals extend filter find flush "
    "format get has index insert items join keys len length lock map match next open parse pop push put read remove "
    "replace run send set size sort split start string strip tostring unlock update values wait write".split()
)


class Breach(NamedTuple):
    """A call or an implementation that a note's words rule out, or one that they require and the code lacks."""

    name: str
    """What tells it from the note's other breaches. It holds no line number, and none of the note's words."""
    path: str
    line: int
    contradiction: Contradiction
    certain: bool


class _Reading(NamedTuple):
    """A claim with the code that it is about."""

    claim: Claim
    subjects: list[Symbol]
    anchor: Symbol
    """The symbol that "this" and "here" mean."""
    guessed: bool = False
    """Whether the subject may be something else, such as a parameter that an earlier sentence spoke of."""


class _User(NamedTuple):
    """A caller, user or implementation of a claim's subject."""

    symbol: Symbol
    line: int
    verb: str
    certain: bool


def symbol_at(graph: GraphView, place: Place) -> Symbol | None:
    """Return the symbol that an anchor's claims speak of. For some lines, that is what holds them."""
    if place.shape is Shape.SYMBOL:
        return graph.symbol(place.symbol_id)
    if place.shape is Shape.LINES:
        around = (s for s in graph.symbols(place.path) if s.start_line <= place.line and place.end_line <= s.end_line)
        return min(around, key=innermost_first, default=None)
    return graph.symbol(place.path) if place.shape is Shape.FILE else None


def claimed_names(graph: GraphView, symbol: Symbol, text: str, anchored: Sequence[Symbol] = ()) -> set[str]:
    """Return the own names of the symbols whose definitions and uses decide the claims in a note on `symbol`."""
    names: set[str] = set()
    for reading in _readings(graph, symbol, text, anchored):
        claim = reading.claim
        names |= {subject.name for subject in reading.subjects}
        names |= {_parts(party.name)[-1] for party in claim.parties if party.name}
        if claim.relation in (Relation.IMPLEMENTATION, Relation.SUBCLASS):
            # A type may implement an interface just by having its methods.
            interfaces = [subject for subject in reading.subjects if subject.kind is SymbolKind.INTERFACE]
            names |= {member.name for interface in interfaces for member in members(graph, interface)}
            names |= {user.symbol.name for user in _users(graph, reading)}
        elif _reaches_far(claim):
            uses = walk_uses(graph, reading.subjects, CALLING, _DEPTH - 1, SURE).uses
            names.update(graph.origin(use.edge).name for use in uses[: limits.ANCHOR_USES])
    return names


def breaches(graph: GraphView, symbol: Symbol, text: str, anchored: Sequence[Symbol] = ()) -> list[Breach]:
    """Return what the graph holds against the claims in a note on `symbol`, certain breaches first.

    `anchored` lists the symbols of all the note's anchors. Each claim then belongs to one of them: its subject, if that
    is among them.
    """
    found: dict[str, Breach] = {}
    every = (breach for reading in _readings(graph, symbol, text, anchored) for breach in _check(graph, reading))
    for breach in sorted(every, key=lambda breach: not breach.certain):
        found.setdefault(breach.name, breach)
    return list(found.values())


def _readings(graph: GraphView, symbol: Symbol, text: str, anchored: Sequence[Symbol]) -> Iterator[_Reading]:
    """Yield the note's claims that belong to the anchor on `symbol`."""
    if not (claims := read_claims(text)):
        return
    symbol = canonical(graph, symbol)
    anchors = list(dict.fromkeys([*(canonical(graph, other) for other in anchored), symbol]))
    # A note that names none of its anchors speaks of each of them.
    unnamed = [anchor for anchor in anchors if anchor.name not in text]
    own = symbol if symbol in unnamed and anchors[0] in unnamed else anchors[0]
    for claim in claims:
        if reading := _reading(graph, _with_known_parties(graph, claim, own), own, anchors):
            involved = [anchor for anchor in anchors if anchor in reading.subjects]
            involved += [anchor for anchor in (own, *anchors) if _is_party(reading.claim, anchor, own)]
            if symbol == (involved or anchors)[0]:
                yield reading


def _with_known_parties(graph: GraphView, claim: Claim, own: Symbol) -> Claim:
    """Narrow a loose claim's parties to the words that name code. If it rules out none, any new user is a doubt."""
    if not claim.is_loose:
        return claim
    others = (party for party in claim.parties if claim.subject or not _is_called(own, party.name))
    parties = tuple(party for party in others if "/" in party.name or graph.named(_parts(party.name)[-1]))
    if claim.subject and not parties and not _is_called(own, claim.subject) and claim.quantity is Quantity.NEVER:
        parties = (Party(""),)
    return claim._replace(parties=parties, quantity=claim.quantity if parties else Quantity.ONLY)


def _reading(graph: GraphView, claim: Claim, own: Symbol, anchors: Sequence[Symbol]) -> _Reading | None:
    """Work out what the claim is about. `own` is the anchor that the note speaks of where it names none."""
    if claim.subject:
        if subjects := _find(graph, claim.subject, anchors):
            return _Reading(claim, subjects, own)
        # The anchored code may have been renamed since, which shows if the claim's parties still use it.
        renamed = _Reading(claim._replace(hedged=True), [own], own, guessed=True)
        is_supported = (
            claim.quantity is Quantity.ONLY
            and not claim.is_loose
            and any(
                party.name and _covers(graph, party, user.symbol, own)
                for user in _users(graph, renamed)
                for party in claim.parties
            )
        )
        return renamed if is_supported else None
    topics = _find(graph, claim.topic, anchors) if claim.topic else []
    others = [other for other in (*topics, own, *anchors) if not _is_party(claim, other, own)]
    if claim.relation in (Relation.IMPLEMENTATION, Relation.SUBCLASS) and _is_party(claim, own, own):
        # "The only implementation" leaves out of what.
        kinds = (EdgeKind.INHERITS, EdgeKind.OVERRIDES)
        bases = [graph.symbol(edge.target) for edge in graph.edges_from(own) if edge.kind in kinds and edge.certain]
        if found := [base for base in bases if base]:
            return _Reading(claim, [base for base in found if base in anchors] or found, own, len(found) > 1)
    return _Reading(claim, others[:1], own, not claim.opens_note) if others else None


def _is_party(claim: Claim, symbol: Symbol, own: Symbol) -> bool:
    return any(
        _is_called(symbol, party.name) if party.name else party == Party("") and symbol == own
        for party in claim.parties
    )


def _find(graph: GraphView, name: str, anchors: Sequence[Symbol]) -> list[Symbol]:
    """Return the symbol that a note means by `name`, with its overloads. Of several, the anchors' own is meant."""
    if own := [anchor for anchor in anchors if _is_called(anchor, name)]:
        return own
    if any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", anchor.signature.partition("(")[2]) for anchor in anchors):
        return []  # It is a parameter.
    if not graph.named(_parts(name)[-1]):
        return []  # A failed look-up would search for near names.
    with suppress(NotFound, InvalidInput, LimitExceeded):
        try:
            found = [canonical(graph, find_symbol(graph, name))]
        except Ambiguous:
            found = [symbol for symbol in graph.named(_parts(name)[-1]) if _is_called(symbol, name)]
            used = {edge.target for anchor in anchors for edge in graph.edges_from(anchor) if edge.certain}
            near = [symbol for symbol in found if any(symbol.path == anchor.path for anchor in anchors)]
            found = [symbol for symbol in found if symbol.id in used] or near or found
        if len({symbol.qualified for symbol in found}) == 1 and found[0].kind is not SymbolKind.FILE:
            return found
    return []


def _check(graph: GraphView, reading: _Reading) -> Iterator[Breach]:
    claim, subject = reading.claim, reading.subjects[0]
    users = _users(graph, reading)
    covered = {party: [u for u in users if _covers(graph, party, u.symbol, reading.anchor)] for party in claim.parties}
    inside = {user for group in covered.values() for user in group}
    key = f"{claim.quantity} {claim.relation}" + ("" if subject == reading.anchor else f" {subject.qualified}")
    named = [party for party in claim.parties if party.extent is not Extent.TESTS]
    known = {party: _find(graph, party.name, [subject]) if party.name else [reading.anchor] for party in named}
    speaks_of_tests = claim.counts_tests or any(is_test(graph, user.symbol) for user in inside)
    if claim.quantity is Quantity.NEVER:
        wrong, is_understood, each = [user for user in users if user in inside], True, not reading.guessed
    else:
        wrong = [user for user in users if user not in inside]
        is_understood = all(covered[party] or known[party] or not party.name for party in named)
        each = (bool(inside) or not reading.guessed) and len(wrong) <= limits.ANCHOR_USES
    if claim.quantity is Quantity.ONE:
        counted = [user for user in wrong if user.certain and (speaks_of_tests or not is_test(graph, user.symbol))]
        wrong, each = counted if len({user.symbol for user in counted}) > 1 else [], False
        wrong = [user._replace(verb=f"and {wrong[0].symbol.qualified} each {user.verb}") for user in wrong[-1:]]
    for user in wrong:
        who = user.symbol.qualified if user.symbol.kind is not SymbolKind.FILE else user.symbol.path
        is_excused = is_test(graph, user.symbol) and not speaks_of_tests and not is_test(graph, subject)
        if is_excused and claim.is_loose:
            continue
        name = "in a test" if is_excused else f"by {who}" if each else "surely" if user.certain else "perhaps"
        certain = user.certain and is_understood and not (claim.hedged or is_excused)
        instead = f"{who} {user.verb} {subject.qualified} ({user.symbol.path}:{user.line})"
        yield Breach(f"{key} {name}", user.symbol.path, user.line, Contradiction(claim.said, instead=instead), certain)
    if claim.quantity is Quantity.ONLY and not claim.hedged:
        for number, party in enumerate(named):
            if not covered[party]:
                at = (known[party] or [subject])[0]
                instead = f"{party.name or at.qualified} no longer {claim.relation} {subject.qualified}"
                contradiction = Contradiction(claim.said, instead=instead)
                yield Breach(f"{key} lacks {number}", at.path, at.line, contradiction, certain=False)


def _users(graph: GraphView, reading: _Reading) -> list[_User]:
    """Return what has the claim's relation to its subject, apart from the subject itself."""
    claim, subjects = reading.claim, reading.subjects
    if claim.relation in (Relation.IMPLEMENTATION, Relation.SUBCLASS):
        return [user for subject in subjects for user in _subtypes(graph, subject, claim.relation)]
    is_callable = subjects[0].kind in CALLABLE_KINDS
    is_call = claim.relation is Relation.CALL and (is_callable or subjects[0].kind in TYPE_KINDS)
    uses = walk_uses(graph, subjects, CALLING if is_call and not is_callable else RUNNING).uses
    if _reaches_far(claim):
        uses += [use for use in walk_uses(graph, subjects, CALLING, _DEPTH, SURE).uses if use.depth > 1]
    forms = [form for subject in subjects for form in all_forms(graph, subject)]
    found = []
    for use in uses:
        user = graph.origin(use.edge)
        is_common = use.via is Via.NAME and use.used.name.lower() in _LIBRARY_METHODS
        is_noise = is_common and not _is_handed(user, use.used)
        if not is_noise and not any(_is_within(user, form) for form in forms):
            is_sure, calls = DOUBT[use.via] == SURE, use.edge.kind in CALLING
            verb = ("calls" if calls else "uses") if is_sure else ("may call" if calls else "may use")
            verb = f"calls {use.used.qualified}, which leads to" if use.depth > 1 else verb
            found.append(_User(user, use.edge.line, verb, is_sure and use.depth == 1 and (calls or not is_call)))
    return found


def _is_handed(user: Symbol, method: Symbol) -> bool:
    """Return whether a parameter of `user` is named after the method's class, as `db` is for `Db.flush`."""
    owner = set(stems_of(" ".join(_parts(method.qualified)[-2:-1])))
    return not owner.isdisjoint(stems_of(user.signature.partition("(")[2]))


def _subtypes(graph: GraphView, subject: Symbol, relation: Relation) -> Iterator[_User]:
    is_subclass = relation is Relation.SUBCLASS
    for below in (descendants if is_subclass else implementations)(graph, subject):
        if is_subclass or below.symbol.kind is not SymbolKind.INTERFACE:
            # What extends an implementation may or may not be counted as another.
            is_direct = below.depth < 2 or below.of.kind is SymbolKind.INTERFACE
            yield _User(below.symbol, below.symbol.line, relation, is_direct)


def _reaches_far(claim: Claim) -> bool:
    """Return whether the claim also rules out calls by way of other functions."""
    is_on_tests = any(party.extent is Extent.TESTS for party in claim.parties)
    return claim.quantity is Quantity.NEVER and claim.relation is Relation.CALL and not (claim.direct or is_on_tests)


def _covers(graph: GraphView, party: Party, user: Symbol, anchor: Symbol) -> bool:
    """Return whether `user` is the party, or lies inside it."""
    if party.extent is Extent.TESTS:
        return is_test(graph, user)
    if not party.name:
        if party.extent is Extent.FILE:
            return user.path == anchor.path
        if party.extent is Extent.FOLDER:
            return user.path.startswith(anchor.path[: anchor.path.rfind("/") + 1])
        if party.extent is Extent.CLASS and anchor.kind not in TYPE_KINDS:
            owner = _parts(anchor.qualified)[:-1]
            return bool(owner) and _parts(user.qualified)[: len(owner)] == owner
        return _is_within(user, anchor)
    wanted = _parts(party.name)
    own = [] if user.kind is SymbolKind.FILE else _parts(user.qualified)
    if any(_is_spelled(wanted, user.path, own[: count + 1]) for count in range(len(own))):
        return True
    if party.extent in (Extent.ANY, Extent.CLASS) and "/" not in party.name and graph.named(party.name):
        return False  # A definition of that name hides a file or a folder.
    around = "/".join(["", *_parts(user.path), *own, ""]).lower()
    return "/".join(["", *wanted, ""]).lower() in around


def _is_within(inner: Symbol, outer: Symbol) -> bool:
    """Return whether `inner` is `outer` or a part of it. A type's methods may stand in other files."""
    is_near = inner.path == outer.path or (
        outer.kind in TYPE_KINDS and inner.kind in CALLABLE_KINDS and inner.parent in ("", inner.path)
    )
    owner = _parts(outer.qualified)
    return is_near and _parts(inner.qualified)[: len(owner)] == owner


def _is_called(symbol: Symbol, name: str) -> bool:
    return _is_spelled(_parts(name), symbol.path, _parts(symbol.qualified))


def _is_spelled(wanted: list[str], path: str, qualified: list[str]) -> bool:
    """Return whether `wanted` ends in a definition's own name, after some of its folders, its file and its owners."""
    outer = iter([*_parts(path), *qualified[:-1]])
    return wanted[-1] == qualified[-1] and all(part in outer for part in wanted[:-1])


def _parts(name: str) -> list[str]:
    return _SEPARATOR.split(name.strip("./\\:#"))
