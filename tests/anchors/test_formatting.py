"""What is formatting and what is code, in each language. A row is two bodies of one function."""

import pytest
from anchor_fixtures import tell

FRAMES = {
    "py": "def f(p, q):\n    {}\n",
    "java": "class A {{ int f(int p, int q) {{\n{}\n}} }}\n",
    "c": "int f(int p, int q) {{\n{}\n}}\n",
    "cpp": "int f(int p, int q) {{\n{}\n}}\n",
    "ts": "function f(p: number, q: number) {{\n{}\n}}\n",
    "js": "function f(p, q) {{\n{}\n}}\n",
    "go": "package a\nfunc f(p, q int) int {{\n{}\n}}\n",
    "rs": "fn f(p: u8, q: u8) -> u8 {{\n{}\n}}\n",
}

SAME = r'''
py   | g('a', "it's")              | g("a", 'it\'s')
py   | g(p, q)                     | g(¶    p,  # first¶    q,¶)
py   | return p + q * 2            | return (p + (q * 2))
py   | return p, q                 | return (p, q)
py   | return p,                   | return (p,)
py   | a, b = p; g(a, b)           | (x, y) = p¶g(x, y)
py   | g("one two")                | g("one " 'two')
py   | g("one two")                | g("one " + "two")
py   | g(f"a{p}b c")               | g("a" f"{p}b" " c")
py   | g("{a}")                    | g(f"{{a}}")
py   | g("a\\d", "\x41\n")         | g(r"a\d", u"""A\012""")
py   | g(255, 1000, 1.0)           | g(0xFF, 1_000, 1.)
py   | "Old."¶g(p)                 | """New."""¶g(p)  # noqa
py   | assert p, "a" \¶  "b"       | assert p, "ab"
py   | if p: g(q)                  | if (p):¶  g(q)
py   | g([i for i in p if i])      | g([item for item in p if item])
py   | g(key=lambda x: x.a)        | g(key=lambda row: row.a)
py   | a = p; g(a=a, b=q.a)        | n = p; g(a=n, b=q.a)
py   | with p as a: g(f"{a}")      | with p as b: g(f"{b}")
py   | a = 1; b = 2; g(a - b)      | b = 1; a = 2; g(b - a)
java | int a = p; return a;        | /* x */ int b = (p);¶return b; // y
java | g("ab" + p + "cd");         | g("a" + "b" + p + "c" + "d");
java | g(255, 8, 10L, 'A', 1.5f);  | g(0xff, 010, 10l, '\u0041', 1.50F);
java | int[] a = {1, 2};           | int[] a = {1, 2,};
java | g(x -> x.a());              | g((y) -> y.a());
java | int size = p.size(); g(size); | int n = p.size(); g(n);
java | for (int i : p) g(i); for (int i : q) g(i); | for (int i : p) g(i); for (int j : q) g(j);
java | g("a\nb\n");                | g("""¶    a¶    b¶    """);
c    | int a = p, *b; return a+*b; | int x = p, * y;¶return (x + *y);
c    | g("a b", 16u);              | g("a " "b", 0x10U);
c    | #define N p+1¶return N;     | #  define N p + \¶ 1 /* one */¶return N;
cpp  | for (auto& a : p) g(a);     | for (auto &b : p)¶  g(b);
cpp  | g("a\\b", 1000);            | g(R"x(a\b)x", 1'000);
cpp  | g([](int a) { return a; }); | g([](int b) {¶  return b;¶});
cpp  | vector<vector<int> > a;     | vector<vector<int>> a;
ts   | const a = 'x'; return a;    | const b = "x"¶return b
ts   | g(x => x + 1, [1, 2]);      | g((y) => y + 1, [1, 2,],);
ts   | let a: { b: 1; c: 2 };      | let a: {¶ b: 1;¶ c: 2;¶};
js   | const a = p; g({a});        | const b = p; g({a: b});
js   | g(`a`, `b${p}`);            | g("a", `b${ p }`);
js   | return <b>one two</b>;      | return (<b>¶  one¶  two¶</b>);
js   | for (const a of p) g(a);    | for (const b of p) g(b);
go   | a, err := g(p); h(a, err)   | b, e := g(¶p,¶)¶h(b, e)
go   | g("a\\b", 0755)             | g(`a\b`, 0o755)
go   | for i, v := range p { g(i, v) } | for j, w := range p {¶g(j, w)¶}
rs   | let a = p; g(a, q)          | let b = (p); /* c */ g(b, q,)
rs   | g("a\"", 255u8)             | g(r#"a""#, 0xff_u8)
rs   | match p { Some(a) => a, _ => 0 } | match p { Some(b) => b, _ => 0, }
rs   | let a = p; S { a }          | let b = p; S { a: b }
rs   | match p { 0 => g(), _ => h(|a| a) } | match p { 0 => { g() } _ => h(|a| { a }) }
ts   | let a: B | C | D;           | let a:¶| B¶| C¶| D;
rs   | let a = p; m!(a, q.a)       | let b = p; m!(b, q.a)
'''

DIFFERENT = r"""
py   | return (p + q) * 2          | return p + q * 2
py   | return p - (q - 1)          | return p - q - 1
py   | return (p < q) < 1          | return p < q < 1
py   | return (p,)                 | return (p)
py   | return p[q,]                | return p[q]
py   | (a,) = p                    | (a) = p
py   | g((p, q))                   | g(p, q)
py   | assert p, q                 | assert (p, q)
py   | g("a", "b")                 | g("a" "b")
py   | g("a" + "b" * 2)            | g("ab" * 2)
py   | g(p * "a" + "b")            | g(p * "ab")
py   | g("a")                      | g(b"a")
py   | g("\n")                     | g(r"\n")
py   | g("{p}")                    | g(f"{p}")
py   | g(f"{p: >4}")               | g(f"{p:>4}")
py   | g("a b")                    | g("a  b")
py   | g("# a")                    | g("# b")
py   | g(1)                        | g(1.0)
py   | if p:¶  g(p)¶  g(q)         | if p:¶  g(p)¶g(q)
py   | if p:¶ if q: g()¶ else: h() | if p:¶ if q: g()¶else: h()
py   | return¶g(p)                 | return g(p)
py   | a = 1; b = 2; g(a - b)      | a = 1; b = 2; g(b - a)
py   | a = p; g(a=a)               | b = p; g(b=b)
py   | a = p; g(a.a)               | b = p; g(b.b)
py   | a = p; g(a, b)              | b = p; g(b, b)
py   | global a; a = p             | global b; b = p
py   | a = p; g(locals())          | b = p; g(locals())
py   | a = p; g(f"{a=}")           | b = p; g(f"{b=}")
py   | g([a for a in a])           | g([b for b in b])
py   | g([a for a in p], a)        | g([b for b in p], b)
py   | import a; a = a.x           | import b; b = b.x
py   | class C: a = 1              | class C: b = 1
py   | a = 1¶def g(a): return a    | b = 1¶def g(b): return b
py   | a = p  # type: int          | a = p  # type: str
py   | g(p)                        | h(p)
py   | return (a := p) if q else 1 | return (a := p if q else 1)
java | { int a = 1; } return a;    | { int b = 1; } return b;
java | g(a); int a = 1;            | g(b); int b = 1;
java | int a = this.a;             | int b = this.b;
java | g('a');                     | g("a");
java | g(10);                      | g(010);
java | g(1);                       | g(1L);
java | g(p + 1 + "a");             | g(p + (1 + "a"));
java | if (p) g(); h();            | if (p) { g(); h(); }
c    | #ifdef A¶g();¶#endif        | #ifdef B¶g();¶#endif
c    | #if 0¶g(1);¶#endif          | #if 0¶g(2);¶#endif
c    | #if A¶g(1);¶#else¶g(2);¶#endif | #if A¶g(1);¶#else¶g(3);¶#endif
c    | #define F(x) x¶g();         | #define F (x) x¶g();
c    | #define A 1¶g();            | #define A 1 \¶g();
c    | #pragma omp parallel¶g();   | g();
c    | M((p + q));                 | M(p + q);
c    | extern int a; g(a);         | extern int b; g(b);
c    | g("\x41" "B");              | g("\x41B");
c    | g("a");                     | g("b");
c    | g('a');                     | g('b');
c    | g(L"a");                    | g("a");
c    | return p++ + q;             | return p + ++q;
cpp  | int a = 1; g(n::a);         | int b = 1; g(n::b);
cpp  | int a = 1; g(p->a);         | int b = 1; g(p->b);
js   | return p                    | return¶p
js   | p;¶(q)()                    | p¶(q)()
js   | const a = p; g({a});        | const b = p; g({b});
js   | const {a} = p; g(a);        | const {b} = p; g(b);
js   | g([p,,]);                   | g([p,]);
js   | g((p?.a).b);                | g(p?.a.b);
js   | g("\\d");                   | g("\d");
js   | g(/a b/);                   | g(/a  b/);
js   | t`\n`;                      | t`\x0a`;
js   | for (p;;) g();              | for (;p;) g();
js   | if (p); g();                | if (p) g();
js   | for (a of p) g(a);          | for (b of p) g(b);
js   | "use strict"; g();          | g();
js   | import(/* webpackChunkName: "a" */ p); | import(/* webpackChunkName: "b" */ p);
ts   | g((a): T => a);             | g((a: T) => a);
ts   | let a: (B | C)[];           | let a: B | C[];
go   | a := 1; g(T{a: a})          | b := 1; g(T{b: b})
go   | a := a; g(a)                | b := b; g(b)
go   | p, a := g(); h(p, a)        | b, a := g(); h(b, a)
go   | for i = range p { g() }     | for j = range p { g() }
go   | g("\xe9")                   | g("é")
rs   | g(p)                        | g(p);
rs   | h(|a| g(a))                 | h(|a| { g(a); })
rs   | g((p,))                     | g((p))
rs   | (p.a)()                     | p.a()
rs   | let _a = g(); h()           | let _ = g(); h()
rs   | match p { A => 1, _ => 2 }  | match p { B => 1, _ => 2 }
rs   | let a = p; m!("{a}")        | let b = p; m!("{a}")
rs   | let a = p; S { a }          | let b = p; S { b }
rs   | let S { a } = p; a          | let S { b } = p; b
rs   | let a = p; m!(a = a)        | let b = p; m!(b = b)
"""


def rows(table):
    """The columns are split where they line up, since code may hold a bar."""
    for line in table.strip().split("\n"):
        suffix, bodies = line[:4].strip(), line[7:]
        split = bodies.index(" | ", 27)
        yield suffix, bodies[:split].rstrip(), bodies[split + 3 :]


def state(suffix, before, after):
    path, newline = f"a.{suffix}", "\n    " if suffix == "py" else "\n"
    commits = ({path: FRAMES[suffix].format(body.replace("¶", newline))} for body in (before, after))
    return tell(f"{path}:{'A.f' if suffix == 'java' else 'f'}", *commits).verdict.state


@pytest.mark.parametrize(("suffix", "before", "after"), list(rows(SAME)))
def test_formatting_is_not_flagged(suffix, before, after):
    assert state(suffix, before, after) == state(suffix, after, before) == "fresh"


@pytest.mark.parametrize(("suffix", "before", "after"), list(rows(DIFFERENT)))
def test_a_change_of_meaning_is_flagged(suffix, before, after):
    assert state(suffix, before, after) == state(suffix, after, before) == "changed"


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "def f(a): return a", "def f(b): return b"),
        ("a.py", "def f(a=1): return a", "def f(a=2): return a"),
        ("a.py", "def f(a: int): return a", "def f(a: str): return a"),
        ("a.py", "def f(a): return a", "@cache\ndef f(a): return a"),
        ("a.py", "def f(a): return a", "async def f(a): return a"),
        ("a.py", "def f(p=a):\n  a = 1", "def f(p=b):\n  b = 1"),
        ("a.ts", "const f = (a) => a + 1", "const f = (b) => b + 1"),
        ("a.ts", "export function f() { g() }", "function f() { g() }"),
        ("a.go", "package a\nfunc f() { g() }", "package a\n//go:noinline\n// Why.\nfunc f() { g() }"),
        ("a.rs", "fn f() { g() }", "#[cfg(test)]\nfn f() { g() }"),
        ("a.c", "int f(void) { return g(); }", "static int f(void) { return g(); }"),
        ("a.c", "API int f(void) { return g(); }", "int f(void) { return g(); }"),
        ("a.c", "#define f(a) g(a)\n", "#define f(a, b) g(a)\n"),
        ("a.cpp", "template <class T> T f() { return g(); }", "template <class T = int> T f() { return g(); }"),
    ],
)
def test_a_changed_signature_is_flagged(path, before, after):
    verdict = tell(f"{path}:f", {path: before}, {path: after}).verdict
    assert (verdict.state, verdict.grade) == ("changed", "signature")


@pytest.mark.parametrize("saved", [lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text])
def test_line_ends_and_a_byte_order_mark_are_formatting(saved):
    text = 'def f():\n    return """naïve\n価格"""\n'
    assert str(tell("a.py:f", {"a.py": text}, {"a.py": saved(text)})) == "fresh a.py:f"
