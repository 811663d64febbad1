"""Rights to repositories, to the server's files, and to what others have not pushed."""

import subprocess

import pytest
from anchorline.core.errors import Forbidden, InvalidInput, MissingCommits, NotFound
from anchorline.indexer.git.urls import parse_url
from anchorline.service.uploads import new_upload

FILES = {"till.py": "def total():\n    pass\n\ndef pay():\n    total()\n"}


@pytest.fixture
def shop(call, make_repo):
    repo = make_repo("shop", FILES)
    call("index", repo)
    return repo


def test_only_an_admin_names_the_servers_files_or_a_new_remote(call, shop, make_repo, make_caller):
    maintainer, other = make_caller(role="maintainer", repos=["*"]), make_repo("other", FILES)
    for fields in (
        {"checkout": shop},
        {"url": other},
        {"url": other.path.as_uri()},
        {"sent": {"remote": other, "head": other.head}},
        {"repo": "shop", "compile_commands": shop.path / "compile_commands.json"},
        {"repo": "shop", "scip": shop.path / "till.py"},
    ):
        with pytest.raises(Forbidden, match="takes the role admin"):
            call("index", by=maintainer, **fields)
    assert [one["name"] for one in call("list_repositories")["repositories"]] == ["shop"]
    member, head = make_caller(repos=["shop"]), shop.commit({"more.py": "x = 1\n"})
    assert call("index", by=member, url=shop)["commit"] == head
    with pytest.raises(Forbidden, match="takes the role maintainer"):
        call("index", "shop", by=member, full=True)
    shop.path.rename(shop.path.with_name("moved"))
    with pytest.raises(InvalidInput, match="no git repository at …"):
        call("index", "shop", by=member)


def test_a_note_is_read_by_its_namespace_and_its_code_by_the_repository(call, shop, make_caller):
    note = call("note_add", shop, text="It rounds up.", on=["pay"], namespace="team")["id"]
    call("note_move", shop, id=note, to="total")
    reader = make_caller(write=["team"])
    shown = call("note_show", by=reader, id=note)
    assert (shown["text"], shown["repo"], shown["anchors"]) == ("It rounds up.", None, [])
    assert "till.py" not in str(shown)
    with pytest.raises(Forbidden, match="a repository that you may not use"):
        call("note_move", by=reader, id=note, anchor="1")
    for namespaces, carried in (([], False), (["team"], True)):
        answer = call("show", "shop", by=make_caller(read=namespaces, repos=["shop"]), symbol="total")
        assert ("It rounds up." in str(answer)) == carried


def test_uploads_and_unpushed_commits_are_the_senders_alone(call, service, shop, make_caller, tmp_path):
    laptop, sender = shop.clone(tmp_path / "laptop"), make_caller("sender", repos=["shop"])
    commit = laptop.commit({"plan.py": "def takeover():\n    pass\n"}, "The plan")
    laptop.git("repack", "--quiet", "-a", "-d")
    (pack,) = laptop.path.glob(".git/objects/pack/*.pack")
    with new_upload(service.home.path, sender) as (upload, file):
        file.write(pack.read_bytes())
    sent, other = {"remote": shop, "head": commit, "branch": "main"}, make_caller("other", repos=["shop"])
    with pytest.raises(NotFound, match="no such upload"):
        call("receive_checkout", by=other, sent=sent, pack=upload)
    call("receive_checkout", by=sender, sent=sent, pack=upload)
    assert "plan.py" in str(call("show", by=sender, sent=sent, symbol="takeover"))
    for spelling in (commit, commit[:7], f"refs/anchorline/private/{commit}", ":/The plan"):
        with pytest.raises(NotFound, match="knows no commit"):
            call("status", "shop", by=other, at=spelling)
    assert call("status", "shop", by=other)["head"] == shop.head


def test_knowing_the_id_of_an_unpushed_commit_is_not_having_it(call, service, shop, make_caller, tmp_path):
    laptop = shop.clone(tmp_path / "laptop")
    sender, other = (make_caller(name, repos=["shop"]) for name in ("sender", "other"))

    def send(caller, head, *ids):
        command = ["git", "-C", laptop, "pack-objects", "-q", "--stdout"]
        with new_upload(service.home.path, caller) as (upload, file):
            subprocess.run(command, input="".join(f"{one}\n" for one in ids).encode(), stdout=file, check=True)
        call("receive_checkout", by=caller, sent={"remote": shop, "head": head}, pack=upload)

    def show(caller, **sent):
        return call("show", by=caller, sent={"remote": shop, "head": shop.head} | sent, symbol="takeover")

    commit = laptop.commit({"plan.py": "def takeover():\n    pass\n"})
    tree, blob = laptop.git("rev-parse", "HEAD^{tree}", "HEAD:plan.py").split()
    send(sender, commit, commit, tree, blob)
    for field in ("head", "working_commit", "staged_commit"):
        with pytest.raises(MissingCommits):
            show(other, **{field: commit})
    child, sibling = (laptop.git("commit-tree", tree, "-p", parent, "-m", "Mine") for parent in (commit, shop.head))
    refusals = set()
    for head, *ids in [("1" * 40,), (commit,), (tree,), (commit, commit), (child, child), (sibling, sibling, tree)]:
        with pytest.raises(InvalidInput) as refused:
            send(other, head, *ids)
        refusals.add(refused.value.message)
    assert len(refusals) == 1

    send(sender, child, child)
    send(other, shop.head)
    send(other, commit, commit, tree, blob)
    assert "plan.py" in str(show(sender, head=child)) and "plan.py" in str(show(other, head=commit))


@pytest.mark.parametrize(
    "url",
    [
        "ext::sh -c true",
        "fd::7",
        "--upload-pack=true",
        "-oProxyCommand=true:shop",
        "ssh://-oProxyCommand=true/shop",
        "ssh://%2DoProxyCommand=true@host.example/shop",
        "git@host.example:-shop",
        "ftp://host.example/shop",
        "https://host.example/shop\n",
        "file://host.example/shop",
    ],
)
def test_a_url_can_hold_no_option_and_no_other_transport(url):
    with pytest.raises(InvalidInput):
        parse_url(url)
