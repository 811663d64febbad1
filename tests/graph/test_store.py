"""A snapshot with its overlays must equal a plain dictionary of files, whatever is done to the store meanwhile."""

import gc
import random
import shutil
import threading
from array import array
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from anchorline.core import ids
from anchorline.core.code import Doubt, Edge, EdgeKind, FileGraph, FileRole, GraphUpdate, Pass, Symbol, SymbolKind
from anchorline.core.errors import InvalidInput
from anchorline.graph.queries.uses import ANY_USE, CALLING, count_by_via, uses_of
from anchorline.graph.store import database
from anchorline.graph.store import graph_store as storing
from anchorline.graph.store.files import pack_checked
from anchorline.graph.store.graph_store import GraphStore

PATHS = ["a.py", "b.py", "dir/c.py", 'it\'s, "odd".py', "価格/d e.py", "f.py", "g.py", "h.py"]
NAMES = ["load", "save", "Löwe", "operator,"]
TARGETS = [*PATHS, *map(ids.open_call, NAMES), *(ids.symbol_id(path, name) for path in PATHS for name in NAMES)]
KEYS = [0, 1, 1025, 2**32 - 1]


def random_file(rng, path):
    symbols = [Symbol(path, path, path, SymbolKind.FILE, path, 1, 1, 99)]
    for line, name in enumerate(rng.sample(NAMES, rng.randint(0, len(NAMES))), 1):
        symbols.append(Symbol(ids.symbol_id(path, name), name, name, SymbolKind.FUNCTION, path, line, line, line))
    edges = []
    for line in range(rng.choice((0, 3, 40))):
        flags = rng.random() < 0.5, rng.choice(list(Pass)), rng.random() < 0.5
        edges.append(Edge(rng.choice(symbols).id, rng.choice(TARGETS), rng.choice(list(EdgeKind)), line, 2**22, *flags))
    reads = array("I", rng.sample(KEYS, rng.randint(0, 2))).tobytes()
    extras = {"problem": rng.choice(("", "Broken.")), "precise": rng.choice(("", "digest"))}
    extras["unexplained"] = {Doubt.STRING: {name: [1, 7] for name in rng.sample(NAMES, rng.randint(0, 2))}}
    role = rng.choice((FileRole.SOURCE, FileRole.VENDORED))
    return FileGraph(
        path, f"{rng.getrandbits(64):x}", "python", role, symbols=symbols, edges=edges, reads=reads, **extras
    )


def random_step(rng, model):
    paths = rng.sample(PATHS, rng.randint(0, 4))
    cut = rng.randint(0, len(paths) // 2)
    update = GraphUpdate([random_file(rng, path) for path in paths[cut:]], paths[:cut])
    kept = {path: file for path, file in model.items() if path not in update.removed}
    return update, kept | {file.path: file for file in update.files}


def assert_equal(view, model):
    assert list(view.file_graphs()) == [model[path] for path in sorted(model)]
    assert view.precise_digests() == {path: file.precise for path, file in model.items() if file.precise}
    assert [file.path for file in view.problem_files] == sorted(path for path in model if model[path].problem)
    assert (view.totals.files, view.totals.edges) == (len(model), sum(len(file.edges) for file in model.values()))
    assert view.listed_last == {path for path, file in model.items() if file.role is FileRole.VENDORED}
    for targets in (TARGETS, TARGETS[-2:]):
        found = [
            Edge(view.origin(x).id, x.target, x.kind, x.line, x.column, x.certain, x.source, x.pinned)
            for x in view.edges_to(targets)
        ]
        wanted = [edge for file in model.values() for edge in file.edges if edge.target in targets]
        assert len(found) == len(wanted) and set(found) == set(wanted)
    for name in NAMES:
        assert view.named(name) == [s for path in sorted(model) for s in model[path].symbols if s.name == name]
        doubting = {path for path, file in model.items() if name in file.unexplained.get(Doubt.STRING, ())}
        assert view.doubting([(Doubt.STRING, name)]) == doubting and not view.doubting([(Doubt.TEXT, name)])
    for key in KEYS:
        assert view.readers({key}) == {path for path, file in model.items() if key in array("I", file.reads)}


@pytest.fixture
def store(tmp_path):
    return GraphStore(tmp_path / "it's a \\ graph", "1")


def publish_first(store, seed=0):
    rng = random.Random(seed)
    model = {path: random_file(rng, path) for path in PATHS}
    return store.publish("c0", GraphUpdate(list(model.values()))), model


@pytest.mark.parametrize("seed", range(2))
def test_equals_a_model_under_updates_compaction_and_collection_with_readers(store, seed, monkeypatch):
    monkeypatch.setattr(storing, "OVERLAY_DEPTH", 4)
    monkeypatch.setattr(storing, "OVERLAY_RECORDS", 300)
    rng = random.Random(seed)
    first, model = publish_first(store, seed)
    models, kept, steps = {"c0": model}, {"c0"}, threading.Semaphore(0)

    def read():
        for _ in range(30):
            steps.acquire()
            commit = random.choice(list(models))
            if view := store.open(commit):
                assert_equal(view, models[commit])
            else:
                assert commit not in kept

    with ThreadPoolExecutor(2) as pool:
        readers = [pool.submit(read) for _ in range(2)]
        try:
            for step in range(1, 31):
                steps.release(2)
                parent = f"c{step - 1}" if rng.random() < 0.8 and f"c{step - 1}" in kept else rng.choice(sorted(kept))
                base = store.open(parent)
                if rng.random() < 0.1:
                    assert not store.compact(rng.choice(sorted(kept))).overlays
                if rng.random() < 0.15:
                    kept.intersection_update(rng.sample(sorted(kept), (len(kept) + 1) // 2))
                    store.collect(kept)
                update, model = random_step(rng, models[parent])
                assert_equal(store.publish(f"c{step}", update, base), model)
                models[f"c{step}"] = model
                kept.add(f"c{step}")
        finally:
            steps.release(60)
        for reader in readers:
            reader.result()
    reopened = GraphStore(store.folder, "1")
    assert set(reopened.commits()) == kept
    for commit in kept:
        assert_equal(reopened.open(commit), models[commit])
    store.collect([])
    assert [path for path in store.folder.rglob("*") if path.is_file()] == []
    assert_equal(first, models["c0"])


def test_a_small_commit_writes_a_small_overlay_and_compaction_carries_its_children(store):
    first, model = publish_first(store)
    second = store.publish("c1", GraphUpdate([], ["a.py"]), first)
    store.publish("c2", GraphUpdate([], ["b.py"]), second)
    assert second.snapshot is first.snapshot and len(second.overlays) == 1
    folded = store.compact("c1")
    child = store.open("c2")
    assert child.snapshot is folded.snapshot is not first.snapshot and len(child.overlays) == 1
    assert_equal(child, {path: model[path] for path in PATHS[2:]})


def test_large_changes_are_snapshots_of_their_own_and_compaction_spares_the_heavy_one(store, monkeypatch):
    monkeypatch.setattr(storing, "OVERLAY_RECORDS", 40)
    monkeypatch.setattr(storing, "SNAPSHOT_DEPTH", 3)
    monkeypatch.setattr(storing, "LIGHT_RECORDS", 0)
    rng = random.Random(0)
    model = {path: random_file(rng, path) for path in PATHS} | {f"z{n}": FileGraph(f"z{n}", "") for n in range(2_000)}
    first = view = store.publish("c0", GraphUpdate(list(model.values())))
    depths = set()
    for step in range(1, 13):
        update, model = random_step(rng, model)
        view = store.publish(f"c{step}", update, view)
        depths.add(storing.snapshot_count(view.layers))
        assert_equal(view, model)
    assert max(depths) == 3
    view = store.compact(view.commit)
    assert view.snapshot is first.snapshot and len(view.layers) == 2 and not store.needs_compaction(view)
    assert_equal(GraphStore(store.folder, "1").open(view.commit), model)


def test_a_file_that_is_linked_again_to_no_effect_is_not_stored_again(store):
    first, model = publish_first(store)
    assert not store.publish("c1", GraphUpdate([model["a.py"]]), first).overlays


def test_a_snapshot_that_is_overwritten_while_open_is_checked_again(store):
    first, _ = publish_first(store)
    with (store.folder / "snapshots" / first.snapshot.name / "catalogue.sqlite").open("ab") as stored:
        stored.write(b"x")
    assert store.open("c0") is None


def test_the_first_uses_of_a_much_used_symbol_and_their_count_are_those_of_the_whole_list(store):
    rng = random.Random(0)
    used = Symbol(ids.symbol_id("used.c", "free"), "free", "free", SymbolKind.FUNCTION, "used.c", 1, 1, 1)

    def user(number):
        file = random_file(rng, f"{number}.c")
        file.language, file.edges = "c", []
        for _ in range(rng.randint(1, 4)):
            target = used.id if rng.random() < 0.9 else ids.open_call("free")
            kind = EdgeKind.CALLS if rng.random() < 0.9 else EdgeKind.REFERENCES
            file.edges.append(Edge(rng.choice(file.symbols).id, target, kind, rng.randint(1, 3), 0, rng.random() < 0.9))
        return file

    def sites(uses):
        return [(use.edge.path, use.edge.line, use.edge.kind, use.via) for use in uses]

    base = store.publish("c0", GraphUpdate([FileGraph("used.c", "", "c", symbols=[used]), *map(user, range(200))]))
    for view in (base, store.publish("c1", GraphUpdate([user(n) for n in range(0, 300, 9)], ["10.c", "97.c"]), base)):
        for kinds in (CALLING, ANY_USE, frozenset({EdgeKind.REFERENCES})):
            whole = uses_of(view, used, kinds).uses
            for first in (1, 7, 60, 150, 1_000):
                uses = uses_of(view, used, kinds, first=first).uses
                assert sites(uses[:first]) == sites(whole[:first]) and count_by_via(uses) == count_by_via(whole)
        assert len(uses_of(view, used, CALLING, first=1).uses) < len(uses_of(view, used, CALLING).uses) * 0.7


def test_a_graph_answers_its_first_question_after_it_was_collected(store):
    view, model = publish_first(store)
    store.collect([])
    assert_equal(view, model)


def test_an_empty_graph(store):
    assert_equal(store.publish("c0", GraphUpdate([])), {})


def test_damage_to_any_stored_file_reads_as_not_indexed(store, tmp_path):
    first, model = publish_first(store)
    store.publish("c1", GraphUpdate([model["a.py"]], ["b.py"]), first)
    stored = [
        path.relative_to(store.folder) for path in store.folder.rglob("*") if path.is_file() and path.name != "c0"
    ]
    assert len(stored) == 5
    for number, name in enumerate(stored):
        copy = shutil.copytree(store.folder, tmp_path / str(number))
        content = bytearray((copy / name).read_bytes())
        content[len(content) // 2] ^= 1
        (copy / name).write_bytes(content)
        assert GraphStore(copy, "1").open("c1") is None, name
    assert_equal(GraphStore(copy, "1").publish("c1", GraphUpdate(list(model.values()))), model)


def test_graphs_of_another_indexer_are_not_seen(store):
    publish_first(store)
    assert GraphStore(store.folder, "2").open("c0") is None


def test_many_edges_to_few_nodes_fit_in_the_buffer_pool(store, monkeypatch):
    monkeypatch.setattr(database, "_BUFFER_POOL", 40 << 20)
    name, own = ids.open_call("get"), Symbol("a.py", "a.py", "a.py", SymbolKind.FILE, "a.py", 1, 1, 9)
    edges = [Edge("a.py", name, EdgeKind.CALLS, line, 0, certain=False) for line in range(600_000)]
    view = store.publish("c0", GraphUpdate([FileGraph("a.py", "1", symbols=[own], edges=edges)]))
    assert view.snapshot.database.rows("MATCH ()-[:GUESS]->(:Name) RETURN count(*)") == [[len(edges)]]


def test_a_graph_in_an_older_format_is_not_seen_and_is_collected(store):
    publish_first(store)
    (store.folder / "commits" / "c0").write_bytes(pack_checked({"format": 2, "version": "1", "layers": ["snapshot-0"]}))
    assert store.open("c0") is None
    store.collect(["c0"])
    assert [path for path in store.folder.rglob("*") if path.is_file()] == []


def test_any_name_survives_the_way_into_the_database(store):
    names = ['"', 'a,"b', "a\nb\r\nc", "\\", '\\"', " a ", "NULL", "\ufeff", "a\0b", "😀", "x" * 1_000_000]
    files = []
    for number, name in enumerate(names):
        path = f"{name[:9]}{number}"
        symbol = Symbol(ids.symbol_id(path, name), name, name, SymbolKind.FUNCTION, path, 1, 1, 1)
        edges = [Edge(symbol.id, target, EdgeKind.CALLS, 1, 0) for target in (symbol.id, ids.open_call(name))]
        files.append(FileGraph(path, "", symbols=[symbol, symbol], edges=edges))
    view = store.publish("c0", GraphUpdate(files))
    query = "MATCH (f:File)<-[:IN_FILE]-(s:Symbol)-[:GUESS]->(n:Name) RETURN f.path, s.name, n.name"
    wanted = [[file.path, name, name] for file, name in zip(files, names, strict=True)]
    assert sorted(view.snapshot.database.rows(query)) == sorted(wanted)


def test_a_failed_build_leaves_the_published_graph(store):
    _, model = publish_first(store)

    def failing():
        yield model["a.py"]
        raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        store.publish("c0", GraphUpdate(failing()))
    assert_equal(store.open("c0"), model)
    assert list((store.folder / "building").iterdir()) == []


def test_a_commit_name_is_never_a_path(store):
    with pytest.raises(InvalidInput):
        store.publish("../outside", GraphUpdate([]))


def test_a_snapshot_that_nobody_uses_closes_its_files_at_once(tmp_path):
    store, process = GraphStore(tmp_path, "1"), psutil.Process()
    gc.disable()
    try:
        for number in range(storing.IDLE_VIEWS + 3):
            store.publish(f"c{number}", GraphUpdate([random_file(random.Random(number), "a.py")]))
        folders = {Path(file.path).parent for file in process.open_files() if file.path.startswith(str(tmp_path))}
    finally:
        gc.enable()
    assert len(folders) == storing.IDLE_VIEWS
