"""A question as the channels need it, and what they give back."""

from __future__ import annotations

import re
from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct, structs

ANY_EVENT = frozenset(
    """change changed decide decided discuss discussed done find found happen happened learn learned learnt new note
    noted notes said save saved say talk talked work worked""".split()
)
"""A question with a time and no other words than these, such as "What happened yesterday?", asks only for the time."""

_ABOUT_THE_PAST = re.compile(
    r"\b(?:(?:was|were|did|had)\b.{0,200}\b(?:before|earlier|old)|previous(?:ly)?|former(?:ly)?|originally"
    r"|used? to be|(?:we|did|it) used? to|(?:old|earlier) values?)\b",
    re.IGNORECASE,
)
_WORDS_FOR_THE_PAST = re.compile(
    r"\b(?:previous(?:ly)?|former(?:ly)?|originally|earlier|old|used? to)\b", re.IGNORECASE
)


class Channel(StrEnum):
    WORDS = "words"
    MEANING = "meaning"
    CHUNKS = "chunks"
    TURNS = "turns"
    ENTITIES = "entities"
    CODE = "code"
    AUTHOR = "author"
    TIME = "time"
    RERANKER = "reranker"


class Scores(Struct, omit_defaults=True):
    """`total` is the sum of the others. One that is 0 is left out."""

    total: float
    words: Annotated[float, Meta(description="BM25.")] = 0
    meaning: Annotated[float, Meta(description="The likeness of the vectors.")] = 0
    chunks: Annotated[float, Meta(description="How much better one chunk of a long text fits than the whole.")] = 0
    turns: Annotated[float, Meta(description="What the neighbouring turns add or take away.")] = 0
    entities: Annotated[float, Meta(description="It names what the question names, or something related.")] = 0
    code: Annotated[float, Meta(description="It is anchored on or near code that the question names.")] = 0
    author: Annotated[float, Meta(description="The question names its author.")] = 0
    time: Annotated[float, Meta(description="It was written in the time that the question names.")] = 0
    reranker: float = 0
    standing: Annotated[float, Meta(description="Votes, use, confidence, origin and age. It breaks near ties.")] = 0
    repeats: Annotated[float, Meta(description="What it loses for repeating a better result.")] = 0

    def plus(self, **parts: float) -> Scores:
        summed = {name: getattr(self, name) + part for name, part in parts.items()}
        return structs.replace(self, total=self.total + sum(parts.values()), **summed)


class Hit(Struct):
    note: int
    version: int
    """The one that matched, or 0 if the note came by way of another."""
    chunk: int
    """The one that fits best, or 0."""
    scores: Scores
    support: float
    """Above 0 when it is likely to be about what was asked."""
    is_replaced: bool = False
    """Whether what matched is an earlier value."""


def asks_about_the_past(question: str) -> bool:
    return bool(_ABOUT_THE_PAST.search(question))


def without_the_past(question: str) -> str:
    """Those words say which value is wanted, and not what of."""
    return _WORDS_FOR_THE_PAST.sub(" ", question) if asks_about_the_past(question) else question
