"""Reads the annotated fixtures in indexer/languages/*/fixtures, and indexes small projects with real git.

`//- path` opens a file. A comment that ends a line says which edges start on it; see docs/adding-a-language.md.
"""

import re
from array import array
from collections import Counter, defaultdict
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from anchorline.core import ids
from anchorline.indexer.git.command import run_git
from anchorline.indexer.git.objects import GitObjects
from anchorline.indexer.pipeline import build_graph
from anchorline.indexer.source import IndexSource

LANGUAGES = Path(__file__).parents[1] / "indexer" / "languages"
FIXTURES = sorted(LANGUAGES.glob("*/fixtures/*.txt"))

ALWAYS_CHECKED = ("calls", "constructs", "guess", "inherits", "overrides", "defines")
CHECKED_WHERE_WRITTEN = ("references", "imports", "symbol")
_ANNOTATION = re.compile(rf"@({'|'.join(ALWAYS_CHECKED + CHECKED_WHERE_WRITTEN)}): ?((?:(?! @\w+:).)*)")


def fixture_name(path):
    return f"{path.parents[1].name}/{path.stem}"


def split_files(text):
    _, *pieces = re.split(r"^//- (.+)\n", text, flags=re.MULTILINE)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


def expected_facts(files):
    expected = {}
    for path, text in files.items():
        for line, written in enumerate(text.split("\n"), 1):
            for kind, names in _ANNOTATION.findall(written):
                expected[path, line, kind] = set(
                    filter(None, names.removesuffix("*/").removesuffix("-->").strip().split(", "))
                )
    return expected


def found_facts(graphs):
    spelling = _spellings([symbol for graph in graphs.values() for symbol in graph.symbols])
    found = defaultdict(set)
    for path, graph in graphs.items():
        for symbol in graph.symbols[1:]:
            found[path, symbol.line, "symbol"].add(f"{symbol.kind} {symbol.qualified}")
        for edge in graph.edges:
            name = ids.open_call_name(edge.target) or spelling[edge.target]
            found[path, edge.line, str(edge.kind) if edge.certain else "guess"].add(name)
    return found


def _spellings(symbols):
    """The qualified name, after its path if two files have it, and before `#2` for the second in one file."""
    files = Counter(qualified for qualified, _ in {(symbol.qualified, symbol.path) for symbol in symbols})
    seen = Counter()
    spellings = {}
    for symbol in symbols:
        name = f"{symbol.path}:{symbol.qualified}" if files[symbol.qualified] > 1 else symbol.qualified
        seen[name] += 1
        spellings[symbol.id] = symbol.path if symbol.id == symbol.path else name + f"#{seen[name]}" * (seen[name] > 1)
    return spellings


class SameProcess:
    """A pool that runs each task at once, which is quicker for small inputs and shows failures in place."""

    size = 1

    def submit(self, function, *arguments, seconds=None):
        future = Future()
        future.set_result(function(*arguments))
        return future


@dataclass
class Graph:
    commit: str
    files: dict

    def readers(self, keys):
        return {path for path, graph in self.files.items() if not keys.isdisjoint(array("I", graph.reads))}

    def precise_digests(self):
        return {path: graph.precise for path, graph in self.files.items() if graph.precise}

    def after(self, update, commit):
        kept = {path: graph for path, graph in self.files.items() if path not in update.removed}
        return Graph(commit, kept | {graph.path: graph for graph in update.files})


class Project:
    def __init__(self, folder, pool=None):
        self.pool = pool or SameProcess()
        run_git(folder, ["init", "--quiet", "--bare", "--template="])
        self.source = IndexSource(GitObjects(folder), folder / "facts.sqlite")

    def commit(self, files, modes=None):
        """A commit that holds exactly these files, each given as text or bytes."""
        stream = b"reset refs/heads/main\ncommit refs/heads/main\nmark :1\n"
        stream += b"committer Test <test@example.invalid> 0 +0000\ndata 0\n"
        for path, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            quoted = "".join(f"\\{byte:03o}" for byte in path.encode(errors="surrogateescape"))
            stream += f'M {(modes or {}).get(path, "100644")} inline "{quoted}"\ndata {len(data)}\n'.encode()
            stream += data + b"\n"
        importing = ("fast-import", "--quiet", "--force")
        return self.source.objects.run(*importing, stdin=stream + b"\nget-mark :1\n").decode().strip()

    def update(self, commit, previous=None):
        return build_graph(self.pool, self.source, commit, previous)

    def index(self, commit, previous=None):
        return (previous or Graph("", {})).after(self.update(commit, previous), commit)
