"""Whatever notes, paths and diffs hold, a comment keeps its structure. Two real parsers are the judges."""

import random
import re
from html.parser import HTMLParser

import cmarkgfm
import pytest
from anchorline.anchors.documents.model import Drift, DriftKind
from anchorline.anchors.model import Commit, Concern, Grade, State
from anchorline.core import limits
from anchorline.service.documents.lines import OutdatedLine
from anchorline.worker.bot.comment import MARKER, AnchorChange, Documents, FollowedRename, Report, StaleNote, render
from anchorline.worker.bot.markdown import suggestion
from cmarkgfm.cmark import Options
from markdown_it import MarkdownIt

PIECES = [
    *"` `` ``` ~~~ @all @team/ops #1 !1 /close /merge </details> </code> <b> <!-- --> [a](b) ]: ]( [ ] ) | \\".split(),
    *"![x](y) &amp; www.example.com https://example.com a@example.com :smile: $x$ ** _ # > - 1. === é 日本 …".split(),
    *["\n", "\n", "\n\n", "\r", "\r\n", " ", "    ", "\t", "\0", "\x0b", "\x85", "\u2028", "\u202e", "\udc80"],
    *["\n/close\n", "\n```\n", "`" * 90, "\n" + "`" * 300 + "\n", MARKER],
]
PARSERS = {
    "GitHub's": lambda text: cmarkgfm.github_flavored_markdown_to_html(text, Options.CMARK_OPT_UNSAFE),
    "markdown-it": MarkdownIt("commonmark").enable(["table", "strikethrough"]).render,
}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.outside, self.code, self._in_code = [], [], False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.outside.append(f"<{tag}>")
        if tag == "code":
            self._in_code = True
            self.code.append("")

    def handle_endtag(self, tag):
        self._in_code = False

    def handle_comment(self, data):
        self.outside.append(data)

    def handle_data(self, data):
        if self._in_code:
            self.code[-1] += data
        else:
            self.outside.append(data)


def report_of(text, notes=2, lines=1):
    def url():
        return f"https://forge.example/{text()}"

    def note():
        commits = [Commit("f" * 40, subject=text())] * 3
        changed = AnchorChange(text(), url(), State.CHANGED, Grade.BODY, [text()], text(), Concern.AFFECTED, commits)
        return StaleNote("abcd", text(), text(), url(), [changed, AnchorChange(text(), "", State.GONE)])

    def line(kind):
        about = {"path": text(), "line": 1, "column": 0, "commit": "f" * 40, "subject": text(), "reason": text()}
        finding = Drift(names="old", kind=kind, now="new", **about)
        return OutdatedLine(finding.path, 1, f"old {text()}", [finding]), url()

    documents = Documents([line(kind) for kind in DriftKind for _ in range(lines)])
    renames = [FollowedRename("efgh", text(), text(), url())]
    return Report("shop", "f" * 40, [note() for _ in range(notes)], renames, [text()], documents)


@pytest.mark.parametrize("parser", PARSERS)
def test_text_stays_text(parser):
    notes = limits.COMMENT_NOTES + 1
    plain = {count: Page(PARSERS[parser](render(report_of(lambda: "word", count)))).outside for count in (2, notes)}
    for seed in range(200):
        chance, count = random.Random(seed), 2 if seed % 20 else notes
        body = render(report_of(lambda c=chance: "".join(c.choices(PIECES, k=c.randint(1, 7))), count))
        assert Page(PARSERS[parser](body)).outside == plain[count], seed
        assert not any(line.startswith("/") for line in body.splitlines()), seed
        assert body.splitlines() == body.split("\n") and "\u202e" not in body, seed


@pytest.mark.parametrize("parser", PARSERS)
def test_text_is_shown_as_it_was_written(parser):
    text, path = "@ops: use `x` & <b>\n/close\n```\n  indented", "`a]: b|c.py`"
    note = StaleNote("abcd", text, "me", "", [AnchorChange(path, "https://forge.example/a (1).py#L2", State.GONE)])
    html = PARSERS[parser](render(Report("shop", "f" * 40, [note])))
    assert Page(html).code[:4] == ["abcd", "me", text + "\n", path]
    assert 'href="https://forge.example/a%20%281%29.py#L2"' in html


@pytest.mark.parametrize(
    ("text", "notes"),
    [("word", 3000), ("🙂" * 3000, 3), ("\x01" * 150 + "\n", 40), ("x" * 99, 16)],
    ids=["many", "wide", "escaped", "one over"],
)
def test_a_long_comment_fits_and_counts_what_it_leaves_out(text, notes):
    body = render(report_of(lambda: text * (30 if "\n" in text else 1), notes))
    assert len(body.encode()) <= limits.COMMENT_BYTES
    left_out = re.search(r"^And ([\d,]+) more\. In a checkout", body, re.M)
    shown = len(re.findall(r"^(?:####|-) Note \[?`abcd`", body, re.M))
    assert shown + (int(left_out[1].replace(",", "")) if left_out else 0) == notes
    assert body.endswith("</details>")


@pytest.mark.parametrize("text", ["word", "🙂" * 400, "\x01" * 400], ids=["many", "wide", "escaped"])
def test_documents_share_the_comment_and_count_what_is_left_out(text):
    lines = limits.COMMENT_DOCUMENT_LINES
    report = report_of(lambda: text, 20, lines)
    body = render(report)
    assert len(body.encode()) <= limits.COMMENT_BYTES and len(report.status) <= 140 and "`abcd`" in body
    left_out = re.findall(r"^And (\d+) more\. In a checkout, `anchorline drift`", body, re.M)
    assert 0 < body.count("\nIn [") == len(DriftKind) * lines - sum(map(int, left_out))


@pytest.mark.parametrize("parser", PARSERS)
def test_a_suggestion_is_exact_or_is_not_made(parser):
    made = 0
    for seed in range(300):
        line = "".join(random.Random(seed).choices(PIECES, k=seed % 4 + 1))
        if block := suggestion("suggestion", line):
            page, made = Page(PARSERS[parser](block)), made + 1
            assert page.code == [line + "\n"] and "".join(page.outside).strip() == "<pre><code>", seed
            assert "\n/" not in block, seed
    assert made > 100 and not suggestion("suggestion", "x" * (limits.SUGGESTION_CHARS + 1))
