from collections import Counter
from datetime import UTC, datetime

import numpy as np
import pytest
from anchorline.memory.recall.embedding import spans_of
from anchorline.memory.recall.index import Postings, Vectors
from anchorline.memory.recall.question import window_in
from anchorline.search.vectors import quantize
from hypothesis import given, settings
from hypothesis import strategies as st

FOUND_BY = {
    "Failed uploads are retried twice.": ["retrying an upload", "uplaods", "retires"],
    "We bought a second licence.": ["buying"],
    "RetryPolicy.max_wait caps the pause.": ["max_wait", "maxWait", "policy"],
    "The websocket bridge lives at 10.0.3.7.": ["WebSocket", "10.0.3.7"],
    "The other bridge lives at 10.0.7.3.": ["10.0.7.3"],
    "Die Rechnungen werden nach Ländern sortiert.": ["Rechnung", "Länder", "lander"],
    "Les chevaux sont dans la grange.": ["cheval"],
    "Las canciones se guardan en el disco.": ["canción"],
    "Резервные копии хранятся неделю.": ["резервная копия"],
    "部署之前必须运行数据库迁移": ["数据库怎么迁移"],
    "猫はキャッシュを削除します": ["キャッシュ", "猫"],
    "배포는 금요일에 금지됩니다": ["금요일 배포"],
    "ฐานข้อมูลสำรองทุกคืน": ["สำรอง"],
    "सर्वरों को रात में बंद करें": ["सर्वर"],
    "ＦＵＬＬ width café": ["full", "cafe"],
}


def test_words_are_found_in_any_form_and_script(save, texts):
    for text in FOUND_BY:
        save(text)
    found = {query: texts(query)[:1] for queries in FOUND_BY.values() for query in queries}
    assert found == {query: [text] for text, queries in FOUND_BY.items() for query in queries}


def test_a_word_that_a_note_has_is_not_taken_for_a_typo(save, texts):
    save("The batch is large.")
    save("The patch is small.")
    save("The botch is fixed.")
    assert texts("batch") == ["The batch is large."]


@pytest.mark.parametrize("query", ['"unbalanced (quote*', "NEAR/2 AND -x", "?!", "\0", "a" * 2000, "🙂", "the of"])
def test_no_question_is_read_as_syntax(save, call, query):
    save("Something else entirely.")
    assert call("recall", query=query)["answerable"] is False


@pytest.mark.parametrize(
    ("phrase", "start", "end"),
    [
        ("yesterday", "2025-03-11", "2025-03-12"),
        ("today", "2025-03-12", "2025-03-13"),
        ("last week", "2025-03-03", "2025-03-10"),
        ("last month", "2025-02-01", "2025-03-01"),
        ("last quarter", "2024-10-01", "2025-01-01"),
        ("this year", "2025-01-01", "2026-01-01"),
        ("three months ago", "2024-12-01", "2025-01-01"),
        ("in the last 3 days", "2025-03-09", "2025-03-12"),
        ("in the past week", "2025-03-05", "2025-03-12"),
        ("last Wednesday", "2025-03-05", "2025-03-06"),
        ("in May", "2024-05-01", "2024-06-01"),
        ("on 8 May, 2023", "2023-05-08", "2023-05-09"),
        ("on Oct. 3rd 2023", "2023-10-03", "2023-10-04"),
        ("in December 2023", "2023-12-01", "2024-01-01"),
        ("during 2022", "2022-01-01", "2023-01-01"),
        ("on 2024-02-29", "2024-02-29", "2024-03-01"),
        ("since January", "2025-01-01", "2025-03-12"),
        ("before last month", "1970-01-01", "2025-02-01"),
    ],
)
def test_a_date_becomes_a_window(phrase, start, end):
    window = window_in(f"What broke {phrase}?", datetime(2025, 3, 12, 15, tzinfo=UTC).timestamp())
    assert [str(datetime.fromtimestamp(moment, UTC).date()) for moment in window[:2]] == [start, end]


@pytest.mark.parametrize("question", ["may I use 2048 bits", "the last day of a sprint", "2024-13-45", "v1.2023-01"])
def test_what_only_looks_like_a_date_is_none(question):
    assert window_in(question, 1.7e9) is None


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["a", " ", ". ", "\n\n", "word ", "字"]), st.integers(1, 500)), max_size=12))
def test_chunks_cover_a_text_and_are_few(runs):
    text = "".join(piece * times for piece, times in runs)
    whole, *chunks = spans_of(text)
    assert whole == (0, len(text))
    assert len(chunks) <= len(text) / 130
    assert not chunks or {place for span in chunks for place in range(*span)} == set(range(len(text)))


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.lists(st.integers(0, 5), max_size=9), max_size=12), st.lists(st.integers(0, 6), max_size=4))
def test_postings_count_as_a_plain_scan_does(rows, wanted):
    postings = Postings()
    for row, terms in enumerate(rows):
        postings.add(np.array(terms), np.full(len(terms), row))
    expected = Counter(
        (n, row) for n, term in enumerate(wanted) for row, own in enumerate(rows) for t in own if t == term
    )
    assert {(n, row): count for n, row, count in zip(*postings.find(np.array(wanted)), strict=True)} == expected


def test_the_short_list_holds_the_nearest_allowed_vectors_and_no_other_rows():
    dice = np.random.default_rng(1)
    query, values = dice.standard_normal(128), dice.standard_normal((40_000, 128))
    values[::1000] += 0.8 * query
    vectors, allowed = Vectors(), np.arange(len(values)) % 3 > 0
    vectors.put(np.arange(len(values)), np.frombuffer(b"".join(map(quantize, values)), np.int8).reshape(values.shape))
    found = vectors.short_list(allowed, query)
    assert allowed[found].all()
    assert len(found) < 5_000
    assert {row for row in range(0, len(values), 1000) if allowed[row]} <= set(found.tolist())
