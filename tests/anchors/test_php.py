"""Formatting and code in PHP. A row is two bodies of one function."""

import pytest
from anchor_fixtures import tell

SAME = r"""
return array(1, 'a' => array());                  ¦ return [1, 'a' => [],];
list($a, $b) = $p; g($a, $b);                     ¦ [$c, $d] = $p; g($c, $d);
IF ($p === NULL) RETURN (INT) TRUE;               ¦ if ($p === null) return (int) true;
return new A;                                     ¦ return new A();
$a = g(); return 'x' . $a;                        ¦ $b = g(); return 'x' . $b;
foreach ($p as $k => &$v) { g($k, $v); }          ¦ foreach ($p as $key => &$row) { g($key, $row); }
try { g(); } catch (E $e) { h($e); }              ¦ try { g(); } catch (E $error) { h($error); }
$a = 1; g(function ($x) use ($a) { h($x, $a); }); ¦ $b = 1; g(function ($y) use ($b) { h($y, $b); });
g(fn ($x) => $x + $p);                            ¦ g(fn ($y) => $y + $p);
static $a = 0; return $a++;                       ¦ static $b = 0; return $b++;
return "\d";                                      ¦ return '\d';
"""

DIFFERENT = r"""
$a = g(); return 'x' . $a;                        ¦ $b = g(); return 'x' . $a;
return new A;                                     ¦ return new A(1);
return new (A);                                   ¦ return new A;
return g();                                       ¦ return g;
return NULL_ID;                                   ¦ return null_id;
return 'NULL';                                    ¦ return 'null';
return [[1], 2];                                  ¦ return array(1, array(2));
[$a, $b] = $p; g($a);                             ¦ [$b, $a] = $p; g($a);
[, $a] = $p; g($a);                               ¦ [$a] = $p; g($a);
foreach ($p as $v) { g($v); }                     ¦ foreach ($q as $v) { g($v); }
foreach ($p as $v) { g($v); }                     ¦ foreach ($p as &$v) { g($v); }
g(fn ($x) => $x + $p);                            ¦ g(fn ($p) => $p + $p);
$a = 1; g(function () use ($a) { h($a); });       ¦ $a = 1; g(function () use ($p) { h($a); });
$a = 1; return A::$a;                             ¦ $b = 1; return A::$b;
global $a; $a = 1;                                ¦ global $b; $b = 1;
return "\xe9";                                    ¦ return "é";
"""


def rows(table):
    return [tuple(cell.strip() for cell in line.split("¦")) for line in table.strip().split("\n")]


def state(before, after):
    files = ({"a.php": f"<?php\nfunction f($p, $q) {{\n{body}\n}}\n"} for body in (before, after))
    return tell("a.php:f", *files).verdict.state


@pytest.mark.parametrize(("before", "after"), rows(SAME))
def test_formatting_is_not_flagged(before, after):
    assert state(before, after) == state(after, before) == "fresh"


@pytest.mark.parametrize(("before", "after"), rows(DIFFERENT))
def test_a_change_of_meaning_is_flagged(before, after):
    assert state(before, after) == state(after, before) == "changed"
