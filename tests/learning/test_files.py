from concurrent.futures import ThreadPoolExecutor

import pytest
from anchorline.cli.transfer.mirror import MemoryFolder
from anchorline.core.errors import Conflict, Forbidden, InvalidInput, NotFound
from anchorline.service.notes.files import memory_index

PATH = "rules/testing.md"


def paths(call, **fields):
    return [file["path"] for file in call("file_list", **fields)["files"]]


def test_of_writers_with_one_hash_only_one_wins(call):
    read = call("file_write", path=PATH, content="Run the tests.")["hash"]

    def write(number):
        try:
            return call("file_write", path=PATH, content=f"Run {number} tests.", hash=read)["content"]
        except Conflict:
            return None

    with ThreadPoolExecutor(6) as threads:
        (winner,) = filter(None, threads.map(write, range(6)))
    assert call("file_read", path=PATH)["content"] == winner
    with pytest.raises(Conflict, match="exists already"):
        call("file_write", path=PATH, content="Blindly.")


def test_edits_and_deletions_roll_back(call):
    first = call("file_write", path=PATH, content="One.")
    second = call("file_write", path=PATH, content="Two.", hash=first["hash"])
    with pytest.raises(Conflict):
        call("file_delete", path=PATH, hash=first["hash"])
    call("file_delete", path=PATH, hash=second["hash"])
    assert paths(call) == ["memory.md"]
    back = call("file_revert", path=PATH, version=1)
    assert (back["hash"], back["kind"], paths(call)) == (first["hash"], "rule", ["memory.md", PATH])
    assert [one["text"] for one in call("file_history", path=PATH)["versions"]] == ["One.", "Two.", "One."]


def test_editing_the_file_of_a_stale_note_keeps_its_path_and_leaves_it_stale(call, make_repo):
    repo = make_repo(files={"till.py": "def total():\n    return 1\n"})
    note = call("note_add", repo, text="The total is one.", on=["total"])["id"]
    repo.commit({"till.py": "def total():\n    return 2\n"})
    _, file = call("file_list", repo)["files"]
    call("file_write", repo, path=file["path"], content="It is 1.", hash=file["hash"])
    assert paths(call, repo=repo)[1] == file["path"] == f"facts/the-total-is-one-{note}.md"
    assert call("note_show", repo, id=note)["state"] == "changed"


@pytest.mark.parametrize(
    "path", ["../a.md", "/a.md", "a//b.md", ".git/a.md", "a.txt", "Memory.md", "a.md/b.md", "a\\b.md"]
)
def test_a_path_stays_in_the_tree(call, path):
    with pytest.raises(InvalidInput):
        call("file_write", path=path, content="Text.")


def test_files_follow_the_grants(call, make_caller):
    note = call("note_add", namespace="closed", text="Hidden.")["id"]
    reader = make_caller(read=["open"], write=["own"])
    assert paths(call, by=reader, namespace="closed") == ["memory.md"]
    for namespace in ("closed", "open"):
        with pytest.raises(NotFound):
            call("file_read", by=reader, namespace=namespace, path=f"facts/{note}.md")
    with pytest.raises(Forbidden):
        call("file_write", by=reader, namespace="open", path=PATH, content="Text.")


def test_the_index_is_short_and_puts_pinned_notes_first(call, service):
    assert memory_index(service, "default", 200) == ""
    pinned = call("note_add", text="Deploys stop on Fridays.", pinned=True)["id"]
    for number in range(30):
        call("file_write", path=f"rules/{number}.md", content=f"# Rule {number}\n\nIts detail.")
    index = memory_index(service, "default", 200)
    listed = [line for line in index.splitlines() if line.startswith("- ")]
    assert len(index) <= 600 and "30 in rules, 1 in facts" in index and "detail" not in index
    assert pinned in listed[0] and "(rules/29.md)" in listed[1]


def test_pull_and_push_lose_no_edit(cli, tmp_path):
    def memory(*arguments, **options):
        return cli(tmp_path, "memory", *arguments, **options)

    for name in ("kept", "dropped"):
        memory("write", f"{name}.md", "--namespace", "mirrored", stdin=f"It is {name}.")
    one, two = tmp_path / "one", tmp_path / "two"
    for folder in (one, two):
        memory("pull", folder, "--namespace", "mirrored")
    (one / "kept.md").write_text("From one.")
    (one / "dropped.md").unlink()
    (one / "new.md").write_bytes("Größe\r\nzählt\r\n".encode("utf-16"))
    assert memory("push", one, "--json").json == {
        "written": ["kept.md", "new.md"],
        "deleted": ["dropped.md"],
        "problems": [],
        "skipped": [],
    }
    (two / "kept.md").write_text("From two.")
    assert "has changed" in memory("push", two, ok=False).err
    assert "both sides" in memory("pull", two, ok=False).err
    texts = {file.name: file.read_text() for file in two.glob("[kdn]*")}
    assert texts == {"kept.md": "From two.", "kept.md.theirs": "From one.\n", "new.md": "Größe\nzählt\n"}
    assert "not merged" in memory("push", two, ok=False).err
    (two / "kept.md.theirs").unlink()
    memory("push", two)
    assert memory("read", "kept.md", "--namespace", "mirrored").out == "From two.\n"


def test_neither_a_server_nor_a_link_leads_out_of_the_folder(tmp_path):
    (root := tmp_path / "mirror").mkdir()
    (outside := tmp_path / "outside").mkdir()
    (outside / "own.md").write_text("Private.")
    (root / "linked").symlink_to(outside)
    (root / "link.md").symlink_to(outside / "own.md")
    bad = ["../outside/a.md", str(outside / "b.md"), "linked/c.md", "link.md", ".git/d.md", "run.sh"]
    folder, sent = MemoryFolder(root, None), []
    folder.pull({"namespace": "n", "files": [{"path": path, "hash": "1", "content": "Text."} for path in bad]})
    assert len(folder.report["problems"]) == len(bad)
    folder.push(lambda *_, **fields: sent.append(fields))
    assert sent == [] and {file.name: file.read_text() for file in outside.iterdir()} == {"own.md": "Private."}
