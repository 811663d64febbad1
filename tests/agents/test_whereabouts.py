"""Which checkout a tool call is about, in the cases that the tests with the real agents leave out."""

import itertools
import json
import os
import re
import time
import types

import pytest
from anchorline.cli.agents.conversation import respond
from anchorline.cli.agents.events import HookEvent
from anchorline.cli.agents.state_files import delete_old_files
from anchorline.cli.agents.whereabouts import locate
from anchorline.core import limits

NUMBERS = itertools.count()


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    return str(tmp_path / "home")


@pytest.fixture
def shop(make_repo):
    return make_repo("work/shop", {"src/till.py": ""})


@pytest.fixture
def depot(make_repo):
    return make_repo("work/depot", {"stock.py": ""})


def hooked_call(home, folder, tool="mcp__anchorline__callers", session="s", call_id=""):
    """Run the hook before a call of Claude Code's, and return that call's `_meta`."""
    payload = {"hook_event_name": "PreToolUse", "session_id": session, "cwd": str(folder), "tool_name": tool}
    client, call_id = types.SimpleNamespace(settings=types.SimpleNamespace(home=home)), call_id or f"../{next(NUMBERS)}"
    respond(client, HookEvent("claude", payload | {"tool_use_id": call_id}), pytest.fail, [])
    return {"claudecode/toolUseId": call_id}


def test_a_move_within_what_the_server_covers_changes_nothing(home, shop, depot):
    for start in (shop.path, shop.path / "src", shop.path.parent):
        for folder in (shop.path, shop.path / "src"):
            assert locate(home, str(start), hooked_call(home, folder)) == (str(start), "")


def test_another_checkout_is_taken_at_its_root_and_a_folder_of_checkouts_whole(home, shop, depot):
    assert locate(home, str(depot.path), hooked_call(home, shop.path / "src")).folder == str(shop.path)
    assert locate(home, str(depot.path), hooked_call(home, shop.path.parent)).folder == str(shop.path.parent)


def test_an_unknown_place_gets_the_first_checkout_by_name(home, shop, depot):
    used = hooked_call(home, depot.path)
    locate(home, str(shop.path), used)
    for meta in (
        {},
        used,
        {"claudecode/toolUseId": 7},
        hooked_call(home, "/"),
        hooked_call(home, depot.path / "deleted"),
        hooked_call(home, depot.path, "mcp__another__callers"),
        {"x-codex-turn-metadata": {"workspaces": {str(shop.path): {}, str(depot.path): {}}}},
    ):
        folder, remark = locate(home, str(shop.path), meta)
        assert folder == str(shop.path) and remark.startswith(f"This is about {folder}. If you work elsewhere")


def test_a_server_that_was_pointed_at_another_repository_keeps_to_its_worktrees(home, shop, depot, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(depot.path))
    shop.git("worktree", "add", side := shop.path.parent.parent / "side")
    for folder, expected in ((depot.path, shop.path), (side, side)):
        for meta in (hooked_call(home, folder), {"x-codex-turn-metadata": {"workspaces": {str(folder): {}}}}):
            found = locate(home, str(shop.path), meta)
            assert found.folder == str(expected) and str(expected) in found.remark


def test_in_a_repository_with_worktrees_an_agent_that_stays_is_told_which_one_it_is_in(home, shop):
    shop.git("worktree", "add", side := shop.path.parent.parent / "side")
    for start in (shop.path, side):
        assert locate(home, str(start), hooked_call(home, start)).remark.startswith(f"This is about {start}. If")


def test_an_agent_is_followed_after_it_removes_the_worktree_that_it_started_in(home, shop):
    assert locate(home, str(shop.path / ".claude/worktrees/gone"), hooked_call(home, shop.path)).folder == str(
        shop.path
    )


def test_conversations_whose_calls_have_the_same_id_keep_their_own_folders(home, shop, depot, monkeypatch):
    folders = {"first": str(shop.path), "second": str(depot.path)}
    calls = {name: hooked_call(home, folder, session=name, call_id="call_0") for name, folder in folders.items()}
    for name, meta in calls.items():
        monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", name)
        assert locate(home, str(shop.path), meta).folder == folders[name]


def test_a_call_that_never_came_is_forgotten_after_a_day(home, shop, monkeypatch):
    hooked_call(home, shop.path)
    delete_old_files(home)
    assert len(os.listdir(f"{home}/calls")) == 1
    later = time.time() + 90_000
    monkeypatch.setattr(time, "time", lambda: later)
    delete_old_files(home)
    assert os.listdir(f"{home}/calls") == []


def test_without_a_hook_only_an_unanswered_call_in_a_transcript_counts(home, shop, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "RECORDED_CALL_SECONDS", 0)
    shop.git("worktree", "add", side := shop.path / ".claude/worktrees/side")
    transcript = tmp_path / "claude/projects" / re.sub(r"\W|_", "-", str(side)) / "session.jsonl"
    transcript.parent.mkdir(parents=True)
    call = {"type": "assistant", "cwd": str(side), "message": {"content": [{"type": "tool_use", "id": "call_0"}]}}
    result = {"type": "user", "cwd": str(side), "message": {"content": [{"tool_use_id": "call_0"}]}}
    for records, expected in (([call], side), ([call, result], shop.path), ([call, result, call], side)):
        transcript.write_text("".join(json.dumps(record) + "\n" for record in records) + '{"id": "call_0", "half')
        assert locate(home, str(shop.path), {"claudecode/toolUseId": "call_0"}).folder == str(expected)
