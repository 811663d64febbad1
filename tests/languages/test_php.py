"""Whether answers about PHP are exact, where its types are not checked or its names are computed."""

FILES = {
    "Shapes.php": """<?php
class Circle { function area() {} function draw() {} function grow() {} function spin() {} }
class Square { function area() {} function draw() {} function grow() {} function spin() {} }
function declared(Circle $shape) { $shape->area(); }
/** @param Circle $shape */
function documented($shape) { $shape->draw(); }
function shared() {
  $shape = new Circle;
  $change = function () use (&$shape) { $shape = unserialize(''); };
  $shape->grow();
}
function built($shape, $what) { $shape->{'sp'.ucfirst($what)}(); }
class Tile { function spOut() {} }
""",
    "Controller.php": "<?php class Controller { function run($action) { $this->$action(); } }",
    "Pages.php": """<?php
class Pages extends Controller { function home() {} }
class Account {
  /** @ORM\\PrePersist */
  function stamp() {}
}
""",
    "app/compat.php": "<?php function pad() {}",
    "app/main.php": "<?php\npad();",
    "lib/compat.php": "<?php function pad() {}",
}


def test_only_what_php_checks_makes_an_answer_exact(call, make_repo):
    repo = make_repo(files=FILES)
    expected = {
        "Square::area": [],
        "Square::draw": [("Shapes.php", 6)],
        "Square::grow": [("Shapes.php", 10)],
        "Tile::spOut": [("Shapes.php", 12)],
        "Pages::home": [("Controller.php", 1)],
        "Account::stamp": [("Pages.php", 5)],
        "lib/compat.php:pad": [("app/main.php", 2)],
    }
    for symbol, places in expected.items():
        answer = call("callers", repo, symbol=symbol)
        shown = [(place["path"], place["line"]) for place in answer["unexplained"]]
        assert (symbol, answer["callers"], shown, answer["exact"]) == (symbol, [], places, not places)
