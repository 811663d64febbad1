"""A server's local models. Each loads in the background on first use, and all that uses one can do without."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING, Generic, TypeVar

from ..core.errors import Unavailable
from ..core.settings import Settings
from .background import Background

if TYPE_CHECKING:
    from ..search.models import Embedder, TextModel

Model = TypeVar("Model")

RERANKED_TOKENS = 256
_RETRY_SECONDS = 300
_log = logging.getLogger(__name__)


class LazyModel(Generic[Model]):
    """A model that is loaded when it is first asked for. A load that fails is tried again some minutes later."""

    def __init__(self, name: str, load: Callable[[str], Model], background: Background) -> None:
        self.name = name
        self.problem = "The embedding model is turned off." if name == "none" else ""
        """Why the last `get` returned None, in a sentence."""
        self._load, self._background = load, background
        self._model: Model | None = None
        self._loading: Future[None] = Future()
        self._retry_at = -math.inf
        self._lock = threading.Lock()

    def get(self, seconds: float | None = None) -> Model | None:
        """Return the model, waiting at most `seconds` for it to load."""
        if self._model or self.name == "none":
            return self._model
        with self._lock:
            if time.monotonic() > self._retry_at:
                self.problem, self._retry_at = f"The model {self.name} is still loading.", math.inf
                self._loading = self._background.submit(self, self._try_to_load, urgent=True)
        if not self._loading.cancelled():
            wait([self._loading], seconds)
        return self._model

    def _try_to_load(self) -> None:
        try:
            self._model, self.problem = self._load(self.name), ""
            return
        except Unavailable as error:
            self.problem = error.message
            _log.warning("%s", error)
        except Exception as error:
            self.problem = f"The model {self.name} cannot be loaded: {error!r}"
            _log.exception("The model cannot be loaded")
        self._retry_at = time.monotonic() + _RETRY_SECONDS


class Models:
    def __init__(self, settings: Settings, background: Background) -> None:
        self.embedder = LazyModel(settings.embedding_model, _load_embedder, background)
        self.reranker = LazyModel(settings.reranker_model, _load_reranker, background)
        """The optional cross-encoder, which reads a question and a note together."""


def _load_embedder(name: str) -> Embedder:
    from ..search.models import Embedder

    return Embedder(name)


def _load_reranker(name: str) -> TextModel:
    from ..search.models import TextModel

    model = TextModel(name)
    if model.run(["a question", "an answer"], RERANKED_TOKENS).size > 2:
        raise Unavailable(f"The model {name} gives vectors, not a score, so it is no reranker.")
    return model
