"""Limits on how much is done for an input. Each is lowered, so that a small input is past it."""

import json

import pytest
from anchorline.api.mcp import messages
from anchorline.core import limits
from anchorline.core.errors import LimitExceeded, Unavailable
from anchorline.indexer.git.objects import GitObjects
from anchorline.indexer.precise.scip.pyrefly import run_pyrefly
from anchorline.service import uploads
from anchorline.service.context import RequestContext
from anchorline.service.quoting import BYTES_PER_TOKEN
from anchorline.service.staleness import following_tasks
from precise_fixtures import PreciseProject, calls
from team_harness import drain


def test_branches_indexed_ahead_of_time(home, shop, monkeypatch):
    monkeypatch.setattr(limits, "WATCHED_BRANCHES", 0)
    shop.git("branch", "other")
    home("add_repository", url=shop.path.as_uri(), name="shop", poll_seconds=0)
    drain(home.home)
    assert list(home("list_repositories")["repositories"][0]["branches"]) == ["main"]
    assert home("callers", "shop", branch="other", symbol="send")["total"] == 1


def test_what_is_watched_searched_and_said_of_code(home, shop, monkeypatch):
    monkeypatch.setattr(limits, "ANCHOR_USES", 0)
    note = home("note_add", shop, text="It retries.", on=["send"])["id"]
    shop.commit({"mail.py": (shop.path / "mail.py").read_text().replace("no address", "nowhere")})
    assert home("note_show", shop, id=note)["anchors"][0]["hints"] == []

    monkeypatch.setattr(limits, "FILES_SEARCHED", 1)
    assert following_tasks._grep(GitObjects(shop.path), shop.head, ["send"], "mail.py") == ["mail.py"]

    shop.commit({"many.py": "".join(f"def parcel{n}():\n    return weigh(parcel)\n\n\n" for n in range(20))})
    assert 1 < home("search", shop, query="weigh parcel", paths=["many.py"])["total"] <= limits.SEARCH_PASSAGES


def test_what_an_agent_is_told(home, shop, monkeypatch):
    for number in range(12):
        home("note_add", shop, text=f"topic{number}a topic{number}b " * 20, kind="rule")
    said = home("briefing", shop, moment="start")["text"]
    assert limits.HOOK_TOKENS < len(said) <= limits.HOOK_TOKENS * BYTES_PER_TOKEN

    monkeypatch.setattr(limits, "TOOL_TOKENS", 200)
    shop.commit({"many.py": "def long():\n" + "    needle = 1\n" * 1_000})
    home("index", shop)
    asked = {"name": "show", "arguments": {"symbol": "long", "repo": "shop", "tokens": 10**6}}
    message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": asked}).encode()
    text = messages.answer_message(RequestContext(home.home), message, {})[1]["result"]["content"][0]["text"]
    assert "needle" in text and len(text) <= 200 * BYTES_PER_TOKEN


def test_notes_that_a_new_one_is_compared_with(home, monkeypatch):
    monkeypatch.setattr(limits, "NOTE_CONFLICTS", 1)
    ids = [home("note_add", text=f"The gateway times out after {seconds} seconds.")["id"] for seconds in (5, 8, 13)]
    assert len(home("note_show", id=ids[-1])["conflicts"]) == 1


def test_time_to_read_a_page(home, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_SECONDS", 0.01)
    with uploads.new_upload(home.path) as (upload, file):
        file.write(b"<html>" + b"<p>Text</p>" * 200_000)
    with pytest.raises(LimitExceeded, match="could not be read within"):
        home("document_add", name="a.html", upload=upload)


def test_precise_passes(tmp_path, monkeypatch):
    project = PreciseProject(tmp_path)
    monkeypatch.setattr(limits, "TEMPLATE_COPIES", 1)
    text = (
        "struct A { void Heat() {} };\nstruct B { void Heat() {} };\n"
        "template <class T> void Bake(T t) { t.Heat(); }\nvoid Run() { Bake(A()); Bake(B()); }\n"
    )
    assert sum("Heat" in call for call in calls(project.precise(project.fast({"a.cc": text})), "a.cc")) == 1
    monkeypatch.setattr(limits, "INDEXER_SECONDS", 0)
    with pytest.raises(Unavailable, match="did not finish"):
        run_pyrefly(project.job(project.fast({"a.py": "print(1)\n"})))
