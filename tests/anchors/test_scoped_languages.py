"""Formatting and code in the languages with scoped calls. A row is two bodies of one function."""

import pytest
from anchor_fixtures import tell

FRAMES = {
    "cs": ("A.f", "class A { int f(int p, int q) {\n%s\n} }\n"),
    "kt": ("f", "fun f(p: Int, q: Int): Int {\n%s\n}\n"),
    "rb": ("f", "def f(p, q)\n%s\nend\n"),
    "php": ("f", "<?php\nfunction f($p, $q) {\n%s\n}\n"),
    "swift": ("f", "func f(p: Int, q: Int) -> Int {\n%s\n}\n"),
    "scala": ("f", "def f(p: Int, q: Int): Int = {\n%s\n}\n"),
    "sh": ("f", "f() {\n%s\n}\n"),
    "lua": ("f", "function f(p, q)\n%s\nend\n"),
}

SAME = r"""
cs    ¦ return g(p + q * 2, 255);     ¦ /* a */ return g(¶  p + (q*2), // b¶  0xFF);
cs    ¦ var a = new[] {1, 2}; g(a);   ¦ var b = new[] {1, 2,};¶g(b);
kt    ¦ return g(p + q * 2, 255)      ¦ /* a */ return g(¶  p + (q*2), // b¶  0xFF,¶)
kt    ¦ val a = p -¶q                 ¦ val a = p - q
kt    ¦ g(p¶- q, a[p¶+ q])            ¦ g(p - q, a[p + q])
kt    ¦ val a = (p¶- q)               ¦ val a = p - q
kt    ¦ if (p¶- q > 0) g(p)¶.h()      ¦ if (p - q > 0) g(p).h()
kt    ¦ val a = p¶g(a)                ¦ val b = p¶g(b)
kt    ¦ p.g<A,B>(q)                   ¦ p.g<A, B>(q)
kt    ¦ for (i in p..<q) g(i)         ¦ for (j in p ..< q) g(j)
kt    ¦ g(p)¶g(q)                     ¦ g(p); g(q);
kt    ¦ val a = p; g("$a ${a.b}")     ¦ val b = p¶g("$b ${b.b}")
kt    ¦ g("A\t", 'A')                 ¦ g("\u0041\t", '\u0041')
kt    ¦ try { g() } catch (e: E) { h(e) } ¦ try { g() } catch (x: E) { h(x) }
rb    ¦ g(p + 1, 'a', 1000)           ¦ # a¶g(¶  p + 1, # b¶  "a", 1_000,¶)
rb    ¦ a = p; a.each { |x| g(x) }    ¦ b = p¶b.each { |y| g(y) }
php   ¦ return g($p + $q * 2, 'a');   ¦ /** a */ return g(¶  $p + ($q*2), # b¶  "a",¶);
php   ¦ $a = $p; g("x $a");           ¦ $b = $p;¶g("x $b");
swift ¦ return g(p + 1, to: 255)      ¦ /* a */ return g(¶  p + 1, // b¶  to: 0xFF¶)
swift ¦ g(p)¶g(q)                     ¦ g(p); g(q);
swift ¦ let a = p¶g(a: a)             ¦ let b = p¶g(a: b)
scala ¦ g(p + 1, 255)                 ¦ /* a */ g(¶  (p + 1), // b¶  0xFF,¶)
scala ¦ val a = p; g(a)               ¦ val b = p¶g(b)
sh    ¦ if g "$1"; then h 1; fi       ¦ # a¶if  g "$1"¶then¶  h \¶ 1  # b¶fi
lua   ¦ return g({p + 1, 'a'}, 255)   ¦ --[[ a ]] return g({¶  p+1, -- b¶  "a",¶}, 0xFF);
lua   ¦ local a = p; g(a)             ¦ local b = p¶g(b)
"""

DIFFERENT = r"""
cs    ¦ return p + q;                 ¦ return p - q;
cs    ¦ g(16);                        ¦ g(32);
cs    ¦ g("a b");                     ¦ g("a  b");
cs    ¦ return (p + q) * 2;           ¦ return p + q * 2;
cs    ¦ var a = p; g(new { a });      ¦ var b = p; g(new { b });
kt    ¦ return p + q                  ¦ return p - q
kt    ¦ val a = p¶-q                  ¦ val a = p - q
kt    ¦ g { p // a¶+ q }              ¦ g { p + q }
kt    ¦ g(h { p¶+ q })                ¦ g(h { p + q })
kt    ¦ if (p > 0) g(p)¶-q            ¦ if (p > 0) g(p) - q
kt    ¦ val a = p¶(q).g()             ¦ val a = p(q).g()
kt    ¦ val a = p¶[q]                 ¦ val a = p[q]
kt    ¦ val a = p¶::g                 ¦ val a = p::g
kt    ¦ g(p); (q).h()                 ¦ g(p)(q).h()
kt    ¦ if (p > 0); g(q)              ¦ if (p > 0) g(q)
kt    ¦ g("$p")                       ¦ g("\$p")
kt    ¦ g("${p}a")                    ¦ g("$pa")
kt    ¦ g(p + "a" + "b")              ¦ g(p + "ab")
kt    ¦ p.g<A>(q)                     ¦ p.g<B>(q)
kt    ¦ p.g<A>(q)                     ¦ p.g<A?>(q)
kt    ¦ g(p..<q)                      ¦ g(p..q)
kt    ¦ val a = p¶  as A              ¦ val a = p¶  as? A
kt    ¦ g(0b10)                       ¦ g(0x10)
kt    ¦ g(16)                         ¦ g(32)
kt    ¦ g("a b")                      ¦ g("a  b")
kt    ¦ g(p?.a)                       ¦ g(p!!.a)
kt    ¦ val a = p; g(a = a)           ¦ val b = p; g(b = b)
kt    ¦ val a = a; g(a)               ¦ val b = b; g(b)
rb    ¦ p + q                         ¦ p - q
rb    ¦ g(16)                         ¦ g(32)
rb    ¦ g('#{p}')                     ¦ g("#{p}")
rb    ¦ g('\n')                       ¦ g("\n")
rb    ¦ g(%w[a b])                    ¦ g(%w[ab])
rb    ¦ p.each { |a| g(a) }           ¦ p.each { |a,| g(a) }
rb    ¦ a = p; g(a:)                  ¦ b = p; g(b:)
rb    ¦ g(<<~A)¶  a b¶A               ¦ g(<<~A)¶  a  b¶A
php   ¦ return $p == $q;              ¦ return $p === $q;
php   ¦ g(16);                        ¦ g(32);
php   ¦ g('$p');                      ¦ g("$p");
php   ¦ $a = $p; compact('a');        ¦ $b = $p; compact('a');
swift ¦ return p + q                  ¦ return p - q
swift ¦ g(16)                         ¦ g(32)
swift ¦ g("a b")                      ¦ g("a  b")
swift ¦ g(p?.a)                       ¦ g(p!.a)
swift ¦ let a = p; g(a: a)            ¦ let b = p; g(b: b)
swift ¦ #if A¶g()¶#endif              ¦ #if B¶g()¶#endif
scala ¦ p + q                         ¦ p - q
scala ¦ g(16)                         ¦ g(32)
scala ¦ g(s"a $p")                    ¦ g(s"a  $p")
scala ¦ val a = p; g(a = a)           ¦ val b = p; g(b = b)
sh    ¦ g && h                        ¦ g || h
sh    ¦ g 16                          ¦ g 32
sh    ¦ g "$1"                        ¦ g $1
sh    ¦ g a"b"                        ¦ g a "b"
sh    ¦ g; h                          ¦ g h
sh    ¦ a=1 g                         ¦ a=1; g
lua   ¦ return p + q                  ¦ return p - q
lua   ¦ g(16)                         ¦ g(32)
lua   ¦ g("a b")                      ¦ g("a  b")
lua   ¦ return g()                    ¦ return (g())
lua   ¦ local a = a; g(a)             ¦ local b = b; g(b)
lua   ¦ a = p; g(a)                   ¦ b = p; g(b)
"""


def rows(table):
    return [tuple(cell.strip() for cell in line.split("¦")) for line in table.strip().split("\n")]


def state(suffix, before, after):
    path, (name, frame) = f"a.{suffix}", FRAMES[suffix]
    return tell(f"{path}:{name}", *({path: frame % body.replace("¶", "\n")} for body in (before, after))).verdict.state


@pytest.mark.parametrize(("suffix", "before", "after"), rows(SAME))
def test_formatting_is_not_flagged(suffix, before, after):
    assert state(suffix, before, after) == state(suffix, after, before) == "fresh"


@pytest.mark.parametrize(("suffix", "before", "after"), rows(DIFFERENT))
def test_a_change_of_meaning_is_flagged(suffix, before, after):
    assert state(suffix, before, after) == state(suffix, after, before) == "changed"


def test_a_raw_string_in_kotlin_has_no_escapes():
    assert state("kt", r'g("a\\n")', r'g("""a\n""")') == "fresh"
    assert state("kt", r'g("a\n")', r'g("""a\n""")') == "changed"


@pytest.mark.parametrize(
    ("anchor", "text"),
    [
        ("a.cs:A.L", "class A { const int L = 16; }"),
        ("a.cs:A.L", "class A { int L { get; } = 16; }"),
        ("a.cs:A.f", "class A { [Limit(16)] void f() {} }"),
        ("a.kt:A.l", "class A {\n  val l: Int\n    get() = 16\n}"),
        ("a.kt:A.l", "class A(val l: Int = 16)"),
        ("a.kt:f", "@Limit(16)\nfun f() {}"),
        ("a.kt:f", "fun f(a: Int = 16) {}"),
        ("a.rb:A::L", "class A\n  L = <<~B.freeze\n    16\n  B\nend"),
        ("a.rb:f", "def f(a = 16); end"),
        ("a.php:A::L", "<?php class A { const L = 16; }"),
        ("a.php:A::f", "<?php class A { #[Limit(16)] function f() {} }"),
        ("a.swift:A.l", "struct A {\n  var l: Int { 16 }\n}"),
        ("a.swift:f", "func f(a: Int = 16) {}"),
        ("a.scala:A.l", "object A { val l = 16 }"),
        ("a.sh:L", "readonly L=16"),
        ("a.sh:f", "f() { g; } >16"),
        ("a.lua:M.l", "local M = {}\nM.l = 16"),
        ("a.lua:M.f", "local M = { f = function() return 16 end }"),
    ],
)
def test_a_definition_takes_in_its_value_and_its_annotations(anchor, text):
    path = anchor.partition(":")[0]
    assert tell(anchor, {path: text}, {path: text.replace("16", "32")}).verdict.state == "changed"


@pytest.mark.parametrize(
    ("anchor", "text"),
    [
        ("a.cs:A.pad", "class A {\n string pad(string s) => pad(s, 8);\n string pad(string s, int w) => g(16);\n}"),
        ("a.kt:pad", "fun pad(s: String) = pad(s, 8)\nfun pad(s: String, w: Int) = g(16)"),
        ("a.scala:pad", "def pad(s: String) = pad(s, 8)\ndef pad(s: String, w: Int) = g(16)"),
        ("a.swift:pad", "func pad(s: String) { pad(s: s, w: 8) }\nfunc pad(s: String, w: Int) { g(16) }"),
    ],
)
def test_an_edit_to_one_overload_does_not_flag_the_other(anchor, text):
    path = anchor.partition(":")[0]
    assert tell(anchor, {path: text}, {path: text.replace("16", "32")}).verdict.state == "fresh"
