"""The CPU time of a warm `callers` as a whole process, and what the libraries that it avoids would add.

python -m bench.start_up [--beside OTHER/bin/anchorline] [--runs 100]

An editable install loads `re` as Python starts, and so hides much of that cost: measure an ordinary one too.
The server's share is not counted. With --beside, another installation, such as a release, takes turns in the same run.
"""

from __future__ import annotations

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from .tools import Tool, print_table

_MAIN = "import sys; from anchorline.cli.main import main; sys.exit(main())"
_VARIANTS = {
    "`callers`, read by argparse": "import anchorline.cli.arguments as a; a.read_plain = lambda *_: None",
    "`callers`, with http.client loaded": "import http.client",
    "`callers`, with json, socket and signal loaded": "import json, signal, socket",
    "`callers`, with typing loaded": "import typing",
}


def _cpu_ms(tool: Tool, *arguments: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    tool.run(*arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1e3 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def _indexed(program: Path, checkout: Path, stack: ExitStack) -> Tool:
    """Return `program` with a home of its own, in which `checkout` is indexed."""
    settings = {"HOME": stack.enter_context(tempfile.TemporaryDirectory()), "EMBEDDING_MODEL": "none", "URL": ""}
    tool = Tool(str(program), checkout, os.environ | {f"ANCHORLINE_{name}": text for name, text in settings.items()})
    stack.callback(tool.run, "stop")
    tool.run("index", "--no-precise")
    return tool


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--beside", type=Path, metavar="PROGRAM", help="another installation's `anchorline`")
    parser.add_argument("--runs", type=int, default=100)
    args = parser.parse_args()
    with ExitStack() as stack:
        checkout = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (checkout / "till.py").write_text("def total():\n    pass\n\n\ndef settle():\n    total()\n")
        subprocess.run(["git", "init", "--quiet", checkout], check=True)
        git = Tool("git", checkout, dict(os.environ)).git
        git("add", "--all")
        git("commit", "--message=Add")
        ours = _indexed(Path(sys.executable).with_name("anchorline"), checkout, stack)
        python, question = replace(ours, program=sys.executable), ("callers", "total")
        commands: dict[str, tuple[Tool, *tuple[str, ...]]] = {"`python -c pass`": (python, "-c", "pass")}
        commands["`callers`"] = (ours, *question)
        for name, change in _VARIANTS.items():
            commands[name] = (python, "-c", f"import gc; gc.disable(); {change}; {_MAIN}", *question)
        if args.beside:
            commands["`callers` of the other installation"] = (_indexed(args.beside, checkout, stack), *question)
        samples = defaultdict(list)
        for _ in range(args.runs):
            for name, command in commands.items():
                samples[name].append(_cpu_ms(*command))
    print_table(["Median", "CPU ms"], ([name, f"{statistics.median(times):.1f}"] for name, times in samples.items()))


if __name__ == "__main__":
    main()
