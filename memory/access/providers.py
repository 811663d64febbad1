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
    """Return the providers in the order in which they are tried."""
    query = f"SELECT {', '.join(Provider.__struct_fields__)} FROM providers ORDER BY id"
    return [Provider(*row) for row in database.rows(query)]


def save(database: Database, provider: Provider, key: str) -> None:
    """Add or replace a provider. A replaced one keeps its rank, and its key too unless its address changes."""
    provider = replace(provider, url=_checked_url(provider.url))
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise InvalidInput("The key holds a character that no key has.")
    with database.write() as connection:
        kept = (old.sealed_key for old in chain(database) if (old.name, old.url) == (provider.name, provider.url))
        provider = replace(provider, sealed_key=vault.seal(database, key) if key else next(kept, ""))
        same_id = "(SELECT id FROM providers WHERE name = ?1)"
        connection.execute(f"REPLACE INTO providers VALUES ({same_id}, ?1, ?, ?, ?, ?, ?, ?)", astuple(provider))


def remove(database: Database, name: str) -> None:
    if not database.execute("DELETE FROM providers WHERE name = ?", name):
        raise NotFound(f"There is no provider {name!r}.", candidates=[known.name for known in chain(database)])


def record_call(database: Database, provider: Provider, purpose: str, failed: bool, read: int, written: int) -> float:
    """Record a call to a model, and return its cost."""
    cost = (read * provider.input_price + written * provider.output_price) / _PRICED_TOKENS
    row = (provider.name, purpose, failed, read, written, cost, time.time())
    database.execute("INSERT INTO model_calls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", *row)
    return cost


def spending(database: Database, name: str) -> tuple[int, int, int, int, float]:
    """Return a provider's total calls, failures, tokens read, tokens written and cost."""
    sums = ", ".join(f"coalesce(sum({column}), 0)" for column in ("failed", "input_tokens", "output_tokens", "cost"))
    query = f"SELECT count(*), {sums} FROM model_calls WHERE provider = ?"
    return tuple(database.row(query, name))


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_plain = parts.hostname and parts.port != 0 and not ("@" in parts.netloc or parts.query or parts.fragment)
        if parts.scheme in ("http", "https") and is_plain and url.isprintable():
            return url.rstrip("/")
    except ValueError:
        pass
    raise InvalidInput("A provider's address is an http or https URL with no password or query.", "Give the key apart.")
