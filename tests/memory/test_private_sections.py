"""What a writer gives is what is stored, and the writer is told of whatever is not."""

import json
import random

import pytest
from anchorline.api.mcp.tools import TOOLS, call_tool
from anchorline.core import limits
from anchorline.memory.masking.masking import masked_parts, without_private

TOKEN = "ghp_" + "a1B2" * 9
UNCLOSED = "Load keys as PKey<Private>, and never log them."


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <private>b</private>c", "a c"),
        ("a <private>b <PRIVATE>c</private> d</Private>e", "a e"),
        ("PKey<Private> and <private>x</private>.", "PKey<Private> and ."),
        ("a <private>b PKey<Private> c</private>d", "a d"),
        ("<private>a ` b</private> and `c`", " and `c`"),
        ("<private>one\n\n```\n</private>\n```\ntwo</private>three", "three"),
        ("it`s <private>x</private> and `y`", "it`s  and `y`"),
        ("```\nnever closed <private>x</private>", "```\nnever closed "),
        ("` one\n\n<private>x</private> `", "` one\n\n `"),
    ],
)
def test_a_closed_pair_outside_code_is_left_out(text, kept):
    assert without_private(text) == kept


@pytest.mark.parametrize(
    "text",
    [
        UNCLOSED,
        "<private>\nnever closed",
        "stray </private> then <private>",
        "Write `<private>x</private>` or ``a ` <private>x</private>``",
        "`<private>` opens, and `</private>` closes",
        "```xml\n<private>true</private>\n```",
        "- item\n  ~~~~\n  <private>x</private>\n  ~~~\n  <private>y</private>\n  ~~~~",
        "> ```\r\n> <private>x</private>\r\n> ```\r\n",
    ],
)
def test_any_other_tag_is_text(text):
    assert without_private(text) == text


def test_text_without_a_closing_tag_is_never_cut():
    dice, pieces = random.Random(1), ["<private>", "<Private>", "`", "``", "```", "~~~", "\n", "\n\n", " ", "word", "<"]
    for _ in range(2_000):
        text = "".join(dice.choices(pieces, k=dice.randrange(20)))
        assert without_private(text) == text


def test_masked_parts_are_found_again():
    masked = "a [masked x] b [masked y]"
    assert masked_parts("a 1 2 b 3", masked) == {"1 2": "[masked x]", "3": "[masked y]"}
    assert masked_parts("a 1 c 3", masked) is masked_parts("a  b 3", masked) is None


def write_by_each_way(memory, call, text):
    """Return each answer, having saved the text in a namespace of its own."""
    edited = memory.add("First", namespace="edit")["id"]
    retired = memory.add("Old", namespace="reason")["id"]
    return {
        "add": memory.add(text, namespace="add"),
        "edit": call("note_edit", id=edited, text=text),
        "file": call("file_write", namespace="file", path="a.md", content=text),
        "rows": memory.load([{"text": text}], namespace="rows"),
        "page": memory.load(text.encode(), name="a.md", namespace="page"),
        "document": call("document_add", upload=memory.upload(text.encode()), name="a.md", namespace="document"),
        "html": call("document_add", upload=memory.upload(f"<p>{text}".encode()), name="a.html", namespace="html"),
        "reason": call("note_retire", ids=[retired], reason=text),
        "guidance": call("dream_configure", namespace="guidance", guidance=text),
    }


def test_an_unclosed_tag_is_stored_and_told_on_every_way_in(memory, call):
    for way, answer in write_by_each_way(memory, call, UNCLOSED).items():
        (notice,) = answer["notices"]
        assert "tag at line 1, column 18 of" in notice and "never closed" in notice, way
        if way not in ("reason", "guidance"):
            assert memory.texts(namespace=way, containing="PKey") == [UNCLOSED], way
    exported = memory.export(namespaces=["add"])
    assert "notices" not in memory.load(exported, namespace="copy") and memory.texts(namespace="copy") == [UNCLOSED]


def test_every_way_in_says_what_it_took_out_and_where(memory, call):
    for way, answer in write_by_each_way(memory, call, f"Use <private>hush\nhush</private> it\nwith {TOKEN}").items():
        section, secret = answer["notices"]
        assert "private section at line 1, column 5 of" in section, way
        assert "(github-token) at line 3, column 6 of" in secret, way
    assert not memory.files_with("hush") and not memory.files_with(TOKEN)


def test_labels_agents_and_the_command_line_are_told_too(memory, service, cli):
    assert memory.add("Plain", tags=[TOKEN])["notices"] == [
        "Masked a secret (github-token) at line 1, column 1 of a tag."
    ]
    note = memory.add("First")["id"]
    reply = call_tool(service, TOOLS["review_note"], {"id": note, "action": "edit", "text": f"Use {TOKEN}"}, {})
    assert reply["content"][0]["text"].startswith("Masked a secret (github-token) at line 1, column 5")
    added = cli("/", "note", "add", f"Told {TOKEN}", "--namespace", "told", "--json")
    assert added.err.splitlines() == json.loads(added.out)["notices"]


def test_a_flood_of_notices_is_counted(memory):
    notices = memory.add("Keys: " + " ".join([TOKEN] * (limits.NOTICES + 5)))["notices"]
    assert notices[limits.NOTICES :] == ["And 5 more like these."]


def test_a_chunk_keeps_the_tags_of_the_code_that_it_was_cut_from(memory, call):
    page = "```xml\n" + "".join(f"<private>{number}</private>\n" for number in range(200)) + "```"
    assert call("document_add", upload=memory.upload(page.encode()), name="a.md")["added"] > 2
    memory.load(memory.export(), namespace="copy")
    assert "\n".join(memory.texts(namespace="copy", kind="document")) == page


def test_in_a_transcript_an_unclosed_tag_that_opens_a_line_hides_the_rest(call):
    said = ["Start\n  <private>the rest\nof it", UNCLOSED]
    turns = [{"id": str(number), "conversation": "c", "role": "user", "text": text} for number, text in enumerate(said)]
    call("transcript_append", agent="claude", turns=turns)
    assert [turn["text"] for turn in call("get", id="claude:c")["turns"]] == ["Start", UNCLOSED]
