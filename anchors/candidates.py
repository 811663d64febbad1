"""Choosing and comparing the candidates for a definition's successor."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from heapq import nlargest
from itertools import product

from .local_names import LOCAL
from .similarity import is_term, sequence_similarity, similarity
from .source_files import CONTAINER_KINDS, Unit

MOST_COMPARED = 50
_SHORTLIST = 8
_SAME_CLASS = 0.75
_SAME_OUTLINE = 0.4
# A forwarder may make one call to reach the new owner, and one to the code.
_FORWARDER_CALLS = 2
_CONTROL = frozenset(("if", "for", "while", "loop", "try", "with", "switch", "match", "?"))


def shortlisted(old_units: list[Unit], new_units: list[Unit]) -> Iterator[tuple[Unit, Unit]]:
    """Pair each old definition with the new ones that share its name, its code, or the most of its rarer words."""
    families = {old.family for old in old_units}
    new_units = [new for new in new_units if new.family in families]
    if len(new_units) <= _SHORTLIST:
        yield from (pair for pair in product(old_units, new_units) if _may_succeed(*pair))
        return
    holding: dict[object, list[Unit]] = {}
    for new in new_units:
        for key in _keys(new):
            holding.setdefault(key, []).append(new)
    for old in old_units:
        weights: dict[Unit, float] = {}
        for key in _keys(old):
            if len(holders := holding.get(key, ())) <= MOST_COMPARED:
                for new in holders:
                    weights[new] = weights.get(new, 0) + (1 if isinstance(key, str) else 100) / len(holders)
        fitting = [new for new in weights if _may_succeed(old, new)]
        yield from ((old, new) for new in nlargest(_SHORTLIST, fitting, key=weights.__getitem__))


def _may_succeed(old: Unit, new: Unit) -> bool:
    return old.family == new.family and old.file.rules is new.file.rules


def _keys(unit: Unit) -> Iterable[object]:
    if unit.kind in CONTAINER_KINDS and unit.members:
        return [(unit.name,), *{member.name: None for member in unit.members}]
    # As a string, the outline weighs no more than one word.
    outline = [str(_outline(unit))] if unit.profile.loops else []
    return [(unit.name,), unit.profile.fingerprint, *unit.profile.terms, *outline]


def same_text(old: Unit, new: Unit) -> bool:
    return old.text == new.text


def unchanged(old: Unit, new: Unit) -> bool:
    """Return whether the two have the same code under any name, or are much the same class with the same members."""
    if old.kind in CONTAINER_KINDS and old.members:
        # Reading a whole class is costly, and its members' names are evidence enough.
        return [member.name for member in old.members] == [member.name for member in new.members] and (
            likeness(old, new) > _SAME_CLASS
        )
    return old.profile.fingerprint == new.profile.fingerprint


def likeness(old: Unit, new: Unit) -> float:
    """Return how alike two definitions are, from 0 to 1. Only the same code scores 1."""
    if old.kind in CONTAINER_KINDS and old.members and new.members:
        before, after = (Counter(unit.names()) for unit in (old, new))
        del before[old.name], after[new.name]
        names = [{member.name for member in unit.members} - {unit.name} for unit in (old, new)]
        shared_names = len(names[0] & names[1]) / max(len(names[0] | names[1]), 1)
        shared_words = 2 * (before & after).total() / max(before.total() + after.total(), 1)
        if shared_words < _SAME_CLASS or old.name == new.name:
            return min(0.99, (shared_names + shared_words) / 2)
    if old.profile.fingerprint == new.profile.fingerprint:
        return 1
    return min(0.99, similarity(old.profile, new.profile))


def parameter_types(unit: Unit) -> list[object]:
    return [parameter.type or parameter.name for parameter in unit.definition.parameters]


def keeps_outline(old: Unit, new: Unit) -> bool:
    """Return whether two functions have the same parameters and the same loops, whatever they do inside those."""
    parameters, loops = _outline(old)
    # An endless loop without parameters says too little.
    is_telling = any(is_term(word) for head in loops for word in [*head[1:], *parameters])
    if not (loops and is_telling) or (parameters, loops) != _outline(new):
        return False
    return sequence_similarity(old.profile.words, new.profile.words) >= _SAME_OUTLINE


def _outline(unit: Unit) -> tuple[list[str], list[list[str]]]:
    return [parameter.name for parameter in unit.definition.parameters], unit.profile.loops


def forwards(stub: Unit, old: Unit, new: Unit) -> bool:
    """Return whether `stub`, which has the old name, does little but use `new` and perhaps warn of deprecation."""
    if old.profile.is_trivial or new.name not in stub.code.words[stub.code.name_index + 1 :]:
        return False
    body = stub.code.words[stub.code.body_index :]
    if not _CONTROL.isdisjoint(body) or any(word.startswith(LOCAL) for word in body):
        return False
    signature = stub.code.words[: stub.code.body_index]
    kept = set(old.profile.body_terms).intersection(body) - {*signature, *new.owner_names, new.name}
    warns = "deprecat" in "".join(body).lower()
    return warns or (body.count("(") <= _FORWARDER_CALLS and not kept)
