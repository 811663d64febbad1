"""Times saving a note in a large store, through the SDK and a real server, beside a bare SQLite commit."""

from __future__ import annotations

import argparse
import itertools
import json
import random
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from anchorline.core.settings import Settings
from anchorline.search.vectors import quantize
from msgspec import msgpack

from .tools import Tool, client_of, prepared, print_table, tool_on

_SYLLABLES = "ba ce di fo gu ha ke li mo nu pa re si to vu wa xe yi zo".split()
_WORDS = ["".join(syllables) for syllables in itertools.product(_SYLLABLES, repeat=3)]
_FUNCTIONS = 200
_CLIENTS = 20
_DIMENSIONS = 384
_NAMESPACE = "project"


class Sentences:
    """Made-up words, as unevenly frequent as real ones."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)

    def word(self) -> str:
        return _WORDS[int(len(_WORDS) ** self._random.random()) - 1]

    def sentence(self) -> str:
        rest = " ".join(self.word() for _ in range(self._random.randint(6, 25)))
        return f"{self.word().title()} uses {self.word().title()} for the {rest} at {self._random.randint(1, 999)} ms."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=100_000, help="how many are in the store beforehand")
    parser.add_argument("--saves", type=int, default=1_000, help="how many of each sort are timed")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="import only once, and keep the store there")
    options = parser.parse_args()
    with prepared(options.keep, f"saving-{options.notes}", partial(_import, options.notes)) as store:
        subprocess.run(["git", "init", "--quiet", project := store / _NAMESPACE], check=True)
        with tool_on("anchorline", project, in_place=True) as tool:
            tool.environment["ANCHORLINE_HOME"] = str(store / "home")
            _add_vectors(store / "home", Settings(tool.environment).embedding_model)
            _add_code(tool)
            print(client_of(tool).recall("first")["detail"], file=sys.stderr)  # Loads the index and the model.
            print_table(["Save", "Median ms", "p99 ms", "Median / bare commit"], _rows(tool, store, options.saves))


def _import(notes: int, store: Path) -> None:
    sentences, file = Sentences(1), store / "notes.jsonl"
    file.write_text("".join(json.dumps({"text": sentences.sentence()}) + "\n" for _ in range(notes)))
    with tool_on("anchorline", store, in_place=True) as tool:
        tool.environment.update(ANCHORLINE_HOME=str(store / "home"), ANCHORLINE_EMBEDDING_MODEL="none")
        start = time.perf_counter()
        tool.run("import", file, "--namespace", _NAMESPACE)
        print(f"Imported {notes:,} notes without a model in {time.perf_counter() - start:.0f} s.\n", flush=True)


def _add_vectors(home: Path, model: str) -> None:
    """Synthetic ones, as if the model had caught up with the import."""
    dice = np.random.default_rng(0)
    with closing(sqlite3.connect(home / "notes.sqlite")) as database, database:
        database.create_function("made_up", 0, lambda: msgpack.encode([quantize(dice.standard_normal(_DIMENSIONS))]))
        database.execute("UPDATE recall_entries SET model = ?1, vectors = made_up() WHERE model != ?1", (model,))


def _add_code(tool: Tool) -> None:
    for number in range(_FUNCTIONS // 10):
        functions = (f"def work_{n}(load):\n    return load * {n}\n" for n in range(number * 10, number * 10 + 10))
        (tool.checkout / f"part_{number}.py").write_text("\n\n".join(functions))
    tool.git("add", "--all")
    tool.git("commit", "--quiet", "--message", "Start")
    tool.run("index", "--no-precise")
    tool.run("search", "--wait", "work")


def _rows(tool: Tool, store: Path, saves: int) -> list[list[str]]:
    client, sentences = client_of(tool), Sentences(2)
    new = [sentences.sentence() for _ in range(saves)]
    bare = sqlite3.connect(store / "bare.sqlite", isolation_level=None)
    bare.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE notes (text)")

    def crowd(number: int) -> list[float]:
        own, said = client_of(tool), Sentences(100 + number)
        return _timed(lambda _: own.note_add(said.sentence()), saves // _CLIENTS)

    sorts: dict[str, Callable[[int], object]] = {
        "A bare SQLite commit": lambda n: bare.execute("INSERT INTO notes VALUES (?)", (new[n],)),
        "A new note": lambda n: client.note_add(new[n]),
        "A duplicate": lambda n: client.note_add(new[n]),
        "A conflict": lambda n: client.note_add(new[n].removesuffix(" ms.") + "0 ms."),
        "A new value for a key": lambda n: client.note_add(sentences.sentence(), key=f"key {n % 10}"),
        "A note on a symbol": lambda n: client.note_add(sentences.sentence(), on=[f"work_{n % _FUNCTIONS}"]),
    }
    taken = {name: _timed(save, saves) for name, save in sorts.items()}
    with ThreadPoolExecutor(_CLIENTS) as threads:
        taken[f"{_CLIENTS} clients without a pause"] = [ms for own in threads.map(crowd, range(_CLIENTS)) for ms in own]
    row = partial(_row, statistics.median(taken["A bare SQLite commit"]))
    return [row(name, times) for name, times in taken.items()]


def _timed(save: Callable[[int], object], times: int) -> list[float]:
    taken = []
    for number in range(times):
        start = time.perf_counter()
        save(number)
        taken.append(1_000 * (time.perf_counter() - start))
    return taken


def _row(floor: float, name: str, times: list[float]) -> list[str]:
    median, slow = statistics.median(times), statistics.quantiles(times, n=100, method="inclusive")[-1]
    return [name, f"{median:.1f}", f"{slow:.1f}", f"{median / floor:.1f}"]


if __name__ == "__main__":
    main()
