"""The questions about code, asked of real repositories through the operations."""

import pytest
from anchorline.api.mcp.tools import TOOLS, call_tool
from anchorline.core import limits
from anchorline.core.errors import InvalidInput, NotFound

SHOP = {
    "store.py": """\
LIMIT = 3
class Store:
    def __init__(self): ...
    def save(self): ...
class Disk(Store):
    def save(self):
        super().save()
        flush()
class Cloud(Store):
    def save(self):
        Store.save(self)
class Bucket(Cloud):
    def save(self): ...
def flush():
    return LIMIT
""",
    "till.py": """\
from store import Disk, Store, flush
def close(store: Store):
    store.save()
def backup():
    Disk().save()
def unknown(thing):
    thing.save(now=True)
def night():
    backup()
    backup()
def later(queue):
    return [night]
""",
    "tests/test_till.py": "from till import night\ndef test_night():\n    night()\n",
    "a/vendor/lib.py": "from store import flush\ndef borrowed():\n    flush()\n",
}


@pytest.fixture
def shop(make_repo):
    return make_repo(files=SHOP)


def rows(sites, *fields):
    return [(site["symbol"]["qualified"], *(site[field] for field in fields)) for site in sites]


def test_callers_tells_direct_calls_from_those_through_a_base_and_from_guesses(call, shop):
    answer = call("callers", shop, symbol="Disk.save")
    assert rows(answer["callers"], "name", "path", "line", "source", "certain", "via", "through") == [
        ("backup", "backup", "till.py", 5, "fast", True, "direct", ""),
        ("close", "close", "till.py", 3, "fast", False, "base", "Store.save"),
        ("unknown", "unknown", "till.py", 7, "fast", False, "name", ""),
    ]
    assert not answer["exact"] and len(answer["caveats"]) == 2
    assert rows(call("callers", shop, symbol="Disk.save", certain=True)["callers"]) == [("backup",)]
    assert rows(call("callers", shop, symbol="Bucket.save")["callers"], "via") == [
        ("close", "base"),
        ("unknown", "name"),
    ]
    assert rows(call("callers", shop, symbol="Disk")["callers"], "kind") == [("backup", "constructs")]


def test_an_answer_is_exact_until_something_could_hide_a_caller(call, shop):
    assert call("callers", shop, symbol="backup")["exact"]
    assert "used as a value" in call("callers", shop, symbol="night")["caveats"][0]
    assert "night is on the way" in call("callers", shop, symbol="backup", depth=2)["caveats"][0]
    shop.commit({"Broken.java": "class {{"})
    assert call("callers", shop, symbol="backup")["exact"]
    shop.commit({"broken.py": "def (:\n"})
    assert call("callers", shop, symbol="backup")["exact"]
    shop.commit({"jobs.yaml": "nightly:\n  run: till.backup\n"})
    place = {"path": "jobs.yaml", "line": 2, "reason": "text", "text": "run: till.backup", "symbol": "backup"}
    place["repo"] = ""
    assert call("callers", shop, symbol="backup")["unexplained"] == [place]


def test_depth_order_and_pages(call, shop):
    whole = call("callers", shop, symbol="flush", depth=3)["callers"]
    assert rows(whole, "depth", "certain", "previous") == [
        ("Disk.save", 1, True, "flush"),
        ("borrowed", 1, True, "flush"),
        ("backup", 2, True, "Disk.save"),
        ("night", 3, True, "backup"),
        ("night", 3, True, "backup"),
        ("close", 2, False, "Disk.save"),
    ]
    paged, offset = [], 0
    while offset is not None:
        answer = call("callers", shop, symbol="flush", depth=3, limit=2, offset=offset)
        paged, offset = paged + answer["callers"], answer["next_offset"]
    assert paged == whole


def test_recursion_ends_and_a_long_walk_says_that_it_stopped(call, make_repo, monkeypatch):
    repo = make_repo(files={"loop.py": "def a(): b()\ndef b(): c()\ndef c(): a()\n"})
    for direction, order in (("callers", "cba"), ("callees", "bca")):
        assert [site["name"] for site in call(direction, repo, symbol="a", depth=20)[direction]] == list(order)
    assert rows(call("call_path", repo, start="a", end="a")["steps"]) == [("a",), ("b",), ("c",)]
    monkeypatch.setattr(limits, "WALK_EDGES", 1)
    for direction in ("callers", "callees"):
        assert "stopped" in call(direction, repo, symbol="a", depth=20)["caveats"][-1]
    with pytest.raises(InvalidInput, match="depth"):
        call("callers", repo, symbol="a", depth=limits.QUERY_DEPTH + 1)


def test_callees(call, shop):
    assert rows(call("callees", shop, symbol="close")["callees"], "via") == [
        ("Store.save", "direct"),
        ("Disk.save", "base"),
        ("Cloud.save", "base"),
        ("Bucket.save", "base"),
    ]
    answer = call("callees", shop, symbol="Disk.save")
    assert rows(answer["callees"], "line") == [("Store.save", 7), ("flush", 8)] and answer["exact"]
    [guess] = call("callees", shop, symbol="unknown")["callees"]
    assert (guess["name"], guess["symbol"], guess["certain"]) == ("save", None, False)


def test_export_holds_the_certain_callers_and_one_row_for_a_construction(call, shop):
    exported = {(r["caller_path"], r["line"], r["callee_path"], r["callee_line"]) for r in call("export_calls", shop)}
    asked = {
        (site["path"], site["line"], path, symbol["line"])
        for path in SHOP
        for symbol in call("outline", shop, path=path)["symbols"]
        for site in call("callers", shop, symbol=f"{path}:{symbol['qualified']}", certain=True)["callers"]
        if symbol["name"] != "__init__"
    }
    assert exported == asked and len(exported) == 10


def test_path_prefers_certain_calls(call, shop):
    sure = call("call_path", shop, start="test_night", end="flush")
    assert rows(sure["steps"], "line") == [("test_night", 3), ("night", 9), ("backup", 5), ("Disk.save", 8)]
    assert sure["exact"]
    possible = call("call_path", shop, start="close", end="flush")
    assert rows(possible["steps"], "via") == [("close", "base"), ("Disk.save", "direct")] and not possible["exact"]
    assert call("call_path", shop, start="flush", end="night")["steps"] == []
    assert call("call_path", shop, start="test_night", end="flush", depth=3)["steps"] == []


def test_references_implementations_and_outline(call, shop):
    assert rows(call("references", shop, symbol="night")["references"], "kind") == [
        ("test_till.py", "imports"),
        ("test_night", "calls"),
        ("later", "references"),
    ]
    assert rows(call("references", shop, symbol="Store", kinds=["inherits"])["references"]) == [("Disk",), ("Cloud",)]
    for member in ("", ".save"):
        found = call("implementations", shop, symbol=f"Store{member}")["implementations"]
        assert rows(found, "depth") == [(f"Disk{member}", 1), (f"Cloud{member}", 1), (f"Bucket{member}", 2)]
    outline = call("outline", shop, path="store.py", limit=3)
    assert [(s["name"], s["depth"]) for s in outline["symbols"]] == [("LIMIT", 0), ("Store", 0), ("__init__", 1)]
    with pytest.raises(NotFound) as missing:
        call("outline", shop, path="test_till.py")
    assert missing.value.candidates == ["tests/test_till.py"]


def test_at_answers_for_an_older_commit(call, shop):
    shop.commit({"till.py": "\n" + SHOP["till.py"].replace("    backup()\n", "", 1)})
    assert rows(call("callers", shop, symbol="backup")["callers"], "line") == [("night", 10)]
    assert rows(call("callers", shop, symbol="backup", at="HEAD~1")["callers"], "line") == [("night", 9), ("night", 10)]


def test_impact_of_a_symbol(call, shop):
    answer = call("impact", shop, symbol="LIMIT")
    assert rows(answer["affected"], "depth", "certain") == [
        ("flush", 1, True),
        ("Disk.save", 2, True),
        ("borrowed", 2, True),
        ("backup", 3, True),
        ("close", 3, False),
        ("night", 4, True),
        ("later", 5, True),
    ]
    assert rows(answer["tests"], "depth") == [("test_night", 5)]
    assert "distance of 1" in call("impact", shop, symbol="LIMIT", depth=1)["caveats"][0]
    assert ("close",) in rows(call("impact", shop, symbol="Bucket")["affected"])
    with pytest.raises(InvalidInput, match="either"):
        call("impact", shop)


def test_impact_of_a_type_covers_methods_written_beside_it_and_inline_tests(call, make_repo):
    source = "struct Till;\nimpl Till { fn open() {} }\n"
    source += "mod tests {\n  #[test]\n  fn opens() { super::Till::open(); }\n}\n"
    repo = make_repo(files={"src/lib.rs": source})
    assert [site["name"] for site in call("impact", repo, symbol="Till")["tests"]] == ["opens"]


def test_impact_of_a_diff_finds_those_who_still_use_what_was_removed(call, shop):
    shop.git("branch", "old")
    call("note_add", shop, text="Never blocks", on=["flush"])
    shop.commit({"store.py": "\n" + SHOP["store.py"].replace("def flush():\n    return LIMIT", "def drain(): ...")})
    for diff in ("HEAD~1..HEAD", "old...main", "old"):
        answer = call("impact", shop, diff=diff)
        assert sorted(rows(answer["changed"], "change")) == [("drain", "added"), ("flush", "removed")]
        assert ("Disk.save", 1, 9) in rows(answer["affected"], "depth", "line")
        assert rows(answer["tests"], "depth") == [("test_night", 4)]
        assert [(one["on"]["name"], one["note"]["state"]) for one in answer["notes"]] == [("flush", "gone")]
    shop.write({"till.py": SHOP["till.py"].replace("Disk().save()", "pass")})
    assert rows(call("impact", shop, diff="HEAD")["changed"], "change") == [("backup", "edited")]
    assert call("impact", shop, diff="HEAD..HEAD")["changed"] == []
    with pytest.raises(NotFound):
        call("impact", shop, diff="--output=x..HEAD")


def test_a_new_overload_does_not_count_as_a_change_to_the_others(call, make_repo):
    source = 'class Label {\n%s  void pad(String s) {}\n  void show() { pad(""); }\n}\n'
    repo = make_repo(files={"Label.java": source % ""})
    repo.commit({"Label.java": source % "  void pad(int n, int m) {}\n"})
    answer = call("impact", repo, diff="HEAD~1..HEAD")
    assert [(one["symbol"]["line"], one["change"]) for one in answer["changed"]] == [(2, "added")]
    assert answer["affected"] == []


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_show_and_grep_read_a_file_however_it_was_saved(call, make_repo, encoding, line_end):
    text = "# naïve 価格 🙂\x0c\u2028\ndef total():\n    return '価格'\n".replace("\n", line_end)
    repo = make_repo(files={"my döcs/sum.py": text.encode(encoding)})
    shown = call("show", repo, symbol="total")
    assert (shown["source"], shown["start_line"]) == ("def total():\n    return '価格'", 2)
    matches = call("grep", repo, pattern="^# na.ve|価格'$")["matches"]
    assert [(m["line"], m["symbol"] and m["symbol"]["name"]) for m in matches] == [(1, None), (3, "total")]


def test_grep(call, shop):
    def places(**fields):
        return [f"{match['path']}:{match['line']}" for match in call("grep", shop, **fields)["matches"]]

    assert places(pattern="FLUSH()", fixed_strings=True, ignore_case=True) == [
        "store.py:8",
        "store.py:14",
        "a/vendor/lib.py:3",
    ]
    assert places(pattern="flush", paths=["!store.py"], offset=1, limit=1) == ["a/vendor/lib.py:1"]
    assert places(pattern="^", paths=["tests"]) == [f"tests/test_till.py:{line}" for line in (1, 2, 3)]
    assert places(pattern=r"\)\s+backup") == []
    shop.commit({"long.txt": "a" * 100_000 + "needle"})
    assert places(pattern="(a+)+b", paths=["long.txt"]) == []
    [match] = call("grep", shop, pattern="needle")["matches"]
    assert match["text"].endswith("needle") and len(match["text"]) <= limits.SHOWN_LINE_CHARS
    with pytest.raises(InvalidInput, match="regular expression"):
        places(pattern="flush(")
    with pytest.raises(NotFound):
        places(pattern="flush", paths=["nowhere"])


def test_answers_carry_notes_with_their_states(call, shop):
    note = call("note_add", shop, text="Runs once a night", on=["backup"])
    shop.commit({"till.py": SHOP["till.py"].replace("Disk().save()", "Disk().save() or flush()")})
    questions = {
        "show": {"symbol": "backup"},
        "callers": {"symbol": "flush"},
        "callees": {"symbol": "night"},
        "references": {"symbol": "backup"},
        "impact": {"symbol": "LIMIT"},
        "outline": {"path": "till.py"},
        "grep": {"pattern": "Disk"},
        "call_path": {"start": "night", "end": "flush"},
    }
    for operation, fields in questions.items():
        notes = call(operation, shop, **fields)["notes"]
        assert [(n["on"]["name"], n["note"]["id"], n["note"]["state"]) for n in notes] == [
            ("backup", note["id"], "changed")
        ]


def test_the_tools_answer_in_short_text(service, shop):
    def text(tool, **arguments):
        result = call_tool(service, TOOLS[tool], arguments | {"checkout": str(shop.path)}, {})
        return result["content"][0]["text"].split("\n")

    assert text("callers", symbol="Disk.save", limit=2)[:2] == [
        "3 calls of method Disk.save at store.py:6",
        "till.py: backup:5; close:3 (uncertain: base Store.save)",
    ]
    assert text("show", symbol="flush", limit=1)[1:] == ["def flush():", "More: offset=1 of 2"]
    assert "tests/test_till.py: test_night:3 (calls night)" in text("impact", symbol="backup")


def test_every_command_prints_for_people_and_for_scripts(cli, shop):
    expected = {
        ("callers", "Disk.save"): ["till.py:5  backup", "through Store.save", "Guesses", "A lower bound:"],
        ("callers", "backup", "--limit", "1"): ["1 of 2 calls. Exact."],
        ("callees", "night", "--depth", "2"): ["depth 2, from backup"],
        ("path", "night", "flush"): ["→ Disk.save", "3 calls."],
        ("show", "flush"): ["15      return LIMIT"],
        ("outline", "store.py"): ["def flush()"],
        ("references", "LIMIT"): ["store.py:15  flush  references"],
        ("implementations", "Store"): ["Bucket  inherits Cloud"],
        ("grep", "LIMIT$"): ["store.py:15  flush  return LIMIT"],
        ("impact", "flush"): ["Distance 2", "tests/test_till.py:3  test_night"],
    }
    for arguments, pieces in expected.items():
        out = cli(shop, *arguments).out
        assert [piece for piece in pieces if piece not in out] == [], out
    assert len(cli(shop, "callers", "backup", "--json").json["callers"]) == 2
    assert len(cli(shop, "export", "calls").out.splitlines()) == len(cli(shop, "export", "calls", "--json").json) == 10
