"""Where in some code a note's words are found, and so which statements the note is about."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache
from heapq import nlargest
from math import prod
from typing import NamedTuple

from ..code import NAME, STRING
from .lexicon import RELATED
from .statements import Statement
from .terms import WHOLE, number_in, stems_of, value_term
from .wording import Wording

_ABBREVIATED = 0.7
_RELATED = 0.5
_SHORTEST_ABBREVIATION = 3
_LONGEST_ABBREVIATION = 30
_MOST_SEARCHED = 1_000
_LONGEST_READ = 2_000
_MOST_SUBJECTS = 4
PRODUCTS = frozenset(("*", "<<", "**"))
_IN_STRING = re.compile(r"[^\W\d]\w*|\d+(?:\.\d+)?")
_SIGN_NAMES = {
    "/": "slash",
    "\\": "backslash",
    ",": "comma",
    ".": "dot",
    ":": "colon",
    ";": "semicolon",
    "-": "dash",
    " ": "space",
    "\n": "newline",
    "\t": "tab",
    "_": "underscore",
    '"': "quote",
    "'": "quote",
    "*": "wildcard",
    "": "empty",
}


class Cue(NamedTuple):
    """A word or number of the note, with the terms that it matches in the code and how surely."""

    written: str
    matches: dict[str, float]
    is_exact: bool
    """Whether it is a name, a number or a quotation, and no ordinary word."""
    is_denied: bool
    clause: int

    def strength(self, terms: Collection[str]) -> float:
        return max((strength for term, strength in self.matches.items() if term in terms), default=0)


@lru_cache(maxsize=20_000)
def terms_of(word: str) -> frozenset[str]:
    """Return the terms of one word of code."""
    word = word[:_LONGEST_READ]
    if (value := number_in(word)) is not None:
        return frozenset([value_term(value)])
    if NAME.fullmatch(word):
        return frozenset([WHOLE + word.lstrip("$"), *stems_of(word)])
    if len(word) < 4 and STRING not in word and not word.startswith("'"):
        return frozenset([word])
    text = word.rpartition(STRING)[2] if STRING in word else word.strip("'\"")
    signs = stems_of(" ".join(_SIGN_NAMES.get(sign, "") for sign in text or [""])) if len(text) < 4 else ()
    return frozenset([WHOLE + text.strip(), *signs]).union(*map(terms_of, set(_IN_STRING.findall(text)) - {word}))


def terms_in(statement: Statement, indexes: Iterable[int]) -> set[str]:
    """Return the terms of some words of the statement's code, bar the definition's own name."""
    name_index = statement.code.name_index
    return set().union(*(terms_of(statement.word(index)) for index in indexes if index != name_index))


def computed_values(words: list[str]) -> list[float]:
    """Return the values of the products and shifts of numbers in `words`, such as `60 * 60` and `1 << 20`."""
    found: list[float] = []
    if PRODUCTS.isdisjoint(words):
        return found
    factors: list[float] = []
    for sign, word in zip(["", *words], [*words, ""], strict=True):
        if (value := number_in(word)) is not None:
            is_power = sign in ("<<", "**") and factors and value < 64 and factors[-1] < 2**16
            if is_power:
                factors[-1] = factors[-1] * 2**value if sign == "<<" else factors[-1] ** value
            factors.append(1 if is_power else value)
        elif word not in PRODUCTS:
            found += [prod(factors)] * (len(factors) > 1)
            factors = []
    return found


def statement_terms(statement: Statement) -> set[str]:
    return terms_in(statement, statement.indexes).union(map(value_term, computed_values(statement.words)))


def cues_of(wording: Wording, vocabulary: set[str], own_names: Collection[str]) -> list[Cue]:
    """Return the note's cues, given all the terms of the code and the names by which the note may call it."""
    stems = (
        [term for term in vocabulary if term.isalpha()][:_MOST_SEARCHED]
        if len(vocabulary) < 10 * _MOST_SEARCHED
        else []
    )
    found: dict[object, Cue] = {}
    for word in wording.words:
        if word.written in own_names and (word.is_name or word is wording.words[0]):
            continue
        if word.is_name and WHOLE + word.written in vocabulary:
            matches = {WHOLE + word.written: 1.0}
        else:
            matches = {}
            for stem in word.stems:
                for term, strength in _matches(stem, vocabulary, stems):
                    matches[term] = max(matches.get(term, 0), strength / len(word.stems))
        key = word.written if word.is_name else word.stems
        if key not in found or word.is_denied:
            found[key] = Cue(word.written, matches, word.is_name, word.is_denied, word.clause)
    for quantity in wording.quantities:
        is_exact = quantity.written not in ("one", "once", "One", "Once")
        terms = vocabulary.intersection(map(value_term, quantity.values))
        matches = dict.fromkeys(terms, 1.0 if is_exact else _RELATED)
        found[quantity.values] = Cue(quantity.written, matches, is_exact, False, quantity.clause)
    for quote in wording.quotes:
        if WHOLE + quote.strip() in vocabulary:
            found.setdefault(quote, Cue(quote, {WHOLE + quote.strip(): 1.0}, True, False, -1))
    return list(found.values())


def _matches(stem: str, vocabulary: set[str], stems: list[str]) -> Iterable[tuple[str, float]]:
    yield from ((term, _RELATED) for term in vocabulary.intersection(RELATED.get(stem, ())))
    yield from (
        (stem[:size], _ABBREVIATED)
        for size in range(_SHORTEST_ABBREVIATION, min(len(stem), _LONGEST_ABBREVIATION))
        if stem[:size] in vocabulary
    )
    if len(stem) > _SHORTEST_ABBREVIATION:
        yield from ((term, _ABBREVIATED) for term in stems if stem in term)
    if stem in vocabulary:
        yield stem, 1.0


class Relevance:
    """How much a note is about each statement of one side of a change."""

    def __init__(self, cues: list[Cue], terms: dict[Statement, set[str]]) -> None:
        places: dict[str, list[Statement]] = {term: [] for cue in cues for term in cue.matches}
        for statement, found in terms.items():
            for term in found.intersection(places):
                places[term].append(statement)
        self.hits: list[dict[Statement, float]] = []
        """For each cue, the statements that it matches and how surely."""
        for cue in cues:
            ranked = sorted(cue.matches.items(), key=lambda match: match[1])
            self.hits.append({statement: strength for term, strength in ranked for statement in places[term]})
        self.best = [max(hits.values(), default=0) for hits in self.hits]
        self.shares: dict[Statement, float] = defaultdict(float)
        """The weight of the cues in each statement. A cue that is found in several is shared among them."""
        self.by_clause: dict[int, dict[Statement, float]] = {}
        for cue, hits, best in zip(cues, self.hits, self.best, strict=True):
            total = sum(strength**2 for strength in hits.values())
            clause = self.by_clause.setdefault(cue.clause, defaultdict(float))
            for statement, strength in hits.items():
                self.shares[statement] += best * strength**2 / total
                clause[statement] += best * strength**2 / total
        self.total = sum(self.best)
        self.most = max(self.shares.values(), default=0)
        self.subject = max(self.shares, key=self.shares.__getitem__, default=None)

    @cached_property
    def subjects(self) -> list[Statement]:
        """The statements that the note is about nearly as much as about any, leaving out the signature."""
        shares = {statement: share for statement, share in self.shares.items() if not statement.is_signature}
        least = max(shares.values(), default=0) / 2
        return [found for found in nlargest(_MOST_SUBJECTS, shares, shares.__getitem__) if shares[found] > least]

    def of(self, statements: Iterable[Statement]) -> float:
        return sum(self.shares.get(statement, 0) for statement in statements)
