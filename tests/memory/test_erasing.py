import pytest
from anchorline.core.errors import InvalidInput, NotFound
from note_harness import mail, send

TOKEN = "ghp_" + "Zq7" * 12


def test_no_write_path_stores_a_secret(memory, call):
    note = memory.add(f"Use {TOKEN} <private>hushword</private>", key=f"k {TOKEN}", tags=[TOKEN], source=TOKEN)
    assert (note["text"], note["masked"]) == ("Use [masked github-token]", ["private", "github-token"])
    call("note_edit", id=note["id"], text=f"Now {TOKEN}")
    call("note_retire", ids=[note["id"]], reason=f"leaked {TOKEN}")
    (record,) = memory.export()
    record["versions"][0] |= {"text": f"Was {TOKEN}", "source": TOKEN}
    assert memory.load([{"text": f"Row {TOKEN}", "session": TOKEN}, record], namespace="copy")["stored"] == 2
    page = f"Intro {TOKEN}\n\n<private>\n\n# Apart\n\nhushword\n\n</private>"
    call("document_add", upload=memory.upload(page.encode()), name="a.md")
    assert memory.files_with(TOKEN) == memory.files_with("hushword") == []
    assert memory.files_with("Intro")


def test_a_hard_delete_leaves_no_byte_behind(memory, call, make_repo):
    shop = make_repo(files=mail(send()))
    memory.load([{"text": f"Filler number {number} " * 20} for number in range(60)])
    call("note_add", shop, text="Quokkaword owns Billing", key="who")
    note = call("note_add", shop, text="Wombatword " * 2_000, key="who", on=["send"], tags=["numbatword"])["id"]
    call("note_edit", shop, id=note, text="Dingoword owns Billing")
    assert call("recall", query="Dingoword")["results"][0]["id"] == note
    words = ("quokkaword", "wombatword", "numbatword", "dingoword")
    assert all(map(memory.files_with, words))
    assert len(call("note_erase", ids=[note])["erased"]) == 2
    assert [memory.files_with(word) for word in words] == [[]] * 4
    assert note not in [one["id"] for one in call("recall", query="Dingoword")["results"]]
    with pytest.raises(NotFound):
        call("note_show", id=note)
    with memory.service.database.read() as connection:
        assert connection.execute("SELECT count(*) FROM code_texts").fetchone()[0] == 0
    shop.commit(mail(send(retries=4)))
    assert call("note_add", shop, text="Still works", on=["send"])["state"] == "fresh"
    assert len(memory.texts()) == 61


def test_redact_applies_a_new_pattern_to_every_version_and_to_later_writes(memory, call):
    memory.add("The door code is ACME_QZXW")
    note = memory.add("The door code is ACME_VBNM", tags=["ACME_VBNM"])["id"]
    edited = memory.add("Ada uses ACME_JKLP")["id"]
    call("note_edit", id=edited, text="Ada uses a card")
    call("recall", query="door")
    pattern = {"pattern": "ACME_[A-Z]{4}", "name": "door"}
    assert len(call("redact", dry_run=True, **pattern)["notes"]) == 3
    assert memory.files_with("QZXW")
    assert len(call("redact", **pattern)["notes"]) == 3
    assert [memory.files_with(word) for word in ("ACME_QZXW", "ACME_VBNM", "ACME_JKLP", "qzxw")] == [[]] * 4
    assert call("note_show", id=note)["text"] == "The door code is [masked door]"
    assert memory.add("Try ACME_ABCD")["text"] == "Try [masked door]"
    assert call("redact")["notes"] == []
    with pytest.raises(InvalidInput):
        call("redact", pattern="(", name="broken")
