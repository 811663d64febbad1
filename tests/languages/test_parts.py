"""A scoped language grows one part at a time, inside its own folder."""

import ast
from dataclasses import replace
from pathlib import Path

from anchorline.indexer.extraction.expressions import UNKNOWN, FunctionType
from anchorline.indexer.extraction.extractor import children
from anchorline.indexer.languages import all_languages
from anchorline.indexer.languages.kotlin import extract, resolve
from anchorline.indexer.linking.calls import BaseGenerics
from language_fixtures import Project, found_facts

ROOT = Path(__file__).parents[2]

SHOP = """\
class Cart { fun total() {}
}
class Receipt { fun total() {}
}
fun <T> checked(item: T): T = item
fun eachCart(action: (Cart) -> Unit) {}
fun close() {
    checked(Cart()).total()
    eachCart { it.total() }
}
"""
GENERIC_CALL, CALL_IN_LAMBDA = 8, 9


class LabelledGenerics(BaseGenerics):
    """Pairs arguments with parameters by their labels, as the scoped languages' overloads do."""

    def pairs(self, function, site):
        return enumerate(self.overloads.receiving(function.definition.parameters, site.keywords) or ())


class LambdaExtractor(extract.KotlinExtractor):
    """Records function types, and the call that a trailing lambda is passed to."""

    def type(self, node):
        if node is None or node.type != "function_type":
            return super().type(node)
        parameters, returned = children(node)
        return FunctionType(tuple(map(self.type, children(parameters))), self.type(returned) or UNKNOWN)

    def add_call(self, kind, matched, name, target):
        super().add_call(kind, matched, name, target)
        if trailing := matched["trailing"]:
            site = self.result_of(matched.node).site
            self.pass_lambda(children(trailing)[-1], site, len(self.sites[site].arguments) - 1)

    def on_lambda(self, matched, node):
        super().on_lambda(matched, node)
        del self.current.names["it"]
        self.bind("it", self.lambda_parameter(node, 0))


def totals(folder):
    """Return what `total()` reaches after the generic call and inside the lambda."""
    folder.mkdir()
    project = Project(folder)
    found = found_facts(project.index(project.commit({"shop.kt": SHOP})).files)
    return [
        {(kind, name) for kind in ("calls", "guess") for name in found["shop.kt", line, kind] if name.endswith("total")}
        for line in (GENERIC_CALL, CALL_IN_LAMBDA)
    ]


def test_a_scoped_language_gains_generics_and_then_lambda_parameters(tmp_path, monkeypatch):
    guessed, resolved = {("guess", "total")}, {("calls", "Cart.total")}
    assert totals(tmp_path / "as it is") == [guessed, guessed]

    monkeypatch.setattr(resolve, "PARTS", replace(resolve.PARTS, generics=LabelledGenerics))
    assert totals(tmp_path / "generics") == [resolved, guessed]

    monkeypatch.setattr(extract, "EXTRACTOR", LambdaExtractor)
    assert totals(tmp_path / "lambdas") == [resolved, resolved]


def test_no_code_outside_a_scoped_languages_folder_names_it():
    # cli/ and client/ are left out: they know nothing of languages, and "bash" is there the name of an agent's tool.
    packages = ("core", "indexer", "graph", "anchors", "search", "memory", "service", "worker", "api")
    scoped = {name for name, language in all_languages().items() if language.scoped_calls}
    named = {
        (str(file.relative_to(ROOT)), name)
        for package in packages
        for file in (ROOT / package).rglob("*.py")
        for name in scoped & set(_strings_and_imports(file))
    }
    assert {name for _, name in named} == scoped
    assert [(path, name) for path, name in sorted(named) if not path.startswith(f"indexer/languages/{name}/")] == []


def _strings_and_imports(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module or "").split(".")
        elif isinstance(node, ast.alias):
            yield from node.name.split(".")
