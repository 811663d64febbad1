"""Programs that follow a release's user docs keep working."""

import re

import httpx
import pytest
from anchorline.api.mcp import tools
from anchorline.cli.command import argument
from anchorline.cli.commands import every_command
from anchorline.client import Client
from anchorline.core.settings import SETTINGS
from compatibility import surface
from compatibility.surface import broken_promises, current_surface, read_snapshot, record, shown_words, snake_case


def test_nothing_public_is_gone_or_newly_required():
    assert broken_promises(read_snapshot(), current_surface()) == []


def test_everything_that_the_docs_show_is_recorded():
    recorded = read_snapshot()
    missing = [thing for thing, facts in current_surface().items() if thing not in recorded or facts - recorded[thing]]
    assert missing == [], "Run tests/compatibility/surface.py."


def unshown_names(recorded):
    """Return the recorded fields, arguments and members that no user page shows."""
    # docs/bot.md leaves the action's inputs to action.yml.
    shown = shown_words() | set(re.findall(r"^  (\w+):", (surface.ROOT / "action.yml").read_text("utf-8"), re.M))
    unshown = set()
    for thing, facts in recorded.items():
        for name in (fact.split()[1].rstrip(":") for fact in facts):
            is_known = name.startswith(("argument-", "application/")) or name in ("FROM", "*", "**")
            words = re.findall(r"\w+", name)
            if not is_known and not all({word, snake_case(word), word.removesuffix("_")} & shown for word in words):
                unshown.add(f"{thing}: {name}")
    return sorted(unshown)


def test_nothing_is_recorded_that_the_docs_do_not_show():
    assert unshown_names(read_snapshot()) == []
    assert unshown_names({"python Client": {"has callers", "has _exchange"}}) == ["python Client: _exchange"]


def test_the_documented_metrics_are_served(served_cli):
    served = httpx.get(f"{served_cli.url}/metrics", headers={"Authorization": f"Bearer {served_cli.token}"}).text
    missing = {name for name in surface.documented_metrics() if f"# TYPE {name} " not in served}
    assert missing == {"anchorline_workers", "anchorline_redis_up"}  # These exist only with Redis.


def test_commands_exit_with_the_documented_statuses(served_cli, make_repo, tmp_path):
    repo = make_repo("statuses", {"till.py": "def total():\n    return 1\n"})
    (bad_rows := tmp_path / "rows.jsonl").write_text('{"text": "A good row"}\n{"kind": "fact"}\n')

    def status(*arguments, stdin=""):
        return served_cli(repo, *arguments, ok=None, stdin=stdin).status

    assert status("note", "add", "It returns 1", "--on", "total") == 0
    assert status("check") == 0
    repo.write({"till.py": "def total():\n    return 2\n"})
    assert status("check") == 3
    assert status("check", "--exit-zero") == 0
    assert status("callers", "no_such_symbol") == 1
    assert status("note", "add", "<private>Nothing else</private>") == 1
    assert status("import", bad_rows) == 1
    assert status("sync", "mistyped", "--folder", tmp_path) == 1
    assert status("callers", "total", "--no-such-flag") == 2
    assert status("hook", "claude", stdin="not JSON") == 0


def test_commands_print_the_documented_json_fields(served_cli, make_repo):
    repo = make_repo("fields", {"till.py": "def total():\n    return 1\n\ndef settle():\n    return total()\n"})

    def answer(*arguments):
        return served_cli(repo, *arguments, "--json").json

    assert answer("note", "add", "The `total` is in cents").keys() >= {"id", "outcome", "reason", "similar"}
    callers = answer("callers", "total")
    assert callers.keys() >= {"exact", "caveats", "next_offset"} and callers["basis"]["commit"] == repo.head
    assert callers["callers"][0].keys() >= {"path", "line", "via", "certain", "through", "source"}
    search = answer("search", "total")
    assert search.keys() >= {"coverage", "next_offset"} and "more_notes" in search["results"][0]
    assert answer("recall", "is the total in cents").keys() >= {"answerable", "detail", "window"}
    assert answer("ask", "is the total in cents").keys() >= {"status", "detail", "warnings"}
    assert answer("cypher", "MATCH (file:File) RETURN file.path").keys() >= {"columns", "rows", "basis"}
    exported = {"caller_path", "caller_name", "line", "callee_name", "callee_path", "callee_line", "source", "kind"}
    assert served_cli(repo, "export", "calls").json.keys() >= exported


def test_breaking_the_product_is_noticed(monkeypatch):
    before = current_surface()
    document = surface.openapi_document.__wrapped__()
    schemas = document["components"]["schemas"]
    del document["paths"]["/v1/vote"]
    del schemas["UploadAnswer"]["properties"]["upload"]
    schemas["RecallRequest"]["required"].append("budget")
    monkeypatch.setattr(surface, "openapi_document", lambda: document)
    monkeypatch.setattr(tools, "TOOLS", {name: tool for name, tool in tools.TOOLS.items() if name != "history"})
    monkeypatch.setattr(surface, "list_tools", tools.list_tools.__wrapped__)
    backup = every_command()["backup"]
    kept = [(names, options) for names, options in backup.arguments if names != ("--no-key",)]
    monkeypatch.setattr(backup, "arguments", [*kept, argument("--to", required=True)])
    # Copies, because a deleted item comes back at the end, and the reference pages follow that order.
    monkeypatch.setattr(surface, "SETTINGS", {name: row for name, row in SETTINGS.items() if name != "proxies"})
    monkeypatch.setattr(Client, "whoami", lambda self, *, name: None)

    assert set(broken_promises(before, current_surface())) >= {
        "route POST /v1/vote is gone",
        "route POST /v1/uploads no longer gives upload: string",
        "route POST /v1/recall now needs budget",
        "tool history is gone",
        "command backup no longer takes --no-key",
        "command backup now needs --to",
        "settings no longer takes ANCHORLINE_PROXIES",
        "python Client.whoami now needs name",
    }


@pytest.mark.parametrize(
    ("now", "allowed"),
    [
        ({"takes a: string", "takes b: string"}, True),
        ({"needs a: string", "needs a: integer", "takes b: string", "takes c: string"}, True),
        ({"needs a: integer", "takes b: string"}, False),
        ({"needs a: string", "needs b: string"}, False),
        ({"needs a: string", "takes b: string", "needs c: string"}, False),
        ({"needs a: string"}, False),
    ],
)
def test_recording_only_adds(tmp_path, now, allowed):
    file, before = tmp_path / "surface.txt", {"tool t": {"needs a: string", "takes b: string"}}
    file.touch()
    assert record(before, file) == []
    assert (record({"tool t": now, "tool new": {"needs x"}}, file) == []) == allowed
    assert read_snapshot(file) == ({"tool t": before["tool t"] | now, "tool new": {"needs x"}} if allowed else before)
