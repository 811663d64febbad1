import time

import pytest
from anchorline.core.errors import Conflict, InvalidInput, NotFound
from note_harness import mail, refund, send


def test_only_the_same_words_are_a_duplicate_and_merging_adds_only_tags(memory):
    first = memory.add("The default is 16")
    again, tagged = memory.add("The  default is 16."), memory.add("The default is 16", tags=["pool"])
    assert [one["outcome"] for one in (first, again, tagged)] == ["stored", "duplicate", "merged"]
    assert again["id"] == tagged["id"] == first["id"]
    assert (tagged["text"], tagged["tags"]) == ("The default is 16", ["pool"])
    assert memory.add("The default is 16", namespace="other")["outcome"] == "stored"


def test_a_conflict_keeps_and_shows_both_until_it_is_resolved(memory, call):
    old, new = memory.add("The default is 16"), memory.add("The default is 32")
    assert (new["outcome"], new["conflicts"][0]["id"]) == ("conflict", old["id"])
    assert "16" in new["reason"] and "32" in new["reason"]
    assert memory.texts(conflicts=True) == ["The default is 16", "The default is 32"]
    call("note_resolve", id=new["id"])
    assert (memory.texts(), memory.texts(conflicts=True)) == (["The default is 32"], [])
    assert call("note_show", id=old["id"])["superseded_by"] == new["id"]


def test_an_edit_ends_a_conflict_and_can_start_one(memory, call):
    memory.add("The limit is 1")
    other = memory.add("The limit is 2")["id"]
    assert call("note_edit", id=other, text="The limit for guests is 2")["conflicts"] == []
    assert len(call("note_edit", id=other, text="The limit is 3")["conflicts"]) == 1
    call("note_resolve", id=other, keep_all=True)
    assert (len(memory.texts()), memory.texts(conflicts=True)) == (2, [])


def test_after_a_b_a_the_value_is_a_and_the_history_has_all_three(memory, call):
    saved = [memory.add(text, key="size") for text in ("A", "B", "A")]
    assert [one["supersedes"] for one in saved] == [[], [saved[0]["id"]], [saved[1]["id"]]]
    assert (memory.texts(), memory.texts(retired=True)) == (["A"], ["A", "B"])
    history = call("note_history", id=saved[0]["id"])["versions"]
    assert [(one["version"], one["text"]) for one in history] == [(1, "A"), (2, "B"), (3, "A")]
    assert call("note_diff", id=saved[2]["id"])["diff"].endswith("-B\n+A")
    with pytest.raises(Conflict):
        memory.add("C", key="size", based_on=1)
    with pytest.raises(Conflict):
        call("note_restore", ids=[saved[1]["id"]])
    assert call("note_revert", id=saved[0]["id"], version=2)["version"] == 4
    assert memory.texts() == ["B"]


def test_a_pinned_note_is_not_superseded(memory, call):
    pinned = memory.add("Deploy from main", key="deploy", pinned=True)
    assert [memory.add(text, key="deploy")["outcome"] for text in ("From a tag", "By hand")] == ["conflict"] * 2
    assert memory.texts() == ["Deploy from main", "By hand"]
    with pytest.raises(Conflict):
        call("note_resolve", id=pinned["id"], keep_all=True)
    call("note_resolve", id=pinned["id"])
    assert memory.texts() == ["Deploy from main"]


def test_episodes_bypass_the_gate(memory):
    texts = ["The default is 16", "The default is 16", "The default is 32"]
    assert [memory.add(text, kind="episode")["outcome"] for text in texts] == ["stored"] * 3


def test_a_note_of_nothing_but_secrets_is_rejected_with_the_reason(memory):
    rejected = memory.add("<private>my salary</private>")
    assert (rejected["outcome"], rejected["reason"], memory.texts()) == ("rejected", "all of it is private", [])


def test_a_scratch_note_expires(memory, monkeypatch):
    memory.add("Halfway through the migration", kind="scratch")
    memory.add("Frozen until the audit", expires="7d")
    later = time.time() + 2 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert (memory.texts(), memory.texts(retired=True)) == (
        ["Frozen until the audit"],
        ["Halfway through the migration"],
    )


def test_a_task_has_a_state_and_an_owner_and_each_change_is_a_version(memory, call):
    task = memory.add("Rotate the keys", kind="task")
    call("note_edit", id=task["id"], task_state="doing", owner="ada", based_on=1)
    assert memory.texts(owner="ada", task_state="doing") == ["Rotate the keys"]
    reverted = call("note_revert", id=task["id"], version=1)
    assert (reverted["task_state"], reverted["owner"], reverted["version"]) == ("open", None, 3)
    with pytest.raises(InvalidInput):
        memory.add("A fact", owner="ada")
    with pytest.raises(NotFound):
        call("note_revert", id=task["id"], version=9)


def test_notes_conflict_only_on_the_same_code_and_the_same_words_gain_anchors(memory, call, make_repo):
    shop = make_repo(files=mail(send(), refund()))

    def add(text, *on):
        return call("note_add", shop, text=text, on=list(on))

    first = add("The limit is 3", "send")
    assert add("The limit is 14", "refund")["outcome"] == add("The limit is 9")["outcome"] == "stored"
    assert add("The limit is 3", "send")["outcome"] == "duplicate"
    merged = add("The limit is 3", "check")
    assert (merged["outcome"], [one["symbol"]["name"] for one in merged["anchors"]]) == ("merged", ["send", "check"])
    shop.commit(mail(send("post"), refund()))
    assert [rival["id"] for rival in add("The limit is 4", "post")["conflicts"]] == [first["id"]]
    shop.commit(mail(send("post", retries=5), refund()))
    assert add("The limit is 3", "post")["concern"] == "contradicted"
    shop.commit(mail(send("post").replace("outgoing", "sent"), refund()))
    assert add("The limit is 3", "post")["anchors"][0]["state"] == "fresh"


def test_relations_keep_the_time_that_they_held_and_entities_link_to_symbols(memory, call, make_repo):
    rows = [("Ada owns Billing", "2023-01-01"), ("Billing is owned by Grace", "2024-01-01")]
    memory.load([{"text": text, "at": at, "key": "billing"} for text, at in rows])
    memory.load([{"text": "Grace no longer owns Billing", "at": "2025-01-01"}, {"text": "Billing calls `send`"}])
    held = call("entity_show", name="billing")["relations"]
    assert [(one["subject"], one["since"][:4], one["until"][:4]) for one in held[:2]] == [
        ("Ada", "2023", "2024"),
        ("Grace", "2024", "2025"),
    ]
    assert (held[2]["object"], held[2]["until"]) == ("send", None)
    assert call("entity_show", make_repo(files=mail(send())), name="send")["symbol"]["path"] == "mail.py"
