"""The time from a one-file push to the new answer, and how many pushed branches are indexed in a minute.

python -m bench.pushes REPO --file PATH [--workers 0 1 2] [--pushes 9] [--branches 12] [--files 50]

Each push adds to the Python file PATH a function and a caller of it. It is timed from the start of `git push` until
`callers` names that caller. For throughput, one push brings many branches, each of which edits other Python files.
Every worker, and a server without workers, parses in one process. Workers have seen the repository before.
"""

from __future__ import annotations

import argparse
import statistics
import sys
import time
from pathlib import Path

from .team import NAME, Team, team_on, wait_until
from .tools import print_table


def push_seconds(team: Team, file: str, number: int) -> float:
    git, branch = team.developer.git, team.developer.git("branch", "--show-current").strip()
    head = _commit(team, [file], f"pushed_{number}")
    started = time.perf_counter()
    git("push", "--quiet")
    wait_until(lambda: team.branches()[branch] == head, 0.05)
    callers = team.client.call("callers", repo=NAME, symbol=f"pushed_{number}")["callers"]
    if [caller["name"] for caller in callers] != [f"use_pushed_{number}"]:
        sys.exit(f"The answer is wrong: {callers}")
    return time.perf_counter() - started


def branches_a_minute(team: Team, series: str, branches: int, files: int) -> float:
    git, heads = team.developer.git, {}
    paths = git("ls-files", "-z", "*.py").split("\0")[:-1]
    for number in range(branches):
        name = f"{series}_{number}"
        git("switch", "--quiet", "--create", name)
        heads[name] = _commit(team, paths[number :: max(len(paths) // files, 1)][:files], name)
        git("switch", "--quiet", "-")
    started = time.perf_counter()
    git("push", "--quiet", "origin", *heads)
    wait_until(lambda: heads.items() <= team.branches().items(), 0.25)
    return 60 * branches / (time.perf_counter() - started)


def _processor_seconds(team: Team) -> tuple[float, float]:
    wait_until(team.is_idle, 0.1)
    return team.server.processor_seconds(), sum(worker.processor_seconds() for worker in team.workers)


def _each(before: tuple[float, float], after: tuple[float, float], count: int) -> str:
    return " + ".join(f"{(late - early) / count:.2f}" for early, late in zip(before, after, strict=True))


def _commit(team: Team, paths: list[str], name: str) -> str:
    for path in paths:
        with (team.developer.checkout / path).open("a") as source:
            source.write(f"\n\ndef {name}():\n    pass\n\n\ndef use_{name}():\n    {name}()\n")
    team.developer.git("commit", "--all", f"--message={name}")
    return team.developer.git("rev-parse", "HEAD").strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--file", required=True)
    parser.add_argument("--workers", type=int, nargs="+", default=[0, 1, 2])
    for option, default in (("--pushes", 9), ("--branches", 12), ("--files", 50)):
        parser.add_argument(option, type=int, default=default)
    args = parser.parse_args()

    def row(workers: int) -> list[object]:
        with team_on(args.repository, workers, poll_seconds=0, processes=1) as team:
            branches_a_minute(team, "warm", 2 * max(workers, 1), 1)
            start = _processor_seconds(team)
            seconds = [push_seconds(team, args.file, number) for number in range(args.pushes)]
            middle = _processor_seconds(team)
            rate = branches_a_minute(team, "timed", args.branches, args.files)
            end = _processor_seconds(team)
        return [
            workers or "none",
            f"{statistics.median(seconds):.2f} ({max(seconds):.2f})",
            _each(start, middle, args.pushes),
            f"{rate:.0f}",
            _each(middle, end, args.branches),
        ]

    cost = "CPU s each, server + workers"
    header = ("Workers", "Push to answer, median (slowest) s", cost, "Branches a minute", cost)
    print_table(header, map(row, args.workers))


if __name__ == "__main__":
    main()
