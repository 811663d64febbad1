"""Reads the call graphs that GCC wrote during a build, and prints a call-truth file.

    build the project with `-O0 -fcallgraph-info`, naming its sources by absolute paths
    python -m bench.oracles.gcc_calls REPOSITORY BUILD_FOLDER > truth.json

It needs Universal Ctags and c++filt. Only direct calls are judged. It leaves out constructors, destructors, operators,
names that the caller also uses in an indirect call, and functions of the project whose bodies were not built.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

_NODE = re.compile(r'node: \{ title: "([^"]+)" label: ".*\\n([^"\\]+):(\d+):\d+"( shape)?')
_EDGE = re.compile(r'edge: \{ sourcename: "[^"]+" targetname: "([^"]+)" label: "([^"]+):(\d+):\d+"')
_CTAGS = "ctags -R --languages=C,C++ --kinds-C=f --kinds-C++=f --fields=+ne --output-format=json -o - ."
_INDIRECT = "__indirect_call"


class Place(NamedTuple):
    file: Path
    line: int


class Functions:
    """The project's function definitions, as Ctags finds them."""

    def __init__(self, root: Path) -> None:
        self.listed: list[dict[str, Any]] = []
        self._in_file: dict[Path, list[int]] = defaultdict(list)
        for tag in map(json.loads, _run(_CTAGS.split(), folder=root)):
            if "end" in tag and not tag["name"].startswith("__anon"):
                self._in_file[root / tag["path"]].append(len(self.listed))
                self.listed.append({"path": tag["path"], "name": tag["name"], "start": tag["line"], "end": tag["end"]})

    def at(self, place: Place) -> int | None:
        """Return the number of the innermost function around a place."""
        listed = self.listed
        around = (n for n in self._in_file[place.file] if listed[n]["start"] <= place.line <= listed[n]["end"])
        return max(around, key=lambda number: listed[number]["start"], default=None)


class CallGraph:
    """The calls of a whole build, and where each callee is defined or declared, by its mangled name."""

    def __init__(self, build: Path) -> None:
        self.defined: dict[str, set[Place]] = defaultdict(set)
        self.declared: dict[str, set[Place]] = defaultdict(set)
        self.calls: set[tuple[str, Place]] = set()
        for report in build.rglob("*.ci"):
            text = report.read_text("utf-8", "replace")
            for title, file, line, is_external in _NODE.findall(text):
                (self.declared if is_external else self.defined)[title].add(Place(_resolved(file), int(line)))
            self.calls.update((title, Place(_resolved(file), int(line))) for title, file, line in _EDGE.findall(text))

    def plain_names(self) -> dict[str, str]:
        titles = sorted({title for title, _ in self.calls})
        demangled = _run(["c++filt"], given="\n".join(title.rpartition(":")[2] for title in titles))
        return dict(zip(titles, map(_plain_name, demangled), strict=True))


def truth(root: Path, build: Path) -> dict[str, Any]:
    functions, graph = Functions(root), CallGraph(build)
    names = graph.plain_names()
    targets: dict[tuple[int, str], set[int]] = defaultdict(set)
    unsure: set[tuple[int, str]] = set()
    for title, place in graph.calls:
        if (caller := functions.at(place)) is None:
            continue
        if title == _INDIRECT:
            unsure.update((caller, word) for word in _words_near(place))
        elif name := names[title]:
            found = targets[caller, name]
            for home in graph.defined[title] or graph.declared[title]:
                callee = functions.at(home) if graph.defined[title] else None
                if callee is not None and functions.listed[callee]["name"] == name:
                    found.add(callee)
                elif home.file.is_relative_to(root):
                    unsure.add((caller, name))
    calls = [
        {"caller": caller, "name": name, "targets": sorted(found)}
        for (caller, name), found in sorted(targets.items())
        if (caller, name) not in unsure
    ]
    return {"functions": functions.listed, "calls": calls}


def _plain_name(demangled: str) -> str:
    """Return a function's own name, which is empty for a constructor, a destructor or an operator."""
    text = re.sub(r"\[abi:\w+\]|\(anonymous namespace\)", "", demangled)
    if "operator" in text or "~" in text:
        return ""
    while (shorter := re.sub(r"<[^<>]*>", "", text)) != text:
        text = shorter
    *outer, name = text.partition("(")[0].rstrip().rpartition(" ")[2].split("::")
    return "" if outer[-1:] == [name] else name


def _words_near(place: Place) -> list[str]:
    lines = place.file.read_text("utf-8", "replace").splitlines()
    return re.findall(r"\w+", " ".join(lines[max(place.line - 2, 0) : place.line + 1]))


@cache
def _resolved(file: str) -> Path:
    return Path(file).resolve()


def _run(command: Sequence[str], folder: Path | None = None, given: str = "") -> list[str]:
    done = subprocess.run(command, cwd=folder, input=given, capture_output=True, text=True, check=True)
    return done.stdout.splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("build", type=Path, help="the folder that holds the .ci files, at any depth")
    options = parser.parse_args()
    print(json.dumps(truth(options.repository.resolve(), options.build), separators=(",", ":")))


if __name__ == "__main__":
    main()
