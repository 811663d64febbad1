"""Questions about a library list its users in other repositories, and those about a user lead into the library."""

import json
import shutil
import sqlite3
import threading
import weakref
from contextlib import closing

import pytest
from anchorline.core import limits
from anchorline.core.errors import NotFound
from anchorline.core.settings import Settings
from anchorline.graph.store import links
from anchorline.memory.repositories import repositories
from anchorline.service.code import calls
from anchorline.service.code.elsewhere import linking
from anchorline.service.code.elsewhere.users import Users
from anchorline.service.context import RequestContext
from anchorline.service.home import Home
from anchorline.service.requests import Where
from harness import until


def project(name, *needs, version="1.0"):
    return {"pyproject.toml": f'[project]\nname = "{name}"\nversion = "{version}"\ndependencies = {list(needs)}\n'}


OVEN = """\
def heat(degrees):
    return degrees

class Oven:
    def bake(self):
        return heat(200)

def new_oven():
    return Oven()
"""
SHOP = """\
from ovens import Oven, heat

class Kiln(Oven):
    def bake(self):
        return heat(900)

class Furnace(Kiln):
    pass

def warm():
    return heat(50)

def open_shop():
    warm()
"""


@pytest.fixture
def indexed(make_repo, call):
    def make(name, files):
        repo = make_repo(name, files)
        call("index", repo)
        return repo

    return make


@pytest.fixture
def library(indexed):
    return indexed("ovens", project("ovens") | {"src/ovens/__init__.py": OVEN})


@pytest.fixture
def shop(indexed, library):
    return indexed("shop", project("shop", "ovens>=1") | {"shop.py": SHOP})


def rows(answer):
    return [(row["repo"], row["name"], row["path"], row["line"], row["certain"]) for row in answer["elsewhere"]]


def test_a_librarys_answers_list_its_users_apart(call, service, library, shop, indexed):
    indexed("stranger", project("stranger") | {"a.py": "from ovens import heat\nheat(1)\n"})
    answer = call("callers", library, symbol="heat")
    assert [site["name"] for site in answer["callers"]] == ["bake"]
    assert rows(answer) == [("shop", "bake", "shop.py", 5, True), ("shop", "warm", "shop.py", 11, True)]
    assert (answer["total"], answer["total_elsewhere"], answer["exact"]) == (1, 2, True)
    assert {row["commit"] for row in answer["elsewhere"]} == {shop.head}
    first, second = (call("callers", library, symbol="heat", limit=1, offset=offset) for offset in (0, 1))
    assert first["total_elsewhere"] == 2
    assert (rows(first) + rows(second), first["next_offset"], second["next_offset"]) == (rows(answer), 1, None)
    text = calls.callers(service, calls.CallsRequest(repo="ovens", symbol="heat")).as_text()
    assert f"Elsewhere (2):\nIn shop at {shop.head[:10]}:\nshop.py: Kiln.bake:5; warm:11\nExact." in text

    assert [row["kind"] for row in call("references", library, symbol="Oven")["elsewhere"]] == ["imports", "inherits"]
    below = call("implementations", library, symbol="Oven")["elsewhere"]
    assert [(row["name"], row["depth"]) for row in below] == [("Kiln", 1), ("Furnace", 2)]
    affected = call("impact", library, symbol="heat")["elsewhere"]
    assert {("warm", 1), ("open_shop", 2)} <= {(row["name"], row["depth"]) for row in affected}

    library.write({"src/ovens/__init__.py": OVEN.replace("heat", "preheat")})
    assert rows(call("callers", library, symbol="preheat")) == []
    assert "warm" in {row["name"] for row in call("impact", library, diff="HEAD")["elsewhere"]}
    assert rows(call("callers", library, symbol="heat", committed=True)) == rows(answer)


def test_a_diff_affects_the_users_that_can_no_longer_reach_a_symbol(call, indexed):
    library = indexed("ovens", project("ovens") | {"ovens/__init__.py": "from .core import *\n", "ovens/core.py": OVEN})
    direct = "from ovens.core import heat\ndef direct():\n    heat(1)\n"
    indexed("shop", project("shop", "ovens") | {"shop.py": SHOP, "direct.py": direct})

    def affected(files):
        library.git("checkout", ".")
        library.write(files)
        return {row["name"] for row in call("impact", library, diff="HEAD", depth=1)["elsewhere"]}

    assert affected({"ovens/__init__.py": "from .core import Oven\n"}) == {"bake", "warm"}
    assert affected(project("stoves") | {"ovens/core.py": OVEN.replace("heat", "fire")}) >= {"direct", "warm"}


def test_a_diff_of_a_manifest_that_may_cut_users_off_is_a_lower_bound(call, indexed):
    manifest = {"name": "ovens", "exports": {".": "./index.js", "./hot": "./hot.js"}}
    files = {"package.json": json.dumps(manifest), "index.js": "", "hot.js": "export function heat() {}\n"}
    library = indexed("ovens", files)
    code = 'import { heat } from "ovens/hot";\nfunction warm() { heat(); }\n'
    indexed("shop", {"package.json": '{"dependencies": {"ovens": "*"}}', "a.js": code})

    def caveats(**fields):
        library.write({"package.json": json.dumps(manifest | fields)})
        answer = call("impact", library, diff="HEAD")
        assert answer["exact"] == (not answer["caveats"])
        return " ".join(answer["caveats"])

    assert "package.json changes `exports`" in caveats(exports={".": "./index.js"})
    assert "package.json changes `files`" in caveats(files=["index.js"])
    assert "ovens no longer publishes it" in caveats(name="stoves")
    assert not caveats(version="2.0.0", exports=manifest["exports"] | {"./cold": "./index.js"})


def test_a_walk_that_may_come_back_round_a_cycle_is_a_lower_bound(call, indexed):
    calling_back = "import two\ndef inner(): ...\ndef outer():\n    two.middle()\n"
    one = indexed("one", project("one", "two") | {"one.py": calling_back})
    indexed("two", project("two", "one") | {"two.py": "import one\ndef middle():\n    one.inner()\n"})
    for operation, symbol in (("callers", "inner"), ("callees", "outer")):
        near, far = (call(operation, one, symbol=symbol, depth=depth) for depth in (1, 2))
        assert ([row["name"] for row in far["elsewhere"]], near["exact"], far["exact"]) == (["middle"], True, False)


def test_a_user_asks_about_a_librarys_symbol_with_its_own_edits(call, library, shop):
    shop.write({"shop.py": SHOP + "    heat(1)\n"})
    for operation in ("callers", "references", "impact"):
        answer = call(operation, shop, symbol="heat")
        assert (answer["basis"]["repo"], answer["notices"][0][:14]) == ("ovens", "It is in ovens")
        assert ("shop", "open_shop", "shop.py", 15, True) in rows(answer)
    assert [row["name"] for row in call("implementations", shop, symbol="ovens//Oven.bake")["elsewhere"]] == ["bake"]
    assert call("show", library, symbol="shop//shop.py:11")["symbol"]["name"] == "warm"
    assert call("show", shop, symbol="shop//warm")["notices"] == []


def test_a_link_that_is_pushed_out_can_still_be_read(call, service, library, shop, monkeypatch):
    monkeypatch.setattr(links, "LINKS_KEPT", 1)
    revision = service.revision(where := Where(repo="ovens"))
    slow_question = Users.of(service, where, revision, revision)
    shop.commit({"shop.py": ""})
    call("index", shop)
    assert rows(call("callers", library, symbol="heat")) == []
    assert {site.name for site in slow_question.direct_uses(revision.graph.named("heat"))} >= {"bake", "warm"}


def test_pages_add_up_to_the_whole_list(call, library, indexed):
    typed = "from ovens import Oven\ndef run(oven: Oven):\n    oven.bake()\n    oven.bake()\n"
    mixed = typed + "def guess(thing):\n    thing.bake()\n"
    indexed("shop", project("shop", "ovens") | {f"m{n}.py": mixed if n == 3 else typed for n in range(6)})
    whole = call("callers", library, symbol="bake", limit=0)
    pages = [call("callers", library, symbol="bake", limit=3, offset=offset) for offset in range(0, 15, 3)]
    assert [row for page in pages for row in page["elsewhere"]] == whole["elsewhere"]
    assert {page["total_elsewhere"] for page in pages} == {len(whole["elsewhere"])} == {13}


def test_a_user_leads_into_the_library_and_its_notes(call, library, shop):
    call("note_add", library, text="Degrees are Celsius.", on=["heat"])
    answer = call("callees", shop, symbol="warm")
    assert (answer["callees"], rows(answer)) == ([], [("ovens", "heat", "src/ovens/__init__.py", 1, True)])
    assert answer["elsewhere"][0]["called_at"] == "shop.py:11"
    assert [(placed["repo"], placed["note"]["text"]) for placed in answer["notes"]] == [
        ("ovens", "Degrees are Celsius.")
    ]
    for spelling in ("heat", "ovens//src/ovens/__init__.py:1"):
        shown = call("show", shop, symbol=spelling)
        assert (shown["basis"]["repo"], shown["source"][:8], len(shown["notes"])) == ("ovens", "def heat", 1)
    exported = call("export_calls", shop, elsewhere=True)
    assert [(row["line"], row["callee_repo"], row["callee_name"]) for row in exported] == [
        (5, "ovens", "heat"),
        (11, "ovens", "heat"),
    ]


def test_an_answer_names_another_pinned_version_and_unexplained_places(call, library, indexed):
    old = indexed("old", project("old", "ovens==0.9") | {"a.py": "import ovens\ngetattr(ovens, 'heat')(1)\n"})
    answer = call("callers", library, symbol="heat")
    assert "0.9" in answer["repositories"][0]["mismatch"]
    assert (answer["exact"], [(at["repo"], at["path"], at["line"]) for at in answer["unexplained"]]) == (
        False,
        [("old", "a.py", 2)],
    )
    assert "0.9" in call("show", old, symbol="heat")["notices"][1]


def test_a_user_that_is_not_linked_in_time_makes_a_lower_bound(call, library, indexed, monkeypatch):
    may_link, link = threading.Event(), linking.link_assembly
    monkeypatch.setattr(linking, "link_assembly", lambda *arguments: may_link.wait(60) and link(*arguments))
    monkeypatch.setattr(limits, "ELSEWHERE_SECONDS", 0)
    indexed("shop", project("shop", "ovens") | {"shop.py": SHOP})
    answer = call("callers", library, symbol="heat")
    may_link.set()
    assert (answer["exact"], answer["elsewhere"]) == (False, [])
    assert "not linked yet for shop" in answer["caveats"][0]
    until(lambda: call("callers", library, symbol="heat")["exact"])


def test_a_hidden_repository_leaves_no_trace(call, library, indexed, make_caller):
    uses = "from secret import spare\nfrom ovens import heat\n\ndef run():\n    spare().bake()\n    heat(1)\n"
    user = indexed("cafe", project("cafe", "ovens", "secret") | {"cafe.py": uses})
    caller = make_caller(repos=["ovens", "cafe"], read=["*"])
    questions = [(name, "ovens", "Oven.bake") for name in ("callers", "references", "implementations", "impact")]
    questions += [("callers", "ovens", "heat"), ("callees", "cafe", "run")]

    def ask(by):
        return [call(operation, repo, by=by, symbol=symbol) for operation, repo, symbol in questions]

    without = ask(caller)
    secret = "import ovens\n\ndef spare():\n    ovens.heat('heat')\n    return ovens.new_oven()\n"
    indexed("secret", project("secret", "ovens==0.1") | {"secret.py": secret})
    assert rows(ask(None)[0]) == [("cafe", "run", "cafe.py", 5, True)]
    assert ask(caller) == without
    assert call("show", user, symbol="spare")["basis"]["repo"] == "secret"
    with pytest.raises(NotFound) as refusal:
        call("show", "cafe", by=caller, symbol="spare")
    assert "secret" not in str(vars(refusal.value))
    with pytest.raises(NotFound) as hidden:
        call("callers", "cafe", by=caller, symbol="secret//spare")
    with pytest.raises(NotFound) as unknown:
        call("callers", "cafe", by=caller, symbol="absent//spare")
    assert str(vars(hidden.value)).replace("secret", "absent") == str(vars(unknown.value))


def test_damaged_or_deleted_data_is_made_again(call, service_home, library, shop):
    expected = rows(call("callers", library, symbol="heat"))

    def harm(database, statement):
        until(lambda: not any(key[0] == "link" for key in service_home.background.unfinished()))
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.execute(statement)

    harm(service_home.facts_cache(repositories.named(service_home.database, "ovens")), "DELETE FROM facts")
    service_home.crossing.links().path.unlink()
    assert rows(call("callers", library, symbol="heat")) == expected
    harm(service_home.crossing.links().path, "UPDATE files SET symbols = x'00'")
    service_home.crossing.views.clear()
    assert rows(call("callers", library, symbol="heat")) == expected


def test_a_library_that_cannot_be_had_makes_a_lower_bound(call, service_home, library, shop):
    until(lambda: not service_home.background.unfinished())
    known = repositories.named(service_home.database, "ovens")
    shutil.rmtree(service_home.folder(known))
    shutil.rmtree(library.path)
    shop.write({"shop.py": SHOP + "    heat(1)\n"})
    answer = call("callees", shop, symbol="open_shop")
    assert ([site["name"] for site in answer["callees"]], answer["exact"]) == (["warm"], False)
    assert "ovens" in answer["caveats"][0]


def test_an_object_that_is_handed_to_another_library_stays_in_doubt(call, library, indexed):
    indexed("runner", project("runner") | {"runner.py": "def run(job):\n    job.bake()\n"})
    uses = "from ovens import Oven\nfrom runner import run\nrun(Oven())\n"
    indexed("shop", project("shop", "ovens", "runner") | {"shop.py": uses})
    answer = call("callers", library, symbol="bake")
    assert [(at["repo"], at["line"], at["reason"]) for at in answer["unexplained"]] == [("shop", 3, "passed")]


def test_the_graphs_of_few_repositories_stay_open(tmp_path, make_repo, shared_pool, monkeypatch):
    monkeypatch.setattr(limits, "OPEN_REPOSITORIES", 1)
    monkeypatch.setattr("anchorline.service.home._OPEN_FOR_INDEXING", 1)
    settings = Settings({"ANCHORLINE_HOME": str(tmp_path / "home"), "ANCHORLINE_PRECISE": "false"})
    with closing(Home(settings, shared_pool)) as home:
        context, graphs = RequestContext(home), []
        for name in ("first", "second"):
            where = Where(checkout=str(make_repo(name, {"a.py": f"def {name}(): ...\n"}).path))
            context.revision(where)
            until(lambda: not home.background.unfinished())
            graphs.append(weakref.ref(context.revision(where).graph))
        assert [graph() is not None for graph in graphs] == [False, True]
        assert context.revision(Where(repo="first")).graph.named("first")


def test_the_hosts_of_a_submodule_are_its_users(call, library, make_repo):
    host = make_repo("host", {"app.py": "from third.ovens.src.ovens import heat\n\ndef warm():\n    heat(1)\n"})
    host.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library.path, "third/ovens")
    host.commit()
    call("index", host)
    library.commit({"README.md": "Newer than the pin.\n"})
    answer = call("callers", library, symbol="heat")
    assert (rows(answer), answer["exact"]) == ([("host", "warm", "app.py", 4, True)], True)
    assert "host pins" in answer["repositories"][0]["mismatch"]
    answer = call("callees", host, symbol="warm")
    assert ([site["name"] for site in answer["callees"]], answer["elsewhere"]) == (["heat"], [])


ECOSYSTEMS = {
    "python, with a stand-in": (
        project("ovens") | {"code/ovens/__init__.py": "def heat(): ...\n"},
        project("shop", "ovens")
        | {"tests/fakes/ovens/__init__.py": "def heat(): ...\n", "a.py": "import ovens\ndef warm(): ovens.heat()\n"},
    ),
    "python, in a shared namespace": (
        project("acme-ovens") | {"src/acme/ovens/__init__.py": "def heat(): ...\n"},
        project("shop", "acme_ovens") | {"acme/shop.py": "from acme import ovens\ndef warm(): ovens.heat()\n"},
    ),
    "npm": (
        {
            "package.json": '{"name": "@acme/ovens", "version": "1.0.0", "main": "dist/index.js"}',
            "src/index.ts": 'export { heat } from "./heat";\n',
            "src/heat.ts": "export function heat() {}\n",
        },
        {
            "package.json": '{"name": "shop", "dependencies": {"hot": "npm:@acme/ovens@^1"}}',
            "a.ts": 'import { heat } from "hot";\nfunction warm() { heat(); }\n',
        },
    ),
    "go": (
        {"go.mod": "module example.com/ovens\n", "hot/heat.go": "package hot\nfunc heat() {}\nfunc Heat() {}\n"},
        {
            "go.mod": "module example.com/shop\nrequire example.com/ovens v1.0.0\n",
            "vendor/example.com/ovens/hot/heat.go": "package hot\nfunc Heat() {}\n",
            "a.go": 'package shop; import "example.com/ovens/hot"\nfunc warm() { hot.Heat() }\n',
        },
    ),
    "cargo": (
        {
            "Cargo.toml": '[workspace]\nmembers = ["hot"]\n',
            "hot/Cargo.toml": '[package]\nname = "hot-ovens"\nversion = "1.0.0"\n',
            "hot/src/lib.rs": "pub fn heat() {}\n",
        },
        {
            "Cargo.toml": '[package]\nname = "shop"\n[dependencies]\nhot-ovens = "1"\n',
            "src/lib.rs": "use hot_ovens::heat;\nfn warm() { heat(); }\n",
        },
    ),
    "maven and gradle": (
        {
            "pom.xml": "<project><groupId>com.acme</groupId><artifactId>ovens</artifactId></project>",
            "src/main/java/acme/Oven.java": "package acme;\npublic class Oven { public static void heat() {} }\n",
        },
        {
            "build.gradle.kts": 'dependencies { implementation("com.acme:ovens:1.0") }\n',
            "src/main/kotlin/Shop.kt": "import acme.Oven\nfun warm() { Oven.heat() }\n",
        },
    ),
}


@pytest.mark.parametrize("ecosystem", ECOSYSTEMS)
def test_calls_cross_in_each_ecosystem(call, indexed, ecosystem):
    library, _ = map(indexed, ("ovens", "shop"), ECOSYSTEMS[ecosystem])
    answer = call("callers", library, symbol="Heat" if ecosystem == "go" else "heat")
    assert [(row["name"], row["line"], row["certain"]) for row in answer["elsewhere"]] == [("warm", 2, True)]
    assert answer["exact"], answer["caveats"]
