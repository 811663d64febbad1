"""Counts the modules whose code a server runs to answer a warm `callers`, and to save a note.

python -m bench.modules [--python PYTHON]
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

# Runs `anchorline serve`, and appends to a log each function that is called, while that log exists.
_TRACED_SERVER = """
import os, sys, threading
from anchorline.cli.main import main

def record(frame, event, argument):
    name = frame.f_globals.get("__name__") or ""
    if event == "call" and name.startswith("anchorline.") and os.path.exists(os.environ["TRACE"]):
        with open(os.environ["TRACE"], "a") as log:
            print(name.removeprefix("anchorline."), frame.f_code.co_qualname, file=log)

threading.setprofile(record)
sys.setprofile(record)
sys.argv[1:] = ["serve", "--port", "0", "--json"]
main()
"""
_CODE = "def charge(order):\n    return order.total\n\n\ndef checkout(order):\n    return charge(order)\n"
_NOTES = (
    "`charge` must never be retried by its caller.",
    "The amount that `charge` returns is in cents.",
    "Refunds go through billing, not through `charge`.",
)
_PLAIN_NOTES = ("Releases are cut on Mondays.", "Staging is reset nightly.", "Support answers in French.")


def count(python: str, scratch: Path) -> dict[str, list[str]]:
    """Return the modules that the last of three runs of each command went through, without an idle server's."""
    repository, trace = scratch / "shop", scratch / "trace"
    repository.mkdir()
    (repository / "shop.py").write_text(_CODE)
    environment = os.environ | {
        "ANCHORLINE_HOME": str(scratch / "home"),
        "ANCHORLINE_EMBEDDING_MODEL": "none",
        "ANCHORLINE_PRECISE": "false",
        "TRACE": str(trace),
    }

    def run(*command: str) -> None:
        subprocess.run(command, cwd=repository, env=environment, check=True, capture_output=True)

    def traced(action: Callable[..., object], *arguments: object) -> set[str]:
        trace.touch()
        action(*arguments)
        functions = set(trace.read_text().splitlines())
        trace.unlink()
        return functions

    run("git", "init", "-q")
    run("git", "add", ".")
    run("git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "commit", "-qm", "Add a shop")
    commands = {
        "callers": [("callers", "charge")] * 3,
        "note add": [("note", "add", text) for text in _PLAIN_NOTES],
        "note add --on": [("note", "add", text, "--on", "charge") for text in _NOTES],
        "callers, with notes to show": [("callers", "charge")] * 3,
    }
    modules = {}
    with subprocess.Popen([python, "-P", "-c", _TRACED_SERVER], env=environment, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout and json.loads(server.stdout.readline())["url"]
            for name, (*warming, measured) in commands.items():
                for arguments in warming:
                    run(python, "-P", "-m", "anchorline.cli", *arguments)
                    time.sleep(3)  # Lets the background work that it started end.
                idle = traced(time.sleep, 1.5)
                called = traced(run, python, "-P", "-m", "anchorline.cli", *measured) - idle
                modules[name] = sorted({function.split()[0] for function in called})
        finally:
            server.terminate()
    return modules


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="the Python of the installation to measure")
    with tempfile.TemporaryDirectory() as scratch:
        for name, modules in count(parser.parse_args().python, Path(scratch)).items():
            print(f"{name}: {len(modules)}\n  {' '.join(modules)}")


if __name__ == "__main__":
    main()
