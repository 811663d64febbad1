"""Whether answers about PHP are exact, where its types are not checked or its names are computed."""

import pytest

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


FRAMEWORKS = {
    "Shop.php": r"""<?php
namespace App\Drivers { class Stripe {} }
namespace App\Listeners { class Notify { function handle() {} protected function format() {} } }
namespace {
class Users { function destroy() {} }
class Audit { function before() {} }
class Mail { function deliver() {} }
class Money {}
class Base { static function make() { return new static; } }
class Child extends Base { function __construct() {} }
class Cart { function total() {} function clear() {} }
class Order { function total() {} function clear() {} }
class Events extends Vendor\Provider { protected $listen = ['paid' => [Mail::class]]; }
class User extends Vendor\Model { protected static function booted() {} }
#[Entity] class Row { function setName() {} }
trait Slugs { static function bootSlugs() {} }
}
""",
    "main.php": r"""<?php
function driver($name) { return new ("App\\Drivers\\$name"); }
Route::resource('users', Users::class);
function setup($app) { $app->add(Audit::class); }
function swap(&$item) { $item = new Order; }
function lent() { $cart = new Cart; swap($cart); $cart->total(); }
function spelled($door, $up) { $way = $up ? 'raise' : 'lower'; $door->$way(); }
function kept(Cart $cart) { is_a($cart, Order::class); $cart->clear(); }
""",
    "views/total.blade.php": "<p>This is what\nyou owe: {{ Money::of($sum) }}</p>",
}


def doubted(call, repo, symbol):
    answer = call("callers", repo, symbol=symbol)
    assert answer["exact"] == (not answer["unexplained"])
    return [f"{place['path']}:{place['line']}" for place in answer["unexplained"]]


def test_what_a_framework_may_call_is_in_doubt(call, make_repo):
    repo = make_repo(files=FRAMEWORKS)
    expected = {
        "Stripe": ["main.php:2"],
        "Notify::handle": ["Shop.php:3"],
        "Notify::format": [],
        "Users::destroy": ["main.php:3"],
        "Audit::before": ["main.php:4"],
        "Mail::deliver": ["Shop.php:13"],
        "Money": ["views/total.blade.php:2"],
        "Child::__construct": ["Shop.php:9"],
        "Order::total": ["main.php:6"],
        "Order::clear": [],
        "User::booted": ["Shop.php:14"],
        "Row::setName": ["Shop.php:15"],
        "Slugs::bootSlugs": ["Shop.php:16"],
    }
    assert {symbol: doubted(call, repo, symbol) for symbol in expected} == expected


@pytest.mark.parametrize("code", ["$page->$action();", "$run = [$page, $action]; call_user_func($run);"])
def test_a_wholly_computed_name_may_be_any_class_or_any_method_that_is_not_private(call, make_repo, code):
    router = f"<?php function route($name, $action) {{\n$page = new $name;\n{code}\n}}"
    repo = make_repo(
        files={"Home.php": "<?php class Home { function show() {} private function load() {} }", "r.php": router}
    )
    assert [doubted(call, repo, symbol) for symbol in ("Home.php:Home", "show", "load")] == [
        ["r.php:2"],
        ["r.php:3"],
        [],
    ]
