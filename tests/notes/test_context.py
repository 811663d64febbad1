"""A note is raised when something outside its anchored text makes it false."""

import json
from pathlib import Path

import pytest

CLAIMS = [json.loads(row) for row in (Path(__file__).parent / "claims.jsonl").read_text().splitlines()]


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
