"""How each concern is reported by `check`, and shown wherever a note is read."""

from itertools import product

import pytest
from anchorline.api.mcp.tools import TOOLS, call_tool
from note_harness import SEND_FOR, STAMPS, mail, refund, send


@pytest.fixture
def tool(service, shop):
    def use(name, **arguments):
        result = call_tool(service, TOOLS[name], arguments, {"checkout": str(shop.path)})
        assert not result["isError"], result
        return result["content"][0]["text"]

    return use


def test_check_reports_a_concern_that_grew_since_the_base(notes, shop):
    notes.add("send", text=STAMPS)
    rising = list(SEND_FOR)
    for before, after in product(rising, repeat=2):
        shop.commit(mail(SEND_FOR[before]))
        shop.write(mail(SEND_FOR[after]))
        grown = [after] if rising.index(after) > rising.index(before) else []
        for strict in (False, True):
            answer = notes("check", strict=strict)
            found = [[finding["anchor"]["concern"] for finding in answer[name]] for name in ("stale", "unrelated")]
            assert found == ([[], grown] if after == "unrelated" and not strict else [grown, []]), (before, after)


def test_every_format_folds_unrelated_changes_unless_it_is_strict(cli, make_repo):
    repo = make_repo(files=mail(send()))
    note = cli(repo, "note", "add", STAMPS, "--on", "send", "--json").json["id"]
    repo.write(mail(SEND_FOR["unrelated"]))
    folded = "1 note has only unrelated changes (only logging). `--strict` lists them."
    assert cli(repo, "check").out == f"This change makes no note stale.\n{folded}\n"
    assert cli(repo, "check", "--format", "github").out == f"::notice title=Unrelated changes::{folded}\n"
    (run,) = cli(repo, "check", "--format", "sarif").json["runs"]
    assert (run["results"], run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]) == ([], folded)
    assert "+    logger" in cli(repo, "check", "--json").json["unrelated"][0]["anchor"]["diff"]
    for name in ("text", "github", "sarif"):
        strict = cli(repo, "check", "--strict", "--format", name, ok=False)
        assert strict.status == 3 and note in strict.out and "unrelated: only logging" in strict.out

    for command in (["note", "list"], ["note", "list", "--stale"], ["note", "show", note], ["callers", "send"]):
        out = cli(repo, *command).out
        assert "changed (body)" in out and "unrelated" in out and "only logging" in out, command
        assert out.count("+    logger") == ("show" in command), command


def test_an_unrelated_change_shows_wherever_an_agent_reads_the_note(notes, shop, tool):
    note = notes.add("send", text=STAMPS)
    shop.commit(mail(SEND_FOR["unrelated"]))
    questions = [(name, {"symbol": "send"}) for name in ("show", "callers", "impact")]
    for name, arguments in [*questions, ("recall", {"query": STAMPS}), ("list_notes", {}), ("get", {"id": note})]:
        text = tool(name, **arguments)
        assert "changed" in text and "unrelated: only logging" in text, name
    assert "is changed (unrelated: only logging)" in notes("ask", query=STAMPS)["warnings"][0]
    assert tool("callers", symbol="check").startswith("1 call of ")


def test_a_note_takes_after_its_most_urgent_anchor(notes, shop):
    shop.commit(mail(send(), refund()))
    note = notes.add("check", "send", "refund", text=f"{STAMPS}; refunds are possible for 14 days")

    def overall(*definitions):
        shop.commit(mail(*definitions))
        shown = notes("note_show", id=note)
        return shown["state"], shown["concern"]

    assert overall(send(), refund()) == ("fresh", None)
    assert overall(SEND_FOR["unrelated"], refund()) == ("changed", "unrelated")
    assert overall(SEND_FOR["unrelated"]) == ("gone", None)
    assert overall(SEND_FOR["unrelated"], refund(days=30)) == ("changed", "contradicted")
    briefs = [placed["note"] for placed in notes("outline", path="mail.py")["notes"]]
    assert {brief["concern"] for brief in briefs} == {None, "unrelated", "contradicted"}


def test_a_huge_note_stays_small_in_lists_and_says_where_the_rest_is(cli, notes, shop, tool):
    def module(step):
        body = "".join(f"    rows = rows.stage{line}({step}, '{'x' * 30 * line}')\n" for line in range(30, 0, -1))
        return {"jobs.py": "\n".join(f"def job{number}(rows):\n{body}    return rows\n" for number in range(8))}

    shop.commit(module(0))
    jobs, text = [f"job{number}" for number in range(8)], "Each job passes its rows through every stage. " * 100
    note = notes.add(*jobs, text=text)
    own = cli(
        shop, "note", "add", "Each job passes its rows through every stage", *(f"--on={job}" for job in jobs), "--json"
    )
    for step in range(1, 6):
        shop.commit(module(step), f"Step {step}")

    listed = tool("list_notes", stale=True)
    assert len(listed.encode()) < 4_000 and "[Cut." not in listed
    assert "Use `get`" in listed and "more anchors" in listed and "Step 5" in listed and "Step 1" not in listed
    whole = tool("get", id=note, tokens=20_000)
    assert text.strip() in whole and whole.count("Step 1") == len(jobs) and "The whole diff of jobs.py:job0" in whole

    queue = cli(shop, "note", "list", "--stale").out
    assert len(queue.splitlines()) < 70 and f"5 more stale anchors: anchorline note show {own.json['id']}" in queue
    assert cli(shop, "note", "show", own.json["id"]).out.count("The whole diff:") == len(jobs)


def test_a_contradiction_in_another_file_names_that_file(cli, make_repo):
    source = "from conf import TIMEOUT\n\n\ndef fetch(client):\n    return client.get(timeout=TIMEOUT)\n"
    repo = make_repo("timeouts", {"conf.py": "TIMEOUT = 30\n", "net.py": source})
    cli(repo, "note", "add", "fetch times out after 30 seconds", "--on", "fetch")
    repo.write({"conf.py": "TIMEOUT = 5\n"})
    for name in ("text", "github", "sarif"):
        out = cli(repo, "check", "--format", name, ok=False).out
        assert all(part in out for part in ("changed (context)", "contradicted: ", "conf.py", "+TIMEOUT = 5")), out
