"""A large build goes through a draft on disk, and goes on from it when it was interrupted."""

import os
import random
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from anchorline.graph.queries.symbols import find_symbol
from anchorline.graph.store import graph_store as storing
from anchorline.graph.store.graph_store import GraphStore
from anchorline.indexer import pipeline, source
from anchorline.indexer.cache import FactsCache
from anchorline.indexer.pipeline import build_graph
from language_fixtures import Project

CHAIN = {f"m{n:02}.py": f"from m{n + 1:02} import f{n + 1}\n\ndef f{n}():\n    f{n + 1}()\n" for n in range(80)}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    for name in ("MANY_FILES", "_FILES_PER_LINK", "_FILES_PER_EXTRACTION"):
        monkeypatch.setattr(pipeline, name, 16)


def build(project, store, commit, base=None, progress=lambda *_: None):
    """The graph, and how many files were parsed and linked for it."""
    with store.draft(commit) as draft:
        resumed = len(draft.paths)
        update = build_graph(project.pool, project.source, commit, base, progress, draft)
        linked = len(update.files) + len(draft.paths) - resumed
        return store.publish(commit, update, base, draft), update.parsed, linked


def build_until_killed(folder, commit, stage, death):
    pipeline.MANY_FILES = pipeline._FILES_PER_LINK = pipeline._FILES_PER_EXTRACTION = 16

    def progress(now, done, total):
        if now == stage and done:
            os.kill(os.getpid(), death)

    def write_snapshot(folder, *_):
        (folder / "half").touch()
        os.kill(os.getpid(), death)

    storing.write_snapshot = write_snapshot
    signal.signal(signal.SIGINT, signal.default_int_handler)
    build(Project(folder), GraphStore(folder / "graphs", "1"), commit, progress=progress)


@pytest.mark.parametrize(
    ("stage", "death", "left"),
    [
        ("Parsing", signal.SIGKILL, (48, 80)),
        ("Linking", signal.SIGINT, (0, 48)),
        ("Linking", signal.SIGKILL, (0, 48)),
        ("Storing", signal.SIGKILL, (0, 0)),
    ],
)
def test_what_was_finished_is_not_done_again(tmp_path, stage, death, left):
    project, store = Project(tmp_path), GraphStore(tmp_path / "graphs", "1")
    commit = project.commit(CHAIN)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, __file__, tmp_path, commit, stage, str(int(death))]
    assert subprocess.run(command, env=environment, capture_output=True).returncode == -death
    assert store.open(commit) is None
    view, *done = build(project, store, commit)
    assert tuple(done) == left
    assert {file.path: file for file in view.file_graphs()} == project.index(commit).files
    assert [link.path for link in view.edges_to([find_symbol(view, "f70").id])] == ["m69.py", "m69.py"]
    assert [*store.folder.glob("drafts/*"), *store.folder.glob("building/*")] == []


def interrupted(project, store, commit):
    def progress(stage, done, total):
        if stage == "Linking" and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build(project, store, commit, progress=progress)


def test_a_torn_part_is_linked_again(tmp_path):
    project, store = Project(tmp_path), GraphStore(tmp_path / "graphs", "1")
    commit = project.commit(CHAIN)
    interrupted(project, store, commit)
    next(store.folder.glob("drafts/*/0/symbols.csv")).write_text("")
    view, _, linked = build(project, store, commit)
    assert linked == 64 and view.edges_to([find_symbol(view, "f1").id])


def test_only_the_newest_abandoned_draft_is_kept(tmp_path):
    project, store = Project(tmp_path), GraphStore(tmp_path / "graphs", "1")
    interrupted(project, store, project.commit(CHAIN))
    os.utime(next(store.folder.glob("drafts/*")), (0, 0))
    interrupted(project, store, newest := project.commit(CHAIN | {"new.py": ""}))
    store.collect([])
    assert [draft.stem for draft in store.folder.glob("drafts/*")] == [newest]
    GraphStore(store.folder, "2").collect([])
    assert list(store.folder.glob("drafts/*")) == []


def test_a_large_change_is_stored_on_top_of_its_base(tmp_path, monkeypatch):
    monkeypatch.setattr(storing, "OVERLAY_RECORDS", 10)
    project, store = Project(tmp_path), GraphStore(tmp_path / "graphs", "1")
    base, *_ = build(project, store, project.commit(CHAIN))
    files = {path: f"\n{text}" if path < "m20" else text for path, text in CHAIN.items() if path != "m50.py"}
    view, parsed, linked = build(project, store, commit := project.commit(files), base)
    assert (parsed, linked, len(view.overlays[0].files)) == (20, 21, 21) and view.snapshot is base.snapshot
    assert {file.path: file for file in view.file_graphs()} == project.index(commit).files


def test_a_commits_files_are_the_same_from_a_difference_as_from_a_listing(tmp_path):
    def described(files):
        layout = files.layout
        return files.entries, files.refused, layout.blobs, layout.listings, layout.by_basename, layout.by_blob

    project, rng = Project(tmp_path), random.Random(0)
    paths = ["a.py", "b.py", "d/a.py", "d/b.py", "d/e/f/a.py", "d.py", "g/é.py", "odd\udcff.py"]
    for _ in range(25):
        files = {path: rng.choice("xy") for path in paths if rng.random() < 0.7}
        commit = project.commit(files, {rng.choice(paths): "120000"})
        assert described(source.commit_files(project.source, commit)) == described(
            source._listed(project.source, commit)
        )


def test_a_commit_is_not_listed_again_unless_the_cache_lost_facts(tmp_path, monkeypatch):
    project = Project(tmp_path)
    before = project.index(project.commit(CHAIN))
    with monkeypatch.context() as patch:
        patch.delattr(type(project.source.objects), "tree")
        assert project.update(project.commit(CHAIN | {"new.py": "x = 1\n"}), before).parsed == 1
    FactsCache(project.source.cache).keep_only(())
    assert project.update(project.commit(CHAIN | {"new.py": "x = 2\n"}), before).parsed == 81


def test_a_flipped_byte_in_the_facts_is_noticed(tmp_path):
    project = Project(tmp_path)
    commit = project.commit({"a.py": "def unusual(): ...\n"})
    first = project.index(commit).files
    with sqlite3.connect(project.source.cache) as database:
        (data,) = database.execute("SELECT data FROM facts").fetchone()
        assert b"unusual" in data
        database.execute("UPDATE facts SET data = ?", (data.replace(b"unusual", b"unusuaL"),))
    assert project.index(commit).files == first


if __name__ == "__main__":
    build_until_killed(Path(sys.argv[1]), *sys.argv[2:4], int(sys.argv[4]))
