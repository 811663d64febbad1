"""What the graph holds against a note's claims, before and after an edit."""

import random

import pytest
from anchorline.graph.queries.symbols import find_symbol
from anchorline.graph.store.graph_store import GraphStore
from anchorline.service.staleness.context.claims import breaches, claimed_names
from language_fixtures import Project

SHOP = {
    "store.py": """\
def wipe(depth=0):
    return 1
def reset():
    return wipe()
def login(user, force):
    return greet(user)
def greet(user):
    return 2
def force():
    return 3
class Store:
    def save(self): ...
    def get(self): ...
class Disk(Store):
    def save(self):
        self.sync()
    def sync(self): ...
    def close(self): ...
""",
    "api/views.py": "import store\ndef show(thing):\n    return 4\n",
    "tests/test_store.py": "import store\ndef test_it():\n    return 5\n",
}
ONLY = "`wipe` is only called by `reset`"
LOGIN = ("greet(user)\ndef", "wipe()\ndef")
VIEW, TEST = ("return 4", "store.wipe()"), ("return 5", "store.wipe()")
CLOUD = ("class Disk", "class Cloud(Store):\n    def save(self): ...\nclass Disk")


@pytest.fixture(scope="module")
def graph_of(tmp_path_factory):
    project, store = Project(tmp_path_factory.mktemp("project")), GraphStore(tmp_path_factory.mktemp("graphs"), "1")
    state = {}

    def build(files):
        commit = project.commit(files)
        state["last"] = store.open(commit) or store.publish(
            commit, project.update(commit, state.get("last")), state.get("last")
        )
        return state["last"]

    return build


def raised(graph_of, files, note, on, edit):
    """Return the anchor and the certainty of each breach that the edit adds."""
    edited = {path: text.replace(*edit) for path, text in files.items()}
    assert edited != files
    found = []
    for graph in (graph_of(files), graph_of(edited)):
        anchors = [find_symbol(graph, name) for name in on.split()]
        found.append({(at.name, b.name): b for at in anchors for b in breaches(graph, at, note, anchors)})
    return [f"{key[0]} {'surely' if b.certain else 'perhaps'}" for key, b in found[1].items() if key not in found[0]]


@pytest.mark.parametrize(
    ("note", "on", "edit", "expected"),
    [
        (ONLY, "wipe reset", LOGIN, ["wipe surely"]),
        (ONLY, "reset wipe", LOGIN, ["wipe surely"]),
        (ONLY, "reset", LOGIN, ["reset surely"]),
        (ONLY, "wipe", ("return 1", "return wipe(1)"), []),
        (ONLY, "wipe", ("return wipe()", "def inner():\n        wipe()"), []),
        (ONLY, "wipe", ("return wipe()", "return 0"), ["wipe perhaps"]),
        (ONLY, "wipe", ("return 2", "return [wipe]"), ["wipe perhaps"]),
        (ONLY, "wipe", TEST, ["wipe perhaps"]),
        (ONLY + ", not even by tests", "wipe", TEST, ["wipe surely"]),
        (ONLY + " and tests", "wipe", TEST, []),
        ("`erase` is only called by `reset`", "wipe", LOGIN, ["wipe perhaps"]),
        ("Only called from reset", "wipe", LOGIN, ["wipe surely"]),
        ("`wipe` resets the `Store`. It is only called from `reset`.", "wipe Store reset", LOGIN, ["wipe surely"]),
        ("Calls `wipe`, which is only called from here.", "reset", LOGIN, ["reset surely"]),
        ("The only caller of `wipe`.", "reset", LOGIN, ["reset surely"]),
        ("Must only be called from `reset`.", "wipe", LOGIN, ["wipe perhaps"]),
        ("Only called from store.py", "wipe", LOGIN, []),
        ("Only called from store.py", "wipe", VIEW, ["wipe surely"]),
        ("Only used in this module", "wipe", VIEW, ["wipe surely"]),
        ("Only called by admins", "wipe", LOGIN, ["wipe perhaps"]),
        ("Only called with the lock held", "wipe", LOGIN, ["wipe perhaps"]),
        ("Only called with the lock held", "wipe", TEST, []),
        ("The callback is only called with the lock held", "wipe", LOGIN, []),
        (ONLY + " when the disk is full", "reset wipe", LOGIN, ["wipe perhaps"]),
        (ONLY + " when the disk is full", "reset wipe", ("return 2", "reset()"), []),
        ("Neither `login` nor `force` calls `wipe`", "login wipe", LOGIN, ["wipe perhaps"]),
        ("Neither `login` nor `force` calls `wipe`", "login wipe", VIEW, []),
        ("`wipe` is never called from the request path", "wipe", VIEW, ["wipe perhaps"]),
        ("Never ends up calling `wipe`", "login", VIEW, []),
        ("`wipe` has no callers", "wipe", LOGIN, ["wipe surely"]),
        ("Only called from `Disk`", "sync", ("close(self): ...", "close(self): self.sync()"), []),
        ("Only called from `Disk`", "sync", ("return 4", "store.Disk().sync()"), ["sync surely"]),
        ("Only called from `Disk`", "sync", ("return 4", "thing.sync(now=True)"), ["sync perhaps"]),
        ("Has no callers.", "Store.get", ("return 4", "thing.get()"), []),
        ("Has no callers.", "Store.get", ("thing):\n    return 4", "a_store):\n    a_store.get()"), ["get perhaps"]),
        ("Has no callers.", "reset", ("return 2", "reset()"), ["reset surely"]),
        ("Has a single caller.", "wipe", LOGIN, ["wipe surely"]),
        ("Has a single caller.", "wipe", TEST, []),
        ("Unused.", "Disk", ("return 4", "return store.Disk"), ["Disk surely"]),
        ("`force` is unused.", "login", ("return 2", "force()"), []),
        ("Takes a depth. It is unused.", "wipe", LOGIN, []),
        ("Never called from api/", "wipe", VIEW, ["wipe surely"]),
        ("Never called from api/", "wipe", LOGIN, []),
        ("Never called from tests", "wipe", TEST, ["wipe surely"]),
        ("`login` never calls `wipe`", "login wipe", LOGIN, ["wipe surely"]),
        ("Never calls `wipe`", "login", ("return 2", "reset()"), ["login perhaps"]),
        ("Never calls `wipe` directly", "login", ("return 2", "reset()"), []),
        ("`Disk` is the only implementation of `Store`", "Disk Store", CLOUD, ["Store surely"]),
        ("The only subclass.", "Disk", CLOUD, ["Disk surely"]),
        ("Only overridden in `Disk`.", "Store.save", CLOUD, ["save surely"]),
        ("Has only one implementation.", "Store", CLOUD, ["Store surely"]),
        ("Its only subclass is Disk", "Store", ("def test_it():", "class Fake(store.Store):"), ["Store perhaps"]),
    ],
)
def test_an_edit_breaches_what_the_note_rules_out(graph_of, note, on, edit, expected):
    assert raised(graph_of, SHOP, note, on, edit) == expected


@pytest.mark.parametrize(
    ("files", "note", "on", "edit"),
    [
        (
            {"a.h": "int wipe(void);\n", "a.c": '#include "a.h"\nint wipe(void) { return 1; }\n'}
            | {"b.c": '#include "a.h"\nint reset(void) { return wipe(); }\nint login(void) { return 2; }\n'},
            ONLY,
            "wipe",
            ("return 2", "return wipe()"),
        ),
        (
            {"A.java": "class A { void wipe() {} void reset() { wipe(); } void reset(int n) {} void login() {;} }"},
            "wipe is only called by A#reset",
            "wipe",
            ("{;}", "{ wipe(); }"),
        ),
        (
            {"go.mod": "module x\n", "a.go": "package x\ntype Store interface { Save() }\ntype Disk struct{}\n"}
            | {"b.go": "package x\nfunc (d Disk) Save() {}\ntype Cloud struct{}\nfunc (c Cloud) Load() {}\n"},
            "Disk is the only implementation",
            "Store",
            ("Load", "Save"),
        ),
        (
            {"src/lib.rs": "trait Store {}\nstruct Disk;\nstruct Cloud;\nimpl Store for Disk {}\nimpl Cloud {}\n"},
            "Only implemented by Disk",
            "Store",
            ("impl Cloud", "impl Store for Cloud"),
        ),
        (
            {"a.ts": "export function wipe() {}\n", "b.ts": "import { wipe as erase } from './a'\nlet x = 1\n"},
            "No callers.",
            "wipe",
            ("let x = 1", "erase()"),
        ),
    ],
    ids=["c", "java", "go", "rust", "typescript"],
)
def test_claims_are_checked_in_every_language(graph_of, files, note, on, edit):
    assert raised(graph_of, files, note, on, edit) == [f"{on} surely"]


def test_no_wording_is_breached_by_an_edit_that_touches_no_call(graph_of):
    chance = random.Random(15)
    before, after = graph_of(SHOP), graph_of({path: "\n\n" + text.replace("4", "6") for path, text in SHOP.items()})
    names = ["wipe", "`reset`", "Store", "`Disk.save`", "it", "tests", "api/", "this file", "`()`", "`.`", "nobody"]
    forms = ["{} is only called by {}", "{} never calls {}", "{} is the only subclass of {}", "{} is unused. {} too"]
    for _ in range(300):
        note = chance.choice(forms).format(*chance.choices(names, k=2))
        on = chance.choice(["wipe", "Disk", "Store.save", "store.py"])
        first, second = ({b.name for b in breaches(graph, find_symbol(graph, on), note)} for graph in (before, after))
        assert first == second, note


def test_a_breach_says_where_and_the_names_lead_to_it(graph_of):
    graph = graph_of({path: text.replace(*LOGIN) for path, text in SHOP.items()})
    wipe = find_symbol(graph, "wipe")
    assert [(breach.path, breach.line, str(breach.contradiction)) for breach in breaches(graph, wipe, ONLY)] == [
        ("store.py", 6, "the note says `wipe` is only called by `reset`; login calls wipe (store.py:6)")
    ]
    assert claimed_names(graph, wipe, ONLY) == {"wipe", "reset"}
    assert claimed_names(graph, wipe, "Never called from `show`") == {"wipe", "show", "reset", "login"}
    assert claimed_names(graph, wipe, "Only used for logging") == set()


@pytest.mark.parametrize(("old", "note"), [("check", "It calls `check` first."), ("label", "`label` is in capitals.")])
def test_a_rename_that_the_note_has_outlived_is_raised_with_its_commit(notes, shop, old, note):
    code = (shop.path / "mail.py").read_text().replace("mail.stamp('outgoing')", "label = 'OUT'\n    mail.stamp(label)")
    shop.commit({"mail.py": code})
    named, other = notes.add("send", text=note), notes.add("send")
    renaming = shop.commit({"mail.py": code.replace(old, "vet")})
    shop.commit({"mail.py": code.replace(old, "vet").replace("retries=3", "retries = 3")})
    anchor = notes.anchor(named)
    assert (anchor["state"], anchor["grade"], anchor["concern"]) == ("changed", "context", "affected")
    assert [commit["id"] for commit in anchor["commits"]] == [renaming]
    assert "vet" in anchor["diff"] and notes.state(other) == "fresh"
    notes("note_confirm", ids=[named])
    assert notes.state(named) == "fresh"


def test_a_new_caller_contradicts_the_note_on_one_of_its_anchors_until_it_is_taken_out(notes, shop):
    shop.commit(SHOP)
    note = notes.add(text=ONLY)

    def concerns():
        return {anchor["symbol"]["name"]: anchor["concern"] for anchor in notes("note_show", id=note)["anchors"]}

    shop.commit({"api/views.py": SHOP["api/views.py"].replace(*VIEW)})
    assert concerns() == {"wipe": "contradicted", "reset": None}
    shop.commit(SHOP)
    assert concerns() == {"wipe": None, "reset": None}


@pytest.mark.parametrize("on", ["store.py:2-2", "api/views.py"])
def test_a_claim_is_checked_on_an_anchor_that_is_no_symbol(call, make_repo, on):
    repo = make_repo("store", SHOP)
    call("note_add", repo, text=ONLY, on=[on])
    repo.commit({"store.py": SHOP["store.py"].replace(*LOGIN)})
    assert len(call("check", repo, base="HEAD~1")["stale"]) == 1
