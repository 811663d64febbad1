import pytest
from anchor_fixtures import tell
from anchorline.anchors.mentions import find_mentions

CACHE = """
class Cache(Base):
    LIMIT = 16

    def get(self, key):
        return self.rows[key]

    def evict(self, count, force=False):
        flush(self.rows, mode="lazy", after=0.5)
        return self.rows[:16]
"""


def verdict(symbol, old, new, note=""):
    return tell(f"a.py:{symbol}", {"a.py": CACHE}, {"a.py": CACHE.replace(old, new)}, note=note).verdict


@pytest.mark.parametrize(
    ("old", "new", "note", "state"),
    [
        ("[key]", ".get(key)", "Cache is not thread-safe.", "fresh"),
        ("[key]", ".get(key)", "Call evict first.", "fresh"),
        ("[key]", ".get(key)", "`get` raises KeyError.", "changed"),
        ("LIMIT = 16", "LIMIT = 32", "LIMIT is small.", "changed"),
        ("def get", "def fetch", "`get` raises KeyError.", "changed"),
        ("def get", "def fetch", "Call evict first.", "fresh"),
        ("def get(self, key):\n        return self.rows[key]", "", "`get` raises KeyError.", "changed"),
        ("(Base)", "(Other)", "Cache is not thread-safe.", "changed"),
    ],
)
def test_a_note_on_a_class_is_about_its_declaration_and_the_members_it_names(old, new, note, state):
    assert verdict("Cache", old, new, note).state == state


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.c", "struct Row { int a; };"),
        ("a.go", "package a\ntype Row struct { a int }"),
        ("a.py", "class Row:\n    a: int"),
        ("a.java", "enum Row { A(int.class); void f() {} }"),
    ],
)
def test_fields_are_the_declaration_of_a_plain_record(path, text):
    assert tell(f"{path}:Row", {path: text}, {path: text.replace("int", "long")}).verdict.state == "changed"


@pytest.mark.parametrize(
    ("old", "new", "note", "said"),
    [
        (":16", ":0x20", "Keeps 16 rows.", ["the note says 16; the code now says 0x20"]),
        (":16", ":32", "Keeps 160 rows, since 1.16.", []),
        (":16", ":32", "Keeps 16 rows, soon 32.", []),
        ("0.5", "2", "Waits 0.50s.", ["the note says 0.50; the code now says 2"]),
        (", force=False", "", "Pass force to skip the wait.", ["the note says force; the code no longer does"]),
        ("flush", "drop", "It calls flush().", ["the note says flush; the code now says drop"]),
        ("lazy", "eager", "It is lazy.", ['the note says lazy; the code now says "eager"']),
        ("return ", "", "Does not return early.", []),
    ],
)
def test_what_the_note_says_and_the_change_removed_is_pointed_out(old, new, note, said):
    assert [str(one) for one in verdict("Cache.evict", old, new, note).contradictions] == said


def test_a_change_is_graded_and_shown_with_the_lines_of_the_file():
    assert verdict("Cache.evict", "False", "True").grade == "signature"
    body = CACHE[CACHE.index("flush") :]
    assert verdict("Cache.evict", body, "while heap.size() > budget():\n            heap.pop()\n").grade == "rewrite"
    edited = verdict("Cache.get", "[key]", "[str(key)]")
    assert edited.grade == "body"
    assert edited.diff.split("\n")[2:] == [
        "@@ -4,2 +4,2 @@",
        "     def get(self, key):",
        "-        return self.rows[key]",
        "+        return self.rows[str(key)]",
        "",
    ]


@pytest.mark.parametrize(
    ("text", "spellings"),
    [
        ("Cache.evict's lock is held (see src/cache.py:40).", ["Cache.evict", "src/cache.py:40"]),
        ("Always close the file(s) and run, e.g. at 3.5 p/s or https://example.com/a.py", []),
        ("`close` and run() call load_rows, then DBImpl::Get.", ["close", "run", "load_rows", "DBImpl::Get"]),
        ("`self.flush(force=True)`, `a + b`, `a.py:Cache.get`", ["flush", "a.py:Cache.get"]),
        ("./a.py#L3-L9 and README.md; parseURL, parseURL", ["a.py:3-9", "README.md", "parseURL"]),
        ("Fails with:\n```\nrow.save()\n```\nin Store#save", ["Store.save"]),
    ],
)
def test_only_what_is_spelled_as_code_is_a_mention(text, spellings):
    assert [mention.spelling for mention in find_mentions(text)] == spellings


MAIL = """
def check(mail):
    assert mail.address and mail.subject

def send(mail):
    check(mail)
    total = buf = weigh(mail)
    return queue.put(mail, total, buf)
"""


@pytest.mark.parametrize(
    ("old", "note", "is_named"),
    [
        ("total", "`total` is in grams.", True),
        ("total", "The total variable is in grams.", True),
        ("total", "The total is in grams, and three are sent in total.", False),
        ("total", "total can be negative.", True),
        ("total", "Keeps the weight in total, which may overflow.", True),
        ("total", "", False),
        ("buf", "Reuses buf for the label.", True),
        ("check", "It calls check first.", True),
        ("check", "Relies on check() for the address.", True),
        ("check", "The address is validated by check.", True),
        ("check", "Always check the address first; the check is cheap.", False),
        ("check", "`weigh` is slow.", False),
    ],
)
def test_a_rename_concerns_a_note_that_uses_the_old_name(old, note, is_named):
    found = tell("a.py:send", {"a.py": MAIL}, {"a.py": MAIL.replace(old, "other")}, note=note).verdict
    if is_named:
        assert (found.state, found.grade, found.concern) == ("changed", "context", "affected")
        assert found.why == f"the note names {old}, which is now other"
        assert "other" in found.excerpt and old in found.diff
    else:
        assert found.state == "fresh"


def test_a_new_name_for_the_anchored_code_is_only_a_move():
    before, after = {"a.py": CACHE}, {"a.py": CACHE.replace("Cache", "Store")}
    assert tell("a.py:Cache", before, after, note="`Cache` is small.").verdict.state == "moved"
    after = {"a.py": MAIL.replace("send", "post")}
    assert tell("a.py:send", {"a.py": MAIL}, after, note="`send` is slow.").verdict.state == "moved"
