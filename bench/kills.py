"""Kills the server, a worker or Redis at random moments, while commits are pushed, notes written and the index read.

python -m bench.kills [--kills 50] [--seed 1]

Every commit renames the caller in each of many files, so an answer that mixed two commits would show it. Half of the
kills take the process's children too. Redis saves nothing. The victim is started again, with no other help.
"""

from __future__ import annotations

import argparse
import itertools
import os
import random
import statistics
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from anchorline.core.errors import Unavailable

from .team import NAME, Team, team_on, wait_until
from .tools import Tool, print_table

_FILES = 60


class Load:
    """Only `Unavailable` is excused. Any other error of a reader or a writer ends the run."""

    def __init__(self, team: Team) -> None:
        self._team = team
        self._generations = {team.developer.git("rev-parse", "HEAD").strip(): 0}
        self._notes = itertools.count()
        self.pushed = self.seen = self.answers = self.torn = self.backward = 0
        self.acknowledged: set[str] = set()

    def push(self) -> None:
        developer = self._team.developer
        self._generations[_commit(developer, self.pushed + 1)] = self.pushed + 1
        developer.git("push", "--quiet")
        self.pushed += 1

    def write(self) -> None:
        text = f"Rule {next(self._notes)} of summing."
        self._team.client.call("note_add", repo=NAME, text=text, on=["tally"])
        self.acknowledged.add(text)

    def read(self) -> None:
        answer = self._team.client.call("callers", repo=NAME, symbol="tally", limit=0)
        generation = self._generations[answer["basis"]["commit"]]
        self.answers += 1
        self.torn += [caller["name"] for caller in answer["callers"]] != [f"close_{generation}"] * _FILES
        self.backward += generation < self.seen
        self.seen = generation


def _commit(developer: Tool, generation: int) -> str:
    for number in range(_FILES):
        source = f"from sums import tally\n\n\ndef close_{generation}(rows):\n    return tally(rows[{number}:])\n"
        (developer.checkout / f"till_{number}.py").write_text(source)
    developer.git("add", "--all")
    developer.git("commit", "--message=Rename")
    return developer.git("rev-parse", "HEAD").strip()


def _repeat(action: Callable[[], None], pause: float, done: threading.Event) -> None:
    while not done.wait(pause):
        with suppress(Unavailable):
            action()


def kill_under_load(team: Team, load: Load, kills: int, chance: random.Random) -> dict[str, list[float]]:
    """For each kind of victim, the seconds from its restart until a commit pushed after that was answered from."""
    victims = {"server": [team.server], "worker": team.workers, "Redis": list(filter(None, [team.redis]))}
    recoveries, done = defaultdict(list), threading.Event()
    with ThreadPoolExecutor() as threads:
        pauses = ((load.push, 0.5), (load.write, 0.1), (load.read, 0.05))
        running = [threads.submit(_repeat, action, pause, done) for action, pause in pauses]
        try:
            for _ in range(kills):
                time.sleep(chance.uniform(0, 2))
                victim = chance.choice(victims[kind := chance.choice(list(victims))])
                victim.kill(with_children=chance.random() < 0.5)
                time.sleep(chance.uniform(0, 1))
                victim.start()
                wanted = load.pushed + 1
                caught_up = wait_until(lambda n=wanted: load.seen >= n or any(one.done() for one in running))
                recoveries[kind].append(caught_up)
                if any(one.done() for one in running):
                    break
        finally:
            done.set()
    for one in running:
        one.result()
    return recoveries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        start = Tool("git", Path(folder), dict(os.environ))
        start.git("init", "--initial-branch=main")
        Path(folder, "sums.py").write_text("def tally(rows):\n    return sum(rows)\n")
        _commit(start, 0)
        with team_on(Path(folder), workers=2, poll_seconds=60, processes=1) as team:
            load = Load(team)
            recoveries = kill_under_load(team, load, args.kills, random.Random(args.seed))
            wait_until(lambda: load.read() or load.seen == load.pushed)
            notes = team.client.call("note_list", repo=NAME, limit=0)["notes"]
    kept = {note["text"] for note in notes if [anchor["state"] for anchor in note["anchors"]] == ["fresh"]}
    lost = len(load.acknowledged - kept)
    rows = (
        (kind, len(times), f"{statistics.median(times):.1f}", f"{max(times):.1f}") for kind, times in recoveries.items()
    )
    print_table(("Killed", "Times", "Caught up, median (s)", "Slowest (s)"), rows)
    print()
    header = ("Pushes", "Notes acknowledged", "Lost", "Answers", "Mixed or partial", "Older than the one before")
    print_table(header, [(load.pushed, len(load.acknowledged), lost, load.answers, load.torn, load.backward)])
    sys.exit(bool(lost or load.torn or load.backward))


if __name__ == "__main__":
    main()
