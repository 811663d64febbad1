"""What is formatting and what is code in C#. A row is two bodies of one method."""

import pytest
from anchor_fixtures import tell

SAME = r"""
var a = p; return a; | /* x */ var b = (p);¶return b; // y
g("ab" + p, 255, 1.5f, 'A'); | g("a" + "b" + p, 0xFF, 1.50F, '\u0041');
var a = p; g($"x{a}y"); | var b = p; g($"x{b}y");
g($"x{p.A(1,2)}y"); | g($"x{p.A(1, 2)}y");
g("a\\b"); | g(@"a\b");
var a = p; g(new A { B = a }); | var b = p; g(new A { B = b });
g(1000, 1.5m); | g(1_000, 1.5M);
g(x => x.A); | g((y) => y.A);
g(x => x.A); | g(y => y.A);
g((x, y) => x + y); | g((a, b) => a + b);
if (p is A a) g(a); | if (p is A b) g(b);
if (p is { a: var a } c) g(a, c); | if (p is { a: var b } d) g(b, d);
h(out var a); g(a); | h(out var b); g(b);
var (a, b) = p; g(a, b); | var (c, d) = p; g(c, d);
g(from a in p select a.B); | g(from b in p select b.B);
g(p); | #region One¶g(p);¶#endregion
g(p); | #pragma warning disable X1¶g(p);¶#pragma warning restore X1
g(new A { B = 1 }, [1, 2]); | g(new A { B = 1, }, [1, 2,]);
g(p switch { A a => a, _ => 0 }); | g(p switch { A b => b, _ => 0, });
foreach (var a in p) g(a); | foreach (var b in p) g(b);
#if X¶g(1);¶#else¶g(1,2);¶#endif | #if X¶g(1);¶#else¶g(1, 2); // a¶#endif
"""

DIFFERENT = r"""
g(1); | g(1L);
g(1.0); | g(1.0m);
g(1.0m); | g(1.00m);
g("a"); | g("a"u8);
g("a"); | g('a');
g("a\n"); | g(@"a\n");
g("{p}"); | g($"{p}");
g($"a {p}"); | g($"a  {p}");
g($"{p:a b}"); | g($"{p:a  b}");
g("\x0041"); | g("\0" + "41");
var a = p; g(new { a }); | var b = p; g(new { b });
var a = p; g(new A { a = a }); | var b = p; g(new A { b = b });
var a = p; g(q with { a = a }); | var b = p; g(q with { b = b });
var a = p; g(nameof(a)); | var b = p; g(nameof(b));
var a = p; g(a: a); | var b = p; g(b: b);
g(p is { a: var a }); | g(p is { b: var b });
g(p is not (1 or 2)); | g(p is not 1 or 2);
p.MapGet("/{id}", (int id) => id); | p.MapGet("/{id}", (int key) => key);
g((p?.A).B); | g(p?.A.B);
#if X¶g(1);¶#else¶g(2);¶#endif | #if X¶g(1);¶#else¶g(3);¶#endif
#if X¶g(1);¶#else¶g(2);¶#endif | #if X¶g(1);¶#elif Y¶g(2);¶#endif
#if X¶g(1,¶#else¶g(2,¶#endif¶3); | #if X¶g(1,¶#else¶g(4,¶#endif¶3);
#if X¶g(1);¶#endif | #if Y¶g(1);¶#endif
"""


def rows(table):
    return [line.split(" | ") for line in table.strip().split("\n")]


def state(*bodies):
    sources = ("class A { int f(int p, int q) {¶" + body + "¶} }¶" for body in bodies)
    return tell("a.cs:A.f", *({"a.cs": source.replace("¶", "\n")} for source in sources)).verdict.state


@pytest.mark.parametrize(("before", "after"), rows(SAME))
def test_formatting_is_not_flagged(before, after):
    assert state(before, after) == "fresh"


@pytest.mark.parametrize(("before", "after"), rows(DIFFERENT))
def test_a_change_of_meaning_is_flagged(before, after):
    assert state(before, after) == "changed"
