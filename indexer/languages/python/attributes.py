"""Notes which attributes are used on each local variable and on each `self.field`, as evidence of its type."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ...extraction.expressions import RECEIVER, Member, Name
from ...extraction.facts import NONE, Binding, Scope, ScopeKind, Site

USED = "<used>"
"""Followed by a variable's name. It is bound once to the name of each attribute that is used on that variable."""


def note_attributes(scopes: Sequence[Scope], sites: Sequence[Site]) -> None:
    used: dict[tuple[int, str], set[str]] = defaultdict(set)
    for site in sites:
        target = site.target
        if type(target) is not Member or target.name.startswith("__"):
            continue
        owner = target.owner
        if type(owner) is Name:
            scope = _binding_scope(scopes, site.scope, owner.name)
            if scope != NONE and scopes[scope].names[owner.name][0].value != RECEIVER:
                used[scope, owner.name].add(target.name)
        elif type(owner) is Member and type(owner.owner) is Name:
            scope = _binding_scope(scopes, site.scope, owner.owner.name)
            if scope != NONE and scopes[scope].names[owner.owner.name][0].value == RECEIVER:
                used[scopes[scope].parent, owner.name].add(target.name)
    for (scope, variable), names in used.items():
        scopes[scope].names[USED + variable] = [Binding(Name(name), scope) for name in sorted(names)]


def _binding_scope(scopes: Sequence[Scope], index: int, name: str) -> int:
    while (scope := scopes[index]).kind >= ScopeKind.FUNCTION:
        if name in scope.names:
            return index
        index = scope.parent
    return NONE
