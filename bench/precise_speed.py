"""What the precise pass costs on a C or C++ project: cold, and after a commit that changes one file.

python -m bench.precise_speed REPOSITORY COMPILE_COMMANDS FILE...

The project is cloned and never changed. Each FILE, a header or a source, gains a declaration in a commit of its own.
The compiler's `-fsyntax-only` on every twentieth unit stands beside it.
"""

from __future__ import annotations

import argparse
import json
import resource
import shlex
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from .footprint import disk_megabytes, memory_megabytes, processor_seconds, sampling, server_of
from .tools import Tool, client_of, print_table, tool_on

_SAMPLED_EVERY = 20


def _rows(tool: Tool, database: Path, files: Sequence[str]) -> Iterator[tuple[object, ...]]:
    tool.run("usage")  # Starts the server.
    client, server = client_of(tool), server_of(tool.environment["ANCHORLINE_HOME"])

    def timed(step: str, **fields: object) -> tuple[object, ...]:
        memory: list[float] = []
        with sampling(lambda: memory.append(memory_megabytes(server))):
            started, spent = time.perf_counter(), processor_seconds(server)
            precise = client.call("index", **client.where(fields))["precise"]
            seconds, spent = time.perf_counter() - started, processor_seconds(server) - spent
        return (
            step,
            f"{seconds:.1f}",
            f"{spent:.1f}",
            f"{max(memory):.0f}",
            precise["detail"] * (precise["state"] == "done"),
        )

    yield timed("The fast pass", precise=False)
    yield timed("The precise pass, cold", compile_commands=str(database), precise=True)
    for number, file in enumerate(files):
        with (tool.checkout / file).open("a") as source:
            source.write(f"\nvoid bench_addition_{number}(void);\n")
        tool.git("commit", "--all", "--message=Declare a function")
        yield timed(f"Both after a change to `{file}`", precise=True)


def _compiler_seconds(database: Path) -> float:
    commands = json.loads(database.read_text())
    sample, before = commands[::_SAMPLED_EVERY], resource.getrusage(resource.RUSAGE_CHILDREN)
    for command in sample:
        words = command.get("arguments") or shlex.split(command["command"])
        subprocess.run([*words, "-fsyntax-only"], cwd=command["directory"], capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (sum(after[:2]) - sum(before[:2])) * len(commands) / len(sample)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("compile_commands", type=Path)
    parser.add_argument("files", nargs="*")
    args = parser.parse_args()
    database = args.compile_commands.resolve()
    with tool_on("anchorline", args.repository) as tool:
        print_table(("Step", "Seconds", "CPU seconds", "Memory, MB", "Result"), _rows(tool, database, args.files))
        size = disk_megabytes(Path(tool.environment["ANCHORLINE_HOME"]), "derived/*/precise/**/*")
    print(f"\nThe cache: {size:.0f} MB. The compiler, extrapolated: {_compiler_seconds(database):.0f} CPU seconds.")


if __name__ == "__main__":
    main()
