"""The cost of a question about a library, and of a push to it, with one user and with many.

python -m bench.crossing [--users 1 100] [--files 20] [--calls 3] [--questions 200] [--pushes 5]

Each size gets a server of its own, with a generated Python library and that many repositories which depend on it. Each
of their files calls the functions that are asked about. Times are medians as a client sees them. A push is `index`
after a commit that edits one function's body, and its CPU time includes all background work that follows.
"""

from __future__ import annotations

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from .tools import MARK, Tool, client_of, print_table, tool_on

_LIBRARY_FUNCTIONS = 200
_CALLED = tuple(f"common_{number}" for number in range(11))
_MIB = 2**20


def measure(users: int, options: argparse.Namespace, scratch: Path) -> list[str]:
    library = _create(scratch / "library", _library_files(0))
    with tool_on("anchorline", library, in_place=True) as tool:
        tool.run("index")
        client = client_of(tool)
        for number in range(users):
            client.call("index", checkout=str(_create(scratch / f"user{number}", _user_files(number, options))))

        def ask(name: str) -> dict[str, Any]:
            answer = client.call("callers", repo="library", symbol=name)
            if answer["total_elsewhere"] != users * options.files * options.calls or not answer["exact"]:
                sys.exit(f"The answer is wrong: {answer['total_elsewhere']} calls elsewhere. {answer['caveats']}")
            return answer

        _settled_cpu(tool)
        ask(_CALLED[0])
        start = _settled_cpu(tool)
        first = statistics.median(_seconds(partial(ask, name)) for name in _CALLED[1:])
        before = _settled_cpu(tool)
        first_cpu = (before - start) / len(_CALLED[1:])
        again = statistics.median(_seconds(partial(ask, _CALLED[0])) for _ in range(options.questions))
        again_cpu = (_settled_cpu(tool) - before) / options.questions
        pushes, cpu, after, after_cpu = [], [], [], []
        for version in range(1, options.pushes + 1):
            _commit(library, _library_files(version))
            before = _settled_cpu(tool)
            pushes.append(_seconds(lambda: client.call("index", checkout=str(library))))
            cpu.append((pushed := _settled_cpu(tool)) - before)
            after.append(_seconds(partial(ask, _CALLED[0])))
            after_cpu.append(_settled_cpu(tool) - pushed)
        memory = sum(process.memory_full_info().pss for process in _processes(tool))
    times = (
        first,
        first_cpu,
        again,
        again_cpu,
        *map(statistics.median, (pushes, cpu, after)),
        statistics.mean(after_cpu),
    )
    return [str(users), *(f"{1000 * seconds:.1f}" for seconds in times), f"{memory / _MIB:.0f}"]


def _library_files(version: int) -> dict[str, str]:
    functions = "".join(f"def helper_{number}():\n    return {number}\n" for number in range(_LIBRARY_FUNCTIONS))
    others = "".join(f"def {name}():\n    pass\n" for name in _CALLED[1:])
    return {
        "pyproject.toml": '[project]\nname = "library"\nversion = "1.0"\n',
        "library/__init__.py": f"from .core import {', '.join(_CALLED)}\n",
        "library/core.py": f"def {_CALLED[0]}():\n    return {version}\n{others}{functions}",
    }


def _user_files(user: int, options: argparse.Namespace) -> dict[str, str]:
    body = "".join(f"    {name}()\n" for name in _CALLED)
    calls = "".join(f"def work_{number}():\n{body}" for number in range(options.calls))
    files = {
        f"user{user}/part{number}.py": f"from library import {', '.join(_CALLED)}\n{calls}"
        for number in range(options.files)
    }
    return files | {"pyproject.toml": f'[project]\nname = "user{user}"\ndependencies = ["library"]\n'}


def _create(checkout: Path, files: dict[str, str]) -> Path:
    checkout.mkdir()
    Tool("", checkout, dict(os.environ)).git("init", "--quiet", "--initial-branch=main")
    _commit(checkout, files)
    return checkout


def _commit(checkout: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (checkout / path).parent.mkdir(exist_ok=True)
        (checkout / path).write_text(text)
    tool = Tool("", checkout, dict(os.environ))
    tool.git("add", "--all")
    tool.git("commit", "--quiet", f"--message=Edit {checkout.name}")


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _processes(tool: Tool) -> list[psutil.Process]:
    every = psutil.process_iter(["environ"])
    found = [process for process in every if (process.info["environ"] or {}).get(MARK) == tool.environment[MARK]]
    return found or sys.exit("The server is gone.")


def _settled_cpu(tool: Tool) -> float:
    """Wait until the server and its children are idle, and return the CPU seconds that they have used."""
    used = -1.0
    while True:
        try:
            now = sum(sum(process.cpu_times()[:4]) for process in _processes(tool))
        except psutil.NoSuchProcess:
            continue
        if abs(now - used) < 0.015:
            return now
        used = now
        time.sleep(0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--users", type=int, nargs="+", default=[1, 100])
    for option, default in (("--files", 20), ("--calls", 3), ("--questions", 200), ("--pushes", 5)):
        parser.add_argument(option, type=int, default=default)
    options, rows = parser.parse_args(), []
    # The SDK reads this too, and would replace a server that has other settings.
    os.environ.update(ANCHORLINE_EMBEDDING_MODEL="none", ANCHORLINE_PRECISE="false")
    for users in options.users:
        with tempfile.TemporaryDirectory() as scratch:
            rows.append(measure(users, options, Path(scratch).resolve()))
    columns = ("First callers", "First, CPU", "Again", "Again, CPU", "Push", "Push, CPU", "After a push", "After, CPU")
    print_table(("Users", *(f"{column} (ms)" for column in columns), "Memory (MiB)"), rows)


if __name__ == "__main__":
    main()
