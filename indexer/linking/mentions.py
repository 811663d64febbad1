"""The names that a file calls, inherits from or has as members, so that linking can work back from a definition."""

from __future__ import annotations

from collections import defaultdict
from enum import StrEnum

from ..extraction.expressions import Defined, last_name
from ..extraction.facts import CALLING, CLASS_SCOPE, FILE_SCOPE, NONE, WILDCARD, Facts
from ..languages import all_languages


class MentionKind(StrEnum):
    """The kinds of mention. Each value is a prefix for a name."""

    CALL = "<call>"
    """A site that calls or constructs the name."""
    BASE = "<base>"
    """A class that has a base of that name."""
    MEMBER = "<member>"
    """A method or a field of that name."""
    GLOBAL = "<global>"
    """A definition that the file's scope binds with this prefix, under the key by which its language finds it."""
    BOUND = "<bound>"
    """A reserved name that the extractor bound in the file's scope, for other files to find. It may have no indexes."""
    WILDCARD = "<wildcard>"
    """An import of all that a module offers. It takes no name, and has no indexes."""


def mentions(facts: Facts) -> dict[str, list[int]]:
    """Return the indexes of each mention: into `facts.sites` for calls, and into `facts.definitions` for the rest."""
    top_level = facts.scopes[FILE_SCOPE].names if facts.scopes else {}
    found: dict[str, list[int]] = defaultdict(list)
    prefixes = MentionKind.GLOBAL.value, MentionKind.BOUND.value
    for name, bindings in top_level.items():
        if name.startswith(prefixes):
            found[name] += [binding.value.definition for binding in bindings if type(binding.value) is Defined]
    if not facts.language or not all_languages()[facts.language].infers_from_uses:
        return dict(found)
    call = MentionKind.CALL.value
    for index, site in enumerate(facts.sites):
        if site.kind in CALLING and (name := last_name(site.target)):
            found[call + name].append(index)
    for index, definition in enumerate(facts.definitions):
        around = facts.scopes[definition.outer_scope]
        if around.local_root == NONE:
            for name in filter(None, map(last_name, definition.bases)):
                found[MentionKind.BASE + name].append(index)
            if around.kind is CLASS_SCOPE:
                found[MentionKind.MEMBER + definition.name].append(index)
    if WILDCARD in top_level:
        found[MentionKind.WILDCARD.value] = []
    return dict(found)
