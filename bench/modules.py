"""Counts the modules whose code a server runs to answer a warm `callers`, and to save an anchored note."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Runs `anchorline serve`, and appends to a log the module of each function call while that log exists.
_TRACED_SERVER = """
import os, sys, threading
from anchorline.cli.main import main

def record(frame, event, argument):
    name = frame.f_globals.get("__name__") or ""
    if event == "call" and name.startswith("anchorline.") and os.path.exists(os.environ["TRACE"]):
        with open(os.environ["TRACE"], "a") as log:
            print(name.removeprefix("anchorline."), file=log)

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


def count(python: str, scratch: Path) -> dict[str, list[str]]:
    """Return the modules that the last of three runs of each command went through."""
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

    run("git", "init", "-q")
    run("git", "add", ".")
    run("git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "commit", "-qm", "Add a shop")
    commands = {
        "callers": [("callers", "charge")] * 3,
        "note add": [("note", "add", text, "--on", "charge") for text in _NOTES],
    }
    modules = {}
    with subprocess.Popen([python, "-P", "-c", _TRACED_SERVER], env=environment, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout and json.loads(server.stdout.readline())["url"]
            for name, (*warming, measured) in commands.items():
                for arguments in warming:
                    run(python, "-P", "-m", "anchorline.cli", *arguments)
                    time.sleep(3)  # Lets the background work that it started end.
                trace.touch()
                run(python, "-P", "-m", "anchorline.cli", *measured)
                modules[name] = sorted(set(trace.read_text().split()))
                trace.unlink()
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
