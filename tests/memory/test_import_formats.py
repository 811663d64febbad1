"""Other tools' exports, and the account of what is skipped. Every sample is invented."""

import io
import json
import zipfile

import pytest
from anchorline.core import limits
from anchorline.core.skipped import SkipLog
from anchorline.memory.transfer.markdown import markdown_fields, markdown_row

ABANDONED, TOOLS = "messages of abandoned edits and retries", "tool calls and results"
ATTACHED = "attachments, images and recordings"
MEM0_PAGE = """\
---
id: m1
created_at: 2026-01-05T10:00:00Z
type: decision
confidence: 0.8
branch:
files:
categories: billing, tax
---
Tax is rounded per line.

---

So are discounts.

---
id: m2
created_at: yesterday
confidence:
---
This one has a bad date.

---
id: m3
created_at: 2026-01-06T10:00:00Z
confidence: ""
categories:
---
Deploys wait for Monday.
"""


def skipped(report):
    return {group["reason"]: (group["count"], *group["names"]) for group in report["skipped"]}


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def said(role, *parts, kind="text", **more):
    return {"author": {"role": role}, "content": {"content_type": kind, "parts": list(parts)}} | more


def chatgpt(name, *messages):
    nodes = {f"n{at}": {"parent": f"n{at - 1}", "message": message} for at, message in enumerate([None, *messages])}
    return {"id": name, "mapping": nodes, "current_node": f"n{len(messages)}"}


def test_a_chatgpt_export_gives_what_was_typed_or_spoken_and_names_the_rest(memory):
    recording = {"content_type": "audio_asset_pointer", "asset_pointer": "sediment://file_1"}
    photo = {"content_type": "image_asset_pointer", "asset_pointer": "file-service://file-2"}
    conversation = chatgpt(
        "c",
        said("system", ""),
        said("user", "Custom instructions", metadata={"is_user_system_message": True}),
        said("user", kind="user_editable_context"),
        said("user", {"content_type": "audio_transcription", "text": "Is it open?"}, recording, kind="multimodal_text"),
        said("assistant", kind="thoughts"),
        said("assistant", '{"query": "opening hours"}', recipient="web"),
        said("tool", "Nine to five"),
        said("assistant", {"content_type": "audio_transcription", "text": "Until five."}, kind="multimodal_text"),
        said("user", photo, "This door?", metadata={"attachments": [{"id": "file-2", "name": "door.png"}]}),
        said("assistant", kind="hologram"),
        said("assistant", "Yes.", recipient="all"),
    )
    conversation["mapping"]["retry"] = {"parent": "n8", "message": said("assistant", "No.")}
    report = memory.load([conversation, chatgpt("empty")])
    assert memory.listed("author", "text") == [
        ("user", "Is it open?"),
        ("assistant", "Until five."),
        ("user", "This door?"),
        ("assistant", "Yes."),
    ]
    assert skipped(report) == {
        ABANDONED: (1, "chatgpt:c"),
        "hidden messages and instructions": (2, "chatgpt:c"),
        ATTACHED: (2, "chatgpt:c", "door.png in chatgpt:c"),
        "passages of thinking": (1, "chatgpt:c"),
        TOOLS: (2, "chatgpt:c"),
        "pieces of content of other types": (1, "hologram in chatgpt:c"),
        "conversations with no text": (1, "chatgpt:empty"),
    }


@pytest.mark.parametrize(
    ("named", "kept"), [({}, ["Second try", "Thanks"]), ({"current_leaf_message_uuid": "a"}, ["First try"])]
)
def test_a_claude_export_gives_one_branch(memory, named, kept):
    def message(name, parent, minute, sender, text, **more):
        about = {"uuid": name, "parent_message_uuid": parent, "created_at": f"2026-01-01T09:0{minute}:00Z"}
        return about | {"sender": sender, "text": text} | more

    root, file = "00000000-0000-4000-8000-000000000000", {"file_name": "tax.csv"}
    messages = [
        message("typo", root, 0, "human", "Wyh?"),
        message("q", root, 1, "human", "Why?", attachments=[file], files=[file]),
        message("work", "q", 2, "assistant", "This block is not supported.", content=[{"type": "tool_use"}]),
        message("b", "work", 4, "assistant", "", content=[{"type": "voice_note", "text": "Second try"}]),
        message("c", "lost", 5, "human", "Thanks"),
        message("a", "work", 3, "assistant", "First try"),
    ]
    report = memory.load([{"uuid": "c", "chat_messages": messages} | named])
    assert memory.texts(kind="episode") == ["Why?", *kept]
    assert skipped(report) == {
        ABANDONED: (4 - len(kept), "claude:c"),
        ATTACHED: (1, "tax.csv in claude:c"),
        TOOLS: (1, "claude:c"),
        "messages with no text": (1, "claude:c"),
    }


def test_conversations_are_found_in_nested_archives_and_numbered_parts(memory):
    parts = {f"conversations-00{n}.json": json.dumps([chatgpt(f"c{n}", said("user", f"Part {n}"))]) for n in (1, 0)}
    inner = {"Activity/chats.zip": zipped(parts | {"upload.zip": "?"}), "files.zip": zipped({"diary.md": "Mine"})}
    report = memory.load(zipped(inner | {"report.html": "<p>", "torn.zip": "PK"}), name="export.zip")
    assert (memory.texts(kind="episode"), report["kinds"]) == (["Part 0", "Part 1"], ["episode"])
    others = ("Activity/chats.zip/upload.zip", "files.zip/diary.md", "report.html")
    assert skipped(report) == {"files beside the conversations": (3, *others)}
    assert [problem["file"] for problem in report["problems"]] == ["torn.zip"]


def test_a_file_that_only_starts_like_an_export_is_not_one(memory):
    report = memory.load(zipped({"a.md": "Alpha", "conversations-schema.json": '[{"text": "Private"}]'}), name="a.zip")
    assert memory.texts() == ["Alpha"]
    assert skipped(report) == {"files that are not Markdown": (1, "conversations-schema.json")}


def test_claudes_messages_are_kept_when_their_blocks_and_parents_say_nothing(memory):
    blank = {"content": [{"type": "text", "text": ""}], "parent_message_uuid": "00000000-0000-4000-8000-000000000000"}
    messages = [{"uuid": who, "sender": who, "text": f"From {who}"} | blank for who in ("human", "assistant")]
    memory.load([{"uuid": "c", "chat_messages": messages}])
    assert memory.texts(kind="episode") == ["From human", "From assistant"]


@pytest.mark.parametrize(
    ("matter", "heading"),
    [
        ("globs: [*.ts, *.js]", "Applies to: [*.ts, *.js]"),
        ("globs: ['*.ts', '*.js']", "Applies to: *.ts, *.js"),
        ("globs:\n  - **/*.ts\n  - *.js", "Applies to: **/*.ts, *.js"),
        ('globs: "*.ts","*.js"', 'Applies to: "*.ts","*.js"'),
        ("description: [Draft] Style", "[Draft] Style"),
        ('description: "Style: tabs"', "Style: tabs"),
    ],
)
def test_a_cursor_rules_front_matter_need_not_be_yaml(matter, heading):
    fields = markdown_fields(f"---\n{matter}\n---\nUse tabs.")
    assert markdown_row("a.mdc", fields, None, SkipLog()).draft.text == f"{heading}\n\nUse tabs."


def test_nested_archives_are_read_within_limits(memory, monkeypatch):
    archive = zipped({"deep.md": "Too deep"})
    for level in range(limits.ARCHIVE_DEPTH):
        archive = zipped({"inner.zip": archive, "page.md": f"Level {level}"})
    (problem,) = memory.load(archive)["problems"]
    assert "deep" in problem["reason"] and len(memory.texts()) == limits.ARCHIVE_DEPTH
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 10_000)
    padded = b"\0" * 6_000 + zipped({"a.md": "Fits"})
    (problem,) = memory.load(zipped({"one.zip": padded, "two.zip": padded}))["problems"]
    assert problem["file"] == "two.zip" and "unpacks to more" in problem["reason"] and "Fits" in memory.texts()


@pytest.mark.parametrize("saved", [MEM0_PAGE.encode(), MEM0_PAGE.replace("\n", "\r\n").encode("utf-8-sig")])
def test_mem0s_markdown_gives_a_note_for_each_memory(memory, saved):
    report = memory.load(saved, name="mem0-export-shop.md")
    assert memory.listed("key", "text", "tags", "confidence", "created_at") == [
        (
            "mem0:m1",
            "Tax is rounded per line.\n\n---\n\nSo are discounts.",
            ["billing", "tax"],
            0.8,
            "2026-01-05T10:00:00+00:00",
        ),
        ("mem0:m3", "Deploys wait for Monday.", [], 1, "2026-01-06T10:00:00+00:00"),
    ]
    assert [problem["line"] for problem in report["problems"]] == [16]
    assert skipped(report) == {"fields that a note does not have": (1, "type")}


def test_a_page_about_mem0s_format_is_one_note(memory):
    assert memory.load(f"It looks so:\n```\n{MEM0_PAGE}```".encode(), name="guide.md")["stored"] == 1


def test_a_memory_holds_through_its_last_day_even_if_it_was_imported_without_one(memory):
    rows = [{"id": name, "memory": f"Trial {name}", "created_at": "2020-01-01"} for name in ("over", "running")]
    memory.load(rows)
    rows = [rows[0] | {"expiration_date": "2020-01-31"}, rows[1] | {"expirationDate": "2999/01/31"}]
    assert memory.load(rows)["rejected"] == 0
    assert memory.listed("text", "expires_at") == [("Trial running", "2999-02-01T00:00:00+00:00")]
    assert memory.load(rows)["duplicates"] == 2


def test_every_page_of_a_wrapped_list_is_read_and_its_other_fields_are_named(memory):
    pages = [{"results": [{"memory": "Likes tea", "metadata": {"by": "ada"}}], "relations": [{"source": "ada"}]}]
    report = memory.load([*pages, {"results": [{"memory": "Rides a bike", "metadata": {}}]}])
    assert memory.texts() == ["Likes tea", "Rides a bike"]
    assert skipped(report) == {"fields that a note does not have": (2, "metadata", "relations")}


def test_skipped_things_are_counted_beyond_those_that_are_named():
    log = SkipLog()
    log.add("files", *map(str, range(limits.IMPORT_PROBLEMS + 1)))
    (group,) = log.report()
    assert len(group["names"]) == group["count"] - 1 == limits.IMPORT_PROBLEMS


def test_the_commands_name_what_they_skip(served_cli, tmp_path):
    def run(*words, **options):
        return served_cli(tmp_path, *words, **options)

    files = {
        "rules/tests.mdc": "---\ndescription: Tests: how to\nglobs: *.ts,**/*.tsx\nalwaysApply: true\n---\nUse vitest.",
        "rules/conversations-with-ada.json": "?",
        "rules/empty.md": "",
        "rules/.old/tabs.md": "Use tabs.",
        "chats/conversations.json": json.dumps([chatgpt("unpacked", said("user", "Hello"))]),
        "chats/upload.md": "Mine",
        "binary.txt": "\0\1",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    done = run("import", "rules", "--namespace", "skips", "--json")
    assert skipped(done.json) == {
        "hidden files and folders": (1, "rules/.old"),
        "files that are not Markdown": (1, "rules/conversations-with-ada.json"),
        "empty files": (1, "rules/empty.md"),
        "fields that a note does not have": (1, "alwaysApply"),
    }
    assert "Skipped files that are not Markdown (1): rules/conversations-with" in done.err
    (note,) = run("note", "list", "--namespace", "skips", "--json").json["notes"]
    assert note["text"] == "Tests: how to\n\nApplies to: *.ts,**/*.tsx\n\nUse vitest."
    report = run("import", "chats", "--namespace", "skips", "--json").json
    assert (report["kinds"], skipped(report)) == (
        ["episode"],
        {"files beside the conversations": (1, "chats/upload.md")},
    )
    (tmp_path / "download").mkdir()
    (tmp_path / "download/chats.zip").write_bytes(zipped({"conversations.json": files["chats/conversations.json"]}))
    assert run("import", "download", "--namespace", "downloaded", "--json").json["stored"] == 1

    added = run("document", "add", "binary.txt", "chats/upload.md", "--namespace", "skips", "--json", ok=False).json
    assert [len(added["documents"]), *(problem["file"] for problem in added["problems"])] == [1, "binary.txt"]

    run("memory", "pull", "mirror", "--namespace", "skips")
    for name in ("memory.md", "new.mdc"):
        (tmp_path / "mirror" / name).write_text("Edited")
    done = run("memory", "push", "mirror", "--json")
    assert [group["names"] for group in done.json["skipped"]] == [["new.mdc"], ["memory.md"]] and "new.mdc" in done.err
