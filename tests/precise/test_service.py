"""The precise pass as users meet it."""

import json
import shutil
import time
from pathlib import Path

from precise_fixtures import database

SAMPLE = Path(__file__).parent / "typescript_sample"
FILES = {
    ".gitignore": "build/\n",
    "main.c": '#include "config.h"\nvoid a(void) {}\nvoid b(void) {}\nvoid f(void) { PICKED(); a(); }\n',
    "bad.c": '#include "lost.h"\n',
}
BUILD = {
    "build/compile_commands.json": database("cc -I. -c ../main.c", "cc -c ../bad.c"),
    "build/config.h": "#define PICKED b\n",
}


def exported(cli, repo, *options):
    rows = map(json.loads, cli(repo, "export", "calls", *options).out.splitlines())
    return {(row["callee_name"], row["source"]) for row in rows}


def test_precise_waits_and_no_precise_undoes(cli, make_repo):
    repo = make_repo(files=FILES)
    repo.write(BUILD)
    assert "libclang read 1 of 2 units" in cli(repo, "index", "--precise").out
    assert exported(cli, repo) == {("a", "precise"), ("b", "precise")}
    assert "bad.c:1: 'lost.h' file not found" in cli(repo, "status").out
    repo.write({"main.c": FILES["main.c"] + "\n"})
    assert exported(cli, repo) == {("a", "fast")}
    cli(repo, "index", "--no-precise")
    assert exported(cli, repo, "--committed") == {("a", "fast")}


def test_it_runs_in_the_background_by_default(call, service, make_repo):
    service.settings.precise = True
    repo = make_repo(files={"f.c": "void f(void) { f(); }\n"})
    call("index", repo)
    while (precise := call("status", repo)["precise"])["state"] == "running":
        time.sleep(0.2)
    assert (precise["state"], precise["files"]) == ("done", 1)


def test_a_unit_that_never_ends_holds_up_no_index_no_query_and_no_stop(own_cli, make_repo):
    own_cli.environment["ANCHORLINE_PRECISE"] = "true"
    repo = make_repo(files={"hang.c": "#pragma clang __debug overflow_stack\n"})
    own_cli(repo, "index")
    repo.commit({"f.c": "void f(void) { f(); }\n"})
    assert exported(own_cli, repo) == {("f", "fast")}
    assert own_cli(repo, "status", "--json").json["precise"]["state"] == "running"
    own_cli.stop()


def test_headers_of_a_submodule_are_read(call, make_repo):
    make_repo("library", {"lib.h": "#define PICKED b\n"})
    repo = make_repo(files={"main.c": FILES["main.c"].replace("config.h", "lib.h")})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "../library", "vendor")
    repo.commit()
    for source in (repo, repo.clone(repo.path.parent / "without-submodules", "--bare")):
        precise = call("index", source, precise=True)["precise"]
        assert (precise["files"], precise["problems"]) == (1, [])


def test_ci_uploads_for_a_commit_that_the_branch_has_left(cli, make_repo):
    sample = {file.name: file.read_bytes() for file in SAMPLE.glob("*.ts")}
    repo = make_repo(files=FILES | sample)
    built = repo.head
    ci = repo.clone(repo.path.parent / "ci")
    ci.write(BUILD)
    repo.commit({"bake.ts": None})
    name = cli(repo, "index", "--json").json["repo"]
    given = ("--scip", SAMPLE / "index.scip", "--compile-commands", "build/compile_commands.json")
    assert cli(ci, "upload", "--repo", name, "--at", built, *given, "--json").json["basis"]["commit"] == built
    shutil.rmtree(ci)
    assert {("b", "precise"), ("heat", "precise")} <= exported(cli, repo, "--at", built)
    cli(repo, "index", "--precise")
    assert exported(cli, repo) == {("a", "precise"), ("b", "precise"), ("tick", "precise")}


def test_a_refused_file_is_one_sentence(cli, make_repo):
    repo = make_repo(files=FILES)
    assert "not a SCIP index" in cli(repo, "index", "--scip", "main.c", ok=False).err
