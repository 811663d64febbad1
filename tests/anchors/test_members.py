import random

import pytest
from anchor_fixtures import document, tell
from anchorline.anchors.members import points_to

SOURCES = {
    "a.py": """
class Pool:
    GRACE = 5 * 60
    LABEL = "pool"

    def __init__(self, size=16):
        self.size = size
        self.lock = threading.Lock()

    def put(self, key, value):
        with self.lock:
            self.rows[key] = value

    def evict_oldest(self):
        return sorted(self.rows)[self.size:]

    def is_stale(self, row):
        return row.age > self.GRACE

    def describe(self):
        return render(self.LABEL, self.size)
    # More.
""",
    "a.java": """
class Pool {
    private static final int MAX = 16;
    private String host = "db.local";
    static { Driver.register(45); }
    long wait = Limits.PATIENCE;
    synchronized void put(String key, int value) { rows.put(key, value); }
    Row take() { if (taken >= MAX) throw new Exhausted(); return rows.next(); }
    String describe() { return render(1); }
    // More.
}
""",
    "a.ts": """
class Pool {
  constructor(private timeout = 30_000) {}
  describe() { return render(1) }
  // More.
}
""",
    "a.hpp": """
class Pool {
 public:
  explicit Pool(int size = 16);
  ~Pool() { release(fd); }
  int describe() const { return render(1); }
  // More.
};
""",
    "a.rb": """
class Pool
  include Comparable
  validates :name, length: { maximum: 50 }
  def describe
    render(1)
  end
  # More.
end
""",
}
LOCKED = "Pool is thread-safe: every write takes the lock"
EDITS = [
    ("a.py", "Pool holds 16 connections by default", "16", "32", True),
    ("a.py", "Pool holds sixteen connections", "16", "32", True),
    ("a.py", "Pool holds 16 connections by default", "sorted", "list", False),
    ("a.py", "Rows are kept for five minutes", "5 * 60", "60", True),
    ("a.py", "Rows are kept for five minutes", "self.GRACE", "60", True),
    ("a.py", LOCKED, "with self.lock:\n            ", "", True),
    ("a.py", LOCKED, "threading.Lock()", "None", True),
    ("a.py", LOCKED, "# More.", "def drop(self, key): self.rows.pop(key)", True),
    ("a.py", LOCKED, "# More.", "def count(self):\n        n = len(self.rows)\n        return n", False),
    ("a.py", LOCKED, "16", "32", False),
    ("a.py", "The pool evicts by name", "sorted", "list", True),
    ("a.py", "`is_stale` is generous", "5 * 60", "60", True),
    ("a.py", "`is_stale` is generous", '"pool"', '"tank"', False),
    ("a.py", "Pool has no setters", "# More.", "def resize(self, n): self.size = n", True),
    ("a.py", "Every method is cheap", "# More.", "def dump(self): return scan(self)", True),
    ("a.py", "Pool never raises", "# More.", "def need(self): raise Empty()", True),
    ("a.py", "Ask Dana before changing this class", "# More.", "def need(self): raise Empty()", False),
    ("a.py", "A pool is not hashable", "# More.", "def __hash__(self): return 7", True),
    ("a.py", "A pool is not hashable", "# More.", "def __iter__(self): return 7", False),
    ("a.py", "It is no context manager", "# More.", "def __enter__(self): return self", True),
    ("a.py", "Everything is lost on restart", "threading.Lock()", "shelve.open(PATH)", True),
    ("a.java", "First in, first out", "rows.next()", "rows.last()", True),
    ("a.java", "Pool is a singleton", "// More.", "public Pool() {}", True),
    ("a.java", "At most 16 are handed out", "= 16", "= 32", True),
    ("a.java", "At most 16 are handed out", ">= MAX", ">= 99", True),
    ("a.java", "Gives up after 9 seconds", "Limits.PATIENCE", "2", True),
    ("a.java", "Connects to db.local", "db.local", "db.remote", True),
    ("a.java", "Registers driver 45", "45", "46", True),
    ("a.java", "It is thread-safe", "synchronized ", "", True),
    ("a.java", "It is thread-safe", "// More.", "void reset() { taken = 0; }", True),
    ("a.java", "Fails when it is exhausted", "throw new Exhausted()", "await()", True),
    ("a.ts", "Gives up after 30 seconds", "30_000", "5_000", True),
    ("a.ts", "Pool is stateless", "// More.", "hits = 0", True),
    ("a.hpp", "Holds 16 by default", "16", "32", True),
    ("a.hpp", "Cleans up when it goes out of scope", "release(fd);", "", True),
    ("a.rb", "A name has at most 50 letters", "50", "80", True),
    ("a.rb", "Pools are Comparable", "include Comparable", "", True),
    ("a.rb", "A name has at most 50 letters", "# More.", "def size; 2; end", False),
]


def verdict(path, note, *edits):
    edited = SOURCES[path]
    for old, new in edits:
        assert old in edited
        edited = edited.replace(old, new)
    return tell(f"{path}:Pool", {path: SOURCES[path]}, {path: edited}, note=note).verdict


@pytest.mark.parametrize(("path", "note", "old", "new", "depends"), EDITS)
def test_a_note_on_a_class_depends_on_the_members_that_it_points_to(path, note, old, new, depends):
    found = verdict(path, note, (old, new))
    assert found.concern in ("affected", "contradicted") if depends else found.state == "fresh"
    assert verdict(path, note, ("render(", "paint(")).state == "fresh"
    assert verdict(path, "", (old, new)).state == "fresh"


def test_comments_and_blank_lines_change_no_class_whatever_its_note():
    chance = random.Random(15)
    for path, note, *_ in EDITS:
        line = chance.choice(SOURCES[path].strip().split("\n"))
        comment = "#" if "# More." in SOURCES[path] else "//"
        assert verdict(path, note, (f"{line}\n", f"{line} {comment} {note}\n\n")).state == "fresh"


@pytest.mark.parametrize(
    ("before", "after", "depends"),
    [
        ("Put(k int) { p.mu.Lock(); p.rows[k] = 1 }", "Put(k int) { p.rows[k] = 1 }", True),
        (None, "Drop(k int) { p.rows[k] = 0 }", True),
        (None, "Count() int { n := len(p.rows); return n }", False),
        ("Name() string { return a }", "Name() string { return b }", False),
    ],
)
def test_a_member_outside_its_type_is_weighed_alike(before, after, depends):
    units = [code and document("a.go", f"package a\nfunc (p *Pool) {code}\n").units[-1] for code in (before, after)]
    assert points_to(LOCKED, "Pool", *units) == depends
