"""A link that was updated commit by commit equals one made from nothing, and links only what a change may affect."""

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
    },
    "middle": {
        "middle.py": [
            "from base import make as build\n",
            "import base\ndef build():\n    return base.Thing()\n",
            "class Own:\n    def run(self): ...\nbuild = Own\n",
        ],
    },
    "top": {
        "a.py": ["import middle\nmiddle.build().run()\n", "from b import Sub\nSub().run()\nSub().stop()\n"],
        "b.py": [None, "from base import Thing\nclass Sub(Thing):\n    def run(self): ...\n"],
        "base.py": [None, None, "class Thing: ...\n"],
        "c.py": ["import base.two\nbase.two.make().stop()\n", "from base import *\nprint('run', make())\n"],
    },
}
NEEDS = {"base": [], "middle": ["base"], "top": ["middle"]}


def manifest(name):
    return {"pyproject.toml": f'[project]\nname = "{name}"\ndependencies = {NEEDS[name]}\n'}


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
    chance, repos, crossed = random.Random(SEED), {}, set()
    for name, files in FORMS.items():
        repos[name] = make_repo(name, manifest(name) | {path: forms[-1] for path, forms in files.items()})
        call("index", repos[name])
    updated = LinkStore(tmp_path / "updated", "")
    for step in range(STEPS):
        name = chance.choice(["base", *FORMS])
        for path in chance.sample(sorted(FORMS[name]), min(2, len(FORMS[name]))):
            (repos[name].path / path).unlink(missing_ok=True)
            if form := chance.choice(FORMS[name][path]):
                repos[name].write({path: form})
        repos[name].commit()
        call("index", repos[name])
        new = LinkStore(tmp_path / f"new-{step}", "")
        found = contents(updated, link_of_top(service_home, updated))
        assert found == contents(new, link_of_top(service_home, new)), step
        crossed.update(edge.target for _, _, edges, _ in found[0] for edge in edges if "base/" in edge.target)
    assert len(crossed) > 3

    before = link_of_top(service_home, updated)
    repos["base"].commit({"base/unused.py": "def idle(): ...\n"})
    call("index", repos["base"])
    after = link_of_top(service_home, updated)
    assert after is not before and after.files == before.files
