"""Real libclang, from a commit to its edges."""

import random

import pytest
from anchorline.core import limits
from anchorline.indexer.precise.children import BackgroundPool
from anchorline.indexer.precise.clang.parse import parse_unit
from anchorline.indexer.precise.clang.units import TranslationUnit
from precise_fixtures import PreciseProject, calls

PLATFORMS = {
    "include/clock.h": "#ifdef WALL\n#define now wall_now\n#else\n#define now cpu_now\n#endif\nint now(void);\n",
    "wall.c": "int wall_now(void) { return 1; }\n",
    "cpu.c": "int cpu_now(void) { return 2; }\n",
    "main.c": '#include "clock.h"\nint main(void) {\n  return now();\n}\n',
}
WALL = "3 -> wall.c:1 wall_now"
CPU = "3 -> cpu.c:1 cpu_now"


@pytest.fixture
def project(tmp_path):
    return PreciseProject(tmp_path / "project")


def configure(project, flags=""):
    return project.configure(f"cc -I../include {flags} -c ../main.c", "cc -c ../wall.c", "cc -c ../cpu.c")


def test_overloads_templates_and_pointers(project):
    files = {
        "oven.h": """\
struct Oven { void Heat(int); void Heat(double); Oven(int); };
struct Kiln { void Heat(int) {} };
template <class T> T* Same(T* t) { return t; }
template <class T> void Any(T* t, Kiln* kiln) {
  t->Heat(1);
  kiln->Heat(1);
}
""",
        "oven.cc": '#include "oven.h"\nvoid Oven::Heat(int) {}\nvoid Oven::Heat(const double) {}\nOven::Oven(int) {}\n',
        "bake.cc": """\
#include "oven.h"
void Bake() {
  Oven oven(3);
  /* naïve 🙂 */ Same(&oven)->Heat(sizeof(int) / 2.0);
}
""",
    }
    graph = project.precise(project.fast(files))
    assert calls(graph, "bake.cc") == {
        "3 -> oven.cc:4 Oven::Oven",
        "4 -> oven.h:3 Same",
        "4 -> oven.cc:3 Oven::Heat",
    }
    assert calls(graph, "oven.h") == {"6 -> oven.h:2 Kiln::Heat"}
    assert [edge for edge in graph.files["bake.cc"].edges if edge.kind == "calls" and edge.source == "fast"] == []
    assert {edge.origin for edge in graph.files["bake.cc"].edges if edge.source == "precise"} == {"bake.cc\x1fBake"}


def test_a_template_calls_what_its_copies_call(project):
    text = """\
struct Oven { void Heat() {} };
struct Kiln { void Heat() {} };
struct Stove { void Heat() {} };
template <class T> void Inner(T t) { t.Heat(); }
template <class T> struct Outer { void Run() { Inner(T()); } };
void Bake() { Outer<Oven>().Run(); Outer<Kiln>().Run(); }
"""
    assert calls(project.precise(project.fast({"a.cc": text})), "a.cc") == {
        "4 -> a.cc:1 Oven::Heat",
        "4 -> a.cc:2 Kiln::Heat",
        "5 -> a.cc:4 Inner",
        "6 -> a.cc:5 Outer::Run",
    }


def test_a_site_that_clang_does_not_see_keeps_its_fast_edge(project):
    text = "void a(void) {}\nvoid b(void) {}\nvoid f(void) {\n#ifdef RARE\n  a();\n#endif\n  b();\n}\n"
    graph = project.precise(project.fast({"f.c": text}))
    assert (calls(graph, "f.c", "fast"), calls(graph, "f.c")) == ({"5 -> f.c:1 a"}, {"7 -> f.c:2 b"})


def test_a_macro_keeps_its_edge_beside_the_call_that_it_makes(project):
    text = "void stop(void) {}\n#define CHECK(x) if (!(x)) stop()\n"
    text += "int ok(void) { return 1; }\nvoid f(void) { CHECK(ok()); }\n"
    graph = project.precise(project.fast({"f.c": text}))
    assert calls(graph, "f.c") == {"4 -> f.c:1 stop", "4 -> f.c:2 CHECK", "4 -> f.c:3 ok"}


def test_a_call_into_the_system_loses_its_fast_edge(project):
    files = {"app.c": "#include <vendor.h>\nvoid f(void) { tick(); }\n", "mock/tick.c": "void tick(void) {}\n"}
    (project.folder / "vendor.h").write_text("void tick(void);\n")
    project.configure(f"cc -isystem {project.folder} -c ../app.c")
    fast = project.fast(files)
    assert [edge.target for edge in fast.files["app.c"].edges if edge.kind == "calls"] == ["mock/tick.c\x1ftick"]
    assert [edge for edge in project.precise(fast).files["app.c"].edges if edge.kind == "calls"] == []


def test_each_program_calls_its_own_definition(project):
    files = {f"{name}/{name}.c": "void hook(void);\nvoid run(void) { hook(); }\n" for name in "ab"}
    files |= {"hooks/for_a.c": "void hook(void) {}\n", "hooks/for_b.c": "void hook(void) {}\n"}
    sources = {"a": ("a/a.c", "hooks/for_a.c"), "b": ("b/b.c", "hooks/for_b.c")}
    project.configure(*(f"cc -o CMakeFiles/{name}.dir/x.o -c ../{path}" for name in "ab" for path in sources[name]))
    graph = project.precise(project.fast(files))
    assert calls(graph, "a/a.c") == {"2 -> hooks/for_a.c:1 hook"}
    assert calls(graph, "b/b.c") == {"2 -> hooks/for_b.c:1 hook"}


def test_the_flags_of_a_database_from_another_folder_decide(project):
    configure(project, "-DWALL")
    graph = project.precise(project.fast(PLATFORMS))
    assert calls(graph, "main.c") == {WALL}
    configure(project)
    assert calls(project.precise(graph), "main.c") == {CPU}
    assert project.outcome.summary == "libclang read 3 of 3 units (2 unchanged)"


def test_include_paths_are_inferred_without_a_database(project):
    assert calls(project.precise(project.fast(PLATFORMS)), "main.c") == {CPU}
    assert project.outcome.summary == "libclang read 3 of 3 units (3 with inferred flags, 0 unchanged)"


def test_without_a_database_no_definition_is_chosen_among_several(project):
    files = {"src/main.c": "int now(void);\nint main(void) { return now(); }\n"}
    files |= dict.fromkeys(("src/freebsd.c", "ports/linux.c"), "int now(void) { return 1; }\n")
    assert calls(project.precise(project.fast(files)), "src/main.c") == set()


def test_a_generated_header_is_followed_by_its_content(project):
    configure(project, "-include config.h")
    project.write("build/config.h", "#define WALL\n")
    graph = project.precise(project.fast(PLATFORMS))
    assert calls(graph, "main.c") == {WALL}
    project.write("build/config.h", "#define WALL\n")
    project.precise(graph)
    assert "(3 unchanged)" in project.outcome.summary
    project.write("build/config.h", "#define OTHER\n")
    assert calls(project.precise(graph), "main.c") == {CPU}


def test_an_edited_header_drops_precise_edges_at_once_and_compiles_only_its_units(project):
    configure(project, "-DWALL")
    first = project.precise(project.fast(PLATFORMS))
    edited = project.fast(PLATFORMS | {"include/clock.h": "#undef WALL\n" + PLATFORMS["include/clock.h"]}, first)
    assert calls(edited, "main.c") == set()
    assert calls(project.precise(edited), "main.c") == {CPU}
    assert "(2 unchanged)" in project.outcome.summary


def test_a_new_header_that_hides_another_counts_as_a_change(project):
    configure(project)
    first = project.precise(project.fast(PLATFORMS))
    hidden = project.fast(PLATFORMS | {"clock.h": "#define now wall_now\nint now(void);\n"}, first)
    assert calls(hidden, "main.c") == set()
    assert calls(project.precise(hidden), "main.c") == {WALL}


def test_a_unit_that_fails_keeps_its_fast_edges(project):
    files = {
        "bad.c": '#include "lost.h"\nvoid a(void) {}\nvoid f(void) { a(); }\n',
        "good.c": "void a(void);\nvoid g(void) { a(); }\n",
        "part.c": "void b(void) {}\nvoid h(void) { b(); unknown_t x; }\nvoid i(void) { b(); }\n",
    }
    project.configure(*(f"cc -c ../{path}" for path in files))
    graph = project.precise(project.fast(files))
    assert project.problems == {
        "bad.c": "bad.c:1: 'lost.h' file not found",
        "part.c": "In part: part.c:2: use of undeclared identifier 'unknown_t'",
    }
    assert (calls(graph, "bad.c", "fast"), calls(graph, "bad.c")) == ({"3 -> bad.c:2 a"}, set())
    assert calls(graph, "good.c") | calls(graph, "good.c", "fast") == {"2 -> bad.c:2 a"}
    assert (calls(graph, "part.c", "fast"), calls(graph, "part.c")) == ({"2 -> part.c:1 b"}, {"3 -> part.c:1 b"})


def test_a_crash_or_a_hang_costs_only_its_unit(project, monkeypatch):
    files = {"crash.c": "#pragma clang __debug crash\n", "good.c": "void a(void) {}\nvoid f(void) { a(); }\n"}
    graph = project.fast(files | {"hang.c": "#pragma clang __debug overflow_stack\n"})
    monkeypatch.setattr(limits, "UNIT_SECONDS", 1.5)
    with BackgroundPool(1, awaited=True) as pool:
        graph = project.precise(graph, pool)
    assert project.problems.keys() == {"crash.c", "hang.c"}
    assert project.problems["hang.c"] == "libclang did not finish within 1.5 seconds"
    assert calls(graph, "good.c") == {"2 -> good.c:1 a"}


def test_nothing_in_a_command_is_run_or_written(project):
    marker = project.folder / "marker"
    compiler = project.write("cc", f"#!/bin/sh\ntouch {marker}\n")
    compiler.chmod(0o755)
    flags = f"-MD -MF {marker} -o {marker} -Xclang -load -Xclang {compiler} -fplugin={compiler} -wrapper {compiler}"
    project.configure(f"{compiler} -I../include -DWALL {flags} -c ../main.c", "cc -c ../wall.c")
    assert calls(project.precise(project.fast(PLATFORMS)), "main.c") == {WALL}
    assert not marker.exists()


def test_a_link_out_of_the_repository_is_not_followed(project):
    (project.folder / "outside.h").write_text("void a(void);\n")
    files = {"out.h": str(project.folder / "outside.h"), "in.h": "real.h", "real.h": "void a(void);\n"}
    files |= {"out.c": '#include "out.h"\n', "in.c": '#include "in.h"\n'}
    project.precise(project.index(project.commit(files, {"out.h": "120000", "in.h": "120000"})))
    assert project.problems == {"out.c": "With inferred flags: out.c:1: 'out.h' file not found"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_source_as_windows_saves_it(project, encoding):
    text = 'void a(char *s) {}\r\nvoid f(void) { char *s = "déjà très naïve"; a(s); }\r\n'
    graph = project.precise(project.fast({"mes données/f.c": text.encode(encoding)}))
    assert calls(graph, "mes données/f.c") == {"2 -> mes données/f.c:1 a"}
    assert calls(graph, "mes données/f.c", "fast") == set()


@pytest.mark.parametrize("seed", range(2))
def test_an_updated_index_equals_one_built_from_nothing(project, tmp_path, seed):
    versions = {
        "include/clock.h": [PLATFORMS["include/clock.h"], "#define WALL\n" + PLATFORMS["include/clock.h"], None],
        "clock.h": [None, None, "int cpu_now(void);\nstatic int now(void) { return cpu_now(); }\n"],
        "wall.c": [PLATFORMS["wall.c"], "\n" + PLATFORMS["wall.c"], "int broken(", None],
        "cpu.c": [PLATFORMS["cpu.c"], PLATFORMS["cpu.c"] + PLATFORMS["wall.c"], None],
        "main.c": [PLATFORMS["main.c"], "\n" + PLATFORMS["main.c"]],
    }
    chance, files, graph = random.Random(seed), dict(PLATFORMS), None
    for step in range(6):
        path = chance.choice(sorted(versions))
        files[path] = chance.choice(versions[path])
        present = {path: text for path, text in files.items() if text}
        graph = project.fast(present, graph)
        symbols = {symbol.id for file in graph.files.values() for symbol in file.symbols}
        assert all(e.target in symbols for file in graph.files.values() for e in file.edges if e.source == "precise")
        graph = project.precise(graph)
        fresh = PreciseProject(tmp_path / str(step))
        assert graph.files == fresh.precise(fresh.fast(present)).files


COMPILERS_HEADERS = """\
#include <float.h>
#include <limits.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#ifdef __x86_64__
#include <immintrin.h>
static int mixed(__m128i a) { _mm_prefetch("", _MM_HINT_T0); return _mm_cvtsi128_si32(_mm_slli_si128(a, 4)); }
#endif
int twice(int n) { return 2 * n; }
"""
ATOMICS = """\
#include <stdatomic.h>
static atomic_flag busy = ATOMIC_FLAG_INIT;
static atomic_int count = ATOMIC_VAR_INIT(0);
int counted(int expected) {
  atomic_init(&count, 1);
  if (atomic_flag_test_and_set(&busy)) atomic_flag_clear_explicit(&busy, memory_order_release);
  atomic_compare_exchange_weak(&count, &expected, atomic_exchange(&count, atomic_fetch_or(&count, 2)));
  atomic_store(&count, twice(atomic_load(&count) + atomic_fetch_add_explicit(&count, 1, memory_order_relaxed)));
  return atomic_is_lock_free(&count);
}
"""


def test_the_machines_compiler_lends_its_headers(project):
    files = {
        "count.c": COMPILERS_HEADERS + ATOMICS,
        "most.cc": COMPILERS_HEADERS
        + "#include <atomic>\nint most() { return twice(INT_MAX / alignof(max_align_t)); }\n",
    }
    graph = project.precise(project.fast(files))
    assert project.problems == {}
    assert calls(graph, "count.c") == {"20 -> count.c:12 twice"}
    assert calls(graph, "most.cc") == {"14 -> most.cc:12 twice"}


@pytest.mark.parametrize(
    ("flags", "headers", "body"),
    [
        ("-std=c99", "tgmath iso646 stdnoreturn", "return sqrt(1.0f) and pow(2, 3);"),
        ("-std=c23", "stddef stdckdint limits", "nullptr_t p; int n; ckd_add(&n, LLONG_WIDTH, 1); unreachable();"),
        ("-std=c23", "stdarg stdio", "va_list list; va_start(list); return va_arg(list, int);"),
        ("-std=c11", "stdatomic", "uint32_t n = PTRDIFF_MAX > 0; return NULL == &n;"),
        ("--target=arm-none-eabi", "stdint limits float", "static int64_t n = INT64_C(1) + CHAR_MAX; return FLT_DIG;"),
        ("-O0", "limits", "\n#ifdef __OPTIMIZE__\nreturn undeclared;\n#endif\nreturn PATH_MAX;"),
    ],
)
def test_standard_headers_suit_every_standard_and_target(tmp_path, flags, headers, body):
    includes = "".join(f"#include <{name}.h>\n" for name in headers.split())
    (tmp_path / "a.c").write_text(f"{includes}int f(int first, ...) {{ {body} }}\n")
    result = parse_unit(tmp_path.resolve(), TranslationUnit("a.c", "c", (flags,)))
    assert (result.failed, result.error) == (False, "")
