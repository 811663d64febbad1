"""A link that was updated commit by commit equals one made from nothing, and links only what a change may affect."""

import json
import random

from anchorline.core import ids
from anchorline.core.progress import silent
from anchorline.graph.store import links
from anchorline.graph.store.links import LinkStore
from anchorline.memory.repositories import repositories
from anchorline.service.code.elsewhere.assemblies import plan_for
from anchorline.service.code.elsewhere.linking import links_for
from anchorline.service.ties import ties

SEED, STEPS = 18, 7
# The forms that each file takes. None is a deleted file.
FORMS = {
    "base": {
        "base/__init__.py": ["from .one import *\n", "from .two import Thing, make\n", "def make(): ...\n"],
        "base/one.py": [
            None,
            "class Thing:\n    def run(self): ...\ndef make():\n    return Thing()\n",
            "class Other:\n    def run(self): ...\nclass Thing(Other): ...\ndef make():\n    return Other()\n",
        ],
        "base/two.py": [None, "class Thing:\n    def stop(self): ...\ndef make() -> Thing: ...\n"],
        "src/index.ts": ["export {};\n", "export { Other as Thing } from './one';\n", "export * from './one';\n"],
        "src/one.ts": [
            None,
            "export class Other { run() {} }\nexport class Thing extends Other {}\n",
            "export class Other { stop() {} }\nexport class Thing { run() {} }\n",
        ],
        "one.go": [
            None,
            "package base\ntype Thing struct{ Other }\nfunc Make() Thing { return Thing{} }\n",
            "package base\ntype Thing struct{}\nfunc (Thing) Run() {}\nfunc Make() *Thing { return nil }\n",
        ],
        "two.go": [None, "package base\ntype Other struct{}\nfunc (Other) Run() {}\n"],
        "src/lib.rs": ["pub mod one;\n", "pub fn make() {}\n", "mod one;\npub use one::*;\n"],
        "src/one.rs": [
            None,
            "pub struct Thing;\nimpl Thing { pub fn run(&self) {} }\npub fn make() -> Thing { Thing }\n",
        ],
        "src/main/java/base/Thing.java": [
            None,
            "package base;\npublic class Thing { public void run(String a) {} public void run(int a) {} }\n",
            "package base;\npublic class Thing extends Other {}\nclass Other { public void run(int a) {} }\n",
        ],
    },
    "middle": {
        "middle.py": [
            "from base import make as build\n",
            "import base\ndef build():\n    return base.Thing()\n",
            "class Own:\n    def run(self): ...\nbuild = Own\n",
        ],
        "src/index.ts": ["export class Thing { run() {} }\n", "export * from 'base';\n"],
        "middle.go": [None, 'package middle\nimport "x.org/base"\ntype Sub struct{ base.Thing }\n'],
        "src/lib.rs": ["pub use base::one::make;\n", "pub use base::*;\n"],
        "src/main/java/middle/Sub.java": [None, "package middle;\npublic class Sub extends base.Thing {}\n"],
    },
    "top": {
        "a.py": ["import middle\nmiddle.build().run()\n", "from b import Sub\nSub().run()\nSub().stop()\n"],
        "b.py": [None, "from base import Thing\nclass Sub(Thing):\n    def run(self): ...\n"],
        "base.py": [None, "class Thing: ...\n", None],
        "c.py": ["import base.two\nbase.two.make().stop()\n", "from base import *\nprint('run', make())\n"],
        "a.ts": ["import { Thing } from 'middle';\nnew Thing().run();\n"],
        "a.go": ['package top\nimport "x.org/middle"\nfunc f(sub middle.Sub) { sub.Run() }\n'],
        "src/lib.rs": ["fn f() { middle::make().run(); }\n"],
        "src/main/java/A.java": ["import middle.*;\nclass A { void f(Sub sub) { sub.run(1); } }\n"],
    },
}
NEEDS = {"base": [], "middle": ["base"], "top": ["middle"]}


def manifests(name):
    needs = NEEDS[name]
    artifact = "<groupId>org.x</groupId><artifactId>{}</artifactId>".format
    dependencies = "".join(f"<dependency>{artifact(need)}</dependency>" for need in needs)
    return {
        "pyproject.toml": f'[project]\nname = "{name}"\ndependencies = {needs}\n',
        "package.json": json.dumps({"name": name, "main": "src/index.ts", "dependencies": dict.fromkeys(needs, "*")}),
        "go.mod": f"module x.org/{name}\n" + "".join(f"require x.org/{need} v1.0.0\n" for need in needs),
        "Cargo.toml": f'[package]\nname = "{name}"\n[dependencies]\n' + "".join(f'{need} = "*"\n' for need in needs),
        "pom.xml": f"<project>{artifact(name)}<dependencies>{dependencies}</dependencies></project>",
    }


def link_of_top(home, store):
    web = ties.among(home, home.database)
    plan = plan_for(home, web, web.catalog.tips[repositories.named(home.database, "top").id])
    return links_for(home, store, [plan], silent)["top"]


def contents(store, link):
    paths = [ids.mount_of("top") + path for path in FORMS["top"]]
    files = [
        [read(link, path) for read in (store.info, store.symbols, store.edges, store.unexplained)] for path in paths
    ]
    incoming = store.edges_to({"top": link}, {edge.target for _, _, edges, _ in files for edge in edges})
    return files, len(link.files), incoming


def test_an_updated_link_equals_a_new_one(make_repo, call, service_home, tmp_path, monkeypatch):
    monkeypatch.setattr(links, "LINKS_KEPT", 2)
    chance, repos = random.Random(SEED), {}
    for name, files in FORMS.items():
        repos[name] = make_repo(name, manifests(name) | {path: forms[-1] for path, forms in files.items() if forms[-1]})
        call("index", repos[name])
    updated = LinkStore(tmp_path / "updated", "")
    _, _, first_edges = contents(updated, link_of_top(service_home, updated))
    crossed = {ids.path_of(edge.target) for edge in first_edges}
    assert {path.rpartition(".")[2] for path in crossed if "base/" in path} == {"py", "ts", "go", "rs", "java"}
    for step in range(STEPS):
        name = chance.choice(["base", *FORMS])
        for path in chance.sample(sorted(FORMS[name]), len(FORMS[name]) // 2):
            (repos[name].path / path).unlink(missing_ok=True)
            if form := chance.choice(FORMS[name][path]):
                repos[name].write({path: form})
        repos[name].commit()
        call("index", repos[name])
        new = LinkStore(tmp_path / f"new-{step}", "")
        found = contents(updated, link_of_top(service_home, updated))
        assert found == contents(new, link_of_top(service_home, new)), step

    before = link_of_top(service_home, updated)
    repos["base"].commit({"base/unused.py": "def idle(): ...\n"})
    call("index", repos["base"])
    after = link_of_top(service_home, updated)
    assert after is not before and after.files == before.files
