"""Where a mention was written, what became of paths and scripts, and reports that are kept up to date."""

import json
import random
import time

import pytest
from anchorline.core import limits
from anchorline.core.errors import InvalidInput, NotFound, Unavailable
from anchorline.service.documents import reports
from anchorline.service.documents.checking import Checked, check_documents, documents_in
from anchorline.service.requests import Where


def code(name, size=6):
    lines = "".join(f"    total = total * {len(name) + step} + weigh_{name[::-1]}(item)\n" for step in range(size))
    return f"def {name}(total, item):\n{lines}    return total\n"


def manifest(**scripts):
    return json.dumps({"scripts": scripts}, indent=2)


@pytest.fixture
def found(call, repo):
    def run(where=repo, **fields):
        return [(f["names"], f["kind"], f["now"]) for f in call("drift", where, **fields)["findings"]]

    return run


@pytest.fixture
def checked(service, repo):
    def at_head():
        resolved = service.resolve(Where(checkout=str(repo.path)))
        return Checked(service.home, resolved.repository, resolved.head)

    return at_head


def test_paths_and_links_are_followed_and_spelled_as_they_were(repo, found):
    guide = """\
See `src/shop/tax_rules.py`, `./src/shop/old.py`, `shop/cart.py` and `tax_rules.py`.

Read [the rules](../src/shop/tax_rules.py), [set-up](./setup) and `src/jobs/`.

Not ours: `src/never.py`, `dist/bundle.js`, `.shop/settings.json` and `app.py`. Still here: `notes.txt`.
"""
    moved = {"src/shop/tax_rules.py": code("tax"), "src/shop/cart.py": code("cart"), "docs/setup.md": "# Set-up\n"}
    moved |= {"src/jobs/a.py": code("first"), "src/jobs/b.py": code("second")}
    deleted = dict.fromkeys(["src/shop/old.py", "dist/bundle.js", ".shop/settings.json", "examples/app.py"], "x = 1\n")
    reader = {"src/shop/settings.py": 'open(".shop/settings.json")\n', "docs/notes.txt": "Notes\n"}
    repo.commit({"docs/guide.md": guide, **moved, **deleted, **reader})
    assert found() == []
    new_paths = ["src/shop/taxes.py", "src/shop/basket.py", "docs/install.md", "src/tasks/a.py", "src/tasks/b.py"]
    repo.commit(dict.fromkeys([*moved, *deleted]) | dict(zip(new_paths, moved.values(), strict=True)))
    repo.commit({".gitignore": "dist/\n"})
    assert found() == [
        ("src/shop/tax_rules.py", "renamed", "src/shop/taxes.py"),
        ("./src/shop/old.py", "gone", None),
        ("shop/cart.py", "renamed", "shop/basket.py"),
        ("tax_rules.py", "renamed", "taxes.py"),
        ("../src/shop/tax_rules.py", "renamed", "../src/shop/taxes.py"),
        ("./setup", "renamed", "./install"),
        ("src/jobs/", "renamed", "src/tasks/"),
    ]


def test_a_drawn_tree_is_wrong_only_where_it_needs_an_edit(repo, found):
    own = "shop/\n├── jobs/\n│   ├── a.py\n│   └── b.py\n├── old.py\n└── cart.py\n"
    other = "theirs/\n├── old.py\n├── one.py\n└── two.py\n"
    jobs = {"jobs/a.py": code("first"), "jobs/b.py": code("second")}
    repo.commit({"README.md": f"```\n{own}```\n\n```\n{other}```\n", "old.py": "x = 1\n", "cart.py": "y = 1\n", **jobs})
    repo.commit({"old.py": None} | dict.fromkeys(jobs) | {f"tasks/{path[5:]}": text for path, text in jobs.items()})
    assert found() == [("jobs/", "renamed", "tasks/"), ("old.py", "gone", None)]


def test_documents_that_move_together_keep_their_own_meaning(repo, found):
    def tool(folder, name, handler="handler.py"):
        return {
            f"{folder}/{name}/README.md": f"{folder}: `handler.py`.\n",
            f"{folder}/{name}/{handler}": code(name),
        }

    repo.commit(before := tool("tools", "events") | tool("tools", "issues"))
    repo.commit(dict.fromkeys(before) | tool("more", "events", "events.py") | tool("more", "issues", "issues.py"))
    assert [now for _, _, now in found()] == ["events.py", "issues.py"]


def test_a_link_breaks_when_its_document_moves(repo, found):
    repo.commit({"guide.md": "A long guide to [the taxes](src/tax.py).\n", "docs/a.md": "[b](b.md)\n"})
    repo.commit({"src/tax.py": code("tax"), "docs/b.md": "# B\n"})
    repo.commit({"docs/a.md": None, "docs/more/a.md": "[b](b.md)\n"})
    assert found() == [("b.md", "renamed", "../b.md")]


def test_links_to_lines_follow_the_lines(repo, found):
    text = "[a](tax.py#L1-L3), [b](tax.py#L9-L12) and near `tax.py:2`.\n"
    repo.commit({"README.md": text, "tax.py": code("first") + code("second_one")})
    repo.commit({"tax.py": "import os\n\n" + code("first")})
    assert found() == [("tax.py#L1-L3", "renamed", "tax.py#L3-L5"), ("tax.py#L9-L12", "gone", None)]


def test_scripts_and_targets(repo, found):
    commands = "npm run lint\nnpm run check\nnpm run dev\nnpm run never\nmake docs\nmake test-unit\njust ship\n"
    before = {"package.json": manifest(lint="eslint .", check="tsc", dev="vite"), "justfile": "ship:\n  ./ship\n"}
    repo.commit({"AGENTS.md": f"```sh\n{commands}```\n", "Makefile": "docs:\n\tsphinx\ntest-unit:\n\tt\n", **before})
    after = {"package.json": manifest(typecheck="tsc"), "web/package.json": manifest(dev="vite"), "justfile": None}
    repo.commit({"Makefile": "manual:\n\tsphinx\ntest-%:\n\tt $*\n", **after})
    expected = [("lint", "gone", None), ("check", "renamed", "typecheck"), ("docs", "renamed", "manual")]
    assert found() == [*expected, ("ship", "gone", None)]


def test_a_new_name_that_is_no_shorthand_gets_its_verb(repo, found):
    commands = "`npm test`, `npm run test`, `yarn ship`, `yarn lint`, `make html`\n"
    repo.commit({"README.md": commands, "package.json": manifest(test="a", ship="b", lint="c"), "Makefile": "html:\n"})
    repo.commit({"package.json": manifest(unit="a", publish="b", style="c"), "Makefile": "%: Makefile\n\tsphinx $@\n"})
    assert [(names, now) for names, _, now in found()] == [
        ("test", "run unit"),
        ("test", "unit"),
        ("ship", "run publish"),
        ("lint", "style"),
    ]


def test_a_readme_means_the_files_beside_it_unless_every_project_has_them(repo, found):
    text = "See `jobs/`, `app.py` and `pom.xml`.\n"
    files = {"jobs/a.py": code("first"), "app.py": code("app"), "pom.xml": "<project/>\n"}
    repo.commit({"README.md": text, "docs/start.md": text, **files})
    repo.commit(dict.fromkeys(files))
    assert found() == [("jobs/", "gone", None), ("app.py", "gone", None)]


def test_files_with_equal_content_are_told_apart_by_their_names(repo, found):
    old = dict.fromkeys(["src/a/__init__.py", "src/b/__init__.py", "src/c/empty.py"], "")
    repo.commit({"README.md": " ".join(f"`{path}`" for path in old), **old})
    repo.commit(dict.fromkeys(old) | dict.fromkeys(["x/b/__init__.py", "y/a/__init__.py", "z/.gitkeep"], ""))
    assert [now for _, _, now in found()] == ["y/a/__init__.py", "x/b/__init__.py", None]


def test_a_package_means_its_own_files_and_scripts(repo, found):
    def package(name):
        return {
            f"{name}/README.md": "See `src/rules.py`, and run `npm run lint`.\n\nIn web, run `npm run lint`.\n",
            f"{name}/src/rules.py": code(name),
            f"{name}/package.json": manifest(lint=name),
        }

    repo.commit(package("api") | package("web"))
    repo.commit({"api/src/rules.py": None, "api/package.json": manifest()})
    assert found() == [("src/rules.py", "gone", None), ("lint", "gone", None)]


def test_a_path_through_a_symbolic_link_is_not_gone(repo, found):
    repo.commit({"README.md": "See `rules/tax.py`.\n", "rules/tax.py": code("tax")})
    repo.git("mv", "rules", "shared")
    (repo.path / "rules").symlink_to("shared")
    repo.commit({})
    assert found() == []


def test_links_to_headings_follow_the_headings(repo, found):
    links = " ".join(f"[a](guide.md#{name})" for name in ("set-up", "tips", "usage", "kept", "never"))
    repo.commit({"README.md": links, "guide.md": "## Set-up\n\nRun it.\n\n## Tips\n\nA.\n\n## Usage\n\n## Kept\n"})
    assert found() == []
    repo.commit({"guide.md": '## Install\n\nRun it.\n\n## Usage\n\n## Other <a id="kept"></a>\n'})
    assert found() == [("guide.md#set-up", "renamed", "guide.md#install"), ("guide.md#tips", "gone", None)]


def test_a_url_of_the_main_branch_is_a_link_to_a_file(repo, found):
    repo.git("remote", "add", "origin", "git@github.com:Acme/shop.git")
    pages = ("acme/shop/blob/main", "acme/shop/blob/v1", "other/shop/blob/main")
    text = "".join(f"See https://github.com/{page}/src/tax.py.\n" for page in pages)
    text += "[a](https://raw.githubusercontent.com/acme/shop/main/src/old.py)\n"
    repo.commit({"README.md": text, "src/tax.py": code("tax"), "src/old.py": "x = 1\n"})
    repo.commit({"README.md": None, "docs/a.md": text})
    repo.commit({"src/tax.py": None, "lib/tax.py": code("tax"), "src/old.py": None})
    assert found() == [("src/tax.py", "renamed", "lib/tax.py"), ("src/old.py", "gone", None)]


def test_a_site_serves_its_public_folder_and_another_clone_has_its_own_scripts(repo, found):
    repo.git("remote", "add", "origin", "git@github.com:Acme/shop.git")
    steps = "```sh\ngit clone https://github.com/{0}.git\ncd here\nnpm run {1}\n```\n\n"
    text = "![a](/a.png) ![b](/b.png)\n\n" + steps.format("you/shop", "lint") + steps.format("acme/till", "serve")
    repo.commit({"package.json": '{"scripts": {"lint": "eslint", "serve": "vite"}}'})
    repo.commit({"docs/a.md": text, "docs/a.png": "a", "docs/public/a.png": "c", "docs/b.png": "b"})
    repo.commit({"docs/a.png": None, "docs/b.png": None, "package.json": "{}"})
    assert found() == [("/b.png", "gone", None), ("lint", "gone", None)]


def test_no_edit_wrapping_or_move_clears_a_gone_name(repo, call):
    repo.commit({"README.md": "Prices go through `add_tax` first.\n", "tax.py": code("add_tax") + "RATE = 1\n"})
    removal = repo.commit({"tax.py": "RATE = 1\n"}, "Drop the tax")
    steps = [
        {"README.md": "Prices go\nthrough `add_tax` first.\n"},
        {"README.md": "All prices meet `add_tax` at the till.\n"},
        {"README.md": "# Shop\n", "docs/prices.md": "> All prices meet `add_tax` at the till.\n"},
    ]
    for step in steps:
        repo.commit(step)
        (finding,) = call("drift", repo)["findings"]
        assert (finding["kind"], finding["commit"], finding["subject"]) == ("gone", removal, "Drop the tax")


def test_a_line_written_on_a_branch_is_resolved_there(repo, call):
    repo.commit({"tax.py": code("add_tax") + "RATE = 1\n"})
    repo.git("checkout", "-qb", "docs")
    repo.commit({"README.md": "Prices go through `add_tax`.\n"})
    repo.git("checkout", "-q", "main")
    removal = repo.commit({"tax.py": "RATE = 1\n"})
    repo.git("merge", "-q", "--no-edit", "docs")
    assert [finding["commit"] for finding in call("drift", repo)["findings"]] == [removal]


def test_an_uncommitted_edit_has_no_commit(repo, call):
    repo.commit({"README.md": "See `src/tax.py`.\n", "src/tax.py": code("tax"), "src/cart.py": "x = 1\n"})
    repo.write({"src/tax.py": None})
    assert [finding["commit"] for finding in call("drift", repo)["findings"]] == [None]
    assert call("drift", repo, committed=True)["findings"] == call("drift", repo, staged=True)["findings"] == []


def test_a_shallow_clone_gets_what_can_be_known_and_the_rest_when_deepened(repo, call, found, tmp_path):
    repo.commit({"README.md": "See `src/a.py` and `src/b.py`.\n", "src/a.py": code("a"), "src/b.py": "b = 1\n"})
    repo.commit({"src/a.py": None})
    repo.commit({"src/b.py": None})
    clone = repo.clone(tmp_path / "clone", "--depth=2")
    assert found(clone) == [("src/b.py", "gone", None)]
    assert "shallow" in call("drift", clone)["notices"][0]
    clone.git("fetch", "-q", "--unshallow")
    assert len(found(clone)) == 2
    assert call("drift", clone)["notices"] == []


def test_paths_select_documents(repo, call, found):
    line = "See `src/a.py`.\n"
    repo.commit({"README.md": line, "docs/a.md": line, "CHANGELOG.md": line, "src/a.py": "a = 1\n"})
    repo.commit({"src/a.py": None})
    assert len(found()) == 2
    assert len(found(paths=["docs"])) == len(found(repo.path / "docs", paths=["../README.md"])) == 1
    assert "CHANGELOG.md is not checked" in call("drift", repo, paths=["CHANGELOG.md"])["notices"][0]
    with pytest.raises(NotFound):
        found(paths=["nowhere.md"])
    for paths in (["../outside.md"], ["docs"] * (limits.DRIFT_PATHS + 1)):
        with pytest.raises(InvalidInput):
            found(paths=paths)


def test_a_document_past_the_limit_is_named(repo, call):
    repo.commit({"README.md": "a " * limits.DRIFT_DOCUMENT_BYTES})
    assert call("drift", repo)["notices"][0].startswith("README.md is not checked")


def test_history_past_the_limit_is_not_read(repo, checked, monkeypatch):
    from anchorline.service.documents.history import History

    commits = [repo.commit({"a.py": f"a = {number}\n"}) for number in range(3)]
    monkeypatch.setattr(limits, "DRIFT_COMMITS", 2)
    at = checked()
    history = History(at.objects, at.commit, at.job.cache)
    assert list(history.ages) == commits[:0:-1]
    assert history.origin("a.py", at.files.entries["a.py"].blob, lambda _: True).commit == commits[1]


def test_a_damaged_or_overgrown_cache_is_made_again(repo, found, checked, monkeypatch):
    repo.commit({"README.md": "See `src/a.py`.\n", "src/a.py": "a = 1\n"})
    repo.commit({"src/a.py": None})
    expected, at = found(), checked()
    at.job.cache.write_bytes(b"damage" * 1_000)
    assert found() == expected != []
    assert reports.has_report(at.home, at.repository)
    monkeypatch.setattr(limits, "DRIFT_CACHE_BYTES", 1)
    assert not reports.has_report(at.home, at.repository)


def test_a_report_that_is_kept_up_to_date_equals_one_from_nothing(repo, checked):
    chance = random.Random(16)
    names = [f"step_{letter * 3}" for letter in "abcdefgh"]
    files = {f"src/{name}.py": code(name) for name in names}
    files |= {f"docs/{name}.md": f"Call `{name}` first.\n\nIt is in `src/{name}.py`.\n" for name in names}
    repo.commit(files)
    before, kinds = reports.report_on(checked()).findings, set()
    for number in range(10):
        base, path = repo.head, chance.choice(sorted(path for path in files if files[path]))
        text, folder, suffix = files[path], path.partition("/")[0], path.rpartition(".")[2]
        edits = [{path: None}, {path: None, f"{folder}/moved_{number}.{suffix}": text}, {path: f"\n\n{text}"}]
        files |= (edit := chance.choice([*edits, {path: text.replace("def step_", "def stage_")}]))
        repo.commit(edit)
        at = checked()
        after = reports.report_on(at).findings
        assert after == check_documents(at, documents_in(at))
        assert {f.names for f in reports.caused_since(at, base)} == {f.names for f in after} - {f.names for f in before}
        before, kinds = after, kinds | {finding.kind for finding in after}
    assert kinds == {"gone", "renamed"}


def test_a_check_that_runs_out_of_time_says_so(repo, checked, monkeypatch):
    repo.commit({"README.md": "See `src/a.py`.\n", "src/a.py": "a = 1\n"})
    at = checked()
    documents = documents_in(at)
    monkeypatch.setattr(limits, "DRIFT_SECONDS", 0.01)
    submit = at.home.pool.submit
    monkeypatch.setattr(at.home.pool, "submit", lambda *_, seconds: submit(time.sleep, 60, seconds=seconds))
    with pytest.raises(Unavailable, match="ran out of time"):
        check_documents(at, documents)
