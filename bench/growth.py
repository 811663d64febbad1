"""How the CPU time of indexing grows with shapes of code that invite quadratic work.

python -m bench.growth [--size 300] [SHAPE...]
"""

from __future__ import annotations

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from anchorline.core.code import EdgeKind
from anchorline.indexer.git.objects import GitObjects
from anchorline.indexer.pipeline import build_graph
from anchorline.indexer.pool import Pool
from anchorline.indexer.source import IndexSource

from .tools import print_table

_CARGO = {"Cargo.toml": '[package]\nname = "shop"\n'}

# In a path or a text, `§` makes a copy for each number from 1, and `¶` is the number before it. A text repeats only the
# part between `«` and `»`. Each shape has at least one call for each number.
SHAPES: dict[str, dict[str, str]] = {
    "python star chain": {"m0.py": "def f0(): ...\n", "m§.py": "from m¶ import *\ndef f§():\n    return f0()\n"},
    "python star fan": {"m§.py": "def f§(): ...\n", "main.py": "«from m§ import *\n»«f§()\n»"},
    "python subclasses": {
        "base.py": "class Base:\n    def run(self):\n        self.step()\n",
        "m§.py": "from base import Base\nclass C§(Base):\n    def step(self):\n        self.run()\n",
    },
    "rust impl blocks": _CARGO | {"src/lib.rs": "pub struct S;\n«impl S { fn f§(&self) { self.f1() ; self.f§() } }\n»"},
    "rust impl files": _CARGO
    | {"src/lib.rs": "pub struct S;\n«mod m§;\n»", "src/m§.rs": "impl crate::S { pub fn f§(&self) { self.f§() } }\n"},
    "rust traits of a type": _CARGO
    | {"src/lib.rs": "struct S;\n«trait T§ { fn f§(&self) {} }\nimpl T§ for S {}\nfn g§(s: S) { s.f§() }\n»"},
    "rust types of a trait": _CARGO
    | {"src/lib.rs": "trait T { fn f(&self); }\n«struct S§;\nimpl T for S§ { fn f(&self) { self.f() } }\n»"},
    "rust glob fan": _CARGO
    | {"src/lib.rs": "«mod m§;\nuse m§::*;\n»fn main() {«f§();\n»}", "src/m§.rs": "pub fn f§() {}\n"},
    "rust glob prelude": _CARGO
    | {"src/lib.rs": "«mod m§;\npub use m§::*;\n»", "src/m§.rs": "use crate::*;\npub fn f§() { f¶(); f§() }\n"},
    "rust glob chain": _CARGO
    | {
        "src/lib.rs": "mod m0;\n«mod m§;\n»",
        "src/m0.rs": "pub fn f0() {}\n",
        "src/m§.rs": "pub use crate::m¶::*;\npub fn f§() { f0() }\n",
    },
    "ruby reopenings": {"m§.rb": "class Shop\n  def f§\n    f§()\n    f¶()\n  end\nend\n"},
    "ruby reopenings in a file": {"shop.rb": "«class Shop\n  def f§\n    f§()\n  end\nend\n»"},
    "ruby namespace": {"m§.rb": "module Shop\n  class C§\n    def f\n      C§.new.f\n    end\n  end\nend\n"},
    "typescript star chain": {
        "m0.ts": "export function f0() {}\n",
        "m§.ts": "export * from './m¶';\nimport { f0 } from './m¶';\nexport function f§() { f0() }\n",
    },
    "typescript barrel": {
        "index.ts": "«export * from './m§';\n»",
        "m§.ts": "import { f§ as own } from './index';\nexport function f§() { own() }\n",
    },
    "c++ namespace": {
        "m§.h": "namespace shop { inline void f§() {} }\n",
        "m§.cc": '#include "m§.h"\nnamespace shop { void g§() { f§(); } }\n',
    },
    "c table of operations": {
        "ops.h": "struct ops { int (*run)(void); };\nint shared(void);\n",
        "shared.c": "int shared(void) { return 0; }\n",
        "m§.c": '#include "ops.h"\nstatic int f§(void) { return 0; }\n'
        "struct ops t§[] = { { f§ }, { .run = shared } };\nint g§(struct ops *ops) { return ops->run(); }\n",
    },
    "c x-macro": {"m.c": "#define ALL(X) «X(f§) »\n#define BODY(n) int n(void) { return f1(); }\nALL(BODY)\n"},
    "c++ instantiations": {
        "box.h": "template <class T> struct Box { T item; T& get(); void run() { item.step(); } };\n",
        "m§.cc": '#include "box.h"\nstruct C§ { void step() {} };\nvoid g§(Box<C§> box) { box.get().step(); }\n',
    },
    "java package": {"shop/C§.java": "package shop;\nclass C§ { void run() { new C§().run(); } }\n"},
    "go methods": {
        "go.mod": "module shop\n",
        "s.go": "package shop\ntype S struct{}\n",
        "m§.go": "package shop\nfunc (s S) F§() { s.F§() }\n",
    },
    "c# partial class": {"M§.cs": "namespace Shop;\npartial class S { void F§() { F§(); F¶(); } }\n"},
    "c# partial class with constructors": {
        "M§.cs": "class C§ {}\npartial class S { int this[C§ c] => 0; static S F§() { F¶(); return new S(); } }\n"
    },
    "c# using static": {
        "M§.cs": "static class C§ { public static void F§() {} }\n",
        "Main.cs": "«using static C§;\n»class Main { void Run() {«F§();\n»} }",
    },
    "c# interfaces": {"S.cs": "«interface I§ { void F§(); }\n»class S : «I§, »I0 {«public void F§() { F§(); }\n»}"},
    "c# extensions": {"M§.cs": "class C§ {}\nstatic class E§ { public static void Map(this C§ c) { c.Map(); } }\n"},
    "c# overloads": {"V.cs": "«class C§ {}\n»class V {«void Visit(C§ c) { Visit(c); }\n»}"},
    "kotlin extensions": {"M§.kt": "package shop\nclass C§\nfun C§.show() { C§().show() }\n"},
    "php namespace": {"C§.php": "<?php namespace Shop;\nclass C§ { function run() { $this->run(); } }\n"},
    "php copies of a class": {"p§/C.php": "<?php class C { function run($x) { $x->run($this); (new C)->run(1); } }\n"},
    "swift extensions": {"S.swift": "struct S {}\n", "M§.swift": "extension S { func f§() { f§() } }\n"},
}


class _SameProcess(Pool):
    """A pool that runs each task at once, so that this process's clock counts it."""

    def __init__(self) -> None:
        self.size = 1

    def submit(self, function: Callable[..., Any], *arguments: Any, seconds: float | None = None) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*arguments))
        return future


def files_of(shape: dict[str, str], size: int) -> dict[str, str]:
    def copies(text: str) -> list[str]:
        return [text.replace("§", str(number)).replace("¶", str(number - 1)) for number in range(1, size + 1)]

    files: dict[str, str] = {}
    for path, text in shape.items():
        parts = text.replace("»", "«").split("«")
        parts[1::2] = ("".join(copies(part)) for part in parts[1::2])
        files |= zip(copies(path), copies(text), strict=True) if "§" in path else {path: "".join(parts)}
    return files


def indexed(files: dict[str, str]) -> tuple[float, int]:
    """Return the CPU seconds that extracting and linking take, and the number of certain calls."""
    stream = "commit refs/heads/main\ncommitter Bench <bench@example.invalid> 0 +0000\ndata 0\n"
    stream += "".join(f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["git", "init", "--quiet", "--bare", scratch], check=True)
        objects = GitObjects(Path(scratch))
        objects.run("fast-import", "--quiet", stdin=stream.encode())
        started = time.process_time()
        update = build_graph(_SameProcess(), IndexSource(objects, Path(scratch, "facts")), objects.commit("main"))
        seconds = time.process_time() - started
    return seconds, sum(edge.kind is EdgeKind.CALLS and edge.certain for file in update.files for edge in file.edges)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help="the start of their names")
    parser.add_argument("--size", type=int, default=300)
    options = parser.parse_args()

    def row(name: str) -> tuple[object, ...]:
        # The first run loads the language.
        _, (small, _), (large, calls) = (indexed(files_of(SHAPES[name], size)) for size in (2, *sizes))
        return name, f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}", calls

    sizes = options.size, 10 * options.size
    names = [name for name in SHAPES if name.startswith(tuple(options.shapes or [""]))]
    print_table(("Shape", *(f"CPU s for {size:,}" for size in sizes), "Ratio", "Calls found"), map(row, names))


if __name__ == "__main__":
    main()
