"""Words, passages and the tables that count them."""

import random
import re

import numpy as np
import pytest
from anchorline.core import limits
from anchorline.core.code import Symbol, SymbolKind
from anchorline.search import ranking
from anchorline.search.entries import Field, make_entry
from anchorline.search.file_index import FileIndex
from anchorline.search.file_passages import FilePassages, PassageCache, passage_counts
from anchorline.search.passages import cut_passages, outline_of
from anchorline.search.store import Depth, FileEmbedding, SearchStore
from anchorline.search.words import split_words, terms_of


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("parseHTTPHeaders(raw_text)", "parse http headers raw text"),
        ("allURLs IPv6Address utf8 MAX_SIZE", "all urls ipv 6 address utf 8 max size"),
        ("créerFichier Привет_мир", "creer fichier привет мир"),
        ("重试次数max", "重试 试次 次数 max"),
        ("__ -> ;", ""),
    ],
)
def test_words(text, words):
    assert split_words(text) == words.split()


def test_forms_of_a_word_share_a_term():
    assert terms_of("retries") == terms_of("Retrying") == terms_of("retry")
    assert terms_of("websockets")[0] in terms_of("WebSocket")


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (
            "a.ex",
            "defmodule Shop.Till do\n  # Adds up.\n  def total([]), do: 0\n  def total(a), do: 1\n  defp tax do\n  end",
            [(1, 1, "Till"), (2, 4, "total"), (5, 6, "tax")],
        ),
        (
            "a.md",
            "# Use\nRun it.\n```\n# a comment\n```\n\nLimits\n------\nNone\nat all.",
            [(1, 5, "Use"), (7, 10, "Limits")],
        ),
    ],
)
def test_text_without_a_grammar_is_cut_at_what_looks_like_a_definition(path, text, expected):
    lines = text.split("\n")
    passages = cut_passages(lines, outline_of(path, lines, []))
    assert [(one.start_line, one.end_line, one.title) for one in passages] == expected


def random_lines(chance, count):
    choices = ["", "  ", "}", "# red", "  green(blue)", "def red", "blue blue", "x" * 2_000]
    return chance.choices(choices, k=count)


def test_every_line_with_a_word_is_in_exactly_one_passage():
    for seed in range(200):
        chance = random.Random(seed)
        lines = random_lines(chance, chance.randint(1, 300))
        spans = [sorted(chance.choices(range(1, len(lines) + 1), k=2)) for _ in range(chance.randint(0, 8))]
        symbols = [Symbol("", "f", "f", chance.choice(list(SymbolKind)), "a", a, a, b) for a, b in spans]
        passages = cut_passages(lines, outline_of("a", lines, symbols))
        covered = [line for one in passages for line in range(one.start_line, one.end_line + 1)]
        assert covered == sorted(set(covered))
        assert {number for number, line in enumerate(lines, 1) if re.search(r"\w", line)} <= set(covered)
        assert all(one.end_line - one.start_line < 60 for one in passages)


def test_counts_match_the_text_however_files_arrive():
    chance = random.Random(1)
    words = ["red", "green", "blue", "absent"]
    terms = np.array([Field.TEXT.term(word) for word in words], np.uint32)

    def counted(lines):
        return [min(split_words("\n".join(lines)).count(word), 255) for word in words]

    files = [random_lines(chance, size) for size in (5_000, 0, *chance.choices(range(40), k=60))]
    entries = [make_entry("a", lines, []) for lines in files]
    assert len(entries[0].parts.passages) > 255
    of_each = []
    for lines, entry in zip(files, entries, strict=True):
        expected = [counted(lines[one.start_line - 1 : one.end_line]) for one in entry.parts.passages]
        assert passage_counts([FilePassages("a", entry, [])], terms).T.tolist() == expected
        of_each += expected
    together = [FilePassages("a", entry, []) for entry in entries]
    assert passage_counts(together, terms[[0, 1, 2, 3, 0]]).T.tolist() == [[*row, row[0]] for row in of_each]
    file_index = FileIndex()
    while len(file_index.rows) < len(files):
        arriving = chance.sample(range(len(files)), chance.randint(1, 9))
        file_index.add((("a", str(number)), entries[number].file, FileEmbedding(0, b"")) for number in arriving)
    rows = np.array([file_index.rows["a", str(number)] for number in range(len(files))])
    assert file_index.counts_of(terms, rows).T.tolist() == [counted(lines) for lines in files]


def test_the_best_passages_are_those_that_a_loop_over_the_files_picks():
    chance = np.random.default_rng(1)
    owners = np.repeat(np.arange(200), chance.integers(1, 15, 200))
    scores, matches = chance.integers(1, 6, len(owners)) / 3, chance.random(len(owners)) < 0.6
    expected = []
    for file in range(200):
        best_first = sorted(np.flatnonzero(owners == file).tolist(), key=lambda number: -scores[number])
        chosen = [number for number in best_first if matches[number]][: limits.SEARCH_PASSAGES] or best_first[:1]
        expected += [(number, scores[number] * ranking._REPEAT**repeat) for repeat, number in enumerate(chosen)]
    assert list(zip(*ranking._best_passages(owners, scores, matches), strict=True)) == expected


def test_passages_are_read_again_only_when_embedded_further_or_idle(tmp_path):
    path, key, cache = tmp_path / "search.sqlite", ("a.txt", "blob"), PassageCache()
    SearchStore.prepare(path, "version", "model")
    with SearchStore(path) as store:
        store.put_entries([(key, make_entry("a.txt", ["red"], []))])
        (plain,) = cache.get(path, [key], [Depth.NONE])
        store.put_embedding(key, FileEmbedding(Depth.PASSAGES, b"ab"), [1, 2], {1: b"ab", 2: b"cd"})
    (embedded,) = cache.get(path, [key], [Depth.PASSAGES])
    assert (plain.vectors, embedded.vectors) == (b"", b"cd")
    cache.release_idle()
    assert cache.get(path, [key], [Depth.PASSAGES]) == [embedded]
    cache.release_idle()
    cache.release_idle()
    assert cache.get(path, [key], [Depth.PASSAGES]) != [embedded]
