"""Records which functions each test of a pytest suite runs, as a truth file for bench/impact.py.

cd PROJECT && python pytest_coverage.py OUT.json [PYTEST ARGUMENTS]

Run it with a Python that has pytest and can import the project from this checkout. A test's set-up and tear-down count
as its own, and all sets of its parameters count as one test.
"""

from __future__ import annotations

import inspect
import json
import os
import re
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FrameType

import pytest

_TEST_CODE = re.compile(r"(?:^|/)(?:tests?/|test_|conftest\.py|\.|site-packages/)")


class Recorder:
    def __init__(self) -> None:
        self.ran: defaultdict[str, dict[int, CodeType]] = defaultdict(dict)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        ran = self.ran[item.nodeid.partition("[")[0]]

        def record(frame: FrameType, event: str, argument: object) -> None:
            ran[id(frame.f_code)] = frame.f_code  # Code objects of different files can be equal.

        threading.settrace(record)
        sys.settrace(record)
        yield
        sys.settrace(None)

    def truth(self, root: Path) -> dict[str, object]:
        runners: defaultdict[tuple[str, int, str], set[int]] = defaultdict(set)
        for number, ran in enumerate(self.ran.values()):
            for code in ran.values():
                if code.co_flags & inspect.CO_OPTIMIZED and code.co_name.isidentifier():
                    runners[code.co_filename, code.co_firstlineno, code.co_name].add(number)
        functions = []
        for (filename, line, name), tests in sorted(runners.items()):
            path = Path(os.path.relpath(filename, root)).as_posix()
            if path.endswith(".py") and (root / path).is_file() and not _TEST_CODE.search(path):
                functions.append({"path": path, "line": line, "name": name, "tests": sorted(tests)})
        names = (node.partition("::") for node in self.ran)
        return {
            "tests": [{"path": path, "name": name.replace("::", ".")} for path, _, name in names],
            "functions": functions,
        }


def main() -> None:
    out, *arguments = sys.argv[1:]
    recorder = Recorder()
    pytest.main(["-q", "-p", "no:cacheprovider", *arguments], plugins=[recorder])
    Path(out).write_text(json.dumps(recorder.truth(Path.cwd())), "utf-8")


if __name__ == "__main__":
    main()
