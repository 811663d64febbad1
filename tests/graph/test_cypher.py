"""`cypher` sees the graph that other questions see, and nothing outside it."""

import random
import re
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from anchorline.core import ids, limits
from anchorline.core.code import Edge, EdgeKind, FileGraph, GraphUpdate, Pass, Symbol, SymbolKind
from anchorline.core.errors import InvalidInput, LimitExceeded
from anchorline.graph.cypher import databases
from anchorline.graph.cypher.databases import database_of
from anchorline.graph.cypher.runner import run_query
from anchorline.graph.queries.calls import certain_calls
from anchorline.graph.queries.symbols import canonical
from anchorline.graph.queries.uses import ANY_USE, CALLING, DOUBT, SURE, uses_of
from anchorline.graph.store import database, graph_store
from anchorline.graph.store.graph_store import GraphStore
from anchorline.service.code import cypher

PAGE = Path(__file__).parents[2] / "docs/cypher.md"
PATHS = ["a.c", "b.c", "c.c", 'it\'s, "odd".c', "価格/d.c", "e.c"]
HEADER = "f.h"
NAMES = ["load", "save", "Löwe"]
EDGES = """MATCH (a:Symbol)-[e]->(b) WHERE label(e) <> 'IN_FILE'
    RETURN label(e), e.kind, a.path, a.name, e.line, e.col, e.precise, label(b), b.path, b.name"""
CALLS = "MATCH (a)-[e:CALLS]->(b) RETURN a.path, e.line, b.name, b.path, b.line"
SHOP = {
    "till.py": """import cart

class Store:
    def save(self): ...

class Disk(Store):
    def save(self): ...

def total(prices):
    return sum(prices)

def pay(store: Store, printer):
    store.save()
    printer.show()
    return total([])

def forgotten(): ...

def show(): ...
""",
    "cart.py": "from till import pay, total\n\ndef checkout():\n    return total([1])\n",
    "tests/test_cart.py": "from cart import checkout\n\ndef test_checkout():\n    checkout()\n",
}


def random_file(rng, path, targets=PATHS):
    """A header holds only declarations, which a file that can use it may define."""
    symbols = [Symbol(path, path, path, SymbolKind.FILE, path, 1, 1, 99)]
    edges = []
    for line, name in enumerate(NAMES, 1):
        about = (ids.symbol_id(path, name), name, name, SymbolKind.FUNCTION, path, line, line, line)
        symbols.append(Symbol(*about, declaration=path == HEADER))
        if HEADER in targets and path != HEADER and rng.random() < 0.25:
            edges.append(Edge(symbols[-1].id, ids.symbol_id(HEADER, name), EdgeKind.DEFINES, line, 0))
    for line in range(rng.choice((5, 30))):
        kind = rng.choice([*sorted(ANY_USE), EdgeKind.CALLS, EdgeKind.CALLS])
        target, certain = ids.symbol_id(rng.choice(targets), rng.choice(NAMES)), rng.random() < 0.7
        if rng.random() < 0.15:
            kind, target, certain = EdgeKind.CALLS, ids.open_call(rng.choice(NAMES)), False
        site = line, rng.randrange(9)
        edges.append(Edge(rng.choice(symbols).id, target, kind, *site, certain, rng.choice(list(Pass))))
    return FileGraph(path, f"{rng.getrandbits(64):x}", "c", symbols=symbols, edges=edges)


def expected_edges(view):
    for file in view.file_graphs():
        for edge in file.edges:
            label = [edge.kind.name, None] if edge.certain else ["GUESS", edge.kind]
            site = [file.path, view.symbol(edge.origin).name, edge.line, edge.column + 1, edge.source is Pass.PRECISE]
            if name := ids.open_call_name(edge.target):
                yield *label, *site, "Name", None, name
            elif target := view.symbol(edge.target):
                target = target if edge.kind is EdgeKind.DEFINES else canonical(view, target)
                yield *label, *site, "Symbol", target.path, target.name


@pytest.mark.parametrize("seed", range(1))
def test_a_query_sees_exactly_the_edges_that_questions_see(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(graph_store, "OVERLAY_RECORDS", 10)
    if seed:
        monkeypatch.setattr(database, "_LARGE_LOAD", 0)
    rng, store = random.Random(seed), GraphStore(tmp_path, "1")
    view = store.publish("c0", GraphUpdate([random_file(rng, path) for path in PATHS]))
    assert database_of(store, view).parent.name == "snapshots"
    plain, targets = view, [*PATHS, HEADER, HEADER]
    changed = [random_file(rng, path, targets) for path in (HEADER, *PATHS[:3])]
    stacked = store.publish("c1", GraphUpdate(changed, [PATHS[3]]), plain)
    monkeypatch.undo()
    for step in range(2, 6):
        removed, changed = rng.sample(PATHS, 2)
        update = GraphUpdate([random_file(rng, changed, targets)], [removed] if step == 4 else [])
        view = store.publish(f"c{step}", update, view if step > 2 else stacked)
    overlaid = view
    assert graph_store.snapshot_count(stacked.layers) == 2 and len(overlaid.layers) == 6
    whole = store.publish("whole", GraphUpdate(list(view.file_graphs())))
    for view in (plain, stacked, overlaid, whole):
        folder = database_of(store, view)
        rows = [tuple(row) for row in run_query(folder, EDGES)[1]]
        assert Counter(rows) == Counter(expected_edges(view))
        calls = {(row[2], row[4], *row[8:]) for row in rows if row[0] in ("CALLS", "CONSTRUCTS")}
        assert calls == {(path, edge.line, callee.path, callee.name) for path, edge, callee in certain_calls(view)}
        symbols = [symbol for path in view.files for symbol in view.symbols(path)]
        for symbol in (symbol for symbol in symbols if not symbol.declaration):
            sure = [use.edge for use in uses_of(view, symbol, CALLING).uses if DOUBT[use.via] == SURE]
            found = {call[:2] for call in calls if call[2:] == (symbol.path, symbol.name)}
            assert found == {(edge.path, edge.line) for edge in sure}
        held = run_query(folder, "MATCH (s:Symbol) OPTIONAL MATCH (s)-[:IN_FILE]->(f) RETURN f.path, s.name, s.line")[1]
        assert sorted(held) == sorted([symbol.path, symbol.name, symbol.line] for symbol in symbols)


def test_a_merged_database_is_reused_checked_bounded_and_collected(tmp_path, monkeypatch):
    rng, store = random.Random(0), GraphStore(tmp_path, "1")
    base = store.publish("c0", GraphUpdate([random_file(rng, path) for path in PATHS]))
    views = [store.publish(f"c{number}", GraphUpdate([], [PATHS[number]]), base) for number in (1, 2, 3)]
    folder = database_of(store, views[0])
    stored = folder / "graph.kuzu"
    written = stored.stat().st_mtime_ns
    assert database_of(store, views[0]) == folder and stored.stat().st_mtime_ns == written
    stored.write_bytes(b"torn")
    assert run_query(database_of(store, views[0]), "MATCH (f:File) RETURN count(*)")[1] == [[len(PATHS) - 1]]
    monkeypatch.setattr(databases, "MERGED_KEPT", 2)
    newer = [databases.merge(store.folder, "1", view.commit) for view in views[1:]]
    assert set(folder.parent.iterdir()) == set(newer)
    store.collect(["c0", "c3"])
    assert list(folder.parent.iterdir()) == newer[1:]


def test_it_follows_branches_revisions_and_uncommitted_edits(make_repo, call):
    header = {"oven.h": "void heat(void);\n", "oven.c": '#include "oven.h"\nvoid heat(void) {}\n'}
    shop = make_repo(files=SHOP | header | {"bake.c": '#include "oven.h"\nvoid bake(void) { heat(); }\n'})
    first = shop.head
    shop.git("branch", "old")
    shop.commit({"refund.py": "from till import total\n\ndef refund():\n    total([])\n"})
    shop.write({"cart.py": "from till import pay\n\ndef checkout():\n    pay(None, None)\n"})
    seen = []
    for where in ({"at": first}, {"branch": "old"}, {"committed": True}, {}):
        exported = call("export_calls", shop, **where)
        fields = ("caller_path", "line", "callee_name", "callee_path", "callee_line")
        seen.append(sorted(call("cypher", shop, query=CALLS, **where)["rows"]))
        assert seen[-1] == sorted([row[field] for field in fields] for row in exported)
        assert ["bake.c", 2, "heat", "oven.c", 2] in seen[-1]
    assert seen[0] == seen[1] != seen[2] != seen[3]


@pytest.mark.parametrize("edits", [{}, {"late.py": "def late(): ...\n"}], ids=["in place", "merged"])
def test_a_graph_that_is_collected_before_the_query_opens_it_is_built_again(make_repo, call, monkeypatch, edits):
    shop = make_repo(files=SHOP)
    shop.write(edits)

    def collected_first(store, view, progress):
        monkeypatch.setattr(cypher, "database_of", database_of)
        store.collect([])
        return database_of(store, view, progress)

    monkeypatch.setattr(cypher, "database_of", collected_first)
    assert call("cypher", shop, query="MATCH (f:File) RETURN count(*)")["rows"] == [[len(SHOP) + len(edits)]]


def test_the_documented_queries(make_repo, call):
    shop = make_repo(files=SHOP)
    queries = re.findall(r"```cypher\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    assert [call("cypher", shop, query=query)["rows"] for query in queries] == [
        [["checkout", "cart.py", 1], ["total", "till.py", 1]],
        [["forgotten", "till.py", 17]],
        [["Disk.save", "pay", "till.py", 13]],
        [["cart.py", "till.py"]],
        [["test_checkout", "tests/test_cart.py", 2]],
    ]


def test_the_command(make_repo, cli):
    shop = make_repo(files=SHOP)
    query = "MATCH (s:Symbol {name: 'total'}) RETURN s.path, '\x1b[2J\nx' AS `\x1b]0;`, [s.line, NULL] AS lines"
    answer = cli(shop, "cypher", query, "--json").json
    assert answer["columns"] == ["s.path", "\x1b]0;", "lines"]
    assert answer["rows"] == [["till.py", "\x1b[2J\nx", [9, None]]]
    lines = cli(shop, "cypher", query).out.splitlines()
    assert [line.split() for line in lines] == [
        ["s.path", "\\x1b]0;", "lines"],
        ["till.py", "\\x1b[2J", "x", "[9,", "null]"],
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The folder of a database in which `a.c` calls itself."""
    store = GraphStore(tmp_path_factory.mktemp("graphs"), "1")
    symbol = Symbol("a.c", "a.c", "a.c", SymbolKind.FILE, "a.c", 1, 1, 9)
    file = FileGraph("a.c", "", "c", symbols=[symbol], edges=[Edge("a.c", "a.c", EdgeKind.CALLS, 3, 4)])
    return database_of(store, store.publish("c0", GraphUpdate([file])))


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


@pytest.mark.parametrize(
    "query",
    [
        "LOAD FROM '{folder}/secret.csv' RETURN *",
        "MATCH (s) WITH s lOaD/* */WITH HEADERS (a STRING)//\nFROM '{folder}/secret.csv' RETURN a",
        "UNWIND ['\\\\', \"'\"] AS `'` LOAD FROM '{folder}/secret.csv' RETURN * // '",
        "RETURN 1 AS a /* **/ ' */ UNION WITH 1 AS b LIMIT 1LOAD FROM '{folder}/secret.csv' RETURN 1 // '",
        "MATCH (s) CALL read_csv_serial('{folder}/secret.csv') RETURN *",
        "CALL home_directory = '{folder}'",
        "COPY (RETURN 1) TO '{folder}/out.csv'",
        "RETURN 1; COPY (RETURN 1) TO '{folder}/out.csv'",
        "PROFILE COPY Name FROM '{folder}/secret.csv'",
        "EXPORT DATABASE '{folder}/out'",
        "IMPORT DATABASE '{folder}'",
        "ATTACH '{folder}/other' AS other (dbtype kuzu)",
        "INSTALL json FROM '{url}'",
        "LOAD EXTENSION '{folder}/secret.csv'",
        "MATCH (s:Symbol) SET s.name = 'x'",
        "MATCH (s:Symbol) DETACH DELETE s",
        "DROP TABLE CALLS",
    ],
)
def test_only_reading_the_graph_is_let_through(folder, tmp_path, listener, query):
    (tmp_path / "secret.csv").write_text("hush\n")
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    with pytest.raises(InvalidInput, match=r"is not allowed|one query at a time"):
        run_query(folder, query.format(folder=tmp_path, url=url))
    assert [path.name for path in tmp_path.iterdir()] == ["secret.csv"]
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_the_process_could_reach_no_file_or_socket_even_past_the_parser(folder, tmp_path):
    (tmp_path / "secret.csv").write_text("hush\n")
    script = f"""
import socket
from pathlib import Path
from anchorline.graph.cypher.child import open_confined
connection = open_confined(Path({str(folder)!r}), 1 << 30)
for attempt in (
    lambda: connection.execute("LOAD FROM '{tmp_path}/secret.csv' RETURN *"),
    lambda: connection.execute("COPY (RETURN 1) TO '{tmp_path}/out.csv'"),
    socket.socket,
):
    try:
        attempt()
    except (OSError, RuntimeError) as error:
        print("Too many open files" in str(error))
"""
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["True"] * 3, done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["secret.csv"]


def test_refused_words_are_fine_in_strings_comments_and_names(folder):
    query = """/* COPY; */ MATCH (load)-[call:CALLS]->() // LOAD FROM 'x'
        RETURN call.line AS `load from`, 'it\\'s; CALL $x' AS import, load.name;"""
    assert run_query(folder, query) == (["load from", "import", "load.name"], [[3, "it's; CALL $x", "a.c"]])


def test_values_come_out_as_json(folder):
    node = {"label": "Symbol", "name": "a.c", "qualified": "a.c", "kind": "file", "path": "a.c", "line": 1}
    node |= {"end_line": 9, "declaration": False}
    edge = {"label": "CALLS", "line": 3, "col": 5, "precise": False}
    values = {
        "a": node,
        "e": edge,
        "p": {"nodes": [node, node], "relationships": [edge]},
        "[0.0 / 0.0, -1.0 / 0.0, 0.5]": ["NaN", "-Infinity", 0.5],
        "date('2020-01-31')": "2020-01-31",
        "timestamp('2020-01-31 10:00:00')": "2020-01-31T10:00:00",
        "CAST('2020-01-31 10:00:00+02' AS TIMESTAMP_TZ)": "2020-01-31T08:00:00Z",
        "interval('1 day 2 seconds')": "P1DT2S",
        "BLOB('\\\\xFF')": "/w==",
        f"CAST('{2**100 + 1}' AS INT128)": 2**100 + 1,
        "CAST(1.25 AS DECIMAL(5, 2))": 1.25,
        "CAST('1234567890123456789.123456789' AS DECIMAL(38, 9))": "1234567890123456789.123456789",
        "uuid('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11')": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        "map([1], [{x: [NULL]}])": {"1": {"x": [None]}},
    }
    _, rows = run_query(folder, f"MATCH p = (a)-[e:CALLS]->(b) RETURN {', '.join(values)}")
    assert rows == [list(values.values())]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("MATCH (a)\nWHERE (a RETURN a", "The query is not valid Cypher at line 2, column 10, at 'RETURN a'."),
        ("", "The query is not valid Cypher at line 1, column 1, where it ends."),
        (
            "MATCH (a {name: $name}) RETURN a",
            "The query is not valid Cypher at line 1, column 17, at '$name}) RETURN a'.",
        ),
        ("MATCH (a:Symbl) RETURN a", "The query failed: Table Symbl does not exist."),
        ("RETURN lower(1, 2)", "The query failed: Function LOWER did not receive correct arguments."),
    ],
)
def test_an_error_is_one_sentence(folder, query, message):
    with pytest.raises(InvalidInput) as raised:
        run_query(folder, query)
    assert raised.value.message == message


@pytest.mark.parametrize(
    ("limit", "value", "query", "message"),
    [
        ("CYPHER_ROWS", 10, "UNWIND range(0, 10) AS n RETURN n", "more than 10 rows"),
        ("CYPHER_ANSWER_BYTES", limits.MIB, "UNWIND range(1, 11) AS n RETURN repeat('x', 100000)", "than 1 MiB"),
        ("CYPHER_MEMORY_BYTES", 512 * limits.MIB, "RETURN size(range(1, 1000000000))", "512 MiB"),
        (
            "CYPHER_SECONDS",
            2,
            "UNWIND range(1, 1000000) AS a UNWIND range(a, 1000000) AS b RETURN max(a * b % 7)",
            "2 seconds",
        ),
    ],
)
def test_a_query_past_a_limit_is_refused(folder, monkeypatch, limit, value, query, message):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(LimitExceeded, match=message):
        run_query(folder, query)


def test_a_crash_stays_in_the_child(folder):
    with pytest.raises(InvalidInput, match="crashed"):
        run_query(folder, "RETURN date('99999-01-01')")
