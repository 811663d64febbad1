"""What a file does to a definition from outside its text."""

import random

import pytest
from anchorline.anchors.context.spelling import conjuncts, negation
from anchorline.anchors.context.surroundings import surroundings_of
from anchorline.anchors.model import Reliance, Shape
from anchorline.anchors.source_files import SourceFile

F = "def f():\n    return 1\n"
METHOD = "class A:\n    def f(self):\n        return 1\n"

# Each case has a path, a source, and all the surroundings of its first definition named `f`, less their names.
IMPORTS = [
    ("a.py", "import a.b, c.d as e\nfrom .g import (h as i, j)\ndef f(): return a.b(e, i)", "a=a e=c.d i=.g.h"),
    ("a.py", "from a import b, c, d, e\ndef f(b):\n    '''c'''\n    return b.c(d=1)  # e", ""),
    ("a.py", "try:\n    import a as b\nexcept ImportError:\n    import b\ndef f(): return b", "b=a|b"),
    ("a.py", "from b import *\nfrom a import *\nX = 1\ndef f(p):\n    q = len(p)\n    return g(q, X)", "g=a.*|b.*"),
    ("a.ts", "import a, {b as c} from 'x'\nimport * as d from 'node:y'\nfunction f() { a(c, d) }", "a=x c=x.b d=y"),
    (
        "a.js",
        "const {a, b: c} = require('x'), d = require('y').e\nfunction f() { return {a, c, d} }",
        "a=x.a c=x.b d=y.e",
    ),
    ("a.go", 'package p\nimport (\n"a.b/go-c/v2"\nd "e/g"\n)\nfunc f() { c.X(d.Y) }', "c=a.b/go-c/v2 d=e/g"),
    ("A.java", "import a.B; import static c.D.e; import g.*; class A { B f() { e(new H()); } }", "B=a.B e=c.D.e H=g.*"),
    ("a.rs", "use a::{b as c, d::{self, E}};\nfn f() { c(d::g(E)) }", "c=a::b d=a::d E=a::d::E"),
    ("a.rs", "use a::B;\nmod m { use c::B; fn f() -> B {} }", "B=c::B"),
    ("a.rs", "cfg_unix! { use a::B; }\nfn f() -> B {}", "B=a::B"),
    ("a.cpp", "using a::b; namespace c = d::e;\nvoid f() { b(c::g); }", "b=a::b c=d::e"),
    ("a.cs", "using B = C.D; using E;\nclass A { B f() { return G.h(); } }", "B=C.D G=E.*"),
    ("a.kt", "import a.B as C\nfun f() = C()\n", "C=a.B"),
    ("a.php", "<?php use A\\{B, C as D}; use function E\\g;\nfunction f() { g(new D()); }", "g=E\\g D=A\\C"),
    ("a.scala", "import a.{B => C}\nobject A { def f = C() }", "C=a.B"),
    ("a.swift", "import A\nfunc f() { B() }", "B=A.*"),
    ("a.rb", "require 'json'\ndef f\n  JSON.parse(x)\nend\n", "JSON=json.*"),
    ("a.c", "#include <sys/a.h>\n#include <b/c.h>\n#include <d.h>\nvoid f(int x) { g(x); }", "g=b/c.*"),
    ("a.c", "#define free(p)\nvoid f(int *p) { assert(p); free(p); }", "free=itsownfile"),
    ("a.py", "def f(): return len(g())\ndef len(): pass\ndef g(): pass", "len=itsownfile"),
    ("a.ts", "import {URL} from 'node:url'\nimport fetch from 'a'\nfunction f() { fetch(new URL()) }", "fetch=a"),
    ("a.lua", "local a = require('b.c').d\nfunction f() return a() end", "a=b.c.d"),
]
CONDITIONS = [
    ("a.c", "#ifndef A_H\n#define A_H\nint f() {}\n#endif", ""),
    ("a.c", "#ifndef f\n#define f 3\n#endif", "!defined(f)"),
    ("a.c", "#ifdef B\n#if A /* a */ && \\\n  defined C\nint f() {}\n#endif\n#endif", "A && defined(B) && defined(C)"),
    ("a.c", "#if A\n#elif B || C\n#else\nint f() {}\n#endif", "!A && !B && !C"),
    ("a.c", "/*\n#if A\n*/\nint f() {\n#if B\n#endif\n}", ""),
    ("a.py", "if a:\n    pass\nelif not (b):\n    def f(): pass", "!a && !b"),
    ("a.py", "try:\n    import a\nexcept ImportError as e:\n    def f(): pass", "!try && except ImportError"),
    ("a.js", "if (a) {} else if (b === 'c') { function f() {} }", '!a && b === "c"'),
    ("a_linux_arm64.go", "//go:build b || a\n\npackage p\nfunc f() {}", "(a || b) && arm64 && linux"),
    ("linux.go", "// +build b a\n\npackage p\nfunc f() {}", "(a || b)"),
    ("a.rs", "#[cfg(all(a, not(b)))]\nmod m { #[cfg(any(d, c))]\nimpl A { fn f() {} } }", "!b && (c || d) && a"),
    ("a.rs", "cfg_if! { if #[cfg(a)] { fn g() {} } else { fn f() {} } }", "!a"),
    ("a.rb", "unless a\n  def f; end\nend", "!a"),
    ("a.cs", "class A {\n#if DEBUG\nvoid f() {}\n#endif\n}", "DEBUG"),
    ("a.swift", "#if os(iOS)\nfunc f() {}\n#endif", "os(iOS)"),
    ("a.php", "<?php if (A) {} else { function f() {} }", "!A"),
    ("a.sh", "if a; then :; else f() { :; }; fi", "!a"),
    ("a.lua", "if a then elseif b then function f() end end", "!a && b"),
]
ACCESS = [
    ("a.hpp", "class A { void f() {} public: void g() {} };", "private"),
    ("a.hpp", "struct A { void f() {} private: void g() {} };", ""),
    ("a.hpp", "struct A { protected: void f() {} };", "protected"),
    ("a.cpp", "namespace { void f() {} }", "internal to its file"),
    ("a.rb", "class A\n  private\n  def f; end\nend", "private"),
    ("a.rb", "class A\n  private\n  def self.f; end\nend", ""),
    ("a.rb", "class A\n  private\n  def f; end\n  public :f\nend", ""),
    ("a.rb", "class A\n  private\nend\nclass A\n  def f; end\nend", ""),
    ("a.rb", "class A\n  protected def f; end\nend", "protected"),
    ("a.rb", "class A\n  def self.f; end\n  private_class_method :f\nend", "private"),
    ("a.rb", "class A\n  class << self\n    private\n    def f; end\n  end\nend", "private"),
    ("a.py", f"__all__ = ['g']\n{F}__all__ += ['f']", "exported in __all__"),
    ("a.ts", "function f() {}\nexport { f as g }", "exported as g"),
    ("a.rs", "pub mod a { pub(crate) mod b { pub fn f() {} } }", "in a pub(crate) module"),
    ("a.js", "function f() {}\nmodule.exports = { f }", "exported"),
    ("a.js", "function f() {}\nexport { f } from 'x'", ""),
]
ATTRIBUTES = [
    ("a.py", "@a.b( 'c', )  # d\nclass A(B, metaclass=M):\n    def f(self): pass", '@a.b("c"); B, metaclass=M'),
    ("a.py", f"from __future__ import annotations, division\n{F}", "__future__.division"),
    ("A.java", '@SuppressWarnings("a") @B final class A<T> extends C { void f() {} }', "@B; final; extends C"),
    ("a.ts", "'use server'\n@B() class A { f() {} }", '"use server"; @B()'),
    ("a.rs", "#![no_std]\n#![allow(a)]\n#[b]\nimpl C for A { fn f() {} }", "#[b]; #![no_std]; C"),
    ("a.cs", "[B] sealed class A : C { void f() {} }", "[B]; sealed; C"),
    ("a.kt", "@B\nopen class A(val x: Int) : C() {\n  fun f() {}\n}\n", "@B; open; C()"),
    ("a.c", "#pragma pack(push, 1)\nstruct f { int a; };\n#pragma pack(pop)", "#pragma pack(push, 1)"),
    ("a.c", "#pragma pack(1)\n#pragma pack()\nstruct f { int a; };", ""),
    ("a.rb", "class A < B\n  include C\n  def f; end\nend", "include C; B"),
    ("a.php", "<?php declare(strict_types=1);\nfunction f() {}", "declare(strict_types=1)"),
]
REBINDINGS = [
    ("a.py", f"{F}def f():\n    return 2  # two", "def f():return 2"),
    ("a.py", f"{F}f = wrap(f)\ndel f", "f=wrap(f); del f"),
    ("a.py", f"{F}from fast import f", "from fast import f"),
    ("a.py", f"from slow import f\n{F}def g():\n    f = 2\nclass A:\n    f = 3\nf.x = 4", ""),
    ("a.py", f"{METHOD}A.f = g\nf = h", "A.f=g"),
    ("a.py", f"{METHOD}    @f.setter\n    def f(self, x): pass", ""),
    ("a.py", "if a:\n    def f(): pass\nelif b:\n    f = g\nif not a:\n    f = h", ""),
    ("a.py", "try:\n    def f(): pass\nexcept E:\n    f = g", ""),
    ("a.py", "if a:\n    f = 1\nelse:\n    f = 3", "f=3"),
    ("a.py", "f = {}\nf['a'] = 1\nf.b = 2\nf.update(c=3)\nf.get(4)", 'f["a"]=1; f.b=2; f.update(c=3)'),
    ("a.js", "const f = {}\nf.a = 1\nObject.assign(f, g)", "f.a=1; Object.assign(f, g)"),
    ("a.rb", "class A\n  def f; end\n  def []=(a); end\nend", ""),
    ("A.java", "class A { static int f; static { f = 3; } void g() { f = 4; } }", "f=3"),
    ("a.c", "#define f 1\n#undef f\n", "undef f"),
    ("a.c", "#ifdef A\n#define f 1\n#else\n#define f 2\n#endif", ""),
    ("a.cpp", "void f(int) {}\nvoid f(long) {}", ""),
    ("a.js", "class A { f() {} }\nA.prototype.f = g", "A.prototype.f=g"),
    ("a.js", "class A { get f() {} set f(x) {} static f() {} }", ""),
    ("a.js", "class A { static f() {} f() {} }", ""),
    ("a.js", "function f() {}\nexports.f = f", ""),
    ("a.go", "package p\nvar f = 1\nfunc init() { f = 2 }", "f=2"),
    ("a.rb", "class A\n  def f; end\n  def self.f; end\n  alias_method :f, :g\nend", "alias_method:f, :g"),
    ("a.sh", "f() { :; }\nf() { a; }", "f(){a}"),
    ("a.lua", "local f = {}\nfunction f.g() end\nfunction f:h() end", ""),
    ("a.lua", "function M.f() end\nM.f = g", "M.f=g"),
]


def surroundings(path, source, reliance):
    unit = next(unit for unit in SourceFile(path, source.encode()).units if unit.name == "f")
    found = surroundings_of(unit)
    assert len({(item.reliance, item.name) for item in found}) == len(found)
    return [item for item in found if item.reliance is reliance]


@pytest.mark.parametrize(("path", "source", "expected"), IMPORTS)
def test_each_imported_name_has_its_origin(path, source, expected):
    found = surroundings(path, source, Reliance.IMPORT)
    assert [f"{item.name}={item.value.replace(' ', '')}" for item in found] == expected.split()


TABLES = {
    Reliance.CONDITION: CONDITIONS,
    Reliance.ACCESS: ACCESS,
    Reliance.ATTRIBUTE: ATTRIBUTES,
    Reliance.REBINDING: REBINDINGS,
}


@pytest.mark.parametrize(
    ("reliance", "path", "source", "expected"),
    [(reliance, *case) for reliance, cases in TABLES.items() for case in cases],
)
def test_what_encloses_or_replaces_a_definition(reliance, path, source, expected):
    assert "; ".join(item.value for item in surroundings(path, source, reliance)) == expected


def test_a_dependency_holds_only_the_lines_that_show_it():
    (found,) = surroundings("a.c", "int a;\n#ifdef DEBUG\nint b;\nint f() {}\n#endif\n", Reliance.CONDITION)
    place = found.version.place
    assert (found.version.source, place.shape, place.start_line, place.end_line) == (
        "#ifdef DEBUG\n",
        Shape.LINES,
        2,
        2,
    )


@pytest.mark.parametrize("seed", range(20))
def test_a_condition_keeps_its_meaning_and_ignores_order(seed):
    chance = random.Random(seed)

    def condition(depth):
        """Return a random condition in two spellings."""
        if depth == 0:
            return (name := chance.choice("abcd")), f"( {name} )"
        (a, b), (c, d), sign = condition(depth - 1), condition(chance.randrange(depth)), chance.choice(["&&", "||"])
        negated = chance.choice(["", "!"])
        return f"{negated}({a} {sign} {c})", f"{negated}({d}{sign}{b})"

    def holds(text, values):
        return eval(text.replace("&&", " and ").replace("||", " or ").replace("!", " not "), {}, values)

    first, second = condition(3)
    assert conjuncts(first) == conjuncts(second)
    for bits in range(16):
        values = {name: bool(bits >> index & 1) for index, name in enumerate("abcd")}
        assert holds(" && ".join(conjuncts(first)), values) == holds(first, values) != holds(negation(first), values)
