"""How long `recall` takes in a large store, from a client of a running server. See docs/benchmarks.md.

The notes are made up and written straight into the database. Their vectors are synthetic; each question's is real.
"""

from __future__ import annotations

import argparse
import random
import re
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import psutil
from anchorline.core.settings import Settings
from anchorline.memory.db.database import Database
from anchorline.memory.notes import notes
from anchorline.memory.recall.terms import ANALYSIS, terms_of
from anchorline.search.vectors import quantize
from msgspec import msgpack

from .tools import MARK, client_of, print_table, tool_on

_QUESTIONS = 200
_NAMESPACES = 10
_DIMENSIONS = 384
_WRITTEN_AT_ONCE = 50_000
_TWO_YEARS = 730 * 86_400
# Python's own reference gives the words their frequencies. Its most common ones are in a fifth of all notes.
_WORDS = re.findall(r"[a-z]+", " ".join(topics.values()).lower())
_STATEMENTS = (
    "INSERT INTO notes (id, public_id, namespace, kind, text, version, author, created_at, updated_at)"
    " SELECT note, printf('%010d', note), namespace, 'fact', text, 1, 'bench', at, at FROM made",
    "INSERT INTO note_versions (note, version, kind, text, author, client, source, at)"
    " SELECT note, 1, 'fact', text, 'bench', '', '', at FROM made",
    "INSERT INTO note_entities SELECT name, note, name FROM made ORDER BY name",
    "INSERT INTO recall_entries (note, version, analysis, terms, model, vectors)"
    " SELECT note, 1, :analysis, terms, :model, vectors FROM made",
    "DROP TABLE made",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100_000, 1_000_000])
    header = ["Notes", "Searched", "Median", "95th", "Server CPU a question", "First answer", "Server memory"]
    print_table(header, (row for size in parser.parse_args().sizes for row in _measure(size)))


def _measure(size: int) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder, tool_on("anchorline", Path(folder), in_place=True) as tool:
        questions = _fill(Settings(tool.environment), size)
        tool.run("usage")  # Starts the server.
        client, started = client_of(tool), time.perf_counter()
        if shortfall := client.call("recall", query=questions[0])["detail"]:
            raise SystemExit(shortfall)
        first = time.perf_counter() - started
        ours = (
            one
            for one in psutil.process_iter(["environ"])
            if (one.info["environ"] or {}).get(MARK) == tool.environment[MARK]
        )
        server = max(ours, key=lambda process: process.memory_info().rss)
        for searched, namespace in (("all", ""), ("a tenth", "team-0")):
            seconds, spent = [], sum(server.cpu_times()[:2])
            for question in questions:
                started = time.perf_counter()
                client.call("recall", query=question, namespace=namespace)
                seconds.append(time.perf_counter() - started)
            cpu = (sum(server.cpu_times()[:2]) - spent) / len(questions)
            times = (statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1], cpu)
            memory = f"{server.memory_info().rss / 1e6:,.0f} MB"
            yield [f"{size:,}", searched, *(f"{one * 1000:.0f} ms" for one in times), f"{first:.1f} s", memory]


def _fill(settings: Settings, size: int) -> list[str]:
    """Each note joins two phrases, whose terms are made once. Gives questions, each of some words of one note."""
    database, dice = Database(Path(settings.home) / "notes.sqlite"), random.Random(0)
    spaces = [notes.ensure_namespace(database, f"team-{number}") for number in range(_NAMESPACES)]
    names = [f"{dice.choice(_WORDS)}_{dice.choice(_WORDS)}" for _ in range(size // 20)]
    phrases = [" ".join([*dice.choices(_WORDS, k=dice.randint(5, 20)), name]) for name in names]
    terms, questions = [terms_of(phrase) for phrase in phrases], []
    for start in range(1, size + 1, _WRITTEN_AT_ONCE):
        rows = []
        vectors = np.random.default_rng(start).standard_normal((_WRITTEN_AT_ONCE, _DIMENSIONS), np.float32)
        for note, vector in zip(range(start, size + 1), vectors, strict=False):
            one, other = dice.randrange(len(phrases)), dice.randrange(len(phrases))
            text, at = f"{phrases[one]} {phrases[other]}", time.time() - dice.random() * _TWO_YEARS
            entry = (terms[one] + terms[other], msgpack.encode([quantize(vector)]))
            rows.append((note, spaces[note % _NAMESPACES], text, at, names[one], *entry))
            if note % max(size // _QUESTIONS, 1) == 0:
                extra = dice.choice(["", "", f" in {names[one]}", " last month"])
                questions.append(f"What do we know about {' '.join(dice.sample(text.split(), 8))}{extra}?")
        with database.write() as connection:
            connection.execute("CREATE TEMP TABLE made (note, namespace, text, at, name, terms, vectors)")
            connection.executemany("INSERT INTO made VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            for statement in _STATEMENTS:
                connection.execute(statement, {"analysis": ANALYSIS, "model": settings.embedding_model})
    database.close()
    return questions


if __name__ == "__main__":
    main()
