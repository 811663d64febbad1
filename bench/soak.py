"""A watched Python repository under many clients, or under many pushes. Any error or wrong answer ends the run.

python -m bench.soak clients REPO [--clients 50] [--pushes 12] [--files 50] [--pauses 1 0]
python -m bench.soak pushes REPO [--pushes 200] [--files 10]

Each push rewrites a function at the end of some files, so the repository does not grow. The first of those files is
the same every time, and holds the code that 20 notes are on. `clients` ask while the pushes are indexed, compacted and
embedded; each waits between two requests for a random time whose mean is the pause. `pushes` asks one question of each
kind after each push.
"""

from __future__ import annotations

import argparse
import itertools
import random
import statistics
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from .footprint import disk_megabytes, memory_megabytes, sampling, summed
from .team import NAME, Team, team_on, wait_until
from .tools import print_table

_NOTES = 20
_SAMPLES = 10
_TOPICS = "retries cookies sessions templates logging caching signals routing migrations encoding headers forms".split()
_MARK = "\n\n# Rewritten by each push.\n"


class Traffic:
    def __init__(self, team: Team, files: int) -> None:
        self.team, self._files = team, files
        self._numbers = itertools.count()
        self._branch = team.developer.git("branch", "--show-current").strip()
        self._noted, *self._others = sorted(team.developer.git("ls-files", "-z", "*.py").split("\0")[:-1])
        random.Random(1).shuffle(self._others)
        self._due = itertools.cycle(self._others)
        self.push()
        for number in range(_NOTES):
            self._add_note(f"soak_rule_{number}")

    def push(self) -> float:
        """Returns the seconds until the branch answers with it."""
        developer, number = self.team.developer, next(self._numbers)
        rules = "".join(f"\n\ndef soak_rule_{rule}(rows):\n    return rows[{rule}]\n" for rule in range(_NOTES))
        for path in (self._noted, *itertools.islice(self._due, self._files - 1)):
            added = f"def soak_push_{number}(rows):\n    return soak_rule_0(rows)\n" + rules * (path == self._noted)
            file = developer.checkout / path
            file.write_bytes(file.read_bytes().partition(_MARK.encode())[0] + (_MARK + added).encode())
        developer.git("commit", "--all", f"--message=Push {number}")
        head, started = developer.git("rev-parse", "HEAD").strip(), time.perf_counter()
        developer.git("push", "--quiet")
        wait_until(lambda: self.team.branches()[self._branch] == head, 0.1)
        return time.perf_counter() - started

    def questions(self, chance: random.Random) -> dict[str, Callable[[], object]]:
        """Each gives something true if it was answered well."""
        call = self.team.client.call

        def topic() -> str:
            return " and ".join(chance.sample(_TOPICS, 2))

        def are_fresh() -> bool:
            notes = call("note_list", repo=NAME, limit=_NOTES)["notes"]
            return {anchor["state"] for note in notes for anchor in note["anchors"]} == {"fresh"}

        return {
            "callers": lambda: call("callers", repo=NAME, symbol="soak_rule_0")["callers"],
            "search": lambda: call("search", repo=NAME, query=f"where rows of {topic()} are handled")["results"],
            "recall": lambda: call("recall", repo=NAME, query=f"the rule on {topic()}")["results"],
            "note list": are_fresh,
            "note add": lambda: self._add_note(f"soak_rule_{chance.randrange(_NOTES)}"),
        }

    def _add_note(self, symbol: str) -> object:
        number = next(self._numbers)
        topics = " and ".join(_TOPICS[(number + step) % len(_TOPICS)] for step in range(3))
        return self.team.client.call("note_add", repo=NAME, text=f"Rule {number} is on {topics}.", on=[symbol])["id"]


def under_clients(traffic: Traffic, clients: int, pushes: int, pause: float) -> None:
    seconds: dict[str, list[float]] = defaultdict(list)
    is_over, team = threading.Event(), traffic.team
    snapshots, memory = _snapshots(team), []
    at_first = len(snapshots)

    def ask(seed: int) -> None:
        chance = random.Random(seed)
        questions = traffic.questions(chance)
        while not is_over.wait(chance.uniform(0, 2 * pause)):
            (kind,) = chance.choices(list(questions), [40, 20, 20, 18, 2])
            seconds[kind].append(_checked(kind, questions[kind]))

    def sample() -> None:
        snapshots.update(_snapshots(team))
        memory.append(memory_megabytes(team.server.process))

    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as threads, sampling(sample):
        asking = [threads.submit(ask, seed) for seed in range(clients)]
        try:
            lags = [traffic.push() for _ in range(pushes)]
            wait_until(lambda: not any(team.home.glob("derived/*/graphs/building/*")), 0.5)
        finally:
            is_over.set()
        for client in asking:
            client.result()
    answers, compactions = sum(map(len, seconds.values())), len(snapshots | _snapshots(team)) - at_first
    print(
        f"\n{clients} clients with pauses of {pause:g} s: {answers / (time.perf_counter() - started):.0f} answers a"
        f" second, no error, {compactions} compactions, {max(memory):,.0f} MB at most.\n"
    )
    rows = ((kind, len(times), *_percentiles(times)) for kind, times in (*sorted(seconds.items()), ("push", lags)))
    print_table(("Request", "Count", "Median ms", "p99 ms"), rows)


def under_pushes(traffic: Traffic, pushes: int) -> Iterator[tuple[object, ...]]:
    """A row for each tenth of them, with the most that was taken after any of its pushes."""
    team, questions = traffic.team, traffic.questions(random.Random(1))
    del questions["note add"]
    team.client.call("search", repo=NAME, query=_TOPICS[0], wait=True)
    server, samples, lags = team.server.process, [], []
    for number in range(1, pushes + 1):
        lags.append(traffic.push())
        for kind, question in questions.items():
            _checked(kind, question)
        counts = (summed(server, count) for count in (psutil.Process.num_fds, psutil.Process.num_threads))
        sizes = (disk_megabytes(team.home, f"derived/*/{part}") for part in ("graphs/**/*", "*.sqlite*", "*.git/**/*"))
        samples.append((memory_megabytes(server), *counts, *sizes, disk_megabytes(team.home, "*.*")))
        if number % max(pushes // _SAMPLES, 1) == 0:
            yield number, f"{statistics.median(lags):.2f}", *(f"{max(most):.0f}" for most in zip(*samples, strict=True))
            samples, lags = [], []


def _checked(kind: str, question: Callable[[], object]) -> float:
    started = time.perf_counter()
    if not question():
        sys.exit(f"An answer to {kind} is wrong.")
    return time.perf_counter() - started


def _snapshots(team: Team) -> set[Path]:
    return set(team.home.glob("derived/*/graphs/snapshots/*"))


def _percentiles(seconds: list[float]) -> Iterator[str]:
    return (f"{1000 * sorted(seconds)[int(share * len(seconds))]:,.0f}" for share in (0.5, 0.99))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("load", choices=("clients", "pushes"))
    parser.add_argument("repository", type=Path)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--pauses", type=float, nargs="+", default=[1, 0])
    parser.add_argument("--pushes", type=int)
    parser.add_argument("--files", type=int)
    args = parser.parse_args()
    with team_on(args.repository, workers=0, poll_seconds=0) as team:
        if args.load == "clients":
            traffic = Traffic(team, args.files or 50)
            for kind, question in traffic.questions(random.Random(1)).items():
                _checked(kind, question)  # The first search reads the repository.
            for pause in args.pauses:
                under_clients(traffic, args.clients, args.pushes or 12, pause)
        else:
            header = ("Pushes", "Push to answer, s", "Memory, MB", "Open files", "Threads")
            sizes = ("Graphs, MB", "Facts and search, MB", "Git, MB", "Notes and log, MB")
            print_table((*header, *sizes), under_pushes(Traffic(team, args.files or 10), args.pushes or 200))
        if "Traceback" in (log := team.home.with_suffix(".log").read_text()):
            sys.exit(f"The server logged a failure:\n{log[log.index('Traceback') :][:4000]}")


if __name__ == "__main__":
    main()
