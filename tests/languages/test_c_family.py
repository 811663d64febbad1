"""Answers about C, C++ and CUDA that the fixtures cannot show: callers through pointers, doubts, and anchors."""

import pytest
from anchor_fixtures import tell
from anchorline.core import limits
from anchorline.indexer.extraction.files import read_file

TABLE = {
    "ops.h": "struct op { int (*run)(int); int (*undo)(int); };\n",
    "jump.c": '#include "ops.h"\nstatic int jump(int pc) { return 2; }\nstruct op jumps = { .run = jump };\n',
    "vm.c": '#include "ops.h"\nint step(struct op *op) { return op->run(1); }\n'
    "int back(struct op *op) { return op->undo(1); }\nvoid clear(struct op *op) { op->run = 0; }\n",
}
# Statements that the patterns for C's bodies could take for a declaration, a label or a member.
MISREADABLE = [
    "total * NAME(1);",
    "LOCKED NAME(1);",
    "LOCK\n\tNAME(1);",
    "LOCK\n\tUNLOCK NAME(1);",
    "total = flag ? NAME : other;",
    "total = (NAME)(1);",
    "total = (*NAME)(1);",
    "total = 1-NAME(1);",
    "total = 1.+NAME(1);",
    "total = flag-->NAME(1);",
    "int (*own)(int) = NAME, more = 2;",
    "int first = 1, second = NAME(1);",
    "int sizes[NAME(1)];",
    "int own __attribute__((cleanup(NAME))) = 1;",
    "typeof(NAME(1)) own;",
    "{ int NAME = 1; } NAME(1);",
    "for (int NAME = 0; ; ) {} NAME(1);",
    "DECLARE_WORK(work, NAME);",
    "switch (flag) { case 1: NAME(1); default: NAME(2); }",
    "(flag ? a : b)->table[NAME(1)].run();",
    "extern int NAME(int); NAME(1);",
]


def test_the_callers_of_a_field_may_reach_the_functions_stored_in_it(call, make_repo):
    answer = call("callers", make_repo(files=TABLE), symbol="jump")
    assert [(site["path"], site["line"], site["via"]) for site in answer["callers"]] == [("vm.c", 2, "base")]
    assert not answer["exact"]


def test_a_class_that_only_some_builds_give_a_name_has_no_exact_callers(call, make_repo):
    source = "".join(f"struct {name} {{ void run() {{}} }};\n" for name in ("Posix", "Windows", "Small", "Large"))
    source += "#ifdef _WIN32\ntypedef Windows Native;\n#else\ntypedef Posix Native;\n#endif\n"
    source += "using Sized = std::conditional_t<is_small, Small, Large>;\n"
    source += "void use(Native native, Sized sized) { native.run(); }\n"
    repo = make_repo(files={"a.cpp": source})
    exact = [call("callers", repo, symbol=f"{name}::run")["exact"] for name in ("Posix", "Windows", "Small", "Large")]
    assert exact == [True, False, False, False]


def test_no_use_in_a_body_that_is_read_by_patterns_goes_unseen():
    def is_seen(statement):
        source = f"void run(int total, int flag)\n{{\n\t{statement.replace('NAME', 'hidden')}\n}}\n".encode()
        facts = read_file("a.c", source, with_tree=False).facts
        return any(site.start == source.rindex(b"hidden") for site in facts.sites)

    assert [statement for statement in MISREADABLE if not is_seen(statement)] == []


@pytest.mark.parametrize(
    ("path", "name", "source", "old", "new"),
    [
        ("a.cu", "soften", "void soften(float* px) { blur<<<4, 64>>>(px); }\n", "4, 64", "8, 64"),
        ("a.cuh", "blur", "__global__ void blur(float* px) { px[0] = 0; }\n", "__global__", "__device__"),
        ("a.c", "blink", "#define HANDLER(name) int name(void)\nHANDLER(blink) { return 2; }\n", "2", "3"),
        ("a.c", "HANDLER_blink", "#define HANDLER(name) int name(void)\nHANDLER(blink) { return 2; }\n", "2", "3"),
        ("a.c", "get_x", "#define GET(name, at) int get_##name(void) { return at; }\nGET(x, 1)\n", "x, 1", "x, 2"),
    ],
)
def test_a_note_follows_a_kernel_or_a_function_that_a_macro_defines(path, name, source, old, new):
    def state(after):
        return tell(f"{path}:{name}", {path: source}, {path: after}).verdict.state

    assert (state(f"// Moved.\n\n{source}"), state(source.replace(old, new))) == ("fresh", "changed")


def test_macros_that_double_at_each_level_are_expanded_only_so_far():
    levels = "".join(f"#define M{level + 1}(n) M{level}(n##0) M{level}(n##1)\n" for level in range(12))
    source = f"#define M0(n) int n(void) {{ return 1; }}\n{levels}M3(few)\nM12(many)\n"
    names = [found.name for found in read_file("a.c", source.encode(), with_tree=False).facts.definitions]
    assert sum(name.startswith("few") for name in names) == 8
    assert len(names) < 2**12


def test_an_answer_names_the_limit_past_which_a_macro_is_not_followed(call, make_repo):
    steps = [f"step{number}" for number in range(limits.MACRO_CALLS + 1)]
    nested = "".join(f"#define M{level + 1}(s) M{level}(s)\n" for level in range(limits.MACRO_DEPTH + 1))
    files = {
        "wide.c": f"void run(void) {{\n\tALL();\n}}\n#define ALL() {'(); '.join(steps)}()\n"
        + "".join(f"void {step}(void) {{}}\n" for step in steps),
        "deep.cpp": f"void dive() {{\n\tM{limits.MACRO_DEPTH + 1}(1);\n}}\n"
        f"void bottom(int) {{}}\n#define M0(s) bottom(s)\n{nested}",
    }
    repo = make_repo(files=files)
    assert call("callers", repo, symbol=steps[0])["exact"]
    for user, callee, path in (("run", steps[-1], "wide.c"), ("dive", "bottom", "deep.cpp")):
        callers, callees = call("callers", repo, symbol=callee), call("callees", repo, symbol=user)
        assert [(at["path"], at["line"], at["reason"]) for at in callers["unexplained"]] == [(path, 2, "macro")]
        assert all("MACRO_CALLS" in " ".join(answer["caveats"]) for answer in (callers, callees))
