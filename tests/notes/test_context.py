"""A note is raised when something outside its anchored text makes it false."""

import dataclasses
import json
import random
from contextlib import closing
from pathlib import Path

import pytest
from anchorline.core import limits
from anchorline.memory.anchors import anchor_store
from anchorline.service.requests import Where
from anchorline.service.staleness.context import judging
from anchorline.service.staleness.review import states_of
from anchorline.service.staleness.states import Contexts
from note_harness import Notes
from sync_harness import InProcess

CLAIMS = [
    json.loads(row)
    for name in ("claims.jsonl", "dependencies.jsonl")
    for row in Path(__file__).with_name(name).read_text().splitlines()
]


def edited(files, edit):
    assert all(old in files[path] for path, (old, _) in edit.items())
    return {path: files[path].replace(old, new) for path, (old, new) in edit.items()}


@pytest.mark.parametrize("case", CLAIMS, ids=lambda case: case["name"])
def test_check_raises_a_note_if_the_edit_bears_on_it(call, make_repo, case):
    repo = make_repo("project", case["files"])
    added = call("note_add", repo, text=case["note"], on=[case["on"]] if case["on"] else [])
    assert added["state"] == "fresh"
    repo.commit(edited(case["files"], case["edit"]))
    assert bool(call("check", repo, base="HEAD~1")["stale"]) == case["raised"]
    call("index", repo)
    concerns = {anchor["concern"] for anchor in call("note_show", repo, id=added["id"])["anchors"]}
    assert bool(concerns & {"contradicted", "affected"}) == case["raised"]


PAY = "from conf import TRIES\n\n\ndef charge(gateway):\n    for _ in range(TRIES):\n        gateway.send()\n"
THREE = "`charge` gives up after 3 attempts"


@pytest.fixture
def pay(make_repo):
    return make_repo("pay", {"conf.py": "TRIES = 3\n", "pay.py": PAY})


@pytest.fixture
def notes(call, pay):
    return Notes(call, pay)


def verdict(anchor):
    return anchor["state"], anchor["grade"], anchor["concern"]


FRESH, CONTRADICTED = ("fresh", None, None), ("changed", "context", "contradicted")


def test_a_changed_constant_comes_with_its_diff_and_its_commit(notes, pay):
    note = notes.add("charge", text=THREE)
    pay.commit({"conf.py": "TRIES = 3\nOTHER = 1\n"}, "Add another")
    pay.commit({"conf.py": "TRIES = 8\nOTHER = 1\n"}, "Try harder")
    pay.commit({"conf.py": "TRIES = 8\nOTHER = 2\n"}, "Change the other")
    anchor = notes.anchor(note)
    assert verdict(anchor) == CONTRADICTED
    assert anchor["contradictions"] == ["the note says 3; the code now says 8"]
    assert "conf.py" in anchor["diff"] and "-TRIES = 3\n+TRIES = 8\n" in anchor["diff"]
    assert [commit["subject"] for commit in anchor["commits"]] == ["Try harder"]
    story = notes("note_show", id=note)["story"]
    assert [(entry["what"], entry["subject"]) for entry in story[1:]] == [("context changed", "Try harder")]
    assert [listed["id"] for listed in notes("note_list", stale=True)["notes"]] == [note]
    pay.commit({"conf.py": "TRIES = 0x3\nOTHER = 2\n"})
    assert verdict(notes.anchor(note)) == FRESH


def test_uncommitted_edits_raise_it_for_their_author_alone(call, notes, pay):
    note = notes.add("charge", text=THREE)
    pay.write({"conf.py": "TRIES = 8\n"})
    assert [finding["id"] for finding in notes("check")["stale"]] == [note]
    assert [commit["subject"] for commit in notes.anchor(note)["commits"]] == ["Uncommitted edits"]
    assert verdict(call("note_show", "pay", id=note)["anchors"][0]) == FRESH


def test_the_end_of_a_turn_without_a_baseline_names_a_note_whose_constant_was_edited(notes, pay):
    note = notes.add("charge", text=THREE)
    pay.write({"conf.py": "TRIES = 8\n"})
    assert notes("briefing", moment="stop", paths=["conf.py"])["shown"] == [note]
    assert notes("briefing", moment="stop", paths=["other.py"])["shown"] == []


def test_a_note_says_when_not_all_of_its_context_is_watched(notes, pay, monkeypatch):
    monkeypatch.setattr(limits, "ANCHOR_USES", 2)
    pay.commit({"sums.py": "A = 1\nB = 2\nC = 3\n\ndef total():\n    return A + B + C\n"})
    assert notes.anchor(notes.add("total"))["hints"] == ["only 2 of the definitions that it depends on are watched"]
    assert notes.anchor(notes.add("charge"))["hints"] == []


def test_editing_the_note_vouches_for_the_new_context(notes, pay):
    note = notes.add("charge", text=THREE)
    pay.commit({"conf.py": "TRIES = 8\n"})
    notes("note_edit", id=note, text="`charge` gives up after 8 attempts")
    assert verdict(notes.anchor(note)) == FRESH
    notes("note_undo", id=note)
    assert verdict(notes.anchor(note)) == CONTRADICTED
    notes("note_edit", id=note, text="`charge` gives up after 8 attempts")
    pay.commit({"conf.py": "TRIES = 3\n"})
    assert verdict(notes.anchor(note)) == CONTRADICTED


INDIRECT = {
    "through another constant": ({"conf.py": "BASE = 3\nTRIES = BASE\n"}, {"conf.py": "BASE = 8\nTRIES = BASE\n"}),
    "assigned again": ({"conf.py": "TRIES = 3\n"}, {"conf.py": "TRIES = 3\nTRIES = 8\n"}),
    "deleted": ({"conf.py": "TRIES = 3\n"}, {"conf.py": "OTHER = 3\n"}),
    "passed on from another module": (
        {"conf.py": "from dev import (\n    TRIES,\n)\n", "dev.py": "TRIES = 3\n", "live.py": "TRIES = 8\n"},
        {"conf.py": "from live import (\n    TRIES,\n)\n"},
    ),
    "passed on by a wildcard": (
        {"conf.py": "from dev import *\n", "dev.py": "TRIES = 3\n", "live.py": "TRIES = 8\n"},
        {"conf.py": "from live import *\n"},
    ),
    "an alias of another constant": (
        {"conf.py": "from all import FEW as TRIES\n", "all.py": "FEW = 3\nMANY = 8\n"},
        {"conf.py": "from all import MANY as TRIES\n"},
    ),
}


@pytest.mark.parametrize(("before", "after"), INDIRECT.values(), ids=INDIRECT)
def test_a_constant_that_changes_out_of_sight(notes, pay, before, after):
    pay.commit(before)
    note = notes.add("charge", text=THREE)
    pay.commit(after)
    assert notes.anchor(note)["concern"] in ("contradicted", "affected")


@pytest.mark.parametrize(("limit", "state"), [(1, "fresh"), (2, "changed")])
def test_the_files_behind_a_new_wildcard_import_are_searched_up_to_a_limit(notes, pay, monkeypatch, limit, state):
    monkeypatch.setattr(limits, "OPENED_MODULES", limit)
    modules = {"dev.py": "TRIES = 3\n", "live.py": "from far import *\n", "far.py": "TRIES = 8\n"}
    pay.commit(modules | {"conf.py": "from dev import *\n"})
    note = notes.add("charge", text=THREE)
    pay.commit({"conf.py": "from dev import *\nfrom live import *\n"})
    assert notes.state(note) == state


def test_a_constant_that_moves_is_watched_at_its_new_place(notes, pay):
    note = notes.add("charge", text=THREE)
    pay.commit({"conf.py": None, "settings.py": "# Ours.\nTRIES = 3\n", "pay.py": PAY.replace("conf", "settings")})
    assert (verdict(anchor := notes.anchor(note)), anchor["hints"]) == (FRESH, [])
    pay.commit({"settings.py": "# Ours.\nTRIES = 8\n"})
    assert verdict(notes.anchor(note)) == CONTRADICTED


def test_a_changed_context_outweighs_an_unrelated_edit(notes, pay):
    note = notes.add("charge", text=THREE)
    pay.commit({"pay.py": PAY.replace("(gateway)", "(gateway: object) -> None")})
    assert verdict(notes.anchor(note)) == ("changed", "signature", "unrelated")
    pay.commit({"conf.py": "TRIES = 8\n"})
    assert verdict(notes.anchor(note)) == ("changed", "signature", "contradicted")
    assert [finding["id"] for finding in notes("check", base="HEAD~1")["stale"]] == [note]


def test_a_constant_that_changed_while_it_was_out_of_use_counts_when_it_is_back(notes, pay):
    note = notes.add("charge", text=THREE)
    for files in ({"pay.py": PAY.replace("range(TRIES)", "gateway")}, {"conf.py": "TRIES = 8\n"}):
        pay.commit(files)
        notes("index")
    pay.commit({"pay.py": PAY.replace("(gateway)", "(gateway: object) -> None")})
    assert verdict(notes.anchor(note)) == ("changed", "signature", "contradicted")


def test_a_note_on_another_branchs_constant_waits_until_that_is_merged(notes, pay):
    pay.git("checkout", "-qb", "more")
    pay.commit({"conf.py": "TRIES = 8\n"})
    note = notes.add("charge", text="`charge` gives up after 8 attempts")
    pay.git("checkout", "-q", "main")
    assert notes.state(note) == "pending" and not notes("note_list", stale=True)["notes"]
    pay.git("merge", "--squash", "more")
    pay.commit(message="Squashed")
    assert notes.state(note) == "fresh"
    pay.git("revert", "--no-edit", "HEAD")
    assert verdict(notes.anchor(note)) == CONTRADICTED


def test_each_branch_has_its_own_context(notes, pay):
    note = notes.add("charge", text=THREE)
    pay.git("checkout", "-qb", "more")
    pay.commit({"conf.py": "TRIES = 8\n"})
    assert (notes.state(note), notes.state(note, branch="main")) == ("changed", "fresh")
    pay.git("checkout", "-qb", "further")
    pay.commit({"README.md": "Pay.\n"})
    assert notes.state(note) == "changed"


def test_a_broken_claim_ends_with_the_call_that_broke_it(notes, pay):
    pay.commit({"shop.py": "from pay import charge as pay\n\ndef buy(g):\n    pay(g)\n\ndef browse(g):\n    pass\n"})
    note = notes.add(text="`charge` is only called by `buy`")
    pay.commit({"shop.py": (pay.path / "shop.py").read_text().replace("pass", "pay(g)")}, "Pay to look")
    (anchor,) = (anchor for anchor in notes("note_show", id=note)["anchors"] if anchor["state"] != "fresh")
    assert verdict(anchor) == CONTRADICTED and "browse" in anchor["contradictions"][0]
    assert [commit["subject"] for commit in anchor["commits"]] == ["Pay to look"]
    pay.git("revert", "--no-edit", "HEAD")
    assert notes("note_show", id=note)["state"] == "fresh"


def test_a_commit_compares_only_the_notes_that_lean_on_what_it_changed(notes, pay, monkeypatch):
    others = "".join(f"\n\ndef other{n}():\n    return SPARE + {n}\n" for n in range(5))
    pay.commit({"conf.py": "TRIES = 3\nSPARE = 1\n", "other.py": f"from conf import SPARE\n{others}"})
    for n in range(5):
        notes.add(f"other{n}")
    notes.add("charge", text=THREE)
    pay.commit({"README.md": "Pay.\n"})
    notes("index")
    compared, judge = [], judging._Review.judge
    monkeypatch.setattr(judging._Review, "judge", lambda *a, **k: compared.extend(a[1]) or judge(*a, **k))
    pay.commit({"conf.py": "TRIES = 8\nSPARE = 1\n"})
    notes("index")
    assert len(compared) == 1


def forget_dependencies(service):
    """Leave what a release that only gave hints would have stored."""
    with service.database.write() as connection:
        connection.execute("UPDATE vouches SET baseline = NULL")
        connection.execute("DELETE FROM vouch_uses WHERE reliance != 'use' OR via != ''")
        connection.execute("DELETE FROM dependency_names")
        connection.execute("DELETE FROM context_reviews")
        connection.execute("UPDATE rechecks SET own_vouch = NULL")


def test_older_notes_gain_their_dependencies_and_only_contradicted_ones_are_raised(service, notes, pay):
    sign = "from hashlib import {} as digest\nfrom conf import SALT\n\ndef sign(b):\n    return digest(SALT + b)\n"
    pay.commit({"conf.py": "TRIES = 3\nSALT = b'a'\n", "sign.py": sign.format("sha1")})
    stated, vague = notes.add("charge", text=THREE), notes.add("sign", text="sign puts the salt first, and uses sha256")
    pay.commit({"conf.py": "TRIES = 8\nSALT = b'b'\n", "sign.py": sign.format("sha256")})
    notes("index")
    forget_dependencies(service)
    pay.write({"sign.py": sign.format("md5")})
    assert [finding["id"] for finding in notes("check")["stale"]] == [vague]
    pay.git("checkout", "sign.py")
    assert verdict(notes.anchor(stated)) == CONTRADICTED
    anchor = notes.anchor(vague)
    assert (verdict(anchor), anchor["hints"]) == (FRESH, ["it uses SALT, which has changed (conf.py)"])


def test_redaction_leaves_no_word_of_the_note_in_a_verdict(service, notes, pay):
    pay.commit({"shop.py": "from pay import charge\n\ndef zeppelin(g):\n    charge(g)\n"})
    note = notes.add("charge", text="Only `zeppelin` calls `charge`")
    pay.commit({"cart.py": "from pay import charge\n\ndef cart(g):\n    charge(g)\n"})
    notes("index")
    assert "zeppelin" in str(service.database.column("SELECT verdict FROM context_verdicts"))
    service.database.execute("UPDATE notes SET text = '[masked]' WHERE public_id = ?", note)
    assert not service.database.column("SELECT verdict FROM context_verdicts")


@pytest.mark.parametrize("seed", range(2))
def test_the_stored_verdicts_are_those_of_comparing_every_note_afresh(service, notes, pay, seed):
    """The index of names misses nothing, whatever the edits, branches and reverts."""
    rng, values = random.Random(seed), {}

    def files():
        home, source = values.get("home", "a"), values.get("source", "a")
        return {
            "a.py": f"BASE = {values.get('a', 3)}\nTRIES = BASE\n",
            "b.py": f"TRIES = {values.get('b', 3)}\n",
            "conf.py": f"from {source} import TRIES\n\ndef size():\n    return {values.get('size', 100)}\n",
            "pay.py": PAY.replace("conf", "conf" if home == "a" else "b") + f"        {values.get('tail', 'pass')}\n",
            "page.py": f"import conf, pay\n\ndef page(rows):\n    {values.get('call', 'pass')}\n"
            f"    return rows[:conf.size()]\n{values.get('again', '')}",
        }

    choices = {
        **dict.fromkeys(("a", "b"), (3, 8)),
        **dict.fromkeys(("home", "source"), "ab"),
        "size": (100, 20),
        "tail": ("pass", "print(1)"),
        "call": ("pass", "pay.charge(rows)"),
        "again": ("", "\npage = None\n"),
    }
    pay.commit(files())
    notes.add("charge", text=THREE)
    notes.add("charge", text="`charge` has no callers")
    notes.add("page", text="page returns at most 100 rows")
    seen = set()
    for step in range(10):
        if rng.random() < 0.2:
            pay.git("checkout", "-qb", f"branch{step}", "HEAD~1" if step else "HEAD")
        name = rng.choice(list(choices))
        values[name] = next(value for value in choices[name] if value != values.get(name, choices[name][0]))
        pay.commit(files())
        revision = service.revision(Where(checkout=str(pay.path)))
        states = states_of(service.home, revision)
        anchors = anchor_store.anchors_since(service.database, revision.repository.id, 0)
        afresh = judging.with_contexts(dataclasses.replace(states, contexts=Contexts()))
        assert states.positions(anchors) == afresh.positions(anchors), values
        seen |= {position.verdict.grade for position in states.positions(anchors).values()}
    assert "context" in seen


def test_a_note_and_its_context_go_through_a_sync_and_a_secret_in_the_context_does_not(shared_pool, pay, tmp_path):
    first, second = (InProcess(tmp_path / name, shared_pool) for name in ("first", "second"))
    where = {"checkout": str(pay.path)}
    pay.commit({"key.py": "KEY = 'AKIAQ3EGRI7YP4XWN5TB'\nALIAS = KEY\n\ndef login(cloud):\n    cloud.enter(ALIAS)\n"})
    with closing(first), closing(second):
        note = first.add(THREE, on=["charge"], **where)
        first.add("It signs in", on=["login"], **where)
        second.call("index", **where)
        first.sync(second, skip_secrets=True)
        assert list(second.held()) == [note]
        pay.commit({"conf.py": "TRIES = 8\n"})
        assert verdict(second.call("note_show", id=note, **where)["anchors"][0]) == CONTRADICTED
        second.call("note_edit", id=note, text=THREE.replace("3", "8"), **where)
        first.sync(second, skip_secrets=True)
        assert [side.call("note_show", id=note, **where)["state"] for side in (first, second)] == ["fresh"] * 2
        pay.commit({"conf.py": "TRIES = 9\n"})
        assert verdict(first.call("note_show", id=note, **where)["anchors"][0]) == CONTRADICTED


def test_a_call_that_loses_its_edge_is_not_taken_for_another_that_is_new(notes, pay):
    """As when the edge came from the precise pass, which an edit undoes."""
    parts = "class Gateway:\n    def send(self):\n        return 3\n\ndef trace():\n    return 8\n\n"
    pay.commit({"pay.py": parts + "def charge(gateway: Gateway):\n    return gateway.send()\n"})
    note = notes.add("charge", text=THREE)
    pay.commit({"pay.py": parts + "def charge(gateway):\n    logger.debug(trace)\n    return gateway.send()\n"})
    anchor = notes.anchor(note)
    assert (anchor["concern"], anchor["hints"]) == ("unrelated", [])


def test_an_import_that_an_edit_made_needless_is_no_change_of_context(call, make_repo):
    before = "use std::str;\n\nfn label(raw: &[u8]) -> &str {\n    str::from_utf8(raw).unwrap()\n}\n"
    repo = make_repo("project", {"lib.rs": before})
    note = call("note_add", repo, text="label borrows from its input", on=["label"])["id"]
    repo.commit({"lib.rs": before.replace("use std::str;\n\n", "").replace("str::from", "std::str::from")})
    (anchor,) = call("note_show", repo, id=note)["anchors"]
    assert anchor["grade"] == "body" and "imported" not in f"{anchor['why']} {anchor['hints']}"


@pytest.mark.parametrize(("text", "state"), [("get looks up the key once", "fresh"), ("get gives a Row", "changed")])
def test_a_bases_type_arguments_bear_only_on_a_note_that_names_them(call, make_repo, text, state):
    code = "class Table extends Store<{}> {{\n  get(key) {{\n    return this.rows[key];\n  }}\n}}\n"
    repo = make_repo("project", {"a.ts": code.format("Row")})
    note = call("note_add", repo, text=text, on=["Table.get"])["id"]
    repo.commit({"a.ts": code.format("Key, Cell[]")})
    assert call("note_show", repo, id=note)["state"] == state
