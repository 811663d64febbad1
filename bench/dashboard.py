"""The CPU time of the dashboard's pages in a large home, beside the same pages in a small one."""

from __future__ import annotations

import argparse
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import msgspec
from anchorline.api.dashboard.app import answer
from anchorline.api.operations.dispatch import dispatch
from anchorline.core.settings import Settings
from anchorline.memory.notes import writing
from anchorline.memory.notes.notes import Actor
from anchorline.memory.notes.writing import Draft
from anchorline.service.context import RequestContext
from anchorline.service.home import Home
from starlette.requests import Request

_SYMBOL = "/code/symbol?repo=shop&path=pay.py&name=charge&tab="
_PAGES = {
    "Inbox": "/",
    "Notes": "/memory",
    "Notes, filtered by text": "/memory?containing=77",
    "Files": "/memory/files",
    "Entities": "/memory/entities",
    "Health": "/health",
    "Callers": f"{_SYMBOL}callers",
    "Call graph": f"{_SYMBOL}graph",
    "Impact": f"{_SYMBOL}impact",
}
_VISITS = 5
_SMALL = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=100_000)
    parser.add_argument("--callers", type=int, default=5_000)
    args = parser.parse_args()
    small, large = _measure(_SMALL, _SMALL), _measure(args.notes, args.callers)
    print(f"| Page | {_SMALL} notes and callers | {args.notes:,} notes, {args.callers:,} callers | Ratio |")
    print("|---|---|---|---|")
    for name in _PAGES:
        print(f"| {name} | {small[name]:.0f} ms | {large[name]:.0f} ms | {large[name] / small[name]:.1f} |")


def _measure(notes: int, callers: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        variables = {"HOME": f"{folder}/home", "PRECISE": "false", "EMBEDDING_MODEL": "none"}
        home = Home(Settings({f"ANCHORLINE_{name}": value for name, value in variables.items()}))
        with home.pool, closing(home):
            service = RequestContext(home)
            _fill(service, Path(folder, "shop"), notes, callers)
            return {
                name: statistics.median(_visit(service, address) for _ in range(_VISITS))
                for name, address in _PAGES.items()
            }


def _fill(service: RequestContext, checkout: Path, notes: int, callers: int) -> None:
    def call(operation: str, **fields: object) -> None:
        dispatch(service, operation, msgspec.json.encode({"checkout": str(checkout), **fields}))

    def commit(tries: int) -> None:
        (checkout / "pay.py").write_text(f"def charge(card):\n    return card.send(tries={tries})\n")
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Change"]):
            git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", *step]
            subprocess.run(git, cwd=checkout, check=True, capture_output=True)
        call("index")

    checkout.mkdir()
    for first in range(0, callers, _SMALL):
        users = "".join(f"def buy{first + n}(card):\n    charge(card)\n" for n in range(_SMALL))
        (checkout / f"users{first}.py").write_text(f"from pay import charge\n{users}")
    commit(3)
    call("note_add", text="`charge` tries 3 times.")
    commit(8)
    with service.database.write():
        for number in range(notes):
            draft = Draft(text=f"Orders of kind k{number} go through Queue{number % 500}.", namespace="shop")
            writing.save(service.database, draft, Actor("bench"))


def _visit(service: RequestContext, address: str) -> float:
    path, _, query = address.partition("?")
    started = time.thread_time()
    response = answer(service, Request({"type": "http", "path": path, "query_string": query.encode(), "headers": []}))
    if response.status_code != 200:
        raise SystemExit(f"{address} answered {response.status_code}.")
    return 1_000 * (time.thread_time() - started)


if __name__ == "__main__":
    main()
