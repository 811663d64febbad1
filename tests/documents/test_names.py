"""What became of the symbols, keys, modules and imports that documents name.

All cases share one repository. In a case, `Z` stands for a tag of its own, and `BODY` for code that only it has.
"""

from string import ascii_lowercase

from anchorline.anchors.documents.renames import apply_renames
from anchorline.service.documents import reports
from anchorline.service.documents.checking import Checked, check_documents, documents_in
from anchorline.service.requests import Where

QUIET, GONE = "", "gone"
DOC = "docs/Z.md"
TAX = "shopZ/tax.py"


def function(name, indent=""):
    lines = [f"def {name}(total, item):", "    BODY", "    total = round_Z(total, item.digits_Z)", "    return total"]
    return "".join(f"{indent}{line}\n" for line in lines)


def python_class(head, *methods):
    members = "".join(function(name, "    ").replace("BODY", f"total += item.{name}_Z * 3") for name in methods)
    return f"class {head}:\n    size = 1\n{members}"


def example(code, label="python"):
    return f"```{label}\n{code}\n```"


ADD = function("add_Z")
CALLER = "from shopZ.tax import add_Z\n\ndef pay_Z(cart):\n    return add_Z(cart.total, cart)\n"
STORE = python_class("StoreZ", "load", "save")
SUBCLASS = python_class("CacheZ(StoreZ)")
FIELD = "class %s:\n    def __init__(self):\n        self.rate = 1\n"
CLIENT = "namespace ShopZ.Client;\npublic class TillZ { int rate; }\n"
PACKAGE = {"shopZ/__init__.py": ""}
NODE = {"Z/package.json": '{\n  "name": "@shop/Z"\n}'}
TS = "export function addZ(total: number, item: Item) { BODY; return roundZ(total, item.digitsZ); }\n"
JAVA = "package org.Z.%s;\npublic class TaxZ { int add(int total, Item item) { BODY; return total; } int rateZ; }\n"


def removed(text, expected, before=ADD, after="", others=None, added=None):
    """Return a case in which tax.py loses something. `others` are there all along, and `added` come with the loss."""
    return text, expected, {TAX: before, **(others or {})}, {TAX: after or "RATE_Z = 1\n", **(added or {})}


def renamed_in(path, code, text="`addZ`"):
    return text, text.replace("addZ", "sumZ"), {path: code}, {path: code.replace("addZ", "sumZ")}


# A document's text, what it is after the fix or else the kind of its finding, and the files of each commit.
CASES = {
    "a comment": removed("`add_Z`", GONE, after="# add_Z was here\nx = 1  # see add_Z()\n"),
    "a docstring": removed("`add_Z`", GONE, after='def other():\n    """Like add_Z but slower."""\n'),
    "a log message": removed("`add_Z`", GONE, after='log.info("add_Z")\nx = f"add_Z: {x}"\n'),
    "a changelog": removed("`add_Z`", GONE, added={"Z/CHANGES.txt": "add_Z\n", "Z/NEWS": "add_Z\n"}),
    "a caller": removed("`add_Z`", GONE, others={"appZ/pay.py": CALLER}),
    "a test": removed("`add_Z()`", GONE, others={"tests/test_Z.py": CALLER + function("add_Z")}),
    "a field of a request that a test still sends": removed(
        "`max_Z`", "", "class Ask:\n    max_Z: int = 1\n", others={"tests/test_Z.py": 'post({"max_Z": 2})\n'}
    ),
    "a member of a class that moved to a module for testing": removed(
        "`StoreZ.save`", "", STORE, "from .test import StoreZ\n", added={"shopZ/test.py": STORE}
    ),
    "a plain word": removed("`levyZ`", GONE, function("levyZ"), others={"shopZ/a.py": "levyZ(1, 2)\n"}),
    "a bare word": removed("Call add_Z first.", GONE),
    "a constant": removed("`MAX_Z`", GONE, "MAX_Z = 30\n", "def other(): ...\n"),
    "a test case": ("`test_Z`", GONE, {"tests/test_Z.py": function("test_Z")}, {"tests/test_Z.py": None}),
    "a namesake": removed(
        "`CacheZ.save`", GONE, python_class("CacheZ", "save") + STORE, python_class("CacheZ") + STORE
    ),
    "the class of an unknown member": removed("`TillZ.from_dict`", GONE, python_class("TillZ", "ring")),
    "an inherited method": removed(
        "`CacheZ.sortZ`", GONE, python_class("StoreZ", "sortZ") + SUBCLASS, python_class("StoreZ") + SUBCLASS
    ),
    "a renamed class": removed("`StoreZ.save()`", "`DepotZ.save()`", STORE, STORE.replace("StoreZ", "DepotZ")),
    "a renamed method": removed("`StoreZ#save`", "`StoreZ#keep`", STORE, STORE.replace("def save", "def keep")),
    "a renamed constant": removed("`MAX_TRIES`", "`PATIENCE`", "MAX_TRIES = 37\n", "PATIENCE = 37\n"),
    "another flag": removed("`IS_QUICK`", GONE, "IS_QUICK = True\n", "HAS_COLOUR = True\n"),
    "a short function": removed(
        "`gross()`", "`with_vat()`", "def gross(x):\n    return x * 1.2\n", "def with_vat(x):\n    return x * 1.2\n"
    ),
    "a member of self": removed("`self.add_Z`", "`self.sum_Z`", after=function("sum_Z")),
    "a moved method": removed(
        "`CacheZ.save`",
        "`StoreZ.save`",
        python_class("CacheZ", "get", "save") + python_class("StoreZ", "load"),
        python_class("CacheZ", "get") + STORE,
    ),
    "a chain": ("`add_Z`", "`levy_Z`", {TAX: ADD}, {TAX: function("sum_Z")}, {TAX: "", "Z/b.py": function("levy_Z")}),
    "a copy that outlived it": (
        "`add_Z`",
        "`sum_Z`",
        {TAX: "def add_Z(): ...\n"},
        {"shopZ/vat.py": ADD},
        {TAX: None},
        {"shopZ/vat.py": function("sum_Z")},
    ),
    "a caller after a move": (
        "`add_Z`",
        GONE,
        {TAX: ADD},
        {TAX: None, "shopZ/vat.py": ADD},
        {"shopZ/__init__.py": 'from .vat import add_Z\n__all__ = [\n    "add_Z",\n]\n'},
        {"shopZ/vat.py": ""},
    ),
    "renamed and deleted": ("`add_Z`", GONE, {TAX: ADD}, {TAX: function("sum_Z")}, {TAX: None}),
    "other code in its place": removed("`add_Z`", GONE, after="def add_up_Z(rows):\n    return [*map(str, rows)]\n"),
    "another module": removed("`shopZ.tax.add_Z`", "`shopZ.vat.add_Z`", added={"shopZ/vat.py": ADD}),
    "another file": removed(f"`add_Z` in `{TAX}`", "`add_Z` in `shopZ/vat.py`", added={"shopZ/vat.py": ADD}),
    "a moved module": ("`shopZ.tax`", "`shopZ.vat`", {TAX: ADD}, {TAX: None, "shopZ/vat.py": ADD}),
    "a deleted module": ("`shopZ.tax`", GONE, {TAX: ADD, **PACKAGE}, {TAX: None}),
    "a plain variable": removed("`patience`", GONE, "patience = 30\n"),
    "a plain constant of a class": removed("`PENDING`", GONE, "class A:\n    PENDING = 1\n"),
    "a name like a placeholder": removed("`my_Z`", GONE, function("my_Z")),
    "a plain method's caller": removed(
        "`tally()`",
        GONE,
        python_class("TillZ", "tally"),
        python_class("TillZ"),
        others={"shopZ/a.py": "t = TillZ()\nt.tally()\n"},
    ),
    "variables of the same name": removed(
        "`gather()`",
        GONE,
        function("gather"),
        others={
            "shopZ/a.py": 'def a(gather):\n    return gather\ndef b():\n    gather = 1\n    return {"gather": 2}\n'
        },
    ),
    "one of two like fields": removed("`BZ.rate`", GONE, FIELD % "AZ" + FIELD % "BZ", FIELD % "AZ" + "class BZ: ...\n"),
    # Imports
    "an imported name": removed(example("from shopZ.tax import add_Z"), GONE),
    "a renamed import": removed(
        example("from shopZ import add_Z"),
        example("from shopZ import sum_Z"),
        after=function("sum_Z"),
        others={"shopZ/__init__.py": "from .tax import *\n"},
    ),
    "an import's moved module": (
        example("from shopZ.tax import (\n    add_Z,\n)"),
        example("from shopZ.money.vat import (\n    add_Z,\n)"),
        {f"src/{TAX}": ADD},
        {f"src/{TAX}": None, "src/shopZ/money/vat.py": ADD},
    ),
    "an import's moved name": removed(
        example("from shopZ.tax import add_Z"), example("from shopZ.vat import add_Z"), added={"shopZ/vat.py": ADD}
    ),
    "one of two imports moved": removed(
        example("from shopZ.tax import RATE_Z, add_Z"), GONE, ADD + "RATE_Z = 1\n", added={"shopZ/vat.py": ADD}
    ),
    "a dropped export": (
        example("from shopZ import add_Z"),
        GONE,
        {TAX: ADD, "shopZ/__init__.py": "from .tax import add_Z\n"},
        PACKAGE,
    ),
    "a module that only passed names on": (
        example("from shopZ.compat import add_Z"),
        GONE,
        {TAX: ADD, "shopZ/compat.py": "from .tax import add_Z\n"},
        {"shopZ/compat.py": None},
    ),
    "a package's name": (
        example("import { addZ } from '@shop/Z';", "ts"),
        GONE,
        {**NODE, "Z/src/index.ts": "export * from './tax';\n", "Z/src/tax.ts": TS},
        {"Z/src/tax.ts": "export const rate = 1;\n"},
    ),
    "a package's file": (
        example("import { addZ } from '@shop/Z/tax.js';", "ts"),
        example("import { addZ } from '@shop/Z/money/tax.js';", "ts"),
        {**NODE, "Z/src/tax.ts": TS},
        {"Z/src/tax.ts": None, "Z/src/money/tax.ts": TS},
    ),
    "a class in another package": (
        example("import org.Z.old.TaxZ;", "java"),
        example("import org.Z.money.TaxZ;", "java"),
        {"src/main/java/org/Z/old/TaxZ.java": JAVA % "old", "src/main/java/org/Z/old/A.java": "class A {}\n"},
        {"src/main/java/org/Z/old/TaxZ.java": None, "src/main/java/org/Z/money/TaxZ.java": JAVA % "money"},
    ),
    "a crate's module": (
        example("use shop_Z::tax::add_Z;", "rust"),
        example("use shop_Z::vat::add_Z;", "rust"),
        {"Z/Cargo.toml": '[package]\nname = "shop-Z"\n', "Z/src/tax.rs": "pub fn add_Z() { BODY; }\n"},
        {"Z/src/tax.rs": None, "Z/src/vat.rs": "pub fn add_Z() { BODY; }\n"},
    ),
    "a Go package": (
        example('import "example.org/Z/tax"', "go"),
        example('import "example.org/Z/pkg/tax"', "go"),
        {"Z/go.mod": "module example.org/Z\n", "Z/tax/a.go": "package tax\nfunc AddZ() { BODY }\n"},
        {"Z/tax/a.go": None, "Z/pkg/tax/a.go": "package tax\nfunc AddZ() { BODY }\n"},
    ),
    # Languages
    "TypeScript": renamed_in("Z/tax.ts", TS),
    "Go": renamed_in("Z/tax.go", "package Z\nfunc (t *TaxZ) addZ(total int) { BODY }\n", "`TaxZ.addZ`"),
    "Rust": renamed_in("Z/tax.rs", "impl TaxZ { fn addZ(total: u8) { BODY; } }\n", "`TaxZ::addZ`"),
    "Java": renamed_in("Z/TaxZ.java", "class TaxZ { void addZ(int total) { BODY; } }\n", "`TaxZ#addZ`"),
    "C": renamed_in("Z/tax.c", "static void *addZ(int total) { BODY; }\n"),
    "C++": renamed_in("Z/tax.cpp", "void TaxZ::addZ(int total) { BODY; }\n", "`TaxZ::addZ`"),
    "C#": renamed_in("Z/Tax.cs", "class TaxZ { void addZ(int total) { BODY; } }\n"),
    "Kotlin": renamed_in("Z/Tax.kt", "fun addZ(total: Int) { BODY }\n"),
    "Scala": renamed_in("Z/Tax.scala", "object TaxZ { def addZ(total: Int) = { BODY } }\n"),
    "Swift": renamed_in("Z/Tax.swift", "func addZ(total: Int) { BODY }\n"),
    "Ruby": renamed_in("Z/tax.rb", "class TaxZ\n  def self.addZ(total)\n    BODY\n  end\nend\n", "`TaxZ.addZ`"),
    "PHP": renamed_in("Z/tax.php", "<?php\nfunction addZ($total) { return weighZ($total, 12) * priceZ(3); }\n"),
    "Lua": renamed_in("Z/tax.lua", "local M = {}\nfunction M.addZ(total)\n  BODY\nend\nreturn M\n"),
    "shell": renamed_in("Z/tax.sh", 'addZ() {\n  weighZ "$1" --all | priceZ --round 3\n  echo doneZ\n}\n'),
    "a chain of objects": renamed_in("Z/tax.ts", "class Response {\n  addZ() { BODY }\n}\n", "`event.res.addZ`"),
    "a typed constant": renamed_in("Z/tax.go", "package Z\nconst (\n\taddZ Rate = 37\n)\n"),
    "a Rust macro": renamed_in("Z/tax.rs", "macro_rules! addZ { () => { BODY }; }\n"),
    "a crate's own field": renamed_in("Z/tax.rs", "pub(crate) struct TaxZ {\n    addZ: RateZ,\n}\n", "`TaxZ.addZ`"),
    "an indented macro": renamed_in("Z/tax.h", "  # define addZ(total) BODY\n"),
    "below a comment": renamed_in("Z/TaxZ.java", "class TaxZ {\n  /**\n Adds it\n  */\n  void addZ() { BODY; }\n}\n"),
    # Keys
    "a setting in a folder": ("`gears`", GONE, {"Z/config/a.yml": "gears: 3\nb: 1\n"}, {"Z/config/a.yml": "b: 1\n"}),
    "a setting at the root": ("Set `axles`.", GONE, {"Z.yml": "axles: 3\nb: 1\n"}, {"Z.yml": "b: 1\n"}),
    "a key by chance": ("Push to `trunk`.", QUIET, {"Z.yml": "trunk: 3\nb: 1\n"}, {"Z.yml": "b: 1\n"}),
    "a site's navigation": ("`TaxZ`", QUIET, {"Z/mkdocs.yml": "nav:\n  - TaxZ: a.md\n"}, {"Z/mkdocs.yml": "b: 1\n"}),
    "a key": ("`retry.max_Z`", GONE, {"Z/app.toml": "[retry]\nmax_Z = 3\n"}, {"Z/app.toml": "[other]\nmax_Z = 4\n"}),
    "a renamed key": renamed_in("Z/app.yaml", "server:\n  addZ: 8080\n", "`server.addZ`"),
    "a renamed table": renamed_in("Z/app.json", '{"addZ": {"portZ": 8080, "host": "a"}}', "`addZ.portZ`"),
    "a plain setting": ("`lanes`", GONE, {"Z/config.yml": "lanes: 3\nb: 1\n"}, {"Z/config.yml": "b: 1\n"}),
    "a variable": ("`KEY_Z`", GONE, {"Z/.env.example": "KEY_Z=\nA=1\n"}, {"Z/.env.example": "A=1\n"}),
    "a key that is read": ("`max_Z`", QUIET, {"Z/a.ini": "max_Z=3\n", TAX: 'get("max_Z")\n'}, {"Z/a.ini": ""}),
    "a variable that is a field": (
        "`SHOP_MAX_AGE`",
        QUIET,
        {"Z/.env.example": "SHOP_MAX_AGE=3\n", TAX: "class Settings:\n    max_age = 3\n"},
        {"Z/.env.example": ""},
    ),
    "a key of CI": ("`KEY_Z`", QUIET, {".github/Z.yml": "env:\n  KEY_Z: 1\n"}, {".github/Z.yml": None}),
    "a key of an example": ("`max_Z`", QUIET, {"examples/Z.yml": "max_Z: 1\n"}, {"examples/Z.yml": None}),
    "a dependency": (
        "`left-Z`",
        QUIET,
        {"Z/package.json": '{"dependencies": {"left-Z": "1"}}'},
        {"Z/package.json": "{}"},
    ),
    "keys that do not parse": ("`max_Z`", QUIET, {"Z/a.json": '{"max_Z": 1}'}, {"Z/a.json": '{"max_Z": 1'}),
    # Written at another time
    "before the code": ("`add_Z`", GONE, {}, {TAX: ADD}, {TAX: None}),
    "after the removal": ("Prices.", GONE, {TAX: ADD}, {TAX: None}, {DOC: "`add_Z`"}),
    "restored": ("`add_Z`", GONE, {TAX: ADD}, {TAX: None, DOC: "Prices."}, {}, {DOC: "`add_Z`"}),
    "copied": ("Prices.", GONE, {TAX: ADD, "docs/more/Z.md": "`add_Z`"}, {TAX: None}, {}, {DOC: "`add_Z`"}),
    "long after the removal": ("Prices.", QUIET, {TAX: ADD}, {TAX: None}, {}, {DOC: "`add_Z`"}),
    # Never the project's
    "a library's": removed("`os.path.add_Z`", QUIET),
    "a library's import": removed(example("from tax import add_Z"), QUIET, others=PACKAGE),
    "another language's module": (example("import tax_Z"), QUIET, {"src/tax_Z.rs": "\n"}, {"src/tax_Z.rs": None}),
    "a common field": removed("`ratez`", QUIET, "class A:\n    ratez = 1\n"),
    "a test's helper": ("`add_Z`", QUIET, {"tests/Z.py": ADD}, {"tests/Z.py": None}),
    "an example's": ("`add_Z`", QUIET, {"examples/Z.py": ADD}, {"examples/Z.py": None}),
    "a local": removed("`add_Z`", QUIET, "def outer():\n" + function("add_Z", "    ")),
    "a word of the comments": removed("`EXPECT`", QUIET, "EXPECT = 37\n", others={"tests/Z.py": "# EXPECT: 1\n" * 30}),
    "a script's variable": ("`python`", QUIET, {"Z/a.sh": "python=3\n"}, {"Z/a.sh": "b=1\n"}),
    # Still offered
    "a namespace in another folder": (
        example("using ShopZ.Client;", "csharp"),
        QUIET,
        {"src/ShopZ/Client/Till.cs": CLIENT},
        {"src/ShopZ/Client/Till.cs": None, "src/ShopZ/Core/Client/Till.cs": CLIENT},
    ),
    "a built-in function": removed(
        "`divmod()`", QUIET, python_class("TillZ", "divmod"), others={"shopZ/a.py": "divmod(1, 2)\n"}
    ),
    "a move": removed("`add_Z`", QUIET, added={"shopZ/vat.py": ADD}),
    "an instance": removed("`storeZ.save`", QUIET, STORE, STORE.replace("StoreZ", "DepotZ")),
    "an alias": removed("`add_Z`", QUIET, after=function("sum_Z") + "add_Z = sum_Z\n"),
    "a class's alias": removed("`StoreZ.save`", QUIET, STORE, STORE.replace("StoreZ", "DepotZ") + "StoreZ = DepotZ\n"),
    "an export's alias": (
        "`addZ`",
        QUIET,
        {"Z/a.ts": TS},
        {"Z/a.ts": TS.replace("addZ", "sumZ") + "export { sumZ as addZ };\n"},
    ),
    "a re-export": removed(
        example("from shopZ.tax import add_Z"), QUIET, after="from .vat import add_Z\n", added={"shopZ/vat.py": ADD}
    ),
    "a wildcard": removed("`shopZ.tax.add_Z`", QUIET, after="from .vat import *\n", added={"shopZ/vat.py": ADD}),
    "a module made a package": (
        example("from shopZ.tax import add_Z"),
        QUIET,
        {TAX: ADD},
        {TAX: None, "shopZ/tax/__init__.py": "from .add import add_Z\n", "shopZ/tax/add.py": ADD},
    ),
    "a base class": removed(
        "`CacheZ.save`", QUIET, python_class("CacheZ", "save"), STORE + python_class("CacheZ(StoreZ)")
    ),
    "a library's base": removed("`CacheZ.save`", QUIET, python_class("CacheZ", "save"), python_class("CacheZ(Lru)")),
    "a library's function": removed("`add_Z`", QUIET, after="from money import add_Z\n"),
    "a macro": ("`add_Z`", QUIET, {"Z/a.rs": "fn add_Z() { BODY; }\n"}, {"Z/a.rs": "operation!(add_Z, 3);\n"}),
    "generated code": removed(
        "`add_Z`", QUIET, "# Code generated by protoc. DO NOT EDIT.\n" + ADD, added={TAX: None, "Z/.gitignore": "*.py"}
    ),
    "a schema": removed("`add_Z`", QUIET, added={"Z/tax.proto": "service Tax { rpc add_Z(A) returns (B); }\n"}),
    "a tool's name": removed("`add_Z`", QUIET, after='@tool(name="add_Z")\n' + function("sum_Z")),
    "a parameter": removed("`max_Z`", QUIET, "class A:\n    max_Z = 1\n", "def run(max_Z=1): ...\n"),
    "an option": removed("`max_lag`", QUIET, "class A:\n    max_lag = 1\n", 'run("--max-lag=1")\n'),
    "a syntax error": removed("`add_Z`", QUIET, after='x = """\n' + ADD.replace("):", "")),
}


def tag_of(number):
    return "Q" + ascii_lowercase[number // 26] + ascii_lowercase[number % 26] + "x"


def filled(text, tag):
    body = "weighZ(priceZ(total, 12), countZ(total) * 3, limitZ(total + 7))"
    return text and text.replace("BODY", body).replace("Z", tag)


def test_every_case_and_a_report_that_is_kept_up_to_date(repo, service):
    tags = {name: tag_of(number) for number, name in enumerate(CASES)}
    for step in range(4):
        files = {}
        for name, (text, _, *versions) in CASES.items():
            edits = ({DOC: text} if step == 0 else {}) | (versions[step] if step < len(versions) else {})
            files |= {filled(path, tags[name]): filled(content, tags[name]) for path, content in edits.items()}
        for _ in range(8 if step == 3 else 0):
            repo.commit()
        repo.commit(files)
        resolved = service.resolve(Where(checkout=str(repo.path)))
        checked = Checked(service.home, resolved.repository, resolved.head)
        findings = reports.report_on(checked).findings
        assert step or not findings

    def outcome(path):
        found = [finding for finding in findings if finding.path == path]
        if {finding.kind for finding in found} != {"renamed"}:
            return " ".join(finding.kind for finding in found)
        lines = enumerate((repo.path / path).read_text().split("\n"), 1)
        return "\n".join(apply_renames(line, [f for f in found if f.line == number])[0] for number, line in lines)

    outcomes = {name: outcome(filled(DOC, tag)).replace(tag, "Z") for name, tag in tags.items()}
    assert outcomes == {name: case[1] for name, case in CASES.items()}
    assert findings == check_documents(checked, documents_in(checked))


def test_a_caller_that_has_long_worked_without_it_offers_a_name(repo, call):
    caller = filled(CALLER, "fee") + "\n" * 20
    repo.commit({"README.md": "`add_fee`\n", "shopfee/tax.py": filled(ADD, "fee"), "app/pay.py": caller})
    repo.commit({"shopfee/tax.py": "RATE = 1\n"})
    for edit in range(5):
        assert edit not in (0, 4) or call("drift", repo)["findings"]
        repo.commit({"app/pay.py": f"{caller}x = {edit}\n"})
    assert not call("drift", repo)["findings"]


def test_the_commit_of_each_kind_of_finding(repo, call):
    first, second = (filled(function(name), name) for name in ("add_tax", "cut_price"))
    repo.commit({"README.md": "`add_tax`\n\n`cut_price`\n", "tax.py": first + second})
    rename = repo.commit({"tax.py": first.replace("def add_tax", "def add_vat") + second})
    repo.commit({"tax.py": None, "vat.py": first.replace("def add_tax", "def add_vat") + second})
    repo.write({"vat.py": first.replace("def add_tax", "def add_vat")})
    found = [(finding["kind"], finding["now"], finding["commit"]) for finding in call("drift", repo)["findings"]]
    assert found == [("renamed", "add_vat", rename), ("gone", None, None)]
