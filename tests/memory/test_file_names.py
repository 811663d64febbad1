"""Files with one name in different folders are different documents, and a renamed file is the same note."""

import pytest


@pytest.fixture
def run(own_cli):
    own_cli.environment["ANCHORLINE_EMBEDDING_MODEL"] = "none"
    return lambda folder, *arguments: own_cli(folder, *arguments, "--json").json


def texts(run, folder, *options):
    return sorted(note["text"] for note in run(folder, "note", "list", *options)["notes"])


def test_namesakes_are_kept_apart_and_each_replaces_only_itself(run, make_repo, tmp_path):
    shop = make_repo(
        files={f"{part}/{name}": f"About {part}." for part in ("api", "web") for name in ("README.md", "docs/a.md")}
    )
    shop.git("remote", "add", "origin", "https://forge.example/team/shop.git")
    for part in ("api", "web"):
        run(shop.path / part, "document", "add", "README.md")
        run(shop, "import", f"{part}/docs")
    assert [one["name"] for one in run(shop, "document", "list")["documents"]] == ["README.md", "web/README.md"]
    assert [note["key"] for note in run(shop, "note", "list")["notes"]] == ["web/docs/a.md", "docs/a.md"]

    shop = shop.clone(tmp_path / "another clone")
    shop.git("remote", "set-url", "origin", "ssh://git@forge.example:2222/team/shop.git")
    shop.write({"web/README.md": "More about web.", "web/docs/a.md": "More about web."})
    run(shop, "document", "add", "web/README.md")
    run(shop.path / "web/docs", "import", "a.md")
    for options in ((), ("--kind", "document")):
        assert texts(run, shop, *options) == ["About api.", "More about web."]


def test_namesakes_that_start_alike_are_two_documents(run, tmp_path):
    for folder, text in (("one", "To do."), ("two", "To do."), ("one", "Done.")):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "guide.md").write_text(text)
        run(tmp_path / folder, "document", "add", "guide.md")
    assert texts(run, tmp_path, "--kind", "document") == ["Done.", "To do."]


@pytest.mark.parametrize("addition", ["", "And it logs that.\n"])
def test_a_renamed_memory_file_keeps_its_note(run, make_repo, tmp_path, addition):
    shop, folder = make_repo(files={"till.py": "def total():\n    return 1\n"}), tmp_path / "memory"
    note = run(shop, "note", "add", "The total is always one, whatever is in the basket.", "--on", "total")["id"]
    run(shop, "memory", "pull", folder)
    (file,) = folder.glob("facts/*.md")
    (folder / "rules").mkdir()
    (folder / "rules/total.md").write_text(file.read_text() + addition)
    file.unlink()
    run(shop, "memory", "push", folder)
    (kept,) = run(shop, "note", "list")["notes"]
    assert (kept["id"], kept["key"], kept["kind"], kept["state"]) == (note, "rules/total.md", "rule", "fresh")
    assert kept["text"].endswith(addition.strip())
    assert run(shop, "memory", "pull", folder) == {"written": ["memory.md"], "deleted": [], "problems": []}
