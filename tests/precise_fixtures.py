"""Runs the real precise passes on small projects, in the test's own process."""

import json

from anchorline.indexer.pipeline import merge_precise
from anchorline.indexer.precise.passes import run_passes
from anchorline.indexer.precise.records import PreciseJob
from language_fixtures import Project


class PreciseProject(Project):
    """`checkout` holds only what a test writes there: a compile database and generated headers."""

    def __init__(self, folder):
        (folder / "mirror").mkdir(parents=True)
        super().__init__(folder / "mirror")
        self.folder = folder
        self.checkout = folder / "checkout"

    def write(self, path, content):
        file = self.checkout / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def configure(self, *commands, root="/home/ci/shop", path="build/compile_commands.json"):
        return self.write(path, database(*commands, root=root))

    def job(self, graph):
        indexed = frozenset(path for path, file in graph.files.items() if not file.skipped)
        return PreciseJob(self.source.objects, graph.commit, indexed, self.folder / "precise", self.checkout)

    def fast(self, files, previous=None):
        return self.index(self.commit(files), previous)

    def precise(self, graph, pool=None):
        """Keeps what the passes said in `outcome`."""
        self.outcome = run_passes(pool or self.pool, self.job(graph))
        return graph.after(merge_precise(self.pool, self.source, graph, self.outcome.files), graph.commit)

    @property
    def problems(self):
        return {problem.path: problem.reason for problem in self.outcome.problems}


def database(*commands, root="/home/ci/shop"):
    """Each command runs in the root's build folder, and ends with its source file."""
    return json.dumps([{"directory": f"{root}/build", "command": one, "file": one.split()[-1]} for one in commands])


def calls(graph, path, source="precise"):
    """The certain calls that one pass found in a file, as `LINE -> PATH:LINE NAME`."""
    symbols = {symbol.id: symbol for file in graph.files.values() for symbol in file.symbols}
    edges = [edge for edge in graph.files[path].edges if edge.kind == "calls" and edge.certain]
    pairs = [(edge, symbols[edge.target]) for edge in edges if edge.source == source]
    return {f"{edge.line} -> {target.path}:{target.line} {target.qualified}" for edge, target in pairs}
