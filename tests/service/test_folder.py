"""Operations in a folder that holds several checkouts."""

import shutil
from types import SimpleNamespace

import pytest
from anchorline.core.errors import Ambiguous, Forbidden, InvalidInput, NotFound
from harness import Repo

DATES = "def parse_date(text):\n    return text.split('-')\n\n\ndef main():\n    return parse_date('1-2')\n"
VIEWS = "def render(page):\n    return page * 2\n\n\ndef main():\n    return render('x')\n"
TEST = "from views import render\n\n\ndef test_render():\n    assert render('a')\n"


@pytest.fixture
def work(tmp_path):
    path = tmp_path / "work"
    lib, app = Repo.create(path / "lib"), Repo.create(path / "team/app")
    lib.commit({"src/dates.py": DATES, "README.md": "Call `parse_date` to read a calendar day.\n"})
    app.commit({"views.py": VIEWS, "test_views.py": TEST, "cfg.yaml": "db:\n  pool: 4\n"})
    return SimpleNamespace(path=path, lib=lib, app=app)


@pytest.fixture
def ask(call, work):
    return lambda operation, **fields: call(operation, work.path, **fields)


def places(rows):
    return [f"{row['path']}:{row['line']}" for row in rows]


def anchors(note):
    return [anchor["on"] for anchor in note["anchors"]]


def test_a_question_goes_to_the_checkout_that_has_its_name(ask, work):
    work.lib.write({"src/more.py": "from dates import parse_date\n\nparse_date('')\n"})
    for spelling in ("parse_date", "lib/src/dates.py:parse_date", f"{work.path}/lib/src/dates.py:1", "lib//parse_date"):
        answer = ask("callers", symbol=spelling)
        assert places(answer["callers"]) == ["lib/src/dates.py:6", "lib/src/more.py:3"]
    assert places(ask("callers", symbol="parse_date", committed=True)["callers"]) == ["lib/src/dates.py:6"]
    assert ask("outline", path="./team/app/views.py")["path"] == "team/app/views.py"
    assert ask("history", symbol="render")["symbol"]["path"] == "team/app/views.py"
    assert places(ask("call_path", start="team/app/views.py:main", end="render")["steps"]) == ["team/app/views.py:6"]
    tracked = ask("track", start="HEAD", end="HEAD", places=["lib/src/dates.py:1"])
    assert tracked["results"][0]["symbol"]["path"] == "lib/src/dates.py"

    with pytest.raises(Ambiguous) as several:
        ask("show", symbol="main")
    assert several.value.candidates == ["lib/src/dates.py:main", "team/app/views.py:main"]
    assert ["render" in ask("show", symbol=name)["source"] for name in several.value.candidates] == [False, True]
    for misspelled in ("parse_dat", "lib/src/dates.py:parse_dat"):
        with pytest.raises(NotFound) as missing:
            ask("show", symbol=misspelled)
        assert missing.value.candidates == ["lib/src/dates.py:parse_date"]
    with pytest.raises(InvalidInput, match="these are in two"):
        ask("call_path", start="render", end="parse_date")
    with pytest.raises(InvalidInput) as refusal:
        ask("cypher", query="RETURN 1")
    assert refusal.value.hint == "Name one: `anchorline -C lib`, `anchorline -C team/app`."


def test_what_is_about_everything_covers_all_checkouts_page_by_page(ask, work):
    every = ["lib/src/dates.py:2", "lib/src/dates.py:6", "team/app/views.py:2", "team/app/views.py:6"]
    pages = [ask("grep", pattern="return", limit=3, offset=offset) for offset in (0, 3)]
    assert [(places(page["matches"]), page["next_offset"]) for page in pages] == [(every[:3], 3), (every[3:], None)]
    in_app = dict.fromkeys(["team/", "views.py", "team/**/v*.py"], every[2:])
    for paths, expected in {"lib": every[:2], "*/src/*.py": every[:2], ".": every, **in_app}.items():
        assert places(ask("grep", pattern="return", paths=[paths])["matches"]) == expected
    with pytest.raises(NotFound):
        ask("grep", pattern="return", paths=["*.rs"])

    assert ask("search", query="render page")["results"][0]["path"] == "team/app/views.py"
    whole = ask("search", query="main return")
    paged = [ask("search", query="main return", limit=1, offset=n)["results"][0] for n in range(whole["total"])]
    assert places(paged) == places(whole["results"])
    assert {result["path"] for result in paged} == {"lib/src/dates.py", "team/app/views.py"}

    note = ask("note_add", text="The bank insists", on=["render"])["id"]
    assert [found["id"] for found in ask("recall", query="`render`")["results"] if not found["weak"]] == [note]
    assert places(ask("recall", query="read a calendar day")["documents"]) == ["lib/README.md:1"]
    assert "team/app/views.py:1-2" in [item["source"] for item in ask("ask", query="render page")["evidence"]]

    work.lib.write({"src/dates.py": DATES.replace("parse_date", "read_date")})
    work.app.write({"views.py": VIEWS.replace("* 2", "* 3")})
    impact = ask("impact", diff="HEAD", tests=True)
    assert {entry["symbol"]["path"] for entry in impact["changed"]} == {"lib/src/dates.py", "team/app/views.py"}
    assert [run["command"] for run in impact["runs"]] == ["(cd ./team/app && pytest test_views.py)"]
    assert places(ask("drift")["findings"]) == ["lib/README.md:1"]
    assert ask("drift", paths=["team/app"])["findings"] == []


def test_calls_between_checkouts_are_seen_with_the_edits_of_both(ask, work):
    work.lib.commit({"pyproject.toml": '[project]\nname = "dates"\nversion = "1"\n'})
    work.app.commit({"pyproject.toml": '[project]\nname = "views"\nversion = "1"\ndependencies = ["dates"]\n'})
    work.lib.write({"src/dates.py": DATES + "\n\ndef today():\n    pass\n"})
    work.app.write({"clock.py": "from dates import today\n\n\ndef tick():\n    today()\n"})
    (caller,) = ask("callers", symbol="lib/src/dates.py:today")["elsewhere"]
    assert (places([caller]), caller["used"]["path"]) == (["team/app/clock.py:5"], "lib/src/dates.py")
    (callee,) = ask("callees", symbol="app//tick")["elsewhere"]
    assert (places([callee]), callee["called_at"]) == (["lib/src/dates.py:9"], "team/app/clock.py:5")
    assert "team/app/clock.py:5" in places(ask("impact", diff="HEAD")["elsewhere"])
    work.app.write({"jobs.py": 'JOBS = ["today"]\n'})
    (place,) = ask("callers", symbol="today")["unexplained"]
    assert (place["path"], place["repo"]) == ("team/app/jobs.py", "")
    (work.app.path / "jobs.py").unlink()
    work.lib.commit({})
    work.lib.git("branch", "next")
    on_branch = ask("callers", symbol="today", branch="next")
    assert (places(on_branch["elsewhere"]), on_branch["exact"]) == (["team/app/clock.py:5"], True)


def test_a_note_goes_to_the_repository_of_the_code_that_it_names(ask, call):
    cases = [
        ("Days come first", {"on": ["parse_date"]}, "lib", ["lib/src/dates.py:parse_date"]),
        ("`render` doubles, as `main` expects", {}, "app", ["team/app/views.py:render", "team/app/views.py:main"]),
        ("Keep lib/src/dates.py:main short", {}, "lib", ["lib/src/dates.py:main"]),
        ("`db.pool` fits the host", {}, "app", ["team/app/cfg.yaml:db.pool"]),
        ("Nothing in lib/src/ may print", {}, "lib", ["lib/src/"]),
        ("All of it is ours", {"on": ["lib"]}, "lib", ["lib/"]),
        ("Ask Ada about `parse_date`", {"auto_anchor": False}, "lib", []),
        ("In app, `main` prints nothing", {}, "app", ["team/app/views.py:main"]),
        ("`main` of team/app/views.py is a demo", {}, "app", ["team/app/views.py:main", "team/app/views.py"]),
        ("Releases leave on Tuesdays", {}, None, []),
        ("Every `main` exits quietly", {}, None, []),
    ]
    for text, fields, repo, expected in cases:
        note = ask("note_add", text=text, **fields)
        assert (note["repo"], note["namespace"], anchors(note)) == (repo, repo or "default", expected), text
        assert note["id"] in [found["id"] for found in ask("recall", query=text)["results"]]
    assert note["unclear"] == ["main"]
    lost = ask("note_add", text="Ask about `vanished` and lib/none.py", kind="scratch")
    assert (lost["repo"], [name["name"] for name in lost["unknown"]]) == (None, ["vanished", "lib/none.py"])
    ask("note_retire", ids=[lost["id"]])
    assert ask("note_list")["total"] == len(cases)
    assert [note["text"] for note in ask("note_list", on="lib/src/dates.py:parse_date")["notes"]] == ["Days come first"]
    assert anchors(call("note_list", "lib", containing="Days come")["notes"][0]) == ["src/dates.py:parse_date"]
    with pytest.raises(Ambiguous):
        ask("note_add", text="Which?", on=["main"])


def test_notes_are_judged_and_settled_with_each_checkouts_edits(ask, work):
    ids = [ask("note_add", text=f"It is careful, {name}", on=[name])["id"] for name in ("parse_date", "render")]
    work.lib.write({"src/dates.py": DATES.replace("'-'", "'/'")})
    work.app.write({"views.py": VIEWS.replace("def render(page):\n    return page * 2\n", "")})
    states = lambda: sorted(note["state"] for note in ask("note_list", stale=True)["notes"])  # noqa: E731
    assert states() == ["changed", "gone"]
    assert ask("note_list", stale=True, committed=True)["notes"] == []
    with pytest.raises(Exception, match="gone"):
        ask("note_confirm", ids=ids)
    assert states() == ["changed", "gone"]
    seen = {"versions": {ids[1]: 1}, "anchors": anchors(ask("note_show", id=ids[1]))}
    assert anchors(ask("note_move", id=ids[1], to="main", seen=seen)) == ["team/app/views.py:main"]
    ids.append(ask("note_add", text="Releases leave on Tuesdays")["id"])
    assert [note["state"] for note in ask("note_confirm", ids=ids)["notes"]] == ["fresh", "fresh", None]


def test_a_broken_or_empty_checkout_stops_no_other_and_a_new_one_is_seen(ask, work):
    Repo.create(work.path / "empty")
    (work.path / "broken/.git").mkdir(parents=True)
    answer = ask("grep", pattern="def main")
    assert len(answer["matches"]) == 2
    assert answer["basis"]["left_out"] == ["broken is left out. Its .git is not a git repository."]
    assert not ask("impact", diff="HEAD")["exact"]
    shutil.rmtree(work.path / "broken")
    late = Repo.create(work.path.parent / "far")
    late.commit({"late.py": "def arrive():\n    pass\n"})
    (work.path / "linked").symlink_to(late.path)
    answer = ask("show", symbol="arrive")
    assert (answer["symbol"]["path"], answer["basis"].get("left_out")) == ("linked/late.py", None)


def test_two_worktrees_of_one_repository_are_told_apart(ask, work):
    work.lib.git("worktree", "add", "--quiet", "-b", "next", str(work.path / "lib-next"))
    Repo(work.path / "lib-next").write({"src/dates.py": DATES.replace("'-'", "'/'")})
    with pytest.raises(Ambiguous) as several:
        ask("show", symbol="parse_date")
    shown = [ask("show", symbol=name) for name in several.value.candidates]
    found = {answer["symbol"]["path"]: "'/'" in answer["source"] for answer in shown}
    assert found == {"lib/src/dates.py": False, "lib-next/src/dates.py": True}
    note = ask("note_add", text="`parse_date` trusts its input")
    assert (note["repo"], ask("note_list")["total"]) == ("lib", 1)
    with pytest.raises(InvalidInput) as refusal:
        ask("note_confirm", ids=[note["id"]])
    assert refusal.value.hint == "Name one: `anchorline -C lib`, `anchorline -C lib-next`."
    assert ask("note_retire", ids=[note["id"]])["notes"][0]["retired"]


def test_notes_alone_add_no_repository_and_only_an_admin_names_a_folder(ask, service_home, make_caller):
    from anchorline.memory.repositories import repositories

    ask("note_add", text="Releases leave on Tuesdays")
    assert ask("note_list")["total"] == len(ask("recall", query="releases", quick=True)["results"]) == 1
    assert repositories.every(service_home.database) == []
    with pytest.raises(Forbidden):
        ask("grep", pattern="def", by=make_caller(repos=["*"]))


def test_a_folder_with_one_checkout_names_it(ask, work):
    shutil.rmtree(work.app.path)
    with pytest.raises(InvalidInput, match=f"It holds one checkout, which `-C {work.lib.path}` names"):
        ask("grep", pattern="def")


def test_a_note_on_two_checkouts_is_one_note_that_either_raises(ask, work):
    given = ask("note_add", text="They agree", on=["render", "lib/src/dates.py:parse_date"])
    named = ask("note_add", text="In `main`, team/app/views.py:render shows what `parse_date` reads")
    for note in (given, named):
        assert (note["repo"], anchors(note)) == ("app", ["team/app/views.py:render", "lib/src/dates.py:parse_date"])
    assert named["unclear"] == ["main"]
    work.lib.write({"src/dates.py": DATES.replace("'-'", "'/'")})
    assert [note["state"] for note in ask("note_list", stale=True)["notes"]] == ["changed", "changed"]
    assert len(ask("note_confirm", concern="affected", dry_run=True)["notes"]) == 2
    assert ask("note_confirm", ids=[given["id"]])["notes"][0]["state"] == "fresh"
    moved = ask("note_move", id=named["id"], anchor="lib/src/dates.py:parse_date", to="lib/src/dates.py:main")
    assert anchors(moved) == ["team/app/views.py:render", "lib/src/dates.py:main"]


def test_a_note_is_shown_and_settled_from_the_repository_that_the_folder_has(ask, call, work, make_repo):
    far = make_repo("far", files={"far.py": "def away():\n    pass\n"})
    call("index", work.lib)
    note = call("note_add", far, text="They agree", on=["away", "lib//parse_date"])["id"]
    shown = anchors(ask("note_show", id=note))
    assert shown == ["far//far.py:away", "lib/src/dates.py:parse_date"]
    assert anchors(ask("note_confirm", ids=[note], seen={"versions": {note: 1}, "anchors": shown})["notes"][0]) == shown
