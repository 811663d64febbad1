"""How long an agent waits: for each hook as a whole process, and for `callers` over MCP beside codegraph.

python -m bench.agent_speed REPO [--codegraph] [--notes 300] [--rounds 30]

REPO is a Python repository, which is cloned and never changed. Functions are drawn from it with a fixed seed. Each
round is a new conversation that reads a file with notes and really edits it, so every hook has something to say.
"""

from __future__ import annotations

import argparse
import json
import random
import shlex
import statistics
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from anchorline.client import Client
from anchorline.core.errors import Ambiguous

from .mcp_client import mcp_server
from .tools import Tool, print_table, tool_on

_ASKED = 50
_PASSES = 5
# As an agent's next step would, this leaves the time for what a hook does in the background.
_THINKING_SECONDS = 0.5


def called_functions(tool: Tool) -> list[dict[str, Any]]:
    """One call of each function whose name no other called function has, in a random order."""
    calls = [row for row in map(json.loads, tool.run("export", "calls").splitlines()) if row["kind"] == "calls"]
    functions = {(row["callee_path"], row["callee_line"]): row for row in calls if row["callee_path"].endswith(".py")}
    uses = Counter(row["callee_name"] for row in functions.values())
    counts = Counter(row["callee_name"] for row in calls)
    unique = [
        row | {"calls": counts[row["callee_name"]]} for row in functions.values() if uses[row["callee_name"]] == 1
    ]
    random.Random(1).shuffle(unique)
    return unique


def conversation(tool: Tool, function: dict[str, Any], name: str) -> Iterator[tuple[str, float, bool]]:
    """Each hook, its milliseconds, and whether it said anything."""
    file = tool.checkout / function["callee_path"]
    common = {
        "session_id": name,
        "cwd": str(tool.checkout),
        "transcript_path": str(tool.checkout / "none"),
    }

    def hook(label: str, event: str, **fields: Any) -> tuple[str, float, bool]:
        time.sleep(_THINKING_SECONDS)
        payload = json.dumps({"hook_event_name": event} | common | fields).encode()
        command, started = f"{shlex.quote(tool.program)} hook claude 2>/dev/null || true", time.perf_counter()
        done = subprocess.run(command, shell=True, input=payload, env=tool.environment, stdout=subprocess.PIPE)
        return label, 1e3 * (time.perf_counter() - started), bool(done.stdout)

    yield hook("Start", "SessionStart", source="startup")
    yield hook("Prompt", "UserPromptSubmit", prompt=f"Why is `{name}` slow on large inputs?")
    yield hook("Read", "PreToolUse", tool_name="Read", tool_input={"file_path": str(file)})
    lines = file.read_text("utf-8").splitlines(keepends=True)
    lines[function["callee_line"] - 1] = lines[function["callee_line"] - 1].replace("(", "(added, ", 1)
    file.write_text("".join(lines), "utf-8")
    yield hook("Edit", "PostToolUse", tool_name="Edit", tool_input={"file_path": str(file)})
    yield hook("Command", "PreToolUse", tool_name="Bash", tool_input={"command": "pytest -q"})
    yield hook("End of turn", "Stop")
    yield hook("End", "SessionEnd")
    tool.git("checkout", "--", file)


def measure_hooks(tool: Tool, functions: Sequence[dict[str, Any]], notes: int, rounds: int) -> None:
    client = Client(tool.checkout, home=tool.environment["ANCHORLINE_HOME"])
    for function in functions[:notes]:
        name, place = function["callee_name"], f"{function['callee_path']}:{function['callee_line']}"
        client.note_add(f"`{name}` is slow on large inputs, since it copies them", on=[place])
        client.note_add(f"Callers of `{name}` rely on the order of its result", on=[place])
    client.note_add("Run `pytest` with a fixed seed", kind="rule", auto_anchor=False)
    print(client.recall("slow")["detail"], file=sys.stderr)
    found: dict[str, list[tuple[float, bool]]] = defaultdict(list)
    for function, asked_about in pairwise(functions[: rounds + 1]):
        for label, milliseconds, spoke in conversation(tool, function, asked_about["callee_name"]):
            found[label].append((milliseconds, spoke))
    rows = [[label, *_spread([ms for ms, _ in got]), sum(spoke for _, spoke in got)] for label, got in found.items()]
    print_table(["Hook", "Median (ms)", "90th percentile", f"Spoke, of {rounds}"], rows)


def measure_callers(ours: Tool, peer: Tool | None, groups: Mapping[str, Sequence[dict[str, Any]]]) -> None:
    """The servers take turns, so that both meet the same load."""
    client = Client(ours.checkout, home=ours.environment["ANCHORLINE_HOME"])
    with ExitStack() as stack:
        servers = [partial(stack.enter_context(mcp_server(ours, "mcp")), "callers")]
        if peer:
            peer.run("init", ".")
            peer.environment["CODEGRAPH_MCP_TOOLS"] = "callers"
            servers.append(partial(stack.enter_context(mcp_server(peer, "serve", "--mcp")), "codegraph_callers"))
        rows = []
        for label, functions in groups.items():
            candidates = (row["callee_name"] for row in functions)
            warming, *names = islice((name for name in candidates if _is_unambiguous(client, name)), _ASKED + 1)
            times: list[list[float]] = [[] for _ in servers]
            for name in [warming, *names * _PASSES]:
                for call, taken in zip(servers, times, strict=True):
                    started = time.perf_counter()
                    call(symbol=name)
                    taken.append(1e3 * (time.perf_counter() - started))
            for asked, part in (("first", slice(1, len(names) + 1)), ("again", slice(len(names) + 1, None))):
                rows.append([label, asked, *(f"{statistics.median(taken[part]):.1f}" for taken in times)])
    print_table(["MCP `callers`, median (ms)", "Asked", "anchorline", *["codegraph"] * bool(peer)], rows)


def _is_unambiguous(client: Client, name: str) -> bool:
    try:
        return bool(client.show(name, limit=1))
    except Ambiguous:
        return False


def _spread(values: Sequence[float]) -> list[str]:
    return [f"{statistics.median(values):.1f}", f"{statistics.quantiles(values, n=10)[-1]:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path, metavar="REPO")
    parser.add_argument("--codegraph", action="store_true", help="also measure codegraph, which must be on PATH")
    parser.add_argument("--notes", type=int, default=300, help="how many functions get two notes each")
    parser.add_argument("--rounds", type=int, default=30)
    args = parser.parse_args()
    with ExitStack() as stack:
        ours = stack.enter_context(tool_on("anchorline", args.repository))
        peer = stack.enter_context(tool_on("codegraph", args.repository)) if args.codegraph else None
        ours.run("index", ".", "--no-precise")
        # Until git has looked at them again in a later second, it must read every file of a new clone for `status`.
        ours.git("status")
        functions = called_functions(ours)
        measure_hooks(ours, functions, args.notes, args.rounds)
        print()
        plain = functions[args.notes :]
        busiest = sorted(plain, key=lambda row: -row["calls"])
        groups = {"Any function": plain, "The most called": busiest, "With two notes": functions[: args.notes]}
        measure_callers(ours, peer, groups)


if __name__ == "__main__":
    main()
