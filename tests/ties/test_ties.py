import shutil

import pytest
from anchorline.indexer.manifests import reading
from anchorline.service.requests import Where
from anchorline.service.ties.ties import Ties, among
from harness import until


def project(name, *needs, version="1.0", more=""):
    return {
        "pyproject.toml": f'[project]\nname = "{name}"\nversion = "{version}"\ndependencies = {list(needs)}\n{more}'
    }


@pytest.fixture
def known(make_repo, call):
    def make(name, files, origin=""):
        repo = make_repo(name, files | {"README": name})
        if origin:
            repo.git("remote", "add", "origin", f"https://git.example/{origin}.git")
        call("index", repo)
        return repo

    return make


@pytest.fixture
def ask(service):
    def run(question, repo, by=None):
        database = service.database.seen_by(by) if by else service.database
        revision = service.revision(Where(checkout=str(repo.path)))
        return question(among(service.home, database, [revision]), revision)

    return run


def libraries(found):
    return [(tie.library.repository.name, tie.certain) for tie in found]


def test_a_tie_follows_edits_versions_and_settings(known, ask, make_caller):
    money = known("money", project("Acme_Money", version="2.0"))
    known("namesake", {"package.json": '{"name": "acme-money"}', "examples/a/setup.py": "setup(name='acme-money')"})
    shop = known("shop", project("shop", "acme.money>=2"))
    (tie,) = ask(Ties.users, money)
    assert (tie.user.repository.name, tie.user.commit, tie.package, tie.admits) == (
        "shop",
        shop.head,
        "acme-money",
        True,
    )
    assert ask(Ties.dependencies, shop) == [tie]
    assert ask(Ties.users, money, by=make_caller(repos=["money"])) == []
    assert ask(Ties.dependencies, shop, by=make_caller(repos=["shop", "namesake"])) == []

    money.write({"pyproject.toml": '[project]\nname = "Acme_Money"\nversion ='})
    assert [tie.user for tie in ask(Ties.users, money)] == [tie.user]

    shop.write(project("shop", "acme.money==1.5"))
    assert [tie.mismatch for tie in ask(Ties.dependencies, shop)] == ["shop pins acme-money ==1.5, and this is 2.0."]
    shop.write({".anchorline.toml": 'depends_on = ["namesake"]\nignore_dependencies = ["money"]'})
    assert libraries(ask(Ties.dependencies, shop)) == [("namesake", True)]


def test_publishers_of_one_name_are_told_apart_by_what_the_caller_may_see(known, ask, make_caller):
    known("money", project("money"), "acme/money")
    known("claim", project("money", more='urls.Source = "https://git.example/stranger/claim"'), "stranger/claim")
    known("copy", project("money", more='urls.Source = "https://git.example/acme/money"'), "bob/money")
    shop, other = known("shop", project("shop", "money"), "acme/shop"), known("other", project("other", "money"))
    assert libraries(ask(Ties.dependencies, shop)) == [("money", True)]
    assert libraries(ask(Ties.dependencies, other)) == [("claim", False), ("money", False)]
    assert libraries(ask(Ties.dependencies, other, by=make_caller(repos=["other", "money"]))) == [("money", True)]
    assert libraries(ask(Ties.dependencies, other, by=make_caller(repos=["other", "money-2"]))) == [("money-2", True)]
    other.write(project("other", "money @ git+ssh://git@git.example:2222/stranger/claim"))
    assert libraries(ask(Ties.dependencies, other)) == [("claim", True)]
    other.write(project("other", "money @ git+https://git.example/third/money"))
    assert ask(Ties.dependencies, other) == []


def test_a_private_or_unnamed_package_is_certain_only_by_its_path(known, ask):
    known("ui", {"package.json": '{"name": "ui", "private": true}', "setup.py": "setup(name=about['title'])"})
    shop = known("shop", {"package.json": '{"dependencies": {"ui": "^1"}}', "requirements.txt": "ui"})
    assert libraries(ask(Ties.dependencies, shop)) == [("ui", False), ("ui", False)]
    shop.write({"package.json": '{"dependencies": {"ui": "workspace:*"}}', "requirements.txt": "-e ../ui"})
    assert libraries(ask(Ties.dependencies, shop)) == [("ui", True), ("ui", True)]
    shop.write({"requirements.txt": None})
    shop.write({"package.json": '{"dependencies": {"kit": "file:../ui"}}'})
    assert [(tie.package, tie.imported_as, tie.admits) for tie in ask(Ties.dependencies, shop)] == [("ui", "kit", True)]


def test_a_setting_leads_calls_into_a_library_without_a_manifest(known, call):
    money = known("money", {"money.py": "def halve(): ..."})
    known("shop", {".anchorline.toml": 'depends_on = ["money"]', "shop.py": "import money\nmoney.halve()"})
    (site,) = call("callers", money, symbol="halve")["elsewhere"]
    assert (site["repo"], site["line"], site["certain"]) == ("shop", 2, True)


def test_go_modules_and_submodules_are_pinned_by_tags_and_commits(known, ask, call):
    money = known("money", {"go.mod": "module git.example/acme/money"}, "acme/money")
    money.git("tag", "v1.0.0")
    known("shop", {"go.mod": "module shop\nrequire git.example/acme/money v1.0.0"})
    host = known("host", {".gitmodules": '[submodule "m"]\npath = lib\nurl = ../money.git'}, "acme/host")
    (host.path / "lib").mkdir()
    host.git("update-index", "--add", "--cacheinfo", f"160000,{money.head},lib")
    host.commit()
    call("index", host)
    assert [(tie.ecosystem, tie.admits) for tie in ask(Ties.users, money)] == [("submodule", True), ("go", True)]
    pinned, head = money.head, money.commit({"a": ""})
    assert [tie.mismatch for tie in ask(Ties.users, money)] == [
        f"host pins money at {pinned[:10]}, and this is {head[:10]}.",
        "shop pins git.example/acme/money v1.0.0, and this is v1.0.0+1.",
    ]


def test_recall_takes_a_share_of_its_notes_from_dependencies(known, call, make_caller):
    money = known("money", project("money") | {"money.py": "def halve(cents):\n    return cents // 2\n"})
    shop, other = (
        known("shop", project("shop", "money") | {"shop.py": "def pay(): ...\n"}),
        known("other", {"o.py": "def go(): ..."}),
    )
    odd = call("note_add", money, text="The odd cent is lost.", on=["halve"])["id"]
    call("note_add", other, text="The odd cent is kept by the bank.")
    both = call("note_add", other, text="Invoices are sent nightly.", on=["go", "shop//pay"])["id"]
    call("note_add", other, text="Invoices are printed weekly.")
    money.commit({"money.py": "def halve(cents):\n    return round(cents / 2)\n"})
    call("index", money)

    def recalled(query, **fields):
        return call("recall", shop, query=query, without=["meaning"], **fields)["results"]

    for query in ("odd cent", "What about `halve`?"):
        assert [(n["id"], n["dependency"], n["state"]) for n in recalled(query)] == [(odd, "money", "changed")]
    assert [(note["id"], note["dependency"]) for note in recalled("invoices")] == [(both, "")]
    assert "about the dependency money" in call("briefing", shop, moment="prompt", prompt="odd cent")["text"]
    asked = {"query": "odd cent", "without": ["meaning"]}
    assert call("recall", "shop", by=make_caller(read=["shop"], repos=["*"]), **asked)["results"] == []
    unmarked = call("recall", "shop", by=make_caller(read=["money"], repos=["shop"]), **asked)["results"]
    assert [(note["dependency"], note["repo"]) for note in unmarked] == [("", None)]

    for word in ("francs", "pesos", "dinars"):
        call("note_add", money, text=f"Rounding {word}.")
        call("note_add", shop, text=f"Checkout shows totals of {word} before any rounding or tax applies.")
    assert sorted(note["dependency"] for note in recalled("rounding", limit=3)) == ["", "", "money"]


def test_the_listing_says_why_and_what_could_not_be_read(known, call):
    known("money", project("money"))
    shop = known("shop", {"setup.py": "print 'old'\nsetup(install_requires=['money>=1'])"})
    shop.write({".anchorline.toml": 'depends_on = ["monet"]'})
    listed = call("list_ties", shop)
    assert [(tie["reason"], tie["certain"]) for tie in listed["ties"]] == [
        ("setup.py cannot be read in full, and mentions money, which money publishes.", False)
    ]
    assert [problem["path"] for problem in listed["problems"]] == ["setup.py", ".anchorline.toml"]
    assert [problem["path"] for problem in call("index", shop)["manifest_problems"]] == ["setup.py"]
    assert call("list_ties")["ties"] == call("list_ties", "money")["ties"] == listed["ties"]
    shop.write({".anchorline.toml": 'depends_on = ["money"]'})
    assert [tie["certain"] for tie in call("list_ties", shop)["ties"]] == [True]


def test_manifests_are_read_once_and_outlive_the_mirror(known, ask, service, call, monkeypatch):
    money, shop = known("money", project("money")), known("shop", project("shop", "money"))
    home = service.home

    def restart():
        until(lambda: not home.background.unfinished())
        del home.manifests

    restart()
    home.database.execute("DELETE FROM manifests")  # As in a home of an earlier release.
    assert len(ask(Ties.users, money)) == 1
    restart()
    monkeypatch.setattr(reading, "read_manifests", None)
    shop.commit({"shop.py": "x = 1"})
    call("index", shop)
    (tie,) = ask(Ties.users, money)
    assert tie.user.commit == shop.head
    restart()
    shutil.rmtree(home.folder(tie.user.repository))
    assert ask(Ties.users, money) == [tie]
