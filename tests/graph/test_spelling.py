"""How a symbol may be written, and what is said when a spelling means none or several."""

import contextlib
import random

import pytest
from anchorline.core.errors import Ambiguous, AnchorlineError, NotFound
from anchorline.graph.queries.calls import certain_calls
from anchorline.graph.queries.hierarchy import implementations
from anchorline.graph.queries.symbols import find_symbol, spell
from anchorline.graph.queries.uses import CALLING, walk_uses
from anchorline.graph.store.graph_store import GraphStore
from language_fixtures import Project

FILES = {
    "shop/cart.py": "class Cart:\n    def add(self):\n        pass\ndef add(): ...\ndef total(): ...\n",
    "shop/tax.py": "def total(): ...\n",
    "shop/typed.py": "from typing import overload\n@overload\ndef parse(a: int): ...\ndef parse(a): ...\n",
    "odd:name.py": "def odd(): ...\n",
    "Label.java": "class Label {\n  Label() {}\n  void pad() {}\n  void pad(int n) {} void pad(long n) {}\n}\n",
    "oven.h": "namespace home {\nstruct Stove { virtual void Heat() = 0; };\n"
    "struct Oven : Stove {\n  void Heat();\n};\n}\n",
    "oven.cc": '#include "oven.h"\nnamespace home {\nvoid Oven::Heat() {}\n}\n',
    "bake.cc": '#include "oven.h"\nvoid Bake(home::Oven* o) { o->Heat(); }\nvoid Cook(home::Stove* s) { s->Heat(); }\n',
    "clock.h": "int tick(void);\n",
    "unix/clock.c": '#include "../clock.h"\nint tick(void) { return 1; }\n',
    "win/clock.c": '#include "../clock.h"\nint tick(void) { return 2; }\n',
    "main.c": '#include "clock.h"\nint main(void) { return tick(); }\n',
    "logo.png": b"\x89PNG\0",
    "zoo/base.py": "class Animal:\n    def eat(self): ...\n    def rest(self): ...\n",
    "zoo/kinds.py": "from .base import Animal\nclass Bird(Animal):\n    def move(self): ...\n"
    "class Fish(Animal):\n    def eat(self): ...\n    def move(self): ...\nclass Penguin(Bird, Fish): ...\n",
    "zoo/toys.py": "class Animal:\n    def squeak(self): ...\n",
    "range.h": '#include "oven.h"\nstruct Range : home::Oven {};\n',
    "pump/types.go": "package pump\ntype Motor struct{}\ntype Pump struct{ Motor }\n",
    "pump/motor.go": "package pump\nfunc (m Motor) Spin() {}\n",
}


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("project"))
    commit = project.commit(FILES)
    return GraphStore(tmp_path_factory.mktemp("graph"), "1").publish(commit, project.update(commit))


@pytest.mark.parametrize(
    ("spelling", "place"),
    [
        ("Cart.add", "shop/cart.py:2"),
        ("Bird.eat", "zoo/base.py:2"),
        ("Penguin.rest", "zoo/base.py:3"),
        ("Penguin.eat", "zoo/kinds.py:5"),
        ("zoo/kinds.py:Bird.eat", "zoo/base.py:2"),
        ("zoo.kinds.Bird.eat", "zoo/base.py:2"),
        ("Range::Heat", "oven.cc:3"),
        ("Pump.Spin", "pump/motor.go:2"),
        (" Cart::add ", "shop/cart.py:2"),
        ("shop/cart.py:3", "shop/cart.py:2"),
        ("shop/cart.py:3:9", "shop/cart.py:2"),
        ("shop/cart.py:add", "shop/cart.py:4"),
        ("cart.py:Cart.add", "shop/cart.py:2"),
        ("shop.tax.total", "shop/tax.py:1"),
        ("shop/tax.py", "shop/tax.py:1"),
        ("odd:name.py:odd", "odd:name.py:1"),
        ("parse", "shop/typed.py:4"),
        ("Label", "Label.java:1"),
        ("Label.Label", "Label.java:2"),
        ("Oven::Heat", "oven.cc:3"),
        ("home::Oven::Heat", "oven.cc:3"),
    ],
)
def test_spellings(view, spelling, place):
    symbol = find_symbol(view, spelling, "shop")
    assert f"{symbol.path}:{symbol.line}" == place


@pytest.mark.parametrize(("spelling", "count"), [("total", 2), ("add", 2), ("Label.pad", 3), ("Heat", 2)])
def test_each_candidate_of_an_ambiguous_spelling_means_another_symbol(view, spelling, count):
    with pytest.raises(Ambiguous) as raised:
        find_symbol(view, spelling)
    assert len({find_symbol(view, candidate) for candidate in raised.value.candidates}) == count


@pytest.mark.parametrize(
    ("spelling", "said", "near"),
    [
        ("Cart.addd", "No symbol", ["shop/cart.py:Cart.add"]),
        ("shop/tax.py:totl", "has no symbol", ["shop/tax.py:total"]),
        ("tax.py:total", "no file", ["shop/tax.py:total"]),
        ("shop/tax.py:99", "no line 99", []),
        ("logo.png:1", "not indexed", []),
    ],
)
def test_an_unknown_spelling_suggests_near_ones(view, spelling, said, near):
    with pytest.raises(NotFound, match=said) as raised:
        find_symbol(view, spelling)
    assert raised.value.candidates[:1] == near


def test_every_symbol_has_a_spelling_of_its_own(view):
    symbols = [symbol for path in view.files for symbol in view.symbols(path)]
    assert [find_symbol(view, spell(view, symbol)) for symbol in symbols] == symbols


def test_any_text_gives_a_symbol_or_a_clear_error(view):
    rng = random.Random(0)
    pieces = [
        *FILES,
        "Cart",
        "add",
        "pad",
        ":",
        "::",
        ".",
        "/",
        "..",
        "#",
        "0",
        "2",
        "²",
        " ",
        "価",
        "\x1f",
        "(",
        "9" * 30,
    ]
    found = 0
    for _ in range(1_500):
        with contextlib.suppress(AnchorlineError):
            found += bool(find_symbol(view, "".join(rng.choices(pieces, k=rng.randint(0, 5))), "shop"))
    assert found


def test_a_declaration_stands_for_the_definitions_of_every_platform(view):
    with pytest.raises(Ambiguous) as raised:
        find_symbol(view, "tick")
    assert raised.value.candidates == ["unix/clock.c:tick", "win/clock.c:tick"]
    assert raised.value.hint.endswith("clock.h:tick")
    for spelling in ("clock.h:tick", *raised.value.candidates):
        assert [view.origin(use.edge).name for use in walk_uses(view, [find_symbol(view, spelling)], CALLING).uses] == [
            "main"
        ]


def test_a_declaration_and_its_definition_have_the_same_callers(view):
    for spelling in ("oven.h:4", "oven.cc:3"):
        uses = walk_uses(view, [find_symbol(view, spelling)], CALLING).uses
        assert [(view.origin(use.edge).name, use.via == "base") for use in uses] == [("Bake", False), ("Cook", True)]
    assert [(edge.line, callee.path) for path, edge, callee in certain_calls(view) if path == "bake.cc"] == [
        (2, "oven.cc"),
        (3, "oven.h"),
    ]
    assert [one.symbol.path for one in implementations(view, find_symbol(view, "Stove::Heat"))] == ["oven.cc"]


def test_an_inherited_member_is_never_guessed(view):
    with pytest.raises(Ambiguous) as raised:
        find_symbol(view, "Penguin.move")
    assert raised.value.candidates == ["zoo/kinds.py:Bird.move", "zoo/kinds.py:Fish.move"]
    with pytest.raises(NotFound):
        find_symbol(view, "Bird.squeak")
