"""Partial and sparse clones give the answers of a full clone, and fetch only what those need."""

import os
import shutil
from base64 import b64encode
from contextlib import closing

import msgspec
import pytest
from anchorline.api.operations.dispatch import dispatch
from anchorline.core.errors import GitError, Unavailable
from anchorline.core.settings import Settings
from anchorline.indexer.git.logins import Setting, login_config
from anchorline.indexer.git.mirror import Mirror, pack_trees, receive_trees
from anchorline.indexer.git.objects import CheckoutObjects
from anchorline.service.context import RequestContext
from anchorline.service.home import Home
from git_server import serving
from harness import Repo
from note_harness import CHECK, Notes, mail, refund, send

CALLER = "from lib.mail import send\n\n\ndef checkout(order):\n    send(order.mail)\n"
UNUSED = "An early draft that no question needs.\n"


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("partial") / "shop")
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit({"data/draft.txt": UNUSED, "data/.gitignore": "*.log\n", ".gitattributes": "*.txt text\n"})
    files = {"lib/post.py": f"{CHECK}\n\n{send()}\n\n{refund()}", "app/cart.py": CALLER.replace("b.mail", "b.post")}
    repo.commit(files | {"README.md": "Call `refund` to pay back.\n", "data/draft.txt": "Done.\n"})
    repo.git("tag", "old")
    for retries in range(4, 8):
        repo.commit({"lib/post.py": f"{CHECK}\n\n{send(retries=retries)}\n\n{refund()}"}, f"Try {retries} times")
    moved = f"{CHECK}\n\n{send(retries=7)}\n\n{refund('repay')}"
    repo.commit({"lib/post.py": None, "lib/mail.py": moved, "app/cart.py": CALLER}, "Rename")
    return repo


def answers(call, clone):
    """Ask about the past and the present, and keep what does not depend on the clone's place or the time."""
    notes, tip = Notes(call, clone), clone.head
    old = {"at": "old"}
    found = {"index": notes("index")["counts"], "then": notes("callers", symbol="send", **old)["callers"]}
    found["history"] = notes("history", symbol="send")["steps"]
    found["track"] = notes("track", start="old", end="HEAD", places=["lib/post.py:7", "lib/post.py:13"])
    found["drift"] = {key: notes("drift")[key] for key in ("findings", "notices")}
    clone.git("switch", "-q", "--detach", "old")
    added = [notes.add(place) for place in ("lib/post.py:send", "lib/post.py:check", "data/draft.txt")]
    clone.git("switch", "-q", "--detach", tip)
    found["notes"] = [notes.at(note) for note in added]
    found["check"] = [(stale["path"], stale["line"]) for stale in notes("check", base="old")["stale"]]
    clone.write({"app/cart.py": CALLER + "\n\ndef resend(mail):\n    send(mail)\n", "data/new.log": "Ignored."})
    callers = notes("callers", symbol="send")
    found["edited"] = (
        [caller["name"] for caller in callers["callers"]],
        callers["exact"],
        callers["basis"]["uncommitted"],
    )
    return found


@pytest.fixture(scope="module")
def expected(origin, shared_pool, tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    with closing(
        Home(Settings({"ANCHORLINE_HOME": str(folder / "home"), "ANCHORLINE_PRECISE": "false"}), shared_pool)
    ) as home:

        def call(operation, repo, **fields):
            body = msgspec.json.encode({"checkout": os.fspath(repo), **fields})
            return msgspec.json.decode(msgspec.json.encode(dispatch(RequestContext(home), operation, body)))

        found = answers(call, origin.clone(folder / "shop"))
    assert [state for state, _ in found["notes"]] == ["changed", "moved", "fresh"]
    assert (len(found["history"]), len(found["drift"]["findings"]), len(found["check"])) == (6, 1, 1)
    assert found["edited"] == (["checkout", "resend"], True, 1)
    return found


def mirror_in(home):
    (folder,) = home.path.rglob("mirror.git")
    return Mirror(folder)


def fetches(home):
    return len(list(mirror_in(home).folder.glob("objects/pack/*.promisor")))


def sparse_clone(origin, folder, left_out="blob:none"):
    clone = origin.clone(folder, f"--filter={left_out}", "--sparse")
    clone.git("sparse-checkout", "set", "app")
    return clone


@pytest.mark.parametrize(
    ("left_out", "sparse"),
    [("blob:none", ["--sparse-index", "app"]), ("tree:0", ["--no-cone", "/app/"]), ("blob:limit=100", [])],
)
def test_the_answers_are_those_of_a_full_clone(call, service_home, origin, expected, tmp_path, left_out, sparse):
    clone = origin.clone(tmp_path / "shop", f"--filter={left_out}", *(["--sparse"] if sparse else []))
    if sparse:
        clone.git("sparse-checkout", "set", *sparse)
    assert answers(call, clone) == expected
    mirror = mirror_in(service_home)
    assert mirror.is_sound()
    mirror.objects.run("config", "gc.autoPackLimit", "1")
    mirror.repack()
    assert fetches(service_home) == 1
    assert Notes(call, clone)("history", symbol="send")["steps"] == expected["history"]


def test_files_come_in_batches_and_the_checkout_stays_as_it_is(call, service_home, origin, tmp_path):
    def files():
        return {file: file.read_bytes() for file in clone.path.rglob("*") if file.is_file()}

    clone = sparse_clone(origin, tmp_path / "shop")
    before, own = files(), len(list(clone.path.glob(".git/objects/pack/*.promisor")))
    call("callers", clone, symbol="send")
    assert fetches(service_home) == own + 1
    assert len(call("history", clone, symbol="send")["steps"]) == 6
    assert fetches(service_home) <= own + 3
    assert mirror_in(service_home).objects.run("cat-file", "--batch-all-objects", "--batch").count(UNUSED.encode()) == 0
    assert files() == before


def test_a_remote_that_is_away_gives_a_message_and_stores_no_verdict(call, origin, tmp_path):
    remote = origin.clone(tmp_path / "remote")
    remote.git("config", "uploadpack.allowFilter", "true")
    clone = remote.clone(tmp_path / "shop", "--filter=blob:none", "--branch=old")
    notes = Notes(call, clone)
    note = notes.add("lib/post.py:send")
    clone.git("switch", "-q", "main")
    remote.path.rename(tmp_path / "away")
    for operation, fields in [("note_list", {}), ("history", {"symbol": "send"}), ("check", {"base": "old"})]:
        with pytest.raises(Unavailable, match="partial clone lacks, and its remote did not send them"):
            notes(operation, **fields)
    (tmp_path / "away").rename(remote.path)
    assert notes.at(note) == ("changed", "lib/mail.py:send")


def test_staged_changes_outside_the_sparse_set_are_no_deletions(call, origin, tmp_path):
    clone = sparse_clone(origin, tmp_path / "shop")
    clone.git("reset", "-q", "--soft", "old")
    assert not (clone.path / "lib").exists()
    assert [caller["name"] for caller in call("callers", clone, symbol="lib/mail.py:send")["callers"]] == ["checkout"]
    assert [finding["kind"] for finding in call("drift", clone, staged=True)["findings"]] == ["renamed"]


def test_a_clone_without_a_checkout_has_no_edits(call, origin, tmp_path):
    answer = call("callers", origin.clone(tmp_path / "shop", "--filter=tree:0", "--no-checkout"), symbol="send")
    assert (len(answer["callers"]), answer["basis"]["uncommitted"]) == (1, 0)


def test_a_worktree_and_a_borrower_of_a_partial_clone(call, origin, tmp_path):
    clone = sparse_clone(origin, tmp_path / "shop")
    clone.git("worktree", "add", "-q", "--detach", tmp_path / "side", "old")
    assert len(call("callers", tmp_path / "side", symbol="lib/post.py:send")["callers"]) == 1
    borrower = origin.clone(tmp_path / "borrower", "--no-checkout", "--filter=blob:none", "--reference", clone.path)
    assert len(call("history", borrower, symbol="send")["steps"]) == 6


def test_a_shallow_partial_clone_is_indexed_and_says_that_its_history_is_cut(call, origin, tmp_path):
    clone = origin.clone(tmp_path / "shop", "--filter=tree:0", "--depth=3", "--sparse")
    assert len(call("callers", clone, symbol="send")["callers"]) == 1
    history = call("history", clone, symbol="send")
    assert ([step["commit"]["subject"] for step in history["steps"]], history["complete"]) == (
        ["Rename", "Try 7 times"],
        False,
    )
    clone.git("fetch", "-q", "--unshallow")
    assert call("history", clone, symbol="send")["complete"]


def test_the_login_of_a_ci_checkout_is_used_and_its_programs_are_not(call, service_home, origin, tmp_path):
    with serving(origin.path.parent) as server:
        server.private.add("/shop")
        login = "http.extraHeader=Authorization: Bearer job"
        origin.git(
            "clone", "-q", "--filter=blob:none", "--sparse", "-c", login, f"{server.url}/shop", tmp_path / "shop"
        )
        clone = Repo(tmp_path / "shop")
        assert len(call("callers", clone, symbol="send")["callers"]) == 1
        assert "Bearer" not in (mirror_in(service_home).folder / "partial").read_text()
        clone.git("config", "--unset", "http.extraHeader")
        clone.git("config", "credential.helper", f"!touch {tmp_path}/ran")
        with pytest.raises(Unavailable, match="terminal prompts disabled") as failure:
            call("history", clone, symbol="send")
    assert not (tmp_path / "ran").exists()
    assert "own credential.helper was not used" in failure.value.hint


def probe(clone, origin, folder):
    """Fetch one old file, as a mirror of the clone would."""
    (mirror := Mirror(folder)).create(origin.head)
    mirror.promisors.probe(clone.path, clone.path / ".git", origin.git("rev-parse", "old~1:data/draft.txt"))


@pytest.mark.parametrize(
    ("user", "has_helper", "sent"),
    [("", True, "ann:secret"), ("ann@", True, "ann:secret"), ("token@", False, "token:")],
)
def test_a_checkouts_credential_helper_and_a_user_in_its_url(repo, origin, tmp_path, user, has_helper, sent):
    with serving(origin.path.parent) as server:
        server.private.add("/shop")
        repo.git("remote", "add", "origin", f"{server.url.replace('//', f'//{user}')}/shop")
        (tmp_path / "logins").write_text(f"{server.url.replace('//', '//ann:secret@')}\n")
        repo.git("config", "credential.helper", "")
        for name in ("logins", "not-written") if has_helper else ():
            repo.git("config", "--add", "credential.helper", f"store --file={tmp_path / name}")
        probe(repo, origin, tmp_path / "mirror.git")
    assert server.logins == {None, f"Basic {b64encode(sent.encode()).decode()}"}
    assert not (tmp_path / "not-written").exists()


@pytest.mark.parametrize(
    ("key", "value", "is_used"),
    [
        ("core.sshcommand", "ssh -i ~/.ssh/work -o IdentitiesOnly=yes -F /dev/null", True),
        ("core.sshcommand", '"/usr/bin/ssh" -i "$RUNNER_TEMP/key" -o "UserKnownHostsFile=$TEMP/known_hosts"', True),
        ("core.sshcommand", "ssh -o ProxyCommand=./run", False),
        ("core.sshcommand", "ssh -F ./config", False),
        ("core.sshcommand", 'ssh -i "$(./run)"', False),
        ("core.sshcommand", "ssh -i key; ./run", False),
        ("core.sshcommand", "ssh -i key$IFS-F./config", False),
        ("core.sshcommand", "ssh -o UserKnownHostsFile=~/.profile", False),
        ("core.sshcommand", "./ssh", False),
        ("credential.https://forge.example.helper", "!gh auth git-credential", True),
        ("credential.helper", "store --file=`./run`", False),
        ("credential.helper", "/tmp/run", False),
        ("http.https://forge.example.sslcainfo", "/ci/ca.pem", True),
        ("http.proxy", "http://proxy.example", False),
    ],
)
def test_which_of_a_checkouts_own_settings_are_used(key, value, is_used):
    assert login_config([Setting(key, value, is_own=True)], ()) == ([(key, value)] if is_used else [])


def test_repacking_keeps_what_a_full_clone_gave_before_a_partial_one(call, service_home, origin, tmp_path):
    full = origin.clone(tmp_path / "full")
    full.git("config", "uploadpack.allowFilter", "true")
    call("describe_checkout", full)
    full.commit({"new.py": ""})
    call("describe_checkout", partial := full.clone(tmp_path / "partial", "--filter=tree:0", "--depth=1"))
    mirror = mirror_in(service_home)
    assert mirror.is_partial()
    mirror.collect([partial.head], 0)
    for pack in mirror.folder.glob("objects/pack/*"):
        os.utime(pack, (0, 0))
    mirror.objects.run("config", "gc.autoPackLimit", "1")
    mirror.repack()
    assert fetches(service_home) == 1
    assert mirror.promisors.missing(origin.git("rev-list", "--objects", "--no-object-names", "HEAD").split()) == []


def test_check_sees_the_history_that_it_asked_a_shallow_clone_to_fetch(call, origin, tmp_path):
    clone = origin.clone(tmp_path / "shop", "--depth=1")
    clone.git("fetch", "-q", "--depth=1", "origin", "tag", "old")
    with pytest.raises(GitError, match="no history in common"):
        call("check", clone, base="old", documents=False)
    clone.git("fetch", "-q", "--unshallow")
    assert call("check", clone, base="old", documents=False)["base"] == origin.git("rev-parse", "old")


def test_a_mirror_that_lost_its_packs_is_made_again(call, service_home, origin, tmp_path):
    call("index", clone := sparse_clone(origin, tmp_path / "shop"))
    for pack in mirror_in(service_home).folder.glob("objects/pack/*.pack"):
        pack.unlink()
    assert len(call("history", clone, symbol="send", limit=1)["steps"]) == 1


@pytest.mark.parametrize(("writer", "state"), [([], "pending"), (["--filter=blob:none"], "unsure")])
def test_a_squash_of_an_unpushed_branch_of_another_clone(call, make_repo, tmp_path, writer, state):
    """The mirror takes a branch's newest commit unasked only from a partial clone."""
    origin = make_repo("origin", mail(send()))
    origin.git("config", "uploadpack.allowFilter", "true")
    author, merger = origin.clone(tmp_path / "author", *writer), origin.clone(tmp_path / "merger", "--filter=tree:0")
    author.git("switch", "-q", "-c", "refunds")
    author.commit(mail(send(), refund()))
    note = Notes(call, author).add("refund")
    rewritten = mail(send(), "def undo(sale):\n    return bank.reverse(sale.id)\n")
    author.commit(rewritten)
    origin.commit(mail(send(retries=4)))
    origin.commit(rewritten)
    merger.git("pull", "-q")
    assert Notes(call, merger).state(note) == state


def test_a_worker_is_sent_the_files_that_the_clone_lacks(call, service_home, origin, tmp_path):
    call("describe_checkout", sparse_clone(origin, tmp_path / "shop", "tree:0"))
    worker, old = Mirror(tmp_path / "worker.git"), origin.git("rev-parse", "old")
    receive_trees(worker, pack_trees(mirror_in(service_home), [old], []), [old])
    assert worker.objects.blob(worker.objects.tree(old)["data/draft.txt"].blob) == b"Done.\n"


def test_only_an_admin_makes_the_server_contact_a_checkouts_remote(call, make_caller, service_home, origin, tmp_path):
    clone, member = sparse_clone(origin, tmp_path / "shop"), make_caller(repos=["shop"])
    call("index", clone)
    with serving(origin.path.parent) as server:
        clone.git("config", f"url.{server.url}/shop.insteadOf", origin.path.as_uri())
        assert len(call("history", "shop", by=member, symbol="send")["steps"]) == 6
        shutil.rmtree(mirror_in(service_home).folder)
        with pytest.raises(Unavailable, match="no remote is known"):
            call("history", "shop", by=member, symbol="send")
        assert not server.logins


def test_a_partial_mirror_is_completed_before_it_fetches_from_a_url(call, service_home, origin, tmp_path):
    with serving(origin.path.parent) as server:
        origin.git("clone", "-q", "--filter=tree:0", "--sparse", f"{server.url}/shop", tmp_path / "shop")
        call("index", tmp_path / "shop")
        call("index", url=f"{server.url}/shop")
    assert not mirror_in(service_home).is_partial()
    assert len(call("history", "shop", symbol="send")["steps"]) == 6


def test_a_pack_for_a_teams_server_holds_what_the_clone_lacks(call, service_home, origin, tmp_path):
    clone = sparse_clone(origin, tmp_path / "shop", "tree:0")
    head = clone.commit({"app/till.py": "def pay():\n    pass\n"})
    call("describe_checkout", clone)
    known, theirs = origin.git("rev-parse", "old"), Mirror(tmp_path / "theirs.git")
    theirs.create(known)
    theirs.objects.run(
        "unpack-objects",
        "-q",
        stdin=CheckoutObjects(origin.path).run("pack-objects", "--revs", "--stdout", "-q", stdin=f"{known}\n".encode()),
    )
    theirs.keep(known)
    theirs.receive(mirror_in(service_home).pack([head], [known]), [head])
    assert theirs.holds(head)


def test_submodules_that_are_partial_or_outside_the_sparse_set(call, origin, tmp_path):
    host = Repo.create(tmp_path / "host")
    allowed = ("-c", "protocol.file.allow=always")
    host.git(*allowed, "submodule", "add", "-q", origin.path.as_uri(), "vendor/shop")
    Repo(host.path / "vendor/shop").git("switch", "-q", "--detach", "old")
    host.commit({"src/main.py": "def main():\n    pass\n"})
    Repo(host.path / "vendor/shop").git("switch", "-q", "main")
    host.commit()
    clone = host.clone(tmp_path / "clone")
    clone.git(*allowed, "submodule", "update", "-q", "--init", "--filter=tree:0")
    assert len(call("callers", clone, symbol="vendor/shop/lib/post.py:check", at="HEAD~1")["callers"]) == 1
    clone.git("submodule", "deinit", "-q", "--all")
    clone.git("sparse-checkout", "set", "--no-cone", "/src/")
    shutil.rmtree(clone.path / "vendor", ignore_errors=True)
    answer = call("callers", clone, symbol="vendor/shop/lib/mail.py:check")
    assert (len(answer["callers"]), answer["basis"]["uncommitted"]) == (1, 0)


def test_checking_documents_takes_no_request_for_each_old_file(call, service_home, make_repo, tmp_path):
    names = [f"charge_{number}" for number in range(12)]
    repo = make_repo(files={f"{name}.py": refund(name) for name in names})
    repo.commit({f"{name}.md": f"Call `{name}`.\n" for name in names})
    for name in names:
        repo.commit({f"{name}.py": None, f"new_{name}.py": refund(f"{name}_card"), f"{name}.md": f"Use `{name}`.\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    assert len(call("drift", repo.clone(tmp_path / "clone", "--filter=blob:none"))["findings"]) == len(names)
    assert fetches(service_home) <= 4
