"""The part of a constructor or a factory that gives some fields their values."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from ..code import NAME
from ..concern.statements import statements_of
from ..model import Version
from ..versions import code_of

_DEPTHS = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)


def setting_words(setter: Version, fields: Collection[str]) -> list[str]:
    """Return the words that set `fields`, with the conditions, locals and parameters that lead to their values."""
    names, words, kept = set(fields), list[str](), set[int]()
    for statement in reversed(statements_of(code_of(setter))):
        if statement.is_signature:
            # An initializer such as `size(n)` leads to the parameter `n`.
            names.update(filter(NAME.fullmatch, list(_parameters(statement.words, fields))))
            words += _parameters(statement.words, names)
        elif statement.position in kept or names & statement.sets or not set(fields).isdisjoint(statement.words):
            words += statement.words
            names |= statement.reads
            kept.update(outer.position for outer in statement.ancestors())
    return words


def _parameters(signature: Sequence[str], names: Collection[str]) -> Iterator[str]:
    """Yield each of `names` in a signature, with its default or its initializer."""
    depth = None
    for word in signature:
        if depth is None:
            depth = 0 if word in names else None
        else:
            depth += _DEPTHS.get(word, 0)
            depth = None if depth < 0 or (word == "," and depth == 0) else depth
        if depth is not None:
            yield word
