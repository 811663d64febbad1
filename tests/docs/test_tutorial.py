"""The tutorial's commands, run in one shell as a reader would paste them, print what the page shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

from harness import Cli, clean_environment
from markdown_it import MarkdownIt

PAGE = Path(__file__).resolve().parents[2] / "docs/tutorial.md"
END_OF_STEP = "=== end of step ==="
# These appear only when a step is slow.
PROGRESS_LINE = re.compile(r"^(Fetching|Parsing|Linking|Storing the graph|(Checking|Indexing) \w+)[ \d/]*\n", re.M)
# What differs between runs: the page's note id, commit hashes, dates, durations, and the text that it leaves out.
VARYING = {
    "pyabcaa92w": r"\w{10}",
    r"\b[0-9a-f]{8,10}\b": r"[0-9a-f]{8,10}",
    r"\d{4}-\d\d-\d\d": r"\d{4}-\d\d-\d\d",
    r"[\d.]+ s\b": r"[\d.]+ s",
    "…": ".*",
}


def read_steps(page):
    """Return each `sh` block with the `text` block that follows it, which is empty if there is none."""
    steps = []
    for token in MarkdownIt().parse(page.read_text("utf-8")):
        if token.type == "fence" and token.info == "sh":
            steps.append((token.content, ""))
        elif token.type == "fence":
            steps[-1] = (steps[-1][0], token.content)
    return steps


def matches(shown, printed):
    pattern = ""
    for position, piece in enumerate(re.split(f"({'|'.join(VARYING)})", shown)):
        if position % 2:
            pattern += next(accepted for written, accepted in VARYING.items() if re.fullmatch(written, piece))
        else:
            pattern += re.escape(piece)
    return re.fullmatch(pattern, PROGRESS_LINE.sub("", printed)) is not None


def test_the_commands_print_what_the_page_shows(tmp_path):
    steps = read_steps(PAGE)
    (home := tmp_path / "user").mkdir()
    # The page sets git's author itself, and nothing may point outside the scratch folders.
    inherited = {name: value for name, value in clean_environment().items() if name.startswith("GIT_CONFIG")}
    environment = inherited | {
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
        "HOME": str(home),
        "TMPDIR": str(tmp_path),
    }
    script = "".join(f"{commands}echo '{END_OF_STEP}'\n" for commands, _ in steps)
    try:
        output = subprocess.check_output(
            ["bash", "-c", script], cwd=home, env=environment, stderr=subprocess.STDOUT, text=True, timeout=600
        )
    finally:
        for left_behind in tmp_path.glob("tmp.*/home"):
            Cli(left_behind).stop()

    *printed_by_step, rest = output.split(f"{END_OF_STEP}\n")
    for (commands, shown), printed in zip(steps, printed_by_step, strict=True):
        assert matches(shown, printed), f"{commands}\nprinted:\n{printed}\nbut the page shows:\n{shown}"
    assert rest == ""
    assert list(tmp_path.glob("tmp.*")) == [], "The tutorial promises to leave nothing behind."
    assert list(home.iterdir()) == []


def test_only_what_varies_between_runs_may_differ():
    shown = "pyabcaa92w fresh at 7d45e964, 3 parsed, 1.33 s …\n"
    assert matches(shown, "Parsing 0/3\n0123456xyz fresh at 00ff00ff, 3 parsed, 12.5 s and more\n")
    assert not matches(shown, "0123456xyz moved at 00ff00ff, 3 parsed, 12.5 s and more\n")
    assert not matches(shown, "0123456xyz fresh at 00ff00ff, 4 parsed, 12.5 s and more\n")
    assert not matches(shown, "0123456xyz fresh at 00ff00ff, 3 parsed, 12.5 s and\nmore\n")
