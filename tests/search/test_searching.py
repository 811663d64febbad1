"""Search by words: what it finds, in which order, and in how much room."""

import random
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest
from anchorline.core import limits
from anchorline.core.errors import InvalidInput, NotFound
from anchorline.memory.repositories import repositories
from anchorline.search.store import SearchStore
from anchorline.service.code.upkeep import collect_unused
from anchorline.service.search import reading
from anchorline.service.search.search import SearchRequest, search
from harness import Cli, until

RETRY = "def retry_request(send):\n    for attempt in range(3):\n        send()"
SHOP = {
    "shop/net.py": f"import time\n\n\n{RETRY}\n\n\ndef close(socket):\n    socket.close()\n",
    "shop/till.py": "class Till:\n    def total(self, prices):\n        return sum(prices)\n",
    "shop/report.py": "from .till import Till\n\n\ndef report():\n    return Till(), Till(), Till(), Till()\n",
    "deploy/settings.conf": "workers = 4\nqueue_depth = 80\n",
    "logo.png": b"\x89PNG\0retry",
    "empty.py": "",
}
WORDS = "parse header cookie token cache order price stock queue".split()


def random_files(seed, count):
    chance = random.Random(seed)

    def function(number):
        body = "".join(f"    {'_'.join(chance.choices(WORDS, k=3))}('é')\n" for _ in range(chance.randint(1, 70)))
        return f"def {chance.choice(WORDS)}_{number}():\n{body}\n"

    return {f"part{number}.py": "".join(map(function, range(3))) for number in range(count)}


def test_finds_real_code_with_its_place_and_notes(make_repo, call):
    repo = make_repo("shop", SHOP)
    call("note_add", repo, text="Three is what the bank allows.", on=["retry_request"])
    call("note_add", repo, text="Not about that.", on=["close"])
    answer = call("search", repo, query="where are retries handled")
    (result,) = answer["results"]
    assert (result["path"], result["line"], result["end_line"], result["code"]) == ("shop/net.py", 4, 6, RETRY)
    assert [(one["on"]["name"], one["note"]["text"]) for one in answer["notes"]] == [
        ("retry_request", "Three is what the bank allows.")
    ]
    detail = "Searched by words alone. The embedding model is turned off."
    assert answer["coverage"] == {"files": 5, "read": 5, "embedded": 0, "summarized": 0, "detail": detail}


def test_the_subject_of_a_question_outweighs_its_verb(make_repo, found):
    repo = make_repo("shop", SHOP | {"shop/handle.py": "def handle(handle):\n    return handle\n"})
    assert found(repo, "where are attempts handled") == ["shop/net.py:retry_request"]
    assert found(repo, "handled") == ["shop/handle.py:handle"]


def test_names_paths_and_plain_text(make_repo, call, found):
    repo = make_repo("shop", SHOP)
    assert call("search", repo, query="Till")["results"][0]["code"] == SHOP["shop/till.py"].strip()
    assert found(repo, "Till")[0] == "shop/till.py:Till"
    assert found(repo, "Till.total")[0] == "shop/till.py:Till.total"
    assert found(repo, "retryRequest") == ["shop/net.py:retry_request"]
    assert found(repo, "queue depth") == found(repo, "deploying") == ["deploy/settings.conf"]
    assert found(repo, "Till", paths=["report.py"])[0].startswith("shop/report.py")
    assert found(repo, "zebra") == []


def test_an_exact_or_qualified_name_comes_first(make_repo, found):
    adapter = "class Adapter{0}:\n    def send(self, session):\n        'Send for a Session.'\n        session.send()\n"
    files = {f"send/session_{number}.py": adapter.format(number) for number in range(15)}
    files["core.py"] = "class Session:\n    limit = 3\n    def send(self): ...\n"
    repo = make_repo("shop", files | {"tests/test_a.py": "def send_session():\n    pass\n"})
    for query in ("Session.send", "Session::send", "core.Session.send", "`Session.send()`"):
        assert found(repo, query)[0] == "core.py:Session.send"
    assert found(repo, "Session.limit")[0] == "core.py:Session.limit"
    assert found(repo, "send_session")[0] == "tests/test_a.py:send_session"
    assert found(repo, "Session.send", paths=["send/"])[0].startswith("send/")
    assert len(every := found(repo, "send")) == len(set(every))


def test_bad_questions(make_repo, found, repo):
    shop = make_repo("other", SHOP)
    with pytest.raises(InvalidInput, match="no word"):
        found(shop, "?! __")
    with pytest.raises(NotFound, match="No tracked file"):
        found(shop, "till", paths=["nowhere/"])
    repo.commit({"logo.png": b"\0"})
    assert found(repo, "logo") == []


def test_tests_vendored_and_generated_code_come_last(make_repo, call, found):
    louder = f"{RETRY}  # retry the request, retry\n"
    others = {"a/tests/retry.py": louder, "a/vendor/retry.py": louder, "b.py": f"# @generated\n{louder}"}
    repo = make_repo("shop", SHOP | others)
    roles = [one["role"] for one in call("search", repo, query="retry the request")["results"]]
    assert roles == ["source", "test", "vendored", "generated"]
    assert found(repo, "tests of retrying")[0] == "a/tests/retry.py:retry_request"


def test_many_source_files_do_not_crowd_out_a_vendored_one(make_repo, found, monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_FILES", 4)
    repo = make_repo("shop", {f"{name}.py": RETRY for name in [*"abcdef", "vendor/g"]})
    assert [one.partition(".")[0] for one in found(repo, "retry")] == [*"abcd", "vendor/g"]


def test_sees_edits_and_older_commits(make_repo, found):
    repo = make_repo("shop", SHOP)
    first = repo.head
    assert found(repo, "retry") == ["shop/net.py:retry_request"]
    repo.commit({"shop/net.py": None, "shop/wire.py": RETRY})
    repo.write({"shop/wire.py": RETRY.replace("request", "call")})
    assert found(repo, "retry") == ["shop/wire.py:retry_call"]
    assert found(repo, "retry", committed=True) == ["shop/wire.py:retry_request"]
    assert found(repo, "retry", at=first) == ["shop/net.py:retry_request"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(make_repo, call, encoding):
    repo = make_repo("shop", {"net.py": f"\n{RETRY}\n".replace("\n", "\r\n").encode(encoding)})
    (result,) = call("search", repo, query="retry")["results"]
    assert (result["line"], result["code"]) == (2, RETRY)


def test_a_minified_line_is_shown_around_its_match(make_repo, call):
    repo = make_repo("shop", {"app.min.css": "a{top:0}" * 20_000 + ".spinner{top:1}" + "b{top:0}" * 20_000})
    (result,) = call("search", repo, query="spinner")["results"]
    assert ".spinner{top:1}" in result["code"]
    assert len(result["code"]) <= limits.SHOWN_LINE_CHARS


def test_pages_keep_their_budget_and_add_up(make_repo, call, service):
    files = random_files(1, 6)
    repo = make_repo("shop", files)
    for number in range(4):
        call("note_add", repo, text=f"Long {number}. " * 2_000, on=["part0.py"])
    tight = call("search", repo, query="cookie", paths=["part0.py"], tokens=200)
    assert len(tight["notes"]) + tight["results"][0]["more_notes"] == 4 > len(tight["notes"]) > 0

    def order(results):
        return [(one["path"], one["symbol"]["name"], one["score"]) for one in results]

    everything = call("search", repo, query="cookie price", limit=0, tokens=limits.SEARCH_TOKENS)
    assert len(everything["results"]) == everything["total"] > 15
    assert not any(one["cut"] for one in everything["results"])
    for tokens in 200, 700, 3_000:
        paged, offset = [], 0
        while offset is not None:
            fields = {"query": "cookie price", "tokens": tokens, "offset": offset}
            text = search(service, SearchRequest(checkout=str(repo.path), **fields)).as_text()
            page = call("search", repo, **fields)
            assert page["results"][0]["code"] in text
            assert len(text.encode()) <= 3 * tokens
            paged, offset = paged + page["results"], page["next_offset"]
        assert order(paged) == order(everything["results"])
        for one in paged:
            assert one["code"] == "\n".join(files[one["path"]].split("\n")[one["line"] - 1 : one["end_line"]])


def test_the_order_does_not_depend_on_what_was_searched_before(make_repo, call):
    final = random_files(2, 25)
    walked = make_repo("walked", random_files(3, 4))
    for files in dict(list(final.items())[::-2]), final:
        call("search", walked, query="cookie")
        walked.commit(files)
    answers = [call("search", one, query="stock token", limit=0) for one in (walked, make_repo("direct", final))]
    assert answers[0]["results"] == answers[1]["results"] != []


def test_a_first_search_that_takes_long_answers_from_what_is_read(make_repo, call, monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_READING_SECONDS", 0)
    repo = make_repo("shop", random_files(4, 30))
    coverage = call("search", repo, query="cookie")["coverage"]
    assert coverage["read"] < 30
    assert "of 30 files have been read" in coverage["detail"]
    until(lambda: call("search", repo, query="cookie")["coverage"]["read"] == 30)


def test_a_large_repository_is_read_where_the_question_points(make_repo, call, monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_AWAITED_FILES", 5)
    monkeypatch.setattr(limits, "SEARCH_READING_SECONDS", 300)
    monkeypatch.setattr(reading, "_LIKELY_FILES", 2)
    read_some, rest_may_follow = reading.Reader.read_some, threading.Event()

    def held_back(reader, commit):
        if commit.looked_in_store and (commit.corpus.read() or not commit.wanted) and not rest_may_follow.wait(0.01):
            return True
        return read_some(reader, commit)

    monkeypatch.setattr(reading.Reader, "read_some", held_back)
    sought = {"deep/down/scheduling.py": "def pick():\n    return 'scheduler'\n", "deep/down/z.py": RETRY}
    repo = make_repo("shop", random_files(4, 30) | sought)
    answer = call("search", repo, query="how the scheduler uses retry_request")
    assert ({one["path"] for one in answer["results"]}, answer["coverage"]["read"]) == (sought.keys(), 2)
    monkeypatch.setattr(limits, "SEARCH_READING_SECONDS", 1_000_000)
    monkeypatch.setattr(limits, "SEARCH_LIKELY_SECONDS", 0.05)
    assert "Only 2 of 32 files" in call("search", repo, query="cookie")["coverage"]["detail"]
    rest_may_follow.set()
    until(lambda: call("search", repo, query="cookie")["coverage"]["read"] == 32)


@pytest.mark.parametrize("harm", ["one bit", "overwritten", "emptied", "deleted", "all deleted"])
def test_a_damaged_store_is_made_again(make_repo, found, store_path, harm):
    repo = make_repo("shop", SHOP)
    before = found(repo, "retry")
    path = store_path()
    if harm == "all deleted":
        shutil.rmtree(path.parent)
    elif harm == "one bit":
        with closing(sqlite3.connect(path)) as database, database:
            for number, parts in database.execute("SELECT id, parts FROM entries").fetchall():
                flipped = parts.replace(b"retry_request", b"setry_request").replace(b"\x94\x04", b"\x94\x00")
                database.execute("UPDATE entries SET parts = ? WHERE id = ?", (flipped, number))
    elif harm == "deleted":
        path.unlink()
    else:
        path.write_bytes(b"rubbish" * 1_000 if harm == "overwritten" else b"")
    assert found(repo, "retry") == before != []


def test_indexing_does_no_work_for_search(make_repo, call, service):
    call("index", make_repo("shop", SHOP))
    assert not list(service.home.path.glob("derived/*/search*"))


def test_old_entries_are_collected(make_repo, found, service, store_path):
    repo = make_repo("shop", {"net.py": RETRY})
    first = repo.head
    for word in "first", "second", "third":
        found(repo, "retry")
        repo.commit({"net.py": RETRY.replace("request", word)})
    found(repo, "retry")
    (repository,) = repositories.every(service.database)
    service.home.settings.overlay_seconds = 0
    collect_unused(service.home, repository)
    with SearchStore(store_path()) as store:
        assert store.count() == 1
    assert found(repo, "retry") == ["net.py:retry_third"]
    assert found(repo, "retry", at=first) == ["net.py:retry_request"]


def test_the_command(make_repo, tmp_path):
    repo = make_repo("shop", SHOP | {"shop/net.py": f"{RETRY}  # \x1b[2J\n"})
    cli = Cli(tmp_path / "home", ANCHORLINE_EMBEDDING_MODEL="none")
    try:
        cli(repo, "note", "add", "Three is what the bank allows.", "--on", "retry_request")
        shown = cli(repo.path / "shop", "search", "where are retries handled", ".")
        assert shown.out.startswith("shop/net.py:1-3  retry_request\n  1  def retry_request(send):\n")
        assert "what the bank allows" in shown.out
        assert "\x1b" not in shown.out
        assert "by words alone" in shown.err
        assert cli(repo, "search", "Till", "--limit", "1", "--wait", "--json").json["next_offset"] == 1
    finally:
        cli.stop()
