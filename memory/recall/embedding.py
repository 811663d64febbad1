"""The chunks of a note that are embedded, the stored terms and vectors, and the calibration of the model."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import msgpack

from ..db.database import EACH, Database, listed
from .terms import ANALYSIS, is_english, terms_of

if TYPE_CHECKING:
    from ...search.models import Embedder

# The model reads only the start of a text, and one sentence is lost in the vector of a page.
_WHOLE_CHARS = 800
_CHUNK_CHARS = 400
_OVERLAP_CHARS = 60
_BREAKS = (re.compile(r"\n\s*\n"), re.compile(r"\n|[.!?]\s|[。！？]"), re.compile(r"\s"))

_HIGHEST_FLOOR = 0.99
_UNRELATED = (
    "The harbour freezes over in most winters.",
    "Compile the module with optimisation turned on.",
    "Who is invited to the wedding?",
    "Interest rates rose by half a point.",
    "Simmer the lentils until they are soft.",
    "How do bats find their way?",
)
# To a model that knows only English, any two texts in one other language look alike.
_IN_OTHER_LANGUAGES = (
    "Der Hafen ist in den meisten Wintern zugefroren, und die Schiffe werden nicht beladen.",
    "Le port est gelé pendant la plupart des hivers et les bateaux ne sont pas chargés.",
    "El puerto se congela en la mayoría de los inviernos y los barcos no se cargan.",
    "O porto congela na maioria dos invernos e os navios não são carregados.",
    "Il porto gela nella maggior parte degli inverni e le navi non sono caricate.",
    "De haven is in de meeste winters bevroren en de schepen worden niet geladen.",
    "Hamnen fryser till under de flesta vintrar och fartygen lastas inte.",
    "Port zamarza przez większość zim i statki nie są ładowane.",
    "Гавань замерзает почти каждую зиму, и корабли не загружаются.",
    "Το λιμάνι παγώνει τους περισσότερους χειμώνες.",
    "يتجمد الميناء في معظم فصول الشتاء.",
    "अधिकतर सर्दियों में बंदरगाह जम जाता है।",
    "ท่าเรือเป็นน้ำแข็งในฤดูหนาว",
    "港口在大多数冬天都会结冰。",
    "港はほとんどの冬に凍ります。",
    "항구는 대부분의 겨울에 얼어붙습니다.",
)


class EmbeddedVersion(NamedTuple):
    note: int
    version: int
    text: str
    vectors: list[bytes]
    """A vector for each span, or empty bytes where that is not embedded yet."""


def spans_of(text: str) -> list[tuple[int, int]]:
    """Return the span of the whole text, then those of a long text's chunks. Chunks overlap where no sentence ends."""
    spans, start = [(0, len(text))], 0
    while len(text) > _WHOLE_CHARS and len(text) - start > _CHUNK_CHARS:
        end = start + _CHUNK_CHARS
        ends = ([found.end() for found in kind.finditer(text, end - _CHUNK_CHARS // 2, end)] for kind in _BREAKS)
        grade, found = next(((grade, found) for grade, found in enumerate(ends) if found), (2, [end]))
        spans.append((start, found[-1]))
        limit = found[-1] - _OVERLAP_CHARS
        start = found[-1] if grade < 2 else max((cut for cut in found if cut <= limit), default=limit)
    return [*spans, (start, len(text))] if start else spans


def analysed(text: str) -> tuple[bytes, bytes | None]:
    """Return the values of the columns `terms` and `chunks`."""
    chunks = [terms_of(text[start:end]) for start, end in spans_of(text)[1:]]
    return terms_of(text), msgpack.encode(chunks) if chunks else None


def texts_of(database: Database, notes: Iterable[int]) -> dict[tuple[int, int], str]:
    """Return the text of each version of the notes, by note and version."""
    rows = database.rows(f"SELECT note, version, text FROM note_versions WHERE note IN {EACH}", listed(notes))
    return {(note, version): text for note, version, text in rows}


def save_embedded(database: Database, model: str, entries: Sequence[EmbeddedVersion]) -> None:
    """Store terms and vectors, except for a text that has been redacted or erased since it was read."""
    rows = [
        (ANALYSIS, *analysed(text), model, msgpack.encode(vectors), note, version, text)
        for note, version, text, vectors in entries
    ]
    database.execute_many(
        "REPLACE INTO recall_entries (note, version, analysis, terms, chunks, model, vectors)"
        " SELECT note, version, ?, ?, ?, ?, ? FROM note_versions WHERE note = ? AND version = ? AND text = ?",
        rows,
    )


class CalibratedModel:
    """An embedder, with the cosine that it gives to unrelated texts: near 0 for some models, and 0.7 for others."""

    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        vectors = np.array([embedder.embed(text) for text in _UNRELATED])
        self._floor = float(np.einsum("ik,jk->ij", vectors, vectors)[np.triu_indices(len(vectors), 1)].mean())

    def read(self, question: str) -> tuple[np.ndarray, float]:
        """Return a question's vector, and the cosine that it has with unrelated texts."""
        vector = self.embedder.embed(question)
        foreign = self._floor if is_english(question) else float(np.einsum("ij,j->i", self._foreign, vector).max())
        return vector, min(max(self._floor, foreign), _HIGHEST_FLOOR)

    @cached_property
    def _foreign(self) -> np.ndarray:
        return np.array([self.embedder.embed(text) for text in _IN_OTHER_LANGUAGES])
