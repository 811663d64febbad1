"""Measures both error rates of secret detection: ordinary paragraphs altered, and secrets missed."""

from __future__ import annotations

import argparse
import ast
import json
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import yaml
from anchorline.memory.masking.scanner import find_secrets

from .masking_samples import Sample, generated
from .tools import print_table

_DOCS = {".md", ".mdx", ".rst", ".txt", ".adoc"}
_SLASH_COMMENTS = {
    ".c",
    ".h",
    ".cc",
    ".cpp",
    ".hpp",
    ".go",
    ".java",
    ".kt",
    ".js",
    ".jsx",
    ".mjs",
    ".ts",
    ".tsx",
    ".rs",
}
_HASH_COMMENTS = {".py", ".pyx", ".rb", ".sh"}
_SUFFIXES = _DOCS | _SLASH_COMMENTS | _HASH_COMMENTS
_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_SLASH_COMMENT = re.compile(rf"{_STRING}|(//.*(?:\n[ \t]*//.*)*|/\*[\s\S]*?\*/)")
_HASH_COMMENT = re.compile(rf"""\"\"\"[\s\S]*?\"\"\"|{_STRING}|(#.*(?:\n[ \t]*#.*)*)""")
_COMMENT_MARK = re.compile(r"(?m)^[ \t]*(?://[/!]?|/\*+|\*+/?|#+) ?|\*/$")
_TEST_PATH = re.compile(r"(?i)(?:^|[/_.-])(?:tests?|testing|testdata|specs?|e2e|fixtures?|examples?|samples?)[/_.-]")
_LEFT_OUT = {".git", "node_modules", "vendor"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="*", type=Path, help="projects whose docs, comments and code are scanned")
    parser.add_argument("--generated", type=int, default=20_000, help="how many secrets are made up")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--noseyparker", type=Path, metavar="DIR", help="a checkout, for the examples in its rules")
    parser.add_argument("--credsweeper", type=Path, metavar="DIR", help="a checkout, for the finds its tests expect")
    parser.add_argument("--show", action="store_true", help="print each find in a project, and each miss")
    options = parser.parse_args()
    if options.checkouts:
        header = ["Project", "Paragraphs", "Altered", "Per 2,000", "Source files with a find", "Test files with a find"]
        print_table(header, _project_rows(options.checkouts, options.show))
        print()
    samples = list(generated(options.generated, options.seed))
    if options.noseyparker:
        samples += _noseyparker_samples(options.noseyparker)
    if options.credsweeper:
        samples += _credsweeper_samples(options.credsweeper)
    print_table(["Secrets", "Count", "Missed", "Share"], _miss_rows(samples, options.show))


def paragraphs_of(suffix: str, content: str) -> list[str]:
    """Split a document, or the comments and docstrings of a source file, at blank lines. Code blocks count too."""
    if suffix in _DOCS:
        texts = [content]
    else:
        comments = (_SLASH_COMMENT if suffix in _SLASH_COMMENTS else _HASH_COMMENT).findall(content)
        texts = [_COMMENT_MARK.sub("", comment) for comment in comments]
        texts += _docstrings(content) if suffix == ".py" else []
    return [part for text in texts for part in re.split(r"\n\s*\n", text) if any(map(str.isalpha, part))]


def is_missed(sample: Sample) -> bool:
    """Return whether any letter or digit of the secret would be stored."""
    start = sample.text.index(sample.secret)
    covered = {index for first, end, _ in find_secrets(sample.text) for index in range(first, end)}
    return any(char.isalnum() and index not in covered for index, char in enumerate(sample.secret, start))


def _project_rows(checkouts: list[Path], show: bool) -> Iterator[list[str]]:
    total: Counter[str] = Counter()
    for checkout in checkouts:
        counts = _counts(checkout, show)
        total += counts
        yield _project_row(checkout.name, counts)
    yield _project_row("All", total)


def _project_row(name: str, counts: Counter[str]) -> list[str]:
    rate = 2000 * counts["altered"] / max(counts["paragraphs"], 1)
    files = [f"{counts[f'{sort} found']:,} of {counts[sort]:,}" for sort in ("source", "test")]
    return [name, f"{counts['paragraphs']:,}", str(counts["altered"]), f"{rate:.2f}", *files]


def _counts(checkout: Path, show: bool) -> Counter[str]:
    """Count a project's files and distinct paragraphs, so that a licence header counts once."""
    counts: Counter[str] = Counter()
    seen: set[str] = set()
    for path, content in _files(checkout):
        for paragraph in paragraphs_of(path.suffix, content):
            if paragraph not in seen:
                seen.add(paragraph)
                counts["paragraphs"] += 1
                counts["altered"] += _has_find(paragraph, f"paragraph {checkout.name}/{path}", show)
        if path.suffix not in _DOCS:
            sort = "test" if _TEST_PATH.search(path.as_posix()) else "source"
            counts[sort] += 1
            counts[f"{sort} found"] += _has_find(content, f"{sort} {checkout.name}/{path}", show)
    return counts


def _files(checkout: Path) -> Iterator[tuple[Path, str]]:
    for path in sorted(checkout.rglob("*")):
        relative = path.relative_to(checkout)
        if path.suffix in _SUFFIXES and _LEFT_OUT.isdisjoint(relative.parts) and path.is_file():
            yield relative, path.read_text(encoding="utf-8", errors="replace")


def _docstrings(content: str) -> list[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(content)
    except (SyntaxError, ValueError):
        return []
    documented = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
    return [ast.get_docstring(node) or "" for node in ast.walk(tree) if isinstance(node, documented)]


def _has_find(text: str, where: str, show: bool) -> bool:
    secrets = list(find_secrets(text))
    for start, end, kind in secrets if show else ():
        found = f"{text[max(start - 50, 0) : start]}«{text[start:end][:60]}»{text[end : end + 20]}"
        print(where, kind, repr(found), file=sys.stderr)
    return bool(secrets)


def _miss_rows(samples: Iterable[Sample], show: bool) -> Iterator[list[str]]:
    counts: Counter[str] = Counter()
    misses: Counter[str] = Counter()
    for sample in samples:
        counts[sample.group] += 1
        if is_missed(sample):
            misses[sample.group] += 1
            if show:
                print("missed", sample.group, repr(sample.secret[:60]), repr(sample.text[:200]), file=sys.stderr)
    for group, count in sorted(counts.items()):
        yield [group, f"{count:,}", str(misses[group]), f"{misses[group] / count:.1%}"]


def _noseyparker_samples(checkout: Path) -> Iterator[Sample]:
    """Yield the examples of each rule for a secret. The secret is the pattern's only group, or its second."""
    for path in sorted(checkout.glob("crates/noseyparker/data/default/builtin/rules/*.yml")):
        for rule in yaml.safe_load(path.read_text(encoding="utf-8"))["rules"]:
            categories = set(rule.get("categories", ()))
            if "secret" not in categories or "hashed" in categories:
                continue
            try:
                pattern = re.compile(rule["pattern"].strip())
            except re.error:
                print(f"Skipped {rule['id']}: Python cannot read its pattern.", file=sys.stderr)
                continue
            for example in rule["examples"]:
                if (match := pattern.search(example)) and (groups := [group for group in match.groups() if group]):
                    yield Sample("Nosey Parker's examples", example, groups[:2][-1])


def _credsweeper_samples(checkout: Path) -> Iterator[Sample]:
    """Yield each distinct one-line find that its tests expect, grouped by whether a keyword or a format found it."""
    seen = set()
    for find in json.loads((checkout / "tests/data/output.json").read_text(encoding="utf-8")):
        line, *others = find["line_data_list"]
        if not others and line["value"] in line["line"] and (line["line"], line["value"]) not in seen:
            seen.add((line["line"], line["value"]))
            yield Sample(
                f"CredSweeper's finds {'by name' if line['variable'] else 'by format'}", line["line"], line["value"]
            )


if __name__ == "__main__":
    main()
