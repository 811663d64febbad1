"""The code that `setup` gives pi, OpenCode and Hermes, called as they call it, with a hook that echoes each event."""

import json
import runpy
import subprocess
import sys
import types

import pytest
from anchorline.cli.agents.events import HookEvent
from anchorline.cli.agents.installing import plan, write
from anchorline.cli.agents.targets import AGENTS, Launch

ECHO = """event=$(cat); printf '%s\\n' "$event" >> "$0.log"
name=${event#*\\"hook_event_name\\":}; printf '{"reason": %s}' "${name%%,*}"
"""
PI = """
const on = {};
(await import(process.argv[1])).default({ on: (name, handler) => (on[name] = handler) });
const pi = { cwd: "/", mode: "tui", sessionManager: { getSessionId: () => "s", getSessionFile: () => undefined } };
const bash = { toolName: "bash", input: { command: "ls" }, content: [], structuredContent: { exit_code: 0 } };
const settled = { entries: [], outcome: "completed" };
on.input({ text: "/review till", source: "interactive" });
const results = [await on.before_agent_start({ prompt: "Never skip a line of till" }, pi)];
on.input({ text: "Never stop", source: "extension" });
await on.before_agent_start({ prompt: "Never stop" }, pi);
results.push(
  await on.tool_result(bash, pi),
  await on.tool_result({ ...bash, parentToolCallId: "1" }, pi),
  await on.tool_result({ toolName: "codemode", content: [] }, pi),
  await on.agent_before_settle(settled, pi),
);
await on.agent_before_settle(settled, { ...pi, mode: "print" });
await on.agent_before_settle({ ...settled, outcome: "error" }, pi);
console.log(JSON.stringify(results));
"""
OPENCODE = """
const permission = [{ permission: "question", action: "deny" }];
const known = { main: {}, child: { parentID: "main" }, run: { permission } };
const followUps = [];
const promptAsync = async (call) => followUps.push(call);
let info = { finish: "stop" };
const messages = async () => ({ data: [{ info }] });
const session = { get: async ({ path }) => ({ data: known[path.id] }), promptAsync, messages };
const on = await (await import(process.argv[1])).Anchorline({ client: { session }, directory: "/" });
const notify = (type, sessionID) => on.event({ event: { type, properties: { sessionID } } });
async function prompt(sessionID, text) {
  const parts = [{ id: "prt_1", type: "text", text }, { id: "prt_2", type: "text", text: "A file", synthetic: true }];
  await on["chat.message"]({ sessionID }, { message: { id: "msg_1", agent: "plan", model: { modelID: "m" } }, parts });
  return parts.slice(2);
}
const added = [await prompt("main", "Go on"), await prompt("child", "Look")];
const read = { output: "Lines" };
await on["tool.execute.after"]({ tool: "read", sessionID: "child", args: { filePath: "/till.py" } }, read);
for (const id of ["child", "main", "main"]) await notify("session.idle", id);
await on["command.execute.before"]({ sessionID: "main" });
await prompt("main", "Never skip a line");
info = { finish: "tool-calls" };
await notify("session.idle", "main");
info = { finish: "stop" };
await prompt("run", "Answer");
await notify("session.idle", "run");
await on.dispose();
console.log(JSON.stringify([added, read.output, followUps]));
"""


@pytest.fixture
def installed(tmp_path):
    def install(agent, variable, name):
        (tmp_path / "echo").write_text(ECHO)
        launch = Launch(("sh", str(tmp_path / "echo")), {})
        write(plan(AGENTS[agent].files(launch, {variable: str(tmp_path)}), remove=False))
        return tmp_path / name

    return install


def run(script, module):
    module = module.rename(module.with_suffix(".mjs"))
    return json.loads(subprocess.check_output(["node", "--input-type=module", "--eval", script, module]))


def sent(folder, agent):
    return [HookEvent(agent, json.loads(line)) for line in (folder / "echo.log").read_text().splitlines()]


def may_continue(folder, agent):
    return [event.may_continue and not event.is_scripted() for event in sent(folder, agent) if event.moment == "stop"]


def test_pi_loses_nothing_and_continues_only_for_a_person(installed, tmp_path):
    prompt, bash, nested, outer, reminder = run(PI, installed("pi", "PI_CODING_AGENT_DIR", "extensions/anchorline.js"))
    assert prompt["message"]["content"] == "UserPromptSubmit"
    assert [event.typed for event in sent(tmp_path, "pi") if event.moment == "prompt"] == ["/review till", ""]
    assert bash == {"content": [{"type": "text", "text": "PostToolUse"}], "structuredContent": {"exit_code": 0}}
    assert (nested, outer) == (None, {"content": bash["content"]})
    assert (reminder["continue"], reminder["entries"][0]["content"]) == (True, "Stop")
    assert may_continue(tmp_path, "pi") == [True, False, False]


@pytest.mark.parametrize("interface", ["desktop", "cli"])
def test_opencode_follows_subagents_and_continues_only_for_a_person(installed, tmp_path, monkeypatch, interface):
    monkeypatch.setenv("OPENCODE_CLIENT", interface)
    added, read, follow_ups = run(OPENCODE, installed("opencode", "OPENCODE_CONFIG_DIR", "plugins/anchorline.js"))
    part = {"id": "prt_2n", "sessionID": "main", "messageID": "msg_1", "type": "text", "synthetic": True}
    assert added == [[part | {"text": "SessionStart\nUserPromptSubmit"}], []]
    assert read == "Lines\n\nPostToolUse"
    body = {"agent": "plan", "model": {"modelID": "m"}, "parts": [{"type": "text", "text": "Stop"}]}
    assert follow_ups[0] == {"path": {"id": "main"}, "body": body}
    assert may_continue(tmp_path, "opencode") == [interface == "desktop", False, False]
    events = sent(tmp_path, "opencode")
    assert [(event.moment, event.subagent, event.typed) for event in events if event.conversation == "main"] == [
        *(("start", "", ""), ("prompt", "", "Go on"), ("tool", "child", ""), ("stop", "", "")),
        *(("prompt", "", ""), ("stop", "", ""), ("end", "", "")),
    ]


@pytest.mark.parametrize(("options", "continues"), [(["chat"], True), (["chat", "-q", "Why?"], False)])
def test_hermes_continues_only_for_a_person(installed, tmp_path, monkeypatch, options, continues):
    monkeypatch.setattr(sys, "argv", ["hermes", *options])
    hooks = {}
    plugin = runpy.run_path(installed("hermes", "HERMES_HOME", "plugins/anchorline/__init__.py"))
    plugin["register"](types.SimpleNamespace(register_hook=hooks.__setitem__))
    assert hooks["pre_verify"](session_id="s") == {"action": "continue", "message": "Stop"}
    assert may_continue(tmp_path, "hermes") == [continues]
