"""Erasures and redactions travel with `sync`, and wait for approval where they are in doubt."""

from contextlib import ExitStack, closing

import pytest
from anchorline.cli.sync_sides import SharedFolder
from anchorline.core import limits
from anchorline.core.errors import Forbidden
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
    with pytest.raises(Forbidden):
        two.call("note_approve", ids=[note])
    two.call("note_restore", ids=[note])
    two.caller = owner
    one.sync(two)
    assert two.held() == {note: (TEXT, [])} and one.held() == remove.left and waiting(two) == []


def test_a_secret_that_the_other_side_has_redacted_does_not_stop_the_sync(sides, note):
    one, two, _ = sides
    one.call("redact", name="door", pattern=r"ZEPPELIN\d+")
    with two.workspace.database.write() as connection:
        connection.execute("INSERT INTO secret_patterns VALUES ('door', 'ZEPPELIN[0-9]+')")
    assert two.sync(one)["received"]["redacted"] == 1 and not two.stores(SECRET)


def test_what_was_erased_before_erasures_travelled_stays_local(sides, note):
    one, two, _ = sides
    one.call("note_erase", ids=[note])
    with one.workspace.database.write() as connection:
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
