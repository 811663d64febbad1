"""How alike two definitions are. Only following uses this; whether code changed is never a matter of degree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from functools import cached_property

from rapidfuzz.distance import Indel

from .code import NAME, STRING, Code
from .local_names import LOCAL

_OWN_NAME = "\x03"
# Words that say nothing of what a function is for, in any language.
_COMMON = frozenset(
    "abstract and as async auto await bool boolean break case catch class cls const continue def default do elif else "
    "err error except export extends false False final finally fn for func function if in inline int is let mut new "
    "nil None not null nullptr or Override private protected pub public raise return self Self static str string "
    "String struct switch this throw throws true True try var void while with".split()
)
_OPERATORS = frozenset(("+", "-", "*", "/", "%", "**", "==", "!=", "<=", ">=", "+=", "-="))
_LOOPS = frozenset(("for", "foreach", "while", "until", "each", "forEach", "for_each", "loop", "times", "map"))
_LONGEST_HEAD = 60
_PHRASE_WORDS = 4
# Comparing sequences takes time in the product of their lengths.
LONGEST_ALIGNED = 20_000


class Profile:
    """The features of some code by which it is compared with other code."""

    def __init__(self, code: Code, parameters: Collection[str] = ()) -> None:
        self._code = code
        self._parameters = parameters
        self.words = [
            _OWN_NAME if code.names_itself(index) else LOCAL if word[:1] == LOCAL else word
            for index, word in enumerate(code.words)
        ]
        self.body = self.words[code.body_index :]

    @cached_property
    def fingerprint(self) -> int:
        """A hash that is equal for the same code under any name."""
        pairs = zip(self.words, self._code.words, strict=True)
        return hash((*(word if word == _OWN_NAME else exact for word, exact in pairs), *self._code.shape))

    @cached_property
    def terms(self) -> Counter[str]:
        """The names, literals and operators that tell it from other code. Parameters are left out."""
        return self._terms(self.words)

    @cached_property
    def body_terms(self) -> Counter[str]:
        return self._terms(self.body)

    @cached_property
    def is_trivial(self) -> bool:
        """Whether unrelated definitions often have just this body."""
        telling = {word for word in self.body if is_term(word) or word in _OPERATORS}
        return len(telling) < 2 and sum(map(len, self.body)) < 60

    @cached_property
    def phrases(self) -> set[tuple[str, ...]]:
        """The runs of words by which part of the body is recognised elsewhere, where its locals may be parameters."""
        written = self._code.written[self._code.body_index :]
        runs = zip(*(written[offset:] for offset in range(_PHRASE_WORDS)), strict=False)
        return {run for run in runs if any(map(is_term, run))}

    @cached_property
    def loops(self) -> list[list[str]]:
        """The head of each loop, such as `for row in rows`. Go's `map[K]V` is no loop."""
        starts = (index for index, word in enumerate(self.body) if word in _LOOPS)
        return [_loop_head(self.body, start) for start in starts if self.body[start + 1 : start + 2] != ["["]]

    def _terms(self, words: list[str]) -> Counter[str]:
        counts, parameters = Counter(words), self._parameters
        distinctive = (word for word in counts if word in _OPERATORS or (is_term(word) and word not in parameters))
        return Counter({word: counts[word] for word in distinctive})


def similarity(old: Profile, new: Profile) -> float:
    """Return how alike two profiles are, from 0 to 1. A body that survives a new signature counts nearly in full."""
    whole = (sequence_similarity(old.words, new.words) + 2 * _shared(old.terms, new.terms)) / 3
    if old.is_trivial or new.is_trivial:
        return whole
    body = (sequence_similarity(old.body, new.body) + 2 * _shared(old.body_terms, new.body_terms)) / 3
    return max(whole, (whole + 3 * body) / 4)


def is_rewrite(old: Profile, new: Profile) -> bool:
    """Return whether the body kept neither its outline nor most of what it uses."""
    return sequence_similarity(old.body, new.body) < 0.6 and _shared(old.body_terms, new.body_terms) < 0.35


def sequence_similarity(old: list[str], new: list[str]) -> float:
    return Indel.normalized_similarity(old[:LONGEST_ALIGNED], new[:LONGEST_ALIGNED])


def is_term(word: str) -> bool:
    """Return whether `word` is a literal, or a name that is not a common keyword."""
    return word not in _COMMON and (word[:1] == STRING or word[:1].isdigit() or bool(NAME.match(word)))


def _loop_head(words: list[str], start: int) -> list[str]:
    """Return the words from a loop's keyword up to its body, or what a method such as `each` is called on."""
    if words[start - 1 : start] == ["."]:
        return words[max(start - 4, 0) : start + 1]
    head, depth = words[start : start + _LONGEST_HEAD], 0
    for index, word in enumerate(head):
        depth += (word in ("(", "[")) - (word in (")", "]"))
        if depth < 0 or (depth == 0 and (word in (":", "{", "do") or (word == ")" and head[1] == "("))):
            return head[:index]
    return head


def _shared(old: Counter[str], new: Counter[str]) -> float:
    total = old.total() + new.total()
    return 2 * (old & new).total() / total if total else 1.0
