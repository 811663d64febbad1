"""Positions and edits in a buffer that differs from the saved file."""

import random

import pytest
from anchorline.cli.lsp.findings import silence
from anchorline.cli.lsp.positions import Buffer, split_lines
from pygls.workspace import PositionCodec

SAVED = "# Title\n\nCall `old_sum`, or `old_sum`.\n\nThe end.\n"
LINE = "Call `old_sum`, or `old_sum`."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SAVED, (2, 20)),
        (SAVED.replace("\n", "\r\n"), (2, 20)),
        (SAVED.replace("# Title", "a\fb\u2028c\n# Title"), (3, 20)),
        (f"\ufeff{LINE}", (0, 21)),
        (SAVED.replace("Call", "New line\n😀 Call"), (3, 23)),
        (SAVED.replace("`old_sum`.", "`old_sums`."), None),
        (SAVED.replace("`old_sum`.", "`a.old_sum`."), None),
        (SAVED.replace(LINE, "Nothing"), None),
        ("", None),
    ],
)
def test_a_mention_is_found_where_it_went_or_not_at_all(text, expected):
    found = Buffer(text, split_lines(SAVED), PositionCodec()).find(2, 20, "old_sum")
    assert (found and (found.start.line, found.start.character)) == expected


def test_a_range_always_holds_the_text_that_was_asked_for():
    chance, pieces, found = random.Random(16), ["`name`", "name", " ", "😀", "\n", "\n", "\r\n", "x"], 0
    for _ in range(500):
        parts = chance.choices(pieces, k=20)
        saved = split_lines("".join(parts))
        for _ in range(chance.randrange(4)):
            parts[(start := chance.randrange(20)) : start + chance.randrange(3)] = chance.choices(pieces, k=2)
        buffer = Buffer("".join(parts), saved, PositionCodec())
        for number, line in enumerate(saved):
            assert 0 <= buffer.line(number) < len(buffer.lines)
            if "name" in line and (place := buffer.find(number, line.index("name"), "name")):
                units = buffer.lines[place.start.line].encode("utf-16-le")
                assert units[place.start.character * 2 : place.end.character * 2].decode("utf-16-le") == "name"
                found += 1
    assert found > 500


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("a.md", "Call `old_sum`« <!-- anchorline: ignore -->»\nnow.\n"),
        ("a.md", "- Call `old_sum`« <!-- anchorline: ignore -->»\\\n  now.\n- Or `other_sum`.\n"),
        ("a.md", "| A | B |\n|---|---|\n| `old_sum` | b« <!-- anchorline: ignore -->» |\n| `other_sum` | c |\n"),
        ("a.md", "Text\r\n\r\n«<!-- anchorline: ignore -->\r\n»## `old_sum`\r\n"),
        ("a.md", "- A\n\n«  <!-- anchorline: ignore -->\n»  ```python\n  from shop import old_sum\n  ```\n"),
        ("a.md", "See [it].\n\n«<!-- anchorline: ignore -->\n»[it]: src/old_sum\n"),
        ("a.mdx", "Call `old_sum`.« {/* anchorline: ignore */}»\n"),
        ("a.rst", "Text\n\n«.. anchorline: ignore\n\n»Then\ncall ``old_sum``.\n"),
        ("a.rst", ".. note::\n\n«   .. anchorline: ignore\n\n»   Call ``old_sum``.\n"),
        ("a.rst", "So::\n\n    from shop import old_sum\n«\n.. anchorline: ignore old_sum\n»"),
        ("a.rst", "«.. anchorline: ignore\n\n».. code-block:: python\n\n    from shop import old_sum\n"),
    ],
)
def test_a_silencing_comment_goes_where_it_works_and_breaks_nothing(path, expected):
    start, _, rest = expected.partition("«")
    comment, _, end = rest.partition("»")
    lines = split_lines(start + end)
    line = next(number for number, text in enumerate(lines) if "old_sum" in text)
    names = "src/old_sum" if "src/" in expected else "old_sum"
    _, edit = silence(path, Buffer(start + end, lines, PositionCodec()), line, names)
    place = (edit.range.start.line, edit.range.start.character)
    assert (place, edit.new_text) == ((start.count("\n"), len(start.rpartition("\n")[2])), comment)
