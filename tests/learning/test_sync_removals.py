"""Erasures and redactions travel with `sync`, and wait for approval where they are in doubt."""

from contextlib import ExitStack, closing

import pytest
from anchorline.cli.transfer.sync import SharedFolder
from anchorline.core import limits
from anchorline.core.errors import Conflict, Forbidden
from sync_harness import InProcess

SECRET, TEXT = "ZEPPELIN42", "The door opens with ZEPPELIN42 at night."


@pytest.fixture
def sides(tmp_path, shared_pool):
    with ExitStack() as running:
        yield [running.enter_context(closing(InProcess(tmp_path / name, shared_pool))) for name in "abc"]


@pytest.fixture
def note(sides):
    one, two, three = sides
    added = one.add(TEXT, tags=[SECRET])
    one.sync(two)
    two.sync(three)
    return added


@pytest.fixture(params=["erase", "redact"])
def remove(request, note):
    """Its `left` is what holds afterwards."""

    def run(side):
        if request.param == "erase":
            side.call("note_erase", ids=[note])
        else:
            side.call("redact", name="door", pattern=r"ZEPPELIN\d+")

    run.left = {} if request.param == "erase" else {note: (TEXT.replace(SECRET, "[masked door]"), [])}
    return run


def waiting(side):
    return [note["id"] for note in side.call("note_list", awaiting_approval=True)["notes"]]


@pytest.mark.parametrize("is_pulled", [False, True])
def test_between_servers_it_is_gone_everywhere(sides, remove, is_pulled):
    one, two, three = sides
    remove(one)
    for sender, receiver in ((one, two), (two, three)):
        receiver.sync(sender) if is_pulled else sender.sync(receiver)
    assert [(side.held(), side.stores(SECRET)) for side in sides] == [(remove.left, False)] * 3


def test_from_a_folder_it_waits_for_approval(sides, note, remove, tmp_path):
    one, two, _ = sides
    folder = {side: SharedFolder(tmp_path / "shared", side) for side in sides}
    two.sync(folder[two])
    remove(one)
    one.sync(folder[one])
    assert two.sync(folder[two])["awaiting_approval"]["received"] == waiting(two) == [note]
    assert two.held() == {} and two.stores(SECRET)
    assert not any(SECRET in file.read_text() for file in (tmp_path / "shared").rglob("*.*"))
    one.sync(folder[one])
    assert one.held() == remove.left
    two.call("note_approve", ids=[note])
    for side in (two, one):
        side.sync(folder[side])
    assert [(side.held(), side.stores(SECRET)) for side in (one, two)] == [(remove.left, False)] * 2


@pytest.mark.parametrize("is_pulled", [False, True])
def test_one_that_meets_an_edit_waits_for_approval(sides, note, remove, is_pulled):
    one, two, _ = sides
    remove(one)
    two.call("note_edit", id=note, text=f"By day too: {SECRET}.")
    two.sync(one) if is_pulled else one.sync(two)
    assert waiting(two) == [note] and SECRET in two.call("note_show", id=note)["text"]
    two.call("note_approve", ids=[note])
    one.sync(two)
    assert one.held() == two.held() == (remove.left and {note: ("By day too: [masked door].", [])})
    assert not (one.stores(SECRET) or two.stores(SECRET))


def test_one_from_a_member_who_is_not_the_author_waits_and_can_be_turned_down(sides, note, remove, make_caller):
    one, two, _ = sides
    owner, two.caller = two.caller, make_caller("laptop", write=["team"])
    remove(one)
    assert one.sync(two)["awaiting_approval"]["sent"] == [note]
    for decision in ("note_approve", "note_restore"):
        with pytest.raises(Forbidden):
            two.call(decision, ids=[note])
    two.caller = owner
    two.call("note_restore", ids=[note])
    one.sync(two)
    assert two.held() == {note: (TEXT, [])} and one.held() == remove.left and waiting(two) == []


def test_a_secret_that_the_other_side_has_redacted_does_not_stop_the_sync(sides, note):
    one, two, _ = sides
    one.call("redact", name="door", pattern=r"ZEPPELIN\d+")
    with two.home.database.write() as connection:
        connection.execute("INSERT INTO secret_patterns VALUES ('door', 'ZEPPELIN[0-9]+')")
    assert two.sync(one)["received"]["redacted"] == 1 and not two.stores(SECRET)


def test_what_was_erased_before_erasures_travelled_stays_local(sides, note):
    one, two, _ = sides
    one.call("note_erase", ids=[note])
    with one.home.database.write() as connection:
        connection.execute("DELETE FROM erasures")
    one.sync(two)
    assert (list(one.held()), list(two.held())) == ([], [note])


def test_importing_an_erased_note_withdraws_its_erasure(sides, note, tmp_path):
    one, two, _ = sides
    one.sync(SharedFolder(tmp_path / "shared", one))
    one.call("note_erase", ids=[note])
    one.sync(two)
    (exported,) = (tmp_path / "shared").rglob("*.jsonl")
    one.call("import_notes", upload=one.upload(exported.read_bytes()))
    one.sync(two)
    assert list(one.held()) == [note]


def test_an_erasure_that_cannot_name_every_edit_waits(sides, note, monkeypatch):
    one, two, _ = sides
    one.call("note_edit", id=note, text="Second")
    one.sync(two)
    monkeypatch.setattr(limits, "ERASED_EDITS", 1)
    one.call("note_erase", ids=[note])
    assert one.sync(two)["awaiting_approval"]["sent"] == [note]


def test_a_damaged_list_of_erasures_costs_nothing_else(sides, note, tmp_path):
    one = sides[0]
    (tmp_path / "shared/team").mkdir(parents=True)
    (tmp_path / "shared/team/other.erased").write_text('[{"id": 1}]')
    report = one.sync(SharedFolder(tmp_path / "shared", one))
    assert report["published"] == 1 and "other.erased" in report["problems"][0]


def through_folder(folder, *sides):
    for side in sides:
        side.sync(SharedFolder(folder, side))


def test_an_approval_is_for_the_request_that_was_shown(sides, note, tmp_path):
    one, two, _ = sides
    one.call("redact", name="door", pattern=SECRET)
    through_folder(tmp_path, one, two)
    seen = {"versions": {note: 1}, "awaits_approval": two.call("note_show", id=note)["awaits_approval"]}
    one.call("note_erase", ids=[note])
    through_folder(tmp_path, one, two)
    with pytest.raises(Conflict, match="asks for"):
        two.call("note_approve", ids=[note], seen=seen)
    assert two.call("note_approve", ids=[note], seen=seen | {"awaits_approval": "erase"})["erased"] == [note]


def test_redacting_reaches_a_request_that_waits(sides, note, tmp_path):
    one, two, _ = sides
    one.call("redact", name="door", pattern=SECRET)
    through_folder(tmp_path, one, two)
    two.call("redact", name="time", pattern="at n[a-z]+")
    assert waiting(two) == [note] and not two.stores("at night")


def test_turns_that_were_erased_on_either_side_leave_one_summary(sides):
    one, two, _ = sides
    texts, namespace = ("Hello", "About zeppelins", "About blimps"), "user/owner/transcripts"
    turns = [{"id": text, "conversation": "c", "role": "user", "text": text} for text in texts]
    one.call("transcript_append", agent="claude", turns=turns, finished=["c"])
    one.sync(two, namespace=namespace)
    for number, side in enumerate((one, two), 1):
        side.call("note_erase", ids=[side.call("get", id="claude:c")["turns"][number]["id"]])
    one.sync(two, namespace=namespace)
    for side in (one, two):
        assert side.call("note_list", kind="document")["total"] == 1
        assert not side.stores("zeppelins") and not side.stores("blimps")
