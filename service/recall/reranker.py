"""The optional cross-encoder, which reads a question and a note together."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING

from ...core.errors import Unavailable
from ..home import Home

if TYPE_CHECKING:
    from ...search.models import TextModel

_TOKENS = 256
_RETRY_SECONDS = 300


class Reranker:
    """Get it with `home.shared(Reranker)`."""

    def __init__(self, home: Home) -> None:
        self._name, self._jobs = home.settings.reranker_model, home.jobs
        self._loading: Future[TextModel | str] | None = None
        self._retry_at = float("inf")
        self._lock = threading.Lock()

    def scores(self, question: str, texts: Sequence[str], seconds: float) -> list[float]:
        """Logits. It waits that long at most for the model, and raises `Unavailable` without it."""
        with self._lock:
            if self._loading is None or time.monotonic() > self._retry_at:
                self._loading, self._retry_at = self._jobs.submit("load reranker", self._load), float("inf")
            loading = self._loading
        model = loading.result() if wait([loading], seconds).done else f"The model {self._name} is still loading."
        if isinstance(model, str):
            raise Unavailable(model)
        return [float(model.run([question, text], _TOKENS).ravel()[-1]) for text in texts]

    def _load(self) -> TextModel | str:
        from ...search.models import TextModel

        try:
            model = TextModel(self._name)
            if model.run(["a question", "an answer"], _TOKENS).size > 2:
                raise Unavailable(f"The model {self._name} gives vectors, not a score, so it is no reranker.")
            return model
        except Unavailable as error:
            logging.getLogger(__name__).warning("%s", error)
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            return error.message
