"""Who would be affected if two repositories became one. Grants go by a repository's name."""

from __future__ import annotations

from collections.abc import Iterator

from ...memory.access import accounts
from ...memory.access.caller import Caller
from ...memory.database import Database


def users_of(database: Database, name: str) -> Iterator[Caller]:
    """Yield the users and tokens, other than admins, that may use the repository called `name`."""
    for kind in accounts.Kind:
        for account in accounts.every(database, kind):
            caller = accounts.caller_of(database, account.id)
            if caller and not caller.is_admin and name in caller.repositories:
                yield caller
