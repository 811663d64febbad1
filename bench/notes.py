"""What anchors add to the cost of a commit, a new branch and a query, on a generated repository.

python -m bench.notes [--anchors 100000] [--keep DIR] [--beside PYTHON]
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import msgspec
from anchorline.anchors.model import Shape, Target
from anchorline.core.code import SymbolKind
from anchorline.core.progress import silent
from anchorline.core.settings import Settings
from anchorline.memory.anchors import anchor_store
from anchorline.memory.notes import notes
from anchorline.service.context import RequestContext
from anchorline.service.home import Home
from anchorline.service.notes.notes import NoteAddRequest, NoteListRequest, note_add, note_list
from anchorline.service.requests import Where
from anchorline.service.staleness import vouching
from anchorline.service.staleness.review import review_branch

from .tools import prepared, print_table

FUNCTIONS_PER_FILE = 10
FILES_PER_COMMIT = 10
REPEATS = 9
CAUGHT_UP = 1_000
_NOTE = {"kind": "fact", "session": None, "tags": (), "version": 1, "author": "bench", "created_at": 0, "updated_at": 0}


class Project:
    """Each commit edits one function in each of some files, and so shifts the functions below it."""

    def __init__(self, folder: Path, files: int) -> None:
        self.checkout, self.files, self.commits = folder / "project", files, 0
        self.edits = [0] * files
        self.branch, self.parent, self.most = "main", "", 30
        if self.checkout.exists():
            self.edits, self.commits, self.parent = [1] * files, 1, "refs/heads/main^0"
        else:
            subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", self.checkout], check=True)
            self._import([range(files)])
        settings = Settings({"ANCHORLINE_HOME": str(folder / "home"), "ANCHORLINE_PRECISE": "false"})
        self.service = RequestContext(Home(settings))

    @property
    def where(self) -> Where:
        return Where(checkout=str(self.checkout), branch=self.branch)

    def commit(self, count: int = 1, width: int = FILES_PER_COMMIT) -> None:
        first = self.commits * FILES_PER_COMMIT
        self._import([[(first + n * width + k) % self.files for k in range(width)] for n in range(count)])

    def anchor_every_function(self) -> None:
        """The files differ only in their number, so one is captured and renumbered for the others."""
        revision, database = self.service.revision(self.where), self.service.database
        symbols = [symbol for symbol in revision.graph.symbols(_path(0)) if symbol.kind is SymbolKind.FUNCTION]
        targets = [Target(Shape.SYMBOL, symbol.path, symbol.line, qualified=symbol.qualified) for symbol in symbols]
        first = vouching.capture(self.service.home.pool, revision, targets)
        template = msgspec.json.encode(first).decode()
        blobs = revision.graph.files
        with database.write():
            for number in range(self.files):
                renumbered = template.replace(_path(0), _path(number)).replace("_000000", f"_{number:06}")
                renumbered = renumbered.replace(blobs[_path(0)].blob, blobs[_path(number)].blob)
                for code in msgspec.json.decode(renumbered, type=list[vouching.Captured]):
                    text = f"{code.version.place.name} refuses an order above its limit, or with over 30 lines"
                    row = notes.insert(database, "bench", _NOTE | {"text": text})
                    note = notes.get(database, [row])[row]
                    anchor = anchor_store.add_anchor(database, note.id, revision.repository.id)
                    vouching.vouch(database, revision, anchor, note, code, "bench")
        self.review()

    def review(self) -> float:
        """The graph is built first, so that only the work on anchors is timed."""
        place = self.service.resolve(self.where)
        revision = self.service.revision_at(place, place.head)
        return _milliseconds(lambda: review_branch(self.service.home, revision, silent))

    def _import(self, commits: list[range] | list[list[int]]) -> None:
        script = []
        for files in commits:
            self.commits += 1
            script.append(f"commit refs/heads/{self.branch}\ncommitter Bench <> {self.commits} +0000\ndata 0\n")
            script.append(f"from {self.parent}\n" if self.parent else "")
            self.parent = ""
            for number in files:
                self.edits[number] += 1
                source = _source(number, self.edits[number], self.most)
                script.append(f"M 100644 inline {_path(number)}\ndata {len(source)}\n{source}\n")
        subprocess.run(
            ["git", "-C", self.checkout, "fast-import", "--quiet"], input="".join(script).encode(), check=True
        )
        self.parent = f"refs/heads/{self.branch}^0"


def measure(anchors: int, keep: Path | None) -> dict[str, float]:
    files = max(anchors // FUNCTIONS_PER_FILE, FILES_PER_COMMIT)

    def prepare(folder: Path) -> None:
        project = Project(folder, files)
        with closing(project.service.home):
            project.anchor_every_function()

    with prepared(keep, f"anchors-{anchors}", prepare) as folder:
        project = Project(folder, files)
        with closing(project.service.home):
            return dict(_figures(project))


def _figures(project: Project) -> Iterator[tuple[str, float]]:
    service, checkout = project.service, str(project.checkout)

    def commit() -> float:
        project.commit()
        return project.review()

    def branch() -> float:
        project.branch, project.parent = f"branch{project.commits}", "refs/heads/main^0"
        edits = list(project.edits)
        taken = commit()
        project.branch, project.parent, project.edits = "main", "refs/heads/main^0", edits
        return taken

    def constant() -> float:
        project.most = 50
        project.commit(width=1)
        project.most = 30
        return project.review()

    def add() -> float:
        request = NoteAddRequest(
            checkout=checkout, text=f"Holds {time.time_ns()}", on=("work_000000_5",), author="bench"
        )
        return _milliseconds(lambda: note_add(service, request))

    def listing(stale: bool) -> Callable[[], float]:
        return lambda: _milliseconds(lambda: note_list(service, NoteListRequest(checkout=checkout, stale=stale)))

    service.revision(project.where)
    yield "A ten-file commit: 100 anchors followed, 10 changed", _median(commit)
    yield "The same, as the first commit of a new branch", _median(branch)
    yield "A commit that changes a constant which ten anchors read", _median(constant)
    yield "Saving an anchored note", _median(add)
    yield "A page of 50 notes", _median(listing(stale=False))
    yield "A page of the stale queue, with diffs", _median(listing(stale=True))
    project.commit(CAUGHT_UP, 1)
    yield f"Catching up {CAUGHT_UP:,} one-file commits", project.review()


def _path(number: int) -> str:
    return f"part{number // 100}/file{number}.py"


def _source(number: int, edits: int, most: int) -> str:
    """Return a file whose functions all read one constant, and of which all but the last call the last."""
    last = FUNCTIONS_PER_FILE - 1
    return f"MOST_{number:06} = {most}\n\n\n" + "".join(
        f"def work_{number:06}_{index}(order, limit={index}):\n"
        + "    order.touch()\n" * (edits if index == 0 else 0)
        + f"    work_{number:06}_{last}(order)\n" * (index < last)
        + f"    total = sum(line.price for line in order.lines_{number:06}[:MOST_{number:06}])\n"
        f"    if total > limit:\n        raise ValueError('over_{number:06}.{index}')\n    return total\n\n\n"
        for index in range(FUNCTIONS_PER_FILE)
    )


def _milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def _median(timed: Callable[[], float]) -> float:
    return statistics.median(timed() for _ in range(REPEATS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--anchors", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="anchor only once, and keep the stores there")
    parser.add_argument("--beside", metavar="PYTHON", help="compare with the Anchorline that this Python has")
    parser.add_argument("--json", action="store_true", help="print only the figures for that many anchors")
    options = parser.parse_args()
    most = options.anchors
    many = measure(most, options.keep)
    if options.json:
        print(json.dumps(many))
        return
    if options.beside:
        keep = ["--keep", options.keep / "beside"] if options.keep else []
        command = [options.beside, "-m", "bench.notes", "--json", "--anchors", str(most), *keep]
        label, other = "The other version", json.loads(subprocess.check_output(command))
    else:
        label, other = f"{most // 10:,} anchors", measure(most // 10, options.keep)
    rows = ([name, f"{other[name]:,.0f}", f"{many[name]:,.0f}", f"{many[name] / other[name]:.1f}"] for name in many)
    print_table(["Milliseconds", label, f"{most:,} anchors", "Ratio"], rows)


if __name__ == "__main__":
    main()
