"""Keys and sections: what counts as a change, where they are followed, and what a change means to a note."""

import json
import random

import pytest
import tomlkit
import yaml
from anchorline.anchors.commits import CommitChanges
from anchorline.anchors.following import advance
from anchorline.anchors.matching import FilePair
from anchorline.anchors.model import Commit, Shape, Target, Trail
from anchorline.anchors.parts.keys import find_keys
from anchorline.anchors.parts.sections import find_sections
from anchorline.anchors.parts.versions import shape_of_parts
from anchorline.anchors.source_files import SourceFile
from anchorline.anchors.verdicts import judge
from anchorline.anchors.versions import capture
from anchorline.core import limits
from anchorline.core.errors import Ambiguous, NotFound

DB = "db:\n  pool: 16\n  host: a\n"
STEPS = "steps:\n- name: lint\n  run: ruff\n- name: test\n  run: pytest\n"
DOCUMENTS = "kind: Service\nsize: 1\n---\nkind: Job\nsize: 2\n"
GO_MOD = "module x\n\ngo 1.23.0\n\nrequire golang.org/x/mod v0.18.0\n"
PACKAGE = '{"name": "shop", "scripts": {"test": "jest --ci", "lint": "eslint ."}, "dependencies": {"react": "^18.2.0"}}'
INSTALLING = "## Installing\n\nRun `pip install shop` with\nPython 3.11, as [the guide] says.\n\n### Extras\n\n* one\n"
USAGE = "## Usage\n\nStart it, and wait.\n"
LINKS = "\n[the guide]: https://example.com/a\n"
README = f"# Shop\n\n{INSTALLING}\n{USAGE}{LINKS}"


def captured(path, text, name):
    file, shape = SourceFile(path, text if isinstance(text, bytes) else text.encode()), shape_of_parts(path)
    if name is None:
        return capture(file, Target(Shape.FILE, path))
    return capture(file, Target(shape, path, name) if isinstance(name, int) else Target(shape, path, qualified=name))


def judged(path, name, first, *later, note=""):
    """Return the verdict and the last place after each of `later`, which is the file's next text or several files."""
    version, files = captured(path, first, name), {path: first}
    trail = Trail(version)
    for edit in later:
        after = edit if isinstance(edit, dict) else {path: edit}
        sides = [
            [SourceFile(p, side[p].encode()) if p in side else None for side in (files, after)] for p in files | after
        ]
        trail, files = advance(trail, Commit("c"), CommitChanges([FilePair(*pair) for pair in sides])).trail, after
    return judge(version, trail, note), trail.version.place


@pytest.mark.parametrize(
    ("path", "name", "before", "after"),
    [
        ("a.yaml", "db.pool", DB, "# Why.\ndb: {host: b, 'pool': 0x10}\n"),
        ("a.yaml", "db", DB, 'x: 1\ndb:\n    host: "a"  # Why.\n    pool: 16\n'),
        ("a.yaml", "db", DB, "base: &base {pool: 16, host: z}\ndb:\n  host: a\n  <<: *base\n"),
        ("a.yaml", "a", "a: >-\n  one\n  two\n", "a: one two\n"),
        ("a.yaml", "a", "a: !Ref b\nc: 1\n", "a: !Ref 'b'\nc: 2\n"),
        ("a.json", "a.b", '{"a": {"b": [1.0, "//"]}}', '// Why.\n{"a": {/* " */ "b": [1.00,\n"\\u002f/",],}, "c": 1}'),
        ("a.json", "a", '{"a": 1}', '{"a": 2, "a": 1}'),
        ("a.toml", "t.u", "[t.u]\na = 1_000\nb = 'x'\n", 't.v = 2\nt."u" = { b = "x", a = 1000 }\n'),
        ("a.toml", "bin", "[[bin]]\na = 1\n[[bin]]\na = 2\n", "bin = [{a = 1}, {a = 2}]\n"),
        ("setup.cfg", "options.needs", "[options]\nneeds =\n  a>=1\n  b\n", "[options]\nneeds: a>=1\n\n\tb # Why\nc=1"),
        ("a.properties", "db.url", "db.url=a:b\n", "! Why\ndb.url : a\\:\\\n   b\ndb=1\n"),
        (".env", "PORT", "PORT=80\nKEY='a\nb'\n", 'KEY=c\nexport PORT="80" # Why\n'),
        ("go.mod", "go", GO_MOD, "module y\ngo 1.23.0 // Why\n"),
        (
            "go.mod",
            "golang.org/x/mod",
            GO_MOD,
            "require (\n\ta.io/b v1.0.0\n\tgolang.org/x/mod v0.18.0 // indirect\n)\n",
        ),
        ("a.md", "installing", README, README.replace("with\n", "with ").replace("* one", "- one")),
        ("a.md", "Installing", README, f"---\ntitle: x\n---\n{USAGE}\n{INSTALLING.replace('## ', '# ')}{LINKS}"),
        ("a.md", "## Usage", README, README.replace("3.11", "3.12")),
    ],
)
def test_other_parts_order_comments_quoting_and_layout_do_not_count(path, name, before, after):
    assert judged(path, name, before, after)[0].state == "fresh"


@pytest.mark.parametrize(
    ("path", "name", "before", "after"),
    [
        ("a.yaml", "db", DB, DB + "  user: b\n"),
        ("a.yaml", "db.pool", DB, DB.replace("16", "'16'")),
        ("a.yaml", "db.pool", DB, DB + "  pool: 8\n"),
        ("a.yaml", "python", "python: 3.1\n", "python: 3.10\n"),
        ("a.yaml", "b.x", "a: &a {x: 1}\nb: *a\n", "a: &a {x: 2}\nb: *a\n"),
        ("a.yaml", "a", "a: !Ref b\n", "a: !Sub b\n"),
        ("a.json", "a", '{"a": [1, 2]}', '{"a": [2, 1]}'),
        ("a.json", "a", '{"a": {"b.c": 1}}', '{"a": {"b": {"c": 1}}}'),
        ("a.json", "a", '{"a": []}', '{"a": {}}'),
        ("a.toml", "t", "[t]\na = 1\n[u]\n", "[t]\na = 1\n[u]\n[t.v]\nb = 1\n"),
        ("a.ini", "s.a", "[s]\na = 1\na = 2\n", "[s]\na = 3\na = 2\n"),
        ("a.ini", "s.a", "[s]\na = x #1\n", "[s]\na = y #1\n"),
        ("a.ini", "s", "[DEFAULT]\nb = 1\n[s]\na = 1\n", "[DEFAULT]\nb = 2\n[s]\na = 1\n"),
        ("a.ini", "s.b", "[DEFAULT]\nb = 1\n[s]\n", "[DEFAULT]\nb = 1\n[s]\nb = 2\n"),
        (".env", "B", "A=1\nB=${A}/x\n", "A=2\nB=${A}/x\n"),
        (".env.local", "A", 'A="$B"\n', "A='$B'\n"),
        (".env", "A", "A=a#1\n", "A=a#2\n"),
        ("go.mod", "golang.org/x/mod", GO_MOD, GO_MOD + "replace golang.org/x/mod => ../mod\n"),
        ("a.md", "installing", README, README.replace("one", "two")),
        ("a.md", "installing", README, README.replace("com/a", "com/b")),
        ("a.md", "a", "# A\n```\n# B\nx\n```\n", "# A\n```\n# B\n  x\n```\n"),
    ],
)
def test_a_changed_value_affects_a_note(path, name, before, after):
    verdict, _ = judged(path, name, before, after)
    assert (verdict.state, verdict.concern) == ("changed", "affected")
    assert "\n+" in verdict.diff.partition("@@")[2]


@pytest.mark.parametrize(
    ("path", "name", "history", "state", "place"),
    [
        ("a.yaml", "db.pool", [DB, DB.replace("pool", "size")], "moved", "a.yaml:db.size"),
        ("a.yaml", "db.pool", [DB, DB.replace("db", "store")], "moved", "a.yaml:store.pool"),
        ("a.yaml", "db.pool", [DB, DB.replace("db", "store").replace("16", "8")], "changed", "a.yaml:store.pool"),
        ("a.yaml", "db.pool", [DB, "db:\n  host: a\nlimits:\n  pool: 16\n"], "moved", "a.yaml:limits.pool"),
        ("a.yaml", "db.pool", [DB, {"a.yaml": "x: 1\n", "b.yml": DB}], "moved", "b.yml:db.pool"),
        ("a.yaml", "db.pool", [DB, {"b.yaml": DB, "c.yaml": DB}], "unsure", None),
        ("a.yaml", "db.pool", [DB + "x:\n  pool: 16\n", "db:\n  host: a\nx:\n  pool: 16\n"], "gone", None),
        ("a.yaml", "db.pool", [DB, "db:\n  host: a\n  days: 16\n"], "gone", None),
        ("a.yaml", "debug", ["debug: true\n", "cache: true\n"], "unsure", None),
        ("a.yaml", "db.pool", [DB, "db: [\n"], "unsure", None),
        ("a.yaml", "db.pool", [DB, "db: [\n", "db: [[\n", DB], "fresh", "a.yaml:db.pool"),
        ("a.yaml", "db.pool", [DB, "db: [\n", "db: 1\n"], "gone", None),
        ("a.yaml", "db.pool", [DB, "db: 1\n", "db: [\n", "db: 2\n"], "gone", None),
        ("a.yaml", "db.pool", [DB, "db: 1\n", DB], "fresh", "a.yaml:db.pool"),
        ("a.yaml", "db.pool", [DB, {}, DB.replace("16", "8")], "changed", "a.yaml:db.pool"),
        ("a.yaml", 5, [STEPS, STEPS.replace(":\n", ":\n- run: make\n", 1)], "moved", "a.yaml:steps[2].run"),
        ("a.yaml", "steps.1.run", [STEPS, "steps:\n- name: test\n  run: tox\n"], "changed", "a.yaml:steps[0].run"),
        ("a.yaml", "steps[0].run", [STEPS, "steps:\n- name: test\n  run: pytest\n"], "gone", None),
        ("a.yaml", 2, ["s:\n- uses: a@1\n", "s:\n- run: b\n- uses: a@2\n"], "changed", "a.yaml:s[1].uses"),
        ("a.yaml", "size#2", [DOCUMENTS, "kind: Job\nsize: 2\n---\nkind: Service\nsize: 5\n"], "fresh", "a.yaml:size"),
        ("a.yaml", "size#1", [DOCUMENTS, "kind: Job\nsize: 2\n"], "gone", None),
        ("a.json", "react", [PACKAGE, PACKAGE.replace("react", "preact")], "gone", None),
        ("a.json", "test", [PACKAGE, PACKAGE[:-1]], "unsure", None),
        ("go.mod", "golang.org/x/mod", [GO_MOD, GO_MOD.replace("x/mod", "x/net")], "gone", None),
        (".env", "A", ["A=1\n", "<<<<<<< HEAD\nA=1\n"], "unsure", None),
        ("a.md", "installing", [README, README.replace("Installing", "Set-up")], "moved", "a.md#set-up"),
        ("a.md", "usage", [README, README.replace("Usage\n\nStart", "Use\n\nOpen")], "changed", "a.md#use"),
        ("a.md", "usage", [README, {"a.md": "# Shop\n", "b.md": USAGE[1:]}], "moved", "b.md#usage"),
        ("a.md", "usage", [README, README.replace(USAGE, "## Licence\n\nMIT\n")], "gone", None),
        ("a.md", "x-1", ["# A\n## X\none\n# B\n## X\ntwo\n", "# B\n## X\ntwo\n"], "moved", "a.md#x"),
        ("a.md", "x", ["# A\n## X\none\n# B\n## X\ntwo\n", "# A\n# B\n## X\ntwo\n"], "gone", None),
    ],
)
def test_a_part_is_followed_only_where_that_is_sure(path, name, history, state, place):
    verdict, last = judged(path, name, *history)
    assert (verdict.state, place and str(last)) == (state, place)


@pytest.mark.parametrize(
    ("path", "name", "text", "edit", "note", "concern"),
    [
        ("a.yaml", "db.pool", DB, ("16", "32"), "The pool has sixteen connections", "contradicted"),
        ("a.yaml", "db.pool", DB, ("16", "32"), "The pool is 16, and will be 32", "affected"),
        ("a.yaml", "db", DB + "  days: 16\n", ("days: 16", "days: 8"), "The pool is 16", "affected"),
        ("a.yaml", "a", "a: [ruff, mypy]\n", ("ruff, mypy", "mypy, ruff"), "It runs ruff", "affected"),
        ("a.yaml", "a", "a: [ruff, mypy]\n", ("ruff, ", ""), "It runs ruff", "contradicted"),
        ("a.yaml", "ms", "ms: 30000\n", ("3", "6"), "It waits 30 seconds", "contradicted"),
        ("a.yaml", "cache", "cache: true\n", ("true", "false"), "The cache is enabled", "contradicted"),
        ("a.json", "test", PACKAGE, ("jest", "vitest"), "Tests run with Jest", "contradicted"),
        ("a.json", "test", PACKAGE, ("--ci", "--all"), "Tests run with Jest", "affected"),
        ("a.json", "react", PACKAGE, ("18.2", "19.0"), "We are on React 18", "contradicted"),
        ("a.json", "react", PACKAGE, ("18.2", "18.3"), "We are on React 18", "affected"),
        ("a.yaml", "db", DB, ("host: a", "host: b"), "The pool is 16", "unrelated"),
        ("a.yaml", "db", DB, ("host: a", "host: b"), "The db pool suits this host", "affected"),
        ("a.yaml", "db", DB, ("host: a", "host: b"), "Der pool ist für diesen Rechner", "affected"),
        ("a.yaml", "db", DB + "  deadline: 5\n", ("5", "9"), "The pool never times out", "affected"),
        ("a.yaml", "db", "db: {image: 'pg:15', ports: [80]}", ("80", "81"), "We run PG 15", "unrelated"),
        ("a.yaml", "db", DB + "  enabled: true\n", ("true", "false"), "The pool is 16", "affected"),
        ("a.yaml", "db", DB, ("host: a", "host: a\n  user: b"), "It has two settings, like the pool", "affected"),
        ("a.yaml", None, DB, ("host: a", "host: a\n  user: b"), "It sets pool and host", "affected"),
        ("a.yaml", None, DB.replace("16", "2"), ("host: a", "host: a\n  user: b"), "The pool is 2", "unrelated"),
        ("a.yaml", "ci", "ci: {steps: [ruff, mypy]}", ("mypy", "ty"), "It runs ruff and a checker", "affected"),
        ("a.md", "installing", README, ("3.11", "3.12"), "It needs Python 3.11", "contradicted"),
        ("a.md", "installing", README, ("Run", "Type"), "Run this first", "affected"),
        ("a.yaml", None, DB, ("host: a", "host: b"), "The db pool is 16 (a.yaml)", "unrelated"),
        ("a.yaml", None, DB, ("16", "32"), "The db pool is 16 (a.yaml)", "contradicted"),
        ("a.yaml", None, DB, ("host: a", "host: b"), "The db settings are for tests", "affected"),
        ("a.yaml", None, DB, ("host: a", "host: b"), "Ops must approve edits", "affected"),
        ("a.yaml", None, DB, ("host: a", "host: 'a' # Why"), "Ops must approve edits", "unrelated"),
        ("a.yaml", None, DB, ("host: a", "host: b"), "Every value, like the pool, is a default", "affected"),
        ("a.yaml", None, DB + "web:\n  pool: 4\n", ("4", "8"), "The db pool is small", "unrelated"),
        ("a.yaml", None, DB + "web:\n  pool: 4\n", ("4", "8"), "The pool is small", "affected"),
        ("a.yaml", None, DB, ("  host: a\n", ""), "The pool is 16; don't raise it", "unrelated"),
        ("a.yaml", None, DB, ("pool", "size"), "The pool is 16", "affected"),
        ("a.json", None, PACKAGE, ("eslint", "biome"), "We are on React 18", "unrelated"),
        ("a.json", None, PACKAGE, ('"react"', '"vue": "3", "react"'), "React is the only dependency", "affected"),
        ("go.mod", None, GO_MOD, ("require golang.org/x/mod v0.18.0", ""), "We support Go 1.23 (go.mod).", "unrelated"),
        ("go.mod", None, GO_MOD, ("1.23", "1.24"), "We support Go 1.23 and up (go.mod).", "contradicted"),
        ("go.mod", None, GO_MOD, ("require golang.org/x/mod v0.18.0", ""), "Tidy go.mod often", "affected"),
    ],
)
def test_a_change_is_weighed_against_the_note(path, name, text, edit, note, concern):
    assert judged(path, name, text, text.replace(*edit), note=note)[0].concern == concern


@pytest.mark.parametrize(
    ("path", "text", "line", "place"),
    [
        ("a.yaml", DB, 1, "a.yaml:db"),
        ("a.yaml", "a:\n  b:\n  - 1\n  - 2\n\n# Why.\nc: |\n  x\nd: 1\n", 4, "a.yaml:a.b"),
        ("a.yaml", "a:\n  b:\n  - 1\n  - 2\n\n# Why.\nc: |\n  x\nd: 1\n", 6, "a.yaml:6-6"),
        ("a.yaml", "a:\n  b:\n  - 1\n  - 2\n\n# Why.\nc: |\n  x\nd: 1\n", 8, "a.yaml:c"),
        ("a.yaml", "a: {{ b }} c\n", 1, "a.yaml:1-1"),
        ("a.json", '{\n/* a\n*/"a": {\n"b": 1\n}\n}', 4, "a.json:a.b"),
        ("a.toml", "[[a]]\n[[a]]\n[a.b]\nc.d = [\n1]\n", 5, "a.toml:a[1].b.c.d"),
        ("a.toml", "[a]\nb = 1\n", 2, "a.toml:a.b"),
        ("a.json", PACKAGE, 1, "a.json:1-1"),
        ("a.yaml", "a: {b: 1, c: 2}\n", 1, "a.yaml:a"),
        ("a.ini", "[a]\nb = 1\n", 2, "a.ini:a.b"),
        (".env", "A='\n'\nB=1", 3, ".env:B"),
        ("a.ini", "[DEFAULT]\nc = 1\n[a]\nb = 1\n", 4, "a.ini:a.b"),
        ("a.yaml", "a: &a {c: 1}\nd:\n  <<: *a\n  b: 1\n", 4, "a.yaml:d.b"),
    ],
)
def test_a_line_means_the_innermost_key(path, text, line, place):
    assert str(captured(path, text, line).place) == place


@pytest.mark.parametrize(
    ("path", "text", "spellings", "key"),
    [
        ("a.yaml", STEPS, ["/steps/1/run", "$.steps[1].run", ".steps[1]['run']", ":steps:1:run"], "steps[1].run"),
        ("a.toml", "[a.b]\nc = 1\n", ["[a.b]c", "[a.b] c", "[a.b].c", "b.c"], "a.b.c"),
        ("a.ini", "[DEFAULT]\nc = 1\n[a]\n", ["c"], "DEFAULT.c"),
        ("go.mod", GO_MOD, ["require.golang.org/x/mod", "require golang.org/x/mod", "mod"], "golang.org/x/mod"),
        ("a.json", '{"exports": {".": 1, "./a": 2}}', ["exports..", 'exports."."'], "exports.."),
    ],
)
def test_the_usual_spellings_of_a_path_mean_its_key(path, text, spellings, key):
    assert {captured(path, text, spelling).place.qualified for spelling in spellings} == {key}


def test_a_name_that_fits_none_or_several_lists_spellings_that_work():
    with pytest.raises(NotFound) as unknown:
        captured("a.yaml", DB, "db.poll")
    assert unknown.value.candidates[0] == "a.yaml:db.pool"
    with pytest.raises(Ambiguous) as several:
        captured("a.yaml", DOCUMENTS, "size")
    assert several.value.candidates == ["a.yaml:size#1", "a.yaml:size#2"]
    assert captured("a.json", '{"a": {"b": 1}, "a.b": 2}', '"a.b"').value == "\t2\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(encoding):
    text = '{\n  "title": "Le café du marché est fermé"\n}\n'
    assert captured("a.json", text.replace("\n", "\r\n").encode(encoding), "title") == captured("a.json", text, "title")


@pytest.mark.parametrize(
    "text",
    [
        "[" * 10_000 + "]" * 10_000,
        "a: &a [*a]",
        "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
    ],
    ids=["deep", "circular", "exploding"],
)
def test_yaml_without_end_is_refused(text):
    with pytest.raises(ValueError, match=r"too deeply|no anchor|too many|syntax error"):
        find_keys("a.yaml", text)


def test_variables_without_end_are_refused():
    with pytest.raises(ValueError, match="expand too far"):
        find_keys(".env", "A=x\n" + "A=$A$A\n" * 50)


def test_a_file_with_too_many_keys_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "FILE_KEYS", 3)
    with pytest.raises(ValueError, match="too many keys"):
        find_keys("a.yaml", DB)


def test_headings_get_the_fragments_that_github_gives_them():
    text = "Set `up` & *go*!\n===\n\n> # Quoted\n\n## Größe\n## Größe\n## Own {#id}\n"
    found = [(section.qualified, section.line, section.end_line) for section in find_sections(text)]
    assert found == [("set-up--go", 1, 8), ("größe", 6, 6), ("größe-1", 7, 7), ("id", 8, 8)]


@pytest.mark.parametrize("seed", range(20))
def test_every_format_and_layout_of_the_same_data_has_the_same_keys(seed):
    rng = random.Random(seed)

    def table(depth):
        return {name: value(depth) for name in rng.sample(["a", "b c", "d.e", "é", "#", "1"], rng.randint(1, 4))}

    def value(depth):
        if depth and rng.random() < 0.6:
            return table(depth - 1) if rng.random() < 0.6 else [table(depth - 1) for _ in range(rng.randint(0, 2))]
        return rng.choice([1, -20, 0.5, True, "", "true", "7", "a // b", 'say "x",]', "two\nlines", [1, "1"]])

    data = table(3)
    texts = [("a.json", json.dumps(data)), ("a.json", json.dumps(data, indent=1, sort_keys=True))]
    texts += [("a.yaml", yaml.dump(data, default_flow_style=flow)) for flow in (False, True)]
    texts += [("a.toml", tomlkit.dumps(data))]
    first, *others = (sorted((key.qualified, key.value) for key in find_keys(*text)) for text in texts)
    assert first
    assert others == [first] * len(others)
