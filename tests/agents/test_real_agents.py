"""The real Claude Code and Codex with Anchorline's tools and hooks, against a scripted model."""

import itertools
import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from agent_harness import Sandbox
from harness import until
from model_stand_in import Call

TILL = "def total(rows):\n    return sum(rows) * 100\n"
NOTE = "`total` multiplies by 100, since the bank wants cents"
OUTDATED = "The code of these changed in this turn"
ALLOWED = "--allowedTools=Agent,Bash,Edit,EnterWorktree,ExitWorktree,mcp__anchorline,mcp__plugin_anchorline_anchorline"
# It stands for the approval that a person gives with /hooks.
HOOKS_APPROVED = "--dangerously-bypass-hook-trust"
NO_HOOKS = '--settings={"disableAllHooks": true}'
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    with closing(patient_sandbox(tmp_path_factory.mktemp("agents"))) as made:
        made("/", "setup", "claude")
        made("/", "setup", "codex")
        lift_timeouts(made.user_home / ".claude/settings.json", made.user_home / ".codex/hooks.json")
        made("/", "run", "list")  # This starts the server.
        yield made


@pytest.fixture
def shop(make_repo):
    return make_repo(f"shop{next(NUMBERS)}", {"till.py": TILL})


@pytest.fixture
def note(sandbox, shop):
    return sandbox(shop, "note", "add", NOTE, "--on", "total", "--json").json["id"]


def patient_sandbox(folder):
    """Return a sandbox whose hooks have a minute, so that no test depends on how busy the machine is."""
    made, startup = Sandbox(folder), folder / "startup"
    startup.mkdir()
    (startup / "sitecustomize.py").write_text(
        "from anchorline.core import limits\nlimits.HOOK_SECONDS = limits.RECORDED_CALL_SECONDS = 60\n"
    )
    made.environment |= {"PYTHONPATH": str(startup), "ANCHORLINE_INDEX_TRANSCRIPTS": "false"}
    return made


def lift_timeouts(*files):
    for file in files:
        file.write_text(file.read_text().replace('"timeout": 2', '"timeout": 60'))


def script(sandbox, *steps, about="Go on"):
    return sandbox.model.script(f"{about} ({next(NUMBERS)})", *steps)


def tool(name, server="anchorline", **arguments):
    return Call(f"mcp__{server}__{name}", arguments)


def add_caller(name):
    return Call("Bash", {"command": f"echo 'def {name}(): total([])' >> till.py"})


def claude_edits(shop):
    file = str(shop.path / "till.py")
    return Call("Read", {"file_path": file}), Call("Edit", {"file_path": file, "old_string": "100", "new_string": "7"})


def codex_calls(name, arguments):
    return Call("exec", f"text(await tools.{name}({json.dumps(arguments)}))")


def codex_edits(old=100, new=7):
    lines = [f"-    return sum(rows) * {old}", f"+    return sum(rows) * {new}"]
    return codex_calls(
        "apply_patch", "\n".join(["*** Begin Patch", "*** Update File: till.py", "@@", *lines, "*** End Patch"])
    )


def notes_in(sandbox, folder):
    return {note["text"]: note["state"] for note in sandbox(folder, "note", "list", "--json").json["notes"]}


def test_an_agent_has_only_loopback_and_none_of_our_variables(sandbox, repo, monkeypatch):
    monkeypatch.setenv("OF_THE_DEVELOPER", "1")
    look = Call("Bash", {"command": "cat /proc/net/route; env"})
    prompt = sandbox.model.script("Look around", look, "Done.")
    assert sandbox.claude(repo, "-p", prompt, "--allowedTools", "Bash").out == "Done.\n"
    routes = [line for line in look.result.splitlines() if "\t" in line]
    assert [line.split()[0] for line in routes] == ["Iface"]
    assert f"HOME={sandbox.user_home}" in look.result
    assert "OF_THE_DEVELOPER" not in look.result


def test_tools_follow_claude_into_a_worktree_back_and_to_another_repository(sandbox, shop, make_repo):
    depot = make_repo(f"depot{next(NUMBERS)}", {"stock.py": "def total(): ...\ndef count(): total()\n"})
    inside, back, elsewhere = (tool("callers", symbol="total") for _ in range(3))
    prompt = script(
        sandbox,
        *(Call("EnterWorktree", {"name": "side"}), add_caller("refund"), inside),
        tool("add_note", text="Refunds take a fortnight", on=["refund"]),
        *(Call("ExitWorktree", {"action": "keep"}), back),
        *(
            Call("Bash", {"command": f"cd {depot.path}"}),
            elsewhere,
            tool("add_note", text="Stock is counted daily"),
        ),
        "Done.",
    )
    assert sandbox.claude(shop, "-p", prompt, ALLOWED, f"--add-dir={depot.path}").out == "Done.\n"
    side = shop.path / ".claude/worktrees/side"
    assert "till.py: refund:3" in inside.result and f"This is about {side}, where you are now." in inside.result
    assert "Exact." in back.result and "refund" not in back.result and f"This is about {shop.path}." in back.result
    assert "stock.py: count:2" in elsewhere.result
    assert notes_in(sandbox, side)["Refunds take a fortnight"] == "fresh"
    assert list(notes_in(sandbox, depot)) == ["Stock is counted daily"]


@pytest.mark.parametrize("only", ["--no-session-persistence", NO_HOOKS], ids=["hooks", "transcripts"])
def test_parallel_subagents_are_answered_about_their_own_worktrees(sandbox, shop, only):
    asked = {name: tool("callers", symbol="total") for name in ("refund", "rebate", "parent")}
    edits = {name: add_caller(name) for name in ("refund", "rebate")}

    def ask_together(name):
        until(lambda: all(edit.result is not None for edit in edits.values()))
        return asked[name]

    briefs = [script(sandbox, edits[name], lambda name=name: ask_together(name), "Added.") for name in edits]
    options = {"description": "Add a caller", "isolation": "worktree", "run_in_background": False}
    subagents = [Call("Agent", {"prompt": brief} | options) for brief in briefs]
    sandbox.claude(shop, "-p", script(sandbox, subagents, asked["parent"], "Done."), ALLOWED, only)
    found = {name: [caller for caller in edits if f"{caller}:3" in call.result] for name, call in asked.items()}
    assert found == {"refund": ["refund"], "rebate": ["rebate"], "parent": []}


def test_without_hooks_tools_follow_claude_by_its_transcript(sandbox, shop):
    inside, back = (tool("callers", symbol="total") for _ in range(2))
    enter, leave = Call("EnterWorktree", {"name": "side"}), Call("ExitWorktree", {"action": "keep"})
    prompt = script(sandbox, enter, add_caller("refund"), inside, leave, back, "Done.")
    sandbox.claude(shop, "-p", prompt, ALLOWED, NO_HOOKS)
    assert "refund:3" in inside.result
    assert "Exact." in back.result and "refund" not in back.result


def test_with_no_transcript_either_an_answer_names_its_checkout_and_the_agent_can_give_another(sandbox, shop):
    unplaced = tool("callers", symbol="total")
    placed = tool("callers", symbol="total", checkout=str(shop.path / ".claude/worktrees/side"))
    prompt = script(sandbox, Call("EnterWorktree", {"name": "side"}), add_caller("refund"), unplaced, placed, "Done.")
    with sandbox.variables(PYTHONPATH=""):  # No call will be recorded, so do not wait a minute for it.
        sandbox.claude(shop, "-p", prompt, ALLOWED, NO_HOOKS, "--no-session-persistence")
    assert f"This is about {shop.path}. If you work elsewhere, give that path as `checkout`." in unplaced.result
    assert "refund:3" in placed.result and "This is about" not in placed.result


def test_the_plugins_follow_their_agents_with_a_team_server(tmp_path, shop):
    shop, plugins = shop.clone(tmp_path / "clone"), tmp_path / "marketplace"
    for part in (".agents", ".claude-plugin", "plugins"):
        shutil.copytree(Path(__file__).parents[2] / part, plugins / part)
    lift_timeouts(*plugins.glob("plugins/*/hooks/hooks.json"))
    with closing(patient_sandbox(tmp_path / "machine")) as machine:
        # One server is both the team's and this machine's, which describes checkouts to it.
        server = machine.start("/", "serve", "--port", "0", "--json")
        url = json.loads(server.stdout.readline())["url"]
        token = machine("/", "token", "create", "ada", "--role", "admin").out.strip()
        with machine.variables(ANCHORLINE_URL=url, ANCHORLINE_TOKEN=token):
            machine(shop, "index")
            for agent, install in ((machine.claude, "install"), (machine.codex, "add")):
                agent(shop, "plugin", "marketplace", "add", plugins)
                agent(shop, "plugin", install, "anchorline@anchorline")
            by_claude = tool("callers", "plugin_anchorline_anchorline", symbol="total")
            prompt = script(machine, Call("EnterWorktree", {"name": "side"}), add_caller("refund"), by_claude, "Done.")
            machine.claude(shop, "-p", prompt, ALLOWED)
            by_codex = codex_calls("mcp__anchorline__callers", {"symbol": "total"})
            machine.codex(shop, "exec", "--cd", ".claude/worktrees/side", script(machine, by_codex, "Done."))
    machine.finish(server)
    assert "refund:3" in by_claude.result and "refund:3" in by_codex.result


@pytest.mark.parametrize(
    ("options", "variables"),
    [
        (["-p"], {}),
        (["-p", "--output-format=json"], {}),
        # As the Agent SDK starts it.
        (
            ["--output-format=stream-json", "--verbose", "--input-format=stream-json"],
            {"CLAUDE_CODE_ENTRYPOINT": "sdk-ts"},
        ),
    ],
    ids=["text", "json", "sdk"],
)
def test_a_script_gets_claudes_own_answer_and_claude_hears_of_the_note_before(sandbox, shop, note, options, variables):
    prompt = script(sandbox, *claude_edits(shop), "The answer.")
    message = json.dumps({"type": "user", "message": {"role": "user", "content": prompt}})
    with sandbox.variables(**variables):
        out = sandbox.claude(shop, *options, ALLOWED, stdin=f"{message if variables else prompt}\n").out
    last = out.splitlines()[-1]
    assert (last if options == ["-p"] else json.loads(last)["result"]) == "The answer."
    assert OUTDATED not in out
    heard = sandbox.model.heard(prompt)
    assert "The answer." not in heard
    assert note in heard.partition(OUTDATED)[2]


def test_a_script_gets_codexs_own_answer_and_codex_can_review_the_note(sandbox, shop, note):
    review = codex_calls("mcp__anchorline__review_note", {"id": note, "action": "edit", "text": "It is by 7"})
    prompt = script(sandbox, codex_edits(), review, "The answer.")
    run = ["exec", HOOKS_APPROVED, "--sandbox=workspace-write"]
    assert sandbox.codex(shop, *run, prompt).out == "The answer.\n"
    assert note in sandbox.model.heard(prompt).partition(OUTDATED)[2]
    assert notes_in(sandbox, shop) == {"It is by 7": "fresh"}
    assert f"This is about {shop.path}." in review.result
    # No hook sees this edit before the turn ends.
    unseen = codex_calls("exec_command", {"cmd": "sed -i s/7/8/ till.py"})
    assert sandbox.codex(shop, *run, "--ephemeral", script(sandbox, unseen, "Another.")).out == "Another.\n"
    assert notes_in(sandbox, shop) == {"It is by 7": "changed"}


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_at_a_terminal_each_moment_has_its_notes_and_the_turn_ends_with_a_reminder(sandbox, shop, note, agent):
    recalled = sandbox(shop, "note", "add", "Refunds are approved by the night manager", "--json").json["id"]
    sandbox(shop, "recall", "refunds")
    if agent == "claude":
        steps, options = claude_edits(shop), [ALLOWED, "--permission-mode=default"]
    else:
        steps, options = (codex_calls("exec_command", {"cmd": "cat till.py"}), codex_edits()), [HOOKS_APPROVED]
    prompt = script(sandbox, *steps, "The answer.", "Reviewed.", about="Who approves refunds?")
    with sandbox.at_terminal(agent, shop, *options, prompt):
        until(lambda: sandbox.model.has_finished(prompt))
    before, _, after = sandbox.model.heard(prompt).partition("The answer.")
    assert "The index, memory.md:" in before
    assert recalled in before.partition("These may bear on the request:")[2]
    assert note in before.partition("Notes on this code:")[2]
    assert OUTDATED not in before and note in after.partition(OUTDATED)[2]
