"""Tells which language a text is in, well enough to choose a stemmer."""

from __future__ import annotations

import re
import threading
from collections import Counter
from collections.abc import Iterable
from functools import cache

from Stemmer import Stemmer

from ...search.words import STOP_WORDS

_ENGLISH = """after again all also am any anything because before both d don each he her hers herself him himself his
    just ll m many may might much must no not now off once only other out over re same shall she some something such
    t too up ve very while yours"""

# The most frequent words of each. They tell the languages apart, and are not searched for.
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


def language_of(words: Iterable[str]) -> str:
    """`words` are in small letters. English wins a tie."""
    votes = Counter(language for word in words for language in _SPEAKERS.get(word, ()))
    return max(FREQUENT, key=lambda language: votes.get(language, 0))


def language_by_script(word: str) -> str | None:
    return next((language for language, script in _BY_SCRIPT.items() if script.match(word)), None)


def stem_in(language: str, word: str) -> str:
    with _stemming:
        return _stemmer(language).stemWord(word)


@cache
def _stemmer(language: str) -> Stemmer:
    return Stemmer(language, 0)
