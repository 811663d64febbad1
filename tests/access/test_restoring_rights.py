"""A restore gives back no right that the home has taken away."""

import itertools
from contextlib import closing, suppress

import httpx
import pytest
from anchorline.memory.access import credentials
from anchorline.memory.access.credentials import CredentialKind
from anchorline.memory.db import backups
from harness import until
from sync_harness import InProcess
from team_harness import free_port

OLD, NEW = "the first password", "the second password"


@pytest.fixture
def home(tmp_path, shared_pool):
    class Home:
        numbers = itertools.count()

        def __init__(self, name="home"):
            self.path = tmp_path / name

        def open(self):
            return closing(InProcess(self.path, shared_pool))

        def backup(self):
            backups.write_backup(self.path, archive := tmp_path / f"{next(self.numbers)}.tar.gz", with_key=True)
            return archive

        def restore(self, archive):
            backups.stage_restore(self.path, archive)
            backups.finish_restore(self.path)

    return Home()


def holder(server, secret):
    return credentials.authenticate(server.home.database, secret, (CredentialKind.TOKEN, CredentialKind.LOGIN))


def test_revocations_outlive_restores_in_any_order(home):
    with home.open() as server:
        server.add("A note")
        before_any = home.backup()
        revoked, kept = (server.call("token_create", name=name, read=["a", "b"])["token"] for name in ("old", "ci"))
        code = server.call("user_invite", name="dev", role="maintainer")["code"]
        login = server.call("join", code=code, password=OLD)["token"]
        server.call("grant", name="everyone", read=["wiki"])
        with_tokens = home.backup()
        server.call("token_revoke", name="old")
        server.call("ungrant", name="ci", read=["b"])
        shortened = server.call("token_edit", name="ci", expires_in=3_600)["expires_at"]
        server.call("ungrant", name="everyone", read=["wiki"])
        server.call("user_role", name="dev", role="viewer")
        server.call("join", code=server.call("user_invite", name="dev")["code"], password=NEW)
    home.restore(with_tokens)
    with home.open() as server:
        assert holder(server, revoked) is holder(server, login) is None
        assert holder(server, kept).reads.patterns == {"a"}
        assert [token["expires_at"] for token in server.call("token_list")["tokens"]] == [shortened]
        assert credentials.check_password(server.home.database, "dev", OLD) is None
        dev = holder(server, server.call("sign_in", name="dev", password=NEW)["token"])
        assert dev.role == "viewer" and "wiki" not in dev.reads
    home.restore(before_any)
    home.restore(with_tokens)
    with home.open() as server:
        assert holder(server, revoked) is None


def test_an_empty_or_damaged_home_is_told_which_tokens_work(home, own_cli):
    with home.open() as server:
        for name in ("ci", "old"):
            server.call("token_create", name=name)
        server.call("token_revoke", name="old")
        archive = home.backup()
    own_cli.home.mkdir(exist_ok=True)
    assert "These tokens work: ci." in own_cli("/", "restore", archive).out
    (own_cli.home / "notes.sqlite").write_bytes(b"damaged" * 1_000)
    assert own_cli("/", "restore", archive, "--json").json["tokens"] == ["ci"]


def test_a_note_that_a_restore_brings_back_is_not_erased_again_by_sync(home):
    with home.open() as server, type(home)("other").open() as other:
        note, archive = server.add("Erased by mistake"), home.backup()
        server.sync(other)
        server.call("note_erase", ids=[note])
        server.sync(other)
    home.restore(archive)
    with home.open() as server, type(home)("other").open() as other:
        server.sync(other)
        assert list(server.held()) == [note]


def test_the_dashboards_port_comes_back_closed_after_a_restore(own_cli, tmp_path):
    own_cli("/", "note", "add", "Older than any token")
    own_cli("/", "backup", tmp_path / "old.tar.gz")
    url = own_cli("/", "open", "--port", free_port(), "--no-browser", "--json").json["url"]
    own_cli("/", "token", "create", "ci")
    own_cli("/", "restore", tmp_path / "old.tar.gz")

    def status():
        with suppress(httpx.TransportError):
            return httpx.post(f"{url}/v1/note_list", trust_env=False, timeout=120).status_code

    until(status)
    assert status() == 401


def test_a_closed_namespace_and_a_new_pattern_outlive_a_restore(home):
    with home.open() as side:
        side.add("Salaries are paid monthly.", namespace="hr")
    archive = home.backup()
    with home.open() as side:
        side.call("namespace_set", namespace="hr", mode="closed")
        side.call("redact", name="door", pattern=r"ZEP\d+")
    home.restore(archive)
    with home.open() as side:
        assert [one["mode"] for one in side.call("namespace_list")["namespaces"] if one["name"] == "hr"] == ["closed"]
        assert side.call("note_add", text="The door opens with ZEP42.")["masked"] == ["door"]
