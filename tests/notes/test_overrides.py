"""A note that the code contradicts stays contradicted until someone mends it, or overrides in so many words."""

import random
from contextlib import nullcontext
from dataclasses import replace

import pytest
from anchorline.api.mcp.tools import TOOLS, call_tool
from anchorline.core.errors import Conflict
from anchorline.memory.access.caller import OWNER
from anchorline.service.context import RequestContext
from note_harness import Notes

TEXT = "`charge` gives up after {} attempts"
CHARGE = "def charge(gateway):\n    for attempt in range({}):\n        gateway.send(attempt)\n"
PLACES = {
    "own code": lambda number: {"pay.py": CHARGE.format(number)},
    "constant": lambda number: {
        "conf.py": f"ATTEMPTS = {number}\n",
        "pay.py": "from conf import ATTEMPTS\n\n\n" + CHARGE.format("ATTEMPTS"),
    },
}
WAYS = {
    "confirm": lambda note: ("note_confirm", {"ids": [note]}),
    "review": lambda note: ("note_review", {"id": note, "action": "confirm"}),
    "move onto itself": lambda note: ("note_move", {"id": note, "to": "charge"}),
    "move onto its file": lambda note: ("note_move", {"id": note, "to": "pay.py"}),
    "add again": lambda note: ("note_add", {"text": TEXT.format(3), "on": ["charge"]}),
    "add again with a tag": lambda note: ("note_add", {"text": TEXT.format(3), "tags": ["money"]}),
    "add again with no anchor": lambda note: ("note_add", {"text": TEXT.format(3), "auto_anchor": False}),
    "edit to the same": lambda note: ("note_edit", {"id": note, "text": TEXT.format(3)}),
    "edit around it": lambda note: ("note_edit", {"id": note, "text": TEXT.format(3) + ", sadly"}),
}


class Case(Notes):
    """A note that says 3, on code that has gone from 3 to 8."""

    def __init__(self, call, repo, files):
        super().__init__(call, repo)
        self.files = files
        self.set_code(3)
        self.id = self.add("charge", text=TEXT.format(3))
        self.set_code(8)

    def set_code(self, number):
        self.repo.commit(self.files(number))
        self("index")

    def say(self, number, **fields):
        return self("note_edit", id=self.id, text=TEXT.format(number), **fields)

    def verdict(self, **where):
        note = self("note_show", id=self.id, **where)
        return note["concern"] or note["state"]

    def overrides(self):
        return [entry for entry in self("note_show", id=self.id)["story"] if entry["what"] == "overridden"]


@pytest.fixture(params=PLACES)
def case(request, call, repo):
    return Case(call, repo, PLACES[request.param])


@pytest.mark.parametrize("way", WAYS)
def test_only_an_override_makes_it_fresh(case, way):
    operation, fields = WAYS[way](case.id)
    try:
        (said,) = case(operation, **fields)["notices"]
    except Conflict as error:
        said = f"{error.message} {error.hint}"
    assert "the note says 3" in said and "`override`" in said
    assert (case.verdict(), case.overrides()) == ("contradicted", [])
    case(operation, **fields, override=True)
    (entry,) = case.overrides()
    assert case.verdict() == "fresh" and "the note says 3" in entry["detail"] and not entry["by_agent"]


def test_an_overridden_note_can_be_reworded_and_the_override_undone(case):
    case("note_confirm", ids=[case.id], override=True)
    case("note_undo", id=case.id)
    assert case.verdict() == "contradicted"
    case("note_confirm", ids=[case.id], override=True)
    assert "notices" not in case("note_edit", id=case.id, text=TEXT.format(3) + " per gateway")
    assert case.verdict() == "fresh"


@pytest.mark.parametrize("way", ["revert", "undo", "edit", "reworded", "edit from outside"])
def test_going_back_to_the_old_text_brings_the_contradiction_back(case, call, way):
    assert case.say(8)["state"] == "fresh"
    if way == "revert":
        assert "the note says 3" in case("note_revert", id=case.id, version=1)["notices"][0]
    elif way == "undo":
        case("note_undo", id=case.id)
    elif way == "edit from outside":
        call("note_edit", id=case.id, text=TEXT.format(3))
    else:
        case("note_edit", id=case.id, text=TEXT.format(3) if way == "edit" else "At most 3 attempts are made")
    (note,) = case("note_list", stale=True)["notes"]
    (anchor,) = note["anchors"]
    assert anchor["concern"] == "contradicted" and "8" in anchor["diff"] and anchor["commits"]
    case.repo.commit({"README": "Shop"})
    assert case.verdict() == "contradicted"
    case.set_code(3)
    assert case.verdict() == "fresh"


def test_a_key_that_is_rolled_back_to_another_notes_value_is_contradicted(case):
    for number in (5, 20):
        case.set_code(number)
        case.id = case("note_add", text=TEXT.format(number), key="attempts")["id"]
    case("note_revert", id=case.id, version=1)
    assert case.anchor(case.id)["contradictions"] == ["the note says 5; the code now says 20"]


def test_a_rollback_can_be_overridden(case):
    case.say(8)
    assert case("note_revert", id=case.id, version=1, override=True)["state"] == "fresh"
    assert len(case.overrides()) == 1


def test_a_memory_file_that_is_pushed_back_stays_contradicted(case):
    case.say(8)
    (file,) = (file for file in case("file_list")["files"] if file["id"] == case.id)
    written = case("file_write", path=file["path"], content=TEXT.format(3), hash=file["hash"])
    assert case.verdict() == "contradicted" and "the note says 3" in written["notices"][0]


@pytest.mark.parametrize(
    ("is_retired", "text", "on"),
    [
        (True, TEXT.format(3), "charge"),
        (False, "At most three attempts are made", "charge"),
        (True, TEXT.format(3), "pay.py"),
    ],
)
def test_a_new_note_that_repeats_a_contradicted_one_needs_an_override(case, is_retired, text, on):
    if is_retired:
        case("note_retire", ids=[case.id])
    with pytest.raises(Conflict, match="contradicts this note"):
        case.add(on, text=text)
    assert case("note_list")["total"] == (not is_retired)
    for true in (TEXT.format(8), "`charge` passes the attempt to the gateway"):
        assert case("note_add", text=true, on=[on])["state"] == "fresh"
    case.id = case("note_add", text=text, on=[on], override=True)["id"]
    assert case.verdict() == "fresh" and len(case.overrides()) == 1


def test_moving_away_and_back_needs_an_override(case):
    case.repo.commit({"refund.py": "def refund():\n    pass\n"})
    case("note_move", id=case.id, to="refund")
    with pytest.raises(Conflict, match="the note says 3"):
        case("note_move", id=case.id, to="charge")
    case("note_move", id=case.id, to="charge", override=True)
    case("note_move", id=case.id, to="refund")
    assert case("note_move", id=case.id, to="charge")["state"] == "fresh" and len(case.overrides()) == 1


@pytest.mark.parametrize("number", [3, 8])
def test_a_gone_anchor_is_moved_only_to_code_that_agrees(case, number):
    case.repo.commit({"pay.py": "CURRENCY = 'EUR'\n"})
    case("index")
    files = case.files(number)
    case.repo.commit({"bank.py": files.pop("pay.py").replace("charge", "debit"), **files})
    assert case.verdict() == "gone"
    with pytest.raises(Conflict, match="the note says 3") if number == 8 else nullcontext():
        assert case("note_move", id=case.id, to="debit")["state"] == "fresh"


def test_code_that_goes_back_contradicts_the_new_text(case):
    case.say(8)
    case.set_code(3)
    assert case.verdict() == "contradicted"
    with pytest.raises(Conflict, match="the note says 8"):
        case("note_confirm", ids=[case.id])


def test_an_edit_on_a_branch_raises_nothing_on_main(case):
    case.say(8)
    case.repo.git("checkout", "-b", "longer")
    case.set_code(20)
    assert case.say(20)["state"] == "fresh"
    assert case("note_list", stale=True, branch="main")["notes"] == []


@pytest.mark.parametrize("seed", range(2))
def test_without_an_override_it_is_fresh_only_while_true(case, seed):
    rng, code, versions = random.Random(seed), 8, [3]
    for _ in range(14):
        match rng.choice(["code", "mend", "revert", "add"]):
            case "code":
                case.set_code(code := rng.choice([3, 8, 20]))
            case "mend" if versions[-1] != code:
                case.say(code)
                versions.append(code)
            case "revert" if versions[(index := rng.randrange(len(versions)))] != versions[-1]:
                case("note_revert", id=case.id, version=index + 1)
                versions.append(versions[index])
            case "add":
                case.add("charge", text=TEXT.format(versions[-1]))
        assert (case.verdict() == "fresh") == (versions[-1] == code), (versions, code)


@pytest.mark.parametrize(("client", "is_token", "how"), [("mcp", False, "over MCP"), ("cli", True, "with a token")])
def test_the_story_says_that_an_agent_did_it(case, service_home, client, is_token, how):
    context = RequestContext(service_home, client=client, caller=replace(OWNER, is_token=is_token))
    arguments, where = {"id": case.id, "action": "confirm"}, {"checkout": str(case.repo.path)}
    refusal = call_tool(context, TOOLS["review_note"], arguments, where)
    assert refusal["isError"] and "override" in refusal["content"][0]["text"]
    assert not call_tool(context, TOOLS["review_note"], arguments | {"override": True}, where)["isError"]
    (entry,) = case.overrides()
    assert entry["by_agent"] and entry["detail"].endswith(f"(by an agent, {how})")


def test_a_change_after_the_page_was_shown_refuses_a_confirm(case):
    seen = {"versions": {case.id: 1}, "commit": case.repo.head}
    case.set_code(9)
    with pytest.raises(Conflict, match="has changed since"):
        case("note_confirm", ids=[case.id], override=True, seen=seen)
    seen["commit"] = case.repo.head
    case.repo.commit({name: f"\n\n{text}" for name, text in case.files(9).items()})
    assert case("note_confirm", ids=[case.id], override=True, seen=seen)["notes"][0]["state"] == "fresh"


def test_over_mcp_one_of_two_lost_anchors_is_moved(notes, shop, service_home):
    note = notes.add("send", "check")
    shop.commit({"mail.py": "class Post:\n    size = 1\n"})

    def move(**arguments):
        arguments |= {"id": note, "action": "move", "text": "Post"}
        context = RequestContext(service_home, client="mcp")
        return call_tool(context, TOOLS["review_note"], arguments, {"checkout": str(shop.path)})["content"][0]["text"]

    assert move().endswith("Pick one with `anchor=NUMBER`.")
    move(anchor="2")
    assert [anchor["state"] for anchor in notes("note_show", id=note)["anchors"]] == ["gone", "fresh"]
