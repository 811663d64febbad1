"""Records which functions each test of a Go module runs, as a truth file for bench/impact.py.

cd MODULE && python go_coverage.py OUT.json

Each top-level test, example and fuzz target runs in a process of its own, with `go test`'s coverage on.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

_BLOCK = re.compile(r"^(.+):(\d+)\.(\d+),\S+ \d+ (\d+)$", re.MULTILINE)
_FUNCTION = re.compile(r"^(.+):(\d+):\s+(\w+)\s", re.MULTILINE)


def output(*command: str | Path, folder: Path | None = None) -> str:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600).stdout


def entered(profile: str, functions: list[tuple[str, int, str]]) -> Iterator[tuple[str, int, str]]:
    """Yield the functions whose first block ran."""
    blocks: defaultdict[str, list[tuple[int, int, int]]] = defaultdict(list)
    for path, *numbers in _BLOCK.findall(profile):
        line, column, count = map(int, numbers)
        blocks[path].append((line, column, count))
    for listed in blocks.values():
        listed.sort()
    for path, line, name in functions:
        first = bisect_left(blocks[path], (line,))
        if first < len(blocks[path]) and blocks[path][first][2]:
            yield path, line, name


def main() -> None:
    root, module = Path.cwd(), output("go", "list", "-m").strip()
    tests: list[dict[str, str]] = []
    runners: defaultdict[tuple[str, int, str], list[int]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        program, profile = Path(scratch, "tests"), Path(scratch, "profile")
        for folder in map(Path, output("go", "list", "-f", "{{.Dir}}", "./...").splitlines()):
            program.unlink(missing_ok=True)
            output("go", "test", "-c", "-vet=off", "-cover", "-coverpkg=./...", "-o", program, folder)
            names = output(program, "-test.list", "^(Test|Example|Fuzz)", folder=folder) if program.exists() else ""
            texts = {file: file.read_text("utf-8") for file in folder.glob("*_test.go")}
            functions: list[tuple[str, int, str]] = []
            for name in filter(str.isidentifier, names.splitlines()):
                profile.write_text("")
                output(program, f"-test.run=^{name}$", f"-test.coverprofile={profile}", folder=folder)
                if not functions:
                    listing = _FUNCTION.findall(output("go", "tool", "cover", f"-func={profile}"))
                    functions = [(path, int(line), function) for path, line, function in listing]
                for function in entered(profile.read_text(), functions):
                    runners[function].append(len(tests))
                file = next(file for file, text in texts.items() if f"func {name}(" in text)
                tests.append({"path": file.relative_to(root).as_posix(), "name": name})
    rows = [
        {"path": path.removeprefix(f"{module}/"), "line": line, "name": name, "tests": numbers}
        for (path, line, name), numbers in sorted(runners.items())
    ]
    Path(sys.argv[1]).write_text(json.dumps({"tests": tests, "functions": rows}), "utf-8")


if __name__ == "__main__":
    main()
