"""The set-up of a long-lived process: its logs, its memory allocator and the permissions of its files."""

from __future__ import annotations

import ctypes
import json
import logging
import os
from contextlib import suppress
from datetime import UTC, datetime

from .errors import InvalidInput

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
_M_ARENA_MAX = -8
_ARENAS = 2


def start_logging(log_format: str, file: str = "") -> None:
    """Log to stderr, and to `file` if one is given. Only the first call has an effect."""
    if log_format not in ("text", "json"):
        raise InvalidInput("The setting log_format must be `text` or `json`.")
    handlers: list[logging.Handler] = [logging.StreamHandler()]
    if file:
        from logging.handlers import RotatingFileHandler

        handlers.append(RotatingFileHandler(file, maxBytes=5_000_000, backupCount=1, encoding="utf-8"))
    for handler in handlers:
        handler.setFormatter(_Formatter(as_json=log_format == "json"))
    # On a full disk, each lost line would otherwise print a traceback.
    logging.raiseExceptions = False
    logging.basicConfig(handlers=handlers)
    logging.getLogger(__name__.partition(".")[0]).setLevel(logging.INFO)


class _Formatter(logging.Formatter):
    """A formatter of one-line text or JSON. What a logging call passes as `extra` becomes fields."""

    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        fields = {name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS}
        message, trace = record.getMessage(), self.formatException(record.exc_info) if record.exc_info else ""
        if self._as_json:
            line = {"at": at, "level": record.levelname.lower(), "logger": record.name, "message": message, **fields}
            return json.dumps(line | ({"traceback": trace} if trace else {}), default=str)
        # A remote chooses its branch names and error messages, and must not be able to forge a line with them.
        words = [at, record.levelname, f"{record.name}:", message if message.isprintable() else ascii(message)]
        words += (f"{name}={json.dumps(value, default=str)}" for name, value in fields.items())
        return " ".join(words) + (trace and f"\n{trace}")


def share_arenas() -> None:
    """Make threads share glibc's arenas. By default each has its own, which never shrinks from its peak."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, _ARENAS)


def release_freed_memory() -> None:
    """Make glibc return freed memory to the system. With another C library, do nothing."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def keep_private(home: str) -> None:
    """Hide from other users what this process writes, and the code and logs that are in its home already."""
    os.umask(0o077)
    for name, mode in (("derived", 0o700), ("server.log", 0o600), ("hooks.log", 0o600)):
        with suppress(OSError):
            os.chmod(os.path.join(home, name), mode)
