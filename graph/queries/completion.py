"""The spellings of symbols that start with what a user has typed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from itertools import islice

from ...core import limits
from ..store.view import GraphView
from .hierarchy import members
from .symbols import dotted, is_named_by_code, symbols_named, tracked_path

_OWNER = re.compile(r"(.+?)(::|\.|\\|#)#?[\w$~]*")
_NAME = re.compile(r"[\w$]+")
_OWNERS = 20


def completions(view: GraphView, typed: str, folder: str) -> list[str]:
    """Return names, members of a type or definitions of a file, in order. `folder` is where the user stands."""
    written, colon, _ = typed.partition(":")
    if colon and (path := tracked_path(view, written, folder)):
        found = {f"{written}:{symbol.qualified}" for symbol in filter(is_named_by_code, view.symbols(path))}
    elif member := _OWNER.fullmatch(typed):
        found = {
            f"{member[1]}{member[2]}{symbol.name}"
            for owner in symbols_named(view, member[1])[:_OWNERS]
            for symbol in filter(is_named_by_code, members(view, owner))
            if dotted(symbol.qualified) == f"{dotted(owner.qualified)}.{symbol.name}"
        }
    else:
        # The titles of tests are left out.
        near = view.names(len(typed), limits.SPELLING_CHARS, typed)
        names = (name for name in near if name.startswith(typed) and _NAME.fullmatch(name))
        return first_and_last(names, view.has_name)
    return first_and_last(spelling for spelling in found if spelling.startswith(typed))


def first_and_last(spellings: Iterable[str], exists: Callable[[str], bool] = bool) -> list[str]:
    """Return the first spellings and the last one, so that a shell inserts only a prefix that all of them share."""
    ordered = sorted(set(spellings))
    first = islice(filter(exists, ordered), limits.COMPLETIONS - 1)
    return sorted({*first, *islice(filter(exists, reversed(ordered)), 1)})
