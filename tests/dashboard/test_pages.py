import html
import re
import socket
import threading
from difflib import unified_diff

import pytest
from anchorline.api.dashboard.highlighting import diff_lines, source_lines
from anchorline.api.dashboard.pages import VIEWS
from anchorline.core import limits
from anchorline.service.documents import inbox
from harness import until
from hypothesis import given, settings
from hypothesis import strategies as st
from note_harness import mail, refund, send
from team_harness import drain

LINES = st.lists(st.text("ab \t\"'<>&#/*\\é\f", max_size=12).map("x{}".format), min_size=1, max_size=8)


def text_of(markup):
    return html.unescape(re.sub(r"</?(span|mark)[^>]*>", "", markup))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(LINES, LINES, st.sampled_from(["a.py", "a.c", "a.ts", "a.md", "a.php", "a"]))
def test_highlighting_keeps_every_line_and_its_number(old, new, path):
    assert [text_of(line) for line in source_lines("\n".join(old), path)] == old
    for line in diff_lines("\n".join(unified_diff(old, new, lineterm="")), path):
        assert "<" not in re.sub(r"</?(span|mark)[^>]*>", "", line.html)
        assert all(side[at - 1] == text_of(line.html) for side, at in ((old, line.old), (new, line.new)) if at)


def test_every_page_of_a_new_home_opens(get):
    need_a_subject = {"/notes/*": 404, "/code/symbol": 400, "/code/tree": 400, "/repositories/show": 404}
    assert {path: status for path in VIEWS if (status := get(path)[0]) != 200} == need_a_subject


def test_a_bad_address_gets_a_sentence_and_no_crash(get, call, make_repo):
    repo = make_repo("shop", {"a.py": "def one():\n    one()\n"})
    call("index", repo)
    note = call("note_add", repo, text="`one` never ends.")["id"]
    fields = "offset n days depth version before branches limit line tab branch at name path q as_of state namespace"
    for path in VIEWS:
        good = path.replace("*", note) + "?repo=shop&path=a.py" * (not path.startswith(("/memory", "/team")))
        for field in fields.split():
            for value in ("-1", "999999999", "%00%22%3E"):
                status, text = get(f"{good}{'&' if '?' in good else '?'}{field}={value}")
                assert status < 500, (path, field, value, text[-1500:])
    for elsewhere in ("//example.invalid", "/%5Cexample.invalid", "/%09/example.invalid", "https://example.invalid"):
        assert "example.invalid" not in get(f"/sign-in?next={elsewhere}")[1]


def test_pages_show_only_what_the_caller_may_read(get, call, make_repo, make_caller):
    repo = make_repo("vault", {"a.py": "def unlock():\n    return 1\n"})
    call("index", repo)
    note = call("note_add", repo, text="`unlock` is a secret of Vault.")["id"]
    repo.commit({"a.py": "def unlock():\n    return 2\n"})
    call("index", repo)
    assert "is a secret" in get("/")[1]
    for path in VIEWS:
        text = get(path.replace("*", note), make_caller(role="maintainer"))[1]
        assert "vault" not in text.lower() and "unlock" not in text, path


def test_the_inbox_outlives_a_removed_repository(get, call, make_repo):
    for name in ("kept", "removed"):
        repo = make_repo(name, {"a.py": f"def {name}():\n    return 1\n"})
        call("index", repo)
        call("note_add", repo, text=f"`{name}` gives one.")
        repo.commit({"a.py": f"def {name}():\n    return 2\n"})
        call("index", repo)
    call("remove_repository", "removed")
    assert "gives one" in get("/")[1] and get("/health")[0] == get("/memory")[0] == 200


def test_lists_are_paged_and_overloads_have_addresses(get, call, make_repo):
    users = "".join(f"  void user{number}() {{ pay(1); }}\n" for number in range(60))
    call("index", make_repo("shop", {"A.java": f"class A {{\n  void pay(int a) {{}}\n  void pay() {{}}\n{users}}}\n"}))
    pay = "/code/symbol?repo=shop&path=A.java&name=A.pay"
    pages = [get(f"{pay}&line=2&tab=callers&offset={offset}")[1] for offset in (0, 50)]
    assert [len(re.findall(r">A\.user\d+<", page)) for page in pages] == [50, 10] and "51–60 of 60" in pages[1]
    status, text = get(pay)
    assert status == 409 and [get(link)[0] for link in re.findall(r'href="(/code/[^"]*line[^"]*)', text)] == [200, 200]


def test_the_demo_has_every_state_and_leaves_nothing_behind(own_cli):
    for _ in range(2):
        demo = own_cli("/", "demo", "--json").json
        anchored = [note for note in demo["notes"] if note["anchors"]]
        assert {note["state"] for note in anchored} == {"fresh", "moved", "changed", "gone", "pending", "unsure"}
        assert {note["concern"] for note in anchored} == {"contradicted", "affected", "unrelated", None}
        assert {note["repo"] for note in anchored} == {"anchorline-demo"}
        assert "the note says 3; the code now says 8" in own_cli("/", "demo").out
        own_cli("/", "demo", "--remove")
        assert own_cli("/", "note", "list", "--json").json["notes"] == []


def test_open_names_a_port_that_is_taken(own_cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Cannot listen on port {port}" in own_cli("/", "open", "--port", port, ok=False).err


def test_a_failed_job_shows_its_problem_and_a_retry(get, call, service, make_repo, make_caller):
    call("add_repository", url=make_repo("shop", {"a.py": "x = 1\n"}), poll_seconds=0)
    drain(service.home)
    with service.database.write() as connection:
        connection.execute(
            "INSERT INTO jobs (kind, repository, subject, version, state, since, due_at, attempts, problem)"
            " SELECT 'sync', repository, 'main', '', 'failed', 1, 1, 5, 'The disk is full.' FROM watches"
        )
    for role in ("member", "maintainer"):
        text = get("/repositories/show?repo=shop", make_caller(role=role, repos=["shop"]))[1]
        assert "The disk is full." in text and ("job_retry" in text) == (role == "maintainer")


@pytest.fixture
def guide(call, make_repo, monkeypatch):
    """A repository with no notes, whose README has 21 outdated lines on main and none on `mended`."""
    monkeypatch.setattr(limits, "INBOX_WAIT_SECONDS", 60)
    long = f"{'Words. ' * limits.DOCUMENT_LINE_CHARS}Call `refund()` <b>now</b>.\n\n"
    repo = make_repo("guide", mail(send(), refund()) | {"README.md": long + "- Use `send()`.\n" * 20})
    repo.git("branch", "mended")
    repo.commit(mail(refund("pay_back")), "Rework the mail")
    for branch in ("main", "mended"):
        call("index", repo, branch=branch)
    return repo


def test_a_team_with_no_notes_finds_its_documents_in_the_inbox(get, call, guide, make_caller):
    first, second = (text_of(get(address)[1]) for address in ("/", "/?tab=documents&n=20"))
    assert "README.md:1<" in first and "Call `pay_back()`" in first and "drift --fix" in first
    assert f"{guide.head[:8]}Rework the mail" in first and "/?tab=documents&n=20" in first
    assert first.count("<article") == 20 and second.count("<article") == 1 and "Use `send()`" in second
    assert "README.md:1<" in get("/?tab=documents&n=999")[1] and "No note is flagged" in get("/?tab=flagged")[1]
    assert "No outdated line" in get("/?tab=documents&repo=guide&branch=mended")[1]
    (line,) = call("drift_list", limit=1)["lines"]
    assert line["text"].startswith("…") and line["fixed"].endswith("Call `pay_back()` <b>now</b>.")

    assert "README.md:1" in get("/", make_caller(role="viewer", repos=["guide"]))[1]
    outsider = make_caller(role="maintainer")
    assert "guide" not in get("/?tab=documents", outsider)[1] and get("/?tab=documents&repo=guide", outsider)[0] == 404


def test_the_inbox_waits_for_no_slow_check_and_tells_of_a_failed_one(get, service, guide, monkeypatch):
    go_on, runs = threading.Event(), []

    def slow(checked):
        runs.append(checked)
        go_on.wait(60)
        raise OSError("/a/path/on/the/server")

    with monkeypatch.context() as patch:
        patch.setattr(inbox, "report_on", slow)
        patch.setattr(limits, "INBOX_WAIT_SECONDS", 0)
        for _ in range(2):
            text = get("/")[1]
            assert "Checking the documents of guide" in text and "data-live" in text
        go_on.set()
        until(lambda: not any("documents" in str(key) for key in service.home.background.unfinished()))
        text = get("/")[1]
    assert "guide could not be checked" in text and "/a/path" not in text and "No outdated line" not in text
    assert len(runs) == 1 and "README.md:1" in get("/")[1]
