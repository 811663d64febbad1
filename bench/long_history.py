"""Whether everyday commands cost more in a repository with a long history.

python -m bench.long_history [--commits 318000] [--keep FOLDER]

Two made-up repositories hold the same 100 files. One has 1,000 commits and the other --commits, every tenth a merge.
The figures are CPU seconds of the server with its children, git included, so they hold on a busy machine too.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from .team import NAME, Team, team_on, wait_until
from .tools import print_table

_FILES = 100
_SHORT = 1_000


def make_history(folder: Path, commits: int) -> None:
    subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", folder], check=True)
    with subprocess.Popen(["git", "-C", folder, "fast-import", "--quiet"], stdin=subprocess.PIPE, text=True) as git:
        assert git.stdin
        git.stdin.writelines(_stream(commits))


def _stream(commits: int) -> Iterator[str]:
    for number in range(1, commits + 1):
        when = 1_000_000_000 + 1_000 * number
        yield f"commit refs/heads/main\nmark :{number}\ncommitter Bench <bench@example.invalid> {when} +0000\ndata 0\n"
        yield f"merge :{number - 5}\n" * (number % 10 == 0)
        source = _source(number % _FILES, number)
        yield f"M 644 inline {_path(number % _FILES)}\ndata {len(source)}\n{source}\n"


def _path(file: int) -> str:
    return f"part_{file % 10}/till_{file}.py"


def _source(file: int, rate: int) -> str:
    return f"def total_{file}(rows):\n    return sum(rows) * {rate}\n"


def _steps(team: Team) -> Iterator[tuple[str, Callable[[], object]]]:
    git, checkout, call = team.developer.git, team.developer.checkout, team.client.call

    def commit() -> str:
        (checkout / _path(1)).write_text(_source(1, time.time_ns()))
        git("commit", "--all", "--message=Change the rate")
        return git("rev-parse", "HEAD").strip()

    def push() -> None:
        head = commit()
        git("push", "--quiet")
        wait_until(lambda: team.branches()["main"] == head, 0.2)

    def listed(state: str) -> None:
        if state not in {
            anchor["state"] for note in call("note_list", repo=NAME)["notes"] for anchor in note["anchors"]
        }:
            sys.exit(f"No note is {state}.")

    # With no remote, the checkout counts as another repository, which the server has never seen.
    local = checkout.with_name("local")
    git("clone", "--quiet", checkout, local)
    git("-C", local, "remote", "remove", "origin")
    yield "First `index` of a checkout", lambda: call("index", checkout=str(local))
    yield "`note add`", lambda: call("note_add", repo=NAME, text="Rows are in cents.", on=["total_1"])
    yield "A push that changes the note's code", push
    yield "`note list`", lambda: listed("changed")


def measure(repository: Path) -> Iterator[tuple[str, float]]:
    with team_on(repository, workers=0, poll_seconds=0, processes=1) as team:
        spent = team.server.processor_seconds()
        yield "Server start, `repo add` and its first index", spent
        for step, action in _steps(team):
            spent = team.server.processor_seconds()
            action()
            wait_until(team.is_idle, 0.2)
            yield step, team.server.processor_seconds() - spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--commits", type=int, default=318_000)
    parser.add_argument("--keep", type=Path, help="where the repositories are kept for the next run")
    args = parser.parse_args()
    columns = []
    with tempfile.TemporaryDirectory() as scratch:
        for commits in (_SHORT, args.commits):
            repository = (args.keep or Path(scratch)).resolve() / f"{commits}.git"
            if not repository.exists():
                make_history(repository, commits)
            columns.append(dict(measure(repository)))
    rows = ((step, *(f"{column[step]:.2f}" for column in columns)) for step in columns[0])
    print_table(("CPU seconds", f"{_SHORT:,} commits", f"{args.commits:,} commits"), rows)


if __name__ == "__main__":
    main()
