"""Work that hundreds of tests would each repeat. The real code does it once in a pytest process, or at less cost.

Servers that tests start as processes use none of this.
"""

import shutil
from contextlib import closing
from functools import cache
from hashlib import blake2b

import httpx
import pytest
from anchorline.core.settings import Settings
from anchorline.graph.store.database import DATABASE_FILE, DatabaseWriter
from anchorline.memory.access import credentials
from anchorline.memory.db.database import FILE_NAME, Database
from anchorline.service import models
from argon2 import PasswordHasher, profiles

_SMALL_GRAPH_BYTES = 10_000


@pytest.fixture(scope="session", autouse=True)
def migrated_database(tmp_path_factory):
    """Start a new notes database as a copy of one that has been through the migrations."""
    with closing(Database(tmp_path_factory.mktemp("migrated") / FILE_NAME)) as first:
        pass
    migrated, migrate = first.path.read_bytes(), Database._migrate

    def copy_then_migrate(database):
        if not database.path.stat().st_size:
            database.path.write_bytes(migrated)
        migrate(database)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Database, "_migrate", copy_then_migrate)
        yield


@pytest.fixture(scope="session", autouse=True)
def loaded_graphs(tmp_path_factory):
    """Copy the Kùzu database that the very same rows gave before. Loading even one row takes a tenth of a second."""
    kept, load = tmp_path_factory.mktemp("graphs"), DatabaseWriter.load

    def copy_or_load(writer, parts=(), afterwards=()):
        writer.close()
        tables = [table for folder in (writer._folder, *parts) for table in sorted(folder.glob("*.csv"))]
        if sum(table.stat().st_size for table in tables) > _SMALL_GRAPH_BYTES:
            load(writer, parts, afterwards)
            return
        rows = [(table.name, table.read_bytes()) for table in tables]
        earlier = kept / blake2b(repr((rows, afterwards)).encode(), digest_size=16).hexdigest()
        if earlier.exists():
            shutil.copyfile(earlier, writer._folder / DATABASE_FILE)
            for table in writer._folder.glob("*.csv"):
                table.unlink()
        else:
            load(writer, parts, afterwards)
            # Another thread must not find half a file.
            partial = earlier.with_suffix(f".{id(writer)}")
            shutil.copyfile(writer._folder / DATABASE_FILE, partial).replace(earlier)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(DatabaseWriter, "load", copy_or_load)
        yield


@pytest.fixture(scope="session", autouse=True)
def loaded_model():
    """Share the default embedding model between homes."""
    default, load = Settings({}).embedding_model, models._load_embedder
    load_once = cache(load)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(models, "_load_embedder", lambda name: load_once(name) if name == default else load(name))
        yield


@pytest.fixture(scope="session", autouse=True)
def loaded_certificates():
    """Share TLS contexts between httpx's clients, each of which would read every trusted certificate."""
    transports = httpx._transports.default
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transports, "create_ssl_context", cache(transports.create_ssl_context))
        yield


@pytest.fixture(scope="session", autouse=True)
def cheap_passwords():
    """Run Argon2 at its lowest cost. A hash names its own cost, so those of real servers are still checked in full."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(credentials, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))
        yield
