"""A question as the terms to look up."""

from __future__ import annotations

import re
from itertools import pairwise

import numpy as np

from ..core import limits
from .entries import Field, loose_name
from .words import IDENTIFIER, STOP_WORDS, split_words, terms_of

_WORD_FIELDS = (Field.TEXT, Field.TITLE, Field.FOLDER, Field.FILE_NAME)
_PAIR_WEIGHT = 0.5
# These words shape a question and say nothing of its subject, as in "where are retries handled".
_FILLERS = frozenset("dealt declared defined done handled happen happens implemented located performed used".split())
_LOOSE_NAME = 0.7
# The weight of a definition named by one word of a sentence, if that word looks like code or is only capitalised.
_CODE_NAME, _CAPITALISED_NAME = 0.4, 0.15
_CODE_LIKE = re.compile(r"\w_|_\w|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}")


class Query:
    def __init__(self, text: str) -> None:
        identifiers = IDENTIFIER.findall(text)
        keywords = [word for word in identifiers if word.lower() not in STOP_WORDS] or identifiers
        keywords = ([word for word in keywords if word not in _FILLERS] or keywords)[: limits.SEARCH_WORDS]
        is_name = len(text.split()) == 1
        # `web socket` may be written WebSocket.
        weights = {term: _PAIR_WEIGHT for pair in pairwise(keywords) for term in terms_of("_".join(pair))[-1:]}
        weights |= {term: 1.0 for word in keywords for term in terms_of(word)}
        self.words = sorted(weights, key=lambda word: -weights[word])[: limits.SEARCH_WORDS]
        """The stems of its words, the weightiest first."""
        self.weights = np.array([weights[word] for word in self.words], np.float32)
        self.sentence = " ".join(split_words(text))
        self.is_about_tests = "test" in weights

        names = {word: _name_weight(word) for word in keywords}
        if is_name and keywords:
            names[keywords[-1]] = 1.0
        self.names = [name for name, weight in names.items() if weight >= _CODE_NAME]
        """The words that are spelled like names in code."""
        name_terms = {Field.DEFINED.term(name): weight for name, weight in names.items() if weight}
        name_terms |= {Field.DEFINED_LOOSELY.term(loose_name(name)): _LOOSE_NAME for name in keywords[-1:] if is_name}
        self._name_weights = np.array(list(name_terms.values()), np.float32)
        word_terms = [field.term(word) for field in _WORD_FIELDS for word in self.words]
        self.terms = np.array([*word_terms, *name_terms], np.uint32)

    def field(self, table: np.ndarray, field: Field) -> np.ndarray:
        """Return one field's rows, one for each of `words`, from a table with a row for each of `terms`."""
        start = _WORD_FIELDS.index(field) * len(self.words)
        return table[start : start + len(self.words)].astype(np.float32)

    def named(self, table: np.ndarray) -> np.ndarray:
        """Return, for each column of such a table, the strength of its best definition of a name in the question."""
        strengths = table[len(_WORD_FIELDS) * len(self.words) :]
        return (strengths * self._name_weights[:, None]).max(axis=0, initial=0)


def _name_weight(word: str) -> float:
    return _CODE_NAME if _CODE_LIKE.search(word) else _CAPITALISED_NAME if word.istitle() else 0.0
