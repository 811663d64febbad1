"""The CPU time that a server and its children spend on each question, from many clients at once.

python -m bench.question_cost REPO [--beside PYTHON] [--clients 16] [--questions 100] [--notes 200] [--keep DIR]

The repository is indexed and embedded, and notes are saved on its functions, before anything is counted. Questions are
made from the names of its called functions, and no server is asked the same one twice. With `--beside`, the two servers
get the same questions and take turns, so that both meet the same load on the machine.
"""

from __future__ import annotations

import argparse
import os
import random
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

from anchorline.client import Client
from anchorline.core.settings import Settings
from anchorline.search.models import Embedder
from anchorline.search.query import Query
from anchorline.search.words import split_words

from .team import Daemon, free_port, listens, wait_until
from .tools import prepared, print_table

_CHECKOUT = "asked"
_KINDS = ("callers", "show", "recall", "search")
_TURNS = 4
_WARMING_QUESTIONS = 5
_QUIET_SECONDS, _QUIET_SHARE = 2, 0.02


class Function(NamedTuple):
    path: str
    name: str

    @property
    def spelling(self) -> str:
        return f"{self.path}:{self.name}"

    @property
    def words(self) -> str:
        return " ".join(split_words(self.name))


Question = tuple[str, dict[str, Any]]
"""An operation and its fields."""


@dataclass(frozen=True)
class Server:
    daemon: Daemon
    local: Client
    """It asks about a checkout, through the home's socket."""
    url: str

    def member(self) -> Client:
        """Return a client that asks about the default branch, with a member's token."""
        (repository,) = self.local.call("list_repositories")["repositories"]
        token = self.local.call("token_create", name="bench", read=["*"], repos=["*"])["token"]
        return Client(url=self.url, token=token, repo=repository["name"])

    def is_quiet(self) -> bool:
        """Return whether the work that the first questions started in the background is over."""
        before = self.daemon.processor_seconds()
        time.sleep(_QUIET_SECONDS)
        return self.daemon.processor_seconds() - before < _QUIET_SHARE * _QUIET_SECONDS

    def cost(self, client: Client, questions: Sequence[Question], clients: int) -> float:
        """Ask the questions, and return the CPU seconds that they took. An error ends the run."""
        before = self.daemon.processor_seconds()
        with ThreadPoolExecutor(clients) as threads:
            list(threads.map(lambda question: client.call(question[0], **client.where(question[1])), questions))
        return self.daemon.processor_seconds() - before


@contextmanager
def serving(python: str, folder: Path) -> Iterator[Server]:
    environment = {key: value for key, value in os.environ.items() if not key.startswith("ANCHORLINE_")}
    environment |= {"ANCHORLINE_HOME": str(folder / "home"), "ANCHORLINE_PRECISE": "false"}
    command = (python, "-P", "-m", "anchorline.cli", "serve", "--port", str(port := free_port()))
    daemon = Daemon(command, environment, folder / "server.log")
    try:
        wait_until(lambda: listens(port))
        yield Server(daemon, Client(folder / _CHECKOUT, home=folder / "home"), f"http://127.0.0.1:{port}")
    finally:
        daemon.kill()


def prepare(python: str, repository: Path, notes: int, folder: Path) -> None:
    subprocess.run(["git", "clone", "--quiet", repository, folder / _CHECKOUT], check=True)
    with serving(python, folder) as server:
        client, chance = server.local, random.Random(1)
        client.call("index", **client.where({}))
        client.call("search", **client.where({"query": "anything", "wait": True}))
        functions = called_functions(client)
        for function in islice(cycle(chance.sample(functions, len(functions))), notes):
            first, second = chance.sample(functions, 2)
            text = f"Call {function.words} only after {first.words}, or {second.words} sees old data."
            client.call("note_add", **client.where({"text": text, "on": [function.spelling]}))


def called_functions(client: Client) -> list[Function]:
    """Return the called functions that are alone with their qualified name in their file."""
    called = {(call["callee_path"], call["callee_line"]) for call in client.rows("export_calls", **client.where({}))}
    functions = []
    for path in sorted({path for path, _ in called}):
        symbols = client.call("outline", **client.where({"path": path, "limit": 0}))["symbols"]
        counts = Counter(symbol["qualified"] for symbol in symbols)
        names = (symbol["qualified"] for symbol in symbols if (path, symbol["line"]) in called)
        functions += [Function(path, name) for name in names if counts[name] == 1 and split_words(name)]
    return functions


def questions_of(kind: str, functions: Sequence[Function]) -> Iterator[Question]:
    """Yield questions that all differ. When the functions run out, they are asked about again with another limit."""
    chance, seen = random.Random(kind), set()
    for number, function in enumerate(cycle(chance.sample(functions, len(functions)))):
        if kind in ("callers", "show"):
            limit = {"limit": 300 + again} if (again := number // len(functions)) else {}
            yield kind, {"symbol": function.spelling, **limit}
        elif (query := f"how does {function.words} work with {chance.choice(functions).words}") not in seen:
            seen.add(query)
            yield kind, {"query": query if kind == "search" else f"{query}, and why"}


def measure(servers: Sequence[Server], clients: int, count: int) -> Iterator[list[str]]:
    """Yield a row for each kind of question, for their mix, and for the part of it that the model takes."""
    functions = sorted(set.intersection(*(set(called_functions(server.local)) for server in servers)))
    streams = {kind: questions_of(kind, functions) for kind in _KINDS}

    def take(kinds: Sequence[str], count: int) -> list[Question]:
        return [next(streams[kind]) for _ in range(count) for kind in kinds]

    members, checkouts = [server.member() for server in servers], [server.local for server in servers]
    for server in servers:
        server.local.call("search", **server.local.where({"query": "anything", "wait": True}))
    for askers in (members, checkouts):
        warming = take(_KINDS, _WARMING_QUESTIONS)
        for server, client in zip(servers, askers, strict=True):
            server.cost(client, warming, 1)
    wait_until(lambda: all(server.is_quiet() for server in servers))
    loads = [(f"`{kind}`", [kind], members) for kind in _KINDS]
    for label, kinds, askers in (*loads, ("The mix", _KINDS, members), ("The mix, in a checkout", _KINDS, checkouts)):
        seconds: dict[int, float] = defaultdict(float)
        for _ in range(_TURNS):
            questions = take(kinds, count // _TURNS)
            for number, (server, client) in enumerate(zip(servers, askers, strict=True)):
                seconds[number] += server.cost(client, questions, clients)
        yield _row(label, [1000 * spent / (count // _TURNS * _TURNS * len(kinds)) for spent in seconds.values()])
    yield _row("The model alone, for the mix", [embedding_cost(take(_KINDS, count))] * len(servers))


def embedding_cost(questions: Sequence[Question]) -> float:
    """Return the CPU ms, for each of the questions, that it takes to embed those that need it."""
    model = Embedder(Settings({}).embedding_model)
    before = time.thread_time()
    for kind, fields in questions:
        if "query" in fields:
            model.embed(Query(fields["query"]).sentence if kind == "search" else fields["query"])
    return 1000 * (time.thread_time() - before) / len(questions)


def _row(label: str, figures: Sequence[float]) -> list[str]:
    ratio = [f"{figures[0] / figures[1]:.1f}"] if figures[1:] else []
    return [label, *(f"{figure:.1f}" for figure in figures), *ratio]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--beside", metavar="PYTHON", help="compare with the Anchorline that this Python has")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--questions", type=int, default=100, help="how many of each kind a row counts")
    parser.add_argument("--notes", type=int, default=200)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="prepare only once, and keep the homes there")
    options = parser.parse_args()
    pythons = ({"other": options.beside} if options.beside else {}) | {"this": sys.executable}
    with ExitStack() as stack:
        servers = []
        for label, python in pythons.items():
            name = f"questions-{options.repository.resolve().name}-{options.notes}-{label}"
            fill = partial(prepare, python, options.repository, options.notes)
            folder = stack.enter_context(prepared(options.keep, name, fill))
            servers.append(stack.enter_context(serving(python, folder)))
        header = ["The other version", "This one", "Ratio"] if options.beside else ["This version"]
        print_table(["CPU ms for each question", *header], measure(servers, options.clients, options.questions))


if __name__ == "__main__":
    main()
