"""Which repository a checkout or a URL is taken for, and when the service asks."""

import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from anchorline.core.errors import Conflict, Forbidden, InvalidInput, NotFound
from anchorline.indexer.git import command, history
from anchorline.service.code import resolving
from anchorline.service.uploads import new_upload
from harness import clean_environment
from identity_harness import CENTS, CHANGED_TILL, MOVED_URL, SHOP_URL, TILL, start_over, stored
from msgspec import json
from team_harness import drain

FORK_URL = "git@forge.example:dev/my-copy.git"
SIGNS = {
    "port": ("ssh://git@forge.example:2222/team/shop.git", (), {}),
    "port, shallow": ("ssh://git@forge.example:2222/team/shop.git", ("--depth=1",), {}),
    "host": ("git@work:team/shop.git", (), {}),
    "fork": (FORK_URL, (), {"upstream": SHOP_URL}),
    "fork of the same name": ("git@forge.example:dev/shop.git", (), {"team": SHOP_URL}),
}
DOUBTS = {
    "moved": (MOVED_URL, (), {}),
    "template kept as a remote": (MOVED_URL, (), {"template": SHOP_URL}),
    "no remote": (None, (), {}),
    "shallow": ("https://forge.example/sales/shop.git", ("--depth=1",), {}),
}


@pytest.fixture
def ahead(shop):
    """The shop has gone on, and the service has seen none of it."""
    for number in range(3):
        shop.commit({f"more{number}.py": ""})


@pytest.mark.parametrize("url, options, remotes", SIGNS.values(), ids=SIGNS)
def test_history_and_a_second_sign_find_the_notes(
    call, from_laptop, make_caller, service, ahead, clone, url, options, remotes
):
    repo, member, before = clone(url, *options, **remotes), make_caller(write=["shop"], repos=["shop"]), stored(service)
    if options:
        call("index", "shop")  # The server must have what a shallow clone cannot send.
        before = stored(service)
    repo.write(CHANGED_TILL)
    assert len(from_laptop("check", repo, member)["stale"]) == 1
    assert stored(service) == before
    assert len(call("check", repo)["stale"]) == 1


@pytest.mark.parametrize("url, options, remotes", DOUBTS.values(), ids=DOUBTS)
def test_history_alone_is_refused_on_every_path(
    call, from_laptop, service, ahead, clone, obey, texts, url, options, remotes
):
    repo, before = clone(url, *options, **remotes), stored(service)
    requests = {
        "check": {},
        "note_add": {"text": "Lost?"},
        "recall": {"query": "cents"},
        "briefing": {"moment": "start"},
    }
    for operation, fields in requests.items():
        for ask in (from_laptop, call):
            with pytest.raises(Conflict, match="the repository shop") as refusal:
                ask(operation, repo, **fields)
    assert stored(service) == before
    obey(refusal)
    assert texts(repo) == texts(clone(url, **remotes)) == CENTS if url else texts(repo) == CENTS


@pytest.mark.parametrize("setting", ["ssh", "insteadOf"])
def test_an_alias_is_the_remote_that_it_stands_for(call, shop, clone, tmp_path, setting):
    repo = clone("Work:team/shop" if setting == "ssh" else "team:shop")
    (tmp_path / "ssh_config").write_text("Host Work\n  HostName forge.example\n")
    repo.git("config", "url.https://forge.example/team/.insteadOf", "team:")
    start_over(repo, {"new.py": ""})
    assert call("index", repo)["repo"] == "shop"


def test_a_renamed_shallow_clone_is_refused_only_if_it_has_the_noted_files(call, ahead, clone, make_repo):
    with pytest.raises(Conflict, match="shallow clone that resembles the repository shop"):
        call("check", clone(MOVED_URL, "--depth=1"))
    call("index", "shop")
    other = make_repo("other", {"till.py": ""})
    for _ in range(3):
        other.commit()
    assert call("index", clone(MOVED_URL, "--depth=1", of=other))["repo"] == "store"


@pytest.mark.parametrize("url", [MOVED_URL, DOUBTS["shallow"][0]])
def test_a_shallow_twin_that_came_before_any_note_passes_no_check(call, first, clone, url):
    old = clone(SHOP_URL)
    for _ in range(3):
        first.commit()
    shallow = clone(url, "--depth=1")
    assert call("index", old)["repo"] != call("index", shallow)["repo"]
    call("note_add", old, text="Totals are in cents.", on=["total"])
    with pytest.raises(Conflict, match="with shop"):
        call("check", shallow)


def test_a_fresh_clone_on_an_orphan_branch_is_known_by_its_trunk(call, shop, clone):
    shop.git("switch", "--quiet", "--orphan", "pages")
    shop.commit({"site.py": ""})
    shop.git("switch", "--quiet", "main")
    assert call("index", clone(SIGNS["port"][0], "--branch=pages"))["repo"] == "shop"
    with pytest.raises(Conflict):
        call("index", clone(MOVED_URL, "--branch=pages"))


def test_projects_of_one_template_are_kept_apart_by_one_command_each(call, shop, clone, obey, texts):
    for name in ("blog", "wiki"):
        repo = clone(f"https://forge.example/team/{name}.git")
        with pytest.raises(Conflict) as refusal:
            call("index", repo)
        assert obey(refusal, apart=True)["repo"] == name
        call("note_add", repo, text=f"The {name} counts words.", on=["total"])
        assert texts(repo) == {f"The {name} counts words.": "fresh"}
        assert call("check", repo)["twins"] == []
    assert texts(shop) == CENTS


def test_a_twin_that_came_before_any_note_is_refused_from_the_first_note_on(call, first, clone, obey, texts):
    moved = clone(MOVED_URL)
    assert [call("index", repo)["repo"] for repo in (first, moved)] == ["shop", "store"]
    assert call("check", moved)["stale"] == []
    call("note_add", first, text="Totals are in cents.", on=["total"])
    for operation, fields in {"check": {}, "note_list": {}, "note_add": {"text": "Lost?"}}.items():
        with pytest.raises(Conflict, match="store shares history with shop") as refusal:
            call(operation, moved, **fields)
    assert call("callers", moved, symbol="total")["total"] == 0
    obey(refusal)
    assert texts(moved) == CENTS


def test_a_twin_is_refused_even_if_the_others_notes_are_only_in_its_namespace(call, first, clone, obey, texts):
    moved = clone(MOVED_URL)
    assert [call("index", repo)["repo"] for repo in (first, moved)] == ["shop", "store"]
    call("note_add", text="The office is closed on Fridays.", namespace="other")
    assert call("recall", moved, query="cents")["answerable"] is False
    call("note_add", text="Totals are in cents.", namespace="shop")
    with pytest.raises(Conflict, match="store shares history with shop") as refusal:
        call("recall", moved, query="cents")
    obey(refusal)
    assert call("recall", moved, query="cents")["results"][0]["text"] == "Totals are in cents."


def test_a_fork_that_came_first_is_found_by_its_upstream(call, first, clone, texts):
    call("note_add", clone(FORK_URL, upstream=SHOP_URL), text="Totals are in cents.", on=["total"])
    assert texts(first) == CENTS


@pytest.mark.parametrize("apart", [False, True])
def test_a_known_checkout_with_a_new_remote_may_have_moved_or_be_a_new_project(
    call, from_laptop, shop, clone, obey, texts, make_caller, apart
):
    laptop, head = clone(SHOP_URL), shop.head
    from_laptop("status", laptop)
    for repo, ask in ((laptop, from_laptop), (shop, call)):
        repo.git("remote", "set-url", "origin", MOVED_URL)
        repo.commit({"plan.py": "def takeover(): ...\n"})
        with pytest.raises(Conflict, match="shares history") as refusal:
            ask("note_add", repo, text="Not yet.", on=["takeover"])
    with pytest.raises(InvalidInput, match="now holds"):
        call("index", "shop", by=make_caller(repos=["shop"]))
    assert call("status", "shop")["head"] == head
    obey(refusal, apart)
    assert texts(shop) == texts(clone(MOVED_URL)) == ({} if apart else CENTS)
    assert texts("shop") == CENTS


def test_a_checkout_keeps_its_repository_when_it_gets_its_first_remote(call, first, clone, texts):
    repo = clone(None)
    call("note_add", repo, text="Totals are in cents.", on=["total"])
    repo.git("remote", "add", "origin", SHOP_URL)
    assert texts(repo) == texts(first) == CENTS


def test_notes_that_only_lie_in_its_namespace_count(call, first, clone):
    call("index", first)
    call("note_add", text="Totals are in cents.", namespace="shop")
    with pytest.raises(Conflict, match="shares history"):
        call("recall", clone(MOVED_URL), query="cents")


def test_the_nearest_relative_is_named_and_stays_in_doubt_until_then(call, shop, clone):
    blog = clone("https://forge.example/team/blog.git")
    call("join_repositories", "shop", other=str(blog.path), apart=True)
    blog.commit({"post.py": "def words(): ...\n"})
    call("note_add", blog, text="Words are counted.", on=["words"])
    journal = clone("https://forge.example/team/journal.git", of=blog)
    for _ in range(2):
        with pytest.raises(Conflict, match=r"repository blog|with blog"):
            call("check", journal)
        call("join_repositories", "shop", other=str(journal.path), apart=True)


def test_an_unrelated_shallow_clone_on_another_port_takes_nothing_over(call, shop, clone, make_repo):
    other = make_repo("other", {"plan.py": ""})
    for _ in range(3):
        other.commit()
    with pytest.raises(Conflict, match="shallow clone"):
        call("index", clone(SIGNS["port"][0], "--depth=1", of=other))


def test_a_second_remote_does_not_stand_in_for_an_origin_that_cannot_be_fetched(call, shop, clone):
    repo = clone("codecommit::eu-west-1://billing", template=SHOP_URL)
    with pytest.raises(Conflict, match="shares history"):
        call("index", repo)


def test_a_family_of_twins_is_listed_briefly_and_parted_at_once(own_cli, clone):
    repos = [clone(f"https://forge.example/team/svc{number}.git") for number in range(4)]
    own_cli.environment["ANCHORLINE_EMBEDDING_MODEL"] = "none"
    for repo in repos:
        own_cli(repo, "index")
    for repo in repos[:2]:
        own_cli(repo, "note", "add", "Totals are in cents.", "--repo", "svc" + str(repos.index(repo)))
    assert "were not searched" in own_cli(repos[0], "recall", "zeppelins", "--json").out
    assert own_cli(repos[0], "repo", "list").out.count("shares history") == 1
    own_cli(repos[0], "repo", "join", "*", "--apart")
    assert "shares history" not in own_cli(repos[0], "repo", "list").out


def test_a_new_remote_with_an_unrelated_history_is_another_repository(call, shop, make_caller, texts, clone):
    old, head = clone(SHOP_URL), shop.head
    shop.git("remote", "set-url", "origin", MOVED_URL)
    start_over(shop, {"plan.py": "def takeover(): ...\n"})
    with pytest.raises(InvalidInput, match="now holds a fork or another repository"):
        call("index", "shop", by=make_caller(repos=["shop"]))
    assert call("note_add", shop, text="Not yet.", on=["takeover"])["namespace"] == "store"
    assert (call("status", "shop")["head"], texts("shop"), texts(old)) == (head, CENTS, CENTS)
    assert call("index", "shop")["commit"] == head


def test_a_query_between_the_new_remote_and_the_new_history_joins_nothing(call, shop, clone, texts):
    old = clone(SHOP_URL)
    shop.git("remote", "set-url", "origin", MOVED_URL)
    with pytest.raises(Conflict):
        call("index", shop)
    start_over(shop, {"plan.py": ""})
    assert (call("index", shop)["repo"], texts(shop), texts(old)) == ("store", {}, CENTS)


def test_a_query_between_the_new_history_and_the_new_remote_joins_nothing(call, shop, obey, clone, texts):
    old = clone(SHOP_URL)
    start_over(shop, {"plan.py": ""})
    call("index", shop)
    shop.git("remote", "set-url", "origin", MOVED_URL)
    with pytest.raises(Conflict) as refusal:
        call("index", shop)
    obey(refusal, apart=True)
    assert (call("index", shop)["repo"], texts(shop), texts(old)) == ("store", {}, CENTS)


@pytest.mark.parametrize("is_folder", [False, True])
def test_any_history_under_the_same_remote_is_the_same_repository(call, first, clone, tmp_path, is_folder):
    url = first.clone(tmp_path / "shop.git", "--bare").path if is_folder else SHOP_URL
    name = call("note_add", clone(url), text="Totals are in cents.", on=["total"])["repo"]
    start_over(first, {"till.py": TILL})
    first.commit({"more.py": ""})
    assert [call("index", clone(url, *options))["repo"] for options in (["--depth=1"], [])] == [name, name]


def test_a_folder_that_is_reused_joins_no_two_remotes(call, shop, clone):
    sibling = clone(MOVED_URL)
    shutil.rmtree(shop.path)
    with pytest.raises(Conflict):
        call("index", sibling.path.rename(shop.path))


@pytest.mark.parametrize("operation", ["index", "add_repository"])
def test_a_url_is_judged_by_the_history_behind_it(
    call, service, shop, ahead, publish, make_repo, obey, texts, operation
):
    port, unrelated = SIGNS["port"][0], "https://forge.example/team/blog.git"
    for repo, url in ((shop, MOVED_URL), (shop, port), (make_repo("blog", {"blog.py": ""}), unrelated)):
        publish(repo, url)
    before = stored(service)
    with pytest.raises(Conflict, match="shares history with the repository shop") as refusal:
        call(operation, url=MOVED_URL)
    assert stored(service) == before
    obey(refusal)
    answers = [call(operation, url=url) for url in (MOVED_URL, unrelated)]
    if operation == "add_repository":
        with pytest.raises(Conflict, match="watched already"):
            call(operation, url=port)
    answers.append(call(operation, url=port, **{"name": "shop"} if operation == "add_repository" else {}))
    assert [answer.get("repo") or answer["name"] for answer in answers] == ["shop", "blog", "shop"]
    drain(service.home)
    assert (call("status", "shop")["commit"], texts("shop")) == (shop.head, CENTS)


def test_a_watch_goes_to_a_url_of_the_same_name_only_when_the_name_is_given(call, service, shop, publish, texts):
    moved = "https://forge.example/sales/shop.git"
    for url in (SHOP_URL, moved):
        publish(shop, url)
    call("add_repository", url=SHOP_URL)
    with pytest.raises(Conflict, match="shares history"):
        call("add_repository", url=moved)
    assert call("add_repository", url=moved, name="shop")["source"] == moved
    drain(service.home)
    assert texts("shop") == CENTS


@pytest.mark.parametrize("watched", [False, True])
def test_a_fork_moves_no_branch_and_shows_its_commits_to_nobody(call, service, shop, clone, publish, grant, watched):
    fork, member = clone(FORK_URL, upstream=SHOP_URL), grant("ci", repos=["shop"], write=["shop"])
    if watched:
        publish(shop, SHOP_URL)
        call("add_repository", url=SHOP_URL)
        drain(service.home)
    commit = fork.commit({"plan.py": "def takeover(): ...\n"}, "The plan")
    fork.commit()
    publish(fork, FORK_URL)
    assert call("index", fork)["private"] and call("show", fork, symbol="takeover", at="HEAD~1")
    assert call("index", url=FORK_URL)["commit"] == call("index", by=member, url=FORK_URL)["commit"] == shop.head
    for spelling in (commit, fork.head, ":/The plan"):
        with pytest.raises(NotFound, match="knows no commit"):
            call("grep", "shop", by=member, at=spelling, pattern="takeover")
    assert "my-copy" not in str(call("export_notes", by=member))


def test_a_fork_brings_in_what_its_upstream_has(call, shop, clone):
    head, fork = shop.commit(), clone(FORK_URL, upstream=SHOP_URL)
    fork.git("fetch", "--quiet", shop.path, "main:refs/remotes/upstream/main")
    assert not call("index", fork)["private"]
    assert call("status", "shop")["commit"] == head


def test_a_member_learns_of_no_hidden_repository_and_adds_no_address(
    call, from_laptop, service, shop, clone, make_caller
):
    outsider, member, before = make_caller(repos=["other"]), make_caller(repos=["shop"]), stored(service)
    for repo in (clone(MOVED_URL), clone(MOVED_URL, upstream=SHOP_URL)):
        with pytest.raises(InvalidInput, match="does not know") as refusal:
            from_laptop("check", repo, outsider)
        assert "shop" not in str(refusal.value.args)
    with pytest.raises(Forbidden) as refusal:
        from_laptop("index", clone(MOVED_URL), member)
    assert f"have an admin run `anchorline repo join {MOVED_URL} shop`" in refusal.value.hint
    assert from_laptop("index", clone(FORK_URL, upstream=SHOP_URL), member)["repo"] == "shop"
    assert stored(service)[0][1] == before[0][1]


@pytest.mark.parametrize(
    "url, is_refused", [("forge.example:2222/team/shop", False), ("forge.example/sales/shop", True)]
)
def test_imported_notes_need_a_second_sign_too(call, service, shop, obey, texts, url, is_refused):
    (record,) = call("export_notes")
    call("note_erase", ids=[record["id"]])
    record["id"], record["repository"]["urls"] = "0123456789", [url]

    def problems():
        with new_upload(service.home.path) as (upload, file):
            file.write(json.encode(record) + b"\n")
        return call("import_notes", shop, upload=upload, name="notes.jsonl")["problems"]

    if is_refused:
        assert f"`anchorline repo join https://{url} shop`" in str(problems())
        call("join_repositories", "shop", other=f"https://{url}")
    assert (problems(), texts(shop)) == ([], CENTS)


def test_one_slow_checkout_holds_up_no_other_and_no_write(call, shop, make_repo, monkeypatch):
    slow, other = make_repo("slow", {"slow.py": ""}), make_repo("other", {"other.py": ""})
    looking, released, look = threading.Event(), threading.Event(), resolving.evidence_in

    waits = []

    def look_slowly(checkout):
        if checkout.root == slow.path:
            looking.set()
            waits.append(released.wait(60))
        return look(checkout)

    monkeypatch.setattr(resolving, "evidence_in", look_slowly)
    with ThreadPoolExecutor() as threads:
        waiting = [threads.submit(call, "note_add", slow, text=text) for text in ("One.", "Two.")]
        assert looking.wait(60)
        assert call("note_add", other, text="Written meanwhile.")["repo"] == "other"
        released.set()
        assert [one.result()["repo"] for one in waiting] == ["slow", "slow"]
    assert waits == [True]


def test_a_long_history_is_sampled_and_a_warm_query_starts_no_git(call, from_laptop, make_repo, clone, monkeypatch):
    repo, started, run = make_repo("long", {"till.py": TILL}), [], command.run_limited
    commit = "commit refs/heads/main\ncommitter A <a@example.com> 1 +0000\ndata 0\n"
    stream = f"{commit}from {repo.head}\n{commit * (history.DEPTH + 2_000)}"
    subprocess.run(
        ["git", "-C", repo, "fast-import", "--quiet"], input=stream.encode(), env=clean_environment(), check=True
    )
    repo.git("remote", "add", "origin", SHOP_URL)
    monkeypatch.setattr(command, "run_limited", lambda words, *rest: started.append(words) or run(words, *rest))
    call("note_add", repo, text="Totals are in cents.", on=["total"])
    walks = [words for words in started if "rev-list" in words]
    assert walks and all(any(word.startswith("--max-count") for word in words) for words in walks)

    behind = clone(MOVED_URL, of=repo)
    behind.git("reset", "--quiet", "--hard", "HEAD~3000")
    with pytest.raises(Conflict):
        call("check", behind)
    fork = clone(FORK_URL, of=repo, upstream=SHOP_URL)
    for _ in range(3):
        started.clear()
        assert [ask("note_list", fork)["total"] for ask in (call, from_laptop)] == [1, 1]
    assert [words for words in started if "commit-graph" not in words] == []
