"""Log lines, as text or as JSON. What a call passes as `extra` becomes fields."""

from __future__ import annotations

import json
import logging
from datetime import UTC, datetime

from .errors import InvalidInput

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


def start_logging(log_format: str, file: str = "") -> None:
    """To stderr, and to `file` too. Only the first call counts."""
    if log_format not in ("text", "json"):
        raise InvalidInput("The setting log_format must be `text` or `json`.")
    handlers: list[logging.Handler] = [logging.StreamHandler()]
    if file:
        from logging.handlers import RotatingFileHandler

        handlers.append(RotatingFileHandler(file, maxBytes=5_000_000, backupCount=1, encoding="utf-8"))
    for handler in handlers:
        handler.setFormatter(_Lines(as_json=log_format == "json"))
    # On a full disk, each lost line would otherwise print a traceback.
    logging.raiseExceptions = False
    logging.basicConfig(handlers=handlers)
    logging.getLogger(__name__.partition(".")[0]).setLevel(logging.INFO)


class _Lines(logging.Formatter):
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
