"""Answers say that they are a lower bound where a language's calls are only partly resolved."""

JAVA = {"Oven.java": "class Oven { void heat() {} void bake() { heat(); } }"}


def test_an_answer_about_scoped_calls_is_never_exact(call, make_repo):
    repo = make_repo(files={"oven.rb": "def heat; end\ndef bake = heat\n"})
    answer = call("callers", repo, symbol="heat")
    assert [(caller["name"], caller["certain"]) for caller in answer["callers"]] == [("bake", True)]
    for operation in ("callers", "callees", "references", "implementations", "impact"):
        answer = call(operation, repo, symbol="heat")
        assert not answer["exact"] and "In ruby files" in " ".join(answer["caveats"])


def test_an_answer_about_java_is_a_lower_bound_once_kotlin_could_call_it(call, make_repo):
    repo = make_repo(files=JAVA)
    assert call("callers", repo, symbol="heat")["exact"]
    repo.commit({"Bakery.kt": "fun open() {}"})
    assert "In kotlin files" in " ".join(call("callers", repo, symbol="heat")["caveats"])


def test_a_symbol_can_be_spelled_as_its_language_does(call, make_repo):
    files = {
        "a.php": "<?php namespace Shop; class Oven { function heat() {} }",
        "a.rb": "class Kiln; def heat; end; end",
    }
    repo = make_repo(files=files)
    assert call("callers", repo, symbol="Shop\\Oven::heat")["symbol"]["path"] == "a.php"
    assert call("callers", repo, symbol="Kiln#heat")["symbol"]["path"] == "a.rb"
