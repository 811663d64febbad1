"""Git 3's defaults, files in Git LFS, and what `doctor` finds out about git."""

import hashlib
import os
import shutil
import sys
from base64 import b64encode
from pathlib import Path

import harness
import pytest
from anchorline.cli.trial import try_checkout, try_indexing
from anchorline.core.errors import GitError, InvalidInput, Unavailable
from anchorline.indexer.git.checkout import find_checkout
from git_server import serving
from harness import Repo
from note_harness import CHECK, Notes, mail, send

GIT_3 = "[safe]\nbareRepository = explicit\n[init]\ndefaultRefFormat = reftable\ndefaultObjectFormat = sha256\n"


@pytest.fixture
def set_git(tmp_path, monkeypatch):
    """Gives the product and the tests' own git these global settings."""

    def write(settings):
        (file := tmp_path / "gitconfig").write_text(settings)
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(file))
        monkeypatch.setitem(harness.GIT_ENVIRONMENT, "GIT_CONFIG_GLOBAL", str(file))

    return write


@pytest.fixture
def new_git(tmp_path, monkeypatch):
    """Puts first on PATH the git that scripts/test installs, which is otherwise behind the machine's."""
    git = Path(sys.prefix, "conda/bin/git")
    git = git if git.exists() else Path(shutil.which("git"))
    (folder := tmp_path / "bin").mkdir()
    (folder / "git").symlink_to(git)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    if tuple(map(int, Repo(tmp_path).git("version").split()[2].split(".")[:2])) < (2, 47):
        pytest.skip("It needs git 2.47, which scripts/test installs.")


def test_bare_repositories_need_not_be_found_by_git_itself(call, set_git, make_repo, tmp_path):
    set_git("[safe]\nbareRepository = explicit\n")
    repo = make_repo(files=mail(send()) | {"README.md": "Call `send`.\n"})
    repo.commit(mail(send("post")))
    assert [finding["kind"] for finding in call("drift", repo)["findings"]] == ["renamed"]
    other = make_repo("other", {"a.py": "def alone():\n    pass\n"})
    assert call("index", other.clone(tmp_path / "bare.git", "--bare"))["counts"]["symbols"] == 1
    with serving(tmp_path) as server:
        make_repo("served", {"b.py": CHECK})
        assert call("index", url=f"{server.url}/served")["counts"]["symbols"] == 1


def test_reftable_and_sha256(call, new_git, set_git, make_repo, tmp_path):
    set_git(GIT_3)
    origin = make_repo("origin", mail(send()))
    clone = origin.clone(tmp_path / "shop")
    assert (clone.path / ".git/reftable").is_dir() and len(clone.head) == 64
    notes, checkout = Notes(call, clone), find_checkout(clone)
    note = notes.add("send")
    clone.git("switch", "-q", "-c", "side")
    side = clone.commit(mail(send(retries=5)))
    assert (notes("index")["branch"], notes.state(note)) == ("side", "changed")
    clone.git("switch", "-q", "main")
    clone.git("branch", "-q", "-D", "side")
    assert (notes.state(note), checkout.left_at("side")) == ("fresh", side)
    assert checkout.tracking_commit("origin", "main") == origin.head
    pushed = origin.commit({"new.py": ""})
    clone.git("fetch", "-q")
    assert checkout.tracking_commit("origin", "main") == pushed
    clone.git("worktree", "add", "-q", "--detach", tmp_path / "other", side)
    assert find_checkout(tmp_path / "other").head() == ("", side)


def test_a_refused_login_in_a_url_does_not_erase_the_stored_password(call, set_git, tmp_path):
    with serving(tmp_path) as server:
        server.private.add("/shop")
        server.refused.add(f"Basic {b64encode(b'ann:').decode()}")
        (stored := tmp_path / "logins").write_text(server.url.replace("//", "//ann:secret@") + "\n")
        set_git(f"[credential]\nhelper = store --file={stored}\n")
        with pytest.raises(GitError):
            call("index", url=server.url.replace("//", "//ann@") + "/shop")
    assert "secret" in stored.read_text()


def pointer(content):
    digest = hashlib.sha256(content.encode()).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"


def test_a_source_file_in_lfs_is_named_and_leaves_answers_lower_bounds(call, make_repo):
    repo = make_repo(files=mail(send()) | {"model.bin": pointer("weights")})
    assert call("callers", repo, symbol="check")["exact"]
    repo.commit({"tables.py": pointer("check(None)\n")})
    assert not call("callers", repo, symbol="check")["exact"]
    assert call("grep", repo, pattern="sha256")["matches"] == []
    assert "kept in Git LFS" in str(call("status", repo)) and "Syntax" not in str(call("status", repo))


def test_notes_on_files_in_lfs(call, make_repo):
    rates = '{"vat": 20}\n'
    repo = make_repo(files=mail(send()) | {"model.bin": pointer("weights"), "rates.json": rates})
    notes = Notes(call, repo)
    added = [notes.add("model.bin", text="The layer `embed_tokens` is frozen, and has 512 rows")]
    added += map(notes.add, ("send", "rates.json:vat", "mail.py:2-3"))
    repo.commit(
        {"model.bin": pointer("WEIGHTS"), "mail.py": pointer(mail(send())["mail.py"]), "rates.json": pointer(rates)}
    )
    assert [notes.state(note) for note in added] == ["changed", "unsure", "unsure", "unsure"]
    assert "model.bin" in [stale["path"] for stale in notes("check", base="HEAD~1")["stale"]]
    with pytest.raises(InvalidInput, match="LFS"):
        notes.add("model.bin:1-1")


def test_a_file_that_lfs_has_filled_in_is_no_edit_until_it_changes(call, make_repo):
    repo = make_repo(files={".gitattributes": "*.csv filter=lfs\n", "rates.csv": pointer("vat,20\n")} | mail())
    notes = Notes(call, repo)
    note = notes.add("rates.csv")
    (repo.path / ".git/lfs").mkdir()
    repo.write({"rates.csv": "vat,20\n"})
    assert notes.state(note) == "fresh"
    repo.write({"rates.csv": "vat,21\n"})
    assert notes.state(note) == "changed"


def test_doctor_names_the_step_that_gits_settings_break(set_git, tmp_path):
    set_git("[status]\nrelativePaths = perhaps\n")
    with pytest.raises(Unavailable, match=r"Cannot .*status\.relativepaths") as failure:
        try_indexing(tmp_path)
    assert "git config" in failure.value.hint


def test_doctor_tries_whether_a_checkouts_objects_can_be_had(make_repo, tmp_path):
    origin = make_repo("origin", {"lib/a.py": CHECK})
    origin.git("config", "uploadpack.allowFilter", "true")
    checkout = find_checkout(origin.clone(tmp_path / "clone", "--filter=blob:none", "--sparse"))
    assert "its remote sends what it lacks" in try_checkout(checkout, tmp_path)
    blob = origin.git("rev-parse", "HEAD:lib/a.py")
    (origin.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    with pytest.raises(Unavailable, match="remote did not send them"):
        try_checkout(checkout, tmp_path)
    with pytest.raises(Unavailable, match=f"lacks the object {blob}"):
        try_checkout(find_checkout(origin), tmp_path)
