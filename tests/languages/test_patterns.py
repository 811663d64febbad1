import re
from pathlib import Path

import pytest
from anchorline.core import patterns

ROOT = Path(__file__).parents[2]
POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")


@pytest.mark.parametrize(
    ("pattern", "text", "matched"),
    [("(?:ab?c)*+", "aca", "ac"), (r"(?:\s++\w++)?+", " ;", ""), (r"[)*+]\)*+(a\\){1,2}+", "+))a\\a", "+))a\\")],
)
def test_a_failed_round_of_a_possessive_group_consumes_nothing(pattern, text, matched):
    assert patterns.regex(pattern).match(text)[0] == matched
    assert patterns.regex(pattern.encode()).match(text.encode())[0] == matched.encode()
    assert re.match(patterns._repaired(pattern), text)[0] == matched


def test_a_lazy_pattern_is_compiled_as_safely_and_only_when_used():
    assert patterns.lazy_regex("(?:ab?c)*+", re.IGNORECASE).match("ACA")[0] == "AC"
    broken = patterns.lazy_regex("(")
    with pytest.raises(re.error):
        broken.search("")


def test_files_with_possessive_groups_compile_them_safely():
    packages = ("core", "client", "indexer", "graph", "anchors", "memory", "service", "worker", "api", "cli")
    texts = {file: file.read_text(encoding="utf-8") for name in packages for file in (ROOT / name).rglob("*.py")}
    users = [file for file, text in texts.items() if POSSESSIVE_GROUP.search(text)]
    assert users
    assert [file for file in users if "re.compile" in texts[file]] == []
