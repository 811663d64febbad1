"""Transcripts hold all that the user said, and nothing that they did not. The histories here are invented."""

import json
import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from agent_harness import Sandbox
from anchorline.cli.transcripts.sending import send
from anchorline.cli.transcripts.sources import LineFile, transcripts_in, usual_files
from anchorline.core import limits
from anchorline.core.skipped import SkipLog
from anchorline.service.agents.corrections import correction_in
from model_stand_in import Call

COMMAND = (
    "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n<command-args>a < b</command-args>"
)
NOTICE = "<task-notification>\nNever use the old build.\n</task-notification>"
PATCH = json.dumps("*** Begin Patch\n*** Add File: tax.py\n+RATE = 1\n*** End Patch")
SUMMARY = "[CONTEXT COMPACTION — REFERENCE ONLY] They spoke of tax."


@pytest.fixture
def index(call, tmp_path):
    def run(records=None, file=tmp_path / "s.jsonl"):
        """Index a file, after writing the records to it. Return how many things were skipped for each reason."""
        if records:
            stamped = [{"timestamp": f"2026-03-01T09:00:{at:02}Z"} | record for at, record in enumerate(records)]
            file.write_text("".join(json.dumps(record) + "\n" for record in stamped))
        skipped = SkipLog()
        for transcript in transcripts_in(file):
            send(SimpleNamespace(call=call), transcript, True, skipped)
        return {group["reason"]: group["count"] for group in skipped.report()}

    return run


@pytest.fixture
def stored(call):
    def turns(name=None):
        name = name or call("conversation_list")["conversations"][0]["name"]
        found = call("get", id=name, around=limits.TURNS_AT_ONCE)["turns"]
        return [(turn["role"] + " failed" * turn["failed"], turn["text"]) for turn in found]

    return turns


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    with closing(Sandbox(tmp_path_factory.mktemp("agents"))) as made:
        yield made


def summary(call):
    (note,) = call("note_list", kind="document", tag="summary")["notes"]
    return note["text"].split("\n")[1:]


def claude(uuid, role, content, **more):
    return {"type": role, "uuid": uuid, "sessionId": "s", "message": {"content": content}} | more


def queued(uuid, prompt, **more):
    attachment = {"type": "queued_command", "prompt": prompt, "commandMode": "prompt"} | more
    return {"type": "attachment", "uuid": uuid, "sessionId": "s", "attachment": attachment}


def use(name, tool, **fields):
    return claude(f"{name} call", "assistant", [{"type": "tool_use", "id": name, "name": tool, "input": fields}])


def result(name, output, failed=False, **more):
    return claude(
        name, "user", [{"type": "tool_result", "tool_use_id": name, "content": output, "is_error": failed}], **more
    )


def texts(*words):
    return [{"type": "text", "text": text} for text in words]


def codex(*items):
    records = [item if "payload" in item else {"type": "response_item", "payload": item} for item in items]
    return [{"type": "session_meta", "payload": {"id": "s"}}, *records]


def prompt(*words):
    return {"type": "message", "role": "user", "content": texts(*words)}


def script(name, source, status, *printed, steps=()):
    output = texts(f"Script {status}\nWall time 0.1 seconds\nOutput:\n", *printed)
    return [
        {"type": "custom_tool_call", "name": "exec", "call_id": name, "input": source},
        *({"type": "event_msg", "payload": {"type": "item_completed", "item": step}} for step in steps),
        {"type": "custom_tool_call_output", "call_id": name, "output": output},
    ]


def ran(number):
    return {"type": "CommandExecution", "id": f"exec-{number}", "command": ["sh", "-c", f"make {number}"]}


def test_what_the_real_claude_code_writes(sandbox, repo, index, stored, call):
    (commands := sandbox.user_home / ".claude/commands").mkdir(parents=True)
    (commands / "fix.md").write_text("Always be brief. Mend $ARGUMENTS")
    streams = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
    with sandbox.start_agent("claude", repo, "-p", *streams, "--allowedTools", "Bash") as agent:

        def type_in(text):
            print(
                json.dumps({"type": "user", "message": {"role": "user", "content": text}}), file=agent.stdin, flush=True
            )

        def wait_for(words):
            for _ in range(600):
                if any(words in file.read_text() for file in sandbox.user_home.glob(".claude/projects/*/*.jsonl")):
                    return
                time.sleep(0.05)
            raise TimeoutError(f"Claude Code did not queue {words!r}.")

        def interrupted():
            type_in("and keep the cents")
            wait_for("and keep the cents")
            return Call("Bash", {"command": "true", "run_in_background": True})

        def notified():
            wait_for("<task-notification>")
            return Call("Bash", {"command": "exit 3"})

        sandbox.model.script("the rounding", interrupted, notified, "Fixed.")
        try:
            for text in ("/fix the rounding", NOTICE):
                type_in(text)
                next(line for line in agent.stdout if json.loads(line)["type"] == "result")
            agent.communicate(timeout=60)
        finally:
            agent.kill()
    index(file=next(sandbox.user_home.glob(".claude/projects/*/*.jsonl")))
    turns = stored()
    assert [text for role, text in turns if role == "user"] == ["/fix the rounding", "and keep the cents", NOTICE]
    assert [text[:19] for role, text in turns if role == "system"] == ["<task-notification>"]
    assert [role for role, _ in turns if "tool" in role] == ["tool", "tool failed"]


def test_what_the_real_codex_writes(sandbox, repo, index, stored, call):
    (skill := sandbox.user_home / ".agents/skills/tidy").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: tidy\ndescription: Tidy up\n---\nNever leave a mess.")
    quiet = Call("exec", 'await tools.exec_command({cmd: "echo no rule; exit 2"})')
    both = Call("exec", f'await tools.apply_patch({PATCH}); await tools.exec_command({{cmd: "cat tax.py"}})')
    asked, typed = sandbox.model.script("Use $tidy here", quiet, both, "Done."), "<skill>is this a tag?</skill>"
    sandbox.codex(repo, "exec", "--dangerously-bypass-approvals-and-sandbox", asked)
    sandbox.codex(repo, "exec", "resume", "--last", sandbox.model.script(typed, "It is."))
    assert "Never leave a mess." in sandbox.model.heard(asked)
    index(file=next(sandbox.user_home.glob(".codex/sessions/**/*.jsonl")))
    assert [(role, text.split("\n→ ")[0]) for role, text in stored()] == [
        ("user", asked),
        ("tool failed", "exec_command: echo no rule; exit 2"),
        ("tool", f"apply_patch: {repo.path}/tax.py"),
        ("tool", "exec_command: cat tax.py"),
        ("assistant", "Done."),
        ("user", typed),
        ("assistant", "It is."),
    ]
    assert summary(call) == [f"Asked: {asked}", f"Asked: {typed}", f"Edited: {repo.path}/tax.py", "Last answer: It is."]


def test_claude_codes_other_ways_for_a_user_to_speak(index, stored):
    refusal = "The user doesn't want to proceed with this tool use. To go on, the user said:\nUse a branch."
    typed = {"origin": {"kind": "human"}, "promptSource": "typed"}
    remark = {"annotations": {"Which?": {"notes": "But in red"}}}
    skipped = index(
        [
            claude("1", "user", "<command-name>/clear</command-name>\n<command-args></command-args>"),
            claude("2", "user", texts("<ide_opened_file>a.py</ide_opened_file>", "Ship it"), **typed),
            use("t1", "Bash", command="git push"),
            claude("3", "user", "Look at the tests", isSidechain=True),
            queued("4", [{"type": "image"}, *texts("Not yet")]),
            queued("5", NOTICE),
            result("t1", refusal, failed=True),
            use("t2", "AskUserQuestion", query="Which?"),
            result("t2", "Answered", toolUseResult={"answers": {"Which?": "The short one"}} | remark),
            claude("6", "user", texts("[Request interrupted by user]")),
            claude("7", "user", "<bash-input>ls</bash-input>"),
            claude("8", "user", "Your build is done", promptSource="system"),
            claude("9", "user", "<system-reminder>Plan mode</system-reminder>\n<my-tag>Mine</my-tag>", **typed),
            claude("10", "user", '<pasted_content id="3d">\nA log\n</pasted_content id="3d">\nWhy?', **typed),
        ]
    )
    assert stored("claude:s") == [
        ("user", "Ship it"),
        ("user", "Not yet"),
        ("system", NOTICE),
        ("tool failed", f"Bash: git push\n→ {refusal}"),
        ("user", "Use a branch."),
        ("tool", "AskUserQuestion: Which?\n→ Answered"),
        ("user", "The short one\nBut in red"),
        ("user", "!ls"),
        ("system", "Your build is done"),
        ("user", "<my-tag>Mine</my-tag>"),
        ("user", "A log\nWhy?"),
    ]
    assert skipped == {
        "commands with no arguments, such as /clear": 1,
        "context that the agent or a hook added": 3,
        "images and attachments": 1,
    }


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        (COMMAND, "/fix a < b"),
        ('<skill name="tidy" location="/s">\nNever leave a mess.\n</skill>\n\nthe till', "/skill:tidy the till"),
        ("# Context from my IDE setup:\nNever mind a.py\nAlways open.\n## My request for Codex:\nSort it", "Sort it"),
        ('<send_user_message_question_reply>[{"answer": "Blue"}]</send_user_message_question_reply>', "Blue"),
        (
            '[IMPORTANT: The user has invoked the "tidy" skill.]\nNever leave a mess.\n'
            "The user has provided the following instruction alongside the skill invocation: the till",
            "/tidy the till",
        ),
        ("[The user attached an image. It says:\nNever park here.]\n[Look with image_url: a.png]\n\nMay I?", "May I?"),
        ("Strip <system-reminder>this</system-reminder> from the logs", None),
        ("It prints:\n```\n<environment_context>x</environment_context>\n" + NOTICE + "\n```", None),
        ("<command-name>/fix</command-name> shows up in <b>", None),
        ("<turn_aborted> is in my log", None),
        ("<turn_aborted>Stopped.</turn_aborted> is in my log", None),
        ("<command-line> is the tag that breaks", None),
        ("# AGENTS.md instructions are too long", None),
        ("[Request interrupted by user] keeps showing up", None),
    ],
)
def test_a_prompt_is_stored_as_it_was_typed_and_only_that_may_become_a_rule(index, stored, written, typed):
    index(codex(prompt(written)))
    assert stored() == [("user", typed or written)]
    assert correction_in(written) == ""


def test_codex_without_marks_or_recorded_steps(index, stored, call):
    instructions = "# AGENTS.md instructions for /srv\n<INSTRUCTIONS>Be kind.</INSTRUCTIONS>"
    failure = json.dumps({"exit_code": 2, "output": "no rule"})
    skipped = index(
        codex(
            prompt("<recommended_plugins>None</recommended_plugins>", instructions),
            prompt("Fix the tax"),
            prompt("<skill>\n<name>tidy</name>\nNever leave a mess.\n</skill>"),
            *script(
                "a", f"await tools.apply_patch({PATCH}); tools.exec_command({{cmd: 'make'}})", "completed", failure
            ),
            *script("b", "text(await tools.mcp__anchorline__recall({}))", "completed", "A stored note"),
            *script("c", "nonsense", "failed", "Not defined"),
            *script("d", 'tools.exec_command({cmd: "make 1"})', "running with cell ID 1"),
            {"type": "event_msg", "payload": {"type": "item_completed", "item": ran(1) | {"exit_code": 1}}},
            prompt("<turn_aborted>Stopped.</turn_aborted>"),
        )
    )
    assert stored() == [
        ("user", "Fix the tax"),
        ("tool", "apply_patch: tax.py"),
        ("tool failed", "exec_command: make\n→ no rule"),
        ("tool failed", "exec: nonsense\n→ Not defined"),
        ("tool", "exec_command: make 1\n→ (still running)"),
        ("tool failed", "exec_command: make 1"),
        ("system", "<turn_aborted>Stopped.</turn_aborted>"),
    ]
    assert summary(call) == ["Asked: Fix the tax", "Edited: tax.py"]
    assert skipped["calls of Anchorline's own tools"] == 1


def test_codexs_commands_and_questions(index, stored):
    def event(**item):
        return {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}

    goal = '<codex_internal_context source="user_goal">\nUser set the goal: "Pass \\"tax\\""\n</codex_internal_context>'
    shell = "<user_shell_command>\n<command>\nls\n</command>\n<result>a.py</result>\n</user_shell_command>"
    init = (
        "Generate a file named AGENTS.md that serves as a contributor guide for this repository.\n"
        "Agent-Specific Instructions."
    )
    answers = json.dumps({"answers": {"colour": {"answers": ["Red", "user_note: a dark one"]}}})
    index(
        codex(
            *map(prompt, (goal, shell, init)),
            event(type="EnteredReviewMode", target={"type": "custom", "instructions": "the rounding"}),
            {"type": "function_call", "name": "request_user_input", "call_id": "q", "arguments": "Which?"},
            {"type": "function_call_output", "call_id": "q", "output": answers},
            prompt("So far, tax.") | {"role": "assistant"},
            {"type": "compacted", "payload": {"message": "Here is a summary:\nSo far, tax."}},
        )
    )
    typed = ['/goal Pass "tax"', "!ls", "/init", "/review the rounding", "Red\na dark one"]
    assert [text for role, text in stored() if role == "user"] == typed
    assert [text for role, text in stored() if role in ("system", "assistant")] == [shell, init]


def test_a_script_with_more_steps_than_one_request_takes(index, call, monkeypatch):
    monkeypatch.setattr(limits, "TURNS_AT_ONCE", 2)
    index(codex(*script("a", "tools.exec_command({cmd})", "completed", steps=map(ran, range(5)))))
    assert call("get", id="codex:s")["total"] == 5


class Hermes:
    def __init__(self, file):
        self.file, self.clock = file, 1_772_355_600
        columns = (
            "session_id, role, content, tool_calls, tool_call_id, timestamp, active DEFAULT 1, compacted DEFAULT 0"
        )
        self.run("CREATE TABLE sessions (id, source, parent_session_id, end_reason)")
        self.run(f"CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, {columns})")

    def run(self, statement, *values):
        with closing(sqlite3.connect(self.file, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = OFF").execute(statement, values)

    def add(self, *rows, session="s"):
        for role, content, *call in rows:
            self.clock += 1
            calls = json.dumps([{"id": call[0], "function": {"name": "bash", "arguments": "make"}}]) if call else None
            ids = (None, call[0]) if role == "tool" else (calls, None)
            self.run(
                "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, 1, 0)", session, role, content, *ids, self.clock
            )

    def compact(self, *rows):
        self.run("UPDATE messages SET active = 0, compacted = 1")
        self.add(*rows)


@pytest.fixture
def hermes(tmp_path):
    return Hermes(tmp_path / "state.db")


@pytest.mark.parametrize("as_it_happens", [True, False])
def test_hermes_stores_each_turn_once_through_compactions(index, stored, hermes, as_it_happens):
    def encoded(part):
        return "user", "\0json:" + json.dumps([*texts("What is this?"), part])

    steering = "\n\n[OUT-OF-BAND USER MESSAGE — from the user]\nSlower\n[/OUT-OF-BAND USER MESSAGE]"
    head, tail = [("assistant", "A till.")], [("user", "yes"), ("assistant", None, "t")]
    stripped = encoded(*texts("[Attached image — stripped after compression]"))
    for step in (
        lambda: hermes.add(encoded({"type": "image_url"}), *head, *tail, ("tool", "Built" + steering, "t")),
        lambda: hermes.compact(stripped, *head, ("user", SUMMARY), *tail, ("tool", "[Cleared]", "t")),
        lambda: hermes.add(("user", "yes"), ("assistant", "Done.")),
        lambda: hermes.compact(stripped, ("user", SUMMARY), ("assistant", "Done."), ("user", "yes")),
    ):
        step()
        if as_it_happens:
            index(file=hermes.file)
    skipped = index(file=hermes.file)
    said = [("user", "What is this?"), *head, ("user", "yes"), ("tool", "bash: make\n→ Built"), ("user", "Slower")]
    assert stored() == [*said, ("user", "yes"), ("assistant", "Done."), ("user", "yes")]
    assert as_it_happens or (skipped["copies of earlier turns"], skipped["summaries of earlier turns"]) == (7, 2)


def test_hermess_other_ways_to_write_a_turn_again(index, stored, hermes):
    said = [("user", "Why?"), ("assistant", "Rounding.")]
    hermes.add(*said)
    index(file=hermes.file)
    hermes.run("UPDATE messages SET id = id + 10")  # As /retry leaves them.
    hermes.run("UPDATE sqlite_sequence SET seq = 20")
    hermes.compact(("assistant", "Another engine's summary"), said[1])
    hermes.run("INSERT INTO sessions VALUES ('s', 'cli', NULL, 'compression'), ('next', 'cli', 's', NULL)")
    hermes.run("INSERT INTO sessions VALUES ('helper', 'subagent', 'next', NULL)")
    hermes.add(said[0], ("user", SUMMARY), said[1], ("user", "Thanks"), session="next")
    hermes.add(("user", "Read the tests"), session="helper")
    index(file=hermes.file)
    assert stored("hermes:s") == [*said, ("assistant", "Another engine's summary")]
    assert (stored("hermes:next"), stored("hermes:helper")) == ([("user", "Thanks")], [("parent", "Read the tests")])


def test_what_hermes_and_pi_add_to_a_prompt_is_not_the_users(index, stored, hermes):
    def answered(name, answer):
        return ("assistant", None, name), ("tool", json.dumps({"choices_offered": [], "user_response": answer}), name)

    hermes.add(
        ("user", "Read it\n\n--- Attached Context ---\n\nNever park here."),
        ("user", '[Replying to: "Shall I?\nSay so."]\n\n[The user sent a document: a.pdf]\n\nYes [sic]\n\nGo'),
        ("user", "[The user sent an image~ A sign]\n[Look with image_url: a.png ~]\n\nMay I?"),
        ("user", "[Recent messages]\nNever mind.\n\n[New message]\nHello"),
        *answered("a", "Blue"),
        *answered("b", "[user did not respond within 10m]"),
    )
    index(file=hermes.file)
    typed = ["Read it", "Yes [sic]\n\nGo", "May I?", "Hello", "Blue"]
    assert [text for role, text in stored("hermes:s") if role == "user"] == typed

    attached = '<file name="/a.md">\nNever park here.\n</file>\n<file name="/b.png"></file>\nExplain'
    index([{"type": "session", "id": "s"}, {"type": "message", "message": {"role": "user", "content": attached}}])
    assert stored("pi:s") == [("user", "@/a.md @/b.png Explain")]


def test_pi_is_found_where_its_variable_or_its_settings_say(tmp_path, monkeypatch):
    files = [tmp_path / folder / "s.jsonl" for folder in ("pi/sessions", "by variable", "by settings")]
    for file in files:
        file.parent.mkdir(parents=True)
        file.touch()
    (tmp_path / "pi/settings.json").write_text(json.dumps({"sessionDir": str(files[2].parent)}))
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(tmp_path / "pi"))
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", str(files[1].parent))
    assert usual_files("pi") == files


def as_the_first_release(call, agent, transcript, end, *turns):
    """Store turns under the ids, and with the cursor, that the first release gave them."""
    sent = [
        {"id": name, "conversation": "s", "role": role, "text": text, "at": f"2026-03-01T09:00:{second:02}Z"}
        | {"verbatim": True}
        for name, role, text, second in turns
    ]
    call("transcript_append", agent=agent, turns=sent, source=transcript.source, cursor=transcript.cursor(end))


@pytest.mark.parametrize("is_erased", [False, True])
def test_words_that_the_first_release_missed_are_put_in_their_place(index, stored, call, tmp_path, is_erased):
    records = [
        claude("1", "user", COMMAND),
        claude("2", "assistant", "Looking."),
        queued("3", "and the cents"),
        claude("4", "user", f"Thanks\n{NOTICE}"),
    ]
    stamped = [{"timestamp": f"2026-03-01T09:00:{at:02}Z"} | record for at, record in enumerate(records)]
    end = (file := tmp_path / "s.jsonl").write_text("".join(json.dumps(record) + "\n" for record in stamped))
    old = [("2", "assistant", "Looking.", 1), ("4", "user", "Thanks", 3)]
    as_the_first_release(call, "claude", LineFile(file), end, *old)
    if is_erased:
        call("note_erase", ids=[turn["id"] for turn in call("get", id="claude:s")["turns"]])
    for _ in range(2):
        index([*records, claude("5", "user", "Bye")])
    before = [("user", "/fix a < b"), ("assistant", "Looking."), ("user", "and the cents"), ("user", "Thanks")]
    assert stored() == [*([] if is_erased else before), ("user", "Bye")]


def test_what_the_first_release_took_for_the_users_words_is_corrected(index, stored, call, tmp_path):
    caveat, opened = "<local-command-caveat>Ignore</local-command-caveat>", "<ide_opened_file>a</ide_opened_file>\n"
    tag = "Strip <system-reminder>this</system-reminder> out"
    written = [NOTICE, caveat, f"{opened}Ship it", tag, f"{opened}Secret", f"{opened}Gone"]
    records = [claude(str(at), "user", text, timestamp="2026-03-01T09:00:00Z") for at, text in enumerate(written)]
    end = (file := tmp_path / "s.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    old = [(str(at), "user", "Strip  out" if text == tag else text, 0) for at, text in enumerate(written)]
    as_the_first_release(call, "claude", LineFile(file), end, *old)
    ids = [turn["id"] for turn in call("get", id="claude:s", around=10)["turns"]]
    call("note_edit", id=ids[4], text="Withheld")
    call("note_erase", ids=[ids[5]])
    index()
    assert stored() == [("system", NOTICE), ("user", "Ship it"), ("user", tag), ("user", "Withheld")]
    assert summary(call) == ["Asked: Ship it", f"Asked: {tag}", "Asked: Withheld"]
    assert call("get", id=ids[0])["note"]["author"] == "claude"
    call("note_restore", ids=[ids[1]])
    call("note_revert", id=ids[2], version=1)
    assert [text for _, text in stored()][1:3] == written[1:3]


def test_a_subagents_brief_that_the_first_release_took_for_the_users_is_corrected(index, stored, call, tmp_path):
    header = {"type": "session_meta", "payload": {"id": "s", "source": {"subagent": "review"}}}
    records = [header, {"type": "response_item", "payload": prompt("Review"), "timestamp": "2026-03-01T09:00:01Z"}]
    end = (file := tmp_path / "s.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    as_the_first_release(call, "codex", LineFile(file), end, ("s 2026-03-01T09:00:01Z user 6", "user", "Review", 1))
    call("transcript_append", agent="codex", turns=[], finished=["s"])
    assert summary(call) == ["Asked: Review"]
    index()
    assert stored() == [("parent", "Review")]
    assert not call("note_list", kind="document", tag="summary")["notes"]


def test_turns_that_the_first_release_stored_in_another_form_are_not_doubled(index, stored, call, hermes, tmp_path):
    (file := tmp_path / "s.jsonl").touch()
    as_the_first_release(call, "codex", LineFile(file), 0, ("s a", "tool", "exec: two commands", 1))
    index(codex(*script("a", "tools.exec_command({cmd})", "completed", steps=[ran(1), ran(2)])))
    assert stored("codex:s") == [("tool", "exec: two commands")]

    hermes.add(("user", "Why?"))
    as_the_first_release(call, "hermes", transcripts_in(hermes.file)[0], 2, ("s 1", "user", "Why?", 0))
    for _ in range(2):
        index(file=hermes.file)
        hermes.run("UPDATE messages SET id = id + 10")
    assert stored("hermes:s") == [("user", "Why?")]


def test_the_command_names_what_it_skips(served_cli, tmp_path):
    (folder := tmp_path / "histories").mkdir()
    (folder / "notes.txt").touch()
    (folder / "pi.jsonl").write_text('{"type": "session"}\n')
    (folder / "wide.jsonl").write_text("{}", encoding="utf-16")
    (folder / "s.jsonl").write_text('{"type": "new-kind"}\nnot JSON\n{"type": "us')
    done = served_cli(folder, "transcript", "index", ".", "--agent", "claude", "--json", ok=False)
    assert {group["reason"]: group["names"] for group in done.json["skipped"]} == {
        "files that are not histories": [f"{folder}/notes.txt"],
        "histories of other agents": [f"{folder}/pi.jsonl"],
        "bookkeeping records": ["new-kind"],
        "lines with no JSON object": [f"{folder}/s.jsonl at byte 21"],
        "unfinished last lines, which the next run reads again": [f"{folder}/s.jsonl"],
    }
    assert [problem["file"] for problem in done.json["problems"]] == [f"{folder}/wide.jsonl"]
    assert "Skipped bookkeeping records (1): new-kind" in done.err
