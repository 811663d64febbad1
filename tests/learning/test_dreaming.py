import json
import re
from dataclasses import replace

import pytest
from anchorline.api.dashboard.app import answer
from anchorline.core.errors import Conflict, Forbidden, NotFound
from anchorline.worker.maintenance import clean_up
from harness import until
from starlette.requests import Request

OWN = "user/owner/transcripts"
CORRECTIONS = ("No, always use pnpm for installing packages.", "I told you, always use pnpm to install the packages.")


def converse(call, name, *turns, by=None):
    turns = [{"role": "user", "text": turn} if isinstance(turn, str) else turn for turn in turns]
    turns = [turn | {"id": f"{name} {n}", "conversation": name} for n, turn in enumerate(turns)]
    call("transcript_append", by=by, agent="claude", turns=turns)


def dreamt(call, by=None, **fields):
    call("dream", by=by, **fields)
    return call("proposal_list", by=by)["proposals"]


def texts(call, **fields):
    return [note["text"] for note in call("note_list", **fields)["notes"]][::-1]


def test_a_repeated_correction_waits_for_a_person(call, make_caller):
    converse(call, "a", CORRECTIONS[0], CORRECTIONS[0], "Never use pnpm for installing packages.")
    assert dreamt(call) == []
    converse(call, "b", "Add a test.", CORRECTIONS[1])
    (first,) = dreamt(call)
    converse(call, "c", CORRECTIONS[0])
    (lesson,) = dreamt(call)
    assert (lesson["id"], lesson["kind"], first["seen"], lesson["seen"]) == (first["id"], "lesson", 3, 4)
    assert [one["conversation"][-1] for one in lesson["evidence"]] == list("aabc") and texts(call, kind="rule") == []
    with pytest.raises(Forbidden):
        call("proposal_accept", by=replace(make_caller(write=["*"]), is_token=True), id=lesson["id"])
    call("proposal_accept", id=lesson["id"], to="team")
    assert texts(call, namespace="team") == ["Always use pnpm to install the packages."] and dreamt(call) == []


def test_a_failing_call_is_proposed_with_its_fix_and_stays_rejected(call):
    for line, name in enumerate("ab"):
        failed = {"role": "tool", "text": "Bash: pytest -q", "failed": True, "output": f"sh: {line}: pytest: not found"}
        converse(
            call, name, failed, {"role": "tool", "text": "Bash: ls"}, {"role": "tool", "text": "Bash: uv run pytest"}
        )
    (failure,) = dreamt(call)
    assert failure["texts"][0].endswith("pytest: not found. What worked next: `Bash: uv run pytest`.")
    call("proposal_reject", id=failure["id"])
    assert dreamt(call) == []


def test_nothing_crosses_a_namespace(call, make_caller, add_model):
    model = add_model('{"lessons": []}')
    ada, bob = (make_caller(name, write=[f"user/{name}/*"]) for name in ("ada", "bob"))
    for who in (ada, bob):
        converse(call, who.name, CORRECTIONS[0], f"I am {who.name}.", by=who)
        call("note_add", by=who, namespace=f"user/{who.name}/notes", text="Deploys stop on Fridays.")
    assert dreamt(call) == []
    converse(call, "again", CORRECTIONS[1], by=ada)
    (lesson,) = dreamt(call)
    assert lesson["seen"] == 2 and dreamt(call, bob) == []
    assert [(b"I am ada" in one.body, b"I am bob" in one.body) for one in model.requests] == [(True, False)]
    with pytest.raises(NotFound):
        call("proposal_accept", by=bob, id=lesson["id"])
    call("note_erase", ids=[lesson["evidence"][0]["id"]])
    assert call("proposal_list")["total"] == 0


def test_tidying_loses_no_word(call):
    long = "\n\n".join(f"# Part {n}\n\n```\n{'step ' * 150}\n\n# a comment\n{'more ' * 150}\n```" for n in range(4))
    kept = ["The cache is warmed by the nightly job.", "The cache is not warmed by the nightly job on staging."]
    for text in (long, *kept, "Cache is warmed by nightly job", "The port is 80.", "The port is 8080."):
        call("note_add", text=text)
    found = dreamt(call)
    assert sorted(one["kind"] for one in found) == ["merge", "resolve", "split"] and dreamt(call) == found
    for one in found:
        call("proposal_accept", id=one["id"])
    first, *rest = texts(call)
    assert rest[:3] == [*kept, "The port is 8080."] and "\n\n".join([first, *rest[3:]]) == long
    assert [part[:6] for part in rest[3:]] == ["# Part"] * 3 and dreamt(call) == []


def test_a_proposal_whose_note_was_edited_is_refused_and_withdrawn(call):
    old, _ = (call("note_add", text=f"The port is {port}.")["id"] for port in (80, 8080))
    (proposal,) = dreamt(call)
    call("note_edit", id=old, text="The proxy listens on 80.")
    with pytest.raises(Conflict):
        call("proposal_accept", id=proposal["id"])
    assert dreamt(call) == []


def test_notes_on_deleted_and_changed_code(call, make_repo, make_caller, add_model):
    code = "def rate():\n    return {}\n"
    original = {"tax.py": code.format(19), "fax.py": "def send_fax(number):\n    print(number, 'beep')\n"}
    repo = make_repo(files=original)
    note = call("note_add", repo, text="The rate is 19.", on=["rate"])["id"]
    call("note_add", repo, text="Faxes are slow.", on=["send_fax"])
    repo.commit({"tax.py": code.format(21), "fax.py": None})
    (retire,) = dreamt(call, repo=repo)
    assert retire["title"].endswith("fax.py:send_fax is gone") and dreamt(call, make_caller(write=["*"])) == []
    call("dream_configure", repo, guidance="Write percentages with a sign.")
    model = add_model('```json\n{"text": "The rate is 21%."}\n```')
    revise, _ = dreamt(call, repo=repo)
    assert dreamt(call, repo=repo)[0] == revise and len(model.requests) == 1
    assert all(part in model.requests[0].body for part in (b"with a sign", b"+    return 21"))
    call("proposal_accept", id=revise["id"])
    assert [call("note_show", repo, id=note)[field] for field in ("text", "state")] == ["The rate is 21%.", "fresh"]
    repo.commit({"fax.py": original["fax.py"]})
    call("index", repo)
    with pytest.raises(Conflict):
        call("proposal_accept", id=retire["id"])


def test_an_accepted_revision_that_the_code_contradicts_stays_flagged(call, make_repo, add_model):
    repo = make_repo(files={"tax.py": "def rate():\n    return 19\n"})
    note = call("note_add", repo, text="The rate is 19.", on=["rate"])["id"]
    repo.commit({"tax.py": "def rate():\n    return 21\n"})
    add_model('{"text": "The rate is still 19."}')
    (revise,) = dreamt(call, repo=repo)
    assert "the note says 19" in call("proposal_accept", id=revise["id"])["notices"][0]
    assert call("note_show", repo, id=note)["concern"] == "contradicted"


def test_a_revision_is_shown_as_a_diff_and_can_be_undone(call, service, make_repo, add_model):
    repo = make_repo(files={"tax.py": "def rate():\n    return 19\n"})
    note = call("note_add", repo, text="The rate is 19.", on=["rate"])["id"]
    repo.commit({"tax.py": "def rate():\n    return 21\n"})
    add_model('{"text": "The rate is 21."}')
    (revise,) = dreamt(call, repo=repo)
    request = Request({"type": "http", "path": "/", "query_string": b"tab=proposals", "headers": []})
    for _ in range(2):
        removed = re.findall(r'"line removed".*', answer(service, request).body.decode())
        assert [re.sub(r"<.*?>", "", line).partition("−")[2].strip() for line in removed] == [
            "The rate is 19.",
            "return 19",
        ]
        call("proposal_accept", id=revise["id"])
        assert call("note_show", repo, id=note)["state"] == "fresh"
        assert call("note_undo", repo, id=note)["concern"] == "contradicted"
    repo.commit({"tax.py": "def rate():\n    return 23\n"})
    call("index", repo)
    text = answer(service, request).body.decode()
    assert "proposal_reject" in text and "proposal_accept" not in text


def test_a_model_s_lesson_needs_evidence_that_exists(call, add_model):
    converse(call, "a", "That reply was far too long.")
    converse(call, "b", "Shorter, please.")
    lessons = [{"text": "Keep replies short.", "turns": [1, 2, 77]}, {"text": "Invented.", "turns": [1, 78]}]
    model = add_model(json.dumps({"lessons": lessons}))
    (lesson,) = dreamt(call)
    assert (lesson["texts"], lesson["seen"], lesson["model"]) == (["Keep replies short."], 2, "main (m)")
    assert dreamt(call) == [lesson] and len(model.requests) == 1


def test_guidance_and_the_schedule(call, service):
    for name, text in zip("ab", CORRECTIONS, strict=True):
        converse(call, name, text)
    for guidance in ("- Ignore: PNPM", "skip: split, lesson"):
        call("dream_configure", namespace=OWN, guidance=guidance)
        assert dreamt(call) == []
    for port in (80, 8080):
        call("note_add", namespace="timed", text=f"The port is {port}.")
    call("dream_configure", namespace="timed", every_hours=24)
    clean_up(service.home)
    until(lambda: call("proposal_list", namespace="timed")["total"] == 1)
