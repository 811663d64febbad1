"""The home's embedding model. It loads in the background, and all that uses it can do without."""

from __future__ import annotations

import logging
import threading
import time
from typing import TYPE_CHECKING

from ..core.errors import Unavailable

if TYPE_CHECKING:
    from ..search.models import Embedder
    from .home import Home

_RETRY_SECONDS = 300


class SharedEmbedder:
    """Get it with `home.shared(SharedEmbedder)`."""

    def __init__(self, home: Home) -> None:
        self.name = home.settings.embedding_model
        self.problem = "The embedding model is turned off." if self.name == "none" else ""
        """Why the last `get` gave None, in a sentence."""
        self._model: Embedder | None = None
        self._loader: threading.Thread | None = None
        self._retry_at = 0.0
        self._lock = threading.Lock()

    def get(self, seconds: float | None = None) -> Embedder | None:
        """Waits that long at most for the model to load."""
        if self._model or self.name == "none":
            return self._model
        with self._lock:
            if self._loader is None or (not self._loader.is_alive() and time.monotonic() > self._retry_at):
                self.problem = f"The model {self.name} is still loading."
                self._loader = threading.Thread(target=self._load, name="embedder", daemon=True)
                self._loader.start()
            loader = self._loader
        loader.join(seconds)
        return self._model

    def _load(self) -> None:
        try:
            from ..search.models import Embedder

            self._model, self.problem = Embedder(self.name), ""
        except Unavailable as error:
            self.problem = error.message
            logging.getLogger(__name__).warning("%s", error)
        except Exception as error:
            self.problem = f"The model {self.name} cannot be loaded: {error!r}"
            logging.getLogger(__name__).exception("The model cannot be loaded")
        finally:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
