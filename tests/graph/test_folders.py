"""`outline` on a folder."""

import pytest
from anchorline.core.errors import NotFound

FUNCTION = "def {}():\n    return {}\n"


def listed(answer, *fields):
    return [(entry["name"], *(entry[field] for field in fields)) for entry in answer["entries"]]


def test_a_folder_lists_its_subfolders_then_its_files(call, make_repo):
    names = ["a/b/c.txt", "a/b/d.txt", "a/b.txt", "a/b-c/e.txt", "a/b0", "a.txt", "a0/f.txt"]
    repo = make_repo("shop", dict.fromkeys(names, "text\n") | {"a/logo.png": b"\0"})
    assert listed(call("outline", repo, path="."), "files") == [("a/", 6), ("a0/", 1), ("a.txt", 0)]
    inside = [("b-c/", None), ("b/", None), ("b.txt", None), ("b0", None), ("logo.png", "binary")]
    for folder, path in ((repo, "a"), (repo, "a/"), (repo.path / "a", "."), (repo.path / "a/b", "..")):
        assert listed(call("outline", folder, path=path), "skipped") == inside
    page = call("outline", repo, path="a", limit=2, offset=2)
    assert (page["path"], listed(page), page["total"], page["next_offset"]) == ("a/", [("b.txt",), ("b0",)], 5, 4)
    for missing in ("b/", "../", "a/b.txt/x"):
        with pytest.raises(NotFound):
            call("outline", repo, path=missing)


def test_notes_are_counted_once_and_only_if_the_caller_would_see_them(call, make_repo, make_caller):
    files = {f"src/{name}.py": FUNCTION.format(name, 1) for name in ("pay", "post")}
    repo = make_repo("shop", files | {"src/old.py": "class Legacy:\n    SIZES = [1, 2, 3]\n", "src2/x.txt": "x\n"})
    with_helper = FUNCTION.format("post", 1) + "class Helper:\n    NAME = 'helper'\n"
    repo.commit({"src/post.py": with_helper})

    def add(text, *on, **fields):
        return call("note_add", repo, text=text, on=on, **fields)["id"]

    add("Both give one.", "src/pay.py:pay", "src/post.py:post")
    add("Keep it quiet.", "src/post.py:post", namespace="private")
    add("Nobody uses this.", "Legacy")
    add("It only has a name.", "Helper")
    add("All of ours is here.", "src/")
    call("note_retire", repo, ids=[add("No longer so.", "src/pay.py:pay")])
    repo.commit(
        {"src/pay.py": FUNCTION.format("pay", 2), "src/post.py": FUNCTION.format("post", 1), "src/old.py": None}
    )
    call("index", repo)
    reader = make_caller(read=["shop"], repos=["shop"])
    inside = call("outline", "shop", reader, path="src")
    assert listed(inside, "notes", "stale") == [("pay.py", 1, 1), ("post.py", 2, 1)]
    assert {placed["note"]["text"] for placed in inside["notes"]} == {"Nobody uses this.", "All of ours is here."}
    in_file = call("outline", "shop", reader, path="src/post.py")["notes"]
    assert [(placed["note"]["state"], placed["note"]["line"]) for placed in in_file] == [("fresh", 1), ("gone", 0)]
    assert listed(call("outline", "shop", reader, path="."), "notes") == [("src/", 4), ("src2/", 0)]
    assert listed(call("outline", "shop", path="."), "notes") == [("src/", 5), ("src2/", 0)]


def test_the_command_line_lists_a_folder(cli, make_repo):
    repo = make_repo("listed", {"src/pay.py": FUNCTION.format("pay", 1), "logo.png": b"\0"})
    assert cli(repo, "outline", ".").out.split() == "src/ 1 file logo.png binary 2 in the root.".split()
