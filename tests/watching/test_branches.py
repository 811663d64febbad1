"""What a watched repository's index does as its remote changes."""

import shutil

import pytest
from anchorline.core.errors import Conflict, GitError, InvalidInput, NotFound
from harness import Cli, until


def states(call, **where):
    return [anchor["state"] for note in call("note_list", "shop", **where)["notes"] for anchor in note["anchors"]]


def test_patterns_choose_the_branches_and_the_remote_names_the_default(call, watch, indexed, shop):
    for branch in ("develop", "release/1", "release/old", "topic"):
        shop.git("branch", branch)
    shop.git("switch", "--quiet", "develop")
    watch(shop, branches=["main", "develop", "release/*", "!*/old"])
    assert set(indexed()) == {"main", "develop", "release/1"}
    assert call("status", "shop")["branch"] == "develop"


def test_a_force_push_is_followed_and_a_deleted_branch_loses_no_note(call, watch, fetch, indexed, shop, add_caller):
    first = shop.head
    shop.git("switch", "--quiet", "--create", "topic")
    topic = add_caller(shop, "close_day")
    shop.git("switch", "--quiet", "main")
    add_caller(shop, "open_day")
    watch(shop)
    call("note_add", "shop", branch="topic", text="Closing is final.", on=["close_day"])

    shop.git("reset", "--quiet", "--hard", first)
    shop.git("branch", "--quiet", "-D", "topic")
    fetch()
    assert indexed() == {"main": first}
    assert call("callers", "shop", symbol="tally")["callers"] == []
    assert states(call) == ["pending"]

    shop.git("merge", "--quiet", topic)
    fetch()
    assert states(call) == ["fresh"]


@pytest.mark.parametrize("deleted", [False, True])
def test_a_squash_that_rewrote_the_code_ends_the_wait(call, watch, fetch, shop, deleted):
    shop.git("switch", "--quiet", "--create", "topic")
    shop.commit({"day.py": "def close_day(till):\n    return till.lock()\n"})
    shop.git("switch", "--quiet", "main")
    watch(shop)
    call("note_add", "shop", branch="topic", text="Closing is final.", on=["close_day"])
    fetch()
    assert states(call) == ["pending"]

    shop.git("switch", "--quiet", "topic")
    shop.commit({"day.py": "def settle(books):\n    for book in books:\n        yield book.total\n"})
    shop.git("switch", "--quiet", "main")
    shop.git("merge", "--quiet", "--squash", "topic")
    shop.commit()
    if deleted:
        shop.git("branch", "--quiet", "-D", "topic")
    fetch()
    assert states(call) == ["unsure"]


def test_removing_keeps_the_notes_for_when_it_is_added_again(call, watch, service, shop):
    watch(shop)
    call("note_add", "shop", text="Rows are in cents.", on=["tally"])
    call("remove_repository", "shop")
    assert call("list_repositories")["repositories"] == []
    assert not list(service.home.path.glob("derived/*/mirror.git"))
    assert [note["text"] for note in call("note_list")["notes"]] == ["Rows are in cents."]

    shop.commit({"sums.py": "def tally(rows):\n    return sum(rows) / 100\n"})
    watch(shop)
    assert states(call) == ["changed"]


def test_a_remote_that_is_down_shows_while_the_last_index_serves(call, watch, fetch, indexed, shop, add_caller):
    served = add_caller(shop, "close_day")
    watch(shop)
    head = add_caller(shop, "open_day")
    away = shop.path.rename(shop.path.with_name("away"))
    fetch()
    status = call("status", "shop")
    assert status["commit"] == served
    assert "does not appear to be a git repository" in status["watch"]["problem"]
    assert [caller["name"] for caller in call("callers", "shop", symbol="tally")["callers"]] == ["close_day"]

    away.rename(shop.path)
    until(lambda: indexed()["main"] == head)
    assert call("status", "shop")["watch"]["problem"] == ""


def test_polling_goes_on_after_a_users_own_fetch_has_failed(call, watch, indexed, shop):
    watch(shop, poll_seconds=2)
    head = shop.commit()
    away = shop.path.rename(shop.path.with_name("away"))
    with pytest.raises(GitError):
        call("index", "shop")
    away.rename(shop.path)
    until(lambda: indexed()["main"] == head and not call("status", "shop")["watch"]["problem"])


def test_deleted_derived_data_and_the_locks_of_a_killed_git_mend_themselves(call, watch, fetch, service, shop):
    watch(shop)
    shutil.rmtree(service.home.path / "derived")
    fetch()
    assert call("status", "shop")["current"]

    (mirror,) = service.home.path.glob("derived/*/mirror.git")
    (mirror / "refs/heads/main.lock").touch()
    head = shop.commit()
    fetch()
    until(lambda: call("status", "shop")["commit"] == head)


def test_a_checkout_that_is_behind_or_ahead_moves_no_watched_branch(call, watch, indexed, shop, add_caller, tmp_path):
    clone = shop.clone(tmp_path / "clone")
    head = add_caller(shop, "close_day")
    watch(shop)
    add_caller(clone, "open_day")
    call("index", clone)
    assert [caller["name"] for caller in call("callers", clone, symbol="tally")["callers"]] == ["open_day"]
    assert indexed() == {"main": head}

    head = shop.commit()
    assert call("index", "shop")["commit"] == head == indexed()["main"]


def test_an_empty_remote_is_indexed_from_its_first_push(call, watch, fetch, indexed, repo):
    assert watch(repo)["default_branch"] == ""
    head = repo.commit({"sums.py": "def tally(rows): ...\n"})
    fetch()
    assert indexed() == {"main": head}
    assert call("status", "shop")["current"]


def test_adding_again_changes_only_what_is_given(call, watch, shop):
    assert len(watch(shop, forge="gitlab", branches=["main"])["secret"]) == 48
    again = watch(shop, poll_seconds=600)
    assert again["secret"] == ""
    assert [again["watch"][field] for field in ("forge", "branches", "poll_seconds")] == ["gitlab", ["main"], 600]


def test_a_name_follows_its_repository_to_a_new_url_but_goes_to_no_other(call, watch, shop, make_repo, tmp_path):
    call("note_add", shop, text="Rows are in cents.", on=["tally"])
    watch(shop)
    with pytest.raises(Conflict, match="already known as shop"):
        watch(shop, "store")
    with pytest.raises(Conflict, match="Another repository is called shop"):
        watch(make_repo("other", {"a.py": ""}))
    watch(shop.clone(tmp_path / "moved"))
    assert states(call) == ["fresh"]


def test_what_is_refused_leaves_no_repository_behind(call, watch, shop, tmp_path):
    with pytest.raises(GitError):
        watch(tmp_path / "missing")
    for wrong in ({"name": "a/b"}, {"ssh_key": "ssh-ed25519 AAAA"}, {"github_app": "1"}, {"api_url": "ftp://x"}):
        with pytest.raises(InvalidInput):
            watch(shop, **wrong)
    with pytest.raises(NotFound):
        call("remove_repository", "shop")


def test_a_server_that_watches_stays_up_and_polls(tmp_path, shop, add_caller):
    cli = Cli(tmp_path / "home", ANCHORLINE_IDLE_SECONDS="1")
    try:
        assert "/v1/webhooks/shop (plain)" in cli(tmp_path, "repo", "add", "shop", "--poll", "4").out
        server, head = cli.server(), add_caller(shop, "close_day")
        until(lambda: head in (cli.home / "server.log").read_text())
        assert "polled every 4 s" in cli("/", "status", "--repo", "shop").out
        cli("/", "repo", "remove", "shop")
        until(lambda: not server.is_running() or server.status() == "zombie")
    finally:
        cli.stop()
