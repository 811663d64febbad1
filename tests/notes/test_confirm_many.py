"""Confirming notes by commit and by concern, and listing them by concern."""

import pytest
from anchorline.core.errors import InvalidInput
from note_harness import Notes

FUNCTION = "def {name}(mail{annotation}):\n    {step}\n    return queue.put(mail, retries={retries})\n"
SOMETIMES = "if mail.is_urgent:\n        mail.stamp()"
NAMES = ("alpha", "beta", "guarded", "wrong", "deleted")


def code(name, annotation="", step="mail.stamp()", retries=3):
    return {f"{name}.py": FUNCTION.format(name=name, annotation=annotation, step=step, retries=retries)}


@pytest.fixture
def queue(call, make_repo):
    """Notes by name, and the commits `first` and `second`, which leave each of them stale in its own way."""
    repo = make_repo(files={path: text for name in NAMES for path, text in code(name).items()})
    notes = Notes(call, repo)
    notes.ids = {name: notes.add(name, text=f"`{name}` stamps every mail, and has 3 retries") for name in NAMES}
    notes.ids["both"] = notes.add("alpha", "guarded", text="Each stamps every mail before it is queued")
    annotated = code("alpha", ": Mail") | code("beta", ": Mail")
    notes.first = repo.commit(annotated | code("wrong", retries=8) | {"deleted.py": None})
    notes.second = repo.commit(code("beta", ": Letter") | code("guarded", step=SOMETIMES))
    return notes


def outcome(queue, **fields):
    names = {note: name for name, note in queue.ids.items()}
    answer = queue("note_confirm", **fields)
    return {names[note["id"]] for note in answer["notes"]}, {names[n["id"]]: n["cause"] for n in answer["left"]}


def stale(queue, **fields):
    names = {note: name for name, note in queue.ids.items()}
    return [names[note["id"]] for note in queue("note_list", **fields or {"stale": True})["notes"]]


NEVER = {"wrong": "contradicted", "deleted": "gone"}


@pytest.mark.parametrize(
    ("fields", "confirmed", "left"),
    [
        ({"concern": "unrelated"}, {"alpha", "beta"}, {"both": "concern"}),
        ({"concern": "affected"}, {"guarded", "both"}, {}),
        ({"commit": "HEAD~"}, {"alpha"}, NEVER | {"beta": "commit", "both": "commit"}),
        ({"commit": "HEAD"}, {"guarded"}, {"beta": "commit", "both": "commit"}),
        ({"commit": "HEAD~2"}, set(), {}),
        ({"commit": "HEAD~2.."}, {"alpha", "beta", "guarded", "both"}, NEVER),
        (
            {"commit": "HEAD~2..HEAD", "concern": "unrelated"},
            {"alpha", "beta"},
            NEVER | {"guarded": "concern", "both": "concern"},
        ),
    ],
)
def test_a_selection_confirms_what_it_settles_and_lists_the_rest(queue, fields, confirmed, left):
    assert outcome(queue, **fields, dry_run=True) == (confirmed, left)
    assert set(stale(queue)) == set(queue.ids)
    assert outcome(queue, **fields) == (confirmed, left)
    assert set(stale(queue)) == set(queue.ids) - confirmed


def test_the_queue_goes_by_concern(queue):
    listed = stale(queue)
    assert listed[:2] == ["wrong", "deleted"] and set(listed[-2:]) == {"alpha", "beta"}
    assert stale(queue, concern="contradicted") == ["wrong"]
    assert set(stale(queue, concern="unrelated")) == {"alpha", "beta"}


def test_a_merge_stands_for_the_commits_that_it_brings(queue):
    queue("note_confirm", concern="unrelated")
    queue.repo.git("checkout", "-b", "side")
    queue.repo.commit(code("alpha", ": Post"))
    queue.repo.git("checkout", "main")
    queue.repo.git("merge", "--no-ff", "--no-edit", "side")
    assert outcome(queue, commit="HEAD") == ({"alpha"}, {"both": "commit"})


def test_what_the_caller_did_not_see_or_may_not_change_is_left(queue, call, make_caller):
    queue("index")
    reader = make_caller(read=["shop"], repos=["shop"])
    answer = call("note_confirm", "shop", by=reader, concern="affected")
    assert (answer["notes"], {note["cause"] for note in answer["left"]}) == ([], {"forbidden"})
    seen = {"versions": {}, "commit": queue.first}
    assert outcome(queue, concern="unrelated", seen=seen) == ({"alpha"}, {"beta": "changed", "both": "concern"})


def test_uncommitted_edits_are_not_confirmed_with_a_commit(queue):
    queue.repo.write(code("alpha", ": Post"))
    assert outcome(queue, commit="HEAD~", ids=[queue.ids["alpha"]]) == (set(), {"alpha": "commit"})


@pytest.mark.parametrize("fields", [{}, {"commit": "HEAD", "override": True}, {"concern": "contradicted"}])
def test_a_selection_must_be_given_and_never_overrides(queue, fields):
    with pytest.raises(InvalidInput):
        queue("note_confirm", **fields)
