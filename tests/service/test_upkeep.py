"""What piles up with every push is collected, and nothing else is."""

import gc
import hashlib
import itertools
import os
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from anchorline.api.app import create_app
from anchorline.api.dependencies import Lifetime
from anchorline.graph.store import graph_store
from anchorline.indexer.git import object_files
from anchorline.indexer.git.objects import GitObjects
from anchorline.indexer.precise.clang.cache import UnitCache
from anchorline.indexer.precise.clang.units import TranslationUnit, UnitInputs, UnitResult
from anchorline.indexer.precise.layout import LaidOutTree
from anchorline.memory.access import audit
from anchorline.memory.db import pruning
from anchorline.memory.repositories import repositories
from anchorline.service.background import Background, SteppedJob
from anchorline.service.code import upkeep
from harness import Repo, until
from note_harness import Notes, mail, refund, send
from starlette.testclient import TestClient


@pytest.fixture
def shop(make_repo, call):
    repo = make_repo(files=mail(send()))
    call("index", repo)
    return repo


@pytest.fixture
def repository(shop, service):
    return repositories.named(service.database, "shop")


@pytest.fixture
def collect(service, repository):
    service.home.settings.overlay_seconds = 0
    return lambda: upkeep.collect_unused(service.home, repository)


@pytest.fixture
def rows(service):
    def count(table):
        with service.database.read() as connection:
            return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]

    return count


def test_pushes_during_a_compaction_start_no_other(shop, call, service, repository, collect, monkeypatch):
    started, may_finish = [], threading.Event()

    class HeldPool(upkeep.Pool):
        def submit(self, *task):
            started.append(task)
            may_finish.wait(300)
            return super().submit(*task)

    monkeypatch.setattr(upkeep, "Pool", HeldPool)
    monkeypatch.setattr(graph_store.GraphStore, "needs_compaction", lambda self, view: bool(view.overlays))
    graphs, jobs = service.home.graphs(repository), service.home.background
    first = graphs.open(shop.head).snapshot.name
    until(lambda: not jobs.unfinished())
    for retries in range(4, 7):
        shop.commit(mail(send(retries=retries)))
        call("index", shop)
        until(lambda: started and len(jobs.unfinished()) == 1)
    assert len(started) == 1
    may_finish.set()
    until(lambda: not jobs.unfinished(), 300)
    collect()
    view = graphs.open(shop.head)
    assert [one.name for one in (graphs.folder / "snapshots").iterdir()] == [view.snapshot.name] != [first]
    assert len(list((graphs.folder / "overlays").iterdir())) == len(view.overlays) == 2


def test_repeated_sightings_go_and_every_state_stays(shop, call, collect, rows, monkeypatch):
    for name, value in ("_PRUNED_ABOVE", 3), ("_NEWEST_SIGHTINGS_KEPT", 1), ("_FIRST_SIGHTINGS_KEPT", 1):
        monkeypatch.setattr(pruning, name, value)
    notes, commits = Notes(call, shop), []
    note = notes.add("send")
    for days in range(7):
        commits.append(shop.commit(mail(send(retries=3 if days < 4 else 9), refund(days=days))))
        notes("index")
        if days == 1:
            shop.git("branch", "release")
            notes("note_list", branch="release")
    before = notes("note_show", id=note)
    assert rows("sightings") == 8
    collect()
    assert rows("sightings") == 4, "The first of each form, and those at the two branches."
    assert notes("note_show", id=note) == before
    assert notes.state(note, branch="release") == "fresh"
    assert [notes.state(note, at=commits[days]) for days in (2, 5)] == ["fresh", "changed"]


def test_old_lists_of_a_folders_files_go(shop, call, collect, rows, monkeypatch):
    for name, value in ("_PRUNED_ABOVE", 3), ("_NEWEST_SIGHTINGS_KEPT", 1), ("_FIRST_SIGHTINGS_KEPT", 1):
        monkeypatch.setattr(pruning, name, value)
    notes, commits = Notes(call, shop), []
    note = notes.add("*.py")
    for days in range(5):
        commits.append(shop.commit(mail(refund(days=days))))
        notes("index")
    before = notes("note_show", id=note), notes.anchor(note, at=commits[2])
    collect()
    assert (rows("sightings"), rows("code_texts")) == (3, 3)
    assert (notes("note_show", id=note), notes.anchor(note, at=commits[2])) == before


def test_only_so_many_deleted_branches_are_remembered(shop, call, service, repository, collect, rows, monkeypatch):
    monkeypatch.setattr(pruning, "_DELETED_BRANCHES_KEPT", 1)
    notes = Notes(call, shop)
    note = notes.add("send")
    shop.commit(mail())
    notes("index")
    for name in "abc":
        shop.git("branch", name)
        notes("note_list", branch=name)
    repositories.forget_branches(service.database, repository, ["a", "b"])
    assert (rows("reviews"), rows("absences")) == (4, 4)
    collect()
    assert (rows("reviews"), rows("absences")) == (3, 3)
    assert {notes.state(note, branch=name) for name in ("main", *"abc")} == {"gone"}


def test_the_objects_of_old_working_trees_go_and_history_stays(shop, call, service, repository, collect):
    # Git judges how many loose objects there are by the folder 17.
    texts = (f"number = {number}\n" for number in itertools.count())
    texts = (text for text in texts if hashlib.sha1(f"blob {len(text)}\0{text}".encode()).hexdigest()[:2] == "17")
    shop.commit(mail(send(retries=4)))
    shop.write({"a.py": next(texts), "b.py": next(texts)})
    call("callers", shop, symbol="check")
    copy, blob = Repo(service.home.mirror(repository).folder), shop.git("hash-object", "a.py")
    copy.git("config", "gc.auto", "1")
    for file in copy.path.glob("objects/??/*"):
        os.utime(file, (time.time() - 2 * 86_400,) * 2)
    assert blob in copy.git("cat-file", "--batch-all-objects", "--batch-check")
    collect()
    assert blob not in copy.git("cat-file", "--batch-all-objects", "--batch-check")
    assert copy.git("rev-list", "--all") == shop.git("rev-list", "HEAD")


def test_the_mirror_gets_a_commit_graph(service, repository, collect):
    collect()
    assert list(service.home.mirror(repository).folder.glob("objects/info/commit-graphs/*.graph"))


def test_the_files_of_several_commits(shop):
    commits = [shop.head, shop.commit({"mail.py": None, "ä b.py": "1"}), shop.commit({"ä b.py": "2", "c/d.py": "1"})]
    objects = GitObjects(shop.path)
    expected = {(path, entry.blob) for commit in commits for path, entry in objects.tree(commit).items()}
    assert objects.files_of(commits) == objects.files_of(commits[::-1]) == expected


def test_the_compilers_cache_keeps_a_few_versions_of_each_unit(tmp_path):
    for version in range(10):
        units = [TranslationUnit("kept.c", "c", ()), TranslationUnit(f"renamed_{version}.c", "c", ())]
        layout = LaidOutTree(tmp_path, {unit.path: str(version) for unit in units})
        for unit in units:
            UnitCache(tmp_path, layout).put(unit, UnitResult(UnitInputs([unit.path])))
        UnitCache(tmp_path, layout).load().prune(units)
    assert len(list((tmp_path / "units").iterdir())) == 3 + 1 + 2


def test_the_audit_log_is_shortened_only_when_asked(shop, call, service, rows):
    for _ in range(2):
        Notes(call, shop).add("send")
    count = rows("audit")
    with service.database.write() as connection:
        connection.execute("UPDATE audit SET at = at - 31 * 86400 WHERE id < (SELECT max(id) FROM audit)")
    audit.expire(service.database, service.home.settings.audit_days)
    assert rows("audit") == count > 1
    audit.expire(service.database, 30)
    assert rows("audit") == 1


def test_long_steps_leave_threads_for_other_jobs():
    jobs, is_over = Background(), threading.Event()
    steps = [SteppedJob(jobs, number, lambda _: not is_over.wait(0.01)).ask("work") for number in range(20)]
    jobs.submit("other", is_over.set).result(60)
    assert not wait(steps, 60).not_done
    jobs.stop()


def test_a_new_note_is_read_while_indexing_holds_the_lock(shop, call, service, repository):
    notes = Notes(call, shop)
    notes.add("check")
    with ThreadPoolExecutor(1) as client, service.home.lock(repository):
        note = client.submit(notes.add, "send").result(60)
        assert client.submit(notes.state, note).result(60) == "fresh"


def test_a_checkout_is_indexed_while_git_packs_it(make_repo, call, monkeypatch):
    repo, link_files = make_repo(files=mail(send())), object_files._link_files

    def pack_first(source, target):
        repo.git("repack", "-d", "-q")
        link_files(source, target)

    monkeypatch.setattr(object_files, "_link_files", pack_first)
    assert [caller["name"] for caller in call("callers", repo, symbol="check")["callers"]] == ["send"]


@pytest.mark.parametrize("accept", ["application/json", "application/x-ndjson"])
def test_a_failed_request_does_not_keep_its_graph_open(service, call, shop, repository, accept):
    home = service.home
    headers = {"authorization": f"Bearer {call('token_create', name='ci', role='admin')['token']}", "accept": accept}
    http = TestClient(create_app(home, Lifetime("", False)), "http://localhost", headers=headers)
    graph = weakref.ref(home.graphs(repository).open(shop.head))
    gc.disable()
    try:
        question = {"repo": "shop", "symbol": "absent"}
        assert http.post("/v1/callers", json=question).status_code == 404
        home.state(repository).graphs = None
        until(lambda: graph() is None, 5)
    finally:
        gc.enable()


def test_collecting_frees_a_graph_that_a_failed_step_held(service, shop, repository, collect):
    def fail(graph):
        raise OSError("The step failed.")

    home = service.home
    until(lambda: not home.background.unfinished())
    graph = weakref.ref(home.graphs(repository).open(shop.head))
    gc.disable()
    try:
        assert SteppedJob(home.background, "failing", fail).ask(graph()).exception()
        until(lambda: not home.background.unfinished())
        home.state(repository).graphs = None
        assert graph() is not None
        collect()
        assert graph() is None
    finally:
        gc.enable()
