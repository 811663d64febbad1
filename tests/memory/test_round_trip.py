"""Export and import, through the real command line, and many clients at once."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from anchorline.cli.transfer import files
from anchorline.client import Client
from anchorline.core.errors import Conflict
from note_harness import mail, refund, send


@pytest.fixture
def own_cli(own_cli):
    """Its `json` runs a command with --json."""
    own_cli.environment["ANCHORLINE_EMBEDDING_MODEL"] = "none"
    own_cli.json = lambda *arguments: own_cli(*arguments, "--json").json
    return own_cli


def states(listing):
    return {note["id"]: [(one["state"], one["on"]) for one in note["anchors"]] for note in listing["notes"]}


@pytest.fixture
def shop(memory, call, make_repo):
    """With a note in every state, and one of everything that a note can have."""
    shop = make_repo(files=mail(send(), refund()) | {"a.txt": "one\n", "b.txt": "two\n"})
    added = [
        call("note_add", shop, text=f"On {on}", on=[on])["id"] for on in ("send", "refund", "check", "a.txt", "b.txt")
    ]
    call("note_move", shop, id=added[4], to="mail.py:1-2")
    shop.commit(mail(send("post"), refund(days=30)) | {"a.txt": None})
    call("note_edit", shop, id=added[2], text="---\nOn: check \u2028 é\n---", tags=["x"])
    for text in ("A", "B"):
        memory.add(text, key="k", namespace="other", confidence=0.5)
    for text in ("The limit is 1", "The limit is 2"):
        memory.add(text, pinned=True)
    call("note_retire", ids=[memory.add("Do it", kind="task", owner="ada", expires="7d")["id"]], reason="late")
    return shop


def test_json_lines_lose_nothing_though_the_repository_is_not_known_yet(memory, call, shop, own_cli, tmp_path):
    before, exported = call("note_list", shop, limit=0), memory.export()
    assert {state for tied in states(before).values() for state, _ in tied} == {"fresh", "moved", "changed", "gone"}
    (tmp_path / "out.jsonl").write_text("".join(json.dumps(record) + "\n" for record in exported))
    assert [own_cli.json(tmp_path, "import", "out.jsonl")["stored"] for _ in range(2)] == [len(exported), 0]
    assert own_cli.json(tmp_path, "export") == exported
    assert own_cli.json(shop, "note", "list") == before


def test_anchors_on_keys_sections_and_folders_go_on_being_followed(memory, call, make_repo, own_cli, tmp_path):
    shop = make_repo(files={"a.yaml": "a: 1\nb: 2\n", "a.md": "# A\nOne\n", "db/a.sql": "select 1\n"})
    added = [call("note_add", shop, text=f"On {on}", on=[on])["id"] for on in ("a.yaml:a", "a.md#a", "db/", "*.sql")]
    (tmp_path / "out.jsonl").write_text("".join(json.dumps(record) + "\n" for record in memory.export()))
    assert own_cli.json(tmp_path, "import", "out.jsonl")["stored"] == len(added)
    shop.commit({"a.yaml": "a: 1\nb: 3\n", "a.md": "# B\nOne\n", "db/a.sql": "select 2\n"})
    listed = states(own_cli.json(shop, "note", "list"))
    assert [listed[note][0][0] for note in added] == ["fresh", "moved", "changed", "changed"]


def test_markdown_and_encryption_lose_nothing(memory, call, shop, own_cli, tmp_path, monkeypatch):
    exported = memory.export()
    files.write_folder(tmp_path / "md", files.markdown_pages(json.dumps(one).encode() for one in exported))
    (tmp_path / "md" / "own.md").write_text("---\ntags: [ops]\ndate: 2024-05-06\n---\nDeploy on green.\n")
    assert own_cli.json(tmp_path, "import", "md")["stored"] == len(exported) + 1
    own, *rest = own_cli.json(tmp_path, "export")
    assert (own["text"], own["tags"], own["at"][:10], rest) == ("Deploy on green.", ["ops"], "2024-05-06", exported)
    monkeypatch.setenv(files.PASSPHRASE, "correct horse")
    own_cli.environment[files.PASSPHRASE] = "correct horse"
    own_cli(tmp_path, "export", "--format", "markdown", "--encrypt", "--namespace", "default", "-o", "out.age")
    assert b"Deploy" not in (tmp_path / "out.age").read_bytes()
    report = memory.load(files.upload_content(tmp_path / "out.age"))
    assert (report["stored"], report["duplicates"]) == (1, 3)


def test_a_later_export_updates_a_note_and_edits_on_both_sides_conflict(memory, call):
    note = memory.add("First")["id"]
    memory.load(memory.export(), namespace="copy")
    call("note_edit", id=note, text="Second")
    assert memory.load(memory.export(namespaces=["default"]), namespace="copy")["merged"] == 1
    (copy,) = call("note_list", namespace="copy")["notes"]
    call("note_edit", id=copy["id"], text="Ours")
    call("note_edit", id=note, text="Theirs")
    exported = memory.export(namespaces=["default"])
    assert [memory.load(exported, namespace="copy")["conflicts"] for _ in range(2)] == [1, 0]
    assert memory.texts(namespace="copy", conflicts=True) == ["Ours", "Theirs"]


def test_a_damaged_anchor_costs_its_row_and_leaves_nothing(memory, shop):
    record = memory.export()[0]
    record["anchors"][0]["vouches"][0]["commit"] = "--output=x"
    assert memory.load([record], namespace="copy")["rejected"] == 1
    assert all(one["namespace"] != "copy" for one in memory.export())


def test_twenty_clients_lose_nothing_and_each_version_has_one_winner(own_cli, tmp_path):
    clients, rounds = 20, 5
    shared = own_cli.json(tmp_path, "note", "add", "Round 0")["id"]
    own_cli(tmp_path, "note", "add", "Round 0", "--key", "k")
    together = threading.Barrier(clients)

    def work(number):
        client, won = Client(tmp_path, home=own_cli.home), []
        for version in range(1, rounds + 1):
            text = f"Client {number} in round {version}"
            together.wait(120)
            for operation, fields in (("note_edit", {"id": shared}), ("note_add", {"key": "k"})):
                try:
                    client.call(operation, text=text, based_on=version, **fields)
                    won.append((operation, version, text))
                except Conflict:
                    pass
            client.call("note_add", text=text, namespace="own")
            client.call("note_add", text="We all say this", namespace="same", tags=[f"client-{number}"])
        return won

    with ThreadPoolExecutor(clients) as threads:
        winners = sorted(win for won in threads.map(work, range(clients)) for win in won)
    keyed = own_cli.json(tmp_path, "note", "list", "--key", "k")["notes"]
    for operation, note in (("note_edit", shared), ("note_add", keyed[0]["id"])):
        history = own_cli.json(tmp_path, "note", "history", note)["versions"][1:]
        assert len(history) == rounds
        assert [win for win in winners if win[0] == operation] == [
            (operation, v["version"] - 1, v["text"]) for v in history
        ]
    assert len(keyed) == 1
    assert own_cli.json(tmp_path, "note", "list", "--namespace", "own")["total"] == clients * rounds
    (same,) = own_cli.json(tmp_path, "note", "list", "--namespace", "same")["notes"]
    assert len(same["tags"]) == clients
