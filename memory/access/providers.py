"""The language models that the server may call, and what each has cost."""

from __future__ import annotations

import time
from enum import StrEnum
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import astuple, replace

from ...core.errors import InvalidInput, NotFound
from ..db.database import Database
from . import vault

_PRICED_TOKENS = 1_000_000


class ModelApi(StrEnum):
    OLLAMA = "ollama"
    OPENAI = "openai"
    ANTHROPIC = "anthropic"


class Provider(Struct, frozen=True):
    name: str
    api: str
    url: str
    model: str
    input_price: float
    output_price: float
    sealed_key: str = ""


def chain(database: Database) -> list[Provider]:
    with database.read() as connection:
        query = f"SELECT {', '.join(Provider.__struct_fields__)} FROM providers ORDER BY id"
        return [Provider(*row) for row in connection.execute(query)]


def save(database: Database, provider: Provider, key: str) -> None:
    """One of the same name keeps its place. It keeps its key too, unless that would go to another address."""
    provider = replace(provider, url=_checked_url(provider.url))
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise InvalidInput("The key holds a character that no key has.")
    with database.write() as connection:
        kept = (one.sealed_key for one in chain(database) if (one.name, one.url) == (provider.name, provider.url))
        provider = replace(provider, sealed_key=vault.seal(database, key) if key else next(kept, ""))
        place = "(SELECT id FROM providers WHERE name = ?1)"
        connection.execute(f"REPLACE INTO providers VALUES ({place}, ?1, ?, ?, ?, ?, ?, ?)", astuple(provider))


def remove(database: Database, name: str) -> None:
    with database.write() as connection:
        if not connection.execute("DELETE FROM providers WHERE name = ?", (name,)).rowcount:
            raise NotFound(f"There is no provider {name!r}.", candidates=[one.name for one in chain(database)])


def record_call(database: Database, provider: Provider, purpose: str, failed: bool, read: int, written: int) -> float:
    """Gives its cost."""
    cost = (read * provider.input_price + written * provider.output_price) / _PRICED_TOKENS
    with database.write() as connection:
        row = (provider.name, purpose, failed, read, written, cost, time.time())
        connection.execute("INSERT INTO model_calls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)
    return cost


def spending(database: Database, name: str) -> tuple[int, int, int, int, float]:
    """Calls, failures, tokens read, tokens written and cost."""
    sums = ", ".join(f"coalesce(sum({one}), 0)" for one in ("failed", "input_tokens", "output_tokens", "cost"))
    with database.read() as connection:
        query = f"SELECT count(*), {sums} FROM model_calls WHERE provider = ?"
        return tuple(connection.execute(query, (name,)).fetchone())


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_plain = parts.hostname and parts.port != 0 and not ("@" in parts.netloc or parts.query or parts.fragment)
        if parts.scheme in ("http", "https") and is_plain and url.isprintable():
            return url.rstrip("/")
    except ValueError:
        pass
    raise InvalidInput("A provider's address is an http or https URL with no password or query.", "Give the key apart.")
