"""Every history here is invented."""

import json
import random
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from anchorline.cli.transcripts.sending import send_transcript
from anchorline.core import limits
from anchorline.core.compression import compress
from anchorline.core.errors import Forbidden, InvalidInput, NotFound

AT = "2026-03-01T09:00:00Z"
ASKED, ANSWERED = "Why is the tax off by a cent?", "Tax is rounded per line, not per basket."


def claude(uuid, role, content, **more):
    return {"type": role, "uuid": uuid, "sessionId": "s", "timestamp": AT, "message": {"content": content}} | more


def codex(**payload):
    return {"timestamp": AT, "type": "response_item", "payload": payload}


def pi(name, **message):
    return {"type": "message", "id": name, "timestamp": AT, "message": message}


def text(words, kind="text"):
    return [{"type": kind, "text": words}]


HISTORIES = {
    "claude": [
        {"type": "queue-operation"},
        claude("u0", "user", "Caveat from the agent itself", isMeta=True),
        claude("u1", "user", f"{ASKED}<anchorline-notes>[abc] a note</anchorline-notes>"),
        claude("u2", "assistant", [{"type": "tool_use", "id": "t", "name": "bash", "input": {"command": "make"}}]),
        claude("u3", "user", [{"type": "tool_result", "tool_use_id": "t", "content": "no rule", "is_error": True}]),
        claude("u4", "assistant", [{"type": "thinking", "thinking": "Hm."}, *text(ANSWERED)]),
        claude("u1", "user", ASKED),
        claude("u5", "user", "What went before", isCompactSummary=True),
    ],
    "codex": [
        {"timestamp": AT, "type": "session_meta", "payload": {"id": "s", "cwd": "/srv/shop"}},
        codex(type="message", role="user", content=text("<environment_context>x</environment_context>", "input_text")),
        codex(type="message", role="user", content=text(ASKED, "input_text")),
        {"type": "event_msg", "payload": {"type": "message", "role": "user", "content": ASKED}},
        codex(type="function_call", name="bash", call_id="t", arguments='{"command": ["bash", "-lc", "make"]}'),
        codex(type="function_call_output", call_id="t", output='{"output": "no rule", "metadata": {"exit_code": 2}}'),
        codex(type="message", role="assistant", content=text(ANSWERED, "output_text")),
    ],
    "pi": [
        {"type": "session", "version": 3, "id": "s", "cwd": "/srv/shop"},
        pi("a1", role="user", content=ASKED),
        pi(
            "a2",
            role="assistant",
            content=[{"type": "toolCall", "id": "t", "name": "bash", "arguments": {"cmd": "make"}}],
        ),
        pi("a3", role="toolResult", toolCallId="t", isError=True, content=text("no rule")),
        pi("a4", role="assistant", content=text(ANSWERED)),
    ],
}
EXPECTED = [("user", ASKED, False), ("tool", "bash: make\n→ no rule", True), ("assistant", ANSWERED, False)]


def lines(records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


@pytest.fixture
def index(call, tmp_path):
    def run(content, agent="claude", name="s.jsonl", finished=False, by=None):
        """Gives the turns that were sent."""
        sent = []

        def relay(operation, **fields):
            sent.extend(fields.get("turns", ()))
            return call(operation, by=by, **fields)

        if content is not None:
            (tmp_path / name).write_bytes(content)
        send_transcript(SimpleNamespace(call=relay), agent, str(tmp_path / name), "s", finished)
        return sent

    return run


def turns(call, name="claude:s", **fields):
    return [(turn["role"], turn["text"], turn["failed"]) for turn in call("get", id=name, **fields)["turns"]]


@pytest.mark.parametrize("agent", HISTORIES)
def test_a_file_cut_anywhere_gives_the_same_turns_in_the_end(index, call, agent):
    whole = lines(HISTORIES[agent])
    for end in sorted(random.Random(1).sample(range(len(whole)), 40)):
        index(whole[:end], agent)
    index(whole, agent)
    assert turns(call, f"{agent}:s") == EXPECTED
    assert index(whole, agent) == []


def test_hermes_is_read_by_conversation(index, call, tmp_path):
    calls = json.dumps([{"id": "t", "function": {"name": "bash", "arguments": '{"command": "make"}'}}])
    rows = [
        ("s", "user", ASKED, None, None),
        ("other", "user", "Nobody asked for this one.", None, None),
        ("s", "assistant", None, calls, None),
        ("s", "tool", '{"output": "no rule", "exit_code": 2}', None, "t"),
        ("s", "assistant", ANSWERED, None, None),
    ]
    with closing(sqlite3.connect(tmp_path / "state.db", isolation_level=None)) as database:
        columns = "id INTEGER PRIMARY KEY, session_id, role, content, tool_calls, tool_call_id, timestamp"
        database.executescript(
            f"PRAGMA journal_mode = WAL; CREATE TABLE sessions (id); CREATE TABLE messages ({columns})"
        )
        for row in rows:
            database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, 1772355600.5)", row)
            index(None, "hermes", "state.db")
    assert turns(call, "hermes:s") == EXPECTED
    (listed,) = call("conversation_list")["conversations"]
    assert (listed["agent"], listed["started_at"][:10], listed["title"]) == ("hermes", "2026-03-01", ASKED)


def test_a_moved_compressed_or_rewritten_file_adds_only_what_is_new(index, call):
    history = HISTORIES["codex"]
    index(lines(history[:3]), "codex")
    index(compress(lines(history)), "codex", "archived.jsonl.zst")
    index(lines([history[0], codex(type="message", role="user", content="Thanks." * 90)]), "codex")
    assert turns(call, "codex:s") == [*EXPECTED, ("user", "Thanks." * 90, False)]


def test_bad_lines_cost_no_other(index, call, monkeypatch):
    monkeypatch.setattr(limits, "TRANSCRIPT_LINE_BYTES", 5_000)
    odd = [claude("x", "user", 7), claude("y", "assistant", [None, {"type": "tool_use"}]), {"type": []}, [1], None]
    bad = b"\xff{\n\n" + b"[" * 4_000 + b"\n" + lines([claude("z", "user", "long " * 3_000), *odd])
    index(
        b"\xef\xbb\xbf" + lines(HISTORIES["claude"][:3]).replace(b"\n", b"\r\n") + bad + lines(HISTORIES["claude"][3:])
    )
    assert turns(call) == EXPECTED


@pytest.mark.parametrize(
    "resave", [lambda saved: saved.replace(b"\n", b"\r"), lambda saved: saved.decode().encode("utf-16")]
)
def test_a_file_that_no_agent_wrote_is_refused_by_its_cause(index, resave):
    with pytest.raises(InvalidInput, match=r"CR alone|UTF-16"):
        index(resave(lines(HISTORIES["pi"])))


def test_secrets_are_masked_before_output_is_cut(index, service):
    secret = "ghp_" + "a1B2" * 9
    output = f"{'x ' * 165}{secret} <private>{'hidden ' * 300}</private>{' y' * 400}"
    result = claude("u3", "user", [{"type": "tool_result", "tool_use_id": "t", "content": output}])
    index(lines([claude("u1", "user", f"Use {secret} here"), HISTORIES["claude"][3], result]), finished=True)
    stored = b"".join(file.read_bytes() for file in service.home.path.glob("notes.sqlite*"))
    assert b"masked github-token" in stored and b"ghp_" not in stored and b"hidden" not in stored


def test_a_conversation_is_private_until_it_is_shared(index, call, make_caller):
    ada, bob = (make_caller(name, write=[f"user/{name}/*", "team"]) for name in ("ada", "bob"))
    index(lines(HISTORIES["claude"]), finished=True, by=ada)
    assert call("conversation_list", by=bob)["total"] == 0
    for operation, fields in (("get", {"id": "claude:s"}), ("conversation_share", {"name": "claude:s"})):
        with pytest.raises(NotFound):
            call(operation, by=bob, **fields)
    with pytest.raises(Forbidden):
        index(None, by=make_caller("carl", write=["team"]))
    assert [call("conversation_share", by=ada, name="claude:s", to="team")["added"] for _ in range(2)] == [3, 0]
    index(lines([*HISTORIES["claude"], claude("u9", "user", "Later.")]), by=ada)
    assert turns(call, by=bob) == EXPECTED == turns(call, by=ada)[:-1]


def test_an_erased_turn_is_not_indexed_again(index, call):
    index(lines(HISTORIES["claude"]))
    call("note_erase", ids=[call("get", id="claude:s")["turns"][0]["id"]])
    index(lines(HISTORIES["claude"]), name="resumed.jsonl")
    assert turns(call) == EXPECTED[1:]


def test_from_the_usual_folder_to_recall_and_get(own_cli, tmp_path):
    own_cli.environment |= {"CLAUDE_CONFIG_DIR": str(tmp_path / "claude"), "ANCHORLINE_EMBEDDING_MODEL": "none"}
    (folder := tmp_path / "claude/projects/-srv-shop").mkdir(parents=True)
    (folder / "s.jsonl").write_bytes(lines(HISTORIES["claude"]))
    assert "Indexed 3 new turns" in own_cli(tmp_path, "transcript", "index", "--agent", "claude").out
    found = own_cli(tmp_path, "recall", "rounded basket", "--kind", "episode", "--json").json["results"][0]
    assert (found["text"], found["author"], found["session"]) == (ANSWERED, "claude", "claude:s")
    assert found["created_at"].startswith(AT[:-1]) and found["around"][0]["text"] == EXPECTED[1][1]
    opened = own_cli(tmp_path, "get", found["id"], "--around", "1").out
    assert "no rule" in opened and ASKED not in opened
    (summary,) = own_cli(tmp_path, "recall", "tax cent", "--json").json["results"]
    assert ASKED in summary["text"] and ANSWERED in summary["text"]
    assert len(own_cli(tmp_path, "get", summary["id"], "--json").json["turns"]) == 3
    assert own_cli(tmp_path, "note", "list", "--json").json["notes"] == []
