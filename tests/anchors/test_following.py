import pytest
from anchor_fixtures import tell
from anchorline.anchors.model import Shape, Target

SEND = """
def send(mail):
    check(mail)
    return queue.put(mail, retries=3)
"""
DELIVER = SEND.replace("send", "deliver")
TOTAL = """
def total(rows):
    prices = [row.price * row.count for row in rows if row.paid]
    audit.record("total", len(prices))
    discount = lookup_discount(customer_of(rows), season="winter")
    return round(sum(prices) - discount, 2)
"""


def in_class(name, *methods):
    return f"class {name}:\n" + "".join(f"    {line}\n" for method in methods for line in method.strip().split("\n"))


def test_a_note_goes_with_the_code_when_a_forwarder_keeps_the_name():
    story = tell("a.py:send", {"a.py": SEND}, {"a.py": DELIVER + "def send(mail):\n    return deliver(mail)\n"})
    assert str(story) == "moved a.py:deliver"
    assert "send now only forwards" in story.steps[0].evidence


def test_a_forwarder_may_lead_to_another_file():
    after = {"a.py": "def send(mail):\n    return post.send(mail)\n", "post.py": SEND}
    assert str(tell("a.py:send", {"a.py": SEND}, after)) == "moved post.py:send"


def test_a_forwarder_may_warn_but_a_wrapper_with_logic_is_a_change():
    warning = 'def send(mail):\n    warn("Use deliver()", DeprecationWarning)\n    return deliver(mail)\n'
    wrapper = "def send(mail):\n    if mail.urgent:\n        return deliver(mail)\n"
    assert str(tell("a.py:send", {"a.py": SEND}, {"a.py": DELIVER + warning})) == "moved a.py:deliver"
    assert str(tell("a.py:send", {"a.py": SEND}, {"a.py": DELIVER + wrapper})) == "changed a.py:send"


def test_a_copy_of_the_old_code_does_not_hide_an_edit():
    assert str(tell("a.py:send", {"a.py": SEND}, {"a.py": DELIVER + SEND.replace("3", "5")})) == "changed a.py:send"


def test_overloads_stay_apart():
    short = "String pad(String s) { return pad(s, 8); }\n"
    long = 'String pad(String s, int width) { return s + " ".repeat(width); }\n'
    before = {"Label.java": f"class Label {{\n{short}{long}}}"}
    after = {"Label.java": f"class Label {{\n{long.replace(' + ', ' + s + ')}{short}}}"}
    first, second = (tell(Target(Shape.SYMBOL, "Label.java", line), before, after) for line in (2, 3))
    assert (first.verdict.state, first.trail.place.line, first.steps) == ("fresh", 3, [])
    assert (second.verdict.state, second.trail.place.line) == ("changed", 2)
    deleted = tell(Target(Shape.SYMBOL, "Label.java", 2), before, {"Label.java": f"class Label {{\n{long}}}"})
    assert str(deleted) == "gone"


def test_functions_that_swap_names_are_followed_by_their_code():
    after = {"a.py": SEND.replace("def send", "def total") + TOTAL.replace("def total", "def send")}
    assert str(tell("a.py:send", {"a.py": SEND + TOTAL}, after)) == "moved a.py:total"
    assert str(tell("a.py:total", {"a.py": SEND + TOTAL}, after)) == "moved a.py:send"


def test_a_function_that_another_is_renamed_over_is_gone():
    after = {"a.py": TOTAL.replace("def total", "def send")}
    assert str(tell("a.py:send", {"a.py": SEND + TOTAL}, after)) == "gone"


def test_a_move_a_rename_and_an_edit_in_one_commit():
    after = {"a.py": SEND, "b.py": TOTAL.replace("def total", "def amount").replace(", 2)", ", 4)")}
    story = tell("a.py:total", {"a.py": SEND + TOTAL}, after)
    assert (str(story), story.verdict.grade) == ("changed b.py:amount", "body")
    assert story.steps[0].events == ("renamed", "moved", "changed")


def test_a_move_is_found_among_many_changed_files():
    others = {f"m{number}.py": f"def job{number}():\n    return run({number})\n" for number in range(40)}
    after = {path: text.replace("run", "start") for path, text in others.items()}
    after["m7.py"] += TOTAL.replace("def total", "def amount")
    assert str(tell("a.py:total", others | {"a.py": SEND + TOTAL}, after | {"a.py": SEND})) == "moved m7.py:amount"


def test_small_methods_follow_their_renamed_class():
    methods = "def close(self): pass", "def copy(self): return Shop(self.stock)", TOTAL
    before, after = ({"a.py": in_class("Shop", *methods).replace("Shop", name)} for name in ("Shop", "Store"))
    assert str(tell("a.py:Shop.close", before, after)) == "moved a.py:Store.close"
    assert str(tell("a.py:Shop.copy", before, after)) == "moved a.py:Store.copy"
    assert str(tell("a.py:Shop", before, after)) == "moved a.py:Store"


@pytest.mark.parametrize("after", [{"a.py": DELIVER, "b.py": DELIVER}, {"a.py": DELIVER, "b.py": DELIVER + TOTAL}])
def test_a_deleted_function_is_gone_though_look_alikes_remain(after):
    assert str(tell("a.py:send", {"a.py": SEND + DELIVER, "b.py": DELIVER}, after)) == "gone"


def test_a_new_function_in_the_style_of_a_deleted_one_is_no_successor():
    user = 'def load_user(db, key):\n    row = db.query("users", key)\n    return User(row)\n'
    order = user.replace("user", "order").replace("User", "Order")
    assert str(tell("a.py:load_user", {"a.py": user}, {"a.py": order})) == "gone"


def test_setting_another_field_is_a_change_and_renaming_one_is_not():
    setter, reader = "def open(self): self.ready = True", "def check(self): return require(self.ready)"
    for methods, state in (((setter,), "changed"), ((setter, reader), "fresh")):
        before, after = ({"a.py": in_class("Shop", *methods).replace("ready", name)} for name in ("ready", "done"))
        assert tell("a.py:Shop.open", before, after).verdict.state == state


def test_a_renamed_function_may_call_itself_but_not_something_else_of_its_name():
    recursive = "def get(url):\n    return fetch(url) or get(mirror_of(url))\n"
    wrapper = "def get(url):\n    return session.get(url, timeout=TIMEOUT, verify=check(url)).json()\n"
    for text, expected in ((recursive, "moved a.py:post"), (wrapper, "changed a.py:post")):
        assert str(tell("a.py:get", {"a.py": text}, {"a.py": text.replace("get", "post")})) == expected


@pytest.mark.parametrize(
    ("path", "text", "symbol"),
    [
        ("a.cc", "struct Shop { int total(); int rows; };\nint Shop::total() { return sum(rows); }", "{}::total"),
        ("a.go", "package a\ntype Shop struct { rows int }\nfunc (s *Shop) total() int { return s.rows }", "{}.total"),
        ("a.rs", "struct Shop { rows: u8 }\nimpl Shop { fn new() -> Shop { Shop { rows: 1 } } }", "{}::new"),
        ("a.java", "class Shop { int rows; Shop(int rows) { this.rows = rows; } }", "{0}.{0}"),
    ],
)
def test_a_method_that_spells_out_its_type_follows_the_rename_of_it(path, text, symbol):
    story = tell(f"{path}:{symbol.format('Shop')}", {path: text}, {path: text.replace("Shop", "Store")})
    assert str(story) == f"moved {path}:{symbol.format('Store')}"


def test_a_stub_in_an_unrelated_new_class_is_no_successor():
    before = {"a.py": in_class("Shop", "def close(self): pass", TOTAL)}
    assert str(tell("a.py:Shop.close", before, {"b.py": in_class("Post", SEND, "def close(self): pass")})) == "gone"


def test_a_near_tie_is_unsure():
    assert str(tell("a.py:send", {"a.py": SEND}, {"b.py": SEND, "c.py": SEND})) == "unsure b.py:send c.py:send"


def test_position_does_not_choose_between_two_copies():
    after = {"a.py": SEND.replace("send", "post") + DELIVER}
    assert str(tell("a.py:send", {"a.py": SEND}, after)) == "unsure a.py:deliver a.py:post"


def test_redirected_callers_break_a_tie():
    before = {"a.py": SEND, "main.py": "def main():\n    send(read())\n"}
    after = {"b.py": SEND.replace("send", "post") + DELIVER, "main.py": "def main():\n    deliver(read())\n"}
    assert str(tell("a.py:send", before, after)) == "moved b.py:deliver"


def test_an_inlined_function_is_gone_and_says_where_to():
    before = {"a.py": SEND + "def main(mail):\n    log(mail)\n    return send(mail)\n"}
    after = {"a.py": "def main(mail):\n    log(mail)\n    check(mail)\n    return queue.put(mail, retries=3)\n"}
    assert str(tell("a.py:send", before, after)) == "gone a.py:main"


def test_a_split_function_is_changed_and_names_its_parts():
    head, *lines = TOTAL.strip().split("\n")
    parts = f"def paid(rows):\n{lines[0]}\n{lines[1]}\n    return prices\n"
    after = {"a.py": f"{parts}{head}\n    prices = paid(rows)\n{lines[2]}\n{lines[3]}\n"}
    story = tell("a.py:total", {"a.py": TOTAL}, after)
    assert (str(story), [place.name for place in story.trail.candidates]) == ("changed a.py:total", ["paid"])


def test_the_followed_rename_of_a_callee_is_no_change():
    check = "def check(mail):\n    assert mail.address and mail.subject\n"
    commits = [
        {"a.py": SEND.replace("check", name), "b.py": check.replace("check", name)}
        for name in ("check", "vet", "screen")
    ]
    assert str(tell("a.py:send", *commits)) == "fresh a.py:send"
    other_callee = commits[1] | {"b.py": check + "def vet(mail):\n    return spam.score(mail)\n"}
    assert str(tell("a.py:send", commits[0], other_callee)) == "changed a.py:send"


def test_the_followed_move_of_a_callee_holds_only_for_that_callee():
    def files(one, other):
        return {"a.py": f"def main(x):\n    {one}.send(x)\n    {other}.total(x)\n"}

    before, moved = files("old", "old") | {"old.py": SEND + TOTAL}, {"old.py": TOTAL, "new.py": SEND}
    assert str(tell("a.py:main", before, files("new", "old") | moved)) == "fresh a.py:main"
    assert str(tell("a.py:main", before, files("new", "new") | moved)) == "changed a.py:main"


def test_a_revert_makes_it_fresh_again():
    story = tell("a.py:send", *({"a.py": text + TOTAL} for text in (SEND, SEND.replace("3", "4"), "", SEND)))
    assert str(story) == "fresh a.py:send"
    assert [step.events for step in story.steps] == [("changed",), ("deleted",), ("restored", "changed")]


@pytest.mark.parametrize(
    "broken", [SEND.replace("(mail):", "(mail:"), SEND.replace("3)", "3"), "<<<<<<< HEAD\ndef send("]
)
def test_a_file_that_does_not_parse_is_unsure_until_it_is_repaired(broken):
    commits = [{"a.py": text} for text in (SEND, broken, broken + "\n# More.\n", SEND)]
    assert [tell("a.py:send", *commits[:last]).verdict.state for last in (2, 3, 4)] == ["unsure", "unsure", "fresh"]


def test_a_line_range_follows_its_text():
    lines = Target(Shape.LINES, "a.py", 3, 4)

    def story(text):
        told = tell(lines, {"a.py": TOTAL}, {"a.py": text})
        return str(told)

    assert story(SEND + TOTAL) == "fresh a.py:7-8"
    assert (
        story(TOTAL.replace('"total", len(prices))', "\n        'total',\n        len(prices),\n    )"))
        == "fresh a.py:3-7"
    )
    assert story(TOTAL.replace("winter", "summer")) == "changed a.py:3-4"
    assert story(TOTAL.replace("    discount =", "    wait()\n    discount =")) == "changed a.py:3-5"
    assert (
        story(TOTAL.replace("    audit", "    if rows:\n     audit").replace("  discount =", "   discount ="))
        == "changed a.py:4-5"
    )
    assert story("def total(rows):\n    return round(sum(prices) - discount, 2)\n") == "gone"


def test_lines_are_followed_into_another_file():
    text = "[server]\nport = 7777\nworkers = 4\n"
    after = {"a.toml": "title = 1\n", "b.toml": "# Moved.\n" + text}
    assert str(tell(Target(Shape.LINES, "a.toml", 2, 4), {"a.toml": "title = 1\n" + text}, after)) == "moved b.toml:2-4"


@pytest.mark.parametrize(
    ("path", "before", "after", "state"),
    [
        ("a.py", SEND, "# Mail.\n" + SEND.replace("=3", " = 0x3"), "fresh"),
        ("a.py", SEND, SEND.replace("3", "4"), "changed"),
        ("a.yaml", "a:\n  b: 1\n", "a:  \n\n  b: 1", "fresh"),
        ("a.yaml", "a:\n  b: 1\n", "a:\nb: 1\n", "changed"),
    ],
)
def test_a_file_is_judged_as_a_whole(path, before, after, state):
    assert tell(Target(Shape.FILE, path), {path: before}, {path: after}).verdict.state == state


@pytest.mark.parametrize("edit", [("run(", "start("), ("outer", "other"), ("retries=3", "retries=4")])
def test_a_deleted_function_is_not_followed_to_an_older_nested_namesake(edit):
    nesting = in_class("outer", SEND).replace("class outer:", "def outer(mails):") + "    return run(send, mails)\n"
    before, after = {"a.py": SEND + TOTAL, "b.py": nesting}, {"a.py": TOTAL, "b.py": nesting.replace(*edit)}
    assert str(tell("a.py:send", before, after)) == "gone"
    assert tell("b.py:outer.send", before, after).trail.place.path == "b.py"
    assert str(tell("a.py:send", {"a.py": SEND + TOTAL}, {"a.py": TOTAL, "b.py": nesting})) == "moved b.py:outer.send"


def test_a_new_neighbour_does_not_hide_a_rename_in_place():
    old = "def emit(rows):\n  for row in rows:\n    out.write(row.name)\n"
    new = TOTAL + old.replace("emit", "dump").replace("out.write(row.name)", "sink.push(encode(row, UTF8), NOW)")
    assert str(tell("a.py:emit", {"a.py": old}, {"a.py": new})) == "changed a.py:dump"


@pytest.mark.parametrize("others", [0, 12])
@pytest.mark.parametrize(
    ("path", "text", "symbol"),
    [
        ("a.py", "class A:\n  def emit(self, rows, out):\n    for row in rows:\n      out.write(row.name)\n", "A.{}"),
        ("a.py", "class A:\n  def emit(self):\n    while self.rows:\n      out.write(row.name)\n", "A.{}"),
        ("a.rb", "class A\n  def emit(rows)\n    rows.map { |row| out.write(row.name) }\n  end\nend\n", "A::{}"),
        ("a.rs", "impl A { fn emit(&self, rows: &Q) { loop { out.write(row.name); } } }", "A::{}"),
        ("A.java", "class A { void emit(Row[] rows) { for (Row row : rows) out.write(row.name); } }", "A.{}"),
        ("a.go", "package a\nfunc (a A) emit(rows []R) { for _, row := range rows { out.write(row.name) } }", "A.{}"),
        ("a.rs", "impl A { fn emit(&self, rows: &[Row]) { for row in rows { out.write(row.name); } } }", "A::{}"),
        ("a.ts", "class A { emit(rows: Row[]) { rows.forEach(row => { out.write(row.name) }) } }", "A.{}"),
    ],
)
def test_a_method_renamed_in_place_is_known_by_its_parameters_and_its_loop(path, text, symbol, others):
    new = {f"new{n}{path}": text.replace("emit", f"job{n}").replace("rows", f"part{n}") for n in range(others)}
    new = {name: code.replace("out.write(row.name)", "wait()") for name, code in new.items()}
    renamed = text.replace("emit", "dump").replace("out.write(row.name)", "sink.push(encode(row, UTF8), NOW, wait(2))")
    anchor = f"{path}:{symbol.format('emit')}"
    assert str(tell(anchor, {path: text}, new | {path: renamed})) == f"changed {path}:{symbol.format('dump')}"
    assert str(tell(anchor, {path: text}, {path: renamed.replace("row", "cell")})) == "gone"
