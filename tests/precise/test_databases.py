"""Compile databases as build tools write them, and the bundles that carry them from CI."""

import io
import json
import tarfile
import zipfile

import pytest
from anchorline.core import limits
from anchorline.core.errors import InvalidInput, LimitExceeded
from anchorline.indexer.precise.clang.build import ConfiguredBuild
from anchorline.indexer.precise.clang.bundle import choose_build, pack
from precise_fixtures import PreciseProject, calls, database

FILES = {
    "my include/names.h": "void a(void);\nvoid b(void);\n",
    "src/main.c": '#include "names.h"\nvoid a(void) {}\nvoid b(void) {}\nvoid f(void) { PICKED(); }\n',
}
PICKED = {"4 -> src/main.c:3 b"}
COMMAND = "cc '-I../my include' -DPICKED=b -c ../src/main.c"
GENERATED = "cc '-I../my include' -include config.h -c ../src/main.c"


@pytest.fixture
def project(tmp_path):
    return PreciseProject(tmp_path)


def entry(**fields):
    return json.dumps([{"directory": "/ci/build", "file": "../src/main.c", **fields}])


def tar(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        database(COMMAND),
        database(COMMAND).encode("utf-8-sig"),
        json.dumps(json.loads(database(COMMAND)), indent=2).replace("\n", "\r\n").encode("utf-16"),
        entry(arguments=["ccache", "gcc-12", "-I", "/ci/my include", "-D", "PICKED=b", "-c", "../src/main.c"]),
        entry(command="gcc -Wp,-DPICKED=b -I'../my include' -std=c++17 -mcpu=unheard-of -fno-such -Werror x.c"),
        entry(command="cc @flags.rsp -c ../src/main.c"),
        entry(directory="C:\\ci\\build", file="C:\\ci\\src\\main.c", command='cl.exe /I"..\\my include" /DPICKED=b'),
    ],
    ids=["plain", "bom", "utf-16", "arguments", "unknown-flags", "response-file", "msvc"],
)
def test_forms_of_one_database(project, content):
    project.write("build/compile_commands.json", content)
    project.write("build/flags.rsp", "'-I../my include'\n-DPICKED=b\n")
    assert calls(project.precise(project.fast(FILES)), "src/main.c") == PICKED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ('[\n{"directory": "/",\n oops', "its JSON breaks at line 3"),
        ("{}", "Expected `array`"),
        (entry(), "entry 1 has neither `command` nor `arguments`"),
        (entry(command="cc 'open"), "a quote that is never closed"),
        (entry(command="cc", file="other.c"), "such as /ci/build/other.c, is in this commit"),
    ],
)
def test_a_bad_database_is_refused_when_given_and_passed_over_when_found(project, content, cause):
    file = project.write("compile_commands.json", content)
    graph = project.fast({"src/main.c": "void a(void) {}\nvoid f(void) { a(); }\n"})
    with pytest.raises(InvalidInput, match=cause):
        choose_build(project.job(graph), file, False)
    assert calls(project.precise(graph), "src/main.c") == {"2 -> src/main.c:1 a"}
    assert cause in project.problems[""]


def test_a_unity_build_includes_by_absolute_path(project):
    names = ("my include/names.h", "src/main.c")
    project.write("build/unity_0_c.c", "#define PICKED b\n" + "".join(f'#include "/home/ci/shop/{n}"\n' for n in names))
    project.write("build/compile_commands.json", database("cc '-I../my include' -c unity_0_c.c"))
    assert calls(project.precise(project.fast(FILES)), "src/main.c") == PICKED


def test_a_header_that_the_build_copied_takes_no_edge_away(project):
    header = "static inline void a(void) {}\n"
    project.configure("cc -Iinclude -c ../main.c")
    project.write("build/include/a.h", header)
    graph = project.precise(project.fast({"lib/a.h": header, "main.c": '#include "a.h"\nvoid f(void) { a(); }\n'}))
    assert calls(graph, "main.c", "fast") == {"2 -> lib/a.h:1 a"}


def test_a_new_source_borrows_the_flags_of_its_neighbour(project):
    project.configure(COMMAND)
    graph = project.precise(project.fast(FILES | {"src/new.c": '#include "names.h"\nvoid g(void) { PICKED(); }\n'}))
    assert calls(graph, "src/new.c") == {"2 -> src/main.c:3 b"}


@pytest.mark.parametrize("archive", [tar, zipped])
def test_a_bundle_brings_its_generated_headers(project, archive):
    bundle = archive({"build/compile_commands.json": database(GENERATED), "build/config.h": "#define PICKED b\n"})
    graph = project.fast(FILES)
    choose_build(project.job(graph), project.write("bundle", bundle), True)
    assert calls(project.precise(graph), "src/main.c") == PICKED


def test_a_build_folder_outside_the_checkout_works_in_place_and_packed(project, tmp_path):
    outside = tmp_path / "elsewhere" / "debug"
    outside.mkdir(parents=True)
    (outside / "config.h").write_text("#define PICKED b\n")
    source = project.checkout / "src/main.c"
    words = ["cc", f"-I{project.checkout}/my include", "-include", str(outside / "config.h"), str(source)]
    file = outside / "compile_commands.json"
    file.write_text(entry(directory=str(outside), file=str(source), arguments=words))
    graph = project.fast(FILES)
    choose_build(project.job(graph), file, False)
    assert calls(project.precise(graph), "src/main.c") == PICKED

    bundle = project.write("bundle", pack(ConfiguredBuild(file, project.checkout, FILES), FILES))
    outside.rename(tmp_path / "gone")
    choose_build(project.job(graph), bundle, True)
    assert calls(project.precise(graph), "src/main.c") == PICKED


@pytest.mark.parametrize(
    ("bundle", "error", "cause"),
    [
        (tar({"../escape.h": ""}), InvalidInput, "not a path below"),
        (tar({"config.h": ""}), InvalidInput, "holds no compile_commands.json"),
        (tar({"compile_commands.json": database(COMMAND)})[:60], InvalidInput, "cannot be unpacked"),
        (tar({"big.h": " " * 2_000}), LimitExceeded, "unpacks to more than"),
        (tar(dict.fromkeys("abcd", "")), LimitExceeded, "more than 3 files"),
    ],
    ids=["escape", "no-database", "cut-short", "too-large", "too-many"],
)
def test_a_bad_bundle_leaves_the_last_good_one_in_force(project, monkeypatch, bundle, error, cause):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1_000)
    monkeypatch.setattr(limits, "UPLOAD_FILES", 3)
    graph = project.fast(FILES)
    choose_build(project.job(graph), project.write("good", database(COMMAND)), True)
    with pytest.raises(error, match=cause):
        choose_build(project.job(graph), project.write("bad", bundle), True)
    assert calls(project.precise(graph), "src/main.c") == PICKED
