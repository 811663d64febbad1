"""A decision applies to what the person saw."""

import pytest
from anchorline.core.errors import Conflict
from note_harness import mail, refund, send


@pytest.fixture
def rivals(memory):
    return [memory.add(f"The pool size is {size}")["id"] for size in (16, 32)]


@pytest.mark.parametrize(
    ("operation", "fields"),
    [
        ("note_resolve", {}),
        ("note_resolve", {"keep_all": True}),
        ("note_edit", {"tags": ["x"]}),
        ("note_revert", {"version": 1}),
        ("promote", {"namespace": "team"}),
        ("vote", {"vote": "up"}),
        ("note_retire", None),
        ("note_pin", None),
        ("note_erase", None),
    ],
)
def test_a_note_that_was_edited_meanwhile_is_not_decided(call, rivals, operation, fields):
    note, rival = rivals
    request = {"ids": [note]} if fields is None else {"id": note, **fields}
    call("note_edit", id=note, text="The pool size is 64")
    with pytest.raises(Conflict, match="changed since"):
        call(operation, **request, seen={"versions": {note: 1, rival: 1}})
    call(operation, **request, seen={"versions": {note: 2, rival: 1}})


def test_a_rival_that_nobody_saw_is_not_superseded(memory, call, rivals):
    memory.add("The pool size is 64")
    with pytest.raises(Conflict, match="conflict"):
        call("note_resolve", id=rivals[0], seen={"versions": dict.fromkeys(rivals, 1)})


def test_only_code_that_was_shown_is_vouched_for(call, make_repo):
    shop = make_repo(files=mail(send(), refund()))
    note = call("note_add", shop, text="A few tries", on=["send"])["id"]
    seen = {"versions": {note: 1}, "anchors": ["mail.py:send"], "commit": shop.commit(mail(send(retries=4), refund()))}
    shop.commit(mail(send(retries=5), refund()))
    for operation, fields in (("note_confirm", {"ids": [note]}), ("note_edit", {"id": note, "text": "Four tries"})):
        with pytest.raises(Conflict, match="The code of note"):
            call(operation, shop, **fields, seen=seen)
    shop.commit(mail(refund(days=1), send(retries=4)))
    assert call("note_confirm", shop, ids=[note], seen=seen)["notes"][0]["state"] == "fresh"
    call("note_move", shop, id=note, to="refund")
    with pytest.raises(Conflict, match="The anchors of note"):
        call("note_confirm", shop, ids=[note], seen=seen)


def test_only_the_turns_that_were_shown_are_shared(memory, call):
    turns = [{"id": text, "conversation": "c", "role": "user", "text": text} for text in ("First", "Seen", "Later")]
    call("transcript_append", agent="claude", turns=turns[:2])
    shown = call("get", id="claude:c")
    call("note_erase", ids=[shown["turns"][0]["id"]])
    call("transcript_append", agent="claude", turns=turns[2:])
    assert call("conversation_share", name="claude:c", to="team", through=shown["last_turn"])["added"] == 1
    assert not any("Later" in text for text in memory.texts(namespace="team"))


def test_a_promotion_is_approved_only_for_the_namespace_that_was_shown(memory, call, make_caller):
    dev = make_caller("dev", write=["own", "team", "company"])
    note = memory.add("The pool size is 16", by=dev, namespace="own")["id"]
    for namespace in ("team", "company"):
        call("namespace_set", namespace=namespace, mode="approval")
        call("promote", by=dev, id=note, namespace=namespace)
    with pytest.raises(Conflict, match="now for company"):
        call("promotion_approve", id=note, version=1, namespace="team")


@pytest.mark.parametrize("key", ["", "pool"])
def test_restoring_the_loser_brings_the_conflict_back(memory, call, key):
    winner, loser = (memory.add(f"The pool size is {size}", key=key, pinned=True)["id"] for size in (16, 32))
    call("note_resolve", id=winner)
    (restored,) = call("note_restore", ids=[loser])["notes"]
    assert [rival["id"] for rival in restored["conflicts"]] == [winner]


def test_notes_that_both_hold_stay_so_through_a_restore(call, rivals):
    call("note_resolve", id=rivals[0], keep_all=True)
    call("note_retire", ids=rivals[:1])
    assert call("note_restore", ids=rivals[:1])["notes"][0]["conflicts"] == []
