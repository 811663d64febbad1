"""Rights to a repository never open the notes that `sync --git` keeps on a branch of it."""

import sqlite3
import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest
from anchorline.cli.transfer.sync import GitRemote, SharedFolder
from anchorline.core.errors import InvalidInput, NotFound
from anchorline.indexer.git.objects import GitObjects, is_memory_commit
from anchorline.indexer.git.remotes import Remote
from anchorline.memory.db.database import MIGRATIONS, Database
from anchorline.memory.repositories import repositories
from anchorline.service.uploads import new_upload
from identity_harness import SHOP_URL
from team_harness import drain

BRANCH = "anchorline-memory"


@pytest.fixture
def remote(first, publish, tmp_path, service):
    """The shop's remote after two syncs. A tag and another branch name the notes too."""
    bare, snapshot = publish(first, SHOP_URL), SimpleNamespace(path=tmp_path / "snapshot", erasures=[])
    for number in range(2):
        side = GitRemote(str(bare.path), tmp_path / f"sync{number}")
        snapshot.path.write_text(f'{{"text": "Salary {number}"}}\n')
        SharedFolder(tmp_path / f"sync{number}", SimpleNamespace(url="server")).put("hr", snapshot)
        side.publish()
    bare.git("tag", "notes", BRANCH)
    bare.git("branch", "copy", BRANCH)
    bare.git("tag", "purged", bare.git("commit-tree", f"{BRANCH}^{{tree}}", "-m", "Without its history"))
    return bare


@pytest.mark.parametrize("how", ["watched", "fetched", "checkout", "fetched earlier"])
def test_no_spelling_reaches_the_notes(call, service, remote, clone, make_caller, how):
    member, tip, checkout = make_caller(repos=["shop"]), remote.git("rev-parse", BRANCH), clone(SHOP_URL, of=remote)
    if how == "watched":
        remote.git("symbolic-ref", "HEAD", f"refs/heads/{BRANCH}")
        call("add_repository", url=SHOP_URL)
        drain(service.home)
        assert [*call("list_repositories")["repositories"][0]["branches"]] == ["main"]
    else:
        call("index", **{"checkout": checkout} if how == "checkout" else {"url": SHOP_URL})
    if how == "fetched earlier":
        repository = repositories.named(service.database, "shop")
        mirror = service.home.mirror(repository)
        Remote(str(remote.path), mirror.folder).fetch([f"{BRANCH}:{BRANCH}"])
        mirror.keep(tip)
        repositories.move_branch(service.database, repository, "copy", tip)

    revisions = (BRANCH, f"origin/{BRANCH}", f"{BRANCH}~1", tip, tip[:8], f"{tip}^", "notes", "origin/copy", ":/Sync")
    revisions += ("purged",)
    wheres = [*({"at": one} for one in revisions), *({"branch": one} for one in (BRANCH, f"origin/{BRANCH}", "copy"))]
    for where in wheres:
        for repo, by in ((checkout, None), ("shop", member)):
            with pytest.raises(NotFound):
                call("grep", repo, by=by, pattern="Salary", **where)
    for operation, fields in {
        "index": {"branch": BRANCH},
        "track": {"start": "main", "end": tip, "places": ["till.py:1"]},
    }.items():
        with pytest.raises(NotFound):
            call(operation, "shop", by=member, **fields)
    checkout.git("switch", "--quiet", BRANCH)
    with pytest.raises(NotFound, match="never read as code"):
        call("note_add", checkout, text="Lost?")
    assert call("note_add", checkout, text="Paid monthly.", namespace="hr")["outcome"] == "stored"
    assert call("status", "shop", by=member)["branch"] == "main"


def test_a_sent_commit_cannot_stand_on_the_notes(call, service, remote, clone, make_caller):
    call("index", url=SHOP_URL)
    member, laptop, tip = make_caller(repos=["shop"]), clone(SHOP_URL, of=remote), remote.git("rev-parse", BRANCH)
    merge = laptop.git("commit-tree", f"{tip}^{{tree}}", "-p", "main", "-p", tip, "-m", "Merge")
    for head in (tip, merge):
        with new_upload(service.home.path, member) as (upload, file):
            command = ["git", "-C", laptop, "pack-objects", "-q", "--stdout"]
            subprocess.run(command, input=f"{merge}\n".encode(), stdout=file, check=True)
        with pytest.raises(InvalidInput, match="cannot complete"):
            call("receive_checkout", by=member, sent={"remote": SHOP_URL, "head": head}, pack=upload)


def test_code_that_only_looks_like_it_is_indexed(call, first):
    first.git("switch", "--quiet", "--create", f"feature/{BRANCH}")
    head = first.commit({"data/0123456789ab.jsonl": "{}\n"}, "Sync notes")
    assert call("index", first)["commit"] == head


def test_an_older_home_forgets_the_branch(tmp_path):
    scripts = "".join(path.read_text() for path in sorted(MIGRATIONS.glob("000*.sql")))
    with closing(sqlite3.connect(tmp_path / "notes.sqlite")) as connection:
        connection.executescript(f"""{scripts}; PRAGMA user_version = 9;
            INSERT INTO repositories (id, name, source, default_branch) VALUES (1, 'shop', '/shop', '{BRANCH}');
            INSERT INTO branches VALUES (1, '{BRANCH}', 'a', 1), (1, 'trunk', 'b', 2);""")
    with closing(Database(tmp_path / "notes.sqlite")) as database:
        shop = repositories.named(database, "shop")
        assert (shop.default_branch, repositories.branches(database, shop)) == ("trunk", {"trunk": "b"})


@pytest.mark.parametrize("empty", ["a", "hr/0", "z"])
def test_an_empty_folder_does_not_make_unmarked_notes_count_as_code(tmp_path, empty):
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "bare"], check=True)
    objects = GitObjects(tmp_path / "bare")

    def git(*arguments, stdin=""):
        return objects.run(*arguments, stdin=stdin.encode()).decode().strip()

    def commit(*rows):
        tree = git("mktree", stdin="".join(rows))
        return git("-c", "user.name=Ann", "-c", "user.email=ann@example.com", "commit-tree", tree, "-m", "Purge")

    blob = git("hash-object", "-w", "--stdin", stdin="{}\n")
    folder = f"040000 tree {git('mktree')}\t{empty.removeprefix('hr/')}\n"
    inside, beside = (folder, "") if "/" in empty else ("", folder)
    notes = git("mktree", stdin=f"{inside}100644 blob {blob}\t0123456789ab.jsonl\n")
    rows = (beside, f"040000 tree {notes}\thr\n")
    assert is_memory_commit(objects, commit(*rows))
    assert not is_memory_commit(objects, commit(*rows, f"100644 blob {blob}\tmain.py\n"))
