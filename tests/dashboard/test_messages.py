"""What a browser is told: no advice for a terminal in errors."""

import ast
import re
from pathlib import Path

import pytest
from anchorline.api.advice import for_browser, needs_terminal
from anchorline.core import errors

ROOT = Path(errors.__file__).parents[1]
_SERVED = ("anchors", "api", "graph", "indexer", "memory", "service")
# These run only under a command, such as `anchorline restore`.
_NEVER_IN_A_BROWSER = {"memory/db/backups.py"}


def words_of(node):
    """The fixed text of an expression, with a word in place of each value."""
    if isinstance(node, ast.JoinedStr):
        return "".join(part.value if isinstance(part, ast.Constant) else "X" for part in node.values)
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, str) else ""
    return " ".join(map(words_of, ast.iter_child_nodes(node)))


def test_no_error_gives_a_browser_advice_for_a_terminal():
    sources = {file: file.read_text() for folder in _SERVED for file in (ROOT / folder).rglob("*.py")}
    kinds = {name for name, value in vars(errors).items() if isinstance(value, type) and issubclass(value, Exception)}
    kinds |= {
        name for text in sources.values() for name, base in re.findall(r"class (\w+)\((\w+)\)", text) if base in kinds
    }
    checked = {}
    for file, text in sources.items():
        path = file.relative_to(ROOT).as_posix()
        if path in _NEVER_IN_A_BROWSER or not needs_terminal(text):
            continue
        for function in (
            node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        ):
            nodes = list(ast.walk(function))
            named = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
            for call in (node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) in kinds):
                for shown in call.args[:1] + [given.value for given in call.keywords if given.arg == "browser_hint"]:
                    checked[f"{path}:{shown.lineno}"] = words_of(named.get(ast.unparse(shown), shown))
    assert len(checked) > 100
    assert {place: words for place, words in checked.items() if needs_terminal(words)} == {}


@pytest.mark.parametrize(
    ("hint", "shown"),
    [
        ("Check the URL. A private repository needs --token-file.", "Check the URL."),
        ("It has not run on this commit; `anchorline index --precise` runs it.", "It has not run on this commit."),
        ("Set ANCHORLINE_TOKEN. Choose one with --namespace: a, b.", ""),
        ("Run this in a git checkout, or name one with `-C DIR`.", ""),
        ("Use letters, digits and `-`: a.b--c will do.", "Use letters, digits and `-`: a.b--c will do."),
    ],
)
def test_a_hint_loses_only_what_needs_a_terminal(hint, shown):
    assert for_browser(hint) == shown


def test_an_error_page_has_no_command(get):
    status, text = get("/notes/0123456789")
    assert status == 404 and "0123456789" in text and "anchorline note" not in text and "`" not in text


def test_a_mistyped_name_leads_to_the_likely_one(get, call):
    call("namespace_set", namespace="payments", mode="open")
    assert 'href="/memory?namespace=payments"' in get("/memory?namespace=paymnts")[1]


def test_the_empty_transcripts_page_names_the_command_that_fills_it(get):
    assert "anchorline transcript index" in get("/memory/transcripts")[1]
