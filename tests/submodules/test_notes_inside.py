"""Notes on code inside a submodule, and on the code around it."""

import pytest
from anchorline.core.errors import NotFound
from note_harness import Notes
from submodule_harness import HOST, LIBRARY, SUMS, check_out, pin

TRIPLES = "`tally` multiplies the sum by 3"


@pytest.fixture
def notes(call, host):
    return Notes(call, host)


def test_a_note_follows_the_pin_and_is_flagged(notes, host, library):
    inside = check_out(host)
    note, folder = notes.add("tally", text=TRIPLES), notes.add("lib/")
    inside.write({"sums.py": SUMS.replace("3", "4")})
    assert note in {finding["id"] for finding in notes("check")["stale"]}
    inside.commit()
    assert notes("check", staged=True)["stale"] == []
    host.git("add", "lib")
    assert note in {finding["id"] for finding in notes("check", staged=True)["stale"]}

    pin(host, library.commit({"sums.py": None, "totals.py": SUMS}))
    check_out(host)
    assert notes.at(note) == ("moved", "lib/totals.py:tally")
    assert notes.state(folder) == "changed"
    pin(host, library.commit({"totals.py": SUMS.replace("3", "4")}))
    check_out(host)
    assert notes.anchor(note)["concern"] == "contradicted"
    steps = notes("history", symbol="tally")["steps"]
    assert [step["events"] for step in steps] == [["changed"], ["moved"], ["added"]]


def test_a_note_waits_for_a_submodule_that_cannot_be_had(notes, host, library):
    check_out(host)
    note, folder = notes.add("tally", text=TRIPLES), notes.add("lib/")
    user = notes.add("close_day", text="`close_day` gives 3 times the sum, by `tally`")
    pin(host, "1" * 40)
    pin(host, library.commit({"sums.py": SUMS.replace("3", "4")}))
    (host.path / "lib").rename(host.path.parent / "aside")
    (host.path / "lib").mkdir()
    assert [notes.state(one) for one in (note, folder, user)] == ["pending", "pending", "fresh"]
    assert notes("check", base="HEAD~2")["stale"] == []

    check_out(host)
    assert [notes.state(one) for one in (note, folder, user)] == ["changed"] * 3
    host.git("rm", "--quiet", "lib")
    host.commit()
    assert notes.state(note) == "gone"


def test_a_note_is_not_vouched_for_by_a_commit_that_could_not_be_read(notes, host, library):
    inside = check_out(host)
    notes("index")
    start = host.head
    host.git("switch", "--quiet", "--create", "work")
    host.commit({"other.py": ""})
    note = notes.add("tally", text=TRIPLES)
    host.git("switch", "--quiet", "main")
    host.git("merge", "--quiet", "work")
    inside.path.rename(host.path.parent / "aside")
    pin(host, library.commit({"sums.py": SUMS.replace("3", "4")}))
    notes("index")
    assert notes.state(note) == "pending"
    assert notes("track", start=start, end="HEAD", places=["lib/sums.py:1"])["results"][0]["state"] == "unsure"
    with pytest.raises(NotFound, match="lib cannot be read"):
        notes.add("lib")
    check_out(host)
    assert notes.state(note) == "changed"


def test_reading_a_submodule_flags_no_note_around_it(notes, host, library):
    pin(host, library.head, "vendor/lib")
    host.commit({"vendor/list.txt": "lib\n"})
    around = [notes.add("vendor/"), notes.add("**/*.py"), notes.add("close_day")]
    check_out(host)
    assert [notes.state(note) for note in around] == ["fresh"] * 3
    pin(host, library.commit({"more.py": "MORE = 1\n"}), "vendor/lib")
    check_out(host)
    assert [notes.state(note) for note in around] == ["fresh"] * 3


def test_a_folder_that_becomes_a_submodule_keeps_its_notes(call, make_repo, library):
    host = make_repo("team/shop", HOST | {f"lib/{name}": text for name, text in LIBRARY.items()})
    notes = Notes(call, host)
    inside = [notes.add("tally"), notes.add("lib/")]
    host.git("rm", "-r", "--quiet", "lib")
    pin(host, library.head)
    assert [notes.state(note) for note in inside] == ["pending"] * 2
    check_out(host)
    assert [notes.state(note) for note in inside] == ["fresh"] * 2


def test_a_note_moves_with_its_submodule_and_sees_edits_in_a_nested_one(notes, host, library, make_repo):
    inner = make_repo("team/libs/inner", {"deep.py": "def deep():\n    return 1\n"})
    pin(host, pin(library, inner.head, "inner", "../inner"))
    check_out(host)
    note, deep = notes.add("tally"), notes.add("deep")
    host.write({"lib/inner/deep.py": "def deep():\n    return 2\n"})
    assert (notes.state(deep), notes("status")["uncommitted"]) == ("changed", ["lib/inner/deep.py"])
    host.git("mv", "lib", "libs")
    assert notes.at(note) == ("moved", "libs/sums.py:tally")


def test_a_host_shows_the_notes_of_the_submodules_own_repository(call, notes, host, library, make_caller):
    library.commit({"later.py": ""})
    note = Notes(call, library).add("tally", text=TRIPLES)
    inside = check_out(host)

    def shown(operation, symbol, where=host, **fields):
        placed = call(operation, where, symbol=symbol, **fields)["notes"]
        return [(row["note"]["id"], row["note"]["state"], row["repo"], row["on"]["path"]) for row in placed]

    assert shown("show", "tally") == shown("callees", "close_day") == [(note, "fresh", "library", "lib/sums.py")]
    assert shown("show", "tally", "shop", by=make_caller(read=["shop", "library"], repos=["shop"])) == []
    inside.write({"sums.py": SUMS.replace("3", "4")})
    assert shown("show", "tally") == [(note, "unsure", "library", "lib/sums.py")]
