import pytest
from anchorline.core.errors import Conflict

CODE = "def charge(gateway):\n    return gateway.send(tries={})\n\n\ndef other():\n    return 1\n"


@pytest.fixture
def note(call, repo):
    repo.commit({"pay.py": CODE.format(3)})
    call("index", repo)
    note = call("note_add", repo, text="`charge` tries 3 times.")["id"]
    repo.commit({"pay.py": CODE.format(8)})
    call("index", repo)
    return note


def anchors(call, note, branch="main"):
    return call("note_show", "shop", id=note, branch=branch)["anchors"]


@pytest.mark.parametrize(("action", "text"), [("confirm", ""), ("edit", "It tries 8 times."), ("move", "other")])
def test_every_branch_is_as_before_and_later_commits_are_still_followed(call, repo, note, action, text):
    repo.git("checkout", "-b", "side")
    repo.commit({"README": "Shop"})
    call("index", repo)
    before = [anchors(call, note, branch) for branch in ("main", "side")]
    call("note_review", "shop", branch="main", id=note, action=action, text=text, override=True)
    assert [anchors(call, note, branch)[0]["state"] for branch in ("main", "side")] == ["fresh", "fresh"]
    assert call("note_undo", "shop", id=note)["text"] == "`charge` tries 3 times."
    assert [anchors(call, note, branch) for branch in ("main", "side")] == before
    for tries, state in ((3, "fresh"), (8, "changed")):
        repo.commit({"pay.py": CODE.format(tries)})
        call("index", repo)
        assert [(one["on"], one["state"]) for one in anchors(call, note, "side")] == [("pay.py:charge", state)]


def test_a_lost_anchor_is_lost_again(call, repo, note):
    repo.commit({"pay.py": "def other():\n    return 1\n"})
    call("index", repo)
    before = anchors(call, note)
    assert (before[0]["state"], call("note_move", "shop", id=note, to="other")["state"]) == ("gone", "fresh")
    assert call("note_undo", "shop", id=note)["state"] == "gone" and anchors(call, note) == before


def test_only_ones_own_last_review_is_undone(call, repo, note, make_caller):
    def refused(reason, **fields):
        with pytest.raises(Conflict, match=reason):
            call("note_undo", "shop", id=note, **fields)

    refused("nothing to undo")
    call("note_confirm", "shop", ids=[note], override=True)
    refused("nothing to undo", by=make_caller(write=["*"], repos=["*"]))
    call("note_pin", ids=[note])
    refused("nothing to undo")
    call("note_edit", "shop", id=note, text="It tries 8 times.")
    repo.commit({"pay.py": CODE.format(9)})
    call("index", repo)
    refused("New commits")
    assert call("note_show", "shop", id=note)["text"] == "It tries 8 times."
