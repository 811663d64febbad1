"""Splitting code and prose into the words that are searched for."""

from __future__ import annotations

import re
import threading
import unicodedata
from functools import lru_cache

from Stemmer import Stemmer

IDENTIFIER = re.compile(r"\w+")
# Anything longer is data, such as a picture in base 64.
_LONGEST_IDENTIFIER = 100
SEARCHED_IDENTIFIER = re.compile(rf"\b\w{{1,{_LONGEST_IDENTIFIER}}}\b")

STOP_WORDS = frozenset(
    """a about an and are as at be been being but by can could did do does for from had has have how i if in into is it
    its me my of on or our s should so than that the their them then there these they this those to us was we were what
    when where which who whom whose why will with would you your""".split()
)

# `HTTPServer` is HTTP and Server, but `URLs` and `IPv4` keep their small letter.
_ASCII_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]{2,}v(?=\d)|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# Chinese, Japanese and Korean.
_UNSPACED = re.compile(r"([\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+)")
_ACCENTS = dict.fromkeys(range(0x300, 0x370))

_stemmer = Stemmer("english", 0)
_stemming = threading.Lock()


def split_words(text: str) -> list[str]:
    """Return the words in lower case, without accents: `parseHTTPHeaders(raw)` gives parse, http, headers, raw."""
    if text.isascii():
        return list(map(str.lower, _ASCII_PART.findall(text)))
    return [word for identifier in IDENTIFIER.findall(text) for word in _parts(identifier)]


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    """Return the stem of an English word, which retry, retries and retrying share."""
    with _stemming:
        return _stemmer.stemWord(word)


def terms_of(identifier: str) -> list[str]:
    """Return the stem of each word and of all of them joined, so that websocket finds `WebSocket` too."""
    words = split_words(identifier) if len(identifier) <= _LONGEST_IDENTIFIER else []
    return list(map(stem, [*words, "".join(words)] if len(words) > 1 else words))


def _parts(identifier: str) -> list[str]:
    words: list[str] = []
    for number, run in enumerate(_UNSPACED.split(identifier)):
        if number % 2:
            # Without a dictionary, each pair of characters may be a word.
            words += [run[start : start + 2] for start in range(max(len(run) - 1, 1))]
        elif (plain := unicodedata.normalize("NFKD", run).translate(_ACCENTS)).isascii():
            words += split_words(plain)
        else:
            words += filter(None, plain.casefold().split("_"))
    return words
