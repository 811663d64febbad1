"""The command line, MCP, hooks and a remote client in a folder that holds several checkouts."""

import asyncio
import itertools
from pathlib import Path
from types import SimpleNamespace

import pytest
from anchorline.cli.agents.conversation import respond
from anchorline.cli.agents.events import HookEvent
from anchorline.client import Client
from anchorline.core import limits
from anchorline.core.errors import InvalidInput
from harness import Cli, Repo, until
from mcp import Client as McpClient
from mcp import StdioServerParameters

DATES = "def parse_date(text):\n    return text.split('-')\n\n\ndef main():\n    return parse_date('1-2')\n"
VIEWS = "def render(page):\n    return page * 2\n\n\ndef main():\n    return render('x')\n"
NUMBERS = itertools.count()


@pytest.fixture
def work(tmp_path):
    path = tmp_path / f"work{next(NUMBERS)}"
    lib, app = Repo.create(path / "lib"), Repo.create(path / "app")
    lib.commit({"dates.py": DATES, "README.md": "Call `parse_date` first.\n", "folder.txt": str(path)})
    app.commit({"views.py": VIEWS, "folder.txt": str(path)})
    return SimpleNamespace(path=path, lib=lib, app=app)


@pytest.fixture
def client(served_cli, work):
    return Client(work.path, home=served_cli.home)


def hook(client, event, conversation="talk", **fields):
    payload = {"hook_event_name": event, "session_id": f"{conversation}{client.checkout}", "cwd": client.checkout}
    replies = []
    respond(client, HookEvent("claude", payload | fields), replies.append, [])
    return replies[0]["hookSpecificOutput"]["additionalContext"] if replies else ""


def test_commands_report_on_each_checkout_and_their_exit_codes_combine(served_cli, client, work):
    Repo.create(work.path / "empty")
    indexed = served_cli(work.path, "index", "--json").json
    assert [(answer["path"], answer["commit"]) for answer in indexed["checkouts"]] == [
        ("app", work.app.head),
        ("lib", work.lib.head),
    ]
    client.note_add("It doubles the page", on=["render"])
    (work.path / "broken/.git").mkdir(parents=True)
    incomplete = served_cli(work.path, "check", ok=False)
    assert (incomplete.status, "broken is left out." in incomplete.err) == (1, True)

    work.app.write({"views.py": "def main():\n    pass\n"})
    work.lib.write({"dates.py": DATES.replace("parse_date", "read_date")})
    checked = served_cli(work.path, "check", "--json", ok=False)
    assert checked.status == 3
    assert [row["path"] for row in checked.json["stale"] + checked.json["documents"]] == [
        "app/views.py",
        "lib/README.md",
    ]
    fixed = served_cli(work.path, "drift", "--fix", "--json", ok=False)
    assert (fixed.status, [row["path"] for row in fixed.json["fixed"]]) == (1, ["lib/README.md"])
    assert (work.lib.path / "README.md").read_text() == "Call `read_date` first.\n"


def test_mcp_tools_work_across_the_checkouts(served_cli, work):
    program, *arguments = served_cli.command(work.path, "mcp")
    work.app.write({"more.py": "from views import render\n\nrender(1)\n"})

    async def talk():
        async with McpClient(StdioServerParameters(command=program, args=arguments, env=served_cli.environment)) as mcp:

            async def use(tool, **fields):
                return (await mcp.call_tool(tool, fields)).content[0].text

            assert "app/more.py: (top level):3" in await use("callers", symbol="render")
            assert "It could be: app/views.py:main, lib/dates.py:main" in await use("show", symbol="main")
            saved = await use("add_note", text="`parse_date` trusts the mainframe")
            assert "anchored to lib/dates.py:parse_date" in saved
            assert "fresh on lib/dates.py:parse_date" in await use("recall", query="what trusts the mainframe")
            found = await use("search", query="def main", regex=True)
            assert found.splitlines()[::2] == ["app/views.py", "lib/dates.py"]
            work.lib.git("worktree", "add", "--quiet", "--detach", str(work.path / "old"))
            note = saved.split()[2].rstrip(",")
            assert "`checkout=lib`, `checkout=old`" in await use("review_note", id=note, action="confirm")
            assert "fresh on dates.py" in await use("review_note", id=note, action="confirm", checkout="lib")

    asyncio.run(talk())


def test_hooks_follow_a_turn_through_every_checkout(client, work):
    (work.path / "broken/.git").mkdir(parents=True)
    dates, views = (client.note_add(f"Zebras rely on {name}", on=[name])["id"] for name in ("parse_date", "render"))
    both = client.note_add("They start alike", on=["app/views.py:main", "lib/dates.py:main"])["id"]
    assert "lib/dates.py:parse_date" in hook(client, "UserPromptSubmit", "asking", prompt="What do zebras rely on?")
    hook(client, "UserPromptSubmit", prompt="")
    read = hook(client, "PreToolUse", tool_name="Bash", tool_input={"command": "cat lib/dates.py app/views.py"})
    assert "fresh on lib/dates.py:parse_date" in read
    assert "fresh on app/views.py:render" in read

    hook(client, "PreToolUse", tool_name="Edit", tool_input={"file_path": "app/views.py"})
    work.app.write({"views.py": "def main():\n    return render('x')\n"})
    work.lib.write({"dates.py": ""})  # As by a command, of which the hook knows no file.
    stop = hook(client, "Stop")
    assert all(note in stop for note in (dates, views, both))
    # If the check of documents was too slow for that hook, a later one brings its result.
    reading = {"tool_name": "Read", "tool_input": {"file_path": "lib/dates.py"}}
    until(lambda: "lib/README.md:1" in stop + hook(client, "PreToolUse", **reading))

    client.note_add(f"Releases of {work.path.name} leave on Tuesdays")
    Repo.create(work.path / "empty")
    start = hook(client, "SessionStart", "next")
    assert start.count("Memory of default") == 1
    assert "gone on lib/dates.py:parse_date" in start
    assert "gone on app/views.py:render" in start
    assert len(start) <= 3 * limits.HOOK_TOKENS
    read = hook(client, "PreToolUse", "reading", tool_name="Read", tool_input={"file_path": "app/views.py"})
    assert "gone on lib/dates.py:main" in read


def test_among_many_checkouts_hooks_look_only_at_those_that_are_used(client, work, monkeypatch):
    monkeypatch.setattr(limits, "HOOK_CHECKOUTS", 1)
    note = Client(work.lib, home=client.settings.home).note_add("It is strict", on=["parse_date"])["id"]
    copies = lambda: set(Path(client.settings.home).rglob("HEAD"))  # noqa: E731
    assert (before := copies())
    hook(client, "SessionStart")
    hook(client, "UserPromptSubmit", prompt="Go on")
    assert note in hook(client, "PreToolUse", tool_name="Read", tool_input={"file_path": "lib/dates.py"})
    assert copies() == before


def test_a_remote_server_is_sent_each_checkout_with_its_edits(cli, served_cli, work):
    token = served_cli("/", "token", "create", work.path.name, "--role", "member", "--repo", "*", "--write", "*").out
    laptop = Cli(cli.home, ANCHORLINE_URL=served_cli.url, ANCHORLINE_TOKEN=served_cli.token)
    laptop(work.path, "index")
    Repo.create(work.path / "unknown").commit({"other.py": f"# {work.path}\n"})
    work.app.commit({"more.py": "from views import render\n\nrender(1)\n"})
    work.lib.write({"dates.py": DATES + "\n\ndef render_date():\n    pass\n"})
    laptop.environment["ANCHORLINE_TOKEN"] = token.strip()
    found = laptop(work.path, "grep", "render[_(][d1]", "--json")
    assert [match["path"] for match in found.json["matches"]] == ["app/more.py", "lib/dates.py"]
    assert "unknown is left out. The server does not know" in found.err
    note = laptop(work.path, "note", "add", "`render_date` is a draft", "--json").json
    assert [anchor["on"] for anchor in note["anchors"]] == ["lib/dates.py:render_date"]


def test_a_server_of_an_earlier_release_is_asked_as_from_outside(cli, work, monkeypatch):
    client = Client(work.path, home=cli.home, url="http://127.0.0.1:1")

    def refuse(operation, **fields):
        raise InvalidInput("The request is not valid: object contains unknown field `checkouts`.")

    monkeypatch.setattr(client, "call", refuse)
    assert client.where({}) == {"checkout": ""}
