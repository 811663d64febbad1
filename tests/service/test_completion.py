"""Help that fits a screen, and completion in real shells."""

import os
import pty
import re
import select
import subprocess
import sys
from pathlib import Path

import pytest
from anchorline.cli.commands import GROUPS, MODULES, every_command
from anchorline.cli.completion.candidates import candidates
from anchorline.cli.completion.shells import for_shell, read_line
from anchorline.cli.invocation import invoke
from anchorline.core import limits
from harness import Repo

FILES = {
    "shop/oven.py": "class Oven:\n  def heat(self):\n    def inner(): ...\n  def hold(self): ...\ndef order(): ...\n",
    "web.js": "export function $get() {}\nexport class Page { #load() {} $save() {} }\n",
    "kiln.cc": "namespace clay { struct Kiln { void Fire() {} bool operator<(int) { return true; } }; }\n",
}


def test_help_fits_one_screen_and_leads_to_every_command(capsys):
    def help_of(*words):
        assert invoke(list(words)) == 0
        return capsys.readouterr().out

    first = help_of()
    assert first == help_of("--help") == help_of("help") == help_of("help", "--help")
    assert len(first.splitlines()) < 24 and max(map(len, first.splitlines())) <= 80
    assert {*GROUPS, *MODULES} <= set(first.split())
    assert not GROUPS.keys() & MODULES.keys()
    assert all(help_of(group) == help_of(group, "--help") == help_of("help", group) for group in GROUPS)
    listed = [name for group in GROUPS for name in re.findall(r"(?m)^  (\w+(?: \w+)?)  ", help_of(group))]
    assert listed == list(every_command())


def offered(line, shell="fish"):
    typed = read_line(line)
    return [row.partition("\t")[0] for row in for_shell(shell, typed, candidates(typed.words, typed.current))]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("anchorline call", ["callers", "callees"]),
        ("A=b anchorline -C 'a b' --json note hi", ["history"]),
        ("anchorline -C ", []),
        ("anchorline help te", ["team"]),
        ("anchorline help repo t", ["ties"]),
        ("anchorline dream s", ["settings"]),
        ("anchorline callers x --dep", ["--depth"]),
        ("anchorline check --format s", ["sarif"]),
        ("anchorline check --format=g", ["--format=github"]),
        ('anchorline note add "some --k', []),
        ("anchorline completion ", ["bash", "zsh", "fish"]),
        ("anchorline nonsense ", []),
    ],
)
def test_commands_and_options_complete(line, expected):
    assert offered(line) == expected


def test_symbols_come_from_the_last_index_and_nothing_is_indexed(call, make_repo, monkeypatch):
    def spellings(typed):
        return call("complete_symbol", repo, typed=typed)["spellings"]

    repo = make_repo(files=FILES)
    assert spellings("O") == [] == call("list_repositories")["repositories"]
    call("index", repo)
    repo.commit({"shop/oven.py": FILES["shop/oven.py"].replace("order", "orbit")})
    assert spellings("o") == ["order"]
    call("index", repo)
    assert spellings("o") == ["orbit"]
    assert spellings("Oven.") == ["Oven.heat", "Oven.hold"]
    assert [*spellings("$g"), *spellings("Page.$"), *spellings("Page.#")] == ["$get", "Page.$save", "Page.#load"]
    assert spellings("clay::Kiln::F") == ["clay::Kiln::Fire"]
    assert spellings("shop/oven.py:Oven.he") == ["shop/oven.py:Oven.heat", "shop/oven.py:Oven.heat.inner"]
    make_repo("till", {"till.py": "def orange(): ...\n"})
    call("index", repo.path.with_name("till"))
    in_folder = [call("complete_symbol", repo.path.parent, typed=typed) for typed in ("or", "till/till.py:")]
    assert [found["spellings"] for found in in_folder] == [["orange", "orbit"], ["till/till.py:orange"]]
    monkeypatch.setattr(limits, "COMPLETIONS", 2)
    assert spellings("") == ["$get", "orbit"]


def test_a_server_that_says_nothing_does_not_hold_the_prompt(cli, tmp_path):
    script = """
import os, socket
from anchorline.cli.invocation import invoke
from anchorline.core import limits
silent = socket.create_server(("127.0.0.1", 0))
os.environ["ANCHORLINE_URL"] = f"http://127.0.0.1:{silent.getsockname()[1]}"
limits.COMPLETION_SECONDS = 0.5
invoke(["completion", "bash", "--line", "anchorline callers --repo shop O"])
"""
    done = subprocess.run([sys.executable, "-c", script], env=cli.environment, capture_output=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (1, b"", b"")


@pytest.fixture(scope="module")
def shop(cli, tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("completion") / "pottery")
    repo.commit(FILES)
    repo.git("branch", "glaze$(id)")
    cli(repo, "index")
    return repo


SHELLS = {
    "bash": (["--norc"], 'eval "$(anchorline completion bash)"; anchorline() { printf "<%s>" "$@"; }'),
    "zsh": (
        ["-f"],
        'autoload compinit; compinit -u -D; eval "$(anchorline completion zsh)"; anchorline() { printf "<%s>" "$@"; }',
    ),
}
TYPED = {
    "caller\tOven.he\t": "<callers><Oven.heat>",
    "show clay::Kiln::op\t": "<show><clay::Kiln::operator<>",
    "note add 'a b' --on=shop/oven.py:or\t--branch gl\t": "<--on=shop/oven.py:order><--branch><glaze$(id)>",
    "outline kil\t": "<outline><kiln.cc>",
    "export --output=kil\t": "<export><--output=kiln.cc>",
    "note list --on='Oven.he\t": "<--on=Oven.heat>",
}


def environment_of(cli, home):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    kept = {name: value for name, value in cli.environment.items() if not name.startswith(("XDG_", "ZDOT"))}
    return kept | {"PATH": path, "HOME": str(home), "TERM": "dumb"}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_in_a_terminal(shell, cli, shop, tmp_path):
    options, start = SHELLS[shell]
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    environment = environment_of(cli, tmp_path)
    process = subprocess.Popen([shell, *options, "-i"], cwd=shop, env=environment, start_new_session=True, **streams)

    def enter(keys):
        os.write(ours, f"{keys}; echo $((6 * 7))done\n".encode())
        shown = b""
        while b"42done" not in shown:
            assert select.select([ours], [], [], 60)[0], shown
            shown += os.read(ours, 65536)
        return shown.decode(errors="replace")

    try:
        enter(start)
        for keys, expected in TYPED.items():
            assert expected in enter(f"anchorline {keys}")
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def test_fish_completes(cli, shop, tmp_path):
    lines = ["calle", "callers Oven.he", "show clay::Kiln::op", "outline kil", "show --repo pottery --branch m"]
    script = 'anchorline completion fish | source; for line in $argv; complete -C "anchorline $line"; end'
    environment = environment_of(cli, tmp_path)
    done = subprocess.run(
        ["fish", "-N", "-c", script, *lines], cwd=shop, env=environment, capture_output=True, text=True
    )
    found = [line.partition("\t")[0] for line in done.stdout.splitlines()]
    assert found == ["callees", "callers", "Oven.heat", "clay::Kiln::operator<", "kiln.cc", "main"], done.stderr
