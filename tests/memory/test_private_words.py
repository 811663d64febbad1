"""What someone typed to an agent stays theirs, and erasing it reaches all that was made from it."""

import json

import pytest
from anchorline.cli.transcripts.turns import Turns
from anchorline.core.errors import Forbidden
from anchorline.core.skipped import SkipLog

SAID = "No, never mention the zeppelin merger to anyone."


@pytest.fixture
def dev(make_caller):
    return make_caller("dev", write=["default", "team", "user/dev/*"])


@pytest.fixture
def other(make_caller):
    return make_caller("other", write=["*"])


@pytest.fixture
def talk(memory, call, dev):
    def append(conversation, *texts, role="user"):
        turns = [
            {"id": f"{conversation} {text}", "conversation": conversation, "role": role, "text": text} for text in texts
        ]
        call("transcript_append", by=dev, agent="claude", turns=turns, finished=[conversation])
        return call("get", by=dev, id=f"claude:{conversation}")["turns"]

    return append


def test_a_draft_rule_is_private_until_it_is_promoted(memory, call, dev, other):
    draft = call("draft_rule", by=dev, prompt=SAID)["id"]
    assert call("note_show", by=dev, id=draft)["namespace"] == "user/dev/transcripts"
    assert call("recall", by=other, query="zeppelin merger")["results"] == memory.texts(by=other) == []
    call("promote", by=dev, id=draft, namespace="team")
    assert memory.texts(by=other) == ["Never mention the zeppelin merger to anyone."]
    assert memory.texts(by=other, tag="draft") == []


def test_a_token_that_writes_only_to_the_team_leaves_its_drafts_with_its_maker(memory, call, make_caller):
    call("user_invite", name="dev")
    call("token_create", name="unrelated")
    draft = call("draft_rule", by=make_caller("solo", write=["default"]), prompt=SAID)["id"]
    assert call("note_show", id=draft)["namespace"] == "user/solo/transcripts"
    with pytest.raises(Forbidden):
        call("draft_rule", by=make_caller("reader", read=["default"]), prompt=SAID)


def test_imported_chats_are_private_and_keep_the_assistant_apart(memory, call, dev, other):
    messages = [{"sender": "human", "text": "My salary is low."}, {"sender": "assistant", "text": "Ask for more."}]
    report = memory.load(
        json.dumps([{"uuid": "c", "chat_messages": messages}]).encode(), by=dev, name="conversations.json"
    )
    assert report["namespaces"] == ["user/dev/transcripts"] and memory.texts(by=other, kind="episode") == []
    assert [turn["author"] for turn in call("get", by=dev, id="claude:c")["turns"]] == ["dev", "assistant"]


def test_a_programs_message_is_not_the_users_turn(talk, call, dev):
    notice = "<task-notification>\nNever use the old build.\n</task-notification>"
    own = (
        "Why does <rss><channel>x</channel></rss> fail?",
        "[System design] Do we shard?",
        "Parse `<bash-stdout>`",
    )
    turns = talk("c", "Fix the build", notice, f"Thanks\n{notice}", *own)
    assert [(turn["role"], turn["author"], turn["text"]) for turn in turns] == [
        ("user", "dev", "Fix the build"),
        ("system", "claude", notice),
        ("user", "dev", "Thanks"),
        ("system", "claude", notice),
        *(("user", "dev", text) for text in own),
    ]
    assert "old build" not in call("note_list", by=dev, key="claude:c", kind="document")["notes"][0]["text"]
    assert call("draft_rule", by=dev, prompt=notice)["id"] is None


def test_cutting_a_long_output_leaves_its_private_section_closed():
    turns = Turns(SkipLog(), "claude")
    turns.add_call("t", "bash", "cat notes")
    turns.add_result("n", "t", "seen <private>" + "hidden " * 5_000 + "</private>", False)
    assert turns.ready[0]["output"].endswith("hidden</private>")


def test_erasing_a_turn_reaches_all_that_was_made_from_it(memory, talk, call, dev):
    call("record_run", by=dev, run="c", task=SAID)
    talk("c", SAID)
    turn, kept = talk("c", "Now fix the tax.")
    call("promote", by=dev, id=call("draft_rule", by=dev, prompt=SAID, source="claude c")["id"], namespace="team")
    call("conversation_share", by=dev, name="claude:c", to="team")
    call("recall", by=dev, query="zeppelin", kind="all")
    answer = call("note_erase", by=dev, ids=[turn["id"]])
    assert len(answer["erased"]) == 4 and answer["remaining"] == []
    assert memory.files_with("zeppelin") == []
    summaries = memory.texts(kind="document")
    assert len(summaries) == 2 and all(summary.endswith(f"Asked: {kept['text']}") for summary in summaries)


def test_redacting_reaches_a_summary_that_quotes_half_of_the_secret(memory, talk, call):
    talk("c", "x" * 185 + " code ZEPPELINHANGAR99 opens it")
    call("redact", name="door", pattern=r"[A-Z]{14}\d+")
    assert memory.files_with("zeppelin") == []


def test_only_the_author_or_a_maintainer_erases(memory, call, dev, other, make_caller):
    token = make_caller("dev/agent", write=["team"])
    own, agents = (memory.add(f"By {who.name}", by=who, namespace="team")["id"] for who in (dev, token))
    for caller in (other, token):
        with pytest.raises(Forbidden, match="author"):
            call("note_erase", by=caller, ids=[own])
    call("document_add", by=dev, upload=memory.upload(b"A page", dev), name="a.md", namespace="team")
    with pytest.raises(Forbidden, match="author"):
        call("document_remove", by=other, name="a.md", namespace="team", hard=True)
    call("note_erase", by=dev, ids=[agents])
    call("note_erase", by=make_caller("lead", "maintainer", write=["team"]), ids=[own])
    assert memory.texts(namespace="team") == []


def test_a_new_value_of_a_key_is_no_way_to_erase_anothers(memory, call, dev, other):
    theirs, mine = (memory.add(f"By {who.name}", by=who, namespace="team", key="k")["id"] for who in (dev, other))
    assert call("note_erase", by=other, ids=[mine]) == {"erased": [mine], "remaining": [theirs]}


def test_erasing_an_original_spares_a_promoted_note_that_has_moved_on(memory, call, dev):
    original = memory.add("First words", by=dev, namespace="user/dev/notes")["id"]
    shared = call("promote", by=dev, id=original, namespace="team")["note"]["id"]
    call("note_edit", id=shared, text="Better words")
    assert call("note_erase", by=dev, ids=[original]) == {"erased": [original], "remaining": [shared]}


def test_erasing_a_turn_spares_what_only_echoes_it_or_was_reworded(memory, talk, call, dev):
    talk("c", SAID)
    turn, echo = talk("c", "I will never mention the zeppelin merger to anyone.", role="assistant")
    draft = call("draft_rule", by=dev, prompt=SAID, source="claude c")["id"]
    assert call("note_erase", by=dev, ids=[echo["id"]])["erased"] == [echo["id"]]
    shared = call("promote", by=dev, id=draft, namespace="team")["note"]["id"]
    call("note_edit", id=shared, text="Deals are announced by the board.")
    assert call("note_erase", by=dev, ids=[turn["id"]]) == {"erased": [turn["id"], draft], "remaining": [shared]}


def test_erasing_a_shared_note_spares_anothers_that_was_merged_with_it(memory, call, dev, other):
    shared = memory.add("No deploys on Fridays", by=other, namespace="team")["id"]
    own = memory.add("No deploys on Fridays", by=dev, namespace="user/dev/notes")["id"]
    call("promote", by=dev, id=own, namespace="team")
    assert call("note_erase", ids=[shared])["erased"] == [shared]


def test_a_private_section_survives_neither_a_long_chat_nor_an_edited_export(memory, call, dev):
    text = f"See <private>{'zeppelin ' * 20_000}</private> there"
    memory.load(json.dumps([{"chat_messages": [{"sender": "human", "text": text}]}]).encode(), name="chats.json")
    (record,) = call("export_notes")
    record["text"] += "<private>zeppelin</private>"
    assert memory.load(json.dumps(record).encode(), name="notes.jsonl")["notices"]
    assert memory.files_with("zeppelin") == []
