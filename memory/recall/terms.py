"""Turning notes and questions into terms, which are hashes of stems, in whichever language they are written."""

from __future__ import annotations

import re
import string
import threading
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from hashlib import blake2b
from importlib.metadata import version
from typing import NamedTuple

from Stemmer import Stemmer

from ...core import limits
from ...search.words import STOP_WORDS, split_words

ANALYSIS = f"1 {version('pystemmer')}"
"""The version that is stored with terms and chunks. Raise the number with any change to how either is made."""
TERM_BITS = 38

# With the combining marks that `\w` leaves out. Dots and dashes stay inside, as in 10.0.3.7 or eu-west-1.
_LETTERS = r"[\w\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0966-\u0eff\u1000-\u109f\u1780-\u17d3]+"
_TOKEN = re.compile(rf"{_LETTERS}(?:[.:/@-]{_LETTERS})*")
_PIECE = re.compile(_LETTERS)
# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean.
_UNSPACED = re.compile(r"([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+)")
_IDEOGRAPH = re.compile(r"[\u3400-\u9fff]")
_ACCENTS = dict.fromkeys(range(0x300, 0x370))
_TYPO_LETTERS = range(5, 21)
_CACHED_CHARS = 40
# Irregular forms, which a stemmer misses because it only takes endings off.
_IRREGULAR = {
    form: forms[0]
    for forms in map(
        str.split,
        """become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
        child children, choose chose chosen, come came, draw drew drawn, drive drove driven, eat ate eaten, feel felt,
        find found, fly flew flown, forget forgot forgotten, freeze froze frozen, get got gotten, give gave given,
        go went gone, grow grew grown, hang hung, hear heard, hide hid hidden, hold held, index indices, keep kept,
        know knew known, lose lost, make made, mean meant, meet met, pay paid, run ran, say said, see saw seen,
        sell sold, send sent, sleep slept, speak spoke spoken, spend spent, take took taken, teach taught, tell told,
        think thought, throw threw thrown, understand understood, write wrote written""".split(","),
    )
    for form in forms[1:]
}

_ENGLISH = """after again all also am any anything because before both d don each he her hers herself him himself his
    just ll m many may might much must no not now off once only other out over re same shall she some something such
    t too up ve very while yours"""

# The most frequent words of each language. They tell the languages apart, and are not searched for.
FREQUENT = {
    "english": STOP_WORDS | frozenset(_ENGLISH.split()),
    **{
        language: frozenset(words.split())
        for language, words in {
            "danish": "af at blev den der det en er et for fra har hvad hvor hvordan ikke med og om på skal som til vi",
            "dutch": "aan bij dat de die een en het hoe in is met naar niet op te van voor waar wat wordt worden zijn",
            "finnish": "ei että ja jos kanssa kuin kun miksi mikä missä miten mitä mutta oli on ovat se tai tämä",
            "french": "au aux avec ce comment dans de des du elle en est et il l la le les ne nous où par pas pour"
            " pourquoi que quel quelle qui se sont sur un une à",
            "german": "am auf aus bei das dem den der des die ein eine einen für im in ist mit nach nicht sind und von"
            " wann warum was welche wer werden wie wir wird wo zu zum",
            "italian": "che come con da dei del della delle di dove e gli i il in la le lo nel non per quale si sono"
            " un una è",
            "norwegian": "av ble de den det en er et for fra har hva hvor hvordan ikke med og på skal som til vi å",
            "polish": "czy dla do gdzie i jak jest na nie od po przez się są to w z za że",
            "portuguese": "a ao as com como da das de do dos e em na no não o onde os para por qual que são um uma é",
            "russian": "а в где для за и из или к как какой когда мы на не о от по почему при с у что это",
            "spanish": "al con cuál cuándo cómo de del dónde el en es está la las los para por que qué se son un una y",
            "swedish": "att av de den det en ett från för har hur inte med och om på ska som till vad var vi är",
            "turkish": "ama bir bu da de değil gibi hangi her ile için mi nasıl ne nerede ve veya çok şu",
        }.items()
    },
}

_BY_SCRIPT = {
    "russian": re.compile(r"[\u0400-\u04ff]"),
    "greek": re.compile(r"[\u0370-\u03ff]"),
    "arabic": re.compile(r"[\u0600-\u06ff]"),
    "hindi": re.compile(r"[\u0900-\u097f]"),
    "tamil": re.compile(r"[\u0b80-\u0bff]"),
}
IN_LATIN_LETTERS = tuple(language for language in FREQUENT if language not in _BY_SCRIPT)

_SPEAKERS = {
    word: [language for language, words in FREQUENT.items() if word in words]
    for word in frozenset().union(*FREQUENT.values())
}
_stemming = threading.Lock()


class QueryWord(NamedTuple):
    """One word of a question."""

    text: str
    terms: tuple[int, ...]
    """Its stem in every language that it might be in."""
    is_name: bool


def terms_of(text: str) -> bytes:
    """Return the terms of a text, eight bytes each, with repeats."""
    tokens, language = _tokens(text)
    terms = array("Q")
    for token in tokens:
        terms.extend((_cached_terms if len(token) <= _CACHED_CHARS else _token_terms)(token, language))
    return terms.tobytes()


def words_of(question: str) -> list[QueryWord]:
    """Return the distinct words of a question that are worth searching for."""
    tokens, language = _tokens(question)
    found: dict[str, bool] = {}
    has_case = any(token.islower() for token in tokens) and language != "german"
    for number, token in enumerate(tokens):
        for word in _words(token):
            if word not in FREQUENT["english"] and word not in FREQUENT[language]:
                found.setdefault(word, has_case and number > 0 and token.istitle())
    return [QueryWord(word, _every_stem(word), is_name) for word, is_name in list(found.items())[: limits.SEARCH_WORDS]]


def is_english(text: str) -> bool:
    tokens, language = _tokens(text)
    return language == "english" and 2 * sum(len(token) for token in tokens if token.isascii()) >= sum(map(len, tokens))


@lru_cache(64)
def misspellings(word: str) -> tuple[int, ...]:
    """Return the terms of every word that is one typing error away."""
    if len(word) not in _TYPO_LETTERS or not word.isalpha():
        return ()
    letters = set(word) | set(string.ascii_lowercase if word.isascii() else "")
    near: set[str] = set()
    for left, right in ((word[:cut], word[cut:]) for cut in range(1, len(word) + 1)):
        near |= {left + right[1:], left + right[1:2] + right[:1] + right[2:]}
        near |= {left + letter + rest for letter in letters for rest in (right, right[1:])}
    return tuple({term for spelling in near for term in _stems(spelling, "english")})


def term(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest()) >> (64 - TERM_BITS)


def forget_words() -> None:
    """Clear the caches of words, which may hold those of an erased note."""
    _cached_terms.cache_clear()
    _every_stem.cache_clear()
    misspellings.cache_clear()


def stem_in(language: str, word: str) -> str:
    with _stemming:
        return _stemmer(language).stemWord(word)


def _tokens(text: str) -> tuple[list[str], str]:
    """Return a text's tokens, and the language that most of them are frequent in. English wins a tie."""
    if not text.isascii():
        text = _UNSPACED.sub(r" \1 ", unicodedata.normalize("NFKC", text))
    tokens = _TOKEN.findall(text)
    votes = Counter(language for token in tokens for language in _SPEAKERS.get(token.lower(), ()))
    return tokens, max(FREQUENT, key=lambda language: votes.get(language, 0))


def _token_terms(token: str, language: str) -> list[int]:
    words = [word for word in _words(token) if word not in FREQUENT["english"]]
    # Many Chinese and Japanese words are a single character.
    words += _IDEOGRAPH.findall(token) if token[1:] else []
    return [term for word in words for term in _stems(word, language)]


_cached_terms = lru_cache(100_000)(_token_terms)


def _words(token: str) -> Iterator[str]:
    """Yield a token's words: `RetryPolicy.max_wait` gives each of its four words, both halves, and the whole."""
    if _UNSPACED.match(token):
        yield from (token[start : start + 2] for start in range(max(len(token) - 1, 1)))
        return
    everything: list[str] = []
    pieces = _PIECE.findall(token)
    for piece in pieces:
        parts = split_words(piece) if piece.isascii() else [part for part in piece.lower().split("_") if part]
        everything += parts
        yield from parts
        if parts[1:]:
            yield "".join(parts)
    if pieces[1:]:
        yield "".join(everything)


@lru_cache(10_000)
def _every_stem(word: str) -> tuple[int, ...]:
    return tuple({term for language in IN_LATIN_LETTERS for term in _stems(word, language)})


def _stems(word: str, language: str) -> list[int]:
    """Return a word's terms. Notes mix English with other languages, so the English stem is among them."""
    if not word.isascii() and (own := next((name for name, script in _BY_SCRIPT.items() if script.match(word)), None)):
        return [term(_plain(stem_in(own, word)))]
    english = term(stem_in("english", _IRREGULAR.get(word) or _plain(word)))
    return [english] if language == "english" else [english, term(f"{language} {_plain(stem_in(language, word))}")]


def _plain(word: str) -> str:
    return word if word.isascii() else unicodedata.normalize("NFKD", word.casefold()).translate(_ACCENTS)


@cache
def _stemmer(language: str) -> Stemmer:
    return Stemmer(language, 0)
