"""The progress of long work on stderr: a bar on a terminal, or an occasional line in a log."""

from __future__ import annotations

import os
import sys
import time

from . import escape_controls

_QUIET_SECONDS = 0.3
_LOG_SECONDS = 3
_BAR_CELLS = 24


class ProgressLine:
    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._due = time.monotonic() + (_QUIET_SECONDS if self._terminal else _LOG_SECONDS)
        self._drawn = False

    def __call__(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() < self._due:
            return
        stage = escape_controls(stage[:1].upper() + stage[1:])
        steps = f"{done:,}/{total:,}" if total else f"{done:,}" if done else ""
        if self._terminal:
            bar = ("━" * (_BAR_CELLS * min(done, total) // total)).ljust(_BAR_CELLS, "·") if total else "…"
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            sys.stderr.write("\r\x1b[K" + f"{stage} {bar} {steps}"[: width - 1])
            self._drawn = True
        else:
            sys.stderr.write(f"{stage} {steps}".rstrip() + "\n")
            self._due = time.monotonic() + _LOG_SECONDS
        sys.stderr.flush()

    def clear(self) -> None:
        if self._drawn:
            sys.stderr.write("\r\x1b[K")
            sys.stderr.flush()
            self._drawn = False
