"""How long a server lives."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

_STOP_SECONDS = 5


@dataclass
class Lifetime:
    build: str
    automatic: bool
    """Whether a client started it. Only such a server exits when idle, or makes way for another version."""
    url: str = ""
    """Where a browser on this machine reaches it. Empty when it has only its socket."""
    requests: int = 0
    last_busy: float = field(default_factory=time.monotonic)
    ending: bool = False
    restarts: bool = False
    patience: int | None = None
    """How many seconds unfinished requests get once it is ending; None for as long as they need."""

    def stop(self) -> None:
        self.ending, self.patience = True, _STOP_SECONDS
