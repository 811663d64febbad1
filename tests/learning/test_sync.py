from contextlib import ExitStack, closing

import pytest
from anchorline.cli.transfer.sync import GitRemote, SharedFolder, Sync
from anchorline.core.errors import InvalidInput
from harness import Repo
from sync_harness import InProcess


@pytest.fixture
def sides(tmp_path, shared_pool):
    with ExitStack() as running:
        yield [running.enter_context(closing(InProcess(tmp_path / name, shared_pool))) for name in "ab"]


@pytest.fixture(params=["server", "folder"])
def sync(request, tmp_path, sides):
    def run(skip_secrets=False):
        one, two = sides
        folder = [(side, SharedFolder(tmp_path / "shared", side)) for side in (one, two, one)]
        for side, other in [(one, two)] if request.param == "server" else folder:
            report = side.sync(other, skip_secrets)
        return report

    return run


@pytest.mark.parametrize("key", ["", "oven.md"])
def test_concurrent_edits_become_one_conflict_on_both_sides(sides, sync, key):
    one, two = sides
    note = one.add("Bake for long.", key=key)
    sync()
    one.call("note_edit", id=note, text="Bake briefly.")
    two.call("note_edit", id=note, text="Fry it.")
    sync()
    assert one.held() == two.held()
    assert sorted(one.held().values()) == [("Bake briefly.", ["Fry it."]), ("Fry it.", ["Bake briefly."])]
    two.call("note_resolve", id=note)
    for side, text in ((two, "Steam it."), (one, "Bake for long."), (two, "Grill it.")):
        side.call("note_edit", id=note, text=text)
        sync()
        assert one.held() == two.held() == {note: (text, [])}
    assert not any(sync()["received"].values())


@pytest.mark.parametrize("settled_by", ["resolve", "a new value"])
def test_concurrent_values_of_a_key_become_a_conflict(sides, sync, settled_by):
    one, two = sides
    one.add("Bake it.", key="method")
    sync()
    first = one.add("Fry it.", key="method")
    two.add("Steam it.", key="method")
    sync()
    assert one.held() == two.held()
    assert sorted(one.held().values()) == [("Fry it.", ["Steam it."]), ("Steam it.", ["Fry it."])]
    assert not any(sync()["received"].values())
    if settled_by == "resolve":
        two.call("note_resolve", id=first)
    else:
        two.add("Grill it.", key="method")
    sync()
    assert one.held() == two.held()
    assert list(one.held().values()) == [("Fry it." if settled_by == "resolve" else "Grill it.", [])]


def test_values_of_a_key_that_agree_or_follow_each_other_do_not_conflict(sides, sync):
    for writers, text in ((sides, "Bake it."), (sides[:1], "Fry it."), (sides[1:], "Steam it.")):
        for side in writers:
            side.add(text, key="method")
        sync()
        assert sides[0].held() == sides[1].held() and list(sides[0].held().values()) == [(text, [])]


def test_only_chosen_namespaces_leave_and_erased_notes_stay_away(sides, sync):
    one, two = sides
    mine = one.add("Mine alone.", "private")
    retired, erased, kept = (one.add(text) for text in ("Retired.", "Erased.", "Kept."))
    sync()
    two.call("note_retire", ids=[retired])
    one.call("note_erase", ids=[erased])
    sync()
    assert (set(one.held()), set(two.held())) == ({mine, kept}, {kept})


def test_a_secret_in_anchored_code_stops_everything(sides, sync, make_repo, tmp_path):
    one, two = sides
    repo = make_repo(files={"pay.py": f"def pay():\n    return 'ghp_{'a1B2' * 9}'\n"})
    note, harmless = one.add("It pays.", checkout=str(repo.path), on=["pay"]), one.add("Harmless.")
    with pytest.raises(InvalidInput, match=rf"{note} \(github-token\)"):
        sync()
    assert two.held() == {} and not (tmp_path / "shared").exists()
    assert list(sync(skip_secrets=True)["withheld"]) == [note] and list(two.held()) == [harmless]


def test_two_who_push_at_once_both_arrive(sides, tmp_path, monkeypatch):
    (tmp_path / "gitconfig").touch()
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    bare = Repo.create(tmp_path / "remote.git", "--bare")

    def prepared(side, clone):
        remote = GitRemote(str(bare.path), tmp_path / clone)
        Sync(side, SharedFolder(tmp_path / clone, side), tmp_path, {}).run(["team"], False)
        return remote

    written = {side.add(text) for side, text in zip(sides, ("From one.", "From two."), strict=True)}
    for remote in [prepared(side, f"first{n}") for n, side in enumerate(sides)]:
        remote.publish()
    for number, side in enumerate(sides):
        prepared(side, f"second{number}").publish()
        assert set(side.held()) == written
    assert bare.git("branch") == "anchorline-memory"


def test_an_anchored_note_reaches_a_real_server_and_comes_back_edited(own_cli, make_team, make_repo, tmp_path):
    own_cli.environment["ANCHORLINE_EMBEDDING_MODEL"] = "none"
    team, repo = (
        make_team(ANCHORLINE_EMBEDDING_MODEL="none"),
        make_repo(files={"till.py": "def total():\n    return 1\n"}),
    )
    note = own_cli(repo, "note", "add", "It is one.", "--on", "total", "--json").json["id"]
    team.cli(repo, "index")
    token = team.cli(repo, "token", "create", "laptop", "--write", "shop", "--repo", "shop").out
    command = ("sync", "shop", "--server", team.url)
    own_cli.environment["ANCHORLINE_TOKEN"] = token.strip()
    assert "needs a valid token" in own_cli(repo, *command, ok=False).err
    assert "sent 1 new note" in own_cli(repo, *command, "--token-file", "-", stdin=token).out
    team.cli(repo, "note", "edit", note, "It is always one.")
    own_cli(repo, *command, "--token-file", "-", stdin=token)
    (back,) = own_cli(repo, "note", "list", "--json").json["notes"]
    assert (back["id"], back["text"], back["state"]) == (note, "It is always one.", "fresh")


def test_changes_to_different_fields_are_all_kept(sides, sync):
    one, two = sides
    task = one.add("Fix the oven.", kind="task", tags=["old"])
    sync()
    one.call("note_edit", id=task, task_state="done", tags=["hot"])
    one.call("note_pin", ids=[task])
    two.call("note_edit", id=task, owner="ann", tags=["old", "gas"])
    sync()
    for side in sides:
        (note,) = side.call("note_list")["notes"]
        assert (note["task_state"], note["owner"], sorted(note["tags"]), note["pinned"]) == (
            "done",
            "ann",
            ["gas", "hot"],
            True,
        )
    assert not any(sync()["received"].values())


def test_opposite_resolutions_bring_the_conflict_back(sides, sync):
    notes = [sides[0].add(f"The limit is {limit}") for limit in (1, 2)]
    sync()
    for side, note in zip(sides, notes, strict=True):
        side.call("note_resolve", id=note)
    sync()
    assert sides[0].held() == sides[1].held()
    assert sorted(sides[0].held().values()) == [
        ("The limit is 1", ["The limit is 2"]),
        ("The limit is 2", ["The limit is 1"]),
    ]


def test_an_edit_that_meets_a_new_value_of_its_key_is_shown(sides, sync):
    one, two = sides
    note = one.add("Bake it.", key="method")
    sync()
    one.call("note_edit", id=note, text="Bake it slowly.")
    two.add("Fry it.", key="method")
    sync()
    assert one.held() == two.held() and one.held()[note] == ("Bake it slowly.", ["Fry it."])


def test_both_sides_of_a_fork_keep_the_anchors_and_plain_code_syncs(sides, sync, make_repo):
    repo = make_repo(files={"pay.py": "def pay(db_password):\n    return connect(password=db_password)\n"})
    here = {"checkout": str(repo.path)}
    sides[1].call("index", **here)
    note = sides[0].add("It pays.", on=["pay"], **here)
    sync()
    for side, text in zip(sides, ("It pays early.", "It pays late."), strict=True):
        side.call("note_edit", id=note, text=text)
    sync()
    for side in sides:
        assert [one["state"] for one in side.call("note_list", **here)["notes"]] == ["fresh", "fresh"]


def test_the_later_confirmation_counts_on_both_sides(sides, sync, make_repo):
    one, two = sides[:2]
    repo = make_repo(files={"till.py": "def total():\n    return 1\n"})
    where = {"checkout": str(repo.path)}
    two.call("index", **where)
    note = one.add("The total is small.", on=["total"], **where)
    sync()
    for side, total in ((two, 2), (one, 3)):
        repo.commit({"till.py": f"def total():\n    return {total}\n"})
        side.call("note_confirm", ids=[note], **where)
    assert two.call("note_show", id=note, **where)["state"] == "changed"
    two.sync(one)
    assert [side.call("note_show", id=note, **where)["state"] for side in (one, two)] == ["fresh", "fresh"]
