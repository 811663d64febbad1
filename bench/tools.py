"""Runs Anchorline and its peers as their users do, each on its own copy of a repository."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from anchorline.client import Client

MARK = "ANCHORLINE_BENCH"
"""Set in the environment of every process that a tool starts, so that they can all be found."""

_NO_NETWORK = {
    "DO_NOT_TRACK": "1",
    "CODEGRAPH_TELEMETRY": "0",
    "CODEGRAPH_NO_UPDATE_CHECK": "1",
    "CODEGRAPH_NO_DOWNLOAD": "1",
    "CODEGRAPH_NO_DAEMON": "1",
}
_AUTHOR = ("-c", "user.name=Bench", "-c", "user.email=bench@example.invalid")


@dataclass(frozen=True)
class Tool:
    program: str
    checkout: Path
    environment: dict[str, str]

    def run(self, *arguments: str | Path) -> str:
        return self._run(self.program, *arguments)

    def git(self, *arguments: str | Path) -> str:
        return self._run("git", *_AUTHOR, *arguments)

    def _run(self, *command: str | Path) -> str:
        done = subprocess.run(
            command, cwd=self.checkout, env=self.environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed: {done.stderr[-1000:]}")
        return done.stdout


@contextmanager
def tool_on(name: str, repository: Path, *, in_place: bool = False, program: str = "") -> Iterator[Tool]:
    """Yield a tool with a scratch home. Peers write into the checkout, so only Anchorline may work `in_place`."""
    with tempfile.TemporaryDirectory() as scratch:
        checkout = repository.resolve() if in_place else Path(scratch).resolve() / repository.resolve().name
        if not in_place:
            subprocess.run(["git", "clone", "--quiet", repository, checkout], check=True)
        own = {MARK: scratch, "ANCHORLINE_HOME": f"{scratch}/home"}
        tool = Tool(program or _program(name), checkout, dict(os.environ) | _NO_NETWORK | own)
        try:
            yield tool
        finally:
            if name == "anchorline":
                tool.run("stop")


@contextmanager
def prepared(keep: Path | None, name: str, prepare: Callable[[Path], None]) -> Iterator[Path]:
    """A folder that `prepare` has filled. With `keep` that is done once, and each run gets a copy at the same path."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = (keep or Path(scratch)).resolve() / name
        original = folder.with_name(f"{name}.kept")
        shutil.rmtree(folder, ignore_errors=True)
        if not original.exists():
            folder.mkdir(parents=True)
            prepare(folder)
            folder.rename(original)
        shutil.copytree(original, folder, ignore=shutil.ignore_patterns("*.sock"))
        os.sync()  # Or the first commit that is timed would wait for the whole copy.
        try:
            yield folder
        finally:
            shutil.rmtree(folder)


def client_of(tool: Tool) -> Client:
    """The SDK, on the same home."""
    return Client(tool.checkout, home=tool.environment["ANCHORLINE_HOME"])


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, each row as soon as it is known."""
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def _program(name: str) -> str:
    found = shutil.which(name, path=str(Path(sys.executable).parent)) or shutil.which(name)
    return found or sys.exit(f"{name} is not on PATH.")
