"""Joining repositories that have split, and parting those that are mixed."""

import random

import pytest
from anchorline.core.errors import Conflict, InvalidInput, NotFound
from anchorline.memory.repositories import repositories, watches
from anchorline.service.jobs import enqueue
from identity_harness import CENTS, CHANGED_TILL, MOVED_URL, SHOP_URL, start_over
from team_harness import drain

TWIN_URL = "https://forge.example/sales/shop.git"
BOTH = CENTS | {"Stock is counted at night.": "fresh"}


@pytest.fixture
def twin(call, first, clone):
    """`shop-2`, which split from `shop`. Each has a note."""
    repo = clone(TWIN_URL)
    assert [call("index", one)["repo"] for one in (first, repo)] == ["shop", "shop-2"]
    call("note_add", "shop", text="Totals are in cents.", on=["total"])
    call("note_add", "shop-2", text="Stock is counted at night.", on=["count"])
    return repo


def whole(call):
    """Every note with its versions, story, anchors and vouches."""
    kept = ("id", "text", "namespace", "versions", "actions")
    return [
        ([note.get(name) for name in kept], [one["vouches"] for one in note["anchors"]])
        for note in call("export_notes")
    ]


def test_check_never_passes_a_change_to_what_a_twin_has_notes_on(call, twin, obey, make_caller):
    assert call("check", twin)["twins"] == ["shop"]
    assert [one["twins"] for one in call("list_repositories")["repositories"]] == [["shop-2"], ["shop"]]
    twin.commit(CHANGED_TILL)
    with pytest.raises(Conflict, match="shop-2 shares history with shop") as refusal:
        call("check", twin, base="HEAD~1")
    call("index", twin)
    with pytest.raises(Conflict, match="in another repository"):
        call("check", "shop-2", by=make_caller(read=["*"], repos=["shop-2"]), base="HEAD~1")
    answer = call("check", "shop-2", by=make_caller(read=["shop-2"], repos=["shop-2"]), base="HEAD~1")
    assert (answer["stale"], answer["twins"]) == ([], [])
    obey(refusal, apart=True)
    assert call("check", twin, base="HEAD~1")["twins"] == []


def test_joining_loses_nothing_and_both_clones_find_every_note(call, first, twin, texts, make_repo):
    call("note_edit", twin, id=call("note_list", twin)["notes"][0]["id"], text="Stock is counted at dawn.")
    twin.commit({"stock.py": None})
    first.write(CHANGED_TILL)
    assert (texts(first), texts(twin)) == ({"Totals are in cents.": "changed"}, {"Stock is counted at dawn.": "gone"})
    before = whole(call)
    assert call("join_repositories", "shop", other="shop-2")["notes"] == 1
    assert whole(call) == before
    assert texts(first) == {"Totals are in cents.": "changed", "Stock is counted at dawn.": "fresh"}
    assert texts(twin) == texts("shop-2") == {"Totals are in cents.": "fresh", "Stock is counted at dawn.": "gone"}
    assert [one["text"] for one in call("check", twin, base="HEAD~1")["stale"]] == ["Stock is counted at dawn."]
    assert "at dawn" in call("briefing", first, moment="tool", paths=["stock.py"])["text"]
    assert "at dawn" in str(call("recall", first, query="When is stock counted?"))
    assert "at dawn" not in str(call("recall", make_repo("blog", {"blog.py": ""}), query="When is stock counted?"))


def test_joining_knows_every_table_that_names_a_repository(service):
    query = """SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c
        WHERE t.type = 'table' AND c.name = 'repository' """
    moved = """notes anchors anchor_paths proposals repository_addresses repository_upstreams landmarks branches
        repositories_apart former_repositories watches bots pull_requests sent_flags reviews"""
    dropped = "absences context_reviews context_verdicts jobs bot_news default_namespaces manifests"
    with service.database.read() as connection:
        assert {name for (name,) in connection.execute(query)} == set(f"{moved} {dropped}".split())


def test_a_join_widens_no_rights(call, first, twin, clone, grant, make_repo, publish):
    of_shop, of_twin = grant("ci", read=["shop"], repos=["shop"]), grant("sales", read=["shop-2"], repos=["shop-2"])
    grant("reader", read=["shop-2"], repos=["shop"])
    secret = twin.commit({"plan.py": "def takeover(): ...\n"})
    call("index", twin)
    with pytest.raises(Conflict, match="reader may not use shop-2"):
        call("join_repositories", "shop", other="shop-2")
    call("token_revoke", name="reader")
    joined = call("join_repositories", "shop", other="shop-2")
    assert (joined["fork"], joined["locked_out"], call("index", twin)["private"]) == (True, ["sales"], True)
    assert [one["text"] for one in call("note_list", "shop", by=of_shop)["notes"]] == [*CENTS]
    assert "takeover" not in str(call("grep", "shop", by=of_shop, pattern="def"))
    for name, by, at in (("shop", of_shop, secret), ("shop", of_twin, ""), ("shop-2", of_twin, "")):
        with pytest.raises(NotFound):
            call("grep", name, by=by, at=at, pattern="def")

    other = make_repo("shop-2", {"other.py": ""})
    with pytest.raises(Conflict, match="Another repository is called"):
        call("add_repository", url=other)
    assert call("index", other)["repo"] == "shop-2-2"
    call("join_repositories", "shop", other=TWIN_URL, fork=False)
    assert call("index", twin)["commit"] == call("status", "shop")["commit"] == secret


def test_a_watch_goes_along_unless_there_is_one_already(call, service, first, twin, publish, texts):
    remote = publish(twin, TWIN_URL)
    call("add_repository", url=TWIN_URL, poll_seconds=0)
    call("bot_configure", "shop-2", open=["shop-2"])
    drain(service.home)
    assert call("join_repositories", "shop", other="shop-2")["ended_watches"] == []
    head = twin.commit(CHANGED_TILL)
    twin.git("push", "--quiet", remote.path, "main")
    enqueue(service.home, "fetch", watches.named(service.database, "shop-2").repository)
    drain(service.home)
    assert (call("status", "shop")["commit"], texts("shop")) == (head, BOTH | {"Totals are in cents.": "changed"})
    assert "shop-2" in str(call("bot_show", "shop"))
    for other in ("shop-2", TWIN_URL):
        with pytest.raises(Conflict, match="watched at"):
            call("join_repositories", "shop", other=other, apart=True)


def test_joining_two_watched_repositories_keeps_the_branches_of_the_one_that_stays(call, service, first, twin, publish):
    twin.commit()
    for repo, url in ((first, SHOP_URL), (twin, TWIN_URL)):
        publish(repo, url)
        call("add_repository", url=url, poll_seconds=0)
    drain(service.home)
    assert call("join_repositories", "shop", other="shop-2")["ended_watches"] == ["shop-2"]
    call("index", twin)
    assert call("index", url=TWIN_URL)["commit"] == first.head
    with pytest.raises(Conflict, match="known as a fork of shop"):
        call("add_repository", url=TWIN_URL)


@pytest.mark.parametrize("other", ["shop-2", TWIN_URL])
def test_parting_undoes_a_join(call, first, twin, texts, other):
    call("join_repositories", "shop", other="shop-2")
    twin.commit({"plan.py": "def takeover(): ...\n"})
    call("note_add", twin, text="Not yet.", on=["takeover"])
    assert call("join_repositories", "shop", other=other, apart=True)["repo"] == "shop-2"
    assert texts(twin) == {"Stock is counted at night.": "fresh", "Not yet.": "fresh"}
    assert (call("status", "shop")["head"], texts("shop"), texts(first)) == (first.head, CENTS, CENTS)
    assert call("index", "shop")["commit"] == first.head


@pytest.mark.parametrize("is_related", [True, False])
@pytest.mark.parametrize("by_url", [True, False])
def test_a_remote_that_was_taken_for_another_is_parted_with_its_notes(call, shop, clone, texts, is_related, by_url):
    old = clone(SHOP_URL)
    shop.git("remote", "set-url", "origin", MOVED_URL)
    call("join_repositories", "shop", other=shop)
    plan = {"plan.py": "def takeover(): ...\n"}
    commit = shop.commit(plan) if is_related else start_over(shop, plan)
    assert call("note_add", shop, text="Not yet.", on=["takeover"])["repo"] == "shop"
    parted = call("join_repositories", "shop", other=MOVED_URL if by_url else shop, apart=True)
    assert (parted["repo"], parted["notes"]) == ("store", 1)
    assert (texts(shop), texts("shop"), texts(old)) == ({"Not yet.": "fresh"}, CENTS, CENTS)
    with pytest.raises(NotFound, match="knows no commit"):
        call("grep", "shop", at=commit, pattern="takeover")


def test_a_project_that_keeps_its_template_as_upstream_has_a_way_out(call, from_laptop, shop, clone, publish, texts):
    blog = clone(MOVED_URL, upstream=SHOP_URL)
    blog.commit({"blog.py": "def post(): ...\n"})
    publish(blog, MOVED_URL)
    assert from_laptop("note_add", blog, text="Posts are public.", on=["post"])["repo"] == "shop"
    call("join_repositories", "shop", other=MOVED_URL, apart=True)
    call("index", "store")
    assert [one["text"] for one in from_laptop("note_list", blog)["notes"]] == ["Posts are public."]
    assert (texts(blog), texts(shop)) == ({"Posts are public.": "fresh"}, CENTS)


def test_requests_that_make_no_sense_change_nothing(call, service, twin, tmp_path):
    wrong = [
        {"other": "shop"},
        {"other": "shop", "apart": True},
        {"other": tmp_path / "missing"},
        {"other": "ftp://x/y"},
    ]
    for fields in (*wrong, {"other": "shop-2", "apart": True, "fork": True}):
        with pytest.raises(InvalidInput):
            call("join_repositories", "shop", **fields)
    with pytest.raises(InvalidInput):
        call("join_repositories", other="shop-2")
    for itself in (twin, TWIN_URL):
        with pytest.raises(Conflict, match="shop-2 itself"):
            call("join_repositories", "shop-2", other=itself, apart=True)
    assert [one.name for one in repositories.every(service.database)] == ["shop", "shop-2"]
    call("join_repositories", other="shop-2", apart=True)
    assert call("check", twin)["twins"] == []


@pytest.mark.parametrize("seed", range(2))
def test_whatever_the_order_no_note_is_lost_and_no_check_passes_unawares(call, first, clone, obey, seed):
    """Every clone is the same project, so in the end each must see every note."""
    dice, written = random.Random(seed), set()
    urls = [SHOP_URL, TWIN_URL, MOVED_URL, "ssh://git@forge.example:2222/sales/shop", None]
    clones = [first, *(clone(url, **dice.choice([{}, {"upstream": SHOP_URL}]) if url else {}) for url in urls)]

    def settled(operation, repo, **fields):
        for _ in clones:
            try:
                return call(operation, repo, **fields)
            except Conflict as error:
                obey(pytest.ExceptionInfo.from_exception(error))
        pytest.fail("Joining as told does not end the refusals.")

    def is_flagged(repo):
        repo.write(CHANGED_TILL)
        stale = settled("check", repo)["stale"]
        repo.git("checkout", "--quiet", "till.py")
        return bool(stale)

    for step in range(12):
        repo, action = dice.choice(clones), dice.choice(["index", "index", "note", "move", "check"])
        if action == "index":
            repo.commit({f"file{step}.py": ""})
            settled("index", repo)
        elif action == "note":
            written.add(settled("note_add", repo, text=f"Rule {step}", key=f"rule{step}", on=["total"])["id"])
        elif action == "move" and repo.git("remote"):
            repo.git("remote", "set-url", "origin", dice.choice(urls[:-1]))
        else:
            assert is_flagged(repo) == bool(written)
    assert {is_flagged(repo) for repo in clones} == {bool(written)}
    assert {note["id"] for note in call("export_notes")} == written
