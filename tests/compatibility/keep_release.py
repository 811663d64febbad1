"""Has the installed release write a home, a backup and exports, and keeps them with what it answers about them."""

import gzip
import json
import shutil
import sqlite3
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from anchorline.client.installation import version
from compatibility import filling
from compatibility.homes import RELEASES, SETTINGS, migration_digests, serving, unpack
from harness import Repo

# They hold only work that is under way, or need a forge.
MAY_BE_EMPTY = {"jobs", "bot_news", "pull_requests", "sent_flags"}


def keep_release(scratch, kept):
    home, shop, tools = scratch / "home", Repo.create(scratch / "shop"), Repo.create(scratch / "tools")
    home.mkdir()
    (home / "settings.toml").write_text(SETTINGS)
    with serving(home, shop.path) as (_, owner, url):
        filling.anchored_notes(owner, shop, tools)
        filling.related_repositories(owner, scratch)
        filling.plain_notes(owner)
        filling.conversations(owner)
        filling.provider(owner)
        tokens = filling.accounts(owner, url)
    _prepare_database(home / "notes.sqlite", scratch)
    with serving(home, shop.path) as (cli, owner, _):
        answers = [[name, request, owner.call(name, **request)] for name, request in _questions(owner)]
        cli("/", "backup", scratch / "backup.tar.gz")
        cli("/", "export", "-o", kept / "export.jsonl")
        cli("/", "export", "--encrypt", "-o", kept / "export.age")
        cli("/", "export", "--format", "markdown", "-o", scratch / "markdown")
    _pack(unpack(scratch / "backup.tar.gz", scratch / "backup"), kept / "backup.tar.gz")
    _pack(scratch / "markdown", kept / "markdown.tar.gz")
    _pack(home, kept / "home.tar.gz")
    for repo in (shop, tools):
        repo.git("bundle", "create", "--quiet", kept / f"{repo.path.name}.bundle", "--all")
    (kept / "answers.json.gz").write_bytes(gzip.compress(json.dumps(answers, indent=1).encode()))
    (kept / "release.json").write_text(
        json.dumps({"migrations": migration_digests(), "tokens": tokens}, indent=2) + "\n"
    )


def _questions(owner):
    """Those whose answers do not depend on the day on which they are asked."""
    lists = "user_list token_list list_runs promotion_list provider_list document_list conversation_list entity_list"
    yield from ((name, {}) for name in lists.split())
    yield from (("proposal_list", {"state": state}) for state in ("open", "accepted"))
    yield "show_run", {"run": "fix"}
    yield "entity_show", {"name": "Billing"}
    yield "dream_settings", {"namespace": "team"}
    yield "file_read", {"namespace": "team", "path": "rules/testing.md"}
    yield "transcript_cursor", {"source": "first"}
    yield "namespace_list", {"repo": "tools"}
    yield "bot_show", {"repo": "shop"}
    yield "audit_log", {"before": owner.call("audit_log")["entries"][0]["id"], "limit": 500}
    yield from (("note_list", {"repo": "shop", "branch": branch, "namespace": "shop"}) for branch in ("main", "gifts"))
    for note in owner.rows("export_notes"):
        yield from ((name, {"id": note["id"]}) for name in ("note_show", "note_history"))


def _prepare_database(file, scratch):
    """The one change to what the release wrote: its checkout comes to lie in a folder that no machine has."""
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        for table, column in (("repositories", "source"), ("repository_addresses", "address")):
            database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, '/nonexistent')", (str(scratch),))
        database.execute("VACUUM")
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        empty = {name for name in tables - MAY_BE_EMPTY if not database.execute(f"SELECT 1 FROM {name}").fetchall()}
    assert not empty, f"Make filling.py store something in {sorted(empty)}."


def _pack(folder, archive):
    def anonymous(member):
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        return None if member.name.startswith("server.") else member

    with tarfile.open(archive, "w:gz") as tar:
        for path in sorted(folder.iterdir()):
            tar.add(path, path.name, filter=anonymous)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        (written := Path(temporary, "kept")).mkdir()
        keep_release(Path(temporary).resolve(), written)
        shutil.copytree(written, RELEASES / version())
