"""Input past each limit, under a cap on memory and processor time."""

import resource
import signal
import socket
import time
from contextlib import closing

import psutil
import pytest
from anchor_fixtures import tell
from anchorline.anchors.model import Grade, State
from anchorline.api.dashboard.highlighting import source_lines
from anchorline.api.mcp import messages
from anchorline.core import limits
from anchorline.core.code import SkipReason
from anchorline.core.errors import (
    Ambiguous,
    AnchorlineError,
    InvalidInput,
    LimitExceeded,
    NotFound,
    RateLimited,
    Unavailable,
)
from anchorline.indexer.extraction.files import read_file
from anchorline.indexer.precise.children import BackgroundPool
from anchorline.indexer.precise.clang.database import CompileCommand, with_response_files
from anchorline.memory.access import credentials
from anchorline.memory.notes import rules
from anchorline.memory.notes.entities import read_names
from anchorline.memory.repositories.watches import Forge
from anchorline.search.query import Query
from anchorline.service import model_apis, rates, uploads
from anchorline.service.context import RequestContext
from anchorline.service.staleness.codeowners import CodeOwners
from anchorline.worker.bot.comment import AnchorChange, Report, StaleNote, render
from fault_harness import FILES, InProcess
from forge_stand_ins import Server
from harness import Repo
from language_fixtures import Project

MEMORY_BYTES = 1_024 * limits.MIB
PROCESSOR_SECONDS = 20
COMMIT = "0" * 40
URL = "file:///nowhere"
TURN = {"id": "1", "conversation": "c", "role": "user", "text": "Hello"}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("limits") / "shop")
    repo.commit(FILES | {f"copy{number}.py": "def twin(): ...\n" for number in range(limits.LISTED_CANDIDATES + 1)})
    return repo


@pytest.fixture(scope="module")
def home(tmp_path_factory, shared_pool):
    opened = InProcess(tmp_path_factory.mktemp("limits") / "home", shared_pool)
    yield opened
    opened.home.close()


@pytest.fixture(autouse=True)
def capped(home, shop):
    # The cap counts the address space that Kùzu only reserves, so the graph is built and opened first, if need be.
    home("callers", shop, symbol="send")
    caps = {
        resource.RLIMIT_DATA: psutil.Process().memory_info().data + MEMORY_BYTES,
        resource.RLIMIT_CPU: int(time.process_time()) + PROCESSOR_SECONDS,
    }
    before = {kind: resource.getrlimit(kind) for kind in caps}
    handler = signal.signal(signal.SIGXCPU, lambda *_: pytest.fail("It took too long."))
    for kind, cap in caps.items():
        resource.setrlimit(kind, (cap, before[kind][1]))
    yield
    for kind, earlier in before.items():
        resource.setrlimit(kind, earlier)
    signal.signal(signal.SIGXCPU, handler)


def upload(home, content):
    with uploads.new_upload(home.path) as (name, file):
        file.truncate(content) if isinstance(content, int) else file.write(content)
    return name


# For each limit: an operation, and its fields for an amount.
REFUSED = {
    "PATH_CHARS": ("index", lambda n: {"url": "x" * n}),
    "SPELLING_CHARS": ("callers", lambda n: {"symbol": "x" * n}),
    "QUERY_CHARS": ("grep", lambda n: {"pattern": "x" * n}),
    "CYPHER_CHARS": ("cypher", lambda n: {"query": "x" * n}),
    "QUERY_DEPTH": ("callers", lambda n: {"symbol": "send", "depth": n}),
    "GREP_PATHS": ("grep", lambda n: {"pattern": "x", "paths": ["x"] * n}),
    "KNOWN_COMMITS": (
        "pack_checkout",
        lambda n: {"checkout": "/", "sent": {"remote": URL, "head": COMMIT}, "known": [COMMIT] * n},
    ),
    "HOOK_PATHS": ("briefing", lambda n: {"paths": ["x"] * n}),
    "SEARCH_TOKENS": ("search", lambda n: {"query": "x", "tokens": n}),
    "RECALL_RESULTS": ("recall", lambda n: {"query": "x", "limit": n}),
    "RECALL_TOKENS": ("recall", lambda n: {"query": "x", "budget": n}),
    "BRANCH_PATTERNS": ("add_repository", lambda n: {"url": URL, "branches": ["x"] * n}),
    "POLL_SECONDS": ("add_repository", lambda n: {"url": URL, "poll_seconds": n}),
    "SECRET_CHARS": ("add_repository", lambda n: {"url": URL, "secret": "x" * n}),
    "BOT_NAMESPACES": ("bot_configure", lambda n: {"open": ["x"] * n}),
    "PASSWORD_CHARS": ("sign_in", lambda n: {"name": "x", "password": "x" * n}),
    "GRANTS": ("token_create", lambda n: {"name": "x", "read": [f"n{i}" for i in range(n)]}),
    "AUDIT_ENTRIES": ("audit_log", lambda n: {"limit": n}),
    "TRACK_TARGETS": ("track", lambda n: {"start": "a", "end": "b", "places": ["a:1"] * n}),
    "NOTE_CHARS": ("note_add", lambda n: {"text": "x" * n}),
    "NOTE_ANCHORS": ("note_add", lambda n: {"text": "x", "on": ["send"] * n}),
    "NOTE_TAGS": ("note_add", lambda n: {"text": "x", "tags": ["x"] * n}),
    "KEY_CHARS": ("note_add", lambda n: {"text": "x", "key": "x" * n}),
    "NAME_CHARS": ("note_add", lambda n: {"text": "x", "namespace": "x" * n}),
    "NOTES_AT_ONCE": ("note_retire", lambda n: {"ids": ["abcd"] * n}),
    "TURNS_AT_ONCE": ("transcript_append", lambda n: {"agent": "claude", "turns": [TURN] * n}),
    "DREAM_PAUSE_HOURS": ("dream_configure", lambda n: {"every_hours": n}),
    "GUIDANCE_CHARS": ("dream_configure", lambda n: {"guidance": "x" * n}),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_request_past_a_limit_is_told_the_limit(home, name):
    (operation, fields), limit = REFUSED[name], getattr(limits, name)
    with pytest.raises((InvalidInput, LimitExceeded), match=rf"\b({limit}|{limit:,})\b"):
        home(operation, **fields(limit + 1))


@pytest.mark.parametrize(
    ("operation", "fields"),
    [
        ("note_add", lambda text: {"text": text}),
        ("note_add", lambda text: {"text": "x", "on": [text]}),
        ("file_write", lambda text: {"path": "a.md", "content": text}),
    ],
)
def test_text_that_fills_a_whole_request_is_refused(home, shop, operation, fields):
    with pytest.raises((InvalidInput, LimitExceeded)) as refusal:
        home(operation, shop, **fields("a.b " * (limits.REQUEST_BYTES // 5)))
    assert len(refusal.value.message) < 1_000


SKIPPED = {
    "FILE_BYTES": ("a.py", lambda n: "#" * n, SkipReason.TOO_LARGE),
    "SYNTAX_DEPTH": ("a.py", lambda n: "(" * n + ")" * n, SkipReason.TOO_DEEP),
    "SCOPE_DEPTH": ("a.js", lambda n: "function f() {" * n + "}" * n, SkipReason.TOO_DEEP),
    "INDENT_LEVELS": ("a.py", lambda n: "".join(f"{' ' * i}if x:\n" for i in range(2 * n)), SkipReason.TOO_DEEP),
    "EXPRESSION_DEPTH": ("a.py", lambda n: "x" + ".y()" * 10 * n, None),
    "INFERENCE_DEPTH": ("a.py", lambda n: "".join(f"x{i} = x{i + 1}\n" for i in range(10 * n)) + "x0.y()", None),
}


@pytest.mark.parametrize("name", SKIPPED)
def test_a_file_past_a_limit_costs_no_more_than_itself(tmp_path, name):
    (path, content, reason), project = SKIPPED[name], Project(tmp_path)
    commit = project.commit({path: content(getattr(limits, name) + 1), "good.py": "def f():\n    f()\n"})
    files = project.index(commit).files
    assert (files[path].skipped, len(files["good.py"].edges)) == (reason, 1)


def test_time_limits_stop_parsing_and_grep(home, shop, monkeypatch):
    monkeypatch.setattr(limits, "PARSE_SECONDS", -1)
    assert read_file("a.py", b"x = 1\n" * 10_000).facts.skipped is SkipReason.TIMED_OUT
    monkeypatch.setattr(limits, "QUERY_SECONDS", -1)
    with pytest.raises(LimitExceeded, match="took more than"):
        home("grep", shop, pattern="send")


def test_long_answers_are_cut(home, shop, monkeypatch):
    with pytest.raises(Ambiguous) as refusal:
        home("callers", shop, symbol="twin")
    assert len(refusal.value.candidates) == limits.LISTED_CANDIDATES
    monkeypatch.setattr(limits, "GREP_MATCHES", 3)
    assert home("grep", shop, pattern="twin", limit=0)["next_offset"] == 3
    home("record_run", run="long", task="word " * limits.RUN_TASK_CHARS)
    assert 0 < str(home("show_run", run="long")).count("word") <= limits.RUN_TASK_CHARS // 5


def test_large_edits_are_refused_and_a_long_history_is_cut(home, shop, monkeypatch):
    monkeypatch.setattr(limits, "WORKING_TREE_BYTES", 10)
    shop.write({"mail.py": FILES["mail.py"].replace("retries=3", "retries=4")})
    with pytest.raises(LimitExceeded, match="MiB"):
        home("callers", shop, symbol="send")
    shop.commit()
    monkeypatch.setattr(limits, "HISTORY_STEPS", 1)
    assert len(home("history", shop, symbol="send", limit=0)["steps"]) == 1


def test_only_the_start_of_long_lists_is_read():
    words = " ".join(f"Word{chr(97 + i % 26)}{chr(97 + i // 26)}x" for i in range(500))
    assert len(Query(words).words) == limits.SEARCH_WORDS
    assert len(read_names(words.replace(" ", " uses "))[0]) == limits.NOTE_ENTITIES
    circular = with_response_files(CompileCommand("/", "a.c", ["@flags"]), lambda _: b"-Wall @flags")
    assert len(circular.words) == limits.RESPONSE_FILES
    owners = CodeOwners("* @first\n" * limits.CODEOWNERS_RULES + "* @last\n", Forge.GITHUB)
    assert [owner.lstrip("@") for owner in owners.of("a.py")] == ["first"]


def test_long_code_is_shown_without_colours():
    assert "<span" in source_lines("def f(): ...", "a.py")[0]
    for source in ("def f(): ...\n" * (limits.HIGHLIGHTED_CHARS // 10), "def f(): ..." * limits.HIGHLIGHTED_LINE_CHARS):
        assert "<span" not in source_lines(source, "a.py")[0]


def test_a_comment_cuts_long_notes_and_diffs():
    change = AnchorChange("send", "", State.CHANGED, Grade.BODY, [], "@@ -1 +1 @@\n" + "+added\n" * 1_000)
    comment = render(Report("shop", COMMIT, [StaleNote("abcd", "wordy\n" * 1_000, "x", "", [change])], []))
    assert 0 < comment.count("wordy") <= limits.COMMENT_NOTE_LINES
    assert 0 < comment.count("+added") <= limits.COMMENT_DIFF_LINES


def test_large_documents_are_refused(home):
    with pytest.raises(LimitExceeded, match="larger than 64 MiB"):
        home("document_add", name="a.txt", upload=upload(home, limits.DOCUMENT_BYTES + 1))
    with pytest.raises(LimitExceeded, match="more than 10,000,000 characters"):
        home("document_add", name="a.txt", upload=upload(home, b"x" * (limits.DOCUMENT_CHARS + 1)))


def test_a_bad_import_names_only_so_much(home):
    answer = home("import_notes", name="a.jsonl", upload=upload(home, b'{"text": 1}\n' * (limits.IMPORT_PROBLEMS + 1)))
    assert len(answer["problems"]) == answer["rejected"] - 1 == limits.IMPORT_PROBLEMS
    page = b"---\n" + b"a: b c\n" * (limits.FRONT_MATTER_CHARS // 5) + b"---\nText\n"
    assert "front matter has more than" in str(home("import_notes", name="a.md", upload=upload(home, page)))


def test_uploads_are_capped_and_expire(tmp_path, make_caller, monkeypatch):
    def send(size, *sender):
        with uploads.new_upload(tmp_path, *sender) as (name, file):
            file.truncate(size)
        return name

    send(limits.CALLER_UPLOAD_BYTES + 1, make_caller())
    with pytest.raises(LimitExceeded, match="uploads of agent"):
        send(1, make_caller())
    name = send(limits.STORED_UPLOAD_BYTES)
    with pytest.raises(LimitExceeded, match="too many uploads"):
        send(1)
    monkeypatch.setattr(limits, "UPLOAD_SECONDS", -1)
    send(1)
    with pytest.raises(NotFound, match="expired"):
        uploads.find_upload(tmp_path, name)


def test_too_many_of_a_kind_are_refused(home, monkeypatch):
    batch = b"[" + b",".join([b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}'] * (limits.BATCHED_MESSAGES + 1)) + b"]"
    assert "error" in messages.answer_message(RequestContext(home.home), batch, {})[1]
    monkeypatch.setattr(limits, "TOKENS", 0)
    with pytest.raises(LimitExceeded, match="tokens"):
        home("token_create", name="agent")
    monkeypatch.setattr(limits, "SECRET_PATTERNS", 0)
    with pytest.raises(LimitExceeded, match="patterns"):
        home("redact", name="badge", pattern="B-[0-9]{9}")
    with pytest.raises(InvalidInput, match="at least"):
        code = home("user_invite", name="someone")["code"]
        home("join", code=code, password="x" * (limits.SHORTEST_PASSWORD_CHARS - 1))


def test_failed_sign_ins_from_one_address_are_slowed(home):
    rate = rates.Rates().sign_ins_from
    with pytest.raises(RateLimited) as refusal:
        for _ in range(limits.FAILED_SIGN_INS_FROM_ADDRESS + 1):
            rate.take("127.0.0.1")
    assert refusal.value.retry_after <= limits.SIGN_IN_SECONDS / limits.FAILED_SIGN_INS_FROM_ADDRESS


def test_passes_and_tokens_expire(home, monkeypatch):
    database, now, kinds = home.home.database, time.time(), list(credentials.CredentialKind)
    lives = {
        credentials.issue(database, credentials.CredentialKind.TICKET, None): limits.TICKET_SECONDS,
        credentials.issue(database, credentials.CredentialKind.BROWSER, None): limits.BROWSER_SECONDS,
        credentials.issue(database, credentials.CredentialKind.LOGIN, None): limits.LOGIN_SECONDS,
        home("token_create", name="expiring")["token"]: limits.TOKEN_SECONDS,
    }
    for secret, seconds in lives.items():
        for moment, holds in ((now + seconds + 600, False), (now + seconds - 1, True)):
            monkeypatch.setattr(time, "time", lambda moment=moment: moment)
            assert bool(credentials.authenticate(database, secret, kinds)) is holds


class WordyModel(Server):
    def answer(self, request):
        return 200, {"text": "x" * limits.MODEL_ANSWER_BYTES}, {}


def test_a_slow_or_wordy_model_is_given_up(monkeypatch):
    monkeypatch.setattr(limits, "MODEL_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(Unavailable, match="did not answer"):
        model_apis.post(f"http://127.0.0.1:{silent.getsockname()[1]}", {}, {})
    monkeypatch.undo()
    with closing(WordyModel()) as model, pytest.raises(Unavailable, match="too long"):
        model_apis.post(model.url, {}, {})


@pytest.mark.parametrize(
    ("path", "code"),
    [("a.py", "def f(): ...\n" + "f()\n" * 300), ("a.c", "void f() {" + "f();" * 300 + "}")],
    ids=["py", "c"],
)
def test_a_file_that_links_too_slowly_keeps_its_symbols(path, code, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LINK_SECONDS", -1)
    project = Project(tmp_path)
    graph = project.index(project.commit({path: code})).files[path]
    assert (graph.symbols[-1].name, graph.edges) == ("f", [])
    assert graph.problem.startswith("Linking its calls took more than")


def test_long_code_gets_no_diff():
    body = "def f():\n" + "    x\n" * limits.DIFF_LINES
    assert "more than 10,000 lines" in tell("a.py:f", {"a.py": body}, {"a.py": body + "    y\n"}).verdict.diff


def test_only_the_newest_rules_and_reviews_are_kept_at_hand(home, shop, monkeypatch):
    monkeypatch.setattr(limits, "HOOK_RULES", 1)
    for text in ("Always run the linter.", "Never push on a Friday."):
        home("note_add", text=text, kind="rule", namespace="rules")
    newest = rules.unanchored(home.home.database, range(100))
    assert [note.text for note in newest] == ["Never push on a Friday."]
    monkeypatch.setattr(limits, "UNDOABLE_REVIEWS", 1)
    texts = ("Refunds take two weeks.", "Only a manager may approve one.")
    older, newer = (home("note_add", shop, text=text, on=["refund"])["id"] for text in texts)
    for note in (older, newer):
        home("note_review", shop, id=note, action="confirm")
    with pytest.raises(AnchorlineError, match="undo"):
        home("note_undo", shop, id=older)
    home("note_undo", shop, id=newer)


def test_a_dream_reads_and_proposes_only_so_much(home, monkeypatch):
    for name in "ab":
        turn = TURN | {"id": name, "conversation": name, "text": "No, always use pnpm for installing packages."}
        home("transcript_append", agent="claude", turns=[turn])
    for name, value in (("DREAM_NOTES", 1), ("DREAM_PROPOSALS", 0)):
        with monkeypatch.context() as lowered:
            lowered.setattr(limits, name, value)
            home("dream")
            assert home("proposal_list")["proposals"] == []
    home("dream")
    assert len(home("proposal_list")["proposals"]) == 1


def test_a_compiler_process_has_its_memory_capped():
    with BackgroundPool(1, awaited=True) as pool:
        assert pool.submit(resource.getrlimit, resource.RLIMIT_DATA).result()[1] == limits.COMPILER_MEMORY_BYTES


def test_the_caps_bite():
    with pytest.raises(MemoryError):
        bytearray(2 * MEMORY_BYTES)
