"""Undoing decisions, through the operations. test_inbox.py does it in a browser."""

from contextlib import closing

import pytest
from anchorline.core.errors import Conflict, NotFound
from sync_harness import InProcess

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
    call("note_pin", ids=[note], by=make_caller(write=["*"], repos=["*"]))
    refused("nothing to undo")
    assert call("decision_list")["decisions"] == [] and anchors(call, note)[0]["state"] == "fresh"


def undo_last(call, **fields):
    (last,) = call("decision_list", limit=1, **fields)["decisions"]
    return call("decision_undo", decision=last["id"], **fields)


@pytest.mark.parametrize(
    ("action", "text", "later"),
    [
        ("confirm", "", CODE.format(8) + "# The end.\n"),
        ("confirm", "", "def other():\n    return 1\n"),
        ("edit", "It tries 8 times.", CODE.format(3)),
        ("move", "other", CODE.format(9)),
    ],
    ids=["same", "deleted", "reverted", "changed"],
)
def test_after_new_commits_the_note_is_like_one_that_nobody_decided(call, repo, action, text, later):
    repo.commit({"pay.py": CODE.format(3)})
    note, twin = (call("note_add", repo, text="`charge` tries 3 times.", namespace=name)["id"] for name in "ab")
    repo.commit({"pay.py": CODE.format(8)})
    call("note_review", repo, id=note, action=action, text=text, override=True)
    repo.commit({"pay.py": later})
    call("index", repo)
    call("note_undo", "shop", id=note)
    assert anchors(call, note) == anchors(call, twin)
    repo.commit({"README": "Shop"})
    call("index", repo)
    assert anchors(call, note) == anchors(call, twin)


def test_lost_code_is_lost_again_after_new_commits(call, repo, note):
    repo.commit({"pay.py": "def other():\n    return 1\n"})
    call("index", repo)
    before = anchors(call, note)
    call("note_move", "shop", id=note, to="other")
    repo.commit({"pay.py": "def other():\n    return 2\n"})
    call("index", repo)
    assert call("note_undo", "shop", id=note)["state"] == "gone" and anchors(call, note) == before


def test_decisions_on_one_note_are_undone_one_after_another(call, note):
    def shown():
        view = call("note_show", "shop", id=note)
        return [view[name] for name in "text tags key expires_at confidence pinned retired state".split()]

    settings = {"tags": ["pay"], "key": "tries", "expires": "7d", "confidence": 0.5}
    steps = [
        ("note_edit", {"id": note, "text": "`charge` tries 8 times."} | settings),
        ("note_revert", {"id": note, "version": 1}),
        ("note_pin", {"ids": [note]}),
        ("note_retire", {"ids": [note]}),
        ("note_restore", {"ids": [note]}),
    ]
    earlier = []
    for operation, fields in steps:
        earlier.append(shown())
        call(operation, "shop", **fields)
        assert shown() != earlier[-1]
    while earlier:
        undo_last(call)
        assert shown() == earlier.pop()
    assert call("decision_list")["decisions"] == []


@pytest.mark.parametrize("keep_all", [False, True])
def test_a_settled_conflict_is_open_again(call, keep_all):
    first, second = (call("note_add", text=f"The pool size is {size}")["id"] for size in (16, 32))
    before = call("note_list", conflicts=True)
    call("note_resolve", id=first, keep_all=keep_all)
    undo_last(call)
    assert call("note_list", conflicts=True) == before and before["total"] == 2
    call("note_resolve", id=first)
    call("note_pin", ids=[second], author="Someone else")
    assert [found["action"] for found in call("decision_list")["decisions"]] == ["pinned"]


def test_of_a_bulk_decision_what_has_changed_since_is_left(call, make_caller, monkeypatch):
    monkeypatch.setattr("anchorline.memory.notes.undo._PARTS_AT_ONCE", 1)
    ids = [call("note_add", text=f"Note on {name}")["id"] for name in ("mail", "tax", "ships")]
    call("note_retire", ids=ids)
    call("note_pin", ids=ids[:1], by=make_caller(write=["*"]))
    answer = undo_last(call)
    assert (answer["undone"]["count"], answer["skipped"]) == (2, 1)
    assert [note["id"] for note in call("note_list", retired=True)["notes"]] == ids[:1]
    with pytest.raises(Conflict, match="no longer"):
        call("decision_undo", decision=answer["undone"]["id"])


def test_a_notes_id_stands_for_the_last_decision_on_that_note_alone(call):
    first, second = (call("note_add", text=f"Note on {name}")["id"] for name in ("mail", "tax"))
    call("note_retire", ids=[first, second])
    answer = call("decision_undo", decision=second[:6])
    assert (answer["undone"]["note"], answer["undone"]["count"], answer["skipped"]) == (second, 1, 0)
    assert [note["id"] for note in call("note_list", retired=True)["notes"]] == [first]
    with pytest.raises(Conflict, match="nothing to undo"):
        call("decision_undo", decision=second)
    with pytest.raises(NotFound, match="no decision or note"):
        call("decision_undo", decision="unknown")


def test_a_promotion_its_approval_and_its_refusal_are_undone(call, repo, note, make_caller):
    author = make_caller("ann", write=["shop", "team"], repos=["*"])
    reviewer = make_caller("max", "maintainer", write=["team"], repos=["*"])
    call("namespace_set", namespace="team", mode="approval")
    call("note_edit", id=note, key="tries")
    held = call("note_add", text="It tries once.", key="tries", namespace="team")["id"]
    before = anchors(call, note)
    call("promote", id=note, namespace="team", by=author)
    (request,) = call("promotion_list", id=note, by=reviewer)["promotions"]
    assert request["replaces"] == ["It tries once."] and "tries=8" in request["sources"][0]["code"]

    call("promotion_decline", id=note, by=reviewer)
    assert undo_last(call, by=reviewer)["undone"]["subject"] == ""
    copy = call("promotion_approve", id=note, by=reviewer)["note"]["id"]
    undo_last(call, by=reviewer)
    assert call("promotion_list", id=note, by=reviewer)["promotions"] == [request] and anchors(call, note) == before
    assert [shared["id"] for shared in call("note_list", namespace="team")["notes"]] == [held]
    with pytest.raises(NotFound):
        call("note_show", id=copy)
    undo_last(call, by=author)
    assert call("promotion_list")["promotions"] == []


@pytest.mark.parametrize("kind", ["lesson", "resolve", "split"])
def test_a_proposal_is_open_again_and_can_be_decided_anew(call, kind):
    for name in "ab" if kind == "lesson" else "":
        said = {"id": name, "conversation": name, "role": "user", "text": "No, always use pnpm to install packages."}
        call("transcript_append", agent="claude", turns=[said])
    long = "\n\n".join(f"{word} " * 300 for word in ("mail", "taxes", "ships"))
    for text in {"resolve": ["The pool size is 16", "The pool size is 32"], "split": [long]}.get(kind, []):
        call("note_add", text=text)

    def texts():
        return sorted(note["text"] for note in call("note_list")["notes"])

    call("dream")
    before, (proposal,) = texts(), call("proposal_list")["proposals"]
    for operation in ("proposal_reject", "proposal_accept", "proposal_accept"):
        call(operation, id=proposal["id"])
        assert (texts() != before) == (operation == "proposal_accept")
        assert undo_last(call)["undone"]["subject"] == proposal["title"]
        assert texts() == before and call("proposal_list")["total"] == 1


def test_an_undo_needs_the_rights_that_the_decision_did(call, note, make_caller):
    member = make_caller(write=["shop"], repos=["shop"])
    call("note_move", "shop", id=note, to="other", by=member)
    for rights in ({"read": ["shop"], "repos": ["shop"]}, {"write": ["shop"]}):
        assert call("decision_list", by=make_caller(**rights))["decisions"] == []
    call("namespace_set", namespace="shop", mode="closed")
    with pytest.raises(Conflict):
        call("note_undo", id=note, by=member)
    undo_last(call, by=make_caller(role="maintainer", write=["shop"], repos=["shop"]))
    # In every mode, a write grant is enough to confirm.
    assert call("note_confirm", "shop", ids=[note], override=True, by=member)["notes"][0]["state"] == "fresh"
    assert call("note_undo", "shop", id=note, by=member)["state"] == "changed"


@pytest.mark.parametrize("use", ["said again", "merged"])
def test_a_shared_copy_that_stands_for_another_note_is_not_erased(call, make_caller, use):
    bob, text = make_caller("bob", write=["team"]), "Deploys of the web shop stop on Fridays at noon"
    if use == "merged":
        call("note_add", text=text.replace("stop", "always stop"), namespace="team", by=bob)
    call("promote", id=call("note_add", text=text)["id"], namespace="team")
    assert [decision["action"] for decision in call("decision_list")["decisions"]] == ["promoted"]
    if use == "merged":
        call("dream", namespace="team")
        call("proposal_accept", id=call("proposal_list")["proposals"][0]["id"], by=bob)
    else:
        call("note_add", text=text, namespace="team", by=bob)
    assert call("decision_list")["decisions"] == []


def test_a_namespace_that_was_only_asked_for_can_be_removed(call, make_caller):
    ann = make_caller("ann", write=["own"], read=["mail", "ships"])
    note = call("note_add", text="Deploys stop on Fridays.", namespace="own")["id"]
    for name in ("mail", "ships"):
        call("namespace_set", namespace=name, mode="approval")
        call("promote", id=note, namespace=name, by=ann)
    call("namespace_set", namespace="mail", remove=True)
    undo_last(call, by=ann)
    assert call("promotion_list")["promotions"] == []
    call("promote", id=note, namespace="ships", by=ann)
    call("promotion_decline", id=note)
    call("namespace_set", namespace="ships", remove=True)
    assert call("decision_list")["decisions"] == []


@pytest.fixture
def sides(tmp_path, shared_pool):
    with closing(InProcess(tmp_path / "a", shared_pool)) as a, closing(InProcess(tmp_path / "b", shared_pool)) as b:
        yield a, b


@pytest.mark.parametrize("removal", ["note_erase", "redact"])
def test_no_decision_keeps_what_was_erased_or_redacted(sides, removal):
    here, _ = sides
    kept, doomed = (here.add(f"The default host is `{host}`") for host in ("mill", "zq7secret"))
    here.call("note_resolve", id=kept, keep_all=True)
    here.call(removal, **({"ids": [doomed]} if removal == "note_erase" else {"pattern": r"zq7\w+", "name": "host"}))
    assert not here.stores("zq7secret") and here.call("decision_list")["decisions"] == []


@pytest.mark.parametrize(("action", "text"), [("edit", "It tries 8 times."), ("move", "other")])
def test_an_undo_after_a_sync_reaches_the_other_server(sides, repo, action, text):
    (here, there), where = sides, {"checkout": str(repo.path)}
    repo.commit({"pay.py": CODE.format(3)})
    note = here.add("`charge` tries 3 times.", **where)
    repo.commit({"pay.py": CODE.format(8)})
    there.call("index", **where)

    def states():
        assert here.sync(there)["problems"] == []
        shown = (side.call("note_show", id=note, **where) for side in sides)
        return [[(anchor["on"], anchor["state"]) for anchor in view["anchors"]] for view in shown]

    before = states()
    here.call("note_review", id=note, action=action, text=text, override=True, **where)
    assert [state for ((_, state),) in states()] == ["fresh", "fresh"]
    here.call("note_undo", id=note, **where)
    assert states() == states() == before == [[("pay.py:charge", "changed")]] * 2


def test_undoing_a_synced_promotion_keeps_the_original_and_its_anchor_on_both_servers(sides, repo):
    (here, there), where = sides, {"checkout": str(repo.path)}
    repo.commit({"pay.py": CODE.format(3)})
    there.call("index", **where)
    note = here.add("`charge` tries 3 times.", "own", **where)
    here.sync(there, namespace="own")
    copy = here.call("promote", id=note, namespace="team")["note"]["id"]
    for namespace in ("own", "team"):
        here.sync(there, namespace=namespace)
    here.call("note_undo", id=copy)
    for namespace in ("team", "own", "own"):
        here.sync(there, namespace=namespace)
    for side in sides:
        assert [(held["id"], held["state"]) for held in side.call("note_list", **where)["notes"]] == [(note, "fresh")]


def test_an_edited_key_expiry_and_confidence_are_synced(sides):
    here, there = sides
    note = here.add("Deploys stop on Fridays.", expires="30d")
    here.add("Deploys start on Mondays.", key="taken")
    here.sync(there)
    with pytest.raises(Conflict, match="has the key"):
        here.call("note_edit", id=note, key="taken")
    edited = here.call("note_edit", id=note, key="freeze", expires="1d", confidence=0.4)
    there.sync(here)
    for side in sides:
        shown = side.call("note_show", id=note)
        assert (shown["key"], shown["expires_at"], shown["confidence"]) == ("freeze", edited["expires_at"], 0.4)
