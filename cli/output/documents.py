"""Printing the drift of documents. Findings come in the server's order, which puts agents' instructions first."""

from __future__ import annotations

from . import Json, count, echo, styled, table
from .annotations import Annotation
from .notes import shorten

_STYLES = {"gone": "red", "renamed": "yellow", "contradicted": "red"}
_SILENCING = {
    "md": "add `<!-- anchorline: ignore -->` to it",
    "mdx": "add `{/* anchorline: ignore */}` to it",
    **dict.fromkeys(("rst", "txt"), "put `.. anchorline: ignore` above it"),
}
_BRIEF_ROWS = 5
_SUMMARY_ROWS = 3


def wrong(findings: list[Json]) -> list[Json]:
    """Return the findings that fail a check. The rest are advice."""
    return [finding for finding in findings if finding["kind"] != "affected"]


def print_findings(findings: list[Json], *, all_advice: bool = False) -> None:
    """Print the wrong lines under their documents, and then some of the advice. An empty line ends each block."""
    by_document: dict[str, list[Json]] = {}
    for finding in wrong(findings):
        by_document.setdefault(finding["path"], []).append(finding)
    has_commits = any(finding["commit"] for finding in wrong(findings))
    for path, found in by_document.items():
        echo(styled(_one_line(path), "bold"))
        width = len(str(max(finding["line"] for finding in found)))
        for finding, following in zip(found, [*found[1:], None], strict=True):
            kind = styled(finding["kind"].ljust(max(map(len, _STYLES))), _STYLES.get(finding["kind"], ""))
            echo("", f"{finding['line']:>{width}}", kind, _what(finding), separator="  ")
            if has_commits and (following is None or _commit(following) != _commit(finding)):
                echo("", " " * width, " " * len(kind), styled(_commit(finding), "dim"), separator="  ")
        echo()
    if advice := [finding for finding in findings if finding["kind"] == "affected"]:
        echo("The code changed under these lines, which may still be right:")
        shown = advice if all_advice else advice[:_BRIEF_ROWS]
        table((), [(_place(finding), _what(finding)) for finding in shown], indent=2)
        if rest := len(advice) - len(shown):
            echo(styled(f"  and {rest:,} more, which `anchorline drift PATH` lists", "dim"))
        echo()


def print_brief(findings: list[Json], indent: int) -> None:
    """Print each finding on one line."""
    table((), [(_place(row), styled(row["kind"], _STYLES[row["kind"]]), _what(row)) for row in findings], indent)


def print_summary(summary: Json, drift: str) -> None:
    """Print what a first index found in the documents. `drift` is the command that says more."""
    documents = count(summary["count"], "document")
    if summary["findings"] is None:
        echo(f"  {documents}, not checked yet: `{drift}` finds the lines that the code has outdated.")
        return
    if findings := wrong(summary["findings"]):
        echo(f"  {documents} checked.", styled(f"Out of date: {wrong_lines(findings)}.", "bold"))
        print_brief(findings[:_SUMMARY_ROWS], indent=4)
        echo(f"  `{drift}` lists them, each with the commit that did it.")
    else:
        echo(f"  {documents} checked: no line is out of date. `{drift}` checks again.")
    for notice in summary["notices"][:_SUMMARY_ROWS]:
        echo(" ", styled(notice, "yellow"))


def print_remedies(findings: list[Json]) -> None:
    """Say how to mend or silence the wrong lines, if there are any."""
    if not (findings := wrong(findings)):
        return
    if renames := sum(finding["kind"] == "renamed" for finding in findings):
        rest = " Edit the rest by hand." if renames < len(findings) else ""
        echo(styled(f"`anchorline drift --fix` applies {count(renames, 'rename')}.{rest}", "dim"))
    silencing = ", or ".join(dict.fromkeys(map(_silencing, findings)))
    echo(styled(f"If a line is right as it stands, {silencing}.", "dim"))


def wrong_lines(findings: list[Json]) -> str:
    """Return a phrase such as `3 lines in 2 documents` for the findings that fail a check."""
    lines = {(finding["path"], finding["line"]) for finding in wrong(findings)}
    return f"{count(len(lines), 'line')} in {count(len({path for path, _ in lines}), 'document')}"


def annotation(finding: Json) -> Annotation:
    """Return a finding as CI shows it."""
    kind, names = finding["kind"], finding["names"]
    lines = [f"{kind}: {_what(finding)}", _commit(finding)]
    if kind != "affected":
        remedy = "Run `anchorline drift --fix`" if kind == "renamed" else "Edit the line"
        lines.append(f"{remedy}, or {_silencing(finding)}.")
    title = "Document to reread" if kind == "affected" else "Outdated document"
    result = Annotation(f"document-{kind}", title, finding["path"], finding["line"], "\n".join(lines))
    result.is_advice = kind == "affected"
    result.spans = [(at["line"], at["column"] + 1, at["column"] + 1 + len(names)) for at in (finding, *finding["uses"])]
    result.replacement = finding["now"] if kind == "renamed" else ""
    return result


def _what(finding: Json) -> str:
    names = _one_line(finding["names"])
    if finding["kind"] == "renamed":
        return f"{names} → {_one_line(finding['now'])}"
    return f"{names}: {shorten(finding['reason'], 200)}" if finding["reason"] else names


def _commit(finding: Json) -> str:
    if not finding["commit"]:
        return "Uncommitted edits"
    return f"{finding['commit'][:8]} {shorten(finding['subject'], 72)}".rstrip()


def _place(finding: Json) -> str:
    return styled(f"{finding['path']}:{finding['line']}", "cyan")


def _silencing(finding: Json) -> str:
    """Return how to silence a finding. In MDX, an HTML comment would break the site's build."""
    return _SILENCING.get(finding["path"].rpartition(".")[2].lower(), _SILENCING["md"])


def _one_line(text: str) -> str:
    return text.replace("\n", "\\n")
