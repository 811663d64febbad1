"""What the command says when it cannot help, and how it reads arguments."""

import json
import os
import random

import pytest
from anchorline.api.operations.table import operations
from anchorline.cli import output
from anchorline.cli.arguments import read_plain
from anchorline.cli.command import JSON, WHERE, UsageError, destination
from anchorline.cli.commands import every_command
from anchorline.cli.parser import parser_of
from anchorline.core import native
from anchorline.core.errors import InvalidInput
from anchorline.core.settings import Settings
from hypothesis import given, settings
from hypothesis import strategies as st

from tools.generate import ROOT, generated_files


def test_errors_say_what_to_do_next(cli, repo, tmp_path):
    for folder, words, status, expected in [
        (tmp_path, ["callers", "x"], 1, ["is not inside a git repository", "anchorline -C DIR"]),
        (repo, ["index", "--json"], 1, ["has no commits yet", "Commit something first"]),
        (repo, ["index", "missing"], 1, ["There is no folder"]),
        (repo, ["status", "--repo", "nowhere"], 1, ["no repository called 'nowhere'", "repo list"]),
        (repo, ["calers"], 2, ["no command 'calers'", "callers"]),
        (repo, ["index", "--ful"], 2, ["--full", "anchorline index --help"]),
    ]:
        result = cli(folder, *words, ok=False)
        assert (result.status, result.out) == (status, "")
        assert [part for part in expected if part not in result.err] == []


@pytest.mark.parametrize("name", every_command())
def test_the_quick_reading_of_arguments_agrees_with_argparse(name):
    command, chance, understood = every_command()[name], random.Random(name), 0
    parser = parser_of(command)
    words = [word for names, spec in command.arguments for word in (*names, *map(str, spec.get("choices", ())))]
    for _ in range(300):
        line = chance.choices([*words, "x", "7", "a b", "", "-1", "--"], k=chance.randrange(6))
        if (values := read_plain(command.arguments, line)) is not None:
            try:
                assert values == vars(parser.parse_intermixed_args(line)), line
            except UsageError as error:
                pytest.fail(f"{line}: {error}")
            understood += 1
    assert understood or any(spec.keys() & {"required", "const"} for _, spec in command.arguments)


def test_a_forwarded_command_names_an_operation_and_only_its_fields():
    forwarded = [command for command in every_command().values() if command.handler.__qualname__.startswith("forward.")]
    assert forwarded
    for command in forwarded:
        sent = {destination(argument) for argument in command.arguments if argument not in (JSON, *WHERE)}
        assert sent <= set(operations()[command.handler.__name__].request.__struct_fields__), command.name


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(JSON_VALUES)
@settings(derandomize=True, deadline=None, max_examples=50, database=None)
def test_native_json_agrees_with_the_json_package(value):
    assert native.dumps(value) == json.dumps(value)
    assert native.loads(native.dumps(value, ensure_ascii=False).encode()) == value


@pytest.mark.parametrize("data", [b"", b"{secret", b"1 2", b'"secret \xff"', b"[" * 100_000], ids=len)
def test_an_error_in_json_quotes_none_of_it(data):
    with pytest.raises(ValueError, match="not JSON") as raised:
        native.loads(data)
    assert "secret" not in repr(raised.value)


def test_text_cannot_act_on_the_terminal(capsys):
    output.table((), [("a\x1b[2Jb", "c\rd\u202e")])
    assert capsys.readouterr().out == "a\\x1b[2Jb  c\\x0dd\\u202e\n"


def test_settings_come_from_the_environment_before_the_file(tmp_path):
    home, file = {"ANCHORLINE_HOME": os.fspath(tmp_path)}, tmp_path / "settings.toml"
    file.write_bytes(b'\xef\xbb\xbfprocesses = 3\r\n\r\nexclude = ["docs/"]\r\n')
    found = Settings(home | {"ANCHORLINE_PROCESSES": "5"})
    assert (found.processes, found.exclude) == (5, ("docs/",))
    for content, cause in ((b"proceses = 3", "unknown setting"), ("processes = 3".encode("utf-16"), "UTF-8")):
        file.write_bytes(content)
        with pytest.raises(InvalidInput, match=cause):
            Settings(home)


def test_generated_files_are_current():
    for name, text in generated_files().items():
        assert (ROOT / name).read_text("utf-8") == text, f"Run `python -m tools.generate` for {name}."
