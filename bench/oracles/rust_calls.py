"""Asks rust-analyzer what each call names, and prints a call-truth file.

    python -m bench.oracles.rust_calls REPOSITORY --library SYSROOT/lib/rustlib/src/rust/library > truth.json

REPOSITORY may also be a folder of repositories, whose crates then depend on each other.
No dependency is downloaded, and no build script or procedural macro runs. Every feature is on. A call that
rust-analyzer cannot resolve that way is left out, as are calls through variables and of tuple constructors.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

_CALL = re.compile(r"(?<![\w$'])(?<!fn )([a-z_]\w*)\s*(?:::<[^;{}]*?>)?\(")
_COMMENT = re.compile(r"^\s*//")
_FUNCTION_KINDS = (6, 12)  # The protocol's numbers for a method and a function.


class LanguageServer:
    def __init__(self, program: str, root: Path, project: Path) -> None:
        self._process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=root)
        options = {
            "linkedProjects": [str(project)],
            "checkOnSave": False,
            "cachePriming": {"enable": False},
            "cargo": {"buildScripts": {"enable": False}},
            "procMacro": {"enable": False},
            "files": {"watcher": "client"},
        }
        capabilities = {
            "general": {"positionEncodings": ["utf-32"]},
            "textDocument": {"documentSymbol": {"hierarchicalDocumentSymbolSupport": True}},
            "experimental": {"serverStatusNotification": True},
        }
        self.ask("initialize", rootUri=root.as_uri(), capabilities=capabilities, initializationOptions=options)
        self._send({"method": "initialized", "params": {}})
        while not (self._receive().get("params") or {}).get("quiescent"):
            pass

    def ask(self, method: str, **parameters: Any) -> Any:
        self._send({"id": 0, "method": method, "params": parameters})
        while "method" in (message := self._receive()):
            pass
        return message.get("result")

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def _send(self, message: dict[str, Any]) -> None:
        assert self._process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def _receive(self) -> dict[str, Any]:
        assert self._process.stdout
        length = int(self._process.stdout.readline().partition(b":")[2])
        self._process.stdout.readline()
        return json.loads(self._process.stdout.read(length))


def crates_of(root: Path) -> list[dict[str, Any]]:
    """Return the crates in the form of rust-project.json, with only the dependencies that lie inside `root`."""
    command = ["cargo", "metadata", "--no-deps", "--offline", "--format-version=1", "--manifest-path"]
    manifests = [*root.glob("Cargo.toml")] or sorted(root.glob("*/Cargo.toml"))
    workspaces = [json.loads(subprocess.check_output([*command, manifest])) for manifest in manifests]
    packages = [package for workspace in workspaces for package in workspace["packages"]]
    targets = [(package, target) for package in packages for target in package["targets"]]
    libraries = {package["name"]: number for number, (package, target) in enumerate(targets) if _is_library(target)}
    crates = []
    for package, target in targets:
        # A library's development dependencies would close cycles, so only other targets get them.
        needed = [one for one in package["dependencies"] if not (_is_library(target) and one["kind"] == "dev")]
        names = {one["name"]: one["rename"] for one in needed} | ({} if _is_library(target) else {package["name"]: ""})
        dependencies = [
            {"crate": libraries[name], "name": (rename or targets[libraries[name]][1]["name"]).replace("-", "_")}
            for name, rename in names.items()
            if name in libraries
        ]
        features = [f'feature="{feature}"' for feature in package["features"]]
        crate = {"root_module": target["src_path"], "edition": target["edition"], "deps": dependencies}
        crates.append(crate | {"cfg": ["test", *features], "source": {"include_dirs": [str(root)], "exclude_dirs": []}})
    return crates


def call_truth(server: LanguageServer, root: Path) -> dict[str, Any]:
    functions: list[dict[str, Any]] = []
    numbers: dict[tuple[str, int], int] = {}
    callers: dict[Path, dict[int, int]] = {}
    for path in sorted(root.rglob("*.rs")):
        callers[path] = {}
        for symbol in _functions(server.ask("textDocument/documentSymbol", textDocument={"uri": path.as_uri()})):
            start, end = symbol["selectionRange"]["start"]["line"], symbol["range"]["end"]["line"]
            numbers[path.as_uri(), start] = len(functions)
            callers[path] |= dict.fromkeys(range(start, end + 1), len(functions))
            relative = path.relative_to(root).as_posix()
            functions.append({"path": relative, "name": symbol["name"], "start": start + 1, "end": end + 1})

    def number_at(uri: str, line: int, name: str) -> int | None:
        """Functions inside a macro's arguments are in no outline, and are listed when first called."""
        path = Path(uri.removeprefix("file://"))
        if (uri, line) not in numbers and re.search(rf"\bfn {name}\b", _lines(path)[line]):
            numbers[uri, line] = len(functions)
            functions.append(
                {"path": path.relative_to(root).as_posix(), "name": name, "start": line + 1, "end": line + 1}
            )
        return numbers.get((uri, line))

    targets: dict[tuple[int, str], set[int | None]] = {}
    for path, by_line in callers.items():
        for line, text in enumerate(_lines(path)):
            for found in _CALL.finditer(text) if line in by_line and not _COMMENT.match(text) else ():
                position = {"line": line, "character": found.start()}
                places = server.ask("textDocument/definition", textDocument={"uri": path.as_uri()}, position=position)
                meanings = targets.setdefault((by_line[line], found[1]), set())
                if not places:
                    meanings.add(None)
                for place in places or ():
                    if place["uri"].startswith(f"{root.as_uri()}/"):
                        number = number_at(place["uri"], place["range"]["start"]["line"], found[1])
                        meanings.add(number if number is not None and functions[number]["name"] == found[1] else None)
    calls = [
        {"caller": caller, "name": name, "targets": sorted(number for number in meanings if number is not None)}
        for (caller, name), meanings in targets.items()
        if None not in meanings
    ]
    return {"functions": functions, "calls": calls}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--library", type=Path, required=True, help="the source of Rust's standard library")
    parser.add_argument("--program", default="rust-analyzer")
    options = parser.parse_args()
    root = options.repository.resolve()
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder) / "rust-project.json"
        project.write_text(json.dumps({"sysroot_src": str(options.library.resolve()), "crates": crates_of(root)}))
        server = LanguageServer(options.program, root, project)
        try:
            json.dump(call_truth(server, root), sys.stdout)
        finally:
            server.close()


def _is_library(target: dict[str, Any]) -> bool:
    return not {"lib", "rlib", "proc-macro"}.isdisjoint(target["kind"])


def _functions(symbols: list[dict[str, Any]] | None) -> Iterator[dict[str, Any]]:
    """Outer ones first."""
    for symbol in symbols or ():
        if symbol["kind"] in _FUNCTION_KINDS and symbol.get("detail", "").startswith("fn"):
            yield symbol
        yield from _functions(symbol.get("children"))


@cache
def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8", errors="replace").split("\n")


if __name__ == "__main__":
    main()
