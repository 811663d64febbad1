"""An answer is exact only if nothing could hide a use, and otherwise shows the places that could."""

import random
import re
from dataclasses import replace
from pathlib import Path

from anchorline.core import limits
from anchorline.indexer.pipeline import build_graph
from language_fixtures import Project, split_files

CASES = re.split(r"^=== (.+)\n", Path(__file__).with_name("hidden_uses.txt").read_text("utf-8"), flags=re.MULTILINE)[1:]
MARK = re.compile(r" <(?:def|use)\b")


def marked(files, mark):
    return [(path, n) for path, text in files.items() for n, line in enumerate(text.split("\n"), 1) if mark in line]


def places(answer, operation="callers"):
    rows = [row.get("symbol") if operation == "implementations" else row for row in answer[operation]]
    return {(row["path"], row["line"]) for row in (*rows, *answer["unexplained"])}


def check(call, make_repo, cases):
    """Index all cases as one repository, and name those whose answer is wrong."""
    files = {path: MARK.sub("", text) for case in cases.values() for path, text in case.items()}
    repo, faults = make_repo(files=files), {}
    for title, case in cases.items():
        operation = title.partition(":")[0] if ":" in title else "callers"
        [(path, line)], uses = marked(case, " <def"), marked(case, " <use")
        answer = call(operation, repo, symbol=f"{path}:{line}", limit=0)
        shown = places(answer, operation)
        if answer["symbol"]["line"] != line or not (shown.issuperset(uses) if uses else answer["exact"]):
            faults[title] = answer["symbol"]["qualified"], answer["exact"], sorted(shown)
    assert not faults, "\n".join(f"{title}: {found}" for title, found in faults.items())


def test_a_use_is_listed_or_shown_and_an_answer_without_one_is_exact(call, make_repo):
    cases = {}
    for number, (title, text) in enumerate(zip(CASES[::2], CASES[1::2], strict=True)):
        name = f"Hid{number}x"
        text = text.replace("NAME", name).replace("LOWER", name.lower()).replace("UPPER", name.upper())
        cases[title] = {f"case{number}/{path}": content for path, content in split_files(text).items()}
    check(call, make_repo, cases)


# For each suffix: a function's definition, and the code before and after a statement.
FRAMES = {
    "py": ("def %s(): ...", "def run(x):\n    ", ""),
    "js": ("export function %s() {}", "function run(x) {\n", ";\n}"),
    "ts": ("export function %s() {}", "function run(x: any) {\n", ";\n}"),
    "java": ("class Holder {\nstatic void %s() {}", "class User { void run(Thing x) {\n", ";\n} }"),
    "kt": ("fun %s() {}", "fun run(x: Thing) {\n", "\n}"),
    "scala": ("def %s() = 1", "object User { def run(x: Thing) = {\n", "\n} }"),
    "cs": ("class Holder {\nstatic void %s() {}", "class User { void Run(Thing x) {\n", ";\n} }"),
    "swift": ("func %s() {}", "func run(x: Thing) {\n", "\n}"),
    "php": ("<?php function %s() {}", "<?php function run($x) {\n", ";\n}"),
    "rb": ("def %s; end", "def run(x)\n", "\nend"),
    "lua": ("function %s() end", "function run(x)\n", "\nend"),
    "sh": ("%s() { :; }", "run() {\n", "\n}"),
    "go": ("package a\nfunc %s() {}", "package b\nfunc run(x Thing) {\n", "\n}"),
    "rs": ("pub fn %s() {}", "fn run(x: Thing) {\n", ";\n}"),
    "c": ("void %s(void) {}", "void run(int x) {\n", ";\n}"),
    "cpp": ("void %s() {}", "void run(Thing x) {\n", ";\n}"),
}
USES = ("%s()", "%s(x)", "far::%s()", "far.%s()", "wrap(%s)", 'find("%s")', 'find("far.%s")', "wrap(x, %s())")
# In these languages, that is a field, a constant or another type's method.
NOT_USES = {(suffix, "far.%s()") for suffix in ("c", "cpp", "rs", "cs")} | {("php", "wrap(%s)")}
WRAPPERS = (
    "%s",
    "%s",
    "wrap(%s)",
    "y = %s",
    "[%s]",
    "(%s)",
    "m!(%s)",
    "x ? %s : 0",
    "%s + 1",
    "@ %s",
    ")) %s ]",
    "{ %s",
)


def test_a_call_that_is_hidden_in_any_way_leaves_no_exact_answer_without_it(call, make_repo):
    rng, cases = random.Random(17), {}
    for number in range(160):
        own = rng.choice(sorted(FRAMES))
        # A bare name in PHP is surely a function of PHP.
        other = rng.choice([own, own, rng.choice(sorted(FRAMES.keys() - {"php"})), "yaml", "pl"])
        name, (_, before, after) = f"hid_{number}x", FRAMES.get(other, ("", "", ""))
        use = rng.choice([use for use in USES if (own, use) not in NOT_USES or own != other])
        statement = rng.choice(WRAPPERS) % (rng.choice(WRAPPERS) % (use % name))
        cases[f"{number} {own} from {other} {statement}".replace(":", ";")] = {
            f"case{number}/a.{own}": FRAMES[own][0] % name + " <def\n" + "}" * ("Holder" in FRAMES[own][0]),
            f"case{number}/far/b.{other}": f"{before}{statement} <use{after}\n",
        }
    check(call, make_repo, cases)


def test_a_chain_of_imports_past_the_limit_names_it(call, make_repo):
    length = limits.INFERENCE_DEPTH + 10
    files = {f"m{n}.py": f"from m{n - 1} import *\ndef f{n}(): root()\n" for n in range(1, length)}
    answer = call("callers", make_repo(files={"m0.py": "def root(): ...\n", **files}), symbol="root", limit=0)
    assert len(places(answer)) == length - 1
    assert answer["exact"] or "INFERENCE_DEPTH" in " ".join(answer["caveats"])


def test_places_are_bounded_counted_and_follow_the_working_tree(call, make_repo):
    repo = make_repo(files={"a.py": "def brew(): ...\ndef serve(): brew()\n"})
    assert call("callers", repo, symbol="brew", depth=2)["exact"]
    (repo.path / "b.py").write_text("".join(f"jobs[{n}] = 'serve'\n" for n in range(limits.UNEXPLAINED_SHOWN + 2)))
    answer = call("callers", repo, symbol="brew", depth=2)
    assert (len(answer["unexplained"]), answer["more_unexplained"]) == (limits.UNEXPLAINED_SHOWN, 2)
    first = {"path": "b.py", "line": 1, "reason": "string", "text": "jobs[0] = 'serve'", "symbol": "serve"}
    assert answer["unexplained"][0] == first | {"repo": ""} and not answer["exact"]
    assert call("callers", repo, symbol="serve", limit=0)["more_unexplained"] == 0
    assert call("callers", repo, symbol="brew")["exact"]
    (repo.path / "b.py").write_text("jobs['serve'] = 1\n" * 2 * limits.UNEXPLAINED_COUNTED)
    assert len(call("callers", repo, symbol="serve", limit=0)["unexplained"]) == limits.UNEXPLAINED_COUNTED
    (repo.path / "b.py").write_text("jobs = []\n")
    assert call("callers", repo, symbol="serve")["exact"]


def test_a_file_that_is_not_parsed_casts_doubt_only_on_the_names_in_it(call, make_repo):
    huge = "steep()\n" + " " * limits.FILE_BYTES
    deep = "x = " + "[" * 6_000 + "pour()" + "]" * 6_000
    repo = make_repo(files={"a.py": "def brew(): ...\ndef steep(): ...\ndef pour(): ...\n", "b.py": huge, "c.py": deep})
    assert call("callers", repo, symbol="brew")["exact"]
    assert places(call("callers", repo, symbol="steep")) == {("b.py", 1)}
    assert places(call("callers", repo, symbol="pour")) == {("c.py", 1)}
    repo.commit({".anchorline.toml": 'exclude = ["b.py"]'})
    assert "b.py" in call("callers", repo, symbol="brew")["caveats"][0]


def test_a_file_too_large_even_for_its_words_leaves_no_answer_exact(call, make_repo):
    repo = make_repo(files={"a.py": "def brew(): ...\n", "b.py": " " * (limits.WORDS_FILE_BYTES + 1)})
    assert "b.py" in call("callers", repo, symbol="brew")["caveats"][0]


def test_a_file_that_the_repository_excludes_casts_doubt_only_on_its_words_and_is_not_shown(call, make_repo):
    files = {"a.py": "def brew(): ...\ndef steep(): ...\n", "b.py": "steep('secret')\n"}
    repo = make_repo(files={**files, ".anchorline.toml": 'exclude = ["b.py"]'})
    assert call("callers", repo, symbol="brew")["exact"]
    answer = call("callers", repo, symbol="steep")
    assert "b.py" in answer["caveats"][0] and "secret" not in str(answer)
    (repo.path / "b.py").write_text("brew()\n")
    assert not call("callers", repo, symbol="brew")["exact"]


def test_a_file_that_the_server_excludes_is_not_searched(tmp_path):
    project = Project(tmp_path)
    commit = project.commit({"a.py": "", "b.py": "", ".anchorline.toml": 'exclude = ["*.py"]'})
    graphs = build_graph(project.pool, replace(project.source, exclude=("b.py",)), commit).files
    assert [graph.path for graph in graphs if graph.skipped and graph.unexplained] == ["a.py"]


def test_a_cap_on_candidates_leaves_each_site_that_depends_on_it_in_doubt(call, make_repo):
    names = [f"T{n}" for n in range(300)]
    types = "".join(f"type {name} struct{{}}\n" for name in names)
    calls = "func one(w Wide) { w.Last() }\nfunc two(w Wide) { w.Last() }\n"
    wide = f"type Wide struct{{ {'; '.join(names)} }}\nfunc (t {names[-1]}) Last() {{}}\n"
    answer = call("references", make_repo(files={"a.go": f"package a\n{calls}{wide}{types}"}), symbol="Last")
    assert [(at["line"], at["reason"]) for at in answer["unexplained"]] == [(2, "limit"), (3, "limit")]
    assert "64 possible values" in " ".join(answer["caveats"])


def test_the_cap_on_headers_casts_doubt_where_it_may_decide_between_namesakes(call, make_repo):
    files = {f"h{n}.h": f'#include "h{n + 1}.h"\n' for n in range(310)}
    files |= {"h310.h": '#include "far/pick.h"\n', "a.cc": '#include "h0.h"\nvoid run(Pick p) { p.go(); only(); }\n'}
    files |= dict.fromkeys(("near/pick.h", "far/pick.h"), "struct Pick {\nvoid go() {}\n};\n")
    repo = make_repo(files={**files, "only.h": "static inline void only(void) {}\n"})
    answer = call("callers", repo, symbol="near/pick.h:2")
    assert ("a.cc", 2) in places(answer) and "300 headers" in " ".join(answer["caveats"])
    assert call("callers", repo, symbol="only")["exact"]


def test_a_computed_name_on_any_object_casts_doubt_on_the_methods_that_it_could_run(call, make_repo):
    files = {
        "a.php": "<?php class One {\nfunction open($a) {}\nprotected function shut() {}\nfunction wide($a, $b) {}\n}\n"
        "class Needy {\nfunction __construct($a) {}\nfunction needs() {}\n}",
        "b.php": "<?php function run($class, $name) { $made = new $class; $made->$name(1); }",
        "a.go": "package a\ntype T struct{}\nfunc (t T) Shown() {}\nfunc (t T) kept() {}",
        "b.go": 'package a\nimport "reflect"\nfunc run(v any, name string) { reflect.ValueOf(v).MethodByName(name) }',
        "A.java": "class A { public void offered() {}\nprivate void own() {} }",
        "B.java": "class B { void run(Class<?> type, String name) { type.getMethod(name); } }",
        "a.lua": "local T = {}\nfunction T:step() end\nfunction T.helper() end",
        "b.lua": "function run(object, name) object[name](object) end",
    }
    repo = make_repo(files=files)
    reached = {"open": "b.php", "Shown": "b.go", "offered": "B.java", "step": "b.lua"}
    for name, path in reached.items():
        assert [at["path"] for at in call("callers", repo, symbol=name)["unexplained"]] == [path]
    for name in ("shut", "wide", "needs", "kept", "own", "helper"):
        assert call("callers", repo, symbol=name)["exact"], name


def test_a_search_of_assemblies_may_construct_a_class_with_a_base(call, make_repo):
    repo = make_repo(files={"a.cs": "interface IStop {}\nclass Halt : IStop {\npublic Halt() {}\n}"})
    assert call("callers", repo, symbol="a.cs:3")["exact"]
    repo.commit({"b.cs": "class Setup { void Run(Scanner scan) { scan.AddClasses().AsImplementedInterfaces(); } }"})
    assert places(call("callers", repo, symbol="a.cs:3")) == {("a.cs", 3)}
