"""A note with anchors in two repositories is raised by a change in either, and settled from either."""

from contextlib import closing
from hashlib import sha256

import pytest
from anchorline.api.dashboard import pages
from anchorline.api.operations.dispatch import dispatch
from anchorline.core.errors import Conflict, InvalidInput, NotFound
from note_harness import SEND_FOR, STAMPS, Notes, mail, refund, send
from sync_harness import InProcess


class Pair:
    """A note written in `shop`, on its `refund` and on `send` of `post`."""

    def __init__(self, call, make_repo):
        self.post = Notes(call, make_repo("post", files=mail(send())))
        self.shop = Notes(call, make_repo("shop", files={"orders.py": refund()}))
        self.post("index")
        self.id = self.shop.add("refund", "post//send", text=STAMPS)

    def change_post(self, code):
        """Nothing indexes the commit: a question in `shop` must notice it."""
        self.post.repo.commit(mail(code))

    def anchors(self, side, **fields):
        return {anchor["on"]: anchor["state"] for anchor in side("note_show", id=self.id, **fields)["anchors"]}


@pytest.fixture
def pair(call, make_repo):
    return Pair(call, make_repo)


def stale(side, **fields):
    return [note["id"] for note in side("note_list", stale=True, **fields)["notes"]]


def test_a_change_in_either_repository_raises_the_note_in_both(pair):
    assert pair.anchors(pair.shop) == {"orders.py:refund": "fresh", "post//mail.py:send": "fresh"}
    assert pair.anchors(pair.post) == {"shop//orders.py:refund": "fresh", "mail.py:send": "fresh"}
    assert [note["repo"] for note in pair.post("note_list")["notes"]] == ["post"]

    pair.change_post(SEND_FOR["affected"])
    assert stale(pair.shop) == stale(pair.post) == [pair.id]
    (beside,) = pair.shop("callers", symbol="refund")["notes"]
    assert (beside["note"]["state"], beside["note"]["on"]) == ("changed", "orders.py:refund")
    assert "the change is to post//mail.py:send" in beside["note"]["warnings"]
    pair.shop("note_confirm", ids=[pair.id])
    assert stale(pair.shop) == stale(pair.post) == []
    pair.shop("note_undo", id=pair.id)
    assert stale(pair.post) == [pair.id]
    pair.post("note_confirm", concern="affected")

    pair.shop.repo.commit({"orders.py": "def other():\n    pass\n"})
    pair.shop("index")
    assert pair.anchors(pair.post)["shop//orders.py:refund"] == "gone"
    with pytest.raises(Conflict, match=r"shop//orders\.py:refund is gone"):
        pair.post("note_confirm", ids=[pair.id])
    moved = pair.post("note_move", id=pair.id, to="shop//other")
    assert [anchor["on"] for anchor in moved["anchors"]] == ["shop//orders.py:other", "mail.py:send"]
    pair.post("note_move", id=pair.id, anchor="shop//orders.py:other")
    assert pair.shop("note_list")["notes"] == []
    with pytest.raises(InvalidInput, match="about the code of post"):
        pair.shop("note_confirm", ids=[pair.id])


def test_the_dashboard_lists_the_note_once_and_confirms_what_it_showed(pair, call, service):
    pair.shop.repo.commit({"orders.py": refund(days=30)})
    pair.change_post(SEND_FOR["affected"])
    pair.shop("note_list")
    (listed,) = dispatch(service, "note_list", b'{"stale": true}').notes
    seen = pages.inbox.seen(listed, {"shop": pair.shop.repo.head})
    assert call("note_confirm", listed.repo, ids=[pair.id], seen=seen)["notes"][0]["state"] == "fresh"


def test_a_change_in_the_other_repository_is_not_confirmed_unseen(pair):
    pair.shop.repo.commit({"orders.py": refund(days=30)})
    pair.change_post(SEND_FOR["affected"])
    (left,) = pair.shop("note_confirm", commit="HEAD")["left"]
    assert left["cause"] == "commit"

    shown = pair.shop("note_show", id=pair.id)
    digest = sha256("".join(anchor["diff"] for anchor in shown["anchors"]).encode()).hexdigest()
    seen = {"versions": {pair.id: 1}, "anchors": [anchor["on"] for anchor in shown["anchors"]]}
    with pytest.raises(Conflict, match="since you last looked"):
        pair.shop("note_confirm", ids=[pair.id], seen=seen)
    pair.shop("note_confirm", ids=[pair.id], seen=seen | {"diffs": {pair.id: digest}})

    pair.change_post(SEND_FOR["contradicted"])
    with pytest.raises(Conflict, match="contradicts"):
        pair.shop("note_confirm", ids=[pair.id])
    assert pair.shop("note_edit", id=pair.id, text=STAMPS.replace("3", "5"))["state"] == "fresh"


def test_a_repository_that_may_not_be_read_leaves_no_trace(pair, make_caller):
    pair.shop("note_confirm", ids=[pair.id])
    pair.change_post(SEND_FOR["contradicted"])
    pair.post("index")
    for readable, hidden, path in (("shop", "post", "mail.py"), ("post", "shop", "orders.py")):
        asked = {"repo": readable, "by": make_caller(read=["*"], write=["*"], repos=[readable])}
        symbol = "refund" if readable == "shop" else "send"
        answers = [
            pair.shop.call("note_show", id=pair.id, **asked) | {"namespace": ""},
            pair.shop.call("callers", symbol=symbol, **asked),
            [record | {"namespace": ""} for record in pair.shop.call("export_notes", by=asked["by"])],
        ]
        assert len(answers[0]["anchors"]) == len(answers[2][0]["anchors"]) == 1
        assert hidden not in str(answers)
        assert path not in str(answers)
        with pytest.raises(NotFound) as refusal:
            pair.shop.call("note_add", text="Worth knowing", on=[f"{hidden}//{path}"], **asked)
        assert refusal.value.hint == f"No repository is called {hidden!r}."


def test_a_note_only_on_another_repository_belongs_to_it(pair):
    added = pair.shop("note_add", text="Worth knowing", on=["post//check"])
    assert (added["repo"], added["namespace"], added["anchors"][0]["on"]) == ("post", "post", "mail.py:check")
    assert [note["id"] for note in pair.shop("note_list", on="post//check")["notes"]] == [added["id"]]
    assert pair.post("note_add", text=STAMPS, on=["send", "shop//refund"], namespace="shop")["outcome"] == "duplicate"
    rival = pair.post("note_add", text=STAMPS.replace("3", "4"), on=["send"], namespace="shop")
    assert [other["id"] for other in rival["conflicts"]] == [pair.id]


def test_a_name_of_a_dependency_is_answered_with_its_spelling(pair):
    pair.post.repo.commit({"pyproject.toml": '[project]\nname = "post"\nversion = "1"\n'})
    pair.shop.repo.commit({"pyproject.toml": '[project]\nname = "shop"\nversion = "1"\ndependencies = ["post"]\n'})
    pair.post("index")
    for spelling in ("check", "post//chekc"):
        with pytest.raises(NotFound) as missing:
            pair.shop.add(spelling)
        assert missing.value.candidates == ["post//mail.py:check"]
    added = pair.shop("note_add", text="Never skip `check`")
    assert added["unknown"] == [{"name": "check", "near": ["post//mail.py:check"]}]


def test_a_lagging_checkout_does_not_move_the_other_repository_back(pair):
    first = pair.post.repo.head
    pair.change_post(SEND_FOR["affected"])
    assert pair.shop("callers", symbol="refund")["notes"][0]["note"]["state"] == "changed"
    pair.post.repo.git("reset", "--quiet", "--hard", first)
    assert stale(pair.shop) == [pair.id]


@pytest.mark.parametrize(("other", "kept"), [("post", "shop"), ("shop", "post")])
def test_undoing_a_join_gives_each_repository_its_own_anchors(pair, call, other, kept):
    call("join_repositories", kept, other=other)
    assert call("join_repositories", kept, other=other, apart=True)["notes"] == 1
    getattr(pair, other)("index")
    assert pair.anchors(pair.shop) == {"orders.py:refund": "fresh", "post//mail.py:send": "fresh"}
    assert call("note_show", id=pair.id)["repo"] == "shop"


def test_sync_carries_each_anchor_to_its_own_repository(pair, service, tmp_path):
    ours, theirs = InProcess(tmp_path / "ours", service.home.pool), InProcess(tmp_path / "theirs", service.home.pool)
    shop, post = (str(side.repo.path) for side in (pair.shop, pair.post))
    with closing(ours), closing(theirs):
        ours.call("index", checkout=post)
        note = ours.add(STAMPS, on=["refund", "post//send"], checkout=shop)

        def states():
            return [anchor["state"] for anchor in theirs.call("note_show", id=note, checkout=shop)["anchors"]]

        theirs.call("index", checkout=shop)
        ours.sync(theirs)
        assert states() == ["fresh", "pending"]
        theirs.call("note_edit", id=note, text=f"{STAMPS}.", checkout=shop)
        pair.change_post(SEND_FOR["contradicted"])
        theirs.call("index", checkout=post)
        assert states() == ["fresh", "changed"]

        ours.call("note_move", id=note, anchor="refund", checkout=shop)
        ours.sync(theirs)
        assert theirs.call("note_show", id=note)["repo"] == "post"
