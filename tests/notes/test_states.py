"""One branch: how a note's state follows its code."""

import shutil

import pytest
from anchorline.core.errors import Unavailable
from anchorline.service.context import RequestContext
from anchorline.service.home import Home
from anchorline.service.staleness import review
from note_harness import CHECK, Notes, mail, refund, send


def test_a_change_is_flagged_with_its_evidence_until_it_is_reverted(notes, shop):
    note = notes.add("send", text="Gives up after 3 retries")
    commit = shop.commit(mail(send(retries=5)), "Retry more")
    shop.commit({"mail.py": "# Mail.\n" + mail(send(retries=5))["mail.py"]})
    anchor = notes.anchor(note)
    assert (anchor["state"], anchor["grade"], anchor["symbol"]["line"]) == ("changed", "body", 7)
    assert "+    return queue.put(mail, retries=5)" in anchor["diff"]
    assert [(one["id"], one["subject"]) for one in anchor["commits"]] == [(commit, "Retry more")]
    assert anchor["contradictions"] == ["the note says 3; the code now says 5"]
    shop.commit({"mail.py": "# Post.\n" + mail(send())["mail.py"]})
    assert notes.state(note) == "fresh"


def test_the_evidence_starts_at_the_last_confirmation(notes, shop):
    note = notes.add("send")
    shop.commit(mail(send(retries=5)))
    notes("note_confirm", ids=[note])
    commit = shop.commit(mail(send(retries=7)))
    anchor = notes.anchor(note)
    assert [one["id"] for one in anchor["commits"]] == [commit]
    assert "-    return queue.put(mail, retries=5)" in anchor["diff"]


def test_deleted_code_is_gone_until_it_comes_back_even_in_another_file(notes, shop):
    note = notes.add("send")
    shop.commit(mail())
    assert notes.at(note) == ("gone", None)
    shop.git("revert", "--no-edit", "HEAD")
    assert notes.at(note) == ("fresh", "mail.py:send")
    shop.commit({"mail.py": None})
    assert notes.at(note) == ("gone", None)
    shop.commit({"post.py": send()})
    assert notes.at(note) == ("moved", "post.py:send")


def test_a_file_that_no_longer_parses_is_never_fresh(notes, shop):
    note = notes.add("send")
    shop.commit(mail(send().replace("def send(mail):", "def send(mail")))
    assert notes.at(note) == ("unsure", None)
    shop.commit({"mail.py": "# Repaired.\n" + mail(send())["mail.py"]})
    assert notes.state(note) == "fresh"


def test_a_note_goes_with_the_code_and_not_with_its_forwarder(notes, shop):
    note = notes.add("send")
    shop.commit(mail(send("deliver"), "def send(mail):\n    return deliver(mail)\n"))
    assert notes.at(note) == ("moved", "mail.py:deliver")


def test_a_note_on_one_overload_ignores_the_other(notes, shop):
    label = (
        "class Label {\n  String pad(String s) { return pad(s, 8); }\n"
        '  String pad(String s, int width) { return s + " ".repeat(width); }\n}\n'
    )
    shop.commit({"Label.java": label})
    first, second = notes.add("Label.java:2"), notes.add("Label.java:3")
    shop.commit({"Label.java": label.replace('" "', '"."')})
    assert (notes.state(first), notes.state(second)) == ("fresh", "changed")


def test_files_and_ranges_follow_their_text(notes, shop):
    shop.commit({"deploy.txt": "build the image\npush it to the registry\nrestart the workers\n"})
    file, lines = notes.add("deploy.txt"), notes.add("deploy.txt:2-3")
    shop.commit({"deploy.txt": "run the tests\nbuild the image\npush it to the registry\nrestart the workers\n"})
    symbol = notes.anchor(lines)["symbol"]
    assert (notes.state(file), notes.state(lines)) == ("changed", "fresh")
    assert (symbol["start_line"], symbol["end_line"]) == (3, 4)


def test_a_changed_callee_or_constant_is_only_a_hint(notes, shop):
    shop.commit({"limits.py": "MOST = 16\n\n\ndef room(used):\n    return MOST - used\n"})
    sender, room = notes.add("send"), notes.add("room")
    shop.commit({"mail.py": "# Only a comment.\n" + mail(send())["mail.py"]})
    assert notes.anchor(sender)["hints"] == []
    shop.commit({"mail.py": CHECK.replace("not ", "") + "\n\n" + send()})
    shop.commit({"limits.py": "MOST = 32\n\n\ndef room(used):\n    return MOST - used\n"})
    assert (notes.state(sender), notes.state(room)) == ("fresh", "fresh")
    assert notes.anchor(sender)["hints"] == ["it uses check, which has changed (mail.py)"]
    assert notes.anchor(room)["hints"] == ["it uses MOST, which has changed (limits.py)"]
    notes("note_confirm", ids=[sender])
    assert notes.anchor(sender)["hints"] == []


def test_uncommitted_edits_show_in_their_own_checkout_only(notes, shop, call, tmp_path):
    note = notes.add("send")
    shop.git("worktree", "add", "--quiet", "-b", "other", str(tmp_path / "other"))
    shop.write(mail(send(retries=9)))
    assert notes.state(note) == "changed"
    assert [(one["id"], one["subject"]) for one in notes.anchor(note)["commits"]] == [("", "Uncommitted edits")]
    assert notes.state(note, committed=True) == "fresh"
    assert Notes(call, tmp_path / "other").state(note) == Notes(call, "shop").state(note) == "fresh"
    notes("note_confirm", ids=[note])
    assert notes.state(note) == notes.state(note, committed=True) == "fresh"
    shop.commit()
    assert notes.state(note) == "fresh"


@pytest.mark.parametrize(
    ("committed", "expected"),
    [
        (refund(), ("fresh", "mail.py:refund")),
        (refund(days=30), ("changed", "mail.py:refund")),
        (refund("pay_back"), ("moved", "mail.py:pay_back")),
    ],
)
def test_a_note_on_uncommitted_code_binds_when_that_is_committed(notes, shop, committed, expected):
    shop.write(mail(send(), refund()))
    note = notes.add("refund")
    assert (notes.state(note), notes.state(note, committed=True)) == ("fresh", "pending")
    shop.commit(mail(send(), committed))
    assert notes.at(note) == expected


def test_losing_every_derived_file_changes_no_note(notes, shop, service, shared_pool):
    from anchorline.api.operations.dispatch import dispatch
    from msgspec import json

    shop.commit(mail(send(), refund()))
    for symbol in ("check", "send", "refund", "README.md"):
        notes.add(symbol)
    shop.git("switch", "--quiet", "--create", "idea")
    shop.commit({"idea.py": refund("wish")})
    notes.add("wish")
    shop.git("switch", "--quiet", "main")
    shop.commit(mail(send("deliver")) | {"README.md": "A bigger shop.\n"})
    before = notes("note_list")
    assert [note["state"] for note in before["notes"]] == ["pending", "changed", "gone", "moved", "fresh"]
    notes("index", full=True)
    assert notes("note_list") == before

    shutil.rmtree(service.home.path / "derived")
    restarted = Home(service.settings, shared_pool)
    after = dispatch(RequestContext(restarted), "note_list", json.encode({"checkout": str(shop.path)}))
    restarted.close()
    assert json.decode(json.encode(after)) == before


def test_a_long_catch_up_goes_on_from_where_it_was_interrupted(notes, shop, service, monkeypatch):
    note = notes.add("send")
    for number in range(6):
        shop.commit(mail(send(f"send_{number}")))
    monkeypatch.setattr(review, "_HOPS_AT_ONCE", 2)
    reported = []

    def interrupt(stage, done, total):
        if stage == "Checking notes":
            reported.append((done, total))
            if done == 4:
                raise Unavailable("The server is stopping.")

    service.progress = interrupt
    with pytest.raises(Unavailable):
        notes("index")
    notes("index")
    assert reported == [(0, 6), (2, 6), (4, 6), (0, 2)]
    assert notes.at(note) == ("moved", "mail.py:send_5")
    assert [entry["what"] for entry in notes("note_show", id=note)["story"]] == ["added", *["renamed"] * 6]
