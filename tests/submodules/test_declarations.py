"""What `.gitmodules` may say."""

import pytest
from anchorline.core import limits
from anchorline.indexer.git.gitmodules import Declaration, read_declarations, resolve_url
from submodule_harness import pin


@pytest.mark.parametrize(("limit", "value"), [("SUBMODULE_DEPTH", 2), ("SUBMODULES", 3)])
def test_a_cycle_is_read_as_far_as_the_limits(call, make_repo, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    repo = make_repo(files={"a.py": "def first():\n    pass\n"})
    for _ in range(4):
        pin(repo, repo.head, "self", "./")
    call("index", repo)
    assert [file["path"] for file in call("status", repo)["skipped"]] == ["self/self/self"]
    assert len(call("grep", repo, pattern="first")["matches"]) == 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_gitmodules_as_people_save_it(encoding):
    text = (
        '[Submodule "a.b c"] ; note\r\n\tPath = "third party/é/"\r\n\turl = ../x.git # old\r\n'
        "[include]\r\n\tpath = /nowhere\r\n<<<<<<< HEAD\r\n"
    )
    assert read_declarations(text.encode(encoding)) == {"third party/é": Declaration("a.b c", "../x.git")}


@pytest.mark.parametrize(
    ("parent", "declared", "expected"),
    [
        ("https://git.example/team/shop.git", "../lib.git", "https://git.example/team/lib.git"),
        ("https://git.example/team/shop/", "../../other/lib", "https://git.example/other/lib"),
        ("git@git.example:team/shop.git", "../lib.git", "git@git.example:team/lib.git"),
        ("ssh://git@git.example:2222/team/shop", "./lib", "ssh://git@git.example:2222/team/shop/lib"),
        ("/srv/shop.git", "../lib.git", "/srv/lib.git"),
        ("", "https://ada:secret@git.example/lib", "https://git.example/lib"),
        ("https://git.example/team/shop", "../../../other.example/lib", None),
        ("", "https://git.example/team/x/../closed", None),
        ("", "https://git.example/team/%63losed", None),
        ("", "ext::true", None),
        ("", "--upload-pack=true", None),
    ],
)
def test_addresses(parent, declared, expected):
    url = resolve_url(parent, declared)
    assert (url and url.shown) == expected and not (url and url.authorization)
