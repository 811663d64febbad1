"""The paragraphs of documents in `show`, `impact`, `recall`, the hooks and MCP. The service runs in this process."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from anchorline.api.mcp.tools import TOOLS, call_tool
from anchorline.cli.agents.conversation import respond
from anchorline.cli.agents.events import HookEvent
from anchorline.cli.output.code import print_paragraphs
from anchorline.client import Client
from anchorline.core import limits
from anchorline.core.errors import InvalidInput, NotFound
from anchorline.service.documents import reports
from anchorline.service.documents.checking import check_documents

JOBS = """\
class Job:
    def run(self):
        return 1

    def retry_later(self):
        return 2


class Nightly(Job):
    pass


class Other:
    def run(self):
        return 3
"""
SEND = "def send_mail(address):\n    return deliver(address, stamp=True)\n"
REFUND = "def refund_order(order):\n    order.paid -= order.price\n    return order.receipt()\n"
TOTAL = "def total(rows):\n    return sum(row.price for row in rows)\n"
CODE = {"shop/jobs.py": JOBS, "shop/mail.py": SEND, "shop/refunds.py": REFUND, "shop/till.py": TOTAL}
# Each paragraph, with the symbols that it speaks of.
SPEAKS_OF = {
    "Call `Job.run` first.": {"Job.run"},
    "Then `Other.run()` follows.": {"Other.run"},
    "Nothing says which `run` this is.": set(),
    "A `Job` starts with `run`.": {"Job.run"},
    "`Nightly.run` is inherited.": {"Job.run"},
    "On an instance, `job.run()` does it.": {"Job.run"},
    "It wraps `subprocess.run`.": set(),
    "`Other.retry_later` is nobody's.": set(),
    "Use `task.retry_later()` for that.": {"retry_later"},
    "`shop.mail.send_mail` posts it.": {"send_mail"},
    "Unlike `django.core.mail.send_mail`, it stamps.": set(),
    "The total is shown.": set(),
    "`total` adds up.": {"total"},
    "```python\nfrom shop import send_mail\n```": {"send_mail"},
    "```python\nfrom postman import send_mail\n```": set(),
    "See [the till](shop/till.py).": {"shop/till.py"},
}


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    for name in ("HOOK_DOCUMENT_SECONDS", "DOCUMENT_READING_SECONDS", "DOCUMENT_STATE_SECONDS", "INBOX_WAIT_SECONDS"):
        monkeypatch.setattr(limits, name, 60)


@contextmanager
def held_up(service, kind, limit):
    """Keep the first repository's background tasks of one kind from starting, and wait for none of them."""
    release = threading.Event()
    service.home.background.submit((kind, 1, "held"), release.wait, 60)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, limit, 0)
        yield
    release.set()


@pytest.fixture
def make_agent(call, service):
    class InProcess(Client):
        def call(self, operation, **fields):
            return call(operation, **{name: value for name, value in fields.items() if value is not None})

    def make(repo):
        def hook(event, **fields):
            payload, replies = {"hook_event_name": event, "session_id": "talk", "cwd": str(repo.path)}, []
            respond(InProcess(repo, home=service.home.path), HookEvent("claude", payload | fields), replies.append, [])
            return replies[0]["hookSpecificOutput"]["additionalContext"] if replies else ""

        return hook

    return make


def states(answer):
    return [(paragraph["path"], paragraph["line"], paragraph["state"]) for paragraph in answer["documents"]]


def test_a_paragraph_speaks_only_of_what_it_can_mean(call, make_repo):
    shop = make_repo(files=CODE | {"README.md": "\n\n".join(SPEAKS_OF), "CHANGELOG.md": "Added `Job.run`."})
    for symbol in set().union(*SPEAKS_OF.values()):
        expected = [" ".join(text.split()) for text, symbols in SPEAKS_OF.items() if symbol in symbols]
        assert [found["text"] for found in call("show", shop, symbol=symbol)["documents"]] == expected, symbol


def test_paragraphs_come_with_a_state_that_is_true(call, service, make_repo, capsys):
    readme = "# Shop\n\n`send_mail` follows\n`refund_order`.\n\n`send_mail` stamps.\n"
    most = limits.LISTED_PARAGRAPHS
    many = "".join(f"- `total` adds column {number}.\n" for number in range(most + 2))
    shop = make_repo(files=CODE | {"README.md": readme, "docs/many.md": many})
    shop.commit({"shop/refunds.py": None})
    with held_up(service, "passage states", "DOCUMENT_STATE_SECONDS"):
        assert states(call("show", shop, symbol="send_mail")) == [
            ("README.md", 3, "pending"),
            ("README.md", 6, "pending"),
        ]
    answer = call("impact", shop, symbol="send_mail")
    assert states(answer) == [("README.md", 3, "gone"), ("README.md", 6, "fresh")]
    print_paragraphs(answer)
    assert "README.md:3-4 gone\n    `send_mail` follows `refund_order`.\n    refund_order: " in capsys.readouterr().out
    assert states(call("impact", shop, diff="HEAD~1..HEAD")) == [("README.md", 3, "gone")]
    pages = [call("show", shop, symbol="total", limit=limit) for limit in (300, 0)]
    assert [(len(page["documents"]), page["more_documents"]) for page in pages] == [(most, 2), (most + 2, 0)]
    assert len(call("recall", shop, query="column", without=["meaning"])["documents"]) == limits.RECALLED_PARAGRAPHS

    def tool(name, **arguments):
        return call_tool(service, TOOLS[name], arguments, {"checkout": str(shop.path)})["content"][0]["text"]

    assert 'README.md:3-4 gone: "`send_mail` follows `refund_order`."' in tool("show", symbol="send_mail")
    assert 'README.md:4: "refund_order" is gone' in tool("list_notes", documents=True)
    assert "README.md" not in tool("list_notes", documents=True, on="docs")

    shop.write({"README.md": "\n`send_mail` stamps.\n"})
    with held_up(service, "passages", "DOCUMENT_READING_SECONDS"):
        answer = call("show", shop, symbol="send_mail")
        assert not answer["documents"] and "still being read" in answer["notices"][0]
    assert states(call("show", shop, symbol="send_mail")) == [("README.md", 2, "fresh")]


def test_a_paragraph_follows_a_rename_and_shows_no_secret(call, make_repo):
    readme = "Call `send_mail` with password=Zx81kLm02Qpw7 or ACME-4711.\n"
    shop = make_repo(files=CODE | {"README.md": readme})
    shop.commit({"shop/mail.py": SEND.replace("send_mail", "post_mail")})
    call("redact", name="acme", pattern=r"ACME-\d+")
    shown = call("show", shop, symbol="post_mail")
    assert states(shown) == [("README.md", 1, "renamed")]
    recalled = call("recall", shop, query="password", without=["meaning"])
    (line,) = call("drift_list", "shop", at=shop.head)["lines"]
    masked = "Call `send_mail` with password=[masked password] or [masked acme]."
    assert shown["documents"][0]["text"] == recalled["documents"][0]["text"] == line["text"] == masked
    assert line["fixed"] == masked.replace("send_mail", "post_mail")


def test_a_finding_quotes_no_secret(call, make_repo):
    old = {"DB_PASSWORD": '"Zx81kLm02Qpw7"', "HUB": '"ghp_aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"', "TOKEN_TTL": "81"}
    code = "".join(f"{name} = {value}\n" for name, value in old.items())
    shop = make_repo(files={"conf.py": code, "README.md": "".join(f"- `{name}` is `{old[name]}`.\n" for name in old)})
    shop.commit({"conf.py": code.replace("81", "99").replace("aB3", "xY7")})
    findings = call("drift", shop)["findings"]
    assert [found["now"] for found in findings] == [None, None, "99"]
    assert "kLm02" not in str(findings) and "ghp_" not in str(findings)


def test_callers_that_come_together_share_the_first_check(call, make_repo, monkeypatch):
    shop, checks = make_repo(files=CODE | {"README.md": "`send_mail` posts.\n"}), []
    monkeypatch.setattr(reports, "check_documents", lambda *given: checks.append(given) or check_documents(*given))
    with ThreadPoolExecutor() as threads:
        assert [answer["mentions"] for answer in threads.map(call, ["drift"] * 3, [shop] * 3)] == [1] * 3
    assert len(checks) == 1


def test_recall_finds_paragraphs_without_any_note(call, make_repo, make_caller):
    guide = "# Deployment\n\nPush a tag on Fridays.\n\n# Money\n\nRefunds go through `refund_order`, by card only.\n"
    shop = make_repo(files=CODE | {"docs/guide.md": guide})
    shop.commit({"shop/refunds.py": None})

    def recall(query="are refunds by card?", **fields):
        return call("recall", shop, query=query, without=["meaning"], **fields)

    answer = recall()
    assert (states(answer), answer["results"], answer["answerable"]) == ([("docs/guide.md", 7, "gone")], [], False)
    for question in ("deployment", "how does deployment work?", "what happens if I push a tag too early?"):
        assert states(recall(question)) == [("docs/guide.md", 3, "unchecked")], question
    assert recall(budget=answer["tokens"])["documents"] == answer["documents"]
    for fields in ({"budget": answer["tokens"] - 1}, {"kind": "rule"}, {"namespace": "*"}, {"as_of": "2020-01-01"}):
        assert recall(**fields)["documents"] == []
    for question in ("which card unlocks the office door?", "what about deployment on Kubernetes?"):
        assert recall(question)["documents"] == [], question
    assert call("recall", query="refunds", without=["meaning"])["documents"] == []
    with pytest.raises(NotFound):
        call("recall", "shop", by=make_caller(read=["*"]), query="refunds")


def test_the_start_names_the_wrong_lines_of_the_instructions(service, make_repo, make_agent):
    wrong = "Use `refund_order`.\n"
    documents = {
        "CLAUDE.md": f"See @docs/a.md, not `@README.md`.\n\n{wrong}",
        "docs/a.md": "@b.md\n",
        "README.md": wrong,
    }
    documents |= {"docs/c.md": wrong, "docs/b.md": f"@a.md\n\n{wrong}", "x/</b> y/AGENTS.md": f"- {wrong}" * 60}
    shop = make_repo(files=CODE | documents)
    (shop.path / "AGENTS.md").symlink_to("docs/c.md")
    shop.commit({"shop/refunds.py": None})
    agent = make_agent(shop)
    with held_up(service, "briefing on documents", "HOOK_DOCUMENT_SECONDS"):
        assert agent("SessionStart") == agent("UserPromptSubmit", prompt="Hello") == ""
    text = make_agent(shop)("SessionStart", session_id="another")
    lines = text.splitlines()
    assert lines[3:6] == [f'{at}: "refund_order" is gone' for at in ("CLAUDE.md:3", "docs/b.md:3", "docs/c.md:1")]
    assert json.loads(lines[6].partition(":")[0]) == "x/</b> y/AGENTS.md" and "</b>" not in text
    assert "README.md" not in text and " more: " in lines[-2] and len(text.encode()) <= 3 * limits.HOOK_TOKENS
    read = {"tool_name": "Read", "tool_input": {"file_path": "shop/till.py"}}
    assert [agent("PreToolUse", **read) for _ in range(2)] == [text, ""]


def test_the_end_of_a_turn_names_the_lines_that_it_made_wrong_once(make_repo, make_agent):
    shop = make_repo(files=CODE | {"README.md": "`refund_order` pays.\n\n`send_mail` posts.\n\n`total` adds prices.\n"})
    agent = make_agent(shop)

    def turn(act, files, prompt="Go on"):
        if prompt:
            agent("UserPromptSubmit", prompt=prompt)
        agent("PreToolUse", tool_name="Bash", tool_input={"command": "./rewrite"})
        act(files)
        return agent("Stop").splitlines()[3:-1]

    shop.write({"shop/refunds.py": None})
    assert turn(shop.write, {"shop/till.py": TOTAL.replace("price", "price * 2")}) == []
    renamed = {"shop/mail.py": SEND.replace("send_mail", "post_mail")}
    assert turn(shop.commit, renamed) == ['README.md:3: "send_mail" is now "post_mail"']
    assert turn(shop.write, {"README.md": "# Shop\n\n" + (shop.path / "README.md").read_text()}) == []


def test_the_end_of_a_turn_needs_no_hook_before_it(service, make_repo, make_agent):
    shop = make_repo(files=CODE | {"README.md": "`refund_order` pays.\n\n`send_mail` posts.\n"})
    agent, gone = make_agent(shop), ['README.md:1: "refund_order" is gone', 'README.md:3: "send_mail" is gone']

    def stop(session):
        return agent("Stop", session_id=session).splitlines()[3:-1]

    shop.write({"shop/refunds.py": None})
    with held_up(service, "briefing on documents", "HOOK_DOCUMENT_SECONDS"):
        assert stop("alone") == []
    assert [stop("alone"), stop("alone")] == [gone[:1], []]
    for session in ("started", "reading"):
        agent("SessionStart", session_id=session)
    agent("PreToolUse", session_id="reading", tool_name="Read", tool_input={"file_path": "README.md"})
    shop.commit({"shop/mail.py": None})
    assert [stop("started"), stop("reading")] == [gone[1:], []]


@pytest.mark.parametrize("arrival", ["checkout", "merge"])
def test_what_git_brings_during_a_turn_is_not_its_work(make_repo, make_agent, arrival):
    shop = make_repo(files=CODE | {"README.md": "`refund_order` pays.\n\n`send_mail` posts.\n\n`Nightly` runs.\n"})
    shop.git("checkout", "-b", "theirs")
    shop.commit({"shop/refunds.py": None})
    shop.git("checkout", "main")
    agent = make_agent(shop)
    agent("UserPromptSubmit", prompt="Go on")
    shop.git(arrival, "theirs")
    shop.commit({"shop/mail.py": None})
    shop.git("checkout", "-b", "mine")
    shop.write({"shop/jobs.py": None})
    assert agent("Stop").splitlines()[3:-1] == ['README.md:3: "send_mail" is gone', 'README.md:5: "Nightly" is gone']


def test_only_the_last_edit_of_a_turn_is_checked(call, service, make_repo):
    shop = make_repo(files=CODE | {"README.md": "`refund_order` pays.\n\n`send_mail` posts.\n"})
    baseline, checks = {"repo": "shop", "stale": [], "commit": shop.head}, []
    with held_up(service, "briefing on documents", "HOOK_DOCUMENT_SECONDS"):
        for path in ("shop/refunds.py", "shop/mail.py"):
            shop.write({path: None})
            checks.append(call("briefing", shop, moment="stop", baseline=baseline)["unfinished"])
        assert checks[0] != checks[1] and len(service.home.background.unfinished()) == 2
    assert call("briefing", shop, moment="stop", baseline=baseline)["text"].count("is gone") == 2
    assert call("briefing", shop, moment="tool", unfinished=checks[1])["text"].count("is gone") == 2


def test_a_command_makes_up_for_the_hooks_that_got_no_answer(make_repo, make_agent, monkeypatch):
    def too_slow(*_):
        raise TimeoutError

    shop = make_repo(files=CODE | {"AGENTS.md": "`refund_order` pays.\n\n`send_mail` posts.\n"})
    shop.write({"shop/refunds.py": None})
    agent = make_agent(shop)
    with monkeypatch.context() as patch:
        patch.setattr(Client, "where", too_slow)
        for event in ("SessionStart", "UserPromptSubmit"):
            with pytest.raises(TimeoutError):
                agent(event)
    assert "AGENTS.md:1:" in agent("PreToolUse", tool_name="Bash", tool_input={"command": "rm shop/mail.py"})
    shop.commit({"shop/mail.py": None})
    assert agent("Stop").splitlines()[3:-1] == ['AGENTS.md:3: "send_mail" is gone']


def test_a_hook_says_how_long_it_can_wait_unless_the_server_is_too_old(call, service, make_repo):
    shop, waits = make_repo(files=CODE), []

    class Older(Client):
        def call(self, operation, **fields):
            waits.append(fields.get("wait"))
            if "wait" in fields:
                raise InvalidInput("There is no field `wait`.")
            return call(operation, **fields)

    event = HookEvent("claude", {"hook_event_name": "SessionStart", "session_id": "old", "cwd": str(shop.path)})
    respond(Older(shop, home=service.home.path), event, print, [], time.monotonic() + 600)
    assert waits == [pytest.approx(600, abs=300), None]


def test_a_check_cannot_name_the_unpushed_work_of_another(call, make_repo, make_caller):
    shop = make_repo(files=CODE | {"AGENTS.md": "Use `send_mail`.\n"})
    call("index", shop)
    shop.write({"shop/mail.py": SEND.replace("send_mail", "secret_plan")})
    assert "secret_plan" in call("briefing", shop, moment="start")["text"]
    private = call("briefing", shop, moment="prompt")["baseline"]["commit"]
    check, other = {"repo": "shop", "commit": private, "head": shop.head}, make_caller(repos=["shop"])
    for commit in (private, "1" * 40):
        answer = call("briefing", "shop", by=other, moment="tool", unfinished=check | {"commit": commit})
        assert (answer["text"], answer["unfinished"]) == ("", None)
    assert "secret_plan" in call("briefing", shop, moment="tool", unfinished=check)["text"]
