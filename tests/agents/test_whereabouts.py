"""Which checkout a tool call is about, in the cases that the tests with the real agents leave out."""

import itertools
import types

import pytest
from anchorline.cli.agents.conversation import respond
from anchorline.cli.agents.events import HookEvent
from anchorline.cli.agents.whereabouts import locate

NUMBERS = itertools.count()


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    return str(tmp_path / "home")


@pytest.fixture
def shop(make_repo):
    return make_repo("work/shop", {"src/till.py": ""})


@pytest.fixture
def depot(make_repo):
    return make_repo("work/depot", {"stock.py": ""})


def hooked_call(home, folder, tool="mcp__anchorline__callers"):
    """Run the hook before a call of Claude Code's, and return that call's `_meta`."""
    payload = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(folder), "tool_name": tool}
    client, call_id = types.SimpleNamespace(settings=types.SimpleNamespace(home=home)), f"../toolu_{next(NUMBERS)}"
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
