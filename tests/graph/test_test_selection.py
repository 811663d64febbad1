"""The tests that `impact` lists, and the arguments with which their runners run them."""

import shlex

import pytest
from anchorline.api.mcp.tools import TOOLS, call_tool
from anchorline.core import limits
from anchorline.core.errors import NotFound

CHAIN = "".join(f"def step{n}(): step{n + 1}()\n" for n in range(25)) + "def step25(): ...\n"
NAMES = "connect seed tick warm prepare shared row other fake unused".split()
PYTHON = {
    "README.md": "Hello\n",
    "pyproject.toml": "[tool.pytest.ini_options]\n",
    "shop.py": "".join(f"def {name}(): ...\n" for name in NAMES)
    + CHAIN
    + """def logged(function): return function
@logged
def pay(): ...
class Cart:
    def __len__(self): return 0
    def total(self): ...
def test_connection(): ...
HOOKS = "shop:test_connection"
def checkout(anything): anything.total()
""",
    "tests/conftest.py": """import pytest, shop
@pytest.fixture(name="db")
def make_db(): shop.connect()
@pytest.fixture
def user(db): shop.seed()
""",
    "tests/deep/conftest.py": """import pytest, shop
@pytest.fixture(autouse=True)
def clock(): shop.tick()
@pytest.fixture
def db(db): shop.warm()
""",
    "tests/deep/test_deep.py": "def test_wrapped(user): ...\ndef test_bare(): ...\n",
    "tests/test_own.py": """import pytest, shop
@pytest.fixture
def db(): shop.fake()
def test_overridden(user): ...
""",
    "tests/base.py": "import shop\nclass Checks:\n    def test_shared(self): shop.shared()\n",
    "tests/test_shop.py": """import pytest, shop
from tests.base import Checks
ROWS = [shop.row()]
def test_user(user): ...
@pytest.mark.usefixtures("db")
def test_marked(): ...
@pytest.mark.parametrize("db", ROWS)
def test_rows(db): ...
def test_far(): shop.step0()
def test_pay(): shop.pay()
def test_size(): assert not shop.Cart()
def test_checkout(thing): shop.checkout(thing)
class TestDisk(Checks):
    def setup_method(self): shop.prepare()
    def test_own(self): shop.other()
class TestMemory(Checks):
    def test_shared(self): ...
""",
}
SCRIPT = """import { add, open, shut } from "./cart";
describe("Cart", () => {
  beforeEach(() => open());
  afterEach(function leave() { shut(); });
  it("starts empty", () => {});
});
it("adds $(id) 'x'", () => add());
it("idles", () => {});
"""
OTHERS = {
    "web/package.json": '{"devDependencies": {"vitest": "3"}}',
    "web/cart.ts": "export function add() {}\nexport function open() {}\nexport function shut() {}\n",
    "web/spy.ts": "export function spy() {}\n",
    "web/vitest.setup.ts": "import { spy } from './spy';\nspy();\n",
    "web/cart.test.ts": SCRIPT,
    "go.mod": "module m\n",
    "sum/sum.go": "package sum\nfunc Sum() {}\nfunc Boot() {}\nfunc Reset() {}\nfunc Load() int {}\n",
    "sum/sum_test.go": """package sum
import "testing"
func TestMain(m *testing.M) { Boot() }
func TestSum(t *testing.T) { t.Run("small", func(t *testing.T) { Sum() }) }
var loaded = Load()
func TestLoaded(t *testing.T) { _ = loaded }
type Suite struct{}
func (s *Suite) SetupTest() { Reset() }
func (s *Suite) TestOne() {}
func TestSuite(t *testing.T) { suite.Run(t, new(Suite)) }
""",
    "Cargo.toml": "[package]\n",
    "src/lib.rs": "fn halve() {}\nmod tests {\n    use super::*;\n    table_test!(even, halve());\n}\n",
    "pom.xml": "<project/>",
    "src/main/java/Till.java": "class Till { static void ring() {} static void unlock() {} }",
    "src/test/java/TillTest.java": """class TillTest {
  @BeforeEach void start() { Till.unlock(); }
  @Test void idles() {}
  @Nested class Open { @Test void rings() { Till.ring(); } }
}""",
    "tests/Bells.cs": """class Bell { public static void Chime() {} }
class Bells { [Fact] void Chimes() { Bell.Chime(); } [Fact] void Rests() {} }""",
    "tests/LampTest.php": """<?php function light() {}
class LampTest { /** @dataProvider rows */ function testOn() {} function testOff() {}
static function rows() { light(); } }""",
    "app/build.gradle.kts": "",
    "app/src/test/FanTest.kt": "fun spin() {}\nclass FanTest {\n@Test fun `is on`() { spin() }\n@Test fun b() {}\n}\n",
    "oven_test.cc": """void Heat() {}
class Oven : public testing::Test { void SetUp() override { Heat(); } };
TEST_F(Oven, Bakes) {}
TEST_P(Oven, Browns) {}
TEST(Door, Opens) {}
""",
}


def listed(answer):
    """The tests' qualified names, each after a `?` if it is guessed."""
    return sorted("?" * row["guessed"] + row["symbol"]["qualified"] for row in answer["tests"])


def test_pytest_fixtures_set_up_inheritance_and_guesses(call, make_repo):
    repo = make_repo(files=PYTHON)
    expected = {
        "connect": "test_marked test_user test_wrapped",
        "seed": "test_overridden test_user test_wrapped",
        "fake": "test_overridden",
        "warm": "test_wrapped",
        "tick": "test_bare test_wrapped",
        "prepare": "TestDisk.test_own TestDisk.test_shared",
        "shared": "TestDisk.test_shared",
        "other": "TestDisk.test_own",
        "row": "test_rows",
        "step25": "test_far",
        "logged": "test_pay",
        "Cart.__len__": "?test_size",
        "unused": "",
    }
    assert {name: " ".join(listed(call("impact", repo, symbol=name))) for name in expected} == expected
    answer = call("impact", repo, symbol="connect")
    assert [row["name"] for row in answer["affected"]] == ["make_db"]
    lookalike = call("impact", repo, symbol="test_connection")
    assert not lookalike["tests"] and not lookalike["exact"]
    assert "?test_checkout" in listed(call("impact", repo, symbol="Cart.total"))
    assert not call("impact", repo, symbol="Cart.total", guesses=0)["tests"]


def test_a_file_that_imports_cases_runs_them_too(call, make_repo):
    files = {
        "lib.py": "def work(): ...\ndef connect(): ...\n",
        "tests/test_base.py": "import lib\ndef test_work(db): lib.work()\ndef helper(): ...\n",
        "tests/test_helped.py": "from tests.test_base import helper\ndef test_other(): ...\n",
        "tests/test_named.py": "from tests.test_base import test_work\ndef test_own(): ...\n",
        "tests/pg/test_all.py": "from tests.test_base import *\n",
        "tests/pg/conftest.py": "import lib, pytest\n@pytest.fixture\ndef db(): lib.connect()\n",
    }
    repo = make_repo(files=files)
    runs = [call("impact", repo, symbol=name, tests=True)["runs"][0]["arguments"] for name in ("work", "connect")]
    assert sorted(runs[0]) == ["tests/pg/test_all.py", "tests/test_base.py", "tests/test_named.py"]
    assert "tests/pg/test_all.py" in runs[1]


def test_guesses_are_limited_on_request_and_few_are_printed(call, cli, make_repo):
    source = "class A:\n    def near(self): ...\n    def far(self, x): x.near()\n"
    tests = "".join(f"def test_{n}(x): x.near()\n" for n in range(60)) + "def test_far(x): x.far(x)\n"
    repo = make_repo(files={"a.py": source + source.replace("A", "B"), "test_a.py": tests})
    answers = [call("impact", repo, symbol="A.near", guesses=most) for most in (0, 1, 2, None)]
    assert [answer["totals"]["tests"] for answer in answers] == [0, 60, 61, 60]
    assert any("several guesses" in caveat for caveat in answers[3]["caveats"])
    printed = cli(repo, "impact", "A.near")
    assert printed.out.count(" distance ") == 10 and "and 50 more" in printed.out and "--offset" not in printed.err
    assert cli(repo, "impact", "A.near", "--limit", "0").out.count(" distance ") == 60


def test_computed_names_are_followed_and_more_guesses_are_taken_if_no_test_is_likely(call, make_repo):
    source = "class A:\n    def near(self): ...\n    def far(self, x): x.near()\n"
    shell = "class Shell:\n    def halt(self): ...\n    def run(self, name): getattr(self, name)()\n"
    tests = "from a import Shell\ndef test_far(x): x.far(x)\n"
    tests += "def test_halt(): Shell().halt()\ndef test_run(line): Shell().run(line)\n"
    repo = make_repo(files={"a.py": source + source.replace("A", "B") + shell, "test_a.py": tests})
    assert listed(call("impact", repo, symbol="A.near")) == ["?test_far"]
    assert set(listed(call("impact", repo, symbol="Shell.halt"))) == {"test_halt", "?test_run"}


def test_assigned_tests_and_those_of_a_django_site(call, make_repo):
    case = "import lib\nclass Views(TestCase):\n    def test_a(self): lib.view()\n    def test_b(self): ...\n"
    files = {
        "lib.py": "def made(): ...\ndef view(): ...\ndef boot(): ...\n",
        "test_made.py": "import lib\ndef make(): return lambda: lib.made()\ntest_made = make()\n",
        "loaded.py": "import lib\nlib.boot()\n",
        "test_loaded.py": "import loaded\ndef test_loaded(): ...\n",
        "site/manage.py": "import django\n",
        "site/shop/tests.py": case,
    }
    repo = make_repo(files=files)
    commands = [call("impact", repo, symbol=name, tests=True)["runs"][0]["command"] for name in ("made", "view")]
    assert commands == ["pytest test_made.py", "(cd ./site && python manage.py test shop.tests.Views.test_a)"]
    unguessed = call("impact", repo, symbol="boot", guesses=0)
    assert not unguessed["tests"] and not unguessed["exact"]


def test_pytest_takes_over_from_unittest_in_a_project_with_both(call, make_repo):
    files = {
        "lib.py": "def add(): ...\n",
        "a/tests.py": "import lib\nclass Sums(TestCase):\n    def test_a(self): lib.add()\n",
        "b/tests.py": "import lib\ndef test_b(): lib.add()\n",
    }
    [run] = call("impact", make_repo(files=files), symbol="add", tests=True)["runs"]
    assert run["command"] == "pytest b/tests.py a/tests.py"


def test_a_registry_leads_to_its_readers_and_not_to_its_other_entries(call, make_repo):
    entries = "".join(f"@filters.add\ndef {name}(): ...\n" for name in ("upper", "lower"))
    tests = "import lib\ndef test_all(): lib.filters.run()\ndef test_lower(): lib.lower()\n"
    repo = make_repo(files={"lib.py": f"import other\nfilters = other.Library()\n{entries}", "test_a.py": tests})
    assert listed(call("impact", repo, symbol="upper")) == ["?test_all"]


def test_a_search_that_is_cut_runs_all_tests_of_its_language_only(call, make_repo, monkeypatch):
    repo = make_repo(files=PYTHON | {name: OTHERS[name] for name in ("go.mod", "sum/sum_test.go")})
    monkeypatch.setattr(limits, "WALK_EDGES", 0)
    assert [run["command"] for run in call("impact", repo, symbol="Checks", tests=True)["runs"]] == ["pytest -ra"]


def test_a_page_stops_searching_before_the_whole_list_does(call, make_repo, monkeypatch):
    repo = make_repo(files={"a.py": CHAIN, "test_a.py": "import a\ndef test_a(): a.step0()\n"})
    monkeypatch.setattr(limits, "TEST_PAGE_EDGES", 3)
    page = call("impact", repo, symbol="step25")
    assert not page["tests"] and any("stopped after 3 edges" in caveat for caveat in page["caveats"])
    assert listed(call("impact", repo, symbol="step25", limit=0)) == ["test_a"]
    assert call("impact", repo, symbol="step25", tests=True)["runs"][0]["arguments"] == ["test_a.py"]


def test_a_second_guess_is_taken_only_to_the_users_of_a_class(call, make_repo):
    source = "class Store:\n    def save(self): ...\nclass App:\n    def __call__(self, x): x.save()\n"
    source += "class Other:\n    def save(self): ...\n    def flush(self, x): x.save()\n"
    tests = "import a\ndef test_app(serve): serve(a.App())\ndef test_flush(x): x.flush()\n"
    repo = make_repo(files={"a.py": source, "test_a.py": tests})
    found = [listed(call("impact", repo, symbol="Store.save", guesses=most)) for most in (1, None, 2)]
    assert list(map(sorted, found)) == [[], ["?test_app"], ["?test_app", "?test_flush"]]


def test_a_benchmark_does_not_lead_to_the_tests_beside_it(call, make_repo):
    tests = 'package a\nimport "testing"\nfunc BenchmarkSum(b *testing.B) { Sum() }\nfunc TestOther(t *testing.T) {}\n'
    repo = make_repo(files={"go.mod": "module a\n", "a.go": "package a\nfunc Sum() {}\n", "a_test.go": tests})
    assert listed(call("impact", repo, symbol="Sum")) == []


@pytest.mark.parametrize(
    "settings",
    [
        {"pytest.ini": "[pytest]\r\npython_files =\r\n    check_*.py\r\n    specs/*.py\r\n    # idle.py\r\n"},
        {"pyproject.toml": '[tool.pytest.ini_options]\npython_files = [\n"c[a-z]*.py", # idle.py\n"specs/*.py"]\n'},
    ],
    ids=["ini", "toml"],
)
def test_files_that_pytests_settings_name_and_fixtures_under_an_alias(call, make_repo, settings):
    case = "import lib\ndef test_it(): lib.work()\n"
    files = {
        "lib.py": "def work(): ...\ndef connect(): ...\n",
        **dict.fromkeys(("check_lib.py", "specs/lib_spec.py", "idle.py"), case),
        "tests/helpers.py": "import lib, pytest\n@pytest.fixture\ndef db(): lib.connect()\n",
        "tests/conftest.py": "from tests.helpers import (\n    db as shared,\n)\n",
        "tests/test_db.py": "from tests.helpers import db as own\ndef test_own(own): ...\n"
        "def test_shared(shared): ...\ndef test_neither(tmp_path): ...\n",
    }
    repo = make_repo(files=files | settings)
    (run,) = call("impact", repo, symbol="work", tests=True)["runs"]
    assert run["arguments"] == ["check_lib.py", "specs/lib_spec.py"]
    assert listed(call("impact", repo, symbol="connect")) == ["test_own", "test_shared"]


def test_a_title_stays_one_piece_of_text(call, make_repo):
    tests = 'import { add } from "./a";\nit(" x; y:3\\n- z ", () => add());\nit("idles", () => {});\n'
    repo = make_repo(files={"package.json": '{"jest": {}}', "a.ts": "export function add() {}\n", "a.test.ts": tests})
    answer = call("impact", repo, symbol="add", tests=True)
    assert answer["runs"][0]["arguments"][-1] == "^$|x..y.3[^]*..z|^$"
    assert call("show", repo, symbol=f"a.test.ts:{listed(answer)[0]}")["symbol"]["line"] == 2


def test_the_arguments_of_each_runner(call, service, make_repo):
    repo = make_repo(files=OTHERS)
    whole_package = "go test ./sum -run '^$|^TestSum$|^TestLoaded$|^TestSuite$|^$'"
    expected = {
        "open": ("Cart > starts empty", "(cd ./web && npx vitest run cart.test.ts --testNamePattern '^$|Cart|^$')"),
        "add": ("adds $(id) 'x'", "(cd ./web && npx vitest run cart.test.ts --testNamePattern '^$|adds...id...x.|^$')"),
        "shut": ("?Cart > starts empty", "(cd ./web && npx vitest run cart.test.ts --testNamePattern '^$|Cart|^$')"),
        "spy": ("?Cart > starts empty,?adds $(id) 'x',?idles", "(cd ./web && npx vitest run cart.test.ts)"),
        "Sum": ("TestSum,TestSum/small", "go test ./sum -run '^$|^TestSum$|^$'"),
        "Reset": ("Suite.TestOne,TestSuite", "go test ./sum -run '^$|^TestSuite$|^$'"),
        "Boot": ("Suite.TestOne,TestLoaded,TestSuite,TestSum,TestSum/small", whole_package),
        "Load": ("?Suite.TestOne,?TestSuite,?TestSum,?TestSum/small,TestLoaded", whole_package),
        "halve": ("tests::even", "cargo test --workspace -- even"),
        "ring": (
            "TillTest.Open.rings",
            "mvn test '-Dtest=TillTest$Open#rings' -Dsurefire.failIfNoSpecifiedTests=false",
        ),
        "unlock": (
            "TillTest.Open.rings,TillTest.idles",
            "mvn test '-Dtest=TillTest,TillTest$Open' -Dsurefire.failIfNoSpecifiedTests=false",
        ),
        "Chime": ("Bells.Chimes", "dotnet test --filter '(FullyQualifiedName~Bells&FullyQualifiedName~.Chimes)'"),
        "light": ("LampTest::testOn", r"vendor/bin/phpunit --filter '/LampTest::testOn(?!\w)/'"),
        "spin": ("FanTest.is on", "(cd ./app && gradle test --tests 'FanTest.is*on')"),
        "Heat": ("Oven_Bakes_Test,Oven_Browns_Test", "TEST_PROGRAM '--gtest_filter=Oven.Bakes:*Oven.Browns/*'"),
    }
    answers = {name: call("impact", repo, symbol=name, tests=True) for name in expected}
    assert {name: (",".join(listed(one)), one["runs"][0]["command"]) for name, one in answers.items()} == expected
    assert all(shlex.split(run["quoted"]) == run["arguments"] for one in answers.values() for run in one["runs"])
    assert [row["name"] for row in answers["Heat"]["tests"]] == ["Bakes", "Browns"]
    result = call_tool(service, TOOLS["impact"], {"symbol": "Sum", "tests": True, "checkout": str(repo.path)}, {})
    assert f"2 tests: {expected['Sum'][1]}" in result["content"][0]["text"].split("\n")
    with pytest.raises(NotFound, match="nose"):
        call("impact", repo, symbol="Sum", tests=True, runner="nose")


def test_the_arguments_for_each_kind_of_change(call, make_repo, monkeypatch):
    repo = make_repo(files=PYTHON)

    def arguments(files, **fields):
        repo.commit(files)
        answer = call("impact", repo, diff="HEAD~1..HEAD", tests=True, **fields)
        return answer["runs"][0]["quoted"], " ".join(answer["notices"])

    edited = PYTHON["shop.py"].replace("def connect(): ...", "def connect(): return 1")
    node_ids = "tests/deep/test_deep.py::test_wrapped tests/test_shop.py::test_user tests/test_shop.py::test_marked"
    assert arguments({"shop.py": edited})[0] == node_ids
    assert (
        arguments({"shop.py": edited.replace("def other(): ...\n", "")})[0] == "tests/test_shop.py::TestDisk::test_own"
    )
    added = "import os\n" + PYTHON["tests/test_own.py"] + "def test_new(): ...\n"
    assert arguments({"tests/test_own.py": added})[0] == "tests/test_own.py::test_new"
    assert arguments({"tests/test_own.py": added.replace("os", "sys", 1)})[0] == "tests/test_own.py"
    quoted, notices = arguments({"README.md": "Goodbye\n"})
    assert quoted == "--collect-only -qq" and "No test is selected." in notices
    assert arguments({"pyproject.toml": "[tool.pytest]\n"})[0] == "-ra"
    quoted, notices = arguments({"tests/deep/data/rows.json": "[]"})
    assert quoted == "tests/deep/test_deep.py" and "rows.json" in notices
    monkeypatch.setattr(limits, "TEST_ARGUMENT_BYTES", 60)
    quoted, notices = arguments({"shop.py": edited.replace("return 1", "return 2", 1)}, guesses=0)
    assert quoted == "tests/deep/test_deep.py tests/test_shop.py" and "whole files" in notices


def test_the_command_prints_arguments_or_else_a_command_for_each_runner(cli, make_repo):
    unittest = "import unittest\nclass Sums(unittest.TestCase):\n    def test_a(self): ...\n"
    repo = make_repo(files={name: OTHERS[name] for name in ("go.mod", "sum/sum.go")} | {"tests/test_sums.py": unittest})
    repo.commit({"tests/test_sums.py": unittest + "    def test_b(self): ...\n"})
    assert cli(repo, "impact", "--diff", "HEAD~1", "--tests").out == "tests.test_sums.Sums.test_b\n"
    repo.commit({"sum/a_test.go": "package sum\nfunc TestA(t *testing.T) {}\n"})
    both = cli(repo, "impact", "--diff", "HEAD~2", "--tests").out.splitlines()
    assert both == ["go test ./sum -run '^$|^TestA$|^$'", "python -m unittest tests.test_sums.Sums.test_b"]
    chosen = cli(repo, "impact", "--diff", "HEAD~2", "--tests", "--runner", "pytest")
    assert chosen.out == "tests/test_sums.py::Sums::test_b\n"


def test_a_test_that_runs_the_code_in_another_process_is_guessed(call, make_repo):
    files = {
        "pyproject.toml": '[project.scripts]\ntill = "shop.cli:main"\n',
        "shop/__init__.py": "",
        "shop/core.py": "def serve(): ...\ndef ring(): ...\ndef seed(): ...\ndef idle(): ...\n",
        "shop/__main__.py": "from .core import serve\nserve()\n",
        "shop/cli.py": "from .core import ring\ndef main(): ring()\n",
        "tools/fill.py": "from shop.core import seed\nseed()\n",
        "tests/helpers.py": "import subprocess\ndef shell(line): subprocess.run(line, shell=True)\n",
        "tests/test_shell.py": 'from helpers import shell\ndef test_line(): shell("python -m shop --help")\n',
        "tests/test_text.py": 'def test_words(): assert "till" != "tools/fill.py"\n',
        "tests/test_run.py": """import subprocess, sys
def test_module(): subprocess.run([sys.executable, "-m", "shop"])
def test_script(): subprocess.run([sys.executable, ROOT / "tools" / "fill.py"])
def test_command(): subprocess.run(["till", "--help"])
def test_other(): subprocess.run(["git", "other/fill.py"])
""",
        "web/cli.js": "function greet() {}\ngreet();\n",
        "web/cli.test.js": 'import { execSync } from "child_process";\nit("greets", () => execSync("node cli.js"));\n',
    }
    repo = make_repo(files=files)
    expected = {"serve": "?test_line ?test_module", "seed": "?test_script", "ring": "?test_command", "greet": "?greets"}
    for name, tests in (expected | {"idle": ""}).items():
        answer = call("impact", repo, symbol=name)
        assert (" ".join(listed(answer)), answer["exact"]) == (tests, not tests)
