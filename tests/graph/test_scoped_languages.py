"""Answers say that they are a lower bound where a language's calls are only partly resolved."""


def test_callees_are_a_lower_bound_where_only_scoped_calls_are_followed(call, make_repo):
    repo = make_repo(files={"oven.rb": "def heat; end\ndef bake = heat\n"})
    answer = call("callers", repo, symbol="heat")
    assert [(caller["name"], caller["certain"]) for caller in answer["callers"]] == [("bake", True)]
    assert answer["exact"]
    assert "In ruby files" in " ".join(call("callees", repo, symbol="bake")["caveats"])


def test_a_symbol_can_be_spelled_as_its_language_does(call, make_repo):
    files = {
        "a.php": "<?php namespace Shop; class Oven { function heat() {} }",
        "a.rb": "class Kiln; def heat; end; end",
    }
    repo = make_repo(files=files)
    assert call("callers", repo, symbol="Shop\\Oven::heat")["symbol"]["path"] == "a.php"
    assert call("callers", repo, symbol="Kiln#heat")["symbol"]["path"] == "a.rb"
