"""One bad file never fails an index, and a file reads the same however it was saved."""

import codecs
import os

import pytest
from anchorline.core import limits
from anchorline.core.code import SkipReason
from anchorline.indexer import tasks
from anchorline.indexer.pool import Pool
from anchorline.indexer.text import clean_text
from language_fixtures import Project

GOOD = "# naïve café\ndef total():\n    return 1\n\ndef report():\n    return total()\n"


def outline(graph):
    return [(one.qualified, one.line) for one in graph.symbols[1:]], [(one.line, one.column) for one in graph.edges]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"\x7fELF\0\0\0\1" * 50, SkipReason.BINARY),
        (b"x = 1\n" * (limits.FILE_BYTES // 5), SkipReason.TOO_LARGE),
        (b"x = " + b"(" * 20_000 + b")" * 20_000, SkipReason.TOO_DEEP),
        ("".join(f"{' ' * level}if x:\n" for level in range(600)).encode(), SkipReason.TOO_DEEP),
    ],
    ids=["binary", "huge", "parentheses", "indentation"],
)
def test_a_bad_file_is_skipped_with_its_reason(tmp_path, content, reason):
    project = Project(tmp_path)
    files = project.index(project.commit({"bad.py": content, "good.py": GOOD})).files
    assert files["bad.py"].skipped is reason
    assert files["bad.py"].problem
    assert len(files["good.py"].edges) == 1


def test_a_broken_file_keeps_what_can_be_read(tmp_path):
    project = Project(tmp_path)
    graph = project.index(project.commit({"half.py": GOOD + "\ndef broken(:\n"})).files["half.py"]
    assert {"total", "report"} <= {symbol.name for symbol in graph.symbols}
    assert graph.skipped is None
    assert "8" in graph.problem


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + GOOD.encode(),
        GOOD.replace("\n", "\r\n").encode(),
        GOOD.encode("utf-16"),
        GOOD.encode("cp1252"),
    ],
    ids=["bom", "crlf", "utf-16", "cp1252"],
)
def test_another_encoding_gives_the_same_graph(tmp_path, saved):
    project = Project(tmp_path)
    files = project.index(project.commit({"clean.py": GOOD, "saved.py": saved})).files
    assert outline(files["saved.py"]) == outline(files["clean.py"]) != ([], [])


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "# café\ndef f():\n    return 'naïve'\n"),
        ("cp1252", "/* Copyright © 1999 François Müller */\nint main(void){return 0;}\n"),
        ("cp1251", "# Считает сумму заказа и возвращает её\ndef f():\n    return 'привет мир'\n"),
        ("shift_jis", "# 注文の合計を計算する\ndef total(order):\n    return '合計金額'\n"),
    ],
)
def test_a_legacy_encoding_keeps_its_letters(encoding, text):
    assert clean_text(text.replace("\n", "\r\n").encode(encoding)) == text


def test_a_path_that_is_not_text_is_listed_as_skipped(tmp_path):
    project = Project(tmp_path)
    files = project.index(project.commit({"a\nb.py": GOOD, "caf\udce9.py": GOOD})).files
    assert {path: graph.skipped for path, graph in files.items()} == {
        "a\\x0ab.py": SkipReason.UNREADABLE_PATH,
        "caf\\xe9.py": SkipReason.UNREADABLE_PATH,
    }


class CrashingPool:
    """Real child processes, one of which dies whenever it is handed `fatal.py`."""

    size = 1

    def __init__(self, pool):
        self.pool = pool

    def submit(self, function, *arguments, seconds=None):
        if function is tasks.extract_files and "fatal.py" in dict(arguments[1]):
            return self.pool.submit(os._exit, 1)
        return self.pool.submit(function, *arguments, seconds=seconds)


def test_a_file_that_kills_its_parser_takes_no_other_with_it(tmp_path):
    with Pool(1) as pool:
        project = Project(tmp_path, CrashingPool(pool))
        files = project.index(project.commit({"fatal.py": "x = 1\n", "good.py": GOOD})).files
    assert files["fatal.py"].skipped is SkipReason.CRASHED
    assert len(files["good.py"].edges) == 1


def test_damaged_facts_are_read_again(tmp_path):
    project = Project(tmp_path)
    commit = project.commit({"good.py": GOOD})
    first = project.index(commit).files
    project.source.cache.write_bytes(b"not a database" * 100)
    assert project.index(commit).files == first
