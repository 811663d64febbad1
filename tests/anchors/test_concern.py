import pytest
from anchorline.anchors.concern.wording import read_note


@pytest.mark.parametrize(
    ("text", "written", "value"),
    [
        ("gives up after three attempts", "three", 3),
        ("retries twice", "twice", 2),
        ("waits 30 seconds", "30", 30_000),
        ("waits 500ms", "500", 0.5),
        ("waits half a second", "half a second", 500),
        ("expires after an hour", "an hour", 3600),
        ("reads 4 KiB", "4", 4096),
        ("at most 10,240 bytes", "10,240", 10240),
        ("twenty-five rows", "twenty-five", 25),
        ("two thousand rows", "two thousand", 2000),
        ("up to 10k rows", "10", 10_000),
        ("samples 5% of calls", "5", 0.05),
        ("the mask is 0xFF", "0xFF", 255),
    ],
)
def test_a_number_is_read_in_words_and_in_other_units(text, written, value):
    (quantity,) = read_note(text).quantities
    assert quantity.written == written
    assert value in quantity.values


def test_names_and_denials_are_told_from_other_words():
    wording = read_note("`flush` calls db.commit() on maxRows, and never takes the lock; retries follow.")
    assert wording.names == {"flush", "db", "commit", "maxRows"}
    assert [word.written for word in wording.words if word.is_denied] == ["takes", "lock"]
    assert {"max", "row", "retri"} <= wording.stems
