"""The cosine that a model gives to unrelated texts. It is near 0 for some models, and 0.7 for others."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .terms import is_english

if TYPE_CHECKING:
    from ...search.models import Embedder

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


class CalibratedModel:
    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        vectors = np.array([embedder.embed(text) for text in _UNRELATED])
        self._floor = float(np.einsum("ik,jk->ij", vectors, vectors)[np.triu_indices(len(vectors), 1)].mean())

    def read(self, question: str) -> tuple[np.ndarray, float]:
        """Its vector, and the cosine that it has with texts which have nothing to do with it."""
        vector = self.embedder.embed(question)
        foreign = self._floor if is_english(question) else float(np.einsum("ij,j->i", self._foreign, vector).max())
        return vector, min(max(self._floor, foreign), _HIGHEST_FLOOR)

    @cached_property
    def _foreign(self) -> np.ndarray:
        return np.array([self.embedder.embed(text) for text in _IN_OTHER_LANGUAGES])
