"""What an earlier release stored opens whole: its home, its backup and its exports."""

import gzip
import hmac
import json
from contextlib import closing

import httpx
import pytest
from anchorline.client import Client
from anchorline.core.errors import Unauthorized
from anchorline.memory.access import providers
from anchorline.memory.access.vault import unseal
from anchorline.memory.db.database import Database
from anchorline.memory.repositories import watches
from compatibility.homes import PASSWORD, RELEASES, REMOTE, SETTINGS, WEBHOOK_SECRET, migration_digests, serving, unpack
from harness import Cli, Repo

pytestmark = pytest.mark.parametrize("kept", sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)


def lost(old, new, path=""):
    """Where `new` does not say what `old` did. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [one for name in old for one in lost(old[name], new.get(name, "(missing)"), f"{path}.{name}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [
            one for number, pair in enumerate(zip(old, new, strict=True)) for one in lost(*pair, f"{path}[{number}]")
        ]
    return [] if old == new else [f"{path} was {old!r}, and is {new!r}"]


def answers(kept):
    return json.loads(gzip.decompress((kept / "answers.json.gz").read_bytes()))


def lost_answers(kept, owner, only=""):
    asked = [one for one in answers(kept) if one[0].startswith(only)]
    return [one for name, request, old in asked for one in lost(old, owner.call(name, **request), f"{name}{request}")]


def cloned(kept, name, folder, *options):
    Repo(folder).git("clone", "--quiet", *options, kept / f"{name}.bundle", name)
    clone = Repo(folder / name)
    if not options:
        clone.git("remote", "remove", "origin")
    return clone


def test_released_migrations_never_change(kept):
    released, now = json.loads((kept / "release.json").read_text())["migrations"], migration_digests()
    assert list(now.items())[: len(released)] == list(released.items()), "Leave these alone, and add a migration."
    assert [int(name.partition("_")[0]) for name in now] == list(range(1, len(now) + 1))


@pytest.mark.parametrize("source", ["home", "backup"])
def test_a_home_opens_whole(kept, source, tmp_path):
    home, shop, tools = tmp_path / "home", cloned(kept, "shop", tmp_path, "--mirror"), cloned(kept, "tools", tmp_path)
    if source == "home":
        unpack(kept / "home.tar.gz", home)
    else:
        Cli(home)("/", "restore", kept / "backup.tar.gz")
    with serving(home, shop.path) as (_, owner, url):
        if source == "backup":
            owner.index(repo="shop")
            owner.index(checkout=str(tools.path))
        assert lost_answers(kept, owner) == []
        exported = [json.loads(line) for line in (kept / "export.jsonl").read_text("utf-8").splitlines()]
        assert (
            lost(*([note | {"repository": ""} for note in notes] for notes in (exported, owner.export_notes()))) == []
        )
        assert owner.call("recall", query="batch size")["results"][0]["text"] == "The batch size is 64"
        assert [site["name"] for site in owner.callers("tax", repo="shop")["callers"]] == ["total"]
        assert owner.call("note_add", text="See TICKET-12", namespace="team")["text"] == "See [masked ticket]"
        check_access(json.loads((kept / "release.json").read_text())["tokens"], url)

        # The notes go on following their code, in a checkout that has moved meanwhile.
        tools.commit({"deploy.py": "def release(host):\n    return host.restart()\n"})
        (note,) = owner.note_list(checkout=str(tools.path), on="release")["notes"]
        assert (note["text"], note["state"]) == ("Deploying restarts the host", "moved")

        # They have gained a context too, of which that release kept nothing.
        tools.commit({"deploy.py": "def release(host):\n    return host.restart()\n\n\nrelease = print\n"})
        (finding,) = owner.check(checkout=str(tools.path), base="HEAD~1")["stale"]
        assert (finding["id"], finding["anchor"]["grade"]) == (note["id"], "context")
    with closing(Database(home / "notes.sqlite")) as database:
        assert "the-access-token" in unseal(database, watches.named(database, "shop").sealed_credentials)
        assert unseal(database, providers.chain(database)[0].sealed_key) == "the-model-key"
    assert (home / "settings.toml").read_text() == SETTINGS


def check_access(tokens, url):
    def namespaces(token):
        return {note["namespace"] for note in Client(url=url, token=token).call("note_list", limit=0)["notes"]}

    assert (namespaces(tokens["ci"]), namespaces(tokens["dev/agent"])) == ({"shop"}, {"team"})
    assert namespaces(Client(url=url).sign_in("dev", PASSWORD)["token"]) == {"team", "handbook", "user/dev"}
    with pytest.raises(Unauthorized):
        namespaces(tokens["revoked"])
    signature = {"X-Hub-Signature-256": f"sha256={hmac.digest(WEBHOOK_SECRET.encode(), b'{}', 'sha256').hex()}"}
    assert httpx.post(f"{url}/v1/webhooks/shop", content=b"{}", headers=signature, trust_env=False).status_code == 202


def test_exports_import_whole(kept, tmp_path):
    (home := tmp_path / "home").mkdir()
    (home / "settings.toml").write_text(SETTINGS)
    shop, tools = cloned(kept, "shop", tmp_path, "--mirror"), cloned(kept, "tools", tmp_path)
    with serving(home, shop.path) as (cli, owner, _):
        owner.add_repository(REMOTE, name="shop", poll_seconds=0)
        owner.index(repo="shop")
        owner.index(checkout=str(tools.path))
        first = cli("/", "import", unpack(kept / "markdown.tar.gz", tmp_path / "markdown"), "--json").json
        assert lost_answers(kept, owner, only="note_") == []
        # A note that differed in any way would be counted as merged, or as a conflict.
        for name in ("export.jsonl", "export.age"):
            again = cli("/", "import", kept / name, "--json").json
            assert again == first | {"stored": 0, "duplicates": first["stored"]}


def test_the_kept_home_has_notes_in_every_state(kept):
    states = {note["state"] for name, _, answer in answers(kept) if name == "note_list" for note in answer["notes"]}
    assert states == {"fresh", "moved", "changed", "gone", "pending", "unsure"}
