"""Following through real git history: `track`, `history`, routes, and finding code with no history."""

import os

import pytest
from anchorline.anchors.model import Shape, Target, Trail
from anchorline.core.errors import InvalidInput, NotFound
from anchorline.indexer.git.objects import GitObjects
from anchorline.service.staleness import following, following_tasks
from anchorline.service.staleness.ancestry import route

SEND = "def send(mail):\n    check(mail)\n    return queue.put(mail, retries=3)\n"
DELIVER = SEND.replace("send", "deliver")
OTHER = "def total(rows):\n    return sum(row.price for row in rows)\n"


def track(call, repo, start, *places):
    return call("track", repo, start=start, end="HEAD", places=places)["results"]


def subjects(result):
    return [(step["commit"]["subject"], *step["events"]) for step in result["steps"]]


def test_track_in_a_bare_repository(repo, cli, tmp_path):
    start = repo.commit({"dé jà/a.py": SEND + OTHER})
    repo.commit({"dé jà/a.py": "# Mail.\n" + DELIVER})
    bare = repo.clone(tmp_path / "bare.git", "--bare")
    moved, gone = cli(bare, "track", start, "main", "dé jà/a.py:2", "dé jà/a.py:4", "--json").json
    assert (moved["state"], gone["state"], gone["symbol"]) == ("moved", "gone", None)
    assert [moved["symbol"][key] for key in ("name", "path", "line")] == ["deliver", "dé jà/a.py", 2]
    assert "send -> deliver" in cli(bare, "track", start, "main", "dé jà/a.py:2").out


def test_small_steps_lead_where_one_leap_would_not(repo, call):
    start = repo.commit({"a.py": SEND + OTHER})
    repo.commit({"a.py": DELIVER + OTHER}, "Rename")
    rewritten = "def deliver(letter, by):\n    with Courier(by) as courier:\n        courier.carry(letter.sealed())\n"
    repo.commit({"a.py": rewritten + OTHER}, "Rewrite")
    repo.commit({"a.py": OTHER + rewritten}, "Reorder")
    repo.commit({"a.py": OTHER}, "Take out")
    repo.commit({"b.py": rewritten}, "Put back")
    (result,) = track(call, repo, start, "a.py:1")
    assert (result["state"], result["grade"], result["symbol"]["path"]) == ("changed", "rewrite", "b.py")
    assert subjects(result) == [
        ("Rename", "renamed"),
        ("Rewrite", "changed"),
        ("Take out", "deleted"),
        ("Put back", "restored"),
    ]


@pytest.fixture
def merged(repo):
    repo.commit({"a.py": SEND + OTHER}, "Add")
    repo.git("checkout", "-qb", "topic")
    repo.commit({"a.py": DELIVER + OTHER}, "Rename")
    repo.commit({"a.py": OTHER, "b.py": DELIVER}, "Move")
    repo.git("checkout", "-q", "main")
    repo.commit({"c.py": "x = 1\n"}, "Meanwhile")
    repo.git("merge", "--no-ff", "-m", "Merge", "topic")
    repo.write({"b.py": DELIVER.replace("3", "5")})
    repo.git("commit", "-am", "Retry more", "--author", "Second Author <second@example.com>")
    return repo


def test_a_merge_is_told_as_the_commits_of_its_branch(merged, call):
    (result,) = track(call, merged, "HEAD~3", "a.py:1")
    assert subjects(result) == [("Rename", "renamed"), ("Move", "moved"), ("Retry more", "changed")]
    hops = route(GitObjects(merged.path), merged.git("rev-parse", "HEAD~3"), merged.head)
    assert [hop.commit.subject for hop in hops if hop.resumable] == ["Meanwhile", "Merge", "Retry more"]


def test_track_from_a_merged_branch_and_backwards(merged, call):
    assert subjects(track(call, merged, "topic~1", "a.py:1")[0]) == [("Merge", "moved"), ("Retry more", "changed")]
    (back,) = call("track", merged, start="topic", end="topic~2", places=["b.py:1"])["results"]
    assert (back["state"], back["symbol"]["name"]) == ("moved", "send")


def test_history_goes_back_through_renames_and_merges(merged, call, cli):
    answer = call("history", merged, symbol="deliver")
    assert subjects(answer) == [("Retry more", "changed"), ("Move", "moved"), ("Rename", "renamed"), ("Add", "added")]
    assert [(one["name"], one["commits"]) for one in answer["authors"]] == [("Test Author", 3), ("Second Author", 1)]
    assert answer["complete"] and not call("history", merged, symbol="deliver", limit=2)["complete"]
    assert "renamed from send" in cli(merged, "history", "deliver").out


@pytest.mark.parametrize(
    ("place", "error", "says"),
    [
        ("a.py", InvalidInput, "not PATH:LINE"),
        ("a.py:0", InvalidInput, "not PATH:LINE"),
        ("a.py:99", NotFound, "in no definition"),
        ("../a.py:1", NotFound, "has no file"),
        ("secret.py:1", InvalidInput, "cannot be tracked"),
        ("b.py:1", NotFound, "has no file"),
    ],
)
def test_a_bad_place_is_named(repo, call, place, error, says):
    start = repo.commit({"a.py": SEND, "secret.py": SEND, ".anchorline.toml": 'exclude = ["secret.py"]'})
    with pytest.raises(error, match=says):
        track(call, repo, start, place)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.py": OTHER + SEND.replace("3", "4")}, "a.py:send"),
        ({"a.py": OTHER, "b.py": SEND}, "b.py:send"),
        ({"a.py": OTHER, "b.py": DELIVER}, "unsure"),
        ({"a.py": OTHER, "b.py": "def send(x):\n    return socket.write(x.encode())\n"}, "gone"),
    ],
)
def test_code_is_found_after_git_has_dropped_its_commit(make_repo, shared_pool, files, expected):
    old, new = make_repo("old", {"a.py": SEND}), make_repo("new", files)
    (version,) = following.capture(shared_pool, GitObjects(old.path), old.head, [Target(Shape.SYMBOL, "a.py", 1)])
    assert route(GitObjects(new.path), old.head, new.head) is None
    (trail,) = following.find(shared_pool, GitObjects(new.path), new.head, [Trail(version)])
    assert str(trail.lost or trail.place) == expected


def test_a_binary_file_is_followed_by_its_content(repo, shared_pool):
    objects, start = GitObjects(repo.path), repo.commit({"logo.png": b"\0one"})
    (version,) = following.capture(shared_pool, objects, start, [Target(Shape.FILE, "logo.png")])
    states = []
    for files in ({"logo.png": None, "art/logo.png": b"\0one"}, {"art/logo.png": b"\0two"}):
        (followed,) = following.follow(
            shared_pool, objects, route(objects, start, repo.commit(files)), [Trail(version)]
        )
        states.append(following.judge(shared_pool, [(version, followed.trail, "")])[0].state)
    assert states == ["moved", "changed"]


def test_a_small_edit_parses_no_file_but_its_own(repo):
    objects = GitObjects(repo.path)
    start = repo.commit({"a.py": SEND, **{f"m{number}.py": OTHER for number in range(20)}})
    end = repo.commit({"a.py": SEND.replace("3", "4"), **{f"m{number}.py": OTHER + "x = 1\n" for number in range(20)}})
    files = following_tasks.Files(objects)
    (version,) = following_tasks.capture(files, start, [Target(Shape.SYMBOL, "a.py", 1)])
    following_tasks.follow(files, route(objects, start, end), [Trail(version)])
    documents = files.at(end, os.listdir(repo.path)).values()
    assert [document.path for document in documents if "facts" in vars(document)] == ["a.py"]
