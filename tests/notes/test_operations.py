"""Writing, listing and settling notes."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from anchorline.api.mcp.tools import TOOLS, call_tool
from anchorline.core import limits
from anchorline.core.errors import Ambiguous, Conflict, InvalidInput, LimitExceeded, NotFound
from anchorline.memory.notes import rules
from note_harness import mail, refund, send


def ids(answer):
    return [note["id"] for note in answer["notes"]]


def places(note):
    return [anchor["on"] for anchor in note["anchors"]]


def test_code_that_the_text_names_is_anchored_and_ordinary_words_are_not(notes, shop):
    shop.commit({"a.py": refund(), "b.py": refund(), "limits.txt": "most: 16\n"})
    assert places(notes("note_add", text="Always check before you send")) == []
    note = notes("note_add", text="`send` relies on mail.py:2, never on `refund` or `missing`")
    assert (places(note), note["unclear"]) == (["mail.py:send", "mail.py:check"], ["refund"])
    assert places(notes("note_add", text="See `send`", auto_anchor=False)) == []
    assert places(notes("note_add", text="See `send`", on=["limits.txt:1"])) == ["limits.txt:1-1"]


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"text": " \n"}, InvalidInput),
        ({"text": "x" * (limits.NOTE_CHARS + 1)}, LimitExceeded),
        ({"text": "x", "on": ["send", "sned"]}, NotFound),
        ({"text": "x", "on": ["mail.py:5-2"]}, InvalidInput),
        ({"text": "x", "on": ["mail.py:5-200"]}, NotFound),
        ({"text": "x", "namespace": "two words"}, InvalidInput),
    ],
)
def test_a_refused_note_saves_nothing(notes, fields, error):
    with pytest.raises(error):
        notes("note_add", **fields)
    assert ids(notes("note_list")) == []


def test_notes_need_no_repository(call, notes, tmp_path):
    loose = call("note_add", tmp_path, text="Deploys are on Tuesdays", namespace="team", author="A")
    anchored = notes("note_add", text="Queues", on=["send"])
    assert (loose["namespace"], loose["repo"], anchored["namespace"]) == ("team", None, "shop")
    assert [note["state"] for note in call("note_list", tmp_path)["notes"]] == ["fresh", None]
    assert ids(notes("note_list", namespace="team")) == ids(notes("note_list", author="A")) == [loose["id"]]
    assert ids(call("note_confirm", tmp_path, ids=[loose["id"]])) == [loose["id"]]
    with pytest.raises(InvalidInput, match="about the code of shop"):
        call("note_confirm", tmp_path, ids=[anchored["id"]])


def test_the_queue_puts_contradictions_first_and_then_the_graver_change(notes, shop):
    shop.commit({"a.py": refund("one"), "b.py": refund("two"), "c.py": "def three():\n    return 3\n"})
    contradicted = notes.add("one", text="Allowed for 14 days")
    gone, signature, body = notes.add("three"), notes.add("send"), notes.add("two")
    fresh = notes.add("check")
    edits = {"a.py": refund("one", 30), "b.py": refund("two", 30), "c.py": None}
    shop.commit(edits | mail(send().replace("(mail):", "(mail, urgent):")))
    assert ids(notes("note_list", stale=True)) == [contradicted, gone, signature, body]
    page = notes("note_list", stale=True, limit=2, offset=1)
    assert (ids(page), page["total"], page["next_offset"]) == ([gone, signature], 4, 3)
    assert ids(notes("note_list", state="fresh")) == ids(notes("note_list", on="check")) == [fresh]
    page = notes("note_list", limit=2, offset=3)
    assert (ids(page), page["total"], page["next_offset"]) == ([gone, contradicted], 5, None)
    assert ids(notes("note_list", on="mail.py")) == [fresh, signature]
    assert ids(notes("note_list", containing="14 DAYS")) == [contradicted]

    with pytest.raises(Conflict, match="three is gone"):
        notes("note_confirm", ids=[body, gone])
    assert notes.state(body) == "changed"
    notes("note_confirm", ids=[body, signature[:6], contradicted], override=True)
    assert ids(notes("note_list", stale=True)) == [gone]


def test_an_edit_keeps_the_old_version_and_ends_the_flag(notes, shop):
    note = notes("note_add", text="Retries 3 times", on=["send"], author="A", source="the handbook")["id"]
    shop.commit(mail(send(retries=5)))
    assert notes("note_edit", id=note, text="Retries 5 times", author="B", based_on=1)["state"] == "fresh"
    with pytest.raises(Conflict):
        notes("note_edit", id=note, text="Retries 4 times", based_on=1)
    shown = notes("note_show", id=note)
    assert [(one["text"], one["author"], one["source"]) for one in shown["versions"]] == [
        ("Retries 3 times", "A", "the handbook"),
        ("Retries 5 times", "B", ""),
    ]
    assert [(entry["what"], entry["author"]) for entry in shown["story"]] == [
        ("added", "A"),
        ("changed", "Test Author"),
        ("edited", "B"),
    ]
    shop.commit(mail(send()))
    assert notes.anchor(note)["contradictions"] == ["the note says 5; the code now says 3"]


def test_of_edits_based_on_one_version_exactly_one_wins(notes):
    note = notes.add("send")
    with ThreadPoolExecutor(6) as threads:
        edits = [threads.submit(notes, "note_edit", id=note, text=f"Try {n}", based_on=1) for n in range(6)]
    assert sorted(type(edit.exception()).__name__ for edit in edits) == ["Conflict"] * 5 + ["NoneType"]


def test_a_retired_note_is_hidden_but_still_followed(notes, shop):
    note = notes.add("send")
    notes("note_retire", ids=[note], reason="Out of date")
    shop.commit(mail(send("deliver")))
    assert (ids(notes("note_list")), ids(notes("note_list", retired=True))) == ([], [note])
    assert notes("show", symbol="deliver")["notes"] == []
    notes("note_restore", ids=[note])
    assert notes.at(note) == ("moved", "mail.py:deliver")
    assert [placed["note"]["id"] for placed in notes("show", symbol="deliver")["notes"]] == [note]


def test_anchors_are_moved_added_and_untied(notes):
    note = notes.add("send")
    assert places(notes("note_move", id=note, to="check")) == ["mail.py:check"]
    assert places(notes("note_move", id=note, to="README.md", add=True)) == ["mail.py:check", "README.md"]
    with pytest.raises(Ambiguous):
        notes("note_move", id=note, to="send")
    assert places(notes("note_move", id=note, anchor="check")) == ["README.md"]


def test_an_agent_adds_finds_and_revises_a_note(service, shop):
    def use(tool, **arguments):
        result = call_tool(service, TOOLS[tool], arguments | {"checkout": str(shop.path)}, {})
        assert not result["isError"], result
        return result["content"][0]["text"]

    saved = use("add_note", text="`send` retries 3 times")
    assert saved.endswith("anchored to mail.py:send.")
    shop.commit(mail(send(retries=5)))
    assert "the note says 3; the code now says 5" in use("list_notes", stale=True)
    use("review_note", id=saved.split()[2].rstrip(","), action="edit", text="`send` retries 5 times")
    assert use("list_notes", stale=True) == "No notes."


@pytest.mark.parametrize(("operation", "fields"), [("note_edit", {"tags": ["mail"]}), ("note_revert", {"version": 1})])
def test_a_change_that_names_a_wrong_branch_stores_nothing(notes, call, operation, fields):
    note = notes.add("send")
    notes("note_edit", id=note, text="`send` gives up.")
    with pytest.raises(NotFound):
        call(operation, "shop", id=note, branch="missing", author="ann", **fields)
    assert notes("note_show", id=note)["version"] == 2


def test_a_rule_that_only_names_a_folder_still_applies_everywhere(notes, shop, service_home):
    shop.commit({"tests/test_mail.py": "x = 1\n"})
    general = notes("note_add", text="Run pytest before pushing", kind="rule", on=["tests/"])
    notes("note_add", text="Never log the address", kind="rule", on=["send"])
    assert [rule.public_id for rule in rules.unanchored(service_home.database, range(100))] == [general["id"]]
