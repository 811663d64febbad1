"""A language lives in its own folder."""

import ast
import re
from pathlib import Path

from anchorline.indexer.languages import all_languages

ROOT = Path(__file__).parents[2]


def test_no_code_outside_a_scoped_languages_folder_names_it():
    # cli/ and client/ are left out: they know nothing of languages, and "bash" is there the name of an agent's tool.
    packages = ("core", "indexer", "graph", "anchors", "search", "memory", "service", "worker", "api")
    scoped = {name for name, language in all_languages().items() if language.scoped_calls}
    named = {
        (str(file.relative_to(ROOT)), name)
        for package in packages
        for file in (ROOT / package).rglob("*.py")
        for name in scoped & set(_strings_and_imports(file, scoped))
    }
    assert {name for _, name in named} == scoped
    assert [(path, name) for path, name in sorted(named) if not path.startswith(f"indexer/languages/{name}/")] == []


def _strings_and_imports(file, names):
    text = file.read_text(encoding="utf-8")
    if not re.search(rf"\b(?:{'|'.join(names)})\b", text):  # Parsing is slow.
        return
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module or "").split(".")
        elif isinstance(node, ast.alias):
            yield from node.name.split(".")
